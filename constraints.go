package lsq

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/report"
)

// constraints are what kept a fit from plain least squares. They speak of the
// caller's coefficients, so such a fit takes its powers about 0.
type constraints struct {
	ridge  float64
	held   []int     // the columns of the sums whose coefficients are at a bound
	values []float64 // those bounds, during the fit
	exempt int       // the column that the penalty spares, during the fit
}

func (f *fitter) constrained() bool { return f.opts.Ridge > 0 || f.opts.Has(option.Bounds) }

func (b *basis) ridge() float64 {
	if b.constraints == nil {
		return 0
	}
	return b.constraints.ridge
}

func (b *basis) held() []int {
	if b.constraints == nil {
		return nil
	}
	return b.constraints.held
}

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

// lambda is the penalty on γⱼ², in the units of the sums.
func (b *basis) lambda(j int) float64 {
	if b.ridge() == 0 || j == 0 || j == b.constraints.exempt {
		return 0
	}
	return dd.Ldexp(b.ridge(), -2*b.sums.Axes[j].Exp-b.sums.WeightExp)
}

// addPenalty adds λ to the diagonal. The RSS that then comes out includes the penalty.
func (b *basis) addPenalty() {
	s := &b.sums
	for j := 1; b.ridge() > 0 && j < b.y(); j++ {
		if size := (dd.Exponent(b.ridge()) - dd.Exponent(s.Weight()) - s.WeightExp) / 2; size > s.Magnitude(j) && j != b.constraints.exempt {
			s.SetExp(j, size)
		}
		diagonal := &s.G[gram.Triangle(j)+j]
		*diagonal = diagonal.Plus(b.lambda(j))
	}
}

func (r *Result) penalty() (sum dd.Num) {
	for j := 1; r.ridge() > 0 && j < r.y(); j++ {
		sum = sum.AddMul(r.gamma[j].Times(r.lambda(j)), r.gamma[j])
	}
	return sum
}

// penalise adds the penalty's part to the sums of a refinement pass.
func (r *Result) penalise(g gram.Gradient) {
	if r.ridge() == 0 {
		return
	}
	for j, gamma := range r.gamma {
		pull := gamma.Times(-r.lambda(j))
		g[j] = g[j].Plus(pull.Hi).Plus(pull.Lo)
	}
	penalty := r.penalty()
	g[r.y()] = g[r.y()].Plus(penalty.Hi).Plus(penalty.Lo)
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

// solveConstrained finds the active bounds by block principal pivoting (Júdice
// and Pires). It solves with some coefficients held, and then changes the side
// of every one that is out of bounds, or that would move inwards if it were
// free. When that stops lowering their number, it changes only the last one
// (Murty), which must end for a positive definite system.
func (f *fitter) solveConstrained(r *Result, refine func() error) error {
	lower, upper, err := f.opts.Box(len(r.model.columns))
	if err != nil {
		return err
	}
	b := box{lower, upper, make([]int, len(lower))}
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

// AtBound returns the numbers of the columns whose coefficients [Bounds] holds back.
// If there are any, or the fit has a [Ridge] penalty, the usual theory does not
// apply, and σ, standard errors, tests and intervals are NaN.
func (r *Result) AtBound() (columns []int) {
	if r.empty() {
		return nil
	}
	for _, j := range r.held() {
		columns = append(columns, j-1)
	}
	return columns
}

func (r *Result) explainConstraints() string {
	var reasons []string
	if r.ridge() > 0 {
		reasons = append(reasons, "the ridge penalty "+report.Number(r.ridge())+" biases the coefficients")
	}
	if len(r.held()) > 0 {
		reasons = append(reasons, "a bound holds back "+report.List(r.Names(), r.AtBound()))
	}
	return "no standard errors or tests: " + strings.Join(reasons, ", and ")
}
