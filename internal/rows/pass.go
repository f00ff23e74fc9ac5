package rows

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
)

// A pass says what to do with the rows. Each chunk of them is started,
// visited a block at a time, and committed in its turn.
type pass struct {
	visit         func(*Block) error
	start, commit func(*Block) // may be nil

	model       *model.Model  // whose working columns are summed
	basis       *model.Basis  // for a gradient,
	gamma       []dd.Num      // at these coefficients
	exactPowers bool          // take powers to three parts
	rough       bool          // sum in plain float64
	groups      *label.Groups // take the rows in this order, and cut no group between chunks
	labelsOnly  bool          // read nothing, as every row takes part
	stride      int           // take one row from each so many, if it is above 1
	chunk       int           // its rows
}

func (s *Sample) run(p pass) error {
	s.missing = 0
	columns := s.model.Y() + 1
	if p.chunk == 0 {
		stride := max(1, p.stride, s.thinning)
		p.chunk = stride * gram.ChunkRows(s.rows/stride, columns)
	}
	if s.rows > p.chunk {
		return gram.Run(s.rows, p.chunk, s.goroutines(columns), s.opener(p))
	}
	b := s.open(&p)
	err := b.Work(0, s.rows)
	if err == nil {
		b.Commit()
	}
	b.Close()
	return err
}

// opener is apart from run, so that a pass of one chunk allocates nothing.
func (s *Sample) opener(p pass) func() gram.Worker { return func() gram.Worker { return s.open(&p) } }

func (s *Sample) goroutines(columns int) int {
	if s.Options.Has(option.Workers) {
		return s.Options.Workers
	}
	for k := range s.inputs {
		if s.inputs[k].callsBack() {
			return 1
		}
	}
	return 1 << 24 / gram.Triangle(columns) // half a gigabyte of partial sums
}

// Each visits the blocks that have rows, in any order, and on several goroutines.
func (s *Sample) Each(visit func(*Block) error) error { return s.run(pass{visit: visit}) }

// EachSampled is Each for one row out of every stride, the same each time.
func (s *Sample) EachSampled(stride int, visit func(*Block) error) error {
	return s.run(pass{visit: visit, stride: stride})
}

// Sampled is InOrder for those rows.
func (s *Sample) Sampled(stride int, visit func(*Block) error) error {
	return s.run(pass{visit: visit, stride: stride, chunk: max(s.rows, 1)})
}

// Thin makes the passes from now on take one block out of so many, or all of them for 1.
func (s *Sample) Thin(thinning int) { s.thinning = thinning }

// Jitter returns a number in [0, 1) that depends on the row alone, and follows no period of the data.
func Jitter(row int) float64 {
	h := uint64(row) * 0x9e3779b97f4a7c15
	h = (h ^ h>>32) * 0x9e3779b97f4a7c15
	return float64(int64(h>>11)) * 0x1p-53
}

// InOrder visits them one after another.
func (s *Sample) InOrder(visit func(*Block) error) error {
	return s.run(pass{visit: visit, chunk: max(s.rows, 1)})
}

// EachCostly is Each for a visitor that keeps that many sums for each chunk. A chunk has at least as many rows, so as to repay those.
func (s *Sample) EachCostly(sums int, visit func(*Block) error) error {
	return s.run(pass{visit: visit, chunk: s.costlyChunk(sums)})
}

func (s *Sample) costlyChunk(sums int) int {
	columns := s.model.Y() + 1
	if s.layout != nil {
		columns = len(s.layout.dense) + len(s.model.Terms)
	}
	return max(gram.ChunkRows(s.rows, columns), (min(sums, s.rows)+gram.BlockRows-1)&^(gram.BlockRows-1))
}

// EachWeighed is EachCostly for blocks as they are summed: with the columns of m, and the working y and weights. The order is that of the groups, if there are any.
func (s *Sample) EachWeighed(m *model.Model, groups *label.Groups, sums int, visit func(*Block) error) error {
	if s.response != nil {
		s.response.Begin()
	}
	return s.run(pass{groups: groups, chunk: s.costlyChunk(sums), visit: func(b *Block) error {
		if err := b.prepare(m); err != nil || b.Rows == 0 {
			return err
		}
		return visit(b)
	}})
}

// Kept checks the values and labels of the rows that take part, and returns their numbers, or nil if all do.
func (s *Sample) Kept() (kept []int, err error) {
	count := 0
	err = s.InOrder(func(b *Block) error {
		if kept == nil && b.Row(b.Rows-1) != count+b.Rows-1 {
			kept = firstRows(count, s.rows)
		}
		for i := 0; kept != nil && i < b.Rows; i++ {
			kept = append(kept, b.Row(i))
		}
		count += b.Rows
		for t := range s.model.Terms {
			if s.model.Terms[t].Labelled() {
				if _, err := b.levelsOf(t); err != nil {
					return err
				}
			}
		}
		return b.CheckFinite()
	})
	if err != nil {
		return nil, err
	}
	if kept == nil && count < s.rows {
		kept = firstRows(count, count)
	}
	return kept, nil
}

func firstRows(n, room int) []int {
	rows := make([]int, n, room)
	for i := range rows {
		rows[i] = i
	}
	return rows
}

// NormalEquations sums MᵀM and Mᵀy: in one pass, unless a centre was a poor guess. They are valid until the sample sums again, or is closed.
func (s *Sample) NormalEquations() (*model.Equations, error) {
	if !s.batch && !s.Options.Has(option.Counts) {
		if err := s.model.CheckCount(float64(s.rows), s.Options.NeedsRank()); err != nil {
			return nil, err
		}
	}
	if s.model.ThroughOrigin || s.Options.Ridge > 0 {
		return s.Sum(s.model)
	}
	// The cost of the sums grows with the square of the width, and that of a pass to refine them only with the width.
	width := s.model.Width()
	if s.layout != nil {
		width = len(s.layout.dense) - 1
	}
	return s.sum(s.centred(), width >= roughWidth && s.mayBeWide())
}

