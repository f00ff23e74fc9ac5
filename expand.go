package lsq

import (
	"fmt"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// expand turns the gathered values into the block's columns: those of M, then y.
func (r *reader) expand() error {
	m, b := r.model, &r.block
	b.Columns, r.operands = gram.Zeroed(b.Columns, len(m.columns)), r.operands[:0]
	for _, p := range m.polynomials {
		if p.base == 0 {
			r.expandPolynomial(p)
		}
	}
	j := 0
	for t := range m.terms {
		count := 0
		for j+count < len(m.columns) && m.columns[j+count].term == t {
			count++
		}
		switch term := &m.terms[t]; {
		case term.kind == factorTerm:
			if err := r.indicators(t, b.Columns[j:j+count]); err != nil {
				return err
			}
		case term.kind == productTerm:
			if len(r.operands) == 0 {
				r.operands = gram.Zeroed(r.operands, len(m.columns))
			}
			for _, p := range m.polynomials {
				if p.base != 0 && m.columns[p.powers[0]-1].term == t {
					r.expandPolynomial(p)
				}
			}
			for k := j; k < j+count; k++ {
				if b.Columns[k].Hi == nil {
					b.Columns[k] = r.operand(k).column(b.Rows)
				}
			}
		case term.kind == constantTerm:
			if !allFinite(r.values[t]) { // the x of x⁰
				return r.notFinite()
			}
			b.Columns[j] = gram.Ones(b.Rows)
		case b.Columns[j].Hi != nil: // part of a polynomial
		case r.inputs[t].times != nil:
			c := gram.Column{Hi: r.buffer(b.Rows), Lo: r.buffer(b.Rows)}
			for i := range c.Hi {
				ns := nanoseconds(r.inputs[t].times[r.row(i)])
				c.Hi[i], c.Lo[i] = ns.Hi, ns.Lo
			}
			b.Columns[j] = c
		case term.power == 1:
			b.Columns[j].Hi = r.values[t]
		default:
			b.Columns[j] = r.power(t).column(b.Rows)
		}
		j += count
	}
	if r.y != nil {
		b.Columns = append(b.Columns, gram.Column{Hi: r.ys})
	}
	return nil
}

func (r *reader) expandPolynomial(p polynomial) {
	t := r.widen(r.values[r.model.xOf(p)], p.centre, len(p.powers))
	if p.base != 0 {
		short := t.short
		t = r.multiply(t, r.operand(p.base-1))
		t.short, t.rounding = short, 0 // a product with 0 or 1 is exact
	}
	power := t
	for k, j := range p.powers {
		if k > 0 {
			power = r.multiply(power, t)
		}
		r.block.Columns[j-1] = power.column(r.block.Rows)
	}
}

// indicators fills the columns of factor t, which are those of its last levels.
func (r *reader) indicators(t int, columns []gram.Column) error {
	term, labels := &r.model.terms[t], r.inputs[t].labels
	for k := range columns {
		columns[k].Hi = r.buffer(r.block.Rows)
		clear(columns[k].Hi)
	}
	skipped := len(term.levels) - len(columns)
	for i := range r.block.Rows {
		level, ok := term.codes[labels[r.row(i)]]
		if !ok {
			return fmt.Errorf("%w: factor %q is %q in row %d, which is not one of its %d levels",
				ErrDomain, r.model.termName(t), labels[r.row(i)], r.row(i), len(term.levels))
		}
		if level >= skipped {
			columns[level-skipped].Hi[i] = 1
		}
	}
	return nil
}

// A wide column is (Hi + Lo + tail)·2^exp. Rounding x¹⁰ to float64 would change the problem.
type wide struct {
	*kernel.Strip
	tail     []float64 // only when the sample asks for three parts
	exp      int
	short    bool    // Lo is all zeros
	binary   bool    // every value is 0 or 1
	rounding float64 // of Hi + Lo, relative
}

func (w wide) column(rows int) gram.Column {
	c := gram.Column{Hi: w.Hi[:rows], Tail: w.tail, Exp: w.exp, Rounding: w.rounding}
	if !w.short {
		c.Lo = w.Lo[:rows]
	}
	return c
}

func (w wide) at(i int) dd.Triple {
	v := dd.Triple{Hi: w.Hi[i], Lo: w.Lo[i]}
	if w.tail != nil {
		v.Tail = w.tail[i]
	}
	return v
}

// widen returns x − centre exactly, scaled so that its powers up to degree stay in range.
func (r *reader) widen(x []float64, centre float64, degree int) wide {
	w := wide{Strip: r.arena.Strip()}
	scan := gram.Shift(w.Strip, x, 0, centre)
	if e := dd.Exponent(scan.Max); scan.Max != 0 && max(e, -e)*degree > 250 {
		w.exp, centre = e, dd.Ldexp(centre, -e)
		scan = gram.Shift(w.Strip, x, -e, centre)
	}
	if w.short = scan.Low == 0; centre == 0 {
		clear(w.Lo[:kernel.Padded(len(x))])
	}
	return w
}

func (r *reader) multiply(a, b wide) wide {
	p := wide{Strip: r.arena.Strip(), exp: a.exp + b.exp}
	kernel.Multiply(p.Strip, a.Strip, b.Strip, r.block.Rows)
	if a.short && b.short {
		return p
	}
	p.rounding = a.rounding + b.rounding + 6*dd.U2
	if r.triple {
		p.tail = r.buffer(r.block.Rows)
		for i := range p.tail {
			v := a.at(i).Mul(b.at(i))
			p.Hi[i], p.Lo[i], p.tail[i] = v.Hi, v.Lo, v.Tail
		}
	}
	return p
}

// operand returns column j for use in a product, and so not about any centre.
func (r *reader) operand(j int) wide {
	c, w := r.model.columns[j], &r.operands[j]
	switch kind := r.model.terms[c.term].kind; {
	case w.Strip != nil:
	case kind == numberTerm:
		*w = r.power(c.term)
	case kind == factorTerm:
		*w = r.widen(r.block.Columns[j].Hi, 0, 1)
		w.binary = true
	default:
		a, b := r.operand(c.of[0]), r.operand(c.of[1])
		*w = r.multiply(a, b)
		w.binary, w.short = a.binary && b.binary, a.short && b.binary || a.binary && b.short
	}
	return *w
}

// power returns the column of number term t, by squaring.
func (r *reader) power(t int) wide {
	k := r.model.terms[t].power
	x := r.widen(r.values[t], 0, k*maxOrder/2)
	var raise func(k int) wide
	raise = func(k int) wide {
		switch {
		case k == 1:
			return x
		case k%2 == 1:
			return r.multiply(raise(k-1), x)
		}
		root := raise(k / 2)
		return r.multiply(root, root)
	}
	return raise(k)
}
