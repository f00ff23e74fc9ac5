package robust

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/order"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// A reduction fits a quantile of many rows by way of a few (Portnoy and Koenker, 1997).
//
// A fit to a sample tells which rows lie safely above the true fit, and which safely below. While
// they stay there, the loss of each group is linear, and so is that of a single row: their sum.
// So only the rows in a band about the fit are kept apart. Any row that turns out to have crossed
// joins the band, and the fit is made again. The sample's own fit is found in the same way.
type reduction struct {
	*problem
	tau     float64
	current *refit.Predictor // in the working columns of least squares
	columns []int            // those that it solves for
	shift   float64          // by how much the quantile of the current fit falls short
	slack   int              // the rows that may be left on the wrong side
	rough   bool             // the residuals are large enough beside y for plain float64
}

// A band is the rows that are kept apart, and the sums of the others. Each has its columns, and then its residual.
type band struct {
	rows         []int
	values       [][]float64
	weights      []float64
	below, above []dd.Num
}

// wholeRows is the most rows that are fitted without a reduction.
func (p *problem) wholeRows() int { return max(1<<10, 100*p.fit.Rank()) }

// sorterRows is the size of the sample that places a band.
const sorterRows = 1 << 14

// growth is by how much each sample outnumbers the last.
const growth = 6

// reduce moves p.fit to the minimum, and reports whether it could.
func (p *problem) reduce(tau, multiple float64) (bool, error) {
	r, stride := p.newReduction(tau)
	if r == nil {
		return false, nil
	}
	basis := r.climb(stride)
	if basis == nil {
		return false, nil
	}
	// The band's columns were rounded, but the fit through its vertex is that of the rows themselves.
	fit := new(refit.Predictor)
	if p.solve(fit, refit.Weighted(func(b *rows.Block, z, w []float64) error {
		copy(z, b.Y)
		clear(w)
		first, _ := slices.BinarySearch(basis, b.Row(0))
		for i := 0; first < len(basis) && basis[first] <= b.Row(b.Rows-1) && i < b.Rows; i++ {
			if b.Row(i) == basis[first] {
				w[i], first = 1, first+1
			}
		}
		return nil
	})) != nil {
		return false, nil
	}
	p.fit, p.near = fit, r.current
	for _, i := range basis {
		p.onFit = max(p.onFit, 1e-24*math.Abs(p.y[i]))
	}
	return true, p.step(usualSteps, fit.Own(), func() float64 {
		loss, _, _ := p.measure(nil, tau)
		return multiple * loss
	})
}

// shiftQuantile moves p.fit from its quantile to tau, which is a little way off. That is for an estimate
// of density from the rows between the two, so one in a thousand of those may be left on the wrong side.
func (p *problem) shiftQuantile(from, tau float64) error {
	if r, _ := p.newReduction(tau); r != nil && p.near != nil {
		h := math.Abs(tau - from)
		r.current, r.shift, r.slack = p.near, tau-from, int(h*float64(p.count)/1000)
		if r.refine(1, 0.7*h+5*math.Sqrt(h*(float64(len(r.columns))/float64(p.count)+1.0/sorterRows))) != nil {
			p.fit = r.current
			return nil
		}
	}
	return p.fitWhole(tau, 1)
}

// newReduction also returns the stride of the first sample. It returns nil for few rows, or for columns that rounding would change.
func (p *problem) newReduction(tau float64) (*reduction, int) {
	stride := p.count / p.wholeRows()
	if stride < 4 || !p.WellConditioned() || p.Sparse() {
		return nil, 0
	}
	return &reduction{problem: p, tau: tau, current: p.FirstPredictor(), columns: p.First.Unknowns()}, stride
}

// climb fits every stride-th row, and then more and more of them. It returns the last vertex, or nil if it fails.
func (r *reduction) climb(stride int) (basis []int) {
	for share := 1.0; ; {
		next := max(1, stride/growth)
		basis = r.refine(stride, share)
		if basis == nil && stride > 1 {
			share, stride = 1, next // perhaps the sample lacks some rare level
			if stride < 4 {
				return nil
			}
			continue
		}
		if stride == 1 {
			return basis
		}
		share, stride = r.share(stride), next
	}
}

// share is that of the rows that a fit to every stride-th may have on the wrong side.
// It is off by about √(rank·τ(1 − τ)/rows) in rank, and few rows cross from beyond three times that.
func (r *reduction) share(stride int) float64 {
	return 6 * math.Sqrt(float64(len(r.columns))*r.tau*(1-r.tau)*float64(stride)/float64(r.count))
}

