package tally

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/rows"
)

// A Series holds the samples of a trend: all of them, or those in the latest span of time.
//
// One sample far ahead of a span may be a real gap, or a stray time. So samples that
// lie outside the run gather in a rival, which takes over only once they go on.
type Series struct {
	owner      owner
	span       time.Duration // 0 for no limit
	run, rival run
	streak     int // of the latest samples, those that have gone to the rival
	seen       int // ever, for messages
}

// NewSeries returns a series with a span.
func NewSeries(span time.Duration) (*Series, error) {
	if span <= 0 {
		return nil, fmt.Errorf("%w: the span is %v, and must be positive", check.ErrDomain, span)
	}
	return &Series{span: span}, nil
}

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
	v, span := sample{rows.Nanoseconds(t), y}, dd.Int(int64(s.span))
	switch side := s.run.side(v, span); {
	case s.span == 0:
		s.run.push(v)
		s.run.queue.collapse()
	case side == 0:
		s.run.add(v, span)
		s.streak = 0
		if s.rival.size() > 0 && s.rival.size() <= s.run.size() { // a stray, or a former run that is no longer missed
			s.rival = run{}
		}
	case !s.challenge(v, span, side) && side < 0 && s.run.size() > 1:
		return fmt.Errorf("%w: the time %s is more than the span of %v before the latest sample", check.ErrDomain, t.Round(0).Format(time.RFC3339Nano), s.span)
	}
	return nil
}

// challenge gives the rival a sample on that side of the run, and reports whether the rival then takes over.
// Ahead, two samples that agree make a gap real, or any three. Behind, they must outnumber the run, which was then a stray itself.
func (s *Series) challenge(v sample, span dd.Num, side int) bool {
	agrees := s.rival.size() > 0 && s.rival.side(v, span) == 0
	if !agrees {
		s.rival = run{}
	}
	s.rival.add(v, span)
	s.streak++
	if s.streak < 2 || side > 0 && !agrees && s.streak < 3 || side < 0 && s.rival.size() <= s.run.size() {
		return false
	}
	s.run, s.rival, s.streak = s.rival, s.run, 0
	return true
}

// Snapshot returns the sums of the samples.
func (s *Series) Snapshot() *Snapshot {
	if err := s.usable(); err != nil {
		return &Snapshot{err: err}
	}
	snapshot := s.run.queue.snapshot(nil, 0)
	for late := range slices.Chunk(s.run.late, 2*segmentRows) {
		ends := snapshot.buffer(2)
		for _, v := range late {
			ends.Add([]float64{v.time.Hi, v.time.Lo}, v.y, 1)
		}
		ends.AddTo(&snapshot.faded.Sums, 0, model.TrendForm)
	}
	return snapshot
}

type sample struct {
	time dd.Num // in nanoseconds
	y    float64
}

func byTime(a, b sample) int { return cmp.Compare(a.time.Sub(b.time).Hi, 0) }

// A run is samples that are less than a span older than the latest of them.
type run struct {
	queue  queue    // those that came in order
	late   []sample // the rest, in order
	latest dd.Num
}

func (r *run) size() int { return r.queue.rows + len(r.late) }

// side is −1 for a sample that is too old for the run, +1 for one that would leave none of it, and otherwise 0.
func (r *run) side(v sample, span dd.Num) int {
	switch ahead := v.time.Sub(r.latest); {
	case r.size() > 0 && ahead.Sub(span).Hi >= 0:
		return +1
	case r.size() > 0 && ahead.Add(span).Hi <= 0:
		return -1
	}
	return 0
}

func (r *run) push(v sample) {
	r.queue.model, r.latest = model.Curve(model.TrendForm, 1, false), v.time
	r.queue.push([]float64{v.time.Hi, v.time.Lo}, v.y)
}

func (r *run) oldest() sample {
	first, i := r.queue.segments[0], r.queue.expired
	return sample{dd.Num{Hi: first.Field(0)[i], Lo: first.Field(1)[i]}, first.Field(2)[i]}
}

func (r *run) add(v sample, span dd.Num) {
	if r.size() > 0 && v.time.Sub(r.latest).Hi < 0 {
		place, _ := slices.BinarySearchFunc(r.late, v, byTime)
		r.late = slices.Insert(r.late, place, v)
		// Each solve sums the late samples, and each merge takes them all, so √size of them balances the two.
		if n := len(r.late); n > 64 && n*n/16 > r.queue.rows {
			r.mergeLate()
		}
		return
	}
	r.push(v)
	cutoff := sample{time: v.time.Sub(span)}
	for byTime(r.oldest(), cutoff) <= 0 {
		r.queue.pop()
	}
	for len(r.late) > 0 && byTime(r.late[0], cutoff) <= 0 {
		r.late = r.late[1:]
	}
}

func (r *run) mergeLate() {
	var merged run
	for r.size() > 0 {
		if len(r.late) > 0 && byTime(r.late[0], r.oldest()) < 0 { // each is before the latest, so the queue ends last
			merged.push(r.late[0])
			r.late = r.late[1:]
		} else {
			merged.push(r.oldest())
			r.queue.pop()
		}
	}
	*r = merged
}
