package model_test

// These tests hold Ridge against the full design, in which every level has a column.

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

// A visit is a row. Its factors are called f, g and h, and its numbers x and z.
type visit struct {
	labels [3]string
	x, z   float64
}

// A layout is the terms of a design, with "1" for the intercept, and the levels of its factors.
type layout struct {
	terms  []string
	levels [3][]string
}

// layouts have all the lower terms of each interaction.
var layouts = []string{
	"1 f", "f", "f g", "x f 1", "one f x", "1 x f x:f", "x f f:x", "1 f g f:g", "f g f:g", "1 x z f x:f z:f x:z x:z:f",
	"1 f g x f:g x:f x:g f:g:x", "1 f g h f:g f:h g:h f:g:h", "g x f x:f x:g", "1 one f one:f", "one f one:f",
}

func drawLayout(rng *rand.Rand, terms string) layout {
	l := layout{terms: strings.Fields(terms)}
	for k := range l.levels {
		count := fixture.Pick(rng, 1, 2, 3)
		if k == 0 && len(l.terms) < 6 {
			count = fixture.Pick(rng, 1, 3, 8)
		}
		for _, level := range rng.Perm(count) {
			l.levels[k] = append(l.levels[k], fmt.Sprint("level", level))
		}
	}
	return l
}

func numberOf(name string) func(visit) float64 {
	switch name {
	case "x":
		return func(v visit) float64 { return v.x }
	case "z":
		return func(v visit) float64 { return v.z }
	}
	return func(visit) float64 { return 1 }
}

func (l layout) formula(listsLevels bool) *lsq.Formula[visit] {
	f := lsq.NewFormula[visit]()
	for _, term := range l.terms {
		k, colon := strings.Index("fgh", term), strings.LastIndexByte(term, ':')
		switch {
		case term == "1":
			f.Intercept()
		case colon >= 0:
			f.Interaction(term[:colon], term[colon+1:])
		case k < 0:
			f.Column(term, numberOf(term))
		default:
			f.Factor(term, func(v visit) string { return v.labels[k] })
			if listsLevels {
				f.Levels(term, l.levels[k]...)
			}
		}
	}
	return f
}

// full returns the columns of the full design, and the penalty on each.
func (l layout) full(visits []visit, lambda float64) (columns []exact.Vector, penalty []float64) {
	for _, term := range l.terms {
		products := []exact.Vector{exact.Power(make([]float64, len(visits)), 0, 0)}
		for _, name := range strings.Split(term, ":") {
			var next []exact.Vector
			for _, values := range l.plainColumns(name, visits) {
				for _, p := range products {
					p = slices.Clone(p)
					for i := range p {
						p[i] = exact.Mul(p[i], exact.Of(values[i]))
					}
					next = append(next, p)
				}
			}
			products = next
		}
		columns = append(columns, products...)
		penalty = append(penalty, slices.Repeat([]float64{lambda}, len(products))...)
		if term == "1" || term == "one" && !slices.Contains(l.terms, "1") {
			penalty[len(penalty)-1] = 0
		}
	}
	return columns, penalty
}

func (l layout) plainColumns(name string, visits []visit) (columns [][]float64) {
	k := strings.Index("fgh", name)
	if k < 0 {
		return [][]float64{expect.Fill(len(visits), func(i int) float64 { return numberOf(name)(visits[i]) })}
	}
	for _, level := range l.levels[k] {
		column := make([]float64, len(visits))
		for i, v := range visits {
			if v.labels[k] == level {
				column[i] = 1
			}
		}
		columns = append(columns, column)
	}
	return columns
}

// values returns the values of the full design, for the coefficients b.
func (l layout) values(visits []visit, b exact.Vector) exact.Vector {
	columns, _ := l.full(visits, 0)
	rows := make([]exact.Vector, len(visits))
	for i := range rows {
		for _, c := range columns {
			rows[i] = append(rows[i], c[i])
		}
	}
	return exact.Apply(rows, b)
}

