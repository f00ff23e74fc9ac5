package plot

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
)

// A Distribution is a fitted one, such as that of mle.Fit.
type Distribution interface {
	Density(x float64) float64
	CDF(x float64) float64
	Quantile(p float64) float64
}

var errNoDistribution = fmt.Errorf("%w: the distribution is nil, or is no fit", lsq.ErrShape)

// Histogram draws the values as bars whose total area is 1, with the density of d. A distribution of counts gets bars of whole widths.
//
// It takes [lsq.Counts], and Between of package mle, whose ranges are then the bars. They must not overlap. A range
// with an open end is drawn dashed, and as wide as its neighbour. With [LogX] the density is that of log₁₀ x, and a range from 0 is open.
func Histogram(w io.Writer, values []float64, d Distribution, opts ...Option) (err error) {
	c, err := newChart("Histogram", "x", "density", opts, common|option.LogX|option.Counts|option.Between)
	if err != nil {
		return err
	}
	defer c.Limits.Watch.Catch(&err)
	if d == nil || math.IsNaN(d.Quantile(0.5)) {
		return errNoDistribution
	}
	if c.x.log && !c.Has(option.Labels) {
		c.YLabel = "density per decade"
	}
	h := histogram{chart: c, Distribution: d, discrete: isDiscrete(d)}
	buckets, err := h.read(values)
	if err != nil {
		return err
	}
	if c.Has(option.Between) {
		buckets, err = h.close(buckets)
	} else {
		buckets = h.group(buckets)
	}
	if err == nil {
		err = h.addBars(buckets)
	}
	if err != nil {
		return err
	}
	return c.write(w)
}

// isDiscrete reports whether d is a distribution of whole numbers.
func isDiscrete(d Distribution) bool {
	median := d.Quantile(0.5)
	return median == math.Floor(median) && d.Density(median+0.5) == 0 && d.CDF(median+0.5) == d.CDF(median) && d.CDF(median) < 1
}

// A histogram is a chart of a sample beside a distribution.
type histogram struct {
	*chart
	Distribution Distribution
	discrete     bool
	total        float64 // the number of observations
}

// A bucket is the observations from one value to another. For a single value the two are equal.
type bucket struct {
	from, to, count float64
	open            bool // one end is only where its bar stops
}

// read returns a bucket for each distinct value or range, in order.
func (h *histogram) read(values []float64) (buckets []bucket, err error) {
	if err := h.Set.Rows.CheckLengths(len(values)); err != nil {
		return nil, err
	}
	for i, v := range values {
		b := bucket{from: v, to: v, count: 1}
		if h.Has(option.Counts) {
			b.count = float64(h.Rows.Counts[i])
		}
		if h.Has(option.Between) {
			b.to = h.Censoring.Ends[i]
		}
		drawn, err := h.accepts(i, b)
		if err != nil {
			return nil, err
		}
		if drawn {
			buckets = append(buckets, b)
			h.total += b.count
		}
	}
	if h.total == 0 {
		return nil, errNoPoints
	}
	slices.SortFunc(buckets, func(a, b bucket) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) })
	distinct := buckets[:1]
	for _, b := range buckets[1:] {
		if last := &distinct[len(distinct)-1]; last.from == b.from && last.to == b.to {
			last.count += b.count
		} else {
			distinct = append(distinct, b)
		}
	}
	return distinct, nil
}

// accepts reports whether the bucket of one of the caller's rows is to be drawn. An empty range is, and a value that was never seen is not.
func (h *histogram) accepts(row int, b bucket) (bool, error) {
	seen, err := b.count > 0, rows.ByCounts.Check(row, b.count)
	switch {
	case err != nil || !seen && !h.Has(option.Between):
		return false, err
	case !h.Has(option.Between) || math.IsNaN(b.from):
		return h.chart.accepts(&h.x, "the value", row, b.from)
	case math.IsNaN(b.to):
		return h.chart.accepts(&h.x, "the upper end", row, b.to)
	case b.to < b.from || b.to == b.from && !h.discrete:
		return false, check.Domain("the upper end", row, b.to, "above the lower one, to make a bar")
	case h.x.log && b.to <= 0 && !(h.discrete && b.to == 0):
		return false, check.Domain("the upper end", row, b.to, "positive, for a logarithmic axis")
	}
	return true, nil
}

