package progress

import (
	"strings"
	"testing"
)

func TestTextCannotDriveTheTerminal(t *testing.T) {
	var out strings.Builder
	Log{Out: &out}.Warn("west says %s", "a\x1b[2J\n✔ b\u202e")
	if want := "! west says a [2J ✔ b \n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
