package solve

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
)

// A Float64Inverse is G⁻¹ in plain float64. It finds the leverages and influences of a whole block of rows by matrix
// products, some ten times as fast as a row at a time in double-double.
// The block comes as a matrix z, which has a row for each unknown and a column for each row of the data.
type Float64Inverse struct {
	Columns []int // the unknowns, which are the rows of z

	triangle  kernel.Matrix // the lower triangle of G⁻¹, doubled off the diagonal
	influence kernel.Matrix // G⁻¹ with its rows in the caller's columns; see FindInfluence
	width     int           // of the model
	watch     check.Watch
}

// Float64ScratchRows is the number of rows of scratch that the methods of a [Float64Inverse] need.
const Float64ScratchRows = 32

// InFloat64 returns G⁻¹ in float64, if that is the quicker way for the given number of rows and proves 6 digits of each
// leverage. Otherwise it returns a nil inverse and a nil error, and the caller must take the rows one at a time, with
// [Inverse.Leverage]. An error comes only from the watch.
//
// With G scaled to a unit diagonal, zᵀG⁻¹z is off by at most (2n + 3)u·‖z‖²·trace(G⁻¹), and is itself at
// least ‖z‖² over G's largest eigenvalue. No eigenvalue exceeds the largest sum of magnitudes in a row.
func (v *Inverse) InFloat64(x *Solution, rows int, watch check.Watch) (*Float64Inverse, error) {
	const (
		leastRows = 128  // that repay the copy; empirical
		tolerance = 1e-6 // of a leverage
	)
	if rows < leastRows || v.sandwiched {
		return nil, nil
	}
	columns := x.Unknowns()
	n, y := len(columns), x.Y()
	g := v.Matrix()
	triangle := kernel.ByRows(make([]float64, n*n), n)
	lengths := make([]float64, n) // of the columns
	rowSums := make([]float64, n) // of the magnitudes in the scaled G
	trace := 0.0                  // of the scaled G⁻¹
	for k, j := range columns {
		if err := watch.Err(); err != nil {
			return nil, err
		}
		inflation := g[j*y+j].Hi * x.Sums.Square(j)
		if !(inflation <= MostInflation) {
			return nil, nil
		}
		trace += inflation
		lengths[k] = math.Sqrt(x.Sums.Square(j))
		rowSums[k] = 1
		row := triangle.Row(k, k+1)
		row[k] = g[j*y+j].Hi
		for l, i := range columns[:k] {
			row[l] = 2 * g[j*y+i].Hi
			size := math.Abs(x.Sums.At(i, j).Hi) / (lengths[k] * lengths[l])
			rowSums[k] += size
			rowSums[l] += size
		}
	}
	if n == 0 || !(float64(2*n+3)*dd.U*trace*slices.Max(rowSums) <= tolerance) {
		return nil, nil
	}
	return &Float64Inverse{Columns: columns, triangle: triangle, watch: watch}, nil
}

// Leverages adds zᵀG⁻¹z, for each row of the data, to its entry of out.
func (r *Float64Inverse) Leverages(out []float64, z, scratch kernel.Matrix) error {
	for first := 0; first < len(r.Columns); first += Float64ScratchRows {
		if err := r.watch.Err(); err != nil {
			return err
		}
		count := min(Float64ScratchRows, len(r.Columns)-first)
		setProduct(scratch, r.triangle.From(first, 0), z, count, len(out), first+count)
		for k := range count {
			row := scratch.Row(k, len(out))
			kernel.Times(row, row, z.Row(first+k, len(out)))
			kernel.AddScaled(out, 1, row)
		}
	}
	return nil
}

// setProduct sets c to a·b, where a is rows×depth and b is depth×columns.
func setProduct(c, a, b kernel.Matrix, rows, columns, depth int) {
	for k := range rows {
		clear(c.Row(k, columns))
	}
	kernel.AddProduct(c, a, b, rows, columns, depth)
}

// FindInfluence takes G⁻¹ to the caller's columns, which [Float64Inverse.EachInfluence] needs.
func (r *Float64Inverse) FindInfluence(v *Inverse, x *Solution) error {
	n, y := len(r.Columns), x.Y()
	r.influence = kernel.ByRows(make([]float64, y*n), n)
	r.width = x.Model.Width()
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

// EachInfluence calls take for each of the caller's columns j, with entry j of G⁻¹z for each row of the data.
// The entries are in the units of [model.Basis.ToCaller], times 2^(−model.Headroom/2).
func (r *Float64Inverse) EachInfluence(
	z kernel.Matrix, rows int, scratch kernel.Matrix, take func(j int, influence []float64),
) error {
	for first := 1; first <= r.width; first += Float64ScratchRows {
		if err := r.watch.Err(); err != nil {
			return err
		}
		count := min(Float64ScratchRows, r.width+1-first)
		setProduct(scratch, r.influence.From(first, 0), z, count, rows, len(r.Columns))
		for k := range count {
			take(first+k, scratch.Row(k, rows))
		}
	}
	return nil
}
