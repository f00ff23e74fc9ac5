package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lsq/lsq/internal/dd"
)

// exactSum adds the parts without rounding.
func exactSum(parts ...float64) *big.Float {
	sum := new(big.Float).SetPrec(2000)
	for _, p := range parts {
		sum.Add(sum, big.NewFloat(p))
	}
	return sum
}

// miss returns |Σparts − Σa·b|, the error of a dot product over n rows.
func miss(a, b *Strip, n int, parts ...float64) float64 {
	sum := exactSum(parts...)
	for i := range n {
		p := exactSum(a.Hi[i], a.Lo[i])
		sum.Sub(sum, p.Mul(p, exactSum(b.Hi[i], b.Lo[i])))
	}
	f, _ := sum.Float64()
	return math.Abs(f)
}

func TestDotProductsAreWithinTheirBounds(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	for n := 1; n <= Rows; n += 5 {
		s := []Strip{randomStrip(rng, n), randomStrip(rng, n), {}, {}}
		var out Products
		Tiles(&out, s[:2], s, 2, n, Both)
		for i := range 2 {
			for j := range 2 {
				got := miss(&s[i], &s[j], n, out[i][j].Hi, out[i][j].Lo)
				limit := TileError(n) * s[i].Bias * s[j].Bias / (1.75 * 1.75)
				if got > limit {
					t.Errorf("Tiles on %d rows is off by %g, above its bound %g", n, got, limit)
				}
			}
		}

		s[0].Lo = [Rows]float64{}
		parts := Dot(&s[0].Hi, &s[1], n)
		got := miss(&s[0], &s[1], n, parts[:]...)
		limit := 1000 * dd.U2 * dd.U * s[0].Bias * s[1].Bias
		if got > limit {
			t.Errorf("Dot on %d rows is off by %g, above %g", n, got, limit)
		}
	}
}

func TestSumOfLogs(t *testing.T) {
	const n = Rows - 3
	for _, v := range []float64{1, 1.9, 1e300, 0x1p-1070} {
		got := SumOfLogs(slices.Repeat([]float64{v}, n))
		want := n * math.Log2(v) * math.Ln2
		if math.Abs(got-want) > 1e-14*math.Abs(want) {
			t.Errorf("SumOfLogs of %g = %g, want %g", v, got, want)
		}
	}
}

// exactExp returns eˣ to far more digits than a float64 has. It sums the series for x/2²⁰, and squares that 20 times.
func exactExp(x float64) *big.Float {
	r := exactSum(x / (1 << 20)).SetPrec(200)
	sum := exactSum(1).SetPrec(200)
	term := exactSum(1).SetPrec(200)
	for k := 1.0; k < 16; k++ {
		term.Mul(term, r)
		term.Quo(term, big.NewFloat(k))
		sum.Add(sum, term)
	}
	for range 20 {
		sum.Mul(sum, sum)
	}
	return sum
}

func TestExpAndLogAreWithinOneUlp(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 0))
	ascending := func(lo, v, hi *big.Float) bool { return lo.Cmp(v) < 0 && v.Cmp(hi) < 0 }
	below := func(v float64) float64 { return math.Nextafter(v, math.Inf(-1)) }
	above := func(v float64) float64 { return math.Nextafter(v, math.Inf(1)) }
	spans := []float64{1e-9, 1, 1, 30, 1454} // the last reaches from the subnormal numbers to overflow
	for i := range 6000 {
		x := spans[i%len(spans)] * (rng.Float64() - 0.512)
		y := Exp(x)
		if !ascending(big.NewFloat(below(y)), exactExp(x), big.NewFloat(above(y))) {
			t.Errorf("Exp(%v) = %v", x, y)
		}
		log := Log(y)
		if y != 1 && !ascending(exactExp(below(log)), big.NewFloat(y), exactExp(above(log))) {
			t.Errorf("Log(%v) = %v", y, log)
		}
	}
	got := []float64{Exp(0), Exp(-746), Exp(709.79), Log(1), Log(0)}
	if !slices.Equal(got, []float64{1, 0, math.Inf(1), 0, math.Inf(-1)}) {
		t.Errorf("at the ends: %v", got)
	}
}
