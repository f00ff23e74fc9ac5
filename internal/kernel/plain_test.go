package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

const margin = 40

// normals has guard words beyond its length.
func normals(rng *rand.Rand, n int) []float64 {
	v := slices.Repeat([]float64{guard}, n+margin)[:n]
	for i := range v {
		v[i] = rng.NormFloat64()
	}
	return v
}

func runPlain(t *testing.T, n int) (out []float64) {
	rng := rand.New(rand.NewPCG(3, uint64(n)))
	a, b, c := normals(rng, n), normals(rng, n), normals(rng, n)
	out = append(out, Inner(a, b))
	AddScaled(c, 0.3, a)
	Times(b, b, c)
	for i := range a {
		a[i] *= 400
	}
	a[rng.IntN(n)] = []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0}[n%4]
	Exps(a, a)
	Logs(c, a)
	logs := normals(rng, n)
	for i := range logs {
		logs[i] = math.Exp(200 * logs[i])
	}
	logs[rng.IntN(n)] = []float64{-1, 0x1p-1022, 0x1p-1023, math.MaxFloat64, math.Inf(-1), math.Copysign(0, -1), -0x1p-1030, math.Inf(1), -math.NaN()}[n%9]
	Logs(logs, logs)
	var strips [12]Strip
	for i := range strips {
		strips[i] = randomStrip(rng, n)
	}
	var inners [3][Width]float64
	Inners(&inners, strips[1:], strips[:], 1+n%12, n)
	rows, columns := 1+n%13, 1+n%29
	product := normals(rng, rows*columns)
	AddProduct(ByRows(product, columns), ByRows(normals(rng, n*rows), rows).Transposed(), ByRows(normals(rng, n*columns), columns), rows, columns, n)
	for _, v := range [][]float64{a, b, c, logs, product} {
		if slices.ContainsFunc(v[len(v):][:margin], func(v float64) bool { return v != guard }) {
			t.Fatalf("a guard word was overwritten after %d rows", n)
		}
	}
	return slices.Concat(out, a, b, c, logs, inners[0][:], inners[1][:], inners[2][:], product)
}

func TestPlainTwinsAgree(t *testing.T) {
	if !Vector {
		t.Skip("no assembly in this build")
	}
	defer func() { Vector = true }()
	for n := 1; n <= Rows; n++ {
		Vector = true
		vector := runPlain(t, n)
		Vector = false
		if slices.Compare(vector, runPlain(t, n)) != 0 {
			t.Fatalf("the twins differ on %d rows", n)
		}
	}
}

// exactExp sums the series for x/2²⁰, and squares that 20 times.
func exactExp(x float64) *big.Float {
	r, sum, term := exactSum(x/(1<<20)).SetPrec(200), exactSum(1).SetPrec(200), exactSum(1).SetPrec(200)
	for k := 1.0; k < 16; k++ {
		sum.Add(sum, term.Quo(term.Mul(term, r), big.NewFloat(k)))
	}
	for range 20 {
		sum.Mul(sum, sum)
	}
	return sum
}

func TestExpAndLogAreWithinOneUlp(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 0))
	brackets := func(lo, v, hi *big.Float) bool { return lo.Cmp(v) < 0 && v.Cmp(hi) < 0 }
	for i := range 6000 {
		x := []float64{1e-9, 1, 1, 30, 1454}[i%5] * (rng.Float64() - 0.512)
		y := Exp(x)
		if !brackets(big.NewFloat(math.Nextafter(y, -1)), exactExp(x), big.NewFloat(math.Nextafter(y, math.Inf(1)))) {
			t.Errorf("Exp(%v) = %v", x, y)
		}
		if l := Log(y); y != 1 && !brackets(exactExp(math.Nextafter(l, -1e9)), big.NewFloat(y), exactExp(math.Nextafter(l, 1e9))) {
			t.Errorf("Log(%v) = %v", y, l)
		}
	}
	if got := []float64{Exp(0), Exp(-746), Exp(709.79), Log(1), Log(0)}; !slices.Equal(got, []float64{1, 0, math.Inf(1), 0, math.Inf(-1)}) {
		t.Errorf("at the ends: %v", got)
	}
}
