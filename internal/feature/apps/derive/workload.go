package derive

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

// Object is a Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Workload is a Deployment, a StatefulSet or a DaemonSet.
type Workload struct {
	Object
	Kind     string
	Template *corev1.PodTemplateSpec
}

// Workloads converts the three kinds to Workload values, which point into the given lists.
func Workloads(deployments []appsv1.Deployment, statefulSets []appsv1.StatefulSet, daemonSets []appsv1.DaemonSet) []Workload {
	var all []Workload
	for i := range deployments {
		all = append(all, Workload{&deployments[i], "Deployment", &deployments[i].Spec.Template})
	}
	for i := range statefulSets {
		all = append(all, Workload{&statefulSets[i], "StatefulSet", &statefulSets[i].Spec.Template})
	}
	for i := range daemonSets {
		all = append(all, Workload{&daemonSets[i], "DaemonSet", &daemonSets[i].Spec.Template})
	}
	return all
}

// String is KIND/NAME.
func (w Workload) String() string { return w.Kind + "/" + w.GetName() }

// Version returns the workload's own version label. Its Pods may not have that label.
func (w Workload) Version() string { return w.GetLabels()[v1alpha1.LabelVersion] }

// compareAge sorts the oldest first. Creation times are in whole seconds, so ties are common.
func compareAge(a, b Workload) int {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time),
		cmp.Compare(a.GetName(), b.GetName()), cmp.Compare(a.Kind, b.Kind))
}

// containerPorts returns those of the Pod template, each once.
func (w Workload) containerPorts() []corev1.ContainerPort {
	ports := model.ContainerPorts(&w.Template.Spec)
	// Drop an unnamed port if the same number and protocol are also declared with a name.
	declared := slices.Clone(ports)
	return slices.DeleteFunc(ports, func(p corev1.ContainerPort) bool {
		return p.Name == "" && containerPortName(declared, p.ContainerPort, p.Protocol) != ""
	})
}

// containerPortName returns the name of the container port with this number and protocol, or "".
func containerPortName(ports []corev1.ContainerPort, number int32, protocol corev1.Protocol) string {
	for _, p := range ports {
		if p.Name != "" && p.ContainerPort == number && p.Protocol == protocol {
			return p.Name
		}
	}
	return ""
}
