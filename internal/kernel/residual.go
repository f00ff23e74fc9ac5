package kernel

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
)

// The loops in this file form a residual r, and its dot product with a column z, as iterative refinement needs.

// Subtract takes c·z from the n rows of r, in double-double. It leaves r's parts overlapping.
func Subtract(r *Strip, z *[Rows]float64, c dd.Num, n int) {
	if Vector {
		subtractAsm(r, z, Padded(n), -c.Hi, -c.Lo)
	} else {
		subtractGo(r, z, Padded(n), c.Neg())
	}
}

// subtractGo is the twin of subtractAsm.
func subtractGo(r *Strip, z *[Rows]float64, n int, minusC dd.Num) {
	for i, v := range z[:n] {
		p := dd.Product(minusC.Hi, v)
		s := dd.Sum(r.Hi[i], p.Hi)
		r.Hi[i] = s.Hi
		r.Lo[i] += s.Lo + math.FMA(minusC.Lo, v, p.Lo)
	}
}

// Dot returns five numbers whose sum is Σz·r, within 2²⁰u³·Σ|z·r| and usually
// within 100u³ of that. The parts of r must not overlap.
//
// With N = Σ|z·r|, the rounded products are summed over a bias 4N. What that
// sum loses, the products' own errors, and the products with r.Lo are each
// summed over a bias of their own size. What those three lose is the fifth number.
func Dot(z *[Rows]float64, r *Strip, n int) (parts [5]float64) {
	if Vector {
		dotAsm(z, r, Padded(n), &parts)
		return parts
	}
	return dotGo(z, r, Padded(n))
}

// The biases of Dot, as multiples of N. The first sum loses up to 5uN in each
// of a lane's 64 steps, and the other two sums are at most uN.
const (
	dotBias      = 4
	dotBiasLost  = 1024 * dd.U
	dotBiasSmall = 4 * dd.U
)

// dotGo is the twin of dotAsm. One pass finds N, and a second the sums.
func dotGo(z *[Rows]float64, r *Strip, n int) [5]float64 {
	var sizes [granule]float64
	for i, v := range z[:n] {
		sizes[i%granule] = math.FMA(math.Abs(v), math.Abs(r.Hi[i]), sizes[i%granule])
	}
	size := wideTotal(&sizes)
	bias := [4]float64{
		float64(dotBias * size),
		float64(dotBiasLost * size),
		float64(dotBiasSmall * size),
		float64(dotBiasSmall * size),
	}

	var sums [4]lanes
	var rests lanes
	left := grouped(z[:n])
	hi, lo := grouped(r.Hi[:])[:len(left)], grouped(r.Lo[:])[:len(left)]
	for lane := range 4 {
		// In the first three, Hi is the biased sum, and Lo is the rounding error of its latest addition.
		products := dd.Of(bias[0])
		sumErrors := dd.Of(bias[1])
		productErrors := dd.Of(bias[2])
		lowProducts := bias[3]
		rest := 0.0
		for i := range left {
			p := dd.Product(left[i][lane], hi[i][lane])
			products = dd.Ordered(products.Hi, p.Hi)
			sumErrors = dd.Ordered(sumErrors.Hi, products.Lo)
			productErrors = dd.Ordered(productErrors.Hi, p.Lo)
			var lost float64
			lowProducts, lost = addBiased(lowProducts, left[i][lane], lo[i][lane])
			rest += (sumErrors.Lo + productErrors.Lo) + lost
		}
		sums[0][lane] = products.Hi
		sums[1][lane] = sumErrors.Hi
		sums[2][lane] = productErrors.Hi
		sums[3][lane] = lowProducts
		rests[lane] = rest
	}
	return [5]float64{
		sums[0].unbiasedTotal(bias[0]),
		sums[1].unbiasedTotal(bias[1]),
		sums[2].unbiasedTotal(bias[2]),
		sums[3].unbiasedTotal(bias[3]),
		rests.total(),
	}
}

// TripleSums holds four sums of products, each as Hi + Lo + Tail, in parts that may overlap.
type TripleSums struct {
	Hi, Lo, Tail [4]float64
	Terms        [4]float64 // the sum of the products' magnitudes
	tails        [4]float64 // the sum of the magnitudes that Tail has had
}

// Value returns sum i of the four, in float64.
func (s *TripleSums) Value(i int) float64 { return (s.Hi[i] + s.Lo[i]) + s.Tail[i] }

// Rounding bounds the error of Value(i), apart from 2u of itself. After k products it is about k·√k·u³·Terms.
//
// Only two additions round for each product. One gives the new Tail, and the other its change, which is at most the
// old Tail and the new together. So each Tail costs 3u of itself, and the last costs u more in Value.
func (s *TripleSums) Rounding(i int) float64 { return float64(4 * dd.U * s.tails[i]) }

// AddExactly adds m·x[i] to sum i mod 4 of sums[i/4]. There must be at least one group of sums.
func AddExactly(sums []TripleSums, m float64, x []float64) {
	x = x[:4*len(sums)]
	if Vector {
		addExactlyAsm(&sums[0], &x[0], len(x), m)
		return
	}
	for g, group := range grouped(x) {
		s := &sums[g]
		for i, v := range group {
			p := dd.Product(m, v)
			hi := dd.Sum(s.Hi[i], p.Hi)
			lost := dd.Sum(hi.Lo, p.Lo)
			lo := dd.Sum(s.Lo[i], lost.Hi)
			s.Hi[i], s.Lo[i] = hi.Hi, lo.Hi
			s.Tail[i] += lo.Lo + lost.Lo
			s.tails[i] += math.Abs(s.Tail[i])
			s.Terms[i] += math.Abs(p.Hi)
		}
	}
}
