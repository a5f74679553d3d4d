//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
)

const isolatedVariable = "PATCHBAY_LAB_ISOLATED"

// Isolated reports whether this process was started by Isolate.
func Isolated() bool {
	return os.Getenv(isolatedVariable) != "" && os.Getpid() == 1
}

// Isolate runs this program again, as the first process of new process, mount and
// network namespaces, and returns its exit status. The new process has path as its PATH
// and none of the caller's environment, so no kubeconfig, proxy or cloud credential.
//
// No other teardown is needed. However either process ends, even by SIGKILL, the kernel kills every process in the lab
// and removes its mounts and networks.
func Isolate(ctx context.Context, path string) (int, error) {
	// The parent-death signal is sent when the thread that started the child exits, so keep that thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer removeEmptyCgroups()

	self := exec.CommandContext(ctx, "/proc/self/exe", os.Args[1:]...)
	self.Env = []string{
		isolatedVariable + "=1", "PATH=" + path, "HOME=" + Home, "TMPDIR=" + Home, "KUBECONFIG=" + kubeconfigPath,
	}
	self.Stdout, self.Stderr = os.Stdout, os.Stderr
	self.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET,
		Pdeathsig:  syscall.SIGKILL,
	}
	err := self.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), nil
	}
	if err != nil {
		return 1, fmt.Errorf("running in namespaces of its own: %w", err)
	}
	return 0, nil
}

// mountState keeps all of the lab's state in memory that only the lab can see.
func mountState(ctx context.Context) error {
	return run(ctx, `
		mount --make-rprivate /
		mount -t proc proc /proc
		mount -t tmpfs -o mode=755 tmpfs /run
		mkdir `+Home, "sh", "-e")
}

// removeEmptyCgroups removes the containers' control groups, including a crashed run's. They are the only thing that
// outlives the namespaces. The kernel refuses to remove one that is in use.
func removeEmptyCgroups() {
	for _, pattern := range []string{"/sys/fs/cgroup/k8s.io/*", "/sys/fs/cgroup/*/k8s.io/*"} {
		groups, _ := filepath.Glob(pattern)
		for _, group := range groups {
			_ = syscall.Rmdir(group)
		}
	}
}
