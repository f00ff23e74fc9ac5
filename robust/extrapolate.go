package robust

import "math"

// An extrapolation hurries a reweighting that crawls, or whose scale and fit chase each other round.
//
// Two steps in a row, d₁ and d₂, that shrink by the factor ρ would go on to add d₂·ρ/(1 − ρ) more (Aitken).
// That holds only while the same rows are discounted, so a jump may be at most four times the one before.
type extrapolation struct {
	start, first []float64 // the residuals before d₁, and d₁
	phase        int
	longest      float64
	scale        float64 // when vanishing last looked
}

// take sees the residuals after each step, and after every third moves them on.
func (e *extrapolation) take(residuals []float64, scale float64) {
	e.phase++
	switch e.phase % 3 {
	case 1:
		e.start = append(e.start[:0], residuals...)
	case 2:
		e.first = e.first[:0]
		for i, r := range residuals {
			e.first, e.start[i] = append(e.first, r-e.start[i]), r
		}
	default:
		var across, along float64
		for i, r := range residuals {
			if math.Abs(r) < 1e6*scale { // a gross outlier's change is its rounding
				d := e.first[i] / scale
				across, along = across+d*(r-e.start[i])/scale, along+d*d
			}
		}
		rho, limit := across/along, max(2, 4*e.longest)
		jump := rho / (1 - rho)
		if rho >= 1 || jump > limit {
			jump = limit
		}
		e.longest = 0
		if !math.IsNaN(jump) {
			e.longest = jump
			for i, r := range residuals {
				residuals[i] += jump * (r - e.start[i])
			}
		}
	}
}

// vanishing reports whether the scale has fallen since the last look.
func (e *extrapolation) vanishing(scale float64) bool {
	before := e.scale
	e.scale = scale
	return before == 0 || scale < before*(1-1e-9)
}
