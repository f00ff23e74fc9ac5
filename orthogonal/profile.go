package orthogonal

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/rows"
)

// For a line of slope b through a pivot, a point at x and y from the pivot has
//
//	the weight      w = 1/(vy + b²·vx)
//	the residual    r = y − b·x
//	the adjusted x  X = w·(vy·x + b·vx·y), which is where on the line it most likely belongs
//
// With Z = 2X − x, half the Hessian of χ² in the line's height and slope is Σw, Σw·Z and Σw·Z² − Σvx·w²·r².

// yorkSums are the sums over the points for one line. Each is named for its terms, and v stands for vx·w.
type yorkSums struct {
	w, wr, wX, wZ      float64
	wrr, wrX, wXX, wZZ float64
	vw, vwrr, vwXX     float64
}

func (s *yorkSums) merge(o *yorkSums) {
	s.w += o.w
	s.wr += o.wr
	s.wX += o.wX
	s.wZ += o.wZ
	s.wrr += o.wrr
	s.wrX += o.wrX
	s.wXX += o.wXX
	s.wZZ += o.wZZ
	s.vw += o.vw
	s.vwrr += o.vwrr
	s.vwXX += o.vwXX
}

// sumBlock returns the sums of a block, for the line of slope b through a pivot.
// Each residual is right to its own last digits, however small it is beside x and y.
func (k *york) sumBlock(block *rows.Block, b float64, pivot point) (s yorkSums) {
	xs := block.View(k.points.x)
	ys, sigmaX, sigmaY := block.Y[:len(xs)], block.View(k.sigmaX)[:len(xs)], block.View(k.sigmaY)[:len(xs)]
	scaleX, scaleY := k.points.scaleX, k.points.scaleY

	// The residuals have a loop of their own, as both loops together would run out of registers.
	residuals := block.Buffer()[:len(xs)]
	lows := pivot.y.Lo - b*pivot.x.Lo
	for i := range xs {
		x, y := dd.Sum(xs[i]*scaleX, -pivot.x.Hi), dd.Sum(ys[i]*scaleY, -pivot.y.Hi)
		residuals[i] = math.FMA(-b, x.Hi, y.Hi) + (y.Lo - b*x.Lo - lows)
	}
	slopeSquared := b*b + leastSlopeSquared
	for i, r := range residuals {
		vx, vy := k.variances(sigmaX[i], sigmaY[i])
		x, y := xs[i]*scaleX-pivot.x.Hi-pivot.x.Lo, ys[i]*scaleY-pivot.y.Hi-pivot.y.Lo
		w := 1 / (vy + slopeSquared*vx)
		v := vx * w
		adjusted := w*vy*x + b*v*y
		z := 2*adjusted - x
		wr, wX, wZ := w*r, w*adjusted, w*z
		s.w += w
		s.wr += wr
		s.wX += wX
		s.wZ += wZ
		s.wrr += wr * r
		s.wrX += wr * adjusted
		s.wXX += wX * adjusted
		s.wZZ += wZ * z
		s.vw += v * w
		s.vwrr += v * (wr * r)
		s.vwXX += v * (wX * adjusted)
	}
	return s
}

// A profile is the exact χ² and its derivatives at one slope, for the best line of that slope.
type profile struct {
	slope float64
	pivot point // about which the points were summed

	weight                            float64 // Σw
	meanX, meanAdjusted, meanResidual float64 // weighted, and measured from the pivot

	chiSquare   float64
	descent     float64 // −½·dχ²/db
	curvature   float64 // ½·d²χ²/db²
	information float64 // the sum of squares of the adjusted x about their mean
	shareX      float64 // the mean of vx·w, with each point weighted by its information
}

// profileAt returns the profile at the slope b. The pivot is a guess at the weighted mean of the points. If it is so
// poor that the sums would cancel, as it can be where a few weights are far above the rest, they are taken again.
func (k *york) profileAt(b float64, pivot point) (profile, error) {
	const mostPasses = 8 // each gains 32 digits of the sums
	for pass := 1; ; pass++ {
		s, err := rows.Reduce(k.points.sample, eachPoint, rows.Reduction[yorkSums]{
			Add: func(part *yorkSums, block *rows.Block) error {
				sums := k.sumBlock(block, b, pivot)
				part.merge(&sums)
				return nil
			},
			Merge: (*yorkSums).merge,
		})
		if err != nil {
			return profile{}, err
		}
		height, meanZ := s.wr/s.w, s.wZ/s.w
		p := profile{
			slope:        b,
			pivot:        pivot,
			weight:       s.w,
			meanX:        (2*s.wX - s.wZ) / s.w,
			meanAdjusted: s.wX / s.w,
			meanResidual: height,
			chiSquare:    s.wrr - height*s.wr,
			descent:      s.wrX - height*(s.wZ-height*b*s.vw),
			curvature:    s.wZZ - meanZ*s.wZ - s.vwrr,
			information:  s.wXX - s.wX/s.w*s.wX,
			shareX:       s.vwXX / s.wXX,
		}
		cancels := height*s.wr > s.wrr/2 || meanZ*s.wZ > s.wZZ/2
		next := p.pivotAfter(0)
		if !cancels || next == pivot || pass == mostPasses {
			return p, nil
		}
		pivot = next
	}
}

// pivotAfter returns the point at the weighted mean x, on the best line whose slope is greater by a short step.
func (p profile) pivotAfter(step float64) point {
	rise := p.meanResidual - 2*step*(p.meanAdjusted-p.meanX)
	return point{p.pivot.x.Plus(p.meanX), p.pivot.y.Add(dd.Product(p.slope, p.meanX)).Plus(rise)}
}

// step returns Newton's step towards a minimum, or 0 if there is none near by.
func (p profile) step() float64 {
	if !(p.curvature > 0) || p.isVertical() {
		return 0
	}
	return p.descent / p.curvature
}

// least returns χ² after the step.
func (p profile) least() float64 { return max(0, p.chiSquare-p.descent*p.step()) }

func (p profile) isVertical() bool { return math.Abs(p.slope) >= steepest }

// ties reports whether another minimum is a different line that is as good as p, but for rounding.
func (p profile) ties(other profile) bool {
	const sameChiSquare, sameSlope = 1e-13, 1e-6 // relative; a minimum is found far more closely than the second

	if p.isVertical() && other.isVertical() {
		return false
	}
	apart := math.Abs(other.slope-p.slope) > sameSlope*(math.Abs(p.slope)+1/steepest)+1/steepest
	return apart && other.least() <= (1+sameChiSquare)*p.least()
}
