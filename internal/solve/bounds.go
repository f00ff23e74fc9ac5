package solve

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
)

// fixed is what the solver needs to know of a solution's Constraints.
type fixed struct {
	values []float64 // of the held coefficients
	exempt int       // the column that the penalty spares
}

// heldGamma is the working coefficient of held column k.
func (s *Solver) heldGamma(k int) dd.Num {
	x := &s.solution
	return dd.Of(dd.Ldexp(s.fixed.values[k], x.Sums.Axes[x.Held()[k]].Exp-x.YAxis().Exp))
}

// makeRoomForHeld rescales y if a bound forces a term that dwarfs it.
func (s *Solver) makeRoomForHeld() {
	x := &s.solution
	for k, j := range x.Held() {
		if exp := dd.Exponent(s.fixed.values[k]) + x.Sums.Axes[j].Exp - 200; exp > x.YAxis().Exp {
			x.Sums.SetExp(x.Y(), exp)
		}
	}
}

// lessHeld returns Zᵀy with the held terms taken out of y.
func (s *Solver) lessHeld(right []dd.Num) []dd.Num {
	for k, j := range s.solution.Held() {
		if k == 0 {
			right = slices.Clone(right)
		}
		for i := range right {
			right[i] = right[i].AddMul(s.heldGamma(k).Neg(), s.solution.Sums.At(i, j))
		}
	}
	return right
}

// A box is the search for the bounds that are active. It is indexed by column.
type box struct {
	lower, upper []float64
	side         []int // −1 or +1 for a column that is held at that bound, and 0 if it is free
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
func (s *Solver) solveConstrained(e *model.Equations, options *option.Set) error {
	lower, upper, err := options.Box(e.Model.Width())
	if err != nil {
		return err
	}
	b := box{slices.Insert(lower, gram.Ones, math.Inf(-1)), slices.Insert(upper, gram.Ones, math.Inf(1)), make([]int, e.Model.Y())}
	if len(e.Model.Polynomials) > 0 { // which keep their centres only if no constraint acts
		if options.Ridge == 0 && s.solveUnconstrained(e, options) == nil && b.holds(s.solution.Coef) {
			return nil
		}
		if e, err = s.rows.Sum(e.Model.WithPolynomials(nil)); err != nil {
			return err
		}
	}
	if err := checkCount(e, options); err != nil {
		return err
	}
	if e.Model.NoConstant && (b.lower[gram.LineIntercept] > 0 || b.upper[gram.LineIntercept] < 0) {
		return fmt.Errorf("%w: the bounds do not allow the constant of 0 that ThroughOrigin sets", check.ErrDomain)
	}
	for j := range b.side {
		if b.lower[j] == b.upper[j] {
			b.side[j] = -1
		}
	}
	constant := e.FindConstant()
	if a := e.Sums.Axes[constant]; options.Ridge > 0 && dd.Ldexp(a.Shift, a.Exp) != 1 {
		constant = model.NoColumn // only a column of ones is spared the penalty
	}
	fewest, patience := math.MaxInt, 0
	for range 1000 + 20*e.Model.Width() {
		if err := s.tryBox(e, &b, constant, options); err != nil {
			return err
		}
		wrong := s.violations(&b)
		if len(wrong) == 0 {
			if err := s.refine(); err != nil {
				return err
			}
			if wrong = s.violations(&b); len(wrong) == 0 {
				return s.roundConstrained(e, constant)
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
	return fmt.Errorf("%w: the columns are too nearly dependent to tell which bounds are active", check.ErrSingular)
}

// tryBox solves with the box's sides held.
func (s *Solver) tryBox(e *model.Equations, b *box, constant int, options *option.Set) error {
	c := &Constraints{Ridge: options.Ridge}
	s.fixed = fixed{exempt: constant}
	for j, side := range b.side {
		if side != 0 {
			c.Held, s.fixed.values = append(c.Held, j), append(s.fixed.values, []float64{b.lower[j], 0, b.upper[j]}[side+1])
			if j == constant {
				constant = model.NoColumn // it can no longer take up the shifts
			}
		}
	}
	if c.Ridge == 0 && len(c.Held) == 0 {
		c = nil
	}
	s.begin(e, constant, c)
	return s.first(options.Has(option.DropDependent))
}

// violations lists the columns that are on the wrong side, each with the side to try.
func (s *Solver) violations(b *box) (wrong [][2]int) {
	x, sums := &s.solution, &s.solution.Sums
	s.convert()
	perturbation := sums.Error(x.Y()) // of Zᵀr, for each unit of eⱼ
	for j, g := range x.Gamma {
		perturbation += sums.Error(j) * math.Abs(g.Hi)
	}
	for j := 1; j < x.Y(); j++ {
		switch side, c := b.side[j], dd.Ldexp(s.caller.rounded(j), x.Exp(j)); {
		case side == 0 && c < b.lower[j]:
			wrong = append(wrong, [2]int{j, -1})
		case side == 0 && c > b.upper[j]:
			wrong = append(wrong, [2]int{j, +1})
		case side != 0 && b.lower[j] < b.upper[j]:
			pull := sums.At(x.Y(), j)
			for i, g := range x.Gamma {
				pull = pull.AddMul(g.Neg(), sums.At(i, j))
			}
			if -float64(side)*pull.Hi > sums.Error(j)*perturbation+s.system.CramerError*x.termSum() {
				wrong = append(wrong, [2]int{j, 0})
			}
		}
	}
	return wrong
}

func (s *Solver) roundConstrained(e *model.Equations, constant int) error {
	x := &s.solution
	if sum := x.Sums.At(x.Y(), gram.Ones); constant != x.Constant { // R² is still about the mean
		x.TSS = x.TSS.Sub(sum.Mul(sum.Div(x.Sums.At(gram.Ones, gram.Ones))))
		if e.Sums.Square(x.Y()) == 0 {
			x.TSS = dd.Num{}
		}
	}
	if err := s.round(); err != nil {
		return err
	}
	for k, j := range x.Held() {
		x.Coef[j] = s.fixed.values[k]
	}
	return nil
}
