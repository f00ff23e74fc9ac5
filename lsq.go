package lsq

import (
	"fmt"
	"sync"

	"github.com/lsq/lsq/internal/option"
)

// Fit finds the coefficients c that make Mc closest to y, for the matrix M
// that the design describes:
//
//	minimise Σ wᵢ·(yᵢ − (Mc)ᵢ)²
//
// It forms the normal equations MᵀM·c = Mᵀy in about twice the precision of a
// float64, solves them, and refines the answer if its error bound calls for
// that. Each coefficient is the exact one, to within one ulp or a term too
// small to matter. Where the data does not determine c, it returns [ErrSingular].
func Fit(d *Design, y []float64, opts ...Option) (*Result, error) {
	f := newFitter()
	defer f.release()
	if err := f.opts.Parse(opts, fitOptions, "Fit"); err != nil {
		return nil, err
	}
	if err := f.take(d, y); err != nil {
		return nil, err
	}
	if err := f.layOutDesign(d); err != nil {
		return nil, err
	}
	r := newResult(len(f.model.columns))
	if err := f.fit(r); err != nil {
		return nil, err
	}
	return r, nil
}

const fitOptions = option.Reading | option.Solving

// A fitter is the working memory of one fit.
type fitter struct {
	sample
	solution solution
	pair     [2]input  // the inputs of a curve with two terms
	ends     rowBuffer // the first and last rows of a window
}

var fitters = sync.Pool{New: func() any { return new(fitter) }}

func newFitter() *fitter { return fitters.Get().(*fitter) }

// release lets go of the caller's data and the result, and keeps the memory for another call.
func (f *fitter) release() {
	f.sample = sample{total: f.total, gradient: f.gradient}
	f.solution.r, f.solution.sums, f.pair = nil, nil, [2]input{}
	fitters.Put(f)
}

// fit fills r from the sample.
func (f *fitter) fit(r *Result) error {
	if err := f.enoughRows(float64(f.rows)); err != nil && !f.opts.Has(option.Counts) {
		return err
	}
	if !f.model.noConstant {
		f.centrePolynomials()
	}
	r.knownScale = f.opts.Has(option.Sigmas)
	return f.solve(r, f.sum, func() error { return f.solution.refine(&f.sample) })
}

// solve is the path of every fit. The function sum leaves the sums for f.model
// in f.total, and refine does what it can to improve f.solution.
func (f *fitter) solve(r *Result, sum, refine func() error) error {
	if f.constrained() {
		return f.solveConstrained(r, sum, refine)
	}
	return f.solveFreely(r, sum, refine)
}

// solveFreely first works about the origins that suit the data. It gives those
// up where a dropped column would not then come out as 0.
func (f *fitter) solveFreely(r *Result, sum, refine func() error) error {
	for imply := true; ; {
		if err := f.begin(r, sum); err != nil {
			return err
		}
		if r.constant == 0 && imply {
			r.constant = impliedConstant(r.model, &r.sums)
		}
		if r.spoilt() == nil {
			if err := f.solution.first(r, f.opts.Has(option.DropDependent)); err != nil {
				return err
			}
		}
		if r.droppedALevel() {
			imply = false
		} else if simpler := r.spoilt(); simpler != nil {
			f.model = simpler
		} else {
			break
		}
	}
	if err := refine(); err != nil {
		return err
	}
	return f.solution.finish(f.faded)
}

// begin gives r the model and its sums.
func (f *fitter) begin(r *Result, sum func() error) error {
	if err := sum(); err != nil {
		return err
	}
	r.model, r.dropped = f.model, nil
	r.sums.Set(&f.total)
	r.constant = findConstant(r.model, &r.sums)
	return f.enoughRows(f.total.Count)
}

func (f *fitter) enoughRows(count float64) error {
	needed := len(f.model.columns)
	if f.model.noConstant {
		needed--
	}
	switch {
	case count > 1<<53:
		return tooManyObservations(count)
	case count == 0:
		return fmt.Errorf("%w: every row is missing or has weight 0", ErrTooFewRows)
	case count < float64(needed) && !f.faded && !f.opts.Has(option.DropDependent) && f.opts.Ridge == 0:
		return fmt.Errorf("%w: %d coefficients need as many rows, and there are %v", ErrTooFewRows, needed, count)
	}
	return nil
}

func tooManyObservations(count float64) error {
	return fmt.Errorf("%w: %g observations, and the limit is 2⁵³", ErrTooLarge, count)
}