// refine moves to the fit of every stride-th row, beginning with that share of them in the band.
func (r *reduction) refine(stride int, share float64) []int {
	var crossed []int
	for tries := 0; tries < 12 && (stride > 1 || share < 0.5); tries++ {
		sorter := r.newSorter(stride, share)
		if sorter == nil {
			return nil
		}
		for rounds := 0; ; rounds++ {
			basis, next := r.solveBand(sorter, stride, crossed)
			more, err := sorter.crossers(r, next, stride, crossed)
			if basis != nil && err == nil && len(more) <= max(r.slack, min(stride-1, 4*len(r.columns))) { // a sample's fit need not be exact
				r.current = next
				return basis
			}
			if basis == nil || err != nil || rounds == 8 || float64(len(more)) > share*float64(r.count/stride)/2 {
				break
			}
			crossed = append(crossed, more...)
			slices.Sort(crossed)
			// A few rows cannot move the fit far, so a narrow band about it will do.
			if narrow := float64(stride*(100*len(r.columns)+30*len(more))) / float64(r.count); rounds == 0 && narrow < share/2 {
				r.current, r.shift = next, 0
				if sorter = r.newSorter(stride, narrow); sorter == nil {
					return nil
				}
			}
		}
		if share >= 1 {
			break
		}
		share, crossed = min(1, 2*share), nil
	}
	return nil
}

// residuals returns those of a fit, for the block's rounded columns.
func (r *reduction) residuals(b *rows.Block, fit *refit.Predictor, columns kernel.Matrix) []float64 {
	if !r.rough {
		return b.Residuals(&fit.Basis, fit.Gamma)
	}
	return residualsOf(b, fit.Combine(b, r.columns, columns), fit.Base())
}

// A sorter tells the side of a row, from its residual. A tiny dither parts rows that tie.
type sorter struct{ lo, hi, dither float64 }

func (s *sorter) key(row int, r float64) float64 { return r + s.dither*rows.Jitter(row) }

func (s *sorter) side(row int, r float64) int {
	side := 0
	if k := s.key(row, r); k < s.lo {
		side = -1
	} else if k > s.hi {
		side = +1
	}
	return side
}

// newSorter puts that share of the rows in the band, on each side of the current fit.
func (r *reduction) newSorter(stride int, share float64) *sorter {
	if share >= 1 {
		return &sorter{math.Inf(-1), math.Inf(1), 0}
	}
	var numbers []int
	var keys []float64
	if r.Visit(rows.Pass{Stride: max(stride, r.count/sorterRows), InOrder: true}, func(b *rows.Block) error {
		columns, err := r.current.Rounded(b, r.columns, nil)
		if err != nil {
			return err
		}
		for i, v := range r.residuals(b, r.current, columns) {
			numbers, keys = append(numbers, b.Row(i)), append(keys, v)
		}
		return nil
	}) != nil || len(keys) == 0 {
		return nil
	}
	s, negative := &sorter{dither: 1e-9 * dd.Ldexp(math.Sqrt(r.First.RSS.Hi/r.First.Sums.Weight()), r.First.YAxis().Exp)}, 0.0
	s.dither = min(s.dither, 1e-9*cmp.Or(new(ranker).medianSize(keys, len(keys)), math.Inf(1)))
	r.rough = s.dither > 1e-12*dd.Ldexp(math.Sqrt(r.First.Sums.Square(r.First.Y())/r.First.Sums.Weight()), r.First.YAxis().Exp)
	var ties float64
	for k, v := range keys {
		if math.Abs(v) < s.dither {
			ties++
		} else if v < 0 {
			negative++
		}
		keys[k] = s.key(numbers[k], v)
	}
	n := float64(len(keys))
	middle := max(negative, min((r.tau-r.shift)*n, negative+ties)) + r.shift*n
	s.lo, s.hi = math.Inf(-1), math.Inf(1)
	if place := middle - share*n/2; place > 0 {
		s.lo = order.Between(keys, place)
	}
	if place := middle + share*n/2; place < n-1 {
		s.hi = order.Between(keys, place)
	}
	return s
}

