package nonlinear

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/trust"
)

// A jacobian holds the model's derivatives, by parameter, and what it has learnt about taking them.
//
// A step that is a fixed share of the parameter fails both for a parameter near
// 0 and for a timestamp. So each parameter has a measured span: the change in it
// over which its derivative changes about as much as it is. With noise ν in the
// values, ε = ν/(‖column‖·span) is the best that a difference of the whole span
// could do, and a formula of order k is best with the step span·ε^(1/(k+1)).
type jacobian struct {
	problem  *problem
	columns  [][]float64
	lengths  []float64 // of the columns
	accuracy []float64 // the estimated relative error of each column
	spans    []float64 // 0 until measured

	noise     float64   // ν: the length of the rounding error in the values
	roughness float64   // noise beyond rounding, as a share of the values, if the model has shown any
	kinkSteps []float64 // nil, or a fixed step for each parameter that sits on a kink, and 0 for the others

	// Scratch memory, which a search borrows between updates.
	one, other []float64 // for each row
	moved      []float64 // for each parameter
}

// The orders of the difference formulas.
const (
	forward = 1 // which uses the spans as they stand
	central = 2 // which measures the spans
	precise = 6
)

func newJacobian(p *problem) jacobian {
	n := p.box.size()
	short := vectors(4, n)
	long := vectors(n+2, len(p.data.y))
	d := jacobian{
		problem:  p,
		columns:  make([][]float64, n),
		lengths:  short(),
		accuracy: short(),
		spans:    short(),
		moved:    short(),
		one:      long(),
		other:    long(),
	}
	for j := range d.columns {
		d.columns[j] = long()
	}
	return d
}

// update takes the derivatives at a point. A column is 0 if the model shows no slope in that parameter.
func (d *jacobian) update(at *point, order int) error {
	size := d.updateNoise(at)
	if gradient := d.problem.gradient; gradient != nil {
		if err := gradient(at.b, d.columns); err != nil {
			return err
		}
	}
	for _, j := range d.problem.box.free {
		if err := d.updateColumn(at, j, order, size); err != nil {
			return err
		}
	}
	return nil
}

// updateNoise sets the noise at a point, and returns the size of the model's values and terms.
func (d *jacobian) updateNoise(at *point) float64 {
	// A model that subtracts has more rounding error than its values show, so its terms count too.
	size := norm(at.f)
	for j, length := range d.lengths {
		size += length * min(math.Abs(at.b[j]), 10*d.spans[j])
	}
	d.noise = max(2*dd.U, d.roughness) * size
	return size
}

// updateColumn takes column j in the cheapest way that works. The model's values and terms have that size.
func (d *jacobian) updateColumn(at *point, j, order int, size float64) error {
	if d.problem.gradient != nil {
		d.problem.data.weigh(d.columns[j], 0)
		d.lengths[j] = norm(d.columns[j])
		d.accuracy[j] = 4 * dd.U
		d.spans[j] = max(size, at.norm) / d.lengths[j]
		if dd.Finite(d.lengths[j]) {
			return nil
		}
	}
	if d.onKink(j) { // take the mean of the slopes on the two sides
		_, _, err := d.probe(at, j, d.kinkSteps[j])
		d.lengths[j] = norm(d.columns[j])
		return err
	}
	if order != central && d.lengths[j] != 0 {
		if ok, err := d.retake(at, j, order); ok || err != nil {
			return err
		}
	}
	return d.measure(at, j, size)
}

func (d *jacobian) onKink(j int) bool { return d.kinkSteps != nil && d.kinkSteps[j] > 0 }

// epsilon returns the ε of parameter j: the noise, as a share of the change in the values over its span.
func (d *jacobian) epsilon(j int) float64 {
	return max(dd.U, min(d.noise/d.lengths[j]/d.spans[j], 1e-3))
}

// smallestStep returns the least step from b that keeps the points of a formula apart.
func smallestStep(b float64) float64 { return max(4*dd.U*math.Abs(b), 1e-300) }

// step returns the best step in parameter j, which is at b, for a formula of the given order.
func (d *jacobian) step(j, order int, b float64) float64 {
	return max(d.spans[j]*math.Pow(d.epsilon(j), 1/float64(order+1))/float64(order), smallestStep(b))
}

// shifted sets out to the values after a change of about h in parameter j.
// It returns the exact change, or 0 if that would leave the bounds.
func (d *jacobian) shifted(at *point, j int, h float64, out []float64) (change float64, err error) {
	b := append(d.moved[:0], at.b...)
	b[j] += h
	if d.problem.box.excludes(j, b[j]) || !dd.Finite(b[j]) {
		return 0, nil
	}
	return b[j] - at.b[j], d.problem.values(b, out)
}

// retake takes column j with its span as it stands, and reports whether that span still holds.
func (d *jacobian) retake(at *point, j, order int) (ok bool, err error) {
	const mostGrowth = 100 // in the length of the column, either way
	h := d.step(j, order, at.b[j])
	if order == precise {
		copy(d.other, d.columns[j])
	}
	if ok, err := d.difference(at, j, order, h); !ok {
		return false, err
	}
	if order == precise { // whose longer steps may cross a kink that the central ones did not
		eachRow(d.problem, subtraction{out: d.other, x: d.other, y: d.columns[j]}, subtraction.run)
		if norm(d.other) > max(1e-7, 1000*d.accuracy[j])*d.lengths[j] {
			return false, nil
		}
	}
	length := norm(d.columns[j])
	if !(length > d.lengths[j]/mostGrowth && length < d.lengths[j]*mostGrowth) {
		return false, nil
	}
	rounding := d.noise / length / h
	truncation := math.Pow(h/d.spans[j], float64(order))
	d.lengths[j] = length
	d.accuracy[j] = float64(order) * max(rounding, truncation)
	return true, nil
}

