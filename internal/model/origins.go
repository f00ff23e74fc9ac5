package model

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// Origins say which columns are summed about centres, and how.
//
// Each column is a product of powers of variables and of some factors' levels.
// If the model also has every column that it contains, then taking each variable
// about a centre spans the same space, and keeps a far origin out of the sums.
// The rows of each level have centres of their own.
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
	return slices.ContainsFunc(m.Origins.Order, func(j int) bool {
		return slices.ContainsFunc(m.Origins.Lowerings[j], func(l Lowering) bool { return l.Linear == linear && l.Power > 1 })
	})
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
		return !slices.ContainsFunc(m.Origins.Lowerings[j], func(l Lowering) bool { return l.Column != gram.Ones && !slices.Contains(columns, l.Column) })
	}
	for j := 1; j < m.Y(); j++ {
		if m.Centred(j) && !ready(j) {
			waiting = append(waiting, j)
			continue
		}
		columns = append(columns, j)
		for k := slices.IndexFunc(waiting, ready); k >= 0; k = slices.IndexFunc(waiting, ready) {
			columns, waiting = append(columns, waiting[k]), slices.Delete(waiting, k, k+1)
		}
	}
	return columns
}

// About returns a copy of m with other origins and centres.
func (m *Model) About(o *Origins, centres []float64) *Model {
	c := *m
	c.Origins, c.Centres = o, centres
	return &c
}

// Uncentred returns m with every column taken about 0.
func (m *Model) Uncentred() *Model {
	if m.Origins == nil {
		return m
	}
	return m.About(nil, nil)
}

// Leaves calls visit for each plain column that is multiplied in column j.
func (m *Model) Leaves(j int, visit func(j int)) {
	if m.TermOf(j).Kind != Product {
		visit(j)
		return
	}
	m.Leaves(m.Columns[j].Of[0], visit)
	m.Leaves(m.Columns[j].Of[1], visit)
}

