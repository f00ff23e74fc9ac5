package model

import (
	"slices"

	"github.com/lsq/lsq/internal/gram"
)

// Origins say which columns are summed about centres, and how.
//
// Each column is a product of powers of variables and of some factors' levels.
// If the model also has every column that it contains, then taking each variable
// about a centre spans the same space, and keeps a far origin out of the sums.
// The rows of each level have centres of their own.
//
// For example, the columns 1, x, x² are summed as 1, x − c, (x − c)². The column x² has one lowering, which divides it
// by x and leaves x, and x has one, which leaves the ones.
type Origins struct {
	Variables []int        // for each number term, the term that holds its x to the first power
	Lowerings [][]Lowering // for each column that is centred, one for each of its variables
	Order     []int        // those columns, each after the ones that it contains
}

// A Lowering divides a column by one of its variables.
type Lowering struct {
	Linear int // the column of that variable alone, times the same levels. The centre is stored under its number.
	Power  int // of the variable, before the division
	Column int // what is left
}

// Centred reports whether column j is summed about centres.
func (m *Model) Centred(j int) bool { return m.Origins != nil && len(m.Origins.Lowerings[j]) > 0 }

// Linear reports whether column j is a centred variable alone, and so has a centre.
func (m *Model) Linear(j int) bool { return m.Centred(j) && m.Origins.Lowerings[j][0].Linear == j }

// Raises reports whether some centred column has a power of the variable in that linear column.
func (m *Model) Raises(linear int) bool {
	for _, j := range m.Origins.Order {
		for _, l := range m.Origins.Lowerings[j] {
			if l.Linear == linear && l.Power > 1 {
				return true
			}
		}
	}
	return false
}

// CentredColumns returns Origins.Order, or nil.
func (m *Model) CentredColumns() []int {
	if m.Origins == nil {
		return nil
	}
	return m.Origins.Order
}

// Sequence appends the model's own columns in the order in which their rank is decided.
// That is the caller's, except that a centred column waits for those that it contains.
func (m *Model) Sequence(columns []int) []int {
	if m.Origins == nil {
		for j := range m.Width() {
			columns = append(columns, j+1)
		}
		return columns
	}
	var waiting []int
	ready := func(j int) bool {
		for _, l := range m.Origins.Lowerings[j] {
			if l.Column != gram.Ones && !slices.Contains(columns, l.Column) {
				return false
			}
		}
		return true
	}
	for j := 1; j < m.Y(); j++ {
		if m.Centred(j) && !ready(j) {
			waiting = append(waiting, j)
			continue
		}
		columns = append(columns, j)
		for k := slices.IndexFunc(waiting, ready); k >= 0; k = slices.IndexFunc(waiting, ready) {
			columns = append(columns, waiting[k])
			waiting = slices.Delete(waiting, k, k+1)
		}
	}
	return columns
}

// About returns a copy of m with other origins and centres.
func (m *Model) About(o *Origins, centres []float64) *Model {
	c := *m
	c.Origins = o
	c.Centres = centres
	return &c
}

// Uncentred returns m with every column taken about 0.
func (m *Model) Uncentred() *Model {
	if m.Origins == nil {
		return m
	}
	return m.About(nil, nil)
}

// XOf returns the term that holds the x of a linear column.
func (m *Model) XOf(j int) (t int) {
	m.Leaves(j, func(k int) {
		if m.TermOf(k).Kind == Number {
			t = m.Columns[k].Term
		}
	})
	return t
}

// OwnVariables returns the Variables of origins in which no two terms share an x.
func (terms Terms) OwnVariables() []int {
	variables := make([]int, len(terms))
	for t := range variables {
		variables[t] = t
	}
	return variables
}

// TimeOrigins returns the origins that centre the time of a trend, which a float64 could not hold otherwise.
func (m *Model) TimeOrigins() *Origins {
	if len(m.Seasons()) == 0 {
		return lineOrigins
	}
	return newTimeOrigins(m)
}

// lineOrigins are those that all trends without seasons share.
var lineOrigins = newTimeOrigins(Trend(nil))

func newTimeOrigins(m *Model) *Origins {
	lowerings := make([][]Lowering, m.Y())
	lowerings[gram.LineX] = []Lowering{{Linear: gram.LineX, Power: 1, Column: gram.Ones}}
	return &Origins{Variables: m.Terms.OwnVariables(), Lowerings: lowerings, Order: []int{gram.LineX}}
}
