package tunnel

import (
	"errors"
	"io"
	"net"
	"sync/atomic"
	"syscall"
)

// Socket is the local end of a flow: a client's connection in the importer, and a Pod's in the exporter.
type Socket interface {
	io.ReadWriter
	// Datagrams is true if each Read and Write is one datagram.
	Datagrams() bool
	// AwaitData returns when a Read would not block.
	AwaitData() error
	CloseWrite() error
	// Finish closes a socket whose two directions have both ended.
	Finish()
	// Reset closes it so that the other end cannot take what it got for complete.
	Reset()
}

type tcpSocket struct {
	*net.TCPConn
	writeClosed atomic.Bool
}

// NewTCPSocket returns a Socket that is reset unless it is finished, even if this process is killed.
func NewTCPSocket(conn *net.TCPConn) Socket {
	_ = conn.SetLinger(0) // it fails only on a socket that is broken already
	return &tcpSocket{TCPConn: conn}
}

func (s *tcpSocket) Datagrams() bool  { return false }
func (s *tcpSocket) AwaitData() error { return awaitData(s) }
func (s *tcpSocket) Reset()           { _ = s.Close() }

func (s *tcpSocket) Read(p []byte) (int, error) {
	n, err := s.TCPConn.Read(p)
	// The kernel reports a reset once. If a Write was told, a Read sees an ordinary end.
	if errors.Is(err, io.EOF) && !connected(s) && !s.writeClosed.Load() {
		return n, syscall.ECONNRESET
	}
	return n, err
}

func (s *tcpSocket) CloseWrite() error {
	s.writeClosed.Store(true)
	return s.TCPConn.CloseWrite()
}

func (s *tcpSocket) Finish() {
	_ = s.SetLinger(-1)
	_ = s.Close()
}

type udpSocket struct {
	*net.UDPConn
	ended atomic.Bool
}

// NewUDPSocket returns the Socket of a connected UDP socket. When the importer ends its direction, the other ends too.
func NewUDPSocket(conn *net.UDPConn) Socket { return &udpSocket{UDPConn: conn} }

func (s *udpSocket) Datagrams() bool { return true }
func (s *udpSocket) Finish()         { _ = s.Close() }
func (s *udpSocket) Reset()          { _ = s.Close() }

func (s *udpSocket) AwaitData() error {
	if err := awaitData(s); !s.ended.Load() {
		return err
	}
	return nil
}

func (s *udpSocket) Read(p []byte) (int, error) {
	n, err := s.UDPConn.Read(p)
	if err != nil && s.ended.Load() {
		return 0, io.EOF
	}
	return n, err
}

func (s *udpSocket) CloseWrite() error {
	s.ended.Store(true)
	return s.Close()
}
