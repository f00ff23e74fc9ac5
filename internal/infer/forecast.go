package infer

import (
	"fmt"
	"math"
	"time"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/rows"
)

// Forecast has the fields of lsq.Forecast, which documents them.
type Forecast struct {
	When, Earliest, Latest time.Time
	Past                   bool
}

// Forecast finds when a trend, and each edge of its confidence band, is first at or beyond the limit, from
// the given time on. Beyond means above for a sign of +1, and below for −1.
func (f *Fit) Forecast(limit, sign float64, from time.Time, level float64) (Forecast, error) {
	if f == None {
		return Forecast{}, check.ErrNoFit
	}
	if err := CheckInverse(limit, level); err != nil {
		return Forecast{}, err
	}
	from = from.UTC()
	z := f.solution.CurveRow(nil, rows.Nanoseconds(from))[gram.LineX]
	a := approach{
		fit:   f,
		from:  from,
		z:     z,
		gap:   f.lineGap(z, dd.Of(limit)).Scaled(sign),
		slope: f.solution.Gamma[gram.LineX].Scaled(sign),
		band:  f.bandAt(z, level, 0),
	}

	forecast := Forecast{When: from, Past: sign*(f.AtTime(from)-limit) >= 0}
	if !forecast.Past {
		forecast.When = a.after(a.gap.Neg().Div(a.slope))
	}
	switch halfWidth := math.Sqrt(a.band.v0); {
	case math.IsNaN(halfWidth): // no sample is spare, so any time may be right
		forecast.Earliest = from
	case halfWidth == 0:
		forecast.Earliest, forecast.Latest = forecast.When, forecast.When
	default:
		forecast.Earliest, forecast.Latest = a.edgeArrives(+1), a.edgeArrives(-1)
	}
	return forecast, nil
}

// An approach is a trend as seen from a starting time, with its sign chosen so that it rises to its limit. At
// the working distance d from the start, it is gap + slope·d above the limit.
type approach struct {
	fit        *Fit
	from       time.Time
	z          dd.Num // the working abscissa of from
	gap, slope dd.Num
	band       band
}

// after returns the time at the working distance d from the start, or the zero time if that is in the past or
// too far ahead.
func (a *approach) after(d dd.Num) time.Time {
	const lastYear = 9999 // that JSON can hold
	if !(d.Hi >= 0) {
		return time.Time{}
	}
	when, _ := timeOf(a.fit.abscissaOf(a.z.Add(d)))
	if when.Year() > lastYear {
		return time.Time{}
	}
	return when
}

// edgeArrives returns when an edge of the band first reaches the limit, or the zero time for never. The edge
// is +1 for the upper one, and −1 for the lower.
func (a *approach) edgeArrives(edge float64) time.Time {
	gap, slope := a.gap.Hi, a.slope.Hi
	if gap+edge*math.Sqrt(a.band.v0) >= 0 {
		return a.from
	}
	first, second := a.band.meets(gap, slope)
	if slope*slope > a.band.v2 && slope > 0 { // the rise is significant, so each edge arrives once
		if edge > 0 {
			return a.after(dd.Of(first))
		}
		return a.after(dd.Of(second))
	}
	// A root is the upper edge's if the line is below the limit there, and the lower edge's if it is above.
	for _, d := range [...]float64{first, second} {
		if d > 0 && edge*(gap+slope*d) < 0 {
			return a.after(dd.Of(d))
		}
	}
	return time.Time{}
}

// String returns the time and its range, to the second.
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
