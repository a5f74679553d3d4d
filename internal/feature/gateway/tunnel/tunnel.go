// Package tunnel carries connections between two gateways, as HTTP/2 streams over mutual TLS 1.3. It knows nothing of
// Kubernetes. docs/gateway-protocol.md describes what it sends, which changes only by adding.
//
// A Link is one TLS connection. Whoever dialled it, one side asks and the other answers. A Pool keeps links up. A Flow is
// one client's connection, or one run of its datagrams, on a link.
package tunnel

import (
	"crypto/x509"
	"net"
	"net/http"
	"time"

	"patchbay.dev/patchbay/internal/model/identity"
)

// Limits on what other parties can make a replica hold. docs/limits.md lists them.
const (
	// maxHandshakes is for all parties that have yet to prove who they are. Past it, the oldest is dropped.
	maxHandshakes     = 512
	handshakeTimeout  = 5 * time.Second
	maxHandshakeBytes = 64 << 10
	maxHeaderBytes    = 8 << 10

	// maxLinks is how many a peer may dial, for each Route.
	maxLinks = 64
	// MaxFlows and maxOutboxRequests are the streams that may be open with one peer.
	MaxFlows          = 30_000
	maxOutboxRequests = 4000
	// MaxUnreadBytes is how much of one peer's traffic may wait for slow readers. Past it, the peer's links are slowed and
	// the most stalled streams reset. At half as much again, the link that is being read is closed.
	MaxUnreadBytes       = 256 << 20
	maxUnreadOutboxBytes = 64 << 20
)

// Lane keeps the outbox's watches from waiting behind traffic.
type Lane string

// The lanes.
const (
	Traffic Lane = "traffic"
	Outbox  Lane = "outbox"
)

// Route says who a link is with, and what for.
type Route struct {
	Remote identity.Name
	// Asking is true if this side sends the requests. Between clusters, that is the importer.
	Asking bool
	Lane   Lane
}

// Party is this side of every link.
type Party struct {
	// Credential returns the current one, or nil if there is none yet.
	Credential func() *identity.Credential
	// Authorities returns the CAs that may vouch for the other side of a route. With none, the route is not allowed.
	Authorities func(Route) []*x509.Certificate
	// Describe says which replica this is.
	Describe func() Replica
	// Handler answers the requests that come by a route.
	Handler func(Route) http.Handler
	// Refused is told of each party that is turned away. peer is empty unless it is a name that this side knows.
	Refused  func(peer string, reason Reason)
	Resolver *net.Resolver
}

// Replica is what a process says of itself.
type Replica struct {
	// ID differs for each process.
	ID string `json:"id"`
	// Replicas is how many there are to meet at the cluster's address.
	Replicas int `json:"replicas,omitempty"`
	// Draining asks the other side to put new flows on other links, if it has any.
	Draining bool `json:"draining,omitempty"`
}
