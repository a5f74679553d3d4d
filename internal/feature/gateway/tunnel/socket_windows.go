package tunnel

import (
	"net"
	"syscall"
)

// The gateway runs on Windows only in the demo. There an idle flow keeps a buffer.

func awaitData(syscall.Conn) error { return nil }
func connected(syscall.Conn) bool  { return true }
func limitUnsent(net.Conn, int)    {}
