package infer

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// This file finds the leverages of rows, and the standard errors of fitted values, which follow from them.

// A float64 outside this range may have lost digits to underflow or overflow on the way, so its row is done
// again in double-double. The margins are generous, and not derived.
const (
	leastSafe = 1e-200
	mostSafe  = 1e200
)

// A leverageFinder finds zᵀG⁻¹z for the rows of a sample: the leverage of a row of weight 1. It never
// changes, so goroutines share one.
type leverageFinder struct {
	solution    *solve.Solution
	uncertainty *uncertainty

	// The quick ways, of which at most one is set.
	sparse    bool                  // take each row by its few values that are not 0
	inFloat64 *solve.Float64Inverse // take a block at a time, in float64
}

// newLeverageFinder chooses the quickest way to the leverages of a sample that follows f.
func (f *Fit) newLeverageFinder(s *rows.Sample) (*leverageFinder, error) {
	watch := s.Limits().Watch
	if err := f.Prepare(watch); err != nil {
		return nil, err
	}
	u := f.uncertainty()
	l := &leverageFinder{solution: &f.solution, uncertainty: u}
	var err error
	switch {
	case u.hidesSome(): // there is no quick way, as fittedStdErr must see each row
	case s.Sparse():
		l.sparse = true
	default:
		l.inFloat64, err = u.inverse.InFloat64(l.solution, s.Len(), watch)
	}
	return l, err
}

// quick returns the leverage of a weight of 1 in each row of a block, or zeros if there is no quick way to
// them. If it works in float64, it also returns the working rows z, as the columns of a matrix.
func (l *leverageFinder) quick(b *rows.Block) (leverages []float64, z kernel.Matrix, err error) {
	leverages = b.Buffer()
	clear(leverages)
	if l.sparse {
		for i := range leverages {
			if err := b.Watch().Err(); err != nil {
				return nil, z, err
			}
			leverages[i] = l.exact(b, i).Hi
		}
	}
	if l.inFloat64 == nil {
		return leverages, z, nil
	}
	z, ok := b.Rounded(&l.solution.Basis, l.inFloat64.Columns, nil)
	if !ok {
		return leverages, z, nil
	}
	setLevelLeverages(leverages, l.solution, b)
	return leverages, z, l.inFloat64.Leverages(leverages, z, b.Room(solve.Float64ScratchRows))
}

// exact returns the leverage of a weight of 1 in row i of a block, in double-double.
func (l *leverageFinder) exact(b *rows.Block, i int) dd.Num {
	z := b.WorkingRow(&l.solution.Basis, i)
	return l.uncertainty.inverse.Leverage(z, &b.Scratch).Add(levelLeverage(l.solution, b, i))
}

// Leverages returns a function that gives, for each row of a block of the sample, the leverage of a weight of
// 1 in the caller's units. Goroutines may share the function.
func (f *Fit) Leverages(s *rows.Sample) (func(b *rows.Block) ([]float64, error), error) {
	finder, err := f.newLeverageFinder(s)
	if err != nil {
		return nil, err
	}
	return func(b *rows.Block) ([]float64, error) {
		if err := b.Expand(s.WorkingModel(f.solution.Model)); err != nil {
			return nil, err
		}
		leverages, _, err := finder.quick(b)
		if err != nil {
			return nil, err
		}
		for i, h := range leverages {
			if h == 0 {
				if err := b.Watch().Err(); err != nil {
					return nil, err
				}
				h = finder.exact(b, i).Hi
			}
			leverages[i] = dd.Ldexp(h, -f.solution.Sums.WeightExp)
		}
		return leverages, nil
	}, nil
}

// Examine passes each block of the fit's own rows to visit, in any order, with the rows' fitted values and
// their leverages for a weight of 1.
func (f *Fit) Examine(s *rows.Sample, visit func(b *rows.Block, fitted, leverages []float64) error) error {
	s.UseFit(&f.solution.Basis, f.solution.Offsets)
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

// fittedStdErrs returns the standard error of the fitted value in each row of a block.
func (l *leverageFinder) fittedStdErrs(b *rows.Block) ([]float64, error) {
	x, u := l.solution, l.uncertainty
	leverages, _, err := l.quick(b)
	if err != nil {
		return nil, err
	}
	scale := dd.Ldexp(u.scale.Hi, u.exp+x.YAxis().Exp)
	stdErr := leverages // each value is replaced as it is read
	for i, h := range leverages {
		stdErr[i] = math.Sqrt(h) * scale
		if h > leastSafe && stdErr[i] > leastSafe && stdErr[i] < mostSafe {
			continue
		}
		if err := b.Watch().Err(); err != nil {
			return nil, err
		}
		stdErr[i] = u.fittedStdErr(x, b.WorkingRow(&x.Basis, i), levelLeverage(x, b, i), &b.Scratch)
	}
	return stdErr, nil
}

// widenedStdErr is [uncertainty.fittedStdErr] for an interval at a level, which is to have [Fit.ErrorDF] degrees of
// freedom: see [widener].
func (f *Fit) widenedStdErr(z *gram.Vector, extra dd.Num, level float64, work *[]dd.Num) float64 {
	widening := f.newWidener(level).at(z, work) // first, as the standard error rescales z
	return widening * f.uncertainty().fittedStdErr(&f.solution, z, extra, work)
}

// fittedStdErr returns the standard error of the fitted value at the working row z, which it rescales. extra
// is any leverage that the row has apart from its columns.
func (u *uncertainty) fittedStdErr(x *solve.Solution, z *gram.Vector, extra dd.Num, work *[]dd.Num) float64 {
	const mostExp = 100 // a row is scaled down to 2¹⁰⁰, which keeps its square in range

	largest := 0.0
	for _, j := range z.Filled() {
		largest = max(largest, math.Abs(z.Values[j].Hi))
	}
	excess := max(0, dd.Exponent(largest)-mostExp)
	z.Scale(-excess)
	leverage := u.inverse.Leverage(z, work).Add(extra.Ldexp(-2 * excess))
	onlyHeld := leverage.Hi == 0 && len(x.Held()) > 0 // the value depends only on coefficients at a bound
	if onlyHeld || u.hides(z, work) {
		return math.NaN()
	}
	return dd.Ldexp(leverage.Sqrt().Mul(u.scale).Hi, excess+u.exp+x.YAxis().Exp)
}
