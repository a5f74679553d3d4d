// Package progress tells the user what a command is doing, with one line for each step.
package progress

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

// Log writes steps to a stream, which is standard error in the CLI.
type Log struct{ Out io.Writer }

// Done reports a step that has finished.
func (l Log) Done(format string, args ...any) { l.line("✔ ", format, args) }

// Wait reports a step that may take a while.
func (l Log) Wait(format string, args ...any) { l.line("… ", format, args) }

// Warn reports something that the user should act on.
func (l Log) Warn(format string, args ...any) { l.line("! ", format, args) }

// Item adds an indented line under the previous step.
func (l Log) Item(format string, args ...any) { l.line("    ", format, args) }

// Next prints what to do after the command. The text may have several lines.
func (l Log) Next(format string, args ...any) { fmt.Fprintf(l.Out, "\n"+format+"\n", args...) }

func (l Log) line(prefix, format string, args []any) {
	fmt.Fprintln(l.Out, prefix+Plain(fmt.Sprintf(format, args...)))
}

// Plain replaces newlines and control characters with spaces. A condition's message may quote another cluster,
// which must not be able to send escape sequences to the terminal.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}
