package infer

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// triangleIndex returns the place of entry (i, j) in a symmetric matrix that is stored as its lower triangle.
func triangleIndex(i, j int) int { return gram.Triangle(max(i, j)) + min(i, j) }

// A score is a row's term z·w·r of the gradient. It has values for all the columns of a meat, or for the few
// columns of a sparse row.
type score struct {
	columns []int
	values  []float64
}

// set makes s a multiple of the sparse row z.
func (s *score) set(z *gram.Vector, multiple float64) {
	s.columns = z.Support
	s.values = s.values[:0]
	for _, j := range z.Support {
		s.values = append(s.values, z.Values[j].Hi*multiple)
	}
}

// addTo adds a multiple of s to sum.
func (s score) addTo(sum *gram.Vector, times float64) {
	for k, j := range s.columns {
		sum.Add(j, dd.Of(s.values[k]*times))
	}
}

// A meat sums the outer products of the scores of one chunk, for the middle of a sandwich. It takes dense
// scores a block at a time, and sparse scores one by one.
type meat struct {
	columns []int // the working columns that have coefficients
	sparse  bool
	lower   []dd.Num // the result: a lower triangle, for all the columns before y

	score score       // of the latest row
	sum   gram.Vector // of the scores in the current window

	// Dense scores are summed as the rows of a design are.
	waiting rows.Buffer // the scores that do not yet fill a block
	sums    gram.Sums
	rounded []float64 // room for sum in float64
}

func newMeat(x *solve.Solution, sparse bool) meat {
	m := meat{columns: x.Unknowns(), sparse: sparse, lower: make([]dd.Num, gram.Triangle(x.Y()))}
	m.sum.Reset(x.Y())
	if !sparse {
		n := len(m.columns)
		m.score = score{m.columns, make([]float64, n)}
		m.waiting = rows.NewBuffer(n, gram.BlockRows)
		m.rounded = make([]float64, n)
		m.sums.Reset(n + 1)
	}
	return m
}

// add adds times·s·sᵀ to the meat.
func (m *meat) add(s score, times float64) {
	if m.sparse {
		m.sum.Reset(len(m.sum.Values))
		s.addTo(&m.sum, 1)
		m.sum.AddOuter(m.lower, dd.Of(times))
		return
	}
	m.waiting.Add(s.values, 0, times)
	if m.waiting.Rows == gram.BlockRows {
		m.waiting.AddTo(&m.sums, model.DesignForm)
	}
}

// addSum adds the outer product of the running sum of scores to the meat.
func (m *meat) addSum() {
	if m.sparse {
		m.sum.AddOuter(m.lower, dd.Of(1))
		return
	}
	for k, j := range m.columns {
		m.rounded[k] = m.sum.Values[j].Hi
	}
	m.add(score{m.columns, m.rounded}, 1)
}

// addTo finishes the meat, and returns its sum with a lower triangle, in that one's memory. Either may be nil.
func (m *meat) addTo(total []dd.Num) []dd.Num {
	switch {
	case m == nil:
		return total
	case total == nil:
		return m.triangle()
	}
	kernel.AddMul(total, dd.Of(1), m.triangle())
	return total
}

// triangle finishes the meat, and returns its lower triangle.
func (m *meat) triangle() []dd.Num {
	if m.sparse {
		return m.lower
	}
	sums := &m.sums
	m.waiting.AddTo(sums, model.DesignForm)
	// The sums have their own column of ones first, and their own shifts and scales, which are undone here.
	for k, j := range m.columns {
		sums.SetShift(k+1, 0)
		for l, i := range m.columns[:k+1] {
			exp := sums.WeightExp + sums.Axes[k+1].Exp + sums.Axes[l+1].Exp
			m.lower[triangleIndex(i, j)] = sums.At(k+1, l+1).Ldexp(exp)
		}
	}
	return m.lower
}
