package root

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
)

// GoldenSection goes downhill from a point to a local minimum of a costly function, and returns the place of that
// minimum. It uses no derivatives, so the minimum may be at a kink. The first stride is positive, and the result is
// within about 1e-9 of that stride of the minimum, or within rounding.
//
// The search only compares values. improves reports whether the function is lower at x than at the best point so far,
// and if it is, x becomes the best point. So the caller can keep whatever it computed there, and can refuse an x that is
// out of bounds. An error from improves ends the search, and is returned with the best point.
func GoldenSection(from, stride float64, improves func(x float64) (bool, error)) (float64, error) {
	const (
		mostSections = 200  // enough to narrow the bracket by 1e41
		precision    = 1e-9 // as a share of the first stride
	)
	b := bracket{best: from, lo: from - stride, hi: from + stride}
	if err := b.widen(&b.hi, &b.lo, stride, improves); err != nil {
		return b.best, err
	}
	if err := b.widen(&b.lo, &b.hi, -stride, improves); err != nil {
		return b.best, err
	}
	for range mostSections {
		rounding := max(8*dd.U*math.Abs(b.best), 2e-300)
		if !(b.hi-b.lo > max(stride*precision, rounding)) {
			break
		}
		if err := b.section(improves); err != nil {
			return b.best, err
		}
	}
	return b.best, nil
}

// Lowest returns a point between a and b near which f is least. The function must have only one valley there.
func Lowest(f func(float64) float64, a, b float64) float64 {
	middle := a/2 + b/2
	least := f(middle)
	x, _ := GoldenSection(middle, math.Abs(b/2-a/2), func(x float64) (bool, error) {
		if x <= min(a, b) || x >= max(a, b) {
			return false, nil
		}
		v := f(x)
		if !(v < least) {
			return false, nil
		}
		least = v
		return true, nil
	})
	return x
}

// A bracket is the best point so far, between two that are no better.
type bracket struct{ lo, best, hi float64 }

// widen moves the bracket towards the end that is ahead, in strides that double, for as long as that end improves.
func (b *bracket) widen(ahead, behind *float64, stride float64, improves func(float64) (bool, error)) error {
	const mostDoublings = 60
	for range mostDoublings {
		better, err := improves(*ahead)
		if err != nil || !better {
			return err
		}
		*behind = b.best
		b.best = *ahead
		stride *= 2
		*ahead += stride
	}
	return nil
}

// section tries the point that divides the longer side of the bracket in the golden ratio, and narrows the bracket.
func (b *bracket) section(improves func(float64) (bool, error)) error {
	far, near := &b.hi, &b.lo
	if b.best-b.lo > b.hi-b.best {
		far, near = near, far
	}
	next := b.best + (*far-b.best)/(math.Phi*math.Phi)
	better, err := improves(next)
	switch {
	case err != nil:
		return err
	case better:
		*near = b.best
		b.best = next
	default:
		*far = next
	}
	return nil
}
