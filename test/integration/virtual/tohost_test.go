package virtual_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

var allTypes = []corev1.ServiceType{corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort, corev1.ServiceTypeClusterIP}

func TestServicesWithTheSameNameKeepTheirOwnPods(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.start()
	other := env.Namespace(t)
	for ns, address := range map[string]string{f.ns: "10.1.0.1", other: "10.1.0.2"} {
		web := f.loadBalancer("web")
		web.Namespace, web.Spec.Selector = ns, map[string]string{"app": "web"}
		web.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
		onHost := harness.Pod(f.ns, "web-"+ns, map[string]string{"cluster": "tenant", "app": "web"}, address)
		onHost.Spec.NodeName = "host-node"
		host.Add(t, onHost)
		tenant.Add(t, web, harness.Pod(ns, "web", web.Spec.Selector, address))

		hostService := f.hostServiceFor(web)
		f.waitFor(host.HasAddresses(f.ns, hostService.Name, address), statusCopied(web, hostService))
		endpoint := listSlices(t, host, hostService)[0].Endpoints[0]
		harness.Must(t, equal("node and Pod", []string{*endpoint.NodeName, endpoint.TargetRef.Name},
			[]string{"host-node", onHost.Name}))
		source := []string{
			hostService.Annotations[v1alpha1.AnnotationSourceNamespace],
			hostService.Annotations[v1alpha1.AnnotationSourceName],
		}
		harness.Must(t, equal("source", source, []string{ns, "web"}))
		if hostService.Spec.Selector != nil ||
			hostService.Spec.ExternalTrafficPolicy != corev1.ServiceExternalTrafficPolicyLocal ||
			len(web.Finalizers) > 0 {
			t.Errorf("want no selector, the Local policy and no finalizer in the tenant; got %+v and %v",
				hostService.Spec, web.Finalizers)
		}
	}
	f.waitFor(fieldEquals(host, f.cluster, func() int32 { return f.cluster.Status.ServicesToHost }, 2))
}

func TestEditsAreSyncedAndAllocationsAreKept(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.toHost.AllowedAnnotations = []string{"example.com/*"}
	f.start()
	web := f.loadBalancer("web")
	web.Annotations["example.com/old"] = "1"
	web.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
	hostService := f.createAndSync(web)
	want := *hostService.Spec.DeepCopy()
	host.Edit(t, hostService, func() { hostService.Annotations["host.example/note"] = "kept" })

	change := func(spec *corev1.ServiceSpec) {
		spec.Ports[0].Name, spec.Ports[0].TargetPort, spec.Ports[0].AppProtocol = "web", intstr.FromString("web"), new("http")
		spec.SessionAffinity = corev1.ServiceAffinityClientIP
		spec.SessionAffinityConfig = &corev1.SessionAffinityConfig{
			ClientIP: &corev1.ClientIPConfig{TimeoutSeconds: new(int32(60))},
		}
		spec.LoadBalancerSourceRanges = []string{"192.0.2.0/24"}
		spec.PublishNotReadyAddresses, spec.AllocateLoadBalancerNodePorts = true, new(false)
		spec.InternalTrafficPolicy = new(corev1.ServiceInternalTrafficPolicyLocal)
		spec.TrafficDistribution = new(corev1.ServiceTrafficDistributionPreferSameZone)
		spec.Ports = append(spec.Ports,
			corev1.ServicePort{Name: "dns", Protocol: corev1.ProtocolUDP, Port: 53, TargetPort: intstr.FromInt32(53)})
	}
	tenant.Edit(t, web, func() {
		change(&web.Spec)
		web.Annotations = map[string]string{"example.com/new": "2"}
	})
	change(&want)
	f.waitFor(fieldEquals(host, hostService, func() corev1.ServiceSpec { return hostService.Spec }, want))
	a := hostService.Annotations
	harness.Must(t, equal("annotations", []string{a["example.com/old"], a["example.com/new"], a["host.example/note"]},
		[]string{"", "2", "kept"}))
}

func TestEveryChangeOfType(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.toHost.Types, f.toHost.LoadBalancerClass = allTypes, manual
	f.start()
	web := f.loadBalancer("web")
	hostService := f.createAndSync(web, "10.9.0.1")
	uid, clusterIP := hostService.UID, hostService.Spec.ClusterIP
	lb, nodePort, plain := allTypes[0], allTypes[1], allTypes[2]
	for _, next := range []corev1.ServiceType{nodePort, plain, lb, plain, nodePort, lb} {
		before := hostService.Spec.Ports[0].NodePort
		tenant.Edit(t, web, func() { web.Spec.Type = next })
		f.waitFor(fieldEquals(host, hostService, func() corev1.ServiceType { return hostService.Spec.Type }, next))
		if hostService.UID != uid || hostService.Spec.ClusterIP != clusterIP ||
			before != 0 && next != plain && hostService.Spec.Ports[0].NodePort != before {
			t.Errorf("changing to %s replaced the Service, or changed its IP %s or node port %d: %+v",
				next, clusterIP, before, hostService.Spec)
		}
	}
	tenant.Edit(t, web, func() { web.Spec.Type, web.Spec.ExternalName = corev1.ServiceTypeExternalName, "example.com" })
	f.waitFor(host.Lacks(hostService), noSlices(t, host, hostService))
	tenant.Edit(t, web, func() { web.Spec.Type, web.Spec.ExternalName, web.Spec.ClusterIP = plain, "", corev1.ClusterIPNone })
	f.waitFor(fieldEquals(host, hostService, func() string { return hostService.Spec.ClusterIP }, corev1.ClusterIPNone),
		host.HasAddresses(f.ns, hostService.Name, "10.9.0.1"))
}

