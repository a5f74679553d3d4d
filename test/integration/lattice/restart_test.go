package lattice_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/lattice/latticetest"
	"patchbay.dev/patchbay/test/harness"
)

// The tests that stop the shared controller are not parallel.

const legacyFinalizer = "service.ki8s.aws/resources"

// killDuring calls trigger, and kills the controller after AWS has carried out the namespace's next call of an
// operation but before the controller gets the response. Then it restarts the controller.
func killDuring(t *testing.T, namespace, operation string, trigger func()) {
	t.Helper()
	var reached atomic.Bool
	stop := aws.Intercept(func(call latticetest.Call) latticetest.Fault {
		switch {
		case reached.Load():
			return latticetest.LoseRequest
		case isForNamespace(call, namespace) && call.Operation == operation:
			reached.Store(true)
			return latticetest.LoseReply
		}
		return latticetest.None
	})
	defer controller.Start(t)
	defer stop()
	defer controller.Kill(t)
	trigger()
	harness.Eventually(t, func() error {
		if !reached.Load() {
			return errors.New("no call of " + operation)
		}
		return nil
	})
}

func TestKilledAfterEachWrite(t *testing.T) {
	ns := env.Namespace(t)
	web, group, before := harness.Service(ns, "web"), targetGroup(ns, "web"), aws.GroupsCreated()
	killDuring(t, ns, "CreateTargetGroup", func() { east.Add(t, web, group) })
	killDuring(t, ns, "RegisterTargets", func() { east.Add(t, harness.Slice(web, "a", "10.1.0.1")) })
	harness.Eventually(t, hasTargets(group, "10.1.0.1"))
	arn := group.Status.ARN
	killDuring(t, ns, "DeregisterTargets", func() { east.Remove(t, group) })
	if made := aws.GroupsCreated() - before; made != 1 {
		t.Errorf("%d groups were created, want 1", made)
	}
	harness.Eventually(t, east.Lacks(group))
	harness.Must(t, deletedInAWS(arn)())
}

func TestRestartDeletesOrphansAndResyncFixesDrift(t *testing.T) {
	_, kept := createReadyGroup(t, "10.1.0.1")
	_, orphan := createReadyGroup(t, "10.1.0.1")
	harness.Eventually(t, hasTargetCounts(kept, v1alpha1.LatticeTargetCounts{Total: 1, Unused: 1}))
	made, _ := aws.Group(orphan.Status.ARN)
	made.Tags["patchbay.dev/cluster-id"] = "another-cluster-named-east"
	foreign := aws.Add("patchbay-namesake-"+kept.Namespace, made.Tags)

	reinstall(t, "lattice.resyncInterval=1s")
	east.Edit(t, orphan, func() { orphan.Finalizers = nil })
	east.Remove(t, orphan)
	since, before := time.Now(), len(aws.Calls())
	controller.Start(t)
	harness.Eventually(t, deletedInAWS(made.ARN))
	if _, exists := aws.Group(foreign); !exists {
		t.Error("another installation's group was deleted")
	}

	calls := func() []latticetest.Call {
		return slices.DeleteFunc(aws.Calls()[before:], func(c latticetest.Call) bool {
			return !isForNamespace(c, kept.Namespace)
		})
	}
	harness.Eventually(t, func() error {
		if len(calls()) < 6 {
			return errors.New("the group has not been reconciled twice")
		}
		return nil
	})
	harness.Must(t, east.NoWrites(t, since, kept.Namespace)())
	if slices.ContainsFunc(calls(), latticetest.Call.IsWrite) {
		t.Errorf("a restart wrote to AWS: %v", calls())
	}

	aws.Edit(kept.Status.ARN, func(g *latticetest.Group) {
		g.Targets = map[string]latticetest.Phase{"10.9.9.9:80": latticetest.Checked}
	})
	harness.Eventually(t, hasTargets(kept, "10.1.0.1"))
	aws.Remove(kept.Status.ARN)
	harness.Eventually(t, hasTargets(kept, "10.1.0.1"))
}

func TestSlowAWSCallsDoNotBlockOtherFeatures(t *testing.T) {
	ns := env.Namespace(t)
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	defer release()
	controller.Stop(t)
	defer aws.Intercept(func(latticetest.Call) latticetest.Fault {
		<-released
		return latticetest.None
	})()
	web, group := harness.Service(ns, "web"), targetGroup(ns, "web")
	east.Add(t, web, group, harness.Slice(web, "a", "10.1.0.1"))
	controller.Start(t)

	attachment := &v1alpha1.PortAttachment{ObjectMeta: harness.Meta(ns, "extra")}
	attachment.Spec.ServiceName, attachment.Spec.Ports = "web", []v1alpha1.AttachedPort{{Name: "extra", Port: 81}}
	east.Add(t, attachment)
	harness.Eventually(t, func() error {
		if err := east.Reload(web); err != nil || len(web.Spec.Ports) == 2 {
			return err
		}
		return errors.New("the port is not attached")
	})
	release()
	harness.Eventually(t, hasTargets(group, "10.1.0.1"))
}

