package inspect

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	apps "patchbay.dev/patchbay/internal/feature/apps/derive"
	"patchbay.dev/patchbay/internal/model"
)

// app is one app's workloads, and what the controller makes of them.
type app struct {
	*Snapshot
	key       client.ObjectKey
	revisions []apps.Workload
	want      apps.Result
}

func (s *Snapshot) apps() []app {
	grouped := map[client.ObjectKey][]apps.Workload{}
	for _, workload := range s.workloads {
		key := client.ObjectKey{Namespace: workload.GetNamespace(), Name: workload.GetLabels()[v1alpha1.LabelApp]}
		grouped[key] = append(grouped[key], workload)
	}
	var all []app
	for _, key := range slices.SortedFunc(maps.Keys(grouped), compareKeys) {
		in := apps.Input{Namespace: key.Namespace, App: key.Name, Workloads: grouped[key]}
		for _, name := range apps.ServiceNames(key.Name, in.Workloads) {
			if service := find(s.services, client.ObjectKey{Namespace: key.Namespace, Name: name}); service != nil {
				in.Services = append(in.Services, service)
			}
		}
		all = append(all, app{s, key, in.Workloads, apps.Services(in)})
	}
	return all
}

func (a app) status() AppStatus {
	status := AppStatus{Subject: Subject{a.key.Namespace, a.key.Name, summary(a.steps(a.key.Name))}, Services: []string{}}
	for _, workload := range a.revisions {
		status.Revisions = append(status.Revisions, workload.String())
	}
	for _, service := range a.want.Services {
		status.Services = append(status.Services, service.Name)
	}
	if slices.Contains(status.Services, a.key.Name) {
		status.Ready = serving(a.backends[a.key]).ready
	}
	if status.Ready > 0 {
		status.Verdict = status.softened()
	}
	return status
}

// steps lead to the Service of that name: the app's own or a version's.
func (a app) steps(name string) []Step {
	t := a.trail()
	for _, workload := range a.revisions {
		own := model.Filter(a.want.Problems, func(p apps.Problem) bool { return p.Workload.String() == workload.String() })
		for _, problem := range own {
			verdict := failure(problem.Problem, a.kubectl("edit", workload.Kind, client.ObjectKey{Namespace: a.key.Namespace, Name: workload.GetName()}))
			verdict.Message = workload.String() + ": " + verdict.Message
			if problem.Reason == v1alpha1.ReasonNameTaken {
				verdict = verdict.WithFix("rename or delete that Service, or change the workload's label: %s", verdict.Fix)
			}
			t.add(LinkWorkload, verdict)
		}
		if len(own) == 0 {
			t.add(LinkWorkload, OK("%s", strings.TrimSuffix(workload.String()+", version "+workload.Version(), ", version ")))
		}
	}
	for _, want := range a.want.Services {
		key := client.ObjectKeyFromObject(want)
		switch have := find(a.services, key); {
		case name != a.key.Name && name != want.Name:
		case have == nil:
			t.add(LinkService, a.pending("there is no Service %s yet", key))
		case !hasPorts(have, want):
			t.add(LinkService, a.pending("Service %s should have %s", key, strings.Join(describePorts(want.Spec.Ports), ", ")).softened())
		case name == want.Name:
			t.add(LinkService, OK("%s", describeService(have)))
			t.add(LinkEndpoints, a.endpointsVerdict(have, serving(a.backends[key])))
		default:
			t.add(LinkService, OK("%s; %s", describeService(have), serving(a.backends[key])))
		}
	}
	return t.steps
}

func hasPorts(have, want *corev1.Service) bool {
	return !slices.ContainsFunc(want.Spec.Ports, func(port corev1.ServicePort) bool {
		return !slices.ContainsFunc(have.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == port.Name && p.Port == port.Port })
	})
}

func (s *Snapshot) explainApp(key client.ObjectKey) []Path {
	var paths []Path
	for _, a := range s.apps() {
		if a.key.Namespace == key.Namespace && slices.Contains(apps.ServiceNames(a.key.Name, a.revisions), key.Name) {
			paths = append(paths, Path{FeatureApp, "App " + a.key.String(), append(s.vitals().steps, a.steps(key.Name)...)})
		}
	}
	return paths
}
