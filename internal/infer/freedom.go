package infer

import (
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/solve"
)

// A combination or a fitted value has degrees of freedom of its own under a sandwich. Their exact number would need the
// rows again, so they come from its concentration c, as 1/c − 1: a mean of n equal clusters has c = 1/n.
//
// The fit keeps a matrix that bounds c from above for every estimate (see package cluster). The coefficients have their
// exact degrees of freedom, and so show how much slack the bound has. An estimate is taken to have the slack of the
// coefficients with which it is most correlated.

// leastDF returns the least degrees of freedom among the coefficients that have a standard error.
func (f *Fit) leastDF(u *uncertainty) float64 {
	least := math.Inf(1)
	for k, df := range f.covariance.df {
		if df < least && !math.IsNaN(u.stdErr[k]) {
			least = df
		}
	}
	if math.IsInf(least, 1) {
		return u.usualDF
	}
	return least
}

// hasOwnDF reports whether the fit is a sandwich in which each estimate has its own degrees of freedom.
func (f *Fit) hasOwnDF() bool { return f.HasSandwich() && f.covariance.df != nil }

// A freedom is what [Fit.dfAt] needs to know of a fit.
type freedom struct {
	bound *inverse // the sandwich of Covariance.concentration, or nil

	// By coefficient.
	slack  []float64 // the bound on its concentration, less the true value
	scales []float64 // 1 over its classical standard error, or 0 if the sandwich gives it none
}

// findFreedom returns the freedom of a fit that has its own degrees of freedom, and computes it on first use.
func (f *Fit) findFreedom(watch check.Watch) (*freedom, error) {
	u, err := f.findUncertainty(watch)
	if err != nil {
		return nil, err
	}
	if fr := u.freedom.Load(); fr != nil {
		return fr, nil
	}
	c := &f.covariance
	fr := &freedom{slack: make([]float64, len(c.df)), scales: make([]float64, len(c.df))}
	if c.concentration != nil {
		fr.bound = new(inverse)
		if err := fr.bound.find(&f.solution, c.concentration, watch); err != nil {
			return nil, err
		}
	}
	for k, df := range c.df {
		if math.IsNaN(u.stdErr[k]) {
			continue
		}
		variance := u.classical.Diagonal(k + 1)
		fr.scales[k] = 1 / math.Sqrt(variance)
		fr.slack[k] = -1 / (df + 1)
		if fr.bound != nil {
			fr.slack[k] += fr.bound.Diagonal(k+1) / variance
		}
	}
	u.freedom.Store(fr)
	return fr, nil
}

// dfAt returns the degrees of freedom of the estimate at the working row z.
func (f *Fit) dfAt(z *gram.Vector) float64 { return f.dfUsing(z, new([]dd.Num)) }

// dfUsing is [Fit.dfAt] with scratch memory that the caller lends.
func (f *Fit) dfUsing(z *gram.Vector, work *[]dd.Num) float64 {
	const (
		plenty    = 100  // degrees of freedom, beyond which a 95% interval narrows by only 1%
		mostSlack = 0.06 // with which a 95% interval still covers 90%, should the bound be exact for this estimate
		steps     = 2048 // to which the concentration is rounded, so that many rows share few critical values
	)
	u := f.uncertainty()
	if !f.hasOwnDF() {
		return u.df
	}
	fr, _ := f.findFreedom(check.Watch{}) // which cannot fail without a context
	bound := 0.0
	if fr.bound != nil {
		bound = fr.bound.Leverage(z, work).Hi / u.classical.Leverage(z, work).Hi
	}
	if u.df >= plenty && bound < 1.0/plenty {
		return u.df
	}
	slack, same := fr.slackAt(u.classical.covariancesWith(&f.solution, z, work))
	if same >= 0 {
		return f.covariance.df[same]
	}
	concentration := bound - min(slack, mostSlack)
	df := steps/max(1, math.Round(concentration*steps)) - 1
	if math.IsNaN(df) { // the row is 0, or so large that its variance overflows
		return u.df
	}
	return min(max(df, min(1, u.df)), u.usualDF)
}

// slackAt returns the mean slack of the coefficients, for an estimate that has that variance and those covariances with
// the columns. One with the correlation ρ has the weight ρ²/(1 − ρ²). If the estimate is a multiple of a coefficient,
// same is that one, counting from 0. Otherwise it is −1.
func (fr *freedom) slackAt(covariances []dd.Num, variance float64) (slack float64, same int) {
	const leastUnexplained = 1e-12 // a smaller 1 − ρ² is rounding error

	own := 1 / math.Sqrt(variance)
	var sum, total float64
	for k, scale := range fr.scales {
		correlation := covariances[k+1].Hi * own * scale
		explained := float64(correlation * correlation)
		if math.Abs(1-explained) < leastUnexplained {
			return fr.slack[k], k
		}
		weight := explained / (1 - explained)
		sum += float64(weight * fr.slack[k])
		total += weight
	}
	if total == 0 {
		return 0, -1
	}
	return sum / total, -1
}

// covariancesWith returns the covariance of the estimate at the working row z with each of the caller's columns, and
// the estimate's own variance. The columns are in the same units as for Diagonal. The list is in the memory of work.
func (v *inverse) covariancesWith(x *solve.Solution, z *gram.Vector, work *[]dd.Num) ([]dd.Num, float64) {
	v.Influence(z, work)
	covariances := *work
	variance := dd.Dot(covariances, z.Values).Hi
	for j, c := range covariances {
		covariances[j] = c.Ldexp(-model.Headroom)
	}
	x.ToCaller(covariances)
	return covariances, variance
}

// A widener scales the standard error of a fitted value, so that an interval with the fit's usual degrees of freedom
// is as wide as one with the value's own. The scatter of a new observation can then be added, and is not widened.
// The zero widener changes nothing.
type widener struct {
	fit   *Fit
	level float64
	usual float64 // the critical value with the usual degrees of freedom
}

// newWidener returns the widener for intervals at a level.
func (f *Fit) newWidener(level float64) widener {
	if f.covariance.df == nil {
		return widener{}
	}
	return widener{fit: f, level: level, usual: dist.Critical(level, f.uncertainty().usualDF)}
}

// at returns the factor for the fitted value at the working row z.
func (w widener) at(z *gram.Vector, work *[]dd.Num) float64 {
	if w.fit == nil {
		return 1
	}
	return dist.Critical(w.level, w.fit.dfUsing(z, work)) / w.usual
}
