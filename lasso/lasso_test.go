package lasso_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/lasso"
)

var mixes = []float64{1, 0.3, 0}

func cycle(rows, labels int) []string {
	return expect.Fill(rows, func(i int) string { return fmt.Sprint(i % labels) })
}

func moved(x []float64, scale, origin float64) []float64 {
	return expect.Fill(len(x), func(i int) float64 { return float64(x[i]*scale) + origin })
}

func TestPathsAreExact(t *testing.T) {
	changes := map[string]func(p *problem){
		"plain":         func(*problem) {},
		"nanoseconds":   func(p *problem) { p.x[0], p.y = moved(p.x[0], 1e6, 1.7e18), moved(p.y, 1, 1e12) },
		"large y":       func(p *problem) { p.y = moved(p.y, 1e200, 0) },
		"small y":       func(p *problem) { p.y, p.x[1] = moved(p.y, 1e-200, 0), moved(p.x[1], 1e-250, 0) },
		"weights":       func(p *problem) { p.w = expect.Fill(30, func(i int) float64 { return 1e80 * float64(1+i*i) }) },
		"constant":      func(p *problem) { p.x[3] = moved(p.x[3], 0, 0.1) },
		"wide":          func(p *problem) { *p = randomProblem(2, 8, 20) },
		"three rows":    func(p *problem) { *p = randomProblem(3, 3, 2) },
		"without noise": func(p *problem) { p.y = moved(p.x[1], 3, 1) },
		"nearly equal": func(p *problem) {
			p.x[4] = expect.Fill(30, func(i int) float64 { return p.x[3][i] + 1e-6*(p.y[i]+float64(i%2)) })
		},
	}
	for name, change := range changes {
		for _, mix := range mixes {
			t.Run(fmt.Sprint(name, mix), func(t *testing.T) {
				p := randomProblem(1, 30, 5)
				change(&p)
				p.provePath(t, mix)
			})
		}
	}
}

func TestRandomShapesAreExact(t *testing.T) {
	for seed := range expect.Cases(100) {
		p := randomProblem(seed, 2+seed*7%40, 1+seed*5%23)
		mix, lambda := mixes[seed%3], math.Pow(10, -float64(seed%13))
		p.prove(t, p.fit(lasso.Mix(mix), lasso.Penalty(lambda)).Coef(), lambda, mix)
	}
}

func TestThePathReachesTheBestPenaltyOfLongley(t *testing.T) {
	for _, set := range expect.NIST(t, "linear", 11) {
		if len(set.X) != 6 {
			continue
		}
		p := problem{x: set.X, y: set.Y}
		expect.AllNear(t, "no penalty", p.fit(lasso.Penalty(0)).Coef(), set.Coef, 1e-12)
		for _, mix := range mixes {
			p.provePath(t, mix)
			p.requireBest(t, lasso.Mix(mix))
		}
	}
}

// requireBest requires that no penalty does much better than the one that is chosen.
func (p problem) requireBest(t *testing.T, opts ...lasso.Option) {
	t.Helper()
	fit := p.fit(opts...)
	for lambda := 1e-18; lambda < 1e6; lambda *= 3 {
		if e := p.fit(append(opts, lasso.Penalty(lambda))...).ValidationError(); e < 0.99*fit.ValidationError() {
			t.Errorf("%v has error %v, and the choice is\n%v", lambda, e, fit)
		}
	}
}

func TestThePathGoesPastALocalMinimum(t *testing.T) {
	p := randomProblem(4, 60, 4)
	hidden := expect.Normal(expect.Rand(5), 60, 0, 3)
	for i, v := range hidden {
		p.x[3][i] = p.x[2][i] + 1e-6*v
		p.y[i] += v
	}
	for _, mix := range mixes {
		p.requireBest(t, lasso.Mix(mix))
	}
}

// In these samples the error has a minimum, rises, and is falling again where the first 100 penalties end.
func TestThePathGoesOnWhileTheErrorFalls(t *testing.T) {
	for _, seed := range []int{136, 345, 631} {
		p, rng := randomProblem(seed, 14, 6), expect.Rand(-seed)
		p.w = expect.Fill(14, func(int) float64 { return math.Ldexp(1, rng.IntN(16)) })
		p.requireBest(t, lasso.Mix(0), lasso.Folds(cycle(14, 2)))
	}
}

