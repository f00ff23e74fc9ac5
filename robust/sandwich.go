package robust

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// The sandwich of an M-estimate has the bread Σ w·ψ′·x·xᵀ, and the scores √w·ψ·x. Those are the normal equations and
// the scores of one more Newton step: a least-squares fit of ψ/(ψ′·√w) with the weights w·ψ′. So that fit's sandwich
// serves, with its leverages and degrees of freedom. A discounted row adds to a score, but has no leverage.
//
// Where the bisquare is concave, ψ′ is negative, which no weight can be. Leaving that out would overstate the bread,
// most of all where y spreads widest. So each row's weight loses the share that the concave rows like it take away.
// It loses that twice, which is empirical: a search settles where few rows are concave, so the sample shows too few.

// sandwich returns the covariance that allows for a spread, with each standard error multiplied by widening.
// The scale usual is that of Huber's formula, and lists the coefficients whose rows are all discounted.
// The fit curved has the weights of [reweighting.byCurvature].
func (m *reweighting) sandwich(
	spread infer.Spread, curved *refit.Predictor, widening float64, usual infer.Scale,
) (covariance, error) {
	p := m.problem
	unit := m.loss.c * m.scale
	concave, err := m.concaveShares(curved, unit)
	if err != nil {
		return covariance{}, err
	}
	step := new(refit.Predictor)
	if err := p.solve(step, m.newtonResponse(unit, concave)); err != nil {
		return covariance{}, err
	}

	// A sandwich tells rounding from noise by the RSS, which the tiny ψ′ of the discounted rows has made vast.
	sigma := dd.Ldexp(usual.Sigma/unit, -step.Unit())
	step.RSS = dd.Product(sigma*sigma, p.df())

	fit, err := infer.New(&step.Solution, infer.Classical).Sandwich(p.linear.Rows, spread)
	if err != nil {
		return covariance{}, err
	}
	if err := fit.Prepare(p.linear.Limits().Watch); err != nil {
		return covariance{}, err
	}
	scale := infer.Scale{
		Sigma:   dd.Ldexp(widening*unit, fit.Solution().Unit()), // as the meat is in the units of the sums
		DF:      fit.ErrorDF(),
		Unknown: usual.Unknown,
	}
	return covariance{fit: fit.Scaled(scale), scale: scale}, nil
}

// concaveShares returns, for each of the caller's rows, the share of the positive curvature about it that negative
// curvature cancels. It is nil for a convex loss.
func (m *reweighting) concaveShares(curved *refit.Predictor, unit float64) ([]float64, error) {
	if !m.loss.redescends {
		return nil, nil
	}
	linear := m.problem.linear
	err := linear.Sum(refit.Weighted(func(b *rows.Block, z, w []float64) error {
		clear(z)
		for i := range w {
			r := m.residuals[b.Row(i)]
			_, curvature := m.loss.slopes(math.Abs(r) / unit)
			w[i] = weightOf(b, i) * max(-curvature, infer.LeastSlope*m.leastSlope(r))
		}
		return nil
	}))
	if err != nil {
		return nil, err
	}
	concave := new(model.Equations)
	concave.Set(linear.Equations())
	return infer.Shares(&curved.Solution, concave, linear.Rows)
}

// newtonResponse returns the working response of a Newton step from the estimate, with y in the given unit.
func (m *reweighting) newtonResponse(unit float64, concave []float64) refit.Weighted {
	return func(b *rows.Block, z, w []float64) error {
		for i := range w {
			r := m.residuals[b.Row(i)]
			psi, curvature := m.loss.slopes(math.Abs(r) / unit)
			if concave != nil {
				left := max(0, 1-concave[b.Row(i)])
				curvature = max(curvature, 0) * left * left
			}
			curvature = max(curvature, m.leastSlope(r))
			z[i] = math.Copysign(psi, r) / curvature / math.Sqrt(m.problem.precisionOf(b, i))
			w[i] = weightOf(b, i) * curvature
		}
		return nil
	}
}
