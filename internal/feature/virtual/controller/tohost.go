package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/virtual/derive"
	"patchbay.dev/patchbay/internal/feature/virtual/inputs"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

const (
	// maxNotices bounds the events that one tenant is sent.
	maxNotices = 200
	// addressGrace is how long a refused address goes unreported. A Pod that starts
	// or ends is seen in the tenant's slices and on the host at different moments.
	addressGrace = 2 * time.Second
)

// hostSide is the loop that writes to the host. It reads only caches.
type hostSide struct {
	*tenant
	refused refusals
	// refusedSince is when each tenant Service first had an address refused. It is nil until the tenant has answered.
	refusedSince map[types.UID]time.Time
	// reported is the setup whose findings were last stored.
	reported *setup
}

func (s *hostSide) run(ctx context.Context, retry bool) report.Retry {
	if s.Health.Await(ctx) != nil {
		return report.Retry{After: minRetry}
	}
	if retry {
		s.refused = nil
	}
	return s.Reporter.Report(ctx, s.pass(ctx))
}

func (s *hostSide) pass(ctx context.Context) (outcome report.Outcome) {
	found := s.begin()
	var pods []*corev1.Pod
	if found.setup.pods != nil {
		reader, err := found.setup.pods.Reader()
		if err != nil {
			found.problems = []model.Problem{
				model.Waiting(v1alpha1.ReasonPodsUnknown, "cannot watch the Pods that podSelector selects: %v", err),
			}
			s.storeFindings(&s.onHost, found)
		}
		if reader == nil {
			return outcome
		}
		if pods, err = inputs.HostPods(ctx, reader, s.key.Namespace, found.setup.policy); err != nil {
			return report.Outcome{Err: err}
		}
	}

	switch {
	case found.setup.cluster == nil, found.setup.invalid != nil:
	case found.setup.policy == nil:
		outcome.Writes = s.deleteHostCopies(ctx, s.key)
	case found.session == nil:
		outcome.Writes = s.trimWhileDisconnected(ctx, found.setup.policy, pods)
	default:
		outcome, found.notices = s.sync(ctx, found, pods)
	}
	found.problems = report.Failures(outcome.Writes.Unhandled())
	found.clean = outcome.Writes.Succeeded() && outcome.LookAgain == 0
	// A new spec is not reported on until it has been carried out.
	if !outcome.Writes.Has(apply.Stale) || s.reported == found.setup {
		s.reported = found.setup
		s.storeFindings(&s.onHost, found)
	}
	if len(found.notices) > 0 {
		s.toTenant.wake()
	}
	return outcome
}

// trimWhileDisconnected keeps the host's slices of a tenant that does not answer, less the addresses that are no longer allowed.
func (s *hostSide) trimWhileDisconnected(ctx context.Context, policy *derive.Policy, pods []*corev1.Pod) apply.Writes {
	have, err := kube.Owned[discoveryv1.EndpointSlice](ctx, s.Client, s.key.Namespace, derive.HostOwner(s.key.Name))
	if err != nil {
		return apply.NotAttempted(err)
	}
	return s.trim(ctx, policy, have, pods)
}

func (s *hostSide) trim(ctx context.Context, policy *derive.Policy, have []*discoveryv1.EndpointSlice, pods []*corev1.Pod) apply.Writes {
	return s.Writer.Slices(ctx, derive.HostOwner(s.key.Name), nil, derive.SlicesWhileUnreachable(policy, have, pods))
}

func (s *hostSide) sync(ctx context.Context, found findings, pods []*corev1.Pod) (outcome report.Outcome, notices []derive.Notice) {
	policy, owner := found.setup.policy, derive.HostOwner(s.key.Name)
	seen, gatherErr := inputs.Gather(ctx, s.readers(found.session), policy)
	have, slicesErr := kube.Owned[discoveryv1.EndpointSlice](ctx, s.Client, s.key.Namespace, owner)
	if err := errors.Join(gatherErr, slicesErr); err != nil {
		return report.Outcome{Writes: apply.NotAttempted(err)}, nil
	}
	seen.HostPods = pods
	plan := derive.ToHost(policy, seen)

	outcome.Wrote(apply.Prune(ctx, s.Writer, owner, plan.Stale, nil))
	c := newCopier(s.Client, s.Writer, owner, s.refused)
	for _, hosted := range plan.Hosted {
		_, writes := c.copy(ctx, hosted.Source, hosted.Service, hosted.Slices)
		if isRefusal(writes.Err()) || writes.Has(apply.NameTaken) {
			hosted.Problems = append(hosted.Problems, model.Waiting(v1alpha1.ReasonHostRefused, "the host refused it: %v", writes.Err()))
			writes = writes.Without(apply.Stale).AsHandled()
		}
		outcome.Wrote(writes)
		for _, problem := range hosted.Problems {
			notices = append(notices, derive.Notice{Source: hosted.Source, Problem: problem})
		}
	}
	kept, writes := c.finish(ctx, have)
	outcome.Wrote(writes)
	outcome.Wrote(s.trim(ctx, policy, kept, pods))
	s.refused = c.refused
	notices, delayed := s.noticesToReport(append(notices, plan.Skipped...))
	if delayed {
		outcome.LookAgain = addressGrace
	}
	return outcome, notices
}

// noticesToReport drops the notices that are no fault, and delays those that may be over in a moment.
func (s *hostSide) noticesToReport(notices []derive.Notice) (_ []derive.Notice, delayed bool) {
	since := map[types.UID]time.Time{}
	notices = slices.DeleteFunc(notices, func(notice derive.Notice) bool {
		if notice.Reason != v1alpha1.ReasonAddressNotAllowed {
			return notice.Reason == v1alpha1.ReasonSyncedByK3k
		}
		// What the first pass finds may have been reported before, and delaying it would rewrite the status on every restart.
		first, ok := s.refusedSince[notice.Source.UID]
		if !ok && s.refusedSince != nil {
			first = time.Now()
		}
		since[notice.Source.UID] = first
		if time.Since(first) >= addressGrace {
			return false
		}
		delayed = true
		return true
	})
	s.refusedSince = since
	return notices[:min(len(notices), maxNotices)], delayed
}
