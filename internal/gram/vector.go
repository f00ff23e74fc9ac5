package gram

import (
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// A Vector has a value for each column, and costs only those that are not 0.
type Vector struct {
	Values       []dd.Num
	Support      []int // the columns that may not be 0, in any order; nil if it was filled as a plain list
	listed       []bool
	packed, room []dd.Num
}

// Reset makes v that many zeros.
func (v *Vector) Reset(columns int) {
	if len(v.listed) != columns || v.Support == nil {
		v.Values, v.listed, v.Support = Zeroed(v.Values, columns), Zeroed(v.listed, columns), make([]int, 0, 16)
	}
	for _, j := range v.Support {
		v.Values[j], v.listed[j] = dd.Num{}, false
	}
	v.Support = v.Support[:0]
}

// Add adds x to entry j, within 4u² of the larger.
func (v *Vector) Add(j int, x dd.Num) {
	if !v.listed[j] {
		v.listed[j], v.Support, v.Values[j] = true, append(v.Support, j), x
		return
	}
	Accumulate(&v.Values[j], x.Hi, x.Lo)
}

// Prune makes 0 of the entries that are to go.
func (v *Vector) Prune(goes func(j int) bool) {
	v.Support = slices.DeleteFunc(v.Support, func(j int) bool {
		if goes(j) {
			v.Values[j], v.listed[j] = dd.Num{}, false
		}
		return !v.listed[j]
	})
}

// Crowded reports whether so many entries are filled that the vector loops, which take them all, are the quicker.
func (v *Vector) Crowded() bool { return v.Support == nil || 5*len(v.Support) > len(v.Values)+24 }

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
	for j := 0; v.Support == nil && j < len(v.Values); j++ {
		v.Values[j] = v.Values[j].Ldexp(by)
	}
	for _, j := range v.Support {
		v.Values[j] = v.Values[j].Ldexp(by)
	}
}

// pack copies the values of the support, in its order, and pads them to whole vectors.
func (v *Vector) pack() []dd.Num {
	v.packed = v.packed[:0]
	for _, j := range v.Support {
		v.packed = append(v.packed, v.Values[j])
	}
	v.packed = append(v.packed, dd.Num{}, dd.Num{}, dd.Num{})
	return v.packed
}

// lend returns room for the lower triangle of the support, with each row padded to whole vectors. It holds leftovers.
func (v *Vector) lend() []dd.Num {
	n := Triangle(len(v.Support) + 3)
	v.room = slices.Grow(v.room[:0], n)[:n]
	return v.room
}

func padded(n int) int { return (n + 3) &^ 3 }

// AddOuter adds factor·v·vᵀ to a lower triangle. Each entry is off by 12u² of itself, and 18u² of what it gains.
func (v *Vector) AddOuter(triangle []dd.Num, factor dd.Num) {
	slices.Sort(v.Support)
	v.AddOuterRows(triangle, factor, 0, len(v.Values))
}

// AddOuterRows is that for the rows from … to−1, and a support that is in order.
// A sparse v gathers its entries first, so that their cache misses overlap, and the vector loop can take them.
func (v *Vector) AddOuterRows(triangle []dd.Num, factor dd.Num, from, to int) {
	if v.Crowded() {
		for i := from; i < to; i++ {
			if x := v.Values[i]; x.Hi != 0 {
				kernel.AddMul(triangle[Triangle(i):][:i+1], x.Mul(factor), v.Values)
			}
		}
		return
	}
	values, room := v.pack(), v.lend()
	first, _ := slices.BinarySearch(v.Support, from)
	end, _ := slices.BinarySearch(v.Support, to)
	for k, rest := first, room; k < end; k, rest = k+1, rest[padded(k+1):] {
		row := triangle[Triangle(v.Support[k]):]
		for l, j := range v.Support[:k+1] {
			rest[l] = row[j]
		}
	}
	for k, rest := first, room; k < end; k, rest = k+1, rest[padded(k+1):] {
		kernel.AddMul(rest[:padded(k+1)], values[k].Mul(factor), values)
		row := triangle[Triangle(v.Support[k]):]
		for l, j := range v.Support[:k+1] {
			row[j] = rest[l]
		}
	}
}

// Form returns vᵀ·g·v for a v that is not crowded, and a symmetric matrix by rows.
func (v *Vector) Form(g []dd.Num) dd.Num {
	n := padded(len(v.Support))
	v.room = Zeroed(v.room, 2*n)
	sums, row := v.room[:n], v.room[n:]
	for k, i := range v.Support { // the lower triangle, with half of the diagonal
		for l, j := range v.Support[:k+1] {
			row[l] = g[i*len(v.Values)+j]
		}
		row[k] = row[k].Scaled(0.5)
		kernel.AddMul(sums[:padded(k+1)], v.Values[i], row)
	}
	return dd.Dot(sums[:len(v.Support)], v.pack()).Scaled(2)
}
