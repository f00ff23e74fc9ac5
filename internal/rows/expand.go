package rows

import (
	"fmt"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
)

// Expand turns the values that were read into the columns of m, which is the sample's model about any centres, or has as many columns, and y.
func (b *Block) Expand(m *model.Model) error {
	if b.expanded != m {
		b.expanded, b.Columns, b.operands, b.Factors = m, gram.Zeroed(b.Columns, m.Y()+1), b.operands[:0], b.Factors[:0]
		if err := b.expandTerms(m); err != nil {
			return err
		}
	}
	b.Columns = b.Columns[:m.Y()]
	if b.Y != nil {
		b.Columns = append(b.Columns, gram.Column{Hi: b.Y})
	}
	return nil
}

func (b *Block) expandTerms(m *model.Model) error {
	own := b.sample.model
	if m.Terms.Multiplies() && !own.Terms.Multiplies() { // bare rows hold the products already
		defer b.centreBare(m)
		m = own
	}
	for t, from, to := 0, 1, 1; t < len(m.Terms); t, from = t+1, to {
		for to < m.Y() && m.Columns[to].Term == t {
			to++
		}
		switch term, times := &m.Terms[t], b.sample.inputs[t].times; {
		case term.Kind == model.Factor:
			if err := b.indicators(t, from, b.Columns[from:to]); err != nil {
				return err
			}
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
			b.Columns[from].Hi = b.values[t]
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
	b.centred = gram.Zeroed(b.centred, m.Y())
	for _, j := range order {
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

// leastSparse is the fewest columns of a factor that are quicker to sum by their rows.
const leastSparse = 6

// indicators fills the columns of factor t, which begin at first, and are those of its last levels. A pass that can take the levels themselves gets those instead.
func (b *Block) indicators(t, first int, columns []gram.Column) error {
	term, in := &b.expanded.Terms[t], &b.sample.inputs[t]
	var sparse *gram.Factor
	if b.pass.sparse && len(columns) >= leastSparse && !b.expanded.Terms.Multiplied(t) {
		b.Factors = append(b.Factors, gram.Factor{})
		sparse = &b.Factors[len(b.Factors)-1]
	}
	for k := 0; sparse == nil && k < len(columns); k++ {
		columns[k].Hi = b.Buffer()
		clear(columns[k].Hi)
	}
	skipped := len(term.Levels) - len(columns)
	for i := range b.Rows {
		row, level := b.Row(i), 0
		if len(in.codes) > 0 {
			level = int(in.codes[row])
		} else {
			level = int(codeOf(term, in.labels[row]))
		}
		if level == unknownLevel && in.labels[row] == "" {
			return b.NotFinite()
		} else if level == unknownLevel {
			return fmt.Errorf("%w: factor %q is %q in row %d, which is not one of its %d levels",
				check.ErrDomain, b.expanded.Terms.Name(t), in.labels[row], row, len(term.Levels))
		}
		if level >= skipped && sparse != nil {
			sparse.Columns[i] = int32(first + level - skipped)
		} else if level >= skipped {
			columns[level-skipped].Hi[i] = 1
		}
	}
	return nil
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
