package lsq

import (
	"fmt"
	"slices"
	"strconv"
)

// A model is what a design says without its data: the terms, and the columns
// that they expand to. It does not change once a fit has begun, so results share it.
type model struct {
	terms       []term
	columns     []column
	polynomials []polynomial
	form        form
	noConstant  bool // ThroughOrigin: the constant is listed, and fixed at 0
	needsOnes   bool // the factors are coded on the strength of the caller's column of ones
}

// A form says which call made a model.
type form uint8

const (
	designForm form = iota
	lineForm
	polynomialForm
	exponentialForm
	powerForm
	trendForm
)

func (f form) logY() bool { return f == exponentialForm || f == powerForm }

type termKind uint8

const (
	constantTerm termKind = iota
	numberTerm
	factorTerm
	productTerm
)

// A term is one entry of a design.
type term struct {
	kind   termKind
	name   string // "" if the caller gave none
	power  int
	levels []string
	codes  map[string]int // the inverse of levels
	of     [2]int         // a product's two terms, which come before it
}

func (t *term) setLevels(levels []string) { t.levels, t.codes = levels, codesOf(levels) }

func codesOf(levels []string) map[string]int {
	codes := make(map[string]int, len(levels))
	for k, l := range levels {
		codes[l] = k
	}
	return codes
}

// A column belongs to a term, and in a factor to one level.
type column struct {
	term, level int
	of          [2]int // in a product, the two columns
}

// A polynomial is a run of columns x, x², …, xᵈ that is summed in powers of
// x − centre. In an interaction, each is multiplied by one level of a factor.
type polynomial struct {
	powers []int // where those are in the sums: one more than their column numbers
	base   int   // where x⁰ is: that level, or the constant at 0
	centre float64
}

// powerIn returns the number term in column j of the sums, or −1, and the base
// that it is multiplied by. It sees through only the product of a number and a factor.
func (m *model) powerIn(j int) (t, base int) {
	c := m.columns[j-1]
	switch m.terms[c.term].kind {
	case numberTerm:
		return c.term, 0
	case productTerm:
		for side, k := range c.of {
			if other := c.of[1-side]; m.termOf(k+1).kind == numberTerm && m.termOf(other+1).kind == factorTerm {
				return m.columns[k].term, other + 1
			}
		}
	}
	return -1, 0
}

// xOf returns the term that holds p's x.
func (m *model) xOf(p polynomial) int {
	t, _ := m.powerIn(p.powers[0])
	return t
}

func tooManyColumns(n int) error {
	return fmt.Errorf("%w: %d columns, and the limit is %d", ErrTooLarge, n, MaxColumns)
}

func tooManyLevels(name string) error {
	return fmt.Errorf("%w: factor %q has more than %d levels; group its labels", ErrTooLarge, name, MaxColumns)
}

// expand lists the columns. Without a constant, the first factor keeps all its levels.
func (m *model) expand() error {
	constant := m.needsOnes || m.has(constantTerm)
	m.columns = make([]column, 0, len(m.terms))
	for t := range m.terms {
		if m.terms[t].kind == productTerm {
			if err := m.expandProduct(t); err != nil {
				return err
			}
			continue
		}
		first, count := 0, 1
		if term := &m.terms[t]; term.kind == factorTerm {
			if count = len(term.levels); constant {
				first = 1
			}
			constant = true
		}
		if n := len(m.columns) + count - first; n > MaxColumns {
			return tooManyColumns(n)
		}
		for level := first; level < count; level++ {
			m.columns = append(m.columns, column{term: t, level: level})
		}
	}
	return nil
}

// expandProduct pairs the columns of two terms, apart from reference levels. The first varies fastest, as in R.
func (m *model) expandProduct(t int) error {
	var sides [2][]int
	for k, of := range m.terms[t].of {
		for j, c := range m.columns {
			if c.term == of && (m.terms[of].kind != factorTerm || c.level > 0) {
				sides[k] = append(sides[k], j)
			}
		}
	}
	if n := len(m.columns) + len(sides[0])*len(sides[1]); n > MaxColumns {
		return tooManyColumns(n)
	}
	for _, b := range sides[1] {
		for _, a := range sides[0] {
			m.columns = append(m.columns, column{term: t, of: [2]int{a, b}})
		}
	}
	return nil
}

// order is how many plain terms are multiplied in term t.
func order(terms []term, t int) int {
	if of := terms[t].of; terms[t].kind == productTerm {
		return order(terms, of[0]) + order(terms, of[1])
	}
	return 1
}

// maxOrder is far above any use, and keeps products and their names within bounds.
const maxOrder = 8

func (m *model) has(kind termKind) bool {
	for t := range m.terms {
		if m.terms[t].kind == kind {
			return true
		}
	}
	return false
}

// withPolynomials returns a copy of m that has other polynomials.
func (m *model) withPolynomials(p []polynomial) *model {
	c := *m
	c.polynomials = p
	return &c
}

// termOf returns the term behind column j of the sums.
func (m *model) termOf(j int) *term { return &m.terms[m.columns[j-1].term] }

func (m *model) termName(t int) string {
	term := &m.terms[t]
	name := term.name
	if term.kind == constantTerm {
		return "intercept"
	}
	if name == "" {
		n := 1
		for _, earlier := range m.terms[:t] {
			if earlier.kind != constantTerm {
				n++
			}
		}
		name = "x" + strconv.Itoa(n)
	}
	if term.power > 1 {
		return name + "^" + strconv.Itoa(term.power)
	}
	return name
}

// name returns the name of column j.
func (m *model) name(j int) string {
	c := m.columns[j]
	switch t := &m.terms[c.term]; t.kind {
	case factorTerm:
		return m.termName(c.term) + "=" + t.levels[c.level]
	case productTerm:
		return m.name(c.of[0]) + ":" + m.name(c.of[1])
	}
	return m.termName(c.term)
}

func (m *model) names() []string {
	names := make([]string, len(m.columns))
	for j := range names {
		names[j] = m.name(j)
	}
	return names
}

// unnamedModel has that many plain columns, as rows of bare numbers do.
func unnamedModel(width int) *model {
	m := &model{terms: slices.Repeat([]term{{kind: numberTerm, power: 1}}, width), columns: make([]column, width)}
	for j := range m.columns {
		m.columns[j].term = j
	}
	return m
}

// unnamed reports whether the terms are all plain columns without names.
func unnamed(terms []term) bool {
	return !slices.ContainsFunc(terms, func(t term) bool { return t.kind != numberTerm || t.power != 1 || t.name != "" })
}
