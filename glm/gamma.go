package glm

import (
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/kernel"
)

// FitGamma fits positive amounts y, whose mean is exp(Mc), and whose standard deviation is proportional to that.
func FitGamma(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	return fit(gamma, d, y, opts, "glm.FitGamma")
}

// gamma is the family of positive amounts whose variance is the dispersion times μ², with the log link.
var gamma = newFamily(family{
	name:           "gamma",
	code:           2,
	options:        takesExposure,
	link:           kernel.Log,
	inverseLink:    inverseLog,
	domain:         gammaDomain,
	side:           func(_, _ float64) float64 { return 0 },
	start:          func(y, _ float64) float64 { return kernel.Log(y) },
	slopes:         gammaSlopes,
	deviances:      gammaDeviances,
	saturated:      gammaSaturated,
	freeDispersion: gammaDispersionTerm,
})

func gammaDomain(y, _ float64, _ bool) string {
	if y <= 0 {
		return "positive"
	}
	return ""
}

// gammaSlopes sets the score to y/μ − 1, the curvature to y/μ, and the information to 1.
func gammaSlopes(v *batch) {
	ratios := v.curvature
	score, y := v.score[:len(ratios)], v.y[:len(ratios)]
	kernel.Exps(ratios, v.eta)
	for i, mu := range ratios {
		ratios[i] = y[i] / mu
		score[i] = ratios[i] - 1
	}
	v.information = kernel.Ones[:len(ratios)]
}

// gammaDeviances returns 2·(y/μ − 1 − ln(y/μ)), which is the deviance of a count of 1 whose mean is y/μ.
func gammaDeviances(v *batch) []float64 {
	ratios := v.curvature
	return countDeviances(v, kernel.Ones, ratios, func(i int) float64 { return kernel.Log(v.y[i]) - v.eta[i] })
}

// gammaSaturated sets out to −ln y. The rest of the log-likelihood depends on the dispersion.
func gammaSaturated(v *batch, out []float64) {
	kernel.Logs(out, v.y)
	for i := range out {
		out[i] = -out[i]
	}
}

// gammaDispersionTerm takes the mean deviance for the dispersion, as R does. The shape is the reciprocal of that.
func gammaDispersionTerm(deviance, weight float64) float64 {
	if deviance == 0 {
		return math.Inf(1)
	}
	shape := weight / deviance
	return weight * (math.Log(shape) - stirlingGap(shape) - 0.5)
}
