// Package apps_test runs app Services against real control planes.
package apps_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

var (
	env        *harness.Env
	east, west *harness.Cluster
	controller *harness.Controller // east's
)

func TestMain(m *testing.M) {
	harness.Main(m, func(t harness.T) {
		env = harness.Start(t, "east", "west")
		east, west = env.Cluster("east"), env.Cluster("west")
		east.Install(t)
		west.Install(t)
		controller = east.StartController(t)
		west.StartController(t)
		env.Join(t, "east", "west")
	})
}

// revision builds the Deployment APP-VERSION, or APP if version is empty. Its selector uses neither the app label nor
// the version label, so tests can change them.
func revision(namespace, app, version string, ports ...corev1.ContainerPort) *appsv1.Deployment {
	name := strings.TrimSuffix(app+"-"+version, "-")
	d := &appsv1.Deployment{ObjectMeta: harness.Meta(namespace, name)}
	d.Labels[v1alpha1.LabelApp] = app
	if version != "" {
		d.Labels[v1alpha1.LabelVersion] = version
	}
	d.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"workload": name}}
	d.Spec.Template.Labels = maps.Clone(d.Labels)
	d.Spec.Template.Labels["workload"] = name
	d.Spec.Template.Spec.Containers = []corev1.Container{{Name: "main", Image: "example.invalid/never-pulled", Ports: ports}}
	return d
}

func port(name string, number int32) corev1.ContainerPort {
	return corev1.ContainerPort{Name: name, ContainerPort: number}
}

// podOf builds the Pod that a workload controller would create.
func podOf(d *appsv1.Deployment, address string) *corev1.Pod {
	pod := harness.Pod(d.Namespace, d.Name, d.Spec.Template.Labels, address)
	pod.Spec.Containers = d.Spec.Template.Spec.Containers
	return pod
}

func serviceOf(namespace, name string) *corev1.Service {
	return &corev1.Service{ObjectMeta: harness.Meta(namespace, name)}
}

// waitForPorts waits until a Service in east has exactly these ports, in order, each NAME=PORT:TARGET/PROTOCOL.
func waitForPorts(t *testing.T, namespace, name string, want ...string) *corev1.Service {
	t.Helper()
	s := serviceOf(namespace, name)
	harness.Eventually(t, func() error {
		if err := east.Reload(s); err != nil {
			return err
		}
		var got []string
		for _, p := range s.Spec.Ports {
			got = append(got, fmt.Sprintf("%s=%d:%s/%s", p.Name, p.Port, p.TargetPort.String(), p.Protocol))
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("%s has the ports %v, want %v", name, got, want)
		}
		return nil
	})
	return s
}

func waitForWarning(t *testing.T, c *harness.Cluster, workload client.Object, reason, text string) {
	t.Helper()
	harness.Eventually(t, c.HasWarning(workload, reason, text))
}

// expectNotRecreated fails the test if a Service's UID or cluster IP has changed.
func expectNotRecreated(t *testing.T, before, after *corev1.Service) {
	t.Helper()
	if before.UID != after.UID || before.Spec.ClusterIP != after.Spec.ClusterIP {
		t.Errorf("%s was %s at %s, and is now %s at %s",
			before.Name, before.UID, before.Spec.ClusterIP, after.UID, after.Spec.ClusterIP)
	}
}
