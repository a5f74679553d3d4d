package inspect

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/export"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/merge"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/route"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/internal/model"
)

var modes = []v1alpha1.Mode{v1alpha1.ModeExport, v1alpha1.ModeGlobal}

// sharing is one cluster's view of one name in one mode.
type sharing struct {
	*Snapshot
	others []*Snapshot
	key    client.ObjectKey
	mode   v1alpha1.Mode
	in     clusterset.Inputs
	want   sharedResult

	// These are the parts of in and want that belong to the mode.
	share    export.Share
	route    route.Route
	offers   []clusterset.Offer
	imported []*discoveryv1.EndpointSlice

	// elsewhere is what other clusters publish, whether or not it has arrived here.
	elsewhere []publication
}

// publication is a definition in one of a cluster's outboxes.
type publication struct {
	cluster, federation string
	mode                v1alpha1.Mode
}

// sharings derives a name once, and returns a view for each of modes.
func (s *Snapshot) sharings(key client.ObjectKey, others []*Snapshot) []*sharing {
	in := s.inputs(key)
	want := deriveShared(in)
	views := []*sharing{
		{share: want.Export, route: want.Import.Route, imported: in.ImportSlices},
		{share: want.Global, route: want.Attached.Route, imported: in.GlobalSlices},
	}
	for i, v := range views {
		v.Snapshot, v.others, v.key, v.mode, v.in, v.want = s, others, key, modes[i], in, want
		v.offers = model.Filter(in.Offers, func(offer clusterset.Offer) bool { return offer.Mode == v.mode })
	}
	return views
}

func (v *sharing) global() bool { return v.mode == v1alpha1.ModeGlobal }

// isSource reports whether the user asked for the Service to be shared from here.
func (v *sharing) isSource() bool {
	if v.share.Definition != nil {
		return !v.share.Definition.EndpointsOnly || len(v.share.Federations) > 0
	}
	return v.share.Invalid != nil || len(v.share.Problems) > 0
}

func (v *sharing) involved() bool {
	return v.isSource() || v.share.Definition != nil || len(v.offers)+len(v.imported)+len(v.elsewhere) > 0
}

func (v *sharing) ready() (ready int) {
	for _, part := range v.route.Clusters {
		ready += part.Ready
	}
	return ready
}

func (v *sharing) dnsName() string {
	zone := "clusterset.local"
	if v.global() {
		zone = "cluster.local"
	}
	return v.key.Name + "." + v.key.Namespace + ".svc." + zone
}

// front is the Service that clients dial, if it exists.
func (v *sharing) front() *corev1.Service {
	if v.global() {
		return v.in.Service
	}
	return v.in.Derived
}

func (v *sharing) status() ServiceStatus {
	t := v.trail()
	v.sourceSteps(t)
	v.importSteps(t)
	status := ServiceStatus{
		Subject: Subject{v.key.Namespace, v.key.Name, summary(t.steps)},
		Mode:    v.mode, DNSName: v.dnsName(), Ready: v.ready(), Endpoints: []ClusterEndpoints{},
	}
	if status.Ready > 0 {
		status.Verdict = status.softened()
	}
	if front := v.front(); front != nil {
		status.Ports = describePorts(front.Spec.Ports)
		if !model.Headless(front) {
			status.IPs = front.Spec.ClusterIPs
		}
	} else if v.in.Import != nil && !v.global() {
		for _, port := range v.in.Import.Spec.Ports {
			status.Ports = append(status.Ports, describePorts([]corev1.ServicePort{{Name: port.Name, Port: port.Port, Protocol: port.Protocol}})...)
		}
	}
	if v.route.Preference.From != "" {
		status.Prefer = v.route.Preference.Tiers
	}
	for _, part := range v.route.Clusters {
		status.Endpoints = append(status.Endpoints, ClusterEndpoints{part.Cluster, part.Ready, part.NotReady, part.Withheld, part.Why})
	}
	return status
}

