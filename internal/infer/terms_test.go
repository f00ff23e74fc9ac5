package infer_test

// These tests are of TestTerm and Compare.

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/robust"
)

func TestASplineCrossedWithAFactorAgreesWithR(t *testing.T) {
	ref := expect.JSON[sandwichReference]("testdata/sandwich.json")
	v := ref.Data
	for _, origin := range []float64{0, 1.7e9} {
		crossed := func(v fixture.Table) *lsq.Design {
			x := expect.Fill(len(v.X), func(i int) float64 { return math.Round(1000*v.X[i]) + origin })
			return lsq.NewDesign().Intercept().Spline("x", x, 3).Factor("g", v.G).
				Reference("g", "c").Interaction("x", "g")
		}
		r := fixture.Reloaded(expect.Must(lsq.Fit(crossed(v), v.Y)))
		test := expect.Must(r.TestTerm("x:g"))
		got := map[string][]float64{
			"Predict": expect.Must(r.Predict(crossed(ref.New))),
			"Test":    {test.Statistic, float64(test.DF), test.P},
		}
		expect.Reference(t, "crossed", got, ref.Cases["crossed"], 1e-10)
		expect.Contains(t, strings.Join(r.Names(), " "), "g=a g=b", "x[3]:g=b")

		gotValues := expect.Must(fixture.Shipped(fixture.Accumulate(crossed(v), v.Y)).Solve()).Coef()
		expect.AllNear(t, "streamed", gotValues, r.Coef(), 1e-14)

		gotValues = expect.Must(lsq.Fit(lsq.NewDesign().Matrix(crossed(v)), v.Y)).Coef()
		expect.AllNear(t, "through At", gotValues, r.Coef(), 1e-12)
	}
}

func letters(text string) []string { return strings.Split(text, "") }

func TestATermThatAnotherContainsHasNoTest(t *testing.T) {
	d := lsq.NewDesign().Intercept().Factor("g", letters("aaaabbbb")).Factor("h", letters("ppqqrrss"))
	y := []float64{3, 4, 6, 5, 9, 7, 12, 14}
	drop := lsq.DropDependent()
	linear := expect.Must(lsq.Fit(d, y, drop))
	for _, r := range []questioned{
		linear,
		fixture.Reloaded(linear),
		expect.Must(glm.FitPoisson(d, y, drop)),
		expect.Must(robust.FitHuber(d, y, drop)),
	} {
		expect.Error(t, expect.Err(r.TestTerm("g")), lsq.ErrSingular, "other terms")
		if test := expect.Must(r.TestTerm("h")); test.DF != 2 {
			t.Errorf("%T tests h by %v", r, test)
		}
	}
	// Within g, the means of h differ by 2 and by 5, which explains 4 + 25 against an RSS of 5.
	expect.Near(t, "F", expect.Must(linear.TestTerm("h")).Statistic, (29.0/2)/(5.0/4), 1e-15)
}

