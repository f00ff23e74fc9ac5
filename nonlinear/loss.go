package nonlinear

import "math"

// A loss is the function ρ of a residual whose sum a fit minimises. The zero value is r².
//
// A robust loss is turned into least squares, by replacing each residual with ±√ρ(r).
type loss struct {
	constant float64 // c, beyond which a residual is discounted
	cauchy   bool    // and otherwise Huber's
}

func (l loss) robust() bool { return l.constant > 0 }

// repeated returns the loss of a row that was seen n times, as a function of its weighted residual √n·r.
// Both losses have n·ρ(r; c) = ρ(√n·r; √n·c), so only the constant changes.
func (l loss) repeated(rootTimes float64) loss {
	l.constant = min(l.constant*rootTimes, math.MaxFloat64)
	return l
}

// lossOf returns the loss of row i.
func (p *problem) lossOf(i int) loss { return p.loss.repeated(p.data.rootTimes(i)) }

// at returns ±√ρ(r), the derivative of that root, and ρ″(r)/2. The loss must be robust.
func (l loss) at(r float64) (root, slope, curvature float64) {
	const (
		tiny = 1e-9  // below which ln(1 + z²) rounds to z²
		huge = 1e100 // above which 1 + z² is z², and its products could overflow
	)
	c := l.constant
	z := math.Abs(r) / c
	switch {
	case z < tiny || z <= 1 && !l.cauchy:
		return r, 1, 1
	case !l.cauchy:
		root = math.Sqrt(2*z - 1)
		return math.Copysign(c*root, r), 1 / root, 0
	case z > huge:
		root = math.Sqrt(2 * math.Log(z))
		return math.Copysign(c*root, r), 1 / (z * root), 0
	}
	root = math.Sqrt(math.Log1p(z * z))
	total := 1 + z*z
	return math.Copysign(c*root, r), z / (total * root), (2/total - 1) / total
}
