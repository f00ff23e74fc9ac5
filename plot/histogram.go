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
	"github.com/lsq/lsq/internal/rows"
)

// A Distribution is a fitted one, such as that of mle.Fit.
type Distribution interface {
	Density(x float64) float64
	CDF(x float64) float64
	Quantile(p float64) float64
}

// checkDistribution requires d to be a fitted distribution.
func checkDistribution(d Distribution) error {
	if d == nil || math.IsNaN(d.Quantile(0.5)) {
		return fmt.Errorf("%w: the distribution is nil, or is no fit", lsq.ErrShape)
	}
	return nil
}

// isDiscrete reports whether d is a distribution of whole numbers.
func isDiscrete(d Distribution) bool {
	median := d.Quantile(0.5)
	if median != math.Floor(median) {
		return false
	}
	gapAbove := d.Density(median+0.5) == 0 && d.CDF(median+0.5) == d.CDF(median)
	return gapAbove && d.CDF(median) < 1
}

// Histogram draws the values as bars whose total area is 1, with the density of d.
// A distribution of counts gets bars of whole widths.
//
// It takes [lsq.Counts], and Between of package mle, whose ranges are then the bars. They must not overlap. A range
// with an open end is drawn dashed, and as wide as its neighbour. With [LogX] the density is that of log₁₀ x, and a
// range from 0 is open.
func Histogram(w io.Writer, values []float64, d Distribution, opts ...Option) error {
	set, err := parse(opts, histogramOptions, "Histogram")
	if err != nil {
		return err
	}
	if err := checkDistribution(d); err != nil {
		return err
	}
	usual := labels{"x", "density"}
	if set.logX {
		usual.y = "density per decade"
	}
	h := histogram{chart: newChart(set, usual), distribution: d, discrete: isDiscrete(d)}
	buckets, err := h.read(values, set.upper, &set.choice)
	if err != nil {
		return err
	}
	if set.upper == nil {
		buckets = h.bin(buckets)
	} else if err := h.closeRanges(buckets); err != nil {
		return err
	}
	if err := h.addBars(buckets); err != nil {
		return err
	}
	var fitted line
	if h.discrete {
		fitted.points, err = h.steps(buckets, set.watch)
	} else {
		fitted.points, err = h.densityCurve(set.watch)
	}
	if err != nil {
		return err
	}
	h.chart.lines = []line{fitted}
	return h.chart.write(w)
}

// A histogram fills a chart with a sample's bars and a distribution's density.
type histogram struct {
	chart        *chart
	distribution Distribution
	discrete     bool
}

// A bucket is the observations from one value to another. For a single value the two are equal.
type bucket struct {
	from, to, count float64
	open            bool // one end is only where its bar stops
}

// totalCount returns the number of observations in the buckets.
func totalCount(buckets []bucket) (total float64) {
	for _, b := range buckets {
		total += b.count
	}
	return total
}

// read returns a bucket for each distinct value, in order, or for each distinct range if upper is not nil.
// An empty range is kept, and a value that was never seen is not.
func (h *histogram) read(values, upper []float64, choice *rows.Choice) ([]bucket, error) {
	if err := choice.CheckLengths(len(values)); err != nil {
		return nil, err
	}
	var buckets []bucket
	for i, v := range values {
		b := bucket{from: v, to: v, count: choice.TimesSeen(i)}
		if err := rows.ByCounts.Check(i, b.count); err != nil {
			return nil, err
		}
		var drawn bool
		var err error
		if upper != nil {
			b.to = upper[i]
			drawn, err = h.acceptsRange(i, b, choice.SkipMissing)
		} else if b.count > 0 {
			drawn, err = h.chart.x.accepts("the value", i, v, choice.SkipMissing)
		}
		if err != nil {
			return nil, err
		}
		if drawn {
			buckets = append(buckets, b)
		}
	}
	if totalCount(buckets) == 0 {
		return nil, errNoPoints
	}
	return mergeEqual(buckets), nil
}

// acceptsRange reports whether the range of one of the caller's rows is to be drawn.
func (h *histogram) acceptsRange(row int, b bucket, skipMissing bool) (bool, error) {
	x := &h.chart.x
	switch {
	case math.IsNaN(b.from):
		return x.accepts("the value", row, b.from, skipMissing)
	case math.IsNaN(b.to):
		return x.accepts("the upper end", row, b.to, skipMissing)
	case b.to < b.from || b.to == b.from && !h.discrete:
		return false, check.Domain("the upper end", row, b.to, "above the lower one, to make a bar")
	case x.log && b.to <= 0 && !(h.discrete && b.to == 0): // the bar of a count of 0 reaches to ½
		return false, check.Domain("the upper end", row, b.to, "positive, for a logarithmic axis")
	}
	return true, nil
}

// mergeEqual sorts some buckets in place, and merges those with equal ends.
func mergeEqual(buckets []bucket) []bucket {
	slices.SortFunc(buckets, func(a, b bucket) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to))
	})
	distinct := buckets[:1]
	for _, b := range buckets[1:] {
		if last := &distinct[len(distinct)-1]; last.from == b.from && last.to == b.to {
			last.count += b.count
		} else {
			distinct = append(distinct, b)
		}
	}
	return distinct
}

