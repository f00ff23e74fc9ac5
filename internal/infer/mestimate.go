package infer

import (
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// Psi holds the sums over the rows that the standard errors of an M-estimate need. ψ is half the derivative
// of the loss, in a unit that keeps it about 1.
type Psi struct {
	Loss         float64 // the total loss
	count        float64
	squares      float64 // Σψ²
	slopes       float64 // Σψ′
	slopeSquares float64 // Σψ′²
}

// Add takes the loss, ψ and ψ′ of a row that was seen so many times.
func (p *Psi) Add(loss, psi, slope, times float64) {
	p.Loss += times * loss
	p.count += times
	p.squares += times * psi * psi
	p.slopes += times * slope
	p.slopeSquares += times * slope * slope
}

// Merge adds the sums of some more rows.
func (p *Psi) Merge(o *Psi) {
	p.Loss += o.Loss
	p.count += o.count
	p.squares += o.squares
	p.slopes += o.slopes
	p.slopeSquares += o.slopeSquares
}

// Scale returns the σ that gives Huber's standard errors, for p = rank parameters:
//
//	κ·√(Σψ²/(n − p))/mean(ψ′), where κ = 1 + p·var(ψ′)/(n·mean(ψ′)²)
func (p Psi) Scale(rank int) float64 {
	n, mean := p.count, p.slopes/p.count
	if n == float64(rank) || !(mean > 0) {
		return math.NaN()
	}
	kappa := 1 + float64(rank)*(p.slopeSquares-n*mean*mean)/(n-1)/(n*mean*mean)
	return kappa * math.Sqrt(p.squares/(n-float64(rank))) / mean
}

// LeastSlope is the ψ′ by which a discounted row is weighted, which keeps the equations regular.
const LeastSlope = 1e-12

// Fit returns a fit that has the covariance of the M-estimate, and the scale of that covariance. ψ is in the
// given unit, and the standard errors will have df degrees of freedom.
//
// Huber's formula takes ψ′ to be alike along every column, and so uses the plain normal equations. The
// solution curved has each row weighted by its ψ′, and is nil if those equations are singular. If curved
// shows a coefficient to rest on far fewer rows than the others do, it gives the covariance instead. A
// coefficient that rests on no rows has no standard error.
func (p Psi) Fit(plain, curved *solve.Solution, unit, df float64, watch check.Watch) (*Fit, Scale, error) {
	const (
		mostInflation = 10  // of a variance, before Huber's formula is given up
		noRows        = 1e6 // an inflation that only rows of LeastSlope could give
	)
	huber := New(plain, Classical.Scaled(UnitScale))
	if err := huber.Prepare(watch); err != nil {
		return nil, Scale{}, err
	}
	scale := Scale{Sigma: unit * p.Scale(plain.Rank()), DF: df}
	usual := huber.StdErr()
	if curved == nil || math.IsNaN(scale.Sigma) {
		scale.Sigma = math.NaN()
		for k := range usual {
			scale.Unknown = append(scale.Unknown, k)
		}
		return huber.Scaled(scale), scale, nil
	}

	weighted := New(curved, Classical.Scaled(UnitScale))
	if err := weighted.Prepare(watch); err != nil {
		return nil, Scale{}, err
	}
	meanSlope := p.slopes / p.count
	inflated := false
	for k, se := range weighted.StdErr() {
		inflation := meanSlope * (se / usual[k]) * (se / usual[k]) // NaN if the column was dropped
		inflated = inflated || inflation > mostInflation
		if inflation > noRows {
			scale.Unknown = append(scale.Unknown, k)
		}
	}
	if !inflated {
		return huber.Scaled(scale), scale, nil
	}
	scale.Sigma *= math.Sqrt(meanSlope)
	return weighted.Scaled(scale), scale, nil
}

// Shares returns the share of the sums G of x that some other sums B of the same columns make up, as each row of s sees
// it: zᵀG⁻¹·B·G⁻¹z over zᵀG⁻¹z. If the columns are a factor, that is the ratio of the weights in the row's level.
func Shares(x *solve.Solution, other *model.Equations, s *rows.Sample) ([]float64, error) {
	whole := New(x, Classical.Scaled(UnitScale))
	part := New(x, Reweighted(x, other).Scaled(UnitScale))
	for _, fit := range []*Fit{whole, part} {
		if err := fit.Prepare(s.Limits().Watch); err != nil {
			return nil, err
		}
	}
	ofWhole, ofPart := whole.uncertainty().inverse, part.uncertainty().inverse
	shares := make([]float64, s.Len())
	err := s.Each(func(b *rows.Block) error {
		if err := b.Expand(x.Model); err != nil {
			return err
		}
		var work []dd.Num
		for i := range b.Rows {
			if err := b.Watch().Err(); err != nil {
				return err
			}
			z := b.WorkingRow(&x.Basis, i)
			if leverage := ofWhole.Leverage(z, &work).Hi; leverage > 0 {
				shares[b.Row(i)] = ofPart.Leverage(z, &work).Hi / leverage
			}
		}
		return nil
	})
	return shares, err
}

// WithBias returns c, a scaled sandwich for x, with d·dᵀ added to the covariance, where d is the coefficients of x.
// The sums of x hold g = G·d, and the covariance is σ²·G⁻¹·meat·G⁻¹, so the meat gains g·gᵀ/σ².
func (c Covariance) WithBias(x *solve.Solution) Covariance {
	y := x.YAxis()
	sigma, exp := math.Frexp(c.scale.Sigma)
	g := make([]dd.Num, x.Y()) // over σ, in the units of the sums
	for j := range g {
		sum := x.Sums.At(x.Y(), j).AddMul(x.Sums.At(j, gram.Ones), dd.Of(y.Shift))
		g[j] = sum.Div(dd.Of(sigma)).Ldexp(x.Unit() - exp)
	}
	meat := make([]dd.Num, 0, len(c.meat))
	for j := range g {
		for k := range j + 1 {
			meat = append(meat, c.meat[len(meat)].AddMul(g[j], g[k]))
		}
	}
	c.meat = meat
	return c
}
