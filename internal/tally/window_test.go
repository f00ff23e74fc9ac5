package tally_test

// These tests are of windows, which fit the latest rows or the latest span of time.

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestWindowIsTheFitOfItsRows(t *testing.T) {
	rng := expect.Rand(1)
	rows := expect.Fill(700, func(i int) []float64 {
		return []float64{1.7e12 + float64(i) + rng.Float64(), 1, rng.NormFloat64(), float64(i % 3)}
	})
	y := expect.Normal(rng, len(rows), 100, 1)
	for _, size := range []int{5, 32, 64, 65, 150, math.MaxInt} {
		w := expect.Must(lsq.NewWindow(size))
		for i := range rows {
			expect.OK(w.Add(rows[i], y[i]))
			expect.Error(t, w.Add(rows[i], math.NaN()), lsq.ErrNotFinite, fmt.Sprint("row ", i+1))
			if from := max(0, i+1-size); i >= 4 {
				got := expect.Must(w.Solve())
				want := expect.Must(lsq.Fit(lsq.NewDesign().Rows(rows[from:i+1]), y[from:i+1]))
				gotValues := append(got.Coef(), got.Sigma())
				wantValues := append(want.Coef(), want.Sigma())
				expect.AllNear(t, fmt.Sprint("window of ", size, " at ", i), gotValues, wantValues, 3e-16)
			}
		}
	}
}

func TestASpikeLeavesNoTrace(t *testing.T) {
	for _, size := range []int{3, 31, 32, 33, 100} {
		for _, spike := range []float64{1e17, 1e300, 1e-300} {
			w := expect.Must(lsq.NewWindow(size))
			const spacing = 250
			for i := range 3 * spacing {
				x := float64(i)
				y := float64(2*i + 1)
				if i%spacing == 2 {
					y = spike
					x = max(x, spike*float64(i/spacing))
				}
				expect.OK(w.Add([]float64{1, x}, y))
				if i%spacing >= 2+size {
					r := expect.Must(w.Solve())
					name := fmt.Sprint("window of ", size, " at ", i)
					expect.AllNear(t, name, append(r.Coef(), r.RSS()), []float64{1, 2, 0}, 0)
				}
			}
		}
	}
}

func TestWindowNeitherDriftsNorGrows(t *testing.T) {
	w := expect.Must(lsq.NewWindow(1000))
	rng := expect.Rand(2)
	row := []float64{1, 0}
	rows := expect.Cases(2e6)
	n := fixture.Allocated(func() {
		for i := range rows {
			row[1] = float64(i)
			y := 3*row[1] + 7
			if i < rows-1000 {
				y *= 1e6 * rng.Float64()
			}
			expect.OK(w.Add(row, y))
		}
	})
	if n > 3e6 && !testing.Short() { // the race detector makes pools forget
		t.Errorf("allocated %d bytes", n)
	}
	expect.AllNear(t, "coefficient", expect.Must(w.Solve()).Coef(), []float64{7, 3}, 0)
}

func TestWindowRefusesBadInput(t *testing.T) {
	expect.Error(t, expect.Err(lsq.NewWindow(0)), lsq.ErrDomain)
	expect.Error(t, new(lsq.Window).Add([]float64{1}, 1), lsq.ErrShape, "NewWindow")

	w := expect.Must(lsq.NewWindow(1))
	expect.Error(t, expect.Err(w.Solve()), lsq.ErrTooFewRows)
	expect.OK(w.Add([]float64{1, 2}, 1))
	expect.OK(w.Add([]float64{1, 3}, 1))
	expect.Error(t, w.Add([]float64{1}, 1), lsq.ErrShape)
	expect.Error(t, expect.Err(w.Solve()), lsq.ErrTooFewRows)
}

func TestATrendWindowIsTheFitOfItsSpan(t *testing.T) {
	rng := expect.Rand(1)
	now := fixture.Noon
	const span, year = time.Minute, 8760 * time.Hour
	w := expect.Must(lsq.NewTrendWindow(span))
	expect.OK(w.Add(now.Add(year), 1e9)) // even the first sample may be a stray
	var times []time.Time
	var y []float64
	add := func(when time.Time, value float64) {
		expect.OK(w.Add(when, value))
		times = append(times, when)
		y = append(y, value)
	}
	add(now, 0)
	for i := range expect.Cases(4000) {
		now = now.Add(fixture.Pick(rng, 0, 1, time.Second/4, time.Second/4, time.Second/2))
		if i%700 == 699 { // a real gap, which the next sample confirms
			now = now.Add(fixture.Pick(rng, span, span/2, year))
			add(now, 0)
		}
		add(now, rng.NormFloat64())
		if i%500 == 100 {
			add(now, 1e250)
		}
		switch rng.IntN(12) {
		case 0:
			expect.OK(w.Add(now.Add(fixture.Pick(rng, span, year)), 1e9))
			add(now, 0)
		case 1:
			expect.Error(t, w.Add(now.Add(-fixture.Pick(rng, span, year)), 1e9), lsq.ErrDomain, "before the latest")
		case 2, 3, 4, 5, 6, 7:
			add(now.Add(-time.Duration(rng.Int64N(int64(span)))), rng.NormFloat64())
		}
		for k, when := range slices.Backward(times) {
			if now.Sub(when) >= span {
				times = slices.Delete(times, k, k+1)
				y = slices.Delete(y, k, k+1)
			}
		}
		got, err := w.Solve()
		if want, wantErr := lsq.FitTrend(times, y); (err == nil) != (wantErr == nil) {
			t.Fatalf("sample %d: %v, want %v", i, err, wantErr)
		} else if err == nil {
			gotValues := []float64{got.Slope(span), float64(got.DF())}
			wantValues := []float64{want.Slope(span), float64(want.DF())}
			expect.AllNear(t, fmt.Sprint("sample ", i), gotValues, wantValues, 3e-16)
		}
	}
}

func TestAWindowRecoversFromAWrongClock(t *testing.T) {
	w := expect.Must(lsq.NewTrendWindow(time.Hour))
	for i := range 30 {
		when := fixture.Noon.Add(time.Duration(i) * time.Minute)
		if i >= 10 && i < 14 {
			when = when.AddDate(1, 0, 0)
		}
		w.Add(when, float64(i*i)) // which refuses the first sample after the clock is put right
	}
	expect.Near(t, "DF", float64(expect.Must(w.Solve()).DF()), 24, 0)
}
