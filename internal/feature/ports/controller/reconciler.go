package controller

import (
	"cmp"
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/internal/feature/ports/derive"
	"patchbay.dev/patchbay/internal/feature/ports/inputs"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/report"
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
	if want.NeedsRelease || len(want.Changes) > 0 {
		// The Service is someone else's. The cache can show that it needs a write, but only the API server can show which.
		if in, err = inputs.Gather(ctx, r.uncached, service); err != nil {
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
		manager := derive.Manager(result.Attachment.Name)
		pending := slices.ContainsFunc(want.Changes, func(c derive.Change) bool { return c.Manager == manager })
		r.finishAttachment(ctx, &outcome, result, pending, problems[manager])
	}
	return outcome
}

// prepare adds the attachments' finalizers, and gives up ports that another manager has taken. It keeps in up to date.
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
	return append(writes, written...)
}

// writePorts makes the changes that the pacer allows, one by one. It keeps in up to date.
func (r *reconciler) writePorts(ctx context.Context, in *inputs.Inputs) (writes apply.Writes) {
	// A manager may need two steps: to make way for another, and to take its own ports.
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
		r.pacer.record(in.Key, change, refusal(written, in.Key.Name))
	}
}
