package model

import (
	"encoding/binary"
	"slices"

	"github.com/lsq/lsq/internal/gram"
)

// A monomial is a column as a product of powers, in rising order of their bases: variables, and then levels.
type monomial []power

// A power is one factor of a monomial. A variable's base is its term, and a level's is firstLevel plus its column.
type power struct{ base, exponent int }

// firstLevel is above the number of any term.
const firstLevel = 1 << 20

// monomialOf returns column j as a monomial, for number terms that have these variables.
func (m *Model) monomialOf(j int, variables []int) (p monomial) {
	m.Leaves(j, func(k int) {
		next := power{base: firstLevel + k, exponent: 1}
		switch t := m.TermOf(k); t.Kind {
		case Constant:
			return
		case Number:
			next = power{base: variables[m.Columns[k].Term], exponent: t.Power}
		}
		i, found := slices.BinarySearchFunc(p, next, func(a, b power) int { return a.base - b.base })
		if !found {
			p = slices.Insert(p, i, next)
		} else if next.base < firstLevel { // a level times itself is that level
			p[i].exponent += next.exponent
		}
	})
	return p
}

// lowered appends p divided by its variable v.
func (p monomial) lowered(to monomial, v int) monomial {
	for i, part := range p {
		if i == v {
			part.exponent--
		}
		if part.exponent > 0 {
			to = append(to, part)
		}
	}
	return to
}

// linear appends p's variable v alone, times p's levels.
func (p monomial) linear(to monomial, v int) monomial {
	for i, part := range p {
		if i == v || part.base >= firstLevel {
			to = append(to, power{base: part.base, exponent: 1})
		}
	}
	return to
}

// key appends text that names the monomial.
func (p monomial) key(text []byte) []byte {
	for _, part := range p {
		text = binary.AppendUvarint(text, uint64(part.base))
		text = binary.AppendUvarint(text, uint64(part.exponent))
	}
	return text
}

// A monomialIndex has, by its key, the first column that holds each monomial.
type monomialIndex map[string]int

// find returns the column that holds p, and reports whether there is one.
func (x monomialIndex) find(p monomial) (int, bool) {
	var text [32]byte
	j, ok := x[string(p.key(text[:0]))]
	return j, ok
}

// FindOrigins returns the origins for number terms that have these variables, or nil if no column can be centred.
func (m *Model) FindOrigins(variables []int) *Origins {
	monomials := make([]monomial, m.Y())
	index := monomialIndex{"": gram.Ones}
	for j := 1; j < m.Y(); j++ {
		monomials[j] = m.monomialOf(j, variables)
		if _, seen := index.find(monomials[j]); !seen {
			var text [32]byte
			index[string(monomials[j].key(text[:0]))] = j
		}
	}
	o := &Origins{Variables: slices.Clone(variables), Lowerings: make([][]Lowering, m.Y())}
	multiplied := make([]bool, m.Y()) // by linear column: its variable is in some power or product
	for _, j := range m.byDegree() {
		o.Lowerings[j] = m.findLowerings(j, monomials[j], index, o)
		for _, l := range o.Lowerings[j] {
			if l.Column != gram.Ones {
				multiplied[l.Linear] = true
			}
		}
	}
	for j, lowerings := range o.Lowerings {
		if len(lowerings) == 1 && lowerings[0].Linear == j && !multiplied[j] {
			o.Lowerings[j] = nil // the sums shift such a number themselves
		}
	}
	return m.complete(o)
}

// findLowerings divides column j, which holds p, by each of its variables. It returns nil unless what is left each time
// is a column too, and is centred if it holds a number. The origins must be known for the lower degrees.
func (m *Model) findLowerings(j int, p monomial, index monomialIndex, o *Origins) (lowerings []Lowering) {
	var scratch [MaxOrder]power
	for v, part := range p {
		if part.base >= firstLevel {
			break
		}
		lower, ok := index.find(p.lowered(scratch[:0], v))
		if !ok || m.Degree(lower) > 0 && o.Lowerings[lower] == nil {
			return nil
		}
		l := Lowering{Linear: j, Power: part.exponent, Column: lower}
		if m.Degree(j) > 1 {
			l.Linear, _ = index.find(p.linear(scratch[:0], v))
		}
		lowerings = append(lowerings, l)
	}
	return lowerings
}

// byDegree lists the columns that hold a number, by rising degree.
func (m *Model) byDegree() (columns []int) {
	degrees := make([]int, m.Y())
	for j := range degrees {
		degrees[j] = m.Degree(j)
		if degrees[j] > 0 {
			columns = append(columns, j)
		}
	}
	slices.SortStableFunc(columns, func(a, b int) int { return degrees[a] - degrees[b] })
	return columns
}

// complete fills o.Order, and forgets the variable of a power that is not centred. It returns nil if nothing is.
func (m *Model) complete(o *Origins) *Origins {
	o.Order = slices.DeleteFunc(m.byDegree(), func(j int) bool { return len(o.Lowerings[j]) == 0 })
	used := make([]bool, len(m.Terms))
	for _, j := range o.Order {
		m.Leaves(j, func(k int) { used[m.Columns[k].Term] = true })
	}
	for t := range used {
		if !used[t] {
			o.Variables[t] = t
		}
	}
	if len(o.Order) == 0 {
		return nil
	}
	return o
}
