// Package copyfilter says which labels and annotations may be copied from one
// object to another.
package copyfilter

import (
	"slices"
	"strings"
)

// Keys that say who owns an object: on a copy, that tool would prune or adopt it.
var (
	ownershipKeys = []string{
		"app.kubernetes.io/instance", "app.kubernetes.io/managed-by", "heritage",
		"config.k8s.io/owning-inventory", "kubernetes.io/service-name",
	}
	ownershipDomains = []string{
		"patchbay.dev", "argoproj.io", "fluxcd.io", "helm.sh", "kubectl.kubernetes.io",
		"applyset.kubernetes.io", "config.kubernetes.io", "k14s.io", "cattle.io", "configmanagement.gke.io",
		"configsync.gke.io", "multicluster.kubernetes.io", "endpointslice.kubernetes.io", "endpoints.kubernetes.io",
	}
)

// Keys that make another controller act: provision a load balancer, write a DNS
// record, issue a certificate, or share or stop proxying the Service.
var (
	actingKeys    = []string{"service.kubernetes.io/service-proxy-name", "service.kubernetes.io/headless"}
	actingDomains = []string{
		"service.beta.kubernetes.io", "service.alpha.kubernetes.io", "external-dns.alpha.kubernetes.io",
		"external-dns.kubernetes.io", "k8s.aws", "cloud.google.com", "networking.gke.io", "oraclecloud.com",
		"openstack.org", "hetzner.cloud", "kubernetes.digitalocean.com", "metallb.io", "metallb.universe.tf",
		"kube-vip.io", "purelb.io", "cilium.io", "io.cilium", "admiralty.io", "submariner.io", "skupper.io",
		"mirror.linkerd.io", "tailscale.com", "k3k.io", "vcluster.loft.sh", "service.beta.openshift.io",
		"service.alpha.openshift.io",
	}
)

// Ownership reports whether a key says who owns an object. It is never copied.
func Ownership(key string) bool { return matches(key, ownershipKeys, ownershipDomains) }

// Safe reports whether a key may be copied without an admin's say-so.
func Safe(key string) bool {
	return !Ownership(key) && !matches(key, actingKeys, actingDomains) &&
		!strings.Contains(key, "load-balancer") && !strings.Contains(key, "loadbalancer")
}

// Copy returns the safe entries of a map, or nil if there are none.
func Copy(values map[string]string) map[string]string {
	var kept map[string]string
	for key, value := range values {
		if Safe(key) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}

func matches(key string, keys, domains []string) bool {
	prefix, _, qualified := strings.Cut(key, "/")
	return slices.Contains(keys, key) || qualified && slices.ContainsFunc(domains, func(domain string) bool {
		return prefix == domain || strings.HasSuffix(prefix, "."+domain)
	})
}
