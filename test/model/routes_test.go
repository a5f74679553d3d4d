package model_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
)

// routes is where a Service's traffic goes. Expected and actual Services are both reduced to it for comparison.
type routes struct {
	// ports has the ready ADDRESS:PORT behind each port number.
	ports map[int32][]string
	// addresses are all the ready addresses, whatever their ports. A headless Service's name resolves to them.
	addresses []string
}

// routesOf joins a Service's ports to its slices' by name, as kube-proxy does.
func routesOf(ports []corev1.ServicePort, backing []*discoveryv1.EndpointSlice) routes {
	r := routes{ports: map[int32][]string{}}
	for _, port := range ports {
		r.ports[port.Port] = nil
	}
	for _, slice := range backing {
		for _, address := range readyAddresses(slice) {
			r.addresses = append(r.addresses, address)
			for _, port := range ports {
				sameName := func(p discoveryv1.EndpointPort) bool { return *p.Name == port.Name && *p.Protocol == port.Protocol }
				if i := slices.IndexFunc(slice.Ports, sameName); i >= 0 {
					r.ports[port.Port] = append(r.ports[port.Port], fmt.Sprint(address, ":", *slice.Ports[i].Port))
				}
			}
		}
	}
	return r
}

// only returns the routes to the addresses that keep accepts.
func (r routes) only(keep func(address string) bool) routes {
	kept := routes{ports: map[int32][]string{}}
	kept.addresses = slices.DeleteFunc(slices.Clone(r.addresses), func(address string) bool { return !keep(address) })
	for number, backends := range r.ports {
		kept.ports[number] = slices.DeleteFunc(slices.Clone(backends), func(backend string) bool {
			return !keep(backend[:strings.LastIndex(backend, ":")])
		})
	}
	return kept
}

func (r routes) describe(headless bool) string {
	if headless {
		return fmt.Sprint("headless ", slices.Sorted(maps.Keys(r.ports)), slices.Sorted(slices.Values(r.addresses)))
	}
	var parts []string
	for _, number := range slices.Sorted(maps.Keys(r.ports)) {
		parts = append(parts, fmt.Sprint(number, "=", slices.Sorted(slices.Values(r.ports[number]))))
	}
	return strings.Join(parts, " ")
}

// describe summarizes a Service as a client would see it.
func describe(service *corev1.Service, r routes) string {
	if service.Spec.Type == corev1.ServiceTypeExternalName {
		return "an alias of " + service.Spec.ExternalName
	}
	if len(service.Spec.Selector) > 0 {
		return fmt.Sprint(r.describe(false), " of ", service.Spec.Selector)
	}
	return r.describe(isHeadless(service))
}

func readyAddresses(slice *discoveryv1.EndpointSlice) (addresses []string) {
	for _, endpoint := range slice.Endpoints {
		if ready := endpoint.Conditions.Ready; ready == nil || *ready {
			addresses = append(addresses, endpoint.Addresses[0])
		}
	}
	return addresses
}

func slicesWithLabel(list []*discoveryv1.EndpointSlice, namespace, label, value string) []*discoveryv1.EndpointSlice {
	return slices.DeleteFunc(slices.Clone(list), func(slice *discoveryv1.EndpointSlice) bool {
		return slice.Namespace != namespace || slice.Labels[label] != value
	})
}

func isHeadless(service *corev1.Service) bool { return service.Spec.ClusterIP == corev1.ClusterIPNone }

func portNumbers(service *corev1.Service) (numbers []int32) {
	for _, port := range service.Spec.Ports {
		numbers = append(numbers, port.Port)
	}
	return numbers
}
