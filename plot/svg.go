package plot

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/report"
)

// Sizes are in pixels.
const (
	width, height = 640, 420
	digitWidth    = 7.7
	cell          = 2 // points in one cell of this size are drawn once
)

// The attributes give the light colours, for viewers without CSS.
const darkStyle = `<style>@media (prefers-color-scheme: dark){.lsq-paper{fill:#14181f}.lsq-text{fill:#d5dae1}` +
	`.lsq-grid{stroke:#303844}.lsq-points{stroke:#6cb2ff}.lsq-curve{stroke:#ffa058}.lsq-band{fill:#ffa058}.lsq-limit{stroke:#d5dae1}}</style>`

// The palette has the colour of a curve that belongs to no group, and then those of the groups, which suit either background.
var palette = [...]string{"#c8500a", "#2f7fd8", "#e07b00", "#1a9e6e", "#d6458f", "#8a63d2", "#9c7a3c", "#20a5bd", "#d9372b", "#7d8794", "#86a210"}

// A canvas is a chart being drawn in a frame.
type canvas struct {
	bytes.Buffer
	*chart
	left, right, top, bottom float64
}

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

// place returns p on the page. What lies far outside the frame is brought nearer.
func (c *canvas) place(p point) point {
	near := func(position float64) float64 { return max(-20, min(position, 20)) }
	return point{c.left + near(c.x.position(p.x))*(c.right-c.left), c.bottom + near(c.y.position(p.y))*(c.top-c.bottom)}
}

