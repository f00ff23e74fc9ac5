package gram

import (
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// A Panel is the memory that one goroutine needs to work on blocks.
type Panel struct {
	Watch check.Watch // is asked now and then during a block of many columns

	// The strips of the block in hand. Strip 0 is the ones, and the rest are the columns that are not all 0.
	plain    []kernel.Strip // z
	weighted []kernel.Strip // w·z
	slots    []slot         // what each strip holds
	onesRows int            // how many ones plain[0] holds

	// Scratch.
	products kernel.Products                    // in double-double
	inners   [innerStrips][kernel.Width]float64 // products in float64
	spare    kernel.Strip
	arena    Arena
	parts    []part // for Residuals
	strips   []int  // the strip of each sparse column, for Round
}

// A slot describes the column that is in a strip.
type slot struct {
	column  int
	squares float64 // Σw·z²
	low     bool    // the plain strip has low parts
	dirty   bool    // the plain strip's low parts may hold leftovers
}

// prepare makes room for that many strips, and puts the ones in the first.
func (p *Panel) prepare(strips, rows int, weighted bool) {
	const overrun = 3 // strips beyond the last that the kernels may read
	strips += overrun
	if len(p.plain) < strips {
		p.plain = make([]kernel.Strip, strips)
		p.slots = make([]slot, strips)
		p.onesRows = 0
	}
	if weighted && len(p.weighted) < strips {
		p.weighted = make([]kernel.Strip, strips)
	}
	if p.onesRows != rows {
		p.onesRows = rows
		kernel.Shift(&p.plain[0], kernel.Ones[:rows], 1, 0)
	}
}

// load writes c, as the axis stores it, to both parts of plain strip k.
func (p *Panel) load(k int, c *Column, a *Axis) kernel.Scan {
	z := &p.plain[k]
	scan := Shift(z, c.Hi, c.Exp-a.Exp, a.Shift)
	if c.Lo == nil && a.Shift == 0 { // the low parts are all 0, and Shift has not written them
		if p.slots[k].dirty {
			z.Lo = [BlockRows]float64{}
			p.slots[k].dirty = false
		}
		return scan
	}
	p.slots[k].dirty = true
	if c.Lo == nil {
		return scan
	}
	rows := len(c.Hi)
	switch {
	case a.Shift == 0 && c.Exp == a.Exp: // the usual case for a power, in which a copy is far quicker than Load
		n := copy(z.Lo[:], c.Lo)
		clear(z.Lo[n:kernel.Padded(rows)])
	case a.Shift == 0:
		Load(&z.Lo, c.Lo, c.Exp-a.Exp)
	default: // the shift may have cancelled the high parts, so add in the low parts, and scan the strip again
		for i, lo := range Load(&p.spare.Hi, c.Lo, c.Exp-a.Exp) {
			v := dd.Sum(z.Hi[i], z.Lo[i]+lo)
			z.Hi[i], z.Lo[i] = v.Hi, v.Lo
		}
		scan = kernel.Shift(z, z.Hi[:rows], 1, 0)
	}
	scan.Low = 1
	return scan
}

// leftStrips gives the strips in use their biases, and returns those that are on the left of each product:
// the weighted ones, if there are weights.
func (p *Panel) leftStrips(used int, weighted bool) []kernel.Strip {
	const biasPerLength = 1.75 // keeps the accumulators of kernel.Tiles in the range that its proof needs
	left := p.plain
	if weighted {
		left = p.weighted
	}
	for k := range used {
		bias := biasPerLength * math.Sqrt(p.slots[k].squares)
		left[k].Bias, p.plain[k].Bias = bias, bias
	}
	return left
}

// lows says which sides have low parts, in the products of strips i and i+1 with the strips first … last.
func (p *Panel) lows(i, first, last int, weighted bool) kernel.Lows {
	for k := first; k <= last; k++ {
		if p.slots[k].low {
			return kernel.Both
		}
	}
	if weighted || p.slots[i].low || p.slots[i+1].low {
		return kernel.Left
	}
	return kernel.Neither
}

// Load sets dst to x·2^by, padded with zeros, and returns the part that holds x.
func Load(dst *[BlockRows]float64, x []float64, by int) []float64 {
	for i, v := range x {
		dst[i] = dd.Ldexp(v, by)
	}
	clear(dst[len(x):kernel.Padded(len(x))])
	return dst[:len(x)]
}

// Shift sets dst to x·2^by − shift, as [kernel.Shift] does, but 2^by may be beyond the range of float64.
func Shift(dst *kernel.Strip, x []float64, by int, shift float64) kernel.Scan {
	const normalExp = 1022 // 2^±normalExp are normal numbers
	if by < -normalExp || by > normalExp {
		x = Load(&dst.Hi, x, by)
		by = 0
	}
	return kernel.Shift(dst, x, dd.Pow2(by), shift)
}

// Largest returns the largest magnitude in x, or NaN if x holds one.
// Without their signs, the bits of floats are in the order of their values, with NaN on top, and compare faster.
func Largest(x []float64) float64 {
	const sign = 1 << 63
	var bits uint64
	for _, v := range x {
		bits = max(bits, math.Float64bits(v)&^sign)
	}
	return math.Float64frombits(bits)
}
