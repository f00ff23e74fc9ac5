package rows

import (
	"math/big"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// These passes serve rows whose sizes differ by more than double-double can span.

// Lightest returns about log₂ of the least √w of any row, and of the least √w·|y|, with the largest |y| in place of a 0.
func (s *Sample) Lightest() (root, response int, err error) {
	const none = -dd.NoExponent
	root, response = none, none
	rootAtZero, largest := none, dd.NoExponent
	err = s.InOrder(func(b *Block) error {
		for i, y := range b.Y {
			e := 0
			if s.choice.Weighting == BySigmas {
				e = -dd.Exponent(b.W[i]) - 1
			} else if b.W != nil {
				e = dd.Exponent(b.W[i]) >> 1
			}
			root, largest = min(root, e), max(largest, dd.Exponent(y))
			if y == 0 {
				rootAtZero = min(rootAtZero, e)
			} else {
				response = min(response, e+dd.Exponent(y))
			}
		}
		return nil
	})
	return root, min(response, rootAtZero+largest), err
}

// ExactGradient is Gradient in math/big, at the precision of gamma.
func (s *Sample) ExactGradient(basis *model.Basis, gamma []*big.Float) (gradient []*big.Float, err error) {
	m, y := basis.Model, basis.Y()
	number := func() *big.Float { return new(big.Float).SetPrec(gamma[0].Prec()) }
	var z, shifts []*big.Float
	for _, a := range basis.Sums.Axes {
		gradient, z, shifts = append(gradient, number()), append(z, number()), append(shifts, big.NewFloat(a.Shift))
	}
	r, weighted, product, x, sum := number(), number(), number(), number(), number()
	// With an absorbed factor, a first pass finds Σw·r and Σw in each level, and the second takes their ratio from r.
	var levels [][2]*big.Float
	for range m.Effects {
		levels = append(levels, [2]*big.Float{number(), number()})
	}
	averaging, weight := m.Effects > 0, number()
	visit := func(b *Block) error {
		if err := b.CheckFinite(); err != nil {
			return err
		}
		for i := range b.Rows {
			if err := b.Watch().Err(); err != nil {
				return err
			}
			for j := 1; j < y; j++ { // the caller's columns
				switch c, t := m.Columns[j], m.TermOf(j); {
				case t.Kind == model.Product:
					z[j].Mul(z[c.Of[0]], z[c.Of[1]])
				case t.Kind == model.Factor && s.inputs[c.Term].labels[b.Row(i)] != t.Levels[c.Level]:
					z[j].SetInt64(0)
				case s.inputs[c.Term].times != nil:
					ns := Nanoseconds(s.inputs[c.Term].times[b.Row(i)])
					z[j].Add(x.SetFloat64(ns.Hi), sum.SetFloat64(ns.Lo))
				case t.Kind == model.Number:
					z[j].Set(x.SetFloat64(b.values[c.Term][i]))
					for range t.Power - 1 {
						z[j].Set(product.Mul(z[j], x))
					}
				default:
					z[j].SetInt64(1)
				}
			}
			z[gram.Ones].SetInt64(1)
			z[y].SetFloat64(b.Y[i])
			for _, j := range m.CentredColumns() {
				if l := m.Origins.Lowerings[j][0]; l.Linear == j {
					z[j].Set(sum.Sub(z[j], product.Mul(x.SetFloat64(m.Centres[j]), z[l.Column])))
				} else {
					z[j].Mul(z[l.Column], z[l.Linear])
				}
			}
			for j, a := range basis.Sums.Axes {
				z[j].Sub(x.SetMantExp(z[j], -a.Exp), shifts[j])
			}
			r.Set(z[y])
			for j, g := range gamma {
				r, sum = sum.Sub(r, product.Mul(g, z[j])), r
			}
			weight.SetMantExp(x.SetInt64(1), -basis.Sums.WeightExp)
			if s.choice.Weighting == BySigmas {
				weight.Quo(weight, product.Mul(x.SetFloat64(b.W[i]), x))
			} else if b.W != nil {
				weight.Mul(weight, x.SetFloat64(b.W[i]))
			}
			if m.Effects > 0 {
				level := levels[s.inputs[m.Terms.Absorbed()].codes[b.Row(i)]]
				if averaging {
					level[0].Add(level[0], product.Mul(weight, r))
					level[1].Add(level[1], weight)
					continue
				}
				r.Sub(r, product.Quo(level[0], level[1]))
			}
			weighted.Mul(weight, r)
			z[y].Set(r)
			for j := range gradient {
				gradient[j], sum = sum.Add(gradient[j], product.Mul(z[j], weighted)), gradient[j]
			}
		}
		return nil
	}
	if averaging {
		if err := s.InOrder(visit); err != nil {
			return nil, err
		}
		averaging = false
	}
	return gradient, s.InOrder(visit)
}
