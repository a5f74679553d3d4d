package sandbox

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// Ports come from below every system's ephemeral range, so that an outgoing
// connection never takes one while its server is starting or stopped.
const (
	firstPort = 20000
	portCount = 10000
)

// Port is a loopback TCP port that no other sandbox, in any process, will take.
type Port struct {
	// Address is the port with its host, 127.0.0.1.
	Address string
	Number  int
	claim   net.PacketConn
}

// ReservePort claims a free port until Release. The claim is the UDP port of the
// same number: it leaves the TCP port to a child process, needs no file, and
// ends with this process.
func ReservePort(ctx context.Context) (*Port, error) {
	var config net.ListenConfig
	var err error
	for range 200 {
		port := &Port{Number: firstPort + rand.N(portCount)}
		port.Address = net.JoinHostPort("127.0.0.1", strconv.Itoa(port.Number))
		if port.claim, err = config.ListenPacket(ctx, "udp4", port.Address); err != nil {
			continue
		}
		var trial net.Listener
		if trial, err = config.Listen(ctx, "tcp4", port.Address); err != nil {
			port.Release()
			continue
		}
		_ = trial.Close()
		return port, nil
	}
	return nil, fmt.Errorf("no free loopback port: %w", err)
}

// Release gives up the claim.
func (p *Port) Release() { _ = p.claim.Close() }
