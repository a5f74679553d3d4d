package inspect

import (
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
)

// index arranges a snapshot as the derivations need it.
type index struct {
	families []corev1.IPFamily
	// policies are the Federations, or stand-ins that allow everything if those cannot be read.
	policies []*v1alpha1.Federation
	// backends are the slices that kube-proxy joins to each Service.
	backends map[client.ObjectKey][]*discoveryv1.EndpointSlice
	// shared has an entry for each name that has any part in sharing.
	shared map[client.ObjectKey]*made
}

// made is what Patchbay has written for one shared name.
type made struct {
	slices    map[owned.Role][]*discoveryv1.EndpointSlice
	published []*v1alpha1.PublishedService
	received  []*v1alpha1.ReceivedService
}

func (s *Snapshot) buildIndex() {
	s.backends, s.shared = map[client.ObjectKey][]*discoveryv1.EndpointSlice{}, map[client.ObjectKey]*made{}
	for _, slice := range s.slices {
		service := client.ObjectKey{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}
		s.backends[service] = append(s.backends[service], slice)
		if m, role := s.madeFor(slice); m != nil {
			m.slices[role] = append(m.slices[role], slice)
		}
	}
	for _, published := range s.published {
		if m, _ := s.madeFor(published); m != nil {
			m.published = append(m.published, published)
		}
	}
	for _, received := range s.received {
		if m, _ := s.madeFor(received); m != nil {
			m.received = append(m.received, received)
		}
	}
	for _, service := range s.services {
		if s.madeFor(service); clusterset.UsesGlobalMode(service) {
			s.entry(client.ObjectKeyFromObject(service))
		}
	}
	for _, export := range s.exports {
		s.entry(client.ObjectKeyFromObject(export))
	}
	for _, serviceImport := range s.imports {
		s.madeFor(serviceImport)
	}
	s.families, s.policies = s.findFamilies(), s.Federations
	if s.lacks(kindFederations) {
		s.policies = s.assumeFederations()
	}
	if s.lacks(kindSettings) {
		s.guessName()
	}
}

func (s *Snapshot) entry(key client.ObjectKey) *made {
	if s.shared[key] == nil {
		s.shared[key] = &made{slices: map[owned.Role][]*discoveryv1.EndpointSlice{}}
	}
	return s.shared[key]
}

func (s *Snapshot) madeFor(object client.Object) (*made, owned.Role) {
	owner, _ := owned.Of(object)
	key, ok := clusterset.ServiceOf(object.GetNamespace(), owner)
	if !ok || s.Namespace != "" && key.Namespace != s.Namespace {
		return nil, ""
	}
	return s.entry(key), owner.Role
}

func (s *Snapshot) sharedKeys() []client.ObjectKey {
	return slices.SortedFunc(maps.Keys(s.shared), compareKeys)
}

// findFamilies differs from the controller's way, which may need the right to create a Service.
func (s *Snapshot) findFamilies() []corev1.IPFamily {
	var families []corev1.IPFamily
	for _, ranges := range s.ranges {
		for _, cidr := range ranges.Spec.CIDRs {
			if prefix, err := netip.ParsePrefix(cidr); err == nil {
				families = model.AddOnce(families, corev1.IPFamily(model.AddressType(prefix.Addr())))
			}
		}
	}
	for _, service := range s.services {
		if !model.Headless(service) {
			families = model.AddOnce(families, service.Spec.IPFamilies...)
		}
	}
	if len(families) == 0 {
		return []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol}
	}
	return families
}

// assumeFederations trusts the controller: what it accepted, policy allowed.
func (s *Snapshot) assumeFederations() []*v1alpha1.Federation {
	names := []string{v1alpha1.DefaultFederation}
	for _, received := range s.received {
		names = model.AddOnce(names, received.Spec.Federations...)
	}
	here := &metav1.LabelSelector{}
	if s.Namespace != "" {
		here.MatchLabels = map[string]string{corev1.LabelMetadataName: s.Namespace}
	}
	var assumed []*v1alpha1.Federation
	for _, name := range names {
		assumed = append(assumed, &v1alpha1.Federation{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.FederationSpec{ExportFrom: here, ImportInto: here},
		})
	}
	return assumed
}

