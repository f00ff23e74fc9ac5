package glm

import (
	"errors"
	"fmt"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/newton"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/wire"
)

// Diagnostics show which rows a fit depends on, and which it does not explain. Each has one value for each row,
// and NaN for a row that the fit left out. Under Counts, a value is that of one of the row's observations.
// The names in brackets are R's.
type Diagnostics struct {
	Fitted       []float64 // the mean, or the chance of a success
	Residuals    []float64 // y, as a share of its trials, less Fitted (residuals, of type "response")
	Deviance     []float64 // the signed root of the row's part in the deviance (residuals)
	Pearson      []float64 // the residual over its standard deviation at a dispersion of 1 (residuals, of type "pearson")
	Leverage     []float64 // how much a row's y moves its own fitted value, from 0 to 1 (hatvalues)
	Standardized []float64 // the deviance residual over its standard error (rstandard)
	Studentized  []float64 // about the root of what the deviance would lose without the row (rstudent)
	Cook         []float64 // how far the fit would move without the row (cooks.distance)
}

// Diagnose takes the fit's own data again, as a result keeps none. Pass the same options.
// Other data is [lsq.ErrShape].
func (r *Result) Diagnose(d *lsq.Design, y []float64, opts ...Option) (*Diagnostics, error) {
	if r.orNone() == none {
		return nil, check.ErrNoFit
	}
	s, err := readFitOptions(opts, r.family.options, "Diagnose")
	if err != nil {
		return nil, err
	}
	x := r.linear.Solution()
	s.response.quasi = s.response.quasi || r.quasi
	s.problem.Rows.SkipMissing = s.problem.Rows.SkipMissing || x.SkipsMissing

	data := newObservations(r.family, y, &s.response)
	choice := data.choose(s.problem).Rows
	sample := rows.Open(&choice, s.problem.Limits)
	defer sample.Close()
	if err := sample.TakeObserved(x.Model, (*rows.Design)(d), y); err != nil {
		return nil, err
	}
	if err := data.summarise(sample); err != nil {
		return nil, err
	}

	e := &examiner{result: r, score: r.score(), data: data, found: newDiagnostics(len(y))}
	if err := r.linear.WithEnoughPrecision(sample, e.examineAll); err != nil {
		return nil, err
	}
	sameDeviance := math.Abs(e.deviance-r.deviance) <= 1e-7*r.deviance+1e-12*r.weight
	if data.summary.count != r.count || !sameDeviance {
		return nil, fmt.Errorf("%w: these rows and options are not the ones that were fitted", lsq.ErrShape)
	}
	return e.found, nil
}

// newDiagnostics returns diagnostics of so many rows, all NaN.
func newDiagnostics(rows int) *Diagnostics {
	return &Diagnostics{
		Fitted:       infer.NaNs(rows),
		Residuals:    infer.NaNs(rows),
		Deviance:     infer.NaNs(rows),
		Pearson:      infer.NaNs(rows),
		Leverage:     infer.NaNs(rows),
		Standardized: infer.NaNs(rows),
		Studentized:  infer.NaNs(rows),
		Cook:         infer.NaNs(rows),
	}
}

// An examiner finds the diagnostics of a result.
type examiner struct {
	result *Result
	score  infer.Score
	data   *observations

	found    *Diagnostics
	deviance float64 // of all the rows
}

// examineAll makes the pass over the rows, with the leverages of a linear fit.
// If that has its inverse in float64, and a leverage is too near 1 for that, it asks for more precision.
func (e *examiner) examineAll(linear *infer.Fit) error {
	e.data.rows.Substitute(nil)
	var deviances rows.Parts[dd.Num]
	err := linear.Examine(e.data.rows, func(b *rows.Block, fitted, leverages []float64) error {
		v := e.data.batch(b)
		e.data.findSlopes(e.result.family, v, fitted)
		part := deviances.Of(b)
		*part = part.Plus(e.examine(v, leverages))
		if !linear.InFloat64() {
			return nil
		}
		for i := range b.Rows {
			if 1-e.found.Leverage[b.Row(i)] < infer.LeastSpare {
				return infer.ErrNeedsPrecision
			}
		}
		return nil
	})
	e.deviance = deviances.Total(func(total, part *dd.Num) { *total = total.Add(*part) }).Hi
	if errors.Is(err, infer.ErrNeedsPrecision) { // the rows may be summed again
		e.data.rows.Substitute(e.lastResponse())
	}
	return err
}

// lastResponse returns the working response of the fit's last equations, in the caller's weights.
func (e *examiner) lastResponse() *response {
	r := e.result
	at := newton.At(refit.NewPredictor(r.linear.Solution()))
	kind := lastKind(r.family, r.ridge(), r.firth)
	return &response{data: e.data, family: r.family, kind: kind, from: at, at: at, unit: 1}
}

// examine fills in the rows of a batch, given the leverage that an information of 1 would have in each.
// It returns their deviance.
func (e *examiner) examine(v *batch, leverages []float64) (total float64) {
	const leastSpare = 1e-10 // of 1 − h, below which the row alone fixes some coefficient
	family, found, counted := e.result.family, e.found, e.data.counted()
	deviances := family.deviances(v)
	means := v.buffer()
	copy(means, v.eta)
	family.inverseLink(means)

	dispersion := 1.0
	if !e.score.KnownScale {
		dispersion = e.score.Dispersion.Hi
	}
	perRank := 1 / float64(e.score.Rank)
	for i, mean := range means {
		w := v.weight[i]
		total += w * deviances[i]
		if counted {
			w = 1
		}
		deviance := math.Copysign(math.Sqrt(w*max(0, deviances[i])), v.score[i])
		pearson := v.score[i] * math.Sqrt(w/max(v.information[i], 1e-300))
		h := w * v.information[i] * leverages[i]
		spare := 1 - h
		if spare < leastSpare {
			h, spare = 1, math.NaN()
		}
		lost := deviance*deviance + h*pearson*pearson/spare  // by the deviance, without the row
		if !e.score.KnownScale || dd.Finite(e.result.size) { // as in R, over the mean deviance of the other rows
			lost *= float64(e.score.DF()-1) / (e.result.deviance - deviance*deviance/spare)
		}

		row := v.block.Row(i)
		found.Fitted[row] = mean
		found.Residuals[row] = v.y[i]/v.trials[i] - mean
		found.Deviance[row] = deviance
		found.Pearson[row] = pearson
		found.Leverage[row] = h
		found.Standardized[row] = deviance / math.Sqrt(dispersion*spare)
		found.Studentized[row] = math.Copysign(math.Sqrt(lost), deviance)
		found.Cook[row] = pearson * pearson * h * perRank / (spare * spare * dispersion)
	}
	return total
}

// MarshalJSON writes the fields, as [lsq.Diagnostics.MarshalJSON] does.
func (d Diagnostics) MarshalJSON() ([]byte, error) { return wire.MarshalPlain(d) }

// UnmarshalJSON reads the fields, as [lsq.Test.UnmarshalJSON] does.
func (d *Diagnostics) UnmarshalJSON(data []byte) error { return wire.UnmarshalPlain(data, d) }
