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
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// Predict returns the fitted value for each row of d.
func (f *Fit) Predict(d *rows.Design) ([]float64, error) {
	values, _, err := f.predict(d, false)
	return values, err
}

// PredictWithErrors also returns the standard error of each.
func (f *Fit) PredictWithErrors(d *rows.Design) (values, stdErr []float64, err error) {
	return f.predict(d, true)
}

func (f *Fit) predict(d *rows.Design, withErrors bool) (values, stdErr []float64, err error) {
	if f == None {
		return nil, nil, check.ErrNoFit
	}
	s := f.open(nil, 0, "")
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
	values = room()
	var u *uncertainty
	var rough *solve.RoughInverse
	if withErrors {
		stdErr, u = room(), f.uncertainty()
		rough = u.Rough(&f.solution, s.Len())
	}
	err = f.evaluate(s, (*rows.Block).Fitted, func(b *rows.Block, fitted []float64) {
		b.Scatter(values, fitted)
		if withErrors {
			b.Scatter(stdErr, f.fittedErrors(b, rough))
		}
	})
	if err != nil {
		return nil, nil, err
	}
	return values, stdErr, nil
}

// fittedErrors returns the standard error of the fitted value in each row of a block. The rough inverse may be nil.
func (f *Fit) fittedErrors(b *rows.Block, rough *solve.RoughInverse) []float64 {
	x, u := &f.solution, f.uncertainty()
	errors, _ := f.roughLeverages(b, rough)
	scale := dd.Ldexp(u.scale.Hi, u.exp+x.YAxis().Exp)
	var z, work []dd.Num
	for i, h := range errors {
		if errors[i] = math.Sqrt(h) * scale; !(h > 1e-200 && errors[i] > 1e-200 && errors[i] < 1e200) {
			z = x.Row(z, &b.Block, i)
			errors[i] = u.fittedError(x, z, &work)
		}
	}
	return errors
}

// roughLeverages returns zᵀG⁻¹z for each row of a block, and the rows z as the columns of a matrix. It gives zeros where plain float64 will not do.
func (f *Fit) roughLeverages(b *rows.Block, rough *solve.RoughInverse) (leverages []float64, z kernel.Matrix) {
	leverages = b.Buffer()
	clear(leverages)
	if rough != nil {
		if z, ok := b.Rounded(&f.solution.Basis, rough.Columns, nil); ok {
			rough.Leverages(leverages, z, b.Room(solve.RoughRows))
			return leverages, z
		}
	}
	return leverages, z
}

// open begins a sample that leaves out missing rows if the fit did.
func (f *Fit) open(opts []option.Option, allowed option.Kind, call string) *rows.Sample {
	s := rows.Open(opts, allowed, call)
	if f.solution.SkipsMissing {
		s.Options.Given |= option.SkipMissing
	}
	return s
}

// fitOptions are those of the fit, which the caller may pass again with its rows.
const fitOptions = option.Reading | option.Solving | option.Errors

// Residuals returns y less the fitted value for each row of d, and NaN for a row that the options leave out.
func (f *Fit) Residuals(d *rows.Design, y []float64, opts []option.Option) ([]float64, error) {
	if f == None {
		return nil, check.ErrNoFit
	}
	s := f.open(opts, fitOptions, "Residuals")
	defer s.Close()
	if err := s.TakeObserved(f.solution.Model, d, y); err != nil {
		return nil, err
	}
	all := nans(s.Len())
	if err := f.evaluate(s, (*rows.Block).Residuals, func(b *rows.Block, residuals []float64) { b.Scatter(all, residuals) }); err != nil {
		return nil, err
	}
	return all, nil
}

func nans(n int) []float64 { return slices.Repeat([]float64{math.NaN()}, n) }

