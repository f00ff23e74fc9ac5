package plot

import (
	"cmp"
	"math"
	"strconv"
	"time"
)

// An axis is a range of values. Positions along it run from 0 to 1.
type axis struct {
	log         bool
	least, most float64
	epoch       *time.Time // if it is an axis of time

	// A logarithmic axis shows 0 beyond a break.
	hasZero      bool
	zero, broken float64 // the values in whose places 0 and the break are drawn
}

func newAxis(log bool) axis { return axis{log: log, least: math.Inf(1), most: math.Inf(-1)} }

func (a *axis) include(v float64) {
	if a.log && v == 0 {
		a.hasZero = true
		return
	}
	a.least, a.most = min(a.least, v), max(a.most, v)
}

// placeZero extends a logarithmic axis to a place for 0, if it has that value.
func (a *axis) placeZero() {
	if a.hasZero {
		a.lengthen()
		a.zero, a.broken = a.between(-0.16), a.between(-0.08)
		a.least = a.zero
	}
}

// even maps values to a scale on which the axis is linear, and on which no difference overflows.
func (a *axis) even(v float64) float64 {
	if a.log {
		return math.Log2(cmp.Or(v, a.zero))
	}
	return v / 4
}

func (a *axis) position(v float64) float64 {
	return (a.even(v) - a.even(a.least)) / (a.even(a.most) - a.even(a.least))
}

// between is the inverse of position.
func (a *axis) between(position float64) float64 {
	v := a.even(a.least) + position*(a.even(a.most)-a.even(a.least))
	if a.log {
		return max(math.SmallestNonzeroFloat64, min(math.Exp2(v), math.MaxFloat64))
	}
	return max(-math.MaxFloat64, min(4*v, math.MaxFloat64))
}

// makeRoom extends the axis to the points' y, but by no more than half its length each way.
func (a *axis) makeRoom(points []point) {
	a.lengthen()
	least, most := a.between(-0.5), a.between(1.5)
	for _, p := range points {
		if !math.IsNaN(a.even(p.y)) {
			a.include(max(least, min(p.y, most)))
		}
	}
}

// lengthen gives a length to an axis that has none, or too little for ticks.
func (a *axis) lengthen() {
	size := max(math.Abs(a.least), math.Abs(a.most))
	room := size / 10
	if a.least != a.most {
		room = size * 1e-14
	}
	if a.log {
		room = max(room, size*1e-11)
	}
	if room = max(room, 1e-305); size == 0 {
		room = 1
	}
	if a.most-a.least < room {
		least := max(a.least-room, -math.MaxFloat64)
		if a.log && least <= 0 {
			least = a.least
		}
		a.least, a.most = least, min(a.most+room, math.MaxFloat64)
	}
}

// pad leaves a margin at each end.
func (a *axis) pad() {
	a.lengthen()
	a.least, a.most = a.between(-0.04), a.between(1.04)
}

type tick struct {
	value float64
	label string
}

// ticks returns at most count round values.
func (a *axis) ticks(count int) []tick {
	if a.hasZero {
		positive := axis{log: true, least: a.broken * math.Sqrt(a.broken/a.zero), most: a.most} // clear of the break
		return append([]tick{{0, "0"}}, positive.ticks(count-1)...)
	}
	if a.log && a.most/a.least > 6 {
		return a.logTicks(count)
	}
	for exp := int(math.Floor(math.Log10(a.most/4-a.least/4))) - 1; ; exp++ {
		for _, step := range []int64{1, 2, 5} {
			unit := decimal(step, exp).value
			first, last := math.Ceil(a.least/unit), math.Floor(a.most/unit)
			if last-first >= float64(count) {
				continue
			}
			var ticks []tick
			for k := int64(first); k <= int64(last); k++ {
				ticks = append(ticks, decimal(k*step, exp))
			}
			return labelled(ticks, exp > -6 && max(-a.least, a.most) < 1e15 && exp < 7)
		}
	}
}

func (a *axis) logTicks(count int) []tick {
	first, last := int(math.Floor(math.Log2(a.least)/math.Log2(10))), int(math.Ceil(math.Log2(a.most)/math.Log2(10)))
	for _, stride := range []int{0, 1, 2, 5, 10, 20, 50, 100, 200, 500} { // 0 stands for 1, 2 and 5 in each decade
		var ticks []tick
		for exp := first; exp <= last; exp++ {
			for _, digit := range []int64{1, 2, 5} {
				t := decimal(digit, exp)
				if a.least <= t.value && t.value <= a.most && (stride == 0 || digit == 1 && exp%stride == 0) {
					ticks = append(ticks, t)
				}
			}
		}
		if len(ticks) <= count {
			return labelled(ticks, first > -6 && last < 8)
		}
	}
	return nil
}

// decimal is the tick at digits·10^exp. Parsing makes it the float64 that prints as just that.
func decimal(digits int64, exp int) tick {
	v, _ := strconv.ParseFloat(strconv.FormatInt(digits, 10)+"e"+strconv.Itoa(exp), 64)
	return tick{value: v}
}

func labelled(ticks []tick, plain bool) []tick {
	for i, t := range ticks {
		format := byte('e')
		if plain || t.value == 0 {
			format = 'f'
		}
		ticks[i].label = strconv.FormatFloat(t.value, format, -1, 64)
	}
	return ticks
}

func longest(ticks []tick) (n int) {
	for _, t := range ticks {
		n = max(n, len(t.label))
	}
	return n
}