func (c *chart) write(w io.Writer) error {
	if w == nil {
		return fmt.Errorf("%w: the writer is nil", lsq.ErrShape)
	}
	c.makeRoom()
	c.x.pad()
	c.y.pad()
	yTicks := c.y.ticks(8)
	v := &canvas{chart: c, left: math.Ceil(40 + digitWidth*float64(longest(yTicks))), right: width - 24, top: 18, bottom: height - 52}
	var xTicks []tick
	var context string
	for count := 9; count == 9 || count > 2 && float64(len(xTicks)*(longest(xTicks)+2))*digitWidth > v.right-v.left; count-- {
		if c.x.epoch != nil {
			xTicks, context = c.x.timeTicks(count)
		} else {
			xTicks = c.x.ticks(count)
		}
	}
	v.right = min(v.right, math.Floor(width-digitWidth*float64(longest(xTicks))/2))

	v.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="sans-serif" font-size="12">`, width, height)
	v.printf("<title>%s</title>\n%s", escaped(cmp.Or(c.Title, c.YLabel+" against "+c.XLabel)), darkStyle)
	v.printf(`<rect class="lsq-paper" width="%d" height="%d" rx="6" fill="#fff"/>`, width, height)
	v.printf(`<g class="lsq-text" fill="#24292f" text-anchor="middle">`)
	v.drawTitle()
	v.drawLegend()
	v.drawAxes(xTicks, yTicks, context)
	v.drawData()
	v.printf("</svg>")
	_, err := v.WriteTo(w)
	return err
}

// makeRoom extends the y axis to the curves, their bands and the error bars.
func (c *chart) makeRoom() {
	var all []point
	for _, l := range c.lines {
		if !l.fixed {
			all = slices.Concat(all, l.points, l.mean.lower, l.mean.upper, l.prediction.lower, l.prediction.upper)
		}
	}
	bars := c.y
	for i := 0; c.Has(option.Sigmas) && i < len(c.ys); i++ {
		if y, s := c.ys[i], c.Rows.Weights[i]; !math.IsNaN(y + s + c.xs[i]) {
			bars.include(y + s)
			bars.include(y - s)
		}
	}
	if all != nil {
		c.y.makeRoom(append(all, point{y: bars.least}, point{y: bars.most}))
	}
}

// drawTitle takes up to two lines, or else up to four smaller ones, and moves the frame down for them.
func (c *canvas) drawTitle() {
	size, lines := 16.0, wrap(c.Title, 16, width-20, 3)
	if len(lines) > 2 {
		size, lines = 13, wrap(c.Title, 13, width-20, 4)
	}
	for k, line := range lines {
		y := 11 + size + float64(k)*(size+4)
		c.printf(`<text x="%d" y="%g" font-size="%g">%s</text>`, width/2, y, size, escaped(line))
		c.top = y + 15
	}
}

// drawLegend lists the groups in rows above the frame.
func (c *canvas) drawLegend() {
	x := c.left
	for k, label := range c.legend {
		label = clip(report.Name(label), 12, (width-c.left)/float64((len(c.legend)+4)/5)-30) // so that five rows hold them all
		room := 28 + measure(label, 12)
		if x+room > width && k > 0 {
			x, c.top = c.left, c.top+17
		}
		c.printf(`<circle cx="%g" cy="%g" r="4.5" fill="%s"/><text x="%g" y="%g" text-anchor="start">%s</text>`, x+5, c.top+1, palette[k+1], x+14, c.top+5, escaped(label))
		x += math.Ceil(room)
	}
	if c.legend != nil {
		c.top += 16
	}
}

func (c *canvas) drawAxes(xTicks, yTicks []tick, context string) {
	grid := fmt.Sprintf("M%g %gH%gV%gH%[1]gZ", c.left, c.top, c.right, c.bottom)
	for _, t := range xTicks {
		x := c.place(point{t.value, c.y.least}).x
		grid += fmt.Sprintf("M%.1f %gV%g", x, c.top, c.bottom)
		c.printf(`<text x="%.1f" y="%g">%s</text>`, x, c.bottom+18, t.label)
	}
	for _, t := range yTicks {
		y := c.place(point{c.x.least, t.value}).y
		grid += fmt.Sprintf("M%g %.1fH%g", c.left, y, c.right)
		c.printf(`<text x="%g" y="%.1f" text-anchor="end">%s</text>`, c.left-7, y+4, t.label)
	}
	middle := (c.left + c.right) / 2
	c.printf(`<text x="%g" y="%d" font-size="14">%s</text>`, middle, height-12, escaped(clip(c.XLabel, 14, c.right-c.left-measure(context, 14))+context))
	c.printf(`<text transform="translate(21 %g) rotate(-90)" font-size="14">%s</text>`, (c.top+c.bottom)/2, escaped(clip(c.YLabel, 14, c.bottom-c.top+20)))
	c.printf("</g>\n"+`<path class="lsq-grid" d="%s" fill="none" stroke="#dde1e6"/>`, grid)
	if c.x.hasZero {
		x := c.place(point{c.x.broken, c.y.least}).x
		c.printf(`<path class="lsq-limit" stroke="#24292f" d="M%.1f %gl4-10m1 10l4-10"/>`, x-4, c.bottom+5)
	}
}

// drawData draws inside an inner svg element, which clips to the frame.
func (c *canvas) drawData() {
	c.printf(`<svg x="%g" y="%g" width="%g" height="%g" viewBox="%[1]g %[2]g %[3]g %[4]g">`, c.left, c.top, c.right-c.left, c.bottom-c.top)
	for _, l := range c.lines {
		c.drawBand(l.prediction, l.group, 0.1)
		c.drawBand(l.mean, l.group, 0.2)
	}
	if c.bars != nil {
		c.WriteString(`<path class="lsq-points" fill="#1765c1" fill-opacity="0.3" stroke="#1765c1" d="`)
		c.trace(c.bars)
		c.printf(`Z"/>`)
		for _, bar := range c.openBars {
			c.WriteString(`<path class="lsq-points" fill="#1765c1" fill-opacity="0.12" stroke="#1765c1" stroke-dasharray="4 3" d="`)
			c.trace(bar)
			c.printf(`Z"/>`)
		}
	} else {
		c.drawPoints()
	}
	for _, l := range c.lines {
		fmt.Fprintf(c, `<path %sfill="none" stroke="%s" stroke-width="1.8" d="`, class("curve", l.group), palette[l.group])
		c.trace(l.points)
		c.printf(`"/>`)
	}
	if c.limit != nil {
		c.drawLimit()
	}
	c.printf("</svg>")
}

