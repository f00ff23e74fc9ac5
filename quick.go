package lsq

import (
	"time"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// This file fits an ordinary line by Cramer's rule alone, because the general machinery costs more than
// the arithmetic of a short fit. Each function returns nil unless its answer is certain to be accurate.
// The caller then takes the general path, which is also the one that reports bad input.

const (
	// quickOptions are the options that a quick fit can honour.
	quickOptions = option.Weights | option.SkipMissing
	quickRows    = 1 << 16 // beyond this many rows, goroutines gain more
	stackRows    = 64      // the most rows whose logarithms are taken on the stack
	keptRows     = 4096    // the most samples that a trend copies
)

// quickCurve fits a line, an exponential or a power law. The choice of rows may be nil.
func quickCurve(form model.Form, x, y []float64, choice *rows.Choice) *curve {
	if !form.LogY() {
		return quickLine(form, x, y, 0, choice)
	}
	if len(x) > stackRows || len(y) > stackRows {
		return nil
	}
	var logX, logY [stackRows]float64
	kernel.Logs(logY[:], y)
	if form == model.PowerForm {
		kernel.Logs(logX[:], x)
		x = logX[:len(x)]
	}
	return quickLine(form, x, logY[:len(y)], 0, choice)
}

// quickTrend fits a line over time, with the times counted from the middle sample's. It keeps a copy of the samples to
// judge their noise by, as that is quicker than to average so few.
func quickTrend(times []time.Time, y []float64) *curve {
	n := len(times)
	if n == 0 || n > keptRows || len(y) != n {
		return nil
	}
	samples := make([]float64, 2*n)
	origin := rows.Nanoseconds(times[n/2]).Hi
	if !rows.Since(samples[:n], times, origin) {
		return nil
	}
	copy(samples[n:], y)
	c := quickLine(model.TrendForm, samples[:n], y, origin, nil)
	if c != nil {
		c.handle().KeepSamples(samples)
	}
	return c
}

// quickLine fits a line to points whose x is counted from the given origin.
func quickLine(form model.Form, x, y []float64, origin float64, choice *rows.Choice) *curve {
	if len(x) != len(y) || len(x) < 3 || len(x) > quickRows {
		return nil
	}
	var line solve.Line
	summed := false
	switch {
	case choice == nil || choice.Weighting == rows.Unweighted:
		summed = line.Set(x, y)
	case len(choice.Weights) == len(x) && len(x) <= gram.BlockRows:
		summed = line.SetWeighted(x, y, choice.Weights)
	}
	if !summed {
		return nil
	}
	if origin != 0 && line.ShiftX != 0 { // the sum of the two shifts might not be exact
		return nil
	}
	line.ShiftX += origin

	var rule cramer
	rule.FactorSquare([]dd.Num{line.W, line.X, line.X, line.XX}, 2)
	line.Gamma = [2]dd.Num{line.Y, line.XY}
	rule.Solve(line.Gamma[:])
	if !line.Accept(rule.det) {
		return nil
	}

	// The curve and its line share one allocation.
	memory := new(struct {
		curve curve
		line  infer.Line
	})
	memory.curve.Result = Result(memory.line.Handle())
	memory.line.Line = line
	memory.line.Form = form
	memory.line.SkipsMissing = choice != nil && choice.SkipMissing
	memory.line.Weighted = choice != nil && choice.Weighting == rows.ByWeights
	return &memory.curve
}
