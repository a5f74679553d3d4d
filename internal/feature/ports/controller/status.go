package controller

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/ports/derive"
	"patchbay.dev/patchbay/internal/feature/ports/inputs"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

// report writes an attachment's status, or lets it go if it is deleted and its ports are gone.
func (r *reconciler) report(ctx context.Context, outcome derive.Outcome, pending []derive.Change, troubles map[string][]model.Problem) error {
	attachment, manager := outcome.Attachment, derive.Manager(outcome.Attachment.Name)
	others, err := inputs.FormerServices(ctx, r.cache, attachment)
	if err != nil {
		return err
	}
	deleted := attachment.DeletionTimestamp != nil
	if deleted && outcome.Service == nil && len(others) == 0 {
		_, err := apply.Finalizer(ctx, r.writer, attachment, false)
		return err
	}
	if len(troubles[manager]) == 0 && slices.ContainsFunc(pending, func(c derive.Change) bool { return c.Manager == manager }) {
		return apply.ErrStale // A change is neither made nor held up, so there is nothing to say yet.
	}
	if !deleted {
		// Ports that came back with a restored Service were attached without one.
		if attachment, err = apply.Finalizer(ctx, r.writer, attachment, true); err != nil {
			return err
		}
	}
	problems := slices.Concat(troubles[manager], outcome.Problems)
	for _, name := range others {
		problems = append(problems, model.Waiting(v1alpha1.ReasonDetaching,
			"the ports are still to be removed from Service %s; if they are its only ports, give it another or delete it", name))
	}
	return apply.Status(ctx, r.writer, attachment, func(next *v1alpha1.PortAttachment) {
		next.Status.ObservedGeneration, next.Status.Service = next.Generation, outcome.Service
		report.Ready(&next.Status.Conditions, next.Generation, "the ports are attached to Service "+next.Spec.ServiceName, problems...)
	})
}

// refusal says why a write of ports failed. Only the API server knows the
// cluster's range of node ports, and which are free, so its words are passed on.
func refusal(err error, service string) []model.Problem {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(status) || status.ErrStatus.Details == nil {
		return report.Failed(err)
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		if strings.HasSuffix(cause.Field, ".nodePort") {
			return []model.Problem{model.Stalled(v1alpha1.ReasonNodePortRefused,
				"Service %s cannot have this node port (%s); choose a free number in the cluster's node port range, or leave out nodePort and nodePortFollowsPort",
				service, cause.Message)}
		}
	}
	return []model.Problem{model.Stalled(v1alpha1.ReasonWriteFailed, "the API server refused the ports: %v", status)}
}
