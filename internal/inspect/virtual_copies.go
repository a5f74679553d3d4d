package inspect

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	virtual "patchbay.dev/patchbay/internal/feature/virtual/derive"
	virtualinputs "patchbay.dev/patchbay/internal/feature/virtual/inputs"
)

// fromHost follows a host Service into the tenant.
func (n *tenant) fromHost(ctx context.Context, entry v1alpha1.FromHost) Path {
	t := n.connection()
	from, to := virtual.Source(n.key.Namespace, entry), virtual.Destination(entry)
	host := n.Snapshot
	if host.Namespace != "" && host.Namespace != from.Namespace {
		host = Load(ctx, n.Cluster, from.Namespace)
	}
	if host.Err != nil {
		t.add(LinkService, Unknown("%v", host.Err))
	} else {
		n.copySteps(t, virtual.Offered{Entry: entry, Source: find(host.services, from), Slices: host.backends[from], Have: find(n.seen.Services, to)})
	}
	return Path{FeatureVirtual, "Host Service " + from.String() + " in the tenant as " + to.String() + ", through " + n.key.String(), t.steps}
}

func (n *tenant) copySteps(t *trail, offered virtual.Offered) {
	from, to := virtual.Source(n.key.Namespace, offered.Entry), virtual.Destination(offered.Entry)
	want, edit := virtual.FromHost(n.key, offered), n.kubectl("edit", "virtualcluster", n.key)
	for _, problem := range want.Problems {
		fix := edit
		if problem.Reason == v1alpha1.ReasonNoConsent {
			fix = n.kubectl("edit", "service", from)
		}
		t.add(LinkPolicy, failure(problem, fix))
	}
	if want.Service == nil {
		return
	}
	t.add(LinkService, OK("%s", describeService(offered.Source)))
	if offered.Source.Spec.Type != corev1.ServiceTypeExternalName {
		t.add(LinkEndpoints, n.endpointsVerdict(offered.Source, serving(offered.Slices)))
	}
	switch {
	case n.err != nil:
	case offered.Have == nil:
		t.add(LinkImport, n.pending("the tenant has no Service %s yet", to))
	case !virtual.TenantOwner(n.key).MayRepair(offered.Have):
		t.add(LinkImport, Fail(v1alpha1.ReasonNameTaken, "the tenant has a Service %s of its own, which is left alone", to).WithFix("choose another name in spec.fromHost: %s", edit))
	default:
		t.add(LinkImport, OK("the tenant has %s", describeService(offered.Have)))
	}
}

// explainK3k follows the address of a host Service that k3k made back to its tenant.
func (s *Snapshot) explainK3k(ctx context.Context, host *corev1.Service) Path {
	t, cluster := s.vitals(), virtual.K3kCluster(host)
	source := client.ObjectKey{Namespace: host.Annotations[virtual.K3kNamespaceAnnotation], Name: host.Annotations[virtual.K3kNameAnnotation]}
	t.add(LinkHostService, OK("k3k made %s", describeService(host)))
	switch own, _ := virtualinputs.ReadSettings(s.Settings); {
	case !s.loadBalancerStep(t, host):
	case !own.K3kDiscovery && !s.lacks(kindSettings):
		t.add(LinkStatus, Fail(ReasonNotSelected, "k3k discovery is off, so Patchbay does not give the tenant this address").
			WithFix("%s", s.Command("patchbay", "install", "--set", "virtualClusters.k3kDiscovery=true")))
	default:
		switch seen, err := s.readTenant(ctx, host.Namespace, virtual.K3kSecret(cluster), false); {
		case err != nil:
			t.add(LinkTenant, Unknown("the tenant cannot be read from here: %v", err))
		case find(seen.Services, source) == nil:
			t.add(LinkTenant, Warn(ReasonNotFound, "the tenant has no Service %s", source).WithFix("see why k3k has not deleted its host Service"))
		default:
			s.statusStep(t, source, virtual.K3kStatuses(client.ObjectKey{Namespace: host.Namespace, Name: cluster}, seen.Services, seen.HostServices))
		}
	}
	return Path{FeatureVirtual, "Service " + source.String() + " of k3k cluster " + cluster, t.steps}
}
