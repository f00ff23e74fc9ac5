package rows

import (
	"math"

	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// NormalEquations sums MᵀM and Mᵀy, for a solver that has these demands. That takes one pass, unless a
// centre was a poor guess. The equations are valid until the sample sums again, or is closed.
func (s *Sample) NormalEquations(demands model.Demands) (*model.Equations, error) {
	s.demands = demands
	if !s.isBatch && s.choice.Weighting != ByCounts { // fail early, since many columns are slow to sum
		if err := s.model.CheckCount(float64(s.rows), demands.FullRank); err != nil {
			return nil, err
		}
	}
	if s.model.ThroughOrigin {
		return s.Sum(s.model)
	}
	if demands.Uncentred {
		return s.SumQuickly(s.model)
	}
	m, err := s.centred()
	if err != nil {
		return nil, err
	}
	return s.SumQuickly(m)
}

// SumQuickly is [Sample.Sum] in plain float64, if that is quicker and the solver's demands allow it.
func (s *Sample) SumQuickly(m *model.Model) (*model.Equations, error) {
	// The cost of the sums grows with the square of the width, and that of a pass to refine them only with the width.
	width := s.model.Width()
	if s.layout != nil {
		width = len(s.layout.dense) - 1
	}
	return s.sum(m, width >= float64Width && s.mayUseFloat64())
}

// mayUseFloat64 reports whether plain float64 is worth trying, at least for the factors.
func (s *Sample) mayUseFloat64() bool {
	return !s.isBatch && s.model.Width() >= float64Width && s.rows > s.model.Rank() && !s.demands.DoubleDouble
}

// float64Width is the least number of columns for which sums in float64 and a refinement are quicker than sums in
// double-double.
const float64Width = 48

// Sum returns the normal equations in double-double, with the origins of m, and its centres as the first guesses.
func (s *Sample) Sum(m *model.Model) (*model.Equations, error) { return s.sum(m, false) }

// sum sums again as long as the sums show that the layout or the centres were a poor guess.
func (s *Sample) sum(m *model.Model, inFloat64 bool) (*model.Equations, error) {
	const mostTries = 5
	e := &s.equations
	for try := 1; ; try++ {
		if err := s.averageLevels(m); err != nil {
			return nil, err
		}
		if err := s.sumOnce(m, inFloat64); err != nil {
			return nil, err
		}
		if s.replan(&e.Sums) {
			continue
		}
		if err := s.eliminateLevels(e); err != nil {
			return nil, err
		}
		if try >= mostTries || e.Sums.Count == 0 {
			return e, nil
		}
		m = e.Recentred()
		if m == e.Model {
			return e, nil
		}
	}
}

// sumOnce makes the pass that fills the sample's equations.
func (s *Sample) sumOnce(m *model.Model, inFloat64 bool) error {
	e := &s.equations
	*e = model.Equations{
		Model:        m,
		Sums:         e.Sums,
		KnownScale:   s.weighting() == BySigmas,
		Weighted:     s.choice.Weighting == ByWeights,
		SkipsMissing: s.choice.SkipMissing,
	}
	e.Sums.Reset(m.Y())
	switch {
	case inFloat64:
		e.Precision = model.Float64Sums
	case s.layout != nil && s.mayUseFloat64():
		e.Precision = model.Float64Factors
	}
	p := pass{
		model:     m,
		inFloat64: inFloat64,
		start:     (*Block).startSums,
		visit:     (*Block).addSums,
		commit:    (*Block).commitSums,
	}
	if s.layout != nil {
		p.chunk = max(1, s.thinning) * s.costlyChunk(gram.Triangle(m.Y()))
	}
	if s.observer != nil {
		s.observer.Begin()
	}
	err := s.run(p)
	e.Missing = s.missing
	return err
}

// An Observer gathers something of its own from the pass that sums the normal equations, and so needs no other.
type Observer interface {
	// Begin is called before each such pass, of which there may be several.
	Begin()
	// Observe is given each block, weighed and with the columns of m. Its values may not be finite.
	Observe(b *Block, m *model.Model)
}

// Observe has o see the rows that are summed from now on. It may be nil.
func (s *Sample) Observe(o Observer) { s.observer = o }

// startSums empties the chunk's sums.
func (b *Block) startSums() {
	b.sums.Reset(b.pass.model.Y())
	b.sums.Float64 = b.pass.inFloat64
	b.xSpan = NoSpan
}

// addSums adds the block to the chunk's sums.
func (b *Block) addSums() error {
	if b.pass.model.IsCurved() {
		b.xSpan = Widen(b.xSpan, b.values[1])
	}
	if observer := b.sample.observer; observer != nil {
		observer.Observe(b, b.pass.model)
	}
	return b.explain(b.sums.AddBlock(&b.Block, &b.panel))
}

// commitSums merges the chunk's sums into the sample's equations.
func (b *Block) commitSums() {
	e := &b.sample.equations
	first := e.Sums.Count == 0
	if b.pass.model.IsCurved() && b.sums.Count > 0 {
		if first {
			e.Span = b.xSpan
		}
		e.Span = Widen(e.Span, b.xSpan[:])
	}
	if first {
		e.Sums, b.sums = b.sums, e.Sums // which spares a copy
	} else {
		e.Sums.Merge(&b.sums)
	}
}

// NoSpan is the least and the most of no values, from which [Widen] starts.
var NoSpan = [2]float64{math.Inf(1), math.Inf(-1)}

// Widen returns the least and the most of a span and some more values.
func Widen(span [2]float64, values []float64) [2]float64 {
	least, most := span[0], span[1]
	for _, v := range values {
		if v < least {
			least = v
		}
		if v > most {
			most = v
		}
	}
	return [2]float64{least, most}
}
