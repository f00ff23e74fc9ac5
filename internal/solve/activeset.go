package solve

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// An activeSet minimises ½·γᵀGγ + Σ kinkⱼ·|γⱼ| + ½·Σ ridgeⱼ·γⱼ² within bounds, by the method of Lawson and Hanson, as
// Stark and Parker extend it to two bounds. It frees the coefficients that most want to move, and goes towards the
// minimum over the free ones, holding each that reaches a bound on the way. Each round lowers the loss, so no set of
// free coefficients comes twice, and it must end. Only the free columns need be independent.
//
// A kink acts as a bound at 0, which a coefficient may leave in either direction once its slope exceeds the kink.
// Each step is computed from the gradient, so the rounds also refine an answer that rough factors have given.
type activeSet struct {
	watch   check.Watch
	g       *Gram
	columns []activeColumn // y's included
	gamma   []dd.Num       // and −1 for y, so that G·γ is the gradient

	precise bool    // the gradient is in double-double
	batched bool    // a round frees several columns, and not just one
	damping float64 // the least ridge in the factors

	free    []int // the free columns, by their places in the factors
	factors freeFactors
	steps   int // counts the calls of findStep

	gradient     []dd.Num // G·γ, if current is set
	current      bool
	perturbation float64 // Σ eᵢ|γᵢ|. Entry j of the gradient is off by at most eⱼ times this.

	entering []int    // scratch
	step     []dd.Num // scratch, by place
}

// An activeColumn is what an [activeSet] knows of one coefficient.
type activeColumn struct {
	lower, upper float64
	kink, ridge  dd.Num
	sumError     float64 // eⱼ
	leastPivot   float64 // the squared length at which a part of the column counts as nothing

	factoredRidge float64 // the ridge that the factors gave it when it was added to them

	direction float64 // +1 or −1, in which it was freed, or 0 if it is held
	slope     dd.Num  // of the loss, with the penalties; see [activeSet.findSlopes]
	tried     bool    // it has been freed since the loss last fell, so that rounding cannot make a cycle
}

// newActiveSet returns a search in double-double.
// Every coefficient is fixed at 0, until [activeSet.allow] gives it room.
func newActiveSet(g *Gram, watch check.Watch) *activeSet {
	n := len(g.product)
	a := &activeSet{
		watch:    watch,
		g:        g,
		columns:  make([]activeColumn, n),
		gamma:    make([]dd.Num, n),
		precise:  true,
		factors:  newFreeFactors(g, true),
		gradient: make([]dd.Num, n),
	}
	a.gamma[n-1] = dd.Of(-1)
	return a
}

// useErrorsOf takes the bounds on the rounding errors of G from some sums.
// A part of a column counts as nothing if it is within the typical error of its sum of squares.
func (a *activeSet) useErrorsOf(sums *gram.Sums) {
	for j := range a.columns {
		a.columns[j].sumError = sums.Error(j)
		a.columns[j].leastPivot = sums.Axes[j].Err / pessimism
	}
}

// allow sets the bounds of coefficient j, and starts it as near to 0 as they permit.
func (a *activeSet) allow(j int, lower, upper float64) {
	a.columns[j].lower, a.columns[j].upper = lower, upper
	a.gamma[j].Hi = clamp(0, lower, upper)
}

// side returns the bound at which coefficient j is held, if any.
func (a *activeSet) side(j int) side {
	switch c := &a.columns[j]; {
	case c.direction != 0:
		return between
	case a.gamma[j].Hi == c.lower:
		return atLower
	case a.gamma[j].Hi == c.upper:
		return atUpper
	}
	return between // it never left its start at 0
}

// confine returns the value nearest to v that a free coefficient may take. It may not cross a kink.
func (c *activeColumn) confine(v float64) float64 {
	if c.kink.Hi != 0 && v*c.direction < 0 {
		return 0
	}
	return clamp(v, c.lower, c.upper)
}

