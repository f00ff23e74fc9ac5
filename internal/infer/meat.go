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

// A meat sums the outer products of the scores of one chunk: a block at a time, or one by one if they are sparse.
type meat struct {
	columns []int
	sparse  bool
	lower   []dd.Num // the triangle for all the columns below y

	score    score       // of the latest row
	sum      gram.Vector // of several
	cluster  int32       // that those belong to, from 1
	clusters int         // that have ended

	waiting rows.Buffer
	sums    gram.Sums
	rounded []float64
}

func newMeat(x *solve.Solution, sparse bool) meat {
	m := meat{columns: x.Unknowns(), sparse: sparse, lower: make([]dd.Num, gram.Triangle(x.Y()))}
	m.sum.Reset(x.Y())
	if n := len(m.columns); !sparse {
		m.waiting, m.rounded, m.score = rows.NewBuffer(n, gram.BlockRows), make([]float64, n), score{m.columns, make([]float64, n)}
		m.sums.Reset(n + 1)
	}
	return m
}

func (m *meat) add(s score, times float64) {
	if m.sparse {
		m.sum.Reset(len(m.sum.Values))
		s.addTo(&m.sum, 1)
		m.sum.AddOuter(m.lower, dd.Of(times))
	} else if m.waiting.Add(s.values, 0, times); m.waiting.Rows == gram.BlockRows {
		m.waiting.AddTo(&m.sums, model.DesignForm)
	}
}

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

func (m *meat) endCluster() {
	if m.cluster != 0 {
		m.addSum()
		m.sum.Reset(len(m.sum.Values))
		m.clusters++
	}
}

// triangle ends the sum, and returns it.
func (m *meat) triangle() []dd.Num {
	m.waiting.AddTo(&m.sums, model.DesignForm)
	for k := 0; !m.sparse && k < len(m.columns); k++ {
		m.sums.SetShift(k+1, 0)
		for l, i := range m.columns[:k+1] {
			j := m.columns[k]
			m.lower[gram.Triangle(max(i, j))+min(i, j)] = m.sums.At(k+1, l+1).Ldexp(m.sums.WeightExp + m.sums.Axes[k+1].Exp + m.sums.Axes[l+1].Exp)
		}
	}
	return m.lower
}
