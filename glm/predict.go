package glm

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
)

// Predict returns the mean of y, or for a logistic fit the chance of a success,
// at each row of d. The design is as for [lsq.Result.Predict]. A fit that had an
// [Offset] or an [Exposure] needs one for these rows: exposures of 1 give rates.
func (r *Result) Predict(d *lsq.Design, opts ...Option) (means []float64, err error) {
	set, err := r.parse(opts)
	if err == nil {
		means, err = r.linear.Predict((*rows.Design)(d), set.Limits.Watch)
	}
	if err == nil {
		means, err = r.addOffsets(means, set)
	}
	if err == nil {
		if i := slices.IndexFunc(r.means(means), func(v float64) bool { return math.IsInf(v, 0) }); i >= 0 {
			err = check.NotFinite("the prediction", i, means[i])
		}
	}
	if err != nil {
		return nil, err
	}
	return means, nil
}

// MeanIntervals returns a confidence interval for each value of [Result.Predict], at a level
// such as 0.95. It is made on the scale of the link, so it stays within the range of the mean.
func (r *Result) MeanIntervals(d *lsq.Design, level float64, opts ...Option) (lo, hi []float64, err error) {
	set, err := r.parse(opts)
	if err != nil {
		return nil, nil, err
	}
	eta, stdErr, err := r.linear.PredictWithErrors((*rows.Design)(d), set.Limits.Watch)
	if err == nil {
		eta, err = r.addOffsets(eta, set)
	}
	if err != nil {
		return nil, nil, err
	}
	if len(eta) > len(stdErr) {
		stdErr = slices.Repeat(stdErr, len(eta))
	}
	lo, hi, err = infer.Intervals(eta, stdErr, nil, level, r.linear.ErrorDF())
	return r.means(lo), r.means(hi), err
}

// means replaces each η with its mean.
func (r *Result) means(eta []float64) []float64 {
	r.family.means(eta)
	return eta
}

// parse reads the options of a prediction.
func (r *Result) parse(opts []Option) (*option.Set, error) {
	if r.orNone() == none {
		return nil, check.ErrNoFit
	}
	set, allowed := new(option.Set), option.Offset
	if (r.family != logistic{}) {
		allowed |= option.Exposure
	}
	if err := set.Parse(opts, allowed, "a prediction"); err != nil {
		return nil, err
	}
	if set.Has(allowed) != r.hasOffset {
		return nil, fmt.Errorf("%w: new rows need an Offset or an Exposure if the fit had one, and only then", lsq.ErrDomain)
	}
	if r.linear.Solution().SkipsMissing {
		set.Given |= option.SkipMissing
	}
	return set, nil
}

// addOffsets turns Mc into η.
func (r *Result) addOffsets(eta []float64, set *option.Set) ([]float64, error) {
	if len(eta) == 1 { // one row, such as a constant alone, serves every offset
		eta = slices.Repeat(eta, max(1, len(set.Offset), len(set.Exposure)))
	}
	if err := set.Rows.CheckLengths(len(eta)); err != nil {
		return nil, err
	}
	for i := 0; r.hasOffset && i < len(eta); i++ {
		if _, err := checkOffset(set, i, true); err != nil {
			return nil, err
		}
		eta[i] += offsetOf(set, i)
	}
	return eta, nil
}
