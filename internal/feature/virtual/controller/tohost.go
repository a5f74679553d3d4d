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
	published    *setup
}

func (s *hostSide) pass(ctx context.Context, retry bool) error {
	if err := s.Health.Await(ctx); err != nil {
		return errPending
	}
	if retry {
		s.refused = nil
	}
	out := s.begin()
	var pods []*corev1.Pod
	if out.setup.pods != nil {
		reader, err := out.setup.pods.Reader()
		if err != nil {
			out.problems = append(out.problems, model.Waiting(v1alpha1.ReasonPodsUnknown, "cannot watch the Pods that podSelector selects: %v", err))
			s.publish(&s.onHost, out)
		}
		if reader == nil {
			return nil
		}
		if pods, err = inputs.HostPods(ctx, reader, s.key.Namespace, out.setup.policy); err != nil {
			return err
		}
	}

	var err error
	switch {
	case out.setup.cluster == nil, out.setup.invalid != nil:
	case out.setup.policy == nil:
		err = s.sweep(ctx, s.key)
	case out.session == nil:
		err = s.retain(ctx, out.setup.policy, pods)
	default:
		out.notices, err = s.sync(ctx, out, pods)
	}
	out.problems, out.clean = report.Failed(apply.Without(err, errPending)), err == nil
	// A new spec is not reported on until it has been carried out.
	if !errors.Is(err, apply.ErrStale) || s.published == out.setup {
		s.published = out.setup
		s.publish(&s.onHost, out)
	}
	if len(out.notices) > 0 {
		s.toTenant.wake()
	}
	return err
}

// retain serves a tenant that does not answer.
func (s *hostSide) retain(ctx context.Context, policy *derive.Policy, pods []*corev1.Pod) error {
	owner := derive.HostOwner(s.key.Name)
	have, err := kube.Owned[discoveryv1.EndpointSlice](ctx, s.Client, s.key.Namespace, owner)
	if err != nil {
		return err
	}
	return s.trim(ctx, policy, have, pods)
}

func (s *hostSide) trim(ctx context.Context, policy *derive.Policy, have []*discoveryv1.EndpointSlice, pods []*corev1.Pod) error {
	return s.Writer.Slices(ctx, derive.HostOwner(s.key.Name), nil, derive.Retain(policy, have, pods))
}

func (s *hostSide) sync(ctx context.Context, out outcome, pods []*corev1.Pod) ([]derive.Notice, error) {
	policy, owner := out.setup.policy, derive.HostOwner(s.key.Name)
	seen, err := inputs.Gather(ctx, s.readers(out.session), policy)
	if err != nil {
		return nil, err
	}
	have, err := kube.Owned[discoveryv1.EndpointSlice](ctx, s.Client, s.key.Namespace, owner)
	if err != nil {
		return nil, err
	}
	seen.HostPods = pods
	plan := derive.ToHost(policy, seen)

	errs := []error{apply.Prune(ctx, s.Writer, owner, plan.Stale, nil)}
	var notices []derive.Notice
	c := newCopier(s.Client, s.Writer, owner, s.refused)
	for _, hosted := range plan.Hosted {
		_, err := c.copy(ctx, hosted.Source, hosted.Service, hosted.Slices)
		if failure := apply.Failure(err); isRefusal(failure) || errors.Is(failure, apply.ErrNameTaken) {
			hosted.Problems = append(hosted.Problems, model.Waiting(v1alpha1.ReasonHostRefused, "the host refused it: %v", failure))
			err = errPending
		}
		errs = append(errs, err)
		for _, problem := range hosted.Problems {
			notices = append(notices, derive.Notice{Source: hosted.Source, Problem: problem})
		}
	}
	spared, err := c.finish(ctx, have)
	s.refused = c.refused
	notices, pending := s.worthTelling(append(notices, plan.Skipped...))
	return notices, errors.Join(append(errs, err, s.trim(ctx, policy, spared, pods), pending)...)
}

// worthTelling drops the notices that are no fault, or may be over in a moment.
// It returns errPending if it should be asked again.
func (s *hostSide) worthTelling(notices []derive.Notice) ([]derive.Notice, error) {
	var pending error
	since := map[types.UID]time.Time{}
	notices = slices.DeleteFunc(notices, func(notice derive.Notice) bool {
		if notice.Reason != v1alpha1.ReasonAddressNotAllowed {
			return notice.Reason == v1alpha1.ReasonSyncedByK3k
		}
		// What the first pass finds may be old news, and withholding it would rewrite the status on every restart.
		first, ok := s.refusedSince[notice.Source.UID]
		if !ok && s.refusedSince != nil {
			first = time.Now()
		}
		since[notice.Source.UID] = first
		if time.Since(first) >= addressGrace {
			return false
		}
		pending = errPending
		return true
	})
	s.refusedSince = since
	return notices[:min(len(notices), maxNotices)], pending
}