// class lets the dark style recolour what belongs to no group.
func class(name string, group int) string {
	if group > 0 {
		return ""
	}
	return `class="lsq-` + name + `" `
}

// drawLimit draws a dashed line, which is thick over the times at which the trend may get there.
func (c *canvas) drawLimit() {
	from, to := c.place(point{c.limit.from, c.limit.y}), c.place(point{c.limit.to, c.limit.y})
	c.printf(`<g class="lsq-limit" stroke="#24292f"><path d="M%g %.1fH%g" stroke-dasharray="5 4"/>`, c.left, from.y, c.right)
	c.printf(`<path d="M%.1f %.1fH%.1f" stroke-width="4"/></g>`, from.x, from.y, to.x)
	y := from.y - 6
	if y < c.top+12 {
		y = from.y + 16
	}
	c.printf(`<text class="lsq-text" fill="#24292f" x="%g" y="%.1f">%s</text>`, c.left+8, y, c.limit.label)
}

// trace writes a path through the points, with a gap where one cannot be drawn.
func (c *canvas) trace(points []point) {
	move := 'M'
	for _, p := range points {
		if p = c.place(p); math.IsNaN(p.y) {
			move = 'M'
			continue
		}
		fmt.Fprintf(c, "%c%.1f %.1f", move, p.x, p.y)
		move = 'L'
	}
}

func (c *canvas) drawBand(b band, group int, opacity float64) {
	if b.lower == nil {
		return
	}
	var outline, back []point
	fmt.Fprintf(c, `<path %sfill="%s" fill-opacity="%g" d="`, class("band", group), palette[group], opacity)
	flush := func() {
		slices.Reverse(back)
		c.trace(append(outline, back...))
		outline, back = nil, nil
	}
	for k, lo := range b.lower {
		if c.y.log {
			lo.y = max(lo.y, 0) // below the frame
		}
		if hi := b.upper[k]; math.IsNaN(lo.y) || math.IsNaN(c.y.even(hi.y)) {
			flush()
		} else {
			outline, back = append(outline, hi), append(back, lo)
		}
	}
	flush()
	c.printf(`"/>`)
}

// drawPoints draws each point as a line of no length, with round ends.
func (c *canvas) drawPoints() {
	size := 3.5
	if len(c.xs) <= 300 {
		size = 7
	}
	const barCell = 4 * cell
	var points, bars [len(palette)]bytes.Buffer
	taken, barred := new([width / cell][height / cell]bool), new([width/barCell + 1][height/barCell + 1]bool)
	for i, x := range c.xs {
		p := c.place(point{x, c.ys[i]})
		if math.IsNaN(p.x + p.y) {
			continue
		}
		if spot := &taken[int(p.x/cell)][int(p.y/cell)]; !*spot {
			*spot = true
			fmt.Fprintf(&points[c.groupOf(i)], "M%.1f %.1fh0", p.x, p.y)
		}
		if spot := &barred[int(p.x/barCell)][int(p.y/barCell)]; c.Has(option.Sigmas) && (!*spot || len(c.xs) <= 2000) && !math.IsNaN(c.Rows.Weights[i]) {
			low := c.ys[i] - c.Rows.Weights[i]
			if *spot = true; c.y.log {
				low = max(low, 0) // below the frame
			}
			fmt.Fprintf(&bars[c.groupOf(i)], "M%.1f %.1fh6m-3 0V%.1fm-3 0h6", p.x-3, c.place(point{x, low}).y, c.place(point{x, c.ys[i] + c.Rows.Weights[i]}).y)
		}
	}
	for group, colour := range palette {
		if group == 0 {
			colour = "#1765c1"
		}
		if bars[group].Len() > 0 {
			c.printf(`<path %sfill="none" stroke="%s" d="%s"/>`, class("points", group), colour, bars[group].Bytes())
		}
		if points[group].Len() > 0 {
			c.printf(`<path %sstroke="%s" stroke-width="%g" stroke-linecap="round" d="%s"/>`, class("points", group), colour, size, points[group].Bytes())
		}
	}
}
