package robust_test

// Package slopes checks the Theil-Sen slope and intercept against all the pairs in math/big.

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/plot"
	"github.com/lsq/lsq/robust"
)

func slopeEnds(l *robust.Line, level float64) []float64 {
	lo, hi := l.SlopeInterval(level)
	return []float64{lo, hi}
}

func TestTheilSenAgreesWithScipy(t *testing.T) {
	type reference struct {
		X, Y, Levels, Lo, Hi []float64
		Slope, Intercept, P  float64
	}
	for _, c := range expect.JSON[[]reference]("testdata/theilsen.json") {
		line := expect.Must(robust.FitTheilSen(c.X, c.Y))
		expect.AllNear(t, "slope, intercept and p", []float64{line.Slope(), line.Intercept(), line.MannKendall().P},
			[]float64{c.Slope, c.Intercept, c.P}, 1e-12)
		for k, level := range c.Levels {
			expect.AllNear(t, "interval", slopeEnds(line, level), []float64{c.Lo[k], c.Hi[k]}, 1e-14)
		}
	}
}

func TestTheilSenAtUnixNanoseconds(t *testing.T) {
	const origin = 1.7e18
	near := expect.Fill(50, func(i int) float64 { return 1024 * float64(i) })
	far := expect.Fill(50, func(i int) float64 { return origin + near[i] })
	values := expect.Normal(expect.Rand(1), 50, 5, 1)
	want, got := expect.Must(robust.FitTheilSen(near, values)), expect.Must(robust.FitTheilSen(far, values))
	for _, line := range []*robust.Line{got, fixture.Reloaded(got)} {
		expect.Near(t, "slope", line.Slope(), want.Slope(), 0)
		expect.Near(t, "At", line.At(far[7]), want.At(near[7]), 1e-15)
		expect.Contains(t, line.String(), "·(x - 17000000000000")
	}
}

func TestTheilSenIsTheSameInAnyOrder(t *testing.T) {
	const n = 3000
	rng := expect.Rand(1)
	x := expect.Fill(n, func(int) float64 { return float64(rng.IntN(500)) / 10 })
	y := expect.Fill(n, func(i int) float64 { return math.Round(x[i] + 9*rng.NormFloat64()) })
	first := expect.Must(robust.FitTheilSen(x, y))
	rng.Shuffle(n, func(i, j int) {
		x[i], x[j] = x[j], x[i]
		y[i], y[j] = y[j], y[i]
	})
	second := expect.Must(robust.FitTheilSen(x, y, lsq.Workers(1)))
	clear(x) // neither fit may depend on the caller's slices
	clear(y)
	saved := expect.Must(json.Marshal(first))
	if !bytes.Equal(saved, expect.Must(json.Marshal(second))) || len(saved) > 500 {
		t.Errorf("%v, saved in %d bytes, and %v", first, len(saved), second)
	}
}

func TestALoadedLineHasTheUsualLevels(t *testing.T) {
	rng := expect.Rand(1)
	x, y := expect.Normal(rng, 200, 0, 1), expect.Normal(rng, 200, 0, 1)
	x[3] = math.NaN()
	line := expect.Must(robust.FitTheilSen(x, y, lsq.SkipMissing()))
	loaded := fixture.Reloaded(fixture.Reloaded(line))
	if loaded.String() != line.String() || loaded.N() != 199 || loaded.MannKendall() != line.MannKendall() {
		t.Errorf("%v is loaded as %v", line, loaded)
	}
	expect.Contains(t, loaded.String(), "left out: 1 row")
	for asked, given := range map[float64]float64{0.1: 0.5, 0.9: 0.9, 0.93: 0.95, 0.95: 0.95, 0.999: 0.999} {
		expect.AllNear(t, "interval", slopeEnds(loaded, asked), slopeEnds(line, given), 0)
	}
	for _, ends := range [][]float64{slopeEnds(loaded, 0.9999), slopeEnds(line, 1), slopeEnds(line, math.NaN())} {
		if !math.IsNaN(ends[0]) || !math.IsNaN(ends[1]) {
			t.Errorf("the interval is %v", ends)
		}
	}
	var chart bytes.Buffer
	expect.OK(plot.Fit(&chart, x, y, loaded, lsq.SkipMissing()))
}

