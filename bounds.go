package lsq

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/option"
)

// heldGamma is the working coefficient of held column k.
func (b *basis) heldGamma(k int) dd.Num {
	c, axes := b.constraints, b.sums.Axes
	return dd.Of(dd.Ldexp(c.values[k], axes[c.held[k]].Exp-axes[b.y()].Exp))
}

// makeRoomForHeld rescales y if a bound forces a term that dwarfs it.
func (b *basis) makeRoomForHeld() {
	for k, j := range b.held() {
		if exp := dd.Exponent(b.constraints.values[k]) + b.sums.Axes[j].Exp - 200; exp > b.sums.Axes[b.y()].Exp {
			b.sums.SetExp(b.y(), exp)
		}
	}
}

// lessHeld returns Zᵀy with the held terms taken out of y.
func (s *solution) lessHeld(right []dd.Num) []dd.Num {
	for k, j := range s.r.held() {
		if k == 0 {
			right = slices.Clone(right)
		}
		for i := range right {
			right[i] = right[i].AddMul(s.r.heldGamma(k).Neg(), s.sums.At(i, j))
		}
	}
	return right
}

// A box is the search for the bounds that are active.
type box struct {
	lower, upper []float64
	side         []int // for each column: −1 or +1 if it is held at that bound, and 0 if it is free
}

func (b *box) holds(coef []float64) bool {
	for j, c := range coef {
		if !(b.lower[j] < c && c < b.upper[j]) {
			return false
		}
	}
	return true
}

// solveConstrained finds the active bounds by block principal pivoting (Júdice
// and Pires). It solves with some coefficients held, and then changes the side
// of every one that is out of bounds, or that would move inwards if it were
// free. When that stops lowering their number, it changes only the last one
// (Murty), which must end for a positive definite system.
func (f *fitter) solveConstrained(r *Result, sum, refine func() error) error {
	lower, upper, err := f.opts.Box(len(f.model.columns))
	if err != nil {
		return err
	}
	b := box{lower, upper, make([]int, len(lower))}
	if len(f.model.polynomials) > 0 { // which keep their centres only if no constraint acts
		if f.opts.Ridge == 0 && f.solveFreely(r, sum, refine) == nil && b.holds(r.coef) {
			return nil
		}
		f.model = f.model.withPolynomials(nil)
	}
	if err := f.begin(r, sum); err != nil {
		return err
	}
	if r.model.noConstant && (lower[0] > 0 || upper[0] < 0) {
		return fmt.Errorf("%w: the bounds do not allow the constant of 0 that ThroughOrigin sets", ErrDomain)
	}
	for j := range b.side {
		if lower[j] == upper[j] {
			b.side[j] = -1
		}
	}
	constant := r.constant
	if a := r.sums.Axes[constant]; f.opts.Ridge > 0 && dd.Ldexp(a.Shift, a.Exp) != 1 {
		constant = 0 // only a column of ones is spared the penalty
	}
	fewest, patience := math.MaxInt, 0
	for range 1000 + 20*len(lower) {
		if err := f.tryBox(r, &b, constant); err != nil {
			return err
		}
		wrong := f.solution.violations(&b)
		if len(wrong) == 0 {
			if err := refine(); err != nil {
				return err
			}
			if wrong = f.solution.violations(&b); len(wrong) == 0 {
				return f.finishConstrained(r, constant)
			}
		}
		if patience--; len(wrong) < fewest {
			fewest, patience = len(wrong), 5
		} else if patience < 0 {
			wrong = wrong[len(wrong)-1:]
		}
		for _, change := range wrong {
			b.side[change[0]] = change[1]
		}
	}
	return fmt.Errorf("%w: the columns are too nearly dependent to tell which bounds are active", ErrSingular)
}

// tryBox solves with the box's sides held.
func (f *fitter) tryBox(r *Result, b *box, constant int) error {
	c := &constraints{ridge: f.opts.Ridge, exempt: constant}
	r.sums.Set(&f.total)
	r.constant, r.constraints = constant, nil
	for j, side := range b.side {
		if side != 0 {
			c.held, c.values = append(c.held, j+1), append(c.values, []float64{b.lower[j], 0, b.upper[j]}[side+1])
			if j+1 == constant {
				r.constant = 0 // it can no longer take up the shifts
			}
		}
	}
	if c.ridge > 0 || len(c.held) > 0 {
		r.constraints = c
	}
	return f.solution.first(r, f.opts.Has(option.DropDependent))
}

// violations lists the columns that are on the wrong side, each with the side to try.
func (s *solution) violations(b *box) (wrong [][2]int) {
	r := s.r
	s.convert()
	s.exps = r.exps(s.exps[:0])
	blur := s.sums.Error(r.y()) // of Zᵀr, for each unit of eⱼ
	for j, g := range r.gamma {
		blur += s.sums.Error(j) * math.Abs(g.Hi)
	}
	for j, side := range b.side {
		c := dd.Ldexp(s.rounded(j+1), s.exps[j+1])
		switch {
		case side == 0 && c < b.lower[j]:
			wrong = append(wrong, [2]int{j, -1})
		case side == 0 && c > b.upper[j]:
			wrong = append(wrong, [2]int{j, +1})
		case side != 0 && b.lower[j] < b.upper[j]:
			pull := s.sums.At(r.y(), j+1)
			for i, g := range r.gamma {
				pull = pull.AddMul(g.Neg(), s.sums.At(i, j+1))
			}
			if -float64(side)*pull.Hi > s.sums.Error(j+1)*blur+s.slip*s.mass() {
				wrong = append(wrong, [2]int{j, 0})
			}
		}
	}
	return wrong
}

func (f *fitter) finishConstrained(r *Result, constant int) error {
	if y := r.y(); constant != r.constant { // R² is still about the mean
		r.tss = r.tss.Sub(r.sums.At(y, 0).Mul(r.sums.At(y, 0).Div(r.sums.At(0, 0))))
		if f.total.Square(y) == 0 {
			r.tss = dd.Num{}
		}
	}
	if err := f.solution.finish(f.faded); err != nil {
		return err
	}
	for k, j := range r.held() {
		r.coef[j-1] = r.constraints.values[k]
	}
	return nil
}
