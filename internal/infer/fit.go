// Package infer holds a finished fit, and computes all that follows from one: standard errors, tests,
// intervals, predictions, diagnostics, the printed summary and the saved form. Every kind of regression in
// the module gets its statistics here, and package lsq documents them for users.
//
// A [Fit] is built once, from a solution of the normal equations and a [Covariance], and never changes.
// The inverse of the normal equations costs more than the coefficients do, so a fit computes it on first use.
// A fit keeps no rows: a method that needs them, such as [Fit.Sandwich], is given a sample to read.
//
// # Notation
//
// The solver shifts and scales each column of the design matrix, to make the working columns. A working row z
// is one row of those, G = Σ w·z·zᵀ is the matrix of the normal equations, and Gamma holds the coefficients
// of the working columns. A row has the weight w, the residual r, the leverage h = w·zᵀG⁻¹z, and the score z·w·r.
//
// Working column 0 is the column of ones, the model's own columns count from 1, and y comes last. Lists that
// the public API returns count from 0, so the standard error of column j is stdErr[j-1].
//
// To stay within the range of float64, values are held in "the units of the sums": a power of two is kept
// apart, and applied last. u is the unit roundoff, 2⁻⁵³. A dd.Num is a double-double, of about 32 digits.
package infer

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/solve"
)

// A Fit is a solution and a covariance. It is built once and never changes, so goroutines may share it.
type Fit struct {
	solution   solve.Solution
	covariance Covariance
	bounds     *bounds // nil unless the caller gave Bounds
	record     *record // nil unless this is a trend that has yet to judge its noise

	lazy   atomic.Pointer[uncertainty] // the standard errors and the inverse, computed on first use
	shared *inverse                    // an inverse that another fit has already computed, or nil
	short  atomic.Pointer[parabola]    // see [Fit.parabola]
	handle Handle
}

// A Store is the memory for a fit of up to three columns, so that such a fit takes one allocation. A wider
// fit allocates the rest.
type Store struct {
	fit   Fit
	axes  [5]gram.Axis
	sums  [15]dd.Num
	gamma [4]dd.Num
	coef  [4]float64
}

// New builds a fit in the store's memory, from a copy of the solution x and the covariance c. A store can be
// used only once.
func (s *Store) New(x *solve.Solution, c Covariance) *Fit {
	s.emptySolution().Set(x)
	s.fit.covariance = c
	s.fit.handle.fit = &s.fit
	return &s.fit
}

// emptySolution returns the solution of the store's fit, with room and no values.
func (s *Store) emptySolution() *solve.Solution {
	x := &s.fit.solution
	x.Sums.Axes = s.axes[:0]
	x.Sums.G = s.sums[:0]
	x.Gamma = s.gamma[:0]
	x.Coef = s.coef[:0]
	return x
}

// New returns a fit that has a copy of the solution x, and the covariance c.
func New(x *solve.Solution, c Covariance) *Fit { return new(Store).New(x, c) }

// with returns a fit that shares the solution of f, and has another covariance.
func (f *Fit) with(c Covariance) *Fit {
	other := &Fit{solution: f.solution, covariance: c}
	other.handle.fit = other
	return other
}

// Scaled returns a fit like f whose covariance has the scale s. It shares any inverse that f has computed.
func (f *Fit) Scaled(s Scale) *Fit {
	scaled := f.with(f.covariance.Scaled(s))
	scaled.shared = f.shared
	if u := f.lazy.Load(); u != nil {
		scaled.shared = u.inverse
	}
	return scaled
}

// None stands in for a nil or zero fit. It has no columns, and its statistics are NaN.
var None = newNone()

func newNone() *Fit {
	nan := dd.Of(math.NaN())
	f := new(Fit)
	f.solution = solve.Solution{Coef: []float64{0}, RSS: nan, TSS: nan, Error: 1}
	f.solution.Model = model.Bare(0)
	f.solution.Sums.Reset(f.solution.Model.Y())
	f.lazy.Store(&uncertainty{inverse: new(inverse)})
	return f
}

// OrNone returns f, or [None] if f is nil or zero. No other method accepts a nil or zero fit.
func (f *Fit) OrNone() *Fit {
	if f == nil || f.solution.Model == nil {
		return None
	}
	return f
}

// Solution returns the solution, which is only to be read.
func (f *Fit) Solution() *solve.Solution { return &f.solution }

// CovarianceModel returns the covariance that the fit was built with.
func (f *Fit) CovarianceModel() Covariance { return f.covariance }

