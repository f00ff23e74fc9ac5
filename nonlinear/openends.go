package nonlinear

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/root"
)

// A bend is measured at the minimum, and so is only a guide to a distant end of an interval. Where the bends would leave
// an end open, this file follows the profiles themselves, and sets each bend so that its end is the profile's.

// matchedLevel is the level at which an end is matched to that of the profile, and of which a summary speaks.
const matchedLevel = 0.95

// matchTolerance is how nearly an end is matched, in standard errors. Each further digit would cost more fits.
const matchTolerance = 1e-4

// withTrueEnds returns r, or if an interval of r is open, a result whose bends are matched to the profiles.
// An open interval whose profile cannot be followed becomes NaN. traceOf says how to follow each parameter.
func (p *problem) withTrueEnds(r *Result, traceOf func(r *Result, j int) trace) *Result {
	bends := r.found.uncertainty.bends
	if !slices.ContainsFunc(bends, func(bend float64) bool { return math.Abs(bend) >= leastBend }) {
		return r
	}
	lo, hi := r.CoefIntervals(matchedLevel)
	isOpen := func(j int) bool { return math.IsInf(hi[j]-lo[j], 1) }
	anyOpen := false
	for j := range bends {
		anyOpen = anyOpen || isOpen(j)
	}
	if !anyOpen {
		return r
	}

	critical := dist.Critical(matchedLevel, r.found.errorDF())
	matched := slices.Clone(bends)
	for j, bend := range bends {
		if bend == 0 || math.IsNaN(hi[j]-lo[j]) {
			continue
		}
		t := traceOf(r, j)
		t.tolerance = matchTolerance
		end := t.end(math.Copysign(1, bend), critical)
		if reaching, ok := r.bendReaching(j, end); ok {
			matched[j] = reaching
		} else if isOpen(j) {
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