// grid returns every combination of the levels and the extra labels, at a few numbers.
func (l layout) grid(extra ...string) (visits []visit) {
	for _, f := range slices.Concat(l.levels[0], extra) {
		for _, g := range slices.Concat(l.levels[1], extra) {
			for _, h := range slices.Concat(l.levels[2], extra) {
				for _, at := range [][2]float64{{1, 2}, {3, 2}, {1, 5}, {3, 5}} {
					visits = append(visits, visit{labels: [3]string{f, g, h}, x: at[0], z: at[1]})
				}
			}
		}
	}
	return visits
}

func (l layout) draw(rng *rand.Rand, n int, origin float64) []visit {
	visits := make([]visit, n)
	for i := range visits {
		visits[i] = visit{x: origin + rng.NormFloat64(), z: rng.NormFloat64()}
		for k, levels := range l.levels {
			visits[i].labels[k] = levels[rng.IntN(len(levels))]
		}
	}
	return visits
}

// listed returns the coefficients of the formula's own columns that give the same function as b, or nil if several do.
func (l layout) listed(b exact.Vector) exact.Vector {
	if slices.Contains(l.terms, "one:f") {
		return nil
	}
	grid := l.grid()
	d := l.formula(true).Design(grid)
	_, width := d.Dims()
	columns := make([]exact.Vector, width)
	for j := range columns {
		columns[j] = exact.Column(expect.Fill(len(grid), func(i int) float64 { return d.At(i, j) }))
	}
	return exact.Solve(columns, l.values(grid, b), nil).Coef
}

func TestRidgeHasNoReference(t *testing.T) {
	y := []float64{10, 10, 0, 0, 0, 0}
	for _, labels := range []string{"a a b b c c", "z z b b c c"} {
		d := lsq.NewDesign().Intercept().Factor("g", strings.Fields(labels))
		fit := expect.Must(lsq.Fit(d, y, lsq.Ridge(2)))
		got := expect.Must(fit.Predict(lsq.NewDesign().Intercept().Factor("g", []string{labels[:1], "b", "new"})))
		expect.AllNear(t, labels, got, []float64{20.0 / 3, 5.0 / 3, 10.0 / 3}, 3e-16)

		expect.Error(t, expect.Err(fit.Predict(lsq.NewDesign().Intercept().Factor("g", []string{"new", ""}))),
			lsq.ErrNotFinite)
		plain := expect.Must(lsq.Fit(d, y, lsq.Ridge(0)))
		expect.Error(t, expect.Err(plain.Predict(lsq.NewDesign().Intercept().Factor("g", []string{"new"}))),
			lsq.ErrDomain)
	}
}

// The file is the fit of TestRidgeHasNoReference as version 2 saved it, with the penalty 2·Σc².
func TestASavedRidgeKeepsItsReference(t *testing.T) {
	saved := new(lsq.Result)
	expect.OK(json.Unmarshal(expect.Must(os.ReadFile("testdata/ridge-v2.json")), saved))
	for _, fit := range []*lsq.Result{saved, fixture.Reloaded(saved)} {
		values := expect.Must(fit.Predict(lsq.NewDesign().Intercept().Factor("g", []string{"a", "b"})))
		expect.AllNear(t, "values", values, []float64{5, 2.5}, 0)
		expect.Error(t, expect.Err(fit.Predict(lsq.NewDesign().Intercept().Factor("g", []string{"new"}))), lsq.ErrDomain)
	}
}

