package tally_test

// These tests are of NormalEquations: adding rows, merging, failing and being copied.

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestSystemGivesTheCallersNormalEquations(t *testing.T) {
	x := []float64{-2, -1, 3, 1000, -1000}
	weights := lsq.Weights([]float64{1, 1, 1, 2, 2})
	mtm, mty := fixture.Accumulate(fixture.LineDesign(x).Power("x", x, 2), fixture.Y, weights).System()
	want := []float64{7, 0, 4e6 + 14, 0, 4e6 + 14, 18, 4e6 + 14, 18, 4e12 + 98}
	expect.AllNear(t, "MᵀM", slices.Concat(mtm...), want, 0)
	expect.AllNear(t, "Mᵀy", mty, []float64{24, 2001, 18e6 + 25}, 0)

	d := lsq.NewDesign().Column("a", []float64{1000.1, 1000.1}).Column("b", []float64{-1, 1})
	n := fixture.Accumulate(d, []float64{3, -4})
	expect.Contains(t, n.String(), "2000400.02 a + 0 b = -1000.1", "0 a + 2 b =      -7", "(a: a, b: b)")
}

func TestAddWeightedWeighsItsRow(t *testing.T) {
	var n lsq.NormalEquations
	for i, w := range []float64{1, 1, 4, 0} {
		expect.OK(n.AddWeighted([]float64{1, float64(i)}, float64(i*i), w))
	}
	expect.Error(t, n.AddWeighted([]float64{1, 1}, 1, -1), lsq.ErrDomain, "weight")
	expect.Error(t, n.AddWeighted([]float64{1, 1}, 1, math.NaN()), lsq.ErrNotFinite, "weight")
	r := expect.Must(n.Solve())
	expect.AllNear(t, "slope and DF", []float64{r.Coef()[1], float64(r.DF())}, []float64{15.0 / 7, 1}, 0)
}

func TestTheFirstWeightMayComeAtAnyRow(t *testing.T) {
	x, y := fixture.Grid(40, 0, 1), expect.Normal(expect.Rand(1), 40, 0, 1)
	for heavy := range x {
		weights := slices.Repeat([]float64{1}, len(x))
		weights[heavy] = 3
		want := expect.Must(lsq.Fit(fixture.LineDesign(x), y, lsq.Weights(weights))).Coef()
		var rows, designs lsq.NormalEquations
		for i, w := range weights {
			expect.OK(rows.AddWeighted([]float64{1, x[i]}, y[i], w))
			expect.OK(designs.AddDesign(fixture.LineDesign(x[i:i+1]), y[i:i+1], lsq.Weights(weights[i:i+1])))
		}
		expect.AllNear(t, "rows", expect.Must(rows.Solve()).Coef(), want, 1e-15)
		expect.AllNear(t, "designs", expect.Must(designs.Solve()).Coef(), want, 1e-15)
	}
}

func TestRowsAndDesignsMix(t *testing.T) {
	x := []float64{2000, 2001, 2003}
	n := fixture.Accumulate(fixture.LineDesign(x).Power("x", x, 2), []float64{1, 2, 10})
	expect.OK(n.Add([]float64{1, 2004, 2004 * 2004}, 17))
	r := expect.Must(n.Solve())
	expect.AllNear(t, "coefficient", r.Coef(), []float64{4e6 + 1, -4000, 1}, 0)
	fixture.CheckNames(t, r, "intercept", "x", "x^2")
}

func TestMergingAnEmptySideChangesNothing(t *testing.T) {
	for _, unit := range []float64{1, 1e200} {
		var a, b lsq.NormalEquations
		base := fixture.Accumulate(fixture.LineDesign(fixture.X), fixture.Affine(fixture.Y, unit, 0))
		want := expect.Must(base.Solve())
		expect.OK(a.Merge(&b))
		expect.OK(a.Merge(base))
		expect.OK(a.Merge(&b))
		if !reflect.DeepEqual(expect.Must(a.Solve()), want) {
			t.Error("an empty side changed the result")
		}
		expect.OK(a.Merge(&a))
		twice := expect.Must(a.Solve())
		if twice.DF() != 8 || !slices.Equal(twice.Coef(), want.Coef()) || expect.Must(base.Solve()).DF() != 3 {
			t.Errorf("merged with itself: %v", twice)
		}
	}
}

