//go:build unix

package sandbox

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_PARENT") != "" {
		runAsParent()
	}
	m.Run()
}

// runAsParent makes a directory and a child that inherits descriptor 3, and waits to be killed.
func runAsParent() {
	dir, _, err := TempDir()
	if err != nil {
		panic(err)
	}
	child := exec.CommandContext(context.Background(), "sleep", "600")
	child.ExtraFiles = []*os.File{os.NewFile(3, "pipe")}
	if _, err := StartProcess(child, filepath.Join(dir, "log")); err != nil {
		panic(err)
	}
	fmt.Println(dir)
	time.Sleep(10 * time.Minute)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestKilledParentLeavesNothing(t *testing.T) {
	held, holder, err := os.Pipe()
	must(t, err)
	defer held.Close()
	parent := exec.CommandContext(t.Context(), os.Args[0])
	parent.Env, parent.ExtraFiles, parent.Stderr = append(os.Environ(), "BE_PARENT=1"), []*os.File{holder}, os.Stderr
	stdout, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	must(t, holder.Close())
	dir, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	dir = strings.TrimSpace(dir)
	if !exists(dir) {
		t.Fatalf("%s was not made", dir)
	}

	must(t, parent.Process.Kill())
	_ = parent.Wait()
	must(t, held.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadAll(held); err != nil {
		t.Errorf("a child still holds the pipe: %v", err)
	}
	removed := func(context.Context) (bool, error) { return !exists(dir), nil }
	if wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, removed) != nil {
		t.Errorf("%s is still there", dir)
	}
}

func TestFailedStartQuotesTheServerAndLeavesNothing(t *testing.T) {
	broken := script(t, t.TempDir(), "etcd", "echo the disk is full; exit 1")
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	_, err := Start(t.Context(), Programs{Etcd: broken}, Options{Name: "east"}, Options{Name: "west"})
	if err == nil || !strings.Contains(err.Error(), "the disk is full") {
		t.Errorf("got %v, want etcd's last log lines", err)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestReservedPortsDiffer(t *testing.T) {
	// Without reservations, this many random ports would almost certainly collide.
	taken := map[int]bool{}
	for range 500 {
		port, err := ReservePort(t.Context())
		must(t, err)
		t.Cleanup(port.Release)
		if taken[port.Number] {
			t.Fatalf("port %d was given out twice", port.Number)
		}
		taken[port.Number] = true
	}
}