// minimise moves γ to the minimum, or as near as rounding allows. It reports whether the optimality conditions then
// hold within the errors of the gradient: each free slope is 0, and no held coefficient can go downhill.
func (a *activeSet) minimise() (proved bool, err error) {
	const leastGain = 16 // by which a round of refinement must shrink the free slopes, to be worth another

	leastLoss := dd.Of(math.MaxFloat64)
	lastExcess := math.Inf(1)
	if !a.current {
		a.findGradient(false)
	}
	for {
		if err := a.watch.Err(); err != nil {
			return false, err
		}
		excess := a.findSlopes()
		stuck := len(a.entering) > 0
		if stuck {
			a.chooseEntering(&leastLoss)
		}
		if len(a.entering) == 0 && (excess <= 1 || !(leastGain*excess < lastExcess)) {
			return excess <= 1 && !stuck, nil
		}
		before := len(a.free)
		if err := a.release(a.entering); err != nil {
			return false, err
		}
		if err := a.descend(); err != nil {
			return false, err
		}
		a.findGradient(true)
		lastExcess = excess
		if len(a.entering) > 0 || len(a.free) != before {
			lastExcess = math.Inf(1)
		}
	}
}

// findGradient brings the gradient and its error up to date. descended says that γ is the minimum over the free
// coefficients. A search in float64 then takes their slopes to be 0, if that spares it most of G.
func (a *activeSet) findGradient(descended bool) {
	switch {
	case a.precise:
		a.g.precise.times(a.gradient, a.gamma)
	case descended && 2*len(a.free) > len(a.columns):
		a.g.plain.timesSome(a.gradient, a.gamma, func(j int) bool { return a.columns[j].direction == 0 })
		for _, j := range a.free {
			c := &a.columns[j]
			a.gradient[j] = c.kink.Scaled(c.direction).AddMul(c.ridge, a.gamma[j]).Neg()
		}
	default:
		a.g.plain.times(a.gradient, a.gamma)
	}
	a.current = true
	a.perturbation = 0
	for j, v := range a.gamma {
		a.perturbation += float64(math.Abs(v.Hi) * a.columns[j].sumError)
	}
}

// findSlopes sets the slope of each coefficient. That of a held one is for a move against its gradient. It lists in
// a.entering the held ones that have room for that move, and a slope that is downhill and clear of its error.
// It returns the largest free slope, as a multiple of its error.
func (a *activeSet) findSlopes() (excess float64) {
	a.entering = a.entering[:0]
	for j := range len(a.columns) - 1 {
		c := &a.columns[j]
		if c.lower == c.upper {
			continue
		}
		direction := cmp.Or(c.direction, a.downhill(j))
		c.slope = a.gradient[j].Add(c.kink.Scaled(direction))
		if c.ridge.Hi != 0 {
			c.slope = c.slope.AddMul(c.ridge, a.gamma[j])
		}
		slopeError := c.sumError * a.perturbation
		switch {
		case c.direction == 0:
			if -direction*c.slope.Hi > slopeError && a.hasRoom(j, direction) {
				a.entering = append(a.entering, j)
			}
		case c.slope.Hi != 0:
			excess = max(excess, math.Abs(c.slope.Hi)/slopeError)
		}
	}
	return excess
}

// downhill returns the direction against the gradient of coefficient j.
func (a *activeSet) downhill(j int) float64 { return math.Copysign(1, -a.gradient[j].Hi) }

// hasRoom reports whether the bounds let coefficient j move in a direction.
func (a *activeSet) hasRoom(j int, direction float64) bool {
	if direction > 0 {
		return a.gamma[j].Hi < a.columns[j].upper
	}
	return a.gamma[j].Hi > a.columns[j].lower
}

// chooseEntering cuts a.entering down to the steepest columns that have not been tried at the least loss so far,
// which it keeps up to date.
func (a *activeSet) chooseEntering(leastLoss *dd.Num) {
	if loss := a.loss(); loss.Sub(*leastLoss).Hi < 0 {
		*leastLoss = loss
		for j := range a.columns {
			a.columns[j].tried = false
		}
	}
	a.entering = slices.DeleteFunc(a.entering, func(j int) bool { return a.columns[j].tried })
	slices.SortStableFunc(a.entering, func(i, j int) int {
		return cmp.Compare(math.Abs(a.columns[j].slope.Hi), math.Abs(a.columns[i].slope.Hi))
	})
	most := 1
	if a.batched {
		most = 4 + len(a.free)/4 // of a larger batch, too many would be held again; this is empirical
	}
	a.entering = a.entering[:min(most, len(a.entering))]
}

