package infer

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
)

// A Scatter gives the standard deviation of a new observation about its mean, for each row. A nil Scatter
// asks for an interval for the mean itself.
type Scatter func(row int) float64

// NewScatter returns the scatter of n new rows that have the choice's weights or sigmas, after a fit with this σ.
func NewScatter(choice *rows.Choice, n int, knownScale, skipsMissing bool, sigma float64) (Scatter, error) {
	if err := checkScatter(choice, n, knownScale, skipsMissing); err != nil {
		return nil, err
	}
	weighting, weights := choice.Weighting, choice.Weights
	return func(row int) float64 { return scatterOf(row, weighting, weights, sigma) }, nil
}

// scatterOfOne returns the standard deviation of one new observation, whose weight or sigma the choice may hold.
func (f *Fit) scatterOfOne(choice *rows.Choice) (float64, error) {
	if err := checkScatter(choice, 1, f.solution.KnownScale, f.solution.SkipsMissing); err != nil {
		return math.NaN(), err
	}
	return scatterOf(0, choice.Weighting, choice.Weights, f.noiseSigma()), nil
}

// checkScatter requires the choice's weights or sigmas to suit n new rows of a fit.
func checkScatter(choice *rows.Choice, n int, knownScale, skipsMissing bool) error {
	if (choice.Weighting == rows.BySigmas) != knownScale {
		return fmt.Errorf("%w: new rows need Sigmas if the fit had them, and only then", check.ErrDomain)
	}
	if err := choice.CheckLengths(n); err != nil {
		return err
	}
	for i, w := range choice.Weights {
		if skipsMissing && math.IsNaN(w) {
			continue
		}
		if err := choice.Weighting.Check(i, w); err != nil {
			return err
		}
	}
	return nil
}

// scatterOf returns the standard deviation of a row that has these weights or sigmas, after a fit with this σ.
func scatterOf(row int, weighting rows.Weighting, weights []float64, sigma float64) float64 {
	switch weighting {
	case rows.BySigmas:
		return weights[row]
	case rows.ByWeights:
		return sigma / math.Sqrt(weights[row])
	}
	return sigma
}

// Intervals turns fitted values and their standard errors into the two ends of their intervals, in place.
func Intervals(values, stdErr []float64, scatter Scatter, level, df float64) (lo, hi []float64, err error) {
	if err := check.Level(level); err != nil {
		return nil, nil, err
	}
	type job struct {
		values, stdErr []float64
		scatter        Scatter
		critical       float64
	}
	const chunkRows = 1 << 16 // enough work to be worth a goroutine
	whole := job{values, stdErr, scatter, dist.Critical(level, df)}
	parallel.Each(len(values), chunkRows, 0, whole, func(j job, from, to int) {
		if j.scatter != nil {
			for i := from; i < to; i++ {
				j.stdErr[i] = math.Hypot(j.stdErr[i], j.scatter(i))
			}
		}
		widen(j.values[from:to], j.stdErr[from:to], j.critical)
	})
	return values, stdErr, nil
}

// widen replaces values with values − critical·stdErr, and stdErr with values + critical·stdErr.
func widen(values, stdErr []float64, critical float64) {
	for i, v := range values {
		half := float64(critical * stdErr[i])
		values[i], stdErr[i] = v-half, v+half
	}
}

// MeanIntervals returns an interval for the mean of y at each row of d.
func (f *Fit) MeanIntervals(d *rows.Design, level float64) (lo, hi []float64, err error) {
	return f.intervals(d, level, nil, check.Watch{})
}

// PredictionIntervals returns an interval for a new observation at each row of d.
func (f *Fit) PredictionIntervals(
	d *rows.Design, level float64, choice *rows.Choice, watch check.Watch,
) (lo, hi []float64, err error) {
	if err := d.Err(); err != nil {
		return nil, nil, err
	}
	scatter, err := NewScatter(choice, d.Len(), f.solution.KnownScale, f.solution.SkipsMissing, f.noiseSigma())
	if err != nil && f != None {
		return nil, nil, err
	}
	return f.intervals(d, level, scatter, watch)
}

// intervals returns an interval at each row of d: for new observations, or for the mean if the scatter is nil.
func (f *Fit) intervals(
	d *rows.Design, level float64, scatter Scatter, watch check.Watch,
) (lo, hi []float64, err error) {
	if f.free() != nil {
		return f.freeIntervals(d, level, scatter, watch)
	}
	values, stdErr, err := f.PredictForIntervals(d, level, watch)
	if err != nil {
		return nil, nil, err
	}
	return Intervals(values, stdErr, scatter, level, f.ErrorDF())
}
