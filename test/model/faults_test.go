package model_test

import (
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

// fault is something that goes wrong in a cluster, or on the way to it.
type fault struct {
	name string
	// copies is how many of it a deck holds.
	copies int
	// inflict returns false if the fault cannot happen there now, and an affliction with no mend if it is over at once.
	inflict func(w *world, r route) (affliction, bool)
}

// affliction is a fault in force.
type affliction struct {
	name string
	// link is set if the fault is on one.
	link  route
	until int
	mend  func()
}

// The 20 faults of a deck are dealt in random order, so four rounds have every kind.
var faults = []fault{
	{"SIGKILL", 3, (*world).kill},
	{"API server restart", 1, (*world).stopAPIServer},
	{"cut link", 3, onLink(func(w *world, link *harness.FaultProxy) { link.Refuse(w.t) })},
	{"hanging link", 2, onLink(func(w *world, link *harness.FaultProxy) { link.Hang(w.t) })},
	{"429s", 1, onLink(func(_ *world, link *harness.FaultProxy) { link.Inject(harness.Throttle, 0.5) })},
	{"500s", 2, onLink(func(_ *world, link *harness.FaultProxy) { link.Inject(harness.Fail, 0.5) })},
	{"lost replies", 2, onLink(func(_ *world, link *harness.FaultProxy) { link.Inject(harness.LoseReply, 0.5) })},
	{"compaction", 1, atOnce(func(w *world, s *site) { harness.Must(w.t, s.Compact(w.t.Context())) })},
	{"wiped outbox", 2, atOnce((*world).wipeOutbox)},
	{"deleted outbox namespace", 1, atOnce(func(w *world, s *site) { s.Remove(w.t, harness.Namespace(outbox)) })},
	{"etcd restart for a backup", 1, atOnce(func(_ *world, s *site) { s.backUp() })},
	{"restore from a backup", 1, atOnce((*world).restore)},
}

var outbox = v1alpha1.OutboxNamespace(v1alpha1.DefaultFederation)

func (w *world) inflict(step int) {
	if len(w.deck) == 0 {
		for _, f := range faults {
			w.deck = append(w.deck, slices.Repeat([]fault{f}, f.copies)...)
		}
		w.rng.Shuffle(len(w.deck), func(i, j int) { w.deck[i], w.deck[j] = w.deck[j], w.deck[i] })
	}
	f := w.deck[0]
	w.deck = w.deck[1:]
	for {
		r := route{pick(w, w.sites...), pick(w, w.sites...)}
		if w.oneIn(3) {
			r.from = r.to
		}
		a, ok := f.inflict(w, r)
		if !ok {
			// Whatever is in the way passes.
			w.mendWhere(func(affliction) bool { return w.oneIn(4) })
			continue
		}
		if a.name, a.until = f.name+" in "+r.to.Name, step+5+w.rng.IntN(60); a.link == r {
			a.name = f.name + " from " + r.from.Name + " to " + r.to.Name
		}
		w.faults[f.name]++
		w.note("FAULT %s", a.name)
		if a.mend != nil {
			w.inForce = append(w.inForce, a)
		}
		return
	}
}

func (w *world) mendWhere(due func(affliction) bool) {
	w.inForce = slices.DeleteFunc(w.inForce, func(a affliction) bool {
		if !due(a) {
			return false
		}
		a.mend()
		w.note("MEND %s", a.name)
		return true
	})
}

func (w *world) mendDue(step int) { w.mendWhere(func(a affliction) bool { return a.until <= step }) }

// mendAll ends every fault. After a restore it repeats the joins and leaves, as an operator would.
func (w *world) mendAll() {
	w.mendWhere(func(affliction) bool { return true })
	if w.restored {
		w.restored = false
		w.setJoined(w.east, w.joined[w.east])
		w.setJoined(w.west, w.joined[w.west])
	}
}

func onLink(spoil func(*world, *harness.FaultProxy)) func(*world, route) (affliction, bool) {
	return func(w *world, r route) (affliction, bool) {
		if slices.ContainsFunc(w.inForce, func(a affliction) bool { return a.link == r }) {
			return affliction{}, false
		}
		link := w.links[r]
		spoil(w, link)
		return affliction{link: r, mend: func() {
			link.Inject(harness.Fail, 0)
			link.Heal(w.t)
		}}, true
	}
}

func atOnce(do func(*world, *site)) func(*world, route) (affliction, bool) {
	return func(w *world, r route) (affliction, bool) {
		if !r.to.down {
			do(w, r.to)
		}
		return affliction{}, !r.to.down
	}
}

func (w *world) kill(r route) (affliction, bool) {
	s := r.to
	if s == w.spared || s.killed {
		return affliction{}, false
	}
	s.kill()
	return affliction{mend: func() { s.killed = false; s.revive() }}, true
}

func (w *world) stopAPIServer(r route) (affliction, bool) {
	s := r.to
	if slices.ContainsFunc(w.sites, func(s *site) bool { return s.down }) {
		return affliction{}, false
	}
	s.StopAPIServer()
	s.down = true
	return affliction{mend: func() {
		harness.Must(w.t, s.StartAPIServer(w.t.Context()))
		s.down = false
	}}, true
}

func (w *world) wipeOutbox(s *site) {
	for _, kind := range []client.Object{&discoveryv1.EndpointSlice{}, &v1alpha1.PublishedService{}, &coordinationv1.Lease{}} {
		harness.Eventually(w.t, func() error { return s.DeleteAllOf(w.t.Context(), kind, client.InNamespace(outbox)) })
	}
}

// restore leaves the controllers running. It takes seconds here and minutes in
// life, in which a connection that hung would time out; so such links are mended first.
func (w *world) restore(s *site) {
	w.mendWhere(func(a affliction) bool { return a.link.to == s })
	s.restore()
	w.restored = true
}
