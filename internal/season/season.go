// Package season chooses the harmonics of a trend's seasons, and follows the shape that they add up to.
//
// [Choose] first asks of each period how many harmonics the samples' phases can support. It sums the normal equations
// of all those once, and keeps as many of each period's as repay their columns. A [Shape] finds where the fitted
// seasons, on top of a slower curve, first reach a limit.
package season

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/rows"
)

const (
	mostPeriods   = 8  // far above any use
	mostHarmonics = 48 // of each period: a day's then has a wave of half an hour, and a week's of three and a half
)

// Choose returns the harmonics that a trend of the samples should have for these periods, shortest period first.
// The sample must be open, and must take its rows again afterwards.
func Choose(s *rows.Sample, t []time.Time, y []float64, periods []time.Duration) (model.Terms, error) {
	if len(periods) == 0 {
		return nil, nil
	}
	periods = slices.Sorted(slices.Values(periods))
	if err := checkPeriods(periods); err != nil {
		return nil, err
	}
	if err := s.TakeTimes(nil, t, y); err != nil {
		return nil, err
	}
	counts, err := supportedCounts(s, periods)
	if err != nil {
		return nil, err
	}
	var candidates model.Terms
	for k, period := range periods {
		for multiple := 1; multiple <= counts[k]; multiple++ {
			candidates = append(candidates, model.HarmonicTerms(Name(period), float64(period), multiple)...)
		}
	}
	if err := s.TakeTimes(candidates, t, y); err != nil {
		return nil, err
	}
	equations, err := s.NormalEquations(model.Demands{})
	if err != nil {
		return nil, err
	}

	var chosen model.Terms
	gains := gainsOf(&equations.Sums)
	for k, count := range counts {
		if math.IsNaN(gains[0]) {
			return nil, fmt.Errorf("%w: these samples cannot tell the season of %s from the line and the other seasons",
				check.ErrSingular, Name(periods[k]))
		}
		for h, gain := range gains[:bestCount(gains[:count])] {
			if !math.IsNaN(gain) {
				chosen = append(chosen, candidates[2*h], candidates[2*h+1])
			}
		}
		gains, candidates = gains[count:], candidates[2*count:]
	}
	return chosen, nil
}

// checkPeriods requires periods that are in order to be positive, distinct and few.
func checkPeriods(periods []time.Duration) error {
	if periods[0] <= 0 {
		return fmt.Errorf("%w: a period of Seasons is %v, and must be positive", check.ErrDomain, periods[0])
	}
	if len(periods) > mostPeriods {
		return fmt.Errorf("%w: Seasons has %d periods, and may have %d", check.ErrTooLarge, len(periods), mostPeriods)
	}
	for k, period := range periods[1:] {
		if period == periods[k] {
			return fmt.Errorf("%w: Seasons has the period %s twice", check.ErrDomain, Name(period))
		}
	}
	return nil
}

// Name returns a duration as text, without the minutes and seconds if they are 0.
func Name(d time.Duration) string {
	name := d.String()
	if d >= time.Minute && d%time.Minute == 0 {
		name = strings.TrimSuffix(name, "0s")
	}
	if d >= time.Hour && d%time.Hour == 0 {
		name = strings.TrimSuffix(name, "0m")
	}
	return name
}

// gainsOf returns, for each pair of a sine and a cosine in the sums of a trend, by how many σ² it lowers the RSS
// of the columns before it. σ² comes from the fit of them all. The gain is NaN for a pair that those columns already
// explain for the most part, as a day's first harmonic does a week's seventh, and such a pair is left out.
func gainsOf(sums *gram.Sums) (gains []float64) {
	const (
		leastOwnShare = 0.1   // of a column's sum of squares; this is empirical
		leastRSS      = 1e-13 // of y's sum of squares, below which the RSS is the rounding of this elimination
	)
	y := sums.Y()
	left := make([][]float64, y+1) // the upper triangle of the sums, less what the columns so far explain
	for j := range left {
		left[j] = make([]float64, y+1)
		for k := j; k <= y; k++ {
			left[j][k] = sums.At(j, k).Hi
		}
	}
	fitted := 0.0
	eliminate := func(j int) (gain float64) {
		for k := j + 1; k <= y; k++ {
			kernel.AddScaled(left[k][k:], -left[j][k]/left[j][j], left[j][k:])
		}
		fitted++
		return left[j][y] * left[j][y] / left[j][j]
	}
	eliminate(gram.Ones)
	eliminate(gram.LineX)
	for sine := model.FirstSeason; sine < y; sine += 2 {
		cosine := sine + 1
		ownSine := left[sine][sine]
		ownCosine := left[cosine][cosine] - left[sine][cosine]*left[sine][cosine]/ownSine
		gain := math.NaN()
		if ownSine > leastOwnShare*sums.Square(sine) && ownCosine > leastOwnShare*sums.Square(cosine) {
			gain = eliminate(sine) + eliminate(cosine)
		}
		gains = append(gains, gain)
	}
	variance := max(left[y][y], leastRSS*sums.Square(y), math.SmallestNonzeroFloat64*sums.Count) / (sums.Count - fitted)
	for h := range gains {
		gains[h] /= variance
	}
	return gains
}

// bestCount returns how many of a period's first harmonics have the greatest total gain, less a charge for each.
func bestCount(gains []float64) int {
	// Mallows's Cp charges 4 for two columns, and so takes a harmonic of pure noise one time in four. This takes one
	// in twelve, and leaves out less of a faint shape than Schwarz's criterion would.
	const charge = 6

	best, total, bestTotal := 1, 0.0, 0.0
	for h := 1; h < len(gains); h++ {
		if math.IsNaN(gains[h]) {
			continue
		}
		total += gains[h] - charge
		if total > bestTotal {
			best, bestTotal = h+1, total
		}
	}
	return best
}
