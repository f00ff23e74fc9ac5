package gram

import (
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// A Vector has a value for each column, and costs only those that are not 0.
type Vector struct {
	Values  []dd.Num
	Support []int // the columns that may not be 0, in any order; nil if it was filled as a plain list
	listed  []bool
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
	accumulate(&v.Values[j], x.Hi, x.Lo)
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

// AddOuter adds factor·v·vᵀ to a lower triangle. Each entry is off by 12u² of itself, and 18u² of what it gains.
func (v *Vector) AddOuter(triangle []dd.Num, factor dd.Num) {
	for i := 0; v.Support == nil && i < len(v.Values); i++ {
		kernel.AddMul(triangle[Triangle(i):][:i+1], v.Values[i].Mul(factor), v.Values)
	}
	crowded := v.Crowded()
	for k, i := range v.Support {
		m := v.Values[i].Mul(factor)
		if crowded {
			kernel.AddMul(triangle[Triangle(i):][:i+1], m, v.Values)
			continue
		}
		for _, j := range v.Support[:k+1] {
			sum := &triangle[index(i, j)]
			*sum = sum.AddMul(m, v.Values[j])
		}
	}
}
