package infer

import (
	"errors"

	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// A wide fit has its inverse, and perhaps its sums, in float64. That leaves a leverage h with
// 11 digits, which are too few for whatever rests on 1 − h when h is near 1.

// ErrNeedsPrecision is returned by a pass over the rows that meets one for which the float64 inverse is not
// accurate enough. [Fit.WithEnoughPrecision] then repeats the pass in double-double.
var ErrNeedsPrecision = errors.New("a row needs the inverse in double-double")

// LeastSpare is the least 1 − h for which the float64 inverse will do.
const LeastSpare = 0.1

// negligibleSpare is the 1 − h below which a leverage in double-double counts as exactly 1. It is empirical.
const negligibleSpare = 1e-20

// InFloat64 reports whether the inverse is in float64.
func (f *Fit) InFloat64() bool { return f.solution.Precision.FactorsInFloat64() }

// WithEnoughPrecision runs a pass over the fit's own rows. If that ends in ErrNeedsPrecision,
// it runs the pass again with the same fit in double-double, and with the classical covariance.
func (f *Fit) WithEnoughPrecision(s *rows.Sample, pass func(*Fit) error) error {
	if err := pass(f); err != ErrNeedsPrecision {
		return err
	}
	precise, err := f.inDoubleDouble(s)
	if err != nil {
		return err
	}
	return pass(precise)
}

// inDoubleDouble returns the fit as it would be without the float64 rung. Only sums in float64 need the rows again.
func (f *Fit) inDoubleDouble(s *rows.Sample) (*Fit, error) {
	if f.solution.Precision == model.Float64Factors {
		x := f.solution
		x.Precision = model.DoubleDouble
		return &Fit{solution: x}, nil
	}
	if err := s.ResolveLabels(); err != nil {
		return nil, err
	}
	sums, err := s.Sum(s.WorkingModel(f.solution.Model))
	if err != nil {
		return nil, err
	}
	e := *sums
	e.Precision = model.DoubleDouble
	solver := f.solution.Pool.Open()
	defer solver.Close()
	settings := solve.Settings{Ridge: f.solution.Ridge(), KeepReferences: f.solution.Penalty() == nil, Limits: s.Limits()}
	solved, err := solver.Solve(&e, s, &settings)
	if err != nil {
		return nil, err
	}
	x := *solved
	x.Coef = f.solution.Coef // each is within an ulp of the exact one, and the caller may have seen these
	return New(&x, Classical), nil
}
