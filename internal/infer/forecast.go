package infer

import (
	"fmt"
	"math"
	"time"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/season"
)

// Forecast has the fields of lsq.Forecast, which documents them.
type Forecast struct {
	When, Earliest, Latest time.Time
	Past                   bool
}

// Forecast finds when a trend, and each edge of its band, is first at or beyond the limit, from the given time on.
// Beyond means above for a sign of +1, and below for −1.
func (f *Fit) Forecast(limit, sign float64, from time.Time, level float64) (forecast Forecast, err error) {
	if f == None {
		return Forecast{}, check.ErrNoFit
	}
	if err := CheckInverse(limit, level); err != nil {
		return Forecast{}, err
	}
	a := f.newApproach(limit, sign, from)
	forecast = Forecast{When: a.from, Past: sign*(f.AtTime(from)-limit) >= 0}
	switch {
	case forecast.Past:
	case len(f.solution.Model.Seasons()) == 0:
		forecast.When = a.after(a.gap.Neg().Div(a.slope))
	default:
		if forecast.When, err = a.arrives(noMargin); err != nil {
			return Forecast{}, err
		}
	}

	e := envelope{approach: a, band: f.bandAt(a.z, level, f.seasonsStdErr())}
	switch {
	case math.IsNaN(e.band.v0): // there are no errors, so any time may be right
		forecast.Earliest = a.from
		return forecast, nil
	case e.band.v2 == 0:
		forecast.Earliest, forecast.Latest = forecast.When, forecast.When
		return forecast, nil
	}
	if forecast.Earliest, err = a.arrives(e.leading); err != nil {
		return Forecast{}, err
	}
	if forecast.Latest, err = a.arrives(e.trailing); err != nil {
		return Forecast{}, err
	}
	return forecast, nil
}

// ForecastsMetric reports whether the range of a forecast is for the metric itself, and not for its true trend.
func (f *Fit) ForecastsMetric() bool { return f.covariance.memory.modelled() }

// An approach is a trend as seen from a starting time, with its sign chosen so that it rises to its limit. At d
// nanoseconds after the start, it is gap + slope·d + shape above the limit, in the units of the sums.
type approach struct {
	fit        *Fit
	from       time.Time
	z          dd.Num  // the working abscissa of from
	perTime    float64 // the change in that for each nanosecond
	gap, slope dd.Num
	shape      season.Shape
}

func (f *Fit) newApproach(limit, sign float64, from time.Time) *approach {
	x := &f.solution
	start := rows.Nanoseconds(from)
	a := &approach{
		fit:     f,
		from:    from.UTC(),
		z:       x.CurveRow(nil, start)[gram.LineX],
		perTime: dd.Ldexp(1, -x.Sums.Axes[gram.LineX].Exp),
	}
	a.slope = x.Gamma[gram.LineX].Scaled(sign * a.perTime)
	a.gap = f.lineGap(a.z, dd.Of(limit)).Scaled(sign)
	var amplitudes []float64
	for j := model.FirstSeason; j < x.Y(); j++ {
		coef, axis := x.Gamma[j].Scaled(sign), x.Sums.Axes[j]
		amplitudes = append(amplitudes, dd.Ldexp(coef.Hi, -axis.Exp))
		a.gap = a.gap.Sub(coef.Times(axis.Shift))
	}
	a.shape = season.NewShape(x.Model.Seasons(), amplitudes, start)
	return a
}

// endOfTime is the first time that JSON cannot hold.
var endOfTime = time.Date(10000, time.January, 1, 0, 0, 0, 0, time.UTC)

// after returns the time d nanoseconds after the start, or the zero time if that is in the past or too far ahead.
func (a *approach) after(d dd.Num) time.Time {
	when, _ := rows.TimeOf(rows.Nanoseconds(a.from).Add(d))
	if !(d.Hi >= 0 && when.Before(endOfTime)) {
		return time.Time{}
	}
	return when
}

// noMargin is the margin of the trend itself.
func noMargin(float64) float64 { return 0 }

// arrives returns when the trend plus a margin first reaches the limit, or the zero time for never. The margin is a
// function of the nanoseconds since the start.
func (a *approach) arrives(margin func(d float64) float64) (time.Time, error) {
	const firstSteps = 64 // in a standard deviation of the samples' times
	_, spread := a.fit.solution.CurveMoments()
	d, err := a.shape.FirstRise(season.Course{
		At:    func(d float64) float64 { return a.gap.Hi + a.slope.Hi*d + margin(d) },
		Slope: a.slope.Hi,
		Scale: spread / firstSteps,
		End:   rows.Nanoseconds(endOfTime).Sub(rows.Nanoseconds(a.from)).Hi,
	})
	if d == 0 {
		return a.from, err
	}
	return a.after(dd.Of(d)), err
}

// seasonsStdErr returns the root of the variance that the harmonics add to a fitted value, on average over their
// phases, in the units of the sums.
func (f *Fit) seasonsStdErr() float64 {
	x, u := &f.solution, f.uncertainty()
	variance := 0.0
	for j := model.FirstSeason; j < x.Y(); j++ {
		variance += u.inverse.Matrix()[j*x.Y()+j].Hi * x.Sums.Square(j) / x.Sums.Weight()
	}
	return dd.Ldexp(math.Sqrt(variance)*u.scale.Hi, u.exp)
}

// An envelope is the band that a forecast goes by. If the trend has a model of its noise, the band is for the metric
// itself. Otherwise it is the confidence band of the trend.
type envelope struct {
	*approach
	band band
}

// trailing returns the margin of the edge that gets to the limit last. Once that edge is there, the metric has only
// the chance that the level allows of not being there too.
func (e *envelope) trailing(d float64) float64 {
	square := e.band.squareAt(d * e.perTime)
	if m := e.fit.covariance.memory; m.modelled() {
		width := e.band.critical * m.sigma
		noise := m.excess([]float64{gram.Ones: 1, gram.LineX: e.z.Hi + d*e.perTime}) + m.own/e.meanWeight()
		square = max(square+width*width*noise, width*width/e.meanWeight())
	}
	return -math.Sqrt(square)
}

// meanWeight returns the weight that a future sample is taken to have.
func (e *envelope) meanWeight() float64 {
	sums := &e.fit.solution.Sums
	return sums.Weight() / sums.Count
}

// leading returns the margin of the edge that gets to the limit first. That edge is further out than the other, since
// the metric has many chances to touch the limit while the trend is near it. The largest of n chances lies about
// 2·ln n further out than one does, in squared standard deviations.
//
// Each sample is a chance for its own noise. The lasting noise has about critical² chances in each of its memories.
// And a walk that has touched the limit is as likely to have fallen back as not, which doubles all the chances.
func (e *envelope) leading(d float64) float64 {
	margin := -e.trailing(d)
	m := e.fit.covariance.memory
	if !m.modelled() {
		return margin
	}
	sd := margin / e.band.critical
	if e.slope.Hi > 0 { // the trend is near the limit only while it rises by a standard deviation
		d = min(d, sd/e.slope.Hi)
	}
	spans := d * e.perTime / m.span
	samples := 1 + spans*m.pace
	further := math.Log(samples) * m.own / e.meanWeight()
	if chances := spans * e.band.critical * e.band.critical / m.link.Memory; m.link.Correlated > 0 && chances > 1 {
		further += math.Log(min(chances, samples)) * m.link.Correlated
	}
	return math.Sqrt(margin*margin + 2*math.Ln2*sd*sd + 2*further*m.sigma*m.sigma)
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
