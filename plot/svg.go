package plot

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/report"
)

// Sizes are in pixels.
const (
	width, height = 640, 420
	digitWidth    = 7.7 // in the label of a tick
)

// darkStyle recolours a picture for a dark viewer. The attributes give the light colours, for viewers without CSS.
const darkStyle = `<style>@media (prefers-color-scheme: dark){.lsq-paper{fill:#14181f}.lsq-text{fill:#d5dae1}` +
	`.lsq-grid{stroke:#303844}.lsq-points{stroke:#6cb2ff}.lsq-curve{stroke:#ffa058}.lsq-band{fill:#ffa058}` +
	`.lsq-limit{stroke:#d5dae1}}</style>`

// palette has the colour of a curve that belongs to no group, and
// then the colours of the groups, which suit either background.
var palette = [...]string{
	"#c8500a",
	"#2f7fd8", "#e07b00", "#1a9e6e", "#d6458f", "#8a63d2", "#9c7a3c", "#20a5bd", "#d9372b", "#7d8794", "#86a210",
}

// dataColour is the colour of bars, and of points that belong to no group.
const dataColour = "#1765c1"

// A canvas draws a chart as SVG.
type canvas struct {
	chart                    *chart
	out                      bytes.Buffer
	yTicks                   []tick
	left, right, top, bottom float64 // the frame around the data, on the page
}

// printf writes part of a line.
func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(&c.out, format, args...) }

// linef writes a line, or the rest of one.
func (c *canvas) linef(format string, args ...any) { c.printf(format+"\n", args...) }

// place returns where p is on the page. What lies far outside the frame is brought nearer.
func (c *canvas) place(p point) point {
	near := func(position float64) float64 { return max(-20, min(position, 20)) }
	return point{
		c.left + near(c.chart.x.position(p.x))*(c.right-c.left),
		c.bottom + near(c.chart.y.position(p.y))*(c.top-c.bottom),
	}
}

// pageX returns the place on the page of a value on the x axis.
func (c *canvas) pageX(x float64) float64 { return c.place(point{x, c.chart.y.least}).x }

// pageY returns the place on the page of a value on the y axis.
func (c *canvas) pageY(y float64) float64 { return c.place(point{c.chart.x.least, y}).y }

var errNilWriter = fmt.Errorf("%w: the writer is nil", lsq.ErrShape)

// write lays out the chart, and writes its picture in one piece.
func (c *chart) write(w io.Writer) error {
	if w == nil {
		return errNilWriter
	}
	v := c.newCanvas()
	v.draw()
	_, err := v.out.WriteTo(w)
	return err
}

// newCanvas settles the chart's axes, and returns a blank canvas that has room for the labels of y.
func (c *chart) newCanvas() *canvas {
	c.makeRoom()
	c.x.pad()
	c.y.pad()
	yTicks := c.y.ticks(8)
	return &canvas{
		chart:  c,
		yTicks: yTicks,
		left:   math.Ceil(40 + digitWidth*float64(longestLabel(yTicks))),
		right:  width - 24,
		top:    18,
		bottom: height - 52,
	}
}

// draw draws the whole picture.
func (c *canvas) draw() {
	chart, yTicks := c.chart, c.yTicks
	xTicks, xNote := chart.x.ticksWithin(c.right - c.left)
	c.right = min(c.right, math.Floor(width-digitWidth*float64(longestLabel(xTicks))/2))

	c.linef(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`font-family="sans-serif" font-size="12">`, width, height)
	c.linef("<title>%s</title>\n%s", escaped(cmp.Or(chart.title, chart.labels.y+" against "+chart.labels.x)), darkStyle)
	c.linef(`<rect class="lsq-paper" width="%d" height="%d" rx="6" fill="#fff"/>`, width, height)
	c.linef(`<g class="lsq-text" fill="#24292f" text-anchor="middle">`)
	c.drawTitle()
	c.drawLegend()
	c.drawKeys()
	c.drawLabels(xTicks, yTicks, xNote)
	c.linef("</g>")
	c.drawGrid(xTicks, yTicks)
	c.drawData()
	c.linef("</svg>")
}

