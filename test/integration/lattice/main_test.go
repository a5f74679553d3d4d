// Package lattice_test runs the controller, under the chart's RBAC, between a
// real API server and a stand-in for AWS.
package lattice_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/internal/feature/lattice/latticetest"
	"patchbay.dev/patchbay/test/harness"
)

const listener = "arn:aws:vpc-lattice:us-west-2:123456789012:service/svc-0123456789abcdef0"

// With no resync in a test's lifetime, what happens is the work of events.
var usualValues = []string{"lattice.enabled=true", "lattice.requestsPerSecond=1000", "lattice.resyncInterval=1h", "lattice.removeLegacyFinalizer=false"}

var (
	env        *harness.Env
	east       *harness.Cluster
	controller *harness.Controller
	aws        *latticetest.Server
)

func TestMain(m *testing.M) {
	harness.Main(m, func(t harness.T) {
		aws = latticetest.Start(t)
		clock := time.NewTicker(100 * time.Millisecond)
		t.Cleanup(clock.Stop)
		go func() {
			for range clock.C {
				aws.Advance()
			}
		}()
		env = harness.Start(t, "east")
		east = env.Cluster("east")
		east.Install(t, usualValues...)
		controller = east.StartControllerWith(t, sandbox.ControllerOptions{Env: aws.Env()})
	})
}

// reinstall changes chart values for the length of a test that is not parallel.
// It returns with the controller stopped.
func reinstall(t *testing.T, values ...string) {
	t.Helper()
	controller.Stop(t)
	east.Install(t, slices.Concat(usualValues, values)...)
	t.Cleanup(func() {
		if controller.Running() {
			controller.Stop(t)
		}
		east.Install(t, usualValues...)
		controller.Start(t)
	})
}

func targetGroup(namespace, name string) *v1alpha1.LatticeTargetGroup {
	return &v1alpha1.LatticeTargetGroup{
		ObjectMeta: harness.Meta(namespace, name),
		Spec:       v1alpha1.LatticeTargetGroupSpec{ServiceName: "web", Port: new(intstr.FromString("http")), VPCID: "vpc-0123456789abcdef0"},
	}
}

// serving makes the Service web and a group for it, and waits until it is ready.
func serving(t *testing.T, addresses ...string) (*corev1.Service, *v1alpha1.LatticeTargetGroup) {
	t.Helper()
	ns := env.Namespace(t)
	web, group := harness.Service(ns, "web"), targetGroup(ns, "web")
	east.Add(t, web, harness.Slice(web, "a", addresses...), group)
	harness.Eventually(t, holds(group, addresses...))
	harness.Eventually(t, says(group, "Ready", "Ready", ""))
	return web, group
}

// says checks a condition's reason, and a part of its message. It reloads group.
func says(group *v1alpha1.LatticeTargetGroup, conditionType, reason, text string) func() error {
	return func() error {
		if err := east.Reload(group); err != nil {
			return err
		}
		c := meta.FindStatusCondition(group.Status.Conditions, conditionType)
		if c == nil || c.Reason != reason || !strings.Contains(c.Message, text) || c.ObservedGeneration != group.Generation {
			return fmt.Errorf("the conditions are %+v, want %s to be %s, saying %q", group.Status.Conditions, conditionType, reason, text)
		}
		return nil
	}
}

// inAWS checks the group that the status names. It reloads group.
func inAWS(group *v1alpha1.LatticeTargetGroup, check func(latticetest.Group) bool) func() error {
	return func() error {
		if err := east.Reload(group); err != nil {
			return err
		}
		if got, ok := aws.Group(group.Status.ARN); !ok || !check(got) {
			return fmt.Errorf("AWS has %.2000s; the status is %+v", fmt.Sprintf("%+v", got), group.Status)
		}
		return nil
	}
}

// holds checks that a group's targets are these addresses, on port 8080.
func holds(group *v1alpha1.LatticeTargetGroup, addresses ...string) func() error {
	var want []string
	for _, address := range addresses {
		want = append(want, address+":8080")
	}
	slices.Sort(want)
	return inAWS(group, func(g latticetest.Group) bool { return slices.Equal(g.Registered(), want) })
}

func counts(group *v1alpha1.LatticeTargetGroup, want v1alpha1.LatticeTargetCounts) func() error {
	return inAWS(group, func(latticetest.Group) bool { return group.Status.Targets != nil && *group.Status.Targets == want })
}

func gone(arn string) func() error {
	return func() error {
		if group, exists := aws.Group(arn); exists {
			return fmt.Errorf("AWS still has %+v", group)
		}
		return nil
	}
}

// about reports whether a call is about a group made for an object of this namespace.
func about(call latticetest.Call, namespace string) bool {
	number, _, _ := strings.Cut(namespace, "-")
	return strings.HasPrefix(call.Group, "patchbay-"+number+"-")
}

// fail gives a fault to a namespace's calls of an operation.
func fail(t *testing.T, namespace, operation string, fault latticetest.Fault) (stop func()) {
	stop = aws.Intercept(func(call latticetest.Call) latticetest.Fault {
		if about(call, namespace) && call.Operation == operation {
			return fault
		}
		return latticetest.None
	})
	t.Cleanup(stop)
	return stop
}
