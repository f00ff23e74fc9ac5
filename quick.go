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

// An ordinary line is fitted by Cramer's rule without the general machinery, which costs more than the arithmetic
// of a short one. These return nil unless the answer is certain. Anything else, bad input included, is left to the general path.

const (
	quickOptions = option.Weights | option.SkipMissing
	quickRows    = 1 << 16 // beyond which goroutines gain more
	stackRows    = 64      // the most that are transformed first
)

// quickCurve takes a line, or one through logarithms. The choice may be nil.
func quickCurve(form model.Form, x, y []float64, choice *rows.Choice) *curve {
	if !form.LogY() {
		return quickLine(form, x, y, 0, choice)
	}
	if len(x) > stackRows || len(y) > stackRows {
		return nil
	}
	var logX, logY [stackRows]float64
	if kernel.Logs(logY[:], y); form == model.PowerForm {
		kernel.Logs(logX[:], x)
		x = logX[:len(x)]
	}
	return quickLine(form, x, logY[:len(y)], 0, choice)
}

func quickTrend(times []time.Time, y []float64) *curve {
	if len(times) == 0 || len(times) > stackRows {
		return nil
	}
	var x [stackRows]float64
	origin := rows.Nanoseconds(times[len(times)/2]).Hi
	if !rows.Since(x[:len(times)], times, origin) {
		return nil
	}
	return quickLine(model.TrendForm, x[:len(times)], y, origin, nil)
}

// quickLine takes points whose x is counted from an origin.
func quickLine(form model.Form, x, y []float64, origin float64, choice *rows.Choice) *curve {
	if len(x) != len(y) || len(x) < 3 || len(x) > quickRows {
		return nil
	}
	var line solve.Line
	if choice == nil || choice.Weighting == rows.Unweighted {
		if !line.Set(x, y) {
			return nil
		}
	} else if len(choice.Weights) != len(x) || len(x) > gram.BlockRows || !line.SetWeighted(x, y, choice.Weights) {
		return nil
	}
	if origin != 0 && line.ShiftX != 0 {
		return nil
	}
	line.ShiftX += origin

	var rule cramer
	rule.FactorSquare([]dd.Num{line.W, line.X, line.X, line.XX}, 2)
	line.Gamma = [2]dd.Num{line.Y, line.XY}
	if rule.Solve(line.Gamma[:]); !line.Accept(rule.det) {
		return nil
	}
	s := new(struct {
		curve
		line infer.Line
	})
	s.Result = Result(s.line.Handle())
	s.line.Line, s.line.Form, s.line.SkipsMissing = line, form, choice != nil && choice.SkipMissing
	return &s.curve
}
