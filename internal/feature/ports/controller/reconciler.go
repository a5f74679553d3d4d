package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/ports/derive"
	"patchbay.dev/patchbay/internal/feature/ports/inputs"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

type reconciler struct {
	cache, uncached client.Reader
	writer          *apply.Writer
	pacer           *pacer
}

func (r *reconciler) pass(ctx context.Context, service client.ObjectKey) (outcome report.Outcome) {
	in, err := inputs.Gather(ctx, r.cache, service)
	if err != nil {
		return report.Outcome{Err: err}
	}
	want := derive.Ports(in.Service, in.Attachments)
	allowed := func(change derive.Change) bool { return r.pacer.allows(service, change) }
	if want.NeedsRelease || slices.ContainsFunc(want.Changes, allowed) {
		// Someone else owns the Service. The cache is enough to see that a write is needed, but the write itself must
		// be computed from a live read.
		in, err = inputs.Gather(ctx, r.uncached, service)
		if err != nil {
			return report.Outcome{Err: err}
		}
		outcome.Wrote(r.prepare(ctx, &in))
		if !outcome.Writes.Succeeded() {
			return outcome
		}
		outcome.Wrote(r.writePorts(ctx, &in))
		if outcome.Writes.Has(apply.Stale) {
			return outcome
		}
		want = derive.Ports(in.Service, in.Attachments)
	}
	problems, lookAgain := r.pacer.review(service, want.Changes)
	outcome.LookAgain = lookAgain
	for _, result := range want.Outcomes {
		manager := derive.FieldManager(result.Attachment.Name)
		pending := slices.ContainsFunc(want.Changes, func(c derive.Change) bool { return c.Manager == manager })
		r.finishAttachment(ctx, &outcome, result, pending, problems[manager])
	}
	return outcome
}

// prepare adds the attachments' finalizers, and releases ports that another manager has taken. It updates in with the
// results.
func (r *reconciler) prepare(ctx context.Context, in *inputs.Inputs) (writes apply.Writes) {
	for i, attachment := range in.Attachments {
		if attachment.DeletionTimestamp != nil {
			continue
		}
		next, written := apply.Finalizer(ctx, r.writer, attachment, true)
		in.Attachments[i], writes = next, append(writes, written...)
		if !written.Succeeded() {
			return writes
		}
	}
	if !derive.Ports(in.Service, in.Attachments).NeedsRelease {
		return writes
	}
	entries, err := derive.ReleaseTakenPorts(in.Service)
	if err != nil {
		return append(writes, apply.NotAttempted(err)...)
	}
	next, written := r.writer.ManagedFields(ctx, in.Service, entries)
	in.Service = cmp.Or(next, in.Service)
	return append(writes, written.For(kube.Objects(in.Attachments)...)...)
}

// writePorts makes the changes that the pacer allows, one by one. It updates in with the results.
func (r *reconciler) writePorts(ctx context.Context, in *inputs.Inputs) (writes apply.Writes) {
	// A field manager may need two writes: one to release ports that another needs, and one to set its own.
	steps := map[string]int{}
	for {
		changes := derive.Ports(in.Service, in.Attachments).Changes
		i := slices.IndexFunc(changes, func(c derive.Change) bool { return steps[c.Manager] < 2 && r.pacer.allows(in.Key, c) })
		if i < 0 {
			return writes
		}
		change := changes[i]
		steps[change.Manager]++
		next, written := r.writer.Ports(ctx, in.Service, change.Manager, change.Ports)
		// The pacer decides when to try again, and puts a refusal in the attachment's status.
		writes = append(writes, written.AsHandled()...)
		if written.Has(apply.Stale) {
			return writes
		}
		if err := written.Err(); err != nil {
			log.FromContext(ctx).Error(err, "could not write ports", "manager", change.Manager)
		}
		in.Service = cmp.Or(next, in.Service)
		r.pacer.record(in.Key, change, refusalProblems(written, in.Key.Name))
	}
}

// refusalProblems says why a write of ports failed. Only the API server knows the
// cluster's range of node ports, and which are free, so its words are passed on.
func refusalProblems(writes apply.Writes, service string) []model.Problem {
	status, ok := errors.AsType[*apierrors.StatusError](writes.Err())
	if !ok || !apierrors.IsInvalid(status) || status.ErrStatus.Details == nil {
		return report.Failures(writes)
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		if strings.HasSuffix(cause.Field, ".nodePort") {
			return []model.Problem{model.Stalled(v1alpha1.ReasonNodePortRefused,
				"Service %s cannot have this node port (%s); choose a free number in the cluster's node port range, "+
					"or leave out nodePort and nodePortFollowsPort",
				service, cause.Message)}
		}
	}
	return []model.Problem{model.Stalled(v1alpha1.ReasonWriteFailed, "the API server refused the ports: %v", status)}
}
