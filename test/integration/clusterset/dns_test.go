package clusterset_test

import (
	"context"
	"net"
	"net/netip"
	"sync"

	"golang.org/x/net/dns/dnsmessage"

	"patchbay.dev/patchbay/test/harness"
)

// dnsServer answers A queries on loopback, in place of a cloud's DNS.
type dnsServer struct {
	address string
	records sync.Map // fully qualified name to address
}

func startDNS(t harness.T) *dnsServer {
	conn, err := (&net.ListenConfig{}).ListenPacket(context.Background(), "udp", "127.0.0.1:0")
	harness.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	server := &dnsServer{address: conn.LocalAddr().String()}
	go func() {
		buffer := make([]byte, 1500)
		for {
			n, from, err := conn.ReadFrom(buffer)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo(server.answer(buffer[:n]), from)
		}
	}()
	return server
}

func (s *dnsServer) answer(query []byte) []byte {
	var message dnsmessage.Message
	if message.Unpack(query) != nil || len(message.Questions) != 1 {
		return nil
	}
	question := message.Questions[0]
	message.Response, message.Authoritative, message.Additionals = true, true, nil
	record, _ := s.records.Load(question.Name.String())
	if address, ok := record.(string); !ok {
		message.RCode = dnsmessage.RCodeServerFailure
	} else if question.Type == dnsmessage.TypeA {
		message.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET},
			Body:   &dnsmessage.AResource{A: netip.MustParseAddr(address).As4()},
		}}
	}
	reply, _ := message.Pack()
	return reply
}