func TestHostCopiesAreRepaired(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.start()
	web := f.loadBalancer("web")
	hostService := f.createAndSync(web, "10.9.0.1")

	host.Edit(t, hostService, func() {
		hostService.Spec.Ports[0].Port, hostService.Spec.Selector, hostService.Labels = 81, tenantPodLabels, nil
	})
	f.waitFor(fieldEquals(host, hostService, func() string {
		return fmt.Sprint(hostService.Spec.Ports[0].Port, hostService.Spec.Selector,
			hostService.Labels[v1alpha1.LabelManagedBy])
	}, "80 map[]patchbay.dev"))

	for _, slice := range listSlices(t, host, hostService) {
		host.Remove(t, &slice)
	}
	f.waitFor(host.HasAddresses(f.ns, hostService.Name, "10.9.0.1"))

	old := hostService.UID
	host.Remove(t, hostService)
	f.waitFor(fieldEquals(host, hostService, func() bool { return hostService.UID != old }, true),
		statusCopied(web, hostService), host.HasAddresses(f.ns, hostService.Name, "10.9.0.1"))
}

func TestATakenNameIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.start()
	web := f.loadBalancer("web")
	theirs := harness.Service(f.ns, f.hostServiceFor(web).Name)
	host.Add(t, theirs)
	tenant.Add(t, web, harness.Slice(web, "a", "10.9.0.1"))
	f.waitFor(tenant.HasWarning(web, v1alpha1.ReasonHostRefused, "taken"), noSlices(t, host, theirs))
	version := theirs.ResourceVersion
	f.remove()
	harness.Must(t, fieldEquals(host, theirs, func() string { return theirs.ResourceVersion }, version)())
}

// Kubernetes allocates the lowest node ports last, so no other test is given the ones used here.
func TestPreservedFieldsAndHostRejections(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.toHost.Preserve = []v1alpha1.Preserved{v1alpha1.PreserveNodePort, v1alpha1.PreserveLoadBalancerIP}
	f.start()
	portOwner := harness.Service(f.ns, "squatter")
	portOwner.Spec.Type, portOwner.Spec.Ports[0].NodePort = corev1.ServiceTypeNodePort, 30011
	host.Add(t, portOwner)

	web := f.loadBalancer("web")
	web.Spec.Ports[0].NodePort, web.Spec.HealthCheckNodePort, web.Spec.LoadBalancerIP = 30011, 30012, "192.0.2.7"
	web.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
	tenant.Add(t, web)
	t.Cleanup(func() { tenant.Remove(t, web) })
	f.waitFor(tenant.HasWarning(web, v1alpha1.ReasonHostRefused, "already allocated"),
		f.hasCondition(v1alpha1.ConditionDegraded, v1alpha1.ReasonHostRefused, "/web"))
	f.createAndSync(f.loadBalancer("unaffected"), "10.9.0.1")

	host.Remove(t, portOwner)
	hostService := f.hostServiceFor(web)
	f.waitFor(fieldEquals(host, hostService, func() string {
		return fmt.Sprintf("%d %d %s",
			hostService.Spec.Ports[0].NodePort, hostService.Spec.HealthCheckNodePort, hostService.Spec.LoadBalancerIP)
	}, "30011 30012 192.0.2.7"), f.hasCondition(v1alpha1.ConditionDegraded, "", ""))

	f.edit(func(spec *v1alpha1.VirtualClusterSpec) {
		spec.ToHost.Preserve = []v1alpha1.Preserved{v1alpha1.PreserveClusterIP}
	})
	f.waitFor(fieldEquals(host, hostService, func() string { return hostService.Spec.LoadBalancerIP }, ""))
	outOfRange := f.loadBalancer("out-of-range")
	tenant.Add(t, outOfRange)
	f.waitFor(tenant.HasWarning(outOfRange, v1alpha1.ReasonHostRefused, outOfRange.Spec.ClusterIP))
}

