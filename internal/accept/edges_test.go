package accept

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
)

// newEdgeProblem draws spikes, jumps in scale, ties, units from 1e-300 to 1e300, weights over 200 orders, and near-perfect fits.
func newEdgeProblem(rng *rand.Rand) *problem {
	width := pick(rng, 1, 1, 2, 2, 3, 5)
	rows := width + 1 + pick(rng, 0, 1, 2, 5, 5, 20, 20, 20, 20, 20, 300)
	p := &problem{constant: rng.IntN(3) > 0, sigmas: rng.IntN(4) == 0}
	power := func(orders float64) float64 { return math.Pow(10, orders*(2*rng.Float64()-1)) }
	wild := func() []float64 {
		x := expect.Normal(rng, rows, pick(rng, 0.0, 0, 8, 1.7e9), 1)
		switch from, by := rng.IntN(rows), power(pick(rng, 3.0, 12, 40)); rng.IntN(6) {
		case 0:
			x[from] *= by
		case 1:
			copy(x[from:], affine(x[from:], by, 0))
		case 2, 3:
			x = expect.Fill(rows, func(i int) float64 { return math.Round(x[i]) })
		}
		return x
	}
	unitOfY := pick(rng, 1, 1, power(150))
	p.y = affine(wild(), pick(rng, 0, 0, 1e-20, 1e-9, 1, 1), pick(rng, 0.0, 0, 3))
	for range width {
		x, c := wild(), pick(rng, 0, 1, -2, rng.NormFloat64())
		for i := range x {
			p.y[i] += c * x[i]
		}
		p.columns = append(p.columns, affine(x, pick(rng, 1, 1, unitOfY*power(100), math.Ldexp(unitOfY, rng.IntN(600)-300)), 0))
	}
	p.y = affine(p.y, unitOfY, 0)
	if orders := pick(rng, 0.0, 1, 10, 30, 100); orders > 0 {
		if p.sigmas {
			orders /= 2
		}
		heavy, few := power(orders), pick(rng, 0, 0.1, 0.5)
		p.weights = expect.Fill(rows, func(int) float64 {
			if few == 0 {
				return power(orders)
			} else if rng.Float64() < few {
				return 1 / heavy
			}
			return heavy
		})
	}
	if !p.solve() || !(p.kappa < 1e100) || slices.ContainsFunc(p.want.Coef.Floats(), func(c float64) bool { return c != 0 && math.Abs(math.Log10(math.Abs(c))) > 290 }) {
		return newEdgeProblem(rng)
	}
	return p
}

func TestRuleOneAtItsEdges(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(2000) {
		newEdgeProblem(expect.Rand(3e6+seed)).checkFit(t, seed)
	}
}

func TestStreamsAtTheirEdges(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(1000) {
		rng := expect.Rand(4e6 + seed)
		p := newEdgeProblem(rng)
		var all lsq.NormalEquations
		for _, shard := range p.shards(rng) {
			expect.OK(all.Merge(shard))
		}
		got, err := shipped(&all).Solve()
		if err != nil {
			expect.Error(t, err, lsq.ErrSingular)
			continue
		}
		for j, c := range got.Coef() {
			if miss := p.want.Miss(j, c); got.Digits() < 1 || miss > math.Pow(10, -got.Digits()) {
				t.Errorf("seed %d: coefficient %d is off by %.1e of T, with %.1f digits claimed", seed, j, miss, got.Digits())
			}
		}
		if sigma := got.Sigma(); got.DF() > 0 && !math.IsNaN(sigma) && exact.Float(exact.Quo(p.want.RSS, exact.Add(exact.Mul(p.want.T, p.want.T), exact.Of(5e-324)))) > 1e-300 {
			expect.Near(t, fmt.Sprint("seed ", seed, ": σ"), sigma, exact.Float(exact.Sqrt(exact.Quo(p.want.RSS, exact.Of(float64(got.DF()))))), 0.06)
		}
	}
}

