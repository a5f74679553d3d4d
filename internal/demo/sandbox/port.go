package sandbox

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"
)

// Ports are chosen below every system's ephemeral range, so that an outgoing connection never takes one while its
// server is starting or stopped.
const (
	firstPort = 20000
	portCount = 10000
)

// Port is a loopback TCP port that no other sandbox, in any process, will take.
type Port struct {
	// Address is the port with its host, 127.0.0.1.
	Address     string
	Number      int
	reservation net.PacketConn
}

// ReservePort reserves a free TCP port until Release, by binding the UDP port with the same number. That leaves the
// TCP port free for a child process, needs no lock file, and is undone when this process ends.
func ReservePort(ctx context.Context) (*Port, error) {
	var config net.ListenConfig
	var err error
	for range 200 {
		port := &Port{Number: firstPort + rand.N(portCount)}
		port.Address = net.JoinHostPort("127.0.0.1", strconv.Itoa(port.Number))
		port.reservation, err = config.ListenPacket(ctx, "udp4", port.Address)
		if err != nil {
			continue
		}
		var listener net.Listener
		listener, err = config.Listen(ctx, "tcp4", port.Address)
		if err != nil {
			port.Release()
			continue
		}
		_ = listener.Close()
		return port, nil
	}
	return nil, fmt.Errorf("no free loopback port: %w", err)
}

// PodAddress is a made-up address whose loopback address is this reservation's alone. Only Linux can listen there.
func (p *Port) PodAddress() netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(p.Number >> 8), byte(p.Number), 2})
}

// Release ends the reservation.
func (p *Port) Release() { _ = p.reservation.Close() }
