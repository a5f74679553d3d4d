package model_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// offer is what one cluster brings to a shared Service.
type offer struct {
	*site
	routes
	// meta is the export's, or the global Service's.
	meta     metav1.ObjectMeta
	headless bool
}

func (s *site) allows(namespace, unless string) bool {
	return find[*corev1.Namespace](s, "", namespace).Labels[unless] == ""
}

// offer returns nil unless the cluster's users ask to share the Service in that mode.
func (s *site) offer(mode v1alpha1.Mode, namespace, name string, toPeer bool) *offer {
	service := find[*corev1.Service](s, namespace, name)
	if service == nil || service.Spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	o := &offer{site: s, routes: s.ownRoutes(service), meta: service.ObjectMeta, headless: isHeadless(service)}
	global := service.Annotations[v1alpha1.AnnotationGlobal] != ""
	if mode == v1alpha1.ModeGlobal {
		return map[bool]*offer{true: o}[global]
	}
	export := find[*mcs.ServiceExport](s, namespace, name)
	if export == nil {
		return nil
	}
	if o.meta = export.ObjectMeta; !toPeer || export.Annotations[v1alpha1.AnnotationReach] == "" {
		return o
	}
	reachable := service.Spec.Type == corev1.ServiceTypeNodePort && !global && len(o.addresses) > 0
	o.routes = routesOf(service.Spec.Ports, nil)
	if reachable {
		o.addresses = []string{s.nodeAddress()}
		for _, port := range service.Spec.Ports {
			o.ports[port.Port] = []string{fmt.Sprint(s.nodeAddress(), ":", port.NodePort)}
		}
	}
	return o
}

// offers returns a cluster's own offer and those that reach it from peers, and expects the records of both.
func (w *world) offers(e expectation, s *site, mode v1alpha1.Mode, namespace, name string) (own *offer, remote []*offer) {
	if own = s.offer(mode, namespace, name, false); own != nil && s.allows(namespace, noExport) {
		e.set(fmt.Sprintf("published %s %s/%s", mode, namespace, name), "exists")
	}
	for _, other := range w.sites {
		if o := other.offer(mode, namespace, name, true); o != nil && w.peers(s, other) && other.allows(namespace, noExport) && s.allows(namespace, noImport) {
			remote = append(remote, o)
			e.set(fmt.Sprintf("received %s %s/%s from %s", mode, namespace, name, other.Name), "exists")
		}
	}
	return own, remote
}

func (w *world) expectImport(e expectation, s *site, namespace, name string) {
	own, offers := w.offers(e, s, v1alpha1.ModeExport, namespace, name)
	if own != nil && s.allows(namespace, noExport) {
		offers = append(offers, own)
	}
	if find[*mcs.ServiceImport](s, namespace, name) != nil {
		return
	}
	merged := spread(s, preferenceIn(own, offers), portsOf(offers), offers)
	// While exports disagree on being headless, the import keeps whichever type it had.
	for _, o := range offers {
		e["import "+namespace+"/"+name] = append(e["import "+namespace+"/"+name], merged.describe(o.headless))
	}
}

func (w *world) expectGlobal(e expectation, s *site, namespace, name string) {
	own, remote := w.offers(e, s, v1alpha1.ModeGlobal, namespace, name)
	subject, service := "Service "+namespace+"/"+name, find[*corev1.Service](s, namespace, name)
	local, definers := own, append(slices.Clone(remote), own)
	if service == nil {
		// A delegate, which local slices of that name serve too.
		everyPort := routesOf([]corev1.ServicePort{httpPort, metricsPort}, s.backing(namespace, name))
		local, definers = &offer{site: s, routes: everyPort}, remote
	} else if own == nil {
		return
	}
	numbers := portsOf(definers)
	if service != nil {
		numbers = portsOf([]*offer{own})
	}
	merged := spread(s, preferenceIn(own, definers), numbers, append(slices.Clone(remote), local))
	// Local endpoints are Kubernetes's, and cannot be withheld.
	for _, number := range numbers {
		merged.ports[number] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(merged.ports[number], local.ports[number]))))
	}
	if service != nil {
		e.set(subject, describe(service, merged))
		return
	}
	for _, o := range remote {
		e[subject] = append(e[subject], merged.describe(o.headless))
	}
}

func portsOf(offers []*offer) (numbers []int32) {
	for _, o := range offers {
		for number := range o.ports {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

type preference struct {
	tiers    []string
	minReady int
}

// preferenceIn takes each value from the cluster's own offer, or else from the oldest that has one.
func preferenceIn(own *offer, offers []*offer) preference {
	offers = slices.SortedFunc(slices.Values(offers), func(a, b *offer) int {
		return cmp.Or(a.meta.CreationTimestamp.Compare(b.meta.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	value := func(key, otherwise string) string {
		for _, o := range append([]*offer{own}, offers...) {
			if o != nil && o.meta.Annotations[key] != "" {
				return o.meta.Annotations[key]
			}
		}
		return otherwise
	}
	minReady, _ := strconv.Atoi(value(v1alpha1.AnnotationMinReady, "1"))
	return preference{strings.Split(value(v1alpha1.AnnotationPrefer, "*"), ","), minReady}
}

func (p preference) tierOf(o *offer, here *site) string {
	for _, tier := range p.tiers {
		if tier == o.Name || tier == "local" && o.site == here {
			return tier
		}
	}
	return "*"
}

// spread fills each port tier by tier, and turns to drained peers only if nothing else is ready.
func spread(here *site, p preference, numbers []int32, offers []*offer) routes {
	r := routes{ports: map[int32][]string{}}
	for _, o := range offers {
		r.addresses = append(r.addresses, o.addresses...)
	}
	fill := func(number int32, drained bool) (backends []string) {
		for _, tier := range p.tiers {
			if len(backends) >= p.minReady {
				break
			}
			for _, o := range offers {
				if p.tierOf(o, here) == tier && drained == (o.site != here && o.drained()) {
					backends = append(backends, o.ports[number]...)
				}
			}
		}
		return backends
	}
	for _, number := range numbers {
		if r.ports[number] = fill(number, false); len(r.ports[number]) == 0 {
			r.ports[number] = fill(number, true)
		}
	}
	return r
}
