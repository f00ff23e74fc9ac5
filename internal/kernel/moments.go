package kernel

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
)

// Moments holds Σw, Σw·a, Σw·b, Σw·a², Σw·a·b and Σw·b², each as Hi + Lo: a [Pair] with weights.
type Moments struct {
	Hi, Lo   [6]float64
	Lightest float64 // of the weights and 1
}

// Sum fills m for a = x − shiftX and b = y − shiftY, each rounded, and at most a block of rows.
// Each lane sums what its additions lose, at most uN each, so its error is below that of [Tiles].
func (m *Moments) Sum(x, y, w []float64, shiftX, shiftY float64) {
	whole := len(x) &^ 3
	y, w = y[:len(x)], w[:len(x)]
	if m.Lightest = 1; whole > 0 && Vector {
		momentsAsm(m, &x[0], &y[0], &w[0], whole, shiftX, shiftY)
	} else if whole > 0 {
		var lanes [4]Moments
		for i := range whole {
			lanes[i&3].add(x[i]-shiftX, y[i]-shiftY, w[i])
		}
		lanes[0].absorb(&lanes[2])
		lanes[1].absorb(&lanes[3])
		lanes[0].absorb(&lanes[1])
		m.Hi, m.Lo = lanes[0].Hi, lanes[0].Lo
		for _, v := range w[:whole] {
			m.Lightest = -larger(-m.Lightest, -v)
		}
	}
	for i := whole; i < len(x); i++ {
		m.add(x[i]-shiftX, y[i]-shiftY, w[i])
		m.Lightest = -larger(-m.Lightest, -w[i])
	}
}

func (m *Moments) add(a, b, w float64) {
	wa, wb := dd.Product(w, a), dd.Product(w, b)
	m.plus(0, dd.Of(w))
	m.plus(1, wa)
	m.plus(2, wb)
	m.plus(3, times(wa, a))
	m.plus(4, times(wa, b))
	m.plus(5, times(wb, b))
}

func times(p dd.Num, v float64) dd.Num {
	q := dd.Product(p.Hi, v)
	return dd.Num{Hi: q.Hi, Lo: math.FMA(p.Lo, v, q.Lo)}
}

func (m *Moments) plus(k int, term dd.Num) {
	s := dd.Sum(m.Hi[k], term.Hi)
	m.Hi[k], m.Lo[k] = s.Hi, m.Lo[k]+(s.Lo+term.Lo)
}

func (m *Moments) absorb(o *Moments) {
	for k := range m.Hi {
		m.plus(k, dd.Num{Hi: o.Hi[k], Lo: o.Lo[k]})
	}
}