func TestRidgeIsThatOfTheFullDesign(t *testing.T) {
	for seed := range max(len(layouts), expect.Cases(60)) {
		rng := expect.Rand(seed)
		l := drawLayout(rng, layouts[seed%len(layouts)])
		visits := l.draw(rng, fixture.Pick(rng, 2, 9, 50), fixture.Pick(rng, 0.0, 1000))
		y := expect.Normal(rng, len(visits), 5, 1)
		w := expect.Fill(len(y), func(int) float64 { return 0.1 + rng.Float64() })
		lambda := fixture.Pick(rng, 1e-60, 1e-9, 0.3, 2, 1e20)
		what := fmt.Sprint("seed ", seed, ", ", l.terms, ", λ ", lambda, ": ")

		columns, penalty := l.full(visits, lambda)
		want := exact.Ridge(columns, exact.Column(y), exact.Column(w), penalty)
		d := l.formula(true).Design(visits)
		fit, err := lsq.Fit(d, y, lsq.Ridge(lambda), lsq.Weights(w))
		if err != nil {
			t.Fatal(what, err)
		}
		for j, c := range l.listed(want.Coef) {
			got := fit.Coef()[j]
			if !exact.WithinUlp(got, c) && math.Abs(got-exact.Float(c)) > 1e-18 { // the contract, as T is above 1
				t.Errorf("%s%s is %v, want %v", what, fit.Names()[j], got, exact.Float(c))
			}
		}

		// Levels that are listed and have no rows change nothing, so a fit that finds its own levels is the same.
		var sums lsq.NormalEquations
		expect.OK(sums.AddDesign(l.formula(false).Design(visits[:1]), y[:1], lsq.Weights(w[:1])))
		expect.OK(sums.AddDesign(l.formula(false).Design(visits[1:]), y[1:], lsq.Weights(w[1:])))
		fits := map[string]*lsq.Result{
			"fitted":   fit,
			"loaded":   fixture.Reloaded(fit),
			"unlisted": expect.Must(lsq.Fit(l.formula(false).Design(visits), y, lsq.Ridge(lambda), lsq.Weights(w))),
		}
		if lambda > 0.1 {
			fits["streamed"] = expect.Must(sums.Solve(lsq.Ridge(lambda)))
		}
		grid := l.grid("new")
		values := l.values(grid, want.Coef).Floats()
		for way, fit := range fits {
			formula := l.formula(false)
			expect.Within(t, what+way, expect.Must(fit.Predict(formula.Design(grid))), values, 1e-14)
			residuals := expect.Must(fit.Residuals(formula.Design(grid), make([]float64, len(grid))))
			predictor := expect.Must(formula.Predictor(fit))
			singly := make([]float64, len(grid))
			for i, v := range grid {
				residuals[i] = -residuals[i]
				singly[i] = expect.Must(predictor.At(v))
			}
			expect.Within(t, what+way+", one row", singly, values, 1e-14)
			expect.Within(t, what+way+", residuals", residuals, values, 1e-14)
		}
	}
}

// bare returns the full design as plain columns, with an Intercept for its constant.
func (l layout) bare(visits []visit) *lsq.Design {
	d := lsq.NewDesign()
	columns, penalty := l.full(visits, 1)
	for j, c := range columns {
		if penalty[j] == 0 {
			d.Intercept()
		} else {
			d.Column(fmt.Sprint("column", j), c.Floats())
		}
	}
	return d
}

func TestRidgeOfTheFullDesignInEveryKindOfFit(t *testing.T) {
	families := map[string]func(*lsq.Design, []float64, ...lsq.Option) (*glm.Result, error){
		"logistic": glm.FitLogistic, "Poisson": glm.FitPoisson, "gamma": glm.FitGamma, "negative": glm.FitNegativeBinomial,
	}
	// The last two repeat a product, and a factor within a product.
	for seed, terms := range []string{"1 f", "f g", "1 x f g x:f f:g", "1 f g f:g g:f", "1 f g f:g f:g:f"} {
		rng := expect.Rand(seed)
		l := layout{terms: strings.Fields(terms)}
		l.levels = [3][]string{strings.Fields("c a b d e f g h i j k l"), {"v", "u", "w"}, {"only"}}
		visits := l.draw(rng, []int{200, 200, 6000, 200, 200}[seed], 0)
		d, bare, grid := l.formula(true).Design(visits), l.bare(visits), l.grid("new")
		newRows, newBare := l.formula(false).Design(grid), l.bare(grid)
		ridge := lsq.Ridge(3)

		y := expect.Normal(rng, len(visits), 5, 1)
		got, want := expect.Must(lsq.Fit(d, y, ridge)), expect.Must(lsq.Fit(bare, y, ridge))
		expect.Within(t, terms, expect.Must(got.Predict(newRows)), expect.Must(want.Predict(newBare)), 1e-14)
		expect.Near(t, terms+", RSS", got.RSS(), want.RSS(), 1e-14)
		expect.Within(t, terms+", leverage", expect.Must(fixture.Reloaded(got).Diagnose(d, y)).Leverage,
			expect.Must(want.Diagnose(bare, y)).Leverage, 1e-10)

		for name, fit := range families {
			for i, v := range visits {
				y[i] = fixture.Poisson(rng, (1+float64(v.labels[0][0]%3))*rng.ExpFloat64())
				switch name {
				case "logistic":
					y[i] = min(y[i], 1)
				case "gamma":
					y[i] += 0.5
				}
			}
			what := terms + ", " + name
			got, want := expect.Must(fit(d, y, ridge)), expect.Must(fit(bare, y, ridge))
			means := expect.Must(want.Predict(newBare))
			expect.Within(t, what, expect.Must(got.Predict(newRows)), means, 1e-9)
			last := len(grid) - 1
			expect.Near(t, what, expect.Must(expect.Must(l.formula(false).Predictor(got)).At(grid[last])), means[last], 1e-9)
			expect.Within(t, what+", leverage", expect.Must(got.Diagnose(d, y)).Leverage,
				expect.Must(want.Diagnose(bare, y)).Leverage, 1e-8)
		}
	}
}

