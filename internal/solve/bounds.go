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

// Under bounds, each coefficient is either free or held at one of its bounds. The search of activeset.go decides which
// from the sums. The held terms are then taken out of y, and the rest is an ordinary solve, with its refinement.
// Last, unique.go checks that the answer is the only minimum.

// fixed is what the solver needs to know of a solution's [Constraints], beyond what the solution keeps.
type fixed struct {
	values       []float64  // of the held coefficients, in the order of Constraints.Held
	exempt       int        // the caller's constant, which the penalty spares, or model.NoColumn
	extraRows    [][]dd.Num // that make penalised equations regular: see regulariseDependent
	empty        []int      // the columns of zeros that the penalty ties to others
	constantHeld bool       // the constant is at a bound
	flatY        bool       // y never varies
}

// spares reports whether the penalty spares column j.
func (f *fixed) spares(j int) bool { return j == gram.Ones || j == f.exempt }

// isEmpty reports whether column j is all zeros, and tied to others by the penalty. Its term is always too small to
// matter in the rows of the fit, but its coefficient does matter in a prediction.
func (f *fixed) isEmpty(j int) bool { return slices.Contains(f.empty, j) }

// A side is where a coefficient lies in its bounds. Its sign is the direction that leads out of them.
type side int

const (
	atLower side = -1
	between side = 0
	atUpper side = +1
)

// A box is the bounds on each column's coefficient, in the caller's units, and the side at which each is held.
type box struct {
	lower, upper []float64
	side         []side
}

// newBox checks the caller's bounds against the model, and returns a box in which every coefficient is free.
func newBox(m *model.Model, bounds Bounds) (*box, error) {
	lower, upper, err := bounds.For(m.Width())
	if err != nil {
		return nil, err
	}
	b := &box{
		lower: slices.Insert(lower, gram.Ones, math.Inf(-1)),
		upper: slices.Insert(upper, gram.Ones, math.Inf(1)),
		side:  make([]side, m.Y()),
	}
	if m.ThroughOrigin && (b.lower[gram.LineIntercept] > 0 || b.upper[gram.LineIntercept] < 0) {
		return nil, fmt.Errorf("%w: the bounds do not allow the constant of 0 that ThroughOrigin sets", check.ErrDomain)
	}
	return b, nil
}

// hold holds column j at the bound that the value lies beyond.
func (b *box) hold(j int, value float64) {
	b.side[j] = atUpper
	if value <= b.lower[j] {
		b.side[j] = atLower
	}
}

// bound returns the value at which column j is held.
func (b *box) bound(j int) float64 {
	if b.side[j] == atLower {
		return b.lower[j]
	}
	return b.upper[j]
}

// bounded reports whether column j has a finite bound.
func (b *box) bounded(j int) bool { return !math.IsInf(b.lower[j], 0) || !math.IsInf(b.upper[j], 0) }

// pinned reports whether the bounds of column j leave it a single value.
func (b *box) pinned(j int) bool { return b.lower[j] == b.upper[j] }

// clamp returns the value between lower and upper that is nearest to v.
func clamp(v, lower, upper float64) float64 { return max(lower, min(v, upper)) }

// constrainedAnswer solves under a penalty or bounds. It refines its answer too, as that can change which bounds act.
func (s *Solver) constrainedAnswer(e *model.Equations) error {
	ridge := s.settings.Ridge
	b, err := newBox(e.Model, s.settings.Bounds)
	if err != nil {
		return err
	}
	// Where no bound acts the fit is the plain one, with its origins. If that fails, the bounds may yet decide it.
	if ridge == 0 && e.Sums.Count >= float64(e.Model.Rank()) {
		inside, err := s.plainAnswerInside(e, b)
		if inside || check.Stopped(err) {
			return err
		}
	}
	if e.Model.Origins != nil {
		e, err = s.rows.Sum(e.Model.Uncentred())
		if err != nil {
			return err
		}
	}
	constant := e.FindConstant()
	if ridge > 0 {
		constant = s.choosePenalty(e, constant)
	}
	if s.settings.Bounds.Given() {
		if err := s.search(e, b, constant); err != nil {
			return err
		}
	}
	return s.solveInside(e, b, constant)
}

// plainAnswerInside solves without the bounds, and reports whether that succeeds and keeps to them.
func (s *Solver) plainAnswerInside(e *model.Equations, b *box) (bool, error) {
	if err := s.firstAnswer(e); err != nil {
		return false, err
	}
	if s.outside(b, true) != nil { // refinement could not bring it inside
		return false, nil
	}
	if err := s.refineIfNeeded(); err != nil {
		return false, err
	}
	return s.outside(b, false) == nil, nil
}

