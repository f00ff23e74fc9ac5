package plot

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/lsq/lsq"
)

// Sizes are in pixels.
const (
	width, height = 640, 420
	digitWidth    = 7.7
	cell          = 2 // points in one cell of this size are drawn once
)

// The attributes give the light colours, for viewers without CSS.
const darkStyle = `<style>@media (prefers-color-scheme: dark){.lsq-paper{fill:#14181f}.lsq-text{fill:#d5dae1}` +
	`.lsq-grid{stroke:#303844}.lsq-points{stroke:#6cb2ff}.lsq-curve{stroke:#ffa058}.lsq-band{fill:#ffa058}}</style>`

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
	c.x.pad()
	c.y.pad()
	yTicks := c.y.ticks(8)
	v := &canvas{chart: c, left: math.Ceil(40 + digitWidth*float64(longest(yTicks))), right: width - 24, top: 18, bottom: height - 52}
	if c.Title != "" {
		v.top = 42
	}
	xTicks := c.x.ticks(9)
	for count := 8; count > 2 && float64(len(xTicks)*(longest(xTicks)+2))*digitWidth > v.right-v.left; count-- {
		xTicks = c.x.ticks(count)
	}
	v.right = min(v.right, math.Floor(width-digitWidth*float64(longest(xTicks))/2))

	v.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="sans-serif" font-size="12">`, width, height)
	v.printf("<title>%s</title>\n%s", escaped(c.YLabel+" against "+c.XLabel), darkStyle)
	v.printf(`<rect class="lsq-paper" width="%d" height="%d" rx="6" fill="#fff"/>`, width, height)
	v.drawAxes(xTicks, yTicks)
	v.drawData()
	v.printf("</svg>")
	_, err := v.WriteTo(w)
	return err
}

func escaped(text string) string {
	var b bytes.Buffer
	xml.EscapeText(&b, []byte(text))
	return b.String()
}

func (c *canvas) drawAxes(xTicks, yTicks []tick) {
	grid := fmt.Sprintf("M%g %gH%gV%gH%[1]gZ", c.left, c.top, c.right, c.bottom)
	c.printf(`<g class="lsq-text" fill="#24292f" text-anchor="middle">`)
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
	c.printf(`<text x="%g" y="%d" font-size="14">%s</text>`, middle, height-12, escaped(c.XLabel))
	c.printf(`<text transform="translate(21 %g) rotate(-90)" font-size="14">%s</text>`, (c.top+c.bottom)/2, escaped(c.YLabel))
	if c.Title != "" {
		c.printf(`<text x="%g" y="27" font-size="16">%s</text>`, middle, escaped(c.Title))
	}
	c.printf("</g>\n"+`<path class="lsq-grid" d="%s" fill="none" stroke="#dde1e6"/>`, grid)
}

// drawData draws inside an inner svg element, which clips to the frame.
func (c *canvas) drawData() {
	c.printf(`<svg x="%g" y="%g" width="%g" height="%g" viewBox="%[1]g %[2]g %[3]g %[4]g">`, c.left, c.top, c.right-c.left, c.bottom-c.top)
	if c.bars != nil {
		c.WriteString(`<path class="lsq-points" fill="#1765c1" fill-opacity="0.3" stroke="#1765c1" d="`)
		c.trace(c.bars)
		c.printf(`Z"/>`)
	} else {
		c.drawBand()
		c.drawPoints()
	}
	c.WriteString(`<path class="lsq-curve" fill="none" stroke="#c8500a" stroke-width="1.8" d="`)
	c.trace(c.curve)
	c.printf("\"/>\n</svg>")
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

func (c *canvas) drawBand() {
	var outline, back []point
	c.WriteString(`<path class="lsq-band" fill="#c8500a" fill-opacity="0.2" d="`)
	flush := func() {
		slices.Reverse(back)
		c.trace(append(outline, back...))
		outline, back = nil, nil
	}
	for k, lo := range c.lower {
		if c.y.log {
			lo.y = max(lo.y, 0) // below the frame
		}
		if hi := c.upper[k]; math.IsNaN(lo.y) || math.IsNaN(c.y.even(hi.y)) {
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
	fmt.Fprintf(c, `<path class="lsq-points" stroke="#1765c1" stroke-width="%g" stroke-linecap="round" d="`, size)
	taken := new([width / cell][height / cell]bool)
	for i, x := range c.xs {
		p := c.place(point{x, c.ys[i]})
		if math.IsNaN(p.x + p.y) {
			continue
		}
		if spot := &taken[int(p.x/cell)][int(p.y/cell)]; !*spot {
			*spot = true
			fmt.Fprintf(c, "M%.1f %.1fh0", p.x, p.y)
		}
	}
	c.printf(`"/>`)
}
