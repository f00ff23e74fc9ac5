package nonlinear

import (
	"math"

	"github.com/lsq/lsq/internal/trust"

	"github.com/lsq/lsq/internal/dd"
)

// A jacobian holds the model's derivatives, by parameter, and what it has learnt about taking them.
//
// A step that is a fixed share of the parameter fails both for a parameter near
// 0 and for a timestamp. So each parameter has a measured span: the change in it
// over which its derivative changes about as much as it is. With noise ν in the
// values, ε = ν/(‖column‖·span) is the best that a difference of the whole span
// could do, and a formula of order k is best with the step span·ε^(1/(k+1)).
type jacobian struct {
	*problem
	columns [][]float64
	lengths []float64
	errors  []float64 // relative, estimated
	spans   []float64 // 0 until measured
	noise   float64   // ν: the length of the rounding in the values
	rough   float64   // more noise than that, as a share of the values, if the model has shown it
	kinks   []float64 // if it is not nil, a fixed step for each parameter that sits on a kink, and otherwise 0

	one, other []float64 // scratch, for each row
	moved      []float64 // and for each parameter
}

// The orders of the differences.
const (
	forward = 1 // with the spans as they stand
	central = 2 // which measures the spans
	precise = 6
)

func newJacobian(p *problem) *jacobian {
	n := len(p.lower)
	short, long := vectors(4, n), vectors(n+2, len(p.y))
	d := &jacobian{problem: p, columns: make([][]float64, n), lengths: short(), errors: short(), spans: short(), moved: short(), one: long(), other: long()}
	for j := range d.columns {
		d.columns[j] = long()
	}
	return d
}

// update takes the derivatives at a point. A column is 0 if the model shows no slope in that parameter.
func (d *jacobian) update(at *point, order int) {
	// A model that subtracts has more rounding than its values show, so its terms count too.
	size := norm(at.f)
	for j, length := range d.lengths {
		size += length * min(math.Abs(at.b[j]), 10*d.spans[j])
	}
	d.noise = max(2*dd.U, d.rough) * size
	if d.gradient != nil {
		d.gradient(at.b, d.columns)
	}
	for _, j := range d.free {
		if d.gradient != nil {
			d.weigh(d.columns[j])
			d.lengths[j], d.errors[j] = norm(d.columns[j]), 4*dd.U
			d.spans[j] = max(size, at.norm) / d.lengths[j]
			if dd.Finite(d.lengths[j]) {
				continue
			}
		}
		if d.kinks != nil && d.kinks[j] > 0 { // the mean of the slopes on the two sides
			d.probe(at, j, d.kinks[j])
			d.lengths[j] = norm(d.columns[j])
			continue
		}
		if order == central || d.lengths[j] == 0 || !d.retake(at, j, order) {
			d.measure(at, j, size)
		}
	}
}

// share is ε for parameter j.
func (d *jacobian) share(j int) float64 {
	return max(dd.U, min(d.noise/d.lengths[j]/d.spans[j], 1e-3))
}

// sample puts the values into out, for a change of about h in parameter j.
// It returns the exact change, or 0 if that leaves the bounds.
func (d *jacobian) sample(at *point, j int, h float64, out []float64) float64 {
	b := append(d.moved[:0], at.b...)
	b[j] += h
	if !(b[j] >= d.lower[j] && b[j] <= d.upper[j] && dd.Finite(b[j])) {
		return 0
	}
	d.model(b, out)
	return b[j] - at.b[j]
}

// smallestStep keeps the points of a formula apart.
func smallestStep(b float64) float64 { return max(4*dd.U*math.Abs(b), 1e-300) }

// step is the best step in parameter j, which is at b, for a formula of the given order.
func (d *jacobian) step(j, order int, b float64) float64 {
	return max(d.spans[j]*math.Pow(d.share(j), 1/float64(order+1))/float64(order), smallestStep(b))
}

// retake takes column j with its span as it stands, and reports whether that still holds.
func (d *jacobian) retake(at *point, j, order int) bool {
	h := d.step(j, order, at.b[j])
	if order == precise {
		copy(d.other, d.columns[j])
	}
	if !d.difference(at, j, order, h) {
		return false
	}
	if order == precise { // whose longer steps may cross a kink that the central ones did not
		d.addDifference(d.other, -1, d.columns[j], nil, false)
		if norm(d.other) > max(1e-7, 1000*d.errors[j])*d.lengths[j] {
			return false
		}
	}
	length := norm(d.columns[j])
	if !(length > d.lengths[j]/100 && length < d.lengths[j]*100) {
		return false
	}
	d.lengths[j], d.errors[j] = length, float64(order)*max(d.noise/length/h, math.Pow(h/d.spans[j], float64(order)))
	return true
}

