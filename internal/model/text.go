package model

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// maxMessageBytes keeps a message short enough for an event or a condition.
const maxMessageBytes = 1000

// Plain replaces line ends and control characters with spaces, so that text from a user or a server cannot send
// escape sequences to a terminal.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}

// PlainLines is Plain for each line of a text.
func PlainLines(text string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = Plain(lines[i])
	}
	return strings.Join(lines, "\n")
}

// Sanitize is Plain, cut to the length of a message.
func Sanitize(text string) string {
	for i := range text {
		if i >= maxMessageBytes {
			return Plain(text[:i]) + "..."
		}
	}
	return Plain(text)
}

var shellSafe = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Shell joins words into a command line, and quotes those that a shell or a terminal would interpret.
func Shell(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case shellSafe.MatchString(word):
			quoted[i] = word
		case word == Plain(word):
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		default:
			quoted[i] = "$'" + escapeBytes(word) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func escapeBytes(word string) string {
	var escaped strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			fmt.Fprintf(&escaped, `\%03o`, b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}
