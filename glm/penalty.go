package glm

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// A fit minimises its loss: the deviance, plus λ·Σc² under Ridge, or less ln det(information) under Firth.

// penalised reports whether a penalty keeps the coefficients finite.
func (o *observations) penalised() bool { return o.ridge > 0 || o.Options.Has(option.Firth) }

// ridgePenalty is that at a point. The solver spares the column that it takes as the constant.
func (o *observations) ridgePenalty(at point) (sum float64) {
	for j := 1; o.ridge > 0 && len(at) > 0 && j < at[0].fit.Y(); j++ {
		c := 0.0
		for _, part := range at {
			c += part.share * part.fit.Coef[j]
		}
		if j != at[0].fit.Constant {
			sum += o.ridge * c * c
		}
	}
	return sum
}

// adjust turns the latest sums, of a plain step, into those of Firth's, and returns his penalty. It is +Inf where the information is singular.
//
// The slope of ½·ln det is Σ h·x·(ln curvature)′/2, over the rows' leverages h. That is the score of h/2 more of each outcome in every row.
func (n *newton) adjust() (float64, error) {
	var plain refit.Predictor
	if err := n.Solve(&plain); undetermined(err) {
		return math.Inf(1), nil
	} else if err != nil {
		return 0, err
	}
	r, penalty := &n.response, -n.LogDet()
	leverages, err := infer.New(&plain.Solution, infer.Classical).Leverages(n.Sample)
	if err != nil {
		return 0, err
	}
	r.leverages = leverages
	return penalty, n.Sum(r)
}

// addFirth adds those outcomes to the slopes of a batch, for each unit of a row's weight.
func (r *response) addFirth(b *rows.Block, v *batch) error {
	leverages, err := r.leverages(b)
	unit := dd.Pow2(-r.weightExp)
	for i := 0; err == nil && i < len(leverages); i++ {
		h, tilt, bend := leverages[i]*unit*v.curvature[i], 1.0, 0.0
		if (r.family == logistic{}) {
			tilt, bend = -math.Tanh(v.eta[i]/2), v.curvature[i]/v.trials[i]
		}
		v.score[i], v.curvature[i] = v.score[i]+h*tilt/2, v.curvature[i]+h*bend
	}
	return err
}

// stretch returns how many of its steps Firth's iteration would take in all, if each went on being that share of the one before.
// Its steps leave out part of the penalty's curvature, and so near the end they shrink only at a steady rate.
func stretch(rate, before float64) float64 {
	if rate > 0.4 && rate < 1 && math.Abs(rate-before) < (1-rate)/5 {
		return min(1/(1-rate), 50)
	}
	return 1
}
