package cloud

import (
	"context"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/model"
)

// fill sends the difference between a group's targets and the wanted ones, and
// returns the group as it then stands, with what AWS refused.
//
// While AWS is merely slow or failing, nothing is deregistered until all that is
// new has been registered. What it refuses outright does not hold the rest back:
// old addresses must go, and at the quota only their going makes room.
func (c *Client) fill(ctx context.Context, group *derive.Group, want derive.Wanted, history derive.History) (derive.Observed, []model.Problem, error) {
	have, err := c.observe(ctx, group, history)
	if err != nil {
		return have, nil, err
	}
	plan := derive.Diff(want, have)
	if plan.Empty() {
		return have, nil, nil
	}
	log.FromContext(ctx).V(1).Info("changing targets", "arn", group.ARN, "register", len(plan.Register), "deregister", len(plan.Deregister))
	refusedNew, err := c.send(ctx, have, derive.SentRegister, plan.Register)
	if err != nil {
		return have, nil, err
	}
	refusedOld, err := c.send(ctx, have, derive.SentDeregister, plan.Deregister)
	if err != nil {
		return have, nil, err
	}
	have, err = c.observe(ctx, group, history)
	return have, append(refusedNew, refusedOld...), err
}

func (c *Client) observe(ctx context.Context, group *derive.Group, history derive.History) (derive.Observed, error) {
	have := derive.Observed{Group: *group, States: map[derive.Target]derive.State{}, History: history}
	pages := vpclattice.NewListTargetsPaginator(c.api, &vpclattice.ListTargetsInput{TargetGroupIdentifier: &group.ARN, MaxResults: aws.Int32(pageSize)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return have, err
		}
		for _, item := range page.Items {
			if target, ok := decodeTarget(item.Id, item.Port); ok {
				have.States[target] = derive.State(item.Status)
			}
		}
	}
	history.Learn(have.States)
	return have, nil
}

// send registers or deregisters targets in batches. It stops at an error that may pass.
func (c *Client) send(ctx context.Context, have derive.Observed, verb derive.Sent, all []derive.Target) ([]model.Problem, error) {
	var problems []model.Problem
	var failed []types.TargetFailure
	for batch := range slices.Chunk(all, pageSize) {
		failures, err := c.sendBatch(ctx, have.Group.ARN, verb, batch)
		for _, target := range batch {
			switch {
			case err != nil:
				have.History[target] = derive.SentUnanswered
			case verb == derive.SentRegister && !have.Group.InUse():
				delete(have.History, target)
			default:
				have.History[target] = verb
			}
		}
		for _, failure := range failures {
			if target, ok := decodeTarget(failure.Id, failure.Port); ok {
				have.History[target] = derive.SentUnanswered
			}
		}
		failed = append(failed, failures...)
		switch {
		case err == nil:
		case passing(err) || code(err) == codeConflict:
			return nil, err
		case len(problems) == 0:
			problems = append(problems, explain(err))
		}
	}
	if len(failed) > 0 {
		problems = append(problems, partialFailure(verb, failed))
	}
	return problems, nil
}

func (c *Client) sendBatch(ctx context.Context, arn string, verb derive.Sent, batch []derive.Target) ([]types.TargetFailure, error) {
	encoded := make([]types.Target, len(batch))
	for i, target := range batch {
		encoded[i] = types.Target{Id: aws.String(target.Addr().String()), Port: aws.Int32(int32(target.Port()))}
	}
	if verb == derive.SentRegister {
		reply, err := c.api.RegisterTargets(ctx, &vpclattice.RegisterTargetsInput{TargetGroupIdentifier: &arn, Targets: encoded})
		if err != nil {
			return nil, err
		}
		return reply.Unsuccessful, nil
	}
	reply, err := c.api.DeregisterTargets(ctx, &vpclattice.DeregisterTargetsInput{TargetGroupIdentifier: &arn, Targets: encoded})
	if err != nil {
		return nil, err
	}
	return reply.Unsuccessful, nil
}

func partialFailure(verb derive.Sent, failed []types.TargetFailure) model.Problem {
	action, hint := "deregister", ""
	if verb == derive.SentRegister {
		action, hint = "register", " (targets must lie in the group's VPC)"
	}
	first := failed[0]
	return model.Waiting(v1alpha1.ReasonLatticeTargetsFailed, "AWS did not %s %d of the targets, and will be asked again%s; for %s port %d it said %s: %s",
		action, len(failed), hint, aws.ToString(first.Id), aws.ToInt32(first.Port), aws.ToString(first.FailureCode), aws.ToString(first.FailureMessage))
}

func decodeTarget(id *string, port *int32) (derive.Target, bool) {
	address, err := netip.ParseAddr(aws.ToString(id))
	return netip.AddrPortFrom(address, uint16(aws.ToInt32(port))), err == nil
}
