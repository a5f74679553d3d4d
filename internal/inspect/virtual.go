package inspect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	virtual "patchbay.dev/patchbay/internal/feature/virtual/derive"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
)

// tenant is a VirtualCluster, with what could be read of the cluster that it names.
type tenant struct {
	*Snapshot
	cluster *v1alpha1.VirtualCluster
	key     client.ObjectKey
	// seen has the tenant's own objects unless err is set.
	seen virtual.Seen
	err  error
}

func (s *Snapshot) virtualStatus(cluster *v1alpha1.VirtualCluster) VirtualClusterStatus {
	return VirtualClusterStatus{Subject{cluster.Namespace, cluster.Name, s.virtualVerdict(cluster)}, cluster.Status.ServicesToHost, cluster.Status.ServicesFromHost}
}

func (s *Snapshot) virtualVerdict(cluster *v1alpha1.VirtualCluster) Verdict {
	verdict := s.reported(cluster.Generation, cluster.Status.Conditions, s.kubectl("edit", "virtualcluster", client.ObjectKeyFromObject(cluster)))
	switch verdict.Reason {
	case v1alpha1.ReasonSecretForbidden, v1alpha1.ReasonPodsUnknown:
		return verdict.WithFix("add %s to the chart value virtualClusters.secretAccess.namespaces (docs/virtual-clusters.md)", cluster.Namespace)
	case v1alpha1.ReasonSecretMissing, v1alpha1.ReasonInvalidKubeconfig, v1alpha1.ReasonUnreachable,
		v1alpha1.ReasonUntrustedCertificate, v1alpha1.ReasonUnauthorized, v1alpha1.ReasonForbidden:
		return verdict.WithFix("see that the tenant is up, and that Secret %s/%s holds a kubeconfig that works from a Pod",
			cluster.Namespace, cluster.Spec.KubeconfigSecretRef.Name)
	}
	return verdict
}

// readTenant reads a tenant with the controller's own credential, if the user may have that.
func (s *Snapshot) readTenant(ctx context.Context, namespace string, secret v1alpha1.SecretKeyReference, withNodes bool) (seen virtual.Seen, err error) {
	name := client.ObjectKey{Namespace: namespace, Name: secret.Name}
	err = s.through(ctx, name, cmp.Or(secret.Key, v1alpha1.KubeconfigKey), func(ctx context.Context, c *Cluster) (err error) {
		if seen.Services, err = items[*corev1.Service](ctx, c, &corev1.ServiceList{}); err == nil {
			seen.Slices, err = items[*discoveryv1.EndpointSlice](ctx, c, &discoveryv1.EndpointSliceList{})
		}
		if err == nil && withNodes {
			seen.Nodes, err = items[*corev1.Node](ctx, c, &corev1.NodeList{})
		}
		return err
	})
	seen.HostServices = model.Filter(s.services, func(service *corev1.Service) bool { return service.Namespace == namespace })
	return seen, err
}

func (s *Snapshot) tenant(ctx context.Context, cluster *v1alpha1.VirtualCluster) *tenant {
	n := &tenant{Snapshot: s, cluster: cluster, key: client.ObjectKeyFromObject(cluster)}
	toHost := cluster.Spec.ToHost
	n.seen, n.err = s.readTenant(ctx, cluster.Namespace, cluster.Spec.KubeconfigSecretRef, toHost != nil && toHost.Backends == v1alpha1.BackendsNodePorts)
	if n.err == nil && toHost != nil && toHost.PodSelector != nil {
		n.seen.HostPods, n.err = items[*corev1.Pod](ctx, s.Cluster, &corev1.PodList{}, client.InNamespace(cluster.Namespace))
	}
	return n
}

// explainVirtual takes the name of a VirtualCluster, of a host Service, or of a Service in fromHost.
func (s *Snapshot) explainVirtual(ctx context.Context, key client.ObjectKey) []Path {
	var paths []Path
	service := find(s.services, key)
	var owner owned.Owner
	if service != nil {
		owner, _ = owned.Of(service)
		if virtual.K3kCluster(service) != "" {
			paths = append(paths, s.explainK3k(ctx, service))
		}
	}
	for _, cluster := range s.virtual {
		offered := model.Filter(cluster.Spec.FromHost, func(entry v1alpha1.FromHost) bool { return virtual.Source(cluster.Namespace, entry) == key })
		switch {
		case client.ObjectKeyFromObject(cluster) == key:
			paths = append(paths, s.tenant(ctx, cluster).whole(ctx)...)
		case cluster.Namespace == key.Namespace && owner == virtual.HostOwner(cluster.Name):
			paths = append(paths, s.tenant(ctx, cluster).toHost(sourceOf(service)))
		case len(offered) > 0:
			n := s.tenant(ctx, cluster)
			for _, entry := range offered {
				paths = append(paths, n.fromHost(ctx, entry))
			}
		}
	}
	return paths
}

