package model_test

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

// mixed is an app in east with a revision for each of these unnamed ports, and up to two Pods of each.
const mixed = "mixed"

var mixedPorts = []int32{7001, 7002}

func mixedPod(number int32, replica int) *corev1.Pod {
	labels := map[string]string{v1alpha1.LabelApp: mixed, "port": fmt.Sprint(number)}
	pod := harness.Pod(apps, fmt.Sprint(mixed, "-", number, "-", replica), labels, fmt.Sprintf("10.250.%d.%d", number%10, replica+1))
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: number}}
	return pod
}

func (s *scenario) toggleMixedPod(c *cluster) string {
	if c != s.east {
		return ""
	}
	for _, number := range mixedPorts {
		pod := mixedPod(number, 0)
		d := &appsv1.Deployment{ObjectMeta: harness.Meta(apps, fmt.Sprint(mixed, "-", number)), Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: pod.Labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
		}}
		d.Labels = pod.Labels
		c.apply(d)
	}
	pod := mixedPod(pick(s, mixedPorts...), s.rng.IntN(2))
	if c.Has(emptyWithName(pod))() == nil {
		c.Remove(s.t, pod)
		return "end " + pod.Name
	}
	c.Add(s.t, pod)
	return "start " + pod.Name
}

// expectMixedApp wants each port to lead to the Pods of its own revision alone.
func expectMixedApp(e expectation, host *clusterView) {
	if userObject[*appsv1.Deployment](host.cluster, apps, fmt.Sprint(mixed, "-", mixedPorts[0])) == nil {
		return
	}
	r := routes{ports: map[int32][]string{}}
	for _, number := range mixedPorts {
		r.ports[number] = nil
		for replica := range 2 {
			if pod := mixedPod(number, replica); host.objects[idOf(pod)] != nil {
				r.ports[number] = append(r.ports[number], fmt.Sprint(pod.Status.PodIP, ":", number))
			}
		}
	}
	e.set("Service "+apps+"/"+mixed, describe(&corev1.Service{Spec: corev1.ServiceSpec{Selector: map[string]string{v1alpha1.LabelApp: mixed}}}, r))
}
