package cloud

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/model"
)

// Request asks for one pass over one object's group.
type Request struct {
	Object *v1alpha1.LatticeTargetGroup
	// Rival is what derive.Rival returned for the object.
	Rival *v1alpha1.LatticeTargetGroup
	Want  derive.Wanted
	// ARN is the group's at the last pass, if known. It saves a search, and proves nothing.
	ARN string
	// History is carried from pass to pass, and starts empty.
	History derive.History
}

// Outcome is how a pass left a group.
type Outcome struct {
	// ARN is the group's, or the last known. It is empty for a group that the object may not use.
	ARN string
	// Counts and Verdicts are nil unless the targets were listed.
	Counts   *v1alpha1.LatticeTargetCounts
	Verdicts map[types.UID]derive.Verdict
	// Tagged is true when the group has the spec's tags and none that the spec has dropped.
	Tagged bool
	// Changing is true when targets are on their way to another state.
	Changing bool
	// Released is true when an object that is being deleted has nothing left in AWS.
	Released bool
	Problems []model.Problem
}

func (o Outcome) with(problems ...model.Problem) Outcome {
	o.Problems = append(o.Problems, problems...)
	return o
}

// Sync brings an object's group up to date, creating it if need be. It keeps no
// state that matters, so it may be stopped between any two calls.
//
// It calls hold before it changes anything, for the caller to make sure that
// Remove will follow one day. Only hold's error is returned: AWS's are problems.
func (c *Client) Sync(ctx context.Context, request Request, hold func() error) (Outcome, error) {
	object, outcome := request.Object, Outcome{ARN: request.ARN}
	if rival := request.Rival; rival != nil {
		return Outcome{}.with(model.Stalled(v1alpha1.ReasonLatticeGroupClaimed,
			"LatticeTargetGroup %s already fills the group in spec.arn; delete one of the two", rival.Name)), nil
	}
	group, err := c.locate(ctx, request)
	switch {
	case err != nil:
		return outcome.with(explain(err)), nil
	case group == nil && object.Spec.ARN != "":
		return Outcome{}.with(model.Stalled(v1alpha1.ReasonLatticeGroupNotFound,
			"the group in spec.arn does not exist in the controller's account and region (%s); check the ARN", c.api.Options().Region)), nil
	case group != nil:
		if refusal := c.cluster.Check(object, *group); refusal != nil {
			return Outcome{}.with(refusal...), nil
		}
	}
	if err := hold(); err != nil {
		return outcome, err
	}
	if group == nil {
		return c.create(ctx, request), nil
	}
	return c.converge(ctx, request, group), nil
}

// locate returns the group that an object names, whoever it belongs to, or nil if there is none.
func (c *Client) locate(ctx context.Context, request Request) (*derive.Group, error) {
	if c.broken != nil {
		return nil, c.broken
	}
	if arn := request.Object.Spec.ARN; arn != "" {
		return c.getGroup(ctx, arn)
	}
	name := c.cluster.GroupName(request.Object)
	if request.ARN != "" {
		// A status restored from a backup may name a group of another object, or account.
		group, err := c.getGroup(ctx, request.ARN)
		if group != nil && group.Name == name || err != nil && passing(err) {
			return group, err
		}
	}
	arns, err := c.listGroups(ctx)
	if err != nil || arns[name] == "" {
		return nil, err
	}
	return c.getGroup(ctx, arns[name])
}

var creating = model.Waiting(v1alpha1.ReasonLatticeCreating, "AWS is creating the group")

func (c *Client) create(ctx context.Context, request Request) Outcome {
	want := c.cluster.Group(request.Object)
	arn, err := c.createGroup(ctx, want, derive.Token(want, request.ARN))
	if err != nil {
		return Outcome{ARN: request.ARN}.with(explain(err))
	}
	clear(request.History)
	switch group, err := c.getGroup(ctx, arn); {
	case err != nil:
		return Outcome{ARN: arn}.with(explain(err))
	case group == nil || !c.cluster.Made(*group):
		return Outcome{ARN: arn, Counts: &v1alpha1.LatticeTargetCounts{}}.with(creating)
	default:
		return c.converge(ctx, request, group)
	}
}

// converge updates a group that the object may change.
func (c *Client) converge(ctx context.Context, request Request, group *derive.Group) Outcome {
	outcome, own := Outcome{ARN: group.ARN}, request.Object.Spec.ARN == ""
	if problems := c.unusable(ctx, group, own); problems != nil {
		outcome.Counts = &v1alpha1.LatticeTargetCounts{}
		return outcome.with(problems...)
	}
	have, refused, err := c.fill(ctx, group, request.Want, request.History)
	if err != nil {
		return outcome.with(explain(err))
	}
	outcome = outcome.with(refused...)
	outcome.Counts, outcome.Verdicts = new(derive.Count(have)), derive.Verdicts(request.Want, have)
	outcome.Changing = outcome.Counts.Initial+outcome.Counts.Draining > 0 || !derive.Diff(request.Want, have).Empty()
	if !own {
		return outcome
	}
	// Settings come last, so that one which AWS refuses never holds targets back.
	want := c.cluster.Group(request.Object)
	if group.HealthCheck != want.HealthCheck {
		if err := c.updateHealthCheck(ctx, group.ARN, want.HealthCheck); err != nil {
			outcome = outcome.with(explain(err))
		} else {
			// The targets were judged by the old check.
			outcome.Changing, outcome.Verdicts = true, nil
		}
	}
	if err := c.updateTags(ctx, group, want.Tags, request.Object.Status.TagKeys); err != nil {
		return outcome.with(explain(err))
	}
	outcome.Tagged = true
	return outcome
}

// unusable says why a group cannot take targets. One of ours that AWS failed to
// create is deleted, to make way for another try.
func (c *Client) unusable(ctx context.Context, group *derive.Group, own bool) []model.Problem {
	switch group.State {
	case derive.Creating:
		return []model.Problem{creating}
	case derive.Deleting:
		return []model.Problem{deleting}
	case derive.CreateFailed:
		problems := []model.Problem{model.Waiting(v1alpha1.ReasonLatticeCreateFailed, "AWS failed to create the group: %s", group.Failure)}
		if !own {
			return problems
		}
		if err := c.deleteGroup(ctx, group.ARN); err != nil {
			problems = append(problems, explain(err))
		}
		return problems
	}
	return nil
}
