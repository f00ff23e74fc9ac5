// Package orthogonal fits lines and planes to points that have errors in every coordinate.
//
// Least squares takes x to be exact, and noise in x flattens its slope. [FitLine] allows for that noise: by Deming's
// method if you know the ratio of the two variances, and by York's if you know each point's error bars.
//
//	line, err := orthogonal.FitLine(x, y, orthogonal.VarianceRatio(1))
//
// [FitPlane] finds the plane that is nearest to points of any dimension, which is total least squares.
// [FitAxes] finds the same principal axes for points that need only fix a line.
//
// Every fit takes [lsq.SkipMissing], [lsq.Workers] and [lsq.Context], and returns the errors of package lsq.
package orthogonal

import (
	"fmt"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/option"
)

// An Option is the module's one option type.
type Option = lsq.Option

// VarianceRatio has [FitLine] make Deming's fit. yOverX is the variance of the errors in y over that of the errors in
// x, and is the same at every point. A ratio of 1 gives the line with the least perpendicular distances.
// The size of the errors is estimated from the points, and the standard errors come from the jackknife.
func VarianceRatio(yOverX float64) Option {
	return option.Own(option.VarianceRatio, func(s *lineSettings) { s.ratio = yOverX })
}

// Sigmas has [FitLine] make York's fit, with the known standard deviation of each point's x and y. A sigma of 0 says
// that the coordinate is exact, which only one of a point's two may be. The errors of x and y must be independent.
// The standard errors take the sigmas as absolute, and are not rescaled by the residuals.
func Sigmas(x, y []float64) Option {
	store := func(s *lineSettings) { s.sigmaX, s.sigmaY = x, y }
	return option.Own(option.BothSigmas, store).PerRow(len(x), x).PerRow(len(y), y)
}

// lineSettings hold the options that only FitLine takes.
type lineSettings struct {
	ratio          float64 // or 0 for York's fit
	sigmaX, sigmaY []float64
}

// readLineOptions fills set with the shared options of FitLine, and returns its own.
func readLineOptions(set *option.Set, opts []Option) (*lineSettings, error) {
	const methods = option.VarianceRatio | option.BothSigmas
	const takes = methods | option.SkipMissing | option.Workers | option.Sigmas // the last, only to give advice

	s := new(lineSettings)
	if err := option.ParseOwn(set, s, opts, takes, "orthogonal.FitLine"); err != nil {
		return nil, err
	}
	switch {
	case set.Has(option.Sigmas):
		return nil, fmt.Errorf("%w: lsq.Sigmas describes only y; pass orthogonal.Sigmas(x, y)", check.ErrDomain)
	case !set.Has(methods):
		return nil, fmt.Errorf("%w: the line depends on the errors of x and y, so orthogonal.FitLine needs "+
			"VarianceRatio or Sigmas; VarianceRatio(1) says that they are equal", check.ErrDomain)
	case set.Has(option.VarianceRatio) && !(s.ratio > 0 && dd.Finite(s.ratio)):
		return nil, fmt.Errorf("%w: VarianceRatio is %v, and must be finite and positive", check.ErrDomain, s.ratio)
	}
	return s, nil
}
