package mle

import (
	"fmt"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dense"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/trust"
)

// A surface is a log-likelihood, and where it may be searched.
type surface struct {
	// logLik also returns the sum of the sizes of its terms, which sets its rounding. It may be NaN or −Inf.
	logLik       func(at []float64) (value dd.Num, size float64)
	names        []string
	lower, upper []float64 // equal for a fixed parameter
	widest       float64   // the most that a span can be
	levelsOff    bool      // towards a limit, which the caller allows for
	whitened     bool
	cornered     bool    // its maximum is at a kink or an edge, so Newton's method alone will not do
	unit         float64 // the mean weight of an observation
}

// A climb is Newton's method in a trust region, with derivatives from differences.
type climb struct {
	surface
	at          []float64
	value       dd.Num
	size        float64
	free        []int
	moving      []int // those of them that no bound holds back
	axes        []axis
	gradient    []float64 // of logLik/size, by spans
	information []float64 // minus its second derivatives, by rows
	report      func(at []float64, logLik float64) error

	factors     dense.Symmetric
	lambda      float64
	fill        func(int, []float64)
	moved, step []float64
}

// newClimb begins at a point, with a guess at each span.
func newClimb(s surface, start []float64, span func(j int) float64) *climb {
	n := len(start)
	room, places := make([]float64, n*(n+4)), make([]int, 2*n)
	c := &climb{surface: s, axes: make([]axis, n), at: room[:n:n], gradient: room[n : 2*n], moved: room[2*n : 3*n], step: room[3*n : 4*n], information: room[4*n:],
		free: places[:0:n], moving: places[n:n]}
	for j, b := range start {
		c.at[j], c.axes[j].span = max(s.lower[j], min(b, s.upper[j])), span(j)
		if s.lower[j] < s.upper[j] {
			c.free = append(c.free, j)
		}
	}
	c.fill = func(k int, row []float64) {
		for l, j := range c.moving[k:] {
			row[l] = c.information[c.moving[k]*n+j]
		}
		row[0] += c.lambda
	}
	c.value, c.size = c.logLik(c.at)
	return c
}

var (
	errStalled = fmt.Errorf("%w: no step raises the likelihood, and yet the point is no maximum", lsq.ErrNoConvergence)
	errRunaway = fmt.Errorf("%w: the likelihood keeps rising as the parameters move on", lsq.ErrNoConvergence)
)

// approach climbs until the rest is too little for the log-likelihood to judge, which leaves the parameters with about 8 digits.
func (c *climb) approach(mostSteps int) error {
	region := trust.Region{Radius: 0.5}
	for range mostSteps {
		if !dd.Finite(c.value.Hi) || !c.differentiate(2) {
			return errStalled
		}
		if c.findMoving(); len(c.moving) == 0 {
			return nil
		}
		undamped := c.solve(0)
		if arrived, err := c.advance(&region, undamped); arrived || err != nil {
			return err
		}
	}
	return errRunaway
}

// advance shrinks the region until a step in it raises the log-likelihood, and takes that step.
func (c *climb) advance(region *trust.Region, undamped float64) (arrived bool, err error) {
	for {
		full := region.Admits(undamped)
		if !full && !region.Damp(undamped, 1e-14, c.steepest(region.Radius), c.solve) {
			return true, nil
		}
		length, promised := c.propose()
		if !(length > 1e-14) || promised > 0 && promised < 16*dd.U {
			return true, nil
		}
		value, size := c.logLik(c.moved)
		ratio := value.Sub(c.value).Hi / c.size / promised
		if !(promised > 0 && dd.Finite(ratio)) {
			ratio = 0
		}
		if region.Resize(length, ratio, full) {
			c.at, c.moved, c.value, c.size = c.moved, c.at, value, size
			return full && length < 2e-4, c.count()
		}
		undamped = math.Inf(1)
	}
}

func (c *climb) count() error {
	if c.report == nil {
		return nil
	}
	return c.report(c.at, c.value.Hi)
}

func (c *climb) findMoving() {
	c.moving = c.moving[:0]
	for _, j := range c.free {
		if !(c.at[j] == c.lower[j] && c.gradient[j] <= 0 || c.at[j] == c.upper[j] && c.gradient[j] >= 0) {
			c.moving = append(c.moving, j)
		}
	}
}

// steepest is a damping that outweighs any curvature, and keeps the step within the radius.
func (c *climb) steepest(radius float64) float64 {
	return math.Sqrt(kernel.Inner(c.information, c.information)) + math.Sqrt(kernel.Inner(c.gradient, c.gradient))/radius + 1e-300
}

// solve finds the damped step in the moving parameters, and returns its length, or +Inf if the damping leaves no maximum.
func (c *climb) solve(lambda float64) float64 {
	if c.lambda = lambda; c.factors.Factor(len(c.moving), parallel.Limits{Workers: 1}, c.fill) != nil {
		return math.Inf(1)
	}
	step := c.step[:len(c.moving)]
	for k, j := range c.moving {
		step[k] = c.gradient[j]
	}
	c.factors.Solve(step)
	return math.Sqrt(kernel.Inner(step, step))
}

// propose sets c.moved to the end of that step, cut short at the bounds. It returns its length, and the gain that the derivatives promise.
func (c *climb) propose() (length, promised float64) {
	copy(c.moved, c.at)
	for k, j := range c.moving {
		c.moved[j] = max(c.lower[j], min(c.at[j]+c.step[k]*c.axes[j].span, c.upper[j]))
		c.step[k] = (c.moved[j] - c.at[j]) / c.axes[j].span
	}
	for k, j := range c.moving {
		pull := c.gradient[j]
		for l, i := range c.moving {
			pull -= c.information[j*len(c.at)+i] * c.step[l] / 2
		}
		length, promised = length+c.step[k]*c.step[k], promised+c.step[k]*pull
	}
	return math.Sqrt(length), promised
}
