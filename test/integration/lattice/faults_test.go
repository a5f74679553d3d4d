package lattice_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/internal/feature/lattice/latticetest"
	"patchbay.dev/patchbay/test/harness"
)

func TestADeletedCRDStopsOnlyItsFeature(t *testing.T) {
	env := harness.Start(t, "alone")
	c, aws := env.Cluster("alone"), latticetest.Start(t)
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: harness.Meta("", "latticetargetgroups.patchbay.dev")}
	c.Install(t)
	controller := c.StartControllerWith(t, sandbox.ControllerOptions{Env: aws.Env()})
	sharingWorks := func() {
		t.Helper()
		web := harness.Service(env.Namespace(t), "web")
		c.Add(t, web, harness.Export(web.Namespace, "web"))
		harness.Eventually(t, c.Has(&mcs.ServiceImport{ObjectMeta: harness.Meta(web.Namespace, "web")}))
		harness.Eventually(t, controller.MetricIs(`patchbay_feature_up{feature="clusterset"}`, 1))
	}
	withoutCRD := func(check func()) {
		harness.Eventually(t, controller.Ready)
		c.Remove(t, crd)
		harness.Eventually(t, c.Lacks(crd))
		check()
		controller.Restart(t)
		check()
	}

	t.Log("the feature is off")
	withoutCRD(func() {
		sharingWorks()
		harness.Must(t, controller.Ready())
	})
	for _, request := range c.Requests(t, time.Time{}) {
		if request.User == harness.ControllerUser && request.Resource == "latticetargetgroups" && request.Verb == "watch" {
			t.Errorf("the controller made the request %s", request)
		}
	}

	t.Log("the feature is on")
	c.Install(t, "lattice.enabled=true")
	controller.Restart(t)
	withoutCRD(func() {
		harness.Eventually(t, controller.NotReady("lattice"))
		harness.Eventually(t, controller.MetricIs(`patchbay_feature_up{feature="lattice"}`, 0))
		sharingWorks()
	})
	harness.ExpectOutput(t, c.Try("check"), 1, "latticetargetgroups.patchbay.dev is missing")
	if !strings.Contains(controller.LogSinceStart(), `"kind":"LatticeTargetGroup"`) {
		t.Error("the log does not name the kind")
	}

	t.Log("the CRD comes back")
	c.Install(t, "lattice.enabled=true")
	group := targetGroup(env.Namespace(t), "web")
	c.Add(t, harness.Service(group.Namespace, "web"), group)
	harness.Eventually(t, controller.Ready)
	harness.Eventually(t, func() error {
		if aws.GroupCount() == 0 {
			return errors.New("no group has been made")
		}
		return nil
	})
}

func TestRefusedWritesAreShown(t *testing.T) {
	t.Parallel()
	refuse := func(ns, resource string) (allow func()) {
		return east.AddWebhook(t, harness.Webhook{
			Namespace: ns, Resources: []string{resource}, Match: harness.ByController, Handle: harness.Deny("no " + resource),
		})
	}
	ns := env.Namespace(t)
	group, pod := targetGroup(ns, "web"), gatedPod(ns, "a", "10.1.0.1", corev1.ConditionTrue)
	allowFinalizer, allowGate := refuse(ns, "latticetargetgroups"), refuse(ns, "pods/status")
	east.Add(t, serviceWithSelector(ns), group, pod)
	harness.Eventually(t, east.HasWarning(group, v1alpha1.ReasonWriteFailed, "no latticetargetgroups"))
	allowFinalizer()
	harness.Eventually(t, east.HasWarning(pod, v1alpha1.ReasonWriteFailed, "no pods/status"))
	allowGate()
	harness.Eventually(t, hasTargets(group, "10.1.0.1"))
}
