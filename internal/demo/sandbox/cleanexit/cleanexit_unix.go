//go:build unix

package cleanexit

import (
	"context"
	"fmt"
	"os/exec"
	"syscall"
)

// atExit has a shell run script, with arg as $0, when this process ends. The
// shell waits on a pipe that the system closes even after a SIGKILL.
func atExit(script, arg string) (cancel func(), err error) {
	ctx, stop := context.WithCancel(context.Background())
	shell := exec.CommandContext(ctx, "/bin/sh", "-c", "read -r _; "+script, arg)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err = shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		stop()
		return nil, fmt.Errorf("starting a shell to clean up: %w", err)
	}
	return func() {
		stop()
		// Wait closes the pipe only after the shell is dead.
		_ = shell.Wait()
	}, nil
}

// Remove deletes dir when this process ends, unless cancel is called first.
func Remove(dir string) (cancel func(), err error) {
	// The first attempt can fail if a child that is being killed is still writing.
	return atExit(`rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }`, dir)
}
