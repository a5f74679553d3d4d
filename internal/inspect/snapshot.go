package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	apps "patchbay.dev/patchbay/internal/feature/apps/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/export"
	"patchbay.dev/patchbay/internal/kube/remote"
	"patchbay.dev/patchbay/internal/kube/settings"
	"patchbay.dev/patchbay/internal/model"
)

// Kinds whose absence changes what can be said.
const (
	kindSettings    = "the cluster's name"
	kindFederations = "Federations"
	kindPeers       = "Peers"
	kindNamespaces  = "Namespaces"
	kindOutboxes    = "outboxes"
	kindServices    = "Services"
	kindSlices      = "EndpointSlices"
	kindWorkloads   = "workloads"
	kindNodes       = "Nodes"
	kindVirtual     = "VirtualClusters"
	kindRanges      = "ServiceCIDRs"
)

// Snapshot is what one cluster holds at about one time. Lists are sorted by namespace and name.
type Snapshot struct {
	*Cluster
	// Name is the cluster's, or the best guess at it.
	Name string
	// Namespace is the one that was read, or empty for all.
	Namespace string
	Taken     time.Time
	// Err says why nothing could be read.
	Err      error
	Settings settings.Settings

	Federations []*v1alpha1.Federation
	Peers       []*v1alpha1.Peer
	// Heartbeats has when this cluster last renewed each federation's, on this machine's clock.
	Heartbeats map[string]time.Time

	namespaces   []*corev1.Namespace
	nodes        []*corev1.Node
	ranges       []*networkingv1.ServiceCIDR
	services     []*corev1.Service
	slices       []*discoveryv1.EndpointSlice
	exports      []*mcs.ServiceExport
	imports      []*mcs.ServiceImport
	published    []*v1alpha1.PublishedService
	received     []*v1alpha1.ReceivedService
	workloads    []apps.Workload
	virtual      []*v1alpha1.VirtualCluster
	attachments  []*v1alpha1.PortAttachment
	targetGroups []*v1alpha1.LatticeTargetGroup

	// unread has the kinds that the user may not read or the cluster does not serve.
	unread map[string]error
	index
}

// Load reads one namespace of a cluster, or all if it is empty. It makes do
// with what the user may read, as long as that includes Services and EndpointSlices.
func Load(ctx context.Context, c *Cluster, namespace string) *Snapshot {
	s := &Snapshot{Cluster: c, Name: c.Context, Namespace: namespace, Heartbeats: map[string]time.Time{}, unread: map[string]error{}}
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	l := &loader{Snapshot: s, ctx: ctx}
	for _, stage := range []func(){l.contact, l.objects, l.outboxes, s.buildIndex, l.nodesIfUsed} {
		stage()
		if l.group.Wait(); s.Err != nil {
			break
		}
	}
	s.Taken = time.Now()
	return s
}

// LoadAll is Load for several clusters at once.
func LoadAll(ctx context.Context, clusters []*Cluster, namespace string) []*Snapshot {
	return Each(clusters, func(c *Cluster) *Snapshot { return Load(ctx, c, namespace) })
}

type loader struct {
	*Snapshot
	ctx   context.Context
	group sync.WaitGroup
	mu    sync.Mutex
}

func (l *loader) contact() {
	ctx, cancel := context.WithTimeout(l.ctx, contactTimeout)
	defer cancel()
	var err error
	l.Settings, err = settings.Load(ctx, l.Cluster)
	l.Name = cmp.Or(l.Settings.ClusterName, l.Name)
	l.record(kindSettings, err, func() {})
}

func (l *loader) objects() {
	in, isApp := client.InNamespace(l.Namespace), client.HasLabels{v1alpha1.LabelApp}
	load(l, kindFederations, &l.Federations, &v1alpha1.FederationList{})
	load(l, kindPeers, &l.Peers, &v1alpha1.PeerList{})
	load(l, kindRanges, &l.ranges, &networkingv1.ServiceCIDRList{})
	load(l, kindServices, &l.services, &corev1.ServiceList{}, in)
	load(l, kindSlices, &l.slices, &discoveryv1.EndpointSliceList{}, in)
	load(l, "ServiceExports", &l.exports, &mcs.ServiceExportList{}, in)
	load(l, "ServiceImports", &l.imports, &mcs.ServiceImportList{}, in)
	load(l, "ReceivedServices", &l.received, &v1alpha1.ReceivedServiceList{}, in)
	load(l, kindVirtual, &l.virtual, &v1alpha1.VirtualClusterList{}, in)
	load(l, "PortAttachments", &l.attachments, &v1alpha1.PortAttachmentList{}, in)
	load(l, "LatticeTargetGroups", &l.targetGroups, &v1alpha1.LatticeTargetGroupList{}, in)
	l.group.Go(func() {
		deployments, err1 := items[*appsv1.Deployment](l.ctx, l.Cluster, &appsv1.DeploymentList{}, in, isApp)
		statefulSets, err2 := items[*appsv1.StatefulSet](l.ctx, l.Cluster, &appsv1.StatefulSetList{}, in, isApp)
		daemonSets, err3 := items[*appsv1.DaemonSet](l.ctx, l.Cluster, &appsv1.DaemonSetList{}, in, isApp)
		l.record(kindWorkloads, cmp.Or(err1, err2, err3), func() {
			l.workloads = apps.Workloads(values(deployments), values(statefulSets), values(daemonSets))
		})
	})
	if l.Namespace == "" {
		load(l, kindNamespaces, &l.namespaces, &corev1.NamespaceList{})
		return
	}
	var namespace corev1.Namespace
	if err := l.Get(l.ctx, client.ObjectKey{Name: l.Namespace}, &namespace); !apierrors.IsNotFound(err) {
		l.record(kindNamespaces, err, func() { l.namespaces = append(l.namespaces, &namespace) })
	}
}