func TestTheilSenSaysWhyItHasNoInterval(t *testing.T) {
	x := []float64{1, 2, 3, 4, 5, 6, 7, 8}
	for _, c := range []struct {
		x, y   []float64
		reason string
	}{
		{x[:2], []float64{1, 3}, "too few points"},
		{x[:4], []float64{1, 3, 2, 7}, "too few points"},
		{[]float64{0, 0, 0, 0, 0, 0, 0, 1}, x, "too few points"},
		{x, x, "slopes are equal"},
		{x, make([]float64, 8), "slopes are equal\nMann-Kendall: no test"},
	} {
		line := expect.Must(robust.FitTheilSen(c.x, c.y))
		expect.Contains(t, fixture.Reloaded(line).String(), c.reason)
		if lo, hi := line.SlopeInterval(0.95); !math.IsNaN(lo) || !math.IsNaN(hi) {
			t.Errorf("%v has the interval %v to %v", line, lo, hi)
		}
	}
}

func TestSensIntervalCovers(t *testing.T) {
	const slope = 0.37
	for _, c := range []struct {
		n, xValues int
		step       float64 // to which y is rounded
	}{{5, 1e6, 1e-9}, {8, 2, 1e-9}, {30, 1e6, 1e-9}, {30, 5, 1e-9}, {30, 20, 1}, {60, 12, 3}} {
		rng := expect.Rand(c.n)
		trials, misses := expect.Trials(1000), 0
		for range trials {
			x := expect.Fill(c.n, func(i int) float64 { return float64(i % c.xValues) })
			y := expect.Fill(c.n, func(i int) float64 {
				return c.step * math.Round((float64(slope*x[i])+rng.NormFloat64())/c.step)
			})
			if lo, hi := expect.Must(robust.FitTheilSen(x, y)).SlopeInterval(0.95); !(lo <= slope && slope <= hi) {
				misses++
			}
		}
		if misses > trials/10 {
			t.Errorf("%+v: %d of %d intervals miss", c, misses, trials)
		}
	}
}

// In each case the slopes pile up on a few fractions, and scipy's interval misses in 15% to 95% of the trials.
func TestSensIntervalCoversRoundedValues(t *testing.T) {
	for _, c := range []struct {
		n, xValues         int     // x is continuous if it has 0 values
		slope, noise, step float64 // the first two are in steps
	}{
		{16, 2, 0.1, 1, 1},
		{100, 2, 0.1, 0.6, 0.1},
		{60, 3, -0.05, 1, 20},
		{60, 3, 0.8, 0.05, 1},
		{60, 4, 0.4, 0.2, 0.5},
		{100, 5, 0.9, 1, math.Pi},
		{200, 0, 2.3, 0.3, 1},
	} {
		rng := expect.Rand(c.n)
		trials, misses, missing := expect.Trials(600), 0, 0
		for range trials {
			x := expect.Fill(c.n, func(i int) float64 {
				if c.xValues == 0 {
					return rng.Float64()
				}
				return float64(i % c.xValues)
			})
			offset := rng.Float64()
			y := expect.Fill(c.n, func(i int) float64 {
				return c.step * math.Round(offset+float64(c.slope*x[i])+float64(c.noise*rng.NormFloat64()))
			})
			lo, hi := expect.Must(robust.FitTheilSen(x, y)).SlopeInterval(0.95)
			if slope := c.slope * c.step; slope < lo || slope > hi {
				misses++
			}
			if math.IsNaN(lo) {
				missing++
			}
		}
		if misses > trials/10 || missing > 0 && c.noise > 0.1 {
			t.Errorf("%+v: of %d intervals, %d miss and %d are NaN", c, trials, misses, missing)
		}
	}
}

func TestTheilSenRefusesBadInput(t *testing.T) {
	good := []float64{1, 2, 3}
	fit := func(x, y []float64, opts ...lsq.Option) error { return expect.Err(robust.FitTheilSen(x, y, opts...)) }
	expect.Error(t, fit(good, good[:2]), lsq.ErrShape)
	expect.Error(t, fit(nil, nil), lsq.ErrTooFewRows)
	expect.Error(t, fit(good, slices.Repeat([]float64{math.NaN()}, 3), lsq.SkipMissing()), lsq.ErrTooFewRows)
	expect.Error(t, fit([]float64{2, 2, 2}, good), lsq.ErrSingular, "x does not vary")
	expect.Error(t, fit(good, []float64{1, math.NaN(), 3}), lsq.ErrNotFinite, "y", "row 1", "SkipMissing")
	expect.Error(t, fit([]float64{1, 2, math.Inf(1)}, good, lsq.SkipMissing()), lsq.ErrNotFinite, "x", "row 2")
	expect.Error(t, fit([]float64{0, 1e-300}, []float64{0, 1e300}), lsq.ErrNotFinite, "slope")
	expect.Error(t, fit([]float64{100, 101}, []float64{0, 1e308}), lsq.ErrNotFinite, "intercept")
}
