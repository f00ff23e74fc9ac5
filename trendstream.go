package lsq

import (
	"fmt"
	"time"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
)

// A TrendStream fits a [Trend] to samples as they arrive, with the accuracy of
// [NormalEquations]. The zero value fits all of them, in any order, in constant
// memory. [NewTrendWindow] makes one that fits only the latest.
//
// Add needs the stream to itself; Solve only reads it.
type TrendStream struct {
	span   time.Duration // 0 for no limit
	latest time.Time
	queue  slider
}

// NewTrendWindow returns a stream that fits the samples that are less than span
// older than the latest one. It keeps those samples, as a [Window] does, and
// they must arrive in the order of their times.
func NewTrendWindow(span time.Duration) (*TrendStream, error) {
	if span <= 0 {
		return nil, fmt.Errorf("%w: the span is %v, and must be positive", ErrDomain, span)
	}
	return &TrendStream{span: span}, nil
}

// Add adds a sample. A call that returns an error changes nothing.
func (s *TrendStream) Add(t time.Time, y float64) error {
	if s == nil {
		return errNilAccumulator
	}
	q := &s.queue
	switch t = t.Round(0); { // without its monotonic reading
	case !dd.Finite(y):
		return check.NotFinite("y", q.seen, y)
	case s.span > 0 && q.model != nil && t.Before(s.latest):
		return fmt.Errorf("%w: the time %s is earlier than the latest sample, at %s; a window needs its samples in order",
			ErrDomain, t.Format(time.RFC3339Nano), s.latest.Format(time.RFC3339Nano))
	}
	ns := nanoseconds(t)
	q.model, s.latest = lineModels[trendForm], t
	if q.push([]float64{ns.Hi, ns.Lo}, y); s.span == 0 {
		q.collapse()
		return nil
	}
	for cutoff := ns.Sub(dd.Int(int64(s.span))); ; q.pop() {
		first := q.segments[0]
		if oldest := (dd.Num{Hi: first.column(0)[q.expired], Lo: first.column(1)[q.expired]}); oldest.Sub(cutoff).Hi > 0 {
			return nil
		}
	}
}

// Solve returns the trend of the samples.
func (s *TrendStream) Solve() (*Trend, error) {
	if s == nil {
		return nil, errNilAccumulator
	}
	trend := new(stored[Trend])
	trend.store.lend(&trend.value.Result)
	return trend.done(s.queue.solve(nil, &trend.value.Result))
}
