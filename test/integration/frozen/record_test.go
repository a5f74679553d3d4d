package frozen

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

var recordAs = flag.String("record", "", "record what this checkout writes in testdata/VERSION")

// record runs each feature that generates objects, and saves the result.
func record(t *testing.T, dir string) {
	harness.Must(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	harness.Must(t, os.Mkdir(dir, 0o755))
	east, west := startClusters(t)

	web := harness.Service(shop, "web")
	db := harness.Service(shop, "db")
	global := harness.Service(shop, "global")
	tenants := harness.Service(shop, "tenants")
	web.Spec.Ports = append(web.Spec.Ports,
		corev1.ServicePort{Name: "dns", Port: 53, Protocol: corev1.ProtocolUDP, TargetPort: intstr.FromInt32(5353)})
	db.Spec.ClusterIP = corev1.ClusterIPNone
	dbSlice := harness.Slice(db, "a", "10.1.0.3")
	dbSlice.Endpoints[0].Hostname, dbSlice.Endpoints[0].Zone = new("db-0"), new("a")
	global.Annotations[v1alpha1.AnnotationGlobal] = "true"
	tenants.Spec.Type = corev1.ServiceTypeLoadBalancer
	// West prefers its own export, so it stores east's slice as withheld.
	preferred := harness.Export(shop, "web")
	preferred.Annotations = map[string]string{v1alpha1.AnnotationPrefer: "local,*"}
	preferred.Spec.ExportedLabels = map[string]string{"tier": "front"}
	labels := map[string]string{v1alpha1.LabelApp: "cart", v1alpha1.LabelVersion: "v1"}
	app := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: "cart", Labels: labels},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
				Containers: []corev1.Container{
					{Name: "cart", Image: "cart", Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}}},
				},
			}},
		},
	}
	tenant := &v1alpha1.VirtualCluster{ObjectMeta: harness.Meta(shop, "tenant"), Spec: v1alpha1.VirtualClusterSpec{
		KubeconfigSecretRef: v1alpha1.SecretKeyReference{Name: "tenant"},
		ToHost:              &v1alpha1.ToHost{AllowedCIDRs: []string{"10.2.0.0/16"}},
		FromHost:            []v1alpha1.FromHost{{Service: "web", To: shop + "/from-host"}},
	}}
	users := map[*harness.Cluster][]client.Object{
		west: {
			web.DeepCopy(), harness.Slice(web, "a", "10.2.0.1"), preferred.DeepCopy(),
			tenants, harness.Slice(tenants, "a", "10.2.0.5"),
		},
		east: {
			web, harness.Slice(web, "a", "10.1.0.1", "10.1.0.2"), preferred,
			db, dbSlice, harness.Export(shop, "db"),
			global, harness.Slice(global, "a", "10.1.0.4"), app, tenant,
		},
	}
	controllers := []*harness.Controller{}
	for c, objects := range users {
		c.Add(t, objects...)
		controllers = append(controllers, c.StartController(t))
	}
	harness.Eventually(t, func() error {
		return errors.Join(peerIsReady(east, "west")(), peerIsReady(west, "east")(), east.Reload(tenant),
			checkReady(tenant.Status.Conditions))
	})
	for c := range users {
		c.Settle(t, 5*time.Second)
	}
	for _, controller := range controllers {
		controller.Stop(t)
	}
	for c, objects := range users {
		save(t, c, dir, objects)
	}
}

func save(t *testing.T, c *harness.Cluster, dir string, users []client.Object) {
	result := c.Kubectl(t, "", "get", "--all-namespaces", "-o=json",
		"namespaces,rolebindings,leases,deployments,virtualclusters,serviceexports,services,"+
			"serviceimports,publishedservices,receivedservices,endpointslices")
	var list unstructured.UnstructuredList
	harness.Must(t, list.UnmarshalJSON([]byte(result.Stdout)))
	files := map[string][]byte{}
	for _, object := range list.Items {
		part := "users"
		if !slices.ContainsFunc(users, func(user client.Object) bool { return user.GetUID() == object.GetUID() }) {
			part = "generated"
			if object.GetAnnotations()[v1alpha1.AnnotationOwner] == "" {
				continue
			}
		}
		for _, field := range []string{"resourceVersion", "generation", "creationTimestamp"} {
			unstructured.RemoveNestedField(object.Object, "metadata", field)
		}
		delete(object.Object, "status")
		document, err := yaml.Marshal(object.Object)
		harness.Must(t, err)
		files[part] = slices.Concat(files[part], []byte("---\n"), document)
	}
	for part, data := range files {
		harness.Must(t, os.WriteFile(filepath.Join(dir, c.Name+"-"+part+".yaml"), data, 0o644))
	}
}
