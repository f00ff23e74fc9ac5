package orthogonal

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/rows"
)

// With the same variances vx and vy at every point, the line goes through the mean, and its slope b is a root of
//
//	g(b) = vx·xy·b² − (vx·yy − vy·xx)·b − vy·xy
//
// where xx, xy and yy are the sums of products about the mean. χ² is least at the root at which g rises.

// A deming is Deming's problem, in standard units.
type deming struct {
	points *cloud
	vx, vy float64 // in proportion to the variances of the errors; the larger is about 1
	slope  dd.Num
}

// fitDeming returns Deming's line in standard units. The ratio is in the caller's.
func fitDeming(points *cloud, ratio float64) (lineFit, error) {
	const mostExp = 400 // beyond which the smaller variance bears on no digit, and might underflow

	fraction, exp := math.Frexp(ratio)
	exp = max(-mostExp, min(exp+2*(points.expX-points.expY), mostExp))
	d := &deming{points: points, vx: dd.Pow2(-max(exp, 0)), vy: dd.Ldexp(fraction, min(exp, 0))}
	if err := d.solve(); err != nil {
		return lineFit{}, err
	}
	fit := lineFit{pivot: points.mean, slope: d.slope, chiSquare: math.NaN(), widening: 1}
	if points.count == 2 {
		return fit.withoutStdErr("two points leave nothing to judge the noise by"), nil
	}
	return d.jackknife(fit)
}

// quadratic returns the excess vx·yy − vy·xx for some sums, and the root of the discriminant of their g.
func (d *deming) quadratic(xx, xy, yy dd.Num) (excess, root dd.Num) {
	excess = yy.Times(d.vx).Sub(xx.Times(d.vy))
	return excess, excess.Mul(excess).AddMul(xy.Times(4*d.vx), xy.Times(d.vy)).Sqrt()
}

// solve sets the slope.
func (d *deming) solve() error {
	p := d.points
	if p.yy.Hi <= 0 {
		return nil
	}
	excess, root := d.quadratic(p.xx, p.xy, p.yy)
	noise := p.rounding()
	switch {
	case !(root.Hi > noise*(d.vx*p.yy.Hi+d.vy*p.xx.Hi)):
		return errNoDirection
	case excess.Hi <= 0:
		d.slope = p.xy.Times(2 * d.vy).Div(root.Sub(excess))
	case math.Abs(p.xy.Hi) <= noise*math.Sqrt(p.xx.Hi*p.yy.Hi):
		return errVertical
	default:
		d.slope = excess.Add(root).Div(p.xy.Times(2 * d.vx))
	}
	return nil
}

// leaveOut returns by how much the line's slope, and its height at the mean x, change without the point that lies at
// dx and dy from the mean. It solves for the change itself, which therefore keeps its digits however small it is.
func (d *deming) leaveOut(dx, dy dd.Num) (slope, height float64) {
	p, b := d.points, d.slope.Hi
	others := float64(p.count - 1)
	share := dd.Of(-float64(p.count)).Div(dd.Of(others))
	xx := p.xx.AddMul(share, dx.Mul(dx))
	xy := p.xy.AddMul(share, dx.Mul(dy))
	yy := p.yy.AddMul(share, dy.Mul(dy))
	excess, root := d.quadratic(xx, xy, yy)

	// These are the value and the derivative of the new g, at the old slope.
	residual := dy.Sub(d.slope.Mul(dx)).Hi
	value := -share.Hi * residual * (d.vy*dx.Hi + d.vx*b*dy.Hi)
	derivative := xy.Mul(d.slope).Times(2 * d.vx).Sub(excess).Hi
	lost := dd.U2 * 0x1p20 // of a sum, in its rounding and that of the subtraction
	switch {
	case xx.Hi <= lost*p.xx.Hi:
		slope = math.NaN()
	case derivative > 0:
		slope = -2 * value / (derivative + root.Hi)
	case excess.Hi < 0:
		slope = 2*d.vy*xy.Hi/(root.Hi-excess.Hi) - b
	case math.Abs(xy.Hi) <= lost*math.Sqrt(p.xx.Hi*p.yy.Hi):
		slope = math.NaN()
	default:
		slope = (root.Hi - derivative) / (2 * d.vx * xy.Hi)
	}
	return slope, (slope*dx.Hi - residual) / others
}

