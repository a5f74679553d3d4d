package derive

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/names"
	"patchbay.dev/patchbay/internal/model/owned"
)

// Seen is what was gathered from a tenant that has answered, and from its host.
type Seen struct {
	// Services, Slices and Nodes are the tenant's. Nodes matter only to the NodePorts backends.
	Services []*corev1.Service
	Slices   []*discoveryv1.EndpointSlice
	Nodes    []*corev1.Node
	// HostServices and HostPods are those in the VirtualCluster's namespace.
	HostServices []*corev1.Service
	HostPods     []*corev1.Pod
}

// Plan is what the host should hold for a tenant.
type Plan struct {
	Hosted []Hosted
	// Skipped are selected, but get no host Service.
	Skipped []Notice
	// Stale are the host Services to delete. That comes first: it frees their names and their places under the limit.
	Stale []*corev1.Service
}

// Hosted is one tenant Service and what stands for it on the host.
type Hosted struct {
	Source   *corev1.Service
	Service  *corev1.Service
	Slices   []*discoveryv1.EndpointSlice
	Problems []model.Problem
}

// Notice is something to say about a tenant's Service.
type Notice struct {
	Source *corev1.Service
	model.Problem
}

// HostOwner owns a VirtualCluster's Services and slices on the host.
func HostOwner(cluster string) owned.Owner { return owned.Owner{Role: owned.Host, Name: cluster} }

// HostName is the name of the host Service for a tenant's Service.
func HostName(cluster string, service types.NamespacedName) string {
	return names.Generate(service.Name+"-"+service.Namespace+"-"+cluster, string(owned.Host), cluster, service.Namespace, service.Name)
}

// ToHost derives a tenant's host Services and their slices.
func ToHost(policy *Policy, seen Seen) Plan {
	var plan Plan
	ours := ownedByName(policy.cluster.Name, seen.HostServices)
	candidates := plan.candidates(policy, seen, ours)
	admitted := candidates[:min(len(candidates), policy.maxServices())]
	for _, c := range candidates[len(admitted):] {
		plan.Skipped = append(plan.Skipped, Notice{c.source, model.Waiting(v1alpha1.ReasonTooManyServices,
			"the host serves at most %d of this cluster's Services; delete another, or ask the host's admin to raise maxServices", policy.maxServices())})
	}

	// A Service that is going still holds its address, so it counts until it has gone.
	room := policy.maxServices() - len(ours)
	allowed, bySource := newAllowance(policy, seen.HostPods), slicesByService(seen.Slices)
	kept := map[string]bool{}
	for _, c := range admitted {
		if c.have == nil {
			if ours[c.name] != nil || room <= 0 {
				continue
			}
			room--
		}
		kept[c.name] = true
		plan.Hosted = append(plan.Hosted, policy.host(c, policy.backends(c.source, bySource[keyOf(c.source)], seen.Nodes, allowed)))
	}
	for name, service := range ours {
		if !kept[name] {
			plan.Stale = append(plan.Stale, service)
		}
	}
	slices.SortFunc(plan.Stale, func(a, b *corev1.Service) int { return cmp.Compare(a.Name, b.Name) })
	return plan
}

// candidate is a selected Service, the name of its host Service, and that Service if it exists.
type candidate struct {
	source, have *corev1.Service
	name         string
}

// candidates are ranked so that a new Service never takes the place of one that is being served.
func (plan *Plan) candidates(policy *Policy, seen Seen, ours map[string]*corev1.Service) []candidate {
	var selected []*corev1.Service
	for _, source := range seen.Services {
		if policy.Selects(source) {
			selected = append(selected, source)
		}
	}
	slices.SortFunc(selected, func(a, b *corev1.Service) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	cluster := k3kNameOf(policy.cluster)
	synced := K3kServices(cluster, seen.HostServices)
	var served, waiting []candidate
	for _, source := range selected {
		c := candidate{source: source, name: HostName(policy.cluster.Name, keyOf(source))}
		have := ours[c.name]
		standing := have != nil && standsFor(have, source)
		// Where it is not known which k3k cluster this is, another's Service must not cost a delete.
		switch twin := synced[keyOf(source)]; {
		case twin != nil && (cluster != "" || !standing || K3kCluster(twin) == policy.cluster.Name):
			plan.Skipped = append(plan.Skipped, Notice{source, model.Waiting(v1alpha1.ReasonSyncedByK3k, "k3k already syncs it to the host, as %s", twin.Name)})
		case standing && have.DeletionTimestamp == nil:
			c.have = have
			served = append(served, c)
		default:
			waiting = append(waiting, c)
		}
	}
	return append(served, waiting...)
}

// ownedByName returns a VirtualCluster's host Services by name.
func ownedByName(cluster string, all []*corev1.Service) map[string]*corev1.Service {
	ours := map[string]*corev1.Service{}
	for _, service := range all {
		if HostOwner(cluster).Owns(service) {
			ours[service.Name] = service
		}
	}
	return ours
}

// standsFor is false once the tenant has deleted its Service and made another
// of the same name. A missing annotation is an edit to repair, not a reason to delete.
func standsFor(host, source *corev1.Service) bool {
	uid := host.Annotations[v1alpha1.AnnotationSourceUID]
	return uid == "" || uid == string(source.UID)
}

func slicesByService(all []*discoveryv1.EndpointSlice) map[types.NamespacedName][]*discoveryv1.EndpointSlice {
	grouped := map[types.NamespacedName][]*discoveryv1.EndpointSlice{}
	for _, slice := range all {
		key := types.NamespacedName{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}
		// These are a silent or less preferred cluster's endpoints, which get no traffic.
		if _, withheld := slice.Annotations[v1alpha1.AnnotationWithheld]; !withheld {
			grouped[key] = append(grouped[key], slice)
		}
	}
	return grouped
}

func keyOf(service *corev1.Service) types.NamespacedName {
	return types.NamespacedName{Namespace: service.Namespace, Name: service.Name}
}
