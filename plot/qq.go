package plot

import (
	"io"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/option"
)

// Against makes [QQ] draw the values against the quantiles of d, and not those of the normal distribution.
func Against(d Distribution) Option {
	return option.New(option.Against, func(s *option.Set) {
		if d != nil {
			s.Quantile = d.Quantile
		}
	})
}

// QQ draws the sorted values against the quantiles of the normal distribution, with the line through their
// quartiles. Normal values lie along that line. With [Against], the line is that of equal values.
//
// It also takes Censored, of package mle. A censored value is not drawn, but raises the ranks of the values above it.
func QQ(w io.Writer, values []float64, opts ...Option) (err error) {
	c, err := newChart("QQ", "normal quantile", "residual", opts, common|option.Against|option.Censored)
	if err != nil {
		return err
	}
	defer c.Limits.Watch.Catch(&err)
	quantile, fitted := normalQuantile, c.Has(option.Against)
	if fitted {
		quantile = c.Quantile
		if quantile == nil || math.IsNaN(quantile(0.5)) {
			return errNoDistribution
		}
		if !c.Has(option.Labels) {
			c.XLabel, c.YLabel = "fitted quantile", "value"
		}
	}
	c.Given |= option.SkipMissing
	sorted, positions, err := c.plottingPositions(values)
	if err != nil {
		return err
	}
	quantiles := c.quantilesAt(positions, quantile)
	c.Given &^= option.Censored // whose list is for the caller's rows, and not for the points
	c.Rows.Lists = nil
	if err := c.addPoints(quantiles, sorted); err != nil {
		return err
	}

	reference := func(q float64) float64 { return q }
	if !fitted {
		from, to := normalQuantile(0.25), normalQuantile(0.75)
		if slices.Contains(c.Censoring.Running, true) { // the points then have other quartiles than the distribution
			from, to = interpolate(quantiles, 0.25), interpolate(quantiles, 0.75)
		}
		lo, hi := interpolate(sorted, 0.25), interpolate(sorted, 0.75)
		reference = func(q float64) float64 { return lo/2 + hi/2 + (hi/2-lo/2)*((2*q-from-to)/(to-from)) }
	}
	c.lines = []line{{points: []point{{c.x.least, reference(c.x.least)}, {c.x.most, reference(c.x.most)}}}}
	return c.write(w)
}

// plottingPositions returns the values that are not censored, in order, and the share of the distribution that lies below each.
//
// The shares are those of R's qqnorm, for Johnson's adjusted ranks: a censored value
// could have come in any later place, so it spreads its own rank evenly over those.
func (c *chart) plottingPositions(values []float64) (sorted, positions []float64, err error) {
	if err := c.Set.Rows.CheckLengths(len(values)); err != nil {
		return nil, nil, err
	}
	var censored []float64
	for i, v := range values {
		switch drawn, err := c.accepts(&c.y, "the value", i, v); {
		case err != nil:
			return nil, nil, err
		case drawn && c.Has(option.Censored) && c.Censoring.Running[i]:
			censored = append(censored, v)
		case drawn:
			sorted = append(sorted, v)
		}
	}
	if len(sorted) == 0 {
		return nil, nil, errNoPoints
	}
	slices.Sort(sorted)
	slices.Sort(censored)
	n, offset := float64(len(sorted)+len(censored)), 0.5
	if n <= 10 {
		offset = 0.375
	}
	rank := 0.0
	for i, v := range sorted {
		passed, _ := slices.BinarySearch(censored, v)
		left := n - float64(i+passed) // this value and those above it
		rank += (n + 1 - rank) / (left + 1)
		positions = append(positions, (rank-offset)/(n+1-2*offset))
	}
	return sorted, positions, nil
}

// quantilesAt returns the quantile at each position. One can be slow to find,
// so those that are less than a pixel from their neighbours are interpolated.
func (c *chart) quantilesAt(positions []float64, quantile func(p float64) float64) []float64 {
	quantiles, last := make([]float64, len(positions)), len(positions)-1
	at := func(i int) float64 {
		c.Limits.Watch.Poll()
		return quantile(positions[i])
	}
	quantiles[0], quantiles[last] = at(0), at(last)
	pixel := (quantiles[last] - quantiles[0]) / (2 * width)
	var fill func(lo, hi int)
	fill = func(lo, hi int) {
		middle := (lo + hi) / 2
		switch {
		case middle == lo:
			return
		case quantiles[hi]-quantiles[lo] < pixel:
			quantiles[middle] = quantiles[lo]/2 + quantiles[hi]/2
		default:
			quantiles[middle] = at(middle)
		}
		fill(lo, middle)
		fill(middle, hi)
	}
	fill(0, last)
	return quantiles
}

// interpolate returns the quantile p of some sorted values.
func interpolate(sorted []float64, p float64) float64 {
	last := len(sorted) - 1
	i, part := math.Modf(p * float64(last))
	return sorted[int(i)]*(1-part) + sorted[min(int(i)+1, last)]*part
}

func normalQuantile(p float64) float64 { return math.Sqrt2 * math.Erfinv(2*p-1) }