// difference takes column j by a formula of the given order, and reports whether the bounds left room for that.
// The weights are those of the polynomial through the points, wherever rounding has put them.
func (d *jacobian) difference(at *point, j, order int, h float64) (ok bool, err error) {
	b := at.b[j]
	lower, upper := d.problem.box.lower[j], d.problem.box.upper[j]
	multiples := trust.Central[:order]
	room := float64(order+1) / 2 * h
	if b+room > upper || order > 1 && b-room < lower {
		multiples = trust.OneSided[:order]
		if upper-b < b-lower {
			h = -h
		}
	}
	var offsets, weights [precise]float64
	for k, m := range multiples {
		offsets[k] = (b + m*h) - b
	}
	trust.Weights(weights[:], nil, offsets[:order])
	for k, offset := range offsets[:order] {
		if change, err := d.shifted(at, j, offset, d.one); change == 0 || err != nil {
			return false, err
		}
		term := accumulation{out: d.columns[j], factor: weights[k], x: d.one, y: at.f, first: k == 0}
		eachRow(d.problem, term, accumulation.run)
	}
	return true, nil
}

// probe takes column j from two points about h away: one on each side if it can, or else both on one.
// It returns the lengths of the first and second differences, or NaN if no such points will do.
func (d *jacobian) probe(at *point, j int, h float64) (first, second float64, err error) {
	for _, pair := range [...][2]float64{{h, -h}, {h, 2 * h}, {-h, -2 * h}} {
		s, err := d.shifted(at, j, pair[0], d.one)
		if err != nil {
			return 0, 0, err
		}
		if s == 0 {
			continue
		}
		t, err := d.shifted(at, j, pair[1], d.other)
		if err != nil {
			return 0, 0, err
		}
		if t == 0 || t == s {
			continue
		}
		through := parabola{slope: d.columns[j], at0: at.f, atS: d.one, atT: d.other, s: s, t: t, h: h}
		eachRow(d.problem, through, parabola.run)
		first = norm(d.columns[j]) * h
		second = 2 * norm(d.one) * h
		if dd.Finite(first + second) {
			return first, second, nil
		}
	}
	return math.NaN(), math.NaN(), nil
}

// measure takes column j by central differences, and searches for the step that suits them, which gives the span.
// If no step shows a slope, the column is 0. The model's values and terms have that size.
func (d *jacobian) measure(at *point, j int, size float64) error {
	const (
		mostTries     = 24
		enoughTries   = 20   // after which any step that shows a slope will do
		nearEnough    = 8    // the ratio to the best step within which a step will do
		leap          = 1000 // the factor by which a useless step is changed
		mostRoughness = 1e-4 // a larger second difference, as a share of the values, is not taken for noise
	)
	b := math.Abs(at.b[j])
	h := d.firstStep(j, b)

	// Steps up to tooSmall show nothing, and steps from tooLarge show more bend than slope.
	tooSmall := smallestStep(b) / 2
	tooLarge := min(1e12*max(b, 1), (d.problem.box.upper[j]-d.problem.box.lower[j])/2)
	var last struct{ h, first, second float64 } // the latest probe that showed a slope
	for try := range mostTries {
		if !(h > tooSmall && h < tooLarge) {
			h = max(tooSmall*2, min(math.Sqrt(tooSmall)*math.Sqrt(tooLarge), tooLarge/2))
		}
		first, second, err := d.probe(at, j, h)
		if err != nil {
			return err
		}

		// If a smaller step makes the bend no smaller beside the slope, the bend is noise.
		bendPersists := last.h > h && !(second*last.first < last.second*first)
		if bendPersists && last.second < mostRoughness*size && last.second > d.noise {
			d.noise = last.second
			d.roughness = last.second / size
			h = last.h
			last.h = 0
			continue
		}

		switch {
		case !(second <= max(first/2, 8*d.noise)):
			tooLarge = h
			h /= leap
		case first <= 16*d.noise:
			tooSmall = h
			h *= leap
		default:
			d.lengths[j] = first / h
			d.spans[j] = h * min(first/max(second-4*d.noise, 0), max(size, at.norm)/first)
			d.accuracy[j] = d.noise/first + (h/d.spans[j])*(h/d.spans[j])
			best := max(min(d.spans[j]*math.Cbrt(d.epsilon(j)), tooLarge/2), 2*tooSmall)
			if best < nearEnough*h && h < nearEnough*best || try >= enoughTries {
				return nil
			}
			last.h, last.first, last.second = h, first, second
			h = best
		}
		if tooLarge < 4*tooSmall {
			break
		}
	}
	clear(d.columns[j])
	d.lengths[j] = 0
	d.spans[j] = 0
	d.accuracy[j] = 0
	return nil
}

// firstStep returns the central step with which to begin measuring parameter j, whose magnitude is b.
func (d *jacobian) firstStep(j int, b float64) float64 {
	const usualShare = 1e-5 // about the cube root of the rounding error
	switch {
	case d.lengths[j] > 0 && d.spans[j] > 0:
		return d.spans[j] * math.Cbrt(d.epsilon(j))
	case b == 0:
		return usualShare
	}
	return usualShare * b
}
