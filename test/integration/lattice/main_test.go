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

const latticeServiceARN = "arn:aws:vpc-lattice:us-west-2:123456789012:service/svc-0123456789abcdef0"

// The resync interval is longer than any test, so every change that a test sees was triggered by an event.
var defaultValues = []string{
	"lattice.enabled=true", "lattice.requestsPerSecond=1000", "lattice.resyncInterval=1h",
	"lattice.removeLegacyFinalizer=false",
}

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
		east.Install(t, defaultValues...)
		controller = east.StartControllerWith(t, sandbox.ControllerOptions{Env: aws.Env()})
	})
}

// reinstall changes chart values until the test ends. The test must not be parallel. It returns with the controller
// stopped.
func reinstall(t *testing.T, values ...string) {
	t.Helper()
	controller.Stop(t)
	// Other tests leave Pods with the readiness gate.
	east.Run(t, "install", "--force", "--set", strings.Join(slices.Concat(defaultValues, values), ","))
	t.Cleanup(func() {
		if controller.Running() {
			controller.Stop(t)
		}
		east.Install(t, defaultValues...)
		controller.Start(t)
	})
}

func targetGroup(namespace, name string) *v1alpha1.LatticeTargetGroup {
	return &v1alpha1.LatticeTargetGroup{
		ObjectMeta: harness.Meta(namespace, name),
		Spec: v1alpha1.LatticeTargetGroupSpec{
			ServiceName: "web", Port: new(intstr.FromString("http")), VPCID: "vpc-0123456789abcdef0",
		},
	}
}

// createReadyGroup creates the Service web and a LatticeTargetGroup for it, and waits until that is ready.
func createReadyGroup(t *testing.T, addresses ...string) (*corev1.Service, *v1alpha1.LatticeTargetGroup) {
	t.Helper()
	ns := env.Namespace(t)
	web, group := harness.Service(ns, "web"), targetGroup(ns, "web")
	east.Add(t, web, harness.Slice(web, "a", addresses...), group)
	harness.Eventually(t, hasTargets(group, addresses...))
	harness.Eventually(t, hasCondition(group, "Ready", "Ready", ""))
	return web, group
}

// hasCondition checks a condition's reason, and a part of its message. It reloads group.
func hasCondition(group *v1alpha1.LatticeTargetGroup, conditionType, reason, text string) func() error {
	return func() error {
		if err := east.Reload(group); err != nil {
			return err
		}
		c := meta.FindStatusCondition(group.Status.Conditions, conditionType)
		if c == nil || c.Reason != reason || !strings.Contains(c.Message, text) || c.ObservedGeneration != group.Generation {
			return fmt.Errorf("the conditions are %+v, want %s to be %s, saying %q",
				group.Status.Conditions, conditionType, reason, text)
		}
		return nil
	}
}

// awsGroupMatches checks the AWS target group whose ARN is in group's status. It reloads group.
func awsGroupMatches(group *v1alpha1.LatticeTargetGroup, check func(latticetest.Group) bool) func() error {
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

// hasTargets checks that a group's registered targets are exactly these addresses, on port 8080.
func hasTargets(group *v1alpha1.LatticeTargetGroup, addresses ...string) func() error {
	var want []string
	for _, address := range addresses {
		want = append(want, address+":8080")
	}
	slices.Sort(want)
	return awsGroupMatches(group, func(g latticetest.Group) bool { return slices.Equal(g.Registered(), want) })
}

func hasTargetCounts(group *v1alpha1.LatticeTargetGroup, want v1alpha1.LatticeTargetCounts) func() error {
	return awsGroupMatches(group, func(latticetest.Group) bool {
		return group.Status.Targets != nil && *group.Status.Targets == want
	})
}

func deletedInAWS(arn string) func() error {
	return func() error {
		if group, exists := aws.Group(arn); exists {
			return fmt.Errorf("AWS still has %+v", group)
		}
		return nil
	}
}

// isForNamespace reports whether a call is for a target group that was created for an object in this namespace.
func isForNamespace(call latticetest.Call, namespace string) bool {
	number, _, _ := strings.Cut(namespace, "-")
	return strings.HasPrefix(call.Group, "patchbay-"+number+"-")
}

// injectFault makes a namespace's calls of one AWS operation fail, until stop is called.
func injectFault(t *testing.T, namespace, operation string, fault latticetest.Fault) (stop func()) {
	stop = aws.Intercept(func(call latticetest.Call) latticetest.Fault {
		if isForNamespace(call, namespace) && call.Operation == operation {
			return fault
		}
		return latticetest.None
	})
	t.Cleanup(stop)
	return stop
}
