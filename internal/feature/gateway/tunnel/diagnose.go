package tunnel

import (
	"context"
	"errors"
	"net"
	"syscall"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

// Diagnose says why a Dial fails. One cause always gives the same words, so that a status holding them is not rewritten.
func Diagnose(dial Dial, err error) model.Problem {
	peer, address := dial.Remote.Cluster, dial.Address
	if wrong, ok := errors.AsType[WrongPartyError](err); ok {
		return model.Stalled(v1alpha1.ReasonWrongCluster, "%s leads to the %s of %s, not to the gateway of %s; correct the card's address",
			address, wrong.Claimed.Role, wrong.Claimed.Cluster, peer)
	}
	if reason := ReasonOf("", err); reason == UnknownCA || reason == Expired {
		return Untrusted(peer, reason)
	}
	if errors.Is(err, ErrNoCredential) {
		return model.Waiting(v1alpha1.ReasonGatewayDown, "the controller has not signed a certificate yet")
	}
	network, isNetwork := errors.AsType[*net.OpError](err)
	cause := "the connection was cut, or what answers is not a gateway"
	switch _, unresolved := errors.AsType[*net.DNSError](err); {
	case isNetwork && network.Op == "remote error": // a TLS alert
		return model.Waiting(v1alpha1.ReasonLinkRefused,
			"%s refuses this cluster's certificate: it has no card for this cluster, or an old one", peer)
	case unresolved:
		cause = "its name does not resolve"
	case errors.Is(err, syscall.ECONNREFUSED):
		cause = "connection refused"
	case errors.Is(err, syscall.ENETUNREACH), errors.Is(err, syscall.EHOSTUNREACH):
		cause = "there is no route"
	case errors.Is(err, context.DeadlineExceeded), isNetwork && network.Timeout():
		cause = "no answer in time"
	}
	return model.Waiting(v1alpha1.ReasonUnreachable, "cannot reach the gateway of %s at %s: %s; check the address and the network",
		peer, address, cause)
}

// Untrusted says why this side refuses a peer, for the reasons UnknownCA and Expired.
func Untrusted(peer string, reason Reason) model.Problem {
	if reason == Expired {
		return model.Stalled(v1alpha1.ReasonUntrustedCertificate,
			"the certificate of %s has expired, or a clock is wrong; check that its controller is running", peer)
	}
	return model.Stalled(v1alpha1.ReasonUntrustedCertificate,
		"the certificate of %s is not from a CA in its card; if it was rebuilt or has a new CA, take its card again", peer)
}
