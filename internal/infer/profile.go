package infer

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/root"
	"github.com/lsq/lsq/internal/wire"
)

// A Profile is the profile-likelihood intervals of a fit. The zero one is that of a fit that did not ask for them.
type Profile struct {
	level       float64
	lows, highs []float64
}

// NewProfile finds those of n parameters. end returns that of parameter j on one side, for a critical value on df degrees of freedom.
func NewProfile(level, df float64, n int, end func(j int, sign, critical float64) float64) Profile {
	p, critical := Profile{level: level}, dist.Critical(level, df)
	for j := range n {
		a, b := end(j, -1, critical), end(j, +1, critical)
		if b < a {
			a, b = b, a
		}
		p.lows, p.highs = append(p.lows, a), append(p.highs, b)
	}
	return p
}

// ProfileEnd returns where the rise is the square of the critical value, or the search's bound if it never is, or NaN if the fits fail.
// rise holds the parameter at a value, fits the others again, and returns by how much −2·ln L has risen, or NaN.
// If the value proves to be inside the interval, keep is called, so that the next fit can begin there.
//
// Those fits follow one valley. Each rival is a rise that begins elsewhere, and if one finds an end to be inside, the search goes on in its valley.
func ProfileEnd(search root.Search, critical float64, keep func(), rise func(at float64) float64, rivals ...func(at float64) float64) float64 {
	const (
		mostValleys = 10
		clearly     = -1e-4 // a miss below this is inside the interval, beyond the rounding of a fit
		past        = 1e-4  // how far beyond an end it is tested, as a share of its distance from the estimate
	)
	var last float64
	miss := func(rise func(float64) float64, at float64) float64 {
		last = math.Sqrt(max(0, rise(at))) - critical // which is nearly linear in the parameter
		if last < 0 {
			keep()
		}
		return last
	}
	estimate := search.From
	search.Miss, search.Tolerance = -critical, 1e-10
	for range mostValleys {
		end, ok := search.Find(func(at float64) float64 { return miss(rise, at) })
		if !ok {
			return math.NaN()
		}
		if end == search.Bound {
			return end
		}
		// The search may have closed in on a jump, and not on a root. That is the end if a steep curve has reached a row
		// there, but not if a long stride's fit only fell short. A fit just past the jump tells the two apart.
		tries := rivals
		if math.Abs(last) > -clearly {
			tries = append([]func(float64) float64{rise}, rivals...)
		}
		beyond := search.Within(end + past*(end-estimate))
		if !slices.ContainsFunc(tries, func(rise func(float64) float64) bool { return miss(rise, beyond) < clearly }) {
			return end
		}
		search.From, search.Miss = beyond, last
	}
	return search.Bound // as the valley goes on, further than the fits can follow
}

// Intervals returns copies of the ends, or NaN for that many parameters if there are none.
func (p *Profile) Intervals(n int) (lo, hi []float64) {
	if p.lows == nil && n > 0 {
		return nans(n), nans(n)
	}
	return slices.Clone(p.lows), slices.Clone(p.highs)
}

// Lines returns those of a summary.
func (p *Profile) Lines(names []string) (lines []string) {
	for j, lo := range p.lows {
		lines = append(lines, fmt.Sprintf("%s%% profile interval for %s: %s to %s", report.Number(100*p.level), report.Name(names[j]), report.Number(lo), report.Number(p.highs[j])))
	}
	return lines
}

// Code describes the saved form, for n parameters.
func (p *Profile) Code(c *wire.Codec, n int) {
	if c.Statistics(&p.level); p.level != 0 {
		c.Floats(&p.lows, n)
		c.Floats(&p.highs, n)
	}
}
