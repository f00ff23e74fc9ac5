package plot

import "math"

// A key names one of the marks on a chart.
type key struct {
	kind    keyKind
	text    string
	opacity float64 // of a band
}

type keyKind int

const (
	limitKey keyKind = iota
	rangeKey
	bandKey
)

// drawKeys lists the chart's keys in rows, and moves the frame down for them.
func (c *canvas) drawKeys() {
	if c.chart.keys == nil {
		return
	}
	const (
		indent    = 24
		symbol    = 26 // the width of a symbol and the space after it
		rowHeight = 17
	)
	x := float64(indent)
	for k, key := range c.chart.keys {
		room := symbol + textWidth(key.text, 12) + 8
		if x+room > width && k > 0 {
			x = indent
			c.top += rowHeight
		}
		c.drawSymbol(key, x, c.top)
		c.linef(`<text x="%g" y="%g" text-anchor="start">%s</text>`, x+symbol, c.top+4, key.text)
		x += math.Ceil(room)
	}
	c.top += rowHeight
}

// drawSymbol draws a small sample of a mark, with the middle of its left edge at (x, y).
func (c *canvas) drawSymbol(k key, x, y float64) {
	const (
		stroke = `<path class="lsq-limit" stroke="#24292f" d="M%g %g%s/>`
		area   = `<path class="lsq-band" fill="%s" fill-opacity="%g" d="M%g %gh20v12h-20z"/>`
	)
	switch k.kind {
	case limitKey:
		c.linef(stroke, x, y, `h20" stroke-dasharray="5 3"`)
	case rangeKey:
		c.linef(stroke, x, y, `h20m0-5v10m-20 0v-10" stroke-width="2"`)
	case bandKey:
		c.linef(area, palette[noGroup], k.opacity, x, y-6)
	}
}
