package robust

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/order"
)

// A sketch is a copy of a problem's rows, or of a sample of them, in plain float64. The search for an S-estimate makes
// hundreds of rough fits, which would cost too much as passes over the caller's data.
//
// Its rows are sorted, and its columns are centred and scaled by medians. So the search sees the
// same numbers in any order of the rows, in any units and at any origin, however far the outliers lie.
type sketch struct {
	problem *problem
	whole   bool      // it has every row that takes part
	rows    []int     // the caller's number for each row
	times   []float64 // how many observations each row stands for
	roots   []float64 // √w

	x       [][]float64 // columns that span √w times the design's, and are orthonormal under the weights in bounded
	y       []float64   // √w·(y − yCentre)/yUnit
	bounded []float64   // a weight that is 1 for an ordinary row, and keeps a far one from counting for more

	standard [][]float64 // the design's columns but the constant, and then y, each centred and scaled on its own
	levels   []level

	yCentre, yUnit float64
}

func newSketch(p *problem) (*sketch, error) {
	columns := p.leastSquares.Unknowns()
	sample, err := p.sketchRows(columns)
	if err != nil {
		return nil, err
	}
	k := &sketch{problem: p, whole: len(sample) == p.count}
	for _, row := range sample {
		k.rows = append(k.rows, row.number)
		k.times = append(k.times, row.times)
		k.roots = append(k.roots, row.root)
		k.y = append(k.y, row.y)
	}

	hasConstant := slices.Contains(columns, gram.Ones)
	var terms []int // of the standard columns
	for place, j := range columns {
		x := slices.Repeat([]float64{1}, len(sample))
		if j != gram.Ones {
			fillColumn(x, sample, place, hasConstant)
			k.standard = append(k.standard, standardised(x))
			terms = append(terms, p.leastSquares.Model.Columns[j].Term)
		}
		kernel.Times(x, x, k.roots)
		normalise(x)
		k.x = append(k.x, x)
	}
	k.standard = append(k.standard, standardised(k.y))
	if hasConstant {
		k.yCentre = centre(k.y)
	}
	kernel.Times(k.y, k.y, k.roots)
	k.yUnit = normalise(k.y)

	k.bounded = boundedWeights(k.x)
	if err := k.orthonormalise(); err != nil {
		return nil, err
	}
	k.levels = k.findLevels(terms)
	return k, nil
}

// fillColumn sets x to the column of a sample at a place, centred if the design has a constant. One far row can draw
// the mean so far that the others differ only in their low parts, so the median is taken away before those are rounded.
func fillColumn(x []float64, sample []sketchRow, place int, centred bool) {
	for i, row := range sample {
		x[i] = row.z[place].Hi
	}
	if !centred {
		return
	}
	centre(x)
	for i, row := range sample {
		x[i] += row.z[place].Lo
	}
	centre(x)
}

// standardised returns a copy of some values that is centred and normalised.
func standardised(values []float64) []float64 {
	values = slices.Clone(values)
	centre(values)
	normalise(values)
	return values
}

// centre takes their median from some values, and returns it.
func centre(values []float64) float64 {
	median := order.Nth(slices.Clone(values), len(values)/2)
	for i := range values {
		values[i] -= median
	}
	return median
}

// normalise divides some values by their typical size, and returns that.
func normalise(values []float64) float64 {
	const farthest = 1e60 // so that no product of four of them overflows
	unit := typicalSize(values)
	for i, v := range values {
		values[i] = min(max(v/unit, -farthest), farthest)
	}
	return unit
}

// typicalSize returns the median magnitude of the values that are not 0, or 1 if all are.
func typicalSize(values []float64) float64 {
	sizes := make([]float64, 0, len(values))
	for _, v := range values {
		if v != 0 {
			sizes = append(sizes, math.Abs(v))
		}
	}
	if len(sizes) == 0 {
		return 1
	}
	return order.Nth(sizes, (len(sizes)-1)/2)
}

// squaredLengths returns the squared length of each row of some columns.
func squaredLengths(columns [][]float64) []float64 {
	squares := make([]float64, len(columns[0]))
	for _, x := range columns {
		for i, v := range x {
			squares[i] += float64(v * v)
		}
	}
	return squares
}

// boundedWeights returns weights under which no row of some columns is more than twice as long as a typical one.
func boundedWeights(columns [][]float64) []float64 {
	weights := squaredLengths(columns)
	limit := 4 * typicalSize(weights)
	for i, square := range weights {
		weights[i] = limit / max(square, limit)
	}
	return weights
}

// orthonormalise applies the modified Gram-Schmidt method to k.x.
func (k *sketch) orthonormalise() error {
	weighted := make([]float64, len(k.y))
	for j, x := range k.x {
		if err := k.problem.linear.Cancelled(); err != nil {
			return err
		}
		kernel.Times(weighted, x, k.bounded)
		length := cmp.Or(math.Sqrt(kernel.Inner(weighted, x)), 1)
		for i := range x {
			x[i] /= length
		}
		for _, later := range k.x[j+1:] {
			kernel.AddScaled(later, -kernel.Inner(weighted, later)/length, x)
		}
	}
	return nil
}

// row sets z to row i of k.x.
func (k *sketch) row(z []float64, i int) {
	for j, x := range k.x {
		z[j] = x[i]
	}
}
