package glm

import (
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/kernel"
)

// FitPoisson fits counts y, whose mean is exp(Mc).
func FitPoisson(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	return fit(poisson, d, y, opts, "glm.FitPoisson")
}

// poisson is the family of counts whose variance is their mean μ, with the log link.
var poisson = newFamily(family{
	name:        "Poisson",
	code:        0,
	options:     takesExposure | takesOverdispersed | takesFirth,
	link:        kernel.Log,
	inverseLink: inverseLog,
	domain:      poissonDomain,
	side:        poissonSide,
	start:       poissonStart,
	slopes:      poissonSlopes,
	deviances:   poissonDeviances,
	saturated:   poissonSaturated,
	canonical:   true,
	firth:       poissonFirth,
	advice:      poissonAdvice,
})

func poissonDomain(y, _ float64, whole bool) string {
	switch {
	case y < 0:
		return "0 or more"
	case whole && y != math.Floor(y):
		return "a whole number, unless the fit is Overdispersed"
	}
	return ""
}

// poissonSide is −1 for a count of 0, which is likeliest at a mean of 0.
func poissonSide(y, _ float64) float64 {
	if y == 0 {
		return -1
	}
	return 0
}

// poissonStart returns ln y, kept finite for a count of 0 as R's glm keeps it.
func poissonStart(y, _ float64) float64 { return kernel.Log(y + 0.1) }

// poissonSlopes sets the score to y − μ, and the curvature to μ.
func poissonSlopes(v *batch) {
	kernel.Exps(v.curvature, v.eta)
	copy(v.score, v.y)
	kernel.AddScaled(v.score, -1, v.curvature)
	v.information = v.curvature
}

func poissonDeviances(v *batch) []float64 {
	means := v.curvature
	return countDeviances(v, v.y, means, func(i int) float64 { return v.eta[i] })
}

func poissonSaturated(v *batch, out []float64) {
	for i, y := range v.y {
		out[i] = -stirlingGap(y)
	}
}

// poissonFirth returns the slopes of half a count more.
func poissonFirth(*batch, int) (score, curvature float64) { return 0.5, 0 }

// poissonAdvice warns if the standard errors assume a dispersion of 1, and Pearson's χ² rejects that at
// the 1% level. A row adds 2 + 1/μ to the variance of that statistic, and not 2, so the statistic and
// its degrees of freedom are scaled to suit.
func poissonAdvice(r *Result) string {
	const level = 0.01
	assumesOne := !r.hasSize() && !r.quasi && !r.linear.HasSandwich() && r.ridge() == 0
	share := 2 / (2 + r.weight/r.total)
	if assumesOne && dist.ChiSquareTail(share*r.pearson, share*float64(r.DF())) < level {
		return "the counts are overdispersed, so these errors are too small: " +
			"use FitNegativeBinomial, or pass Overdispersed()"
	}
	return ""
}
