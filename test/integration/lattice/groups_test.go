package lattice_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/lattice/latticetest"
	"patchbay.dev/patchbay/test/harness"
)

func TestFollowsEndpoints(t *testing.T) {
	t.Parallel()
	web, group := createReadyGroup(t)
	aws.Edit(group.Status.ARN, func(g *latticetest.Group) { g.Services = []string{latticeServiceARN} })
	slice := harness.Slice(web, "a")
	for _, size := range []int{1, 101, 1000, 1} {
		addresses := make([]string, size)
		for i := range addresses {
			addresses[i] = fmt.Sprintf("10.1.%d.%d", i/250, i%250+1)
		}
		east.Edit(t, slice, func() { slice.Endpoints = harness.Endpoints(addresses...) })
		harness.Eventually(t, hasTargets(group, addresses...))
		harness.Eventually(t, hasTargetCounts(group, v1alpha1.LatticeTargetCounts{Total: int32(size), Healthy: int32(size)}))
	}

	// The test created the slice itself, so it is not deleted with the Service.
	east.Remove(t, web)
	harness.Eventually(t, hasTargets(group))
	harness.Eventually(t, hasCondition(group, "Ready", "ServiceNotFound", "Service web"))
}

func TestAnUnknownPortKeepsTheTargets(t *testing.T) {
	t.Parallel()
	web, group := createReadyGroup(t, "10.1.0.1", "10.1.0.2")
	east.Edit(t, group, func() { group.Spec.Port = new(intstr.FromString("htp")) })
	harness.Eventually(t, hasCondition(group, "Stalled", "PortNotFound", "one of: http"))
	slice := harness.Slice(web, "a")
	east.Edit(t, slice, func() { slice.Endpoints = harness.Endpoints("10.1.0.2") })
	harness.Eventually(t, hasTargets(group, "10.1.0.2"))
}

func TestFollowsAServiceImport(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	web, group := harness.Service(ns, "web"), targetGroup(ns, "web")
	group.Spec.ServiceKind = "ServiceImport"
	imported := &mcs.ServiceImport{ObjectMeta: harness.Meta(ns, "web"), Spec: mcs.ServiceImportSpec{
		Type: mcs.ClusterSetIP, Ports: []mcs.ServicePort{{Name: "http", Port: 80, Protocol: "TCP"}},
	}}
	remote := harness.Slice(web, "west", "10.2.0.1")
	remote.Labels[discoveryv1.LabelServiceName], remote.Labels[mcs.LabelServiceName] = "derived", "web"
	east.Add(t, web, harness.Slice(web, "a", "10.1.0.1"), group, remote, imported)
	harness.Eventually(t, hasTargets(group, "10.2.0.1"))

	// Patchbay withholds a slice by removing this label.
	east.Edit(t, remote, func() { delete(remote.Labels, mcs.LabelServiceName) })
	harness.Eventually(t, hasTargets(group))
	east.Remove(t, imported)
	harness.Eventually(t, hasCondition(group, "Ready", "ServiceNotFound", "ServiceImport web"))
}

func TestChangesHealthCheckAndTags(t *testing.T) {
	t.Parallel()
	_, group := createReadyGroup(t, "10.1.0.1")
	aws.Edit(group.Status.ARN, func(g *latticetest.Group) { g.Tags["finance"] = "42" })
	east.Edit(t, group, func() {
		group.Spec.Tags = map[string]v1alpha1.LatticeTagValue{"team": "shop", "old": "1"}
		group.Spec.HealthCheck = &v1alpha1.LatticeHealthCheck{Path: "/healthz"}
	})
	harness.Eventually(t, awsGroupMatches(group, func(g latticetest.Group) bool {
		return g.Tags["old"] == "1" && g.Config.HealthCheck.Path == "/healthz"
	}))
	east.Edit(t, group, func() { delete(group.Spec.Tags, "old") })
	harness.Eventually(t, awsGroupMatches(group, func(g latticetest.Group) bool {
		return g.Tags["old"] == "" && g.Tags["team"] == "shop" && g.Tags["finance"] == "42" &&
			slices.Equal(group.Status.TagKeys, []string{"team"})
	}))
}

func TestRecoversFromFaultsByItself(t *testing.T) {
	t.Parallel()
	web, group := createReadyGroup(t, "10.1.0.1")
	stop := injectFault(t, web.Namespace, "RegisterTargets", latticetest.ServerError)
	aws.Edit(group.Status.ARN, func(g *latticetest.Group) { g.Refused = []string{"10.1.0.3:8080"} })
	east.Add(t, harness.Slice(web, "b", "10.1.0.2", "10.1.0.3"))
	harness.Eventually(t, hasCondition(group, "Ready", "AWSUnavailable", "RegisterTargets"))
	stop()
	harness.Eventually(t, hasCondition(group, "Ready", "TargetsFailed", "10.1.0.3"))
	harness.Must(t, hasTargets(group, "10.1.0.1", "10.1.0.2")())
	aws.Edit(group.Status.ARN, func(g *latticetest.Group) { g.Refused = nil })
	harness.Eventually(t, hasCondition(group, "Ready", "Ready", ""))
	harness.Must(t, hasTargets(group, "10.1.0.1", "10.1.0.2", "10.1.0.3")())
}

