package accept

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
)

// solveRationals returns the c for which a·c = b, where each row of a ends with b, or nil if a is singular.
func solveRationals(a [][]*big.Rat) (c []*big.Rat) {
	for k := range a {
		pivot := slices.IndexFunc(a[k:], func(row []*big.Rat) bool { return row[k].Sign() != 0 })
		if pivot < 0 {
			return nil
		}
		a[k], a[k+pivot] = a[k+pivot], a[k]
		for i, row := range a {
			multiple := new(big.Rat).Quo(row[k], a[k][k])
			for j := 0; i != k && j < len(row); j++ {
				row[j].Sub(row[j], new(big.Rat).Mul(multiple, a[k][j]))
			}
		}
	}
	return append([]*big.Rat{}, expect.Fill(len(a), func(k int) *big.Rat { return new(big.Rat).Quo(a[k][len(a)], a[k][k]) })...)
}

// bestVertices tries every way to hold or free the coefficients, in rationals, for whole numbers and a box from 0 up to most.
// The minima are a polytope, and it returns its distinct vertices.
func bestVertices(columns [][]float64, y []float64, most int64) (best [][]float64) {
	dot := func(a, b []float64) *big.Rat {
		return big.NewRat(int64(sum(len(a), func(i int) float64 { return a[i-1] * b[i-1] })), 1)
	}
	var least *big.Rat
	for code := range int(math.Pow(3, float64(len(columns)))) {
		var free []int
		c, rest := make([]*big.Rat, len(columns)), slices.Clone(y)
		for j, column := range columns {
			if side := code / int(math.Pow(3, float64(j))) % 3; side == 2 {
				free = append(free, j)
			} else {
				c[j] = big.NewRat(int64(side)*most, 1)
				rest = expect.Fill(len(y), func(i int) float64 { return rest[i] - float64(int64(side)*most)*column[i] })
			}
		}
		solution := solveRationals(expect.Fill(len(free), func(k int) []*big.Rat {
			return append(expect.Fill(len(free), func(l int) *big.Rat { return dot(columns[free[k]], columns[free[l]]) }), dot(columns[free[k]], rest))
		}))
		if solution == nil || slices.ContainsFunc(solution, func(v *big.Rat) bool { return v.Sign() < 0 || v.Cmp(big.NewRat(most, 1)) > 0 }) {
			continue
		}
		rss := dot(rest, rest)
		for k, j := range free {
			c[j] = solution[k]
			rss.Sub(rss, new(big.Rat).Mul(c[j], dot(columns[j], rest)))
		}
		vertex := expect.Fill(len(c), func(j int) float64 { v, _ := c[j].Float64(); return v })
		if least == nil || rss.Cmp(least) < 0 {
			least, best = rss, nil
		}
		if rss.Cmp(least) == 0 && !slices.ContainsFunc(best, func(v []float64) bool { return slices.Equal(v, vertex) }) {
			best = append(best, vertex)
		}
	}
	return best
}

func TestBoundsDecideExactlyWhenTheMinimumIsUnique(t *testing.T) {
	d := lsq.NewDesign().Rows([][]float64{{1, 1, 3, 1, 3}, {2, 3, 1, 0, 0}, {1, 3, 3, 0, 2}})
	for _, r := range bothWays(d, list(3, 4, 2), lsq.Bounds(same(5, 0), nil)) {
		expect.AllNear(t, "a degenerate vertex", r.Coef(), list(2, 0, 0, 1, 0), 0)
	}
	for seed := range expect.Cases(200) {
		rng := expect.Rand(seed)
		n, width, lowest, most := 2+rng.IntN(3), 3+rng.IntN(3), pick(rng, 0, 0, -2), pick[int64](rng, 2, 1e4)
		draw := func(int) float64 { return float64(lowest + rng.IntN(4)) }
		columns, y := expect.Fill(width, func(int) []float64 { return expect.Fill(n, draw) }), expect.Fill(n, draw)
		if seed%4 == 0 {
			columns[0] = same(n, 1)
		}
		if seed%2 == 0 { // a y that two columns give exactly, so that many bounds are met and not pressed
			y = expect.Fill(n, func(i int) float64 { return 2*columns[1][i] + columns[2][i] })
		}
		d := lsq.NewDesign()
		for j, column := range columns {
			d.Column(fmt.Sprint("c", j), column)
		}
		r, err := lsq.Fit(d, y, lsq.Bounds(same(width, 0), same(width, float64(most))))
		if best := bestVertices(columns, y, most); len(best) > 1 && errors.Is(err, lsq.ErrSingular) {
			continue
		} else if len(best) > 1 || err != nil {
			t.Fatalf("seed %d: the minima of %v and %v are %v, and the fit gives %v, %v", seed, columns, y, best, r.Coef(), err)
		} else {
			within(t, fmt.Sprint("seed ", seed), r.Coef(), best[0], 1e-15)
		}
	}
}
