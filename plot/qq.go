package plot

import (
	"io"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
)

// QQ draws the sorted values against the quantiles of the normal distribution, with the line through their
// quartiles. Normal values lie along that line. With [Against], the line is that of equal values.
//
// It also takes Censored, of package mle. A censored value is not drawn, but raises the ranks of the values above it.
func QQ(w io.Writer, values []float64, opts ...Option) error {
	set, err := parse(opts, qqOptions, "QQ")
	if err != nil {
		return err
	}
	quantile := normalQuantile
	usual := labels{"normal quantile", "residual"}
	if set.against != nil {
		d := *set.against
		if err := checkDistribution(d); err != nil {
			return err
		}
		quantile = d.Quantile
		usual = labels{"fitted quantile", "value"}
	}
	if err := set.choice.CheckLengths(len(values)); err != nil {
		return err
	}
	sorted, positions, err := plottingPositions(values, set.running)
	if err != nil {
		return err
	}
	quantiles, err := quantilesAt(positions, quantile, set.watch)
	if err != nil {
		return err
	}
	c := newChart(set, usual)
	if err := c.setPoints(quantiles, sorted, skipMissing); err != nil {
		return err
	}
	reference := func(q float64) float64 { return q }
	if set.against == nil {
		reference = quartileLine(quantiles, sorted, slices.Contains(set.running, true))
	}
	c.lines = []line{{points: []point{{c.x.least, reference(c.x.least)}, {c.x.most, reference(c.x.most)}}}}
	return c.write(w)
}

// quartileLine returns the line through the quartiles of the points of a normal Q-Q plot.
func quartileLine(quantiles, sorted []float64, censored bool) func(q float64) float64 {
	from, to := normalQuantile(0.25), normalQuantile(0.75)
	if censored { // the points then have other quartiles than the distribution
		from, to = interpolate(quantiles, 0.25), interpolate(quantiles, 0.75)
	}
	lo, hi := interpolate(sorted, 0.25), interpolate(sorted, 0.75)
	return func(q float64) float64 { return lo/2 + hi/2 + (hi/2-lo/2)*((2*q-from-to)/(to-from)) }
}

// plottingPositions returns the values that are not censored, in order, and the share
// of the distribution that lies below each. running is nil if no value is censored.
//
// The shares are those of R's qqnorm, for Johnson's adjusted ranks: a censored value
// could have come in any later place, so it spreads its own rank evenly over those.
func plottingPositions(values []float64, running []bool) (sorted, positions []float64, err error) {
	var censored []float64
	for i, v := range values {
		switch {
		case math.IsNaN(v): // a missing value is left out
		case math.IsInf(v, 0):
			return nil, nil, check.NotFinite("the value", i, v)
		case running != nil && running[i]:
			censored = append(censored, v)
		default:
			sorted = append(sorted, v)
		}
	}
	if len(sorted) == 0 {
		return nil, nil, errNoPoints
	}
	slices.Sort(sorted)
	slices.Sort(censored)
	n := float64(len(sorted) + len(censored))
	offset := 0.5
	if n <= 10 {
		offset = 0.375
	}
	rank := 0.0
	for i, v := range sorted {
		censoredBelow, _ := slices.BinarySearch(censored, v)
		atRisk := n - float64(i+censoredBelow) // this value and those above it
		rank += (n + 1 - rank) / (atRisk + 1)
		positions = append(positions, (rank-offset)/(n+1-2*offset))
	}
	return sorted, positions, nil
}

// quantilesAt returns the quantile at each position. One can be slow to find,
// so those that are less than half a pixel from their neighbours are interpolated.
func quantilesAt(positions []float64, quantile func(p float64) float64, watch check.Watch) ([]float64, error) {
	quantiles := make([]float64, len(positions))
	last := len(positions) - 1
	quantiles[0], quantiles[last] = quantile(positions[0]), quantile(positions[last])
	halfPixel := (quantiles[last] - quantiles[0]) / (2 * width)
	var fillBetween func(lo, hi int) error
	fillBetween = func(lo, hi int) error {
		middle := (lo + hi) / 2
		if middle == lo {
			return nil
		}
		if quantiles[hi]-quantiles[lo] < halfPixel {
			quantiles[middle] = quantiles[lo]/2 + quantiles[hi]/2
		} else {
			if err := watch.Err(); err != nil {
				return err
			}
			quantiles[middle] = quantile(positions[middle])
		}
		if err := fillBetween(lo, middle); err != nil {
			return err
		}
		return fillBetween(middle, hi)
	}
	return quantiles, fillBetween(0, last)
}

// interpolate returns the quantile p of some sorted values.
func interpolate(sorted []float64, p float64) float64 {
	last := len(sorted) - 1
	i, part := math.Modf(p * float64(last))
	return sorted[int(i)]*(1-part) + sorted[min(int(i)+1, last)]*part
}

func normalQuantile(p float64) float64 { return math.Sqrt2 * math.Erfinv(2*p-1) }
