package rows

import (
	"slices"
	"time"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// Expand turns the values that were read into the columns of m, followed by y.
// m is the sample's model about any centres, or one that has as many columns.
func (b *Block) Expand(m *model.Model) error {
	if b.expanded != m {
		b.resetColumns(m)
		if err := b.fillColumns(m); err != nil {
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

// resetColumns prepares the block to hold the columns of m.
func (b *Block) resetColumns(m *model.Model) {
	b.expanded = m
	b.operands = b.operands[:0]
	b.Factors = b.Factors[:0]
	layout := b.sample.layout
	if layout == nil || layout != b.layout { // under one layout the sparse columns stay empty, and need no clearing
		b.Columns = gram.Zeroed(b.Columns, m.Y()+1)
		b.layout = layout
	}
	if layout != nil {
		b.Dense = layout.dense
	}
}

// fillColumns fills the columns of m, from its terms or from bare rows that hold its products already.
func (b *Block) fillColumns(m *model.Model) error {
	own := b.sample.model
	if !m.Terms.Multiplies() || own.Terms.Multiplies() {
		return b.expandTerms(m)
	}
	if err := b.expandTerms(own); err != nil {
		return err
	}
	b.centreBare(m)
	return nil
}

// expandTerms fills the columns of each term in turn, and then the centred ones.
func (b *Block) expandTerms(m *model.Model) error {
	to := 1
	for t := range m.Terms {
		from := to // the term's columns are from … to−1
		to = b.endOfTerm(m, t, from)
		term := &m.Terms[t]
		if term.Labelled() {
			if err := b.readLevels(m, t); err != nil {
				return err
			}
		}
		switch {
		case from == to: // the term has no columns
		case b.layout != nil && b.layout.sparse[t]:
			b.expandSparse(m, t, from, to)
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
		case b.sample.inputs[t].isTime():
			b.Columns[from] = b.timeColumn(m, from, b.sample.inputs[t].times)
		case m.Centred(from): // left to expandCentred
		case term.Power == 1:
			b.Columns[from] = gram.Column{Hi: b.values[t]}
		default:
			b.Columns[from] = b.power(t).column(b.Rows)
		}
	}
	if m.Origins != nil && b.sample.Times() == nil { // a time is centred already
		b.expandCentred(m)
	}
	return nil
}

// endOfTerm returns the column after the last of term t, whose columns begin at from.
func (b *Block) endOfTerm(m *model.Model, t, from int) int {
	to := from
	if b.layout != nil { // which spares a walk over many levels
		to = b.layout.starts[t+1]
	}
	for to < m.Y() && m.Columns[to].Term == t {
		to++
	}
	return to
}

// readLevels looks up the labels of term t.
func (b *Block) readLevels(m *model.Model, t int) error {
	levels, err := b.levelsOf(t)
	if err != nil {
		return err
	}
	b.levels = slices.Grow(b.levels[:0], len(m.Terms))[:len(m.Terms)]
	b.levels[t] = levels
	b.noteLevels(m, t)
	return nil
}

// timeColumn returns column j of a trend: its times in nanoseconds, about their centre if they have one.
// It has a low part unless float64 is found to hold them exactly.
func (b *Block) timeColumn(m *model.Model, j int, times []time.Time) gram.Column {
	c := gram.Column{Hi: b.Buffer()}
	centred := m.Centred(j)
	if centred && b.contiguous() && Since(c.Hi, times[b.from:], m.Centres[j]) {
		return c
	}
	c.Lo = b.Buffer()
	for i := range c.Hi {
		ns := Nanoseconds(times[b.Row(i)])
		if centred {
			ns = ns.Plus(-m.Centres[j])
		}
		c.Hi[i], c.Lo[i] = ns.Hi, ns.Lo
	}
	return c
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
		w := &b.centred[j]
		l := m.Origins.Lowerings[j][0]
		if l.Linear != j {
			*w = b.multiply(b.centred[l.Column], b.centred[l.Linear])
		} else {
			*w = b.widen(b.values[m.XOf(j)], m.Centres[j], degree)
		}
		if l.Linear == j && l.Column != gram.Ones { // the variable times some levels
			short := w.short
			*w = b.multiply(*w, b.operand(l.Column))
			// A product with 0 or 1 is exact.
			w.short = short
			w.rounding = 0
		}
		b.Columns[j] = w.column(b.Rows)
	}
}

// centreBare takes columns that hold the caller's own products about the centres of m.
func (b *Block) centreBare(m *model.Model) {
	for _, j := range slices.Backward(m.CentredColumns()) {
		terms := m.FromCaller(nil, j)
		c := gram.Column{Hi: b.Buffer(), Lo: b.Buffer()}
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

// indicators fills the columns of a factor that has count levels. They stand for its last levels, as a reference has
// no column.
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
