package cloud

import (
	"context"
	"slices"
	"strings"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/model"
)

var deleting = model.Waiting(v1alpha1.ReasonLatticeDeleting, "AWS is deleting the group")

// Remove takes the next step in clearing up after an object that is being
// deleted. Call it until the outcome is Released. A group made elsewhere is only
// emptied, and not even that if another object is there to take it over.
func (c *Client) Remove(ctx context.Context, request Request) Outcome {
	group, err := c.locate(ctx, request)
	switch {
	case err != nil:
		return Outcome{ARN: request.ARN}.with(explain(err))
	case group == nil, c.cluster.Check(request.Object, *group) != nil,
		request.Rival != nil && c.cluster.Check(request.Rival, *group) == nil:
		return Outcome{Released: true}
	}
	return c.dismantle(ctx, group, request.History, request.Object.Spec.ARN == "")
}

// dismantle deregisters a group's targets, waits out their draining, and deletes it if it is our own.
func (c *Client) dismantle(ctx context.Context, group *derive.Group, history derive.History, own bool) Outcome {
	outcome := Outcome{ARN: group.ARN}
	switch group.State {
	case derive.Creating:
		return outcome.with(creating)
	case derive.Deleting:
		return outcome.with(deleting)
	case derive.CreateFailed: // It never held a target.
	default:
		have, refused, err := c.fill(ctx, group, derive.Wanted{}, history)
		if err != nil {
			return outcome.with(explain(err))
		}
		outcome = outcome.with(refused...)
		outcome.Counts = new(derive.Count(have))
		if own && group.InUse() {
			outcome = outcome.with(model.Stalled(v1alpha1.ReasonLatticeInUse,
				"a listener rule uses the group, so it cannot be deleted; remove it from the listeners of %s", strings.Join(slices.Sorted(slices.Values(group.Services)), ", ")))
		}
		if outcome.Counts.Total+outcome.Counts.Draining > 0 {
			outcome = outcome.with(model.Waiting(v1alpha1.ReasonLatticeDraining, "the targets are draining, which takes AWS about five minutes"))
		}
	}
	if outcome.Problems != nil {
		return outcome
	}
	if !own {
		return Outcome{Released: true}
	}
	switch err := c.deleteGroup(ctx, group.ARN); {
	case code(err) == codeConflict:
		return outcome.with(model.Waiting(v1alpha1.ReasonLatticeDeleting,
			"AWS will not delete the group yet; if that lasts, look for a listener rule that uses it: %s", cause(err)))
	case err != nil:
		return outcome.with(explain(err))
	case group.State == derive.DeleteFailed:
		return outcome.with(model.Waiting(v1alpha1.ReasonLatticeDeleting, "AWS failed to delete the group, and has been asked again: %s", group.Failure))
	}
	// Deleting can still fail, so only a later pass that finds nothing lets go.
	return outcome.with(deleting)
}
