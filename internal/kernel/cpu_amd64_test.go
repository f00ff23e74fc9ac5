//go:build !purego

package kernel

import "testing"

func TestGODEBUGSwitchesTheKernelsOff(t *testing.T) {
	for godebug, off := range map[string]bool{
		"":                         false,
		"cpu.avx2=off":             true,
		"gctrace=1,cpu.fma=off":    true,
		"cpu.all=off":              true,
		"cpu.aes=off":              false,
		"cpu.avx2=off,cpu.avx2=on": false,
		"cpu.all=off,cpu.avx2=on":  true,
		"cpu.avx2=no":              false,
	} {
		if got := switchedOff(godebug, "avx2", "fma"); got != off {
			t.Errorf("%q gives %v", godebug, got)
		}
	}
	t.Setenv("GODEBUG", "cpu.avx2=off")
	if supported() {
		t.Error("the kernels stay on")
	}
}
