package main

import (
	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/robust"
)

// estimates is what the results of all the kinds of fit have in common.
type estimates interface {
	Coef() []float64
	StdErr() []float64
}

// coefAndStdErr returns a fit's coefficients. It asks for the standard errors too, so that their cost is timed.
func coefAndStdErr(fit estimates) []float64 {
	fit.StdErr()
	return fit.Coef()
}

// A regression fits y to a design, or stops the run.
type regression func(d *lsq.Design, y []float64) estimates

// regressionBy adapts a function of package glm or robust.
func regressionBy[R estimates](fit func(*lsq.Design, []float64, ...lsq.Option) (R, error)) regression {
	return func(d *lsq.Design, y []float64) estimates { return must(fit(d, y)) }
}

func quantileRegression(tau float64) regression {
	return func(d *lsq.Design, y []float64) estimates { return must(robust.FitQuantile(d, y, tau)) }
}

// A comparison is a peer's way to do the same regression. The zero value is none.
type comparison struct {
	peer      *peer
	job       string
	name      string
	tolerance float64 // on the relative difference between the coefficients
}

// regressions times generalised linear and robust fits, beside a plain fit and a peer.
func regressions() {
	r := startR()
	defer r.stop()
	scikit := func(job string, tolerance float64) comparison {
		return comparison{python, job, "scikit-learn", tolerance}
	}
	quantreg := func(job string) comparison { return comparison{r, job, "quantreg's `pfn`", 1e-2} }
	cases := []struct {
		name  string
		draw  func(eta float64) float64
		fit   regression
		other comparison
	}{
		{"logistic", drawBinary, regressionBy(glm.FitLogistic), scikit("glm LogisticRegression", 1e-4)},
		{"Poisson", drawPoisson, regressionBy(glm.FitPoisson), scikit("glm PoissonRegressor", 1e-4)},
		{"gamma", drawGamma, regressionBy(glm.FitGamma), scikit("glm GammaRegressor", 1e-4)},
		// Scikit-learn finds Huber's scale in another way, and so agrees only roughly.
		{"Huber, 5% outliers", drawWithOutliers, regressionBy(robust.FitHuber), scikit("huber", 0.2)},
		{"bisquare, the same", drawWithOutliers, regressionBy(robust.FitBisquare), comparison{}},
		{"quantile 0.5", drawNormal, quantileRegression(0.5), quantreg("quantile 0.5")},
		{"quantile 0.9", drawNormal, quantileRegression(0.9), quantreg("quantile 0.9")},
		{"quantile 0.999", drawNormal, quantileRegression(0.999), comparison{}},
	}

	d, columns, eta := correlated(1e6, 10)
	heading("1,000,000×10", "lsq", "÷ plain", "Peer", "Its time", "Peer ÷ lsq")
	for _, c := range cases {
		y := responses(eta, c.draw)
		c.other.peer.load(with(columns, y)...)
		var ours, theirs []float64
		times := race(
			timed(func() { must(lsq.Fit(d, y)).StdErr() }),
			timed(func() { ours = coefAndStdErr(c.fit(d, y)) }),
			c.other.peer.job(c.other.job, &theirs),
		)
		agree(ours, theirs, c.other.tolerance)
		plain, own, other := times[0], times[1], times[2]
		row(c.name, duration(own), ratio(own, plain), c.other.name, duration(other), ratio(other, own))
	}
}
