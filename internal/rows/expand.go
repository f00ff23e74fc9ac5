package rows

import (
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
)

// Expand turns the values that were read into the columns of m, which is the sample's model about any centres, or has as many columns, and y.
func (b *Block) Expand(m *model.Model) error {
	if b.expanded != m {
		b.expanded, b.operands, b.Factors = m, b.operands[:0], b.Factors[:0]
		if l := b.sample.layout; l == nil || l != b.layout { // after which the sparse columns stay empty
			b.Columns, b.layout = gram.Zeroed(b.Columns, m.Y()+1), l
		}
		if b.layout != nil {
			b.Dense = b.layout.dense
		}
		if err := b.expandTerms(m); err != nil {
			return err
		}
	}
	b.Columns = b.Columns[:m.Y()]
	if b.Y != nil {
		b.Columns = append(b.Columns, gram.Column{Hi: b.Y})
	}
	b.loseMeans()
	return nil
}

func (b *Block) expandTerms(m *model.Model) (err error) {
	own := b.sample.model
	if m.Terms.Multiplies() && !own.Terms.Multiplies() { // bare rows hold the products already
		defer b.centreBare(m)
		m = own
	}
	for t, from, to := 0, 1, 1; t < len(m.Terms); t, from = t+1, to {
		if b.layout != nil {
			to = b.layout.starts[t+1]
		}
		for to < m.Y() && m.Columns[to].Term == t {
			to++
		}
		term, times := &m.Terms[t], b.sample.inputs[t].times
		if term.Labelled() {
			b.levels = slices.Grow(b.levels[:0], len(m.Terms))[:len(m.Terms)]
			if b.levels[t], err = b.levelsOf(t); err != nil {
				return err
			}
		}
		switch {
		case b.layout != nil && b.layout.sparse[t]:
			b.expandSparse(m, t, from, to)
		case term.Kind == model.Absorbed:
			b.absorbed = b.levels[t]
		case term.Kind == model.Factor:
			b.indicators(b.levels[t], len(term.Levels), b.Columns[from:to])
		case term.Kind == model.Product:
			for j := from; j < to; j++ {
				if !m.Centred(j) {
					b.Columns[j] = b.operand(j).column(b.Rows)
				}
			}
		case term.Kind == model.Constant:
			if !AllFinite(b.values[t]) { // the x of x⁰
				return b.NotFinite()
			}
			b.Columns[from] = gram.OnesColumn(b.Rows)
		case times != nil:
			c := gram.Column{Hi: b.Buffer()}
			if m.Centred(from) && b.Rows == b.span && Since(c.Hi, times[b.from:], m.Centres[from]) {
				b.Columns[from] = c
				return nil
			}
			c.Lo = b.Buffer()
			for i := range c.Hi {
				ns := Nanoseconds(times[b.Row(i)])
				if m.Centred(from) {
					ns = ns.Plus(-m.Centres[from])
				}
				c.Hi[i], c.Lo[i] = ns.Hi, ns.Lo
			}
			b.Columns[from] = c
			return nil
		case m.Centred(from):
		case term.Power == 1:
			b.Columns[from] = gram.Column{Hi: b.values[t]}
		default:
			b.Columns[from] = b.power(t).column(b.Rows)
		}
	}
	if m.Origins != nil {
		b.expandCentred(m)
	}
	return nil
}

// expandCentred fills the centred columns. Each is a lower one times a variable.
func (b *Block) expandCentred(m *model.Model) {
	order := m.Origins.Order
	degree := m.Degree(order[len(order)-1])
	b.centred = slices.Grow(b.centred[:0], m.Y())[:m.Y()]
	for _, j := range order {
		if b.layout != nil && b.layout.sparse[m.Columns[j].Term] {
			continue
		}
		w, l := &b.centred[j], m.Origins.Lowerings[j][0]
		if l.Linear != j {
			*w = b.multiply(b.centred[l.Column], b.centred[l.Linear])
		} else {
			*w = b.widen(b.values[m.XOf(j)], m.Centres[j], degree)
		}
		if l.Linear == j && l.Column != gram.Ones {
			short := w.short
			*w = b.multiply(*w, b.operand(l.Column))
			w.short, w.rounding = short, 0 // a product with 0 or 1 is exact
		}
		b.Columns[j] = w.column(b.Rows)
	}
}

// centreBare takes columns that hold the caller's own products about the centres of m.
func (b *Block) centreBare(m *model.Model) {
	for _, j := range slices.Backward(m.CentredColumns()) {
		terms, c := m.FromCaller(nil, j), gram.Column{Hi: b.Buffer(), Lo: b.Buffer()}
		for i, x := range b.Columns[j].Hi {
			v := dd.Of(x)
			for _, t := range terms {
				if t.Column != gram.Ones {
					t.Coef = t.Coef.Times(b.Columns[t.Column].Hi[i])
				}
				v = v.Add(t.Coef.Ldexp(t.Exp))
			}
			c.Hi[i], c.Lo[i] = v.Hi, v.Lo
		}
		b.Columns[j] = c
	}
}

// indicators fills the columns of a factor with that many levels, which are those of its last ones.
func (b *Block) indicators(levels []int32, count int, columns []gram.Column) {
	for k := range columns {
		columns[k] = gram.Column{Hi: b.Buffer()}
		clear(columns[k].Hi)
	}
	for i, level := range levels {
		if k := int(level) - (count - len(columns)); k >= 0 {
			columns[k].Hi[i] = 1
		}
	}
}

// A wide column is (Hi + Lo + tail)·2^exp. Rounding x¹⁰ to float64 would change the problem.
type wide struct {
	*kernel.Strip
	tail     []float64 // only when the pass asks for three parts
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
func (b *Block) widen(x []float64, centre float64, degree int) wide {
	w := wide{Strip: b.arena.Strip()}
	scan := gram.Shift(w.Strip, x, 0, centre)
	if e := dd.Exponent(scan.Max); scan.Max != 0 && max(e, -e)*degree > 250 {
		w.exp, centre = e, dd.Ldexp(centre, -e)
		scan = gram.Shift(w.Strip, x, -e, centre)
	}
	w.short = scan.Low == 0
	if centre == 0 {
		clear(w.Lo[:kernel.Padded(len(x))])
	}
	return w
}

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
	c, w := b.expanded.Columns[j], &b.operands[j]
	switch kind := b.expanded.Terms[c.Term].Kind; {
	case w.Strip != nil:
	case kind == model.Number:
		*w = b.power(c.Term)
	case kind == model.Factor:
		*w = b.widen(b.Columns[j].Hi, 0, 1)
		w.binary = true
	default:
		x, y := b.operand(c.Of[0]), b.operand(c.Of[1])
		*w = b.multiply(x, y)
		w.binary, w.short = x.binary && y.binary, x.short && y.binary || x.binary && y.short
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
