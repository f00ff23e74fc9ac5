package glm

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/rows"
)

// Predict returns the mean of y, or for a logistic fit the chance of a success,
// at each row of d. The design is as for [lsq.Result.Predict]. A fit that had an
// [Offset] or an [Exposure] needs one for these rows: exposures of 1 give rates.
func (r *Result) Predict(d *lsq.Design, opts ...Option) (means []float64, err error) {
	s, err := r.readPrediction(opts)
	if err != nil {
		return nil, err
	}
	fitted, err := r.linear.Predict((*rows.Design)(d), s.watch)
	if err != nil {
		return nil, err
	}
	means, err = s.addOffsets(fitted)
	if err != nil {
		return nil, err
	}
	r.family.inverseLink(means)
	for i, mean := range means {
		if math.IsInf(mean, 0) {
			return nil, check.NotFinite("the prediction", i, mean)
		}
	}
	return means, nil
}

// MeanIntervals returns a confidence interval for each value of [Result.Predict], at a level
// such as 0.95. It is made on the scale of the link, so it stays within the range of the mean.
func (r *Result) MeanIntervals(d *lsq.Design, level float64, opts ...Option) (lo, hi []float64, err error) {
	s, err := r.readPrediction(opts)
	if err != nil {
		return nil, nil, err
	}
	fitted, stdErr, err := r.widened.PredictForIntervals((*rows.Design)(d), level, s.watch)
	if err != nil {
		return nil, nil, err
	}
	eta, err := s.addOffsets(fitted)
	if err != nil {
		return nil, nil, err
	}
	if len(eta) > len(stdErr) { // one row has served every offset
		stdErr = slices.Repeat(stdErr, len(eta))
	}
	lo, hi, err = infer.Intervals(eta, stdErr, nil, level, r.widened.ErrorDF())
	r.family.inverseLink(lo)
	r.family.inverseLink(hi)
	return lo, hi, err
}

// ForPredictor makes the result an [lsq.Regression], from which an [lsq.Formula] can predict one row at a time.
func (r *Result) ForPredictor() infer.Regression {
	if r.orNone() == none {
		return infer.Regression{}
	}
	return infer.Regression{
		Kind:        "generalised linear",
		Values:      r.widened,
		Uncertainty: r.widened,
		InverseLink: r.family.inverseLink,
	}
}

// readPrediction reads the options of a prediction, and checks them against the fit.
func (r *Result) readPrediction(opts []Option) (*predictionSettings, error) {
	if r.orNone() == none {
		return nil, check.ErrNoFit
	}
	s, err := readPredictionOptions(opts, r.family.options)
	if err != nil {
		return nil, err
	}
	if err := r.checkOffsets(&s.offsets); err != nil {
		return nil, err
	}
	s.offsets.skipMissing = r.linear.Solution().SkipsMissing
	return s, nil
}

// checkOffsets requires new rows to have offsets just when the fit had some.
func (r *Result) checkOffsets(o *offsets) error {
	if o.any() != r.hasOffset {
		return fmt.Errorf("%w: new rows need an Offset or an Exposure if the fit had one, and only then", lsq.ErrDomain)
	}
	return nil
}

// addOffsets turns the values of Mc into those of η.
func (s *predictionSettings) addOffsets(eta []float64) ([]float64, error) {
	o := &s.offsets
	if !o.any() {
		return eta, nil
	}
	if len(eta) == 1 { // one row, such as a constant alone, serves every offset
		eta = slices.Repeat(eta, max(1, len(o.offset), len(o.exposure)))
	}
	if err := s.rows.CheckLengths(len(eta)); err != nil {
		return nil, err
	}
	for i := range eta {
		if _, err := o.check(i, true); err != nil {
			return nil, err
		}
		eta[i] += o.ofRow(i)
	}
	return eta, nil
}
