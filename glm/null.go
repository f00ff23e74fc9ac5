package glm

import (
	"math"

	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/root"
	"github.com/lsq/lsq/internal/rows"
)

// nullDeviance returns the deviance under the family f of the best constant alone,
// or of Mc = 0 if there is no constant.
//
// Without offsets, the best constant gives every row the mean outcome. With them, it lies
// between the two constants that give that mean to the rows with the most offset and with the least.
func (o *observations) nullDeviance(f *family, hasConstant bool) (float64, error) {
	if !hasConstant {
		null, err := o.atConstant(f, 0)
		return null.deviance, err
	}
	eta := f.link(o.summary.meanOutcome())
	start := eta - o.summary.meanOffset
	if math.IsInf(start, 0) { // all the outcomes are alike, so the constant can fit them perfectly
		return 0, nil
	}
	bracket := root.Bracket{
		Lo:        eta - o.summary.mostOffset,
		Hi:        eta - o.summary.leastOffset,
		Tolerance: 1e-9, // the deviance is off by about the square of this
	}
	var null constantFit
	_, err := bracket.Newton(start, func(c float64) (step float64, above bool, err error) {
		null, err = o.atConstant(f, c)
		return null.score / null.curvature, null.score > 0, err
	})
	return null.deviance, err
}

// A constantFit is the deviance, and the sums of the rows' slopes, where Mc is the same in every row.
type constantFit struct{ deviance, score, curvature float64 }

// atConstant evaluates the family f where every Mc is c.
func (o *observations) atConstant(f *family, c float64) (constantFit, error) {
	constant := func(b *rows.Block) ([]float64, error) {
		fitted := b.Buffer()
		clear(fitted)
		kernel.AddScaled(fitted, c, kernel.Ones)
		return fitted, nil
	}
	sums, err := o.sum(f, constant, func(v *batch) terms { return terms{f.deviances(v), v.score, v.curvature} })
	return constantFit{deviance: sums[0], score: sums[1], curvature: sums[2]}, err
}
