package cluster

import (
	"math"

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
			a.byColumn = zeroed(a.byColumn, u.width())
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

// keptRows are the rows of a small problem, for NeweyWest.
type keptRows struct {
	rows   []Row // without their values
	values []float64
}

func (k *keptRows) add(row *Row) {
	k.rows = append(k.rows, Row{Root: row.Root, Level: row.Level, Loading: row.Loading, Place: row.Place})
	k.values = append(k.values, row.Values...)
}

func (k *keptRows) merge(o *keptRows) {
	k.rows = append(k.rows, o.rows...)
	k.values = append(k.values, o.values...)
}

// columns returns the orthonormal columns of the fit, and of its absorbed levels, in the order of time.
// A row that was left out has zeros.
func (k *keptRows) columns(p *Problem) [][]float64 {
	columns := make([][]float64, p.Width+p.Levels)
	for j := range columns {
		columns[j] = make([]float64, p.Rows)
	}
	for i, row := range k.rows {
		for j, v := range k.values[i*p.Width:][:p.Width] {
			columns[j][row.Place] = v * row.Root
		}
		if p.Levels > 0 {
			columns[p.Width+int(row.Level)][row.Place] = row.Loading
		}
	}
	return columns
}

// refine replaces the moments of each target with those of the overlapping windows. They are exact for one estimate.
// For several, the degrees of freedom are those without H, changed by the ratio by which H changes those of each.
func (k *keptRows) refine(p *Problem, all []Moments) error {
	columns := k.columns(p)
	w := bartlett{span: p.Lag + 1, sums: make([]float64, p.Rows+p.Lag), product: make([]float64, p.Rows)}
	for i, t := range p.Targets {
		if t.Directions == nil {
			continue
		}
		var influences [][]float64
		var mean, withH, withoutH, between float64
		total := make([]float64, p.Rows) // of the squared influences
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
		if t < len(x) {
			sum += x[t]
		}
		if t >= w.span {
			sum -= x[t-w.span]
		}
		w.sums[t] = sum
	}
	sum = 0
	for t, v := range w.sums {
		sum += v
		if i := t + 1 - w.span; i >= 0 {
			x[i] = sum / float64(w.span)
			sum -= w.sums[i]
		}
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