func TestAgreesWithGlmnet(t *testing.T) {
	want := expect.JSON[struct {
		X, Lasso, Net, Ridge, NoConstant [][]float64
		Y, Folds, Lambda, Error, StdErr  []float64
	}]("testdata/glmnet.json")
	p := problem{x: want.X, y: want.Y}
	folds := expect.Fill(len(p.y), func(i int) string { return fmt.Sprint(want.Folds[i]) })
	bare := lsq.NewDesign()
	for _, x := range p.x {
		bare.Column("", x)
	}
	for k, lambda := range want.Lambda {
		penalty := lasso.Penalty(lambda)
		fit := p.fit(penalty, lasso.Folds(folds))
		expect.AllNear(t, "lasso", fit.Coef(), want.Lasso[k], 1e-8)
		expect.Near(t, "error", fit.ValidationError(), want.Error[k], 1e-9)
		expect.Near(t, "its standard error", fit.Path()[0].StdErr, want.StdErr[k], 1e-9)
		expect.AllNear(t, "net", p.fit(penalty, lasso.Mix(0.5)).Coef(), want.Net[k], 1e-8)
		expect.AllNear(t, "ridge", p.fit(penalty, lasso.Mix(0)).Coef(), want.Ridge[k], 1e-8)
		expect.AllNear(t, "no constant", expect.Must(lasso.Fit(bare, p.y, penalty)).Coef(), want.NoConstant[k][1:], 1e-8)
	}
}

func TestValidationIsThatOfSeparateFits(t *testing.T) {
	folds := cycle(40, 4)
	folds[7] = "alone"
	p := randomProblem(6, 40, 5)
	p.w = expect.Fill(40, func(i int) float64 { return float64(1 + i%3) })
	p.x[1] = moved(p.x[1], 1e9, 1.7e18)
	p.x[2] = expect.Fill(40, func(i int) float64 { return 0.1 + float64(i%4/3*i) }) // varies in one fold
	for _, signal := range []float64{0, 1e3, 1e6} {
		p.y = expect.Fill(40, func(i int) float64 { return p.y[i] + signal*p.x[0][i] })
		for _, mix := range mixes {
			fit := p.fit(lasso.Folds(folds), lasso.Mix(mix), lasso.Sparsest())
			path := fit.Path()
			for k := 0; k < len(path); k += 13 {
				mean, stdErr := p.validate(folds, path[k].Penalty, mix)
				expect.AllNear(t, "errors", []float64{path[k].ValidationError, path[k].StdErr}, []float64{mean, stdErr}, 1e-9)
			}
			best := slices.MinFunc(path, func(a, b lasso.Step) int { return cmp.Compare(a.ValidationError, b.ValidationError) })
			k := slices.IndexFunc(path, func(s lasso.Step) bool { return s.ValidationError <= best.ValidationError+best.StdErr })
			expect.Near(t, "sparsest", fit.Penalty(), path[k].Penalty, 0)
		}
	}
}

// With many columns, the factors of one penalty serve for several.
func TestLongPathsMatchFitsAtOnePenalty(t *testing.T) {
	for seed := range expect.Cases(4) {
		rows, mix := []int{30, 300}[seed%2], []float64{0, 0.02}[seed/2%2]
		p, folds := randomProblem(seed, rows, 70+20*(seed%4)), cycle(rows, 2)
		path := p.fit(lasso.Folds(folds), lasso.Mix(mix)).Path()
		for _, step := range []lasso.Step{path[60], path[99]} {
			alone := p.fit(lasso.Folds(folds), lasso.Mix(mix), lasso.Penalty(step.Penalty))
			expect.AllNear(t, "coefficients", step.Coef, alone.Coef(), 1e-12)
			mean, _ := p.validate(folds, step.Penalty, mix)
			expect.Near(t, "error", step.ValidationError, mean, 1e-10)
		}
	}
}

func TestEqualColumnsShareTheirCoefficient(t *testing.T) {
	p := randomProblem(7, 30, 3)
	twice := problem{x: append(slices.Clone(p.x), moved(p.x[0], -2, 0)), y: p.y}
	for _, lambda := range []float64{0.5, 1e-3, 0} {
		one, two := p.fit(lasso.Penalty(lambda)), twice.fit(lasso.Penalty(lambda))
		c := one.Coef()
		expect.AllNear(t, "shared", two.Coef(), []float64{c[0], c[1] / 2, c[2], c[3], -c[1] / 4}, 1e-12)
		expect.Near(t, "error", two.ValidationError(), one.ValidationError(), 1e-10)
	}
}

