package infer

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
)

// Predict returns the fitted value for each row of d.
func (f *Fit) Predict(d *rows.Design, watch check.Watch) ([]float64, error) {
	values, _, err := f.predict(d, nil, watch)
	return values, err
}

// PredictWithStdErr returns the fitted value for each row of d, and its standard error.
func (f *Fit) PredictWithStdErr(d *rows.Design, watch check.Watch) (values, stdErr []float64, err error) {
	return f.predict(d, &widener{}, watch)
}

// PredictForIntervals is [Fit.PredictWithStdErr] for intervals at a level, which are to have [Fit.ErrorDF] degrees of
// freedom. Each standard error is scaled to make up for any difference between that number and its own.
func (f *Fit) PredictForIntervals(
	d *rows.Design, level float64, watch check.Watch,
) (values, stdErr []float64, err error) {
	var w widener
	if check.Level(level) == nil { // a bad level is for Intervals to refuse
		if f.hasOwnDF() {
			if _, err := f.findFreedom(watch); err != nil { // once, before the goroutines start
				return nil, nil, err
			}
		}
		w = f.newWidener(level)
	}
	return f.predict(d, &w, watch)
}

// predict returns the fitted values of new rows. Unless w is nil, it also returns their standard errors, widened by w.
func (f *Fit) predict(d *rows.Design, w *widener, watch check.Watch) (values, stdErr []float64, err error) {
	if f == None {
		return nil, nil, check.ErrNoFit
	}
	if w != nil {
		if err := f.checkFittedStdErr(); err != nil {
			return nil, nil, err
		}
	}
	s := f.open(rows.Choice{}, parallel.Limits{Watch: watch})
	defer s.Close()
	if err := s.TakeNew(f.solution.Model, d); err != nil {
		return nil, nil, err
	}
	s.UseFit(&f.solution.Basis, f.solution.Offsets)

	fitted := f.newPredictions(s.Len())
	if w == nil {
		err = f.evaluate(s, (*rows.Block).Fitted, func(b *rows.Block, some []float64) error {
			b.Scatter(fitted, some)
			return nil
		})
	} else {
		stdErr, err = f.evaluateWithStdErr(s, fitted, *w)
	}
	if err != nil {
		return nil, nil, err
	}
	return fitted, stdErr, nil
}

// evaluateWithStdErr stores the fitted value of each row of s, and returns their standard errors, widened by w.
func (f *Fit) evaluateWithStdErr(s *rows.Sample, fitted []float64, w widener) ([]float64, error) {
	finder, err := f.newLeverageFinder(s)
	if err != nil {
		return nil, err
	}
	stdErr := f.newPredictions(s.Len())
	err = f.evaluate(s, (*rows.Block).Fitted, func(b *rows.Block, some []float64) error {
		b.Scatter(fitted, some)
		blockStdErr, err := finder.fittedStdErrs(b)
		if err != nil {
			return err
		}
		if w.fit != nil {
			for i := range blockStdErr {
				blockStdErr[i] *= w.at(b.WorkingRow(&f.solution.Basis, i), &b.Scratch)
			}
		}
		b.Scatter(stdErr, blockStdErr)
		return nil
	})
	return stdErr, err
}

// newPredictions returns a list for n rows, in which a row that is skipped as missing will keep NaN.
func (f *Fit) newPredictions(n int) []float64 {
	if f.solution.SkipsMissing {
		return NaNs(n)
	}
	return make([]float64, n)
}

// open begins a sample that leaves out missing rows if the fit did.
func (f *Fit) open(choice rows.Choice, limits parallel.Limits) *rows.Sample {
	choice.SkipMissing = choice.SkipMissing || f.solution.SkipsMissing
	return rows.Open(&choice, limits)
}

// Residuals returns y less the fitted value for each row of d, and NaN for a row that the choice leaves out.
func (f *Fit) Residuals(d *rows.Design, y []float64, choice *rows.Choice, limits parallel.Limits) ([]float64, error) {
	return f.observe((*rows.Block).Residuals, d, y, choice, limits)
}

// Fitted returns the fitted value for each row of d, and NaN for a row that the choice leaves out.
func (f *Fit) Fitted(d *rows.Design, y []float64, choice *rows.Choice, limits parallel.Limits) ([]float64, error) {
	return f.observe((*rows.Block).Fitted, d, y, choice, limits)
}

// observe returns a value for each row of d that the choice takes, and NaN for the others.
func (f *Fit) observe(
	of blockValues, d *rows.Design, y []float64, choice *rows.Choice, limits parallel.Limits,
) ([]float64, error) {
	if f == None {
		return nil, check.ErrNoFit
	}
	s := f.open(*choice, limits)
	defer s.Close()
	if err := s.TakeObserved(f.solution.Model, d, y); err != nil {
		return nil, err
	}
	s.UseFit(&f.solution.Basis, f.solution.Offsets)
	all := NaNs(s.Len())
	err := f.evaluate(s, of, func(b *rows.Block, values []float64) error {
		b.Scatter(all, values)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// NaNs returns a new list of n NaNs, for values that are not known.
func NaNs(n int) []float64 { return slices.Repeat([]float64{math.NaN()}, n) }

// A blockValues computes a value for each row of a block from the coefficients: a fitted value or a residual.
type blockValues func(b *rows.Block, basis *model.Basis, gamma []dd.Num) []float64

// evaluate passes each block of s to visit, with its fitted values or its residuals. Blocks come in any order.
func (f *Fit) evaluate(s *rows.Sample, of blockValues, visit func(*rows.Block, []float64) error) error {
	x := &f.solution
	gamma := x.GammaForNewRows(nil, s.Model() != x.Model)
	s.AllowNewLabels(x.NewLabels())
	if len(x.Dropped) > 0 {
		if err := f.Prepare(s.Limits().Watch); err != nil { // once, before the goroutines start
			return err
		}
	}
	return s.Each(func(b *rows.Block) error {
		if err := b.Expand(s.WorkingModel(x.Model)); err != nil {
			return err
		}
		values := of(b, &x.Basis, gamma)
		if err := b.CheckValues(values, gamma); err != nil {
			return err
		}
		if err := f.checkEstimable(b); err != nil {
			return err
		}
		return visit(b, values)
	})
}

// checkEstimable refuses a row whose fitted value depends on which of the dependent columns was dropped.
func (f *Fit) checkEstimable(b *rows.Block) error {
	x := &f.solution
	if len(x.Dropped) == 0 {
		return nil
	}
	inverse := f.uncertainty().inverse
	for i := range b.Rows {
		if j := inverse.Breaks(b.WorkingRow(&x.Basis, i), &b.Scratch); j != model.NoColumn {
			return fmt.Errorf("%w: row %d cannot be estimated, "+
				"as the dropped column %q does not follow the others there as it did in the fit",
				check.ErrSingular, b.Row(i), x.Model.Name(j))
		}
	}
	return nil
}
