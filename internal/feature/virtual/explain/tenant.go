package explain

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/virtual/derive"
	"patchbay.dev/patchbay/internal/feature/virtual/inputs"
	"patchbay.dev/patchbay/internal/inspect"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/model"
)

// tenant is a VirtualCluster, with what could be read of the cluster that it names.
type tenant struct {
	*inspect.Snapshot
	cluster *v1alpha1.VirtualCluster
	key     client.ObjectKey
	readers inputs.Readers
	// policy is nil if there is no toHost, or if it is invalid.
	policy  *derive.Policy
	invalid *model.Problem
	// seen lacks the tenant's own objects if err is set.
	seen derive.ToHostInput
	err  error
}

// readTenant reads a tenant with the controller's own credential, if the user may have that.
// The readers work even if it fails, and then find nothing in the tenant.
func readTenant(
	ctx context.Context, host *inspect.Snapshot, namespace string, secret v1alpha1.SecretKeyReference, access inputs.TenantAccess,
) (inputs.Readers, error) {
	store, name := &inspect.Store{}, client.ObjectKey{Namespace: namespace, Name: secret.Name}
	err := host.WithRemoteCluster(ctx, name, secret.Key, func(ctx context.Context, c *inspect.Cluster) error {
		for _, kind := range access.Kinds() {
			objects, err := c.ReadKind(ctx, kind)
			if err != nil {
				return err
			}
			store.Add(kind.Object, objects...)
		}
		return nil
	})
	return inputs.Readers{Host: host, Tenant: store, Namespace: namespace}, err
}

func newTenant(ctx context.Context, host *inspect.Snapshot, cluster *v1alpha1.VirtualCluster) *tenant {
	n := &tenant{Snapshot: host, cluster: cluster, key: client.ObjectKeyFromObject(cluster)}
	n.policy, n.invalid = derive.NewPolicy(cluster)
	var readErr, gatherErr error
	n.readers, readErr = readTenant(ctx, host, cluster.Namespace, cluster.Spec.KubeconfigSecretRef, inputs.AccessFor(cluster))
	n.seen, gatherErr = inputs.Gather(ctx, n.readers, n.policy)
	n.err = errors.Join(readErr, gatherErr)
	if n.err == nil && n.policy != nil && n.policy.PodSelector() != nil {
		n.seen.HostPods, n.err = inputs.HostPods(ctx, host, cluster.Namespace, n.policy)
	}
	return n
}

func sourceOf(host *corev1.Service) client.ObjectKey {
	return client.ObjectKey{
		Namespace: host.Annotations[v1alpha1.AnnotationSourceNamespace], Name: host.Annotations[v1alpha1.AnnotationSourceName],
	}
}

func (n *tenant) hostService(source client.ObjectKey) *corev1.Service {
	return inspect.Find[corev1.Service](n.Snapshot, client.ObjectKey{Namespace: n.key.Namespace, Name: derive.HostName(n.key.Name, source)})
}

// connectionSteps starts each of a tenant's paths. The other problems on a
// VirtualCluster are about single Services, and show on their own paths.
func (n *tenant) connectionSteps() *inspect.Steps {
	steps, verdict := n.BeginPath(), clusterVerdict(n.Snapshot, n.cluster)
	ofService := verdict.Reason == v1alpha1.ReasonNoConsent || verdict.Reason == v1alpha1.ReasonHostServiceMissing
	if verdict.Health == inspect.HealthOK ||
		verdict.Health == inspect.HealthWarning && verdict.Reason != inspect.ReasonPending || ofService {
		verdict = inspect.OK("the controller is connected to VirtualCluster %s", n.key)
	}
	steps.Add(linkTenant, verdict)
	if n.err != nil {
		steps.Add(linkTenant, inspect.Unknown("only the host's side is shown, since the tenant cannot be read from here: %v", n.err))
	}
	return steps
}

// allPaths explains a VirtualCluster and every Service that passes through it.
func (n *tenant) allPaths(ctx context.Context) []inspect.Path {
	own := n.BeginPath()
	own.Add(linkTenant, clusterVerdict(n.Snapshot, n.cluster))
	paths := []inspect.Path{{Feature: featureName, Title: "VirtualCluster " + n.key.String(), Steps: own.List}}
	var sources []client.ObjectKey
	for _, service := range n.seen.HostServices {
		if derive.HostOwner(n.key.Name).Owns(service) {
			sources = model.AddOnce(sources, sourceOf(service))
		}
	}
	if n.policy != nil {
		for _, service := range model.Filter(n.seen.Services, n.policy.Selects) {
			sources = model.AddOnce(sources, client.ObjectKeyFromObject(service))
		}
	}
	slices.SortFunc(sources, kube.CompareKeys)
	for _, source := range sources {
		paths = append(paths, n.toHost(source))
	}
	for _, entry := range n.cluster.Spec.FromHost {
		paths = append(paths, n.fromHost(ctx, entry))
	}
	for i := 1; i < len(paths); i++ {
		paths[i].Steps = model.Filter(paths[i].Steps, func(step inspect.Step) bool {
			return step.Link != inspect.LinkController && (step.Link != linkTenant || step.Health == inspect.HealthUnknown)
		})
	}
	return paths
}

// serviceIn returns the Service of a name from a list that is sorted, as a Store's are, or nil.
func serviceIn(sorted []*corev1.Service, key client.ObjectKey) *corev1.Service {
	i, found := slices.BinarySearchFunc(sorted, key, func(service *corev1.Service, key client.ObjectKey) int {
		return kube.CompareKeys(client.ObjectKeyFromObject(service), key)
	})
	if !found {
		return nil
	}
	return sorted[i]
}