// close turns the caller's ranges into bars with two ends.
func (h *histogram) close(buckets []bucket) ([]bucket, error) {
	least, most := h.Distribution.Quantile(0), h.Distribution.Quantile(1)
	for k := range buckets {
		b := &buckets[k]
		if math.IsInf(b.from, -1) && least < b.to || h.discrete && b.from < least {
			b.from = least
		}
		if math.IsInf(b.to, 1) && most > b.from {
			b.to = most
		}
		if h.discrete {
			b.from, b.to = math.Ceil(b.from)-0.5, math.Floor(b.to)+0.5
		}
		if k > 0 && b.from < buckets[k-1].to {
			return nil, fmt.Errorf("%w: two ranges overlap, at %v", lsq.ErrDomain, b.from)
		}
		b.open = !dd.Finite(h.width(*b))
	}
	closed := slices.DeleteFunc(slices.Clone(buckets), func(b bucket) bool { return b.open })
	if len(closed) == 0 {
		return nil, fmt.Errorf("%w: every range is open, so no bar has a width", lsq.ErrDomain)
	}
	if b := &buckets[0]; b.open {
		b.from = h.unscaled(h.scaled(b.to) - h.width(closed[0]))
	}
	if b := &buckets[len(buckets)-1]; b.open {
		b.to = h.unscaled(h.scaled(b.from) + h.width(closed[len(closed)-1]))
	}
	return buckets, nil
}

// scaled returns x on the scale in which areas are measured, and unscaled is its inverse.
func (h *histogram) scaled(x float64) float64 {
	if h.x.log {
		return math.Log10(x)
	}
	return x
}

func (h *histogram) unscaled(v float64) float64 {
	if h.x.log {
		return math.Pow(10, v)
	}
	return v
}

func (h *histogram) width(b bucket) float64 { return h.scaled(b.to) - h.scaled(b.from) }

// group puts single values into between 5 and 100 bars, of Freedman and Diaconis's width.
func (h *histogram) group(values []bucket) (bars []bucket) {
	quantile := func(p float64) float64 {
		k := 0
		for passed := values[0].count; passed <= p*h.total; passed += values[k].count {
			k++
		}
		return h.scaled(values[k].from)
	}
	least, most := values[0].from, values[len(values)-1].from
	if h.discrete {
		least, most = math.Floor(least)-0.5, math.Floor(most)+0.5
	}
	start := h.scaled(least)
	halfSpan := cmp.Or(h.scaled(most)/2-start/2, math.Abs(start)/2, 0.5)
	count := math.Ceil(max(5, min(halfSpan/(quantile(0.75)-quantile(0.25))*math.Cbrt(h.total), 100, h.total)))
	step := halfSpan / count * 2
	if h.discrete && !h.x.log {
		step = math.Ceil(step)
	}
	for k, from := 1.0, least; len(values) > 0; k++ {
		bar := bucket{from: from, to: h.unscaled(start + k*step)}
		if h.discrete {
			bar.to = math.Floor(bar.to) + 0.5
		}
		if bar.to <= bar.from && k < count {
			continue
		}
		for len(values) > 0 && (values[0].from < bar.to || k >= count) {
			bar.count += values[0].count
			values = values[1:]
		}
		bars, from = append(bars, bar), bar.to
	}
	return bars
}

// addBars draws the buckets, and the density: as a step over each bar for counts, and otherwise as a curve.
func (h *histogram) addBars(buckets []bucket) error {
	var curve []point
	h.y.include(0)
	for _, b := range buckets {
		h.Limits.Watch.Poll()
		height := b.count / h.total / h.width(b)
		if !dd.Finite(b.from+height) || !dd.Finite(b.to) {
			return fmt.Errorf("%w: the bars are beyond the range of float64; rescale the values", lsq.ErrNotFinite)
		}
		outline := []point{{b.from, 0}, {b.from, height}, {b.to, height}, {b.to, 0}}
		if b.open {
			h.openBars = append(h.openBars, outline)
		} else {
			h.bars = append(h.bars, outline...)
		}
		h.x.include(b.from)
		h.x.include(b.to)
		h.y.include(height)
		if h.discrete && !b.open {
			chance := (h.Distribution.CDF(b.to) - h.Distribution.CDF(b.from)) / h.width(b)
			curve = append(curve, point{b.from, chance}, point{b.to, chance})
		}
	}
	for k := 0; !h.discrete && k <= curveSteps; k++ {
		h.Limits.Watch.Poll()
		x := h.x.between(float64(k) / curveSteps)
		density := h.Distribution.Density(x)
		if h.x.log {
			density *= x * math.Ln10
		}
		curve = append(curve, point{x, density})
	}
	h.lines = []line{{points: curve}}
	return nil
}
