// Package charts embeds the Helm chart, so that the CLI installs the same objects as Helm.
package charts

import "embed"

// FS holds the chart, in the folder "patchbay".
//
//go:embed all:patchbay
var FS embed.FS
