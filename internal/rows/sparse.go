package rows

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/model"
)

// A layout says which terms are sparse: those that hold a factor of many levels. A row has a value in at most
// one of such a term's columns, so a block holds that alone. A column that needs a shift is dense all the same.
type layout struct {
	starts []int  // the first column of each term, and then y
	sparse []bool // by term
	filled []bool // by column: it is dense
	dense  []int  // those columns, with y last
}

// manyLevels is the fewest that are quicker to sum by their rows.
const manyLevels = 7

// plan lays out the columns, of which those that keep picks stay dense. With none sparse, there is no layout.
func (s *Sample) plan(keep func(j int) bool) {
	m := s.model
	if s.layout = nil; m.Width() < manyLevels-1 || !m.Terms.Has(model.Factor) {
		return
	}
	l := &layout{starts: make([]int, len(m.Terms)+1), sparse: make([]bool, len(m.Terms)), filled: make([]bool, m.Y())}
	j := 1
	for t, term := range m.Terms {
		l.sparse[t] = term.Kind == model.Factor && len(term.Levels) >= manyLevels || term.Kind == model.Product && (l.sparse[term.Of[0]] || l.sparse[term.Of[1]])
		for l.starts[t] = j; j < m.Y() && m.Columns[j].Term == t; j++ {
			if l.filled[j] = !l.sparse[t] || keep != nil && keep(j); l.filled[j] {
				l.dense = append(l.dense, j)
			}
		}
	}
	if l.starts[len(m.Terms)], l.dense = j, append(l.dense, j); len(l.dense) < m.Y() {
		s.layout = l
	}
}

// replan reports whether the sums show that the layout will not do, and then changes it.
// A level that has nearly all the weight needs a shift, and values or weights that are extreme need scales.
func (s *Sample) replan(sums *gram.Sums) bool {
	l := s.layout
	if l == nil || sums.Count == 0 {
		return false
	}
	if sums.Faint() {
		s.layout = nil
		return true
	}
	dominant := func(j int) bool { return sums.Centred(j) < 1e-3*sums.Square(j) }
	for j := 1; j < len(l.filled) && s.model.Effects == 0; j++ {
		if !l.filled[j] && dominant(j) {
			s.plan(func(j int) bool { return l.filled[j] || dominant(j) })
			return true
		}
	}
	return false
}

// Follow makes the blocks from now on those of a finished fit, whose LevelOffsets are given.
func (s *Sample) Follow(basis *model.Basis, offsets []dd.Num) {
	sums := &basis.Sums
	s.absorption.factor = basis.Absorbed
	s.absorption.offsets = offsets
	s.plan(func(j int) bool {
		if basis.Absorbs() {
			return basis.Absorbed.IsDense(j)
		}
		return sums.Axes[j].Shift != 0
	})
	for j := 1; s.layout != nil && !basis.Absorbs() && j < basis.Y(); j++ {
		if exp := sums.Axes[j].Exp; s.layout.sparse[s.model.Columns[j].Term] && max(exp, -exp) > 300 {
			s.layout = nil
		}
	}
}

// Sparse reports whether a row has so few values, beside the number of columns, that it is quicker to take those one by one.
func (s *Sample) Sparse() bool {
	if s.layout == nil {
		return false
	}
	values := len(s.model.Terms) + 1
	if a := s.absorption.factor; a != nil {
		values += a.SharesOfRow()
	}
	return 6*values < s.model.Width()
}

// levelsOf returns the level of each row, in the term t that has labels.
func (b *Block) levelsOf(t int) ([]int32, error) {
	term, in := &b.sample.model.Terms[t], &b.sample.inputs[t]
	levels := b.integers()
	switch {
	case in.codes != nil && b.Rows == b.span:
		levels = in.codes[b.from:][:b.Rows]
	case in.codes != nil && b.pass.groups != nil && &b.pass.groups.Codes[0] == &in.codes[0]:
		levels = b.Sorted[:b.Rows]
	case in.codes != nil:
		for i := range levels {
			levels[i] = in.codes[b.Row(i)]
		}
	default:
		term.Codes.Find(levels, b.labels(t))
	}
	i := slices.Index(levels, label.Unknown)
	switch {
	case i < 0:
		return levels, nil
	case in.labels[b.Row(i)] == "":
		return nil, b.NotFinite()
	}
	return nil, fmt.Errorf("%w: factor %q is %q in row %d, which is not one of its %d levels",
		check.ErrDomain, b.sample.model.Terms.Name(t), in.labels[b.Row(i)], b.Row(i), len(term.Levels))
}

