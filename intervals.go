package lsq

import (
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/option"
)

// MeanIntervals returns a confidence interval for the mean of y at each row of
// d, at a level such as 0.95. The design is as for [Result.Predict].
func (r *Result) MeanIntervals(d *Design, level float64) (lo, hi []float64, err error) {
	return r.intervals(d, level, nil)
}

// PredictionIntervals returns an interval for a new observation at each row of
// d. The new rows have weight 1, unless [Weights] gives theirs. A fit that was
// made with [Sigmas] needs those of the new rows.
func (r *Result) PredictionIntervals(d *Design, level float64, opts ...Option) (lo, hi []float64, err error) {
	if err := d.Err(); err != nil {
		return nil, nil, err
	}
	scatter, err := r.scatter(d.length(), opts)
	if err != nil {
		return nil, nil, err
	}
	return r.intervals(d, level, scatter)
}

// scatter returns the standard deviation of each new row's own error.
func (r *Result) scatter(rows int, opts []Option) (func(row int) float64, error) {
	if r.empty() {
		return nil, errNoFit
	}
	return option.Scatter(opts, rows, r.knownScale, r.Sigma())
}

func (r *Result) intervals(d *Design, level float64, scatter func(row int) float64) (lo, hi []float64, err error) {
	s, err := r.newRows(d)
	if err == nil {
		err = check.Level(level)
	}
	if err != nil {
		return nil, nil, err
	}
	critical := dist.Critical(level, r.tDF())
	lo, hi = make([]float64, s.rows), make([]float64, s.rows)
	err = r.eachValue(s, func(b *reader, fitted []float64) error {
		var z, work []dd.Num
		for i, v := range fitted {
			z = r.workingRow(z, &b.block, i)
			sd := r.fittedError(z, &work)
			if scatter != nil {
				sd = math.Hypot(sd, scatter(b.from+i))
			}
			half := float64(critical * sd)
			lo[b.from+i], hi[b.from+i] = v-half, v+half
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return lo, hi, nil
}

// fittedError returns the standard error of the fitted value at the working row z, which it rescales.
func (r *Result) fittedError(z []dd.Num, work *[]dd.Num) float64 {
	largest := 0.0
	for _, v := range z {
		largest = max(largest, math.Abs(v.Hi))
	}
	far := max(0, dd.Exponent(largest)-100) // keeps the square in range
	for j := range z {
		z[j] = z[j].Ldexp(-far)
	}
	scale, exp := r.noise()
	return dd.Ldexp(r.uncertainty().leverage(z, work).Sqrt().Mul(scale).Hi, far+exp+r.sums.Axes[r.y()].Exp)
}

// MeanInterval returns a confidence interval for the mean of y at x, at a level
// such as 0.95, in the units of y. The ends are NaN if there is none: for a
// level that is not between 0 and 1, or an x that a fit with dropped powers cannot estimate.
func (c *curve) MeanInterval(x, level float64) (lo, hi float64) {
	return c.intervalAt(c.abscissa(x), level, false, nil)
}

// PredictionInterval is MeanInterval for a new observation at x. It takes the
// options of [Result.PredictionIntervals], for one row, and gives NaN where that gives an error.
// So after a fit with [Sigmas], pass Sigmas([]float64{s}) for the new observation.
func (c *curve) PredictionInterval(x, level float64, opts ...Option) (lo, hi float64) {
	return c.intervalAt(c.abscissa(x), level, true, opts)
}

// intervalAt serves a fit against one x.
func (r *Result) intervalAt(x dd.Num, level float64, newRow bool, opts []Option) (lo, hi float64) {
	scatter, err := r.scatter(1, opts)
	if r.empty() || newRow && err != nil || !dd.Finite(x.Hi) {
		return math.NaN(), math.NaN()
	}
	var work []dd.Num
	z := r.rowAt(nil, x)
	if r.uncertainty().breaks(z, &work) != 0 {
		return math.NaN(), math.NaN()
	}
	v, sd := r.fitted(z), r.fittedError(z, &work)
	if newRow {
		sd = math.Hypot(sd, scatter(0))
	}
	half := float64(dist.Critical(level, r.tDF()) * sd)
	if math.IsInf(half, 0) {
		return r.ordinate(dd.Of(-half)), half
	}
	return r.ordinate(v.Plus(-half)), r.ordinate(v.Plus(half))
}
