// Package derive derives an app's Services from its workloads: one that selects
// every revision, and one for each version.
package derive

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/names"
	"patchbay.dev/patchbay/internal/model/owned"
)

// sharing lists the annotations that pass from a revision to the app's Service.
var sharing = []string{
	v1alpha1.AnnotationGlobal, v1alpha1.AnnotationFederations, v1alpha1.AnnotationPrefer,
	v1alpha1.AnnotationMinReady, v1alpha1.AnnotationReach,
}

// Input is what is known of one app. Both lists are from its namespace, in any
// order, and may hold more than is needed.
type Input struct {
	Namespace, App string
	// Workloads include all that are labelled as the app's.
	Workloads []Workload
	// Services include all that have one of the app's ServiceNames, whoever made them.
	Services []*corev1.Service
}

// Result is what an app should have.
type Result struct {
	// Services are all that are wanted, the app's own first. Those whose name is taken are left out.
	Services []*corev1.Service
	// Problems are to be reported on the workloads.
	Problems []Problem
}

// Problem is something to tell the author of a workload.
type Problem struct {
	model.Problem
	Workload Workload
}

// Owner is the owner of all of an app's Services.
func Owner(app string) owned.Owner { return owned.Owner{Role: owned.App, Name: app} }

// ServiceName names the Service of a version, or the app's own if version is
// empty. A version that cannot stand in a name as it is gets a hash as well,
// which keeps 1.2.0 apart from 1-2-0.
func ServiceName(app, version string) string {
	if version == "" {
		return app
	}
	name := app + "-" + version
	if len(validation.IsDNS1035Label(name)) == 0 {
		return name
	}
	return names.Generate(name, app, version)
}

// ServiceNames returns every name that Derive may want for an app's workloads.
func ServiceNames(app string, workloads []Workload) []string {
	all := []string{app}
	for _, w := range workloads {
		all = append(all, ServiceName(app, w.Template.Labels[v1alpha1.LabelVersion]))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Services returns an app's Services, and what is wrong with its workloads.
func Services(in Input) Result {
	var r Result
	revisions := r.revisions(in)
	if len(revisions) == 0 {
		return r
	}
	r.addService(in, "", revisions)
	versions := r.versions(in, revisions)
	oldestFirst := func(a, b string) int { return byAge(versions[a][0].Workload, versions[b][0].Workload) }
	for _, version := range slices.SortedFunc(maps.Keys(versions), oldestFirst) {
		r.addService(in, version, versions[version])
	}
	return r
}

// revisions returns the workloads that count, oldest first. One that is being
// deleted counts until it is gone, since its Pods may still be serving.
func (r *Result) revisions(in Input) []revision {
	var revisions []revision
	for _, w := range slices.SortedFunc(slices.Values(in.Workloads), byAge) {
		switch app, labelled := w.GetLabels()[v1alpha1.LabelApp]; {
		case !labelled || app != in.App:
		case len(validation.IsDNS1035Label(app)) > 0:
			r.report(w, v1alpha1.ReasonInvalidAppName,
				"label %s is %q, which cannot name a Service; use lower-case letters, digits and hyphens, starting with a letter", v1alpha1.LabelApp, app)
		case w.Template.Labels[v1alpha1.LabelApp] != app:
			r.report(w, v1alpha1.ReasonPodLabelsMissing,
				`no Service can select this workload's Pods; add "%s: %s" to spec.template.metadata.labels`, v1alpha1.LabelApp, app)
		default:
			revisions = append(revisions, r.revision(w))
		}
	}
	return revisions
}

// versions groups revisions by the version that both they and their Pods have.
func (r *Result) versions(in Input, revisions []revision) map[string][]revision {
	versions := map[string][]revision{}
	for _, rev := range revisions {
		version, pods := rev.Version(), rev.Template.Labels[v1alpha1.LabelVersion]
		if version == "" {
			continue
		}
		if pods != version {
			r.report(rev.Workload, v1alpha1.ReasonPodLabelsMissing,
				`no Service of version %s can select this workload's Pods; set "%s: %s" in spec.template.metadata.labels`, version, v1alpha1.LabelVersion, version)
			// Half a change of version must not take the Service from Pods that it still selects.
			if have := Named(in.Services, ServiceName(in.App, pods)); pods == "" || have == nil || !Owner(in.App).Owns(have) {
				continue
			}
		}
		versions[pods] = append(versions[pods], rev)
	}
	return versions
}

func (r *Result) addService(in Input, version string, revisions []revision) {
	selector := map[string]string{v1alpha1.LabelApp: in.App}
	if version != "" {
		selector[v1alpha1.LabelVersion] = version
	}
	want := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: in.Namespace, Name: ServiceName(in.App, version), Labels: maps.Clone(selector)},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, Selector: selector},
	}
	Owner(in.App).Mark(want)
	if version == "" {
		r.share(want, revisions)
	}
	if why := in.taken(want, r.Services); why != "" {
		for _, rev := range revisions {
			r.report(rev.Workload, v1alpha1.ReasonNameTaken, "Service %s %s", want.Name, why)
		}
		return
	}
	setPorts(want, r.union(want.Name, revisions, servedPorts(Named(in.Services, want.Name))))
	r.Services = append(r.Services, want)
}

