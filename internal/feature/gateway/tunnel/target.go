package tunnel

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// Target is what a flow asks for. It has no way to name an address to dial.
type Target struct {
	// Cluster is the exporter.
	Cluster    string
	Federation string
	Service    types.NamespacedName
	Mode       v1alpha1.Mode
	Protocol   corev1.Protocol
	// Port is the Service's.
	Port int32
	// Hostname, if set, names one Pod.
	Hostname string
	// Client is set if the flows of one client should reach one Pod.
	Client netip.Addr
}

// ClusterHeader names the cluster that a request is for.
const ClusterHeader = "Patchbay-Cluster"

const (
	federationHeader = "Patchbay-Federation"
	modeHeader       = "Patchbay-Mode"
	protocolHeader   = "Patchbay-Protocol"
	hostnameHeader   = "Patchbay-Hostname"
	clientHeader     = "Patchbay-Client"
	// serviceSuffix keeps a name from looking like an address.
	serviceSuffix = ".svc"
)

// Request returns the CONNECT request for the target.
func (t Target) Request(ctx context.Context, body io.ReadCloser) *http.Request {
	authority := t.Service.Name + "." + t.Service.Namespace + serviceSuffix + ":" + strconv.Itoa(int(t.Port))
	header := http.Header{
		ClusterHeader: {t.Cluster}, federationHeader: {t.Federation}, modeHeader: {string(t.Mode)}, protocolHeader: {string(t.Protocol)},
		"User-Agent": nil,
	}
	if t.Hostname != "" {
		header.Set(hostnameHeader, t.Hostname)
	}
	if t.Client.IsValid() {
		header.Set(clientHeader, t.Client.String())
	}
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Scheme: "http", Host: authority}, Host: authority, Header: header, Body: body, ContentLength: -1,
	}
	return request.WithContext(ctx)
}

// ParseTarget is the inverse of Request.
func ParseTarget(r *http.Request) (Target, bool) {
	t := Target{
		Cluster: r.Header.Get(ClusterHeader), Federation: r.Header.Get(federationHeader), Hostname: r.Header.Get(hostnameHeader),
		Mode: v1alpha1.Mode(r.Header.Get(modeHeader)), Protocol: corev1.Protocol(r.Header.Get(protocolHeader)),
	}
	host, port, splitErr := net.SplitHostPort(r.Host)
	number, portErr := strconv.ParseUint(port, 10, 16)
	name, isService := strings.CutSuffix(host, serviceSuffix)
	t.Service.Name, t.Service.Namespace, _ = strings.Cut(name, ".")
	t.Port = int32(number)
	if client := r.Header.Get(clientHeader); client != "" {
		var err error
		if t.Client, err = netip.ParseAddr(client); err != nil {
			return Target{}, false
		}
	}
	return t, r.Method == http.MethodConnect && splitErr == nil && portErr == nil && number > 0 && isService &&
		isLabel(t.Cluster) && isLabel(t.Federation) && isLabel(t.Service.Name) && isLabel(t.Service.Namespace) &&
		(t.Hostname == "" || isLabel(t.Hostname)) &&
		(t.Mode == v1alpha1.ModeExport || t.Mode == v1alpha1.ModeGlobal) &&
		(t.Protocol == corev1.ProtocolTCP || t.Protocol == corev1.ProtocolUDP)
}

func isLabel(text string) bool { return len(validation.IsDNS1123Label(text)) == 0 }
