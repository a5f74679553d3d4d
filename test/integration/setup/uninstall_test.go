package setup

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/model/owned"
	"patchbay.dev/patchbay/test/harness"
)

const arn = "arn:aws:vpc-lattice:eu-west-1:111122223333:targetgroup/tg-0123456789abcdef0"

// listObjects names every object of the kinds that Patchbay could leave behind.
func listObjects(t *testing.T, c *harness.Cluster) []string {
	t.Helper()
	result := c.Kubectl(t, "", "get", "--all-namespaces", "--no-headers",
		"-o=custom-columns=:.kind,:.metadata.namespace,:.metadata.name",
		"namespaces,crds,services,endpointslices,secrets,configmaps,serviceaccounts,leases,"+
			"roles,rolebindings,clusterroles,clusterrolebindings,deployments,pdb")
	harness.ExpectOutput(t, result, 0)
	var names []string
	for line := range strings.Lines(result.Stdout) {
		// Skip Kubernetes' own objects, which it is still creating in a new cluster.
		if !strings.Contains(line, "kube-") && !strings.HasSuffix(line, " default\n") {
			names = append(names, strings.Join(strings.Fields(line), " "))
		}
	}
	return names
}

func TestUninstallThenPurge(t *testing.T) {
	t.Parallel()
	env := harness.Start(t, "east", "west")
	east, west := env.Cluster("east"), env.Cluster("west")
	ns := env.Namespace(t)

	// Users' objects, some of which look like Patchbay's.
	mine, base := harness.Service(ns, "mine"), harness.Service(ns, "base")
	mine.Labels = map[string]string{v1alpha1.LabelManagedBy: v1alpha1.Manager}
	fromOurHost := harness.Service(ns, "from-our-host")
	owned.Owner{Role: owned.Tenant, Name: "team-a/east"}.Mark(fromOurHost)
	kubeconfig, err := sandbox.Kubeconfig("west", west.Config)
	harness.Must(t, err)
	gated := harness.Pod(ns, "gated", nil, "10.1.0.9")
	gated.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: v1alpha1.LatticeReadinessGate}}
	east.Add(t, mine, harness.Slice(mine, "a", "10.1.0.1"), base, fromOurHost, gated,
		harness.Namespace("patchbay-fed-lookalike"),
		&corev1.Secret{ObjectMeta: harness.Meta(ns, "tenant"), Data: map[string][]byte{"kubeconfig": kubeconfig}})
	before := listObjects(t, east)

	east.Run(t, "install", "--cluster-name=east", "--image", image, "--wait=false",
		"--set=dns.enabled=true,virtualClusters.secretAccess.namespaces={"+ns+"}")
	west.Install(t)
	controller := east.StartController(t)
	west.StartController(t)
	env.Join(t, "east", "west")

	web, global, adopted := harness.Service(ns, "web"), harness.Service(ns, "global"), harness.Service(ns, "adopted")
	global.Annotations[v1alpha1.AnnotationGlobal], adopted.Annotations[v1alpha1.AnnotationGlobal] = "true", "true"
	west.Add(t, web, harness.Slice(web, "a", "10.2.0.1"), harness.Export(ns, "web"), global,
		harness.Slice(global, "a", "10.2.0.2"), adopted)
	east.Run(t, "export", ns+"/mine", "--wait")
	attachment := &v1alpha1.PortAttachment{ObjectMeta: harness.Meta(ns, "extra"), Spec: v1alpha1.PortAttachmentSpec{
		ServiceName: "base", Ports: []v1alpha1.AttachedPort{{Name: "extra", Port: 8132}},
	}}
	tenant := &v1alpha1.VirtualCluster{ObjectMeta: harness.Meta(ns, "tenant"), Spec: v1alpha1.VirtualClusterSpec{
		KubeconfigSecretRef: v1alpha1.SecretKeyReference{Name: "tenant"},
		FromHost:            []v1alpha1.FromHost{{Service: "mine", To: ns + "/copy"}},
	}}
	east.Add(t, attachment, tenant)
	copied := harness.Service(ns, "copy")
	trafficChecks := []func() error{
		east.HasAddresses(ns, clusterset.DerivedName("web"), "10.2.0.1"), east.HasAddresses(ns, "global", "10.2.0.2"),
		east.Has(harness.Service(ns, "adopted")), west.Has(copied), hasPorts(east, base, "http", "extra"),
	}
	for _, check := range trafficChecks {
		harness.Eventually(t, check)
	}
	controller.Stop(t)

	// A user takes over a delegate. The LatticeTargetGroup gets the finalizer and ARN that Lattice support would give
	// it.
	manifest := fmt.Sprintf(`apiVersion: v1
kind: Service
metadata: {name: adopted, namespace: %s}
spec: {ports: [{name: http, port: 80}]}`, ns)
	harness.ExpectOutput(t, east.Kubectl(t, manifest, "apply", "-f-"), 0)
	group := &v1alpha1.LatticeTargetGroup{ObjectMeta: harness.Meta(ns, "web"), Spec: v1alpha1.LatticeTargetGroupSpec{
		ServiceName: "mine", VPCID: "vpc-0123456789abcdef0",
	}}
	group.Finalizers = []string{v1alpha1.Finalizer}
	east.Add(t, group)
	east.EditStatus(t, group, func() { group.Status.ARN = arn })
	expectPresent(t, east, tenant)
	east.Edit(t, adopted, func() {
		adopted.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: v1alpha1.GroupVersion.String(), Kind: "VirtualCluster", Name: tenant.Name, UID: tenant.UID},
		}
	})

	deployment := &appsv1.Deployment{ObjectMeta: harness.Meta(systemNamespace, "patchbay")}
	installed := listObjects(t, east)
	harness.ExpectOutput(t, east.Try("uninstall", "--dry-run"), 0, "Deployment patchbay-system/patchbay\n")
	harness.ExpectOutput(t, east.Try("uninstall", "--purge", "--dry-run"), 0, "Service "+ns+"/global",
		"the attached ports of Service "+ns+"/base", arn)
	harness.ExpectOutput(t, env.TryWithInput("no\n", "uninstall", "--purge", "--force", "--context=east"), 1, "nothing was removed")
	harness.ExpectOutput(t, east.Try("uninstall", "--purge", "--force"), 1, "nothing was removed")
	if diff := cmp.Diff(installed, listObjects(t, east)); diff != "" {
		t.Fatalf("a dry run or a refusal changed the cluster:\n%s", diff)
	}

	harness.ExpectOutput(t, east.Try("uninstall", "--force"), 0, "go stale", "withdraw", "PortAttachment "+ns+"/extra", "Pod "+ns+"/gated")
	expectAbsent(t, east, deployment, &rbacv1.ClusterRoleBinding{ObjectMeta: harness.Meta("", "patchbay")})
	expectPresent(t, east, &appsv1.Deployment{ObjectMeta: harness.Meta(systemNamespace, "patchbay-dns")})
	for _, check := range trafficChecks {
		harness.Must(t, check())
	}
	east.Run(t, "install", "--wait=false")
	expectPresent(t, east, deployment)

	harness.ExpectOutput(t, env.TryWithInput(" Yes\r\n", "uninstall", "--purge", "--force", "--context=east"), 0, arn, "patchbay leave")
	want := slices.Concat(before, []string{
		"Service " + ns + " adopted",
		"CustomResourceDefinition <none> serviceexports.multicluster.x-k8s.io",
		"CustomResourceDefinition <none> serviceimports.multicluster.x-k8s.io",
	})
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(listObjects(t, east)))); diff != "" {
		t.Errorf("after a purge (-want +got):\n%s", diff)
	}
	harness.Must(t, hasPorts(east, base, "http")())
	expectAbsent(t, west, copied)
	expectAbsent(t, east, &mcs.ServiceImport{ObjectMeta: harness.Meta(ns, "web")})
	export := harness.Export(ns, "mine")
	expectPresent(t, east, export, gated, adopted)
	open := slices.ContainsFunc(gated.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == v1alpha1.LatticeReadinessGate && c.Status == corev1.ConditionTrue
	})
	if !open || len(export.Status.Conditions) > 0 || len(adopted.OwnerReferences) > 0 {
		t.Errorf("gate open: %t; export's conditions: %v; owners: %v", open, export.Status.Conditions, adopted.OwnerReferences)
	}
	harness.ExpectOutput(t, east.Try("uninstall", "--purge"), 0, "nothing left")
	east.Run(t, "uninstall", "--purge", "--yes", "--exports", "--force")
	expectAbsent(t, east, export)
}

func hasPorts(c *harness.Cluster, service *corev1.Service, want ...string) func() error {
	return func() error {
		if err := c.Reload(service); err != nil {
			return err
		}
		if !slices.EqualFunc(service.Spec.Ports, want, func(port corev1.ServicePort, name string) bool {
			return port.Name == name
		}) {
			return fmt.Errorf("ports are %v, want %v", service.Spec.Ports, want)
		}
		return nil
	}
}
