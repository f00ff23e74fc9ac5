package lasso

import (
	"errors"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/root"
)

// The path begins with a grid of penalties that fall by equal factors, from one that leaves nothing of the coefficients.
// It is then extended for as long as a smaller penalty may do better.
const (
	gridPoints = 100
	gridFall   = 1e-4 // the last penalty over the first, for the lasso
	wideFall   = 1e-2 // the same, where the columns can fit every row

	extensionPoints = 20
	extensionFall   = 1e-2
	mostExtensions  = 12 // by when a penalty is lost in the errors of the sums
)

// followGrid follows the path until it has passed the best penalty.
func (v *validation) followGrid() error {
	var floor float64
	findFloor := func() (err error) {
		floor, err = v.leastMeanSquare()
		return err
	}
	if err := v.extend(v.firstGrid(), findFloor); err != nil {
		return err
	}
	for range mostExtensions {
		last := v.penalties[len(v.penalties)-1]
		if last*extensionFall < leastPenalty || !v.mayImprove(floor) {
			break
		}
		err := v.extend(root.Geometric(last, last*extensionFall, extensionPoints+1)[1:])
		if errors.Is(err, lsq.ErrSingular) { // the sums cannot prove a fit at so small a penalty, so the path ends
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// leastPenalty is the least normal float64. Smaller penalties would run together.
const leastPenalty = 0x1p-1022

// firstGrid returns the penalties with which the path begins. It is just 0 if no column has anything to explain.
//
// The absolute penalty acts from the value that makes every coefficient 0. The squared one acts where it is near the
// eigenvalues of the columns' correlations, whatever the units of y. Their mean is 1, and their sum bounds them.
func (v *validation) firstGrid() []float64 {
	const overwhelming = 1000 // times the largest eigenvalue, at which a ridge leaves 0.1% of any coefficient

	rows, mix := v.all.rows, v.all.mix
	emptying := rows.emptyingPenalty()
	if emptying*gridFall < leastPenalty {
		return []float64{emptying}
	}
	emptying = min(emptying/mix, math.MaxFloat64)
	trace := 0.0
	for _, w := range rows.weights[:rows.y()] {
		if w.Hi != 0 {
			trace += 1 / (w.Hi * w.Hi)
		}
	}
	fall := gridFall
	if v.interpolates() {
		fall = wideFall
	}
	first := min(emptying, overwhelming*trace/(1-mix))
	last := fall * min(emptying, 1/(1-mix))
	if mix == 0 || first == emptying {
		return root.Geometric(first, last, gridPoints)
	}
	return slices.Insert(root.Geometric(first, last, gridPoints-1), 0, emptying)
}

// interpolates reports whether there are enough columns to fit every row.
func (v *validation) interpolates() bool { return v.basis.Sums.Count <= float64(v.basis.Model.Width()) }

// leastMeanSquare returns the mean squared residual of all the rows without a penalty.
// With more columns than rows that is slow to find, and it returns 0.
func (v *validation) leastMeanSquare() (float64, error) {
	if v.interpolates() {
		return 0, nil
	}
	t := newTrack(v.all.rows, v.all.mix, v.limits.Watch)
	gamma, err := t.solve(0)
	if err != nil {
		return 0, err
	}
	return t.meanSquare(gamma), nil
}

// mayImprove reports whether a smaller penalty than the last may have a lower error than the best so far. That is so
// if the error is falling fast enough to pass the best soon. It is also so if enough of y is left that the columns could
// explain, as nearly equal columns do only at a tiny penalty. floor is the mean squared residual without a penalty.
func (v *validation) mayImprove(floor float64) bool {
	const (
		negligible = 1e-5  // share of the error, whose gain is not worth a longer path
		exact      = 1e-24 // an error below which the sums say nothing, as y's mean square is about 1
		lookBack   = 10    // places in the path, over which a gain is measured
		margin     = 2     // held-out rows may gain more than fitted ones do; this is empirical
	)
	last, least := len(v.errors)-1, v.errors[v.best()]
	if last < lookBack || least < exact {
		return false
	}
	beatsBest := func(gain float64) bool { return v.errors[last]-gain < (1-negligible)*least }
	if beatsBest(float64(lookBack * (v.errors[last-1] - v.errors[last]))) {
		return true
	}
	left := v.all.meanSquare(v.gammas[last])
	unexplained := left - floor
	if v.interpolates() { // the floor may not be 0, as rows can repeat, so go by the latest gain
		unexplained = min(left, v.all.meanSquare(v.gammas[last-lookBack])-left)
	}
	return beatsBest(float64(margin * unexplained))
}
