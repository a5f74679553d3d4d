package cleanexit

import (
	"os/exec"
	"syscall"
)

// StartChild starts cmd so that it is killed when this process ends. Call cleanup after cmd has ended.
func StartChild(cmd *exec.Cmd) (cleanup func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return func() {}, cmd.Start()
}