func TestDeletionReportsWhatBlocksIt(t *testing.T) {
	t.Parallel()
	web, group := createReadyGroup(t, "10.1.0.1")
	arn := group.Status.ARN
	aws.Edit(arn, func(g *latticetest.Group) { g.Services, g.Frozen = []string{latticeServiceARN}, true })
	east.Remove(t, group)
	harness.Eventually(t, hasCondition(group, "Stalled", "UsedByListenerRule", latticeServiceARN))
	harness.Must(t, hasTargets(group, "10.1.0.1")())

	// A rollout goes on as before, readiness gates too.
	east.Edit(t, web, func() { web.Spec.Selector = podLabels })
	east.Remove(t, harness.Slice(web, "a"))
	pod := gatedPod(web.Namespace, "next", "10.1.0.2", corev1.ConditionTrue)
	east.Add(t, pod)
	harness.Eventually(t, hasTargets(group, "10.1.0.2"))
	aws.Edit(arn, func(g *latticetest.Group) { g.Frozen = false })
	harness.Eventually(t, hasGateCondition(pod, corev1.ConditionTrue, "Healthy"))

	allow := injectFault(t, web.Namespace, "DeleteTargetGroup", latticetest.Deny)
	aws.Edit(arn, func(g *latticetest.Group) { g.Services = nil })
	harness.Eventually(t, hasCondition(group, "Stalled", "AccessDenied", "allow vpc-lattice:DeleteTargetGroup"))
	harness.Must(t, hasCondition(group, "Stalled", "AccessDenied", "remove its finalizer patchbay.dev/cleanup")())

	allow()
	harness.Eventually(t, east.Lacks(group))
	harness.Must(t, deletedInAWS(arn)())
}

func TestRegistersTargetsInAnExistingGroup(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	arn := aws.Add("terraform-"+ns, map[string]string{"patchbay.dev/cluster": "east", "patchbay.dev/namespace": "other"})
	web, first, second := harness.Service(ns, "web"), targetGroup(ns, "first"), targetGroup(ns, "second")
	first.Spec.ARN, second.Spec.ARN = arn, arn
	east.Add(t, web, harness.Slice(web, "a", "10.1.0.1"), first)
	harness.Eventually(t, hasCondition(first, "Stalled", "GroupNotPermitted", "patchbay.dev/namespace="+ns))
	if len(first.Finalizers) > 0 {
		t.Errorf("an object that has changed nothing has the finalizers %v", first.Finalizers)
	}
	aws.Edit(arn, func(g *latticetest.Group) { g.Tags["patchbay.dev/namespace"] = ns })
	harness.Eventually(t, hasTargets(first, "10.1.0.1"))

	east.Add(t, second)
	harness.Eventually(t, hasCondition(second, "Stalled", "GroupClaimed", "first"))
	east.Remove(t, first)
	harness.Eventually(t, east.Lacks(first))
	harness.Eventually(t, hasCondition(second, "Ready", "Ready", ""))
	if slices.ContainsFunc(aws.Calls(), func(c latticetest.Call) bool {
		return c.Group == "terraform-"+ns && c.Operation == "DeregisterTargets"
	}) {
		t.Error("a target was deregistered when the second object took over the group")
	}

	aws.Edit(arn, func(g *latticetest.Group) { g.Services = []string{latticeServiceARN} })
	east.Remove(t, second)
	harness.Eventually(t, hasCondition(second, "Stalled", "UsedByListenerRule", latticeServiceARN))
	harness.Must(t, hasTargets(second, "10.1.0.1")())
	aws.Edit(arn, func(g *latticetest.Group) { g.Services = nil })
	harness.Eventually(t, east.Lacks(second))
	if group, exists := aws.Group(arn); !exists || len(group.Registered()) > 0 {
		t.Errorf("got %+v, want the group kept, and empty", group)
	}
}

func TestIrrelevantChangesCauseNoCallsOrWrites(t *testing.T) {
	t.Parallel()
	web, group := createReadyGroup(t, "10.1.0.1")
	harness.Eventually(t, hasTargetCounts(group, v1alpha1.LatticeTargetCounts{Total: 1, Unused: 1}))
	since, before := east.Settle(t, time.Second, web.Namespace), len(aws.Calls())
	slice := harness.Slice(web, "a")
	east.Edit(t, slice, func() { slice.Endpoints[0].Zone = new("us-west-2a") })
	east.Edit(t, group, func() { group.Labels = map[string]string{"any": "thing"} })
	env.Consistently(t, 2*time.Second, func() error {
		for _, call := range aws.Calls()[before:] {
			if isForNamespace(call, web.Namespace) {
				return fmt.Errorf("called %+v", call)
			}
		}
		return east.NoWrites(t, since, web.Namespace)()
	})
}
