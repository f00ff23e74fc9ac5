package rows

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// A layout says which terms are sparse: those that hold a factor of many levels. A row has a value in at most
// one of such a term's columns, so a block holds that alone. A column that needs a shift is dense all the same.
type layout struct {
	starts  []int  // the first column of each term, and then y
	sparse  []bool // by term
	isDense []bool // by column
	dense   []int  // the dense columns, with y last
}

// manyLevels is the fewest levels for which a factor is quicker to sum as a sparse term.
const manyLevels = 7

// plan lays out the columns. Those that keepDense picks stay dense, unless it is nil.
// If no column is sparse, the sample is left with no layout.
func (s *Sample) plan(keepDense func(j int) bool) {
	m := s.model
	s.layout = nil
	if m.Width() < manyLevels-1 || !m.Terms.Has(model.Factor) {
		return
	}
	l := &layout{
		starts:  make([]int, len(m.Terms)+1),
		sparse:  make([]bool, len(m.Terms)),
		isDense: make([]bool, m.Y()),
	}
	j := 1
	for t := range m.Terms {
		switch term := &m.Terms[t]; term.Kind {
		case model.Factor:
			l.sparse[t] = len(term.Levels) >= manyLevels
		case model.Product:
			l.sparse[t] = l.sparse[term.Of[0]] || l.sparse[term.Of[1]]
		}
		l.starts[t] = j
		for ; j < m.Y() && m.Columns[j].Term == t; j++ {
			if !l.sparse[t] || keepDense != nil && keepDense(j) {
				l.isDense[j] = true
				l.dense = append(l.dense, j)
			}
		}
	}
	l.starts[len(m.Terms)] = j // which is now y
	l.dense = append(l.dense, j)
	if len(l.dense) < m.Y() {
		s.layout = l
	}
}

// leastVariation is the least share of a sparse column's sum of squares that must lie about its mean.
// Below it, summing without a shift would lose more than three digits to cancellation.
const leastVariation = 1e-3

// replan reports whether the sums show that the layout will not do, and then changes it.
// A level that has nearly all the weight needs a shift, and values or weights that are extreme need scales.
func (s *Sample) replan(sums *gram.Sums) bool {
	l := s.layout
	if l == nil || sums.Count == 0 {
		return false
	}
	if sums.OutOfRange() {
		s.layout = nil
		return true
	}
	if s.losesLevelMeans() {
		return false
	}
	needsShift := func(j int) bool { return sums.Centred(j) < leastVariation*sums.Square(j) }
	for j := 1; j < len(l.isDense); j++ {
		if !l.isDense[j] && needsShift(j) {
			s.plan(func(j int) bool { return l.isDense[j] || needsShift(j) })
			return true
		}
	}
	return false
}

// largestSparseExp is the largest exponent, either way, of a fit's scale for a column that is evaluated as a sparse
// one. Sparse values are computed without a scale, and this keeps them well within the range of float64.
const largestSparseExp = 300

// UseFit makes the blocks from now on those of a finished fit, whose LevelOffsets are given.
func (s *Sample) UseFit(basis *model.Basis, offsets []dd.Num) {
	if s.followLevels(basis, offsets) {
		return
	}
	axes := basis.Sums.Axes
	s.plan(func(j int) bool { return axes[j].Shift != 0 })
	if s.layout == nil {
		return
	}
	for j := 1; j < basis.Y(); j++ {
		exp := axes[j].Exp
		if s.layout.sparse[s.model.Columns[j].Term] && max(exp, -exp) > largestSparseExp {
			s.layout = nil
			return
		}
	}
}

// Sparse reports whether a row has so few values, beside the number of columns, that it is quicker to take them singly.
func (s *Sample) Sparse() bool {
	const costOfValue = 6 // in columns of a dense row; empirical
	if s.layout == nil {
		return false
	}
	values := len(s.model.Terms) + 1 + s.absorption.extraValues()
	return costOfValue*values < s.model.Width()
}