// Whatever the order of the terms, and so whichever columns are dropped, each test is that of a fit without the term.
func TestConfoundedTermsAreTestedAsRefitsAre(t *testing.T) {
	for seed := range expect.Cases(60) {
		rng := expect.Rand(seed)
		const n = 80
		fine := expect.Fill(n, func(i int) int { return i % 8 })
		merged := func() []string { // of some of those levels, and perhaps one that cuts across them
			into := expect.Fill(8, func(k int) int { return k % (2 + rng.IntN(3)) })
			crossing := rng.IntN(2) == 0
			return expect.Fill(n, func(i int) string {
				if crossing && i%7 == 0 && fine[i] < 3 {
					return "across"
				}
				return fmt.Sprint(into[fine[i]])
			})
		}
		labels := map[string][]string{
			"a": merged(),
			"b": merged(),
			"c": expect.Fill(n, func(i int) string { return fmt.Sprint(min(fine[i], 3+seed%5)) }),
		}
		origin := fixture.Pick(rng, 0, 1.7e9)
		unit := fixture.Pick(rng, 1, 0x1p-80)
		x := expect.Normal(rng, n, 0, 1)
		numbers := map[string][]float64{
			"x":     x,
			"level": expect.Fill(n, func(i int) float64 { return (origin + float64(fine[i]/2)) * unit }),
		}
		numbers["sum"] = expect.Fill(n, func(i int) float64 { return 1.8*x[i] + float64(fine[i]%2) })
		names := strings.Fields("a b c x level sum")
		rng.Shuffle(len(names), func(i, k int) { names[i], names[k] = names[k], names[i] })
		without := func(left string) *lsq.Design {
			d := lsq.NewDesign().Intercept()
			for _, name := range names {
				if labels[name] != nil && name != left {
					d.Factor(name, labels[name])
				} else if name != left {
					d.Column(name, numbers[name])
				}
			}
			return d
		}
		y := expect.Fill(n, func(i int) float64 { return float64(1 + rng.IntN(9) + fine[i]) })
		drop := lsq.DropDependent()
		whole := expect.Must(lsq.Fit(without(""), y, drop))
		counts := expect.Must(glm.FitPoisson(without(""), y, drop))
		for _, name := range names {
			smaller := expect.Must(lsq.Fit(without(name), y, drop))
			got, err := whole.TestTerm(name)
			wald, waldErr := counts.TestTerm(name)
			if smaller.DF() == whole.DF() {
				expect.Error(t, err, lsq.ErrSingular)
				expect.Error(t, waldErr, lsq.ErrSingular)
				continue
			}
			want := expect.Must(whole.Compare(smaller))
			gotValues := append(fixture.TestValues(got), float64(wald.DF))
			wantValues := append(fixture.TestValues(want), float64(want.DF))
			expect.AllNear(t, fmt.Sprint("seed ", seed, ", ", name), gotValues, wantValues, 1e-9)
		}
	}
}

func TestCompareNeedsTheSameData(t *testing.T) {
	x := fixture.Grid(5, 0, 1)
	constant := lsq.NewDesign().Intercept()
	for name, other := range map[string][]float64{
		"a wider y":     fixture.Affine(fixture.Y, 100, 1.7e9-297),
		"another level": fixture.Affine(fixture.Y, 1, 1.7e9+1e-3),
	} {
		y := fixture.Affine(fixture.Y, 1, 1.7e9)
		linear := expect.Must(lsq.Fit(fixture.LineDesign(x), y))
		if _, err := linear.Compare(expect.Must(lsq.Fit(constant, other))); !errors.Is(err, lsq.ErrShape) {
			t.Errorf("%s: %v", name, err)
		}
		level := func(_ float64, b []float64) float64 { return b[0] }
		sloping := expect.Must(nonlinear.Fit(fixture.Line, x, y, []float64{1.7e9, 1}))
		flat := expect.Must(nonlinear.Fit(level, x, other, []float64{1.7e9}))
		if _, err := sloping.Compare(flat); !errors.Is(err, lsq.ErrShape) {
			t.Errorf("%s, nonlinear: %v", name, err)
		}
	}
	far := fixture.Affine(fixture.Y, 1, 1.7e9)
	fit := expect.Must(lsq.Fit(fixture.LineDesign(x), far))
	expect.Must(fit.Compare(expect.Must(lsq.Fit(lsq.NewDesign().Column("x", x), far))))
	shuffled := expect.Must(lsq.Fit(fixture.LineDesign(x), []float64{5, 1, 3, 4, 2}))
	fit = expect.Must(lsq.Fit(fixture.LineDesign(x).Column("z", []float64{1, 0, 0, 1, 1}), fixture.Y))
	_, err := fit.Compare(shuffled)
	expect.Error(t, err, lsq.ErrShape, "different")

	counted := expect.Must(glm.FitPoisson(constant, fixture.Y, lsq.Counts([]int{1, 2, 3, 2, 1})))
	weighted := expect.Must(glm.FitPoisson(fixture.LineDesign(x), fixture.Y, lsq.Weights([]float64{1, 2, 3, 2, 1})))
	expect.Error(t, expect.Err(counted.Compare(weighted)), lsq.ErrShape, "different")
}