// evaluate passes each block of s to visit, with its fitted values or its residuals. Blocks come in any order.
func (f *Fit) evaluate(s *rows.Sample, of func(*rows.Block, *model.Basis, []dd.Num) []float64, visit func(*rows.Block, []float64)) error {
	x, gamma := &f.solution, f.solution.AnyRow(nil, s.Model() != f.solution.Model)
	if len(x.Dropped) > 0 {
		f.uncertainty() // once, before the goroutines start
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
		visit(b, values)
		return nil
	})
}

func (f *Fit) checkEstimable(b *rows.Block) error {
	var z, work []dd.Num
	for i := 0; len(f.solution.Dropped) > 0 && i < b.Rows; i++ {
		z = f.solution.Row(z, &b.Block, i)
		if j := f.uncertainty().Breaks(z, &work); j != model.NoColumn {
			return fmt.Errorf("%w: row %d cannot be estimated, as the dropped column %q does not follow the others there as it did in the fit",
				check.ErrSingular, b.Row(i), f.solution.Model.Name(j))
		}
	}
	return nil
}

// fittedError returns the standard error of the fitted value at the working row z, which it rescales.
func (u *uncertainty) fittedError(x *solve.Solution, z []dd.Num, work *[]dd.Num) float64 {
	largest := 0.0
	for _, v := range z {
		largest = max(largest, math.Abs(v.Hi))
	}
	far := max(0, dd.Exponent(largest)-100) // keeps the square in range
	for j := range z {
		z[j] = z[j].Ldexp(-far)
	}
	leverage := u.Leverage(z, work)
	if leverage.Hi == 0 && len(x.Held()) > 0 { // the value rests on held coefficients alone
		return math.NaN()
	}
	return dd.Ldexp(leverage.Sqrt().Mul(u.scale).Hi, far+u.exp+x.YAxis().Exp)
}

// A Scatter gives the standard deviation of each new row's own error. A nil one is for the mean of y, which has none.
type Scatter func(row int) float64

// NewScatter reads the options of a prediction interval for that many rows, after a fit with this σ.
func NewScatter(opts []option.Option, n int, knownScale, skipsMissing bool, sigma float64) (Scatter, error) {
	var set option.Set
	if err := set.Parse(opts, option.Weights|option.Sigmas, "a prediction interval"); err != nil {
		return nil, err
	}
	if set.Has(option.Sigmas) != knownScale {
		return nil, fmt.Errorf("%w: new rows need Sigmas if the fit had them, and only then", check.ErrDomain)
	}
	if err := rows.CheckLengths(&set, n); err != nil {
		return nil, err
	}
	for i, w := range set.Weights {
		if _, err := rows.Keeps(set.Given, i, w); err != nil && !(skipsMissing && math.IsNaN(w)) {
			return nil, err
		}
	}
	return func(row int) float64 {
		switch {
		case knownScale:
			return set.Weights[row]
		case set.Has(option.Weights):
			return sigma / math.Sqrt(set.Weights[row])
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
	gram.Each(len(values), 1<<16, 0, job{values, stdErr, scatter, dist.Critical(level, df)}, func(j job, from, to int) {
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
	return f.intervals(d, level, nil)
}

// PredictionIntervals returns an interval for a new observation at each row of d.
func (f *Fit) PredictionIntervals(d *rows.Design, level float64, opts []option.Option) (lo, hi []float64, err error) {
	if err := d.Err(); err != nil {
		return nil, nil, err
	}
	scatter, err := NewScatter(opts, d.Len(), f.solution.KnownScale, f.solution.SkipsMissing, f.Score().Sigma())
	if err != nil && f != None {
		return nil, nil, err
	}
	return f.intervals(d, level, scatter)
}

func (f *Fit) intervals(d *rows.Design, level float64, scatter Scatter) (lo, hi []float64, err error) {
	values, stdErr, err := f.PredictWithErrors(d)
	if err != nil {
		return nil, nil, err
	}
	return Intervals(values, stdErr, scatter, level, f.uncertainty().df)
}
