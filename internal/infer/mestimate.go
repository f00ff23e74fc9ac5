package infer

import (
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/solve"
)

// Psi sums what the errors of an M-estimate need from its rows. ψ is half the derivative of the loss, in a unit that keeps it about 1.
type Psi struct {
	Loss                                 float64
	count, squares, slopes, slopeSquares float64
}

// Add takes a row's loss, ψ and ψ′.
func (p *Psi) Add(loss, psi, slope float64) {
	*p = Psi{p.Loss + loss, p.count + 1, p.squares + psi*psi, p.slopes + slope, p.slopeSquares + slope*slope}
}

// JoinPsi adds up the sums of several parts of the rows.
func JoinPsi(parts []Psi) (all Psi) {
	for _, p := range parts {
		all = Psi{all.Loss + p.Loss, all.count + p.count, all.squares + p.squares, all.slopes + p.slopes, all.slopeSquares + p.slopeSquares}
	}
	return all
}

// Scale returns the σ that gives Huber's standard errors, for that many parameters:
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

// Errors returns a fit that has the estimate's covariance once it is Scaled, that scale, and the coefficients that have no errors.
//
// Huber's formula takes ψ′ to be alike along every column, and so uses the plain equations. curved has each
// row weighted by its ψ′, or is nil if those are singular. If it shows a coefficient to rest on far
// fewer rows than the rest do, it gives the covariance instead. One that rests on none has no error.
func (p Psi) Errors(plain, curved *solve.Solution, unit float64, watch check.Watch) (errors *Fit, scale float64, unknown []int) {
	errors, scale = New(plain).Prepare(watch), unit*p.Scale(plain.Rank())
	usual, worst, mean := errors.Scaled(1, 1).StdErr(), 0.0, p.slopes/p.count
	if curved == nil || math.IsNaN(scale) {
		for k := range usual {
			unknown = append(unknown, k)
		}
		return errors, math.NaN(), unknown
	}
	other := New(curved).Prepare(watch)
	for k, se := range other.Scaled(1, 1).StdErr() {
		inflation := mean * (se / usual[k]) * (se / usual[k]) // of its variance, and NaN if it was dropped
		if inflation > worst {
			worst = inflation
		}
		if inflation > 1e6 {
			unknown = append(unknown, k)
		}
	}
	if worst > 10 {
		return other, scale * math.Sqrt(mean), unknown
	}
	return errors, scale, nil
}
