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

// An unseen splits the classical covariance, to find that share.
type unseen struct {
	whole *inverse // G⁻¹
	part  inverse  // what the unseen noise adds to it
}

// hideUnknown sets to NaN each standard error in u that a sandwich cannot know.
func (f *Fit) hideUnknown(u *uncertainty, watch check.Watch) error {
	x := &f.solution
	classical := new(inverse)
	if err := classical.find(x, nil, watch); err != nil {
		return err
	}
	if f.covariance.df != nil {
		if err := classical.Complete(watch); err != nil {
			return err
		}
		u.classical = classical
	}
	f.hideDegenerate(u, classical)
	if f.covariance.unseen == nil {
		return nil
	}
	u.unseen = &unseen{whole: classical}
	if err := u.unseen.part.find(x, f.covariance.unseen, watch); err != nil {
		return err
	}
	for j := 1; j < x.Y(); j++ {
		if u.unseen.part.Diagonal(j) > cluster.MostUnseen*classical.Diagonal(j) {
			u.stdErr[j-1] = math.NaN()
		}
	}
	return nil
}

// hidesSome reports whether there are estimates whose noise the residuals do not show.
func (u *uncertainty) hidesSome() bool { return u.unseen != nil || u.degenerate != nil }

// hides reports whether the residuals do not show the noise of the fitted value at the working row z.
func (u *uncertainty) hides(z *gram.Vector, work *[]dd.Num) bool {
	if u.isDegenerateAt(z) {
		return true
	}
	v := u.unseen
	return v != nil && v.part.Leverage(z, work).Hi > cluster.MostUnseen*v.whole.Leverage(z, work).Hi
}