func (l *loader) outboxes() {
	if l.Namespace == "" {
		load(l, kindOutboxes, &l.published, &v1alpha1.PublishedServiceList{})
	}
	for _, federation := range l.Federations {
		outbox := v1alpha1.OutboxNamespace(federation.Name)
		if l.Namespace != "" {
			load(l, kindOutboxes, &l.published, &v1alpha1.PublishedServiceList{}, client.InNamespace(outbox))
		}
		if l.Namespace != "" && l.Namespace != outbox {
			load(l, kindOutboxes, &l.slices, &discoveryv1.EndpointSliceList{}, client.InNamespace(outbox))
		}
		l.group.Go(func() {
			if beat, err := l.heartbeat(l.ctx, federation.Name); !apierrors.IsNotFound(err) {
				l.record(kindOutboxes, err, func() { l.Heartbeats[federation.Name] = beat.At })
			}
		})
	}
}

func (l *loader) nodesIfUsed() {
	if slices.ContainsFunc(l.sharedKeys(), func(key client.ObjectKey) bool { return export.UsesNodes(l.ownInputs(key)) }) {
		load(l, kindNodes, &l.nodes, &corev1.NodeList{})
	}
}

func load[T client.Object](l *loader, kind string, into *[]T, list client.ObjectList, options ...client.ListOption) {
	l.group.Go(func() {
		found, err := items[T](l.ctx, l.Cluster, list, options...)
		l.record(kind, err, func() {
			*into = append(*into, found...)
			slices.SortFunc(*into, byKey)
		})
	})
}

// record keeps the result of one read, or else the reason why there is none.
func (l *loader) record(kind string, err error, keep func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case err == nil:
		keep()
	case (apierrors.IsForbidden(err) || apierrors.IsNotFound(err)) && kind != kindServices && kind != kindSlices:
		l.unread[kind] = err
	case l.Err == nil:
		l.Err = err
	}
}

func (s *Snapshot) lacks(kinds ...string) bool {
	return slices.ContainsFunc(kinds, func(kind string) bool { return s.unread[kind] != nil })
}

// Notes say what the snapshot leaves out.
func (s *Snapshot) Notes() []string {
	var forbidden, missing, notes []string
	for _, kind := range slices.Sorted(maps.Keys(s.unread)) {
		switch {
		case kind == kindRanges: // Services show the families well enough
		case apierrors.IsForbidden(s.unread[kind]):
			forbidden = append(forbidden, kind)
		default:
			missing = append(missing, kind)
		}
	}
	if len(forbidden) > 0 {
		notes = append(notes, model.Text(fmt.Sprintf("in %s you may not read: %s", s.Name, strings.Join(forbidden, ", "))))
	}
	if len(missing) > 0 {
		notes = append(notes, model.Text(fmt.Sprintf("%s has no CRD for: %s", s.Name, strings.Join(missing, ", "))))
	}
	return notes
}

// Access says whether the cluster could be read.
func (s *Snapshot) Access() Verdict {
	switch {
	case s.Err == nil:
		return OK("%s answers, and Patchbay is installed", s.Server)
	case errors.Is(s.Err, settings.ErrNotInstalled):
		return Fail(ReasonNotInstalled, "Patchbay is not installed").WithFix("%s", s.Command("patchbay", "install", "--cluster-name", "NAME", "--image", "REF"))
	case apierrors.IsForbidden(s.Err):
		return Fail(v1alpha1.ReasonForbidden, "%v", s.Err).WithFix("name a namespace that you may read with --namespace, or ask for the view role")
	}
	return Fail(remote.Diagnose(s.Server, s.Err).Reason, "%v", s.Err).WithFix("mend the context until this works: %s", s.Command("kubectl", "get", "services"))
}

// Heartbeat is what an outbox's Lease says.
type Heartbeat struct {
	// Cluster is the name that its writer goes by.
	Cluster string
	// At is when it was renewed, on this machine's clock.
	At time.Time
}

func (c *Cluster) heartbeat(ctx context.Context, federation string) (Heartbeat, error) {
	var lease coordinationv1.Lease
	var beat Heartbeat
	err := c.Get(ctx, client.ObjectKey{Namespace: v1alpha1.OutboxNamespace(federation), Name: v1alpha1.HeartbeatLease}, &lease)
	if lease.Spec.RenewTime != nil {
		beat.At = c.LocalTime(lease.Spec.RenewTime.Time)
	}
	if lease.Spec.HolderIdentity != nil {
		beat.Cluster = *lease.Spec.HolderIdentity
	}
	return beat, err
}

func byKey[T client.Object](a, b T) int {
	return compareKeys(client.ObjectKeyFromObject(a), client.ObjectKeyFromObject(b))
}

func compareKeys(a, b client.ObjectKey) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// find returns the object with a key from a sorted list, or nil.
func find[T client.Object](sorted []T, key client.ObjectKey) (found T) {
	if i, ok := slices.BinarySearchFunc(sorted, key, func(object T, key client.ObjectKey) int {
		return compareKeys(client.ObjectKeyFromObject(object), key)
	}); ok {
		return sorted[i]
	}
	return found
}

func values[T any](pointers []*T) []T {
	list := make([]T, len(pointers))
	for i, pointer := range pointers {
		list[i] = *pointer
	}
	return list
}
