package plot

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/option"
)

type banded interface {
	MeanInterval(x, level float64) (lo, hi float64)
}

type predictive interface {
	PredictionInterval(x, level float64, opts ...Option) (lo, hi float64)
}

const curveSteps = 240

// follow evaluates a curve in even steps. A peak or a dip may be narrower than a step,
// so it also looks under each step's highest and lowest points, and keeps what a straight line would miss.
func (c *chart) follow(curve Curve, along axis) (points []point) {
	var extremes [curveSteps][2]int // points, from 1
	start := along.even(along.least)
	per := curveSteps / (along.even(along.most) - start)
	for i := 0; len(c.xs) > curveSteps/8 && i < len(c.xs); i++ { // fewer cannot show such a peak
		if step, y := (along.even(c.xs[i])-start)*per, c.ys[i]; step >= 0 && step < curveSteps && !math.IsNaN(y) {
			e := &extremes[int(step)]
			if e[0] == 0 || y < c.ys[e[0]-1] {
				e[0] = i + 1
			}
			if e[1] == 0 || y > c.ys[e[1]-1] {
				e[1] = i + 1
			}
		}
	}
	on := func(x float64) point {
		c.Limits.Watch.Poll()
		return point{x, curve.At(x)}
	}
	points = append(points, on(along.between(0)))
	for k, e := range extremes {
		from, to := points[len(points)-1], on(along.between(float64(k+1)/curveSteps))
		a, b := c.y.position(from.y), c.y.position(to.y)
		look := func(x float64) {
			p := on(x)
			if at := c.y.position(p.y); at < min(a, b)-1.0/height || at > max(a, b)+1.0/height {
				points = append(points, p)
			}
		}
		if e[0] > 0 {
			lowest, highest := c.xs[e[0]-1], c.xs[e[1]-1]
			look(min(lowest, highest))
			look(max(lowest, highest))
		}
		points = append(points, to)
	}
	return points
}

// addCurve follows a curve along some of the x axis, and shows its value at 0 if that lies beyond a break.
func (c *chart) addCurve(curve Curve, group int, along axis) error {
	var points []point
	if along.least <= along.most { // and otherwise the group has no x but 0
		points = c.follow(curve, along)
	}
	if along.hasZero {
		points = append([]point{{0, curve.At(0)}}, points...)
	}
	l := line{group: group, points: points}
	drawable := func(p point) bool { return !math.IsNaN(p.y) }
	if !slices.ContainsFunc(l.points, drawable) {
		return fmt.Errorf("%w: the curve's At is NaN at every x; it must be a fit of y against one float64", lsq.ErrShape)
	}
	edges := func(interval func(x float64) (lo, hi float64)) (b band) {
		for _, p := range l.points {
			c.Limits.Watch.Poll()
			lo, hi := interval(p.x)
			b.lower, b.upper = append(b.lower, point{p.x, lo}), append(b.upper, point{p.x, hi})
		}
		return b
	}
	if curve, ok := curve.(banded); ok {
		l.mean = edges(func(x float64) (lo, hi float64) { return curve.MeanInterval(x, c.Level) })
	}
	if curve, ok := curve.(predictive); ok && c.Has(option.PredictionBand) {
		l.prediction = edges(func(x float64) (lo, hi float64) {
			if lo, hi = curve.PredictionInterval(x, c.Level); math.IsNaN(lo) && c.sigma != nil {
				return curve.PredictionInterval(x, c.Level, lsq.Sigmas(c.sigma))
			}
			return lo, hi
		})
	}
	if c.Has(option.PredictionBand) && !slices.ContainsFunc(l.prediction.upper, drawable) {
		return fmt.Errorf("%w: the curve has no prediction intervals; if it was fitted with Sigmas, pass them here too", lsq.ErrDomain)
	}
	if along.hasZero {
		for _, points := range []*[]point{&l.points, &l.mean.lower, &l.mean.upper, &l.prediction.lower, &l.prediction.upper} {
			*points = c.x.stretchZero(*points)
		}
	}
	c.lines = append(c.lines, l)
	return nil
}

// stretchZero turns the first of the points, which is at 0, into a short level line with a gap after it.
func (a *axis) stretchZero(points []point) []point {
	if points == nil {
		return nil
	}
	y, half := points[0].y, math.Sqrt(a.broken/a.zero)
	return append([]point{{a.zero / half, y}, {a.zero * half, y}, {a.broken, math.NaN()}}, points[1:]...)
}
