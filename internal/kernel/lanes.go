package kernel

import (
	"math"
	"unsafe"

	"github.com/lsq/lsq/internal/dd"
)

// This file has what the portable twins share. A twin keeps one accumulator for each lane of the assembly,
// and adds the lanes in the same order. The compiler keeps no array in registers, so the hottest twins take
// one or two lanes at a time, or give each lane a variable.

// lanes is one vector of the assembly.
type lanes [4]float64

// grouped returns the whole groups of four in v, in the same memory. That spares the loops their bounds checks.
func grouped(v []float64) []lanes {
	return unsafe.Slice((*lanes)(unsafe.Pointer(unsafe.SliceData(v))), len(v)/4)
}

// total adds up the lanes, in the assembly's order.
func (v *lanes) total() float64 { return (v[0] + v[1]) + (v[2] + v[3]) }

// unbiasedTotal adds up the lanes, each without its bias.
func (v *lanes) unbiasedTotal(bias float64) float64 {
	return (&lanes{v[0] - bias, v[1] - bias, v[2] - bias, v[3] - bias}).total()
}

// wideTotal adds up the eight lanes of two vectors.
func wideTotal(v *[granule]float64) float64 {
	return (&lanes{v[0] + v[4], v[1] + v[5], v[2] + v[6], v[3] + v[7]}).total()
}

// larger returns the larger of a and b. It ignores a NaN in b, which makes it quicker than max.
func larger(a, b float64) float64 {
	if b > a {
		return b
	}
	return a
}

// smaller returns the smaller of a and b. It ignores a NaN in b, which makes it quicker than min.
func smaller(a, b float64) float64 {
	if b < a {
		return b
	}
	return a
}

// addBiased adds a·b to the biased sum s, and returns the new sum and its rounding error.
func addBiased(s, a, b float64) (sum, lost float64) {
	sum = math.FMA(a, b, s)
	return sum, math.FMA(a, b, s-sum)
}

// A biasedSum is one lane of an accurate sum. Hi starts at the bias, and Lo collects the rounding errors of Hi.
type biasedSum dd.Num

func (r biasedSum) plus(a float64) biasedSum {
	sum := r.Hi + a
	return biasedSum{sum, r.Lo + (a + (r.Hi - sum))}
}

func (r biasedSum) plusProduct(a, b float64) biasedSum {
	sum, lost := addBiased(r.Hi, a, b)
	return biasedSum{sum, r.Lo + lost}
}

// totalOf adds up the four lanes of a biased sum, each without its bias.
func totalOf(r *[4]biasedSum, bias float64) (hi, lo float64) {
	hi = (&lanes{r[0].Hi, r[1].Hi, r[2].Hi, r[3].Hi}).unbiasedTotal(bias)
	lo = (&lanes{r[0].Lo, r[1].Lo, r[2].Lo, r[3].Lo}).total()
	return hi, lo
}
