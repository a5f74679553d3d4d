package membership

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

func TestEndpoint(t *testing.T) {
	authority := func(name string) (certificate, key []byte) {
		certificate, key, err := cert.GenerateSelfSignedCertKey(name, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		return certificate, key
	}
	admin, key := authority("admin.test")
	own, _ := authority("cluster.test")
	for name, test := range map[string]struct {
		tls                rest.TLSClientConfig
		address            Address
		server, serverName string
		ca                 []byte
	}{
		"as the admin": {
			rest.TLSClientConfig{CAData: admin, ServerName: "api"}, Address{}, "https://admin.test", "api", admin,
		},
		"a public CA":       {rest.TLSClientConfig{}, Address{}, "https://admin.test", "", nil},
		"an insecure admin": {rest.TLSClientConfig{Insecure: true}, Address{}, "https://admin.test", "", own},
		"another address": {
			rest.TLSClientConfig{CAData: admin, ServerName: "api"}, Address{Server: " cluster.test:6443"},
			"https://cluster.test:6443", "", slices.Concat(admin, own),
		},
		"the same CA twice": {
			rest.TLSClientConfig{CAData: own}, Address{Server: "https://cluster.test"}, "https://cluster.test", "", own,
		},
		"a CA file with key": {
			rest.TLSClientConfig{CAData: own}, Address{CA: slices.Concat([]byte("\uFEFF"), admin, key)},
			"https://admin.test", "", admin,
		},
	} {
		c := &Cluster{config: &rest.Config{Host: "https://admin.test", TLSClientConfig: test.tls}}
		got, err := c.endpoint(test.address, own)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got.Server != test.server || got.TLSServerName != test.serverName || got.InsecureSkipTLSVerify ||
			!bytes.Equal(got.CertificateAuthorityData, test.ca) {
			t.Errorf("%s: server %q, name %q, CA:\n%s", name, got.Server, got.TLSServerName, got.CertificateAuthorityData)
		}
	}
}

func FuzzNormalizeServer(f *testing.F) {
	for _, seed := range []string{
		"192.0.2.1:6443", "[fd00::1]:6443", "http://api.test", "https://user:secret@api.test", "https://",
		"https://api.test/k8s?a=b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		server, err := normalizeServer(text)
		if err != nil {
			return
		}
		rest, secure := strings.CutPrefix(server, "https://")
		host, _, _ := strings.Cut(rest, "/")
		if !secure || host == "" || strings.Contains(host, "@") || strings.Contains(rest, "?") {
			t.Errorf("%q became %q", text, server)
		}
	})
}
