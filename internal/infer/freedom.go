package infer

import (
	"math"

	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// Where each coefficient has its own degrees of freedom, a combination or a fitted value has the least of those that it
// uses. Its exact number would need the rows again.

// leastDF returns the least degrees of freedom among the coefficients, counting from 0, for which uses is true.
func (f *Fit) leastDF(u *uncertainty, uses func(k int) bool) float64 {
	least := math.Inf(1)
	for k, df := range f.covariance.df {
		if df < least && uses(k) {
			least = df
		}
	}
	if math.IsInf(least, 1) {
		return u.usualDF
	}
	return least
}

// rowUses reports whether the working row z gives any weight to coefficient k, which counts from 0.
func (f *Fit) rowUses(z *gram.Vector, k int) bool {
	x, j := &f.solution, k+1
	isPower := x.Model.Centred(j) && x.Model.TermOf(j).Kind == model.Number // which is 0 at its centre
	return isPower || z.Values[j].Hi != -x.Sums.Axes[j].Shift
}

// A widener scales the standard error of a fitted value, so that an interval with the fit's usual degrees of freedom
// is as wide as one with the value's own. The scatter of a new observation can then be added, and is not widened.
type widener struct {
	fit    *Fit
	ratios []float64 // by coefficient: its critical value over the usual one; nil if all are 1
}

// newWidener returns the widener for intervals at a level.
func (f *Fit) newWidener(level float64) widener {
	w := widener{fit: f}
	if f.covariance.df == nil {
		return w
	}
	usual := dist.Critical(level, f.uncertainty().usualDF)
	for _, df := range f.covariance.df {
		w.ratios = append(w.ratios, dist.Critical(level, df)/usual)
	}
	return w
}

// at returns the factor for the fitted value at the working row z.
func (w widener) at(z *gram.Vector) float64 {
	most := 0.0
	for k, ratio := range w.ratios {
		if ratio > most && w.fit.rowUses(z, k) {
			most = ratio
		}
	}
	if most == 0 {
		return 1
	}
	return most
}