// searchTenants takes a name as a tenant knows it, and looks in every VirtualCluster.
func (s *Snapshot) searchTenants(ctx context.Context, key client.ObjectKey) []Path {
	if find(s.services, key) != nil {
		return nil
	}
	clusters, err := items[*v1alpha1.VirtualCluster](ctx, s.Cluster, &v1alpha1.VirtualClusterList{})
	if err != nil || len(clusters) == 0 {
		return nil // a user confined to one namespace has no tenants to look in
	}
	host := s
	if s.Namespace != "" {
		if host = Load(ctx, s.Cluster, ""); host.Err != nil {
			return nil
		}
	}
	return slices.Concat(Each(clusters, func(cluster *v1alpha1.VirtualCluster) []Path {
		n := host.tenant(ctx, cluster)
		for _, entry := range cluster.Spec.FromHost {
			if virtual.Destination(entry) == key || virtual.Source(cluster.Namespace, entry) == key {
				return []Path{n.fromHost(ctx, entry)}
			}
		}
		if find(n.seen.Services, key) != nil || n.hostService(key) != nil {
			return []Path{n.toHost(key)}
		}
		return nil
	})...)
}

func sourceOf(host *corev1.Service) client.ObjectKey {
	return client.ObjectKey{Namespace: host.Annotations[v1alpha1.AnnotationSourceNamespace], Name: host.Annotations[v1alpha1.AnnotationSourceName]}
}

func (n *tenant) hostService(source client.ObjectKey) *corev1.Service {
	return find(n.services, client.ObjectKey{Namespace: n.key.Namespace, Name: virtual.HostName(n.key.Name, source)})
}

// connection starts each of a tenant's paths. The other problems on a
// VirtualCluster are about single Services, and show on their own paths.
func (n *tenant) connection() *trail {
	t, verdict := n.vitals(), n.virtualVerdict(n.cluster)
	ofService := verdict.Reason == v1alpha1.ReasonNoConsent || verdict.Reason == v1alpha1.ReasonHostServiceMissing
	if verdict.Health == HealthOK || verdict.Health == HealthWarning && verdict.Reason != ReasonPending || ofService {
		verdict = OK("the controller is connected to VirtualCluster %s", n.key)
	}
	if t.add(LinkTenant, verdict); n.err != nil {
		t.add(LinkTenant, Unknown("only the host's side is shown, since the tenant cannot be read from here: %v", n.err))
	}
	return t
}

// whole explains a VirtualCluster and every Service that passes through it.
func (n *tenant) whole(ctx context.Context) []Path {
	own := n.vitals()
	own.add(LinkTenant, n.virtualVerdict(n.cluster))
	paths := []Path{{FeatureVirtual, "VirtualCluster " + n.key.String(), own.steps}}
	var sources []client.ObjectKey
	for _, service := range n.seen.HostServices {
		if virtual.HostOwner(n.key.Name).Owns(service) {
			sources = model.AddOnce(sources, sourceOf(service))
		}
	}
	if policy, _ := virtual.NewPolicy(n.cluster); policy != nil {
		for _, service := range model.Filter(n.seen.Services, policy.Selects) {
			sources = model.AddOnce(sources, client.ObjectKeyFromObject(service))
		}
	}
	slices.SortFunc(sources, compareKeys)
	for _, source := range sources {
		paths = append(paths, n.toHost(source))
	}
	for _, entry := range n.cluster.Spec.FromHost {
		paths = append(paths, n.fromHost(ctx, entry))
	}
	for i := 1; i < len(paths); i++ {
		paths[i].Steps = model.Filter(paths[i].Steps, func(step Step) bool {
			return step.Link != LinkController && (step.Link != LinkTenant || step.Health == HealthUnknown)
		})
	}
	return paths
}

