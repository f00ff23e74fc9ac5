// Package derived holds what the iterative fits share: their inference comes
// from a last linear fit with known sigmas, whose covariance they rescale.
package derived

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/option"
)

// Estimates pairs the coefficients with the standard errors of unscaled, times scale.
func Estimates(coef []float64, unscaled *lsq.Result, scale, df float64) lsq.Estimates {
	stdErr, covariance := unscaled.StdErr(), unscaled.Covariance()
	for j, row := range covariance {
		stdErr[j] *= scale
		for k := range row {
			row[k] = row[k] * scale * scale
		}
	}
	e, _ := lsq.NewEstimates(unscaled.Names(), coef, stdErr, covariance, df) // the lengths agree
	return e
}

// oneSigma is the level at which a normal interval reaches one standard deviation each way.
var oneSigma = math.Erf(1 / math.Sqrt2)

// Reach returns the standard error of unscaled's value at each row of d. Package
// lsq takes that in extended precision: from the covariance it would cancel.
func Reach(unscaled *lsq.Result, d *lsq.Design) ([]float64, error) {
	lo, hi, err := unscaled.MeanIntervals(d, oneSigma)
	for i := range hi {
		hi[i] = hi[i]/2 - lo[i]/2
	}
	return hi, err
}

// Passed returns those of the caller's options, among the kinds given, that each linear step should have.
func Passed(s *option.Set, kinds option.Kind) (opts []lsq.Option) {
	if s.Has(kinds & option.Workers) {
		opts = append(opts, lsq.Workers(s.Workers))
	}
	for _, k := range []option.Kind{option.SkipMissing, option.DropDependent} {
		if s.Has(kinds & k) {
			opts = append(opts, option.New(k, nil))
		}
	}
	return slices.Clip(opts)
}

// SameColumns reports whether two fits of one design estimated the same columns.
// Weights can hide a factor's level, or make a column dependent.
func SameColumns(a, b *lsq.Result) bool {
	return slices.Equal(a.Names(), b.Names()) && slices.Equal(a.Dropped(), b.Dropped())
}

// Rank is the number of coefficients that a fit estimated.
func Rank(r *lsq.Result) int { return len(r.Coef()) - len(r.Dropped()) }

// NoTest is a test that does not apply.
var NoTest = lsq.Test{Statistic: math.NaN(), P: math.NaN()}

// Nested tests a fall in the loss, in units of the dispersion, that took df more
// parameters. The dispersion has errorDF degrees of freedom, or +Inf if it is known.
func Nested(gain float64, df int, errorDF float64) (lsq.Test, error) {
	if df == 0 || gain < -1e-6 {
		return NoTest, fmt.Errorf("%w: neither fit is a special case of the other, with fewer parameters", lsq.ErrShape)
	}
	if gain = max(gain, 0); math.IsInf(errorDF, 1) {
		return lsq.Test{Statistic: gain, DF: df, P: dist.ChiSquareTail(gain, float64(df))}, nil
	}
	f := gain / float64(df)
	return lsq.Test{Statistic: f, DF: df, ErrorDF: int(errorDF), P: dist.FTail(f, float64(df), errorDF)}, nil
}
