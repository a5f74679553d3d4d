package model_test

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

// fault is a failure of a cluster, or of a link to it.
type fault struct {
	name string
	// count is how often the fault occurs in each batch of 20.
	count int
	// inject returns false if the fault cannot happen there now. For a fault that is over at once, the result has no
	// end function.
	inject func(s *scenario, l link) (activeFault, bool)
}

// activeFault is a fault that has been injected and has not ended.
type activeFault struct {
	name string
	// link is set if the fault affects a link.
	link  link
	until int
	end   func()
}

// Each batch of 20 faults is injected in random order, so four rounds include every kind.
var faults = []fault{
	{"SIGKILL", 2, (*scenario).kill},
	{"SIGKILL of a gateway", 1, (*scenario).killGateway},
	{"SIGSTOP", 1, (*scenario).pause},
	{"API server restart", 1, (*scenario).stopAPIServer},
	{"cut link", 2, linkFault(func(s *scenario, proxy *harness.FaultProxy) { proxy.Refuse(s.t) })},
	{"hanging link", 2, linkFault(func(s *scenario, proxy *harness.FaultProxy) { proxy.Hang(s.t) })},
	{"429s", 1, linkFault(func(_ *scenario, proxy *harness.FaultProxy) { proxy.Inject(harness.Throttle, 0.5) })},
	{"500s", 1, linkFault(func(_ *scenario, proxy *harness.FaultProxy) { proxy.Inject(harness.Fail, 0.5) })},
	{"lost replies", 2, linkFault(func(_ *scenario, proxy *harness.FaultProxy) { proxy.Inject(harness.LoseReply, 0.5) })},
	{"compaction", 1, instantFault(func(s *scenario, c *cluster) { harness.Must(s.t, c.Compact(s.t.Context())) })},
	{"wiped outbox", 2, instantFault((*scenario).wipeOutboxes)},
	{"deleted outbox namespace", 1, instantFault((*scenario).deleteOutboxes)},
	{"etcd restart for a backup", 1, instantFault(func(_ *scenario, c *cluster) { c.backUp() })},
	{"restore from a backup", 1, instantFault((*scenario).restore)},
	{"restore behind a hung link", 1, (*scenario).restoreBehindHungLink},
}

var outbox = v1alpha1.OutboxNamespace(v1alpha1.DefaultFederation)

func (s *scenario) injectNextFault(step int) {
	if len(s.pendingFaults) == 0 {
		for _, f := range faults {
			s.pendingFaults = append(s.pendingFaults, slices.Repeat([]fault{f}, f.count)...)
		}
		shuffle(s, s.pendingFaults)
	}
	f := s.pendingFaults[0]
	s.pendingFaults = s.pendingFaults[1:]
	for {
		l := link{pick(s, s.clusters...), pick(s, s.clusters...)}
		if s.oneIn(3) {
			l.from = l.to
		}
		a, ok := f.inject(s, l)
		if !ok {
			// An active fault prevents this one. End some at random, and try again.
			s.endFaults(func(activeFault) bool { return s.oneIn(4) })
			continue
		}
		a.name, a.until = f.name+" in "+l.to.Name, step+5+s.rng.IntN(60)
		if a.link == l {
			a.name = f.name + " from " + l.from.Name + " to " + l.to.Name
		}
		s.faults[f.name]++
		s.logStep("FAULT %s", a.name)
		if a.end != nil {
			s.activeFaults = append(s.activeFaults, a)
		}
		return
	}
}

func (s *scenario) endFaults(due func(activeFault) bool) {
	s.activeFaults = slices.DeleteFunc(s.activeFaults, func(a activeFault) bool {
		if !due(a) {
			return false
		}
		a.end()
		s.logStep("END %s", a.name)
		return true
	})
}

func (s *scenario) endDueFaults(step int) {
	s.endFaults(func(a activeFault) bool { return a.until <= step })
}

