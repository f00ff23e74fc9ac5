package iterate

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/solve"
)

// Parameters are what the caller has said about the parameters of a model, each of which counts from 0.
type Parameters struct {
	Named   bool // Names was given, even if it is empty
	Names   []string
	Bounds  solve.Bounds
	Fixed   []int           // those that stay at their start
	FixedAt map[int]float64 // those that stay at these values
}

// Box returns the bounds on n parameters, with infinities where there are none. Those of a parameter in FixedAt are equal.
func (p *Parameters) Box(n int) (lower, upper []float64, err error) {
	lower, upper, err = p.Bounds.For(n)
	if err != nil || p.FixedAt == nil {
		return lower, upper, err
	}
	for _, j := range slices.Sorted(maps.Keys(p.FixedAt)) {
		if j < 0 || j >= n {
			return nil, nil, fmt.Errorf("%w: FixedAt names parameter %d, and there are %d", check.ErrShape, j, n)
		}
		v := p.FixedAt[j]
		if !(lower[j] <= v && v <= upper[j] && dd.Finite(v)) {
			return nil, nil, fmt.Errorf("%w: parameter %d is fixed at %v, which must be finite and within its bounds", check.ErrDomain, j, v)
		}
		lower[j], upper[j] = v, v
	}
	return lower, upper, nil
}

// Start returns the caller's start with the values of FixedAt in it. [Parameters.Box] must have accepted those.
func (p *Parameters) Start(start []float64) []float64 {
	if p.FixedAt != nil {
		start = slices.Clone(start)
	}
	for j, v := range p.FixedAt {
		start[j] = v
	}
	return start
}

// Check checks the start of a search, and returns the names and the bounds. Those of any fixed parameter are equal.
func (p *Parameters) Check(start []float64) (names []string, lower, upper []float64, err error) {
	n := len(start)
	switch {
	case n == 0:
		return nil, nil, nil, fmt.Errorf("%w: the start has no parameters", check.ErrShape)
	case n > check.MaxColumns:
		return nil, nil, nil, fmt.Errorf("%w: %d parameters, and the limit is %d", check.ErrTooLarge, n, check.MaxColumns)
	case p.Named && len(p.Names) != n:
		return nil, nil, nil, fmt.Errorf("%w: %d names for %d parameters", check.ErrShape, len(p.Names), n)
	}
	if lower, upper, err = p.Box(n); err != nil {
		return nil, nil, nil, err
	}
	names = append(make([]string, 0, n), p.Names...)
	for j := len(names); j < n; j++ {
		names = append(names, "b"+strconv.Itoa(j))
	}
	start = p.Start(start)
	for j, b := range start {
		if !dd.Finite(b) {
			return nil, nil, nil, fmt.Errorf("%w: the start of %q is %v", check.ErrNotFinite, names[j], b)
		}
		if b < lower[j] || b > upper[j] {
			return nil, nil, nil, fmt.Errorf("%w: the start of %q is %v, outside its bounds %v and %v",
				check.ErrDomain, names[j], b, lower[j], upper[j])
		}
	}
	for _, j := range p.Fixed {
		if j < 0 || j >= n {
			return nil, nil, nil, fmt.Errorf("%w: Fixed names parameter %d, and there are %d", check.ErrShape, j, n)
		}
		lower[j], upper[j] = start[j], start[j]
	}
	return names, lower, upper, nil
}
