//go:build !purego

package kernel

import (
	"os"
	"slices"
	"strings"

	"github.com/lsq/lsq/internal/dd"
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

func cpuid(leaf uint32) (eax, ebx, ecx uint32)

func xgetbv() uint32

//go:noescape
func scaleAVX(dst *Strip, x *float64, n int, scale, shift float64, out *Scan)

//go:noescape
func shiftAVX(dst *Strip, x *float64, n int, scale, shift float64, out *Scan)

//go:noescape
func multiplyAVX(dst, a, b *Strip, n int, out *Scan)

//go:noescape
func flatAVX(out *Products, count int, a, b *Strip, n int)

//go:noescape
func flatLeftAVX(out *Products, count int, a, b *Strip, n int)

//go:noescape
func flatBothAVX(out *Products, count int, a, b *Strip, n int)

//go:noescape
func squareAVX(out *Products, count int, a, b *Strip, n int)

//go:noescape
func squareLeftAVX(out *Products, count int, a, b *Strip, n int)

//go:noescape
func squareBothAVX(out *Products, count int, a, b *Strip, n int)

//go:noescape
func subtractAVX(r *Strip, z *[Rows]float64, n int, hi, lo float64)

//go:noescape
func dotAVX(z *[Rows]float64, r *Strip, n int, out *[5]float64)

//go:noescape
func addMulAVX(y, x *dd.Num, n int, hi, lo float64)

//go:noescape
func pairAVX(out *Pair, x, y *float64, n int, tail *[2]lanes, shiftX, shiftY float64)

//go:noescape
func transposeAVX(columns, rows *[]float64, n, first int)

//go:noescape
func significandsAVX(x *float64, n int, out *factors)

//go:noescape
func expAVX(dst, x *float64, n int, table *lanes)

//go:noescape
func logAVX(dst, x *float64, n int, table *lanes) (done int)

//go:noescape
func innerAVX(a, b *float64, n int, out *float64)

//go:noescape
func addScaledAVX(y, x *float64, n int, m float64)

//go:noescape
func timesAVX(dst, a, b *float64, n int)

//go:noescape
func innersAVX(out *[3][Width]float64, count int, a, b *Strip, n int)

//go:noescape
func addProductAVX(c *float64, cStride int, a *float64, aStride, aStep int, b *[8]float64, depth int)

//go:noescape
func momentsAVX(out *Moments, x, y, w *float64, n int, shiftX, shiftY float64)