func TestFactorsHaveNoReference(t *testing.T) {
	for _, levels := range []int{2, 4, 9} {
		p := randomProblem(levels, 72, 1)
		g, h := cycle(72, levels), expect.Fill(72, func(i int) string { return fmt.Sprint(i / 25) })
		renamed := expect.Fill(72, func(i int) string { return fmt.Sprint(levels - i%levels) })
		for i := range p.y {
			p.y[i] += float64(i % levels)
		}
		build := func(g []string, from, to int) *lsq.Design {
			x := p.x[0][from:to]
			return lsq.NewDesign().Intercept().Column("x", x).Power("x", x, 2).Factor("g", g[from:to]).
				Factor("h", h[from:to]).Interaction("x", "g").Interaction("g", "h")
		}
		unseen := append([]string{"new"}, make([]string, 71)...)
		folds := expect.Fill(72, func(i int) string { return fmt.Sprint(i / 24) })
		for _, opt := range []lasso.Option{lasso.Mix(1), lasso.Mix(0), lasso.Penalty(0)} {
			fit := expect.Must(lasso.Fit(build(g, 0, 72), p.y, opt, lasso.Folds(folds)))
			other := expect.Must(lasso.Fit(build(renamed, 0, 72), p.y, opt, lasso.Folds(folds)))
			expect.Near(t, "error", other.ValidationError(), fit.ValidationError(), 1e-9)
			c, x := fit.Coef(), p.x[0][0]
			want := []float64{c[0] + c[1]*x + c[2]*x*x + c[3+levels]}
			expect.AllNear(t, "unseen", expect.Must(fit.Predict(build(unseen, 0, 1))), want, 1e-12)
			expect.AllNear(t, "renamed", expect.Must(other.Predict(build(unseen, 0, 1))), want, 1e-11)

			for _, listed := range []bool{false, true} {
				shards := []*lsq.NormalEquations{{}, {}, {}, {}}
				for k, shard := range shards[:3] {
					d := build(g, 24*k, 24*k+24)
					if listed {
						d.Levels("g", g[:levels]...).Levels("h", "0", "1", "2")
					}
					expect.OK(shard.AddDesign(d, p.y[24*k:][:24]))
				}
				merged := expect.Must(lasso.FitShards(shards, opt))
				expect.Within(t, "shards", merged.Coef(), c, 1e-11)
				expect.Near(t, "their error", merged.ValidationError(), fit.ValidationError(), 1e-9)
			}
		}
	}
}

func TestSmallTiedDesignsDoNotDependOnSpelling(t *testing.T) {
	for seed := range expect.Cases(200) {
		rng := expect.Rand(seed)
		n := 2 + rng.IntN(40)
		draw := func(k int) []float64 { return expect.Fill(n, func(int) float64 { return float64(rng.IntN(k)) }) }
		x, y, g, h := draw(4), draw(3), draw(8), draw(2)
		if seed%2 == 0 {
			x = moved(expect.Normal(rng, n, 0, 1), 1e12, 1.7e18)
		}
		errorWith := func(sign float64) float64 {
			spell := func(v []float64) []string {
				return expect.Fill(n, func(i int) string { return fmt.Sprint(20 + sign*v[i]) })
			}
			d := lsq.NewDesign().Intercept().Column("x", x).Power("x", x, 2).Factor("g", spell(g)).Factor("h", spell(h))
			return expect.Must(lasso.Fit(d.Interaction("g", "h").Interaction("x", "h"), y)).ValidationError()
		}
		expect.Near(t, fmt.Sprint("seed ", seed), errorWith(-1), errorWith(1), 1e-8)
	}
}

func TestCountsAndMissingRows(t *testing.T) {
	p, folds := randomProblem(8, 20, 2), cycle(20, 3)
	counts := expect.Fill(20, func(i int) int { return i % 4 })
	long := problem{x: make([][]float64, 2)}
	var longFolds []string
	for i := 3; i < 20; i++ {
		for range counts[i] {
			long.x[0], long.x[1] = append(long.x[0], p.x[0][i]), append(long.x[1], p.x[1][i])
			long.y, longFolds = append(long.y, p.y[i]), append(longFolds, folds[i])
		}
	}
	p.x[0][1], folds[2] = math.NaN(), ""
	got, want := p.fit(lsq.Counts(counts), lsq.SkipMissing(), lasso.Folds(folds)), long.fit(lasso.Folds(longFolds))
	expect.AllNear(t, "coefficients", got.Coef(), want.Coef(), 1e-12)
	expect.Near(t, "error", got.ValidationError(), want.ValidationError(), 1e-10)
	expect.Contains(t, got.String(), fmt.Sprintf("of %d observations", len(long.y)), "left out: 3 rows", "p-values")
}

