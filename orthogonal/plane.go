package orthogonal

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/report"
)

// A Plane is the centre and the principal axes of some points. It never changes, is safe for concurrent use, and keeps
// none of the caller's data. The methods of a nil or zero Plane return nil, 0 points, or NaN.
type Plane struct {
	centre         []dd.Num
	axes           [][]float64
	spreads        []float64
	hasNormal      bool
	count, missing float64
}

// noPlane stands in for a nil Plane.
var noPlane = new(Plane)

func (p *Plane) orNone() *Plane {
	if p == nil {
		return noPlane
	}
	return p
}

// Centre returns the weighted mean of the points, which lies on the plane and on the best line.
func (p *Plane) Centre() (centre []float64) {
	for _, v := range p.orNone().centre {
		centre = append(centre, v.Hi)
	}
	return centre
}

// Normal returns the unit vector that is perpendicular to the plane, which is the last of the Axes.
// Its largest component is positive.
func (p *Plane) Normal() []float64 {
	p = p.orNone()
	switch {
	case p.count == 0:
		return nil
	case !p.hasNormal:
		return infer.NaNs(len(p.centre))
	}
	return slices.Clone(p.axes[len(p.axes)-1])
}

// Distance returns the distance from the plane to a point, which is positive on the side to which the Normal points.
// It is NaN if the point has the wrong number of coordinates.
func (p *Plane) Distance(point []float64) float64 {
	p = p.orNone()
	if !p.hasNormal || len(point) != len(p.centre) {
		return math.NaN()
	}
	var sum dd.Num
	for j, v := range p.axes[len(p.axes)-1] {
		sum = sum.Add(p.centre[j].Neg().Plus(point[j]).Times(v))
	}
	return sum.Hi
}

// Axes returns the principal axes as unit vectors, and the spread of the points along each, from the largest to the
// smallest. The first axis is the direction of the best line, and the last is the Normal.
//
// A spread is a standard deviation: for n points at the distances t along the axis, it is √(Σw·t²/Σw · n/(n − 1)).
// The largest component of each axis is positive, or the first of those that tie, so the axes may be left-handed.
// Axes whose spreads are equal are any that span their space.
func (p *Plane) Axes() (axes [][]float64, spreads []float64) {
	p = p.orNone()
	for _, axis := range p.axes {
		axes = append(axes, slices.Clone(axis))
	}
	return axes, slices.Clone(p.spreads)
}

// N returns the number of observations that the fit used, as [lsq.Result.N] does.
func (p *Plane) N() int { return infer.Score{Count: p.orNone().count}.N() }

// String returns a table of the centre and the axes, with the spread along each.
func (p Plane) String() string {
	if p.count == 0 {
		return infer.NoFit
	}
	table := [][]string{append([]string{"", "spread"}, p.names("x")...), {"centre", ""}}
	for _, v := range p.centre {
		table[1] = append(table[1], fmt.Sprintf("%.10g", v.Hi)) // which keeps the millimetres of a map's coordinates
	}
	for k, axis := range p.axes {
		row := []string{fmt.Sprint("axis ", k+1), report.Number(p.spreads[k])}
		for _, v := range axis {
			row = append(row, report.Number(v))
		}
		table = append(table, row)
	}
	normal := "the last axis is the plane's normal"
	if !p.hasNormal {
		normal = "they fix no plane, and the first axis is their line"
	}
	summary := fmt.Sprintf("%s%d points: %s", report.Table(table, 2), p.N(), normal)
	if p.missing > 0 {
		summary += "\n" + infer.MissingLine(p.missing)
	}
	return summary
}

// names returns a name for each coordinate: the prefix, and its number from 1.
func (p *Plane) names(prefix string) (names []string) {
	for j := range p.centre {
		names = append(names, fmt.Sprint(prefix, j+1))
	}
	return names
}
