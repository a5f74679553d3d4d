// Package report tells users what happened, on the objects that they wrote.
package report

import (
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/model"
)

// Ready sets the Ready and Stalled conditions of one of Patchbay's kinds:
// ready, with the message, if there are no problems.
func Ready(conditions *[]metav1.Condition, generation int64, message string, problems ...model.Problem) {
	ready := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonReady, Message: message}
	if len(problems) > 0 {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, problems[0].Reason, summary(problems)
	}
	Set(conditions, generation, ready)
	var stalled []model.Problem
	for _, problem := range problems {
		if problem.Stalled {
			stalled = append(stalled, problem)
		}
	}
	While(conditions, generation, v1alpha1.ConditionStalled, stalled)
}

// While keeps a condition present, and true, while there are problems.
func While(conditions *[]metav1.Condition, generation int64, conditionType string, problems []model.Problem) {
	if len(problems) == 0 {
		meta.RemoveStatusCondition(conditions, conditionType)
		return
	}
	Set(conditions, generation, metav1.Condition{
		Type: conditionType, Status: metav1.ConditionTrue, Reason: problems[0].Reason, Message: summary(problems),
	})
}

// Set sets conditions, keeping the transition time of each whose status is unchanged.
func Set(conditions *[]metav1.Condition, generation int64, set ...metav1.Condition) {
	for _, condition := range set {
		condition.ObservedGeneration = generation
		meta.SetStatusCondition(conditions, condition)
	}
}

// Failed turns what a writer returned into problems: none for success or a stale cache.
func Failed(err error) []model.Problem {
	switch err = apply.Failure(err); {
	case err == nil:
		return nil
	case errors.Is(err, apply.ErrNameTaken):
		return []model.Problem{model.Stalled(v1alpha1.ReasonNameTaken, "%v; rename or delete that object", err)}
	}
	return []model.Problem{model.Waiting(v1alpha1.ReasonWriteFailed, "%v", err)}
}

// Refused is Failed for what the API server turned down, leaving out outages
// and throttling, which pass and would only make conditions flap.
func Refused(err error) []model.Problem {
	if errors.Is(err, apply.ErrNameTaken) || apierrors.IsInvalid(apply.Failure(err)) || apierrors.IsForbidden(apply.Failure(err)) {
		return Failed(err)
	}
	return nil
}

func summary(problems []model.Problem) string {
	const most = 10
	var messages []string
	for _, problem := range problems[:min(most, len(problems))] {
		messages = append(messages, problem.Message)
	}
	if len(problems) > most {
		messages = append(messages, "and more")
	}
	return strings.Join(messages, "; ")
}