// difference takes column j by a formula of the given order, unless the bounds leave no room.
// The weights are those of the polynomial through the points, wherever rounding has put them.
func (d *jacobian) difference(at *point, j, order int, h float64) bool {
	b := at.b[j]
	multiples := trust.Central[:order]
	if room := float64(order+1) / 2 * h; b+room > d.upper[j] || order > 1 && b-room < d.lower[j] {
		multiples = trust.OneSided[:order]
		if d.upper[j]-b < b-d.lower[j] {
			h = -h
		}
	}
	offsets, weights := make([]float64, precise)[:order], make([]float64, precise)
	for k, m := range multiples {
		offsets[k] = (b + m*h) - b
	}
	trust.Weights(weights, nil, offsets)
	for k, offset := range offsets {
		if d.sample(at, j, offset, d.one) == 0 {
			return false
		}
		d.addDifference(d.columns[j], weights[k], d.one, at.f, k == 0)
	}
	return true
}

// probe takes column j from two points about h away, and returns the lengths of the first and second differences.
func (d *jacobian) probe(at *point, j int, h float64) (first, second float64) {
	for _, pair := range [...][2]float64{{h, -h}, {h, 2 * h}, {-h, -2 * h}} {
		s := d.sample(at, j, pair[0], d.one)
		if s == 0 {
			continue
		}
		t := d.sample(at, j, pair[1], d.other)
		if t == 0 || t == s {
			continue
		}
		// The parabola through the three points is f + slope·x + bend·x².
		d.each(loop{1 / s, 1 / t, h / (s - t), s / h, at.f, d.one, d.other, d.columns[j], false}, func(v loop) {
			perS, perT, perGap, part, one, other, column := v.a, v.b, v.c, v.d, v.y, v.z, v.out
			for i, f := range v.x {
				toS, toT := (one[i]-f)*perS, (other[i]-f)*perT
				one[i] = (toS - toT) * perGap // bend·h
				column[i] = toS - one[i]*part
			}
		})
		first, second = norm(d.columns[j])*h, 2*norm(d.one)*h
		if dd.Finite(first + second) {
			return first, second
		}
	}
	return math.NaN(), math.NaN()
}

// measure takes column j by central differences, and searches for the step that suits them.
func (d *jacobian) measure(at *point, j int, size float64) {
	b := math.Abs(at.b[j])
	h := 1e-5 * b
	if d.lengths[j] > 0 && d.spans[j] > 0 {
		h = d.spans[j] * math.Cbrt(d.share(j))
	} else if b == 0 {
		h = 1e-5
	}
	// Steps up to tooSmall show nothing, and steps from tooLarge show more bend than slope.
	tooSmall, tooLarge := smallestStep(b)/2, min(1e12*max(b, 1), (d.upper[j]-d.lower[j])/2)
	var last struct{ h, first, second float64 }
	for try := range 24 {
		if !(h > tooSmall && h < tooLarge) {
			h = max(tooSmall*2, min(math.Sqrt(tooSmall)*math.Sqrt(tooLarge), tooLarge/2))
		}
		first, second := d.probe(at, j, h)
		if last.h > h && !(second*last.first < last.second*first) && last.second < 1e-4*size && last.second > d.noise {
			// A smaller step made the bend no smaller beside the slope, so the bend is noise.
			d.noise, d.rough, h, last.h = last.second, last.second/size, last.h, 0
			continue
		}
		switch {
		case !(second <= max(first/2, 8*d.noise)):
			tooLarge, h = h, h/1000
		case first <= 16*d.noise:
			tooSmall, h = h, h*1000
		default:
			d.lengths[j] = first / h
			d.spans[j] = h * min(first/max(second-4*d.noise, 0), max(size, at.norm)/first)
			d.errors[j] = d.noise/first + (h/d.spans[j])*(h/d.spans[j])
			best := max(min(d.spans[j]*math.Cbrt(d.share(j)), tooLarge/2), 2*tooSmall)
			if best < 8*h && h < 8*best || try >= 20 {
				return
			}
			last.h, last.first, last.second, h = h, first, second, best
		}
		if tooLarge < 4*tooSmall {
			break
		}
	}
	clear(d.columns[j])
	d.lengths[j], d.spans[j], d.errors[j] = 0, 0, 0
}
