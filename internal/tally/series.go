package tally

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/wire"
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
func (s *Series) Snapshot() (*Snapshot, error) {
	if err := s.usable(); err != nil {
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

func (s *Series) String() string {
	if s.span == 0 {
		return fmt.Sprintf("a trend stream with %d samples", s.seen)
	}
	return fmt.Sprintf("a trend window of %v with %d samples", s.span, s.run.size())
}

// LogValue gives the same.
func (s *Series) LogValue() slog.Value {
	if s == nil {
		return report.Nil
	}
	if s.span == 0 {
		return slog.GroupValue(slog.Int("rows", s.seen))
	}
	return slog.GroupValue(slog.Int("rows", s.run.size()), slog.Duration("span", s.span))
}

const seriesMagic = "lsqT"

// code describes the saved form.
func (s *Series) code(c *wire.Codec) {
	if c.Require(c.Since(2), "version"); c.Reading() {
		s.owner.claim()
	}
	wire.Word(c, &s.span)
	c.Count(&s.seen)
	c.Count(&s.streak)
	s.run.code(c, s.span)
	s.rival.code(c, s.span)
	c.Require(s.span >= 0, "span")
}

func (r *run) code(c *wire.Codec, span time.Duration) {
	begun, most := r.queue.model != nil, math.MaxInt32
	if c.Bool(&begun); !begun {
		return
	}
	if c.Reading() {
		r.queue.model = trend
	}
	if span == 0 {
		most = pageRows - 1
	}
	if !c.OK() {
		return
	}
	r.queue.code(c, most)
	wire.List(c, &r.late, math.MaxInt32, func(v *sample) {
		c.Num(&v.time)
		c.Finite(&v.y)
	})
	if c.Require(span == 0 && r.queue.head == 0 && r.late == nil || span > 0 && r.queue.rows > 0, "samples"); c.Reading() && span > 0 {
		r.latest = r.at(r.queue.rows - 1).time
		c.Require(math.Abs(r.latest.Hi)+math.Abs(r.latest.Lo) < 1e29 && !slices.ContainsFunc(r.late, func(v sample) bool { return !(v.time.Sub(r.latest).Hi < 0) }), "times")
	}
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

var trend = model.Curve(model.TrendForm, 1, false)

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
	r.queue.model, r.latest = trend, v.time
	r.queue.push([]float64{v.time.Hi, v.time.Lo}, v.y)
}

// at returns sample k of those that came in order.
func (r *run) at(k int) sample {
	page, i := r.queue.page(r.queue.head+k), (r.queue.head+k)%pageRows
	return sample{dd.Num{Hi: page.Field(0)[i], Lo: page.Field(1)[i]}, page.Field(2)[i]}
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
	for byTime(r.at(0), cutoff) <= 0 {
		r.queue.pop()
	}
	for len(r.late) > 0 && byTime(r.late[0], cutoff) <= 0 {
		r.late = r.late[1:]
	}
}

func (r *run) mergeLate() {
	var merged run
	for r.size() > 0 {
		if len(r.late) > 0 && byTime(r.late[0], r.at(0)) < 0 { // each is before the latest, so the queue ends last
			merged.push(r.late[0])
			r.late = r.late[1:]
		} else {
			merged.push(r.at(0))
			r.queue.pop()
		}
	}
	*r = merged
}
