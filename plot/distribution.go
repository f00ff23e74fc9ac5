package plot

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/option"
)

// A Distribution is a fitted one, such as that of mle.Fit.
type Distribution interface {
	Density(x float64) float64
	CDF(x float64) float64
	Quantile(p float64) float64
}

// Against makes [QQ] draw the values against the quantiles of d, and not those of the normal distribution.
func Against(d Distribution) Option {
	return option.New(option.Against, func(s *option.Set) {
		if d != nil {
			s.Quantile = d.Quantile
		}
	})
}

// Histogram draws the values as bars whose total area is 1, with the density of d. Counts get bars of whole widths.
func Histogram(w io.Writer, values []float64, d Distribution, opts ...Option) (err error) {
	c, err := newChart("Histogram", "x", "density", opts, common)
	if err != nil {
		return err
	}
	defer c.Catch(&err)
	if d == nil || math.IsNaN(d.Quantile(0.5)) {
		return errNoDistribution
	}
	sorted, err := c.sorted(values)
	if err != nil {
		return err
	}
	// Freedman and Diaconis's width, for between 5 and 100 bars.
	n, least, most, median := len(sorted), sorted[0], sorted[len(sorted)-1], d.Quantile(0.5)
	span := cmp.Or(most/2-least/2, math.Abs(least)/2, 0.5)
	bars := math.Ceil(max(5, min(span/(sorted[3*n/4]-sorted[n/4])*math.Cbrt(float64(n)), 100, float64(n))))
	width, counts := span/bars*2, median == math.Floor(median) && d.Density(median+0.5) == 0 && d.CDF(median+0.5) == d.CDF(median) && d.CDF(median) < 1
	if counts {
		width = math.Ceil(width)
		least, bars = math.Floor(least)-0.5, math.Floor((most-math.Floor(least))/width)+1
	}
	var curve []point
	c.y.include(0)
	for k := 0.0; k < bars; k++ {
		c.Poll()
		from, to := least+k*width, least+(k+1)*width
		inside, _ := slices.BinarySearch(sorted, to)
		if k == bars-1 {
			inside = len(sorted)
		}
		height := float64(inside) / float64(n) / width
		sorted, c.bars = sorted[inside:], append(c.bars, point{from, 0}, point{from, height}, point{to, height}, point{to, 0})
		if !dd.Finite(to + height) {
			return fmt.Errorf("%w: the bars are beyond the range of float64; rescale the values", lsq.ErrNotFinite)
		}
		c.x.include(from)
		c.x.include(to)
		c.y.include(height)
		if counts {
			chance := (d.CDF(to) - d.CDF(from)) / width
			curve = append(curve, point{from, chance}, point{to, chance})
		}
	}
	for k := 0; !counts && k <= curveSteps; k++ {
		c.Poll()
		at := c.x.between(float64(k) / curveSteps)
		curve = append(curve, point{at, d.Density(at)})
	}
	c.lines = []line{{points: curve}}
	return c.write(w)
}

var errNoDistribution = fmt.Errorf("%w: the distribution is nil, or is no fit", lsq.ErrShape)

// sorted returns the values that are to be drawn, in order.
func (c *chart) sorted(values []float64) ([]float64, error) {
	for i, v := range values {
		if _, err := c.accepts(&c.y, "the value", i, v); err != nil {
			return nil, err
		}
	}
	sorted := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if len(sorted) == 0 {
		return nil, errNoPoints
	}
	slices.Sort(sorted)
	return sorted, nil
}

// QQ draws the sorted values against the quantiles of the normal distribution, with the line through their
// quartiles. Normal values lie along that line. With [Against], the line is that of equal values.
func QQ(w io.Writer, values []float64, opts ...Option) (err error) {
	c, err := newChart("QQ", "normal quantile", "residual", opts, common|option.Against)
	if err != nil {
		return err
	}
	defer c.Catch(&err)
	quantile, fitted := normalQuantile, c.Has(option.Against)
	if fitted {
		if quantile = c.Quantile; quantile == nil || math.IsNaN(quantile(0.5)) {
			return errNoDistribution
		}
		if !c.Has(option.Labels) {
			c.XLabel, c.YLabel = "fitted quantile", "value"
		}
	}
	c.Given |= option.SkipMissing
	sorted, err := c.sorted(values)
	if err != nil {
		return err
	}
	n, offset := float64(len(sorted)), 0.5 // the positions of R's qqnorm
	if n <= 10 {
		offset = 0.375
	}
	quantiles := make([]float64, len(sorted))
	at := func(i int) float64 {
		c.Poll()
		return quantile((float64(i+1) - offset) / (n + 1 - 2*offset))
	}
	// A quantile can be slow to find, so those that are less than a pixel from their neighbours are interpolated.
	var fill func(lo, hi int, pixel float64)
	fill = func(lo, hi int, pixel float64) {
		if middle := (lo + hi) / 2; middle > lo {
			if quantiles[middle] = quantiles[lo]/2 + quantiles[hi]/2; !(quantiles[hi]-quantiles[lo] < pixel) {
				quantiles[middle] = at(middle)
			}
			fill(lo, middle, pixel)
			fill(middle, hi, pixel)
		}
	}
	last := len(sorted) - 1
	quantiles[0], quantiles[last] = at(0), at(last)
	fill(0, last, (quantiles[last]-quantiles[0])/(2*width))
	if err := c.addPoints(quantiles, sorted); err != nil {
		return err
	}
	quartile := func(p float64) float64 {
		i, part := math.Modf(p * (n - 1))
		return sorted[int(i)]*(1-part) + sorted[min(int(i)+1, last)]*part
	}
	lo, hi := quartile(0.25)/2, quartile(0.75)/2
	var curve []point
	for _, q := range []float64{c.x.least, c.x.most} {
		if fitted {
			curve = append(curve, point{q, q})
		} else {
			curve = append(curve, point{q, lo + hi + (hi-lo)*q/normalQuantile(0.75)})
		}
	}
	c.lines = []line{{points: curve}}
	return c.write(w)
}

func normalQuantile(p float64) float64 { return math.Sqrt2 * math.Erfinv(2*p-1) }
