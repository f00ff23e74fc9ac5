package rows

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// places returns, for each row, which of term t's columns has its value, or a number below 0 for none. As in an
// interaction, a factor's reference has no column here. It also returns the number of those columns.
func (b *Block) places(t int) (places []int32, count int32) {
	term := &b.sample.model.Terms[t]
	places = b.integers()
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
			places[i] = first[i] + width*second[i]
			if first[i]|second[i] < 0 { // either is negative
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
	places, count := b.places(t)
	b.Factors = append(b.Factors, gram.Factor{})
	f := &b.Factors[len(b.Factors)-1]
	first := int32(to) - count // the column of place 0
	for i, place := range places {
		if j := first + place; j >= int32(from) {
			f.Columns[i] = j
		}
	}
	if m.Degree(from) > 0 {
		b.sparseValues(m, f, m.Degree(from))
	}
	dense := b.sample.layout.dense
	k, _ := slices.BinarySearch(dense, from)
	for ; dense[k] < to; k++ {
		b.Columns[dense[k]] = b.extractColumn(f, dense[k])
	}
}

// extractColumn takes the values of column j out of a sparse term, and returns them as a dense column.
func (b *Block) extractColumn(f *gram.Factor, j int) gram.Column {
	hasValues := f.Values.Hi != nil // or else they are all 1
	c := gram.Column{Hi: b.Buffer(), Rounding: f.Values.Rounding}
	clear(c.Hi)
	if hasValues {
		c.Lo, c.Tail = b.Buffer(), b.Buffer()
		clear(c.Lo)
		clear(c.Tail)
	}
	for i, column := range f.Columns[:b.Rows] {
		if int(column) != j {
			continue
		}
		f.Columns[i] = gram.Ones // which stands for no column
		if hasValues {
			c.Hi[i], c.Lo[i], c.Tail[i] = f.Values.Hi[i], f.Values.Lo[i], f.Values.Tail[i]
		} else {
			c.Hi[i] = 1
		}
	}
	return c
}

// sparseValues gives f the product of the numbers in each row's column, about that column's centres.
func (b *Block) sparseValues(m *model.Model, f *gram.Factor, degree int) {
	c := gram.Column{Hi: b.Buffer(), Lo: b.Buffer(), Tail: b.Buffer()}
	if degree > 1 {
		c.Rounding = 2 * dd.U2
	}
	for i, j := range f.Columns[:b.Rows] {
		var v dd.Triple
		if j != gram.Ones {
			v = b.sparseValue(m, int(j), i)
		}
		c.Hi[i], c.Lo[i], c.Tail[i] = v.Hi, v.Lo, v.Tail
	}
	f.Values = c
}

// leastSparseValue stands in for any smaller product that is not 0, so that gram.Sums.OutOfRange sees a column that would
// underflow. The sample is then summed again, with dense columns that have scales.
const leastSparseValue = 0x1p-700

// sparseValue returns the product of the numbers in column j of row i, about the column's centres.
func (b *Block) sparseValue(m *model.Model, j, i int) dd.Triple {
	var v dd.Triple
	begun, zero := false, false
	multiply := func(t, power int, centre float64) {
		x := dd.Sum(b.values[t][i], -centre)
		zero = zero || x.Hi == 0
		for range power {
			if begun {
				v = v.Mul(dd.Triple{Hi: x.Hi, Lo: x.Lo})
			} else {
				v = dd.Triple{Hi: x.Hi, Lo: x.Lo}
				begun = true
			}
		}
	}
	if m.Centred(j) {
		for _, l := range m.Origins.Lowerings[j] {
			multiply(m.XOf(l.Linear), l.Power, m.Centres[l.Linear])
		}
	} else {
		m.Leaves(j, func(k int) {
			if t := m.Columns[k].Term; m.Terms[t].Kind == model.Number {
				multiply(t, m.Terms[t].Power, 0)
			}
		})
	}
	if !zero && math.Abs(v.Hi) < leastSparseValue {
		return dd.Triple{Hi: leastSparseValue}
	}
	return v
}
