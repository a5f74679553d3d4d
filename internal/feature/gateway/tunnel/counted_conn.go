package tunnel

import (
	"net"
	"sync"

	"golang.org/x/net/http2"
)

// countedConn is a link as net/http sees it. It keeps the account's count of unread bytes, and gathers writes.
type countedConn struct {
	net.Conn
	link    *Link
	in, out frameCounter

	mu     sync.Mutex
	unread int64
	closed bool
}

func newCountedConn(l *Link) *countedConn {
	c := &countedConn{Conn: l.conn, link: l}
	if l.Asking {
		c.out.skip = len(http2.ClientPreface)
	} else {
		c.in.skip = len(http2.ClientPreface)
	}
	return c
}

func (c *countedConn) Read(p []byte) (n int, err error) {
	if err = c.link.account.makeRoom(); err == nil {
		n, err = c.Conn.Read(p)
	}
	data, _ := c.in.count(p[:n])
	c.addUnread(data)
	if err != nil {
		c.link.Close(err)
	}
	return n, err
}

func (c *countedConn) Write(p []byte) (int, error) {
	_, freed := c.out.count(p)
	c.addUnread(-freed)
	c.link.socket.hold()
	n, err := c.Conn.Write(p)
	// A full frame is nearly always a part of something larger.
	if releaseErr := c.link.socket.release(len(p) == frameHeaderBytes+uploadFrameBytes); err == nil {
		err = releaseErr
	}
	return n, err
}

func (c *countedConn) addUnread(n int64) {
	if n == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.unread += n
		c.link.account.unread.Add(n)
	}
}

func (c *countedConn) Close() error {
	c.link.Close(net.ErrClosed)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.link.account.unread.Add(-c.unread)
	c.unread, c.closed = 0, true
	return nil
}

// onceListener gives an http.Server one connection.
type onceListener struct {
	conn     net.Conn
	accepted bool
}

func (l *onceListener) Accept() (net.Conn, error) {
	if l.accepted {
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}

func (l *onceListener) Close() error   { return nil }
func (l *onceListener) Addr() net.Addr { return l.conn.LocalAddr() }
