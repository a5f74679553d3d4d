package ui

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/inspect"
)

// serviceRow is a row of a feature that has endpoints.
type serviceRow inspect.Summary

func (r serviceRow) Summary() inspect.Summary { return inspect.Summary(r) }

func exported(subject inspect.Subject, endpoints ...inspect.ClusterEndpoints) serviceRow {
	return serviceRow{Subject: subject, Feature: "Export", Endpoints: endpoints}
}

// fleet is a model of more clusters than a test could start.
type fleet struct {
	mu     sync.Mutex
	status inspect.Status
}

// markup stands for whatever a user or a peer may get into a message.
const markup = `<img src=x onerror="document.title='run'">`

func clusterName(i int) string {
	return fmt.Sprintf("%s-%d", []string{"us-east", "us-west", "eu-central", "ap-south"}[i%4], i/4+1)
}

// newFleet joins every cluster to every other, and puts each Service in up to six.
func newFleet(clusters, services int) *fleet {
	f, ok := &fleet{}, inspect.OK("the controller is renewing its heartbeat")
	for i := range clusters {
		c := inspect.ClusterStatus{Name: clusterName(i), Context: clusterName(i), Verdict: ok, Reachable: true, Tables: []inspect.Table{{}}}
		for j := range clusters {
			if j != i {
				c.Peers = append(c.Peers, inspect.PeerStatus{
					Name: clusterName(j), Verdict: ok, State: v1alpha1.PeerLive,
					Federations: []string{"default"}, LastHeartbeat: time.Now(),
				})
			}
		}
		for n := range services {
			service := exported(inspect.Subject{Namespace: fmt.Sprintf("team-%02d", n/50), Name: fmt.Sprintf("api-%04d", n), Verdict: ok})
			for k := range 1 + n%6 {
				service.Endpoints = append(service.Endpoints, inspect.ClusterEndpoints{
					Cluster: clusterName((n + k) % clusters), Ready: 1 + (n+k)%5,
				})
			}
			c.Tables[0].Rows = append(c.Tables[0].Rows, service)
		}
		f.status.Clusters = append(f.status.Clusters, c)
	}
	return f
}

// AddGateway gives the first cluster a gateway, with a link to the second that works one way only.
func (f *fleet) AddGateway() {
	f.status.Clusters[0].Gateway = &inspect.GatewayStatus{
		Verdict: inspect.OK("running"), Address: "gw.example.com:7443", Replicas: 2, ReadyReplicas: 2,
		Links: []inspect.GatewayLinkStatus{
			{Peer: clusterName(1), Direction: v1alpha1.LinkImport, Verdict: inspect.OK("up"), Up: true, DialledBy: clusterName(0), RoundTripSeconds: 0.0503},
			{Peer: clusterName(1), Direction: v1alpha1.LinkExport, Verdict: inspect.Fail(v1alpha1.ReasonNotDialled, "%s", markup)},
		},
	}
}

func (f *fleet) Status() inspect.Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.status
}

func (f *fleet) Explain(_ context.Context, key client.ObjectKey, contexts []string) inspect.Explanation {
	path := inspect.Path{Feature: "Export", Title: "Exported as " + key.Name}
	for _, name := range contexts {
		path.Steps = append(path.Steps,
			inspect.Step{Cluster: name, Link: inspect.LinkPeer, Verdict: inspect.OK("live")},
			inspect.Step{Cluster: name, Link: "DNS", Verdict: inspect.OK("answers")})
	}
	last := &path.Steps[len(path.Steps)-1]
	last.Verdict, last.Details = inspect.Fail("NoDNS", "%s", markup).WithFix("%s", markup), []string{markup}
	return inspect.Explanation{
		Namespace: key.Namespace, Name: key.Name, Health: last.Health, FirstBroken: last, Paths: []inspect.Path{path},
	}
}

