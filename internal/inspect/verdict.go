// Package inspect is the read-only model behind status, explain, check and ui.
// It gathers what the controller would, with the user's own credentials, calls
// the same derive functions, and compares the result with what is there.
package inspect

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

// Health is how one thing stands.
type Health string

// The healths. Unknown is what could not be looked at, and is never a failure.
const (
	HealthOK      Health = "OK"
	HealthUnknown Health = "Unknown"
	HealthWarning Health = "Warning"
	HealthFailed  Health = "Failed"
)

// Worse reports whether h needs attention before other.
func (h Health) Worse(other Health) bool {
	rank := func(h Health) int {
		switch h {
		case HealthFailed:
			return 2
		case HealthWarning:
			return 1
		}
		return 0
	}
	return rank(h) > rank(other)
}

// Reasons that only inspection gives. The rest are the controller's.
const (
	ReasonControllerDown   = "ControllerDown"
	ReasonNotInstalled     = "NotInstalled"
	ReasonPending          = "Pending"
	ReasonNotFound         = "NotFound"
	ReasonNotShared        = "NotShared"
	ReasonNotJoined        = "NotJoined"
	ReasonNoEndpoints      = "NoEndpoints"
	ReasonNoNamespace      = "NoNamespace"
	ReasonWithheld         = "Withheld"
	ReasonDrained          = "Drained"
	ReasonIsolated         = "Isolated"
	ReasonNoDNS            = "NoDNS"
	ReasonNotSelected      = "NotSelected"
	ReasonUnhealthyTargets = "UnhealthyTargets"
)

// Verdict is a health with its cause. Its words are safe to print.
type Verdict struct {
	Health  Health `json:"health"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Fix is set whenever Health is Warning or Failed.
	Fix string `json:"fix,omitempty"`
}

// OK states a healthy fact.
func OK(format string, args ...any) Verdict { return verdict(HealthOK, "", format, args) }

// Unknown says what could not be looked at.
func Unknown(format string, args ...any) Verdict { return verdict(HealthUnknown, "", format, args) }

// Warn states something that deserves a look while traffic flows.
func Warn(reason, format string, args ...any) Verdict {
	return verdict(HealthWarning, reason, format, args)
}

// Fail states something that is broken.
func Fail(reason, format string, args ...any) Verdict {
	return verdict(HealthFailed, reason, format, args)
}

func verdict(health Health, reason, format string, args []any) Verdict {
	return Verdict{Health: health, Reason: model.Text(reason), Message: model.Text(fmt.Sprintf(format, args...))}
}

// WithFix returns the verdict with what to do about it.
func (v Verdict) WithFix(format string, args ...any) Verdict {
	v.Fix = model.Text(fmt.Sprintf(format, args...))
	return v
}

// softened is for a broken part of something that still works.
func (v Verdict) softened() Verdict {
	if v.Health == HealthFailed {
		v.Health = HealthWarning
	}
	return v
}

// failure turns one of the controller's problems into a verdict. Its message
// says what to change, and fix says where.
func failure(problem model.Problem, fix string) Verdict {
	return Fail(problem.Reason, "%s", problem.Message).WithFix("%s", fix)
}

// reported is the controller's own word on an object of one of Patchbay's kinds.
func (s *Snapshot) reported(generation int64, conditions []metav1.Condition, fix string) Verdict {
	ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
	degraded := meta.FindStatusCondition(conditions, v1alpha1.ConditionDegraded)
	switch {
	case ready == nil || ready.ObservedGeneration < generation:
		return s.pending("the controller has not yet reported on the latest change").softened()
	case ready.Status != metav1.ConditionTrue:
		return Fail(ready.Reason, "%s", ready.Message).WithFix("%s", fix)
	case degraded != nil && degraded.Status == metav1.ConditionTrue:
		return Warn(degraded.Reason, "%s", degraded.Message).WithFix("%s", fix)
	}
	return OK("%s", cmp.Or(ready.Message, "ready"))
}

// pending is for what the controller should have written and has not.
func (s *Snapshot) pending(format string, args ...any) Verdict {
	return Fail(ReasonPending, format, args...).WithFix("if this lasts more than a few seconds, run: %s", s.Command("patchbay", "check"))
}

// Command is a command line for this cluster, fit to paste into a shell.
func (c *Cluster) Command(words ...string) string {
	if c.Context != "" {
		words = append(words[:len(words):len(words)], "--context", c.Context)
	}
	return Shell(words...)
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Shell joins words into a command line, and quotes those that a shell would interpret.
func Shell(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Count is a number with its noun, as in "1 endpoint" and "2 endpoints".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Some lists the first few of many names.
func Some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
