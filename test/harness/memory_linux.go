package harness

import "golang.org/x/sys/unix"

// CapMemory has the kernel refuse the controller more memory than this, which ends it.
func (c *Controller) CapMemory(t T, bytes uint64) {
	t.Helper()
	Must(t, unix.Prlimit(c.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: bytes, Max: bytes}, nil))
}
