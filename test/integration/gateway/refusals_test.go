//go:build linux

package gateway_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/gateway/tunnel"
	"patchbay.dev/patchbay/internal/model/identity"
	"patchbay.dev/patchbay/test/harness"
)

func (c *cluster) credential(t *testing.T, role identity.Role) *identity.Credential {
	secret := &corev1.Secret{ObjectMeta: harness.Meta(v1alpha1.SystemNamespace, role.SecretName())}
	harness.Must(t, c.Reload(secret))
	credential, err := identity.ReadCredential(secret.Data)
	harness.Must(t, err)
	return credential
}

// linkAsWest makes a link to east with west's certificate, to ask for what west's own gateway never would.
func linkAsWest(t *testing.T, lane tunnel.Lane) (link *tunnel.Link) {
	own, theirs := west.credential(t, identity.Gateway), east.credential(t, identity.Gateway).Authorities
	pool := tunnel.NewPool(&tunnel.Party{
		Credential: func() *identity.Credential { return own }, Authorities: func(tunnel.Route) []*x509.Certificate { return theirs },
		Describe: func() tunnel.Replica { return tunnel.Replica{ID: "test"} }, Resolver: net.DefaultResolver,
	})
	t.Cleanup(pool.Close)
	route := tunnel.Route{Remote: identity.Name{Role: identity.Gateway, Cluster: "east"}, Asking: true, Lane: lane}
	pool.SetDials([]tunnel.Dial{{Route: route, Address: east.balancer.Addr().String(), Each: 1}})
	harness.Eventually(t, func() error {
		for _, link = range pool.Links(route) {
			return nil
		}
		return errors.New("there is no link")
	})
	return link
}

func refusals(peer string, reason tunnel.Reason) string {
	return fmt.Sprintf(`patchbay_gateway_refused_total{peer=%q,reason=%q}`, peer, reason)
}

// expectAnswer sends a request, and checks that it is refused and counted or, with no reason, that it works.
func expectAnswer(t *testing.T, link *tunnel.Link, request *http.Request, want tunnel.Reason) {
	t.Helper()
	before := east.metric(t, refusals("west", want))
	response, err := link.RoundTrip(request)
	harness.Must(t, err)
	defer response.Body.Close()
	got, _ := tunnel.RefusalIn(response)
	counted := east.metric(t, refusals("west", want)) > before
	if want == "" && response.StatusCode != http.StatusOK || want != "" && (got != want || !counted) {
		t.Errorf("%s %s: got %s and %s, counted: %t; want %q", request.Method, request.URL, response.Status, got, counted, want)
	}
}

func TestAPeerReachesOnlyWhatIsExportedToIt(t *testing.T) {
	secret := &v1alpha1.Federation{ObjectMeta: harness.Meta("", "secret")}
	east.Add(t, secret)
	defer east.Remove(t, secret)
	ns := env.Namespace(t)
	private, other, export := harness.Service(ns, "private"), harness.Service(ns, "other"), harness.Export(ns, "other")
	export.Annotations[v1alpha1.AnnotationFederations] = "secret"
	east.Add(t, private, harness.Slice(private, "a", startPod(t, "private")), other, harness.Slice(other, "a", startPod(t, "other")), export)
	pod := share(t, east, harness.Service(ns, "web"), "web").Endpoints[0].Addresses[0]
	harness.Eventually(t, all(west.imported(ns, "web").reaches("web 8080"), east.imported(ns, "other").reaches("other 8080")))

	link := linkAsWest(t, tunnel.Traffic)
	request := func(change func(*tunnel.Target)) *http.Request {
		target := tunnel.Target{
			Cluster: "east", Federation: "default", Service: types.NamespacedName{Namespace: ns, Name: "web"},
			Mode: v1alpha1.ModeExport, Protocol: corev1.ProtocolTCP, Port: 80,
		}
		change(&target)
		body, open := io.Pipe()
		t.Cleanup(func() { _ = open.Close() })
		return target.Request(t.Context(), body)
	}
	for _, test := range []struct {
		change func(*tunnel.Target)
		reason tunnel.Reason
	}{
		{func(*tunnel.Target) {}, ""},
		{func(t *tunnel.Target) { t.Service.Name = "private" }, tunnel.NotExported},
		{func(t *tunnel.Target) { t.Service = types.NamespacedName{Namespace: "default", Name: "kubernetes"} }, tunnel.NotExported},
		{func(t *tunnel.Target) { t.Mode = v1alpha1.ModeGlobal }, tunnel.NotExported},
		{func(t *tunnel.Target) { t.Service.Name = "other" }, tunnel.NotExported},
		{func(t *tunnel.Target) { t.Service.Name, t.Federation = "other", "secret" }, tunnel.NotGranted},
		{func(t *tunnel.Target) { t.Port = httpPort }, tunnel.PortNotPublished},
		{func(t *tunnel.Target) { t.Protocol = corev1.ProtocolUDP }, tunnel.PortNotPublished},
		{func(t *tunnel.Target) { t.Hostname = pod }, tunnel.BadRequest},
		{func(t *tunnel.Target) { t.Cluster = "north" }, tunnel.BadRequest},
	} {
		expectAnswer(t, link, request(test.change), test.reason)
	}
	byAddress := request(func(*tunnel.Target) {})
	byAddress.Host = net.JoinHostPort(pod, "8080")
	expectAnswer(t, link, byAddress, tunnel.BadRequest)
}

