package robust

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
)

// A vertex of a program is the fit through a basis: as many independent rows as there are coefficients.
type vertex struct {
	program *program
	basis   []int
	inBasis []bool     // for each of the caller's rows
	random  *rand.Rand // with a fixed seed
}

var errDegenerate = fmt.Errorf("%w: the columns are too nearly dependent to find the exact minimum", lsq.ErrSingular)

// degenerate returns the error for a basis whose fit has failed, unless that was because the call is cancelled.
func (v *vertex) degenerate() error {
	return cmp.Or(v.program.problem.linear.Cancelled(), errDegenerate)
}

// descend is the dual simplex method with long steps (Barrodale and Roberts).
// The other rows' pulls fix those of the basis. While one of these is out of
// its limits, that row leaves the basis, and the fit moves as far as the loss falls.
func (v *vertex) descend() error {
	g := v.program
	for {
		if err := v.interpolate(); err != nil {
			return err
		}
		if err := g.quantile.count(g.quantile.fit.OwnCoef(), g.loss); err != nil {
			return err
		}
		worst, excess, err := v.imbalance()
		if err != nil || excess == 0 {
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
	g, q := v.program, v.program.quantile
	y := g.problem.y
	g.weighOnly(v.basis)
	if g.fitTo(q.fit, y) != nil {
		return v.degenerate()
	}
	if err := g.problem.linear.Residuals(g.residuals, q.fit, y); err != nil {
		return err
	}
	q.onFit = roundingThrough(y, v.basis)
	for _, i := range g.rows {
		switch r := g.residuals[i]; {
		case v.inBasis[i] || math.Abs(r) <= q.onFit:
			g.residuals[i] = 0
		case r > 0:
			g.pulls[i] = g.tau
		default:
			g.pulls[i] = g.tau - 1
		}
	}
	return nil
}

// imbalance returns the place in the basis of the row whose pull is furthest outside its limits, and by how much
// it is above the upper or below the lower. That excess is 0 if every pull is within its limits.
//
// The pulls solve Mᵀa = 0, which are the normal equations of a fit whose
// residuals times weights are a: the other rows get a tiny weight ε and the
// response a/ε, and the basis gets the weight 1 and the response 0.
func (v *vertex) imbalance() (worst int, excess float64, err error) {
	const epsilon = 0x1p-70
	g := v.program
	for _, i := range g.rows {
		g.z[i] = g.pulls[i] * g.unit[i] / epsilon
		g.w[i] = epsilon
	}
	for _, i := range v.basis {
		g.z[i] = 0
		g.w[i] = 1
	}
	if g.probe(g.z) != nil {
		return 0, 0, v.degenerate()
	}
	tolerance := 1e-12 + 100*dd.U*math.Sqrt(float64(len(g.rows))) // for the rounding of so many pulls
	for k, i := range v.basis {
		pull := g.misses[i]
		g.pulls[i] = max(g.tau-1, min(pull/g.unit[i], g.tau))
		if over := pull - g.pulls[i]*g.unit[i]; math.Abs(over) > max(math.Abs(excess), tolerance) {
			worst, excess = k, over
		}
	}
	return worst, excess, nil
}

// pivot lets row k of the basis go to the side that its pull asks for. The loss
// falls at the rate |excess|, and less steeply each time that the fit crosses
// another row. The row at which it stops falling enters the basis.
func (v *vertex) pivot(k int, excess float64) error {
	g := v.program
	leaving := v.basis[k]
	clear(g.z)
	g.z[leaving] = -math.Copysign(1, excess)
	g.weighOnly(v.basis)
	if err := g.probe(g.z); err != nil {
		return err
	}
	rates := g.misses // at which the residuals change
	crossings := v.crossings(rates)
	slope := -math.Abs(excess)
	for n, c := range crossings {
		i := c.row
		crossedPull := g.tau - 0.5 + math.Copysign(0.5, rates[i])
		slope += g.unit[i] * rates[i] * (crossedPull - g.pulls[i])
		if slope >= 0 || n == len(crossings)-1 {
			v.basis[k] = i
			v.inBasis[leaving] = false
			v.inBasis[i] = true
			return nil
		}
		g.pulls[i] = crossedPull
	}
	return errDegenerate
}

// A crossing is where a moving fit passes a row.
type crossing struct {
	row      int
	at       float64 // the length of the move
	tiebreak float64 // orders ties at random, which prevents a cycle
}

// crossings returns, in order, the rows outside the basis whose residuals reach 0 if they change at these rates.
func (v *vertex) crossings(rates []float64) (crossings []crossing) {
	const leastRate = 1e-11 // a slower row all but depends on the rest of the basis, and so cannot enter it
	g := v.program
	for _, i := range g.rows {
		at := -g.residuals[i] / rates[i]
		if !v.inBasis[i] && math.Abs(rates[i]) > leastRate && at >= 0 {
			crossings = append(crossings, crossing{i, at, v.random.Float64()})
		}
	}
	slices.SortFunc(crossings, func(a, b crossing) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.tiebreak, b.tiebreak))
	})
	return crossings
}
