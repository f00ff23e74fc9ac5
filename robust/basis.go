package robust

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/order"
	"github.com/lsq/lsq/internal/rows"
)

// This file chooses the basis at which the simplex method begins.

// firstVertex returns the vertex of the independent rows that are nearest to the approximate fit.
func (g *program) firstVertex() (*vertex, error) {
	random := rand.New(rand.NewPCG(1, 2))
	candidates, err := g.nearestThatDetermine()
	if err != nil {
		return nil, err
	}
	basis, err := g.chooseBasis(candidates, random)
	if err != nil {
		return nil, err
	}
	v := &vertex{program: g, basis: basis, inBasis: make([]bool, len(g.residuals)), random: random}
	for _, i := range basis {
		v.inBasis[i] = true
	}
	return v, nil
}

// nearestThatDetermine returns enough of the nearest rows to determine every coefficient, or else all the rows.
// Usually one for each coefficient will do, but ties can make it take more.
func (g *program) nearestThatDetermine() ([]int, error) {
	for count := g.problem.rank(); ; count *= 4 {
		rows := g.nearest(min(count, len(g.rows)))
		g.weighOnly(rows)
		determined := g.fitTo(&g.trial, g.problem.y) == nil
		if err := g.problem.linear.Cancelled(); err != nil {
			return nil, err
		}
		if determined || count >= len(g.rows) {
			return rows, nil
		}
	}
}

// nearest returns that many rows, in order of the sizes of their residuals.
func (g *program) nearest(count int) []int {
	size := func(i int) float64 { return math.Abs(g.residuals[i]) }
	limit := order.Nth(g.sizes(), count-1)
	rows := slices.DeleteFunc(slices.Clone(g.rows), func(i int) bool { return size(i) > limit })
	slices.SortFunc(rows, func(i, k int) int { return cmp.Or(cmp.Compare(size(i), size(k)), i-k) })
	return rows[:count]
}

// chooseBasis returns as many independent candidates as there are coefficients, preferring the earlier ones.
func (g *program) chooseBasis(candidates []int, random *rand.Rand) ([]int, error) {
	linear, rank := g.problem.linear, g.problem.rank()
	if len(candidates) <= rank {
		return candidates, nil
	}
	if linear.Rows.Sparse() && linear.WellConditioned() {
		basis, err := g.chooseByElimination(candidates)
		if err != nil || len(basis) == rank {
			return basis, err
		}
	}
	return g.chooseByFits(candidates, random)
}

// chooseByFits picks the basis one row at a time. A fit to random values that is pinned to 0
// at the rows so far is near 0 at every row that depends on those, and only there.
func (g *program) chooseByFits(candidates []int, random *rand.Rand) (basis []int, err error) {
	const heaviest = 1e-5
	light := 1e-12 // the weight of all the random values together
	zeros := make([]float64, len(g.z))
	clear(g.w)
	for len(basis) < g.problem.rank() {
		for _, i := range candidates {
			g.z[i] = random.NormFloat64()
			g.w[i] = light / float64(len(candidates))
		}
		for _, i := range basis {
			g.z[i] = 0
			g.w[i] = 1
		}
		if err := g.probe(zeros); err != nil {
			if light >= heaviest || g.problem.linear.Cancelled() != nil {
				return nil, err
			}
			light *= 100 // as ill-conditioned columns cannot bear such weights
			continue
		}
		largest := 0.0
		for _, i := range candidates {
			largest = max(largest, math.Abs(g.misses[i]))
		}
		next := slices.IndexFunc(candidates, func(i int) bool {
			pinned := g.w[i] == 1
			return !pinned && math.Abs(g.misses[i]) >= largest/100
		})
		if next < 0 {
			return nil, errDegenerate
		}
		basis = append(basis, candidates[next])
	}
	return basis, nil
}

// chooseByElimination is for a factor of many levels, where a fit for each row of the basis would cost too much.
// By Gaussian elimination, it keeps each candidate that the earlier ones do not explain. It may find too few.
func (g *program) chooseByElimination(candidates []int) (basis []int, err error) {
	const independent = 1e-6 // the share of a row that must be left
	entries, err := g.workingRows(candidates)
	if err != nil {
		return nil, err
	}
	var pivots []int
	var kept [][]float64 // each is 1 at its pivot, and 0 at the earlier ones
	z := make([]float64, g.problem.leastSquares.Y())
	for _, i := range candidates {
		clear(z)
		for _, e := range entries[i] {
			z[e.column] = e.value
		}
		size := gram.Largest(z)
		for k, j := range pivots {
			if z[j] != 0 {
				kernel.AddScaled(z, -z[j], kept[k])
			}
		}
		left := gram.Largest(z)
		if !(left > independent*size) {
			continue
		}
		pivot := slices.IndexFunc(z, func(x float64) bool { return math.Abs(x) == left })
		scaled := make([]float64, len(z))
		kernel.AddScaled(scaled, 1/z[pivot], z)
		scaled[pivot] = 1
		pivots = append(pivots, pivot)
		kept = append(kept, scaled)
		basis = append(basis, i)
		if len(basis) == g.problem.rank() {
			break
		}
	}
	return basis, nil
}

// An entry is one value of a sparse row.
type entry struct {
	column int
	value  float64
}

// workingRows returns some rows in the working columns of least squares, in a list of all the caller's rows.
func (g *program) workingRows(wanted []int) ([][]entry, error) {
	columns := &g.problem.leastSquares.Basis
	entries := make([][]entry, len(g.w))
	g.weighOnly(wanted)
	err := g.problem.linear.Rows.Each(func(b *rows.Block) error {
		if err := b.Expand(columns.Model); err != nil {
			return err
		}
		for i := range b.Rows {
			row := b.Row(i)
			if g.w[row] == 0 {
				continue
			}
			z := b.WorkingRow(columns, i)
			for _, j := range z.Support {
				entries[row] = append(entries[row], entry{j, z.Values[j].Hi})
			}
		}
		return nil
	})
	return entries, err
}
