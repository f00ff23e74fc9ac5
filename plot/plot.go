// Package plot draws a fit, its residuals or a distribution as SVG, with the standard library alone.
//
// A picture has its own background, light or dark as the viewer prefers. Points
// that fall on the same spot are drawn once, so any number of them makes a file
// under 1 MB, with every outlier in it.
//
// Besides the options here, Fit and Histogram take [lsq.SkipMissing], to leave out points that hold a NaN.
// Residuals and QQ always leave those out, as diagnostics have NaN for each row that a fit left out.
package plot

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/option"
)

// An Option is the module's one option type.
type Option = lsq.Option

// Title sets the heading.
func Title(title string) Option {
	return option.New(option.Title, func(s *option.Set) { s.Title = title })
}

// Labels names the axes.
func Labels(x, y string) Option {
	return option.New(option.Labels, func(s *option.Set) { s.XLabel, s.YLabel = x, y })
}

// LogX makes the x axis of [Fit] logarithmic.
func LogX() Option { return option.New(option.LogX, nil) }

// LogY makes the y axis of [Fit] logarithmic.
func LogY() Option { return option.New(option.LogY, nil) }

// Level sets the confidence level of the band in [Fit]. The default is 0.95.
func Level(level float64) Option {
	return option.New(option.Level, func(s *option.Set) { s.Level = level })
}

// A Curve is anything that can be evaluated, such as an [lsq.Line]. If it also
// has MeanInterval(x, level float64) (lo, hi float64), it is drawn with that band.
type Curve interface {
	At(x float64) float64
}

type banded interface {
	MeanInterval(x, level float64) (lo, hi float64)
}

const curveSteps = 240

const common = option.Title | option.Labels | option.SkipMissing

// Fit draws the points (x[i], y[i]) with the curve and its confidence band.
func Fit(w io.Writer, x, y []float64, curve Curve, opts ...Option) error {
	c, err := newChart("Fit", "x", "y", opts, common|option.LogX|option.LogY|option.Level)
	if err != nil {
		return err
	}
	if curve == nil {
		return fmt.Errorf("%w: the curve is nil", lsq.ErrShape)
	}
	if err := c.addPoints(x, y); err != nil {
		return err
	}
	band, _ := curve.(banded)
	for k := range curveSteps + 1 {
		at := c.x.between(float64(k) / curveSteps)
		c.curve = append(c.curve, point{at, curve.At(at)})
		if band != nil {
			lo, hi := band.MeanInterval(at, c.Level)
			c.lower, c.upper = append(c.lower, point{at, lo}), append(c.upper, point{at, hi})
		}
	}
	if !slices.ContainsFunc(c.curve, func(p point) bool { return !math.IsNaN(p.y) }) {
		return fmt.Errorf("%w: the curve's At is NaN at every x; it must be a fit of y against one float64", lsq.ErrShape)
	}
	c.y.makeRoom(slices.Concat(c.curve, c.lower, c.upper))
	return c.write(w)
}

// Residuals draws residuals against fitted values, as [lsq.Diagnostics] holds
// them. A curve or a funnel in the points shows what the model has missed.
func Residuals(w io.Writer, fitted, residuals []float64, opts ...Option) error {
	c, err := newChart("Residuals", "fitted value", "residual", opts, common)
	if err != nil {
		return err
	}
	c.Given |= option.SkipMissing
	if err := c.addPoints(fitted, residuals); err != nil {
		return err
	}
	c.y.include(0)
	c.curve = []point{{c.x.least, 0}, {c.x.most, 0}}
	return c.write(w)
}

type point struct{ x, y float64 }

// A chart is what is to be drawn, in the data's units.
type chart struct {
	option.Set
	x, y                axis
	xs, ys              []float64
	curve, lower, upper []point
	bars                []point // the outline of a histogram
}

func newChart(call, xLabel, yLabel string, opts []Option, allowed option.Kind) (*chart, error) {
	c := new(chart)
	if err := c.Parse(opts, allowed, "plot."+call); err != nil {
		return nil, err
	}
	if !c.Has(option.Labels) {
		c.XLabel, c.YLabel = xLabel, yLabel
	}
	if !c.Has(option.Level) {
		c.Level = 0.95
	}
	c.x, c.y = newAxis(c.Has(option.LogX)), newAxis(c.Has(option.LogY))
	return c, check.Level(c.Level)
}

// accepts reports whether v is to be drawn on the axis.
func (c *chart) accepts(a *axis, name string, row int, v float64) (bool, error) {
	switch {
	case math.IsNaN(v) && c.Has(option.SkipMissing):
		return false, nil
	case math.IsNaN(v) || math.IsInf(v, 0):
		return false, check.NotFinite(name, row, v)
	case a.log && v <= 0:
		return false, check.Domain(name, row, v, "positive, for a logarithmic axis")
	}
	return true, nil
}

func (c *chart) addPoints(x, y []float64) error {
	if err := check.Length("y", len(y), len(x)); err != nil {
		return err
	}
	for i := range x {
		hasX, err := c.accepts(&c.x, "x", i, x[i])
		if err != nil {
			return err
		}
		hasY, err := c.accepts(&c.y, "y", i, y[i])
		if err != nil {
			return err
		}
		if hasX && hasY {
			c.x.include(x[i])
			c.y.include(y[i])
		}
	}
	c.xs, c.ys = x, y
	if c.x.least > c.x.most {
		return errNoPoints
	}
	return nil
}

var errNoPoints = fmt.Errorf("%w: there are no points to draw", lsq.ErrTooFewRows)