func (n *tenant) toHost(source client.ObjectKey) Path {
	t := n.connection()
	if n.err != nil || n.planSteps(t, source) {
		n.hostSteps(t, source)
	}
	return Path{FeatureVirtual, "Tenant Service " + source.String() + " on the host, through " + n.key.String(), t.steps}
}

// planSteps report whether the tenant's Service should have a host Service.
func (n *tenant) planSteps(t *trail, source client.ObjectKey) bool {
	edit := n.kubectl("edit", "virtualcluster", n.key)
	service := find(n.seen.Services, source)
	if service == nil {
		t.add(LinkService, n.pending("the tenant no longer has a Service %s", source).softened())
		return false
	}
	t.add(LinkService, OK("the tenant has %s", describeService(service)))
	policy, problem := virtual.NewPolicy(n.cluster)
	switch {
	case problem != nil:
		t.add(LinkPolicy, failure(*problem, edit))
		return false
	case policy == nil || !policy.Selects(service):
		t.add(LinkPolicy, Fail(ReasonNotSelected, "spec.toHost does not select a %s Service with these labels", service.Spec.Type).WithFix("%s", edit))
		return false
	}
	plan := virtual.ToHost(policy, n.seen)
	for _, notice := range plan.Skipped {
		if notice.Source == service {
			verdict := failure(notice.Problem, edit)
			if notice.Reason == v1alpha1.ReasonSyncedByK3k {
				verdict = OK("%s", notice.Message)
			}
			t.add(LinkPolicy, verdict)
			return false
		}
	}
	t.add(LinkPolicy, OK("spec.toHost selects it"))
	for _, hosted := range plan.Hosted {
		if hosted.Source != service {
			continue
		}
		for _, problem := range hosted.Problems {
			verdict := failure(problem, "mend the tenant's Service, or the host's terms: "+edit)
			if serving(hosted.Slices).ready > 0 {
				verdict = verdict.softened()
			}
			t.add(LinkPolicy, verdict)
		}
	}
	return true
}

func (n *tenant) hostSteps(t *trail, source client.ObjectKey) {
	host := n.hostService(source)
	if host == nil {
		verdict := n.virtualVerdict(n.cluster)
		if !strings.Contains(verdict.Message, source.String()) {
			verdict = n.pending("there is no host Service yet")
		}
		verdict.Health = HealthFailed
		t.add(LinkHostService, verdict)
		return
	}
	t.add(LinkHostService, OK("%s", describeService(host)))
	if endpoints := serving(n.backends[client.ObjectKeyFromObject(host)]); endpoints.ready > 0 {
		t.add(LinkEndpoints, OK("%s", endpoints))
	} else {
		t.add(LinkEndpoints, Fail(ReasonNoEndpoints, "the host Service has %s", endpoints).
			WithFix("see that the tenant's Service has ready Pods, and that spec.toHost.podSelector or allowedCIDRs allows their addresses"))
	}
	if n.loadBalancerStep(t, host) && n.err == nil {
		n.statusStep(t, source, virtual.Statuses(n.key, n.seen.Services, n.seen.HostServices))
	}
}

// loadBalancerStep reports whether the host has an address to give the tenant.
func (s *Snapshot) loadBalancerStep(t *trail, host *corev1.Service) bool {
	if host.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return false
	}
	var addresses []string
	for _, ingress := range host.Status.LoadBalancer.Ingress {
		addresses = append(addresses, cmp.Or(ingress.IP, ingress.Hostname))
	}
	if len(addresses) == 0 {
		t.add(LinkLoadBalancer, Fail(v1alpha1.ReasonAddressPending, "the host's load balancer has given no address").
			WithFix("see what its controller says: %s", s.kubectl("describe", "service", client.ObjectKeyFromObject(host))))
		return false
	}
	t.add(LinkLoadBalancer, OK("%s", Some(addresses)))
	return true
}

func (s *Snapshot) statusStep(t *trail, source client.ObjectKey, changes []virtual.StatusChange) {
	if slices.ContainsFunc(changes, func(change virtual.StatusChange) bool { return client.ObjectKeyFromObject(change.Service) == source }) {
		t.add(LinkStatus, s.pending("the tenant's Service does not show the host's address yet"))
	} else {
		t.add(LinkStatus, OK("the tenant's Service shows the host's address"))
	}
}
