package infer

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// This file reads a trend: a line whose x is Unix time in nanoseconds.

// AtTime returns the value of a trend at the given time.
func (f *Fit) AtTime(when time.Time) float64 {
	if f == None {
		return math.NaN()
	}
	return f.value(rows.Nanoseconds(when)).Hi + 0 // adding 0 turns −0 into 0
}

// AtTime is [Fit.AtTime], which a line can answer without becoming a fit.
func (h *Handle) AtTime(when time.Time, pool *solve.Pool) float64 {
	if h != nil && h.quick != nil {
		return h.quick.parabola().at(rows.Nanoseconds(when)).Hi + 0
	}
	return h.Values(pool).AtTime(when)
}

// SlopePer is [Fit.SlopePer], which a line can answer without becoming a fit.
func (h *Handle) SlopePer(per time.Duration) float64 {
	if h != nil && h.quick != nil {
		return h.quick.Solution.Gamma[1].Mul(dd.Int(int64(per))).Hi + 0
	}
	return h.Values(nil).SlopePer(per)
}

// SlopePer returns the change in a trend's y over the given duration.
func (f *Fit) SlopePer(per time.Duration) float64 {
	if f == None {
		return math.NaN()
	}
	x := &f.solution
	change := x.Gamma[gram.LineX].Mul(dd.Int(int64(per)))
	return dd.Ldexp(change.Hi, x.YAxis().Exp-x.Sums.Axes[gram.LineX].Exp) + 0
}

// Reaches returns the first time, at or after from, at which the trend has the value y.
func (f *Fit) Reaches(y float64, from time.Time) (time.Time, bool) {
	if f == None {
		return time.Time{}, false
	}
	if f.AtTime(from) == y {
		return from.UTC(), true
	}
	if len(f.solution.Model.Seasons()) > 0 && dd.Finite(y) {
		when, err := f.newApproach(y, math.Copysign(1, y-f.AtTime(from)), from).arrives(noMargin)
		return when, err == nil && !when.IsZero()
	}
	crossing := f.lineGap(dd.Num{}, dd.Of(y)).Neg().Div(f.solution.Gamma[gram.LineX])
	when, ok := rows.TimeOf(f.abscissaOf(crossing))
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
	return fmt.Sprintf("y = %s at %s, changing by %s per %s%s",
		report.Number(f.AtTime(middle)), middle.Format(time.RFC3339Nano), report.Number(f.SlopePer(per)), unit,
		f.seasonsText())
}

// seasonsText returns the words that name a trend's seasons, or "" if it has none.
func (f *Fit) seasonsText() string {
	var names []string
	seasons := f.solution.Model.Seasons()
	for t := range seasons {
		names = append(names, seasons.Group(t))
	}
	if names == nil {
		return ""
	}
	return ", and repeating every " + strings.Join(slices.Compact(names), " and ")
}

// timeUnits are the units in which a slope may be shown, from the shortest up.
var timeUnits = [...]struct {
	length time.Duration
	name   string
}{
	{time.Nanosecond, "nanosecond"},
	{time.Microsecond, "microsecond"},
	{time.Millisecond, "millisecond"},
	{time.Second, "second"},
	{time.Minute, "minute"},
	{time.Hour, "hour"},
	{24 * time.Hour, "day"},
}

// trendUnits returns a round time near the middle of the samples, and the longest unit that is no longer than
// the standard deviation of their times.
func (f *Fit) trendUnits() (middle time.Time, per time.Duration, name string) {
	mean, sd := f.solution.CurveMoments()
	chosen := timeUnits[0]
	for _, unit := range timeUnits {
		longest := sd
		if unit.length <= time.Second {
			longest = 4 * sd // so that two samples a second apart are shown per second
		}
		if float64(unit.length) <= longest {
			chosen = unit
		}
	}
	middle, _ = rows.TimeOf(mean)
	return middle.Round(chosen.length), chosen.length, chosen.name
}