// Among many levels, a rare reference inflates the variance of the constant.
func TestRidgeWithARareReference(t *testing.T) {
	rng := expect.Rand(1)
	labels := make([]string, 20000)
	for i := range labels {
		labels[i] = fmt.Sprint("level", rng.IntN(100))
	}
	labels[0] = "first"
	y := expect.Fill(len(labels), func(int) float64 { return fixture.Poisson(rng, 3) })
	var leverages, means [2][]float64
	for k, reference := range []string{"first", "level7"} {
		d := lsq.NewDesign().Intercept().Factor("g", labels).Reference("g", reference)
		found := expect.Must(expect.Must(glm.FitPoisson(d, y, lsq.Ridge(0.1))).Diagnose(d, y))
		leverages[k], means[k] = found.Leverage, found.Fitted
	}
	expect.AllNear(t, "means", means[0], means[1], 1e-11)
	expect.AllNear(t, "leverages", leverages[0], leverages[1], 1e-10)
}

func TestRidgeWithASplineInEachLevel(t *testing.T) {
	rng := expect.Rand(1)
	x, y := expect.Normal(rng, 30, 0, 1), expect.Normal(rng, 30, 5, 1)
	labels := slices.Repeat([]string{"a", "b", "c"}, 10)
	curve := lsq.NewDesign().Spline("x", x, 2)
	design := func(labels []string) *lsq.Design {
		return lsq.NewDesign().Intercept().Spline("x", x, 2).Factor("g", labels).Interaction("x", "g")
	}
	full := func(labels []string) *lsq.Design {
		d := lsq.NewDesign().Intercept().Matrix(curve, "s", "t")
		for _, level := range []string{"a", "b", "c"} {
			dummy := make([]float64, len(labels))
			for i := range dummy {
				if labels[i] == level {
					dummy[i] = 1
				}
			}
			d.Column(level, dummy).Interaction("s", level).Interaction("t", level)
		}
		return d
	}
	got := expect.Must(lsq.Fit(design(labels), y, lsq.Ridge(0.5)))
	want := expect.Must(lsq.Fit(full(labels), y, lsq.Ridge(0.5)))
	others := slices.Repeat([]string{"new", "a", "c"}, 10)
	expect.Within(t, "values", expect.Must(got.Predict(design(others))), expect.Must(want.Predict(full(others))), 1e-14)
}

// With g=b held at −2, the loss is 2(10 − c)² + 2(c − 2)² + 2(c + e)² + 2(4 + e² − (e − 2)²/3), for the intercept c and
// the coefficient e of g=c. Its slopes are 0 where 3c + e = 12 and 3c + 5e = −2.
func TestRidgeOnLevelsWithBounds(t *testing.T) {
	d := lsq.NewDesign().Intercept().Factor("g", strings.Fields("a a b b c c"))
	lower := []float64{math.Inf(-1), -2, math.Inf(-1)}
	fit := expect.Must(lsq.Fit(d, []float64{10, 10, 0, 0, 0, 0}, lsq.Ridge(2), lsq.Bounds(lower, nil)))
	expect.AllNear(t, "coefficients", fit.Coef(), []float64{15.5 / 3, -2, -3.5}, 3e-16)
}
