// Package model holds what every derivation shares. A derivation is a pure
// function from what was gathered to the wanted objects and their problems:
// no client, clock, log or metric.
package model

import (
	"fmt"
	"strings"
	"unicode"
)

// maxText keeps a message within what an event or a condition holds.
const maxText = 1000

// Problem is something to tell the user, as a condition or an event.
type Problem struct {
	// Reason is a CamelCase cause, for programs.
	Reason string `json:"reason"`
	// Message names the cause and the fix.
	Message string `json:"message"`
	// Stalled is true when only the user can mend it.
	Stalled bool `json:"stalled,omitempty"`
}

// Stalled returns a problem that only the user can mend.
func Stalled(reason, format string, args ...any) Problem {
	return Problem{Reason: reason, Message: Text(fmt.Sprintf(format, args...)), Stalled: true}
}

// Waiting returns a problem that may pass by itself.
func Waiting(reason, format string, args ...any) Problem {
	return Problem{Reason: reason, Message: Text(fmt.Sprintf(format, args...))}
}

// Text makes words from a user or another cluster safe to show: one bounded
// line with no control characters.
func Text(s string) string {
	var b strings.Builder
	for _, r := range s {
		if b.Len() >= maxText {
			b.WriteString("...")
			break
		}
		if !unicode.IsPrint(r) {
			r = ' '
		}
		b.WriteRune(r)
	}
	return b.String()
}
