package controller

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/ports/derive"
	"patchbay.dev/patchbay/internal/model"
)

var (
	tenant = types.NamespacedName{Namespace: "ns", Name: "tenant"}
	agent  = derive.Change{Manager: "m", Ports: []corev1.ServicePort{{Name: "agent", Port: 8132}}}
)

// pauses repeats a write that never holds, as soon as allowed, and returns the seconds waited after each.
func pauses(t *testing.T, p *pacer, clock *clocktesting.FakeClock, writes int, refusal []model.Problem) []int {
	t.Helper()
	var seconds []int
	for range writes {
		if !p.allows(tenant, agent) {
			t.Fatalf("not allowed after the pauses %v", seconds)
		}
		p.record(tenant, agent, refusal)
		_, after := p.review(tenant, []derive.Change{agent})
		if after >= time.Second && p.allows(tenant, agent) {
			t.Fatalf("allowed during a pause of %s", after)
		}
		clock.Step(after)
		seconds = append(seconds, int(after.Seconds()))
	}
	return seconds
}

func TestPacerBacksOffFromRevertsAndForgetsThem(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Unix(0, 0))
	p := newPacer(clock)
	got, want := pauses(t, p, clock, 14, nil), []int{0, 0, 0, 0, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300}
	if !slices.Equal(got, want) {
		t.Errorf("pauses are %v, want %v", got, want)
	}

	p.record(tenant, agent, nil)
	if !p.allows(tenant, derive.Change{Manager: agent.Manager}) {
		t.Error("another change has to wait too")
	}
	problems, after := p.review(tenant, nil)
	if got := problems[agent.Manager]; len(got) != 1 || got[0].Reason != v1alpha1.ReasonPortsStripped || after != settleTime {
		t.Errorf("before the ports have settled, got %v and %s", got, after)
	}
	clock.Step(after)
	problems, after = p.review(tenant, nil)
	if len(problems) > 0 || after != 0 || len(p.services) > 0 {
		t.Errorf("once they have, got %v and %s, remembering %v", problems, after, p.services)
	}
}

func TestPacerRetriesARefusal(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Unix(0, 0))
	p, refusal := newPacer(clock), []model.Problem{model.Stalled(v1alpha1.ReasonNodePortRefused, "taken")}
	got, want := pauses(t, p, clock, 7, refusal), []int{1, 2, 4, 8, 16, 30, 30}
	if !slices.Equal(got, want) {
		t.Errorf("pauses are %v, want %v", got, want)
	}
	problems, _ := p.review(tenant, []derive.Change{agent})
	if !slices.Equal(problems[agent.Manager], refusal) {
		t.Errorf("problems are %v", problems)
	}
	p.record(tenant, agent, nil)
	problems, _ = p.review(tenant, nil)
	if len(problems[agent.Manager]) > 0 {
		t.Errorf("refusals were counted as a fight: %v", problems)
	}
}
