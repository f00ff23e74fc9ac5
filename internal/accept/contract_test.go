package accept

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
)

// A problem is a random fit, with its answer from math/big.
type problem struct {
	columns  [][]float64 // without the constant, which comes first
	constant bool
	y        []float64
	weights  []float64
	sigmas   bool
	want     *exact.Fit
	kappa    float64
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// newProblem draws a condition number up to 10^logKappa, units, origins, weights and a residual size.
func newProblem(rng *rand.Rand, logKappa float64) *problem {
	width := pick(rng, 1, 2, 2, 3, 3, 4, 6, 11)
	rows := width + 1 + pick(rng, 0, 1, 5, 30, 30, 300, 700)
	p := &problem{constant: rng.IntN(2) == 0}
	weakness := math.Pow(10, -logKappa*rng.Float64())
	spiky, spread := rng.IntN(6) == 0, rng.IntN(2) == 0
	directions := expect.Fill(width, func(int) []float64 { return expect.Normal(rng, rows, 0, 1) })
	if spiky {
		directions[0][rng.IntN(rows)] = 1e4
	}
	for range width {
		x := make([]float64, rows)
		for k, direction := range directions {
			size := rng.NormFloat64()
			if spread && k > 0 {
				size *= math.Pow(weakness, float64(k)/float64(width-1))
			} else if k > 0 && k >= width-2 {
				size *= weakness
			}
			for i := range x {
				x[i] += size * direction[i]
			}
		}
		origin := 0.0
		if p.constant { // not so far that storing x hides its weakest direction
			origin = min(pick(rng, 0, 5, 9, 1e3, 1.7e9, 1.7e12), 1e13*weakness)
		}
		unit := pick(rng, 1, 1, 1, 1e-20, 3e7, 1e140, 1e-150)
		p.columns = append(p.columns, expect.Fill(rows, func(i int) float64 { return (x[i] + origin) * unit }))
	}
	if spread := pick(rng, 0, 0, 0.5, 3); spread > 0 {
		unit := pick(rng, 1, 1, 1e-140, 1e130)
		p.weights = expect.Fill(rows, func(int) float64 { return unit * math.Exp(spread*rng.NormFloat64()) })
		p.sigmas = rng.IntN(2) == 0
	}
	noise := expect.Normal(rng, rows, 0, pick(rng, 0, 1e-12, 1e-4, 1, 1e8))
	if p.y = noise; rng.IntN(2) == 0 && p.solve() { // a residual that is perpendicular to the columns
		noise = expect.Fill(rows, func(i int) float64 {
			row := expect.Fill(len(p.want.Coef), func(j int) float64 { return p.row(i)[j] })
			return exact.Float(exact.Sub(exact.Of(p.y[i]), exact.Dot(exact.Column(row), p.want.Coef, nil)))
		})
	}
	p.y = noise
	for _, x := range p.columns {
		c := pick(rng, 0, 1e-9, 1, 1, 1) * rng.NormFloat64() / (slices.Max(x) - slices.Min(x))
		for i := range x {
			p.y[i] += c * x[i]
		}
	}
	unit := pick(rng, 1, 1, 1e100, 1e-100)
	for i := range p.y {
		p.y[i] *= unit
	}
	if !p.solve() {
		return newProblem(rng, logKappa)
	}
	return p
}

func (p *problem) row(i int) (row []float64) {
	if p.constant {
		row = append(row, 1)
	}
	for _, x := range p.columns {
		row = append(row, x[i])
	}
	return row
}

func (p *problem) solve() bool {
	var columns []exact.Vector
	if p.constant {
		columns = append(columns, exact.Power(p.y, 0, 0))
	}
	for _, x := range p.columns {
		columns = append(columns, exact.Column(x))
	}
	var w exact.Vector
	for _, v := range exact.Column(p.weights) {
		if p.sigmas {
			v = exact.Quo(exact.Of(1), exact.Mul(v, v))
		}
		w = append(w, v)
	}
	if p.want = exact.Solve(columns, exact.Column(p.y), w); p.want != nil {
		p.kappa = p.want.Condition(p.constant)
	}
	return p.want != nil
}

// part returns some of the rows.
func (p *problem) part(from, to int) (*lsq.Design, []float64, []lsq.Option) {
	d := lsq.NewDesign()
	if p.constant {
		d.Intercept()
	}
	for j, x := range p.columns {
		d.Column(fmt.Sprint("x", j), x[from:to])
	}
	switch {
	case p.weights == nil:
		return d, p.y[from:to], nil
	case p.sigmas:
		return d, p.y[from:to], []lsq.Option{lsq.Sigmas(p.weights[from:to])}
	}
	return d, p.y[from:to], []lsq.Option{lsq.Weights(p.weights[from:to])}
}

// ruleOne checks each coefficient, and that Digits claims no more than is true.
func ruleOne(t *testing.T, name string, got *lsq.Result, want *exact.Fit) {
	t.Helper()
	for j, c := range got.Coef() {
		miss := want.Miss(j, c)
		if !exact.WithinUlp(c, want.Coef[j]) && miss >= 1e-18 || miss > math.Pow(10, -got.Digits()) {
			t.Errorf("%s: coefficient %d is %.17g, want %.17g: off by %.1e of T, with %.1f digits claimed",
				name, j, c, exact.Float(want.Coef[j]), miss, got.Digits())
		}
	}
}

func TestFitMeetsRuleOne(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(1200) {
		newProblem(expect.Rand(seed), 14).checkFit(t, seed)
	}
}

func (p *problem) checkFit(t *testing.T, seed int) {
	name := fmt.Sprintf("seed %d (%d×%d, κ %.1e)", seed, len(p.y), len(p.columns), p.kappa)
	d, y, opts := p.part(0, len(p.y))
	got, err := lsq.Fit(d, y, opts...)
	if err != nil {
		if p.kappa <= 1e12 && p.storable() || !errors.Is(err, lsq.ErrSingular) {
			t.Errorf("%s: %v", name, err)
		}
		return
	}
	ruleOne(t, name, got, p.want)
	if got.Digits() < 15.5 {
		t.Errorf("%s: only %.1f digits claimed", name, got.Digits())
	}
	if p.want.T.Sign() == 0 {
		return
	}
	if residual := exact.Float(exact.Quo(exact.Sqrt(p.want.RSS), p.want.T)); got.DF() > 0 && residual > 1e-18 {
		want := exact.Float(exact.Sqrt(exact.Quo(p.want.RSS, exact.Of(float64(got.DF())))))
		expect.Near(t, name+" σ", got.Sigma(), want, 3e-16+1e-31/residual)
		if !p.sigmas {
			expect.AllNear(t, name+" standard error", got.StdErr(), p.want.StdErr(), 4e-16+1e-31/residual+1e-27*p.kappa*p.kappa)
		}
	}
}

// storable reports whether every column stands well clear of the rounding of storing them all.
func (p *problem) storable() bool {
	sum := 0.0
	for j, length := range p.want.Lengths {
		if j > 0 || !p.constant {
			sum += exact.Float(exact.Mul(exact.Sqrt(p.want.Inverse[j][j]), length))
		}
	}
	return sum*0x1p-52 < 1
}

// magnified is by how much the columns' origins can magnify an error in the
// centred problem: the largest ‖Mⱼ‖/‖centred Mⱼ‖, times the centred T over T.
func (p *problem) magnified() float64 {
	if !p.constant {
		return 1
	}
	g, ratio := p.want.Gram, 1.0
	centredT := exact.Float(exact.Quo(exact.Sqrt(p.want.RSS), p.want.T))
	for j := 1; j < len(g); j++ {
		length := exact.Sqrt(exact.Sub(g[j][j], exact.Quo(exact.Mul(g[j][0], g[j][0]), g[0][0])))
		ratio = max(ratio, exact.Float(exact.Quo(p.want.Lengths[j], length)))
		centredT = max(centredT, math.Abs(exact.Float(exact.Quo(exact.Mul(p.want.Coef[j], length), p.want.T))))
	}
	return max(1, ratio*centredT)
}

func ruleTwo(t *testing.T, name string, got *lsq.Result, p *problem) {
	t.Helper()
	limit := 0x1p-52
	if p.want.T.Sign() != 0 {
		limit = max(limit, p.kappa*p.kappa*1e-27*p.magnified())
	}
	for j, c := range got.Coef() {
		if miss := p.want.Miss(j, c); miss > limit && !exact.WithinUlp(c, p.want.Coef[j]) || got.Digits() > 0 && miss > math.Pow(10, -got.Digits()) {
			t.Errorf("%s: coefficient %d is off by %.1e of T at κ %.1e, with %.1f digits claimed", name, j, miss, p.kappa, got.Digits())
		}
	}
}

// shards cuts p at random, and adds each piece by rows or as a design. Each shard has been saved and loaded.
func (p *problem) shards(rng *rand.Rand) (shards []*lsq.NormalEquations) {
	for from, to := 0, 0; from < len(p.y); from = to {
		to = min(len(p.y), from+1+rng.IntN(pick(rng, 3, len(p.y), 3*len(p.y))))
		shard := new(lsq.NormalEquations)
		if p.weights == nil && rng.IntN(2) == 0 {
			for i := from; i < to; i++ {
				expect.OK(shard.Add(p.row(i), p.y[i]))
			}
		} else {
			d, y, opts := p.part(from, to)
			expect.OK(shard.AddDesign(d, y, opts...))
		}
		shards = append(shards, shipped(shard))
	}
	rng.Shuffle(len(shards), func(i, j int) { shards[i], shards[j] = shards[j], shards[i] })
	return shards
}

func TestStreamsMeetRuleTwo(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(600) {
		rng := expect.Rand(1e6 + seed)
		p := newProblem(rng, 12)
		var all lsq.NormalEquations
		for _, shard := range p.shards(rng) {
			expect.OK(all.Merge(shard))
		}
		if got, err := all.Solve(); err == nil {
			ruleTwo(t, fmt.Sprint("seed ", seed), got, p)
		} else if p.kappa <= 1e12 && p.storable() {
			t.Errorf("seed %d, κ %.1e: %v", seed, p.kappa, err)
		}
	}
}

func powers(x []float64, centre float64, from, to int) (columns []exact.Vector) {
	for k := from; k <= to; k++ {
		columns = append(columns, exact.Power(x, centre, k))
	}
	return columns
}

func TestPolynomials(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(200) {
		rng := expect.Rand(2e6 + seed)
		degree, origin := pick(rng, 2, 2, 3, 5, 8), pick(rng, 0, 3, 2000, 1.7e9)
		if seed%10 == 0 {
			degree, origin = 15+rng.IntN(14), pick(rng, 0, 1.5)
		}
		rows, unit, noise := degree+pick(rng, 10, 40, 300), pick(rng, 1, 1, 1e-9, 1e8), pick(rng, 0, 1e-6, 1)
		u := expect.Fill(rows, func(int) float64 { return 2*rng.Float64() - 1 })
		slices.Sort(u)
		x := expect.Fill(rows, func(i int) float64 { return (origin + u[i]) * unit })
		y := expect.Fill(rows, func(i int) float64 { return math.Sin(3*u[i]+1) + noise*rng.NormFloat64() })
		name := fmt.Sprintf("seed %d (degree %d at %g)", seed, degree, origin)
		centred := exact.Solve(powers(x, origin*unit, 0, degree), exact.Column(y), nil)
		got, err := lsq.FitPolynomial(x, y, degree)
		if kappa := centred.Condition(true); err != nil {
			if kappa < 1e11 {
				t.Errorf("%s, κ %.1e: %v", name, kappa, err)
			}
			continue
		}
		raw := exact.Solve(powers(x, 0, 0, degree), exact.Column(y), nil)
		if degree <= 8 || origin == 0 {
			ruleOne(t, name, &got.Result, raw)
		} else if c := got.Coef()[degree]; !exact.WithinUlp(c, centred.Coef[degree]) && centred.Miss(degree, c) >= 1e-18 {
			t.Errorf("%s: the leading coefficient, which no centre changes, is off by %.1e of T", name, centred.Miss(degree, c))
		}
		at := (origin + 0.123) * unit
		want := exact.Dot(centred.Coef, slices.Concat(powers([]float64{at}, origin*unit, 0, degree)...), nil)
		expect.Near(t, name+" At", got.At(at), exact.Float(want), 1e-15)
		if degree > 8 {
			continue
		}
		if noise > 0 {
			expect.AllNear(t, name+" standard error", got.StdErr(), raw.StdErr(), 1e-14)
		}

		var stream lsq.NormalEquations // whose centre has to follow the sorted rows
		for from, step := 0, pick(rng, 1, 7, 100); from < rows; from += step {
			d, to := lsq.NewDesign().Intercept(), min(from+step, rows)
			for k := 1; k <= degree; k++ {
				d.Power("x", x[from:to], k)
			}
			expect.OK(stream.AddDesign(d, y[from:to]))
		}
		ruleTwo(t, name+" streamed", expect.Must(stream.Solve()), &problem{want: raw, kappa: centred.Condition(true)})

		if origin < 10 {
			through := expect.Must(lsq.FitPolynomial(x, y, degree, lsq.ThroughOrigin()))
			want := exact.Solve(powers(x, 0, 1, degree), exact.Column(y), nil)
			expect.AllNear(t, name+" through the origin", through.Coef(), append([]float64{0}, want.Coef.Floats()...), 3e-16)
		}
	}
}

// A residual that is perpendicular to nearly dependent powers feels their rounding most.
func TestPowersAreExactInRefinement(t *testing.T) {
	rng := expect.Rand(3)
	x := expect.Fill(60, func(int) float64 { return 1 + rng.Float64()/40 })
	y, columns := expect.Normal(rng, 60, 0, 1), powers(x, 0, 1, 6)
	first := exact.Solve(columns, exact.Column(y), nil)
	for i := range y {
		y[i] = exact.Float(exact.Sub(exact.Of(y[i]), exact.Dot(slices.Concat(powers(x[i:i+1], 0, 1, 6)...), first.Coef, nil)))
	}
	d := lsq.NewDesign()
	for k := 1; k <= 6; k++ {
		d.Power("x", x, k)
	}
	ruleOne(t, fmt.Sprintf("κ %.1e", first.Condition(false)), expect.Must(lsq.Fit(d, y)), exact.Solve(columns, exact.Column(y), nil))
}

func TestExtremeWeightsAndUnits(t *testing.T) {
	rng := expect.Rand(4)
	const rows = 700
	for name, weight := range map[string]func(i int) float64{
		"one heavy row":    func(i int) float64 { return map[bool]float64{true: 1e250, false: 1}[i == 400] },
		"a heavy first":    func(i int) float64 { return map[bool]float64{true: 1e40, false: 1}[i == 0] },
		"a Gaussian":       func(i int) float64 { return math.Exp(-float64((i-500)*(i-500)) / 400) },
		"steadily growing": func(i int) float64 { return math.Pow(2, float64(i-350)) },
		"subnormal":        func(i int) float64 { return float64(1+i%5) * 5e-324 },
		"largest":          func(i int) float64 { return math.MaxFloat64 / float64(1+i%5) },
	} {
		for _, unit := range []float64{1, 1e-310, 1e304} {
			x := expect.Fill(rows, func(i int) float64 { return unit * (float64(i) + rng.Float64()) })
			p := &problem{constant: true, columns: [][]float64{x}, y: expect.Normal(rng, rows, 3*unit, unit), weights: expect.Fill(rows, weight)}
			p.solve()
			d, y, opts := p.part(0, rows)
			ruleOne(t, name, expect.Must(lsq.Fit(d, y, opts...)), p.want)
			var all lsq.NormalEquations
			for _, shard := range p.shards(rng) {
				expect.OK(all.Merge(shard))
			}
			ruleTwo(t, name, expect.Must(all.Solve()), p)
		}
	}
}

func TestSameBitsForAnyWorkers(t *testing.T) {
	rng := expect.Rand(5)
	const rows = 70_001
	x, w := expect.Normal(rng, rows, 1e6, 1), expect.Fill(rows, func(int) float64 { return rng.Float64() })
	a := expect.Normal(rng, rows, 9, 1)
	b := expect.Fill(rows, func(i int) float64 { return a[i] + 1e-9*rng.NormFloat64() })
	d, y := lsq.NewDesign().Intercept().Column("x", x).Power("x", x, 2).Column("a", a).Column("b", b), expect.Normal(rng, rows, 0, 1)
	bits := func(opts ...lsq.Option) []float64 {
		r := expect.Must(lsq.Fit(d, y, append(opts, lsq.Weights(w))...))
		return append(append(r.Coef(), r.StdErr()...), r.RSS(), r.R2())
	}
	want := bits(lsq.Workers(1))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(7))
	expect.EachKernel(t, func(t *testing.T) {
		expect.AllNear(t, "default", bits(), want, 0)
		expect.AllNear(t, "three", bits(lsq.Workers(3)), want, 0)
	})
}

func TestManyChunksAndColumns(t *testing.T) {
	// Whole numbers make y exact, and each row twice with opposite errors leaves the coefficients exact too.
	for _, shape := range [][2]int{{60_000, 7}, {2600, 71}, {400, 135}} {
		rng, rows, width := expect.Rand(6), shape[0], shape[1]
		coef := expect.Fill(width, func(j int) float64 { return float64(j - 3) })
		var table [][]float64
		var y []float64
		for i := range rows / 2 {
			row := expect.Fill(width, func(j int) float64 { return float64(rng.IntN(1000) + j%2*(1e9+i)) })
			row[0] = 1
			sum := 0.0
			for j, v := range row {
				sum += coef[j] * v
			}
			table, y = append(table, row, row), append(y, sum+5, sum-5)
		}
		r := expect.Must(lsq.Fit(lsq.NewDesign().Rows(table), y))
		expect.AllNear(t, "coefficient", r.Coef(), coef, 0)
		expect.Near(t, "RSS", r.RSS(), 25*float64(rows), 0)
	}
}
