package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/policy"
)

// Status is the output of the status command. Its JSON form changes only by adding.
type Status struct {
	Clusters []ClusterStatus `json:"clusters"`
}

// ClusterStatus is one cluster's own view. Its verdict is on the cluster and its controller.
type ClusterStatus struct {
	Name    string `json:"name"`
	Context string `json:"context"`
	Verdict
	// Reachable is false if the cluster could not be read, and every list is then empty.
	Reachable bool `json:"reachable"`
	// Notes say what is left out.
	Notes           []string               `json:"notes,omitempty"`
	Federations     []FederationStatus     `json:"federations"`
	Peers           []PeerStatus           `json:"peers"`
	Services        []ServiceStatus        `json:"services"`
	VirtualClusters []VirtualClusterStatus `json:"virtualClusters"`
	Apps            []AppStatus            `json:"apps"`
	PortAttachments []AttachmentStatus     `json:"portAttachments"`
	TargetGroups    []TargetGroupStatus    `json:"targetGroups"`
}

// FederationStatus is this cluster's part in one federation.
type FederationStatus struct {
	Name string `json:"name"`
	Verdict
	Reach   v1alpha1.Reach `json:"reach"`
	Drained bool           `json:"drained"`
	Peers   []string       `json:"peers"`
}

// PeerStatus is how one peer looks from this cluster.
type PeerStatus struct {
	Name string `json:"name"`
	Verdict
	State       v1alpha1.PeerState `json:"state,omitempty"`
	Federations []string           `json:"federations"`
	Version     string             `json:"version,omitempty"`
	// LastHeartbeat is on this machine's clock. It is absent if it cannot be had.
	LastHeartbeat time.Time `json:"lastHeartbeat,omitzero"`
}

// Subject is something in a namespace that explain takes by name, and how it stands.
type Subject struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Verdict
}

// ServiceStatus is one shared Service in one mode.
type ServiceStatus struct {
	Subject
	Mode    v1alpha1.Mode `json:"mode"`
	DNSName string        `json:"dnsName"`
	// IPs are what the name resolves to. A headless Service has none.
	IPs   []string `json:"ips,omitempty"`
	Ports []string `json:"ports,omitempty"`
	// Prefer is the preference in force, if it is not the default.
	Prefer    []string           `json:"prefer,omitempty"`
	Ready     int                `json:"ready"`
	Endpoints []ClusterEndpoints `json:"endpoints"`
}

// ClusterEndpoints is one cluster's part in a shared Service.
type ClusterEndpoints struct {
	Cluster  string `json:"cluster"`
	Ready    int    `json:"ready"`
	NotReady int    `json:"notReady"`
	Withheld int    `json:"withheld"`
	// Why is Preference, Drained or Silent if the cluster gets no traffic.
	Why string `json:"why,omitempty"`
}

// VirtualClusterStatus is one tenant.
type VirtualClusterStatus struct {
	Subject
	ToHost   int32 `json:"toHost"`
	FromHost int32 `json:"fromHost"`
}

// AppStatus is one app.
type AppStatus struct {
	Subject
	Revisions []string `json:"revisions"`
	Services  []string `json:"services"`
	Ready     int      `json:"ready"`
}

// AttachmentStatus is one PortAttachment.
type AttachmentStatus struct {
	Subject
	Service string `json:"service"`
	// Ports are those that are on the Service.
	Ports []string `json:"ports"`
}

// TargetGroupStatus is one LatticeTargetGroup.
type TargetGroupStatus struct {
	Subject
	Service string                        `json:"service"`
	ARN     string                        `json:"arn,omitempty"`
	Targets *v1alpha1.LatticeTargetCounts `json:"targets,omitempty"`
}

// Summarise returns the status of each cluster.
func Summarise(ctx context.Context, snapshots []*Snapshot) Status {
	return Status{Clusters: Each(snapshots, func(s *Snapshot) ClusterStatus { return s.Status(ctx, snapshots) })}
}

// Status sums up one cluster. It takes a peer's heartbeat from others if the
// peer is among them, and else asks the peer, briefly, if the user may read its Secret.
func (s *Snapshot) Status(ctx context.Context, others []*Snapshot) ClusterStatus {
	status := emptyStatus(model.Text(s.Name), s.Context, s.Access())
	if s.Err != nil {
		return status
	}
	status.Reachable, status.Verdict, status.Notes = true, s.Controller(), s.Notes()
	status.Federations = Each(s.Federations, s.federationStatus)
	status.Peers = Each(s.Peers, func(peer *v1alpha1.Peer) PeerStatus {
		return PeerStatus{
			Name: peer.Name, Verdict: s.PeerVerdict(peer, others), State: peer.Status.State, Federations: peer.Spec.Federations,
			Version: model.Text(peer.Status.Version), LastHeartbeat: s.lastHeartbeat(ctx, peer, others),
		}
	})
	for _, key := range s.sharedKeys() {
		for _, view := range s.sharings(key, others) {
			if view.involved() {
				status.Services = append(status.Services, view.status())
			}
		}
	}
	for _, cluster := range s.virtual {
		status.VirtualClusters = append(status.VirtualClusters, s.virtualStatus(cluster))
	}
	for _, app := range s.apps() {
		status.Apps = append(status.Apps, app.status())
	}
	for _, attachment := range s.attachments {
		status.PortAttachments = append(status.PortAttachments, s.attachmentStatus(attachment))
	}
	for _, group := range s.targetGroups {
		status.TargetGroups = append(status.TargetGroups, s.targetGroupStatus(group))
	}
	return status
}

// emptyStatus has lists that are empty and not nil, which spares readers of its JSON a case.
func emptyStatus(name, context string, verdict Verdict) ClusterStatus {
	return ClusterStatus{
		Name: name, Context: context, Verdict: verdict,
		Federations: []FederationStatus{}, Peers: []PeerStatus{}, Services: []ServiceStatus{},
		VirtualClusters: []VirtualClusterStatus{}, Apps: []AppStatus{}, PortAttachments: []AttachmentStatus{}, TargetGroups: []TargetGroupStatus{},
	}
}

func (s *Snapshot) federationStatus(federation *v1alpha1.Federation) FederationStatus {
	status := FederationStatus{
		Name: federation.Name, Verdict: s.FederationVerdict(federation), Peers: []string{},
		Reach: cmp.Or(federation.Spec.Reach, v1alpha1.ReachPods), Drained: policy.Drained(federation),
	}
	for _, peer := range s.Peers {
		if slices.Contains(peer.Spec.Federations, federation.Name) {
			status.Peers = append(status.Peers, peer.Name)
		}
	}
	return status
}

// Subjects lists all that the cluster has in namespaces, whatever its feature.
func (c ClusterStatus) Subjects() []Subject {
	var all []Subject
	for _, row := range c.Services {
		all = append(all, row.Subject)
	}
	for _, row := range c.VirtualClusters {
		all = append(all, row.Subject)
	}
	for _, row := range c.Apps {
		all = append(all, row.Subject)
	}
	for _, row := range c.PortAttachments {
		all = append(all, row.Subject)
	}
	for _, row := range c.TargetGroups {
		all = append(all, row.Subject)
	}
	return all
}
