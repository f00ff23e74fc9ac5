package robust

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/kernel"
)

// This file gives each row of a sketch a value, in ways that tend to put a cluster of outliers at one end.

// distancesFrom returns the squared Mahalanobis distance of each row from one of them.
func (k *sketch) distancesFrom(row int) []float64 {
	squares := make([]float64, len(k.y))
	for _, x := range k.x {
		for i, v := range x {
			squares[i] += float64((v - x[row]) * (v - x[row]))
		}
	}
	return squares
}

// alongWidestAxes returns the place of each row along each of the first few principal axes of the standard
// columns. A far cluster makes an axis of its own. They are found roughly, by the power method from a row each.
func (k *sketch) alongWidestAxes() (axes [][]float64) {
	const most, steps = 4, 6 // empirical
	bounded := boundedWeights(k.standard)
	pulls := make([]float64, len(k.y))
	for axis := range min(most, len(k.standard)) {
		places := make([]float64, len(k.y))
		places[axis*len(places)/most] = 1
		for range steps {
			project(places, k.standard, bounded, pulls)
			for _, earlier := range axes {
				kernel.Times(pulls, earlier, bounded)
				kernel.AddScaled(places, -kernel.Inner(pulls, places)/cmp.Or(kernel.Inner(pulls, earlier), 1), earlier)
			}
			toUnitVariance(places, bounded)
		}
		axes = append(axes, places)
	}
	return axes
}

// A contrast is a function g, with its derivative. The mean of its integral measures how far some values are from normal.
type contrast func(u float64) (g, slope float64)

// skewness is the contrast that shows a small cluster, and flatness the one that shows a cluster of nearly half the rows.
func skewness(u float64) (g, slope float64) { return u * u, 2 * u }

func flatness(u float64) (g, slope float64) {
	inverse := 1 / (1 + float64(u*u))
	return u * inverse, inverse * (2*inverse - 1)
}

// alongLeastNormal returns the place of each row along a direction in which the rows are far from normal. That shows a
// cluster that lies across correlated columns, and is far out in none. It is Hyvärinen's FastICA, from some values.
func (k *sketch) alongLeastNormal(from []float64, measure contrast) []float64 {
	const steps = 8 // empirical
	places, pulls := slices.Clone(from), make([]float64, len(from))
	project(places, k.x, k.bounded, pulls)
	toUnitVariance(places, k.bounded)
	for range steps {
		meanSlope := 0.0
		for i, u := range places {
			g, slope := measure(u)
			pulls[i] = g
			meanSlope += slope / float64(len(places))
		}
		kernel.AddScaled(pulls, -meanSlope, places)
		copy(places, pulls)
		project(places, k.x, k.bounded, pulls)
		toUnitVariance(places, k.bounded)
	}
	return places
}

// project replaces some values with the sum of the columns, each times its weighted product with those values.
func project(values []float64, columns [][]float64, weights, room []float64) {
	kernel.Times(room, values, weights)
	clear(values)
	for _, x := range columns {
		kernel.AddScaled(values, kernel.Inner(x, room), x)
	}
}

// toUnitVariance shifts and scales some values to a weighted mean of 0 and a weighted variance of 1.
func toUnitVariance(values, weights []float64) {
	total := 0.0
	for _, w := range weights {
		total += w
	}
	mean := kernel.Inner(values, weights) / total
	squares := 0.0
	for i, v := range values {
		squares += float64(weights[i] * (v - mean) * (v - mean))
	}
	perDeviation := 1 / cmp.Or(math.Sqrt(squares/total), 1)
	for i, v := range values {
		values[i] = (v - mean) * perDeviation
	}
}
