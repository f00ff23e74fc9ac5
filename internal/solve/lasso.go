package solve

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
)

// A Lasso minimises ½·γᵀGγ + absolute·Σ wⱼ|γⱼ| + ½·squared·Σ (wⱼγⱼ)², for one pair of penalties after another.
// The columns of G have length 1, and y's coefficient is −1. Each search starts from the last one's answer.
//
// Where columns depend on each other, as the levels of a factor do, the minimum may not be unique. The answer is then
// the shortest one, which does not depend on the order of the columns. It is found in two searches. The first has a
// tiny ridge, the damping, which makes the minimum unique. The second keeps that ridge only in its factors, so its steps
// take away the ridge's bias, and have no part that leaves the fitted values as they are.
type Lasso struct {
	set     *activeSet
	weights []dd.Num
	errors  []float64
	rung    int
	ridge   float64 // the squared penalty at which the factors were last built
	answer  []dd.Num
}

// A lassoRung is one way to search. It hands over to the next if it cannot prove its answer.
type lassoRung struct {
	preciseGradient bool
	preciseFactors  bool
	damping         float64
	leastPivot      float64
}

// lassoRungs go from the quickest to the surest. A damping is far above the rounding errors of its factors, and must
// be below what the independent columns leave of each other, or else its bias goes too slowly.
var lassoRungs = [...]lassoRung{
	{leastPivot: 1e-4}, // which keeps about 11 digits
	{preciseGradient: true, leastPivot: 0x1p-30},
	{preciseGradient: true, damping: 0x1p-30, leastPivot: 0x1p-32},
	{preciseGradient: true, preciseFactors: true, leastPivot: 0x1p-72},
	{preciseGradient: true, preciseFactors: true, damping: 0x1p-50, leastPivot: 0x1p-52},
	{preciseGradient: true, preciseFactors: true, damping: 0x1p-76, leastPivot: 0x1p-78},
}

var errUnproved = fmt.Errorf("%w: the columns are too nearly dependent for so small a penalty", check.ErrSingular)

// NewLasso returns a Lasso that works in float64 as long as that keeps about 11 digits. A column whose weight is 0 takes
// no part. Entry (i, j) of G is off by at most errors[i]·errors[j].
func NewLasso(g *Gram, weights []dd.Num, errors []float64, watch check.Watch) *Lasso {
	l := &Lasso{set: newActiveSet(g, watch), weights: weights, errors: errors, answer: make([]dd.Num, len(weights))}
	l.set.batched = true
	for j, w := range weights[:len(weights)-1] {
		if w.Hi != 0 {
			l.set.allow(j, math.Inf(-1), math.Inf(1))
		}
	}
	l.useRung(0)
	return l
}

// RequireExact makes the answers from now on meet the optimality conditions in double-double.
// It reports whether that is a change.
func (l *Lasso) RequireExact() bool {
	if l.rung > 0 {
		return false
	}
	l.useRung(1)
	return true
}

// useRung sets the search up for a rung. The factors are left to be built.
func (l *Lasso) useRung(k int) {
	const plainError = 16 * dd.U // of a gradient in float64, as a share of Σ|γ|; empirical

	a, rung := l.set, &lassoRungs[k]
	l.rung = k
	l.ridge = math.NaN() // which equals no penalty
	a.precise = rung.preciseGradient
	a.current = false
	a.damping = rung.damping
	a.factors = newFreeFactors(a.g, rung.preciseFactors)
	for j := range a.columns {
		c := &a.columns[j]
		c.leastPivot = rung.leastPivot
		c.sumError = l.errors[j]
		if !a.precise {
			c.sumError = math.Sqrt(plainError)
		}
	}
}

// Solve returns γ at the minimum, with exactly 0 for each coefficient that is out. It lasts until the next call.
// The absolute penalty must not rise from 0.
func (l *Lasso) Solve(absolute, squared dd.Num) ([]dd.Num, error) {
	for {
		proved, err := l.search(absolute, squared)
		switch {
		case err != nil:
			return nil, err
		case proved:
			return l.withoutRounding(), nil
		case l.rung == len(lassoRungs)-1:
			return nil, errUnproved
		}
		l.useRung(l.rung + 1)
	}
}

// search looks for the minimum on the present rung, and reports whether it has proved it.
func (l *Lasso) search(absolute, squared dd.Num) (proved bool, err error) {
	a := l.set
	damped := l.penalise(absolute, squared, a.damping)
	if !l.canKeepFactors(squared.Hi) {
		l.ridge = squared.Hi
		if err := a.refactor(); err != nil {
			return false, err
		}
	}
	a.steps = 0
	proved, err = a.minimise()
	switch {
	case err != nil || !proved:
		return false, err
	case a.damping == 0:
		return !l.hasTie(), nil
	case !damped:
		return true, nil
	}
	l.penalise(absolute, squared, 0)
	proved, err = a.minimise()
	return proved || l.rung == len(lassoRungs)-1, err // the last damping is hardly more than the errors of the sums
}

// canKeepFactors reports whether the factors serve for a squared penalty. With a larger one than that, they make each
// step dearer, so they are kept only if the last search took few steps for its number of columns.
func (l *Lasso) canKeepFactors(squared float64) bool {
	const columnsPerStep = 60 // as a step takes about 10 solutions, and to factor takes one for every 6 columns

	if squared == l.ridge {
		return true
	}
	near := squared < l.ridge && l.ridge < mostRidgeFall*squared
	cheaper := len(l.set.free) > columnsPerStep*max(1, l.set.steps)
	return near && cheaper && !lassoRungs[l.rung].preciseFactors
}

// penalise gives each column its penalties, with a ridge of at least leastRidge. It reports whether that raised any.
func (l *Lasso) penalise(absolute, squared dd.Num, leastRidge float64) (raised bool) {
	for j, w := range l.weights[:len(l.weights)-1] {
		if w.Hi == 0 {
			continue
		}
		c := &l.set.columns[j]
		c.kink = absolute.Mul(w)
		c.ridge = squared.Mul(w).Mul(w)
		if c.ridge.Hi < leastRidge {
			c.ridge = dd.Of(leastRidge)
			raised = true
		}
	}
	return raised
}

// hasTie reports whether some held coefficient could move at no cost, so that the minimum may not be unique.
func (l *Lasso) hasTie() bool {
	a := l.set
	if len(a.free) == 0 { // no other minimum is shorter
		return false
	}
	for j := range a.columns {
		c := &a.columns[j]
		if c.direction == 0 && c.lower != c.upper && math.Abs(c.slope.Hi) <= c.sumError*a.perturbation {
			return true
		}
	}
	return false
}

// withoutRounding returns γ, less any coefficient that is nothing but rounding error. One is left where the penalty is
// exactly that at which a column enters.
func (l *Lasso) withoutRounding() []dd.Num {
	const negligible = 1e-23 // beside y's length of 1; far below its own rounding, and above that of the sums
	a := l.set
	copy(l.answer, a.gamma)
	for _, j := range a.free {
		if math.Abs(a.gamma[j].Hi)*(1+a.columns[j].ridge.Hi) < negligible {
			l.answer[j] = dd.Num{}
		}
	}
	return l.answer
}
