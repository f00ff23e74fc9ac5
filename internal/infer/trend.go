package infer

import (
	"fmt"
	"math"
	"time"

	"github.com/lsq/lsq/internal/check"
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
	when, ok := timeOf(f.abscissaOf(f.lineGap(dd.Num{}, dd.Of(y)).Neg().Div(f.solution.Gamma[gram.LineX])))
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

// A Forecast is the root package's.
type Forecast struct {
	When, Earliest, Latest time.Time
	Past                   bool
}

// Forecast finds when the line, and each edge of its band, is first at or beyond the limit: above it for a sign of +1, and below it for −1.
func (f *Fit) Forecast(limit, sign float64, from time.Time, level float64) (Forecast, error) {
	if f == None {
		return Forecast{}, check.ErrNoFit
	} else if err := CheckInverse(limit, level); err != nil {
		return Forecast{}, err
	}
	from = from.UTC()
	z := f.solution.CurveRow(nil, rows.Nanoseconds(from))[gram.LineX]
	gap, slope := f.lineGap(z, dd.Of(limit)).Scaled(sign), f.solution.Gamma[gram.LineX].Scaled(sign)
	after := func(d dd.Num) (when time.Time) {
		if d.Hi >= 0 {
			when, _ = timeOf(f.abscissaOf(z.Add(d)))
		}
		if when.Year() > 9999 { // which JSON cannot hold
			return time.Time{}
		}
		return when
	}
	forecast := Forecast{When: from, Past: sign*(f.AtTime(from)-limit) >= 0}
	if !forecast.Past {
		forecast.When = after(gap.Neg().Div(slope))
	}
	b := f.bandAt(z, level, 0)
	switch half := math.Sqrt(b.v0); {
	case math.IsNaN(half): // no sample is spare, so any time may be right
		forecast.Earliest = from
	case half == 0:
		forecast.Earliest, forecast.Latest = forecast.When, forecast.When
	default:
		first, second := b.meets(gap.Hi, slope.Hi)
		// An edge that is short of the limit gets there at the first root ahead that is its own. The near edge has those where the line is short too.
		reaches := func(edge float64) time.Time {
			if gap.Hi+edge*half >= 0 {
				return from
			}
			if slope.Hi*slope.Hi > b.v2 && slope.Hi > 0 { // each edge has one
				return after(dd.Of(map[bool]float64{true: first, false: second}[edge > 0]))
			}
			for _, d := range []float64{first, second} {
				if d > 0 && edge*(gap.Hi+slope.Hi*d) < 0 {
					return after(dd.Of(d))
				}
			}
			return time.Time{}
		}
		forecast.Earliest, forecast.Latest = reaches(+1), reaches(-1)
	}
	return forecast, nil
}

func (f Forecast) String() string {
	show := func(t time.Time) string {
		if t.IsZero() {
			return "never"
		}
		return t.Round(time.Second).Format(time.RFC3339)
	}
	when := show(f.When)
	if f.Past {
		when = "already past"
	}
	if f.Earliest.Equal(f.Latest) {
		return when
	}
	return fmt.Sprintf("%s (%s to %s)", when, show(f.Earliest), show(f.Latest))
}
