package robust

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/order"
	"github.com/lsq/lsq/internal/parallel"
)

// approach comes near the minimum from inside the limits on the pulls, by
// Mehrotra's predictor and corrector (the Frisch-Newton method of Portnoy and
// Koenker). It leaves the residuals and pulls there. It need not arrive: the
// vertices finish from anywhere, only more slowly.
func (g *program) approach() error {
	t := g.newInterior()
	coef := slices.Clone(g.fit.Own())
	for round := 0; t != nil && round < 50 && t.gap > 1e-3*t.start/float64(len(g.rows)); round++ {
		if t.direction(0, false) == nil {
			break
		}
		hoped := t.sum(func(rows []int) (gap float64) {
			for _, i := range rows {
				k := t.moved(i)
				gap += k.over*k.below + k.under*k.above
			}
			return gap
		})
		stride := t.direction(math.Pow(hoped/t.gap, 3)*t.gap/float64(2*len(g.rows)), true)
		if stride == nil {
			break
		}
		t.gap = t.sum(func(rows []int) (gap float64) {
			for _, i := range rows {
				k := t.moved(i)
				t.rows[i].point, gap = k, gap+k.over*k.below+k.under*k.above
				g.residuals[i], g.pulls[i] = (k.over-k.under)*t.scale, g.tau-k.below/(k.above+k.below)
			}
			return gap
		})
		for j, d := range stride {
			coef[j] += t.primal * d * t.scale
		}
		if err := g.step(usualSteps, coef, g.loss); err != nil {
			return err
		}
	}
	return nil
}

// An interior point has every slack positive. At the minimum, over·below and under·above are 0.
type interior struct {
	*program
	rows         []slacks
	scale        float64 // the unit of the residuals
	gap, start   float64 // which bounds how far the loss is above its minimum, now and in the unit of the residuals
	primal, dual float64 // how much of the direction keeps the slacks positive
}

type point struct {
	over, under  float64 // r = over − under
	above, below float64 // how far the pull is above its lower limit, and below its upper
}

type slacks struct {
	point
	dOver, dUnder, dPull float64
}

func (t *interior) moved(i int) point {
	k := &t.rows[i]
	return point{k.over + t.primal*k.dOver, k.under + t.primal*k.dUnder, k.above + t.dual*k.dPull, k.below - t.dual*k.dPull}
}

// each runs f on fixed chunks of the rows, and returns its two values for each.
func (t *interior) each(f func(rows []int) (a, b float64)) (as, bs []float64) {
	chunks := slices.Collect(slices.Chunk(t.program.rows, 1<<13))
	as, bs = make([]float64, len(chunks)), make([]float64, len(chunks))
	parallel.Each(len(chunks), 1, t.Options.Limits.Workers, f, func(f func([]int) (a, b float64), from, to int) {
		for k := from; k < to; k++ {
			t.Options.Limits.Watch.Poll()
			as[k], bs[k] = f(chunks[k])
		}
	})
	return as, bs
}

func (t *interior) sum(f func(rows []int) float64) (total float64) {
	parts, _ := t.each(func(rows []int) (float64, float64) { return f(rows), 0 })
	for _, part := range parts {
		total += part
	}
	return total
}

// newInterior returns nil if least squares fits exactly.
func (g *program) newInterior() *interior {
	t := &interior{program: g, rows: make([]slacks, len(g.y))}
	// The unit is the mean size, short of the largest few, which may be outliers or the sums of a reduction.
	sizes := g.sizes()
	most := order.Nth(sizes, len(sizes)-1-min(len(sizes)/4, 2+len(sizes)/100))
	most = cmp.Or(most, slices.Max(sizes))
	for _, size := range sizes {
		t.scale += min(size, most) / float64(len(sizes))
	}
	if t.scale == 0 {
		return nil
	}
	for _, i := range g.rows {
		r := g.residuals[i] / t.scale
		k := point{max(r, 0) + 0.5, max(-r, 0) + 0.5, (1 - g.tau) * g.unit[i], g.tau * g.unit[i]}
		t.rows[i].point, t.gap = k, t.gap+k.over*k.below+k.under*k.above
		t.start += g.unit[i]
	}
	return t
}

// direction finds Newton's step towards products of target, and returns that in
// the coefficients, or nil if the weights have grown too far apart for it.
// With corrected set, it allows for the second-order terms of the last direction.
func (t *interior) direction(target float64, corrected bool) []float64 {
	t.each(func(rows []int) (_, _ float64) {
		for _, i := range rows {
			k := &t.rows[i]
			if !corrected {
				k.dPull = 0
			}
			perBelow, perAbove := 1/k.below, 1/k.above
			k.dOver, k.dUnder = (target+k.dOver*k.dPull)*perBelow-k.over, (target-k.dUnder*k.dPull)*perAbove-k.under
			t.z[i], t.w[i] = k.dUnder-k.dOver, 1/(k.over*perBelow+k.under*perAbove)
		}
		return 0, 0
	})
	if t.probe(t.z) != nil {
		return nil
	}
	const share = 0.9995 // of the way to the nearest limit
	primals, duals := t.each(func(rows []int) (primal, dual float64) {
		primal, dual = 1/share, 1/share
		for _, i := range rows {
			k := &t.rows[i]
			k.dPull = t.w[i] * t.misses[i]
			if t.w[i] == 0 || math.IsNaN(k.dPull) {
				return 0, 0
			}
			k.dOver, k.dUnder = k.dOver+k.over*k.dPull/k.below, k.dUnder-k.under*k.dPull/k.above
			primal = room(room(primal, k.over, k.dOver), k.under, k.dUnder)
			dual = room(room(dual, k.above, k.dPull), k.below, -k.dPull)
		}
		return primal, dual
	})
	t.primal, t.dual = share*slices.Min(primals), share*slices.Min(duals)
	if t.dual == 0 {
		return nil
	}
	return t.trial.Own()
}

// room shortens a length, if that much of the change would make the slack negative.
func room(length, slack, change float64) float64 {
	if slack+length*change < 0 {
		return -slack / change
	}
	return length
}
