package derive

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/copyfilter"
	"patchbay.dev/patchbay/internal/model/owned"
)

// Share is this cluster's own side of a Service in one mode.
type Share struct {
	// Invalid says why a Service that was asked for cannot be shared at all.
	Invalid *model.Problem
	// Definition is nil unless the Service is shared in this mode.
	Definition *v1alpha1.Definition
	// Slices hold the local Pods.
	Slices []*Slice
	// Federations are those that it is published to, in order.
	Federations []string
	// Blocked says why peers do not get the Service or its endpoints.
	Blocked []model.Problem
	// Problems say what else is left out.
	Problems []model.Problem

	annotations map[string]string
	// takesFrom are the federations whose endpoints a global Service takes.
	takesFrom []*v1alpha1.Federation
	// private keeps an export even from this cluster's own import.
	private bool
}

func shareExport(in Inputs) Share {
	if in.Export == nil || in.Export.DeletionTimestamp != nil {
		return Share{}
	}
	if invalid := unfitForExport(in); invalid != nil {
		return Share{Invalid: invalid}
	}
	share := Share{annotations: in.Export.Annotations}
	share.define(in, v1alpha1.ModeExport, in.Export.CreationTimestamp, in.Export.Spec.ExportedLabels, in.Export.Spec.ExportedAnnotations)
	if share.Invalid != nil {
		return share
	}
	if dropped := droppedKeys(in.Export.Spec); len(dropped) > 0 {
		share.Problems = append(share.Problems, model.Stalled(v1alpha1.ReasonKeysDropped,
			"not exported, because they are not valid, mark ownership or make another controller act: %s", strings.Join(dropped, ", ")))
	}
	chosen, problems := chosenFederations(in, share.annotations)
	share.choose(in, chosen, problems)
	share.private = Protected(in.Key.Namespace)
	if len(in.Federations) > 0 {
		share.private = len(permitting(in, in.Federations)) == 0
	}
	return share
}

func unfitForExport(in Inputs) *model.Problem {
	wrongType := string(mcs.ServiceExportReasonInvalidServiceType)
	if in.Service == nil {
		return new(model.Stalled(string(mcs.ServiceExportReasonNoService), "there is no Service %s; create it", in.Key))
	}
	owner, _ := owned.Of(in.Service)
	switch {
	case in.Service.Spec.Type == corev1.ServiceTypeExternalName:
		return new(model.Stalled(wrongType, "an ExternalName Service cannot be exported"))
	case Delegate(in.Service), admiraltyDelegate(in.Service), owner.Role == owned.Import:
		return new(model.Stalled(wrongType, "the Service is a copy of another cluster's; export it there, or apply a Service of your own over it"))
	}
	return nil
}

func shareGlobal(in Inputs) Share {
	global, problems := globalSwitch(in.Service)
	share := Share{Problems: problems}
	ours := Delegate(in.Service)
	if !global && !ours {
		return share
	}
	owner, _ := owned.Of(in.Service)
	if in.Service.Spec.Type == corev1.ServiceTypeExternalName || owner.Role == owned.Import {
		share.Invalid = new(model.Stalled(string(mcs.ServiceExportReasonInvalidServiceType), "neither an ExternalName Service nor an import's can be global"))
		return share
	}
	share.annotations = in.Service.Annotations
	share.takesFrom, problems = chosenFederations(in, share.annotations)
	if ours {
		definers := model.List(in.Service.Annotations[v1alpha1.AnnotationDelegateOf])
		share.takesFrom = model.Filter(in.Federations, func(f *v1alpha1.Federation) bool { return slices.Contains(definers, f.Name) })
	}
	if ours || admiraltyDelegate(in.Service) {
		share.define(in, v1alpha1.ModeGlobal, in.Service.CreationTimestamp, nil, nil)
		if share.Definition != nil {
			share.Definition.EndpointsOnly, share.Definition.Prefer, share.Definition.MinReady = true, "", ""
			share.Federations = permitting(in, model.Filter(share.takesFrom, func(f *v1alpha1.Federation) bool {
				return f.Spec.ShareDelegateEndpoints && hasGlobalEndpoints(f)
			}))
		}
		return share
	}
	share.define(in, v1alpha1.ModeGlobal, in.Service.CreationTimestamp, in.Service.Labels, in.Service.Annotations)
	publishes, mistyped := publishesEndpoints(in.Service)
	share.Problems = append(share.Problems, mistyped...)
	if publishes && share.Invalid == nil {
		share.choose(in, share.takesFrom, problems)
	} else {
		share.Problems = append(share.Problems, problems...)
	}
	return share
}

// choose settles the federations to publish to, and says why if there are none.
func (s *Share) choose(in Inputs, chosen []*v1alpha1.Federation, unknown []model.Problem) {
	s.Federations = permitting(in, chosen)
	switch {
	case len(s.Federations) > 0:
		s.Problems = append(s.Problems, unknown...)
	case len(unknown) > 0:
		s.Blocked = unknown
	case len(chosen) == 0:
		s.Blocked = problem(model.Waiting(string(mcs.ServiceExportReasonPending), "this cluster is in no federation; run 'patchbay join'"))
	default:
		s.Blocked = problem(model.Stalled(v1alpha1.ReasonNotPermitted,
			"no Federation's exportFrom selects namespace %s; label the namespace or change the selector", in.Key.Namespace))
	}
}