func TestIPFamiliesMayDiffer(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.start()
	dual, ipv6 := f.loadBalancer("dual"), f.loadBalancer("six")
	dual.Spec.IPFamilies = []corev1.IPFamily{corev1.IPv6Protocol, corev1.IPv4Protocol}
	dual.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack)
	ipv6.Spec.IPFamilies = []corev1.IPFamily{corev1.IPv6Protocol}
	for service, address := range map[*corev1.Service]string{dual: "10.9.0.1", ipv6: "fd09::1"} {
		hostService := f.createAndSync(service, address)
		f.waitFor(statusCopied(service, hostService))
		harness.Must(t, equal("families", hostService.Spec.IPFamilies, []corev1.IPFamily{corev1.IPv4Protocol}))
	}
	f.waitFor(tenant.HasWarning(ipv6, v1alpha1.ReasonNoCommonIPFamily, "IPv6"))
	env.Consistently(t, quietPeriod, f.noWrites(host.Settle(t, quietPeriod, f.ns)))
}

// This is the only test whose Nodes have addresses.
func TestNodePortBackends(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.toHost.Backends = v1alpha1.BackendsNodePorts
	f.start()
	inPod := harness.Node(f.ns+"-a", "10.1.0.1")
	machine := harness.Node(f.ns+"-b", "10.9.0.2")
	down := harness.Node(f.ns+"-c", "10.9.0.3")
	down.Status.Conditions[0].Status = corev1.ConditionFalse
	host.Add(t, harness.Pod(f.ns, "vm", tenantPodLabels, "10.1.0.1"))
	web := f.loadBalancer("web")
	slice := harness.Slice(web, "a", "172.16.0.1")
	slice.Endpoints[0].NodeName = &inPod.Name
	tenant.Add(t, inPod, machine, down, web, slice)
	t.Cleanup(func() { tenant.Remove(t, inPod, machine, down) })

	hostService := f.hostServiceFor(web)
	policy := func() corev1.ServiceExternalTrafficPolicy { return hostService.Spec.ExternalTrafficPolicy }
	f.waitFor(host.HasAddresses(f.ns, hostService.Name, "10.1.0.1", "10.9.0.2"))
	harness.Must(t, equal("port", *listSlices(t, host, hostService)[0].Ports[0].Port, web.Spec.Ports[0].NodePort))

	tenant.Edit(t, web, func() { web.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal })
	f.waitFor(host.HasAddresses(f.ns, hostService.Name, "10.1.0.1"),
		fieldEquals(host, hostService, policy, corev1.ServiceExternalTrafficPolicyLocal))

	// This tenant Node is not a Pod in the host, so the Local policy would match no host Node.
	tenant.Edit(t, slice, func() { slice.Endpoints[0].NodeName = &machine.Name })
	f.waitFor(host.HasAddresses(f.ns, hostService.Name, "10.9.0.2"),
		fieldEquals(host, hostService, policy, corev1.ServiceExternalTrafficPolicyCluster))

	tenant.EditStatus(t, machine, func() { machine.Status.Conditions[0].Status = corev1.ConditionFalse })
	f.waitFor(host.HasAddresses(f.ns, hostService.Name))
}

func TestAChangeOfPortsReplacesTheSlice(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.start()
	web := f.loadBalancer("web")
	hostService := f.createAndSync(web, "10.9.0.1")

	// Polling would miss a gap of a few milliseconds, so follow every change to the host's slices.
	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	defer cancel()
	hostSlices := host.Clientset.DiscoveryV1().EndpointSlices(f.ns)
	options := metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + hostService.Name}
	list, err := hostSlices.List(ctx, options)
	harness.Must(t, err)
	current := map[string]discoveryv1.EndpointSlice{}
	for _, slice := range list.Items {
		current[slice.Name] = slice
	}
	options.ResourceVersion = list.ResourceVersion
	watcher, err := hostSlices.Watch(ctx, options)
	harness.Must(t, err)
	defer watcher.Stop()

	source := harness.Slice(web, "a")
	tenant.Edit(t, source, func() { source.Ports[0].Port = new(int32(9090)) })
	hasEndpoints := func(s discoveryv1.EndpointSlice) bool { return len(s.Endpoints) > 0 }
	hasOldPort := func(s discoveryv1.EndpointSlice) bool { return *s.Ports[0].Port != 9090 }
	for event := range watcher.ResultChan() {
		slice, ok := event.Object.(*discoveryv1.EndpointSlice)
		if !ok {
			t.Fatalf("the watch failed: %v; the slices are %v", event.Object, current)
		}
		current[slice.Name] = *slice
		if event.Type == watch.Deleted {
			delete(current, slice.Name)
		}
		got := slices.Collect(maps.Values(current))
		if !slices.ContainsFunc(got, hasEndpoints) {
			t.Fatal("the host Service had no endpoints between the old slice and the new one")
		}
		if !slices.ContainsFunc(got, hasOldPort) {
			harness.Must(t, equal("owner", got[0].OwnerReferences[0].UID, hostService.UID))
			return
		}
	}
	t.Fatalf("the watch ended while a slice still had the old port: %v", current)
}