func TestWorkersAndTablesChangeNoBits(t *testing.T) {
	const n = 130_003
	p := randomProblem(9, n, 2)
	want := expect.Must(json.Marshal(p.fit(lsq.Workers(1)).Path()))
	table := expect.Fill(n, func(i int) []float64 { return []float64{p.x[0][i], p.x[1][i]} })
	fit := expect.Must(lasso.Fit(lsq.NewDesign().Intercept().Rows(table), p.y, lsq.Workers(3)))
	if got := expect.Must(json.Marshal(fit.Path())); !slices.Equal(got, want) || fit.N() != n {
		t.Errorf("the paths differ, or %d rows are not all", fit.N())
	}
	plain := expect.Must(lsq.Fit(p.design(), p.y)).Coef()
	expect.AllNear(t, "default folds", p.fit(lasso.Penalty(0)).Coef(), plain, 1e-14)
	expect.AllNear(t, "given folds", p.fit(lasso.Penalty(0), lasso.Folds(cycle(n, 7))).Coef(), plain, 1e-14)
}

func TestDegenerateData(t *testing.T) {
	p := randomProblem(10, 12, 2)
	for _, mix := range mixes {
		flat := problem{x: p.x, y: moved(p.y, 0, 0.7)}.fit(lasso.Mix(mix))
		expect.AllNear(t, "constant y", append(flat.Coef(), flat.ValidationError()), []float64{0.7, 0, 0, 0}, 0)
		expect.Finite(t, p.fit(lasso.Mix(mix), lasso.Penalty(math.MaxFloat64)).Coef())
	}
	single := randomProblem(11, 1, 2).fit(lasso.Penalty(1))
	expect.Near(t, "one row", single.ValidationError(), math.NaN(), 0)
}

func TestSavesAndPredicts(t *testing.T) {
	type row struct {
		x float64
		g string
	}
	p, g := randomProblem(12, 50, 1), cycle(50, 8)
	data := expect.Fill(50, func(i int) row { return row{p.x[0][i] + 100, g[i]} })
	formula := lsq.NewFormula[row]().Intercept().Column("x", func(r row) float64 { return r.x }).
		Factor("g", func(r row) string { return r.g }).Interaction("x", "g")
	fit := expect.Must(lasso.Fit(formula.Design(data), p.y, lasso.Mix(0.1)))
	var loaded lasso.Result
	expect.OK(json.Unmarshal(expect.Must(json.Marshal(fit)), &loaded))
	if fmt.Sprint(loaded, loaded.Path(), loaded.LogValue()) != fmt.Sprint(fit, fit.Path(), fit.LogValue()) {
		t.Errorf("saved\n%v\nand loaded\n%v", fit, loaded)
	}
	fresh := []row{{99, "3"}, {101, "new"}}
	predictor := expect.Must(formula.Predictor(&loaded))
	got := []float64{expect.Must(predictor.At(fresh[0])), expect.Must(predictor.At(fresh[1]))}
	expect.AllNear(t, "predictions", got, expect.Must(fit.Predict(formula.Design(fresh))), 1e-15)
	expect.Error(t, expect.Err(fit.Predict(formula.Design([]row{{1, ""}}))), lsq.ErrNotFinite, "empty label")
}

func TestBadInputIsNamed(t *testing.T) {
	p := randomProblem(13, 4, 1)
	with := func(opts ...lasso.Option) error { return expect.Err(lasso.Fit(p.design(), p.y, opts...)) }
	cancelled, cancel := context.WithCancel(context.Background())
	cancel()
	expect.Error(t, with(lsq.Context(cancelled)), context.Canceled)
	expect.Error(t, with(lasso.Penalty(-1)), lsq.ErrDomain, "Penalty")
	expect.Error(t, with(lasso.Mix(math.NaN())), lsq.ErrDomain, "Mix")
	expect.Error(t, with(lasso.Penalty(1), lasso.Sparsest()), lsq.ErrDomain, "conflict")
	expect.Error(t, with(lasso.Folds(nil)), lsq.ErrShape, "Folds")
	expect.Error(t, with(lasso.Folds(cycle(4, 1))), lsq.ErrTooFewRows, "2 folds")
	expect.Error(t, with(lasso.Folds(make([]string, 4))), lsq.ErrNotFinite, "row 0")
	expect.Error(t, expect.Err(lasso.Fit(p.design().Absorb("g", cycle(4, 2)), p.y)), lsq.ErrDomain, "Factor")
	expect.Error(t, expect.Err(lasso.Fit(nil, nil)), lsq.ErrShape)
	expect.Error(t, expect.Err(lasso.FitShards(nil)), lsq.ErrTooFewRows)
	expect.Error(t, expect.Err(lasso.FitShards([]*lsq.NormalEquations{nil})), lsq.ErrShape, "fold 0")

	var none *lasso.Result
	expect.Error(t, expect.Err(none.Predict(p.design())), lsq.ErrShape)
	if none.Coef() != nil || none.Selected() != nil || none.Path() != nil || !math.IsNaN(none.Penalty()) {
		t.Error("a nil result has values")
	}
}
