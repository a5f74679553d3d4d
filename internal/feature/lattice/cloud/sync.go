package cloud

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/model"
)

// Request is the input for one Sync or Remove of an object's group.
type Request struct {
	Object *v1alpha1.LatticeTargetGroup
	// Conflicting is what derive.ConflictingObject returned for the object.
	Conflicting *v1alpha1.LatticeTargetGroup
	Want        derive.Wanted
	// ARN is the group's ARN from the previous Outcome, if known. It is only a hint that saves listing all groups,
	// and is verified before use.
	ARN string
	// History is updated in place. Start with an empty one, and pass the same one on every call.
	History derive.History
}

// Outcome is the state of a group after a Sync or Remove.
type Outcome struct {
	// ARN is the group's current or last known ARN. It is empty if the object may not use the group.
	ARN string
	// Counts and Verdicts are nil unless the targets were listed.
	Counts   *v1alpha1.LatticeTargetCounts
	Verdicts map[types.UID]derive.Verdict
	// Tagged is true if the group has the spec's tags, and none that were removed from the spec.
	Tagged bool
	// Changing is true if some targets are still expected to change state.
	Changing bool
	// InUse is true while an object that is being deleted goes on filling its group, because a Lattice service uses it.
	InUse bool
	// CleanedUp is true when an object that is being deleted has nothing left in AWS.
	CleanedUp bool
	Problems  []model.Problem
}

func (o Outcome) withProblems(problems ...model.Problem) Outcome {
	o.Problems = append(o.Problems, problems...)
	return o
}

// Sync creates or updates an object's group. It keeps no essential state, so it may be interrupted between any two
// AWS calls.
//
// It calls beforeWrite before it changes anything. The caller uses that to make sure that Remove is called
// eventually, for example by adding a finalizer. Only beforeWrite's error is returned; AWS errors become problems
// in the Outcome.
func (c *Client) Sync(ctx context.Context, request Request, beforeWrite func() error) (Outcome, error) {
	object, outcome := request.Object, Outcome{ARN: request.ARN}
	if rival := request.Conflicting; rival != nil {
		return Outcome{}.withProblems(model.Stalled(v1alpha1.ReasonLatticeGroupClaimed,
			"LatticeTargetGroup %s already fills the group in spec.arn; delete one of the two", rival.Name)), nil
	}
	group, err := c.findGroup(ctx, request)
	switch {
	case err != nil:
		return outcome.withProblems(problemFor(err)), nil
	case group == nil && object.Spec.ARN != "":
		return Outcome{}.withProblems(model.Stalled(v1alpha1.ReasonLatticeGroupNotFound,
			"the group in spec.arn does not exist in the controller's account and region (%s); check the ARN",
			c.api.Options().Region)), nil
	case group != nil:
		if problems := c.cluster.Check(object, *group); problems != nil {
			return Outcome{}.withProblems(problems...), nil
		}
	}
	if err := beforeWrite(); err != nil {
		return outcome, err
	}
	if group == nil {
		return c.create(ctx, request), nil
	}
	return c.syncGroup(ctx, request, group), nil
}

// findGroup returns an object's group without checking who owns it, or nil if there is none.
func (c *Client) findGroup(ctx context.Context, request Request) (*derive.Group, error) {
	if c.configErr != nil {
		return nil, c.configErr
	}
	if arn := request.Object.Spec.ARN; arn != "" {
		return c.getGroup(ctx, arn)
	}
	name := c.cluster.GroupName(request.Object)
	if request.ARN != "" {
		// Check the name: a status restored from a backup may have the ARN of another object's or account's group.
		group, err := c.getGroup(ctx, request.ARN)
		if group != nil && group.Name == name || err != nil && isTransient(err) {
			return group, err
		}
	}
	arns, err := c.listGroups(ctx)
	if err != nil || arns[name] == "" {
		return nil, err
	}
	return c.getGroup(ctx, arns[name])
}

var creatingProblem = model.Waiting(v1alpha1.ReasonLatticeCreating, "AWS is creating the group")

func (c *Client) create(ctx context.Context, request Request) Outcome {
	want := c.cluster.Group(request.Object)
	arn, err := c.createGroup(ctx, want, derive.ClientToken(want, request.ARN))
	if err != nil {
		return Outcome{ARN: request.ARN}.withProblems(problemFor(err))
	}
	clear(request.History)
	group, err := c.getGroup(ctx, arn)
	switch {
	case err != nil:
		return Outcome{ARN: arn}.withProblems(problemFor(err))
	case group == nil || !c.cluster.Owns(*group):
		return Outcome{ARN: arn, Counts: &v1alpha1.LatticeTargetCounts{}}.withProblems(creatingProblem)
	default:
		return c.syncGroup(ctx, request, group)
	}
}

// syncGroup updates a group that the object may change.
func (c *Client) syncGroup(ctx context.Context, request Request, group *derive.Group) Outcome {
	outcome, createdByUs := Outcome{ARN: group.ARN}, request.Object.Spec.ARN == ""
	problems := c.handleInactiveGroup(ctx, group, createdByUs)
	if problems != nil {
		outcome.Counts = &v1alpha1.LatticeTargetCounts{}
		return outcome.withProblems(problems...)
	}
	outcome = c.syncTargetsOf(ctx, request, group)
	if outcome.Counts == nil || !createdByUs {
		return outcome
	}
	// Update the health check and tags last, so that a setting that AWS rejects never blocks target changes.
	want := c.cluster.Group(request.Object)
	if group.HealthCheck != want.HealthCheck {
		if err := c.updateHealthCheck(ctx, group.ARN, want.HealthCheck); err != nil {
			outcome = outcome.withProblems(problemFor(err))
		} else {
			// The verdicts came from the old health check, so discard them.
			outcome.Changing, outcome.Verdicts = true, nil
		}
	}
	if err := c.updateTags(ctx, group, want.Tags, request.Object.Status.TagKeys); err != nil {
		return outcome.withProblems(problemFor(err))
	}
	outcome.Tagged = true
	return outcome
}

// syncTargetsOf makes a group's targets those of the request.
func (c *Client) syncTargetsOf(ctx context.Context, request Request, group *derive.Group) Outcome {
	outcome := Outcome{ARN: group.ARN}
	have, rejected, err := c.syncTargets(ctx, group, request.Want, request.History)
	if err != nil {
		return outcome.withProblems(problemFor(err))
	}
	outcome.Counts, outcome.Verdicts = new(derive.Count(have)), derive.Verdicts(request.Want, have)
	outcome.Changing = outcome.Counts.Initial+outcome.Counts.Draining > 0 || !derive.Diff(request.Want, have).Empty()
	return outcome.withProblems(rejected...)
}

// handleInactiveGroup returns the reasons why a group in its current state cannot take targets. If AWS failed to create one
// of Patchbay's groups, handleInactiveGroup deletes it, so that the next Sync can try again.
func (c *Client) handleInactiveGroup(ctx context.Context, group *derive.Group, createdByUs bool) []model.Problem {
	switch group.State {
	case derive.Creating:
		return []model.Problem{creatingProblem}
	case derive.Deleting:
		return []model.Problem{deletingProblem}
	case derive.CreateFailed:
		problems := []model.Problem{
			model.Waiting(v1alpha1.ReasonLatticeCreateFailed, "AWS failed to create the group: %s", group.Failure),
		}
		if !createdByUs {
			return problems
		}
		if err := c.deleteGroup(ctx, group.ARN); err != nil {
			problems = append(problems, problemFor(err))
		}
		return problems
	}
	return nil
}
