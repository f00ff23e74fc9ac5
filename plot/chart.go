package plot

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/order"
	"github.com/lsq/lsq/internal/rows"
)

// A chart is what is to be drawn, in the data's units. Each kind of plot fills one in, and a canvas draws it.
type chart struct {
	title  string
	labels labels
	x, y   axis

	xs, ys      []float64 // the caller's points, of which those that hold a NaN are not drawn
	sigmas      []float64 // for their error bars, or nil
	medianSigma []float64 // as a list of one, or nil if no point has a sigma
	groups      groups

	lines    []line
	bars     []point   // the outline of a histogram's closed bars
	openBars [][]point // the outline of each bar that has an open end
	limit    *limit    // or nil
	marker   *float64  // the x of a dashed upright line, or nil
	keys     []key
}

type point struct{ x, y float64 }

// A line is a curve as it is drawn, with its bands.
type line struct {
	points           []point
	mean, prediction band
	swing            band // between the troughs and the peaks of seasons that are too fine to follow
	thin             bool // so that its waves do not hide the points
	group            int  // whose colour it has
	fixed            bool // the y axis does not grow for it
}

// A band is the area between two curves. The zero one is not drawn.
type band struct{ lower, upper []point }

// newChart returns an empty chart, whose axes have the usual labels unless the caller gave others.
func newChart(set *settings, usual labels) *chart {
	return &chart{
		title:  set.title,
		labels: *cmp.Or(set.labels, &usual),
		x:      newAxis(set.logX),
		y:      newAxis(set.logY),
	}
}

var errNoPoints = fmt.Errorf("%w: there are no points to draw", lsq.ErrTooFewRows)

// skipMissing is passed by the plots that always leave out a NaN.
const skipMissing = true

// readPoints gives the chart the caller's points, with any sigmas and groups of theirs.
func (c *chart) readPoints(x, y []float64, set *settings) (err error) {
	if err := cmp.Or(check.Length("y", len(y), len(x)), set.choice.CheckLengths(len(x))); err != nil {
		return err
	}
	if set.grouped {
		if c.groups, err = newGroups(set.groups, len(x), set.logX); err != nil {
			return err
		}
	}
	c.sigmas = set.choice.Weights
	return c.setPoints(x, y, set.choice.SkipMissing)
}

// setPoints checks the points, and extends the axes to those that are to be drawn.
func (c *chart) setPoints(x, y []float64, skipMissing bool) error {
	if err := check.Length("y", len(y), len(x)); err != nil {
		return err
	}
	var sigmas []float64
	for i := range x {
		hasX, err := c.x.accepts("x", i, cmp.Or(x[i], 1), skipMissing) // a logarithmic x has a place for 0
		if err != nil {
			return err
		}
		hasY, err := c.y.accepts("y", i, y[i], skipMissing)
		if err != nil {
			return err
		}
		if !hasX || !hasY {
			continue
		}
		c.x.include(x[i])
		c.y.include(y[i])
		if group := c.groups.of(i); group != noGroup {
			c.groups.extents[group-1].include(x[i])
		}
		if c.sigmas == nil || skipMissing && math.IsNaN(c.sigmas[i]) { // the point has no error bar
			continue
		}
		if err := rows.BySigmas.Check(i, c.sigmas[i]); err != nil {
			return err
		}
		sigmas = append(sigmas, c.sigmas[i])
	}
	if sigmas != nil {
		c.medianSigma = []float64{order.Nth(sigmas, len(sigmas)/2)}
	}
	c.xs, c.ys = x, y
	switch {
	case c.x.isEmpty() && c.x.hasZero:
		return fmt.Errorf("%w: every x is 0, and a logarithmic axis needs a positive one", lsq.ErrDomain)
	case c.x.isEmpty():
		return errNoPoints
	}
	return nil
}

// makeRoom extends the y axis to the curves, their bands and the error bars.
func (c *chart) makeRoom() {
	var all []point
	for _, l := range c.lines {
		if !l.fixed {
			all = slices.Concat(all, l.points, l.mean.lower, l.mean.upper, l.prediction.lower, l.prediction.upper)
		}
	}
	errorBars := c.y
	for i, sigma := range c.sigmas {
		if y := c.ys[i]; !math.IsNaN(y + sigma + c.xs[i]) {
			errorBars.include(y + sigma)
			errorBars.include(y - sigma)
		}
	}
	if all != nil {
		c.y.makeRoom(append(all, point{y: errorBars.least}, point{y: errorBars.most}))
	}
}

// groups sort the points of a chart. They are numbered from 1, as their colours are in the palette.
type groups struct {
	labels  []string // of the points
	legend  []string // the distinct labels, in order; nil if the points have no groups
	extents []axis   // of the x of each group in the legend
}

// noGroup is the number of the colour for what belongs to no group.
const noGroup = 0

// newGroups returns the groups of that many points, with empty extents.
func newGroups(labels []string, points int, logX bool) (groups, error) {
	g := groups{labels: labels}
	for _, label := range labels {
		k, found := slices.BinarySearch(g.legend, label)
		if found {
			continue
		}
		if len(g.legend) == len(palette)-1 {
			return groups{}, fmt.Errorf("%w: there are more than %d groups, which is all that colours can tell apart",
				lsq.ErrTooLarge, len(g.legend))
		}
		g.legend = slices.Insert(g.legend, k, label)
		g.extents = append(g.extents, newAxis(logX))
	}
	return g, check.Length("Groups", len(labels), points)
}

// of returns the number of the group of point i.
func (g *groups) of(i int) int {
	if g.legend == nil {
		return noGroup
	}
	return slices.Index(g.legend, g.labels[i]) + 1
}
