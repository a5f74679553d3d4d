package uninstall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/setup/coredns"
	"patchbay.dev/patchbay/internal/setup/install"
)

// warnings are the consequences that the list of steps does not show.
func (u *Uninstaller) warnings(ctx context.Context) ([]Section, error) {
	objects, err := u.ownKinds(ctx)
	if err != nil {
		return nil, err
	}
	var peers, held []string
	for _, object := range objects {
		if object.Kind == "Peer" {
			peers = append(peers, object.Name)
		}
		if slices.Contains(object.Finalizers, v1alpha1.Finalizer) {
			held = append(held, install.Describe(object))
		}
	}
	gated, gatedErr := u.gatedWorkloads(ctx)
	groups, groupsErr := u.targetGroups(ctx)
	sections := []Section{{"New Pods of these will never be ready, until the readiness gate " + string(v1alpha1.LatticeReadinessGate) + " is out of their template:", gated}}
	var dnsErr error
	if u.Purge {
		var dns []string
		dns, dnsErr = u.dnsLeftovers(ctx)
		sections = append(sections,
			Section{"These peers go on using this cluster's last addresses where they have no others, until 'patchbay leave' is run in each:", peers},
			Section{"A purge cannot reach AWS, so these target groups stay, with their last targets. To have them removed, delete each LatticeTargetGroup first, while the controller runs:", groups},
			Section{"This DNS set-up is not Patchbay's, and stays:", dns})
	} else {
		sections = append(sections,
			Section{"Addresses imported from these peers will go stale, and they will withdraw this cluster's endpoints, unless those are the last:", peers},
			Section{"These target groups will go stale:", groups},
			Section{"Deleting these, or their namespaces, will hang on Patchbay's finalizer until an install or a purge:", held})
	}
	return slices.DeleteFunc(sections, func(s Section) bool { return len(s.Items) == 0 }), errors.Join(gatedErr, groupsErr, dnsErr)
}

func (u *Uninstaller) gatedWorkloads(ctx context.Context) ([]string, error) {
	pods, err := u.gatedPods(ctx)
	var names []string
	for _, pod := range pods {
		if owner := metav1.GetControllerOf(pod); owner != nil {
			names = append(names, fmt.Sprintf("%s %s/%s", owner.Kind, pod.Namespace, owner.Name))
		} else {
			names = append(names, install.Describe(pod))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func (u *Uninstaller) targetGroups(ctx context.Context) ([]string, error) {
	groups, err := list(ctx, u.Client, &v1alpha1.LatticeTargetGroupList{}, func(group *v1alpha1.LatticeTargetGroup) bool {
		return group.Status.ARN != "" || slices.Contains(group.Finalizers, v1alpha1.Finalizer)
	})
	var names []string
	for _, group := range groups {
		// The controller may have died between making a group and recording it.
		arn := cmp.Or(group.Status.ARN, group.Spec.ARN, fmt.Sprintf("any with the tag %s=%s", v1alpha1.LatticeTagUID, group.UID))
		names = append(names, fmt.Sprintf("%s (%s)", arn, install.Describe(group)))
	}
	return names, err
}

func (u *Uninstaller) dnsLeftovers(ctx context.Context) ([]string, error) {
	var leftovers []string
	server, err := coredns.Inspect(ctx, u.Client)
	if err != nil && !errors.Is(err, coredns.ErrAbsent) {
		return nil, err
	}
	if err == nil && server.Multicluster() && !server.Marked() {
		leftovers = append(leftovers, "the Corefile's multicluster line, which needs the MCS CRDs and any ClusterRole "+coredns.Role)
	}
	err = u.Client.Get(ctx, install.DNS, &corev1.Service{})
	if err == nil {
		leftovers = append(leftovers, fmt.Sprintf("any rule that forwards %s to Service %s: remove it", coredns.Zone, install.DNS))
	}
	return leftovers, client.IgnoreNotFound(err)
}
