package glm

import (
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/rows"
)

// Residuals returns y minus the value of [Result.Predict] for each row of d. Under [Trials], y is taken as a share of
// its trials. The rows may be the fit's or new ones. A row that the options leave out, as they would in the fit, gets
// NaN. A fit that had an [Offset] or an [Exposure] needs one for these rows. [Result.Diagnose] has other residuals.
func (r *Result) Residuals(d *lsq.Design, y []float64, opts ...Option) ([]float64, error) {
	if r.orNone() == none {
		return nil, check.ErrNoFit
	}
	s, err := readFitOptions(opts, r.family.options, "Residuals")
	if err != nil {
		return nil, err
	}
	response := &s.response
	if err := r.checkOffsets(&response.offsets); err != nil {
		return nil, err
	}
	response.quasi = response.quasi || r.quasi
	data := newObservations(r.family, y, response)
	choice := data.choose(s.problem).Rows
	means, err := r.linear.Fitted((*rows.Design)(d), y, &choice, s.problem.Limits)
	if err != nil {
		return nil, err
	}
	for i, fitted := range means {
		if !math.IsNaN(fitted) {
			means[i] += response.offsets.ofRow(i)
		}
	}
	r.family.inverseLink(means)

	residuals := means // each of which is read for the last time as its residual is found
	for i, mean := range means {
		if residuals[i], err = data.residual(i, mean); err != nil {
			return nil, err
		}
	}
	return residuals, nil
}

// residual checks the y of a row, and returns its share of the trials less the mean, which is NaN if the row is left out.
func (o *observations) residual(row int, mean float64) (float64, error) {
	y, trials := o.y[row], 1.0
	if o.settings.hasTrials {
		trials = float64(o.settings.trials[row])
	}
	switch {
	case math.IsNaN(mean):
		return mean, nil
	case !dd.Finite(y):
		return 0, check.NotFinite("y", row, y)
	case math.IsInf(mean, 0):
		return 0, check.NotFinite("the prediction", row, mean)
	}
	return y/trials - mean, o.checkY(row, trials)
}
