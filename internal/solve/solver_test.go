package solve

import (
	"math"
	"math/big"
	"testing"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
)

// An oracle factors in math/big. Its answers are too large by the share flaw, which it owns up to.
type oracle struct {
	flaw    float64
	inverse []exact.Vector
}

func wide(v dd.Num) *big.Float { return exact.Add(exact.Of(v.Hi), exact.Of(v.Lo)) }

func (o *oracle) Factor(s *System) (Factors, error) {
	o.inverse = exact.Invert(expect.Fill(s.N, func(i int) exact.Vector {
		return expect.Fill(s.N, func(j int) *big.Float { return wide(s.G[i*s.N+j]) })
	}))
	for k := range s.N {
		s.Sensitivity[k] = exact.Float(exact.Sqrt(o.inverse[k][k]))
	}
	s.CramerError = o.flaw
	return o, nil
}

func (o *oracle) LogDet() float64 { return math.NaN() }

func solverWith(o *oracle) *Solver { return NewPool(func() Factoring { return o }).Open() }

func (o *oracle) Solve(b []dd.Num) { o.SolveMany(b, 1, check.Watch{}) }

func (o *oracle) SolveMany(b []dd.Num, m int, _ check.Watch) error {
	for k := range m {
		for i, v := range exact.Apply(o.inverse, expect.Fill(len(o.inverse), func(i int) *big.Float { return wide(b[i*m+k]) })) {
			b[i*m+k] = numOf(exact.Add(v, exact.Mul(v, exact.Of(o.flaw))), 0)
		}
	}
	return nil
}

// A trial is some rows, which count their refinement passes.
type trial struct {
	Rows
	equations *model.Equations
	y         []float64
	want      *exact.Fit
	passes    int
	gone      bool
}

func (r *trial) Gradient(b *model.Basis, gamma []dd.Num, exactPowers bool) (gram.Gradient, error) {
	if r.gone {
		return nil, nil
	}
	r.passes++
	return r.Rows.Gradient(b, gamma, exactPowers)
}

// newTrial has columns that differ by about gap, and a y that is their sum and some noise.
func newTrial(width int, gap, noise float64) *trial {
	rng := expect.Rand(width)
	sample := rows.Open(&rows.Choice{}, parallel.Limits{})
	first, r := expect.Normal(rng, 40, 0, 1), &trial{Rows: sample, y: expect.Normal(rng, 40, 0, noise)}
	columns := expect.Fill(width, func(int) []float64 {
		return expect.Fill(40, func(i int) float64 { x := first[i] + gap*rng.NormFloat64(); r.y[i] += x; return x })
	})
	sample.TakeColumns(model.Bare(width), columns, r.y)
	r.equations = expect.Must(sample.NormalEquations(model.Demands{}))
	r.want = exact.Solve(expect.Fill(width, func(j int) exact.Vector { return exact.Column(columns[j]) }), exact.Column(r.y), nil)
	return r
}

// forwardError is the true length of the error in the fitted values, in the units of the sums.
func (r *trial) forwardError(x *Solution) float64 {
	miss := expect.Fill(len(r.want.Coef), func(k int) *big.Float { return exact.Sub(wide(x.Gamma[k+1].Ldexp(x.Exp(k+1))), r.want.Coef[k]) })
	return dd.Ldexp(exact.Float(exact.Sqrt(exact.Dot(miss, exact.Apply(r.want.Gram, miss), nil))), -x.Unit())
}

func (r *trial) checkRuleOne(t *testing.T, x *Solution) {
	t.Helper()
	for k, c := range x.OwnCoef() {
		if !exact.WithinUlp(c, r.want.Coef[k]) {
			t.Errorf("coefficient %d is %.17g, want %.17g", k, c, exact.Float(r.want.Coef[k]))
		}
	}
	expect.Near(t, "RSS", dd.Ldexp(x.RSS.Hi, 2*x.Unit()), exact.Float(r.want.RSS), 3e-16)
}

func TestRefinementRunsOnlyWhereItIsNeeded(t *testing.T) {
	for name, c := range map[string]struct {
		gap, noise float64
		refined    bool
	}{"ordinary columns": {1, 1, false}, "nearly dependent columns": {1e-9, 1, true}, "a nearly perfect fit": {1, 1e-10, true}} {
		r := newTrial(4, c.gap, c.noise)
		r.checkRuleOne(t, expect.Must(solverWith(new(oracle)).Solve(r.equations, r, new(Settings))))
		if (r.passes > 0) != c.refined || r.passes > 3 {
			t.Errorf("%s: %d passes", name, r.passes)
		}
	}
}

// worsen moves each sum by all that a relative error of eps allows, in the direction that raises the coefficients.
func worsen(s *gram.Sums, eps float64) {
	var before gram.Sums
	before.Set(s)
	for i := range s.Axes {
		s.Axes[i].Err = eps * before.Square(i)
		for j := range i + 1 {
			by := -eps * math.Sqrt(before.Square(i)*before.Square(j))
			if i == s.Y() {
				by = -by
			}
			s.G[gram.Triangle(i)+j] = before.At(i, j).Plus(by)
		}
	}
}

