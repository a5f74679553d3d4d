package setup

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

func inSystem[T any, P interface {
	*T
	client.Object
}](name string) P {
	object := P(new(T))
	object.SetNamespace(systemNamespace)
	object.SetName(name)
	return object
}

func TestInstallAndUninstallLoseNothing(t *testing.T) {
	t.Parallel()
	east := harness.Start(t, "east").Cluster("east")
	peer := func(name string) *v1alpha1.Peer { return &v1alpha1.Peer{ObjectMeta: harness.Meta("", name)} }
	declared := []client.Object{
		peer("west"), &v1alpha1.Federation{ObjectMeta: harness.Meta("", "default")},
		inSystem[corev1.ServiceAccount]("grant-west"), inSystem[corev1.Secret]("grant-west.token-1"),
	}

	t.Run("what a printed manifest made is never pruned", func(t *testing.T) {
		manifest := east.Run(t, "install", "--cluster-name=east", "--no-controller", "--dry-run",
			"--set=federations.default.reach=Pods,peers.west.staleAfter=1m,grants.west.tokens={1}").Stdout
		// The first tries make the CRDs, which the other objects need.
		harness.Eventually(t, func() error {
			if result := east.Kubectl(t, manifest, "apply", "--server-side", "-f-"); result.Code != 0 {
				return fmt.Errorf("kubectl apply: %s", result)
			}
			return nil
		})
		for range 2 {
			result := east.Try("install", "--no-controller")
			expectPresent(t, east, declared...)
			harness.ExpectOutput(t, result, 0, "Peer west stays")
		}
	})

	t.Run("a record of format 1 still prunes what an install applied", func(t *testing.T) {
		east.Run(t, "install", "--set=peers.north.staleAfter=1m")
		record := inSystem[corev1.Secret]("patchbay-values")
		east.Edit(t, record, func() { delete(record.Data, "objects") })
		east.Run(t, "install", "--set=peers.north=null")
		expectAbsent(t, east, peer("north"))
		expectPresent(t, east, declared...)
	})

	t.Run("tokens of format 1 keep their shared account until the last is revoked", func(t *testing.T) {
		account, token := inSystem[corev1.ServiceAccount]("grant-south"), inSystem[corev1.Secret]("grant-south.token-2")
		east.Run(t, "install", "--set=grants.south.tokens={2},grants.south.sharedAccountTokens={2}")
		east.Run(t, "invite", "south")
		expectPresent(t, east, account, token)
		value := string(token.Data["token"])
		east.Run(t, "install", "--set=grants.south.tokens={1,2},grants.south.sharedAccountTokens=null")
		expectPresent(t, east, account, token, inSystem[corev1.ServiceAccount]("grant-south.token-1"))
		if string(token.Data["token"]) != value || token.Annotations[corev1.ServiceAccountNameKey] != account.Name {
			t.Error("an upgrade replaced a token in use")
		}
		east.Run(t, "install", "--set=grants.south.tokens={1}")
		expectAbsent(t, east, account, token)
	})

	t.Run("a newer CRD stays", func(t *testing.T) {
		peers := crd("peers.patchbay.dev")
		fields := func() map[string]apiextensionsv1.JSONSchemaProps {
			return peers.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties
		}
		east.Edit(t, peers, func() { fields()["later"] = apiextensionsv1.JSONSchemaProps{Type: "string"} })
		east.Run(t, "install")
		expectPresent(t, east, peers)
		if _, kept := fields()["later"]; !kept {
			t.Error("the field is gone")
		}
	})

	t.Run("workloads with the readiness gate", func(t *testing.T) {
		east.Run(t, "install", "--set=lattice.enabled=true")
		labels := map[string]string{"app": "web"}
		web := &appsv1.Deployment{ObjectMeta: harness.Meta("default", "web"), Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: harness.Pod("", "", nil).Spec},
		}}
		web.Spec.Template.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: v1alpha1.LatticeReadinessGate}}
		east.Add(t, web)
		before := resourceVersions(t, east)
		for _, args := range [][]string{{"uninstall"}, {"uninstall", "--purge", "--yes"}, {"install", "--reset-values", "--no-controller"}} {
			harness.ExpectOutput(t, east.Try(args...), 1, "Deployment default/web", "--force")
		}
		harness.Must(t, checkSameVersions(before, resourceVersions(t, east)))
		east.Run(t, "install", "--set=lattice.enabled=false", "--force")
		east.Remove(t, web)
	})

	t.Run("the MCS CRDs stay if the cluster's DNS cannot be checked", func(t *testing.T) {
		harness.ExpectOutput(t, east.Try("uninstall", "--purge", "--yes", "--mcs-crds"), 1, "the MCS CRDs must stay", "kube-system/coredns")
		expectPresent(t, east, crd("serviceimports.multicluster.x-k8s.io"), peer("west"))
	})
}

func TestACommandThatIsCutEndsAsAWholeRunDoes(t *testing.T) {
	t.Parallel()
	env := harness.Start(t, "east")
	east := env.Cluster("east")
	config, deployment := stockCoreDNS("v1.12.2")
	east.Add(t, config, deployment)
	state := func() []string {
		expectPresent(t, east, config, deployment)
		record := inSystem[corev1.Secret]("patchbay-values")
		harness.Must(t, client.IgnoreNotFound(east.Reload(record)))
		return slices.Concat(listObjects(t, east), slices.Sorted(maps.Keys(resourceVersions(t, east))), []string{
			config.Data["Corefile"], string(record.Data["objects"]), string(record.Data["values.yaml"]),
			fmt.Sprint("restarted: ", len(deployment.Spec.Template.Annotations) > 0),
		})
	}
	values := filepath.Join(t.TempDir(), "values.yaml")
	harness.Must(t, os.WriteFile(values, []byte("{clusterName: east, controller: {enabled: false}, peers: {west: {}}, grants: {west: {}}}"), 0o600))
	commands := [][]string{
		{"install", "-f", values, "--coredns"},
		{"install", "--set=peers.west=null,grants.west.tokens={2}"},
		{"uninstall", "--purge", "--yes", "--mcs-crds"},
	}
	var whole [][]string
	for _, command := range commands {
		east.Run(t, command...)
		whole = append(whole, state())
	}
	for i, command := range commands {
		env.RunCutAtEachWrite(t, append(command, "--context=east")...)
		harness.Eventually(t, func() error {
			if diff := cmp.Diff(whole[i], state()); diff != "" {
				return fmt.Errorf("%s (-whole +cut):\n%s", command, diff)
			}
			return nil
		})
	}
}
