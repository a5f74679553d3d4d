package tunnel

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"time"

	"patchbay.dev/patchbay/internal/model/identity"
)

// protocol is the ALPN name by which a dialler says what a link is for.
func protocol(diallerAsks bool, lane Lane) string {
	if diallerAsks {
		return "patchbay/1/ask/" + string(lane)
	}
	return "patchbay/1/answer/" + string(lane)
}

// acceptedRoutes has, for each protocol, the route as the dialled side sees it.
var acceptedRoutes = map[string]Route{
	protocol(true, Traffic): {Lane: Traffic}, protocol(false, Traffic): {Lane: Traffic, Asking: true},
	protocol(true, Outbox): {Lane: Outbox}, protocol(false, Outbox): {Lane: Outbox, Asking: true},
}

// ErrNoCredential means that the controller has yet to sign this side's certificate.
var ErrNoCredential = errors.New("this side has no certificate yet")

// WrongPartyError means that an address leads to someone other than the one that was dialled.
type WrongPartyError struct{ Claimed identity.Name }

func (e WrongPartyError) Error() string { return "it is " + e.Claimed.String() }

func (p *Party) verify(route Route, leaves []*x509.Certificate) error {
	authorities := p.Authorities(route)
	if len(authorities) == 0 {
		return UnknownPeer
	}
	switch err := identity.Verify(leaves, route.Remote, authorities, time.Now()); {
	case errors.Is(err, identity.ErrExpired):
		return fmt.Errorf("%w: %w", Expired, err)
	case err != nil:
		return fmt.Errorf("%w: %w", UnknownCA, err)
	}
	return nil
}

// tlsConfig leaves all checking to VerifyConnection, which Go calls for every handshake. No session is ever resumed.
func tlsConfig(credential *identity.Credential, verify func(tls.ConnectionState) error) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{credential.TLS},
		ClientAuth: tls.RequestClientCert, InsecureSkipVerify: true, VerifyConnection: verify,
		SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
	}
}

// offer shakes hands as the dialler, and returns a link of which the other side's hello has been heard. The other side
// does not use the link until it is greeted, so it can be closed with no harm.
func (p *Party) offer(ctx context.Context, raw net.Conn, route Route) (*Link, error) {
	credential := p.Credential()
	if credential == nil {
		return nil, ErrNoCredential
	}
	alpn := protocol(route.Asking, route.Lane)
	config := tlsConfig(credential, func(state tls.ConnectionState) error {
		if claimed, ok := identity.Claimed(state.PeerCertificates); ok && claimed != route.Remote {
			return WrongPartyError{claimed}
		}
		return p.verify(route, state.PeerCertificates)
	})
	// The name is for a load balancer that routes by SNI.
	config.NextProtos, config.ServerName = []string{alpn}, route.Remote.String()
	socket := newLinkSocket(raw)
	conn := tls.Client(socket, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	if conn.ConnectionState().NegotiatedProtocol != alpn {
		return nil, errors.New("it does not speak " + alpn)
	}
	link := newLink(p, route, true, socket, conn, credential)
	return link, link.awaitHello()
}

// accept shakes hands as the dialled side, up to when the dialler is known. allowed says which names may use this listener.
func (p *Party) accept(ctx context.Context, raw net.Conn, allowed func(identity.Name) bool) (*Link, error) {
	credential := p.Credential()
	if credential == nil {
		return nil, ErrNoCredential
	}
	var route Route
	config := tlsConfig(credential, func(state tls.ConnectionState) error {
		claimed, named := identity.Claimed(state.PeerCertificates)
		wanted, spoken := acceptedRoutes[state.NegotiatedProtocol]
		wanted.Remote = claimed
		switch {
		case len(state.PeerCertificates) == 0:
			return NoCertificate
		case !spoken:
			return HandshakeFailed
		case !named || !allowed(claimed) || len(p.Authorities(wanted)) == 0:
			return UnknownPeer
		}
		route = wanted
		return p.verify(route, state.PeerCertificates)
	})
	for alpn := range acceptedRoutes {
		config.NextProtos = append(config.NextProtos, alpn)
	}
	socket := newLinkSocket(raw)
	conn := tls.Server(socket, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		p.Refused(route.Remote.Cluster, ReasonOf(HandshakeFailed, err))
		return nil, err
	}
	return newLink(p, route, false, socket, conn, credential), nil
}

func (l *Link) greet() error {
	h, err := l.ownHello()
	if err != nil {
		return err
	}
	return writeHello(l.conn, h)
}

func (l *Link) awaitHello() error {
	h, err := readHello(l.conn)
	if err == nil {
		l.hear(h)
	}
	return err
}
