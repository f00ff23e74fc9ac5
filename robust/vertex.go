package robust

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/order"
	"github.com/lsq/lsq/internal/rows"
)

// A vertex is the fit through a basis: as many independent rows as there are coefficients.
type vertex struct {
	*program
	basis   []int
	inBasis []bool
	random  *rand.Rand // with a fixed seed
}

// indicator makes g.w weights of 1 for some rows, and 0 for the rest, and returns it.
func (g *program) indicator(rows []int) []float64 {
	clear(g.w)
	for _, i := range rows {
		g.w[i] = 1
	}
	return g.w
}

// firstVertex takes the independent rows that are nearest to the approximate fit.
func (g *program) firstVertex() (*vertex, error) {
	v := &vertex{program: g, inBasis: make([]bool, len(g.y)), random: rand.New(rand.NewPCG(1, 2))}
	// Usually the first few will do. With ties, it takes more to fix every coefficient.
	rank := g.First.Rank()
	for count := rank; ; count *= 4 {
		v.basis = g.nearest(min(count, len(g.rows)))
		g.indicator(v.basis)
		if g.fitTo(&g.trial, g.y) == nil || count >= len(g.rows) {
			break
		}
	}
	if candidates := v.basis; len(candidates) > rank && !v.chooseSparse(candidates, rank) {
		if err := v.choose(candidates, rank); err != nil {
			return nil, err
		}
	}
	for _, i := range v.basis {
		v.inBasis[i] = true
	}
	return v, nil
}

// nearest returns that many rows, in order of the sizes of their residuals.
func (g *program) nearest(count int) []int {
	size := func(i int) float64 { return math.Abs(g.residuals[i]) }
	limit := order.Nth(g.sizes(), count-1)
	rows := slices.DeleteFunc(slices.Clone(g.rows), func(i int) bool { return size(i) > limit })
	slices.SortFunc(rows, func(i, k int) int { return cmp.Or(cmp.Compare(size(i), size(k)), i-k) })
	return rows[:count]
}

// choose picks the basis from the candidates, one at a time. A fit to random
// values that is pinned to 0 at the rows so far is near 0 at every row that depends on those, and only there.
func (v *vertex) choose(candidates []int, rank int) error {
	v.basis = nil
	z, w, zeros, values := v.z, v.indicator(nil), make([]float64, len(v.y)), v.misses
	for light := 1e-12; len(v.basis) < rank; {
		for _, i := range candidates {
			z[i], w[i] = v.random.NormFloat64(), light/float64(len(candidates))
		}
		for _, i := range v.basis {
			z[i], w[i] = 0, 1
		}
		err := v.probe(zeros)
		if err != nil && light < 1e-5 { // ill-conditioned columns cannot bear such weights
			light *= 100
			continue
		}
		if err != nil {
			return err
		}
		largest := 0.0
		for _, i := range candidates {
			largest = max(largest, math.Abs(values[i]))
		}
		next := slices.IndexFunc(candidates, func(i int) bool { return math.Abs(values[i]) >= largest/100 && w[i] != 1 })
		if next < 0 {
			return errDegenerate
		}
		v.basis = append(v.basis, candidates[next])
	}
	return nil
}

// chooseSparse is choose for a factor of many levels, where a fit for each row would cost too much. It keeps each
// candidate that the earlier ones do not explain, and reports whether that gave a basis.
func (v *vertex) chooseSparse(candidates []int, rank int) bool {
	if !v.Sparse() || !v.WellConditioned() {
		return false
	}
	type entry struct {
		column int
		value  float64
	}
	basis, entries, wanted := &v.First.Basis, make([][]entry, len(v.y)), v.indicator(candidates)
	if v.Each(func(b *rows.Block) error {
		err := b.Expand(basis.Model)
		for i := 0; err == nil && i < b.Rows; i++ {
			if row := b.Row(i); wanted[row] == 1 {
				z := b.WorkingRow(basis, i)
				for _, j := range z.Support {
					entries[row] = append(entries[row], entry{j, z.Values[j].Hi})
				}
			}
		}
		return err
	}) != nil {
		return false
	}
	var pivots []int
	var kept [][]float64 // each 1 at its pivot, and 0 at the earlier ones
	v.basis = nil
	z := make([]float64, basis.Y())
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
		if largest := gram.Largest(z); largest > 1e-6*size {
			j := slices.IndexFunc(z, func(x float64) bool { return math.Abs(x) == largest })
			scaled := make([]float64, len(z))
			kernel.AddScaled(scaled, 1/z[j], z)
			scaled[j] = 1
			if pivots, kept, v.basis = append(pivots, j), append(kept, scaled), append(v.basis, i); len(v.basis) == rank {
				return true
			}
		}
	}
	return false
}

