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

// syncTargets registers and deregisters targets to match want. It returns the group's resulting state, and a
// problem for each change that AWS rejected.
//
// After a transient error, nothing is deregistered until all new targets are registered. A permanent rejection does
// not block deregistration: stale addresses must be removed, and in a group at its quota that is the only way to
// make room.
func (c *Client) syncTargets(
	ctx context.Context, group *derive.Group, want derive.Wanted, history derive.History,
) (derive.Observed, []model.Problem, error) {
	have, err := c.listTargets(ctx, group, history)
	if err != nil {
		return have, nil, err
	}
	plan := derive.Diff(want, have)
	if plan.Empty() {
		return have, nil, nil
	}
	log.FromContext(ctx).V(1).Info("changing targets", "arn", group.ARN,
		"register", len(plan.Register), "deregister", len(plan.Deregister))
	rejectedNew, err := c.sendTargets(ctx, have, derive.CallRegister, plan.Register)
	if err != nil {
		return have, nil, err
	}
	rejectedOld, err := c.sendTargets(ctx, have, derive.CallDeregister, plan.Deregister)
	if err != nil {
		return have, nil, err
	}
	have, err = c.listTargets(ctx, group, history)
	return have, append(rejectedNew, rejectedOld...), err
}

func (c *Client) listTargets(ctx context.Context, group *derive.Group, history derive.History) (derive.Observed, error) {
	have := derive.Observed{Group: *group, States: map[derive.Target]derive.State{}, History: history}
	pages := vpclattice.NewListTargetsPaginator(c.api, &vpclattice.ListTargetsInput{
		TargetGroupIdentifier: &group.ARN, MaxResults: aws.Int32(pageSize),
	})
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
	history.Update(have.States)
	return have, nil
}

// sendTargets registers or deregisters targets in batches. It stops at a transient error or a conflict.
func (c *Client) sendTargets(
	ctx context.Context, have derive.Observed, call derive.LastCall, all []derive.Target,
) ([]model.Problem, error) {
	var problems []model.Problem
	var failed []types.TargetFailure
	for batch := range slices.Chunk(all, pageSize) {
		failures, err := c.sendBatch(ctx, have.Group.ARN, call, batch)
		for _, target := range batch {
			switch {
			case err != nil:
				have.History[target] = derive.CallUncertain
			case call == derive.CallRegister && !have.Group.InUse():
				delete(have.History, target)
			default:
				have.History[target] = call
			}
		}
		for _, failure := range failures {
			if target, ok := decodeTarget(failure.Id, failure.Port); ok {
				have.History[target] = derive.CallUncertain
			}
		}
		failed = append(failed, failures...)
		switch {
		case err == nil:
		case isTransient(err) || errorCode(err) == codeConflict:
			return nil, err
		case len(problems) == 0:
			problems = append(problems, problemFor(err))
		}
	}
	if len(failed) > 0 {
		problems = append(problems, partialFailure(call, failed))
	}
	return problems, nil
}

func (c *Client) sendBatch(
	ctx context.Context, arn string, call derive.LastCall, batch []derive.Target,
) ([]types.TargetFailure, error) {
	encoded := make([]types.Target, len(batch))
	for i, target := range batch {
		encoded[i] = types.Target{Id: aws.String(target.Addr().String()), Port: aws.Int32(int32(target.Port()))}
	}
	if call == derive.CallRegister {
		reply, err := c.api.RegisterTargets(ctx, &vpclattice.RegisterTargetsInput{
			TargetGroupIdentifier: &arn, Targets: encoded,
		})
		if err != nil {
			return nil, err
		}
		return reply.Unsuccessful, nil
	}
	reply, err := c.api.DeregisterTargets(ctx, &vpclattice.DeregisterTargetsInput{
		TargetGroupIdentifier: &arn, Targets: encoded,
	})
	if err != nil {
		return nil, err
	}
	return reply.Unsuccessful, nil
}

func partialFailure(call derive.LastCall, failed []types.TargetFailure) model.Problem {
	action, hint := "deregister", ""
	if call == derive.CallRegister {
		action, hint = "register", " (targets must lie in the group's VPC)"
	}
	first := failed[0]
	return model.Waiting(v1alpha1.ReasonLatticeTargetsFailed,
		"AWS did not %s %d of the targets, and will be asked again%s; for %s port %d it said %s: %s",
		action, len(failed), hint, aws.ToString(first.Id), aws.ToInt32(first.Port), aws.ToString(first.FailureCode),
		aws.ToString(first.FailureMessage))
}

func decodeTarget(id *string, port *int32) (derive.Target, bool) {
	address, err := netip.ParseAddr(aws.ToString(id))
	return netip.AddrPortFrom(address, uint16(aws.ToInt32(port))), err == nil
}