func TestHandlerAnswersOnlyItsOwnPage(t *testing.T) {
	handler := Handler(newFleet(2, 1))
	for _, c := range []struct {
		method, url, site string
		want              int
	}{
		{"GET", "http://127.0.0.1:7228/", "none", 200},
		{"GET", "http://LOCALHOST:9000/main.js", "same-origin", 200},
		{"GET", "http://[::1]:7228/api/overview", "", 200},
		{"GET", "http://localhost/", "cross-site", 200},
		{"GET", "http://localhost/api/explain?namespace=shop&name=web", "same-origin", 200},
		{"GET", "http://rebound.test:7228/", "", 403},
		{"GET", "http://localhost.rebound.test/api/overview", "same-origin", 403},
		{"GET", "http://127.0.0.1.rebound.test/api/overview", "", 403},
		{"GET", "http://localhost/api/overview", "cross-site", 403},
		{"GET", "http://localhost/api/overview", "same-site", 403},
		{"POST", "http://localhost/api/overview", "", 405},
		{"DELETE", "http://localhost/", "", 405},
		{"GET", "http://localhost/server.go", "", 404},
		{"GET", "http://localhost/api/explain?name=web", "", 400},
		{"GET", "http://localhost/api/explain?namespace=a/b&name=web", "", 400},
	} {
		request, response := httptest.NewRequestWithContext(t.Context(), c.method, c.url, nil), httptest.NewRecorder()
		request.Header.Set("Sec-Fetch-Site", c.site)
		handler.ServeHTTP(response, request)
		if response.Code != c.want {
			t.Errorf("%s %s from %q: status %d, want %d", c.method, c.url, c.site, response.Code, c.want)
		}
		if response.Header().Get("Content-Security-Policy") != contentSecurityPolicy {
			t.Errorf("%s %s has no security policy", c.method, c.url)
		}
	}
}

func TestOverviewMergesViews(t *testing.T) {
	view := func(verdict inspect.Verdict, parts ...inspect.ClusterEndpoints) []inspect.Table {
		return []inspect.Table{{Rows: []inspect.Row{exported(inspect.Subject{Namespace: "shop", Name: "web", Verdict: verdict}, parts...)}}}
	}
	type part = inspect.ClusterEndpoints
	status := inspect.Status{Clusters: []inspect.ClusterStatus{
		{Name: "west", Tables: view(inspect.OK(""),
			part{Cluster: "east", Withheld: 2, Why: "Preference"}, part{Cluster: "north", Ready: 1})},
		{Name: "east", Tables: view(inspect.Warn("Unreachable", ""),
			part{Cluster: "east", Ready: 2}, part{Cluster: "north", Withheld: 1, Why: "Silent"}),
			Peers: []inspect.PeerStatus{{Name: "north"}, {Name: "west"}}},
	}}
	got := overviewOf(status)
	want := []*row{{
		rowKey: rowKey{"shop", "web", "Export"}, FeatureTitle: "Export",
		Health: inspect.HealthWarning, Reason: "Unreachable", SeenIn: []string{"west", "east"},
		Endpoints: []part{{Cluster: "east", Ready: 2}, {Cluster: "north", Withheld: 1, Why: "Silent"}},
	}}
	if diff := cmp.Diff(want, got.Rows, cmp.AllowUnexported(row{})); diff != "" {
		t.Error(diff)
	}
	nodes := inspect.Each(got.Clusters, func(n node) string { return fmt.Sprint(n.Name, " ", n.Given) })
	if want := []string{"east true", "north false", "west true"}; !slices.Equal(nodes, want) {
		t.Errorf("the map has %q, want %q", nodes, want)
	}
}

func TestExplanationLeavesOutClustersWithoutTheName(t *testing.T) {
	model := newFleet(3, 1)
	model.status.Clusters[1].Tables = nil
	for query, want := range map[string]int{"name=api-0000": 2, "name=api-0000&from=us-west-1": 3, "name=other": 3} {
		response := httptest.NewRecorder()
		url := "http://localhost/api/explain?namespace=team-00&" + query
		Handler(model).ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
		var got inspect.Explanation
		if err := json.Unmarshal(response.Body.Bytes(), &got); err != nil {
			t.Fatal(err)
		}
		if clusters := len(got.Paths[0].Steps) / 2; clusters != want {
			t.Errorf("%s: %d clusters, want %d", query, clusters, want)
		}
	}
}

func BenchmarkOverview(b *testing.B) {
	status := newFleet(20, 2000).status
	for b.Loop() {
		overviewOf(status)
	}
}
