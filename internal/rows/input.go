package rows

import (
	"math"
	"time"

	"github.com/lsq/lsq/internal/model"

	"github.com/lsq/lsq/internal/dd"
)

// An input is where a term's values come from: x, f(x), labels, times, a column of a basis in x or in times, or a
// field of a table. The constant and a product have an empty one.
type input struct {
	x      []float64
	f      func(float64) float64
	basis  basisColumn
	labels []string
	codes  []int32 // of the labels, if they have been looked up
	times  []time.Time
	table  *table
	field  int // of the table's rows
}

// through returns the input for a column of a spline, if that is not nil.
func (in input) through(s *model.Spline) input {
	if s != nil {
		in.basis = splineColumn{s}
	}
	return in
}

// callsBack reports whether reading the input runs the caller's code.
func (in *input) callsBack() bool {
	callsMatrix := in.table != nil && in.table.matrix != nil && in.table.flat == nil
	return in.f != nil || callsMatrix
}

// at returns one value of a number term.
func (in *input) at(i int) float64 {
	switch t := in.table; {
	case in.f != nil:
		return apply(in.f, in.x[i])
	case in.basis != nil:
		return in.basis.at(in.argument(i))
	case in.times != nil:
		return Nanoseconds(in.times[i]).Hi
	case t == nil:
		return in.x[i]
	case t.matrix != nil:
		if t.viewer != nil { // the pass may be parallel for the sake of the views, though At need not be safe
			t.turn.Lock()
			defer t.turn.Unlock()
		}
		return t.matrix.At(i, in.field)
	case len(t.rows[i]) == t.width:
		return t.rows[i][in.field]
	}
	return math.NaN()
}

// argument returns the x or the time in one row of a basis.
func (in *input) argument(i int) dd.Num {
	if in.times != nil {
		return Nanoseconds(in.times[i])
	}
	return dd.Of(in.x[i])
}

// isTime reports whether the input's values are times themselves.
func (in *input) isTime() bool { return in.times != nil && in.basis == nil }

// apply is f(x), except that f cannot hide an x that is not finite.
func apply(f func(float64) float64, x float64) float64 {
	if !dd.Finite(x) {
		return x
	}
	return f(x)
}

// sameMemory reports whether two inputs are sure to hold the same values, as they are the same slice.
func sameMemory(a, b *input) bool {
	if a == b {
		return true
	}
	plain := a.f == nil && b.f == nil && a.basis == nil && b.basis == nil
	return plain && len(a.x) > 0 && len(b.x) > 0 && &a.x[0] == &b.x[0]
}

// Nanoseconds returns t's Unix time, exactly.
func Nanoseconds(t time.Time) dd.Num {
	return dd.Int(t.Unix()).Times(1e9).Plus(float64(t.Nanosecond()))
}

// TimeOf returns the time that is ns nanoseconds from the Unix epoch, to the nearest nanosecond. It is the
// inverse of [Nanoseconds], and reports false beyond about 30 billion years either way.
func TimeOf(ns dd.Num) (t time.Time, ok bool) {
	const mostNanoseconds = 1e27 // so that the seconds fit in an int64
	if !(math.Abs(ns.Hi) < mostNanoseconds) {
		return time.Time{}, false
	}
	seconds := math.Round(ns.Hi / 1e9)
	rest := math.Round(ns.Sub(dd.Product(seconds, 1e9)).Hi)
	return time.Unix(int64(seconds), int64(rest)).UTC(), true
}

// Since sets x to the nanoseconds from an origin to each time, and reports whether float64 holds them all exactly.
func Since(x []float64, times []time.Time, origin float64) bool {
	const mostSeconds = 1 << 32 // so that neither nanoseconds nor their differences overflow
	from := int64(origin)
	if !(math.Abs(origin) < mostSeconds*1e9 && float64(from) == origin) {
		return false
	}
	var wrong uint64 // gathers the failures, so that the loop has no branch
	for i, t := range times[:len(x)] {
		seconds := t.Unix()
		d := seconds*1e9 + int64(t.Nanosecond()) - from
		x[i] = float64(d)
		rounded := uint64(int64(x[i]) ^ d)
		outOfRange := uint64(seconds+mostSeconds) / (2 * mostSeconds)
		wrong |= rounded | outOfRange
	}
	return wrong == 0
}