// loss returns twice the function that is minimised.
func (a *activeSet) loss() dd.Num {
	loss := dd.Dot(a.gradient, a.gamma)
	for _, j := range a.free {
		c := &a.columns[j]
		loss = loss.AddMul(a.gamma[j], c.kink.Scaled(2*c.direction).AddMul(c.ridge, a.gamma[j]))
	}
	return loss
}

// release frees some held columns, apart from any that depend on those that are free.
func (a *activeSet) release(columns []int) error {
	for _, j := range columns {
		a.columns[j].tried = true
	}
	before := len(a.free)
	if err := a.factor(columns); err != nil {
		return err
	}
	for _, j := range a.free[before:] {
		a.columns[j].direction = a.downhill(j)
	}
	return nil
}

// factor adds to the factors, and to a.free, those of some columns that do not depend on the others.
func (a *activeSet) factor(columns []int) error {
	for batch := range slices.Chunk(columns, batchColumns) {
		if err := a.watch.Err(); err != nil {
			return err
		}
		for _, j := range batch {
			a.columns[j].factoredRidge, _ = a.pivotRule(j)
		}
		a.free = append(a.free, a.factors.add(batch, a.pivotRule)[len(a.free):]...)
	}
	return nil
}

// pivotRule returns the ridge that the factors are to give column j, and its least pivot.
func (a *activeSet) pivotRule(j int) (ridge, leastPivot float64) {
	return max(a.columns[j].ridge.Hi, a.damping), a.columns[j].leastPivot
}

// refactor builds the factors anew. A column that now depends on the others is held at 0.
func (a *activeSet) refactor() error {
	a.entering = append(a.entering[:0], a.free...)
	a.free = a.free[:0]
	a.factors.reset()
	if err := a.factor(a.entering); err != nil || len(a.free) == len(a.entering) {
		return err
	}
	for _, j := range a.entering {
		if !slices.Contains(a.free, j) {
			a.columns[j].direction = 0
			a.gamma[j] = dd.Num{}
		}
	}
	a.current = false
	return nil
}

// hold fixes the free coefficient at place k at the bound that stops its step.
func (a *activeSet) hold(k int) {
	j := a.free[k]
	c := &a.columns[j]
	a.gamma[j] = dd.Of(c.confine(math.Copysign(math.Inf(1), a.step[k].Hi)))
	c.direction = 0
	a.free = slices.Delete(a.free, k, k+1)
	a.factors.remove(k)
}

// descend moves to the minimum over the free coefficients. It holds each that reaches a bound on the way.
func (a *activeSet) descend() error {
	for {
		if err := a.findStep(); err != nil {
			return err
		}
		first, share := a.firstBlocked()
		for k, j := range a.free {
			a.gamma[j] = a.gamma[j].AddMul(share, a.step[k])
		}
		if first < 0 {
			return nil
		}
		a.hold(first)
		rest := share.Neg().Plus(1) // of the way, and so of each slope
		for _, j := range a.free {
			a.columns[j].slope = a.columns[j].slope.Mul(rest)
		}
		if err := a.watch.Err(); err != nil {
			return err
		}
	}
}

// firstBlocked returns the place of the first coefficient to reach a bound during the step, and the share of the step
// at which it does. If none does, it returns −1 and a share of 1.
func (a *activeSet) firstBlocked() (first int, share dd.Num) {
	first, share = -1, dd.Of(1)
	for k, j := range a.free {
		target := a.gamma[j].Add(a.step[k]).Hi
		bound := a.columns[j].confine(target)
		if bound == target {
			continue
		}
		reached := a.gamma[j].Neg().Plus(bound).Div(a.step[k])
		if first < 0 || reached.Hi <= share.Hi { // of equals, the last is the quickest to remove
			first, share = k, reached
		}
	}
	return first, share
}