// labels returns those of term t. They last until the next call.
func (b *Block) labels(t int) []string {
	all := b.sample.inputs[t].labels
	if b.Rows == b.span {
		return all[b.from:][:b.Rows]
	}
	b.gathered = b.gathered[:0]
	for i := range b.Rows {
		b.gathered = append(b.gathered, all[b.Row(i)])
	}
	return b.gathered
}

// integers lends room for one for each row, until the next block.
func (b *Block) integers() []int32 {
	if b.lent == len(b.lists) {
		b.lists = append(b.lists, new([gram.BlockRows]int32))
	}
	b.lent++
	return b.lists[b.lent-1][:b.Rows]
}

// places returns, for each row, which of term t's columns has its value, or a number below 0 for none. As in an
// interaction, a factor's reference has no column here. It also returns the number of those columns.
func (b *Block) places(t int) (places []int32, count int32) {
	term, places := &b.sample.model.Terms[t], b.integers()
	switch term.Kind {
	case model.Factor:
		skipped := int32(1)
		if term.Whole {
			skipped = 0
		}
		for i, level := range b.levels[t] {
			places[i] = level - skipped
		}
		return places, int32(len(term.Levels)) - skipped
	case model.Product:
		first, width := b.places(term.Of[0])
		second, height := b.places(term.Of[1])
		for i := range places {
			if places[i] = first[i] + width*second[i]; first[i]|second[i] < 0 {
				places[i] = -1
			}
		}
		return places, width * height
	}
	clear(places)
	return places, 1
}

// expandSparse fills a gram.Factor for term t, whose columns are from … to−1, and those of them that are dense.
func (b *Block) expandSparse(m *model.Model, t, from, to int) {
	if from == to {
		return
	}
	places, count := b.places(t)
	b.Factors = append(b.Factors, gram.Factor{})
	f, first := &b.Factors[len(b.Factors)-1], int32(to)-count
	for i, place := range places {
		if j := first + place; j >= int32(from) {
			f.Columns[i] = j
		}
	}
	if m.Degree(from) > 0 {
		b.sparseValues(m, f, m.Degree(from))
	}
	dense := b.sample.layout.dense
	for k, _ := slices.BinarySearch(dense, from); dense[k] < to; k++ {
		c := gram.Column{Hi: b.Buffer(), Rounding: f.Values.Rounding}
		if f.Values.Hi != nil {
			c.Lo, c.Tail = b.Buffer(), b.Buffer()
			clear(c.Lo)
			clear(c.Tail)
		}
		clear(c.Hi)
		for i, j := range f.Columns[:b.Rows] {
			if int(j) != dense[k] {
				continue
			}
			if f.Columns[i], c.Hi[i] = gram.Ones, 1; c.Lo != nil {
				c.Hi[i], c.Lo[i], c.Tail[i] = f.Values.Hi[i], f.Values.Lo[i], f.Values.Tail[i]
			}
		}
		b.Columns[dense[k]] = c
	}
}

// sparseValues gives f the product of the numbers in each row's column, about that column's centres.
func (b *Block) sparseValues(m *model.Model, f *gram.Factor, degree int) {
	c := gram.Column{Hi: b.Buffer(), Lo: b.Buffer(), Tail: b.Buffer()}
	if degree > 1 {
		c.Rounding = 2 * dd.U2
	}
	for i, j := range f.Columns[:b.Rows] {
		var v dd.Triple
		factors, zero := 0, j == gram.Ones
		times := func(t, power int, centre float64) {
			x := dd.Sum(b.values[t][i], -centre)
			for range power {
				if factors++; factors == 1 {
					v = dd.Triple{Hi: x.Hi, Lo: x.Lo}
				} else {
					v = v.Mul(dd.Triple{Hi: x.Hi, Lo: x.Lo})
				}
			}
			zero = zero || x.Hi == 0
		}
		switch {
		case zero:
		case m.Centred(int(j)):
			for _, l := range m.Origins.Lowerings[j] {
				times(m.XOf(l.Linear), l.Power, m.Centres[l.Linear])
			}
		default:
			m.Leaves(int(j), func(k int) {
				if t := m.Columns[k].Term; m.Terms[t].Kind == model.Number {
					times(t, m.Terms[t].Power, 0)
				}
			})
		}
		if !zero && math.Abs(v.Hi) < 0x1p-700 { // so that gram.Sums.Faint sees a column that would underflow
			v = dd.Triple{Hi: 0x1p-700}
		}
		c.Hi[i], c.Lo[i], c.Tail[i] = v.Hi, v.Lo, v.Tail
	}
	f.Values = c
}
