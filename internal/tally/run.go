package tally

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/noise"
	"github.com/lsq/lsq/internal/wire"
)

// trend is the model of every run. A row of it is the two parts of a time.
var trend = model.Curve(model.TrendForm, 1, false)

// A sample is one point of a trend.
type sample struct {
	time dd.Num // in nanoseconds
	y    float64
}

// byTime orders samples by their times.
func byTime(a, b sample) int { return cmp.Compare(a.time.Sub(b.time).Hi, 0) }

// A run is samples that are less than a span older than the latest of them.
type run struct {
	queue  queue    // the samples that came in order
	late   []sample // the rest, sorted by time
	latest dd.Num   // the time of the latest

	// cells hold the samples again, for judging their noise, apart from those in a cell that one has left.
	cells noise.Cells
}

// size returns the number of samples in the run.
func (r *run) size() int { return r.queue.rows + len(r.late) }

// A side says where a sample lies, beside a run.
type side int

const (
	within side = iota
	behind      // it is too old for the run
	ahead       // it would leave none of the run
)

// side returns where a sample lies. Any sample is within an empty run.
func (r *run) side(v sample, span dd.Num) side {
	lead := v.time.Sub(r.latest)
	switch {
	case r.size() == 0:
		return within
	case lead.Sub(span).Hi >= 0:
		return ahead
	case lead.Add(span).Hi <= 0:
		return behind
	}
	return within
}

// push adds a sample as the latest.
func (r *run) push(v sample) {
	r.latest = v.time
	r.queue.model = trend
	r.queue.push([]float64{v.time.Hi, v.time.Lo}, v.y)
}

// at returns sample k of those that came in order.
func (r *run) at(k int) sample {
	place := r.queue.head + k
	page := r.queue.page(place)
	i := place % pageRows
	return sample{
		time: dd.Num{Hi: page.Field(0)[i], Lo: page.Field(1)[i]},
		y:    page.Field(2)[i],
	}
}

// add adds a sample that is not behind the run, and drops those that it leaves too old.
func (r *run) add(v sample, span dd.Num) {
	r.cells.AddOne(v.time, v.y)
	if r.size() > 0 && v.time.Sub(r.latest).Hi < 0 {
		r.addLate(v)
		return
	}
	r.push(v)
	cutoff := sample{time: v.time.Sub(span)}
	for byTime(r.at(0), cutoff) <= 0 {
		r.cells.DropThrough(r.at(0).time)
		r.queue.pop()
	}
	for len(r.late) > 0 && byTime(r.late[0], cutoff) <= 0 {
		r.cells.DropThrough(r.late[0].time)
		r.late = r.late[1:]
	}
	if r.cells.TooWide() {
		r.refillCells()
	}
}

// all yields the samples that the run holds, in the order of time.
func (r *run) all(yield func(sample) bool) {
	late := r.late
	for k := range r.queue.rows { // each late sample is before the latest, so the queue ends last
		for ; len(late) > 0 && byTime(late[0], r.at(k)) < 0; late = late[1:] {
			if !yield(late[0]) {
				return
			}
		}
		if !yield(r.at(k)) {
			return
		}
	}
}

// refillCells makes the cells again from the samples that the run holds.
func (r *run) refillCells() {
	r.cells = noise.Cells{}
	for v := range r.all {
		r.cells.AddOne(v.time, v.y)
	}
}

// addLate adds a sample that is older than the latest. Each solve sums the late samples, and merging them into the
// queue sums all of the run, so keeping about √size of them balances the two.
func (r *run) addLate(v sample) {
	// These are empirical.
	const (
		alwaysKept = 64
		timesRoot  = 4
	)
	place, _ := slices.BinarySearchFunc(r.late, v, byTime)
	r.late = slices.Insert(r.late, place, v)
	if n := len(r.late); n > alwaysKept && n*n/(timesRoot*timesRoot) > r.queue.rows {
		r.mergeLate()
	}
}

// mergeLate builds the queue again, with the late samples in their places.
func (r *run) mergeLate() {
	merged := run{cells: r.cells}
	for v := range r.all {
		merged.push(v)
	}
	*r = merged
}

// code describes the saved form of a run, in a series that has this span.
func (r *run) code(c *wire.Codec, span time.Duration) {
	begun := r.queue.model != nil
	c.Bool(&begun)
	if !begun || !c.OK() {
		return
	}
	if c.Reading() {
		r.queue.model = trend
	}
	most := math.MaxInt32
	if span == 0 {
		most = pageRows - 1 // as a full page collapses
	}
	r.queue.code(c, most)
	wire.List(c, &r.late, math.MaxInt32, func(v *sample) {
		c.Num(&v.time)
		c.Finite(&v.y)
	})
	if c.Since(3) {
		r.cells.Code(c)
	} else if c.Reading() {
		r.refillCells()
	}
	if span == 0 {
		c.Require(r.queue.head == 0 && r.late == nil, "samples")
		return
	}
	c.Require(span > 0 && r.queue.rows > 0, "samples")
	if c.Reading() {
		r.latest = r.at(r.queue.rows - 1).time
		c.Require(r.soundTimes(), "times")
	}
}

// soundTimes reports whether a loaded run's latest time is a possible one, and its late samples are before that.
func (r *run) soundTimes() bool {
	const mostNanoseconds = 1e29 // above the 2⁶³ seconds that a time.Time can hold
	for _, v := range r.late {
		if !(v.time.Sub(r.latest).Hi < 0) {
			return false
		}
	}
	return math.Abs(r.latest.Hi)+math.Abs(r.latest.Lo) < mostNanoseconds
}
