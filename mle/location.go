package mle

import (
	"math/rand/v2"

	"github.com/lsq/lsq/internal/kernel"
)

// A standardLaw is the member of a location-scale family whose location is 0 and whose scale is 1.
type standardLaw interface {
	law
	meanOfExp(scale float64) float64 // the mean of exp(scale·Z)
}

// A locationScale is the law of X for which Z = (y − location)/scale has a standard law.
// y is x − centre, or with logs set it is ln(x/centre).
type locationScale struct {
	standard                standardLaw
	logs                    bool
	centre, location, scale float64
}

// z returns the standard value of x.
func (l *locationScale) z(x float64) float64 {
	if l.logs {
		return (kernel.LogRatio(x, l.centre) - l.location) / l.scale
	}
	return ((x - l.centre) - l.location) / l.scale
}

// x returns the value whose standard value is z.
func (l *locationScale) x(z float64) float64 {
	if l.logs {
		return l.centre * kernel.Exp(l.location+l.scale*z)
	}
	return l.centre + (l.location + l.scale*z)
}

func (l *locationScale) logDensity(x float64) float64 {
	v := l.standard.logDensity(l.z(x)) - kernel.Log(l.scale)
	if l.logs {
		v -= kernel.Log(x)
	}
	return v
}

func (l *locationScale) logTails(x float64) (below, above float64) {
	return l.standard.logTails(l.z(x))
}
func (l *locationScale) quantile(p float64) float64 { return l.x(l.standard.quantile(p)) }
func (l *locationScale) draw(r *rand.Rand) float64  { return l.x(l.standard.draw(r)) }

func (l *locationScale) mean() float64 {
	if l.logs {
		return l.x(0) * l.standard.meanOfExp(l.scale)
	}
	return l.x(l.standard.mean())
}
