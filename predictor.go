package lsq

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/option"
)

// A Regression is a finished fit of a [Design]: a *[Result], a *glm.Result, a *robust.Result or a *lasso.Result.
type Regression interface {
	// ForPredictor is for [Formula.Predictor] to call. What it returns is not part of the API.
	ForPredictor() infer.Regression
}

// ForPredictor makes the result a [Regression].
func (r *Result) ForPredictor() infer.Regression {
	if r.fit() == infer.None {
		return infer.Regression{}
	}
	return infer.Regression{Kind: "linear", Values: r.fit(), Uncertainty: r.fit(), HasScatter: true}
}

// nilFits are the regressions on which no method can be called: a nil curve has no [Result] to reach.
var nilFits = []Regression{nil, (*Line)(nil), (*Polynomial)(nil), (*Exponential)(nil), (*Power)(nil), (*Trend)(nil)}

// A Predictor predicts from a fit, one row at a time. Its values and errors are those that the fit's Predict,
// MeanIntervals and PredictionIntervals give for a design of that one row. With an error, the values are NaN.
//
// It never changes, and is safe for concurrent use if the formula's functions are. A call that succeeds does not
// allocate, as calls reuse each other's memory.
type Predictor[T any] struct {
	formula    *Formula[T]
	workspaces *sync.Pool
}

// A workspace is the memory of one call of a predictor: the data of one row, and the fit's view of that data.
type workspace struct {
	data []stepData
	row  *infer.Row
}

// Predictor returns the predictor for a fit of this formula, which may have been loaded or have come from a stream.
// If their terms differ, the error is [ErrShape]. Adding to the formula later does not change the predictor.
//
// An [Exponential] or a [Power] is a fit of ln y, and a [Trend] takes times. They have their own At, and give
// [ErrDomain] here.
func (f *Formula[T]) Predictor(fit Regression) (*Predictor[T], error) {
	if err := f.Err(); err != nil {
		return nil, err
	}
	var regression infer.Regression
	if !slices.Contains(nilFits, fit) {
		regression = fit.ForPredictor()
	}
	if regression.Values == nil {
		return nil, check.ErrNoFit
	}
	if f.unnamedTables() > 1 {
		return nil, fmt.Errorf("%w: a predictor can count the columns of only one Rows that has no names; "+
			"name those of the others", check.ErrShape)
	}

	formula := f.Clone()
	model := regression.Values.Solution().Model
	width := cmp.Or(model.Terms.UnnamedFields(), model.Width()) // of a Rows that has no names
	blankRow := func() ([]stepData, *Design) {
		data := formula.newData(1, func(*step[T]) int { return width })
		return data, formula.designOf(data, 1)
	}
	_, design := blankRow()
	checked, err := infer.NewPredictor(regression, design.data())
	if err != nil {
		return nil, err
	}
	workspaces := &sync.Pool{New: func() any {
		data, design := blankRow()
		return &workspace{data: data, row: checked.NewRow(design.data())}
	}}
	workspaces.Put(workspaces.New())
	return &Predictor[T]{formula: formula, workspaces: workspaces}, nil
}

// unnamedTables counts the calls of Rows that gave no names.
func (f *Formula[T]) unnamedTables() (count int) {
	for _, s := range f.steps {
		if s.numbers != nil && s.width == 0 {
			count++
		}
	}
	return count
}

// At returns the fitted value for a row. For a fit of package glm that is the mean, or the chance of a success. If that
// fit had an exposure or an offset it is the rate: the mean for an exposure of 1 and an offset of 0.
//
// The error is [ErrDomain] for a label that the fit never saw, [ErrNotFinite] for an infinity or a missing value, and
// [ErrSingular] for a row whose value depends on which column was dropped. If the fit had [SkipMissing], a missing
// value gives NaN and no error. If it had [Ridge], a new label is no error, and has no effect.
func (p *Predictor[T]) At(row T) (float64, error) {
	w, err := p.read(&row)
	if err != nil {
		return math.NaN(), err
	}
	defer p.workspaces.Put(w)
	return w.row.Value()
}

// MeanInterval returns a confidence interval for the value of [Predictor.At], at a level such as 0.95. The ends are NaN
// if the fit has no standard errors, as with [Ridge].
//
// The first interval that a fit gives also works out its covariance, which is slow if it has thousands of columns.
func (p *Predictor[T]) MeanInterval(row T, level float64) (lo, hi float64, err error) {
	w, err := p.read(&row)
	if err != nil {
		return math.NaN(), math.NaN(), err
	}
	defer p.workspaces.Put(w)
	return w.row.MeanInterval(level)
}

// PredictionInterval returns an interval for a new observation at a row, at a level such as 0.95. Only a linear fit
// has one: for the others the error is [ErrDomain].
//
// The observation has weight 1, unless Weights([]float64{w}) gives another. After a fit with [Sigmas], pass
// Sigmas([]float64{s}).
func (p *Predictor[T]) PredictionInterval(row T, level float64, opts ...Option) (lo, hi float64, err error) {
	var options option.Set
	if err := options.ParsePrediction(opts); err != nil {
		return math.NaN(), math.NaN(), err
	}
	w, err := p.read(&row)
	if err != nil {
		return math.NaN(), math.NaN(), err
	}
	defer p.workspaces.Put(w)
	return w.row.PredictionInterval(level, &options.Rows)
}

// read returns a workspace that holds the row, and that the caller must put back.
func (p *Predictor[T]) read(row *T) (*workspace, error) {
	if p == nil || p.formula == nil {
		return nil, fmt.Errorf("%w: the predictor is empty; get one from Formula.Predictor", check.ErrShape)
	}
	w := p.workspaces.Get().(*workspace)
	if err := p.formula.read(w.data, 0, *row); err != nil {
		p.workspaces.Put(w)
		return nil, err
	}
	return w, nil
}