// mayBeWide reports whether plain float64 is worth trying for the factors.
func (s *Sample) mayBeWide() bool {
	return !s.batch && s.model.Width() >= roughWidth && s.rows > s.model.Rank() && s.Options.Ridge == 0 && !s.Options.Has(option.Bounds)
}

// roughWidth is the least number of columns for which rough sums and a refinement are quicker than sums in double-double.
const roughWidth = 48

// Sum is NormalEquations with the origins of m, and its centres as the guesses. It is never rough.
func (s *Sample) Sum(m *model.Model) (*model.Equations, error) { return s.sum(m, false) }

func (s *Sample) sum(m *model.Model, rough bool) (e *model.Equations, err error) {
	const mostTries = 5
	e = &s.equations
	for try := 1; ; try++ {
		e.Model, e.KnownScale, e.SkipsMissing = m, s.weighting() == option.Sigmas, s.Options.Has(option.SkipMissing)
		e.Span = [2]float64{}
		e.Sums.Reset(m.Y())
		if s.response != nil {
			s.response.Begin()
		}
		s.Options.Poll()
		var averager *gram.Averager
		if m.Effects > 0 {
			if s.absorbed, averager, err = s.average(m); err != nil {
				return nil, err
			}
		}
		p := pass{model: m, rough: rough, start: (*Block).startSums, visit: (*Block).addSums, commit: (*Block).commitSums}
		if e.Wide = rough; s.layout != nil {
			e.Wide, p.chunk = s.mayBeWide(), max(1, s.thinning)*s.costlyChunk(gram.Triangle(m.Y()))
		}
		if err := s.run(p); err != nil {
			return nil, err
		}
		e.Missing = s.missing
		if s.replan(&e.Sums) {
			continue
		}
		if m.Effects > 0 {
			e.Sums.Eliminate(s.absorbed, averager, s.Options.Workers, s.Options.Watch)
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

func (b *Block) startSums() {
	b.sums.Reset(b.pass.model.Y())
	b.sums.Rough, b.xSpan = b.pass.rough, NoSpan
}

func (b *Block) addSums() error {
	if err := b.prepare(b.pass.model); err != nil || b.Rows == 0 {
		return err
	}
	if b.pass.model.Bends() {
		b.xSpan = Widen(b.xSpan, b.values[1])
	}
	if !b.sums.AddBlock(&b.Block, &b.panel) {
		return b.NotFinite()
	}
	return nil
}

// NoSpan is that of no values.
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

func (b *Block) commitSums() {
	if e := &b.sample.equations; b.pass.model.Bends() && b.sums.Count > 0 {
		if e.Sums.Count == 0 {
			e.Span = b.xSpan
		}
		e.Span = Widen(e.Span, b.xSpan[:])
	}
	if total := &b.sample.equations.Sums; total.Count == 0 {
		*total, b.sums = b.sums, *total
	} else {
		total.Absorb(&b.sums)
	}
}

// Gradient returns ZᵀWr and rᵀWr, for the residuals of the working coefficients gamma.
func (s *Sample) Gradient(basis *model.Basis, gamma []dd.Num, exactPowers bool) (gram.Gradient, error) {
	s.gradient = gram.Zeroed(s.gradient, basis.Y()+1)
	if s.response != nil {
		s.response.Begin()
	}
	s.offsets = basis.Sums.Offsets(gamma)
	return s.gradient, s.run(pass{basis: basis, groups: s.byLevel(), gamma: gamma, exactPowers: exactPowers || basis.Absorbs(),
		start: func(b *Block) {
			b.gradient, b.balance = gram.Zeroed(b.gradient, len(b.sample.gradient)), gram.Balance{}
		},
		visit: func(b *Block) error {
			err := b.prepare(b.pass.basis.Model)
			if err == nil {
				b.gradient.AddBlock(&b.Block, &b.pass.basis.Sums, b.pass.gamma, &b.panel, &b.balance)
			}
			return err
		},
		commit: func(b *Block) {
			b.balance.Finish(b.gradient, &b.pass.basis.Sums)
			b.sample.gradient.Absorb(b.gradient)
		},
	})
}

// A Response is the working response of one step of an iterative fit.
type Response interface {
	// Begin is called before each pass.
	Begin()
	// Respond fills the y and the weight that stand in for the caller's, for each row of a block.
	Respond(b *Block, y, w []float64) error
	// Weighting says whether those are Weights or Sigmas.
	Weighting() option.Kind
}

// Substitute makes the sums and gradients from now on those of r.
func (s *Sample) Substitute(r Response) { s.response = r }

// weighting says how the weights in the sums are to be read.
func (s *Sample) weighting() option.Kind {
	if s.response != nil {
		return s.response.Weighting()
	}
	return s.Options.Given & option.Weighting
}

// prepare gives the block the columns of m, and the y and weights that are to be summed.
func (b *Block) prepare(m *model.Model) error {
	weighting := b.sample.weighting()
	if response := b.sample.response; response != nil {
		y, w := b.Buffer(), b.Buffer()
		if err := response.Respond(b, y, w); err != nil {
			return err
		}
		b.Y, b.W = y, w
		if !allPositive(w) {
			if err := b.choose(weighting, false, nil); err != nil || b.Rows == 0 {
				return err
			}
		}
	}
	b.Weigh(weighting)
	return b.Expand(m)
}
