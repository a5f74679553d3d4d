// Package version says which build of Patchbay this is.
package version

import "runtime/debug"

// stamped is set by the linker for a release.
var stamped string

// String returns the release version if there is one, otherwise the module version, otherwise "devel".
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
