package derive

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

const (
	slicesOf    = "/apis/discovery.k8s.io/v1/namespaces/patchbay-fed-"
	leasesOfOne = "/apis/coordination.k8s.io/v1/namespaces/patchbay-fed-one/leases"
)

// requests has the federation that each URL reads, or "" if it is refused.
var requests = map[string]string{
	slicesOf + "one/endpointslices?watch=true&resourceVersion=7&allowWatchBookmarks=true&timeoutSeconds=300": "one",
	"/apis/patchbay.dev/v1alpha1/namespaces/patchbay-fed-a-b/publishedservices?limit=500&continue=ey-_0":     "a-b",
	leasesOfOne + "/heartbeat":                               "one",
	leasesOfOne + "?fieldSelector=metadata.name%3Dheartbeat": "one",

	leasesOfOne:            "",
	leasesOfOne + "/other": "",
	"/api/v1/namespaces/patchbay-fed-one/secrets":                    "",
	"/apis/discovery.k8s.io/v1/endpointslices":                       "",
	"/apis/discovery.k8s.io/v1/namespaces/shop/endpointslices":       "",
	"/apis/patchbay.dev/v1alpha1/namespaces/patchbay-fed-one/leases": "",
	slicesOf + "one/../shop/endpointslices":                          "",
	slicesOf + "one%2F..%2Fshop/endpointslices":                      "",
	slicesOf + "one/endpointslices/":                                 "",
	slicesOf + "one/endpointslices?labelSelector=a":                  "",
	slicesOf + "one/endpointslices?watch=true&watch=false":           "",
	slicesOf + "one/endpointslices?limit=1;watch=true":               "",
}

func TestOnlyAnOutboxMayBeRead(t *testing.T) {
	for text, want := range requests {
		asked, err := url.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if federation, _, ok := OutboxRequest(asked); federation != want || ok != (want != "") {
			t.Errorf("%s reads %q (%t), want %q", text, federation, ok, want)
		}
	}
}

func FuzzOutboxRequest(f *testing.F) {
	for text := range requests {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		asked, err := url.ParseRequestURI(text)
		if err != nil {
			return
		}
		federation, clean, ok := OutboxRequest(asked)
		if !ok {
			return
		}
		sent, err := url.ParseRequestURI(clean.String())
		if err != nil || sent.Host != "" || path.Clean(sent.Path) != sent.Path ||
			strings.Join(strings.Split(sent.Path, "/")[4:6], "/") != "namespaces/patchbay-fed-"+federation {
			t.Errorf("%q is passed on as %q, for federation %q", text, clean, federation)
		}
	})
}
