package mle

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/kernel"
)

// This file has the special functions in which the families are written, so that their terms do not cancel.

var halfLn2Pi = dd.Ln2Pi.Hi / 2

// expRemainder returns eᵗ − 1 − t, which is what the exponential series has after its first two terms.
func expRemainder(t float64) float64 {
	if math.Abs(t) > 0.5 {
		return kernel.Exp(t) - 1 - t
	}
	sum := 0.0
	for _, c := range remainderSeries {
		sum = sum*t + c
	}
	return sum * t * t
}

// remainderSeries is 1/16!, …, 1/2!.
var remainderSeries = func() (series [15]float64) {
	c := 0.5
	for k := 2; k <= 16; k++ {
		series[16-k] = c
		c /= float64(k + 1)
	}
	return series
}()

// gammaPeak returns k·ln k − k − ln Γ(k): the greatest log density of ln X, for X gamma of shape k.
func gammaPeak(k float64) float64 { return kernel.Log(k)/2 - halfLn2Pi - dist.StirlingRemainder(k) }

// logOneMinusExp returns ln(1 − eᵗ), for t ≤ 0.
func logOneMinusExp(t float64) float64 {
	if t > -math.Ln2 {
		return kernel.Log(-math.Expm1(t))
	}
	return math.Log1p(-kernel.Exp(t))
}

// logComplementRatio returns ln((1 − x)/(1 − centre)).
func logComplementRatio(x, centre float64) float64 {
	if d := (centre - x) / (1 - centre); d > -0.5 {
		return math.Log1p(d)
	}
	return kernel.Log((1 - x) / (1 - centre))
}

// log1ps replaces each v of a block with ln(1 + v). It takes the
// logarithm of the rounded sum, and corrects that to first order for the rounding.
func log1ps(values []float64) {
	logs := blockPool.Get().(*[kernel.Rows]float64)
	defer blockPool.Put(logs)
	for i, v := range values {
		logs[i] = 1 + v
	}
	kernel.Logs(logs[:], logs[:len(values)])
	for i, v := range values {
		values[i] = logs[i] + (v-((1+v)-1))/(1+v)
	}
}
