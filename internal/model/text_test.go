package model

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAShellReadsEachQuotedWordBack(t *testing.T) {
	words := []string{"east", "my cluster", "a;b", "$(id)", "`id`", "it's", "", "*", "~", "a=b", "=b", "a\nb", "\x1b[2J'\\", "é", "\xff", "!!"}
	line := Shell(words...)
	if line != Plain(line) {
		t.Errorf("%q has control characters", line)
	}
	out, err := exec.CommandContext(t.Context(), "bash", "-c", `printf '%s\0' `+line).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(out) != want {
		t.Errorf("bash read %q as %q (%v)", line, out, err)
	}
	if got := Shell("patchbay", "--context", "arn:aws:eks:eu-west-1:1:cluster/east"); strings.Contains(got, "'") {
		t.Errorf("%s is quoted for no reason", got)
	}
}

func TestPlainLinesKeepsOnlyLineEnds(t *testing.T) {
	if got, want := PlainLines("a\x1b[2J\r\nb\u202e\u009b"), "a [2J \nb  "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
