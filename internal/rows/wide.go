package rows

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
)

// A wide is a block's column in extended precision: (Hi + Lo + tail)·2^exp. Powers and products are held so, because
// rounding x¹⁰ to float64 would change the problem.
type wide struct {
	*kernel.Strip
	tail     []float64 // only when the pass asks for three parts
	exp      int
	short    bool    // Lo is all zeros
	binary   bool    // every value is 0 or 1
	rounding float64 // of Hi + Lo, relative
}

// column returns the first rows of w as a column to be summed.
func (w wide) column(rows int) gram.Column {
	c := gram.Column{Hi: w.Hi[:rows], Tail: w.tail, Exp: w.exp, Rounding: w.rounding}
	if !w.short {
		c.Lo = w.Lo[:rows]
	}
	return c
}

// at returns the value in row i, without the factor 2^exp.
func (w wide) at(i int) dd.Triple {
	v := dd.Triple{Hi: w.Hi[i], Lo: w.Lo[i]}
	if w.tail != nil {
		v.Tail = w.tail[i]
	}
	return v
}

// largestPowerExp is the largest binary exponent, either way, that a power may reach without a scale.
// Its square and its low parts are then well within the range of float64.
const largestPowerExp = 250

// widen returns x − centre exactly, scaled so that its powers up to degree stay in range.
func (b *Block) widen(x []float64, centre float64, degree int) wide {
	w := wide{Strip: b.arena.Strip()}
	scan := gram.Shift(w.Strip, x, 0, centre)
	if e := dd.Exponent(scan.Max); scan.Max != 0 && max(e, -e)*degree > largestPowerExp {
		w.exp = e
		centre = dd.Ldexp(centre, -e)
		scan = gram.Shift(w.Strip, x, -e, centre)
	}
	w.short = scan.Low == 0
	if centre == 0 {
		clear(w.Lo[:kernel.Padded(len(x))])
	}
	return w
}

// multiply returns the product of two columns, with a bound on its rounding error.
func (b *Block) multiply(x, y wide) wide {
	p := wide{Strip: b.arena.Strip(), exp: x.exp + y.exp}
	kernel.Multiply(p.Strip, x.Strip, y.Strip, b.Rows)
	if x.short && y.short {
		return p
	}
	p.rounding = x.rounding + y.rounding + 6*dd.U2 // that of kernel.Multiply
	if b.pass.exactPowers {
		p.tail = b.Buffer()
		for i := range p.tail {
			v := x.at(i).Mul(y.at(i))
			p.Hi[i], p.Lo[i], p.tail[i] = v.Hi, v.Lo, v.Tail
		}
	}
	return p
}

// operand returns column j for use in a product, and so not about any centre.
func (b *Block) operand(j int) wide {
	if len(b.operands) == 0 {
		b.operands = gram.Zeroed(b.operands, b.expanded.Y())
	}
	c := b.expanded.Columns[j]
	w := &b.operands[j]
	switch kind := b.expanded.Terms[c.Term].Kind; {
	case w.Strip != nil: // an earlier product has used it
	case kind == model.Number:
		*w = b.power(c.Term)
	case kind == model.Factor:
		*w = b.widen(b.Columns[j].Hi, 0, 1)
		w.binary = true
	default:
		x, y := b.operand(c.Of[0]), b.operand(c.Of[1])
		*w = b.multiply(x, y)
		w.binary = x.binary && y.binary
		w.short = x.short && y.binary || x.binary && y.short
	}
	return *w
}

// power returns the column of number term t, by squaring.
func (b *Block) power(t int) wide {
	k := b.expanded.Terms[t].Power
	x := b.widen(b.values[t], 0, k*model.MaxOrder/2)
	var raise func(k int) wide
	raise = func(k int) wide {
		switch {
		case k == 1:
			return x
		case k%2 == 1:
			return b.multiply(raise(k-1), x)
		}
		root := raise(k / 2)
		return b.multiply(root, root)
	}
	return raise(k)
}
