package glm

import (
	"math"

	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/kernel"
)

// negativeBinomial counts have the variance μ + μ²/size. Apart from its slopes and likelihood, the family is Poisson's.
type negativeBinomial struct {
	poisson
	size float64 // finite
}

func (negativeBinomial) name() string    { return "negative binomial" }
func (negativeBinomial) canonical() bool { return false }

func (f negativeBinomial) slopes(v *batch) {
	v.information = v.Buffer()
	kernel.Exps(v.information, v.eta)
	for i, mu := range v.information {
		per := 1 / (mu + f.size)
		p, q := mu*per, f.size*per
		v.score[i], v.curvature[i], v.information[i] = (v.y[i]-mu)*q, (v.y[i]+f.size)*p*q, f.size*p
	}
}

// deviances are those of two Poisson counts, y and the size, whose means are scaled to their sum. Nothing cancels between them.
func (f negativeBinomial) deviances(v *batch) []float64 {
	out, sizes, means, others, rest := v.Buffer(), v.Buffer(), v.Buffer(), v.Buffer(), v.Buffer()
	kernel.Exps(means, v.eta)
	for i, mu := range means {
		scale := (v.y[i] + f.size) / (mu + f.size)
		sizes[i], means[i], others[i] = f.size, scale*mu, scale*f.size
	}
	doubleExcesses(out, v.Buffer(), v.y, means, func(i int) float64 { return v.eta[i] + kernel.LogRatio(others[i], f.size) })
	doubleExcesses(rest, v.Buffer(), sizes, others, func(i int) float64 { return kernel.Log(f.size*(v.y[i]+f.size)) - v.eta[i] })
	kernel.AddScaled(out, 1, rest)
	return out
}

func (f negativeBinomial) perfect(v *batch, out []float64) {
	byCount(out, v.y, func(y float64) float64 {
		return dist.Stirling(y+f.size) - dist.Stirling(f.size) - math.Log1p(y/f.size)/2 - stirlingGap(y)
	})
}

// byCount sets out to f of each count. It takes each small one only once.
func byCount(out, counts []float64, f func(y float64) float64) {
	var known [64]bool
	var values [len(known)]float64
	for i, y := range counts {
		if k := int(y) & (len(known) - 1); float64(k) != y {
			out[i] = f(y)
		} else if known[k] {
			out[i] = values[k]
		} else {
			out[i] = f(y)
			known[k], values[k] = true, out[i]
		}
	}
}

// sizeSlopes returns two positive terms for each row, whose difference is the slope of its log-likelihood in the size θ.
// With g = ψ − ln and d = (y − μ)/(μ + θ), they are g(y + θ) − g(θ), and d − ln(1 + d). Each keeps its digits as θ grows.
func (f negativeBinomial) sizeSlopes(v *batch) (gains, losses []float64) {
	gains, losses = v.Buffer(), v.Buffer()
	own := dist.StirlingSlope(f.size)
	byCount(gains, v.y, func(y float64) float64 { return y/(2*f.size*(f.size+y)) + (dist.StirlingSlope(f.size+y) - own) })
	means := v.Buffer()
	kernel.Exps(means, v.eta)
	for i, mu := range means {
		losses[i] = (v.y[i] + f.size) / (mu + f.size)
	}
	kernel.Logs(losses, losses)
	for i, mu := range means {
		if d := (v.y[i] - mu) / (mu + f.size); math.Abs(d) > 0.02 {
			losses[i] = d - losses[i]
		} else {
			losses[i] = d * d * (1.0/2 - d*(1.0/3-d*(1.0/4-d*(1.0/5-d*(1.0/6-d*(1.0/7-d*(1.0/8-d*(1.0/9-d/10))))))))
		}
	}
	return gains, losses
}