func TestWithLatticeDisabled(t *testing.T) {
	web, existing := createReadyGroup(t, "10.1.0.1")
	ns := web.Namespace
	reinstall(t, "lattice.enabled=false", "lattice.removeLegacyFinalizer=true")
	// Use a new server, so that no late call from the previous process is counted.
	unused, defaultEnv := latticetest.Start(t), controller.Options.Env
	controller.Options.Env = unused.Env()
	t.Cleanup(func() { controller.Options.Env = defaultEnv })
	since := time.Now()
	controller.Start(t)

	t.Run("objects report that Lattice is disabled", func(t *testing.T) {
		group := targetGroup(ns, "new")
		east.Add(t, group)
		harness.Eventually(t, hasCondition(group, "Stalled", "LatticeDisabled", "lattice.enabled=true"))
		if len(group.Finalizers) > 0 {
			t.Errorf("got the finalizers %v", group.Finalizers)
		}
		east.Remove(t, group, existing)
		harness.Eventually(t, hasCondition(existing, "Stalled", "LatticeDisabled", "remove its finalizer"))
	})
	t.Run("the legacy finalizer is removed", func(t *testing.T) { testLegacyFinalizer(t, ns) })

	if calls := unused.Calls(); len(calls) > 0 {
		t.Errorf("called AWS: %v", calls)
	}
	for _, request := range east.Requests(t, since) {
		if request.User == harness.ControllerUser && request.Resource == "pods" && request.IsWrite() {
			t.Errorf("the controller wrote to a Pod: %s", request)
		}
	}
}

func testLegacyFinalizer(t *testing.T, ns string) {
	alive, alone, shared := harness.Service(ns, "alive"), harness.Service(ns, "alone"), harness.Service(ns, "shared")
	alive.Finalizers, alone.Finalizers = []string{legacyFinalizer}, []string{legacyFinalizer}
	shared.Finalizers = []string{"example.com/first", legacyFinalizer, "example.com/last"}
	east.Add(t, alive, alone, shared)
	east.Remove(t, alone)
	harness.Eventually(t, east.Lacks(alone))

	allow := refuseUpdates(t, shared)
	east.Remove(t, shared)
	harness.Eventually(t, func() error {
		var events corev1.EventList
		err := east.List(t.Context(), &events, client.InNamespace(ns),
			client.MatchingFields{"involvedObject.name": "shared", "reason": "WriteFailed"})
		if err == nil && len(events.Items) == 0 {
			err = errors.New("no Event reports the rejected update")
		}
		return err
	})
	allow()
	harness.Eventually(t, func() error {
		err := east.Reload(shared)
		if err != nil || slices.Equal(shared.Finalizers, []string{"example.com/first", "example.com/last"}) {
			return err
		}
		return fmt.Errorf("the finalizers are %v", shared.Finalizers)
	})
	harness.Must(t, east.Reload(alive))
	if len(alive.Finalizers) != 1 {
		t.Errorf("a Service that is not terminating has the finalizers %v", alive.Finalizers)
	}
}

// refuseUpdates has the API server refuse every update of a Service, until allow is called.
func refuseUpdates(t *testing.T, service *corev1.Service) (allow func()) {
	policy := &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: harness.Meta("", service.Namespace),
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
				ResourceNames: []string{service.Name},
				RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Update},
					Rule: admissionv1.Rule{
						APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"services"},
					},
				},
			}}},
			Validations: []admissionv1.Validation{{Expression: "false"}},
		},
	}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: harness.Meta("", service.Namespace),
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: policy.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		},
	}
	east.Add(t, policy, binding)
	harness.Eventually(t, func() error {
		if east.Patch(context.Background(), service, client.MergeFrom(service), client.DryRunAll) == nil {
			return errors.New("the policy is not enforced yet")
		}
		return nil
	})
	return func() { east.Remove(t, binding, policy) }
}

func TestTheLegacyFinalizerIsKeptByDefault(t *testing.T) {
	t.Parallel()
	web, group := createReadyGroup(t, "10.1.0.1")
	east.Edit(t, web, func() { web.Finalizers = []string{legacyFinalizer} })
	east.Remove(t, web)
	harness.Eventually(t, hasTargets(group))
	env.Consistently(t, time.Second, east.Has(web))
}
