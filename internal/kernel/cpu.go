//go:build (amd64 || arm64) && !purego

package kernel

import (
	"slices"
	"strings"
)

// switchedOff reports whether GODEBUG denies the standard library any of the features, as cpu.avx2=off or cpu.all=off does. The last word on each holds.
func switchedOff(godebug string, features ...string) bool {
	return slices.ContainsFunc(features, func(feature string) (off bool) {
		for setting := range strings.SplitSeq(godebug, ",") {
			if key, value, _ := strings.Cut(setting, "="); (key == "cpu."+feature || key == "cpu.all") && (value == "on" || value == "off") {
				off = value == "off"
			}
		}
		return off
	})
}
