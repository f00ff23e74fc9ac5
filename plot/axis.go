package plot

import (
	"cmp"
	"math"
	"time"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
)

// An axis is a range of values. Positions along it run from 0 to 1.
type axis struct {
	log         bool
	least, most float64
	epoch       *time.Time // for an axis of time, whose values are the seconds since then; otherwise nil

	// A logarithmic axis shows 0 beyond a break.
	hasZero         bool
	zeroAt, breakAt float64 // the values in whose places 0 and the break are drawn
}

// newAxis returns an axis that includes no value yet.
func newAxis(log bool) axis { return axis{log: log, least: math.Inf(1), most: math.Inf(-1)} }

// isEmpty reports whether the axis includes no value, other than the 0 of a logarithmic one.
func (a *axis) isEmpty() bool { return a.least > a.most }

// accepts reports whether the named value of a row is to be drawn. It is an error if the axis cannot show it.
func (a *axis) accepts(name string, row int, v float64, skipMissing bool) (bool, error) {
	switch {
	case math.IsNaN(v) && skipMissing:
		return false, nil
	case !dd.Finite(v):
		return false, check.NotFinite(name, row, v)
	case a.log && v <= 0:
		return false, check.Domain(name, row, v, "positive, for a logarithmic axis")
	}
	return true, nil
}

// include extends the axis to v.
func (a *axis) include(v float64) {
	if a.log && v == 0 {
		a.hasZero = true
		return
	}
	a.least, a.most = min(a.least, v), max(a.most, v)
}

// placeZero extends a logarithmic axis to a place for 0, if it has that value.
func (a *axis) placeZero() {
	if !a.hasZero {
		return
	}
	a.lengthen()
	a.zeroAt = a.valueAt(-0.16)
	a.breakAt = a.valueAt(-0.08)
	a.least = a.zeroAt
}

// linear maps values to a scale on which the axis is linear, and on which no difference overflows.
func (a *axis) linear(v float64) float64 {
	if a.log {
		return math.Log2(cmp.Or(v, a.zeroAt))
	}
	return v / 4
}

// position returns how far along the axis v is.
func (a *axis) position(v float64) float64 {
	return (a.linear(v) - a.linear(a.least)) / (a.linear(a.most) - a.linear(a.least))
}

// valueAt returns the value at a position, or the nearest one that is a finite float64.
func (a *axis) valueAt(position float64) float64 {
	v := a.linear(a.least) + position*(a.linear(a.most)-a.linear(a.least))
	if a.log {
		return max(math.SmallestNonzeroFloat64, min(math.Exp2(v), math.MaxFloat64))
	}
	return max(-math.MaxFloat64, min(4*v, math.MaxFloat64))
}

// makeRoom extends the axis to the points' y, but by no more than half its length each way.
func (a *axis) makeRoom(points []point) {
	a.lengthen()
	a.includeWithin(points, a.valueAt(-0.5), a.valueAt(1.5))
}

// includeWithin extends the axis to the points' y, but not beyond least and most.
func (a *axis) includeWithin(points []point, least, most float64) {
	for _, p := range points {
		if !math.IsNaN(a.linear(p.y)) {
			a.include(max(least, min(p.y, most)))
		}
	}
}

// lengthen gives a length to an axis that has none, or too little for its ticks to be distinct floats.
func (a *axis) lengthen() {
	room := a.leastLength()
	if !(a.most-a.least < room) {
		return
	}
	if least := max(a.least-room, -math.MaxFloat64); !a.log || least > 0 {
		a.least = least
	}
	a.most = min(a.most+room, math.MaxFloat64)
}

// leastLength returns the length below which the axis is to be lengthened.
func (a *axis) leastLength() float64 {
	size := max(math.Abs(a.least), math.Abs(a.most))
	if size == 0 {
		return 1
	}
	length := size * 1e-14
	if a.least == a.most {
		length = size / 10
	}
	if a.log { // a logarithm loses up to three digits
		length = max(length, size*1e-11)
	}
	return max(length, 1e-305)
}

// pad leaves a margin at each end.
func (a *axis) pad() {
	a.lengthen()
	a.least, a.most = a.valueAt(-0.04), a.valueAt(1.04)
}
