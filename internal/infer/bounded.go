package infer

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/wire"
)

// A coefficient that a bound holds back may truly be off that bound, so the uncertainty of a bounded fit is that of the
// free fit: the one without the bounds, apart from any that are equal, and so fix a coefficient.
//
// An interval spans two of that width: one about the bounded estimate, and one about the free estimate. The first alone
// fails under many bounds, whose pushes on an estimate add up. The second alone covers at its level, but its misses
// gather in the very fits on which a bound acts. A coefficient's interval is then cut off at its bounds.

// bounds are the caller's bounds on the coefficients of a fit, and what follows from them for its uncertainty.
type bounds struct {
	lower, upper []float64
	free         *Fit // nil if no bound acts, so that the fit is its own free fit
	undetermined bool // the data determines no free fit, and free stands in for it with NaN standard errors
}

// Inside reports whether every coefficient is within its bounds.
func (f *Fit) Inside(lower, upper []float64) bool {
	for j, c := range f.solution.OwnCoef() {
		if c < lower[j] || c > upper[j] {
			return false
		}
	}
	return true
}

// Within returns a free fit that is inside its bounds, as the bounded fit. It keeps the lists.
func (f *Fit) Within(lower, upper []float64) *Fit {
	return f.withBounds(bounds{lower: lower, upper: upper})
}

// HeldWithin returns f, which was solved within the bounds, with the uncertainty of the free fit. That is nil if the
// data does not determine it. The result keeps the lists.
func (f *Fit) HeldWithin(lower, upper []float64, free *Fit) *Fit {
	if free == nil {
		return f.withBounds(bounds{lower: lower, upper: upper, free: f.withoutStdErr(), undetermined: true})
	}
	return f.withBounds(bounds{lower: lower, upper: upper, free: free})
}

func (f *Fit) withBounds(b bounds) *Fit {
	bounded := f.with(f.covariance)
	bounded.bounds = &b
	return bounded
}

// withoutStdErr returns a fit like f whose standard errors are all NaN.
func (f *Fit) withoutStdErr() *Fit {
	return f.with(Classical.Scaled(Scale{Sigma: math.NaN(), DF: 1}))
}

// free returns the free fit if a bound acts on f, and otherwise nil.
func (f *Fit) free() *Fit {
	if f.bounds == nil {
		return nil
	}
	return f.bounds.free
}

// boundedSandwich is [Fit.Sandwich] for a fit with bounds. The sandwich is that of its free fit.
func (f *Fit) boundedSandwich(s *rows.Sample, how Spread) (*Fit, error) {
	b := *f.bounds
	if b.undetermined || how.Kind == Uniform {
		return f, nil
	}
	if b.free == nil {
		sandwiched, err := f.with(f.covariance).Sandwich(s, how)
		if err != nil {
			return nil, err
		}
		return sandwiched.withBounds(b), nil
	}
	var err error
	b.free, err = b.free.Sandwich(s, how)
	if err != nil {
		return nil, err
	}
	return f.withBounds(b), nil
}

// table returns the estimates coef of a fit that has these bounds, from the estimates e of its free fit.
func (b *bounds) table(e Estimates, coef []float64) Estimates {
	if b.free != nil {
		e = e.WithFree(e.coef)
		e.coef = coef
	}
	return e.Within(b.lower, b.upper)
}

// withoutFixed returns the weights of a combination with 0 for each coefficient that has equal bounds.
// Nil bounds fix none.
func (b *bounds) withoutFixed(weights []float64) []float64 {
	if b == nil {
		return weights
	}
	varying := slices.Clone(weights)
	for j := range varying {
		if b.lower[j] == b.upper[j] {
			varying[j] = 0
		}
	}
	return varying
}

// combination returns the estimate Σ weights[j]·cⱼ of a fit that has these bounds, from its value, and from the same
// combination e in the free fit.
func (b *bounds) combination(e Estimates, weights []float64, value float64) Estimates {
	var least, most float64
	for j, w := range weights {
		if w != 0 {
			atLower, atUpper := float64(w*b.lower[j]), float64(w*b.upper[j])
			least += min(atLower, atUpper)
			most += max(atLower, atUpper)
		}
	}
	// The value may be outside those by its rounding.
	combined := bounds{lower: []float64{min(least, value)}, upper: []float64{max(most, value)}, free: b.free}
	return combined.table(e, []float64{value})
}

