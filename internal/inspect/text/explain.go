package text

import (
	"fmt"
	"strings"

	"patchbay.dev/patchbay/internal/inspect"
	"patchbay.dev/patchbay/internal/model"
)

// Explanation writes each path a link to a line, and ends with the first broken link and its fix.
func (p Printer) Explanation(e inspect.Explanation) {
	unknown := 0
	for _, path := range e.Paths {
		fmt.Fprintln(p.Out, model.Plain(path.Title))
		clusterWidth, linkWidth := 0, 0
		for _, step := range path.Steps {
			clusterWidth, linkWidth = max(clusterWidth, len(step.Cluster)), max(linkWidth, len(step.Link))
		}
		indent := strings.Repeat(" ", 12+clusterWidth+linkWidth)
		for _, step := range path.Steps {
			fmt.Fprintf(p.Out, "  %s  %-*s  %-*s  %s\n",
				p.mark(step.Health), clusterWidth, step.Cluster, linkWidth, step.Link, step.Message)
			if step.Fix != "" {
				fmt.Fprintf(p.Out, "%sFix: %s\n", indent, step.Fix)
			}
			for _, line := range step.Details {
				fmt.Fprintf(p.Out, "%s  %s\n", indent, line)
			}
			if step.Health == inspect.HealthUnknown {
				unknown++
			}
		}
		fmt.Fprintln(p.Out)
	}
	step := e.FirstBroken
	if step == nil {
		fmt.Fprint(p.Out, p.colourise(inspect.HealthOK, "No link is broken."))
		if unknown > 0 {
			fmt.Fprintf(p.Out, " %s could not be looked at.", inspect.Count(unknown, "link"))
		}
		fmt.Fprintln(p.Out)
		return
	}
	heading := "First broken link:"
	if step.Health == inspect.HealthWarning {
		heading = "No link is broken. First warning:"
	}
	fmt.Fprintf(p.Out, "%s %s in %s (%s)\n  %s\n  Fix: %s\n",
		p.colourise(step.Health, heading), step.Link, step.Cluster, step.Reason, step.Message, step.Fix)
}