// Degree is the sum of the powers of the numbers in column j.
func (m *Model) Degree(j int) (degree int) {
	if j != gram.Ones {
		m.Leaves(j, func(k int) { degree += m.TermOf(k).Power })
	}
	return degree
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

// Multiplies reports whether any term is a power or a product, without which nothing is centred.
func (terms Terms) Multiplies() bool {
	for t := range terms {
		if terms[t].Power > 1 || terms[t].Kind == Product {
			return true
		}
	}
	return false
}

// A monomial is a column's powers: of its variables, by term, and then of its levels, by firstLevel plus their columns.
type monomial []struct{ of, power int }

const firstLevel = 1 << 20

func (m *Model) monomialOf(j int, variables []int) (p monomial) {
	m.Leaves(j, func(k int) {
		of, power := firstLevel+k, 1
		switch t := m.TermOf(k); t.Kind {
		case Constant:
			return
		case Number:
			of, power = variables[m.Columns[k].Term], t.Power
		}
		i, found := slices.BinarySearchFunc(p, of, func(a struct{ of, power int }, of int) int { return a.of - of })
		if !found {
			p = slices.Insert(p, i, struct{ of, power int }{of, power})
		} else if of < firstLevel { // a level times itself is that level
			p[i].power += power
		}
	})
	return p
}

// key names the monomial in which power(i, k) replaces the power k of each variable i.
func (p monomial) key(text []byte, power func(i, k int) int) []byte {
	text = text[:0]
	for i, part := range p {
		if part.of < firstLevel {
			part.power = power(i, part.power)
		}
		if part.power > 0 {
			text = binary.AppendUvarint(binary.AppendUvarint(text, uint64(part.of)), uint64(part.power))
		}
	}
	return text
}

// FindOrigins returns the origins for number terms that have these variables, or nil if no column can be centred.
func (m *Model) FindOrigins(variables []int) *Origins {
	o := &Origins{Variables: slices.Clone(variables), Lowerings: make([][]Lowering, m.Y())}
	monomials, columnOf, text := make([]monomial, m.Y()), map[string]int{"": gram.Ones}, make([]byte, 0, 32)
	for j := 1; j < m.Y(); j++ {
		monomials[j] = m.monomialOf(j, variables)
		text = monomials[j].key(text, func(_, k int) int { return k })
		if _, seen := columnOf[string(text)]; !seen {
			columnOf[string(text)] = j
		}
	}
	needed := make([]bool, m.Y())
	for _, j := range m.byDegree() {
		var lowerings []Lowering
		for v, part := range monomials[j] {
			if part.of >= firstLevel {
				break
			}
			is := func(i int) int { return 1 - min(1, max(i-v, v-i)) } // 1 for this variable
			text = monomials[j].key(text, func(i, k int) int { return k - is(i) })
			lower, ok := columnOf[string(text)]
			if !ok || m.Degree(lower) > 0 && o.Lowerings[lower] == nil {
				lowerings = nil
				break
			}
			l := Lowering{Linear: j, Power: part.power, Column: lower}
			if m.Degree(j) > 1 {
				text = monomials[j].key(text, func(i, _ int) int { return is(i) })
				l.Linear = columnOf[string(text)]
			}
			lowerings = append(lowerings, l)
		}
		o.Lowerings[j] = lowerings
		for _, l := range lowerings {
			needed[l.Linear] = needed[l.Linear] || l.Column != gram.Ones
		}
	}
	for j, lowerings := range o.Lowerings {
		if len(lowerings) == 1 && lowerings[0].Linear == j && !needed[j] {
			o.Lowerings[j] = nil // a number that nothing multiplies: the sums shift it themselves
		}
	}
	return m.complete(o)
}

// byDegree lists the columns that hold a number, by rising degree.
func (m *Model) byDegree() (columns []int) {
	degrees := make([]int, m.Y())
	for j := range degrees {
		if degrees[j] = m.Degree(j); degrees[j] > 0 {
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

// OwnVariables returns the variables of terms that are each their own.
func (terms Terms) OwnVariables() []int {
	variables := make([]int, len(terms))
	for t := range variables {
		variables[t] = t
	}
	return variables
}

// LineOrigins centre the x of a line, for one that a float64 cannot hold.
var LineOrigins = &Origins{Variables: []int{0, 1}, Lowerings: [][]Lowering{gram.LineX: {{gram.LineX, 1, gram.Ones}}}, Order: []int{gram.LineX}}

// expansion appends the lower terms of centred column j, when each of its variables t becomes
// t + by(Linear). They are multiples of the columns that it contains, by the binomial theorem.
func (o *Origins) expansion(terms []gram.Multiple, j int, by func(linear int) dd.Num) []gram.Multiple {
	first := len(terms)
	terms = append(terms, gram.Multiple{Column: j, Coef: dd.Of(1)})
	for _, variable := range o.Lowerings[j] {
		d := by(variable.Linear)
		exp := dd.Exponent(d.Hi) + 1
		for i, n := first, len(terms); i < n && d.Hi != 0; i++ {
			term := terms[i]
			for k := variable.Power; k > 0; k-- {
				lowerings := o.Lowerings[term.Column]
				term.Column = lowerings[slices.IndexFunc(lowerings, func(l Lowering) bool { return l.Linear == variable.Linear })].Column
				term.Coef, term.Exp = term.Coef.Times(float64(k)).Div(dd.Of(float64(variable.Power-k+1))).Mul(d.Ldexp(-exp)), term.Exp+exp
				terms = append(terms, term)
			}
		}
	}
	return slices.Delete(terms, first, first+1)
}

// FromCaller appends what must be added to the caller's column j, in the caller's lower columns, to centre it.
func (m *Model) FromCaller(terms []gram.Multiple, j int) []gram.Multiple {
	return m.Origins.expansion(terms, j, func(linear int) dd.Num { return dd.Of(-m.Centres[linear]) })
}

// fromCentred is the reverse: what must be added to centred column j, in the centred lower ones, to give the caller's.
func (m *Model) fromCentred(terms []gram.Multiple, j int) []gram.Multiple {
	return m.Origins.expansion(terms, j, func(linear int) dd.Num { return dd.Of(m.Centres[linear]) })
}

// MoveCentres changes the centres of the sums.
func (e *Equations) MoveCentres(centres []float64) {
	m := e.Model
	if slices.Equal(m.Centres, centres) {
		return
	}
	var few [8]gram.Multiple
	terms := few[:0]
	for _, j := range slices.Backward(m.Origins.Order) {
		terms = m.Origins.expansion(terms[:0], j, func(linear int) dd.Num { return dd.Sum(m.Centres[linear], -centres[linear]) })
		e.Sums.AddColumns(j, terms)
	}
	e.Model = m.About(m.Origins, centres)
}

// SetOrigins changes which columns of the sums are centred. A new centre is 0.
func (e *Equations) SetOrigins(o *Origins) {
	from := e.Model
	if from.Origins == o {
		return
	}
	to := from.Uncentred()
	if o != nil {
		to = from.About(o, make([]float64, from.Y()))
	}
	// A column stays as it is if it, and all that it contains, are centred in the same way.
	stays := make([]bool, from.Y())
	for _, j := range to.CentredColumns() {
		stays[j] = from.Centred(j) && slices.Equal(from.Origins.Lowerings[j], o.Lowerings[j]) &&
			!slices.ContainsFunc(o.Lowerings[j], func(l Lowering) bool { return to.Centred(l.Column) && !stays[l.Column] })
		if stays[j] {
			to.Centres[j] = from.Centres[j]
		}
	}
	for _, j := range slices.Backward(from.CentredColumns()) {
		if !stays[j] {
			e.Sums.AddColumns(j, from.fromCentred(nil, j))
		}
	}
	for _, j := range to.CentredColumns() {
		if !stays[j] {
			terms := to.fromCentred(nil, j)
			for k := range terms {
				terms[k].Coef = terms[k].Coef.Neg()
			}
			e.Sums.AddColumns(j, terms)
		}
	}
	e.Model = to
}

// Moments returns the weighted mean and standard deviation of the variable in linear
// column j, about its centre, and the weight of its level's rows in the units of the sums.
func (e *Equations) Moments(j int) (mean dd.Num, sd, weight float64) {
	s, a, base := &e.Sums, e.Sums.Axes[j], gram.Ones
	if e.Model.Centred(j) {
		base = e.Model.Origins.Lowerings[j][0].Column
	}
	mean = dd.Sum(a.Shift, e.ColumnMean(j))
	if base == gram.Ones {
		return mean.Ldexp(a.Exp), dd.Ldexp(math.Sqrt(e.ColumnCentred(j)/s.Weight()), a.Exp), s.Weight()
	}
	b := s.Axes[base]
	share := dd.Ldexp(b.Shift+e.ColumnMean(base), b.Exp)
	if !(share > 0) {
		return dd.Num{}, 0, 0
	}
	// Far from the centre the variance cancels, but then the mean is all that matters.
	m := mean.Hi / share
	variance := e.ColumnUncentred(j)/s.Weight()/share - float64(m*m)
	return dd.Of(m).Ldexp(a.Exp), dd.Ldexp(math.Sqrt(max(0, variance)), a.Exp), share * s.Weight()
}

// Recentred returns the model with each centre moved that the sums show to be far
// from the weighted mean of its x, or e.Model itself if none is. An offset of 1/degree
// standard deviations changes the condition number by a small factor only.
func (e *Equations) Recentred() *Model {
	m, order := e.Model, e.Model.CentredColumns()
	for _, j := range order {
		if !m.Linear(j) {
			break
		}
		mean, sd, weight := e.Moments(j)
		centre, allowed := RoundCentre(mean.Plus(m.Centres[j]).Hi, sd), 8*sd // as for any single column
		if degree := m.Degree(order[len(order)-1]); degree > 1 {
			allowed = sd / float64(max(4, degree))
		}
		if weight != 0 && math.Abs(mean.Hi) > allowed && centre != m.Centres[j] && dd.Finite(centre) {
			if m == e.Model {
				m = m.About(m.Origins, slices.Clone(m.Centres))
			}
			m.Centres[j] = centre
		}
	}
	return m
}

// RoundCentre returns a short binary number near the mean, which keeps small whole numbers exact.
func RoundCentre(mean, sd float64) float64 {
	grid := dd.Exponent(sd) - 5
	if dd.Exponent(mean)-grid > 52 || !dd.Finite(sd) {
		return mean
	}
	if centre := math.Ldexp(math.Round(math.Ldexp(mean, -grid)), grid); dd.Finite(centre) {
		return centre + 0
	}
	return mean
}
