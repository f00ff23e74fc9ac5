package plot

import (
	"bytes"
	"fmt"
	"math"
	"slices"
)

// bandOpacity is the opacity of a band.
const bandOpacity = 0.2

// predictionOpacity returns the opacity of a line's prediction band, which is paler if it has another band within it.
func (l *line) predictionOpacity() float64 {
	if l.mean.upper != nil {
		return bandOpacity / 2
	}
	return bandOpacity
}

// drawData draws everything within the frame, in an inner svg element that clips to it.
func (c *canvas) drawData() {
	c.linef(`<svg x="%g" y="%g" width="%g" height="%g" viewBox="%[1]g %[2]g %[3]g %[4]g">`,
		c.left, c.top, c.right-c.left, c.bottom-c.top)
	for _, l := range c.chart.lines {
		c.drawBand(l.prediction, l.group, l.predictionOpacity())
		c.drawBand(l.mean, l.group, bandOpacity)
		c.drawBand(l.swing, l.group, bandOpacity)
	}
	if c.chart.bars != nil {
		c.drawBars()
	} else {
		c.drawPoints()
	}
	for _, l := range c.chart.lines {
		thickness := 1.8
		if l.thin {
			thickness = 1
		}
		c.printf(`<path %sfill="none" stroke="%s" stroke-width="%g" d="`,
			class("curve", l.group), palette[l.group], thickness)
		c.trace(l.points)
		c.linef(`"/>`)
	}
	if c.chart.limit != nil {
		c.drawLimit(c.chart.limit)
	}
	if x := c.chart.marker; x != nil {
		c.linef(`<path class="lsq-limit" stroke="#24292f" stroke-dasharray="5 4" d="M%.1f %gV%g"/>`,
			c.pageX(*x), c.top, c.bottom)
	}
	c.linef("</svg>")
}

// class returns the attribute by which the dark style recolours what belongs to no group.
func class(name string, group int) string {
	if group != noGroup {
		return ""
	}
	return `class="lsq-` + name + `" `
}

// trace writes a path through the points, with a gap where one cannot be drawn.
func (c *canvas) trace(points []point) {
	command := 'M'
	for _, p := range points {
		p = c.place(p)
		if math.IsNaN(p.y) {
			command = 'M'
			continue
		}
		c.printf("%c%.1f %.1f", command, p.x, p.y)
		command = 'L'
	}
}

// drawBand fills a band, in a piece for each run of x at which it has both its ends.
func (c *canvas) drawBand(b band, group int, opacity float64) {
	if b.lower == nil {
		return
	}
	var upper, lower []point
	endPiece := func() {
		slices.Reverse(lower)
		c.trace(append(upper, lower...))
		upper, lower = nil, nil
	}
	c.printf(`<path %sfill="%s" fill-opacity="%g" d="`, class("band", group), palette[group], opacity)
	for k, lo := range b.lower {
		if c.chart.y.log {
			lo.y = max(lo.y, 0) // below the frame
		}
		hi := b.upper[k]
		if math.IsNaN(lo.y) || math.IsNaN(c.chart.y.linear(hi.y)) {
			endPiece()
			continue
		}
		upper, lower = append(upper, hi), append(lower, lo)
	}
	endPiece()
	c.linef(`"/>`)
}

// drawBars draws a histogram. A bar with an open end is paler, and dashed.
func (c *canvas) drawBars() {
	c.printf(`<path class="lsq-points" fill="%s" fill-opacity="0.3" stroke="%[1]s" d="`, dataColour)
	c.trace(c.chart.bars)
	c.linef(`Z"/>`)
	for _, bar := range c.chart.openBars {
		c.printf(`<path class="lsq-points" fill="%s" fill-opacity="0.12" stroke="%[1]s" stroke-dasharray="4 3" d="`,
			dataColour)
		c.trace(bar)
		c.linef(`Z"/>`)
	}
}

// A cellGrid divides the page into square cells, so that marks that fall in the same one are drawn once.
type cellGrid struct {
	size  int // of a cell, in pixels
	taken []bool
}

func newCellGrid(size int) cellGrid {
	return cellGrid{size, make([]bool, (width/size+1)*(height/size+1))}
}

// take marks the cell of a place on the page, and reports whether it was free.
func (g cellGrid) take(p point) bool {
	column, row := int(p.x)/g.size, int(p.y)/g.size
	cell := &g.taken[row*(width/g.size+1)+column]
	free := !*cell
	*cell = true
	return free
}

// drawPoints draws each point as a line of no length with round ends, over its error bar if it has one.
func (c *canvas) drawPoints() {
	const (
		maxLargePoints = 300
		maxErrorBars   = 2000 // beyond which those that are close together are drawn once
	)
	chart := c.chart
	var points, errorBars [len(palette)]bytes.Buffer // the paths of each group
	pointCells, barCells := newCellGrid(2), newCellGrid(8)
	for i, x := range chart.xs {
		p := c.place(point{x, chart.ys[i]})
		if math.IsNaN(p.x + p.y) {
			continue
		}
		if pointCells.take(p) {
			fmt.Fprintf(&points[chart.groups.of(i)], "M%.1f %.1fh0", p.x, p.y)
		}
		hasSigma := chart.sigmas != nil && !math.IsNaN(chart.sigmas[i])
		if hasSigma && (len(chart.xs) <= maxErrorBars || barCells.take(p)) {
			lo, hi := chart.ys[i]-chart.sigmas[i], chart.ys[i]+chart.sigmas[i]
			if chart.y.log {
				lo = max(lo, 0) // below the frame
			}
			path := &errorBars[chart.groups.of(i)]
			fmt.Fprintf(path, "M%.1f %.1fh6m-3 0V%.1fm-3 0h6", p.x-3, c.pageY(lo), c.pageY(hi))
		}
	}

	size := 3.5
	if len(chart.xs) <= maxLargePoints {
		size = 7
	}
	for group, colour := range palette {
		if group == noGroup {
			colour = dataColour
		}
		if path := errorBars[group].Bytes(); len(path) > 0 {
			c.linef(`<path %sfill="none" stroke="%s" d="%s"/>`, class("points", group), colour, path)
		}
		if path := points[group].Bytes(); len(path) > 0 {
			c.linef(`<path %sstroke="%s" stroke-width="%g" stroke-linecap="round" d="%s"/>`,
				class("points", group), colour, size, path)
		}
	}
}
