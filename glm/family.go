package glm

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// A family is a distribution with its link. Its methods speak of one row of
// weight 1, with the response y, n trials, and the linear predictor η.
type family interface {
	name() string
	demands(y, n float64, whole bool) string // what y must be, or "" if it is that
	link(mean float64) float64
	mean(eta float64) float64
	start(y, n float64) float64 // an η near the row's own
	at(y, n, eta float64) local
	side(y, n float64) float64    // +1 or −1 if the likelihood keeps rising as η goes that way, and otherwise 0
	perfect(y, n float64) float64 // the log-likelihood of a deviance of 0, for a dispersion of 1
}

// local describes a row's log-likelihood near η.
type local struct {
	score       float64 // the first derivative
	curvature   float64 // minus the second
	information float64 // the mean of that over y
	deviance    float64
}

type logLink struct{}

func (logLink) link(mean float64) float64 { return kernel.Log(mean) }
func (logLink) mean(eta float64) float64  { return dd.Of(eta).Exp() }

// excess is y·ln(y/μ) − (y − μ), taken so that it does not cancel where y is near μ.
// It is given ln μ, as μ may have underflowed.
func excess(y, mu, logMu float64) float64 {
	d := (y - mu) / mu
	switch {
	case y == 0:
		return mu
	case math.Abs(d) < 1e-4:
		return mu * d * d * (1.0/2 - d*(1.0/6-d*(1.0/12-d/20)))
	case math.Abs(d) < 0.5:
		return y*math.Log1p(d) - (y - mu)
	}
	return y*(kernel.Log(y)-logMu) - (y - mu)
}

// stirlingGap is ln Γ(y + 1) − y·ln y + y.
func stirlingGap(y float64) float64 {
	switch {
	case y == 0:
		return 0
	case y == 1:
		return 1
	case y > 50:
		return (dd.Ln2Pi.Hi+kernel.Log(y))/2 + (1.0/12-(1.0/360-1/(1260*y*y))/(y*y))/y
	}
	logFactorial, _ := math.Lgamma(y + 1)
	return logFactorial - y*kernel.Log(y) + y
}

type poisson struct{ logLink }

func (poisson) name() string                 { return "Poisson" }
func (poisson) start(y, _ float64) float64   { return kernel.Log(y + 0.1) }
func (poisson) perfect(y, _ float64) float64 { return -stirlingGap(y) }

func (poisson) demands(y, _ float64, whole bool) string {
	switch {
	case y < 0:
		return "0 or more"
	case whole && y != math.Floor(y):
		return "a whole number, unless the fit is Overdispersed"
	}
	return ""
}

func (f poisson) at(y, _, eta float64) local {
	mu := f.mean(eta)
	return local{y - mu, mu, mu, 2 * excess(y, mu, eta)}
}

func (poisson) side(y, _ float64) float64 {
	if y == 0 {
		return -1
	}
	return 0
}

type gamma struct{ logLink }

func (gamma) name() string                 { return "gamma" }
func (gamma) start(y, _ float64) float64   { return kernel.Log(y) }
func (gamma) side(_, _ float64) float64    { return 0 }
func (gamma) perfect(y, _ float64) float64 { return -kernel.Log(y) } // the rest depends on the dispersion

func (gamma) demands(y, _ float64, _ bool) string {
	if y <= 0 {
		return "positive"
	}
	return ""
}

func (f gamma) at(y, _, eta float64) local {
	ratio := y / f.mean(eta)
	return local{ratio - 1, ratio, 1, 2 * excess(1, ratio, kernel.Log(y)-eta)}
}

type logistic struct{}

func (logistic) name() string               { return "logistic" }
func (logistic) link(mean float64) float64  { return kernel.Log(mean / (1 - mean)) }
func (logistic) mean(eta float64) float64   { return 1 / (1 + math.Exp(-eta)) }
func (logistic) start(y, n float64) float64 { return kernel.Log((y + 0.5) / (n - y + 0.5)) }

func (logistic) perfect(y, n float64) float64 {
	return stirlingGap(n) - stirlingGap(y) - stirlingGap(n-y)
}

func (logistic) demands(y, n float64, whole bool) string {
	switch {
	case y >= 0 && y <= n && (!whole || y == math.Floor(y)):
		return ""
	case n == 1 && whole:
		return "0 or 1, unless Trials gives more"
	}
	return "a count from 0 to the row's trials"
}

// at finds each outcome's chance directly, never as 1 − p. It picks by index, as the signs defeat branch prediction.
func (logistic) at(y, n, eta float64) local {
	odds, negative := math.Exp(-math.Abs(eta)), math.Float64bits(eta)>>63
	larger := 1 / (1 + odds)
	chances, counts := [2]float64{larger, odds * larger}, [2]float64{n - y, y}
	p, q := chances[negative], chances[1-negative]
	l := local{score: y*q - (n-y)*p, curvature: n * p * q, information: n * p * q}
	if y*(n-y) == 0 {
		l.deviance = 2 * (n*math.Log1p(odds) + counts[negative]*math.Abs(eta))
	} else {
		logLarger := kernel.Log(n * larger)
		l.deviance = 2 * (excess(y, n*p, logLarger+min(eta, 0)) + excess(n-y, n*q, logLarger-max(eta, 0)))
	}
	return l
}

func (logistic) side(y, n float64) float64 {
	switch y {
	case 0:
		return -1
	case n:
		return +1
	}
	return 0
}
