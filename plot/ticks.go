package plot

import (
	"math"
	"strconv"
)

// A tick is a labelled value on an axis.
type tick struct {
	value float64
	label string
}

// ticks returns at most count round values of an axis of numbers.
func (a *axis) ticks(count int) []tick {
	switch {
	case a.hasZero:
		clearOfBreak := a.breakAt * math.Sqrt(a.breakAt/a.zeroAt)
		positive := axis{log: true, least: clearOfBreak, most: a.most}
		return append([]tick{{0, "0"}}, positive.ticks(count-1)...)
	case a.log && a.most/a.least > 6: // a shorter one would have too few of the values 1, 2 and 5
		return a.logTicks(count)
	}
	return a.linearTicks(count)
}

// linearTicks returns the multiples of the least step that gives at most count, among 1, 2 and 5 times a power of ten.
func (a *axis) linearTicks(count int) []tick {
	for exp := int(math.Floor(math.Log10(a.most/4-a.least/4))) - 1; ; exp++ {
		for _, digit := range []int64{1, 2, 5} {
			step := decimal(digit, exp)
			first, last := math.Ceil(a.least/step), math.Floor(a.most/step)
			if last-first >= float64(count) {
				continue
			}
			var values []float64
			for k := int64(first); k <= int64(last); k++ {
				values = append(values, decimal(k*digit, exp))
			}
			plain := exp > -6 && exp < 7 && max(-a.least, a.most) < 1e15
			return labelled(values, plain)
		}
	}
}

// logTicks returns 1, 2 and 5 in each decade if there is room, and otherwise the powers of ten at some stride.
func (a *axis) logTicks(count int) []tick {
	const withinDecades = 0
	first := int(math.Floor(math.Log2(a.least) / math.Log2(10)))
	last := int(math.Ceil(math.Log2(a.most) / math.Log2(10)))
	for _, stride := range []int{withinDecades, 1, 2, 5, 10, 20, 50, 100, 200, 500} {
		var values []float64
		for exp := first; exp <= last; exp++ {
			for _, digit := range []int64{1, 2, 5} {
				wanted := stride == withinDecades || digit == 1 && exp%stride == 0
				if v := decimal(digit, exp); wanted && a.least <= v && v <= a.most {
					values = append(values, v)
				}
			}
		}
		if len(values) <= count {
			return labelled(values, first > -6 && last < 8)
		}
	}
	return nil
}

// decimal returns digits·10^exp. Parsing makes it the float64 that prints as just that.
func decimal(digits int64, exp int) float64 {
	v, _ := strconv.ParseFloat(strconv.FormatInt(digits, 10)+"e"+strconv.Itoa(exp), 64)
	return v
}

// labelled returns a tick for each value. The labels have exponents unless they are to be plain.
func labelled(values []float64, plain bool) (ticks []tick) {
	for _, v := range values {
		format := byte('e')
		if plain || v == 0 {
			format = 'f'
		}
		ticks = append(ticks, tick{v, strconv.FormatFloat(v, format, -1, 64)})
	}
	return ticks
}

// longestLabel returns the number of characters in the longest label.
func longestLabel(ticks []tick) (n int) {
	for _, t := range ticks {
		n = max(n, len(t.label))
	}
	return n
}
