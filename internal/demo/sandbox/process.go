package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"patchbay.dev/patchbay/internal/demo/sandbox/cleanexit"
)

// Process is a child process that is killed when this one ends, for any reason. It does not receive Ctrl-C from the
// terminal, so its owner decides the order in which things stop.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
	err  error
}

// StartProcess starts cmd, appending its output to the file log.
func StartProcess(cmd *exec.Cmd, log string) (*Process, error) {
	out, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd.Stdout, cmd.Stderr = out, out

	p := &Process{cmd: cmd, log: log, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the thread that started the child ends, so keep that thread
		// alive.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		cleanup, err := cleanexit.StartChild(cmd)
		started <- err
		if err != nil {
			return
		}
		p.err = cmd.Wait()
		cleanup()
		close(p.done)
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", p.name(), err)
	}
	return p, nil
}

// PID is the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Wait waits for the process to end, and returns an error unless its exit code was 0.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Stop sends SIGTERM, kills the process if it is still there after grace, and returns as Wait does.
func (p *Process) Stop(grace time.Duration) error {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		grace = 0 // It has ended already, or this is Windows.
	}
	select {
	case <-p.done:
	case <-time.After(grace):
		p.Kill()
	}
	return p.err
}

// Kill ends the process at once and waits for it. It does nothing on a nil Process.
func (p *Process) Kill() {
	if p != nil {
		_ = p.cmd.Process.Kill() // It fails only if the process has ended.
		<-p.done
	}
}

// Log is all that has been written to the process's log file.
func (p *Process) Log() string {
	data, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

// Check returns nil while the process runs. After it has ended, Check returns an error with its last log lines.
func (p *Process) Check() error {
	if p.Running() {
		return nil
	}
	return fmt.Errorf("%s ended (%s):\n%s", p.name(), p.cmd.ProcessState, LastLines(p.Log(), 15))
}

func (p *Process) name() string { return filepath.Base(p.cmd.Path) }

// LastLines returns the last n lines of text.
func LastLines(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

// TempDir makes a directory that is gone once remove is called or, except on
// Windows, once this process ends in any other way.
func TempDir() (dir string, remove func() error, err error) {
	dir, err = os.MkdirTemp("", "patchbay-")
	if err != nil {
		return "", nil, err
	}
	cancel, err := cleanexit.Remove(dir)
	if err != nil {
		_ = os.Remove(dir)
		return "", nil, err
	}
	return dir, func() error {
		defer cancel()
		return os.RemoveAll(dir)
	}, nil
}
