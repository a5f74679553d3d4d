package derive

import (
	"slices"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// State is a target's state in AWS.
type State string

// The states of a target.
const (
	Initial     State = "INITIAL"
	Healthy     State = "HEALTHY"
	Unhealthy   State = "UNHEALTHY"
	Unused      State = "UNUSED"
	Unavailable State = "UNAVAILABLE"
	Draining    State = "DRAINING"
)

// Sent is the last thing known to have been asked for a target.
type Sent int

// What was sent. The zero value is nothing.
const (
	// SentUnanswered is a call of either kind that may or may not have taken effect.
	SentUnanswered Sent = iota + 1
	SentRegister
	SentDeregister
)

// History settles what UNUSED means. AWS shows it both for the members of a
// group that no listener uses, and for a while for targets that have left.
type History map[Target]Sent

// Learn drops what a new listing makes needless.
func (h History) Learn(states map[Target]State) {
	for target := range h {
		if states[target] != Unused {
			delete(h, target)
		}
	}
	for target, state := range states {
		if state == Draining {
			h[target] = SentDeregister
		}
	}
}

// Observed is a group and its targets, as AWS lists them.
type Observed struct {
	Group   Group
	States  map[Target]State
	History History
}

// members returns the targets that are registered.
func (o Observed) members() map[Target]State {
	serving := false
	for _, state := range o.States {
		serving = serving || state == Initial || state == Healthy || state == Unhealthy
	}
	members := make(map[Target]State, len(o.States))
	for target, state := range o.States {
		sent := o.History[target]
		left := serving || sent == SentDeregister || sent == SentUnanswered || o.Group.InUse() && sent != SentRegister
		if state != Draining && (state != Unused || !left) {
			members[target] = state
		}
	}
	return members
}

// Plan is the difference between what a group holds and what it should.
type Plan struct{ Register, Deregister []Target }

// Empty reports whether there is nothing to send.
func (p Plan) Empty() bool { return len(p.Register)+len(p.Deregister) == 0 }

// Diff returns what to send, in order of address.
func Diff(want Wanted, have Observed) Plan {
	var plan Plan
	members := have.members()
	for target := range want.Targets {
		if _, member := members[target]; !member {
			plan.Register = append(plan.Register, target)
		}
	}
	for target, state := range have.States {
		_, member := members[target]
		doubtful := state == Unused && have.History[target] == SentUnanswered
		if (member || doubtful) && !want.Targets.Has(target) && !want.Held.Has(target.Addr()) {
			plan.Deregister = append(plan.Deregister, target)
		}
	}
	slices.SortFunc(plan.Register, Target.Compare)
	slices.SortFunc(plan.Deregister, Target.Compare)
	return plan
}

// Count counts targets by state, leaving out those that only linger.
func Count(have Observed) v1alpha1.LatticeTargetCounts {
	byState := map[State]int32{}
	var total int32
	for _, state := range have.members() {
		byState[state]++
		total++
	}
	for _, state := range have.States {
		if state == Draining {
			byState[Draining]++
		}
	}
	return v1alpha1.LatticeTargetCounts{
		Total: total, Initial: byState[Initial], Healthy: byState[Healthy], Unhealthy: byState[Unhealthy],
		Unused: byState[Unused], Unavailable: byState[Unavailable], Draining: byState[Draining],
	}
}
