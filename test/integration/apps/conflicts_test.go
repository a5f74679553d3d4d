package apps_test

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

func expectUnchanged(t *testing.T, s *corev1.Service) {
	t.Helper()
	version := s.ResourceVersion
	harness.Must(t, east.Reload(s))
	if s.ResourceVersion != version {
		t.Errorf("%s was changed to %+v", s.Name, s)
	}
}

func TestHandWrittenServiceIsLeftAlone(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	theirs, d := harness.Service(ns, "shop"), revision(ns, "shop", "v1", port("http", 8080))
	east.Add(t, theirs, d)
	waitForWarning(t, east, d, v1alpha1.ReasonNameTaken, "Service shop is not Patchbay's")
	version := waitForPorts(t, ns, "shop-v1", http8080)

	east.Remove(t, d)
	harness.Eventually(t, east.Lacks(version))
	expectUnchanged(t, theirs)

	east.Add(t, revision(ns, "shop", "v1", port("http", 8080)))
	harness.Eventually(t, east.Has(version))
	east.Remove(t, theirs)
	waitForPorts(t, ns, "shop", http8080)
}

func TestApplyingOverAnAppServiceTakesOwnership(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--server-side=false", "--server-side=true"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			ns := env.Namespace(t)
			d := revision(ns, "shop", "v1", port("http", 8080))
			east.Add(t, d)
			waitForPorts(t, ns, "shop", http8080)
			version := waitForPorts(t, ns, "shop-v1", http8080)

			manifest := "apiVersion: v1\nkind: Service\nmetadata: {name: shop}\nspec: {ports: [{name: web, port: 80}]}"
			harness.ExpectOutput(t, east.Kubectl(t, manifest, "apply", flag, "-n", ns, "-f", "-"), 0)
			theirs := serviceOf(ns, "shop")
			harness.Eventually(t, east.HasRecordedTakeover(theirs))
			waitForWarning(t, east, d, v1alpha1.ReasonNameTaken, "Service shop")
			east.Remove(t, d)
			harness.Eventually(t, east.Lacks(version))
			expectUnchanged(t, theirs)
		})
	}
}

func TestNameConflictBetweenAVersionAndAnApp(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	version, app := revision(ns, "shop", "admin", port("http", 8080)), revision(ns, "shop-admin", "", port("ui", 3000))
	app.Name = "console"
	east.Add(t, version)
	existing := waitForPorts(t, ns, "shop-admin", http8080)
	east.Add(t, app)
	waitForWarning(t, east, app, v1alpha1.ReasonNameTaken, "belongs to the app shop")
	expectUnchanged(t, existing)

	east.Remove(t, version)
	waitForPorts(t, ns, "shop-admin", "ui=3000:ui/TCP")
}

func TestInvalidLabelsAreReported(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	unlabelled, dotted := revision(ns, "shop", "v1", port("http", 8080)), revision(ns, "my.shop", "")
	delete(unlabelled.Spec.Template.Labels, v1alpha1.LabelApp)
	east.Add(t, unlabelled, dotted)
	waitForWarning(t, east, dotted, v1alpha1.ReasonInvalidAppName, `"my.shop"`)
	waitForWarning(t, east, unlabelled, v1alpha1.ReasonPodLabelsMissing, "patchbay.dev/app: shop")
	harness.Must(t, east.Lacks(serviceOf(ns, "shop"))())

	east.Edit(t, unlabelled, func() { unlabelled.Spec.Template.Labels[v1alpha1.LabelApp] = "shop" })
	version := waitForPorts(t, ns, "shop-v1", http8080)

	east.Edit(t, unlabelled, func() { unlabelled.Labels[v1alpha1.LabelVersion] = "v2" })
	waitForWarning(t, east, unlabelled, v1alpha1.ReasonPodLabelsMissing, "patchbay.dev/version: v2")
	expectUnchanged(t, version)
	harness.Must(t, east.Lacks(serviceOf(ns, "shop-v2"))())
}

func TestRefusedServiceIsReported(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	harness.ExpectOutput(t, east.Kubectl(t, "", "create", "quota", "none", "-n", ns, "--hard=services=0"), 0)
	quota := &corev1.ResourceQuota{ObjectMeta: harness.Meta(ns, "none")}
	// The quota is enforced only once the API server's own cache has it.
	harness.Eventually(t, func() error {
		if err := east.Create(t.Context(), harness.Service(ns, "probe"), client.DryRunAll); !apierrors.IsForbidden(err) {
			return errors.New("the quota is not enforced yet")
		}
		return nil
	})
	d := revision(ns, "shop", "", port("http", 8080))
	east.Add(t, d)
	waitForWarning(t, east, d, v1alpha1.ReasonWriteFailed, "quota")
	east.Remove(t, quota)
	waitForPorts(t, ns, "shop", http8080)
}
