// Package plot draws a fit, a trend, residuals or a distribution as SVG, with the standard library alone.
//
// A picture has its own background, light or dark as the viewer prefers. Points
// that fall on the same spot are drawn once, so any number of them makes a file
// under 1 MB, with every outlier in it.
//
// Besides the options here, Fit, Trend and Histogram take [lsq.SkipMissing], to leave out points that hold a NaN.
// Residuals and QQ always leave those out, as diagnostics have NaN for each row that a fit left out.
package plot

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/order"
	"github.com/lsq/lsq/internal/rows"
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

// LogX makes the x axis of [Fit] or [Histogram] logarithmic. Fit draws an x of 0, such as a control's dose, beyond a break in the axis.
func LogX() Option { return option.New(option.LogX, nil) }

// LogY makes the y axis of [Fit] or [Trend] logarithmic.
func LogY() Option { return option.New(option.LogY, nil) }

// Level sets that of the bands in [Fit] and [Trend]. The default is 0.95.
func Level(level float64) Option {
	return option.New(option.Level, func(s *option.Set) { s.Level = level })
}

// PredictionBand adds a wider band, for a new observation, from the curve's PredictionInterval. If the
// fit had [lsq.Sigmas], pass those too: the new observation then has their median.
func PredictionBand() Option { return option.New(option.PredictionBand, nil) }

// Groups gives each point of [Fit] the colour of its label, with a legend. There may be up to 10. Each group that
// is in curves gets its own curve, over the range of its points, and Fit's own curve may then be nil.
func Groups(labels []string, curves map[string]Curve) Option {
	return option.New(option.Groups, func(s *option.Set) {
		s.Groups, s.Curves = labels, map[string]option.Curve{}
		for label, curve := range curves {
			s.Curves[label] = curve
		}
	})
}

// A Curve is anything that can be evaluated, such as an [lsq.Line]. If it also
// has MeanInterval(x, level float64) (lo, hi float64), it is drawn with that band.
type Curve interface {
	At(x float64) float64
}

const (
	common       = option.Title | option.Labels | option.SkipMissing
	curveOptions = option.LogY | option.Level | option.Sigmas | option.PredictionBand
)

// Fit draws the points (x[i], y[i]) with the curve and its confidence band. With [lsq.Sigmas], each point has an error bar of one sigma each way.
func Fit(w io.Writer, x, y []float64, curve Curve, opts ...Option) (err error) {
	c, err := newChart("Fit", "x", "y", opts, common|curveOptions|option.LogX|option.Groups)
	if err != nil {
		return err
	}
	defer c.Limits.Watch.Catch(&err)
	if curve == nil && len(c.Curves) == 0 {
		return fmt.Errorf("%w: the curve is nil", lsq.ErrShape)
	}
	if err := c.addPoints(x, y); err != nil {
		return err
	}
	along := c.x
	c.x.placeZero()
	for _, label := range slices.Sorted(maps.Keys(c.Curves)) {
		k := slices.Index(c.legend, label)
		if k < 0 || c.Curves[label] == nil {
			return fmt.Errorf("%w: the curve of group %q is nil, or has no points", lsq.ErrShape, label)
		}
		if err := c.addCurve(c.Curves[label], k+1, c.extents[k]); err != nil {
			return err
		}
	}
	if curve != nil {
		if err := c.addCurve(curve, 0, along); err != nil {
			return err
		}
	}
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
	c.lines = []line{{points: []point{{c.x.least, 0}, {c.x.most, 0}}, fixed: true}}
	return c.write(w)
}

type point struct{ x, y float64 }

// A chart is what is to be drawn, in the data's units.
type chart struct {
	option.Set
	x, y     axis
	xs, ys   []float64
	lines    []line
	bars     []point   // the outline of a histogram
	openBars [][]point // and of those of its bars that have an open end
	legend   []string  // the groups, in order
	extents  []axis    // of their x
	sigma    []float64 // the median one alone, if there are any
	limit    *limit
}

// A line is a curve as it is drawn, in the colour of a group, counted from 1, or of none.
type line struct {
	points           []point
	mean, prediction band
	group            int
	fixed            bool // the y axis does not grow for it
}

type band struct{ lower, upper []point }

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
	if err := cmp.Or(c.Set.Rows.CheckLengths(len(x)), c.findGroups(len(x))); err != nil {
		return err
	}
	var sigmas []float64
	for i := range x {
		hasX, err := c.accepts(&c.x, "x", i, cmp.Or(x[i], 1)) // a logarithmic x has a place for 0
		if err != nil {
			return err
		}
		hasY, err := c.accepts(&c.y, "y", i, y[i])
		if err != nil {
			return err
		}
		if !hasX || !hasY {
			continue
		}
		c.x.include(x[i])
		if c.y.include(y[i]); c.legend != nil {
			c.extents[c.groupOf(i)-1].include(x[i])
		}
		if c.Has(option.Sigmas) && !(math.IsNaN(c.Rows.Weights[i]) && c.Has(option.SkipMissing)) {
			if err := rows.BySigmas.Check(i, c.Rows.Weights[i]); err != nil {
				return err
			}
			sigmas = append(sigmas, c.Rows.Weights[i])
		}
	}
	if sigmas != nil {
		c.sigma = []float64{order.Nth(sigmas, len(sigmas)/2)}
	}
	c.xs, c.ys = x, y
	switch {
	case c.x.least > c.x.most && c.x.hasZero:
		return fmt.Errorf("%w: every x is 0, and a logarithmic axis needs a positive one", lsq.ErrDomain)
	case c.x.least > c.x.most:
		return errNoPoints
	}
	return nil
}

func (c *chart) findGroups(points int) error {
	if !c.Has(option.Groups) {
		return nil
	}
	for _, label := range c.Groups {
		if k, found := slices.BinarySearch(c.legend, label); !found && len(c.legend) == len(palette)-1 {
			return fmt.Errorf("%w: there are more than %d groups, which is all that colours can tell apart", lsq.ErrTooLarge, len(c.legend))
		} else if !found {
			c.legend, c.extents = slices.Insert(c.legend, k, label), append(c.extents, c.x)
		}
	}
	return check.Length("Groups", len(c.Groups), points)
}

// groupOf returns that of a point, counted from 1, or 0 if there are none.
func (c *chart) groupOf(i int) int {
	if c.legend == nil {
		return 0
	}
	return slices.Index(c.legend, c.Groups[i]) + 1
}

var errNoPoints = fmt.Errorf("%w: there are no points to draw", lsq.ErrTooFewRows)
