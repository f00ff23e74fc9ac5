package robust

import "math"

// An extrapolation speeds up a reweighting that crawls, or whose scale and fit chase each other round.
//
// Two steps in a row, d₁ and d₂, that shrink by the factor ρ would go on to add d₂·ρ/(1 − ρ) more (Aitken).
// That holds only while the same rows are discounted, so a jump may be at most four times the one before.
//
// It measures ρ on the whole vector of residuals. The driver's own extrapolation
// sees only the sizes of the steps, and so cannot tell a crawl from an oscillation.
type extrapolation struct {
	steps    int
	previous []float64 // the residuals after the step before
	first    []float64 // d₁
	lastJump float64   // as a multiple of d₂
}

// observe sees the residuals after each step, and after every third it moves them on.
func (e *extrapolation) observe(p *problem, residuals []float64, scale float64) {
	e.steps++
	switch e.steps % 3 {
	case 1:
		e.previous = append(e.previous[:0], residuals...)
	case 2:
		e.first = e.first[:0]
		for i, r := range residuals {
			e.first = append(e.first, r-e.previous[i])
		}
		copy(e.previous, residuals)
	default:
		e.lastJump = e.jump(e.rate(p, residuals, scale))
		if e.lastJump == 0 {
			return
		}
		for i, r := range residuals {
			residuals[i] += e.lastJump * (r - e.previous[i])
		}
	}
}

// rate returns ρ, which is the slope of d₂ on d₁ by least squares.
func (e *extrapolation) rate(p *problem, residuals []float64, scale float64) float64 {
	const gross = 1e6 // in scales; the change in such an outlier is only its rounding
	var across, along float64
	for i, r := range residuals {
		if math.Abs(r) < gross*scale {
			d := e.first[i] / scale
			across += p.times(i) * d * (r - e.previous[i]) / scale
			along += p.times(i) * d * d
		}
	}
	return across / along
}

// jump returns the multiple of d₂ to add, for steps that shrink at that rate.
func (e *extrapolation) jump(rate float64) float64 {
	const runaway = 1e6 // jumps that have grown to this are feeding on each other, and must begin again
	longest := max(2, 4*e.lastJump)
	if longest > runaway {
		longest = 2
	}
	jump := rate / (1 - rate)
	switch {
	case rate >= 1 || jump > longest:
		return longest
	case math.IsNaN(jump):
		return 0
	}
	return jump
}
