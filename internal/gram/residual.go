package gram

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// An Arena lends strips until it is reset. It does not clear them.
type Arena struct {
	strips []*kernel.Strip
	used   int
}

// Reset takes every strip back.
func (a *Arena) Reset() { a.used = 0 }

// Strip lends one more strip.
func (a *Arena) Strip() *kernel.Strip {
	if a.used == len(a.strips) {
		a.strips = append(a.strips, new(kernel.Strip))
	}
	a.used++
	return a.strips[a.used-1]
}

// A part is one of the float64 arrays whose exact sum is a stored column.
type part struct {
	column int
	values *[BlockRows]float64
	exp    int // they stand for values·2^exp
}

// split appends to p.parts the parts of column j, as the axis stores it. It leaves out parts that are all 0.
func (p *Panel) split(j int, c *Column, a *Axis) {
	const mostScale = 200 // log₂ of the largest scale that can be left to a coefficient, without risk to its range
	by := c.Exp - a.Exp
	if c.IsOnes() && a.Shift == dd.Ldexp(1, by) {
		return
	}
	needsNoCopy := c.Lo == nil && a.Shift == 0 && len(c.Hi) == BlockRows && max(by, -by) < mostScale
	if needsNoCopy { // which saves about a tenth of a fit that is refined
		p.parts = append(p.parts, part{j, (*[BlockRows]float64)(c.Hi), by})
		return
	}
	z := p.arena.Strip()
	scan := Shift(z, c.Hi, by, a.Shift)
	if scan.Squares != 0 || scan.Max != 0 {
		p.parts = append(p.parts, part{j, &z.Hi, 0})
	}
	if scan.Low != 0 {
		p.parts = append(p.parts, part{j, &z.Lo, 0})
	}
	for _, low := range [...][]float64{c.Lo, c.Tail} {
		if low != nil {
			z = p.arena.Strip()
			Shift(z, low, by, 0)
			p.parts = append(p.parts, part{j, &z.Hi, 0})
		}
	}
}

// splitBlock sets p.parts to those of the ones and of b's dense columns.
func (p *Panel) splitBlock(b *Block, axes []Axis) {
	p.arena.Reset()
	p.prepare(1, b.Rows, false)
	p.parts = append(p.parts[:0], part{Ones, &p.plain[0].Hi, 0})
	for _, j := range b.Filled() {
		p.split(j, &b.Columns[j], &axes[j])
	}
}

// Residuals returns y − Σ coef[j]·zⱼ for each row of b, on the given axes,
// within about 2u²·Σ|terms|. A block without y counts as y = 0. The strip
// is valid until p is used again.
func (p *Panel) Residuals(b *Block, axes []Axis, coef []dd.Num) *kernel.Strip {
	p.splitBlock(b, axes)
	r := p.arena.Strip()
	padded := kernel.Padded(b.Rows)
	clear(r.Hi[:padded])
	clear(r.Lo[:padded])
	y := len(coef)
	for _, z := range p.parts {
		if z.column == y {
			kernel.Subtract(r, z.values, dd.Of(-dd.Pow2(z.exp)), b.Rows)
		} else if c := coef[z.column]; c.Hi != 0 {
			kernel.Subtract(r, z.values, c.Ldexp(z.exp), b.Rows)
		}
	}
	subtractFactors(r, b, axes, coef)
	for i, hi := range r.Hi[:b.Rows] { // the high parts have cancelled, so each pair is normalised again
		v := dd.Sum(hi, r.Lo[i])
		r.Hi[i], r.Lo[i] = v.Hi, v.Lo
	}
	return r
}

// A Gradient holds the sums of a refinement pass, for the residuals r: Σw·zⱼ·r for each column but y, and in y's place
// Σw·r². They are kept to three doubles, as nearly all of each cancels.
type Gradient []dd.Triple

// AddBlock adds the residuals of b's rows, on the axes of s. The block must have a row.
// It returns the residuals times the block's weights, which last until p is used again.
func (g Gradient) AddBlock(b *Block, s *Sums, coef []dd.Num, p *Panel) *kernel.Strip {
	r := p.Residuals(b, s.Axes, coef)
	weighted := r
	if b.Weights != nil {
		weighted = p.arena.Strip()
		kernel.Multiply(weighted, b.Weights, r, b.Rows)
	}
	add := func(z part) {
		for _, v := range kernel.Dot(z.values, weighted, b.Rows) {
			g[z.column] = g[z.column].Plus(dd.Ldexp(v, z.exp+b.WeightExp-s.WeightExp))
		}
	}
	y := len(coef)
	for _, z := range p.parts {
		if z.column < y {
			add(z)
		}
	}
	g.addFactors(b, s, weighted)
	add(part{y, &r.Hi, 0})
	add(part{y, &r.Lo, 0})
	return weighted
}

// Merge adds o to g.
func (g Gradient) Merge(o Gradient) {
	for j, v := range o {
		g[j] = g[j].Plus(v.Hi).Plus(v.Lo).Plus(v.Tail)
	}
}