// closeRanges gives each of the caller's ranges the two ends of its bar. An infinite end
// becomes that of the distribution. If it is still infinite, the bar is as wide as its neighbour.
func (h *histogram) closeRanges(buckets []bucket) error {
	least, most := h.distribution.Quantile(0), h.distribution.Quantile(1)
	var closed []bucket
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
			return fmt.Errorf("%w: two ranges overlap, at %v", lsq.ErrDomain, b.from)
		}
		b.open = !dd.Finite(h.width(*b))
		if !b.open {
			closed = append(closed, *b)
		}
	}
	if len(closed) == 0 {
		return fmt.Errorf("%w: every range is open, so no bar has a width", lsq.ErrDomain)
	}
	if first := &buckets[0]; first.open {
		first.from = h.unscaled(h.scaled(first.to) - h.width(closed[0]))
	}
	if last := &buckets[len(buckets)-1]; last.open {
		last.to = h.unscaled(h.scaled(last.from) + h.width(closed[len(closed)-1]))
	}
	return nil
}

// scaled returns x on the scale in which areas are measured.
func (h *histogram) scaled(x float64) float64 {
	if h.chart.x.log {
		return math.Log10(x)
	}
	return x
}

// unscaled returns the x whose scaled value is v.
func (h *histogram) unscaled(v float64) float64 {
	if h.chart.x.log {
		return math.Pow(10, v)
	}
	return v
}

// width returns the width of a bar, on the scale in which areas are measured.
func (h *histogram) width(b bucket) float64 { return h.scaled(b.to) - h.scaled(b.from) }

// bin puts single values into between 5 and 100 bars, of Freedman and Diaconis's width: 2·IQR/∛n.
func (h *histogram) bin(values []bucket) (bars []bucket) {
	const minBars, maxBars = 5, 100
	total := totalCount(values)
	quantile := func(p float64) float64 {
		k := 0
		for passed := values[0].count; passed <= p*total; passed += values[k].count {
			k++
		}
		return h.scaled(values[k].from)
	}
	least, most := values[0].from, values[len(values)-1].from
	if h.discrete {
		least, most = math.Floor(least)-0.5, math.Floor(most)+0.5
	}
	start := h.scaled(least)
	halfSpan := cmp.Or(h.scaled(most)/2-start/2, math.Abs(start)/2, 0.5) // half, which cannot overflow
	ideal := halfSpan / (quantile(0.75) - quantile(0.25)) * math.Cbrt(total)
	count := math.Ceil(max(minBars, min(ideal, maxBars, total)))
	step := halfSpan / count * 2
	if h.discrete && !h.chart.x.log {
		step = math.Ceil(step)
	}

	from := least
	for k := 1.0; len(values) > 0; k++ {
		bar := bucket{from: from, to: h.unscaled(start + k*step)}
		if h.discrete {
			bar.to = math.Floor(bar.to) + 0.5
		}
		isLast := k >= count
		if bar.to <= bar.from && !isLast {
			continue
		}
		for len(values) > 0 && (values[0].from < bar.to || isLast) {
			bar.count += values[0].count
			values = values[1:]
		}
		bars = append(bars, bar)
		from = bar.to
	}
	return bars
}

// addBars gives the chart a bar for each bucket, whose area is its share of the observations.
func (h *histogram) addBars(buckets []bucket) error {
	c := h.chart
	total := totalCount(buckets)
	c.y.include(0)
	for _, b := range buckets {
		height := b.count / total / h.width(b)
		if !dd.Finite(b.from+height) || !dd.Finite(b.to) {
			return fmt.Errorf("%w: the bars are beyond the range of float64; rescale the values", lsq.ErrNotFinite)
		}
		outline := []point{{b.from, 0}, {b.from, height}, {b.to, height}, {b.to, 0}}
		if b.open {
			c.openBars = append(c.openBars, outline)
		} else {
			c.bars = append(c.bars, outline...)
		}
		c.x.include(b.from)
		c.x.include(b.to)
		c.y.include(height)
	}
	return nil
}

// steps returns the fitted line for counts: over each bar, the height that the distribution expects of it.
// An open bar holds the whole of its tail, and so does its step.
func (h *histogram) steps(buckets []bucket, watch check.Watch) (points []point, err error) {
	for k, b := range buckets {
		if err := watch.Err(); err != nil {
			return nil, err
		}
		below, upTo := h.distribution.CDF(b.from), h.distribution.CDF(b.to)
		if b.open && k == 0 {
			below = 0
		} else if b.open {
			upTo = 1
		}
		height := (upTo - below) / h.width(b)
		points = append(points, point{b.from, height}, point{b.to, height})
	}
	return points, nil
}

// densityCurve returns the fitted line for a continuous distribution, over the whole x axis.
func (h *histogram) densityCurve(watch check.Watch) (points []point, err error) {
	for k := range curveSteps + 1 {
		if err := watch.Err(); err != nil {
			return nil, err
		}
		x := h.chart.x.valueAt(float64(k) / curveSteps)
		density := h.distribution.Density(x)
		if h.chart.x.log {
			density *= x * math.Ln10
		}
		points = append(points, point{x, density})
	}
	return points, nil
}
