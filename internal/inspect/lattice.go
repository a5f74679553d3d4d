package inspect

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	targets "patchbay.dev/patchbay/internal/feature/lattice/derive"
	latticeinputs "patchbay.dev/patchbay/internal/feature/lattice/inputs"
	"patchbay.dev/patchbay/internal/model"
)

// What AWS holds is known only from the controller's reports: inspection never calls AWS.

func (s *Snapshot) targetGroupStatus(group *v1alpha1.LatticeTargetGroup) TargetGroupStatus {
	t := s.trail()
	s.groupSteps(t, group)
	return TargetGroupStatus{Subject{group.Namespace, group.Name, summary(t.steps)}, group.Spec.ServiceName, model.Text(group.Status.ARN), group.Status.Targets}
}

func (s *Snapshot) explainTargetGroups(ctx context.Context, key client.ObjectKey) []Path {
	var paths []Path
	for _, group := range s.targetGroups {
		if group.Namespace != key.Namespace || group.Name != key.Name && group.Spec.ServiceName != key.Name {
			continue
		}
		t := s.vitals()
		s.targetSteps(ctx, t, group)
		s.groupSteps(t, group)
		paths = append(paths, Path{FeatureTargetGroup, "LatticeTargetGroup " + key.Namespace + "/" + group.Name, t.steps})
	}
	return paths
}

// targetSteps say which targets the group should hold.
func (s *Snapshot) targetSteps(ctx context.Context, t *trail, group *v1alpha1.LatticeTargetGroup) {
	source := client.ObjectKey{Namespace: group.Namespace, Name: group.Spec.ServiceName}
	in := targets.Input{Spec: group.Spec, Slices: model.Filter(s.slices, func(slice *discoveryv1.EndpointSlice) bool {
		return slice.Namespace == group.Namespace && targets.Follows(group.Spec, slice)
	})}
	if group.Spec.ServiceKind == v1alpha1.LatticeKindServiceImport {
		in.Import = find(s.imports, source)
	} else {
		in.Service = find(s.services, source)
	}
	var pods corev1.PodList
	if err := s.List(ctx, &pods, client.InNamespace(group.Namespace)); err != nil {
		t.add(LinkEndpoints, Unknown("Pods that wait for their readiness gate are not counted: %v", err))
	}
	in.Pods = model.Pointers(pods.Items)
	want := targets.Targets(in)
	for _, problem := range want.Problems {
		t.add(LinkService, failure(problem, s.kubectl("edit", "latticetargetgroup", client.ObjectKeyFromObject(group))))
	}
	switch {
	case len(want.Problems) > 0:
	case want.Targets.Len() > 0:
		verdict := OK("%s: %s", Count(want.Targets.Len(), "target"), Some(Each(targets.Sorted(want.Targets), targets.Target.String)))
		if len(want.Waiting) > 0 {
			verdict.Message += fmt.Sprintf("; %d behind the readiness gate", len(want.Waiting))
		}
		t.add(LinkEndpoints, verdict)
	case in.Service != nil && serving(in.Slices).ready == 0:
		t.add(LinkEndpoints, s.endpointsVerdict(in.Service, serving(in.Slices)))
	default:
		t.add(LinkEndpoints, Fail(ReasonNoEndpoints, "%s has no ready endpoint on the group's port", source).
			WithFix("%s", s.Command("patchbay", "explain", source.Name, "-n", source.Namespace)))
	}
}

func (s *Snapshot) groupSteps(t *trail, group *v1alpha1.LatticeTargetGroup) {
	if own, _ := latticeinputs.ReadSettings(s.Settings); !own.Enabled && !s.lacks(kindSettings) {
		t.add(LinkTargetGroup, Fail(v1alpha1.ReasonLatticeDisabled, "the VPC Lattice feature is off").
			WithFix("%s", s.Command("patchbay", "install", "--set", "lattice.enabled=true")))
		return
	}
	verdict := s.reported(group.Generation, group.Status.Conditions, s.kubectl("describe", "latticetargetgroup", client.ObjectKeyFromObject(group)))
	if slices.Contains([]string{v1alpha1.ReasonLatticeAccessDenied, v1alpha1.ReasonLatticeNoCredentials}, verdict.Reason) {
		verdict = verdict.WithFix("give the controller's ServiceAccount an IAM role with the policy in docs/lattice.md")
	}
	if verdict.Health == HealthOK {
		verdict = OK("%s", group.Status.ARN)
	}
	t.add(LinkTargetGroup, verdict)
	counts := group.Status.Targets
	if counts == nil {
		return
	}
	verdict = OK("%d healthy, %d unhealthy, %d initial, %d draining, %d unused, %d unchecked",
		counts.Healthy, counts.Unhealthy, counts.Initial, counts.Draining, counts.Unused, counts.Unavailable)
	if counts.Unhealthy > 0 {
		verdict = Fail(ReasonUnhealthyTargets, "%s", verdict.Message).WithFix("check spec.healthCheck, and that the nodes' security group admits VPC Lattice")
		if counts.Healthy > 0 {
			verdict = verdict.softened()
		}
	}
	t.add(LinkTargets, verdict)
}
