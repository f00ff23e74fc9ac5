package cluster

import (
	"math"

	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// Newey and West's variance is rᵀAr, where A_ij = eᵢ·eⱼ·K_ij and K holds Bartlett's weights. It makes no adjustment for
// leverage, so it is too small on average. Its mean is tr(A(I − H)), and its variance is twice tr((A(I − H))²).

// leaveUnadjusted takes a run of lag + 1 rows as a cluster whose gain is 1. Newey and West's variance is the average of
// such clustered variances over the places where the runs could start, and so is a little steadier than any one of them.
// Of H, only the estimate's own direction is allowed for, as the small-sample factor makes up for the rest.
func (a *Accumulator) leaveUnadjusted() {
	u := &a.unit
	trace := 0.0
	for i := range u.rows {
		h := u.leverage(i)
		trace += h
		if len(u.levels) > 0 {
			h += float64(u.loadings[i] * u.loadings[i])
		}
		if 1-h < leastSpare {
			a.byColumn = gram.Zeroed(a.byColumn, u.width())
			u.spread(a.byColumn, 1, i)
			a.addUnseen(a.byColumn[:len(u.active)])
		}
	}
	a.sumInfluences(trace)
	for j, own := range a.own {
		share := own
		if j == a.problem.count {
			share /= float64(a.problem.Width)
		}
		a.projected[j] = float64(own * share)
		a.own[j] = max(0, own-a.projected[j])
	}
}

// lagWork returns about how many multiplications the exact moments take, for a fit with that many columns of its own,
// and that many in all.
func lagWork(rows, width, all float64) float64 {
	const directions, filter = 3, 40 // for each coefficient at most; the cost of applying K to a value
	return directions * width * rows * all * (all + filter)
}

// A series is the orthonormal columns of a small problem, and then those of its absorbed levels, in the order of time.
// A row that is left out has zeros. All the accumulators write to one series, as no two rows have the same place.
type series [][]float64

func newSeries(s Shape) series {
	columns := make(series, s.Width+s.Levels)
	for j := range columns {
		columns[j] = make([]float64, s.Rows)
	}
	return columns
}

func (columns series) add(row *Row) {
	for j, v := range row.Values {
		columns[j][row.Place] = v * row.Root
	}
	if levels := columns[len(row.Values):]; len(levels) > 0 {
		levels[row.Level][row.Place] = row.Loading
	}
}

// refine replaces the moments of each target with those of the overlapping windows. They are exact for one estimate.
// For several, the degrees of freedom are those without H, changed by the ratio by which H changes those of each.
func (columns series) refine(p *Problem, all []Moments) error {
	w := bartlett{span: p.Lag + 1, sums: make([]float64, p.Rows+p.Lag), product: make([]float64, p.Rows)}
	total := make([]float64, p.Rows) // of the squared influences
	for i, t := range p.Targets {
		if t.Directions == nil {
			continue
		}
		var influences [][]float64
		var mean, withH, withoutH, between float64
		clear(total)
		for _, direction := range t.Directions {
			if err := p.Watch.Err(); err != nil {
				return err
			}
			e := make([]float64, p.Rows)
			for j, c := range direction {
				kernel.AddScaled(e, c, columns[j])
			}
			addSquares(total, 1, e)
			for _, other := range influences {
				between += float64(2 * w.squareOf(e, other))
			}
			influences = append(influences, e)
			plain := w.squareOf(e, e)
			trace, change := w.project(e, columns)
			mean += trace
			withoutH += plain
			withH += (plain + change) / (trace * trace)
		}
		q := float64(t.Size)
		all[i] = Moments{DF: math.NaN(), Mean: mean / q * p.Factor}
		if df := q * (q + 1) / (w.square(total) + withoutH + between) * withoutH / withH; all[i].Mean > leastSpare {
			all[i].DF = 1 // which also serves if rounding has swamped the variance
			if df > 1 {
				all[i].DF = df
			}
		}
	}
	return nil
}

// A bartlett applies the weights K_ij = 1 − |i − j|/span, in time that does not depend on the span.
type bartlett struct {
	span          int
	sums, product []float64
}

// project returns tr(A(I − H)) for the influence e, and what H adds to tr(A²) to make tr((A(I − H))²).
func (w *bartlett) project(e []float64, columns [][]float64) (trace, change float64) {
	trace = squares(e)
	image := w.product
	for j, column := range columns {
		kernel.Times(image, e, column)
		w.smooth(image)
		kernel.Times(image, image, e)
		own := kernel.Inner(image, column)
		trace -= own
		change += float64(own*own) - float64(2*squares(image))
		for _, other := range columns[:j] {
			entry := kernel.Inner(image, other)
			change += float64(2 * entry * entry)
		}
	}
	return trace, change
}

// smooth replaces x with K·x, which is a moving sum of its moving sums.
func (w *bartlett) smooth(x []float64) {
	sum := 0.0
	for t := range w.sums {
		change := 0.0 // is found apart, so that the sum waits for only one addition
		if t < len(x) {
			change = x[t]
		}
		if t >= w.span {
			change -= x[t-w.span]
		}
		sum += change
		w.sums[t] = sum
	}
	sum = 0
	for _, v := range w.sums[:w.span-1] {
		sum += v
	}
	step, leaving := 1/float64(w.span), 0.0
	for i, entering := range w.sums[w.span-1:] {
		sum += entering - leaving
		x[i] = sum * step
		leaving = w.sums[i]
	}
}

// squareOf returns [bartlett.square] of the products a[i]·b[i].
func (w *bartlett) squareOf(a, b []float64) float64 {
	kernel.Times(w.product, a, b)
	return w.square(w.product)
}

// square returns Σ K_ij²·xᵢ·xⱼ. It keeps the sums of xⱼ, xⱼ·K_ij and xⱼ·K_ij² over the rows before i. Their rounding
// errors grow as the square of the number of spans, which a small problem limits.
func (w *bartlett) square(x []float64) (sum float64) {
	step := 1 / float64(w.span)
	var plain, weighted, squared float64
	for i, v := range x {
		sum += float64(v * (v + squared + squared))
		plain += v
		weighted += v
		fall := float64(step * plain)
		squared += v - float64(step*(weighted+weighted-fall))
		weighted -= fall
		if j := i + 1 - w.span; j >= 0 { // whose weight is now 0
			plain -= x[j]
		}
	}
	return sum
}
