package coredns

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	rbacapply "k8s.io/client-go/applyconfigurations/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/setup/install"
	"patchbay.dev/patchbay/internal/setup/progress"
)

// Role names the ClusterRole and the binding that let CoreDNS read ServiceImports.
// They are apart from system:coredns, which cluster upgrades overwrite, and
// from the chart, whose removal must not break the cluster's DNS.
const Role = "patchbay-coredns"

// annotationRollout on the Pod template rolls CoreDNS when it is set, and again
// when it is removed. A reload can take two minutes and reports to no one.
const annotationRollout = "patchbay.dev/multicluster"

const rollbackTimeout = 30 * time.Second

// Enable makes the cluster's CoreDNS answer for the zone. The Corefile goes
// last: with it and without the CRD or the role, no new CoreDNS Pod gets ready.
func Enable(ctx context.Context, c client.Client, log progress.Log, await bool) error {
	s, err := Inspect(ctx, c)
	if err != nil {
		return err
	}
	if err := s.Editable(); err != nil {
		return err
	}
	if _, err := c.RESTMapper().RESTMapping(schema.GroupKind{Group: mcs.GroupName, Kind: "ServiceImport"}, "v1alpha1"); err != nil {
		return fmt.Errorf("CoreDNS reads ServiceImport v1alpha1, which this cluster must serve first: %w", err)
	}
	if err := s.authorize(ctx, c); err != nil {
		return fmt.Errorf("letting CoreDNS read ServiceImports: %w", err)
	}
	log.Done("CoreDNS may read ServiceImports")

	wasOn := s.Multicluster()
	if wasOn && !s.Marked() {
		log.Done("the Corefile already has %s", Zone)
		return nil
	}
	if err := s.rewrite(ctx, c, addZone, true); err != nil {
		return err
	}
	log.Done("the Corefile has %s", Zone)
	if !await {
		return nil
	}
	if err = install.AwaitDeployment(ctx, c, stock, log); err == nil || wasOn {
		return err
	}
	// The old Pods still answer, but would soon load the same Corefile.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollbackTimeout)
	defer cancel()
	if undone := Disable(ctx, c, log, false); undone != nil {
		return errors.Join(err, fmt.Errorf("restoring the Corefile: %w", undone))
	}
	return fmt.Errorf("%w; the Corefile is back as it was", err)
}

// Disable undoes Enable's change to the Corefile. It leaves the Role, which
// CoreDNS needs until its last old Pod has gone.
func Disable(ctx context.Context, c client.Client, log progress.Log, await bool) error {
	s, err := Inspect(ctx, c)
	if err != nil {
		return err
	}
	if err := s.rewrite(ctx, c, removeZone, false); err != nil {
		return err
	}
	log.Done("Patchbay's lines are out of the Corefile")
	if !await {
		return nil
	}
	return install.AwaitDeployment(ctx, c, stock, log)
}

func (s *Server) rewrite(ctx context.Context, c client.Client, edit func(string) (string, error), on bool) error {
	edited, err := edit(s.Corefile)
	if err != nil {
		return fmt.Errorf("take %s out of the Corefile in ConfigMap %s by hand: %w", Zone, stock, err)
	}
	deployment := s.deployment.DeepCopy()
	if edited != s.Corefile {
		config := s.config.DeepCopy()
		config.Data[corefileKey] = edited
		if err := c.Patch(ctx, config, client.MergeFromWithOptions(&s.config, client.MergeFromWithOptimisticLock{})); err != nil {
			return fmt.Errorf("writing the Corefile: %w", err)
		}
		if on {
			// A cluster upgrade may reset the Corefile and keep the annotation, so its value must be new.
			metav1.SetMetaDataAnnotation(&deployment.Spec.Template.ObjectMeta, annotationRollout, config.ResourceVersion)
		}
	}
	if !on {
		delete(deployment.Spec.Template.Annotations, annotationRollout)
	}
	if maps.Equal(deployment.Spec.Template.Annotations, s.deployment.Spec.Template.Annotations) {
		return nil
	}
	if err := c.Patch(ctx, deployment, client.StrategicMergeFrom(&s.deployment)); err != nil {
		return fmt.Errorf("restarting CoreDNS: %w", err)
	}
	return nil
}

// authorize returns once the API server itself says that CoreDNS may watch ServiceImports.
func (s *Server) authorize(ctx context.Context, c client.Client) error {
	account := cmp.Or(s.deployment.Spec.Template.Spec.ServiceAccountName, "default")
	labels := map[string]string{v1alpha1.LabelManagedBy: v1alpha1.Manager}
	for _, object := range []runtime.ApplyConfiguration{
		rbacapply.ClusterRole(Role).WithLabels(labels).
			WithRules(rbacapply.PolicyRule().WithAPIGroups(mcs.GroupName).WithResources("serviceimports").WithVerbs("list", "watch")),
		rbacapply.ClusterRoleBinding(Role).WithLabels(labels).
			WithRoleRef(rbacapply.RoleRef().WithAPIGroup("rbac.authorization.k8s.io").WithKind("ClusterRole").WithName(Role)).
			WithSubjects(rbacapply.Subject().WithKind("ServiceAccount").WithNamespace(stock.Namespace).WithName(account)),
	} {
		if err := c.Apply(ctx, object, client.FieldOwner(v1alpha1.Manager), client.ForceOwnership); err != nil {
			return err
		}
	}
	return wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + stock.Namespace + ":" + account,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Group: mcs.GroupName, Resource: "serviceimports", Verb: "watch"},
		}}
		err := c.Create(ctx, review)
		return review.Status.Allowed, err
	})
}
