//go:build !purego

package kernel

import (
	"os"
)

// supported reports whether the processor has AVX2 and FMA, and the system saves their registers.
func supported() bool {
	const (
		fma, osxsave, avx = 1 << 12, 1 << 27, 1 << 28 // leaf 1, ECX
		avx2              = 1 << 5                    // leaf 7, EBX
		xmmAndYMM         = 0b110                     // XCR0
	)
	leaves, _, _ := cpuid(0)
	_, _, features := cpuid(1)
	if switchedOff(os.Getenv("GODEBUG"), "avx", "avx2", "fma") || leaves < 7 || ^features&(fma|osxsave|avx) != 0 {
		return false
	}
	_, extended, _ := cpuid(7)
	return extended&avx2 != 0 && xgetbv()&xmmAndYMM == xmmAndYMM
}

func cpuid(leaf uint32) (eax, ebx, ecx uint32)

func xgetbv() uint32