// ticksWithin returns as many ticks as have room for their labels side by side,
// on an axis of that many pixels. The note, if any, is to follow the name of the axis.
func (a *axis) ticksWithin(room float64) (ticks []tick, note string) {
	for count := 9; count > 2; count-- {
		if a.epoch != nil {
			ticks, note = a.timeTicks(count)
		} else {
			ticks = a.ticks(count)
		}
		if float64(len(ticks)*(longestLabel(ticks)+2))*digitWidth <= room {
			break
		}
	}
	return ticks, note
}

// drawTitle takes up to two lines, or else up to four smaller ones, and moves the frame down for them.
func (c *canvas) drawTitle() {
	size := 16.0
	lines := wrap(c.chart.title, size, width-20, 3)
	if len(lines) > 2 {
		size = 13
		lines = wrap(c.chart.title, size, width-20, 4)
	}
	for k, line := range lines {
		y := 11 + size + float64(k)*(size+4)
		c.linef(`<text x="%d" y="%g" font-size="%g">%s</text>`, width/2, y, size, escaped(line))
		c.top = y + 15
	}
}

// drawLegend lists the groups in up to five rows, and moves the frame down for them.
func (c *canvas) drawLegend() {
	legend := c.chart.groups.legend
	if legend == nil {
		return
	}
	perRow := (len(legend) + 4) / 5 // at the least
	longest := (width-c.left)/float64(perRow) - 30
	x := c.left
	for k, label := range legend {
		label = clip(report.Name(label), 12, longest)
		room := 28 + textWidth(label, 12)
		if x+room > width && k > 0 {
			x = c.left
			c.top += 17
		}
		c.printf(`<circle cx="%g" cy="%g" r="4.5" fill="%s"/>`, x+5, c.top+1, palette[k+1])
		c.linef(`<text x="%g" y="%g" text-anchor="start">%s</text>`, x+14, c.top+5, escaped(label))
		x += math.Ceil(room)
	}
	c.top += 16
}

// drawLabels writes the labels of the ticks and the names of the axes.
func (c *canvas) drawLabels(xTicks, yTicks []tick, xNote string) {
	for _, t := range xTicks {
		c.linef(`<text x="%.1f" y="%g">%s</text>`, c.pageX(t.value), c.bottom+18, t.label)
	}
	for _, t := range yTicks {
		c.linef(`<text x="%g" y="%.1f" text-anchor="end">%s</text>`, c.left-7, c.pageY(t.value)+4, t.label)
	}
	xName := clip(c.chart.labels.x, 14, c.right-c.left-textWidth(xNote, 14)) + xNote
	yName := clip(c.chart.labels.y, 14, c.bottom-c.top+20)
	c.linef(`<text x="%g" y="%d" font-size="14">%s</text>`, (c.left+c.right)/2, height-12, escaped(xName))
	c.linef(`<text transform="translate(21 %g) rotate(-90)" font-size="14">%s</text>`,
		(c.top+c.bottom)/2, escaped(yName))
}

// drawGrid draws the frame, a line at each tick, and the break in the x axis if it has one.
func (c *canvas) drawGrid(xTicks, yTicks []tick) {
	c.printf(`<path class="lsq-grid" d="M%g %gH%gV%gH%[1]gZ`, c.left, c.top, c.right, c.bottom)
	for _, t := range xTicks {
		c.printf("M%.1f %gV%g", c.pageX(t.value), c.top, c.bottom)
	}
	for _, t := range yTicks {
		c.printf("M%g %.1fH%g", c.left, c.pageY(t.value), c.right)
	}
	c.linef(`" fill="none" stroke="#dde1e6"/>`)
	if x := &c.chart.x; x.hasZero {
		c.linef(`<path class="lsq-limit" stroke="#24292f" d="M%.1f %gl4-10m1 10l4-10"/>`,
			c.pageX(x.breakAt)-4, c.bottom+5)
	}
}
