// Package version says which release a program is.
package version

import "runtime/debug"

// stamped is set by the linker in a release.
var stamped string

// String returns the release, or else the module version that Go recorded.
func String() string {
	if build, ok := debug.ReadBuildInfo(); ok && stamped == "" {
		return build.Main.Version
	}
	return stamped
}