func TestLightRowsCount(t *testing.T) {
	for _, light := range list(1e-20, 1e-70, 1e-250) {
		w := lsq.Weights(list(1, 1, light))
		expect.AllNear(t, "line", expect.Must(lsq.FitLine(list(8, 8, 9), list(1, 2, 5), w)).Coef(), list(-26.5, 3.5), 0)
		expect.AllNear(t, "line from 0", expect.Must(lsq.FitLine(list(0, 0, 1), list(1, 2, 5), w)).Coef(), list(1.5, 3.5), 0)
	}
	expect.Error(t, expect.Err(accumulate(lineDesign(list(8, 8, 9)), list(1, 2, 5), lsq.Weights(list(1, 1, 1e-70))).Solve()), lsq.ErrSingular, "no digit")

	// The heavy sample pins the line, and the others give the slope (1·2 + 2·1)/(1 + 4).
	for _, step := range []time.Duration{1, time.Second, 1000 * time.Hour} {
		times := []time.Time{noon.Add(77), noon.Add(77 + step), noon.Add(77 + 2*step)}
		trend := reloaded(expect.Must(lsq.FitTrend(times, list(1, 3, 2), lsq.Weights(list(1e50, 1, 1)))))
		when, _ := trend.Reaches(5, noon)
		expect.AllNear(t, "trend", list(trend.Slope(step), trend.At(times[0]), float64(when.Sub(times[0]))), list(0.8, 1, 5*float64(step)), 3e-16)
	}

	x := grid(40, 0, 1)
	y, w := expect.Fill(40, func(i int) float64 { return math.Sin(float64(i * i)) }), replaced(slices.Repeat(list(1), 40), 0, 1e20)
	want := exact.Solve(powers(x, 0, 0, 6), exact.Column(y), exact.Column(w))
	expect.AllNear(t, "standard error", expect.Must(lsq.FitPolynomial(x, y, 6, lsq.Weights(w))).StdErr(), want.StdErr(), 1e-9)
}

func TestSubnormalLogarithms(t *testing.T) {
	x := grid(75, 0, 10)
	y := expect.Fill(75, func(i int) float64 { return math.Ldexp(1, -14*i-38) })
	expect.Near(t, "rate", expect.Must(lsq.FitExponential(x, y)).Rate(), -1.4*math.Ln2, 1e-15)
	power := expect.Must(lsq.FitPower(y, y))
	expect.AllNear(t, "power", list(power.Exponent(), power.At(1e-310)), list(1, 1e-310), 1e-12)
}

func TestAnUnresolvedRSSClaimsNothing(t *testing.T) {
	x := grid(40, 0, 1)
	noise := expect.Normal(expect.Rand(1), 40, 0, 1)
	d, y := lineDesign(x).Column("z", expect.Normal(expect.Rand(2), 40, 0, 1)), expect.Fill(40, func(i int) float64 { return 1e14*x[i] + noise[i] })
	r := reloaded(expect.Must(accumulate(d, y).Solve()))
	expect.AllNear(t, "statistics", append(r.PValues(), r.Sigma(), r.FTest().P, r.LogLik()), slices.Repeat(list(nan), 6), 0)
	expect.Contains(t, r.String(), "too small for the sums to resolve")
	expect.Near(t, "R²", r.R2(), 1, 0)
	expect.Near(t, "σ of a y that never varies", expect.Must(accumulate(d, slices.Repeat(list(0.1), 40)).Solve()).Sigma(), 0, 0)
}

// Short lines have a path of their own, which a design does not take.
func TestShortLinesAreTheirDesigns(t *testing.T) {
	for seed := range expect.Cases(3000) {
		rng := expect.Rand(seed)
		n, orders := 3+rng.IntN(70), pick(rng, 0.0, 1, 8, 60)
		x, y := expect.Normal(rng, n, pick(rng, 0, 5, 1.7e9), 1), expect.Normal(rng, n, pick(rng, 9, 1e6), pick(rng, 1, 1e-7))
		w := lsq.Weights(expect.Fill(n, func(int) float64 { return math.Pow(10, orders*(rng.Float64()-0.5)) }))
		if want, err := lsq.Fit(lineDesign(x), y, w); err == nil {
			got := expect.Must(lsq.FitLine(x, y, w))
			expect.AllNear(t, fmt.Sprint("seed ", seed), append(got.Coef(), got.RSS()), append(want.Coef(), want.RSS()), 5e-16)
		}
		step := time.Duration(pick(rng, 1, 1e6, 1e13))
		times := expect.Fill(n, func(i int) time.Time { return noon.Add(step * time.Duration(i*i)) })
		want := expect.Must(lsq.Fit(lineDesign(expect.Fill(n, func(i int) float64 { return float64(i * i) })), y))
		trend := expect.Must(lsq.FitTrend(times, y))
		expect.AllNear(t, fmt.Sprint("trend, seed ", seed), list(trend.Slope(step), trend.At(noon), trend.RSS()), list(want.Coef()[1], want.Coef()[0], want.RSS()), 5e-16)
	}
}