// endAllFaults ends every fault. After a restore it repeats the joins and leaves, as an operator would.
func (s *scenario) endAllFaults() {
	s.endFaults(func(activeFault) bool { return true })
	if s.restored {
		s.restored = false
		s.setJoined(s.east, s.joined[s.east])
		s.setJoined(s.west, s.joined[s.west])
	}
}

func linkFault(inject func(*scenario, *harness.FaultProxy)) func(*scenario, link) (activeFault, bool) {
	return func(s *scenario, l link) (activeFault, bool) {
		if slices.ContainsFunc(s.activeFaults, func(a activeFault) bool { return a.link == l }) {
			return activeFault{}, false
		}
		proxy := s.proxies[l]
		inject(s, proxy)
		return activeFault{link: l, end: func() {
			proxy.Inject(harness.Fail, 0)
			proxy.Heal(s.t)
		}}, true
	}
}

func instantFault(do func(*scenario, *cluster)) func(*scenario, link) (activeFault, bool) {
	return func(s *scenario, l link) (activeFault, bool) {
		if !l.to.down {
			do(s, l.to)
		}
		return activeFault{}, !l.to.down
	}
}

// kill ends the leader or, if there is none, the other replica too.
func (s *scenario) kill(l link) (activeFault, bool) {
	r := l.to.leader()
	if i := slices.IndexFunc(l.to.replicas, func(r *replica) bool { return !r.held }); r == nil && i >= 0 {
		r = l.to.replicas[i]
	}
	if r == nil || l.to == s.neverKilled {
		return activeFault{}, false
	}
	r.kill()
	r.held = true
	return activeFault{end: func() { r.held = false; r.restartIfExited() }}, true
}

// pause stops every replica that runs. It may or may not last for longer than the leader's Lease.
func (s *scenario) pause(l link) (activeFault, bool) {
	var resumes []func()
	for _, r := range l.to.replicas {
		if !r.held && r.Running() {
			resume := r.Pause(s.t)
			r.held = true
			resumes = append(resumes, func() { resume(); r.held = false })
		}
	}
	return activeFault{end: func() {
		for _, resume := range resumes {
			resume()
		}
	}}, len(resumes) > 0
}

func (s *scenario) stopAPIServer(l link) (activeFault, bool) {
	c := l.to
	if slices.ContainsFunc(s.clusters, func(c *cluster) bool { return c.down }) {
		return activeFault{}, false
	}
	c.StopAPIServer()
	c.down = true
	return activeFault{end: func() {
		harness.Must(s.t, c.StartAPIServer(s.t.Context()))
		c.down = false
	}}, true
}

// wipeOutboxes wipes all of a cluster's, since a peer in two federations would get by on the other.
func (s *scenario) wipeOutboxes(c *cluster) {
	for _, federation := range s.federations(c) {
		inOutbox := client.InNamespace(v1alpha1.OutboxNamespace(federation))
		for _, kind := range []client.Object{&discoveryv1.EndpointSlice{}, &v1alpha1.PublishedService{}, &coordinationv1.Lease{}} {
			harness.Eventually(s.t, func() error { return c.DeleteAllOf(s.t.Context(), kind, inOutbox) })
		}
	}
}

func (s *scenario) deleteOutboxes(c *cluster) {
	for _, federation := range s.federations(c) {
		c.Remove(s.t, harness.Namespace(v1alpha1.OutboxNamespace(federation)))
	}
}

// restore leaves the controllers running.
func (s *scenario) restore(c *cluster) {
	c.restore()
	s.restored, s.restoredAt = true, time.Now()
}

// restoreBehindHungLink keeps one controller from seeing its watches end until the link heals.
func (s *scenario) restoreBehindHungLink(l link) (activeFault, bool) {
	if l.to.down {
		return activeFault{}, false
	}
	hung, ok := linkFault(func(s *scenario, proxy *harness.FaultProxy) { proxy.Hang(s.t) })(s, l)
	if ok {
		s.restore(l.to)
	}
	return hung, ok
}
