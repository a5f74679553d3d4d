package model_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/test/harness"
)

const staleAfter = 5 * time.Second

// The namespaces. A "steady" Service has that name or is in that namespace. It always has ready backends and stays
// shared, so it must never lose its endpoints.
const (
	shop, depot = "shop", "depot" // exports and global Services, in every cluster
	steady      = "steady"
	apps        = "apps"
	ports       = "ports"
	tenant      = "tenant"        // north's Services for its host, east
	team, spare = "team", "spare" // east's, each with a VirtualCluster for north
	data        = "data"          // north's copies of team's Services
)

// scenario is the state of a run on three clusters. East and west are always peers. North joins and leaves each, and is
// also east's tenant.
type scenario struct {
	t   *testing.T
	rng *rand.Rand
	env *harness.Env

	east, west, north *cluster
	clusters          []*cluster
	// proxies has a separate proxy for each link from a controller to an API server.
	proxies map[link]*harness.FaultProxy
	// joined has the clusters that north is a peer of.
	joined map[*cluster]bool
	// restored is true while a backup may have undone a join or a leave.
	restored bool
	// neverKilled is the cluster whose controller currently gets no SIGKILL.
	neverKilled *cluster

	pendingFaults []fault
	activeFaults  []activeFault
	addresses     int

	history         []string
	actions, faults map[string]int
}

// link is the connection from one cluster's controller to an API server, which may be its own.
type link struct{ from, to *cluster }

func newScenario(t *testing.T, rng *rand.Rand) *scenario {
	var options []sandbox.Options
	for _, name := range []string{"east", "west", "north"} {
		options = append(options, sandbox.Options{Name: name, APIServerFlags: []string{"--audit-log-path="}})
	}
	s := &scenario{
		t: t, rng: rng, env: harness.StartWith(t, options...),
		proxies: map[link]*harness.FaultProxy{}, joined: map[*cluster]bool{},
		actions: map[string]int{}, faults: map[string]int{},
	}
	for i, started := range s.env.Clusters {
		s.clusters = append(s.clusters, &cluster{Cluster: started, t: t, index: i, userObjects: objectMap{}})
	}
	s.east, s.west, s.north = s.clusters[0], s.clusters[1], s.clusters[2]
	for _, from := range s.clusters {
		for _, to := range s.clusters {
			s.proxies[link{from, to}] = to.FaultProxy(t)
		}
	}
	for _, c := range s.clusters {
		c.Install(t, "virtualClusters.secretAccess.all=true", "virtualClusters.k3kDiscovery=true")
		c.Add(t, harness.Node("node", c.nodeAddress()))
		for _, name := range []string{shop, depot, steady, apps, ports, tenant, team, spare, data} {
			c.apply(harness.Namespace(name))
		}
		c.apply(federation(false))
		c.startController(s.proxies[link{c, c}].URL)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the last round:\n%s", strings.Join(s.history, "\n"))
		}
	})
	s.join(s.east, s.west)
	s.setJoined(s.east, true)
	s.setJoined(s.west, true)
	s.addTenant()
	s.addSteady()
	s.addLookalikes()
	return s
}

func (s *scenario) logStep(format string, args ...any) {
	s.history = append(s.history, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func (s *scenario) arePeers(a, b *cluster) bool {
	return a != b && (a != s.north || s.joined[b]) && (b != s.north || s.joined[a])
}

func (s *scenario) join(a, b *cluster) {
	s.env.Join(s.t, a.Name, b.Name, "--wait=false",
		"--address="+a.Name+"="+s.proxies[link{b, a}].URL, "--address="+b.Name+"="+s.proxies[link{a, b}].URL)
	for _, l := range []link{{a, b}, {b, a}} {
		peer := &v1alpha1.Peer{ObjectMeta: harness.Meta("", l.to.Name)}
		l.from.Edit(s.t, peer, func() { peer.Spec.StaleAfter = &metav1.Duration{Duration: staleAfter} })
	}
}

func (s *scenario) setJoined(c *cluster, joined bool) {
	s.joined[c] = joined
	if joined {
		s.join(c, s.north)
		return
	}
	c.Run(s.t, "leave", s.north.Name)
	s.north.Run(s.t, "leave", c.Name)
}

func (s *scenario) addTenant() {
	config := *s.north.Config
	config.Host = s.proxies[link{s.east, s.north}].URL
	kubeconfig, err := sandbox.Kubeconfig(s.north.Name, &config)
	harness.Must(s.t, err)
	for _, namespace := range []string{team, spare} {
		s.east.Add(s.t, &corev1.Secret{
			ObjectMeta: harness.Meta(namespace, "north"), Data: map[string][]byte{"kubeconfig": kubeconfig},
		})
	}
	virtual := virtualCluster(team, corev1.ServiceTypeLoadBalancer)
	for _, name := range append([]string{steady}, serviceNames[team]...) {
		virtual.Spec.FromHost = append(virtual.Spec.FromHost, v1alpha1.FromHost{Service: name, To: data + "/" + name})
	}
	s.east.apply(virtual)
}

func (s *scenario) addSteady() {
	add := func(c *cluster, service *corev1.Service, exported bool) {
		c.apply(service)
		c.apply(s.newSlice(c, service.Namespace, service.Name, "a", 2, 0))
		if exported {
			c.apply(harness.Export(service.Namespace, service.Name))
		}
	}
	add(s.east, service(steady, "sole", corev1.ServiceTypeClusterIP), true)
	add(s.east, service(steady, "both", corev1.ServiceTypeClusterIP), true)
	add(s.west, service(steady, "both", corev1.ServiceTypeClusterIP), true)
	add(s.west, service(steady, "bare", headless), true)
	global := service(steady, "global", corev1.ServiceTypeClusterIP)
	global.Annotations[v1alpha1.AnnotationGlobal] = "true"
	add(s.west, global, false)
	balanced := service(tenant, steady, corev1.ServiceTypeLoadBalancer)
	balanced.Labels[hostLabel] = "true"
	add(s.north, balanced, false)
	add(s.east, service(team, steady, corev1.ServiceTypeClusterIP), false)
}

// addLookalikes adds objects that are not Patchbay's, but have one of its ownership marks or a name that it wants.
func (s *scenario) addLookalikes() {
	s.east.apply(&mcs.ServiceImport{
		ObjectMeta: harness.Meta(shop, "c"),
		Spec:       mcs.ServiceImportSpec{Type: mcs.Headless, Ports: []mcs.ServicePort{{Port: 1}}},
	})
	for _, c := range s.clusters {
		labelled, annotated := s.newSlice(c, shop, "lookalike", "a", 1, 0), s.newSlice(c, shop, "lookalike", "b", 1, 0)
		labelled.Labels[discoveryv1.LabelManagedBy] = v1alpha1.Manager
		annotated.Annotations[v1alpha1.AnnotationOwner] = "import/a"
		c.apply(labelled)
		c.apply(annotated)
	}
}
