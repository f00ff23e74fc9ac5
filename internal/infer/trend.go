package infer

import (
	"fmt"
	"math"
	"time"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
)

// These methods read a line whose x is Unix time in nanoseconds.

// timeOf is the inverse of rows.Nanoseconds, to the nearest nanosecond, for up to 30 billion years either way.
func timeOf(ns dd.Num) (t time.Time, ok bool) {
	if !(math.Abs(ns.Hi) < 1e27) {
		return time.Time{}, false
	}
	seconds := math.Round(ns.Hi / 1e9)
	return time.Unix(int64(seconds), int64(math.Round(ns.Sub(dd.Product(seconds, 1e9)).Hi))).UTC(), true
}

// AtTime returns the value of the line at that time.
func (f *Fit) AtTime(when time.Time) float64 {
	if f == None {
		return math.NaN()
	}
	return f.fitted(&gram.Vector{Values: f.solution.CurveRow(nil, rows.Nanoseconds(when))}, dd.Num{}).Hi + 0
}

// SlopePer returns the change in y over that time.
func (f *Fit) SlopePer(per time.Duration) float64 {
	if f == None {
		return math.NaN()
	}
	return dd.Ldexp(f.solution.Gamma[gram.LineX].Mul(dd.Int(int64(per))).Hi, f.solution.YAxis().Exp-f.solution.Sums.Axes[gram.LineX].Exp) + 0
}

// Reaches returns the first time, at or after from, at which the line has the value y.
func (f *Fit) Reaches(y float64, from time.Time) (time.Time, bool) {
	if f == None {
		return time.Time{}, false
	}
	if f.AtTime(from) == y {
		return from.UTC(), true
	}
	x, gamma := &f.solution, f.solution.Gamma
	t, response := x.Sums.Axes[gram.LineX], x.YAxis()
	z := dd.Sum(dd.Ldexp(y, -response.Exp), -response.Shift).Sub(gamma[gram.Ones]).Div(gamma[gram.LineX])
	when, ok := timeOf(z.Plus(t.Shift).Ldexp(t.Exp).Plus(x.CurveCentre()))
	if !ok || when.Before(from.Round(0)) {
		return time.Time{}, false
	}
	return when, true
}

// TrendLine gives the value at a time among the samples, and the slope in a unit that suits their spacing.
func (f *Fit) TrendLine() string {
	if f == None {
		return NoFit
	}
	middle, per, unit := f.trendUnits()
	return fmt.Sprintf("y = %s at %s, changing by %s per %s", report.Number(f.AtTime(middle)), middle.Format(time.RFC3339Nano), report.Number(f.SlopePer(per)), unit)
}

func (f *Fit) trendUnits() (middle time.Time, per time.Duration, unit string) {
	mean, sd := f.solution.CurveMoments()
	per, unit = time.Nanosecond, "nanosecond"
	for name, d := range map[string]time.Duration{"microsecond": time.Microsecond, "millisecond": time.Millisecond, "second": time.Second,
		"minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour} {
		if d > per && (float64(d) <= sd || d <= time.Second && float64(d) <= 4*sd) { // as for two samples a second apart
			per, unit = d, name
		}
	}
	middle, _ = timeOf(mean)
	return middle.Round(per), per, unit
}
