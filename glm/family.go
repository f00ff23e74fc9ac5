package glm

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/rows"
)

// A family is a distribution with its link. Its methods speak of rows of
// weight 1, with the response y, n trials, and the linear predictor η.
type family interface {
	name() string
	canonical() bool                         // its curvature does not depend on y, and so is its information
	demands(y, n float64, whole bool) string // what y must be, or "" if it is that
	link(mean float64) float64
	means(eta []float64)        // replaces each η with its mean
	start(y, n float64) float64 // an η near the row's own
	side(y, n float64) float64  // +1 or −1 if the likelihood keeps rising as η goes that way, and otherwise 0

	// These take a block of rows at a time.
	slopes(v *batch)                 // fills its score and curvature
	deviances(v *batch) []float64    // after slopes
	perfect(v *batch, out []float64) // the log-likelihood of a deviance of 0, for a dispersion of 1
}

// A batch is a block of rows, apart from their columns, and their log-likelihoods near some η.
type batch struct {
	*rows.Block
	y, weight, trials, offset []float64

	eta         []float64
	score       []float64 // the first derivative
	curvature   []float64 // minus the second
	information []float64 // the mean of that over y
}

type logLink struct{}

func (logLink) link(mean float64) float64 { return kernel.Log(mean) }
func (logLink) means(eta []float64)       { kernel.Exps(eta, eta) }

// doubleExcesses sets out to 2·(y·ln(y/μ) − (y − μ)), taken so that it does not cancel where y is near μ.
// It asks for ln μ where μ has underflowed. It overwrites the ratios.
func doubleExcesses(out, ratios, y, mu []float64, logMu func(i int) float64) {
	ratios, y, mu = ratios[:len(out)], y[:len(out)], mu[:len(out)]
	for i := range out {
		ratios[i] = y[i]/mu[i] + 1e-300 // which is as good as 0, and has a logarithm
	}
	kernel.Logs(out, ratios)
	for i, q := range ratios {
		y, mu := y[i], mu[i]
		switch {
		case math.Abs(q-1) < 1e-4:
			d := (y - mu) / mu
			out[i] = mu * d * d * (1 - d*(1.0/3-d*(1.0/6-d/10)))
		case q < 1e200 && mu < math.MaxFloat64: // the second term restores what rounding the ratio lost
			out[i] = 2 * ((float64(y*out[i]) - (y - mu)) + math.FMA(-q, mu, y))
		case y == 0 || mu >= math.MaxFloat64:
			out[i] = 2 * mu
		default:
			out[i] = 2 * (y*(kernel.Log(y)-logMu(i)) - (y - mu))
		}
	}
}

// wholeGaps holds the first values of stirlingGap, which most counts are among.
var wholeGaps = func() (gaps [128]float64) {
	for k := range gaps {
		gaps[k] = anyGap(float64(k))
	}
	return gaps
}()

// stirlingGap is ln Γ(y + 1) − y·ln y + y.
func stirlingGap(y float64) float64 {
	if k := int(y) & (len(wholeGaps) - 1); float64(k) == y {
		return wholeGaps[k]
	}
	return anyGap(y)
}

func anyGap(y float64) float64 {
	if y == 0 {
		return 0
	}
	return (dd.Ln2Pi.Hi+kernel.Log(y))/2 + dist.Stirling(y)
}

type poisson struct{ logLink }

func (poisson) name() string               { return "Poisson" }
func (poisson) canonical() bool            { return true }
func (poisson) start(y, _ float64) float64 { return kernel.Log(y + 0.1) }

func (poisson) perfect(v *batch, out []float64) {
	for i, y := range v.y {
		out[i] = -stirlingGap(y)
	}
}

func (poisson) demands(y, _ float64, whole bool) string {
	switch {
	case y < 0:
		return "0 or more"
	case whole && y != math.Floor(y):
		return "a whole number, unless the fit is Overdispersed"
	}
	return ""
}

func (poisson) slopes(v *batch) {
	kernel.Exps(v.curvature, v.eta)
	copy(v.score, v.y)
	kernel.AddScaled(v.score, -1, v.curvature)
	v.information = v.curvature
}

func (poisson) deviances(v *batch) []float64 {
	out := v.Buffer()
	doubleExcesses(out, v.Buffer(), v.y, v.curvature, func(i int) float64 { return v.eta[i] })
	return out
}

func (poisson) side(y, _ float64) float64 {
	if y == 0 {
		return -1
	}
	return 0
}

type gamma struct{ logLink }

func (gamma) name() string               { return "gamma" }
func (gamma) canonical() bool            { return false }
func (gamma) start(y, _ float64) float64 { return kernel.Log(y) }
func (gamma) side(_, _ float64) float64  { return 0 }

