package solve

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
)

// Settings say what to solve for, beyond plain least squares. The zero value asks for nothing more.
type Settings struct {
	DropDependent bool    // drop each dependent column, instead of failing
	OffersDrop    bool    // the caller could have asked for DropDependent, so an error may advise it
	Ridge         float64 // the penalty λ on each squared coefficient, or 0
	Bounds        Bounds
	Limits        parallel.Limits

	// KeepReferences makes the penalty λ·Σc² on a factor's own columns, to solve again for a fit that was saved with that.
	KeepReferences bool
}

// constrained reports whether there is a penalty or a bound.
func (s *Settings) constrained() bool { return s.Ridge > 0 || s.Bounds.Given() }

// Demands returns what the settings require of the normal equations.
func (s *Settings) Demands() model.Demands {
	return model.Demands{
		FullRank:     !s.DropDependent && !s.constrained(),
		Uncentred:    s.Ridge > 0,
		DoubleDouble: s.constrained(),
	}
}

// Bounds are the caller's bounds on the coefficients. Either side may be nil.
type Bounds struct{ Lower, Upper []float64 }

// Given reports whether either side has bounds.
func (b Bounds) Given() bool { return b.Lower != nil || b.Upper != nil }

// Fixing returns only those of the bounds that are equal, and so fix a coefficient. Both sides must be given in full.
func (b Bounds) Fixing() (fixing Bounds) {
	for j, value := range b.Lower {
		if value != b.Upper[j] {
			continue
		}
		if !fixing.Given() {
			fixing.Lower, fixing.Upper, _ = Bounds{}.For(len(b.Lower)) // which cannot fail
		}
		fixing.Lower[j], fixing.Upper[j] = value, value
	}
	return fixing
}

// For checks the bounds against n coefficients, and returns copies that have infinities where there are none.
func (b Bounds) For(n int) (lower, upper []float64, err error) {
	fits := func(side []float64) bool { return side == nil || len(side) == n }
	if !fits(b.Lower) || !fits(b.Upper) {
		return nil, nil, fmt.Errorf("%w: Bounds has %d lower and %d upper values for %d coefficients",
			check.ErrShape, len(b.Lower), len(b.Upper), n)
	}
	both := make([]float64, 2*n)
	lower, upper = both[:n:n], both[n:]
	for j := range n {
		lower[j], upper[j] = math.Inf(-1), math.Inf(1)
	}
	copy(lower, b.Lower)
	copy(upper, b.Upper)
	for j := range n {
		if !(lower[j] <= upper[j]) || math.IsInf(lower[j], 1) || math.IsInf(upper[j], -1) {
			return nil, nil, fmt.Errorf(
				"%w: coefficient %d has the bounds %v and %v, and no value lies between them",
				check.ErrDomain, j, lower[j], upper[j])
		}
	}
	return lower, upper, nil
}