func permitting(in Inputs, federations []*v1alpha1.Federation) []string {
	var names []string
	for _, federation := range federations {
		if Selects(federation.Spec.ExportFrom, in.Key.Namespace, in.Namespace) {
			names = append(names, federation.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (s *Share) define(in Inputs, mode v1alpha1.Mode, since metav1.Time, labels, annotations map[string]string) {
	spec := in.Service.Spec.DeepCopy()
	if len(spec.Ports) > MaxPorts {
		s.Invalid = new(model.Stalled(v1alpha1.ReasonTooLarge, "the Service has %d ports, over the limit of %d", len(spec.Ports), MaxPorts))
		return
	}
	definition := &v1alpha1.Definition{
		Cluster: in.Cluster, Namespace: in.Key.Namespace, Name: in.Key.Name, Mode: mode, Since: since,
		Headless: model.Headless(in.Service), IPFamilies: spec.IPFamilies,
		SessionAffinity: spec.SessionAffinity, SessionAffinityConfig: spec.SessionAffinityConfig,
		InternalTrafficPolicy: ptr.Deref(spec.InternalTrafficPolicy, ""), TrafficDistribution: ptr.Deref(spec.TrafficDistribution, ""),
		Labels: safeLabels(labels), Annotations: safeAnnotations(annotations),
		Prefer: clip(s.annotations[v1alpha1.AnnotationPrefer]), MinReady: clip(s.annotations[v1alpha1.AnnotationMinReady]),
	}
	// A headless Service without a selector is given both families, whatever the cluster has.
	if own := intersect(spec.IPFamilies, in.Families); len(own) > 0 {
		definition.IPFamilies = own
	}
	for _, port := range spec.Ports {
		shared := v1alpha1.DefinitionPort{Name: port.Name, Protocol: cmp.Or(port.Protocol, corev1.ProtocolTCP), AppProtocol: port.AppProtocol, Port: port.Port}
		if mode == v1alpha1.ModeGlobal {
			shared.TargetPort = &port.TargetPort
		}
		definition.Ports = append(definition.Ports, shared)
	}
	if mode == v1alpha1.ModeGlobal {
		definition.Selector, definition.PublishNotReadyAddresses = spec.Selector, spec.PublishNotReadyAddresses
	}
	if size(definition.Labels, definition.Annotations) > MaxMetadataBytes {
		definition.Labels, definition.Annotations = nil, nil
		s.Problems = append(s.Problems, model.Stalled(v1alpha1.ReasonTooLarge,
			"labels and annotations are not shared, because together they are over the limit of %d KiB", MaxMetadataBytes>>10))
	}
	if size(definition.Selector) > MaxMetadataBytes {
		s.Invalid = new(model.Stalled(v1alpha1.ReasonTooLarge, "the selector is over the limit of %d KiB", MaxMetadataBytes>>10))
		return
	}
	s.Definition, s.Slices = definition, podSlices(in, definition)
}

// clip bounds a value, and leaves one that was too long still too long to parse.
func clip(value string) string {
	if len(value) > maxPreferenceBytes {
		return strings.Repeat("?", maxPreferenceBytes+1)
	}
	return value
}

func droppedKeys(spec mcs.ServiceExportSpec) []string {
	labels, annotations := safeLabels(spec.ExportedLabels), safeAnnotations(spec.ExportedAnnotations)
	missing := func(all, kept map[string]string) []string {
		return model.Filter(slices.Sorted(maps.Keys(all)), func(key string) bool { _, ok := kept[key]; return !ok })
	}
	return append(missing(spec.ExportedLabels, labels), missing(spec.ExportedAnnotations, annotations)...)
}

func safeLabels(labels map[string]string) map[string]string {
	return dropInvalid(copyfilter.Copy(labels), validLabel)
}

func safeAnnotations(annotations map[string]string) map[string]string {
	return dropInvalid(copyfilter.Copy(annotations), validAnnotation)
}

func dropInvalid(values map[string]string, valid func(key, value string) bool) map[string]string {
	maps.DeleteFunc(values, func(key, value string) bool { return !valid(key, value) })
	if len(values) == 0 {
		return nil
	}
	return values
}

// podSlices returns the Service's own endpoints. What was imported, by Patchbay
// or by another multi-cluster tool, is never published again.
func podSlices(in Inputs, definition *v1alpha1.Definition) []*Slice {
	var own []*Slice
	for _, source := range in.Slices {
		_, imported := source.Labels[mcs.LabelSourceCluster]
		_, ours := source.Labels[v1alpha1.LabelSourceCluster]
		_, recalled := source.Annotations[v1alpha1.AnnotationOrigin]
		if imported || ours || recalled || source.AddressType == discoveryv1.AddressTypeFQDN {
			continue
		}
		slice := newSlice(definition, "pods/"+source.Name, source.AddressType)
		slice.Endpoints, _ = validEndpoints(source.Endpoints, source.AddressType, nil)
		for _, port := range definition.Ports {
			for _, target := range source.Ports {
				if ptr.Deref(target.Name, "") == port.Name && ptr.Deref(target.Protocol, corev1.ProtocolTCP) == port.Protocol && validPortNumber(ptr.Deref(target.Port, 0)) {
					slice.Ports = append(slice.Ports, portTo(port, *target.Port))
				}
			}
		}
		own = append(own, slice)
	}
	sortSlices(own)
	return own
}

func intersect[T comparable](items, allowed []T) []T {
	return model.Filter(items, func(item T) bool { return slices.Contains(allowed, item) })
}