func TestTheFirstBoundIsTight(t *testing.T) {
	r, s := newTrial(1, 1, 0.1), solverWith(new(oracle))
	r.gone = true
	worsen(&r.equations.Sums, 1e-12)
	x := expect.Must(s.Solve(r.equations, r, new(Settings)))
	if share := r.forwardError(x) / s.bound.forward; !(share <= 1.0001 && share > 0.99) {
		t.Errorf("the error is %.4g of its bound", share)
	}
	if miss := math.Abs(x.RSS.Hi - dd.Ldexp(exact.Float(r.want.RSS), -2*x.Unit())); !(miss <= s.bound.rss && miss > s.bound.rss/3) {
		t.Errorf("the RSS is off by %.2g, and its bound is %.2g", miss, s.bound.rss)
	}
	if miss := r.want.Miss(0, x.OwnCoef()[0]); !(miss <= 1.001*x.Error && miss > 0.99*x.Error) {
		t.Errorf("the coefficient is off by %.4g of T, and its bound is %.4g", miss, x.Error)
	}
}

func TestTheBoundsAllowForTheFactoring(t *testing.T) {
	r, s := newTrial(3, 1, 1), solverWith(&oracle{flaw: 1e-5})
	r.gone = true
	if share := r.forwardError(expect.Must(s.Solve(r.equations, r, new(Settings)))) / s.bound.forward; !(share <= 1 && share > 0.1) {
		t.Errorf("the error is %.2g of its bound", share)
	}
	// Each pass gains only five digits, so refinement that trusted a step too much would stop short.
	r.gone = false
	x := expect.Must(s.Solve(r.equations, r, new(Settings)))
	if r.checkRuleOne(t, x); r.forwardError(x) > s.bound.forward {
		t.Errorf("after %d passes the error is %.2g, and its bound is %.2g", r.passes, r.forwardError(x), s.bound.forward)
	}
}

func TestTheRefinedBoundHoldsAtTheNoise(t *testing.T) {
	r, s := newTrial(4, 1, 1e-10), solverWith(new(oracle))
	if miss := r.forwardError(expect.Must(s.Solve(r.equations, r, new(Settings)))); !(miss <= s.bound.forward && miss > s.bound.forward/200) {
		t.Errorf("the error is %.2g, and its bound is %.2g", miss, s.bound.forward)
	}
}

func TestRefinementThatDoesNotConvergeIsAnError(t *testing.T) {
	r := newTrial(3, 1, 1)
	expect.Error(t, expect.Err(solverWith(&oracle{flaw: 0.9}).Solve(r.equations, r, new(Settings))), check.ErrSingular, "accurate")
}

func TestTheBoundOfTheQuickLineHolds(t *testing.T) {
	x, y := []float64{-2, -1, 0, 1, 2}, []float64{1, 3, 2, 5, 4} // y = 3 + 0.8x
	for _, eps := range []float64{1e-21, 1e-16} {
		var line Quick
		points, s := &gram.Points{X: x, Y: y}, &line.Sums
		s.Set(points)
		s.Eps = eps
		s.TY = s.TY.Plus(eps * math.Sqrt(s.TT.Hi*s.YY.Hi))
		s.TT = s.TT.Plus(-eps * s.TT.Hi)
		s.T = dd.Of(-eps * math.Sqrt(s.W.Hi*s.TT.Hi))
		var e gram.QuickEquations
		s.Write(&e)
		line.Gamma = e.Right
		inverse := exact.Invert([]exact.Vector{{wide(s.W), wide(s.T)}, {wide(s.T), wide(s.TT)}})
		(&oracle{inverse: inverse}).Solve(line.Gamma[:2])
		accepted, gamma := line.Accept(&e, s.W.Mul(s.TT).Sub(s.T.Mul(s.T)), points), line.Gamma
		// This error lies along one of the two columns, and the bound allows for both.
		miss := gamma[1].Times(5).Plus(-4).Hi / 4
		if accepted != (eps < 1e-20) || accepted && !(miss <= line.relativeError && miss > line.relativeError/2.1) {
			t.Errorf("for sums that are off by %g: accepted %v, and the slope is off by %.2g with the bound %.2g", eps, accepted, miss, line.relativeError)
		}
	}
}

// An exactTrial also offers the last rung.
type exactTrial struct {
	*rows.Sample
	passes int
}

func (r *exactTrial) ExactGradient(b *model.Basis, gamma []*big.Float) ([]*big.Float, error) {
	r.passes++
	return r.Sample.ExactGradient(b, gamma)
}

func TestTheLastRungRunsOnlyWhereItIsNeeded(t *testing.T) {
	for name, c := range map[string]struct {
		y     []float64
		taken bool
	}{
		"noise":                     {[]float64{1, 1, 2, 4}, false},
		"a perfect fit":             {[]float64{1, 1, 2, 2}, false},
		"rows that a spike dwarfs":  {[]float64{1e60, 1e60, 2, 4}, true},
		"a perfect fit with spikes": {[]float64{1e60, 1e60, 2, 2}, true},
	} {
		// The factors gain only eight digits a pass, so a bound that trusted a step too much would stop short.
		r, s, columns := &exactTrial{Sample: rows.Open(&rows.Choice{}, parallel.Limits{})}, solverWith(&oracle{flaw: 1e-8}), [][]float64{{3, 3, 0, 0}, {1, 1, 7, 7}}
		r.TakeColumns(model.Bare(2), columns, c.y)
		x := expect.Must(s.Solve(expect.Must(r.NormalEquations(model.Demands{})), r, new(Settings)))
		if (r.passes > 0) != c.taken {
			t.Errorf("%s: %d passes", name, r.passes)
		}
		gap := c.y[3] - c.y[2]
		expect.Near(t, name+": RSS", dd.Ldexp(x.RSS.Hi, 2*x.Unit()), gap*gap/2, 0)
	}
}
