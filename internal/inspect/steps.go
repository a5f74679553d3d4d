package inspect

import "patchbay.dev/patchbay/internal/model"

// Steps collects one cluster's steps.
type Steps struct {
	cluster string
	List    []Step
}

// NewSteps returns an empty list of steps in this cluster.
func (s *Snapshot) NewSteps() *Steps { return &Steps{cluster: model.Sanitize(s.Name)} }

// BeginPath is NewSteps, with a first step if the cluster cannot be read or its controller is down.
func (s *Snapshot) BeginPath() *Steps {
	steps := s.NewSteps()
	if s.Err != nil {
		steps.Add(LinkCluster, s.Access())
	} else if verdict := s.Controller(); verdict.Health == HealthFailed {
		steps.Add(LinkController, verdict)
	}
	return steps
}

// Add appends a step.
func (s *Steps) Add(link Link, verdict Verdict, details ...string) {
	for i := range details {
		details[i] = model.Sanitize(details[i])
	}
	s.List = append(s.List, Step{Cluster: s.cluster, Link: link, Verdict: verdict, Details: details})
}

// WorstStep returns the first of the steps that most need attention, or nil if none does.
func WorstStep(steps []Step) *Step {
	var found *Step
	for i, step := range steps {
		if found == nil && step.Health.Worse(HealthOK) || found != nil && step.Health.Worse(found.Health) {
			found = &steps[i]
		}
	}
	return found
}

// OverallVerdict is the verdict on a whole path.
func OverallVerdict(steps []Step) Verdict {
	if step := WorstStep(steps); step != nil {
		return step.Verdict
	}
	return Verdict{Health: HealthOK}
}