func TestAFailedCallLeavesTheAccumulatorAsItWas(t *testing.T) {
	n := fixture.Accumulate(fixture.LineDesign(fixture.X), fixture.Y)
	expect.OK(n.Add([]float64{1, 5}, 6))
	before := expect.Must(n.Solve())
	long := make([]float64, 3000)
	expect.Error(t, n.Add([]float64{1}, 1), lsq.ErrShape, "row 6")
	expect.Error(t, n.Add([]float64{1, math.NaN()}, 1), lsq.ErrNotFinite, "column 1", "row 6")
	expect.Error(t, n.Add([]float64{1, 2}, math.Inf(1)), lsq.ErrNotFinite, "y")
	expect.Error(t, n.AddDesign(fixture.LineDesign(long), fixture.Replaced(long, 2999, math.NaN())),
		lsq.ErrNotFinite, "row 2999")
	expect.Error(t, n.AddDesign(lsq.NewDesign().Intercept().Column("z", fixture.X), fixture.Y), lsq.ErrShape, `"x"`)
	expect.Error(t, n.AddDesign(fixture.LineDesign(fixture.X), fixture.Y, lsq.Sigmas(fixture.Y)),
		lsq.ErrDomain, "Sigmas")
	expect.Error(t, n.AddDesign(fixture.LineDesign(fixture.X), fixture.Y, lsq.DropDependent()),
		lsq.ErrDomain, "does not apply")
	expect.Error(t, expect.Err(n.Solve(lsq.Weights(fixture.Y))), lsq.ErrDomain, "does not apply")
	expect.Error(t, n.Merge(nil), lsq.ErrShape)
	expect.Error(t, n.Merge(fixture.Accumulate(lsq.NewDesign().Column("x", fixture.X).Intercept(), fixture.Y)),
		lsq.ErrShape)
	expect.Error(t, n.Merge(fixture.Accumulate(lsq.NewDesign().Column("x", fixture.X), fixture.Y)), lsq.ErrShape)
	if !reflect.DeepEqual(expect.Must(n.Solve()), before) {
		t.Error("a call that failed changed the accumulator")
	}

	var empty lsq.NormalEquations
	expect.Error(t, empty.Add([]float64{1, 2, math.NaN()}, 1), lsq.ErrNotFinite)
	expect.OK(empty.Add([]float64{1}, 1)) // the failed row fixed no width
}

func TestACopiedStreamIsRightOrRefuses(t *testing.T) {
	var a lsq.NormalEquations
	var series lsq.TrendStream
	w := *expect.Must(lsq.NewWindow(9))
	add := func(i int) error {
		return errors.Join(
			a.Add([]float64{1, fixture.X[i]}, fixture.Y[i]),
			w.Add([]float64{1, fixture.X[i]}, fixture.Y[i]),
			series.Add(fixture.Noon.Add(time.Duration(i)), fixture.Y[i]),
		)
	}
	for i := range fixture.X {
		expect.OK(add(i))
	}
	b := a
	v := w
	other := series
	fit := expect.Must(b.Solve())
	got := []float64{fit.Coef()[1], expect.Must(v.Solve()).Coef()[1], expect.Must(other.Solve()).Slope(1)}
	expect.AllNear(t, "the copies", got, []float64{0.8, 0.8, 0.8}, 0)
	expect.OK(add(0))
	for _, err := range []error{
		expect.Err(b.Solve()),
		b.Add([]float64{1, 1}, 1),
		b.Forget(0.5),
		a.Merge(&b),
		expect.Err(json.Marshal(b)),
		expect.Err(v.Solve()),
		v.Add([]float64{1, 1}, 1),
		expect.Err(other.Solve()),
		other.Add(fixture.Noon, 1),
	} {
		expect.Error(t, err, lsq.ErrShape, "a copy")
	}

	moved := a
	expect.OK(moved.Add([]float64{1, 1}, 1))
	expect.Near(t, "the DF of a value that has moved", float64(expect.Must(moved.Solve()).DF()), 5, 0)
}

// A caller that keeps accumulators by value puts one back only if the call worked.
func TestAFailedCallSparesTheStoredCopy(t *testing.T) {
	stopped, stop := context.WithCancel(context.Background())
	stop()
	for _, labelled := range []bool{false, true} {
		design := func(x []float64, g []string) *lsq.Design {
			if labelled {
				return fixture.LineDesign(x).Factor("g", g)
			}
			return fixture.LineDesign(x)
		}
		const n = 300
		var stored lsq.NormalEquations
		rng := expect.Rand(1)
		otherColumns := fixture.Accumulate(lsq.NewDesign().Column("other", fixture.X), fixture.Y)
		x := expect.Normal(rng, n, 0, 1)
		y := expect.Normal(rng, n, 0, 1)
		g := expect.Fill(n, func(i int) string { return fixture.Pick(rng, "a", "b", "c") })
		for i := 0; i < n; {
			end := min(n, i+fixture.Pick(rng, 1, 1, 1, 5))
			d := design(x[i:end], g[i:end])
			expect.OK(stored.AddDesign(d, y[i:end]))
			for k, fail := range []func(*lsq.NormalEquations) error{
				func(c *lsq.NormalEquations) error { return c.AddDesign(d, fixture.Repeat(end-i, math.NaN())) },
				func(c *lsq.NormalEquations) error {
					return c.AddDesign(design(x[:7], g[:7]), fixture.Repeat(7, math.NaN()))
				},
				func(c *lsq.NormalEquations) error { return c.AddDesign(d, y[i:end], lsq.Context(stopped)) },
				func(c *lsq.NormalEquations) error { return c.Add([]float64{1, math.NaN()}, 1) },
				func(c *lsq.NormalEquations) error { return c.Merge(otherColumns) },
			} {
				if taken := stored; fail(&taken) == nil || expect.Err(stored.MarshalBinary()) != nil {
					t.Fatalf("call %d after row %d worked, or spoiled the stored copy", k, i)
				}
			}
			i = end
		}
		got := expect.Must(stored.Solve()).Coef()
		expect.AllNear(t, "the fit", got, expect.Must(lsq.Fit(design(x, g), y)).Coef(), 1e-15)
	}
}
