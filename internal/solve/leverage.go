package solve

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
)

// A RoughInverse is G⁻¹ in plain float64, for the rows of a whole block at once. Those come as the columns of a matrix z.
type RoughInverse struct {
	watch     check.Watch
	Columns   []int         // the unknowns, which are the rows of z
	halved    kernel.Matrix // the lower triangle, doubled off the diagonal
	influence kernel.Matrix // a row for each column of the model
	width     int
}

// RoughRows is the rows of scratch that its methods need.
const RoughRows = 32

// Rough returns the rough inverse, if it is the quicker for that many rows, and proves 6 digits of each leverage. Otherwise it returns nil.
//
// With G scaled to a unit diagonal, zᵀG⁻¹z is off by at most (2n + 3)u·‖z‖²·trace(G⁻¹), and is itself at
// least ‖z‖² over G's largest eigenvalue. No eigenvalue exceeds the largest sum of magnitudes in a row.
func (v *Inverse) Rough(x *Solution, rows int, watch check.Watch) (*RoughInverse, error) {
	const leastRows = 128
	if rows < leastRows || v.sandwiched {
		return nil, nil
	}
	columns, y, g := x.Unknowns(), x.Y(), v.Matrix()
	n := len(columns)
	halved, sums, lengths, trace := kernel.ByRows(make([]float64, n*n), n), make([]float64, n), make([]float64, n), 0.0
	for k, j := range columns {
		if err := watch.Err(); err != nil {
			return nil, err
		}
		inflation, row := g[j*y+j].Hi*x.Sums.Square(j), halved.Row(k, k+1)
		if !(inflation <= MostInflation) {
			return nil, nil
		}
		trace, lengths[k], sums[k], row[k] = trace+inflation, math.Sqrt(x.Sums.Square(j)), 1, g[j*y+j].Hi
		for l, i := range columns[:k] {
			size := math.Abs(x.Sums.At(i, j).Hi) / (lengths[k] * lengths[l])
			row[l], sums[k], sums[l] = 2*g[j*y+i].Hi, sums[k]+size, sums[l]+size
		}
	}
	if n == 0 || !(float64(2*n+3)*dd.U*trace*slices.Max(sums) <= 1e-6) {
		return nil, nil
	}
	return &RoughInverse{Columns: columns, halved: halved, watch: watch}, nil
}

// Leverages adds zᵀG⁻¹z to each entry of out.
func (r *RoughInverse) Leverages(out []float64, z, scratch kernel.Matrix) error {
	for first := 0; first < len(r.Columns); first += RoughRows {
		if err := r.watch.Err(); err != nil {
			return err
		}
		count := min(RoughRows, len(r.Columns)-first)
		product(scratch, r.halved.From(first, 0), z, count, len(out), first+count)
		for k := range count {
			row := scratch.Row(k, len(out))
			kernel.Times(row, row, z.Row(first+k, len(out)))
			kernel.AddScaled(out, 1, row)
		}
	}
	return nil
}

func product(c, a, b kernel.Matrix, rows, columns, depth int) {
	for k := range rows {
		clear(c.Row(k, columns))
	}
	kernel.AddProduct(c, a, b, rows, columns, depth)
}

// FindInfluence prepares for EachInfluence.
func (r *RoughInverse) FindInfluence(v *Inverse, x *Solution) error {
	y, n := x.Y(), len(r.Columns)
	r.influence, r.width = kernel.ByRows(make([]float64, y*n), n), x.Model.Width()
	column := make([]dd.Num, y)
	for k, j := range r.Columns {
		if err := r.watch.Err(); err != nil {
			return err
		}
		copy(column, v.Matrix()[j*y:])
		x.ToCaller(column)
		for i, c := range column {
			r.influence.Data[i*n+k] = c.Hi * dd.Pow2(-model.Headroom/2)
		}
	}
	return nil
}

// EachInfluence offers entry j of G⁻¹z for each of that many rows, as Basis.ToCaller leaves it, and held down by half the headroom.
func (r *RoughInverse) EachInfluence(z kernel.Matrix, rows int, scratch kernel.Matrix, take func(j int, influence []float64)) error {
	for first := 1; first <= r.width; first += RoughRows {
		if err := r.watch.Err(); err != nil {
			return err
		}
		count := min(RoughRows, r.width+1-first)
		product(scratch, r.influence.From(first, 0), z, count, rows, len(r.Columns))
		for k := range count {
			take(first+k, scratch.Row(k, rows))
		}
	}
	return nil
}
