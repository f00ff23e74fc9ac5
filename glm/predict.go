package glm

import (
	"fmt"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/derived"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/option"
)

// Predict returns the mean of y, or for a logistic fit the chance of a success,
// at each row of d. The design is as for [lsq.Result.Predict]. A fit that had an
// [Offset] or an [Exposure] needs one for these rows: exposures of 1 give rates.
func (r *Result) Predict(d *lsq.Design, opts ...Option) ([]float64, error) {
	eta, err := r.predictor(d, opts)
	for i := range eta {
		eta[i] = r.family.mean(eta[i])
	}
	if err == nil {
		err = check.Finite("the prediction", eta)
	}
	if err != nil {
		return nil, err
	}
	return eta, nil
}

// MeanIntervals returns a confidence interval for each value of [Result.Predict], at a level
// such as 0.95. It is made on the scale of the link, so it stays within the range of the mean.
func (r *Result) MeanIntervals(d *lsq.Design, level float64, opts ...Option) (lo, hi []float64, err error) {
	eta, err := r.predictor(d, opts)
	if err == nil {
		err = check.Level(level)
	}
	if err != nil {
		return nil, nil, err
	}
	reach, err := derived.Reach(r.linear, d)
	if err != nil {
		return nil, nil, err
	}
	critical := dist.Critical(level, r.tDF()) * r.scale()
	for i, v := range eta {
		half := critical * reach[i%len(reach)]
		lo, hi = append(lo, r.family.mean(v-half)), append(hi, r.family.mean(v+half))
	}
	return lo, hi, nil
}

// predictor returns Mc + offset.
func (r *Result) predictor(d *lsq.Design, opts []Option) ([]float64, error) {
	if r == nil || r.family == nil {
		return nil, fmt.Errorf("%w: the result is empty, and not that of a fit", lsq.ErrShape)
	}
	var set option.Set
	allowed := option.Offset
	if (r.family != logistic{}) {
		allowed |= option.Exposure
	}
	if err := set.Parse(opts, allowed, "a prediction"); err != nil {
		return nil, err
	}
	if set.Has(allowed) != r.hasOffset {
		return nil, fmt.Errorf("%w: new rows need an Offset or an Exposure if the fit had one, and only then", lsq.ErrDomain)
	}
	eta, err := r.linear.Predict(d)
	if err != nil {
		return nil, err
	}
	if len(eta) == 1 && r.hasOffset { // one row, such as a constant alone, serves every offset
		eta = slices.Repeat(eta, max(1, len(set.Offset), len(set.Exposure)))
	}
	sums, err := offsets(&set, slices.Repeat([]float64{1}, len(eta)))
	if err != nil {
		return nil, err
	}
	for i, v := range sums {
		eta[i] += v
	}
	return eta, nil
}