// guessName looks for a cluster that an import lists and that no peer's record accounts for.
func (s *Snapshot) guessName() {
	for _, serviceImport := range s.imports {
		for _, cluster := range serviceImport.Status.Clusters {
			if find(s.exports, client.ObjectKeyFromObject(serviceImport)) != nil &&
				!slices.ContainsFunc(s.received, func(r *v1alpha1.ReceivedService) bool { return r.Spec.Cluster == cluster.Cluster }) {
				s.Name = cluster.Cluster
				return
			}
		}
	}
}

func (s *Snapshot) madeOf(key client.ObjectKey) *made {
	if m := s.shared[key]; m != nil {
		return m
	}
	return &made{}
}

// ownInputs are the inputs of clusterset.Derive but for the peers' offers.
func (s *Snapshot) ownInputs(key client.ObjectKey) clusterset.Inputs {
	m := s.madeOf(key)
	in := clusterset.Inputs{
		Key: key, Cluster: s.Name, Families: s.families, Federations: s.policies, Nodes: s.nodes,
		Namespace: find(s.namespaces, client.ObjectKey{Name: key.Namespace}),
		Service:   find(s.services, key), Slices: s.backends[key], Export: find(s.exports, key),
		Import:       find(s.imports, key),
		Derived:      find(s.services, client.ObjectKey{Namespace: key.Namespace, Name: clusterset.DerivedName(key.Name)}),
		OutboxSlices: m.slices[owned.Published], ImportSlices: m.slices[owned.Import], GlobalSlices: m.slices[owned.Global],
	}
	if s.lacks(kindNamespaces) {
		in.Namespace = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: key.Namespace}}
	}
	return in
}

// inputs rebuilds what the controller has accepted from its peers as it does
// after a restart, so that no peer need answer.
func (s *Snapshot) inputs(key client.ObjectKey) clusterset.Inputs {
	in := s.ownInputs(key)
	imported := slices.Concat(in.ImportSlices, in.GlobalSlices)
	memories := clusterset.Restore(s.madeOf(key).received, imported)
	for _, cluster := range slices.Sorted(maps.Keys(memories)) {
		peer := s.Peer(cluster)
		for _, memory := range memories[cluster] {
			for _, federation := range memory.Federations {
				if !s.lacks(kindPeers) && (peer == nil || !slices.Contains(peer.Spec.Federations, federation)) {
					continue
				}
				offer := clusterset.Offer{Cluster: cluster, Federation: federation, Mode: memory.Mode, Definition: memory.Definition, Slices: memory.Slices}
				if status, known := peer.StatusIn(federation); known {
					offer.State, offer.LastHeard = status.State, ptr.Deref(status.LastHeard, metav1.Time{}).Time
				} else {
					offer.State = stateOnSlices(cluster, imported)
				}
				in.Offers = append(in.Offers, offer)
			}
		}
	}
	return in
}

// stateOnSlices is a peer's state as far as its withheld slices show it, for a user who may not read Peers.
func stateOnSlices(cluster string, imported []*discoveryv1.EndpointSlice) v1alpha1.PeerState {
	for _, slice := range imported {
		state := v1alpha1.PeerState(slice.Annotations[v1alpha1.AnnotationWithheld])
		if slice.Labels[v1alpha1.LabelSourceCluster] == cluster && (state == v1alpha1.PeerSilent || state == v1alpha1.PeerDrained) {
			return state
		}
	}
	return v1alpha1.PeerLive
}

// Peer returns the Peer of that name, or nil.
func (s *Snapshot) Peer(name string) *v1alpha1.Peer {
	return find(s.Peers, client.ObjectKey{Name: name})
}

// Federation returns the Federation of that name, or nil.
func (s *Snapshot) Federation(name string) *v1alpha1.Federation {
	return find(s.Federations, client.ObjectKey{Name: name})
}

// tally counts endpoints.
type tally struct{ ready, all int }

func (t *tally) add(endpoints []discoveryv1.Endpoint) {
	t.ready, t.all = t.ready+model.CountReady(endpoints), t.all+len(endpoints)
}

// serving counts the endpoints of the slices that are not withheld.
func serving(list []*discoveryv1.EndpointSlice) (t tally) {
	for _, slice := range list {
		if _, withheld := slice.Annotations[v1alpha1.AnnotationWithheld]; !withheld {
			t.add(slice.Endpoints)
		}
	}
	return t
}
