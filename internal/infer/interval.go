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
	weighting, weights := choice.Weighting, choice.Weights
	if (weighting == rows.BySigmas) != knownScale {
		return nil, fmt.Errorf("%w: new rows need Sigmas if the fit had them, and only then", check.ErrDomain)
	}
	if err := choice.CheckLengths(n); err != nil {
		return nil, err
	}
	for i, w := range weights {
		if skipsMissing && math.IsNaN(w) {
			continue
		}
		if err := weighting.Check(i, w); err != nil {
			return nil, err
		}
	}
	return func(row int) float64 {
		switch weighting {
		case rows.BySigmas:
			return weights[row]
		case rows.ByWeights:
			return sigma / math.Sqrt(weights[row])
		}
		return sigma
	}, nil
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
