package uninstall

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	targets "patchbay.dev/patchbay/internal/feature/lattice/derive"
	ports "patchbay.dev/patchbay/internal/feature/ports/derive"
	"patchbay.dev/patchbay/internal/setup/install"
)

// findChanges finds what Patchbay wrote on objects that are not its own.
func (u *Uninstaller) findChanges(ctx context.Context) ([]action, error) {
	actions, err := u.findServiceChanges(ctx)
	if err != nil {
		return nil, err
	}
	exports, err := list(ctx, u.Client, &mcs.ServiceExportList{}, func(export *mcs.ServiceExport) bool {
		reported := slices.ContainsFunc(export.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager == v1alpha1.Manager && entry.Subresource == "status"
		})
		return reported && len(export.Status.Conditions) > 0 && !u.Exports && !u.MCSCRDs
	})
	if err != nil {
		return nil, err
	}
	for _, export := range exports {
		actions = append(actions, u.statusPatch("the conditions of ", export, types.MergePatchType, `{"status":{"conditions":null}}`))
	}

	pods, err := u.gatedPods(ctx)
	if err != nil {
		return nil, err
	}
	open := fmt.Sprintf(`{"status":{"conditions":[{"type":%q,"status":"True","reason":"Uninstalled","message":"Patchbay has been removed"}]}}`, v1alpha1.LatticeReadinessGate)
	for _, pod := range pods {
		if !slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
			return condition.Type == v1alpha1.LatticeReadinessGate && condition.Status == corev1.ConditionTrue
		}) {
			actions = append(actions, u.statusPatch("the closed readiness gate of ", pod, types.StrategicMergePatchType, open))
		}
	}
	return actions, nil
}

func (u *Uninstaller) findServiceChanges(ctx context.Context) ([]action, error) {
	services, err := list(ctx, u.Client, &corev1.ServiceList{}, func(service *corev1.Service) bool { return !generated(service) })
	var actions []action
	for _, service := range services {
		if len(ports.Managers(service)) > 0 {
			actions = append(actions, action{"the attached ports of " + install.Describe(service), func(ctx context.Context) error {
				return client.IgnoreNotFound(u.detach(ctx, client.ObjectKeyFromObject(service)))
			}})
		}
		// The garbage collector would delete a Service that a user has taken over, along with its first owner.
		for _, owner := range service.OwnerReferences {
			if strings.HasPrefix(owner.APIVersion, v1alpha1.GroupVersion.Group+"/") {
				patch := fmt.Appendf(nil, `{"metadata":{"ownerReferences":[{"$patch":"delete","uid":%q}]}}`, owner.UID)
				actions = append(actions, action{"the owner reference of " + install.Describe(service), func(ctx context.Context) error {
					return client.IgnoreNotFound(u.Client.Patch(ctx, service, client.RawPatch(types.StrategicMergePatchType, patch)))
				}})
			}
		}
	}
	return actions, err
}

func (u *Uninstaller) statusPatch(what string, object client.Object, kind types.PatchType, patch string) action {
	return action{what + install.Describe(object), func(ctx context.Context) error {
		return client.IgnoreNotFound(u.Client.Status().Patch(ctx, object, client.RawPatch(kind, []byte(patch))))
	}}
}

func (u *Uninstaller) gatedPods(ctx context.Context) ([]*corev1.Pod, error) {
	return list(ctx, u.Client, &corev1.PodList{}, targets.Gated)
}

// detach removes a Service's attached ports by the controller's own rules, one write at a time.
func (u *Uninstaller) detach(ctx context.Context, key client.ObjectKey) error {
	for {
		var service corev1.Service
		if err := u.Client.Get(ctx, key, &service); err != nil {
			return err
		}
		var err error
		switch result := ports.Ports(&service, nil); {
		case result.NeedsRelease:
			if service.ManagedFields, err = ports.ReleaseTakenPorts(&service); err == nil {
				err = u.Client.Update(ctx, &service)
			}
		case len(result.Changes) > 0:
			nothing := corev1apply.Service(key.Name, key.Namespace).WithUID(service.UID).WithResourceVersion(service.ResourceVersion)
			err = u.Client.Apply(ctx, nothing, client.FieldOwner(result.Changes[0].Manager))
		default:
			if managers := ports.Managers(&service); len(managers) > 0 {
				u.Log.Warn("Service %s keeps the ports from %s, since it has no other", key, strings.Join(managers, ", "))
			}
			return nil
		}
		if err != nil && !apierrors.IsConflict(err) {
			return err
		}
	}
}
