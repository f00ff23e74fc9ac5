package nonlinear

import (
	"math"
	"slices"
	"sync"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/root"
)

// A bend is measured at the minimum, and so is only a guide to a distant end of an interval. Where the bends would leave
// an end open, this file follows the profiles themselves, and sets each bend so that its end is the profile's.

// matchedLevel is the level at which an end is matched to that of the profile, and of which a summary speaks.
const matchedLevel = 0.95

// matchTolerance is how nearly an end is matched, in standard errors. Each further digit would cost more fits.
const matchTolerance = 1e-4

// hasOpenEnd reports whether the bends of r leave any interval open.
func (r *Result) hasOpenEnd() bool {
	if !slices.ContainsFunc(r.found.uncertainty.bends, func(bend float64) bool { return math.Abs(bend) >= leastBend }) {
		return false
	}
	lo, hi := r.CoefIntervals(matchedLevel)
	for j := range lo {
		if math.IsInf(hi[j]-lo[j], 1) {
			return true
		}
	}
	return false
}

// mayMatchLater reports whether the profiles can wait until an interval is asked for. A model of the caller's must not
// be run for that after the fit. Nor may the rows be many, as they are kept, and as the work cannot then be cancelled.
func (p *problem) mayMatchLater() bool {
	const mostRows = 1 << 10
	return p.builtIn() && len(p.data.y) <= mostRows
}

// withTrueEndsLater returns a result like r, which calls withTrueEnds when it first needs its intervals. Until then it
// keeps a copy of the rows. The problem must be that of a built-in curve.
func (p *problem) withTrueEndsLater(r *Result) *Result {
	kept := *p
	kept.limits = parallel.Limits{Workers: 1}
	kept.data.y = slices.Clone(p.data.y)
	kept.x = slices.Clone(p.x)
	kept.model = &curveValues{curve: r.model.curve, x: kept.x, limits: kept.limits}
	matched := sync.OnceValue(func() *Result {
		kept.solver = refit.OpenColumns(kept.limits)
		defer kept.solver.Close()
		return kept.withTrueEnds(r)
	})
	estimates := func() infer.Estimates { return infer.Estimates(matched().Estimates) }

	later := *r
	later.matched = matched
	later.Estimates = lsq.Estimates(infer.Estimates(r.Estimates).ShapedLater(estimates))
	return &later
}

// withTrueEnds returns a result like r whose bends are matched to the profiles.
// An open interval whose profile cannot be followed becomes NaN.
func (p *problem) withTrueEnds(r *Result) *Result {
	bends := r.found.uncertainty.bends
	lo, hi := r.CoefIntervals(matchedLevel)
	critical := dist.Critical(matchedLevel, r.found.errorDF())
	matched := slices.Clone(bends)
	for j, bend := range bends {
		if bend == 0 || math.IsNaN(hi[j]-lo[j]) {
			continue
		}
		t := p.traceOf(r, j)
		t.tolerance = matchTolerance
		end := t.end(math.Copysign(1, bend), critical)
		if reaching, ok := r.bendReaching(j, end); ok {
			matched[j] = reaching
		} else if math.IsInf(hi[j]-lo[j], 1) {
			matched[j] = math.NaN()
		}
	}
	return r.withOtherBends(matched)
}

// bendReaching returns the least bend of parameter j, of the sign that it has, with which its interval reaches an end.
// It reports whether there is one.
func (r *Result) bendReaching(j int, end float64) (bend float64, ok bool) {
	const (
		mostBend = 1e3   // which opens any interval that can be opened
		margin   = 1.001 // keeps an open end open, however another machine rounds
	)
	bends := slices.Clone(r.found.uncertainty.bends)
	sign := math.Copysign(1, bends[j])
	reaches := func(size float64) bool {
		bends[j] = sign * size
		lo, hi := r.withOtherBends(bends).CoefIntervals(matchedLevel)
		if sign < 0 {
			return lo[j] <= end
		}
		return hi[j] >= end
	}
	if !reaches(mostBend) {
		return 0, false
	}
	size := root.Least(reaches, mostBend)
	if math.IsInf(end, 0) {
		size *= margin
	}
	return sign * size, true
}

// withOtherBends returns a result like r that has these bends, which it keeps.
func (r *Result) withOtherBends(bends []float64) *Result {
	found := r.found
	found.uncertainty.bends = bends
	return newResult(found, r.model, r.Names())
}
