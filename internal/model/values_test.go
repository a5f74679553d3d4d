package model

import (
	"strings"
	"testing"
	"unicode"
)

func TestBool(t *testing.T) {
	for value, want := range map[string]string{
		"true": "on", "\uFEFF True\r\n": "on", "YES": "on", "False": "off", "0": "off", "ture": "error",
		"": "error",
	} {
		on, err := ParseBool(value)
		got := map[bool]string{true: "on", false: "off"}[on]
		if (err != nil) != (want == "error") || err == nil && got != want {
			t.Errorf("Bool(%q) = %t, %v; want %s", value, on, err, want)
		}
	}
}

func FuzzList(f *testing.F) {
	f.Add("\uFEFFa , b,\r\nc,,")
	f.Fuzz(func(t *testing.T, value string) {
		items := SplitList(value)
		if again := SplitList(strings.Join(items, ",")); strings.Join(again, ",") != strings.Join(items, ",") {
			t.Errorf("%q gives %q, and those %q", value, items, again)
		}
		for _, item := range items {
			if item == "" || item != strings.TrimSpace(item) {
				t.Errorf("%q has the item %q", value, item)
			}
		}
	})
}

func FuzzText(f *testing.F) {
	f.Add("a\x1b[2J\nb\u202e" + strings.Repeat("é", 2000))
	f.Fuzz(func(t *testing.T, value string) {
		text := Sanitize(value)
		if len(text) > 1024 || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("Text gives %q", text)
		}
	})
}
