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

// bracket is for a scale and a fit that never settle together. At a fixed scale the reweighting only goes downhill, and ends at a fit
// that has its own scale. It finds where those two agree by false position (the Illinois method), and reports whether it has.
func (m *reweighting) bracket(scale float64) (found bool, err error) {
	excess := func(scale float64) float64 {
		m.scale = scale
		for steps, change := 0, 1.0; err == nil && change > 1e-14 && steps < 600; steps++ {
			if change, err = m.reweigh(); err == nil {
				err = m.step(usualIterations, m.fit.Own(), m.total)
			}
		}
		return m.residualScale()/scale - 1
	}
	a, atA := scale, excess(scale)
	b, atB := a, atA
	for stride := 0.01; err == nil && atA*atB > 0; stride *= 2 {
		if a, atA, b = b, atB, b*math.Exp(math.Copysign(stride, atB)); stride > 3 {
			return false, nil
		}
		atB = excess(b)
	}
	for rounds := 0; err == nil && math.Abs(atB) > 1e-13 && rounds < 60; rounds++ {
		c := b - atB*(b-a)/(atB-atA)
		atC := excess(c)
		if atA /= 2; atC*atB < 0 {
			a, atA = b, atB
		}
		b, atB = c, atC
	}
	return math.Abs(atB) < 1e-11, err
}