// noiseSigma returns the σ of a new observation, which is the free fit's.
func (f *Fit) noiseSigma() float64 { return cmp.Or(f.free(), f).Score().Sigma() }

// freeIntervals is [Fit.intervals] for a fit on which a bound acts.
func (f *Fit) freeIntervals(
	d *rows.Design, level float64, scatter Scatter, watch check.Watch,
) (lo, hi []float64, err error) {
	values, err := f.Predict(d, watch)
	if err != nil {
		return nil, nil, err
	}
	lo, hi, err = f.free().intervals(d, level, scatter, watch)
	if err != nil {
		return nil, nil, err
	}
	Extend(lo, hi, values)
	return lo, hi, nil
}

// Extend extends each interval, in place, to span another of the same width about a value.
func Extend(lo, hi, values []float64) {
	for i, v := range values {
		half := float64(hi[i]/2) - float64(lo[i]/2)
		lo[i], hi[i] = min(lo[i], v-half), max(hi[i], v+half)
	}
}

// freeInterval is [Fit.interval] for a curve on which a bound acts.
func (f *Fit) freeInterval(t dd.Num, level float64, scatter Scatter) (lo, hi float64) {
	valueOf := func(fit *Fit) dd.Num {
		return fit.fitted(&gram.Vector{Values: fit.solution.CurveRow(nil, t)}, dd.Num{})
	}
	lo, hi = f.free().interval(t, level, scatter)
	shift := valueOf(f).Sub(valueOf(f.free()))
	if f.solution.Model.Form.LogY() {
		return lo * min(shift.Exp(), 1), hi * max(shift.Exp(), 1)
	}
	return lo + min(shift.Hi, 0), hi + max(shift.Hi, 0)
}

// freeCaveats is [Fit.caveats] for a fit on which a bound acts.
func (f *Fit) freeCaveats() []string {
	b := f.bounds
	if b.undetermined {
		return []string{NoFreeFit, FreedLine(f.Names(), f.AtBound(), false)}
	}
	held := slices.DeleteFunc(f.AtBound(), func(j int) bool { return b.lower[j] == b.upper[j] })
	return append(b.free.caveats(), FreedLine(f.Names(), held, true))
}

// NoFreeFit is the line of a summary for a bounded fit whose free fit the data does not determine.
const NoFreeFit = "no standard errors: the data does not determine the fit without bounds"

// FreedLine is the line of a summary that lists the coefficients at a bound, if there are any, for a fit that takes its
// uncertainty from the free fit. It says so if there is one.
func FreedLine(names []string, held []int, hasFree bool) string {
	if len(held) == 0 {
		return ""
	}
	line := "a bound holds back " + report.List(names, held)
	if !hasFree {
		return line
	}
	return line + "; the errors and tests are those of the fit without bounds"
}

// codeWithBounds saves or loads the fit, and then any bounds and free fit, as the codec directs.
func (f *Fit) codeWithBounds(c *wire.Codec) {
	f.code(c)
	if !c.Since(3) || !c.More() {
		return
	}
	bounded := f.bounds != nil
	c.Bool(&bounded)
	if !bounded {
		return
	}
	if c.Reading() {
		f.bounds = new(bounds)
	}
	b, m := f.bounds, f.solution.Model
	c.Floats(&b.lower, m.Width())
	c.Floats(&b.upper, m.Width())
	c.Bool(&b.undetermined)
	hasFree := b.free != nil && !b.undetermined
	c.Bool(&hasFree)
	if b.undetermined && c.Reading() {
		b.free = f.withoutStdErr()
	}
	if !hasFree {
		return
	}
	if c.Reading() {
		b.free = new(Fit)
		b.free.solution.Pool = f.solution.Pool
	}
	b.free.code(c)
	if c.Reading() {
		c.Require(b.free.solution.Model.Form == m.Form && slices.Equal(b.free.Names(), f.Names()), "free fit")
	}
}
