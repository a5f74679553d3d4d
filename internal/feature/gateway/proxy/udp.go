package proxy

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/lru"
)

const (
	// udpIdleTimeout ends a flow in which neither side has sent, as conntrack does.
	udpIdleTimeout = 2 * time.Minute
	// maxUDPSessions is for each port. Past it, the one whose client has been quiet longest ends.
	maxUDPSessions = 4096
	// udpQueueLength datagrams of a session, and udpQueueBytes of a port, may wait for the link. More are dropped.
	udpQueueLength   = 128
	udpQueueBytes    = 8 << 20
	maxDatagramBytes = 1 << 16
)

// udpSessions sorts one port's datagrams by the address and port that they come from.
type udpSessions struct {
	conn     *net.UDPConn
	byClient *lru.Cache
	queued   atomic.Int64
}

func newUDPSessions(conn *net.UDPConn) *udpSessions {
	return &udpSessions{conn: conn, byClient: lru.NewWithEvictionFunc(maxUDPSessions, func(_ lru.Key, s any) { s.(*udpSession).end() })}
}

// endAll makes each client's next datagram choose its peer again.
func (u *udpSessions) endAll() { u.byClient.Clear() }

// serve calls carry in a goroutine for each new session, until the port is closed.
func (u *udpSessions) serve(carry func(*udpSession)) {
	defer u.endAll()
	buffer := make([]byte, maxDatagramBytes)
	for {
		n, client, err := u.conn.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			continue
		}
		known, _ := u.byClient.Get(client)
		s, _ := known.(*udpSession)
		if s != nil && s.offer(buffer[:n]) {
			continue
		}
		s = &udpSession{sessions: u, client: client, arrived: make(chan struct{}, 1)}
		s.offer(buffer[:n])
		u.byClient.Add(client, s)
		go carry(s)
	}
}

// udpSession is one client's datagrams, as a tunnel.Socket.
type udpSession struct {
	sessions *udpSessions
	client   netip.AddrPort
	arrived  chan struct{}

	mu       sync.Mutex
	queue    [][]byte
	lastUsed time.Time
	ended    bool
}

// offer queues a datagram, or drops it. It reports false if the session has ended.
func (s *udpSession) offer(datagram []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended && len(s.queue) < udpQueueLength && s.sessions.queued.Load() < udpQueueBytes {
		s.queue, s.lastUsed = append(s.queue, bytes.Clone(datagram)), time.Now()
		s.sessions.queued.Add(int64(len(datagram)))
		signal(s.arrived)
	}
	return !s.ended
}

// end lets what is queued go first.
func (s *udpSession) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	signal(s.arrived)
}

func (s *udpSession) AwaitData() error {
	for {
		s.mu.Lock()
		left := udpIdleTimeout - time.Since(s.lastUsed)
		s.ended = s.ended || left <= 0
		ready := len(s.queue) > 0 || s.ended
		s.mu.Unlock()
		if ready {
			return nil
		}
		select {
		case <-s.arrived:
		case <-time.After(left):
		}
	}
}

func (s *udpSession) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) == 0 {
		return 0, io.EOF
	}
	datagram := s.queue[0]
	s.queue[0], s.queue = nil, s.queue[1:]
	s.sessions.queued.Add(-int64(len(datagram)))
	return copy(p, datagram), nil
}

func (s *udpSession) Write(p []byte) (int, error) {
	s.mu.Lock()
	s.lastUsed = time.Now()
	s.mu.Unlock()
	return s.sessions.conn.WriteToUDPAddrPort(p, s.client)
}

func (s *udpSession) Datagrams() bool   { return true }
func (s *udpSession) CloseWrite() error { s.end(); return nil }
func (s *udpSession) Finish()           { s.Reset() }

func (s *udpSession) Reset() {
	s.end()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, datagram := range s.queue {
		s.sessions.queued.Add(-int64(len(datagram)))
	}
	s.queue = nil
}
