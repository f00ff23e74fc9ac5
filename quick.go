package lsq

import (
	"math"
	"time"

	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
)

// This file fits an ordinary line or parabola by Cramer's rule alone, because the general machinery costs
// more than the arithmetic of a short fit. Each function returns nil unless its answer is certain to be
// accurate. The caller then takes the general path, which is also the one that reports bad input.

const (
	// quickOptions are the options that a quick fit can honour.
	quickOptions = option.Weights | option.SkipMissing
	quickRows    = 1 << 16 // beyond this many rows, goroutines gain more
	stackRows    = 64      // the most rows whose logarithms are taken on the stack
	keptRows     = 4096    // the most samples that a trend copies
)

// quickCurve fits a line, a parabola, an exponential or a power law. The choice of rows may be nil.
func quickCurve(form model.Form, degree int, x, y []float64, choice *rows.Choice) *curve {
	if !form.LogY() {
		return quickFit(form, degree, &gram.Points{X: x, Y: y}, choice)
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
	return quickFit(form, degree, &gram.Points{X: x, Y: logY[:len(y)]}, choice)
}

// quickTrend fits a line over time, with the times counted from the middle sample's. It keeps a copy of the samples to
// judge their noise by, as that is quicker than to average so few.
func quickTrend(times []time.Time, y []float64) *curve {
	n := len(times)
	if n == 0 || n > keptRows || len(y) != n {
		return nil
	}
	samples := make([]float64, 2*n)
	middle := times[n/2]
	origin := math.FMA(float64(middle.Unix()), 1e9, float64(middle.Nanosecond()))
	if !rows.Since(samples[:n], times, origin) {
		return nil
	}
	copy(samples[n:], y)
	c := quickFit(model.TrendForm, 1, &gram.Points{X: samples[:n], Y: y, Origin: origin}, nil)
	if c != nil {
		c.handle().KeepSamples(samples)
	}
	return c
}

// quickFit fits a polynomial of degree 1 or 2 to the points, which it gives the choice's weights.
func quickFit(form model.Form, degree int, points *gram.Points, choice *rows.Choice) *curve {
	columns, n := degree+1, len(points.X)
	weighted := choice != nil && choice.Weighting == rows.ByWeights
	most := gram.BlockRows
	if degree == 1 && !weighted {
		most = quickRows
	}
	if columns < 2 || columns > gram.QuickColumns || n < 3 || n > most || len(points.Y) != n {
		return nil
	}
	if weighted {
		if len(choice.Weights) != n {
			return nil
		}
		points.W = choice.Weights
	}

	memory := newQuickMemory(degree)
	solution := &memory.quick.Solution

	// Compute MᵀM and Mᵀy.
	if !solution.Sums.Set(points) {
		return nil
	}
	var e gram.QuickEquations
	solution.Sums.Write(&e)

	// Solve MᵀM·c = Mᵀy, and bound the error.
	var rule cramer
	rule.factor(e.Matrix[:columns*columns], columns)
	for k := range columns {
		solution.Gamma[k] = e.Right[k]
	}
	rule.Solve(solution.Gamma[:columns])
	if !solution.Accept(&e, rule.det, points) {
		return nil
	}
	memory.quick.Form = form
	memory.quick.SkipsMissing = choice != nil && choice.SkipMissing
	memory.quick.Weighted = weighted
	memory.curve.Result = Result(memory.quick.Handle())
	return &memory.curve
}

// A quickMemory lets a curve and its fit share one allocation.
type quickMemory struct {
	curve curve
	quick infer.Quick
}

// newQuickMemory returns the memory for a line, or for a parabola with its further sums.
func newQuickMemory(degree int) *quickMemory {
	if degree == 1 {
		return new(quickMemory)
	}
	parabola := new(struct {
		memory quickMemory
		bend   gram.Bend
	})
	parabola.memory.quick.Solution.Sums.Bend = &parabola.bend
	return &parabola.memory
}
