//go:build unix && !linux

package sandbox

import (
	"os/exec"
	"strconv"
	"syscall"
)

func startTied(cmd *exec.Cmd) (untie func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	untie, err = atExit(`kill -9 "$0"`, strconv.Itoa(cmd.Process.Pid))
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return untie, err
}
