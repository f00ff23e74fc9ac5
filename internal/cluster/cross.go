package cluster

import (
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/kernel"
)

// projections are the vectors a_g for each unit and each estimate of a target, times the root of the unit's copies.
type projections struct {
	units         []keptUnit
	size, columns int
	values        []float64
	apart         []bool // by unit: it is paired with each other unit in turn
	products      []float64
}

// of returns the vector of unit g for estimate s.
func (a *projections) of(g, s int) []float64 { return a.values[(g*a.size+s)*a.columns:][:a.columns] }

// crossTerms returns Σ tr(Ω_gh)² + tr(Ω_gh²) over all g ≠ h. It overwrites the vectors.
func (a *projections) crossTerms(watch check.Watch) (sum float64, err error) {
	a.products = make([]float64, a.size*a.size)
	together := false
	for g, u := range a.units {
		if err := watch.Err(); err != nil {
			return 0, err
		}
		if !a.apart[g] {
			together = true
			continue
		}
		sum += float64((1 - 1/u.times) * a.selfPair(g)) // its copies with each other
		for h := range a.units {
			if h < g || !a.apart[h] {
				sum += float64(2 * a.pair(g, h))
			}
		}
	}
	if !together {
		return sum, nil
	}
	for g, u := range a.units {
		if a.apart[g] {
			clear(a.values[g*a.size*a.columns:][:a.size*a.columns])
		} else {
			sum -= a.selfPair(g) / u.times
		}
	}
	all, err := a.allPairs(watch)
	return sum + all, err
}

// pair returns tr(P)² + tr(P²), where P holds the products of the vectors of unit g with those of unit h.
func (a *projections) pair(g, h int) float64 {
	q := a.size
	var trace, square float64
	for s := range q {
		for t := range q {
			a.products[s*q+t] = kernel.Inner(a.of(g, s), a.of(h, t))
		}
		trace += a.products[s*q+s]
	}
	for s := range q {
		for t := range q {
			square += float64(a.products[s*q+t] * a.products[t*q+s])
		}
	}
	return float64(trace*trace) + square
}

// selfPair returns pair(g, g), for which P is symmetric.
func (a *projections) selfPair(g int) float64 {
	var trace, square float64
	for s := range a.size {
		v := a.of(g, s)
		own := squares(v)
		trace += own
		square += float64(own * own)
		for t := range s {
			entry := kernel.Inner(v, a.of(g, t))
			square += float64(2 * entry * entry)
		}
	}
	return float64(trace*trace) + square
}

// allPairs returns the sum of pair(g, h) over every g and h. With S_st = Σ a_gs·a_gtᵀ, that is Σ ‖S_st‖² + tr(S_st²).
func (a *projections) allPairs(watch check.Watch) (sum float64, err error) {
	n := a.columns
	vectors := kernel.ByRows(a.values, a.size*n)
	block := kernel.ByRows(make([]float64, n*vectors.Stride), vectors.Stride) // S_st for every t up to s
	for s := range a.size {
		if err := watch.Err(); err != nil {
			return 0, err
		}
		clear(block.Data)
		columns := min(Padded((s+1)*n), vectors.Stride)
		kernel.AddProduct(block, vectors.From(0, s*n).Transposed(), vectors, n, columns, len(a.units))
		for t := range s + 1 {
			part := 0.0
			for k := range n {
				for l, v := range block.From(0, t*n).Row(k, n) {
					part += float64(v * (v + block.Data[l*block.Stride+t*n+k]))
				}
			}
			sum += part
			if t < s { // S_ts is the transpose, and gives the same
				sum += part
			}
		}
	}
	return sum, nil
}
