//go:build !purego

package kernel

import "os"

// supported reports whether the processor has AVX2 and FMA, the system saves their registers, and GODEBUG allows them.
func supported() bool {
	const (
		// In ECX of leaf 1.
		fma     = 1 << 12
		osxsave = 1 << 27
		avx     = 1 << 28
		needed  = fma | osxsave | avx

		avx2      = 1 << 5 // in EBX of leaf 7
		xmmAndYMM = 0b110  // in XCR0
	)
	if switchedOff(os.Getenv("GODEBUG"), "avx", "avx2", "fma") {
		return false
	}
	lastLeaf, _, _ := cpuid(0)
	_, _, features := cpuid(1)
	if lastLeaf < 7 || features&needed != needed {
		return false
	}
	_, extended, _ := cpuid(7)
	return extended&avx2 != 0 && xgetbv()&xmmAndYMM == xmmAndYMM
}

// cpuid returns what the CPUID instruction gives for a leaf.
func cpuid(leaf uint32) (eax, ebx, ecx uint32)

// xgetbv returns the low half of XCR0, which says which registers the system saves.
func xgetbv() uint32
