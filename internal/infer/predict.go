package infer

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// Predict returns the fitted value for each row of d.
func (f *Fit) Predict(d *rows.Design, watch check.Watch) ([]float64, error) {
	values, _, err := f.predict(d, false, watch)
	return values, err
}

// PredictWithErrors also returns the standard error of each.
func (f *Fit) PredictWithErrors(d *rows.Design, watch check.Watch) (values, stdErr []float64, err error) {
	return f.predict(d, true, watch)
}

func (f *Fit) predict(d *rows.Design, withErrors bool, watch check.Watch) (_, _ []float64, err error) {
	if f == None {
		return nil, nil, check.ErrNoFit
	}
	if withErrors {
		if err := f.checkRowErrors(); err != nil {
			return nil, nil, err
		}
	}
	s := f.open(rows.Choice{}, parallel.Limits{Watch: watch})
	defer s.Close()
	if err := s.TakeNew(f.solution.Model, d); err != nil {
		return nil, nil, err
	}
	room := func() []float64 { // in which a missing row keeps NaN
		if f.solution.SkipsMissing {
			return nans(s.Len())
		}
		return make([]float64, s.Len())
	}
	values := room()
	var stdErr []float64
	s.Follow(&f.solution.Basis, f.solution.Offsets)
	var r *reader
	if withErrors {
		stdErr = room()
		if r, err = f.newReader(s); err != nil {
			return nil, nil, err
		}
	}
	err = f.evaluate(s, (*rows.Block).Fitted, func(b *rows.Block, fitted []float64) error {
		b.Scatter(values, fitted)
		if !withErrors {
			return nil
		}
		some, err := r.fittedErrors(b)
		b.Scatter(stdErr, some)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return values, stdErr, nil
}

// fittedErrors returns the standard error of the fitted value in each row of a block.
func (r *reader) fittedErrors(b *rows.Block) ([]float64, error) {
	x, u := r.x, r.u
	errors, _, err := r.leverages(b)
	if err != nil {
		return nil, err
	}
	scale := dd.Ldexp(u.scale.Hi, u.exp+x.YAxis().Exp)
	for i, h := range errors {
		if errors[i] = math.Sqrt(h) * scale; !(h > 1e-200 && errors[i] > 1e-200 && errors[i] < 1e200) {
			if err := b.Watch().Err(); err != nil {
				return nil, err
			}
			_, own := b.LevelConstant(&x.Basis, i)
			errors[i] = u.fittedError(x, b.WorkingRow(&x.Basis, i), own, &b.Scratch)
		}
	}
	return errors, nil
}

// A reader finds the leverages of a sample's rows. It only reads its own fields, so goroutines share one.
type reader struct {
	x      *solve.Solution
	u      *uncertainty
	sparse bool                // a row is taken by its few values
	rough  *solve.RoughInverse // or else a block at a time, unless this is nil
}

// newReader chooses the quickest way to the leverages of a sample that follows f.
func (f *Fit) newReader(s *rows.Sample) (_ *reader, err error) {
	watch := s.Limits().Watch
	if err := f.Prepare(watch); err != nil {
		return nil, err
	}
	r := &reader{x: &f.solution, u: f.uncertainty()}
	switch {
	case r.u.blind != nil: // there is no quick way, as fittedError must see each row
	case s.Sparse():
		r.sparse = true
	default:
		r.rough, err = r.u.Rough(r.x, s.Len(), watch)
	}
	return r, err
}

// leverages returns the leverage of a weight of 1 in each row of a block, or zeros where there is no quick way
// to them. If they are from plain float64, it also returns the rows z as the columns of a matrix.
func (r *reader) leverages(b *rows.Block) (leverages []float64, z kernel.Matrix, err error) {
	leverages = b.Buffer()
	clear(leverages)
	if r.sparse {
		for i := range leverages {
			if err := b.Watch().Err(); err != nil {
				return nil, z, err
			}
			leverages[i] = r.leverage(b, i).Hi
		}
	}
	if r.rough == nil {
		return leverages, z, nil
	}
	z, ok := b.Rounded(&r.x.Basis, r.rough.Columns, nil)
	if !ok {
		return leverages, z, nil
	}
	for i := range b.Levels() {
		_, own := b.LevelConstant(&r.x.Basis, i)
		leverages[i] = own.Hi
	}
	return leverages, z, r.rough.Leverages(leverages, z, b.Room(solve.RoughRows))
}

// leverage is one of those in double-double: zᵀG⁻¹z, and that of an absorbed level.
func (r *reader) leverage(b *rows.Block, i int) dd.Num {
	_, own := b.LevelConstant(&r.x.Basis, i)
	return r.u.Leverage(b.WorkingRow(&r.x.Basis, i), &b.Scratch).Add(own)
}

// Leverages returns a function that gives that of a weight of 1, in the caller's units, for each row of a block of the sample. Goroutines may share it.
func (f *Fit) Leverages(s *rows.Sample) (func(b *rows.Block) ([]float64, error), error) {
	r, err := f.newReader(s)
	if err != nil {
		return nil, err
	}
	return func(b *rows.Block) ([]float64, error) {
		if err := b.Expand(s.Columns(r.x.Model)); err != nil {
			return nil, err
		}
		leverages, _, err := r.leverages(b)
		if err != nil {
			return nil, err
		}
		for i, h := range leverages {
			if h == 0 {
				if err := b.Watch().Err(); err != nil {
					return nil, err
				}
				h = r.leverage(b, i).Hi
			}
			leverages[i] = dd.Ldexp(h, -r.x.Sums.WeightExp)
		}
		return leverages, nil
	}, nil
}

// Examine offers each block of the fit's own rows, in any order, with its fitted values and those leverages.
func (f *Fit) Examine(s *rows.Sample, visit func(b *rows.Block, fitted, leverages []float64) error) error {
	s.Follow(&f.solution.Basis, f.solution.Offsets)
	leveragesOf, err := f.plain().Leverages(s)
	if err != nil {
		return err
	}
	return f.evaluate(s, (*rows.Block).Fitted, func(b *rows.Block, fitted []float64) error {
		leverages, err := leveragesOf(b)
		if err != nil {
			return err
		}
		return visit(b, fitted, leverages)
	})
}

// open begins a sample that leaves out missing rows if the fit did.
func (f *Fit) open(choice rows.Choice, limits parallel.Limits) *rows.Sample {
	choice.SkipMissing = choice.SkipMissing || f.solution.SkipsMissing
	return rows.Open(&choice, limits)
}

// Residuals returns y less the fitted value for each row of d, and NaN for a row that the choice leaves out.
func (f *Fit) Residuals(d *rows.Design, y []float64, choice *rows.Choice, limits parallel.Limits) (_ []float64, err error) {
	if f == None {
		return nil, check.ErrNoFit
	}
	s := f.open(*choice, limits)
	defer s.Close()
	if err := s.TakeObserved(f.solution.Model, d, y); err != nil {
		return nil, err
	}
	s.Follow(&f.solution.Basis, f.solution.Offsets)
	all := nans(s.Len())
	err = f.evaluate(s, (*rows.Block).Residuals, func(b *rows.Block, residuals []float64) error {
		b.Scatter(all, residuals)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

func nans(n int) []float64 { return slices.Repeat([]float64{math.NaN()}, n) }

// evaluate passes each block of s to visit, with its fitted values or its residuals. Blocks come in any order.
func (f *Fit) evaluate(s *rows.Sample, of func(*rows.Block, *model.Basis, []dd.Num) []float64, visit func(*rows.Block, []float64) error) error {
	x, gamma := &f.solution, f.solution.AnyRow(nil, s.Model() != f.solution.Model)
	if len(x.Dropped) > 0 {
		if err := f.Prepare(s.Limits().Watch); err != nil { // once, before the goroutines start
			return err
		}
	}
	return s.Each(func(b *rows.Block) error {
		if err := b.Expand(s.Columns(x.Model)); err != nil {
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

func (f *Fit) checkEstimable(b *rows.Block) error {
	for i := 0; len(f.solution.Dropped) > 0 && i < b.Rows; i++ {
		if j := f.uncertainty().Breaks(b.WorkingRow(&f.solution.Basis, i), &b.Scratch); j != model.NoColumn {
			return fmt.Errorf("%w: row %d cannot be estimated, as the dropped column %q does not follow the others there as it did in the fit",
				check.ErrSingular, b.Row(i), f.solution.Model.Name(j))
		}
	}
	return nil
}

// fittedError returns the standard error of the fitted value at the working row z, which it rescales. own is the leverage of its absorbed level.
func (u *uncertainty) fittedError(x *solve.Solution, z *gram.Vector, own dd.Num, work *[]dd.Num) float64 {
	largest := 0.0
	for _, v := range z.Values {
		largest = max(largest, math.Abs(v.Hi))
	}
	far := max(0, dd.Exponent(largest)-100) // keeps the square in range
	z.Scale(-far)
	leverage := u.Leverage(z, work).Add(own.Ldexp(-2 * far))
	if leverage.Hi == 0 && len(x.Held()) > 0 || u.restsOnBlind(z) { // in the first case, it rests on held coefficients alone
		return math.NaN()
	}
	return dd.Ldexp(leverage.Sqrt().Mul(u.scale).Hi, far+u.exp+x.YAxis().Exp)
}

// A Scatter gives the standard deviation of each new row's own error. A nil one is for the mean of y, which has none.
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
	parallel.Each(len(values), 1<<16, 0, job{values, stdErr, scatter, dist.Critical(level, df)}, func(j job, from, to int) {
		for i := from; j.scatter != nil && i < to; i++ {
			j.stdErr[i] = math.Hypot(j.stdErr[i], j.scatter(i))
		}
		widen(j.values[from:to], j.stdErr[from:to], j.critical)
	})
	return values, stdErr, nil
}

// widen replaces values and errors with the values less and plus the critical multiple of the errors.
func widen(values, errors []float64, critical float64) {
	for i, v := range values {
		half := float64(critical * errors[i])
		values[i], errors[i] = v-half, v+half
	}
}

// MeanIntervals returns an interval for the mean of y at each row of d.
func (f *Fit) MeanIntervals(d *rows.Design, level float64) (lo, hi []float64, err error) {
	return f.intervals(d, level, nil, check.Watch{})
}

// PredictionIntervals returns an interval for a new observation at each row of d.
func (f *Fit) PredictionIntervals(d *rows.Design, level float64, choice *rows.Choice, watch check.Watch) (lo, hi []float64, err error) {
	if err := d.Err(); err != nil {
		return nil, nil, err
	}
	scatter, err := NewScatter(choice, d.Len(), f.solution.KnownScale, f.solution.SkipsMissing, f.Score().Sigma())
	if err != nil && f != None {
		return nil, nil, err
	}
	return f.intervals(d, level, scatter, watch)
}

func (f *Fit) intervals(d *rows.Design, level float64, scatter Scatter, watch check.Watch) (lo, hi []float64, err error) {
	values, stdErr, err := f.PredictWithErrors(d, watch)
	if err != nil {
		return nil, nil, err
	}
	return Intervals(values, stdErr, scatter, level, f.uncertainty().df)
}