// perfect leaves out what depends on the dispersion.
func (gamma) perfect(v *batch, out []float64) {
	kernel.Logs(out, v.y)
	for i := range out {
		out[i] = -out[i]
	}
}

func (gamma) demands(y, _ float64, _ bool) string {
	if y <= 0 {
		return "positive"
	}
	return ""
}

func (gamma) slopes(v *batch) {
	ratios, score, y := v.curvature, v.score[:v.Rows], v.y[:v.Rows]
	kernel.Exps(ratios, v.eta)
	for i, mu := range ratios {
		ratios[i] = y[i] / mu
		score[i] = ratios[i] - 1
	}
	v.information = kernel.Ones[:v.Rows]
}

func (gamma) deviances(v *batch) []float64 {
	out := v.Buffer()
	doubleExcesses(out, v.Buffer(), kernel.Ones, v.curvature, func(i int) float64 { return kernel.Log(v.y[i]) - v.eta[i] })
	return out
}

type logistic struct{}

func (logistic) name() string               { return "logistic" }
func (logistic) canonical() bool            { return true }
func (logistic) link(mean float64) float64  { return kernel.Log(mean / (1 - mean)) }
func (logistic) start(y, n float64) float64 { return kernel.Log((y + 0.5) / (n - y + 0.5)) }

func (logistic) means(eta []float64) {
	for i, v := range eta {
		eta[i] = -v
	}
	kernel.Exps(eta, eta)
	for i, odds := range eta {
		eta[i] = 1 / (1 + odds)
	}
}

func (logistic) perfect(v *batch, out []float64) {
	clear(out)
	for i, n := range v.trials {
		if n != 1 || v.y[i]*(1-v.y[i]) != 0 {
			out[i] = stirlingGap(n) - stirlingGap(v.y[i]) - stirlingGap(n-v.y[i])
		}
	}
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

// slopes finds each outcome's chance directly, never as 1 − p.
func (logistic) slopes(v *batch) {
	n := len(v.eta)
	odds, y, trials, score, curvature := v.Buffer()[:n], v.y[:n], v.trials[:n], v.score[:n], v.curvature[:n]
	clear(odds)
	kernel.AddScaled(odds, -1, v.eta)
	kernel.Exps(odds, odds)
	for i, against := range odds {
		p := 1 / (1 + against)
		q := against * p
		if against > 1e300 {
			q = 1
		}
		score[i], curvature[i] = float64(y[i]*q)-float64((trials[i]-y[i])*p), trials[i]*p*q
	}
	v.information = curvature
}

// chances returns what belongs to a success and to a failure, of what belongs to the likelier outcome at η and to the other.
// It does not branch, as the signs would defeat prediction.
func chances(eta, likelier, other float64) (success, failure float64) {
	a, b := math.Float64bits(likelier), math.Float64bits(other)
	swap := (a ^ b) & uint64(int64(math.Float64bits(eta))>>63)
	return math.Float64frombits(a ^ swap), math.Float64frombits(b ^ swap)
}

func (logistic) deviances(v *batch) []float64 {
	eta := v.eta
	out, odds, y, trials, mixed := v.Buffer()[:len(eta)], v.Buffer()[:len(eta)], v.y[:len(eta)], v.trials[:len(eta)], false
	for i, e := range eta {
		odds[i] = math.Float64frombits(math.Float64bits(e) | 1<<63)
	}
	kernel.Exps(odds, odds) // of the less likely outcome
	copy(out, odds)
	kernel.AddScaled(out, 1, kernel.Ones)
	kernel.Logs(out, out)
	for i, o := range odds {
		n := trials[i]
		unlikely, _ := chances(eta[i], n-y[i], y[i])
		lost := (o - ((1 + o) - 1)) * (1 - o/2) // from the logarithm, by rounding 1 + odds, to one digit
		out[i], mixed = 2*(float64(n*(out[i]+lost))+float64(unlikely*math.Abs(eta[i]))), mixed || y[i]*(n-y[i]) != 0
	}
	if !mixed {
		return out
	}
	// With both outcomes in a row, each is a Poisson count.
	clear(out)
	counts, means, part, ratios := v.Buffer(), v.Buffer(), v.Buffer(), v.Buffer()
	for _, sign := range [...]float64{+1, -1} {
		for i, o := range odds {
			counts[i], _ = chances(sign, y[i], trials[i]-y[i])
			means[i], _ = chances(sign*eta[i], trials[i]/(1+o), trials[i]*o/(1+o))
		}
		doubleExcesses(part, ratios, counts, means, func(i int) float64 { return kernel.Log(trials[i]/(1+odds[i])) + min(sign*eta[i], 0) })
		kernel.AddScaled(out, 1, part)
	}
	return out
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
