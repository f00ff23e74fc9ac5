package glm

import (
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/kernel"
)

// FitLogistic fits outcomes y of 0 or 1, or successes out of [Trials]. The chance of a success is 1/(1 + exp(−Mc)).
func FitLogistic(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	return fit(logistic, d, y, opts, "glm.FitLogistic")
}

// logistic is the binomial family with the logit link: η is the log-odds of a success.
var logistic = newFamily(family{
	name:        "logistic",
	code:        1,
	options:     takesTrials | takesOverdispersed | takesFirth,
	link:        logit,
	inverseLink: inverseLogit,
	domain:      binomialDomain,
	side:        binomialSide,
	start:       logisticStart,
	slopes:      logisticSlopes,
	deviances:   logisticDeviances,
	saturated:   binomialSaturated,
	canonical:   true,
	firth:       logisticFirth,
})

func logit(chance float64) float64 { return kernel.Log(chance / (1 - chance)) }

func inverseLogit(eta []float64) {
	for i, v := range eta {
		eta[i] = -v
	}
	kernel.Exps(eta, eta)
	for i, against := range eta {
		eta[i] = 1 / (1 + against)
	}
}

// logisticStart returns a row's log-odds with half an outcome added to each side, which keeps it finite.
func logisticStart(y, n float64) float64 { return kernel.Log((y + 0.5) / (n - y + 0.5)) }

// logisticSlopes sets the score to y·q − (n − y)·p and the curvature to n·p·q, for the chances p of a success
// and q of a failure. It finds q directly, as 1 − p would cancel.
func logisticSlopes(v *batch) {
	const overflowing = 1e300 // odds beyond which p underflows, and q is 1
	odds := v.buffer()
	clear(odds)
	kernel.AddScaled(odds, -1, v.eta)
	kernel.Exps(odds, odds)

	y, trials := v.y[:len(odds)], v.trials[:len(odds)]
	score, curvature := v.score[:len(odds)], v.curvature[:len(odds)]
	for i, against := range odds {
		p := 1 / (1 + against)
		q := against * p
		if against > overflowing {
			q = 1
		}
		score[i] = float64(y[i]*q) - float64((trials[i]-y[i])*p)
		curvature[i] = trials[i] * p * q
	}
	v.information = curvature
}

// logisticFirth returns the slopes of Firth's penalty. For each unit of a row's leverage, that
// acts as half a success and half a failure would, if they were added to the row.
func logisticFirth(v *batch, i int) (score, curvature float64) {
	return -math.Tanh(v.eta[i]/2) / 2, v.curvature[i] / v.trials[i]
}

// logisticDeviances returns 2·(n·ln(1 + o) + k·|η|) for a row whose outcomes are all alike, where o = exp(−|η|) is the
// odds of the less likely outcome, and k is how often that was seen. A batch with any other row takes the general form.
func logisticDeviances(v *batch) []float64 {
	eta := v.eta
	odds := v.buffer()[:len(eta)]
	y, trials := v.y[:len(eta)], v.trials[:len(eta)]
	mixed := false
	for i, e := range eta {
		odds[i] = -math.Abs(e)
		mixed = mixed || y[i]*(trials[i]-y[i]) != 0
	}
	kernel.Exps(odds, odds)
	if mixed {
		return mixedLogisticDeviances(v, odds)
	}

	out := v.buffer()[:len(eta)]
	copy(out, odds)
	kernel.AddScaled(out, 1, kernel.Ones)
	kernel.Logs(out, out)
	for i, o := range odds {
		n := trials[i]
		unlikely := n - y[i]
		if eta[i] < 0 {
			unlikely = y[i]
		}
		lost := (o - ((1 + o) - 1)) * (1 - o/2) // from the logarithm, by rounding 1 + o, to one digit
		out[i] = 2 * (float64(n*(out[i]+lost)) + float64(unlikely*math.Abs(eta[i])))
	}
	return out
}

// mixedLogisticDeviances returns the deviances of rows that may have both outcomes, given the odds exp(−|η|).
func mixedLogisticDeviances(v *batch, odds []float64) []float64 {
	successes, failures := v.buffer(), v.buffer()
	for i, o := range odds {
		n := v.trials[i]
		successes[i], failures[i] = n/(1+o), n*o/(1+o)
		if v.eta[i] < 0 {
			successes[i], failures[i] = failures[i], successes[i]
		}
	}
	return binomialDeviances(v, successes, failures, func(i int, sign float64) float64 {
		return kernel.Log(v.trials[i]/(1+odds[i])) + min(sign*v.eta[i], 0)
	})
}
