package orthogonal

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/rows"
)

// York's χ², as a function of the slope, can have several minima, and the textbook's iteration can cycle between them.
// So the fit takes these steps:
//
//	check the sigmas, and choose a unit for them:                 york.go
//	sum the points in classes, and scan their χ² over all slopes: scan.go
//	go down the exact χ² from each minimum of the scan:           descend.go
//	keep the lowest, and find its standard errors:                york.go

// A york is York's problem. Its sigmas are in standard units, and then divided by a typical one.
type york struct {
	points         *cloud
	sigmaX, sigmaY []float64
	perSigma       float64 // the reciprocal of the typical sigma, a power of two
	hasExactY      bool
}

// leastSlopeSquared is added to b² in each weight, so that a point whose y is exact has a finite one at a slope of 0.
const leastSlopeSquared = 0x1p-200

// fitYork returns York's line in standard units.
func fitYork(points *cloud, sigmaX, sigmaY []float64) (lineFit, error) {
	k := &york{points: points, sigmaX: sigmaX, sigmaY: sigmaY}
	if err := k.chooseUnit(); err != nil {
		return lineFit{}, err
	}
	if points.yy.Hi <= 0 { // the points lie on a level line
		level, err := k.profileAt(0, points.mean)
		return k.finish(level, 0), err
	}
	s, err := k.scan()
	if err != nil {
		return lineFit{}, err
	}
	minima := make([]profile, len(s.starts))
	for i, start := range s.starts {
		if minima[i], err = k.descend(start, s.pivotAt(start), s.slopes); err != nil {
			return lineFit{}, err
		}
	}
	slices.SortStableFunc(minima, func(a, b profile) int { return cmp.Compare(a.least(), b.least()) })
	best := minima[0]
	switch {
	case slices.ContainsFunc(minima[1:], best.ties):
		return lineFit{}, errNoDirection
	case best.isVertical():
		return lineFit{}, errVertical
	}

	// The interval must also hold any distant slope that fits nearly as well.
	z, unit := dist.Critical(usualLevel, math.Inf(1)), 1/k.perSigma/k.perSigma
	reach := s.reach(z, unit)
	for _, other := range minima[1:] {
		if left := best.least() + z*z*unit - other.least(); left > 0 {
			reach = max(reach, math.Abs(other.slope-best.slope)+math.Sqrt(left/math.Abs(other.curvature)))
		}
	}
	return k.finish(best, reach), nil
}

// variances returns the variances of a point's errors, from the caller's sigmas.
func (k *york) variances(sigmaX, sigmaY float64) (vx, vy float64) {
	sigmaX = sigmaX * k.points.scaleX * k.perSigma
	sigmaY = sigmaY * k.points.scaleY * k.perSigma
	return sigmaX * sigmaX, sigmaY * sigmaY
}

// A sigmaRange holds the least and the most, over some points, of the larger of each one's sigmas in standard units.
type sigmaRange struct {
	least, most float64
	hasExactY   bool
}

// chooseUnit checks the sigmas, and takes the middle of their range as typical, so that no weight overflows.
func (k *york) chooseUnit() error {
	const mostExps = 400 // between the least sigma and the most

	found, err := rows.Reduce(k.points.sample, eachPoint, rows.Reduction[sigmaRange]{
		Start: func() sigmaRange { return sigmaRange{least: math.Inf(1)} },
		Add:   k.addSigmas,
		Merge: func(total, part *sigmaRange) {
			total.least = min(total.least, part.least)
			total.most = max(total.most, part.most)
			total.hasExactY = total.hasExactY || part.hasExactY
		},
	})
	if err != nil {
		return err
	}
	least, most := dd.Exponent(found.least), dd.Exponent(found.most)
	if found.least < 0x1p-1000 || found.most > 0x1p1000 || most-least > mostExps {
		return fmt.Errorf("%w: the sigmas are from %.3g to %.3g times the spread of the points, which is beyond "+
			"the range of float64 for their weights", check.ErrDomain, found.least, found.most)
	}
	k.perSigma = dd.Pow2(-(least + most) / 2)
	k.hasExactY = found.hasExactY
	return nil
}

// addSigmas checks the sigmas of a block, and adds them to a range.
func (k *york) addSigmas(r *sigmaRange, b *rows.Block) error {
	sigmaX, sigmaY := b.View(k.sigmaX), b.View(k.sigmaY)
	finite := rows.AllFinite(sigmaX) && rows.AllFinite(sigmaY)
	for i, sx := range sigmaX {
		sy := sigmaY[i]
		if !(finite && sx > 0 && sy > 0) {
			if err := checkSigmas(b.Row(i), sx, sy); err != nil {
				return err
			}
			r.hasExactY = r.hasExactY || sy == 0
		}
		size := max(sx*k.points.scaleX, sy*k.points.scaleY)
		if size < r.least {
			r.least = size
		}
		if size > r.most {
			r.most = size
		}
	}
	return nil
}

// checkSigmas requires the sigmas of a row to be finite, not negative, and not both 0.
func checkSigmas(row int, x, y float64) error {
	switch {
	case !dd.Finite(x):
		return check.NotFinite("the sigma of x", row, x)
	case !dd.Finite(y):
		return check.NotFinite("the sigma of y", row, y)
	case x < 0:
		return check.Domain("the sigma of x", row, x, "0 or more")
	case y < 0:
		return check.Domain("the sigma of y", row, y, "0 or more")
	case x == 0 && y == 0:
		return check.Domain("the sigma of y", row, y, "positive, as that of x is 0")
	}
	return nil
}

// finish returns the line at a minimum, whose slope's interval must reach at least the given distance.
//
// York's variance of the slope is 1/information. But the noise in the adjusted x adds to the information, and not to
// the curvature of χ², so the true variance is information/curvature². The intervals allow for that.
func (k *york) finish(p profile, reach float64) lineFit {
	const roundsToZero = 0x1p-90 // in standard units: what the last step can leave of a slope of 0

	step := p.step()
	fit := lineFit{
		pivot:     p.pivotAfter(step),
		slope:     dd.Sum(p.slope, step),
		chiSquare: p.least() * k.perSigma * k.perSigma,
		waist:     p.meanAdjusted - p.meanX,
		heightErr: 1 / math.Sqrt(p.weight) / k.perSigma,
		slopeErr:  1 / math.Sqrt(p.information) / k.perSigma,
	}
	if math.Abs(fit.slope.Hi) < roundsToZero+p.rounding()/p.curvature/8 {
		fit.slope = dd.Num{}
	}
	if fit.slope.Hi == 0 && k.hasExactY {
		return fit.withoutStdErr("the line is level, and some y is exact")
	}
	halfWidth := dist.Critical(usualLevel, math.Inf(1)) * fit.slopeErr
	inflation := max(1, p.information/math.Abs(p.curvature))
	reach = max(reach, farEnd(inflation*halfWidth, p.slope, p.shareX, withKnownScale))
	fit.widening = wideningFor(reach, halfWidth)
	return fit
}
