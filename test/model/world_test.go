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

// The namespaces. Whatever is named steady, or is in that namespace, always has ready backends and stays shared.
const (
	shop, depot = "shop", "depot" // exports and global Services, in every cluster
	steady      = "steady"
	apps        = "apps"
	ports       = "ports"
	tenant      = "tenant"        // north's Services for its host, east
	team, spare = "team", "spare" // east's, each with a VirtualCluster for north
	data        = "data"          // north's copies of team's Services
)

// world is three clusters. East and west are always peers; north joins and leaves each, and is east's tenant.
type world struct {
	t   *testing.T
	rng *rand.Rand
	env *harness.Env

	east, west, north *site
	sites             []*site
	// links has each controller's own way to each API server.
	links map[route]*harness.FaultProxy
	// joined has the clusters that north is a peer of.
	joined map[*site]bool
	// restored is true while a backup may have undone a join or a leave.
	restored bool
	spared   *site

	deck      []fault
	inForce   []affliction
	addresses int

	diary           []string
	actions, faults map[string]int
}

type route struct{ from, to *site }

func newWorld(t *testing.T, rng *rand.Rand) *world {
	var options []sandbox.Options
	for _, name := range []string{"east", "west", "north"} {
		options = append(options, sandbox.Options{Name: name, APIServerFlags: []string{"--audit-log-path="}})
	}
	w := &world{
		t: t, rng: rng, env: harness.StartWith(t, options...),
		links: map[route]*harness.FaultProxy{}, joined: map[*site]bool{}, actions: map[string]int{}, faults: map[string]int{},
	}
	for i, c := range w.env.Clusters {
		w.sites = append(w.sites, &site{Cluster: c, t: t, index: i, record: record{}})
	}
	w.east, w.west, w.north = w.sites[0], w.sites[1], w.sites[2]
	for _, from := range w.sites {
		for _, to := range w.sites {
			w.links[route{from, to}] = to.FaultProxy(t)
		}
	}
	for _, s := range w.sites {
		s.Install(t, "virtualClusters.secretAccess.all=true", "virtualClusters.k3kDiscovery=true")
		s.Add(t, harness.Node("node", s.nodeAddress()))
		for _, name := range []string{shop, depot, steady, apps, ports, tenant, team, spare, data} {
			s.put(harness.Namespace(name))
		}
		s.put(federation(false))
		s.startController(w.links[route{s, s}].URL)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the last round:\n%s", strings.Join(w.diary, "\n"))
		}
	})
	w.join(w.east, w.west)
	w.setJoined(w.east, true)
	w.setJoined(w.west, true)
	w.addTenant()
	w.addSteady()
	w.addLookalikes()
	return w
}

func (w *world) note(format string, args ...any) {
	w.diary = append(w.diary, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func (w *world) peers(a, b *site) bool {
	return a != b && (a != w.north || w.joined[b]) && (b != w.north || w.joined[a])
}

func (w *world) join(a, b *site) {
	w.env.Join(w.t, a.Name, b.Name, "--wait=false",
		"--address="+a.Name+"="+w.links[route{b, a}].URL, "--address="+b.Name+"="+w.links[route{a, b}].URL)
	for _, r := range []route{{a, b}, {b, a}} {
		peer := &v1alpha1.Peer{ObjectMeta: harness.Meta("", r.to.Name)}
		r.from.Edit(w.t, peer, func() { peer.Spec.StaleAfter = &metav1.Duration{Duration: staleAfter} })
	}
}

func (w *world) setJoined(s *site, joined bool) {
	if w.joined[s] = joined; joined {
		w.join(s, w.north)
		return
	}
	s.Run(w.t, "leave", w.north.Name)
	w.north.Run(w.t, "leave", s.Name)
}

func (w *world) addTenant() {
	config := *w.north.Config
	config.Host = w.links[route{w.east, w.north}].URL
	kubeconfig, err := sandbox.Kubeconfig(w.north.Name, &config)
	harness.Must(w.t, err)
	for _, namespace := range []string{team, spare} {
		w.east.Add(w.t, &corev1.Secret{ObjectMeta: harness.Meta(namespace, "north"), Data: map[string][]byte{"kubeconfig": kubeconfig}})
	}
	virtual := virtualCluster(team, corev1.ServiceTypeLoadBalancer)
	for _, name := range append([]string{steady}, names[team]...) {
		virtual.Spec.FromHost = append(virtual.Spec.FromHost, v1alpha1.FromHost{Service: name, To: data + "/" + name})
	}
	w.east.put(virtual)
}

func (w *world) addSteady() {
	add := func(s *site, service *corev1.Service, exported bool) {
		s.put(service)
		s.put(w.slice(s, service.Namespace, service.Name, "a", 2, 0))
		if exported {
			s.put(harness.Export(service.Namespace, service.Name))
		}
	}
	add(w.east, service(steady, "sole", corev1.ServiceTypeClusterIP), true)
	add(w.east, service(steady, "both", corev1.ServiceTypeClusterIP), true)
	add(w.west, service(steady, "both", corev1.ServiceTypeClusterIP), true)
	add(w.west, service(steady, "bare", headless), true)
	global := service(steady, "global", corev1.ServiceTypeClusterIP)
	global.Annotations[v1alpha1.AnnotationGlobal] = "true"
	add(w.west, global, false)
	balanced := service(tenant, steady, corev1.ServiceTypeLoadBalancer)
	balanced.Labels[hostLabel] = "true"
	add(w.north, balanced, false)
	add(w.east, service(team, steady, corev1.ServiceTypeClusterIP), false)
}

// addLookalikes adds objects that are not Patchbay's, though each has one of its marks or a name that it wants.
func (w *world) addLookalikes() {
	w.east.put(&mcs.ServiceImport{
		ObjectMeta: harness.Meta(shop, "c"),
		Spec:       mcs.ServiceImportSpec{Type: mcs.Headless, Ports: []mcs.ServicePort{{Port: 1}}},
	})
	for _, s := range w.sites {
		labelled, annotated := w.slice(s, shop, "lookalike", "a", 1, 0), w.slice(s, shop, "lookalike", "b", 1, 0)
		labelled.Labels[discoveryv1.LabelManagedBy] = v1alpha1.Manager
		annotated.Annotations[v1alpha1.AnnotationOwner] = "import/a"
		s.put(labelled)
		s.put(annotated)
	}
}