// Coef returns a copy of the coefficients.
func (f *Fit) Coef() []float64 {
	if f == None {
		return nil
	}
	own := f.solution.OwnCoef()
	c := make([]float64, len(own))
	copy(c, own)
	return c
}

// N returns the number of observations, as [Score.N] does.
func (f *Fit) N() int { return wholeCount(f.solution.Sums.Count) }

// Names returns the names of the columns.
func (f *Fit) Names() []string { return f.solution.Model.Names() }

// StdErr returns a copy of the standard errors.
func (f *Fit) StdErr() []float64 { return slices.Clone(f.Table().stdErr) }

// Dropped returns the dropped columns, as the public API numbers them.
func (f *Fit) Dropped() []int { return public(f.solution.Dropped) }

// AtBound returns the columns that are held at a bound, as the public API numbers them.
func (f *Fit) AtBound() []int { return public(f.solution.Held()) }

// public renumbers columns to count from 0, as the public API does.
func public(columns []int) (numbers []int) {
	for _, j := range columns {
		numbers = append(numbers, j-1)
	}
	return numbers
}

// Digits returns the number of correct decimal digits that the solution's error bound proves.
func (f *Fit) Digits() float64 {
	// Rounding a coefficient to float64 adds u, and the factor 1.001 covers the logarithm's own rounding.
	return max(0, -math.Log10(min(f.solution.Error, 1)+1.001*dd.U))
}

// Covariance returns the covariance matrix of the coefficients.
func (f *Fit) Covariance() [][]float64 {
	// A smaller correlation is taken to be rounding error in the double-double inverse. The value is empirical.
	const leastCorrelation = 1e-26

	if f == None {
		return nil
	}
	if free := f.free(); free != nil {
		return free.Covariance()
	}
	x, u := &f.solution, f.uncertainty()
	n := len(u.stdErr)
	if x.Ridge() > 0 && n > 0 { // there are no standard errors, so a wide fit is spared its inverse
		return slices.Collect(slices.Chunk(NaNs(n*n), n))
	}
	unscaled := x.CovarianceToCaller(nil, u.inverse.Matrix())
	variance := u.scale.Mul(u.scale)
	exps := make([]int, x.Y())
	for j := range exps {
		exps[j] = x.Exp(j) + u.exp + model.Headroom
	}

	all := make([]float64, 0, n*n)
	for i := 1; i < x.Y(); i++ {
		for j := 1; j < x.Y(); j++ {
			entry := unscaled[max(i, j)*x.Y()+min(i, j)]
			v := dd.Ldexp(entry.Mul(variance).Hi, exps[i]+exps[j])
			si, sj := u.stdErr[i-1], u.stdErr[j-1]
			switch {
			case math.IsNaN(si + sj):
				v = math.NaN()
			case math.Abs(v)/si < leastCorrelation*sj:
				v = 0
			}
			all = append(all, v)
		}
	}
	return slices.AppendSeq(make([][]float64, 0, n), slices.Chunk(all, n))
}

// Correlation returns the correlation of the coefficients of columns i and j, which count from 1. It is right
// even where their covariance overflows.
func (f *Fit) Correlation(i, j int) float64 {
	c := f.solution.CovarianceToCaller(nil, f.uncertainty().inverse.Matrix())
	return correlation(c, f.solution.Y(), i, j).Hi
}

// correlation returns the correlation of columns i and j, from their n×n covariance matrix c.
func correlation(c []dd.Num, n, i, j int) dd.Num {
	return c[i*n+j].Div(c[i*n+i].Sqrt()).Div(c[j*n+j].Sqrt())
}

// Table returns the estimates without their names or covariance, which tests and intervals do not need.
func (f *Fit) Table() Estimates {
	if f.bounds != nil {
		return f.bounds.table(cmp.Or(f.bounds.free, f).ownTable(), f.solution.OwnCoef())
	}
	return f.ownTable()
}

// ownTable is [Fit.Table] without regard to any bounds.
func (f *Fit) ownTable() Estimates {
	u := f.uncertainty()
	return Estimates{coef: f.solution.OwnCoef(), stdErr: u.stdErr, df: u.df, eachDF: f.covariance.df}
}

// Estimates returns the coefficients coef, with the names, standard errors and covariance of f.
func (f *Fit) Estimates(coef []float64) Estimates {
	e := f.Table()
	e.names = f.Names()
	e.coef = coef
	e.covariance = f.Covariance()
	return e
}