// share gives a Service each sharing annotation of the oldest revision that has it.
func (r *Result) share(service *corev1.Service, revisions []revision) {
	for _, key := range sharing {
		var oldest *revision
		for i, rev := range revisions {
			switch value, ok := rev.GetAnnotations()[key]; {
			case !ok:
			case oldest == nil:
				oldest, service.Annotations[key] = &revisions[i], value
			case !sameSetting(key, value, service.Annotations[key]):
				r.report(rev.Workload, v1alpha1.ReasonAnnotationClash, "annotation %s is %.100q, but Service %s has %.100q from the older %s; give both one value",
					key, value, service.Name, service.Annotations[key], oldest.Workload)
			}
		}
	}
}

func sameSetting(key, a, b string) bool {
	if key == v1alpha1.AnnotationGlobal {
		return model.True(a) == model.True(b)
	}
	return slices.Equal(model.List(a), model.List(b))
}

// taken says why a Service cannot have its name, or nothing if it can. Whoever
// has a name keeps it, since it may have clients.
func (in Input) taken(want *corev1.Service, wanted []*corev1.Service) string {
	if Named(wanted, want.Name) != nil {
		return "is that of another version; change the label " + v1alpha1.LabelVersion
	}
	have := Named(in.Services, want.Name)
	if have == nil || Owner(in.App).MayRepair(have) || succeeds(want, have) {
		return ""
	}
	switch owner, ours := owned.Of(have); {
	case ours && owner.Role == owned.App:
		return "belongs to the app " + owner.Name + "; rename one of the apps, or the version"
	case ours && owner.Role == owned.Global && want.Spec.Selector[v1alpha1.LabelVersion] == "" && !model.Headless(have):
		return `is the delegate of another cluster's global Service; to join it, annotate this workload with ` + v1alpha1.AnnotationGlobal + `: "true"`
	case ours:
		return "was made by Patchbay for " + owner.String() + "; rename the app or the version"
	}
	return "is not Patchbay's and is left alone; delete it to have it generated, or rename the app or the version"
}

// succeeds reports whether an app's Service takes the place of a delegate. A
// global app reaches its clusters one by one, so in all but the first a
// delegate has the name already, and has clients.
func succeeds(want, have *corev1.Service) bool {
	owner, ours := owned.Of(have)
	return ours && owner.Role == owned.Global && !model.Headless(have) && model.True(want.Annotations[v1alpha1.AnnotationGlobal])
}

// Named returns the Service of a name, or nil if there is none.
func Named(services []*corev1.Service, name string) *corev1.Service {
	if i := slices.IndexFunc(services, func(s *corev1.Service) bool { return s.Name == name }); i >= 0 {
		return services[i]
	}
	return nil
}
