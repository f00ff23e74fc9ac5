package orthogonal

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/eigen"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
)

// FitPlane finds the plane with the least sum of squared perpendicular distances to the points. They may have any
// number of coordinates, all in one unit: the plane of points in two dimensions is a line, which may be vertical.
// It also takes [lsq.Weights] and [lsq.Counts].
//
// If the points fix no plane, the error is [lsq.ErrSingular]. That is so if they are too few, if they lie on a line
// but for their rounding, or if they are equally thin in two directions, as the corners of a cube are.
func FitPlane(points [][]float64, opts ...Option) (*Plane, error) {
	s, err := findShape(points, opts, "FitPlane")
	if err != nil {
		return nil, err
	}
	if s.plane.hasNormal {
		return s.plane, nil
	}
	err = s.refusal("plane", len(s.plane.centre), "thin")
	if s.hasLine {
		return nil, fmt.Errorf("%w; for the best line, use FitAxes", err)
	}
	return nil, err
}

// FitAxes is [FitPlane] for points that need only fix a line, such as those of a straight track. The best line goes
// through the Centre, along the first of the Axes. If the points fix no plane, the Normal and every Distance are NaN.
// If they are equally long in two directions, they fix no line, and the error is [lsq.ErrSingular].
func FitAxes(points [][]float64, opts ...Option) (*Plane, error) {
	s, err := findShape(points, opts, "FitAxes")
	if err != nil {
		return nil, err
	}
	if !s.hasLine {
		return nil, s.refusal("line", 2, "long")
	}
	return s.plane, nil
}

// A shape is the principal axes of some points, which may fix a plane, a line, both or neither.
type shape struct {
	plane   *Plane
	hasLine bool
}

// refusal returns the error for points that do not fix a figure, which needs at least so many of them.
// If they are enough, and differ, they have the same extent, long or thin, in two directions.
func (s shape) refusal(figure string, needed int, extent string) error {
	err := fmt.Errorf("%w: the points fix no %s", check.ErrSingular, figure)
	switch p := s.plane; {
	case p.count < float64(needed):
		return fmt.Errorf("%w, which needs %d of them, and the data has %v (%w)", err, needed, p.count, check.ErrTooFewRows)
	case p.spreads[0] == 0:
		return fmt.Errorf("%w, as they are all the same", err)
	}
	return fmt.Errorf("%w, as they are equally %s in two directions", err, extent)
}

// findShape returns the shape of the points, on behalf of the named call.
func findShape(points [][]float64, opts []Option, call string) (shape, error) {
	var set option.Set
	if err := set.Parse(opts, option.Reading&^option.Sigmas, call); err != nil {
		return shape{}, err
	}
	sample := rows.Open(&set.Rows, set.Limits)
	defer sample.Close()
	if err := sample.TakeTable(points); err != nil {
		return shape{}, err
	}
	equations, err := sample.Sum(sample.Model())
	if err != nil {
		return shape{}, err
	}
	sums := &equations.Sums
	if err := sample.Model().CheckCount(sums.Count, false); err != nil {
		return shape{}, err
	}

	d := sample.Model().Width()
	scatter, exp := scatterOf(sums, d)
	pairs, err := eigen.Graded(scatter, d, set.Limits.Watch)
	if err != nil {
		return shape{}, err
	}
	p := &Plane{
		centre:  make([]dd.Num, d),
		axes:    make([][]float64, d),
		spreads: make([]float64, d),
		count:   sums.Count,
		missing: equations.Missing,
	}
	divisor := sums.Weight() * (max(sums.Count-1, 1) / sums.Count)
	for k, pair := range pairs {
		p.centre[k] = sums.Centre(k + 1)
		p.axes[k] = orient(pair.Vector)
		p.spreads[k] = dd.Ldexp(math.Sqrt(pair.Value/divisor), exp)
	}
	if !dd.Finite(p.spreads[0]) {
		return shape{}, fmt.Errorf("%w: the spread of the points is beyond the range of float64", check.ErrNotFinite)
	}
	p.hasNormal = d == 1 || p.count >= float64(d) && p.differs(d-2, sums)
	return shape{plane: p, hasLine: d == 1 || p.differs(0, sums)}, nil
}

// scatterOf returns the sums of the products of d coordinates about their means, by rows, with 2^exp as the unit of
// length. That is about the largest spread, so the sums are in range.
func scatterOf(sums *gram.Sums, d int) (scatter []dd.Num, exp int) {
	exp = -1 << 10
	for j := 1; j <= d; j++ {
		if sums.Centred(j) > 0 {
			exp = max(exp, spreadExp(sums, j))
		}
	}
	scatter = make([]dd.Num, d*d)
	for i := range d {
		for j := range i + 1 {
			v := centredProduct(sums, i+1, j+1, 2*exp)
			scatter[i*d+j], scatter[j*d+i] = v, v
		}
	}
	return scatter, exp
}

// orient turns an axis, in place, so that its largest component is positive, or the first of those that tie.
func orient(axis []float64) []float64 {
	const tie = 1 - 1e-9 // so that rounding does not choose between the components of (1, −1)/√2

	largest := gram.Largest(axis)
	first := slices.IndexFunc(axis, func(v float64) bool { return math.Abs(v) >= tie*largest })
	sign := math.Copysign(1, axis[first])
	for j, v := range axis {
		axis[j] = sign*v + 0 // adding 0 turns −0 into 0
	}
	return axis
}

// differs reports whether the spread along axis k is above that along the next by more than rounding could make it:
// the rounding of the sums, and that which the caller's coordinates have across those two axes.
func (p *Plane) differs(k int, sums *gram.Sums) bool {
	const ofSums = 3e-14 // times the largest spread: the root of the sums' error bound

	var ofCoordinates float64
	for j, centre := range p.centre {
		if sums.Centred(j+1) > 0 { // a constant coordinate is rounded alike in every point
			across := math.Abs(p.axes[k][j]) + math.Abs(p.axes[k+1][j])
			ofCoordinates = max(ofCoordinates, 2*dd.U*math.Abs(centre.Hi)*across)
		}
	}
	return p.spreads[k]-p.spreads[k+1] > ofSums*p.spreads[0]+ofCoordinates
}