// explainShared has a path for each mode: first each source's links, then each importer's.
func explainShared(ctx context.Context, snapshots []*Snapshot, key client.ObjectKey) []Path {
	read := model.Filter(snapshots, func(s *Snapshot) bool { return s.Err == nil })
	byCluster := Each(read, func(s *Snapshot) []*sharing {
		views := s.sharings(key, snapshots)
		published := s.publications(ctx, key, read)
		for _, v := range views {
			v.elsewhere = model.Filter(published, func(p publication) bool { return p.mode == v.mode })
		}
		return views
	})
	var paths []Path
	for i, mode := range modes {
		views := Each(byCluster, func(views []*sharing) *sharing { return views[i] })
		if !slices.ContainsFunc(views, (*sharing).involved) {
			continue
		}
		path := Path{Feature: Feature(mode), Title: "Exported as " + views[0].dnsName()}
		if mode == v1alpha1.ModeGlobal {
			path.Title = "Global as " + views[0].dnsName()
		}
		for _, s := range snapshots {
			path.Steps = append(path.Steps, s.vitals().steps...)
		}
		sources := Each(views, func(v *sharing) []Step {
			t := v.trail()
			v.sourceSteps(t)
			v.networkPolicyStep(ctx, t)
			return t.steps
		})
		imports := Each(views, func(v *sharing) []Step {
			t := v.trail()
			if v.importSteps(t) {
				t.add(LinkDNS, v.dnsVerdict(ctx))
			}
			return t.steps
		})
		path.Steps = slices.Concat(path.Steps, slices.Concat(sources...), slices.Concat(imports...))
		paths = append(paths, path)
	}
	return paths
}

// publications finds who publishes a name: among the other snapshots, and among
// the peers that this machine can read. Only so can a refusal here be explained,
// since what is refused leaves no trace.
func (s *Snapshot) publications(ctx context.Context, key client.ObjectKey, others []*Snapshot) []publication {
	var found []publication
	for _, other := range others {
		for _, federation := range other.Federations {
			for _, published := range other.madeOf(key).published {
				if other.Name != s.Name && published.Namespace == v1alpha1.OutboxNamespace(federation.Name) {
					found = append(found, publication{other.Name, federation.Name, published.Spec.Mode})
				}
			}
		}
	}
	unseen := model.Filter(s.Peers, func(peer *v1alpha1.Peer) bool {
		return Named(others, peer.Name) == nil && peer.Status.State != v1alpha1.PeerSilent
	})
	return append(found, slices.Concat(Each(unseen, func(peer *v1alpha1.Peer) []publication { return s.askPeer(ctx, peer, key) })...)...)
}

func (s *Snapshot) askPeer(ctx context.Context, peer *v1alpha1.Peer, key client.ObjectKey) (found []publication) {
	// A peer that this machine cannot read is still explained by what has arrived from it.
	_ = s.through(ctx, PeerSecret(peer), v1alpha1.KubeconfigKey, func(ctx context.Context, c *Cluster) error {
		for _, federation := range peer.Spec.Federations {
			for _, mode := range modes {
				name := client.ObjectKey{Namespace: v1alpha1.OutboxNamespace(federation), Name: wire.PublishedName(key, mode)}
				if err := c.Get(ctx, name, &v1alpha1.PublishedService{}); err == nil {
					found = append(found, publication{peer.Name, federation, mode})
				} else if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
					return err
				}
			}
		}
		return nil
	})
	return found
}

func (v *sharing) dnsVerdict(ctx context.Context) Verdict {
	if v.global() {
		return OK("%s, the Service's ordinary name", v.dnsName())
	}
	verdict, _ := v.DNS(ctx)
	verdict.Message = v.dnsName() + ": " + verdict.Message
	return verdict
}

type (
	published = export.Result
	imported  = merge.Result
)

// sharedResult is what the outbox and the importer together want for a name.
type sharedResult struct {
	published
	imported
}

func deriveShared(in clusterset.Inputs) sharedResult {
	want := export.Derive(in)
	return sharedResult{want, merge.Derive(in, want.Shares)}
}
