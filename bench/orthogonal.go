package main

import (
	"fmt"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/orthogonal"
)

// orthogonalFits times York's line and the plane, beside a plain fit of 1,000,000×10 and a peer.
func orthogonalFits() {
	r := startCondaR("deming")
	defer r.stop()
	d, _, eta := correlated(1e6, 10)
	response := responses(eta, drawNormal)
	plain := bestTime(func() { must(lsq.Fit(d, response)) })

	heading("Fit", "lsq", "÷ plain", "Peer", "Its time", "Peer ÷ lsq")
	compare := func(name string, other comparison, fit func() []float64) {
		var ours, theirs []float64
		times := race(timed(func() { ours = fit() }), other.peer.job(other.job, &theirs))
		agree(ours, theirs, other.tolerance)
		row(name, duration(times[0]), ratio(times[0], plain), other.name, duration(times[1]), ratio(times[1], times[0]))
	}

	for _, c := range []struct {
		name       string
		n, repeats int // R's clock is too coarse for one short fit
	}{{"York, 100,000 points", 100_000, 3}, {"York, 30 points", 30, 300}} {
		truth := fill(c.n, func(int) float64 { return 10 * rng.Float64() })
		sigma := func(int) float64 { return 0.1 + 0.2*rng.Float64() }
		sigmaX, sigmaY := fill(c.n, sigma), fill(c.n, sigma)
		x := fill(c.n, func(i int) float64 { return truth[i] + sigmaX[i]*rng.NormFloat64() })
		y := fill(c.n, func(i int) float64 { return 5 + 2*truth[i] + sigmaY[i]*rng.NormFloat64() })
		r.load(x, sigmaX, sigmaY, y)
		compare(c.name, comparison{r, fmt.Sprint("york ", c.repeats), "R's `deming`", 1e-2}, func() []float64 {
			return coefAndStdErr(must(orthogonal.FitLine(x, y, orthogonal.Sigmas(sigmaX, sigmaY))))
		})
	}

	for _, c := range []struct {
		name          string
		n, dimensions int
	}{{"plane, 1,000,000×10", 1e6, 10}, {"plane, 30×10", 30, 10}, {"plane, 30×3", 30, 3}} {
		points := make([][]float64, c.n)
		for i := range points {
			points[i] = fill(c.dimensions, func(int) float64 { return rng.NormFloat64() })
			points[i][0] = points[i][1] + points[i][0]/100
		}
		columns := make([][]float64, c.dimensions)
		for j := range columns {
			columns[j] = fill(c.n, func(i int) float64 { return points[i][j] })
		}
		python.load(columns...)
		compare(c.name, comparison{python, "plane", "numpy's SVD", 1e-9}, func() []float64 {
			_, spreads := must(orthogonal.FitPlane(points)).Axes()
			return spreads
		})
	}
}
