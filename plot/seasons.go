package plot

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
)

// A trendTrace holds the points at which a trend and its bands are evaluated.
type trendTrace struct {
	points   []point
	seasonal bool

	// For an envelope, the points are a trough and then a peak for each of these x. Otherwise this is nil.
	nodes []float64
}

// traceTrend follows a trend over the x axis. With seasons, it keeps the lowest and the highest value in each
// of a bounded number of steps. So no peak is missed, and the size of the picture does not depend on the span.
func (c *chart) traceTrend(curve trendCurve, watch check.Watch) (trendTrace, error) {
	const (
		leastCycle     = 5   // pixels, below which the cycles of a season run together
		leastRipple    = 32  // pixels, below which a longer season would only make an envelope ragged
		samplesPerWave = 16  // which miss at most 1 − cos(π/16), or 2%, of a wave's amplitude
		mostSamples    = 400 // in a step, to bound the time
	)
	harmonics := curve.fit.Solution().Model.Seasons()
	if len(harmonics) == 0 {
		points, err := c.evaluate(curve, c.x, watch)
		return trendTrace{points: points}, err
	}

	length := c.x.most - c.x.least
	pixel := length / width
	shortestWave := math.Inf(1)
	var longestPeriod, finePeriod float64 // of all the seasons, and of those that are too fine to follow
	for _, term := range harmonics {      // which come shortest period first
		period := term.Harmonic.Period / 1e9
		shortestWave = min(shortestWave, period/float64(term.Harmonic.Multiple))
		longestPeriod = max(longestPeriod, period)
		if period < leastCycle*pixel || finePeriod > 0 && period < leastRipple*pixel {
			finePeriod = max(finePeriod, period)
		}
	}
	steps, window := width, pixel // the window is the time that is searched at each step
	if finePeriod > 0 {
		steps = curveSteps
		window = min(max(length/curveSteps, finePeriod), longestPeriod)
	}
	samples := int(min(1+samplesPerWave*window/shortestWave, mostSamples))

	trace := trendTrace{seasonal: true}
	for k := range steps + 1 {
		if err := watch.Err(); err != nil {
			return trendTrace{}, err
		}
		x := c.x.valueAt(float64(k) / float64(steps))
		trough, peak := extremesAbout(curve, x, window, samples)
		switch {
		case finePeriod > 0:
			trace.nodes = append(trace.nodes, x)
			trace.points = append(trace.points, trough, peak)
		case trough.x < peak.x:
			trace.points = append(trace.points, trough, peak)
		default:
			trace.points = append(trace.points, peak, trough)
		}
	}
	if finePeriod == 0 {
		trace.points = slices.Compact(trace.points)
	}
	return trace, nil
}

// extremesAbout returns the lowest and the highest of some even samples of a curve, in a window whose middle is x.
func extremesAbout(curve Curve, x, window float64, samples int) (lowest, highest point) {
	for k := range samples {
		at := x + window*((float64(k)+0.5)/float64(samples)-0.5)
		p := point{at, curve.At(at)}
		if k == 0 || p.y < lowest.y {
			lowest = p
		}
		if k == 0 || p.y > highest.y {
			highest = p
		}
	}
	return lowest, highest
}

// line returns the line to draw for the trace, given the bands at its points.
func (t trendTrace) line(mean, prediction band) line {
	if t.nodes == nil {
		return line{points: t.points, mean: mean, prediction: prediction, thin: t.seasonal}
	}
	swing := t.envelope(band{t.points, t.points})
	gap := []point{{t.nodes[0], math.NaN()}}
	return line{
		points:     slices.Concat(swing.lower, gap, swing.upper),
		swing:      swing,
		mean:       t.envelope(mean),
		prediction: t.envelope(prediction),
		thin:       true,
	}
}

// envelope returns the band that runs from the lower edge of b at each trough to its upper edge at each peak.
func (t trendTrace) envelope(b band) (outer band) {
	if b.lower == nil {
		return band{}
	}
	for k, x := range t.nodes {
		outer.lower = append(outer.lower, point{x, b.lower[2*k].y})
		outer.upper = append(outer.upper, point{x, b.upper[2*k+1].y})
	}
	return outer
}
