package explain

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/virtual/derive"
	"patchbay.dev/patchbay/internal/feature/virtual/inputs"
	"patchbay.dev/patchbay/internal/inspect"
)

// fromHost follows a host Service into the tenant.
func (n *tenant) fromHost(ctx context.Context, entry v1alpha1.FromHost) inspect.Path {
	steps := n.connectionSteps()
	from, to := derive.Source(n.key.Namespace, entry), derive.Destination(entry)
	if offered, err := n.gatherFromHost(ctx, entry); err != nil {
		steps.Add(inspect.LinkService, inspect.Unknown("%v", err))
	} else {
		n.copySteps(steps, offered)
	}
	title := "Host Service " + from.String() + " in the tenant as " + to.String() + ", through " + n.key.String()
	return inspect.Path{Feature: featureName, Title: title, Steps: steps.List}
}

// gatherFromHost reads the host Service's namespace, if the snapshot is of another.
func (n *tenant) gatherFromHost(ctx context.Context, entry v1alpha1.FromHost) (derive.FromHostInput, error) {
	readers := n.readers
	if namespace := derive.Source(n.key.Namespace, entry).Namespace; n.Namespace != "" && n.Namespace != namespace {
		host := inspect.Load(ctx, n.Cluster, namespace)
		if host.Err != nil {
			return derive.FromHostInput{}, host.Err
		}
		readers.Host = host
	}
	return inputs.GatherFromHost(ctx, readers, entry)
}

func (n *tenant) copySteps(steps *inspect.Steps, offered derive.FromHostInput) {
	from, to := derive.Source(n.key.Namespace, offered.Entry), derive.Destination(offered.Entry)
	want, edit := derive.FromHost(n.key, offered), n.Kubectl("edit", "virtualcluster", n.key)
	for _, problem := range want.Problems {
		fix := edit
		if problem.Reason == v1alpha1.ReasonNoConsent {
			fix = n.Kubectl("edit", "service", from)
		}
		steps.Add(inspect.LinkPolicy, inspect.ProblemVerdict(problem, fix))
	}
	if want.Service == nil {
		return
	}
	steps.Add(inspect.LinkService, inspect.OK("%s", inspect.DescribeService(offered.Source)))
	if offered.Source.Spec.Type != corev1.ServiceTypeExternalName {
		steps.Add(inspect.LinkEndpoints, n.EndpointsVerdict(offered.Source, inspect.CountServing(offered.Slices)))
	}
	switch {
	case n.err != nil:
	case offered.Have == nil:
		steps.Add(inspect.LinkImport, n.Pending("the tenant has no Service %s yet", to))
	case !derive.TenantOwner(n.key).MayRepair(offered.Have):
		steps.Add(inspect.LinkImport,
			inspect.Fail(v1alpha1.ReasonNameTaken, "the tenant has a Service %s of its own, which is left alone", to).
				WithFix("choose another name in spec.fromHost: %s", edit))
	default:
		steps.Add(inspect.LinkImport, inspect.OK("the tenant has %s", inspect.DescribeService(offered.Have)))
	}
}
