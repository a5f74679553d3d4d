//go:build unix && !linux

package cleanexit

import (
	"os/exec"
	"strconv"
	"syscall"
)

// StartChild starts cmd so that it is killed when this process ends. Call cleanup after cmd has ended.
func StartChild(cmd *exec.Cmd) (cleanup func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	cleanup, err = atExit(`kill -9 "$0"`, strconv.Itoa(cmd.Process.Pid))
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return cleanup, err
}
