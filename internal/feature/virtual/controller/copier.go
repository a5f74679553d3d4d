package controller

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/feature/virtual/derive"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/model/owned"
)

// refusals are the Services that a cluster turned down. They are not sent
// again on every pass, or each change to one busy Service would repeat them all.
type refusals map[client.ObjectKey]refusal

type refusal struct {
	want   *corev1.Service
	writes apply.Writes
}

// copier writes one pass's Services and slices, in either direction.
type copier struct {
	cache  client.Reader
	writer *apply.Writer
	owner  owned.Owner
	// previouslyRefused are the refusals not to repeat, and refused those of this pass.
	previouslyRefused, refused refusals
	// wanted are the slices to keep, and unfinished the Services whose older slices must stay too.
	wanted     []*discoveryv1.EndpointSlice
	unfinished map[client.ObjectKey]bool
	created    *corev1.Service
}

func newCopier(cache client.Reader, writer *apply.Writer, owner owned.Owner, previouslyRefused refusals) *copier {
	return &copier{
		cache: cache, writer: writer, owner: owner, previouslyRefused: previouslyRefused,
		refused: refusals{}, unfinished: map[client.ObjectKey]bool{},
	}
}

// copy writes a Service and its slices, and reports whether the Service exists.
// Endpoints keep flowing to one whose latest edit was refused.
func (c *copier) copy(ctx context.Context, source, want *corev1.Service, wantSlices []*discoveryv1.EndpointSlice) (bool, apply.Writes) {
	key := client.ObjectKeyFromObject(want)
	have, err := kube.Find[corev1.Service](ctx, c.cache, key)
	if err != nil {
		c.unfinished[key] = true
		return false, apply.NotAttempted(err)
	}
	service, writes := c.service(ctx, source, want)
	if service != nil && have == nil {
		c.created = service
	}
	if service == nil && have != nil && c.owner.MayRepair(have) {
		service = have
	}
	if service == nil {
		c.unfinished[key] = writes.Has(apply.Stale)
		return false, writes
	}
	owner := metav1.OwnerReference{APIVersion: "v1", Kind: "Service", Name: service.Name, UID: service.UID, Controller: new(true)}
	for _, slice := range wantSlices {
		slice.OwnerReferences = []metav1.OwnerReference{owner}
	}
	c.wanted = append(c.wanted, wantSlices...)
	sliceWrites := c.writer.Slices(ctx, c.owner, nil, wantSlices)
	// Until a change of ports has reached the Service, only its older slices match it.
	c.unfinished[key] = !sliceWrites.Succeeded() || !writes.Succeeded() && len(wantSlices) > 0
	return true, slices.Concat(writes, sliceWrites)
}

func (c *copier) service(ctx context.Context, source, want *corev1.Service) (*corev1.Service, apply.Writes) {
	key := client.ObjectKeyFromObject(want)
	if last, ok := c.previouslyRefused[key]; ok && equality.Semantic.DeepEqual(last.want, want) {
		c.refused[key] = last
		return nil, last.writes
	}
	service, writes := c.writer.Service(ctx, want)
	if isIPFamilyError(writes.Err()) {
		if other := derive.OtherFamily(want, source); other != nil {
			service, writes = c.writer.Service(ctx, other)
		}
	}
	if writes.Has(apply.Refused) && !apierrors.IsNotFound(writes.Err()) {
		c.refused[key] = refusal{want, writes.Only(apply.Refused).AsRepeated()}
	}
	return service, writes
}

// finish deletes the slices in have that are no longer wanted. It returns those that
// stay only because their Service or the slices that replace them could not be written.
func (c *copier) finish(ctx context.Context, have []*discoveryv1.EndpointSlice) ([]*discoveryv1.EndpointSlice, apply.Writes) {
	wanted := map[client.ObjectKey]bool{}
	for _, slice := range c.wanted {
		wanted[client.ObjectKeyFromObject(slice)] = true
	}
	var kept []*discoveryv1.EndpointSlice
	for _, slice := range have {
		service := client.ObjectKey{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}
		if c.unfinished[service] && !wanted[client.ObjectKeyFromObject(slice)] {
			kept = append(kept, slice)
		}
	}
	writes := c.writer.PruneSlices(ctx, c.owner, have, slices.Concat(c.wanted, kept))
	if c.created != nil {
		awaitChange(ctx, c.cache, client.ObjectKeyFromObject(c.created), "")
	}
	return kept, writes
}

// awaitChange waits briefly until a cache shows a pass's last write to a Service, and therefore all earlier ones. The
// next pass then sees, and can undo, what this one did.
func awaitChange(ctx context.Context, cache client.Reader, key client.ObjectKey, oldVersion string) {
	_ = wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, 5*time.Second, true, func(ctx context.Context) (bool, error) {
		service, err := kube.Find[corev1.Service](ctx, cache, key)
		if service == nil {
			return oldVersion != "", err
		}
		return service.ResourceVersion != oldVersion, nil
	})
}

func isIPFamilyError(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Details != nil &&
		slices.ContainsFunc(status.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool {
			return strings.HasPrefix(cause.Field, "spec.ipFamil")
		})
}
