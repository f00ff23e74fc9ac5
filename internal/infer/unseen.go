package infer

import (
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/cluster"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// A sandwich goes by the residuals, and they cannot see noise that the fit follows exactly, such as that of the only
// treated cluster. An estimate has no standard error if any real share of its variance comes from such noise.

// hideUnknown finds the part of G⁻¹ that such noise adds, and sets to NaN each standard error in u that rests on it.
func (f *Fit) hideUnknown(u *uncertainty, watch check.Watch) error {
	// A smaller share of the classical variance is what rounding leaves of a variance of 0. It is empirical.
	const cancelledVariance = 1e-22

	x := &f.solution
	u.classical = new(inverse)
	if err := u.classical.find(x, nil, watch); err != nil {
		return err
	}
	if err := u.classical.Complete(watch); err != nil {
		return err
	}
	if err := f.findUnseen(u, watch); err != nil {
		return err
	}
	for j := 1; j < x.Y(); j++ {
		whole := u.classical.Diagonal(j)
		cancelled := u.inverse.Diagonal(j) < cancelledVariance*whole*x.RSS.Hi/x.Sums.Count
		if cancelled || u.hidesSome() && u.unseen.Diagonal(j) > cluster.MostUnseen*whole {
			u.stdErr[j-1] = math.NaN()
		}
	}
	return nil
}

// findUnseen sets u.unseen, if the design hides any noise or the meat is degenerate.
func (f *Fit) findUnseen(u *uncertainty, watch check.Watch) error {
	x, sums := &f.solution, f.covariance.unseen
	degenerate := findDegenerate(x, f.covariance.meat)
	if sums == nil {
		if degenerate == nil {
			return nil
		}
		sums = make([]dd.Num, gram.Triangle(x.Y()))
	}
	u.unseen = new(inverse)
	if err := u.unseen.find(x, sums, watch); err != nil {
		return err
	}
	u.unseen.AddOuter(x, degenerate)
	return nil
}

// hidesSome reports whether there are estimates whose noise the residuals do not show.
func (u *uncertainty) hidesSome() bool { return u.unseen != nil }

// hides reports whether the residuals do not show the noise of the fitted value at the working row z.
func (u *uncertainty) hides(z *gram.Vector, work *[]dd.Num) bool {
	return u.hidesSome() && u.unseen.Leverage(z, work).Hi > cluster.MostUnseen*u.classical.Leverage(z, work).Hi
}
