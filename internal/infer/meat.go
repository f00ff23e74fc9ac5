package infer

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// A score has a value for each of some columns: those of the meat, or the few of a sparse row.
type score struct {
	columns []int
	values  []float64
}

// set makes s a multiple of a row that has a support.
func (s *score) set(z *gram.Vector, multiple float64) {
	s.columns, s.values = z.Support, s.values[:0]
	for _, j := range z.Support {
		s.values = append(s.values, z.Values[j].Hi*multiple)
	}
}

func (s score) addTo(sum *gram.Vector, times float64) {
	for k, j := range s.columns {
		sum.Add(j, dd.Of(s.values[k]*times))
	}
}

// A meat sums the outer products of scores: a block at a time, or one by one if they are sparse.
type meat struct {
	columns []int
	y       int
	sparse  bool
	lower   []dd.Num // the triangle for all the columns below y

	one     gram.Vector
	waiting rows.Buffer
	sums    gram.Sums
	rounded []float64
}

func newMeat(x *solve.Solution, sparse bool) *meat {
	m := &meat{columns: x.Unknowns(), y: x.Y(), sparse: sparse, lower: make([]dd.Num, gram.Triangle(x.Y()))}
	if n := len(m.columns); !sparse {
		m.waiting, m.rounded = rows.NewBuffer(n, gram.BlockRows), make([]float64, n)
		m.sums.Reset(n + 1)
	}
	return m
}

func (m *meat) add(s score, times float64) {
	if m.sparse {
		m.one.Reset(m.y)
		s.addTo(&m.one, 1)
		m.one.AddOuter(m.lower, dd.Of(times))
	} else if m.waiting.Add(s.values, 0, times); m.waiting.Rows == gram.BlockRows {
		m.flush()
	}
}

func (m *meat) addSum(sum *gram.Vector) {
	if m.sparse {
		sum.AddOuter(m.lower, dd.Of(1))
		return
	}
	for k, j := range m.columns {
		m.rounded[k] = sum.Values[j].Hi
	}
	m.add(score{m.columns, m.rounded}, 1)
}

func (m *meat) flush() {
	m.waiting.AddTo(&m.sums, 0, model.DesignForm)
	m.waiting.Rows = 0
}

// triangle ends the sum, and returns it times a factor.
func (m *meat) triangle(factor float64) []dd.Num {
	m.flush()
	for k := 0; !m.sparse && k < len(m.columns); k++ {
		m.sums.SetShift(k+1, 0)
		for l, i := range m.columns[:k+1] {
			j := m.columns[k]
			m.lower[gram.Triangle(max(i, j))+min(i, j)] = m.sums.At(k+1, l+1).Ldexp(m.sums.WeightExp + m.sums.Axes[k+1].Exp + m.sums.Axes[l+1].Exp)
		}
	}
	if !dd.Finite(factor) {
		factor = 0
	}
	for k, v := range m.lower {
		m.lower[k] = v.Times(factor)
	}
	return m.lower
}
