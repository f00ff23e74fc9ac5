package infer

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/solve"
)

// Where each coefficient has its own degrees of freedom, a combination or a fitted value has the least of those that it
// uses or is strongly correlated with. Its exact number would need the rows again.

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

// weakest returns the coefficient whose degrees of freedom serve for the estimate at the working row z, or −1 if none
// does. The estimate gives weight to the coefficients for which uses is true. All count from 0.
//
// The fitted value of a small reference level uses none of its factor's coefficients, and the intercept has many
// degrees of freedom if some x is far from 0. Only the correlation then shows that the value rests on few units.
func (f *Fit) weakest(u *uncertainty, z *gram.Vector, uses func(k int) bool) int {
	// An estimate that has this share of its variance in common with a coefficient gets about 9 times that
	// coefficient's degrees of freedom from it, which is enough.
	const leastShare = 1.0 / 3

	df := f.covariance.df
	weakest, used := -1, 0
	for k := range df {
		if uses(k) {
			used++
			if weakest < 0 || df[k] < df[weakest] {
				weakest = k
			}
		}
	}
	if used <= 1 || df[weakest] <= u.df || u.classical == nil { // the number is exact, or already the least
		return weakest
	}
	covariances, variance := u.classical.covariancesWith(&f.solution, z)
	for k := range df {
		if df[k] < df[weakest] && !math.IsNaN(u.stdErr[k]) &&
			math.Abs(covariances[k+1].Hi) > math.Sqrt(leastShare*variance)*math.Sqrt(u.classical.Diagonal(k+1)) {
			weakest = k
		}
	}
	return weakest
}

// covariancesWith returns the covariance of the estimate at the working row z with each of the caller's columns, and
// the estimate's own variance. The columns are in the same units as for Diagonal.
func (v *inverse) covariancesWith(x *solve.Solution, z *gram.Vector) ([]dd.Num, float64) {
	y, matrix := x.Y(), v.Matrix()
	covariances := make([]dd.Num, y)
	for j, value := range z.Values[:y] {
		if value.Hi != 0 {
			kernel.AddMul(covariances, value, matrix[j*y:])
		}
	}
	variance := dd.Dot(covariances, z.Values[:y]).Hi
	for j, c := range covariances {
		covariances[j] = c.Ldexp(-model.Headroom)
	}
	x.ToCaller(covariances)
	return covariances, variance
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
	if w.ratios == nil {
		return 1
	}
	k := w.fit.weakest(w.fit.uncertainty(), z, func(k int) bool { return w.fit.rowUses(z, k) })
	if k < 0 {
		return 1
	}
	return w.ratios[k]
}
