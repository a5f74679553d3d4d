package model_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

// These actions are of what surrounds Patchbay: the cloud, the host's Pods, and a peer that misbehaves.

func (s *scenario) editTargetGroup(c *cluster) string {
	if c != s.west {
		return ""
	}
	group := &v1alpha1.LatticeTargetGroup{ObjectMeta: harness.Meta(cloud, pick(s, "a", "b"))}
	switch {
	case s.oneIn(2):
		slice := s.newSlice(c, cloud, "web", pick(s, "a", "b"), s.rng.IntN(3), 0)
		c.apply(slice)
		return fmt.Sprint(slice.Name, " ", readyAddresses(slice))
	case s.oneIn(3):
		c.deleteUserObject(group)
		return "delete " + group.Name
	}
	group.Spec = v1alpha1.LatticeTargetGroupSpec{ServiceName: "web", Port: new(intstr.FromString(httpPort.Name)), VPCID: "vpc-0123456789abcdef0"}
	c.apply(group)
	return group.Name
}

// toggleHostPod starts or ends the host's Pod at one of the tenant's addresses. The VirtualCluster in spare allows no others.
func (s *scenario) toggleHostPod(c *cluster) string {
	var addresses []string
	for _, slice := range userObjectsIn[*discoveryv1.EndpointSlice](s.north, tenant) {
		addresses = append(addresses, readyAddresses(slice)...)
	}
	if c != s.east {
		return ""
	}
	address := pick(s, addresses...)
	pod := harness.Pod(spare, address, map[string]string{hostLabel: "true"}, address)
	if c.Has(emptyWithName(pod))() == nil {
		c.Remove(s.t, pod)
		return "end " + address
	}
	c.Add(s.t, pod)
	return "start " + address
}

// publishJunk puts a slice in the outbox that claims to be a steady Service's, and that peers must refuse.
func (s *scenario) publishJunk(c *cluster) string {
	junk := s.newSlice(c, outbox, "junk", pick(s, "a", "b"), 1, 0)
	junk.Labels[v1alpha1.LabelSourceCluster] = pick(s, c.Name, "nowhere")
	junk.Annotations = map[string]string{
		v1alpha1.AnnotationSourceNamespace: steady, v1alpha1.AnnotationSourceName: pick(s, "both", "../both"),
		v1alpha1.AnnotationMode: string(v1alpha1.ModeExport), v1alpha1.AnnotationPortMap: pick(s, "[", `[{"port":-1}]`),
	}
	// Neither matters while the outbox is being deleted.
	_ = c.Delete(s.t.Context(), junk)
	_ = c.Create(s.t.Context(), junk)
	return fmt.Sprint(junk.Annotations)
}

// setBalancerAddress stands in for the load balancer of a shared Service.
func (c *cluster) setBalancerAddress(service *corev1.Service) {
	patch := fmt.Appendf(nil, `{"status":{"loadBalancer":{"ingress":[{"ip":%q}]}}}`, c.balancerAddress())
	harness.Eventually(c.t, func() error {
		return c.Status().Patch(c.t.Context(), emptyWithName(service), client.RawPatch(types.MergePatchType, patch))
	})
}

// dropManagedFields stands in for a backup tool.
func (s *scenario) dropManagedFields(c *cluster) string {
	for _, namespace := range []string{shop, depot, apps, data} {
		for _, written := range userObjectsIn[*corev1.Service](c, namespace) {
			live := emptyWithName(written)
			if c.Reload(live) == nil && live.GetAnnotations()[v1alpha1.AnnotationTakenOver] != "" && len(live.GetManagedFields()) > 0 {
				c.DropManagedFields(s.t, live)
				return idOf(live).String()
			}
		}
	}
	return ""
}
