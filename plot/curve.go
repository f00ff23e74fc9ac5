package plot

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
)

// A bandedCurve has a confidence interval for its mean.
type bandedCurve interface {
	MeanInterval(x, level float64) (lo, hi float64)
}

// A predictiveCurve has an interval for a new observation.
type predictiveCurve interface {
	PredictionInterval(x, level float64, opts ...Option) (lo, hi float64)
}

// curveSteps is the number of straight pieces in which a curve is drawn.
const curveSteps = 240

// addCurve draws a curve and its bands over some extent of the x axis, in the
// colour of a group. It also shows the curve's value at 0, if that lies beyond a break.
func (c *chart) addCurve(curve Curve, group int, extent axis, set *settings) (err error) {
	l := line{group: group}
	if !extent.isEmpty() { // and otherwise the group has no x but 0
		if l.points, err = c.evaluate(curve, extent, set.watch); err != nil {
			return err
		}
	}
	if extent.hasZero {
		l.points = append([]point{{0, curve.At(0)}}, l.points...)
	}
	if !anyDrawable(l.points) {
		return fmt.Errorf("%w: the curve's At is NaN at every x; it must be a fit of y against one float64",
			lsq.ErrShape)
	}
	if curve, ok := curve.(bandedCurve); ok {
		interval := func(x float64) (lo, hi float64) { return curve.MeanInterval(x, set.level) }
		if l.mean, err = newBand(l.points, interval, set.watch); err != nil {
			return err
		}
	}
	if set.predictionBand {
		if l.prediction, err = c.predictionBand(curve, l.points, set); err != nil {
			return err
		}
	}
	if extent.hasZero {
		l.points = c.x.widenZero(l.points)
		l.mean = band{c.x.widenZero(l.mean.lower), c.x.widenZero(l.mean.upper)}
		l.prediction = band{c.x.widenZero(l.prediction.lower), c.x.widenZero(l.prediction.upper)}
	}
	c.lines = append(c.lines, l)
	return nil
}

func anyDrawable(points []point) bool {
	return slices.ContainsFunc(points, func(p point) bool { return !math.IsNaN(p.y) })
}

// evaluate returns points of a curve, in even steps over an extent. A peak or a dip may be narrower than a step, so it
// also looks under the highest and the lowest of the chart's points in each, and keeps what a straight line would miss.
func (c *chart) evaluate(curve Curve, extent axis, watch check.Watch) ([]point, error) {
	const pixel = 1.0 / height
	on := func(x float64) point { return point{x, curve.At(x)} }
	points := []point{on(extent.valueAt(0))}
	for k, e := range c.extremesByStep(extent) {
		if err := watch.Err(); err != nil {
			return nil, err
		}
		from := points[len(points)-1]
		to := on(extent.valueAt(float64(k+1) / curveSteps))
		if e.found {
			a, b := c.y.position(from.y), c.y.position(to.y)
			for _, x := range [...]float64{min(e.lowest.x, e.highest.x), max(e.lowest.x, e.highest.x)} {
				p := on(x)
				if at := c.y.position(p.y); at < min(a, b)-pixel || at > max(a, b)+pixel {
					points = append(points, p)
				}
			}
		}
		points = append(points, to)
	}
	return points, nil
}

// extremes are the lowest and the highest of the points in one step of a curve.
type extremes struct {
	found           bool
	lowest, highest point
}

// extremesByStep returns the extremes of the chart's points in each step over an extent.
func (c *chart) extremesByStep(extent axis) []extremes {
	all := make([]extremes, curveSteps)
	if len(c.xs) <= curveSteps/8 { // so few cannot show a narrow peak
		return all
	}
	start := extent.linear(extent.least)
	stepsPerUnit := curveSteps / (extent.linear(extent.most) - start)
	for i, x := range c.xs {
		p := point{x, c.ys[i]}
		step := (extent.linear(x) - start) * stepsPerUnit
		if !(step >= 0 && step < curveSteps) || math.IsNaN(p.y) {
			continue
		}
		switch e := &all[int(step)]; {
		case !e.found:
			*e = extremes{true, p, p}
		case p.y < e.lowest.y:
			e.lowest = p
		case p.y > e.highest.y:
			e.highest = p
		}
	}
	return all
}

// newBand returns the band of an interval, at the x of each point.
func newBand(points []point, interval func(x float64) (lo, hi float64), watch check.Watch) (b band, err error) {
	for _, p := range points {
		if err := watch.Err(); err != nil {
			return band{}, err
		}
		lo, hi := interval(p.x)
		b.lower = append(b.lower, point{p.x, lo})
		b.upper = append(b.upper, point{p.x, hi})
	}
	return b, nil
}

var errNoPredictions = fmt.Errorf(
	"%w: the curve has no prediction intervals; if it was fitted with Sigmas, pass them here too", lsq.ErrDomain)

// predictionBand returns the band for a new observation, at the x of each point.
// If the curve needs that observation's sigma, it is given the median one.
func (c *chart) predictionBand(curve Curve, points []point, set *settings) (band, error) {
	predictive, ok := curve.(predictiveCurve)
	if !ok {
		return band{}, errNoPredictions
	}
	b, err := newBand(points, func(x float64) (lo, hi float64) {
		lo, hi = predictive.PredictionInterval(x, set.level)
		if math.IsNaN(lo) && c.medianSigma != nil {
			return predictive.PredictionInterval(x, set.level, lsq.Sigmas(c.medianSigma))
		}
		return lo, hi
	}, set.watch)
	if err == nil && !anyDrawable(b.upper) {
		return band{}, errNoPredictions
	}
	return b, err
}

// widenZero turns the first of the points, which is at 0, into a short level line with a gap after it.
func (a *axis) widenZero(points []point) []point {
	if points == nil {
		return nil
	}
	y := points[0].y
	factor := math.Sqrt(a.breakAt / a.zeroAt) // which goes half way to the break
	return append([]point{{a.zeroAt / factor, y}, {a.zeroAt * factor, y}, {a.breakAt, math.NaN()}}, points[1:]...)
}
