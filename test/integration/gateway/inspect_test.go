//go:build linux

package gateway_test

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube/metrics"
	"patchbay.dev/patchbay/test/harness"
)

// prints returns a check of a command's exit code, and that its output matches some patterns.
func prints(line string, code int, patterns ...string) func() error {
	return func() error {
		result := env.Try(strings.Fields(line)...)
		for _, pattern := range patterns {
			if result.Code != code || !regexp.MustCompile(pattern).MatchString(result.Stdout) {
				return fmt.Errorf("patchbay %s: want exit code %d and %q, got %s", line, code, pattern, result)
			}
		}
		return nil
	}
}

func TestEachCommandShowsEachLink(t *testing.T) {
	joinNorth(t, west, "--via=gateway")
	ns := env.Namespace(t)
	share(t, north, harness.Service(ns, "web"), "north")
	explain, check := "explain web --contexts=north,west -n "+ns, "check --contexts=north,west --skip=coredns,orphans"
	harness.Eventually(t, all(
		prints("status --context=west -n "+ns, 0, `no address +2/2`, `north +Import +Up +west +[.0-9]+ ms`, `north +Export +Up +west`, `web +Export +1 +north=1/1`),
		prints("status --context=north -o json -n "+ns, 0, `"dialledBy": "west"`, `"via": "Gateway"`),
		prints(explain, 0, `link with north is up, dialled by west, with a round trip of [.0-9]+ ms`, `admits every caller in west`),
		prints(check, 0, `the link for imports from north is up`, `the link for exports to west is up`)))

	policy := &networkingv1.NetworkPolicy{ObjectMeta: harness.Meta(ns, "deny")}
	north.Add(t, policy)
	harness.Must(t, prints(explain, 0, `NetworkPolicy deny keeps the gateway out`)())
	rule := regexp.MustCompile(`(?s)\n *- from:.*?port: 8080}`).FindString(env.Try(strings.Fields(explain)...).Stdout)
	north.Edit(t, policy, func() { harness.Must(t, yaml.UnmarshalStrict([]byte(rule), &policy.Spec.Ingress)) })
	harness.Must(t, prints(explain, 0, `none keeps the gateway out`)())

	// North is rebuilt, as far as west can tell.
	peer := &v1alpha1.Peer{ObjectMeta: harness.Meta("", "north")}
	west.Edit(t, peer, func() { peer.Spec.Gateway.CA = east.state(t).Status.Card.CA })
	const cause, fix = `not from a CA in its card`, `patchbay join west north --via gateway`
	harness.Eventually(t, all(
		prints("status --context=west -n "+ns, 0, `north +Import +Down .*UntrustedCertificate`),
		prints(explain, 0, cause, fix), prints(check, 1, cause, fix)))
	env.Run(t, strings.Fields(fix)[1:]...)
	harness.Eventually(t, prints(check, 0, `the link for imports from north is up`))
}

func TestTheGatewayServesEachOfItsMetrics(t *testing.T) {
	inWest, _ := bothWays(t)
	conn := inWest.open(t).Conn.(*net.TCPConn)
	harness.Must(t, errors.Join(conn.SetLinger(0), conn.Close()))
	stranger, err := new(net.Dialer).DialContext(t.Context(), "tcp", east.running()[0].PeerAddress())
	harness.Must(t, errors.Join(err, stranger.Close()))
	harness.Eventually(t, func() error {
		for _, metric := range metrics.All {
			if strings.HasPrefix(metric.Name, "patchbay_gateway_") && east.metric(t, metric.Name) == 0 && metric.Name != "patchbay_gateway_open_connections" {
				return errors.New(metric.Name + " is not served")
			}
		}
		return nil
	})
	inWest.open(t)
	if open := east.metric(t, fmt.Sprintf(`patchbay_gateway_open_connections{direction="Export",peer="west",shared_service="%s/from-east"}`, inWest.namespace)); open < 1 {
		t.Errorf("%v connections are counted as open", open)
	}
}
