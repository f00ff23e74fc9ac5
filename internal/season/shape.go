package season

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/root"
)

// A Shape is the sum of a trend's seasons, as a function of the nanoseconds since some start. The zero value is flat.
type Shape struct {
	waves []wave
	top   float64 // no value is higher
}

// A wave is amplitude·sin(2π·multiple·d/period + phase), at d nanoseconds after the start.
type wave struct {
	period, multiple float64
	amplitude, phase float64
}

// length returns the nanoseconds after which the wave repeats.
func (w wave) length() float64 { return w.period / w.multiple }

// NewShape returns the shape Σ coef[k]·harmonics[k], from the given Unix nanoseconds on.
func NewShape(harmonics model.Terms, coef []float64, start dd.Num) Shape {
	var s Shape
	for k, term := range harmonics {
		h := term.Harmonic
		if k == 0 || h.Multiple != harmonics[k-1].Harmonic.Multiple || h.Period != harmonics[k-1].Harmonic.Period {
			s.waves = append(s.waves, wave{period: h.Period, multiple: float64(h.Multiple)})
		}
		phase := 2 * math.Pi * float64(h.Multiple) * model.PhaseOf(start, h.Period).Offset / h.Period
		if h.Cosine {
			phase += math.Pi / 2
		}
		w := &s.waves[len(s.waves)-1] // waves of one length add as complex numbers do
		w.amplitude, w.phase = cmplx.Polar(cmplx.Rect(w.amplitude, w.phase) + cmplx.Rect(coef[k], phase))
	}

	// The waves whose periods divide the longest repeat together, so one period shows their highest value.
	for left := slices.Clone(s.waves); len(left) > 0; {
		period := slices.MaxFunc(left, func(a, b wave) int { return cmp.Compare(a.period, b.period) }).period
		var together Shape
		left = slices.DeleteFunc(left, func(w wave) bool {
			const mostWaves = 1 << 12 // in that period, above which they are searched apart
			repeats := w.period == period || math.Mod(period, w.period) == 0 && period/w.length() < mostWaves
			if repeats {
				together.waves = append(together.waves, w)
			}
			return repeats
		})
		s.top += together.highest(period)
	}
	return s
}

// at returns the shape's value and slope, at d nanoseconds after the start.
func (s *Shape) at(d float64) (value, slope float64) {
	period, turns := 0.0, 0.0
	for _, w := range s.waves {
		if w.period != period {
			period = w.period
			turns = model.PhaseOf(dd.Of(d), period).Offset / period
		}
		sin, cos := math.Sincos(2*math.Pi*w.multiple*turns + w.phase)
		value += w.amplitude * sin
		slope += w.amplitude * cos * (2 * math.Pi / w.length())
	}
	return value, slope
}

// limits returns the length of the shortest wave, and a bound on the size of the shape's second derivative.
func (s *Shape) limits() (shortest, bend float64) {
	shortest = math.Inf(1)
	for _, w := range s.waves {
		shortest = min(shortest, w.length())
		rate := 2 * math.Pi / w.length()
		bend += w.amplitude * rate * rate
	}
	return shortest, bend
}

// highest returns the highest value of a shape that repeats with the period. It samples each wave several times,
// and climbs each peak that the bound on the bend does not rule out.
func (s *Shape) highest(period float64) float64 {
	const samplesPerWave = 8
	shortest, bend := s.limits()
	step := shortest / samplesPerWave
	values, slopes := make([]float64, int(period/step)+3), []float64(nil)
	for k := range values {
		var slope float64
		values[k], slope = s.at(float64(k) * step)
		slopes = append(slopes, slope)
	}
	slopeAt := func(d float64) float64 {
		_, slope := s.at(d)
		return slope
	}
	highest := slices.Max(values)
	for k := 1; k < len(values); k++ {
		mayBeHigher := max(values[k-1], values[k])+bend*step*step/8 > highest
		if slopes[k-1] > 0 && slopes[k] <= 0 && mayBeHigher {
			peak, _ := s.at(root.Bisect(slopeAt, float64(k-1)*step, float64(k)*step))
			highest = max(highest, peak)
		}
	}
	return highest
}

// A Course is what lies under a shape: a line with any margin about it, less the limit that is watched.
type Course struct {
	At    func(d float64) float64 // at d nanoseconds after the start
	Slope float64                 // of the line, which is nearly all that the course changes by within a wave
	Scale float64                 // the nanoseconds within which the margin may change its direction
	End   float64                 // the last d that is of interest
}

// FirstRise returns the least d, from 0 to the end, at which the course plus the shape is 0 or more, or +Inf if there
// is none. It skips ahead to where the shape's highest value would be enough, and follows the shape from there.
// A peak that only touches 0 counts, to about ten digits of the shape.
func (s *Shape) FirstRise(c Course) (float64, error) {
	const (
		mostSteps = 1 << 20 // which takes a few tenths of a second
		leastStep = 1e-6    // of the shortest wave
	)
	sum := func(d float64) float64 {
		value, _ := s.at(d)
		return c.At(d) + value
	}
	shortest, bend := s.limits()
	least := leastStep * shortest
	touch := bend * least * least / 2 // the most that the shape falls from a peak in the least step
	d := 0.0
	for range mostSteps {
		d = c.firstAbove(-s.top, d)
		if d > c.End || bend == 0 {
			return d, nil
		}
		value, slope := s.at(d)
		shortfall := -(c.At(d) + value)
		if shortfall <= 0 {
			return d, nil
		}

		// The sum stays below −shortfall + slope·h + bend·h²/2, so it cannot reach 0 before that parabola does.
		slope += c.Slope
		safe := (math.Sqrt(slope*slope+2*bend*shortfall) - slope) / bend
		next := max(d+safe, d+least, math.Nextafter(d, math.Inf(1)))
		if sum(next) >= 0 {
			return root.Bisect(sum, d, next), nil
		}
		if shortfall <= touch {
			return d, nil
		}
		d = next
	}
	return 0, fmt.Errorf("%w: the limit is reached only when the peaks of the seasons coincide, which is too rare to find",
		check.ErrNoConvergence)
}

// firstAbove returns the least d, from the given one to the end, at which the course is at the level or above it, or
// +Inf if there is none.
func (c *Course) firstAbove(level, from float64) float64 {
	const growth = 1.1 // of the steps
	excess := func(d float64) float64 { return c.At(d) - level }
	if excess(from) >= 0 {
		return from
	}
	for step := max(c.Scale, 1); from < c.End; step *= growth {
		next := min(from+step, c.End)
		if excess(next) >= 0 {
			d := root.Bisect(excess, from, next)
			if excess(d) < 0 {
				d = math.Nextafter(d, next)
			}
			return d
		}
		from = next
	}
	return math.Inf(1)
}
