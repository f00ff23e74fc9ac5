package infer

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// Diagnostics has the fields of lsq.Diagnostics, which documents them.
type Diagnostics struct {
	Fitted       []float64
	Residuals    []float64
	Leverage     []float64
	Standardized []float64
	Studentized  []float64
	Cook         []float64
	LeaveOneOut  []float64
	PRESS        float64
	DurbinWatson float64
	VIF          []float64
	HC           [4][]float64
}

// newDiagnostics returns diagnostics with room for each row of s, and NaN for any row that the fit x left out.
func newDiagnostics(x *solve.Solution, s *rows.Sample) *Diagnostics {
	everyRowCounts := x.Sums.Count == float64(s.Len()) && s.Choice().Weighting != rows.ByCounts
	newList := func() []float64 {
		if everyRowCounts {
			return make([]float64, s.Len())
		}
		return NaNs(s.Len())
	}
	return &Diagnostics{
		Fitted:       newList(),
		Residuals:    newList(),
		Leverage:     newList(),
		Standardized: newList(),
		Studentized:  newList(),
		Cook:         newList(),
		LeaveOneOut:  newList(),
	}
}

// Diagnose returns the diagnostics of the fit's own rows. It opens a sample with the caller's choice and
// limits, and calls take to put the rows into it.
func (f *Fit) Diagnose(
	choice *rows.Choice, limits parallel.Limits, take func(*rows.Sample, *model.Model) error,
) (*Diagnostics, error) {
	if f == None {
		return nil, check.ErrNoFit
	}
	s := f.open(*choice, limits)
	defer s.Close()
	if err := take(s, f.solution.Model); err != nil {
		return nil, err
	}
	var d *Diagnostics
	err := f.plain().WithEnoughPrecision(s, func(fit *Fit) (err error) {
		d, err = fit.diagnose(s, &f.solution)
		return err
	})
	return d, err
}

// diagnose examines the rows of the sample, which must be those that gave the original solution.
func (f *Fit) diagnose(s *rows.Sample, original *solve.Solution) (*Diagnostics, error) {
	x := &f.solution
	d := newDiagnostics(x, s)
	s.UseFit(&x.Basis, x.Offsets)
	e, err := f.examineAll(s, d)
	if err != nil {
		return nil, err
	}

	sameCount := e.count == original.Sums.Count
	sameScale := (s.Choice().Weighting == rows.BySigmas) == original.KnownScale
	squares := e.squares.Ldexp(2 * (x.Unit() - original.Unit()))
	if !sameCount || !sameScale || !isRSS(squares, original) {
		return nil, fmt.Errorf("%w: these rows and weights are not the ones that were fitted", check.ErrShape)
	}

	d.PRESS = dd.Ldexp(e.press.Hi, 2*x.Unit())
	d.DurbinWatson = e.jumps.Hi / x.RSS.Hi
	if x.RSS.Hi == 0 {
		d.DurbinWatson = math.NaN()
	}
	d.VIF = f.varianceInflation()
	d.HC = e.sandwichStdErrs()
	if x.Ridge() > 0 || x.Unresolved {
		// Such a fit has no standard errors. It is still linear in y, so its leverages hold.
		for _, list := range [][]float64{d.Studentized, d.VIF, d.HC[0], d.HC[1], d.HC[2], d.HC[3]} {
			copy(list, NaNs(len(list)))
		}
	}
	return d, nil
}

// isRSS reports whether a sum of squared residuals is the solution's, up to the rounding of its terms.
func isRSS(squares dd.Num, x *solve.Solution) bool {
	// Both tolerances are empirical.
	const (
		ofRSS  = 1e-9  // the squares are summed in float64
		ofSize = 1e-22 // a nearly perfect fit has an RSS that is mostly the rounding error of the sums
	)
	size := x.Sums.Square(x.Y()) + dd.Dot(x.Gamma, x.Gamma).Hi*x.Sums.Weight()
	return math.Abs(squares.Sub(x.RSS).Hi) <= ofRSS*x.RSS.Hi+ofSize*size
}

// varianceInflation returns each column's variance inflation factor: its diagonal entry of (MᵀM)⁻¹ times its
// own sum of squares, which is centred if there is a constant.
func (f *Fit) varianceInflation() (vif []float64) {
	x := &f.solution
	var plain model.Equations
	plain.Set(x.Whole())
	plain.SetOrigins(nil)
	for j := 1; j < x.Y(); j++ {
		v := math.NaN()
		if c := f.uncertainty().inverse.Diagonal(j); c != 0 && (j != x.Constant || x.HasImpliedConstant()) {
			squares := plain.Sums.Uncentred(j)
			if x.Constants() != 0 {
				squares = plain.Sums.Centred(j)
			}
			v = dd.Ldexp(c*squares, 2*(model.Headroom+x.Exp(j)+plain.Sums.Axes[j].Exp-x.YAxis().Exp))
		}
		vif = append(vif, v)
	}
	return vif
}
