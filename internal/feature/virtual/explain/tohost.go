package explain

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/virtual/derive"
	"patchbay.dev/patchbay/internal/inspect"
)

func (n *tenant) toHost(source client.ObjectKey) inspect.Path {
	steps := n.connectionSteps()
	if n.err != nil || n.planSteps(steps, source) {
		n.hostSteps(steps, source)
	}
	return inspect.Path{
		Feature: featureName, Title: "Tenant Service " + source.String() + " on the host, through " + n.key.String(), Steps: steps.List,
	}
}

// planSteps report whether the tenant's Service should have a host Service.
func (n *tenant) planSteps(steps *inspect.Steps, source client.ObjectKey) bool {
	edit := n.Kubectl("edit", "virtualcluster", n.key)
	service := serviceIn(n.seen.Services, source)
	if service == nil {
		steps.Add(inspect.LinkService, n.Pending("the tenant no longer has a Service %s", source).AsWarning())
		return false
	}
	steps.Add(inspect.LinkService, inspect.OK("the tenant has %s", inspect.DescribeService(service)))
	switch {
	case n.invalid != nil:
		steps.Add(inspect.LinkPolicy, inspect.ProblemVerdict(*n.invalid, edit))
		return false
	case n.policy == nil || !n.policy.Selects(service):
		steps.Add(inspect.LinkPolicy,
			inspect.Fail(reasonNotSelected, "spec.toHost does not select a %s Service with these labels", service.Spec.Type).
				WithFix("%s", edit))
		return false
	}
	plan := derive.ToHost(n.policy, n.seen)
	for _, notice := range plan.Skipped {
		if notice.Source == service {
			verdict := inspect.ProblemVerdict(notice.Problem, edit)
			if notice.Reason == v1alpha1.ReasonSyncedByK3k {
				verdict = inspect.OK("%s", notice.Message)
			}
			steps.Add(inspect.LinkPolicy, verdict)
			return false
		}
	}
	steps.Add(inspect.LinkPolicy, inspect.OK("spec.toHost selects it"))
	for _, hosted := range plan.Hosted {
		if hosted.Source != service {
			continue
		}
		for _, problem := range hosted.Problems {
			verdict := inspect.ProblemVerdict(problem, "mend the tenant's Service, or the host's terms: "+edit)
			if inspect.CountServing(hosted.Slices).Ready > 0 {
				verdict = verdict.AsWarning()
			}
			steps.Add(inspect.LinkPolicy, verdict)
		}
	}
	return true
}

func (n *tenant) hostSteps(steps *inspect.Steps, source client.ObjectKey) {
	host := n.hostService(source)
	if host == nil {
		verdict := clusterVerdict(n.Snapshot, n.cluster)
		if !strings.Contains(verdict.Message, source.String()) {
			verdict = n.Pending("there is no host Service yet")
		}
		verdict.Health = inspect.HealthFailed
		steps.Add(linkHostService, verdict)
		return
	}
	steps.Add(linkHostService, inspect.OK("%s", inspect.DescribeService(host)))
	if endpoints := n.Endpoints(client.ObjectKeyFromObject(host)); endpoints.Ready > 0 {
		steps.Add(inspect.LinkEndpoints, inspect.OK("%s", endpoints))
	} else {
		steps.Add(inspect.LinkEndpoints, inspect.Fail(inspect.ReasonNoEndpoints, "the host Service has %s", endpoints).
			WithFix("see that the tenant's Service has ready Pods, "+
				"and that spec.toHost.podSelector or allowedCIDRs allows their addresses"))
	}
	if loadBalancerStep(steps, n.Snapshot, host) && n.err == nil {
		statusStep(steps, n.Snapshot, source, derive.Statuses(n.key, n.seen.Services, n.seen.HostServices))
	}
}

// loadBalancerStep reports whether the host has an address to give the tenant.
func loadBalancerStep(steps *inspect.Steps, s *inspect.Snapshot, host *corev1.Service) bool {
	if host.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return false
	}
	var addresses []string
	for _, ingress := range host.Status.LoadBalancer.Ingress {
		addresses = append(addresses, cmp.Or(ingress.IP, ingress.Hostname))
	}
	if len(addresses) == 0 {
		steps.Add(linkLoadBalancer, inspect.Fail(v1alpha1.ReasonAddressPending, "the host's load balancer has given no address").
			WithFix("see what its controller says: %s", s.Kubectl("describe", "service", client.ObjectKeyFromObject(host))))
		return false
	}
	steps.Add(linkLoadBalancer, inspect.OK("%s", inspect.ListFew(addresses)))
	return true
}

func statusStep(steps *inspect.Steps, s *inspect.Snapshot, source client.ObjectKey, changes []derive.StatusChange) {
	pending := func(change derive.StatusChange) bool { return client.ObjectKeyFromObject(change.Service) == source }
	if slices.ContainsFunc(changes, pending) {
		steps.Add(inspect.LinkStatus, s.Pending("the tenant's Service does not show the host's address yet"))
	} else {
		steps.Add(inspect.LinkStatus, inspect.OK("the tenant's Service shows the host's address"))
	}
}
