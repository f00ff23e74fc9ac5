package gram

import (
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// A Vector has a value for each column, as a row of the model has. Working with a sparse one costs only the entries
// that are not 0.
type Vector struct {
	Values  []dd.Num
	Support []int // the columns that may not be 0, in any order; nil if Values was filled directly

	listed  []bool   // by column: it is in the Support
	packed  []dd.Num // scratch for the values of the Support
	scratch []dd.Num
}

// lanes is how many numbers the loops of package kernel take at once.
const lanes = 4

// padded rounds n up to a multiple of lanes.
func padded(n int) int { return (n + lanes - 1) &^ (lanes - 1) }

// Reset makes v a sparse vector of that many zeros.
func (v *Vector) Reset(columns int) {
	if len(v.listed) != columns || v.Support == nil {
		v.Values = Zeroed(v.Values, columns)
		v.listed = Zeroed(v.listed, columns)
		v.Support = make([]int, 0, 16)
	}
	v.Truncate(0)
}

// Truncate keeps the first n entries of the Support, and sets the others to 0.
func (v *Vector) Truncate(n int) {
	for _, j := range v.Support[n:] {
		v.Values[j] = dd.Num{}
		v.listed[j] = false
	}
	v.Support = v.Support[:n]
}

// Add adds x to entry j, within 4u² of the larger.
func (v *Vector) Add(j int, x dd.Num) {
	if !v.listed[j] {
		v.listed[j] = true
		v.Support = append(v.Support, j)
		v.Values[j] = x
		return
	}
	Accumulate(&v.Values[j], x.Hi, x.Lo)
}

// Fill puts every column in the Support, if there is one, so that Values can then be changed directly.
func (v *Vector) Fill() {
	if v.Support == nil {
		return
	}
	for j, listed := range v.listed {
		if !listed {
			v.Add(j, dd.Num{})
		}
	}
}

// Filled returns the columns that may not be 0. The list is only to be read.
func (v *Vector) Filled() []int {
	if v.Support == nil {
		return allColumns[:len(v.Values)]
	}
	return v.Support
}

// Prune sets each entry j to 0 for which goes(j) is true, and takes it out of the Support.
func (v *Vector) Prune(goes func(j int) bool) {
	v.Support = slices.DeleteFunc(v.Support, func(j int) bool {
		if goes(j) {
			v.Values[j] = dd.Num{}
			v.listed[j] = false
		}
		return !v.listed[j]
	})
}

// IsDense reports whether so many entries are filled that a loop over all of them is quicker than one over the Support.
func (v *Vector) IsDense() bool {
	const sparseCost, denseOverhead = 5, 24 // in entries of the loop over all; empirical
	return v.Support == nil || sparseCost*len(v.Support) > len(v.Values)+denseOverhead
}

// Dot returns Σ v·x.
func (v *Vector) Dot(x []dd.Num) (sum dd.Num) {
	if v.Support == nil {
		return dd.Dot(v.Values, x)
	}
	for _, j := range v.Support {
		sum = sum.AddMul(v.Values[j], x[j])
	}
	return sum
}

// Scale multiplies v by 2^by.
func (v *Vector) Scale(by int) {
	if v.Support == nil {
		for j, x := range v.Values {
			v.Values[j] = x.Ldexp(by)
		}
		return
	}
	for _, j := range v.Support {
		v.Values[j] = v.Values[j].Ldexp(by)
	}
}

// pack copies the values of the support, in its order, and adds enough zeros to fill the last lanes.
func (v *Vector) pack() []dd.Num {
	v.packed = v.packed[:0]
	for _, j := range v.Support {
		v.packed = append(v.packed, v.Values[j])
	}
	v.packed = append(v.packed, dd.Num{}, dd.Num{}, dd.Num{})
	return v.packed
}

// scratchTriangle returns room for the lower triangle of the support, with each row padded. It is not cleared.
func (v *Vector) scratchTriangle() []dd.Num {
	n := Triangle(len(v.Support) + lanes - 1)
	v.scratch = slices.Grow(v.scratch[:0], n)[:n]
	return v.scratch
}

// AddOuter adds factor·v·vᵀ to a lower triangle. Each entry is off by 12u² of itself, and 18u² of what it gains.
func (v *Vector) AddOuter(triangle []dd.Num, factor dd.Num) {
	slices.Sort(v.Support)
	v.AddOuterRows(triangle, factor, 0, len(v.Values))
}

// AddOuterRows adds the rows from … to−1 of factor·v·vᵀ to a lower triangle. The Support must be sorted.
func (v *Vector) AddOuterRows(triangle []dd.Num, factor dd.Num, from, to int) {
	if v.IsDense() {
		for i := from; i < to; i++ {
			if x := v.Values[i]; x.Hi != 0 {
				kernel.AddMul(triangle[Triangle(i):][:i+1], x.Mul(factor), v.Values)
			}
		}
		return
	}
	first, _ := slices.BinarySearch(v.Support, from)
	end, _ := slices.BinarySearch(v.Support, to)
	values := v.pack()
	gathered := v.scratchTriangle()

	// Gather all the entries first, so that their cache misses overlap, and the kernel can take them.
	rest := gathered
	for k := first; k < end; k++ {
		row := triangle[Triangle(v.Support[k]):]
		for l, j := range v.Support[:k+1] {
			rest[l] = row[j]
		}
		rest = rest[padded(k+1):]
	}
	// Add to each row, and put it back.
	rest = gathered
	for k := first; k < end; k++ {
		kernel.AddMul(rest[:padded(k+1)], values[k].Mul(factor), values)
		row := triangle[Triangle(v.Support[k]):]
		for l, j := range v.Support[:k+1] {
			row[j] = rest[l]
		}
		rest = rest[padded(k+1):]
	}
}

// QuadraticForm returns the quadratic form vᵀ·g·v, for a v that is not crowded, and a symmetric matrix g by rows.
func (v *Vector) QuadraticForm(g []dd.Num) dd.Num {
	n := padded(len(v.Support))
	v.scratch = Zeroed(v.scratch, 2*n)
	sums, row := v.scratch[:n], v.scratch[n:]
	for k, i := range v.Support { // the lower triangle, with half of the diagonal, gives half of the form
		for l, j := range v.Support[:k+1] {
			row[l] = g[i*len(v.Values)+j]
		}
		row[k] = row[k].Scaled(0.5)
		kernel.AddMul(sums[:padded(k+1)], v.Values[i], row)
	}
	return dd.Dot(sums[:len(v.Support)], v.pack()).Scaled(2)
}
