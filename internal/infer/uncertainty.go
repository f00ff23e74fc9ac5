package infer

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/solve"
)

// An uncertainty is a fit's covariance worked out: the inverse, its scale, and the standard errors. It costs
// more than the coefficients do, so it is computed on first use.
type uncertainty struct {
	inverse *inverse // points to own, unless it is shared with a fit that differs only in its scale

	// A row of weight 1 has the standard deviation scale·2^exp, in the units of the sums.
	scale dd.Num
	exp   int

	// The degrees of freedom of Student's t, or +Inf for the normal distribution. They differ only if each coefficient
	// has its own: df is then the least of those, and usualDF serves for the scatter of a new observation.
	df, usualDF float64

	stdErr    []float64
	classical *inverse // G⁻¹, if the covariance is a sandwich of the residuals
	unseen    *inverse // the part of G⁻¹ whose noise the residuals cannot see, or nil

	freedom atomic.Pointer[freedom] // computed on first use

	// The memory for a line, so that it takes one allocation.
	own        inverse
	stdErrRoom [2]float64
}

// An inverse is a fit's covariance without its scale: G⁻¹, or the sandwich.
type inverse struct {
	solve.Inverse
	spent float64 // the degrees of freedom that the fit takes from the RSS, if it has a meat
	room  [12]dd.Num
}

// find computes v, which must be new, for the solution x. The meat may be nil.
func (v *inverse) find(x *solve.Solution, meat []dd.Num, watch check.Watch) error {
	v.Lend(v.room[:])
	err := v.Find(x, watch)
	if err == nil && meat != nil {
		v.spent, err = v.Sandwich(x, meat, watch)
	}
	return err
}

// uncertainty returns the fit's uncertainty, and computes it if this is the first use.
func (f *Fit) uncertainty() *uncertainty {
	u, _ := f.findUncertainty(check.Watch{}) // which cannot fail without a context
	return u
}

// Prepare does now, while it can be cancelled, the costly work that the fit would otherwise do on first use.
func (f *Fit) Prepare(watch check.Watch) error {
	u, err := f.findUncertainty(watch)
	if err != nil {
		return err
	}
	return u.inverse.Complete(watch)
}

// findUncertainty factors the sums again, inverts them, and estimates σ.
// Goroutines that race to do so find the same answer, and either may be kept.
func (f *Fit) findUncertainty(watch check.Watch) (*uncertainty, error) {
	if u := f.lazy.Load(); u != nil {
		return u, nil
	}
	x, c := &f.solution, &f.covariance
	u := &uncertainty{inverse: f.shared}
	if u.inverse == nil {
		u.inverse = &u.own
		if err := u.own.find(x, c.meat, watch); err != nil {
			return nil, err
		}
	}
	f.findScale(u)
	u.stdErr = slices.Grow(u.stdErrRoom[:0], x.Model.Width())
	for j := 1; j < x.Y(); j++ {
		u.stdErr = append(u.stdErr, u.inverse.StdErr(x, j, u.scale, u.exp))
	}
	if c.scale != nil {
		for _, k := range c.scale.Unknown {
			u.stdErr[k] = math.NaN()
		}
	}
	if f.HasSandwich() {
		if err := f.hideUnknown(u, watch); err != nil {
			return nil, err
		}
	}
	u.df = f.leastDF(u)
	f.lazy.Store(u)
	return u, nil
}

// findScale sets the scale and the degrees of freedom of u, which has its inverse.
func (f *Fit) findScale(u *uncertainty) {
	x, c := &f.solution, &f.covariance
	if c.scale != nil {
		fraction, exp := math.Frexp(c.scale.Sigma)
		u.scale = dd.Of(fraction)
		u.exp = exp - x.Unit()
		u.usualDF = c.scale.DF
		return
	}
	score := f.score(u)
	u.usualDF = c.spread.usualDF(score.ErrorDF())
	switch {
	case f.HasSandwich() && x.Sums.Count <= float64(x.Rank()): // no rows are spare, so the residuals say nothing
		u.scale = dd.Of(math.NaN())
	case c.memory != nil && c.memory.finding == unknowable:
		u.scale = dd.Of(math.NaN())
	case f.HasSandwich(): // the meat has the scale in it
		u.scale = dd.Of(1)
	case score.KnownScale && x.Ridge() == 0 && !tooFaded(x):
		u.scale, u.exp = dd.Of(1), -x.Unit() // which is 1 in the caller's units
	default:
		u.scale = score.Dispersion.Sqrt()
	}
}

// ErrorDF returns the degrees of freedom of the tests and intervals that have none of their own.
func (f *Fit) ErrorDF() float64 { return f.uncertainty().usualDF }
