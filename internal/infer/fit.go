// Package infer is a finished fit, and all that follows from one: covariance,
// tests, intervals, leverage, criteria, the summary, and the saved form. Every
// kind of fit in the module gets those here. The root package documents them.
package infer

import (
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

	lazy   atomic.Pointer[uncertainty] // what follows from those two, once it has been asked for
	shared *inverse                    // the part of that which another fit has already found, or nil
	handle Handle
}

// A Store is the memory of a fit of up to three columns, so that it takes one allocation. A wider fit allocates the rest.
type Store struct {
	fit   Fit
	axes  [5]gram.Axis
	sums  [15]dd.Num
	gamma [4]dd.Num
	coef  [4]float64
}

// New is [New] in the store's memory, which must not have been used.
func (s *Store) New(x *solve.Solution, c Covariance) *Fit {
	s.emptySolution().Set(x)
	s.fit.covariance = c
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

// New returns the fit that has a copy of the solution, and that covariance.
func New(x *solve.Solution, c Covariance) *Fit { return new(Store).New(x, c) }

// with returns a fit that shares the solution of f, and has another covariance.
func (f *Fit) with(c Covariance) *Fit { return &Fit{solution: f.solution, covariance: c} }

// Scaled returns a fit like f whose covariance has that scale. It shares any inverse that f has found.
func (f *Fit) Scaled(s Scale) *Fit {
	scaled := f.with(f.covariance.Scaled(s))
	scaled.shared = f.shared
	if u := f.lazy.Load(); u != nil {
		scaled.shared = u.inverse
	}
	return scaled
}

// None stands in for a nil or zero fit. It has no columns, and its statistics are NaN.
var None = func() *Fit {
	f, nan := new(Fit), dd.Of(math.NaN())
	f.solution = solve.Solution{Coef: []float64{0}, RSS: nan, TSS: nan, Error: 1}
	f.solution.Model = model.Bare(0)
	f.solution.Sums.Reset(f.solution.Model.Y())
	f.lazy.Store(&uncertainty{inverse: new(inverse)})
	return f
}()

// OrNone returns f, or None if f is nil or zero. The other methods need one of those.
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
	own := f.solution.Own()
	c := make([]float64, len(own))
	copy(c, own)
	return c
}

// Names returns the names of the columns.
func (f *Fit) Names() []string { return f.solution.Model.Names() }

// StdErr returns a copy of the standard errors.
func (f *Fit) StdErr() []float64 { return slices.Clone(f.uncertainty().stdErr) }

// Dropped returns the dropped columns, as the public API numbers them.
func (f *Fit) Dropped() []int { return public(f.solution.Dropped) }

// AtBound returns the columns that are held at a bound, as the public API numbers them.
func (f *Fit) AtBound() []int { return public(f.solution.Held()) }

func public(columns []int) (numbers []int) {
	for _, j := range columns {
		numbers = append(numbers, j-1)
	}
	return numbers
}

// Digits returns the correct digits that the bound proves. The final rounding adds u, and 1.001 covers the logarithm's own.
func (f *Fit) Digits() float64 { return max(0, -math.Log10(min(f.solution.Error, 1)+1.001*dd.U)) }

// Covariance returns the covariance matrix of the coefficients.
func (f *Fit) Covariance() (covariance [][]float64) {
	x, u := &f.solution, f.uncertainty()
	if f == None {
		return nil
	}
	c, variance, n := x.CovarianceToCaller(nil, u.Matrix()), u.scale.Mul(u.scale), len(u.stdErr)
	all, exps := make([]float64, 0, n*n), make([]int, x.Y())
	for j := range exps {
		exps[j] = x.Exp(j) + u.exp + model.Headroom
	}
	for i := 1; i < x.Y(); i++ {
		for j := 1; j < x.Y(); j++ {
			v, si, sj := dd.Ldexp(c[max(i, j)*x.Y()+min(i, j)].Mul(variance).Hi, exps[i]+exps[j]), u.stdErr[i-1], u.stdErr[j-1]
			if math.IsNaN(si + sj) {
				v = math.NaN()
			} else if math.Abs(v)/si < 1e-26*sj { // a correlation that is only rounding
				v = 0
			}
			all = append(all, v)
		}
	}
	return slices.AppendSeq(make([][]float64, 0, n), slices.Chunk(all, n))
}

// Correlation returns that of the coefficients of columns i and j, which holds where their covariance overflows.
func (f *Fit) Correlation(i, j int) float64 {
	c, n := f.solution.CovarianceToCaller(nil, f.uncertainty().Matrix()), f.solution.Y()
	return c[i*n+j].Div(c[i*n+i].Sqrt()).Div(c[j*n+j].Sqrt()).Hi
}

// Table returns the estimates without their covariance, which tests and intervals do not need.
func (f *Fit) Table() Estimates {
	u := f.uncertainty()
	return Estimates{coef: f.solution.Own(), stdErr: u.stdErr, df: u.df, eachDF: f.covariance.df}
}

// Estimates returns these coefficients with f's names and errors.
func (f *Fit) Estimates(coef []float64) Estimates {
	e := f.Table()
	e.names = f.Names()
	e.coef = coef
	e.covariance = f.Covariance()
	return e
}
