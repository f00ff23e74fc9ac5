//go:build (amd64 || arm64) && !purego

package kernel

import "strings"

// switchedOff reports whether the value of GODEBUG denies the standard library any of the
// processor's features, as cpu.avx2=off or cpu.all=off does. The last setting of each feature holds.
func switchedOff(godebug string, features ...string) bool {
	for _, feature := range features {
		off := false
		for setting := range strings.SplitSeq(godebug, ",") {
			switch setting {
			case "cpu." + feature + "=off", "cpu.all=off":
				off = true
			case "cpu." + feature + "=on", "cpu.all=on":
				off = false
			}
		}
		if off {
			return true
		}
	}
	return false
}
