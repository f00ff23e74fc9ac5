package orthogonal

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
)

// descend goes down the exact χ² from the slope b to a local minimum, which may be the vertical. It takes Newton's
// steps while each is under half the one before. Otherwise it bisects if it has a bracket, and goes to the next slope
// of the grid if it has none. From a minimum of the scan, three passes are usually enough.
func (k *york) descend(b float64, pivot point, grid []float64) (profile, error) {
	const mostBisections = 200

	lo, hi := math.Inf(-1), math.Inf(1)
	previous := math.Inf(1)
	crossed := false // the search has gone through the vertical
	for range len(grid) + mostBisections {
		p, err := k.profileAt(b, pivot)
		if err != nil {
			return p, err
		}
		pivot = p.pivotAfter(0)
		if p.isStationary() {
			return k.settle(p)
		}
		rightwards := p.descent > 0
		if rightwards {
			lo = b
		} else {
			hi = b
		}
		if p.isVertical() && rightwards == (b > 0) {
			if crossed {
				return p, nil
			}
			crossed = true
			b = -b
			lo, hi = math.Inf(-1), math.Inf(1)
			continue
		}

		next := lo/2 + hi/2
		limit := hi - lo
		if math.IsInf(limit, 0) {
			next = nextOnGrid(grid, b, rightwards)
			limit = math.Abs(next - b)
		}
		if step := p.step(); step != 0 && math.Abs(step) < min(limit, previous/2) {
			next = b + step
			pivot = p.pivotAfter(step)
		}
		if next == lo || next == hi { // no float64 lies between them
			return k.settle(p)
		}
		previous = math.Abs(next - b)
		b = next
	}
	return profile{}, fmt.Errorf("%w: the search for York's slope did not settle", check.ErrNoConvergence)
}

// nextOnGrid returns the nearest slope of the grid on one side of b. There must be one.
func nextOnGrid(grid []float64, b float64, rightwards bool) float64 {
	i, found := slices.BinarySearch(grid, b)
	switch {
	case !rightwards:
		i--
	case found:
		i++
	}
	return grid[i]
}

// tolerance is the relative change in a line that alters its standard errors by less than their 13th digit.
// The line itself has twice the digits, as it takes one more Newton step.
const tolerance = 0x1p-45

// isStationary reports whether Newton's step is too short to matter, or is within the rounding error of the descent.
func (p profile) isStationary() bool {
	if !(p.curvature > 0) || p.isVertical() {
		return false
	}
	return math.Abs(p.step()) <= tolerance*math.Abs(p.slope) || math.Abs(p.descent) <= p.rounding()
}

// rounding bounds the rounding error of the descent, which is a sum of the products of two lists with these lengths.
func (p profile) rounding() float64 {
	return 8 * dd.U * math.Sqrt(max(0, p.chiSquare)) * math.Sqrt(p.information)
}

// settle returns a minimum whose pivot is on its line, as the adjusted x need it to be.
func (k *york) settle(p profile) (profile, error) {
	if math.Abs(p.meanResidual) <= tolerance*math.Abs(p.slope) {
		return p, nil
	}
	return k.profileAt(p.slope, p.pivotAfter(0))
}
