// Package infer is a finished fit, and all that follows from one: covariance,
// tests, intervals, leverage, criteria, the summary, and the saved form. Every
// kind of fit in the module gets those here. The root package documents them.
package infer

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/solve"
)

// A Fit is a solution that no longer changes.
type Fit struct {
	solution solve.Solution
	meat     []dd.Num // if it is not nil, the covariance is σ²·G⁻¹·meat·G⁻¹, and not σ²·G⁻¹
	lazy     *atomic.Pointer[uncertainty]
	spread   spread
	handle   Handle
}

// An uncertainty costs more than the coefficients do, so it is worked out when it is first asked for.
type uncertainty struct {
	solve.Inverse
	scale  dd.Num  // a row of weight 1 has the standard deviation scale·2^exp,
	exp    int     // in the units of the sums
	df     float64 // of Student's t, or +Inf for the normal distribution
	spent  float64 // the degrees of freedom that the fit takes from the RSS, if it has a meat
	stdErr []float64
	blind  []dd.Num // see findBlind

	// The memory for a line.
	room      [12]dd.Num
	errorRoom [2]float64
}

// A Store is the memory of a fit of up to two columns, so that a line takes one allocation.
type Store struct {
	Fit   Fit
	lazy  atomic.Pointer[uncertainty]
	axes  [4]gram.Axis
	sums  [10]dd.Num
	gamma [3]dd.Num
	coef  [3]float64
}

// Solution returns that of the store's fit, empty, for the caller to fill.
func (s *Store) Solution() *solve.Solution {
	return s.Fit.lend(&s.lazy, s.axes[:], s.sums[:], s.gamma[:], s.coef[:])
}

func (f *Fit) lend(lazy *atomic.Pointer[uncertainty], axes []gram.Axis, sums, gamma []dd.Num, coef []float64) *solve.Solution {
	x := &f.solution
	f.lazy, x.Sums.Axes, x.Sums.G, x.Gamma, x.Coef = lazy, axes[:0], sums[:0], gamma[:0], coef[:0]
	return x
}

// New returns the fit of a copy of x.
func New(x *solve.Solution) *Fit {
	switch x.Model.Width() {
	case 1, 2:
		s := new(Store)
		s.Solution().Set(x)
		return &s.Fit
	case 3: // still so quick that each allocation shows
		s := new(struct {
			fit   Fit
			lazy  atomic.Pointer[uncertainty]
			axes  [5]gram.Axis
			sums  [15]dd.Num
			gamma [4]dd.Num
			coef  [4]float64
		})
		s.fit.lend(&s.lazy, s.axes[:], s.sums[:], s.gamma[:], s.coef[:]).Set(x)
		return &s.fit
	}
	f := &Fit{lazy: new(atomic.Pointer[uncertainty])}
	f.solution.Set(x)
	return f
}

// None stands in for a nil or zero fit. It has no columns, and its statistics are NaN.
var None = func() *Fit {
	f, nan := &Fit{lazy: new(atomic.Pointer[uncertainty])}, dd.Of(math.NaN())
	f.solution = solve.Solution{Coef: []float64{0}, RSS: nan, TSS: nan, Error: 1}
	f.solution.Model = model.Bare(0)
	f.solution.Sums.Reset(f.solution.Model.Y())
	f.lazy.Store(new(uncertainty))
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

// uncertainty factors the sums again, inverts them, and estimates σ.
func (f *Fit) uncertainty() *uncertainty { return f.findUncertainty(check.Watch{}) }

// Prepare finds the whole inverse now, while that can be cancelled, and returns f.
func (f *Fit) Prepare(watch check.Watch) *Fit {
	f.findUncertainty(watch).Complete(watch)
	return f
}

func (f *Fit) findUncertainty(watch check.Watch) *uncertainty {
	if u := f.lazy.Load(); u != nil {
		return u
	}
	u := f.invert(watch)
	score := f.score(u)
	u.scale, u.df = score.Dispersion.Sqrt(), score.ErrorDF()
	if f.HasOwnErrors() {
		f.publishOwnErrors(u, watch)
		return u
	}
	if score.KnownScale && f.solution.Ridge() == 0 && !f.tooFaded() {
		u.scale, u.exp = dd.Of(1), -f.solution.Unit() // which is 1 in the caller's units
	}
	f.publish(u)
	return u
}

func (f *Fit) invert(watch check.Watch) *uncertainty {
	u, solver := new(uncertainty), solve.Open()
	defer solver.Close()
	u.Lend(u.room[:])
	solver.Invert(&u.Inverse, &f.solution, watch)
	if f.meat != nil {
		u.spent = u.Sandwich(&f.solution, f.meat, watch)
	}
	return u
}

func (f *Fit) publish(u *uncertainty) {
	x := &f.solution
	u.stdErr = slices.Grow(u.errorRoom[:0], x.Model.Width())
	for j := 1; j < x.Y(); j++ {
		u.stdErr = append(u.stdErr, u.StdErr(x, j, u.scale, u.exp))
	}
	f.lazy.Store(u)
}

// Scaled gives f, which is new, other errors, and returns it: a row of weight 1 has the standard deviation
// sigma, which is known to df degrees of freedom. An iterative fit ends with such a linear one.
func (f *Fit) Scaled(sigma, df float64) *Fit {
	u := f.lazy.Load()
	if u == nil {
		u = f.invert(check.Watch{})
	}
	fraction, exp := math.Frexp(sigma)
	u.scale, u.exp, u.df = dd.Of(fraction), exp-f.solution.Unit(), df
	f.publish(u)
	return f
}

// Without gives f, which is Scaled, no standard errors for these coefficients, as the public API numbers them. It returns f.
func (f *Fit) Without(coefficients []int) *Fit {
	for _, k := range coefficients {
		f.uncertainty().stdErr[k] = math.NaN()
	}
	return f
}

// Sandwiched gives f, which is new, the covariance σ²·G⁻¹·meat·G⁻¹, and returns it. The meat is
// sums of the same columns with other weights, which this changes. A nil one changes nothing.
func (f *Fit) Sandwiched(meat *model.Equations) *Fit {
	x := &f.solution
	if meat == nil || f.tooFaded() {
		return f
	}
	meat.SetOrigins(x.Model.Origins)
	meat.MoveCentres(x.Model.Centres)
	meat.Sums.SetAxes(&x.Sums)
	for _, v := range meat.Sums.G[:gram.Triangle(x.Y())] {
		f.meat = append(f.meat, v.Ldexp(meat.Sums.WeightExp-x.Sums.WeightExp))
	}
	return f
}

// tooFaded reports whether what is left of the rows is less than one degree of freedom.
func (f *Fit) tooFaded() bool {
	return f.solution.Faded && f.solution.Sums.Count < float64(f.solution.Rank()+1)
}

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
	return Estimates{coef: f.solution.Own(), stdErr: u.stdErr, df: u.df}
}

// Estimates returns these coefficients with f's names and errors.
func (f *Fit) Estimates(coef []float64) Estimates {
	return NewEstimates(f.Names(), coef, f.uncertainty().stdErr, f.Covariance(), f.uncertainty().df)
}