// gather makes the band, which also takes the rows that have crossed.
func (r *reduction) gather(s *sorter, stride int, crossed []int) (*band, error) {
	var parts [parallel.MostChunks]band
	width, heaviest := len(r.columns)+1, r.First.Sums.WeightExp-dd.Exponent(float64(r.count))
	err := r.Visit(rows.Pass{Stride: stride}, func(b *rows.Block) error {
		columns, err := r.current.Rounded(b, r.columns, nil)
		if err != nil {
			return err
		}
		residuals := r.residuals(b, r.current, columns)
		part, low, high := &parts[b.Chunk()], b.Buffer(), b.Buffer()
		if part.values == nil {
			*part = band{values: make([][]float64, width), below: make([]dd.Num, width), above: make([]dd.Num, width)}
		}
		var inside [gram.BlockRows]uint8
		kept := inside[:0]
		next, _ := slices.BinarySearch(crossed, b.Row(0))
		for i, v := range residuals {
			row, w := b.Row(i), dd.Ldexp(weightOf(b, i), -heaviest)
			side := s.side(row, v)
			if next < len(crossed) && crossed[next] == row {
				side, next = 0, next+1
			}
			low[i], high[i] = w*float64((1-side)/2), w*float64((1+side)/2)
			if side == 0 {
				kept, part.rows, part.weights = append(kept, uint8(i)), append(part.rows, row), append(part.weights, w)
			}
		}
		for k := range width {
			z := residuals
			if k < len(r.columns) {
				z = columns.Row(k, b.Rows)
			}
			part.below[k], part.above[k] = part.below[k].Plus(kernel.Inner(z, low)), part.above[k].Plus(kernel.Inner(z, high))
			for _, i := range kept {
				part.values[k] = append(part.values[k], z[i])
			}
		}
		return nil
	})
	all := &band{values: make([][]float64, width), below: make([]dd.Num, width), above: make([]dd.Num, width)}
	for _, part := range parts {
		all.rows, all.weights = append(all.rows, part.rows...), append(all.weights, part.weights...)
	}
	for k := range width {
		all.values[k] = make([]float64, 0, len(all.rows)+2)
		r.Options.Limits.Watch.Poll()
		for _, part := range parts {
			if part.values != nil {
				all.values[k], all.below[k], all.above[k] = append(all.values[k], part.values[k]...), all.below[k].Add(part.below[k]), all.above[k].Add(part.above[k])
			}
		}
	}
	return all, err
}

// solveBand returns the vertex of the reduced problem and its fit, or nil and the current fit.
func (r *reduction) solveBand(s *sorter, stride int, crossed []int) ([]int, *refit.Predictor) {
	b, err := r.gather(s, stride, crossed)
	if err != nil || len(b.rows) < len(r.columns) {
		return nil, r.current
	}
	d, y := rows.NewDesign(), b.values[len(r.columns)]
	for k := range r.columns {
		d.Power("", append(b.values[k], b.below[k].Hi, b.above[k].Hi), 1)
	}
	// The sums are moved further out, since they must stay on their sides even where some of their rows do not.
	far := 10 * float64(r.count/stride) * max(-slices.Min(y), slices.Max(y))
	y = append(y, b.below[len(r.columns)].Hi-far, b.above[len(r.columns)].Hi+far)
	weights := append(b.weights, 1, 1)
	// The current fit is near the minimum, which the fit of least squares is not, so that begins at 0.
	small, err := newProblem(d, make([]float64, len(y)), []Option{lsq.Workers(cmp.Or(r.Options.Limits.Workers, math.MaxInt)), lsq.Context(cmp.Or(r.Options.Limits.Watch.Context, context.Background()))}, common, "")
	if r.Options.Limits.Watch.Poll(); err != nil {
		return nil, r.current
	}
	defer small.Close()
	small.y = y
	basis, err := small.minimise(r.tau, 1, weights)
	if err != nil || slices.Max(basis) >= len(b.rows) {
		return nil, r.current
	}
	for k, i := range basis {
		basis[k] = b.rows[i]
	}
	slices.Sort(basis)
	return basis, r.current.Moved(r.columns, small.fit.Own())
}

// crossers lists the rows outside the band that the next fit puts on the other side.
func (s *sorter) crossers(r *reduction, next *refit.Predictor, stride int, crossed []int) ([]int, error) {
	if next == r.current || s.dither == 0 && math.IsInf(s.lo, 0) && math.IsInf(s.hi, 0) {
		return nil, nil
	}
	var parts [parallel.MostChunks][]int
	err := r.Visit(rows.Pass{Stride: stride}, func(b *rows.Block) error {
		columns, err := r.current.Rounded(b, r.columns, nil)
		if err != nil {
			return err
		}
		before := r.residuals(b, r.current, columns)
		for i, v := range r.residuals(b, next, columns) {
			if math.Signbit(v) != math.Signbit(before[i]) || math.Abs(before[i]) < s.dither || (s.lo > 0 || s.hi < 0) {
				row := b.Row(i)
				if _, joined := slices.BinarySearch(crossed, row); float64(s.side(row, before[i]))*v < -s.dither*1e-4 && !joined {
					parts[b.Chunk()] = append(parts[b.Chunk()], row)
				}
			}
		}
		return nil
	})
	return slices.Concat(parts[:]...), err
}
