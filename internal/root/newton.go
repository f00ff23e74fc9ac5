package root

import "math"

// A Bracket is an interval that holds the root of a function whose derivative is known.
type Bracket struct {
	Lo, Hi    float64
	Tolerance float64 // of the last step, relative to 1 + |x|
}

// Newton returns the root by Newton's method, beginning at x. It bisects instead whenever a step would leave the
// bracket, or is not under half the one before. The root is the last point at which it called f.
//
// f returns Newton's step from a point, which may be NaN, and whether the root lies above that point.
func (b Bracket) Newton(x float64, f func(x float64) (step float64, above bool, err error)) (float64, error) {
	const narrowest = 1e-15 // a few units in the last place
	previous := math.Inf(1)
	for {
		step, above, err := f(x)
		if err != nil {
			return x, err
		}
		if above {
			b.Lo = x
		} else {
			b.Hi = x
		}
		open := b.Hi-b.Lo > narrowest*math.Abs(x)
		if !open || math.Abs(step) < b.Tolerance*(1+math.Abs(x)) {
			return x, nil
		}
		useful := b.Lo < x+step && x+step < b.Hi && math.Abs(step) < previous/2
		if !useful {
			step = b.Lo/2 + b.Hi/2 - x
		}
		x += step
		previous = math.Abs(step)
	}
}
