package tally

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/noise"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/wire"
)

// A Series holds the samples of a trend: all of them, or those in the latest span of time.
//
// One sample far ahead of a span may be a real gap, or a stray time. So samples that lie outside the current run gather
// in a candidate run, which takes over only once they go on.
type Series struct {
	owner     owner
	span      time.Duration // 0 for no limit
	run       run
	candidate run
	streak    int // how many of the latest samples in a row have gone to the candidate
	seen      int // how many samples have ever been added, for messages
}

// NewSeries returns a series with a span.
func NewSeries(span time.Duration) (*Series, error) {
	if span <= 0 {
		return nil, fmt.Errorf("%w: the span is %v, and must be positive", check.ErrDomain, span)
	}
	return &Series{span: span}, nil
}

// usable returns an error if s is nil, or is a stale copy.
func (s *Series) usable() error {
	if s == nil {
		return errNil
	}
	return s.owner.check()
}

// Add adds a sample, and drops those that it leaves too old.
func (s *Series) Add(t time.Time, y float64) error {
	if err := s.usable(); err != nil {
		return err
	}
	if !dd.Finite(y) {
		return check.NotFinite("y", s.seen, y)
	}
	s.owner.claim()
	s.seen++
	v := sample{time: rows.Nanoseconds(t), y: y}
	if s.span == 0 {
		s.run.cells.AddOne(v.time, v.y)
		s.run.push(v)
		s.run.queue.collapse()
		return nil
	}
	span := dd.Int(int64(s.span))
	where := s.run.side(v, span)
	if where == within {
		s.addToRun(v, span)
		return nil
	}
	tookOver := s.addToCandidate(v, span, where)
	if !tookOver && where == behind && s.run.size() > 1 {
		return fmt.Errorf("%w: the time %s is more than the span of %v before the latest sample",
			check.ErrDomain, t.Round(0).Format(time.RFC3339Nano), s.span)
	}
	return nil
}

// addToRun adds a sample that is within the current run. That ends a candidate that is no larger than the run: it was a
// stray, or a former run that is no longer missed.
func (s *Series) addToRun(v sample, span dd.Num) {
	s.run.add(v, span)
	s.streak = 0
	if s.candidate.size() > 0 && s.candidate.size() <= s.run.size() {
		s.candidate = run{}
	}
}

// addToCandidate adds a sample that is on that side of the current run, and reports whether the candidate then takes
// over. Ahead, two samples that agree make a gap real, or any three. Behind, they must outnumber the run, which was
// then a stray itself.
func (s *Series) addToCandidate(v sample, span dd.Num, where side) bool {
	agrees := s.candidate.size() > 0 && s.candidate.side(v, span) == within
	if !agrees {
		s.candidate = run{}
	}
	s.candidate.add(v, span)
	s.streak++
	convincing := agrees || s.streak >= 3
	if where == behind {
		convincing = s.candidate.size() > s.run.size()
	}
	if s.streak < 2 || !convincing {
		return false
	}
	s.run, s.candidate = s.candidate, s.run
	s.streak = 0
	return true
}

// solvable returns an error if s is not usable, or if its latest sample is so far ahead that the run may be stale.
func (s *Series) solvable() error {
	if err := s.usable(); err != nil {
		return err
	}
	if s.streak > 0 && s.candidate.latest.Sub(s.run.latest).Hi > 0 {
		when, _ := rows.TimeOf(s.candidate.latest)
		return fmt.Errorf("%w: the window is waiting for another sample, to tell whether the one at %s, "+
			"a whole span after the rest, follows an outage or has a wrong time",
			check.ErrTooFewRows, when.Format(time.RFC3339Nano))
	}
	return nil
}

// Samples returns the samples of a series that has a span.
func (s *Series) Samples() (times []time.Time, y []float64, err error) {
	if err := s.solvable(); err != nil {
		return nil, nil, err
	}
	if s.span == 0 {
		return nil, nil, fmt.Errorf("%w: Seasons needs the samples, which only a stream from NewTrendWindow keeps",
			check.ErrDomain)
	}
	times, y = make([]time.Time, 0, s.run.size()), make([]float64, 0, s.run.size())
	for v := range s.run.all {
		when, _ := rows.TimeOf(v.time)
		times, y = append(times, when), append(y, v.y)
	}
	return times, y, nil
}

// KnowsCells reports whether the cells hold enough of the samples to judge their noise by. They do, unless the series
// has no span and most of its samples were saved in version 2 of the format, which has only their sums.
func (s *Series) KnowsCells() bool { return s.span > 0 || 2*s.run.cells.Weight() >= float64(s.seen) }

// Cells returns a copy of the samples' cells.
func (s *Series) Cells() noise.Cells { return s.run.cells.Clone() }

// Snapshot returns the sums of the samples.
func (s *Series) Snapshot() (*Snapshot, error) {
	if err := s.solvable(); err != nil {
		return nil, err
	}
	snapshot, err := s.run.queue.snapshot(check.Watch{})
	if err != nil {
		return nil, err
	}
	for late := range slices.Chunk(s.run.late, 2*pageRows) {
		ends := snapshot.buffer(2, 2*pageRows)
		for _, v := range late {
			ends.Add([]float64{v.time.Hi, v.time.Lo}, v.y, 1)
		}
		ends.AddTo(&snapshot.faded.Sums, model.TrendForm)
	}
	return snapshot, nil
}

// String says how many samples the series holds, and its span.
func (s *Series) String() string {
	if s.span == 0 {
		return fmt.Sprintf("a trend stream with %d samples", s.seen)
	}
	return fmt.Sprintf("a trend window of %v with %d samples", s.span, s.run.size())
}

// LogValue gives the samples in the series, and its span if it has one.
func (s *Series) LogValue() slog.Value {
	if s == nil {
		return report.Nil
	}
	if s.span == 0 {
		return slog.GroupValue(slog.Int("rows", s.seen))
	}
	return slog.GroupValue(slog.Int("rows", s.run.size()), slog.Duration("span", s.span))
}

// seriesMagic begins the saved form of a series.
const seriesMagic = "lsqT"

// code describes the saved form.
func (s *Series) code(c *wire.Codec) {
	c.Require(c.Since(2), "version")
	if c.Reading() {
		s.owner.claim()
	}
	wire.Word(c, &s.span)
	c.Count(&s.seen)
	c.Count(&s.streak)
	s.run.code(c, s.span)
	s.candidate.code(c, s.span)
	c.Require(s.span >= 0, "span")
}

// Save returns the binary form.
func (s *Series) Save() ([]byte, error) {
	if err := s.usable(); err != nil {
		return nil, err
	}
	return wire.Encode(seriesMagic, s.code), nil
}

// Load replaces s with a saved series.
func (s *Series) Load(data []byte) error { return load(s, data, seriesMagic, (*Series).code) }
