package kernel

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
)

// Moments holds Σw, Σw·a, Σw·b, Σw·a², Σw·a·b and Σw·b², each as Hi + Lo.
// They are all the sums that a straight line with weights needs.
type Moments struct {
	Hi, Lo   [6]float64
	Lightest float64 // the smallest of the weights and 1
}

// Sum fills m, which must be zero, for a = x − shiftX and b = y − shiftY, each rounded, and at most a block of rows.
// Each lane sums what its additions lose, at most uN each, so its error is below that of [Tiles].
func (m *Moments) Sum(x, y, w []float64, shiftX, shiftY float64) {
	whole := len(x) &^ 3
	y, w = y[:len(x)], w[:len(x)]
	m.Lightest = 1
	switch {
	case whole == 0:
	case Vector:
		momentsAsm(m, &x[0], &y[0], &w[0], whole, shiftX, shiftY)
	default:
		momentsGo(m, x[:whole], y[:whole], w[:whole], shiftX, shiftY)
	}
	for i := whole; i < len(x); i++ {
		m.addRow(x[i]-shiftX, y[i]-shiftY, w[i])
		m.Lightest = smaller(m.Lightest, w[i])
	}
}

// momentsGo is the twin of momentsAsm.
func momentsGo(m *Moments, x, y, w []float64, shiftX, shiftY float64) {
	y, w = y[:len(x)], w[:len(x)]
	var byLane [4]Moments
	for i := range x {
		byLane[i&3].addRow(x[i]-shiftX, y[i]-shiftY, w[i])
	}
	byLane[0].merge(&byLane[2])
	byLane[1].merge(&byLane[3])
	byLane[0].merge(&byLane[1])
	m.Hi, m.Lo = byLane[0].Hi, byLane[0].Lo
	for _, weight := range w {
		m.Lightest = smaller(m.Lightest, weight)
	}
}

// addRow adds one row's terms to the six sums.
func (m *Moments) addRow(a, b, w float64) {
	wa, wb := dd.Product(w, a), dd.Product(w, b)
	m.addTerm(0, dd.Of(w))
	m.addTerm(1, wa)
	m.addTerm(2, wb)
	m.addTerm(3, times(wa, a))
	m.addTerm(4, times(wa, b))
	m.addTerm(5, times(wb, b))
}

// addTerm adds a term to sum k.
func (m *Moments) addTerm(k int, term dd.Num) {
	s := dd.Sum(m.Hi[k], term.Hi)
	m.Hi[k], m.Lo[k] = s.Hi, m.Lo[k]+(s.Lo+term.Lo)
}

// merge adds the sums of o to those of m.
func (m *Moments) merge(o *Moments) {
	for k := range m.Hi {
		m.addTerm(k, dd.Num{Hi: o.Hi[k], Lo: o.Lo[k]})
	}
}

// times returns p·v, with parts that may overlap.
func times(p dd.Num, v float64) dd.Num {
	q := dd.Product(p.Hi, v)
	return dd.Num{Hi: q.Hi, Lo: math.FMA(p.Lo, v, q.Lo)}
}
