package solve

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// fixed is what the solver needs to know of a solution's Constraints.
type fixed struct {
	values               []float64  // of the held coefficients
	exempt               int        // the column that the penalty spares
	shares               [][]dd.Num // see shareOut
	constantHeld, levelY bool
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

// constrainedAnswer is firstAnswer under a penalty or bounds.
func (s *Solver) constrainedAnswer(e *model.Equations) error {
	ridge := s.settings.Ridge
	b, err := newBox(e.Model, s.settings.Bounds)
	if err != nil {
		return err
	}
	// Where no bound acts the fit is the plain one, with its origins.
	if ridge == 0 && e.Sums.Count >= float64(e.Model.Rank()) {
		if inside, err := s.plainAnswerInside(e, b); inside || check.Stopped(err) {
			return err
		}
	}
	if e.Model.Origins != nil {
		if e, err = s.rows.Sum(e.Model.Uncentred()); err != nil {
			return err
		}
	}
	constant := e.FindConstant()
	if a := e.Sums.Axes[constant]; ridge > 0 && dd.Ldexp(a.Shift, a.Exp) != 1 {
		constant = model.NoColumn // only a column of ones is spared the penalty
	}
	if s.settings.Bounds.Given() {
		if err := s.search(e, b, constant, ridge); err != nil {
			return err
		}
	}
	// The search knew only the sums. Refinement may show a free coefficient to be just beyond its bound, and each round holds one more.
	for {
		if err := s.solveHeld(e, b, constant, ridge); err != nil {
			return err
		}
		if err := s.refineIfNeeded(); err != nil {
			return err
		}
		beyond := s.outside(b, false)
		if beyond == nil {
			return s.checkHeld(b)
		}
		for _, j := range beyond {
			b.hold(j, s.coefOf(j))
		}
	}
}

// plainAnswerInside solves without the bounds, and reports whether that succeeds and keeps to them.
func (s *Solver) plainAnswerInside(e *model.Equations, b *box) (bool, error) {
	if err := s.firstAnswer(e); err != nil || s.outside(b, true) != nil {
		return false, err
	}
	if err := s.refineIfNeeded(); err != nil {
		return false, err
	}
	return s.outside(b, false) == nil, nil
}

// A box is the bounds on each column's coefficient, and which are held.
type box struct {
	lower, upper []float64
	side         []int // −1 or +1 for a column that is held at that bound, and 0 if it is free
}

func newBox(m *model.Model, bounds Bounds) (*box, error) {
	lower, upper, err := bounds.For(m.Width())
	if err != nil {
		return nil, err
	}
	b := &box{slices.Insert(lower, gram.Ones, math.Inf(-1)), slices.Insert(upper, gram.Ones, math.Inf(1)), make([]int, m.Y())}
	if m.ThroughOrigin && (b.lower[gram.LineIntercept] > 0 || b.upper[gram.LineIntercept] < 0) {
		return nil, fmt.Errorf("%w: the bounds do not allow the constant of 0 that ThroughOrigin sets", check.ErrDomain)
	}
	return b, nil
}

// hold holds column j at the bound that the value lies beyond.
func (b *box) hold(j int, value float64) {
	b.side[j] = +1
	if value <= b.lower[j] {
		b.side[j] = -1
	}
}

func (b *box) bound(j int) float64 {
	if b.side[j] < 0 {
		return b.lower[j]
	}
	return b.upper[j]
}

func (s *Solver) coefOf(j int) float64 { return dd.Ldexp(s.caller.rounded(j), s.solution.Exp(j)) }

// outside lists the free columns that are beyond their bounds, or fixed by them. With surely set, it allows for their errors.
func (s *Solver) outside(b *box, surely bool) (columns []int) {
	for j := 1; j < s.solution.Y(); j++ {
		c, margin := s.coefOf(j), 0.0
		if surely {
			margin = dd.Ldexp(s.caller.errors[j].Hi, s.solution.Exp(j))
		}
		if b.side[j] == 0 && (c+margin < b.lower[j] || c-margin > b.upper[j] || b.lower[j] == b.upper[j]) && !s.fixedAtZero(j) {
			columns = append(columns, j)
		}
	}
	return columns
}

func (s *Solver) fixedAtZero(j int) bool {
	return s.solution.Model.ThroughOrigin && j == gram.LineIntercept
}

// solveHeld is firstAnswer with the box's sides held.
func (s *Solver) solveHeld(e *model.Equations, b *box, constant int, ridge float64) error {
	c := &Constraints{Ridge: ridge}
	s.fixed = fixed{exempt: constant, levelY: e.Sums.Square(e.Model.Y()) == 0}
	for j, side := range b.side {
		if side != 0 {
			c.Held, s.fixed.values = append(c.Held, j), append(s.fixed.values, b.bound(j))
		}
	}
	if constant != model.NoColumn && b.side[constant] != 0 {
		constant, s.fixed.constantHeld = model.NoColumn, true // it can no longer take up the shifts
	}
	if c.Ridge == 0 && len(c.Held) == 0 {
		c = nil
	}
	if err := s.begin(e, constant, c); err != nil {
		return err
	}
	if err := s.factor(e, false); err != nil {
		return err
	}
	s.substitute()
	return nil
}