// jackknifeSums are the sums over the lines that leave out one point each.
type jackknifeSums struct {
	changes          moments // of the slope, as x, and of the height, as y
	squares, fourths float64 // of the adjusted x of the point, from the mean
}

func (s *jackknifeSums) merge(o *jackknifeSums) {
	s.changes.merge(&o.changes)
	s.squares += o.squares
	s.fourths += o.fourths
}

// effectiveDF returns Satterthwaite's degrees of freedom for the slope's variance, which weights each point's squared
// residual by its squared adjusted x. They are few if a few distant points fix the slope.
func (s *jackknifeSums) effectiveDF() float64 {
	const fewest = 2 // as the jackknife already overstates the error of a slope that one point fixes
	return max(fewest, s.squares*s.squares/s.fourths)
}

// jackknife returns the fit with its standard errors, from the lines that leave out one point each.
func (d *deming) jackknife(fit lineFit) (lineFit, error) {
	const exact = 1e-26 // a standard error in standard units, below which it is the rounding of the sums

	p, b := d.points, d.slope.Hi
	weight := 1 / (d.vy + b*b*d.vx)
	sums, err := rows.Reduce(p.sample, eachPoint, rows.Reduction[jackknifeSums]{
		Add: func(part *jackknifeSums, block *rows.Block) error {
			for i, x := range block.View(p.x) {
				dx, dy := p.mean.x.Neg().Plus(x*p.scaleX), p.mean.y.Neg().Plus(block.Y[i]*p.scaleY)
				slope, height := d.leaveOut(dx, dy)
				part.changes.add(1, slope, height)
				adjusted := weight * (d.vy*dx.Hi + d.vx*b*dy.Hi)
				square := adjusted * adjusted
				part.squares += square
				part.fourths += square * square
			}
			return nil
		},
		Merge: (*jackknifeSums).merge,
	})
	if err != nil {
		return fit, err
	}
	changes := sums.changes
	n := float64(p.count)
	fit.slopeErr = math.Sqrt(changes.xx * (n - 1) / n)
	switch {
	case !dd.Finite(fit.slopeErr):
		return fit.withoutStdErr("without one of the points, the line is vertical or has no direction"), nil
	case fit.slopeErr < exact:
		return fit.withoutStdErr("the slope is the same without any one point, as it is for points exactly on a line"), nil
	}
	fit.waist = -changes.xy / changes.xx
	fit.heightErr = math.Sqrt(max(0, changes.yy+fit.waist*changes.xy) * (n - 1) / n)

	halfWidth := dist.Critical(usualLevel, n-2) * fit.slopeErr
	reach := farEnd(max(halfWidth, d.normalHalfWidth()), b, d.vx*weight, withEstimatedScale)
	reach = max(reach, dist.Critical(usualLevel, sums.effectiveDF())*fit.slopeErr)
	fit.widening = wideningFor(reach, halfWidth)
	return fit, nil
}

// normalHalfWidth returns the half-width of the slope's usual interval by the theory of normal errors, to first order.
// With few points the jackknife's can be far smaller by chance.
func (d *deming) normalHalfWidth() float64 {
	p, b := d.points, d.slope.Hi
	spare := float64(p.count - 2)
	_, root := d.quadratic(p.xx, p.xy, p.yy)
	determinant := max(0, p.xx.Mul(p.yy).Sub(p.xy.Mul(p.xy)).Hi)
	return dist.Critical(usualLevel, spare) * math.Sqrt(determinant/spare) * (d.vy + b*b*d.vx) / root.Hi
}
