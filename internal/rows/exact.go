package rows

import (
	"math/big"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// The passes in this file serve rows whose sizes differ by more than double-double can span.

// Lightest returns about log₂ of the least √w of any row, and of the least √w·|y|.
// The largest |y| stands in for a y of 0.
func (s *Sample) Lightest() (root, response int, err error) {
	const none = -dd.NoExponent // above any exponent
	root, response = none, none
	rootAtZero := none // the least among the rows whose y is 0
	largestY := dd.NoExponent
	err = s.InOrder(func(b *Block) error {
		for i, y := range b.Y {
			e := b.rootWeightExponent(i)
			root = min(root, e)
			largestY = max(largestY, dd.Exponent(y))
			if y == 0 {
				rootAtZero = min(rootAtZero, e)
			} else {
				response = min(response, e+dd.Exponent(y))
			}
		}
		return nil
	})
	return root, min(response, rootAtZero+largestY), err
}

// rootWeightExponent returns about log₂ √w, for the weight w of row i.
func (b *Block) rootWeightExponent(i int) int {
	switch {
	case b.sample.choice.Weighting == BySigmas:
		return -dd.Exponent(b.W[i]) - 1
	case b.W != nil:
		return dd.Exponent(b.W[i]) >> 1
	}
	return 0
}

// ExactGradient returns ZᵀWr and rᵀWr as [Sample.Gradient] does, but in math/big, at the precision of gamma.
func (s *Sample) ExactGradient(basis *model.Basis, gamma []*big.Float) (gradient []*big.Float, err error) {
	row := newBigRow(basis, gamma)
	means, err := s.exactLevelMeans(row)
	if err != nil {
		return nil, err
	}
	for range basis.Sums.Axes {
		gradient = append(gradient, row.number())
	}
	weighted, product, sum := row.number(), row.number(), row.number()
	err = s.eachBigRow(row, func(number int) {
		means.subtract(row.residual, number)
		weighted.Mul(row.weight, row.residual)
		row.z[basis.Y()].Set(row.residual)
		for j, z := range row.z {
			sum.Add(gradient[j], product.Mul(z, weighted))
			gradient[j], sum = sum, gradient[j] // math/big allocates if a result is also an operand
		}
	})
	return gradient, err
}

// eachBigRow loads each of the sample's rows in turn, and calls visit with the caller's number for it.
func (s *Sample) eachBigRow(row *bigRow, visit func(number int)) error {
	return s.InOrder(func(b *Block) error {
		if err := b.CheckFinite(); err != nil {
			return err
		}
		for i := range b.Rows {
			if err := b.Watch().Err(); err != nil {
				return err
			}
			row.loadColumns(b, i)
			row.toWorking()
			row.findResidual()
			row.loadWeight(b, i)
			visit(b.Row(i))
		}
		return nil
	})
}

// A bigRow is one row in math/big, with its residual at the coefficients gamma.
type bigRow struct {
	basis  *model.Basis
	gamma  []*big.Float
	shifts []*big.Float // by column

	z        []*big.Float // by column, with y last
	residual *big.Float
	weight   *big.Float // in the units of the sums

	x, product, sum *big.Float // scratch
}

// newBigRow returns a row of zeros, at the precision of gamma.
func newBigRow(basis *model.Basis, gamma []*big.Float) *bigRow {
	r := &bigRow{basis: basis, gamma: gamma}
	for _, axis := range basis.Sums.Axes {
		r.z = append(r.z, r.number())
		r.shifts = append(r.shifts, big.NewFloat(axis.Shift))
	}
	r.residual = r.number()
	r.weight = r.number()
	r.x, r.product, r.sum = r.number(), r.number(), r.number()
	return r
}

// number returns a new 0 of the working precision.
func (r *bigRow) number() *big.Float { return new(big.Float).SetPrec(r.gamma[0].Prec()) }

// loadColumns sets z to row i of the block, in the caller's columns.
func (r *bigRow) loadColumns(b *Block, i int) {
	m, z := r.basis.Model, r.z
	z[gram.Ones].SetInt64(1)
	for j := 1; j < m.Y(); j++ {
		c := m.Columns[j]
		term, in := m.TermOf(j), &b.sample.inputs[c.Term]
		switch {
		case term.Kind == model.Product:
			z[j].Mul(z[c.Of[0]], z[c.Of[1]])
		case term.Kind == model.Factor && in.labels[b.Row(i)] != term.Levels[c.Level]:
			z[j].SetInt64(0)
		case in.isTime():
			ns := Nanoseconds(in.times[b.Row(i)])
			z[j].Add(r.x.SetFloat64(ns.Hi), r.sum.SetFloat64(ns.Lo))
		case term.Kind == model.Number:
			z[j].Set(r.x.SetFloat64(b.values[c.Term][i]))
			for range term.Power - 1 {
				z[j].Set(r.product.Mul(z[j], r.x))
			}
		default: // the constant, or the row's own level of a factor
			z[j].SetInt64(1)
		}
	}
	z[m.Y()].SetFloat64(b.Y[i])
}

// toWorking turns z from the caller's columns into the working ones: it centres, scales and shifts them.
func (r *bigRow) toWorking() {
	m, z := r.basis.Model, r.z
	for _, j := range m.CentredColumns() {
		if l := m.Origins.Lowerings[j][0]; l.Linear == j {
			r.product.Mul(r.x.SetFloat64(m.Centres[j]), z[l.Column])
			z[j].Set(r.sum.Sub(z[j], r.product))
		} else {
			z[j].Mul(z[l.Column], z[l.Linear])
		}
	}
	for j, axis := range r.basis.Sums.Axes {
		z[j].Sub(r.x.SetMantExp(z[j], -axis.Exp), r.shifts[j])
	}
}

// findResidual sets the residual to y − Σ γⱼ·zⱼ.
func (r *bigRow) findResidual() {
	r.residual.Set(r.z[r.basis.Y()])
	for j, g := range r.gamma {
		r.sum.Sub(r.residual, r.product.Mul(g, r.z[j]))
		r.residual, r.sum = r.sum, r.residual // math/big allocates if a result is also an operand
	}
}

// loadWeight sets the weight to that of row i of the block.
func (r *bigRow) loadWeight(b *Block, i int) {
	r.weight.SetMantExp(r.x.SetInt64(1), -r.basis.Sums.WeightExp)
	if b.sample.choice.Weighting == BySigmas {
		sigma := r.x.SetFloat64(b.W[i])
		r.weight.Quo(r.weight, r.product.Mul(sigma, sigma))
	} else if b.W != nil {
		r.weight.Mul(r.weight, r.x.SetFloat64(b.W[i]))
	}
}
