package accept

import (
	"fmt"
	"math"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
)

func TestASpikeLeavesNoTrace(t *testing.T) {
	for _, size := range []int{3, 31, 32, 33, 100} {
		for _, spike := range list(1e17, 1e300, 1e-300) {
			w := expect.Must(lsq.NewWindow(size))
			const spacing = 250
			for i := range 3 * spacing {
				x, y := float64(i), float64(2*i+1)
				if i%spacing == 2 {
					y, x = spike, max(x, spike*float64(i/spacing))
				}
				expect.OK(w.Add(list(1, x), y))
				if i%spacing >= 2+size {
					r := expect.Must(w.Solve())
					expect.AllNear(t, fmt.Sprint("window of ", size, " at ", i), append(r.Coef(), r.RSS()), list(1, 2, 0), 0)
				}
			}
		}
	}
}

func TestWindowIsTheFitOfItsRows(t *testing.T) {
	rng := expect.Rand(1)
	rows := expect.Fill(700, func(i int) []float64 {
		return list(1.7e12+float64(i)+rng.Float64(), 1, rng.NormFloat64(), float64(i%3))
	})
	y := expect.Normal(rng, len(rows), 100, 1)
	for _, size := range []int{5, 32, 64, 65, 150, math.MaxInt} {
		w := expect.Must(lsq.NewWindow(size))
		for i := range rows {
			expect.OK(w.Add(rows[i], y[i]))
			expect.Error(t, w.Add(rows[i], nan), lsq.ErrNotFinite, fmt.Sprint("row ", i+1))
			if from := max(0, i+1-size); i >= 4 {
				got, want := expect.Must(w.Solve()), expect.Must(lsq.Fit(lsq.NewDesign().Rows(rows[from:i+1]), y[from:i+1]))
				expect.AllNear(t, fmt.Sprint("window of ", size, " at ", i), append(got.Coef(), got.Sigma()), append(want.Coef(), want.Sigma()), 3e-16)
			}
		}
	}
}

func TestWindowNeitherDriftsNorGrows(t *testing.T) {
	w, rng, row := expect.Must(lsq.NewWindow(1000)), expect.Rand(2), list(1, 0)
	rows := expect.Cases(2e6)
	if n := allocated(func() {
		for i := range rows {
			row[1] = float64(i)
			y := 3*row[1] + 7
			if i < rows-1000 {
				y *= 1e6 * rng.Float64()
			}
			expect.OK(w.Add(row, y))
		}
	}); n > 3e6 && !testing.Short() { // the race detector makes pools forget
		t.Errorf("allocated %d bytes", n)
	}
	expect.AllNear(t, "coefficient", expect.Must(w.Solve()).Coef(), list(7, 3), 0)
}

func TestWindowRefusesBadInput(t *testing.T) {
	expect.Error(t, expect.Err(lsq.NewWindow(0)), lsq.ErrDomain)
	expect.Error(t, new(lsq.Window).Add(list(1), 1), lsq.ErrShape, "NewWindow")
	w := expect.Must(lsq.NewWindow(1))
	expect.Error(t, expect.Err(w.Solve()), lsq.ErrTooFewRows)
	expect.OK(w.Add(list(1, 2), 1))
	expect.OK(w.Add(list(1, 3), 1))
	expect.Error(t, w.Add(list(1), 1), lsq.ErrShape)
	expect.Error(t, expect.Err(w.Solve()), lsq.ErrTooFewRows)
}
