package infer

import (
	"github.com/lsq/lsq/internal/cluster"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// A frame is the columns in which package cluster is given the rows of a fit, so that it can work in float64. They are
// whitened: with G = UᵀU, the row z becomes W·z for W = U⁻ᵀ. Whitening would fill in sparse rows, so those of a large
// and well-conditioned fit stay as they are.
type frame struct {
	solution *solve.Solution
	inverse  []dd.Num // G⁻¹, by working column
	columns  []int    // the working columns that have coefficients
	place    []int    // by working column: its place in columns, or −1

	whitened  bool
	whitener  []dd.Num      // Wᵀ
	root      []float64     // U
	inFloat64 kernel.Matrix // Wᵀ with padded rows, if that is accurate enough for whole blocks
}

// newFrame returns the frame for the rows of s, which are those of f. It reports false if G is too near singular.
func (f *Fit) newFrame(s *rows.Sample, small bool) (_ *frame, ok bool, err error) {
	// A leverage from sparse rows is off by about u times the variance inflation, and one from whitened rows by u times
	// its root. This keeps the first below the 1e-9 at which a leverage is taken for 1, and the second near 1e-13.
	const mostInflation = 1e6

	x, watch := &f.solution, s.Limits().Watch
	if err := f.Prepare(watch); err != nil {
		return nil, false, err
	}
	fr := &frame{solution: x, inverse: f.uncertainty().inverse.Matrix(), columns: x.Unknowns()}
	fr.place = make([]int, x.Y()+1)
	for j := range fr.place {
		fr.place[j] = -1
	}
	wellConditioned := true
	for k, j := range fr.columns {
		fr.place[j] = k
		// The constant is inflated by a rare reference level, which does no harm.
		if j != gram.Ones && !(fr.inverse[j*x.Y()+j].Hi*x.Sums.Square(j) <= mostInflation) {
			wellConditioned = false
		}
	}
	if s.Sparse() && wellConditioned && !small {
		return fr, true, nil
	}

	n := len(fr.columns)
	g := make([]dd.Num, n*n)
	for k, j := range fr.columns {
		for l := k; l < n; l++ {
			g[k*n+l] = x.Sums.At(j, fr.columns[l])
		}
	}
	w, ok, err := cluster.Cholesky(g, n, watch)
	if !ok {
		return nil, false, err
	}
	fr.setWhitener(w, g, wellConditioned && !s.Sparse())
	return fr, true, nil
}

// setWhitener keeps the matrices W and U.
func (fr *frame) setWhitener(w, root []dd.Num, inFloat64 bool) {
	n := len(fr.columns)
	fr.whitened = true
	fr.whitener = make([]dd.Num, n*n)
	fr.root = make([]float64, n*n)
	for k := range n {
		for l := range n {
			fr.whitener[l*n+k] = w[k*n+l]
			fr.root[k*n+l] = root[k*n+l].Hi
		}
	}
	if inFloat64 && n > 0 {
		stride := cluster.Padded(n)
		fr.inFloat64 = kernel.ByRows(make([]float64, n*stride), stride)
		for k, v := range fr.whitener {
			fr.inFloat64.Data[k/n*stride+k%n] = v.Hi
		}
	}
}

// sparseInverse returns G⁻¹ for the frame's columns, or nil if they are whitened.
func (fr *frame) sparseInverse() (inverse []float64) {
	if fr.whitened {
		return nil
	}
	inverse = make([]float64, 0, len(fr.columns)*len(fr.columns))
	for _, j := range fr.columns {
		for _, i := range fr.columns {
			inverse = append(inverse, fr.inverse[j*fr.solution.Y()+i].Hi)
		}
	}
	return inverse
}

// influences returns a matrix with a row for each of the frame's columns, and a column for each working column. A row
// of the fit, in the frame, times that matrix is the row's influence on the working coefficients.
func (fr *frame) influences() []dd.Num {
	n, y := len(fr.columns), fr.solution.Y()
	all := make([]dd.Num, n*y)
	for k, i := range fr.columns {
		for l, j := range fr.columns {
			if fr.whitened {
				all[k*y+j] = fr.whitener[l*n+k]
			} else {
				all[k*y+j] = fr.inverse[i*y+j]
			}
		}
	}
	return all
}

// restoreSums returns a sum of outer products of rows in the frame as a lower triangle in the working columns.
// That of nil is nil.
func (fr *frame) restoreSums(sums []float64) []dd.Num {
	if sums == nil {
		return nil
	}
	n := len(fr.columns)
	restored := make([]dd.Num, n*n)
	for k, v := range sums {
		restored[k] = dd.Of((v + sums[k%n*n+k/n]) / 2) // exactly symmetric, or U would magnify the difference
	}
	if fr.whitened {
		restored = fr.transposedTimesRoot(fr.transposedTimesRoot(restored))
	}
	lower := make([]dd.Num, gram.Triangle(fr.solution.Y()))
	for k, j := range fr.columns {
		for l, i := range fr.columns[:k+1] {
			lower[triangleIndex(i, j)] = restored[k*n+l]
		}
	}
	return lower
}

// transposedTimesRoot returns mᵀU for a square matrix m.
func (fr *frame) transposedTimesRoot(m []dd.Num) []dd.Num {
	n := len(fr.columns)
	product, root := make([]dd.Num, n*n), make([]dd.Num, n)
	for k := range n {
		for l := k; l < n; l++ {
			root[l] = dd.Of(fr.root[k*n+l])
		}
		for i, v := range m[k*n:][:n] {
			kernel.AddMul(product[i*n+k:i*n+n], v, root[k:])
		}
	}
	return product
}

// A framer puts the rows of one chunk in a frame.
type framer struct {
	*frame
	row      cluster.Row
	block    []float64 // the rows of the current block, if they are whitened in float64
	precise  []dd.Num
	restored score
}

// load begins a block.
func (fr *framer) load(b *rows.Block) {
	w := fr.inFloat64
	if w.Data == nil {
		return
	}
	z, _ := b.Rounded(&fr.solution.Basis, fr.columns, nil)
	fr.block = gram.Zeroed(fr.block, b.Rows*w.Stride)
	kernel.AddProduct(kernel.ByRows(fr.block, w.Stride), z.Transposed(), w, b.Rows, w.Stride, len(fr.columns))
}

// take sets the values of the framer's row to those of row i of the block.
func (fr *framer) take(b *rows.Block, i int) {
	n, row := len(fr.columns), &fr.row
	if w := fr.inFloat64; w.Data != nil {
		row.Values = fr.block[i*w.Stride:][:n]
		return
	}
	z := b.WorkingRow(&fr.solution.Basis, i)
	row.Values = row.Values[:0]
	if !fr.whitened {
		row.Columns = row.Columns[:0]
		for _, j := range z.Support {
			if k := fr.place[j]; k >= 0 {
				row.Columns = append(row.Columns, k)
				row.Values = append(row.Values, z.Values[j].Hi)
			}
		}
		return
	}
	fr.precise = gram.Zeroed(fr.precise, n)
	for k, j := range fr.columns {
		if z.Values[j].Hi != 0 {
			kernel.AddMul(fr.precise[k:], z.Values[j], fr.whitener[k*n+k:])
		}
	}
	for _, v := range fr.precise {
		row.Values = append(row.Values, v.Hi)
	}
}

// restore returns a combination of rows, which has values for some of the frame's columns, in the working columns.
// It lasts until the next call.
func (fr *framer) restore(columns []int, values []float64) score {
	s := &fr.restored
	if !fr.whitened {
		s.columns = s.columns[:0]
		for _, k := range columns {
			s.columns = append(s.columns, fr.columns[k])
		}
		return score{s.columns, values}
	}
	n := len(fr.columns)
	s.values = gram.Zeroed(s.values, n)
	for k, v := range values {
		kernel.AddScaled(s.values[k:], v, fr.root[k*n+k:])
	}
	return score{fr.columns, s.values}
}
