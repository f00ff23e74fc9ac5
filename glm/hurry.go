package glm

import (
	"errors"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// thinnings lists the shares of the rows from which hurry may start: one block in so many.
func (o *observations) thinnings() []int {
	switch thinning := o.Len() / max(1<<14, 400*o.Model().Width()); {
	case !o.Ascends() || o.penalised():
		return nil
	case thinning >= 3:
		return []int{thinning, 1}
	}
	return []int{1}
}

// hurry is the fit of an ordinary large problem. It begins on a share of the rows, climbs in plain float64 on those
// and then on all, and ends with one exact step. The likelihood is concave, so steps that shrink
// to nothing have found its maximum. If they do not, it returns neither a result nor an error.
func (n *newton) hurry(thinning int) (*Result, error) {
	n.Restart(thinning)
	if n.begin() != nil || len(n.at) != 1 {
		return nil, nil
	}
	ascent := n.NewAscent(n.at[0].fit)
	if ascent == nil {
		return nil, nil
	}
	if thinning > 1 {
		if arrived, _ := n.ascend(ascent, 1e-2, false); !arrived {
			return nil, nil
		}
		n.Thin(1)
	}
	// The information is that at this point, so it must be right to 11 digits. If the last fit is no step, it needs them all.
	tolerance := 1e-11
	if n.lastKind() == information {
		tolerance = 1e-14
	}
	if arrived, err := n.ascend(ascent, tolerance, true); !arrived {
		return nil, err
	}
	n.response.still, n.at, n.coef = true, point{{1, ascent.At}}, slices.Clone(ascent.At.Own())
	there, err := n.try(n.lastKind(), n.at)
	if n.loss = there.loss; err != nil || !dd.Finite(n.loss) {
		return nil, nil
	}
	r, err := n.result()
	if errors.Is(err, lsq.ErrSingular) && !n.seeksSize { // on which the general path gives the verdict
		return nil, nil
	}
	return r, err
}

// ascend steps until the next step would move no η by more than the tolerance, and reports whether it got there.
func (n *newton) ascend(a *refit.Ascent, tolerance float64, counted bool) (arrived bool, err error) {
	const mostSteps, patience = 25, 8
	for steps, before := 0, math.Inf(1); steps < mostSteps; steps++ {
		var deviances [parallel.MostChunks]float64
		coef, base := a.At.Own(), a.At.Base()
		moved := a.Step(func(b *rows.Block, linear []float64) (pull, curvature []float64) {
			v := n.batch(b)
			kernel.AddScaled(linear, base, kernel.Ones)
			n.slopesAt(v, linear)
			if counted && n.Options.Iteration.Callback != nil {
				deviances[b.Chunk()] += kernel.Inner(v.weight, n.deviances(v))
			}
			if b.W != nil {
				w := b.Scaled(b.W, -n.weightExp)
				kernel.Times(v.score, v.score, w)
				kernel.Times(v.curvature, v.curvature, w)
			}
			return v.score, v.curvature
		})
		// Under separation the steps stay as long as they were.
		if math.IsNaN(moved) || (steps >= patience || before < 0.1) && moved > 0.8*before {
			return moved < 1e-12, nil
		}
		if counted {
			n.iterations++
			if err := n.Options.Iteration.Step(n.iterations, usualIterations, coef, kernel.Inner(deviances[:], kernel.Ones)); err != nil {
				return false, err
			}
		}
		// Each step is about a fixed multiple of the square of the one before.
		if ratio := moved / before; moved < tolerance || steps > 0 && ratio < 0.3 && moved*ratio*ratio < tolerance {
			return true, nil
		}
		before = moved
	}
	return false, nil
}
