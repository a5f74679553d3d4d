package inspect

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
)

// Explanation is the output of the explain command. Its JSON form changes only by adding.
type Explanation struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Health is that of the worst link.
	Health Health `json:"health"`
	// Found is false if no cluster that was read has anything of the name.
	Found bool `json:"found"`
	// FirstBroken is the first link that failed, else the first with a warning.
	FirstBroken *Step `json:"firstBroken,omitempty"`
	// Paths has one entry for each way in which Patchbay handles the name.
	Paths []Path `json:"paths"`
	// Notes say what is left out.
	Notes []string `json:"notes,omitempty"`
}

// Feature is one way in which Patchbay handles a name.
type Feature string

// The features. FeatureNone is for a name that Patchbay has nothing to do with.
const (
	FeatureExport      Feature = "Export"
	FeatureGlobal      Feature = "Global"
	FeatureVirtual     Feature = "VirtualCluster"
	FeatureApp         Feature = "App"
	FeatureAttachment  Feature = "PortAttachment"
	FeatureTargetGroup Feature = "LatticeTargetGroup"
	FeatureNone        Feature = "None"
)

// Path is the links that lead from a source to its clients, in order.
type Path struct {
	Feature Feature `json:"feature"`
	Title   string  `json:"title"`
	Steps   []Step  `json:"steps"`
}

// Step is one link of a path, in one cluster.
type Step struct {
	Cluster string `json:"cluster"`
	Link    Link   `json:"link"`
	Verdict
	// Details are lines to show as they are: a list, or YAML for the fix.
	Details []string `json:"details,omitempty"`
}

// Link is a kind of step.
type Link string

// The links.
const (
	LinkCluster       Link = "Cluster"
	LinkController    Link = "Controller"
	LinkService       Link = "Service"
	LinkEndpoints     Link = "Endpoints"
	LinkNetworkPolicy Link = "NetworkPolicy"
	LinkPolicy        Link = "Policy"
	LinkOutbox        Link = "Outbox"
	LinkPeer          Link = "Peer"
	LinkAdmission     Link = "Admission"
	LinkConflicts     Link = "Conflicts"
	LinkPreference    Link = "Preference"
	LinkImport        Link = "Import"
	LinkVirtualIP     Link = "VirtualIP"
	LinkDNS           Link = "DNS"
	LinkWorkload      Link = "Workload"
	LinkPorts         Link = "Ports"
	LinkStatus        Link = "Status"
	LinkTenant        Link = "Tenant"
	LinkHostService   Link = "HostService"
	LinkLoadBalancer  Link = "LoadBalancer"
	LinkTargetGroup   Link = "TargetGroup"
	LinkTargets       Link = "Targets"
)

// trail collects one cluster's steps.
type trail struct {
	cluster string
	steps   []Step
}

func (s *Snapshot) trail() *trail { return &trail{cluster: model.Text(s.Name)} }

func (t *trail) add(link Link, verdict Verdict, details ...string) {
	for i := range details {
		details[i] = model.Text(details[i])
	}
	t.steps = append(t.steps, Step{Cluster: t.cluster, Link: link, Verdict: verdict, Details: details})
}

// worst returns the first of the steps that most need attention, or nil if none does.
func worst(steps []Step) *Step {
	var found *Step
	for i, step := range steps {
		if found == nil && step.Health.Worse(HealthOK) || found != nil && step.Health.Worse(found.Health) {
			found = &steps[i]
		}
	}
	return found
}

// summary is the verdict on a whole path.
func summary(steps []Step) Verdict {
	if step := worst(steps); step != nil {
		return step.Verdict
	}
	return Verdict{Health: HealthOK}
}

// Explain follows a name through every feature that handles it, across the
// clusters of the snapshots, which must include the name's namespace.
func Explain(ctx context.Context, snapshots []*Snapshot, key client.ObjectKey) Explanation {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	read := model.Filter(snapshots, func(s *Snapshot) bool { return s.Err == nil })
	key = behindDerived(read, key)
	e := Explanation{Namespace: key.Namespace, Name: key.Name, Health: HealthOK, Found: true}
	for _, s := range read {
		e.Paths = slices.Concat(e.Paths, s.explainApp(key), s.explainAttachments(key), s.explainVirtual(ctx, key))
		e.Notes = append(e.Notes, s.Notes()...)
	}
	e.Paths = append(e.Paths, explainShared(ctx, snapshots, key)...)
	for _, s := range read {
		e.Paths = append(e.Paths, s.explainTargetGroups(ctx, key)...)
	}
	if len(e.Paths) == 0 {
		e.Paths = slices.Concat(Each(read, func(s *Snapshot) []Path { return s.searchTenants(ctx, key) })...)
	}
	if len(e.Paths) == 0 {
		e.Found = slices.ContainsFunc(read, func(s *Snapshot) bool { return find(s.services, key) != nil })
		e.Paths = []Path{explainUnshared(snapshots, key, e.Found)}
	}
	var steps []Step
	for i := range e.Paths {
		e.Paths[i].Title = model.Text(e.Paths[i].Title)
		steps = append(steps, e.Paths[i].Steps...)
	}
	for _, s := range snapshots {
		if s.Err != nil && !slices.ContainsFunc(steps, func(step Step) bool { return step.Link == LinkCluster }) {
			e.Notes = append(e.Notes, model.Text(s.Name+" was left out: "+s.Access().Message))
		}
	}
	if e.FirstBroken = worst(steps); e.FirstBroken != nil {
		e.Health = e.FirstBroken.Health
	}
	return e
}

// behindDerived maps the Service that holds an import's virtual IP to the import.
func behindDerived(snapshots []*Snapshot, key client.ObjectKey) client.ObjectKey {
	for _, s := range snapshots {
		if service := find(s.services, key); service != nil {
			if owner, _ := owned.Of(service); owner.Role == owned.Import {
				key.Name = owner.Name
				break
			}
		}
	}
	return key
}

// vitals has a step only if the cluster cannot be read or its controller is down.
func (s *Snapshot) vitals() *trail {
	t := s.trail()
	if s.Err != nil {
		t.add(LinkCluster, s.Access())
	} else if v := s.Controller(); v.Health == HealthFailed {
		t.add(LinkController, v)
	}
	return t
}

// explainUnshared is for a name that no feature handles.
func explainUnshared(snapshots []*Snapshot, key client.ObjectKey, exists bool) Path {
	path := Path{Feature: FeatureNone, Title: key.String() + " is not shared"}
	for _, s := range snapshots {
		t := s.vitals()
		switch service := find(s.services, key); {
		case s.Err != nil:
		case service != nil:
			t.add(LinkService, OK("%s", describeService(service)))
			t.add(LinkEndpoints, s.endpointsVerdict(service, serving(s.backends[key])))
			t.add(LinkPolicy, Fail(ReasonNotShared, "the Service is neither exported nor global, so only this cluster reaches it").
				WithFix("%s; or, to keep its ordinary name: %s", s.Command("patchbay", "export", key.Name, "-n", key.Namespace), s.makeGlobal(key)))
		case !exists:
			for _, peer := range s.Peers {
				if v := s.PeerVerdict(peer, snapshots); v.Health == HealthFailed {
					v.Message = peer.Name + " may have it: " + v.Message
					t.add(LinkPeer, v)
				}
			}
			t.add(LinkService, Fail(ReasonNotFound, "nothing here is named %s, and no peer is known to share it", key).
				WithFix("check the name and the namespace; or share it from the cluster that has it, and name that one too with --contexts"))
		}
		path.Steps = append(path.Steps, t.steps...)
	}
	return path
}