var errDegenerate = fmt.Errorf("%w: the columns are too nearly dependent to find the exact minimum", lsq.ErrSingular)

// descend is the dual simplex method with long steps (Barrodale and Roberts).
// The other rows' pulls fix those of the basis. While one of these is out of
// its limits, that row leaves the basis, and the fit moves as far as the loss falls.
func (v *vertex) descend() error {
	for {
		if err := v.interpolate(); err != nil {
			return err
		}
		if err := v.step(usualSteps, v.fit.Own(), v.loss); err != nil {
			return err
		}
		worst, excess, err := v.imbalance()
		if err != nil || worst < 0 {
			return err
		}
		if err := v.pivot(worst, excess); err != nil {
			return err
		}
	}
}

// interpolate fits the basis, and sets the pulls that the residuals decide.
// A row that lies on the fit keeps the pull that it has, which spares ties many steps.
func (v *vertex) interpolate() error {
	v.indicator(v.basis)
	if v.fitTo(v.fit, v.y) != nil {
		return errDegenerate
	}
	if err := v.Residuals(v.residuals, v.fit, v.y); err != nil {
		return err
	}
	v.onFit = 0
	for _, i := range v.basis {
		v.onFit = max(v.onFit, 1e-24*math.Abs(v.y[i]))
	}
	for _, i := range v.rows {
		switch r := v.residuals[i]; {
		case v.inBasis[i] || math.Abs(r) <= v.onFit:
			v.residuals[i] = 0
		case r > 0:
			v.pulls[i] = v.tau
		default:
			v.pulls[i] = v.tau - 1
		}
	}
	return nil
}

// imbalance returns the place in the basis of the row whose pull is furthest
// outside its limits, or −1, and by how much it is above the upper or below the lower.
//
// The pulls solve Mᵀa = 0, which are the normal equations of a fit whose
// residuals times weights are a: the other rows get a tiny weight ε and the
// response a/ε, and the basis gets the weight 1 and the response 0.
func (v *vertex) imbalance() (worst int, excess float64, err error) {
	const epsilon = 0x1p-70
	for _, i := range v.rows {
		v.z[i], v.w[i] = v.pulls[i]*v.unit[i]/epsilon, epsilon
	}
	for _, i := range v.basis {
		v.z[i], v.w[i] = 0, 1
	}
	if v.probe(v.z) != nil {
		return 0, 0, errDegenerate
	}
	pulls, worst := v.misses, -1
	tolerance := 1e-12 + 100*dd.U*math.Sqrt(float64(len(v.rows)))
	for k, i := range v.basis {
		v.pulls[i] = max(v.tau-1, min(pulls[i]/v.unit[i], v.tau))
		if over := pulls[i] - v.pulls[i]*v.unit[i]; math.Abs(over) > max(math.Abs(excess), tolerance) {
			worst, excess = k, over
		}
	}
	return worst, excess, nil
}

// pivot lets row k of the basis go to the side that its pull asks for. The loss
// falls at the rate |excess|, and less steeply each time that the fit crosses
// another row. The row at which it stops falling enters the basis.
func (v *vertex) pivot(k int, excess float64) error {
	leaving, rates := v.basis[k], v.misses // of the residuals
	clear(v.z)
	v.z[leaving] = -math.Copysign(1, excess)
	v.indicator(v.basis)
	if err := v.probe(v.z); err != nil {
		return err
	}
	type crossing struct {
		row          int
		at, tiebreak float64 // tiebreak orders ties at random, which prevents a cycle
	}
	var crossings []crossing
	limit := func(i int) float64 { return v.tau - 0.5 + math.Copysign(0.5, rates[i]) } // the pull of a row once it is crossed
	for _, i := range v.rows {
		if at := -v.residuals[i] / rates[i]; !v.inBasis[i] && math.Abs(rates[i]) > 1e-11 && at >= 0 {
			crossings = append(crossings, crossing{i, at, v.random.Float64()})
		}
	}
	slices.SortFunc(crossings, func(a, b crossing) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.tiebreak, b.tiebreak)) })
	slope := -math.Abs(excess)
	for n, c := range crossings {
		i := c.row
		slope += v.unit[i] * rates[i] * (limit(i) - v.pulls[i])
		if slope >= 0 || n == len(crossings)-1 {
			v.basis[k], v.inBasis[leaving], v.inBasis[i] = i, false, true
			return nil
		}
		v.pulls[i] = limit(i)
	}
	return errDegenerate
}
