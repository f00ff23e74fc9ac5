package infer

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/root"
	"github.com/lsq/lsq/internal/wire"
)

// A Profile holds the profile-likelihood intervals of a fit. The zero value belongs to a fit that did not ask
// for them.
type Profile struct {
	level       float64
	lows, highs []float64
}

// NewProfile finds the intervals of n parameters. It calls end for each end of each interval: that of
// parameter j, on the side given by sign, for the critical value of the level on df degrees of freedom.
func NewProfile(level, df float64, n int, end func(j int, sign, critical float64) float64) Profile {
	return ProfileAt(level, dist.Critical(level, df), n, end)
}

// ProfileAt is [NewProfile] for a given critical value. If that is NaN, so are the ends.
func ProfileAt(level, critical float64, n int, end func(j int, sign, critical float64) float64) Profile {
	if math.IsNaN(critical) {
		return Profile{level: level, lows: NaNs(n), highs: NaNs(n)}
	}
	p := Profile{level: level}
	for j := range n {
		a, b := end(j, -1, critical), end(j, +1, critical)
		if b < a {
			a, b = b, a
		}
		p.lows, p.highs = append(p.lows, a), append(p.highs, b)
	}
	return p
}

// ProfileEnd returns one end of a profile interval: the value of the parameter at which −2·ln L has risen by
// the square of the critical value. It returns the search's bound if there is no such value, and NaN if the
// fits fail. The tolerance of the search is in standard errors, and 0 stands for 1e-10.
//
// rise holds the parameter at a value, fits the other parameters again, and returns by how much −2·ln L has
// risen, or NaN. If the value proves to be inside the interval, keep is called, so that the next fit can
// start from this one.
//
// Such warm starts follow one valley of the likelihood. Each of the restarts is a rise whose fit starts
// elsewhere. If one finds that an end is really inside the interval, the search goes on in its valley.
func ProfileEnd(
	search root.Search, critical float64, keep func(),
	rise func(at float64) float64, restarts ...func(at float64) float64,
) float64 {
	const mostValleys = 10
	search.Tolerance = cmp.Or(search.Tolerance, 1e-10)
	past := max(1e-4, 10*search.Tolerance) // how far beyond an end it is tested, as a share of its distance from the estimate
	clearly := -past                       // a miss below this is inside the interval, beyond the rounding of a fit
	var last float64                       // the latest miss
	miss := func(rise func(float64) float64, at float64) float64 {
		last = math.Sqrt(max(0, rise(at))) - critical // which is nearly linear in the parameter
		if last < 0 {
			keep()
		}
		return last
	}
	estimate := search.From
	search.Miss = -critical
	for range mostValleys {
		end, ok := search.Find(func(at float64) float64 { return miss(rise, at) })
		if !ok {
			return math.NaN()
		}
		if end == search.Bound {
			return end
		}
		// The search may have closed in on a jump, and not on a root. A jump is the true end if a steep curve has
		// reached a row there, but not if the fit after a long stride merely failed to reach its minimum.
		// A fit just past the jump tells the two apart.
		tries := restarts
		if math.Abs(last) > -clearly {
			tries = append([]func(float64) float64{rise}, restarts...)
		}
		beyond := search.Within(end + past*(end-estimate))
		findsInside := func(rise func(float64) float64) bool { return miss(rise, beyond) < clearly }
		if !slices.ContainsFunc(tries, findsInside) {
			return end
		}
		search.From, search.Miss = beyond, last
	}
	return search.Bound // as the valley goes on, further than the fits can follow
}

// Intervals returns copies of the ends of the intervals, or NaN for each of n parameters if the fit has no
// profile.
func (p *Profile) Intervals(n int) (lo, hi []float64) {
	if p.lows == nil && n > 0 {
		return NaNs(n), NaNs(n)
	}
	return slices.Clone(p.lows), slices.Clone(p.highs)
}

// Lines returns a line of a summary for each interval.
func (p *Profile) Lines(names []string) (lines []string) {
	for j, lo := range p.lows {
		lines = append(lines, fmt.Sprintf("%s%% profile interval for %s: %s to %s",
			report.Number(100*p.level), report.Name(names[j]), report.Number(lo), report.Number(p.highs[j])))
	}
	return lines
}

// Code saves or loads the profile of n parameters, as the codec directs.
func (p *Profile) Code(c *wire.Codec, n int) {
	c.Statistics(&p.level)
	if p.level != 0 {
		c.Floats(&p.lows, n)
		c.Floats(&p.highs, n)
	}
}
