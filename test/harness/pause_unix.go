//go:build unix

package harness

import (
	"sync"
	"syscall"
)

// Pause freezes the controller with SIGSTOP. resume sends SIGCONT, and runs by itself when t ends.
func (c *Controller) Pause(t T) (resume func()) {
	t.Helper()
	process := c.process.Load()
	Must(t, syscall.Kill(process.PID(), syscall.SIGSTOP))
	c.paused.Store(true)
	resume = sync.OnceFunc(func() {
		c.paused.Store(false)
		if process.Running() {
			Must(t, syscall.Kill(process.PID(), syscall.SIGCONT))
		}
	})
	t.Cleanup(resume)
	return resume
}
