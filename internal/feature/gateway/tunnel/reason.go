package tunnel

import (
	"errors"
	"net/http"
)

// Reason is why something was refused or failed. It is a metric's label, and the far side is told it.
type Reason string

func (r Reason) Error() string { return string(r) }

// Why a party is turned away.
const (
	NoCertificate   Reason = "NoCertificate"
	UnknownPeer     Reason = "UnknownPeer"
	UnknownCA       Reason = "UnknownCA"
	Expired         Reason = "Expired"
	HandshakeFailed Reason = "HandshakeFailed"
	TooManyLinks    Reason = "TooManyLinks"
)

// Why a request is refused.
const (
	BadRequest       Reason = "BadRequest"
	NotGranted       Reason = "NotGranted"
	NotExported      Reason = "NotExported"
	PortNotPublished Reason = "PortNotPublished"
	PathNotAllowed   Reason = "PathNotAllowed"
	TooManyRequests  Reason = "TooManyRequests"
)

// Why a flow fails.
const (
	NoLink          Reason = "NoLink"
	NoEndpoints     Reason = "NoEndpoints"
	DialFailed      Reason = "DialFailed"
	LinkLost        Reason = "LinkLost"
	Stalled         Reason = "Stalled"
	ConnectionReset Reason = "ConnectionReset"
	// Other is a later release's reason.
	Other Reason = "Other"
)

const reasonHeader = "Patchbay-Reason"

var statusOf = map[Reason]int{
	BadRequest: http.StatusBadRequest, NotGranted: http.StatusForbidden, PathNotAllowed: http.StatusForbidden,
	NotExported: http.StatusNotFound, PortNotPublished: http.StatusNotFound, TooManyRequests: http.StatusTooManyRequests,
	NoLink: http.StatusServiceUnavailable, NoEndpoints: http.StatusServiceUnavailable, DialFailed: http.StatusBadGateway,
	Other: http.StatusBadGateway,
}

// Refuse answers a request that has had no effect, so that the other side may send it elsewhere.
func Refuse(w http.ResponseWriter, reason Reason) {
	status, ok := statusOf[reason]
	if !ok {
		reason, status = Other, statusOf[Other]
	}
	w.Header().Set(reasonHeader, string(reason))
	w.WriteHeader(status)
}

// RefusalIn returns the reason that Refuse put in a response, if any.
func RefusalIn(response *http.Response) (Reason, bool) {
	reason := Reason(response.Header.Get(reasonHeader))
	if _, known := statusOf[reason]; !known {
		return Other, reason != ""
	}
	return reason, true
}

// ReasonOf returns the first Reason among errors, or else a fallback.
func ReasonOf(fallback Reason, errs ...error) Reason {
	if reason, ok := errors.AsType[Reason](errors.Join(errs...)); ok {
		return reason
	}
	return fallback
}
