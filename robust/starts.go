package robust

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/order"
	"github.com/lsq/lsq/internal/rows"
)

// This file has the starts of the search for an S-estimate. A start is good if it rests on no outlier. A random subset
// of p rows is good with the chance (1 − ε)ᵖ, if a share ε of the rows is bad. That is 1 in 1,250 for 20 columns
// and 30%. So the other starts are fits to many rows, chosen to leave out outliers that lie together.

// startFromHalves starts from least squares, and from halves of the rows: those nearest to the
// medians, those on either side of some planes, and those nearest to and farthest from some rows.
func (s *sSearch) startFromHalves() {
	const mostColumns, anchors = 50, 6 // empirical
	k := s.sketch
	s.startFromRows(func(int) bool { return true })
	s.startFromLowerHalf(squaredLengths(k.standard))
	s.startFromLowerHalf(squaredLengths(k.x))

	columns := slices.DeleteFunc(slices.Clone(k.standard), isDummy)
	for _, x := range columns[max(0, len(columns)-mostColumns):] {
		s.startFromBothHalves(x)
	}
	for anchor := range anchors {
		row := int((float64(anchor) + 0.5) / anchors * float64(len(k.y)))
		distances := k.distancesFrom(row)
		s.startFromBothHalves(distances)
		s.startFromBothHalves(k.alongLeastNormal(distances, flatness))
	}
	for _, places := range k.alongWidestAxes() {
		s.startFromBothHalves(places)
		s.startFromBothHalves(k.alongLeastNormal(places, flatness))
	}
	s.startFromBothHalves(k.alongLeastNormal(squaredLengths(k.x), skewness))
}

// startFromBothHalves starts from the half of the rows that have the lowest values, and from the other half.
func (s *sSearch) startFromBothHalves(values []float64) {
	median := s.startFromLowerHalf(values)
	s.startFromRows(func(i int) bool { return values[i] >= median })
}

// startFromLowerHalf starts from the half of the rows that have the lowest values, and returns their median.
func (s *sSearch) startFromLowerHalf(values []float64) (median float64) {
	median = order.Nth(slices.Clone(values), (len(values)-1)/2)
	s.startFromRows(func(i int) bool { return values[i] <= median })
	return median
}

// startFromRejectedRows starts from the rows that each of the best minima ignores.
// If such a fit has been drawn to a cluster of outliers, wherever that lies, then the rows that it ignores are good.
func (s *sSearch) startFromRejectedRows() {
	const tried = 3
	for _, c := range s.distinct(s.minima, tried, 1) {
		s.findResiduals(c.coef)
		residuals := slices.Clone(s.residuals)
		for _, scales := range []float64{0.5, 1, sLoss.c} {
			s.startFromRows(func(i int) bool { return math.Abs(residuals[i]) > scales*c.scale })
		}
	}
}

// startFromRows starts from the fit of least squares to some rows, in which far rows have bounded weights.
func (s *sSearch) startFromRows(chosen func(i int) bool) {
	if s.stopped() {
		return
	}
	k := s.sketch
	for i, y := range k.y {
		weight := k.times[i] * k.bounded[i]
		if !chosen(i) {
			weight *= slight / max(1, math.Abs(y))
		}
		s.curvature[i] = weight
		s.scores[i] = weight * y
	}
	coef := make([]float64, len(k.x))
	s.solve(coef) // if it fails, the median of y is still a start
	s.start(coef)
}

// startFromSubsets starts from fits through as many random rows as there are coefficients.
// The numbers are empirical: many rows make a start dear, and leave few minima to be found.
func (s *sSearch) startFromSubsets() {
	const least, most, perColumn, rowsInAll = 40, 500, 60, 50000
	k := s.sketch
	p := len(k.x)
	random := rand.New(rand.NewPCG(1, 2))
	shuffled := rows.Subsample(len(k.y), 1)
	basis := kernel.ByRows(make([]float64, p*p), p)
	for range max(least, min(most, perColumn*p, rowsInAll/len(k.y))) {
		if s.stopped() {
			return
		}
		s.start(k.fitRandomRows(shuffled, basis, random))
	}
}

// fitRandomRows returns a fit through rows that it draws from a list, which it reorders. It passes over a row that
// depends on those that it has, as Koller and Stahel do, so the subset is never singular however rare a level is.
// The matrix is room for an orthonormal basis of the rows.
func (k *sketch) fitRandomRows(list []int, basis kernel.Matrix, random *rand.Rand) []float64 {
	const independent = 1e-12 // the share of a row's squared length that must be left
	p := len(k.x)
	coef := make([]float64, p)
	found := 0
	for drawn := 0; drawn < len(list) && found < p; drawn++ {
		other := drawn + random.IntN(len(list)-drawn)
		list[drawn], list[other] = list[other], list[drawn]
		z := basis.Row(found, p)
		k.row(z, list[drawn])
		miss, square := k.y[list[drawn]]-kernel.Inner(z, coef), kernel.Inner(z, z)
		for j := range found {
			earlier := basis.Row(j, p)
			kernel.AddScaled(z, -kernel.Inner(z, earlier), earlier)
		}
		left := kernel.Inner(z, z)
		if !(left > independent*square) {
			continue
		}
		kernel.AddScaled(coef, miss/left, z)
		length := math.Sqrt(left)
		for j := range z {
			z[j] /= length
		}
		found++
	}
	return coef
}
