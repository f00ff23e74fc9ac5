//go:build !purego

package kernel

import "os"

// supported is true unless GODEBUG says otherwise, as every arm64 processor has NEON, which Arm calls ASIMD.
func supported() bool { return !switchedOff(os.Getenv("GODEBUG"), "asimd") }
