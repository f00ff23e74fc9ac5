package newton

import (
	"slices"

	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// A Point is a vector of coefficients, held as a linear combination of solutions. Each of those is evaluated in its
// own centred columns, which keeps the digits that a sum of their rounded coefficients would lose.
//
// A whole step ends at one solution, and a shortened step at several. The empty Point is c = 0. A Point never changes.
type Point []term

type term struct {
	share float64
	fit   *refit.Predictor
}

// At returns the point of one solution.
func At(fit *refit.Predictor) Point { return Point{{1, fit}} }

// Towards returns the point that is a share of the way from p to fit.
func (p Point) Towards(fit *refit.Predictor, share float64) Point {
	if share == 1 {
		return At(fit)
	}
	return append(Point{{share, fit}}, p.Times(1-share)...)
}

// Times returns p with every coefficient multiplied by a factor.
func (p Point) Times(factor float64) Point {
	scaled := slices.Clone(p)
	for k := range scaled {
		scaled[k].share *= factor
	}
	return scaled
}

// Equal reports whether p and q are the same combination of the same solutions.
func (p Point) Equal(q Point) bool { return slices.Equal(p, q) }

// IsSolution reports whether p is exactly its Latest solution, as it is after a whole step.
func (p Point) IsSolution() bool { return len(p) == 1 && p[0].share == 1 }

// Latest returns the solution that p last moved towards. The point must not be empty.
func (p Point) Latest() *refit.Predictor { return p[0].fit }

// Coef returns the coefficients of the caller's columns, or nil for the empty point.
func (p Point) Coef() []float64 {
	if len(p) == 0 {
		return nil
	}
	coef := make([]float64, len(p.Latest().OwnCoef()))
	for _, t := range p {
		for j, c := range t.fit.OwnCoef() {
			coef[j] += t.share * c
		}
	}
	return coef
}

// Fitted returns Mc for each row of a block.
func (p Point) Fitted(b *rows.Block) ([]float64, error) {
	if p.IsSolution() {
		return p.Latest().Fitted(b)
	}
	sum := b.Buffer()
	clear(sum)
	for _, t := range p {
		values, err := t.fit.Fitted(b)
		if err != nil {
			return nil, err
		}
		kernel.AddScaled(sum, t.share, values)
	}
	return sum, nil
}
