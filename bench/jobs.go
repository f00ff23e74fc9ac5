package main

import (
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
)

// jobs times the fits for overdispersed counts, rare outcomes and calibration, beside R's.
func jobs() {
	const n = 1_000_000
	r := startR()
	defer r.stop()
	heading("1,000,000 rows", "lsq", "R", "Its time", "R ÷ lsq")

	// compare prints one row, for the data that R was last sent.
	compare := func(name, job, nameInR string, fit func() []float64) {
		var ours, theirs []float64
		times := race(timed(func() { ours = fit() }), r.job(job, &theirs))
		agree(ours, theirs, 1e-3)
		row(name, duration(times[0]), nameInR, duration(times[1]), ratio(times[1], times[0]))
	}

	d, columns, eta := correlated(n, 10)
	y := responses(eta, drawNegativeBinomial)
	r.load(with(columns, y)...)
	compare("negative binomial, 10 columns", "negative", "`glm.nb`", func() []float64 {
		return coefAndStdErr(must(glm.FitNegativeBinomial(d, y)))
	})

	y = responses(eta, drawBinary)
	r.load(with(columns, y)...)
	compare("logistic with `Firth`", "firth", "brglm2", func() []float64 {
		return coefAndStdErr(must(glm.FitLogistic(d, y, glm.Firth())))
	})
	compare("with `Ridge`", "ridge", "glmnet", func() []float64 {
		return must(glm.FitLogistic(d, y, lsq.Ridge(1000))).Coef()
	})
	plain := must(glm.FitLogistic(d, y))
	compare("its `Diagnose`", "diagnose", "`hatvalues`, `cooks.distance`, `rstudent`", func() []float64 {
		found := must(plain.Diagnose(d, y))
		return []float64{found.Leverage[0], found.Cook[0], found.Studentized[0]}
	})

	d, columns, eta = correlated(n, 3)
	y = responses(eta, drawBinary)
	r.load(with(columns, y)...)
	compare("with `Profile`, 3 columns", "profile", "`confint`", func() []float64 {
		lo, _ := must(glm.FitLogistic(d, y, mle.Profile(0.95))).ProfileIntervals()
		return lo
	})

	x := fill(n, func(int) float64 { return math.Exp(10*rng.Float64() - 5) })
	y = fill(n, func(i int) float64 { return 1 + 9/(1+math.Pow(2/x[i], 1.3)) + 0.3*rng.NormFloat64() })
	r.load(x, y)
	compare("`FitDoseResponse`", "dose", "`nls` with `SSfpl`", func() []float64 {
		return coefAndStdErr(must(nonlinear.FitDoseResponse(x, y)))
	})

	x = fill(n, func(int) float64 { return 10*rng.Float64() - 5 })
	y = fill(n, func(i int) float64 { return 5 - 3*math.Exp(-math.Pow((x[i]-0.4)/1.3, 2)/2) + 0.1*rng.NormFloat64() })
	r.load(x, y)
	compare("`FitGaussianOffset`", "dip", "`nls`, from a near start", func() []float64 {
		return coefAndStdErr(must(nonlinear.FitGaussianOffset(x, y)))
	})
}