// search finds from the sums which bounds act, and sets b.side.
func (s *Solver) search(e *model.Equations, b *box, constant int) error {
	x := &s.solution
	if err := s.beginSearch(e, b, constant); err != nil {
		return err
	}
	a := newActiveSet(gramOf(&x.Sums), s.settings.Limits.Watch)
	a.useErrorsOf(&x.Sums)
	if x.HasConstant() {
		a.allow(gram.Ones, math.Inf(-1), math.Inf(1))
	}
	moves := func(j int) bool { return j != x.Constant && !x.fixedAtZero(j) }
	for j := 1; j < x.Y(); j++ {
		if moves(j) {
			a.allow(j, dd.Ldexp(b.lower[j], -x.Exp(j)), dd.Ldexp(b.upper[j], -x.Exp(j)))
		}
	}
	if _, err := a.minimise(); err != nil {
		return err
	}
	for j := 1; j < x.Y(); j++ {
		if moves(j) {
			b.side[j] = a.side(j)
		}
	}
	return nil
}

// beginSearch prepares the sums for the start of the search, at which each coefficient is as near to 0 as it may be.
func (s *Solver) beginSearch(e *model.Equations, b *box, constant int) error {
	s.fixed = fixed{exempt: constant}
	start := &Constraints{Ridge: s.settings.Ridge, Penalty: s.levels}
	for j := range b.side {
		if value := clamp(0, b.lower[j], b.upper[j]); value != 0 {
			start.Held = append(start.Held, j)
			s.fixed.values = append(s.fixed.values, value)
		}
	}
	if b.bounded(constant) {
		constant = model.NoColumn // if it took up the shifts, its bounds would move with the other coefficients
	}
	return s.begin(e, constant, start)
}

// solveInside solves and refines with the box's sides held. The search knew only the sums, so refinement may show a
// free coefficient to be just beyond its bound. Each round holds any such, until there is none.
func (s *Solver) solveInside(e *model.Equations, b *box, constant int) error {
	for {
		if err := s.solveHeld(e, b, constant); err != nil {
			return err
		}
		if err := s.refineIfNeeded(); err != nil {
			return err
		}
		beyond := s.outside(b, false)
		if beyond == nil {
			return s.checkUnique(b)
		}
		for _, j := range beyond {
			b.hold(j, s.coefOf(j))
		}
	}
}

// outside lists the free columns whose coefficients are beyond their bounds, or are pinned by them.
// With surely set, a coefficient must be beyond by more than its error bound.
func (s *Solver) outside(b *box, surely bool) (columns []int) {
	x := &s.solution
	for j := 1; j < x.Y(); j++ {
		if b.side[j] != between || x.fixedAtZero(j) {
			continue
		}
		margin := 0.0
		if surely {
			margin = dd.Ldexp(s.caller.bounds[j].Hi, x.Exp(j))
		}
		coef := s.coefOf(j)
		if coef+margin < b.lower[j] || coef-margin > b.upper[j] || b.pinned(j) {
			columns = append(columns, j)
		}
	}
	return columns
}

// solveHeld solves from the sums alone, with the penalty, and with the box's sides held.
func (s *Solver) solveHeld(e *model.Equations, b *box, constant int) error {
	s.fixed = fixed{exempt: constant, flatY: e.Sums.Square(e.Model.Y()) == 0}
	c := &Constraints{Ridge: s.settings.Ridge, Penalty: s.levels}
	for j, side := range b.side {
		if side != between {
			c.Held = append(c.Held, j)
			s.fixed.values = append(s.fixed.values, b.bound(j))
		}
	}
	if constant != model.NoColumn && b.side[constant] != between {
		s.fixed.constantHeld = true
		constant = model.NoColumn // it can no longer take up the shifts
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

// heldGamma returns the working coefficient of the kth held column.
func (s *Solver) heldGamma(k int) dd.Num {
	x := &s.solution
	j := x.Held()[k]
	return dd.Of(dd.Ldexp(s.fixed.values[k], x.Sums.Axes[j].Exp-x.YAxis().Exp))
}

// makeRoomForHeld rescales y if a bound forces a term that dwarfs it, so that the term's square stays in range.
func (s *Solver) makeRoomForHeld() {
	const largestExp = 200 // of a held working coefficient
	x := &s.solution
	for k, j := range x.Held() {
		exp := dd.Exponent(s.fixed.values[k]) + x.Sums.Axes[j].Exp - largestExp
		if exp > x.YAxis().Exp {
			x.Sums.SetExp(x.Y(), exp)
		}
	}
}

// lessHeld returns the right-hand side ZᵀWy with the held terms taken out of y. It does not change its argument.
func (s *Solver) lessHeld(right []dd.Num) []dd.Num {
	x := &s.solution
	if len(x.Held()) == 0 {
		return right
	}
	right = slices.Clone(right)
	for k, j := range x.Held() {
		gamma := s.heldGamma(k)
		for i := range right {
			right[i] = right[i].AddMul(gamma.Neg(), x.Sums.At(i, j))
		}
	}
	return right
}