func TestAPeerReadsOnlyAnOutboxThatItIsGranted(t *testing.T) {
	link := linkAsWest(t, tunnel.Outbox)
	const slices, leases = "/apis/discovery.k8s.io/v1/namespaces/", "/apis/coordination.k8s.io/v1/namespaces/"
	for line, reason := range map[string]tunnel.Reason{
		"GET " + slices + "patchbay-fed-default/endpointslices?limit=1":                       "",
		"GET " + leases + "patchbay-fed-default/leases/heartbeat":                             "",
		"GET " + slices + "patchbay-fed-secret/endpointslices":                                tunnel.NotGranted,
		"GET " + slices + "default/endpointslices":                                            tunnel.PathNotAllowed,
		"GET " + slices + "patchbay-fed-default/../default/endpointslices":                    tunnel.PathNotAllowed,
		"GET " + slices + "patchbay-fed-default%2F..%2Fdefault/endpointslices":                tunnel.PathNotAllowed,
		"GET " + slices + "patchbay-fed-default/endpointslices?labelSelector=a":               tunnel.PathNotAllowed,
		"GET " + leases + "patchbay-fed-default/leases":                                       tunnel.PathNotAllowed,
		"GET /apis/discovery.k8s.io/v1/endpointslices":                                        tunnel.PathNotAllowed,
		"GET /api/v1/namespaces/patchbay-system/secrets?fieldSelector=metadata.name=anything": tunnel.PathNotAllowed,
		"GET /report": tunnel.PathNotAllowed,
		"DELETE " + leases + "patchbay-fed-default/leases/heartbeat": tunnel.PathNotAllowed,
	} {
		method, path, _ := strings.Cut(line, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, "http://east"+path, http.NoBody)
		harness.Must(t, err)
		// If this reached the API server, even the first two would fail.
		request.Header.Set("Impersonate-User", "admin")
		expectAnswer(t, link, request, reason)
	}
}

func TestOnlyTheControllerReadsPeersThroughTheLocalGateway(t *testing.T) {
	replica := west.running()[0]
	local := fmt.Sprint(replica.Loopback, ":", replica.Pod.Spec.Containers[0].Ports[1].ContainerPort)
	for _, test := range []struct {
		who          string
		certificates []tls.Certificate
		reason       tunnel.Reason
	}{
		{"another Pod", nil, tunnel.NoCertificate},
		{"a peer's gateway", []tls.Certificate{east.credential(t, identity.Gateway).TLS}, tunnel.UnknownPeer},
		{"a peer's controller", []tls.Certificate{east.credential(t, identity.Controller).TLS}, tunnel.UnknownPeer},
		{"another replica", []tls.Certificate{west.credential(t, identity.Gateway).TLS}, tunnel.UnknownPeer},
	} {
		before := west.metric(t, refusals("", test.reason))
		dialer := tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"patchbay/1/ask/outbox"}, Certificates: test.certificates}}
		conn, err := dialer.DialContext(t.Context(), "tcp", local)
		if err == nil {
			_, err = conn.Read(make([]byte, 1))
			_ = conn.Close()
		}
		if err == nil {
			t.Errorf("%s was let in", test.who)
		}
		harness.Eventually(t, func() error {
			if west.metric(t, refusals("", test.reason)) == before {
				return fmt.Errorf("%s was not counted", test.who)
			}
			return nil
		})
	}
	if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", replica.PeerAddress()); err == nil {
		_ = conn.Close()
		t.Error("a gateway that only dials has its port for peers open")
	}
}

func TestTheGatewayMayOnlyReadAndNotTheCA(t *testing.T) {
	for _, attributes := range []authorizationv1.ResourceAttributes{
		{Verb: "get", Resource: "secrets", Namespace: v1alpha1.SystemNamespace, Name: "patchbay-gateway-ca"},
		{Verb: "list", Resource: "secrets", Namespace: v1alpha1.SystemNamespace},
		{Verb: "list", Resource: "secrets", Namespace: v1alpha1.SystemNamespace, Name: identity.Controller.SecretName()},
		{Verb: "update", Group: "discovery.k8s.io", Resource: "endpointslices"},
		{Verb: "create", Group: "patchbay.dev", Resource: "gatewayports"},
	} {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:patchbay-system:patchbay-gateway", ResourceAttributes: &attributes,
		}}
		if east.Add(t, review); review.Status.Allowed {
			t.Errorf("the gateway may %+v", attributes)
		}
	}
}

func TestLeavingResetsAPeersConnectionsAtOnce(t *testing.T) {
	for _, c := range []*cluster{east, north} {
		defer c.Remove(t, &v1alpha1.Federation{ObjectMeta: harness.Meta("", "payments")})
	}
	joinNorth(t, east, "--via=gateway", "--federation=default,payments")
	ns := env.Namespace(t)
	open := map[string]*connection{}
	for _, federation := range []string{"payments", "default"} {
		service, export := harness.Service(ns, federation), harness.Export(ns, federation)
		export.Annotations[v1alpha1.AnnotationFederations] = federation
		east.Add(t, service, harness.Slice(service, "a", startPod(t, federation)), export)
		open[federation] = north.imported(ns, federation).open(t)
	}
	// The gateway needs no controller for this.
	east.controller.Stop(t)
	defer east.controller.Start(t)
	for _, federation := range []string{"payments", "default"} {
		harness.Must(t, open[federation].echo("still here"))
		east.Run(t, "leave", "north", "--federation="+federation)
		_ = open[federation].SetDeadline(time.Now().Add(harness.Timeout))
		if _, err := io.ReadAll(open[federation].reader); !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("after leaving %s, a connection ends with %v", federation, err)
		}
	}
	harness.Eventually(t, north.hasLink(t, "east", v1alpha1.ReasonLinkRefused))
}
