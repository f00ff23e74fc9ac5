package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/lsq/lsq"
)

// A series gathers the samples as they are read.
type series struct {
	stream *lsq.TrendStream
	span   time.Duration // of the stream's window, or 0

	latest   time.Time // under a span, this leaves out a stray time, such as one with a mistyped year
	previous time.Time

	keep   bool // whether to keep the samples, which only a picture or seasons with no span need
	times  []time.Time
	values []float64
}

func newSeries(set settings) (*series, error) {
	s := &series{
		stream: new(lsq.TrendStream),
		span:   set.span,
		keep:   set.picture != "" || set.seasons != nil && set.span == 0,
	}
	var err error
	if set.span != 0 {
		s.stream, err = lsq.NewTrendWindow(set.span)
	}
	return s, err
}

func (s *series) add(t time.Time, value float64) error {
	s.latest = advance(s.latest, s.previous, t, s.span)
	s.previous = t
	if s.keep {
		s.times = append(s.times, t)
		s.values = append(s.values, value)
	}
	return s.stream.Add(t, value)
}

// fit returns the trend of the samples, with any seasons.
func (s *series) fit(seasons []time.Duration) (*lsq.Trend, error) {
	trend, err := s.stream.Solve()
	tooFew := errors.Is(err, lsq.ErrTooFewRows) || errors.Is(err, lsq.ErrSingular)
	switch {
	case tooFew && s.span > 0 && !s.latest.IsZero() && s.previous.Sub(s.latest) >= s.span:
		return nil, fmt.Errorf("no forecast yet: the last sample, at %s, is a whole -span after the one at %s. "+
			"It follows an outage or has a wrong time, so the window is waiting for another sample",
			show(s.previous), show(s.latest))
	case tooFew && s.span > 0:
		return nil, errors.New("a trend needs samples at two or more times within -span")
	case tooFew:
		return nil, errors.New("a trend needs samples at two or more times")
	case err != nil || seasons == nil:
		return trend, err
	case s.span > 0:
		return s.stream.Solve(lsq.Seasons(seasons...))
	}
	return lsq.FitTrend(s.times, s.values, lsq.Seasons(seasons...))
}

// fitted returns those of the kept samples that are within the span, with their times in UTC.
func (s *series) fitted() (times []time.Time, values []float64) {
	for i, t := range s.times {
		if age := s.latest.Sub(t); s.span == 0 || 0 <= age && age < s.span {
			times = append(times, t.UTC())
			values = append(values, s.values[i])
		}
	}
	return times, values
}

// advance returns the latest time, once a sample at t has followed one at previous.
// Under a span, a time counts only when its neighbour in the input is within that span of it.
func advance(latest, previous, t time.Time, span time.Duration) time.Time {
	if span == 0 {
		return later(latest, t)
	}
	if t.Sub(previous).Abs() >= span {
		return latest
	}
	if latest.Sub(t) >= span { // two samples agree on a much earlier time, so the latest was itself a stray
		return later(previous, t)
	}
	return later(latest, later(previous, t))
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
