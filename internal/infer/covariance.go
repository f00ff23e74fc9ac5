package infer

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/solve"
)

// A Covariance says how the covariance of a fit's coefficients follows from its solution. With G = MᵀWM, it is
//
//	classical:  σ²·G⁻¹, with σ estimated from the residuals unless the caller gave it
//	scaled:     the same, with a σ that an iterative fit has found in its own way
//	sandwich:   σ²·G⁻¹·meat·G⁻¹, where the meat is a sum of the outer products of scores
//
// It is a value, and never changes. The zero one is classical. [Fit.Sandwich] finds the sandwiches that need the rows.
type Covariance struct {
	scale  *Scale    // nil if σ comes from the solution, or the meat includes it
	meat   []dd.Num  // a lower triangle in the working columns, or nil
	spread spread    // how the meat was found, if from the residuals
	df     []float64 // each coefficient's own degrees of freedom, or nil if all have the fit's
}

// Classical is the covariance of least squares.
var Classical Covariance

// A Scale takes the place of the σ that least squares would estimate.
type Scale struct {
	Sigma   float64 // the standard deviation of a row of weight 1
	DF      float64 // to which that is known, or +Inf
	Unknown []int   // the coefficients, counting from 0, that have no standard error
}

// UnitScale makes the standard errors √G⁻¹ⱼⱼ.
var UnitScale = Scale{Sigma: 1, DF: 1}

// Scaled returns c with that scale.
func (c Covariance) Scaled(s Scale) Covariance {
	c.scale = &s
	return c
}

// WithDF returns c with degrees of freedom for each coefficient, for its own test and interval.
func (c Covariance) WithDF(each []float64) Covariance {
	c.df = each
	return c
}

// Reweighted returns the sandwich for x whose meat is the sums of the same columns under
// other weights. It moves those sums to the axes of x. If they are nil, the covariance is classical.
func Reweighted(x *solve.Solution, meat *model.Equations) Covariance {
	if meat == nil || tooFaded(x) {
		return Classical
	}
	meat.SetOrigins(x.Model.Origins)
	meat.MoveCentres(x.Model.Centres)
	meat.Sums.SetAxes(&x.Sums)
	triangle := make([]dd.Num, gram.Triangle(x.Y()))
	for k := range triangle {
		triangle[k] = meat.Sums.G[k].Ldexp(meat.Sums.WeightExp - x.Sums.WeightExp)
	}
	return Covariance{meat: triangle}
}

// tooFaded reports whether what a stream has left of its rows is less than one degree of freedom.
func tooFaded(x *solve.Solution) bool { return x.Faded && x.Sums.Count < float64(x.Rank()+1) }

// An uncertainty is what a fit's covariance comes to. It costs more than
// the coefficients do, so it is worked out when it is first asked for.
type uncertainty struct {
	*inverse         // which is own, unless it is shared with a fit that differs only in its scale
	scale    dd.Num  // a row of weight 1 has the standard deviation scale·2^exp,
	exp      int     // in the units of the sums
	df       float64 // of Student's t, or +Inf for the normal distribution
	stdErr   []float64
	blind    []dd.Num // see findBlind

	// The memory for a line, so that it takes one allocation.
	own       inverse
	errorRoom [2]float64
}

// An inverse is a fit's covariance without its scale: G⁻¹, or the sandwich.
type inverse struct {
	solve.Inverse
	spent float64 // the degrees of freedom that the fit takes from the RSS, if it has a meat
	room  [12]dd.Num
}

// find fills in v, which is new. The meat may be nil.
func (v *inverse) find(x *solve.Solution, meat []dd.Num, watch check.Watch) error {
	v.Lend(v.room[:])
	err := v.Find(x, watch)
	if err == nil && meat != nil {
		v.spent, err = v.Sandwich(x, meat, watch)
	}
	return err
}

// uncertainty returns the fit's, which it works out if nothing has yet.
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
	return u.Complete(watch)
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
	u.stdErr = slices.Grow(u.errorRoom[:0], x.Model.Width())
	for j := 1; j < x.Y(); j++ {
		u.stdErr = append(u.stdErr, u.StdErr(x, j, u.scale, u.exp))
	}
	if c.scale != nil {
		for _, k := range c.scale.Unknown {
			u.stdErr[k] = math.NaN()
		}
	}
	if f.HasOwnErrors() {
		if err := f.hideDegenerate(u, watch); err != nil {
			return nil, err
		}
	}
	f.lazy.Store(u)
	return u, nil
}

// findScale sets the scale and the degrees of freedom of u, which has its inverse.
func (f *Fit) findScale(u *uncertainty) {
	x, c := &f.solution, &f.covariance
	if c.scale != nil {
		fraction, exp := math.Frexp(c.scale.Sigma)
		u.scale, u.exp = dd.Of(fraction), exp-x.Unit()
		u.df = c.scale.DF
		return
	}
	score := f.score(u)
	u.df = score.ErrorDF()
	if c.spread.kind == Clustered {
		u.df = float64(c.spread.size - 1)
	}
	switch {
	case f.HasOwnErrors() && x.Sums.Count <= float64(x.Rank()): // no rows are spare, so the residuals say nothing
		u.scale = dd.Of(math.NaN())
	case f.HasOwnErrors(): // the meat has the scale in it
		u.scale = dd.Of(1)
	case score.KnownScale && x.Ridge() == 0 && !tooFaded(x):
		u.scale, u.exp = dd.Of(1), -x.Unit() // which is 1 in the caller's units
	default:
		u.scale = score.Dispersion.Sqrt()
	}
}
