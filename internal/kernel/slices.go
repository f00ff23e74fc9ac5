package kernel

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
)

// The loops in this file work on slices of any length. All but AddMul work in plain float64.

// longest is the most values that one call of the float64 assembly takes.
const longest = 1 << 14

// innerLanes is the number of lanes in the sum of Inner.
const innerLanes = 16

// Inner returns Σ a[i]·b[i], over the length of a.
func Inner(a, b []float64) (sum float64) {
	b = b[:len(a)]
	for len(a) >= innerLanes {
		whole := min(len(a), longest) &^ (innerLanes - 1)
		var part float64
		if Vector {
			innerAsm(&a[0], &b[0], whole, &part)
		} else {
			part = innerGo(a[:whole], b)
		}
		sum += part
		a, b = a[whole:], b[whole:]
	}
	for i, v := range a {
		sum += float64(v * b[i])
	}
	return sum
}

// innerGo is the twin of innerAsm. It takes four of the lanes at a time.
func innerGo(a, b []float64) float64 {
	var sums [innerLanes]float64
	left := grouped(a)
	right := grouped(b)[:len(left)]
	for g := range uint(4) {
		var s0, s1, s2, s3 float64
		for i := g; i < uint(len(left)); i += 4 {
			x, y := &left[i], &right[i]
			s0, s1 = math.FMA(x[0], y[0], s0), math.FMA(x[1], y[1], s1)
			s2, s3 = math.FMA(x[2], y[2], s2), math.FMA(x[3], y[3], s3)
		}
		*(*lanes)(sums[4*g:]) = lanes{s0, s1, s2, s3}
	}
	for i := range granule {
		sums[i] += sums[i+granule]
	}
	return wideTotal((*[granule]float64)(sums[:]))
}

// AddScaled adds m·x[i] to each y[i], with one rounding.
func AddScaled(y []float64, m float64, x []float64) {
	x = x[:len(y)]
	for Vector && len(y) >= granule {
		whole := min(len(y), longest) &^ (granule - 1)
		addScaledAsm(&y[0], &x[0], whole, m)
		y, x = y[whole:], x[whole:]
	}
	for i, v := range x {
		y[i] = math.FMA(m, v, y[i])
	}
}

// Scale multiplies each x[i] by the factor.
func Scale(x []float64, factor float64) {
	for i := range x {
		x[i] *= factor
	}
}

// Times sets each dst[i] to a[i]·b[i].
func Times(dst, a, b []float64) {
	a, b = a[:len(dst)], b[:len(dst)]
	for Vector && len(dst) >= granule {
		whole := min(len(dst), longest) &^ (granule - 1)
		timesAsm(&dst[0], &a[0], &b[0], whole)
		dst, a, b = dst[whole:], a[whole:], b[whole:]
	}
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

// AddMul adds m·x[i] to each y[i] in double-double, as [dd.Num.AddMul] does.
func AddMul(y []dd.Num, m dd.Num, x []dd.Num) {
	x = x[:len(y)]
	done := 0
	if Vector && len(y) >= 4 {
		done = len(y) &^ 3
		addMulAsm(&y[0], &x[0], done, m.Hi, m.Lo)
	}
	for i := done; i < len(y); i++ {
		y[i] = y[i].AddMul(m, x[i])
	}
}
