package solve

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// An activeSet finds which bounds act, by the method of Lawson and Hanson, as Stark and Parker extend
// it to two bounds. It frees the coefficient that most wants to move, and goes towards the minimum over
// the free ones, holding each that reaches a bound on the way. Each round lowers the loss, so no set of
// free coefficients comes twice, and it must end. Only the free columns need be independent.
//
// It keeps G = L·D·Lᵀ for the free columns, and updates that in O(columns × free) as one comes or goes.
type activeSet struct {
	watch        check.Watch
	g            [][]dd.Num // the sums in full, y's column included
	lower, upper []float64  // of γ
	gamma        []dd.Num   // and −1 for y, so that G·γ is the gradient
	free         []pivot    // in the order in which they were freed
	isFree       []bool     // by column
	work         []dd.Num   // scratch
}

// A pivot is a free column, with its entry of D and its column of L, which runs over all the columns.
type pivot struct {
	column int
	d      dd.Num
	l      []dd.Num
}

// newActiveSet copies the sums. Every coefficient is fixed at 0, until [activeSet.allow] gives it room.
func newActiveSet(sums *gram.Sums, watch check.Watch) (*activeSet, error) {
	n := sums.Y() + 1
	a := &activeSet{
		watch:  watch,
		lower:  make([]float64, n),
		upper:  make([]float64, n),
		gamma:  make([]dd.Num, n),
		isFree: make([]bool, n),
		work:   make([]dd.Num, n),
	}
	for j := range n {
		if err := watch.Err(); err != nil {
			return nil, err
		}
		row := make([]dd.Num, n)
		for i := range row {
			row[i] = sums.At(i, j)
		}
		a.g = append(a.g, row)
	}
	a.gamma[sums.Y()] = dd.Of(-1)
	return a, nil
}

// allow sets the bounds of coefficient j, and starts it as near to 0 as they permit.
func (a *activeSet) allow(j int, lower, upper float64) {
	a.lower[j], a.upper[j] = lower, upper
	a.gamma[j].Hi = clamp(0, lower, upper)
}

// zeroResponse changes the sums to those for a y of 0 in every row.
func (a *activeSet) zeroResponse() {
	y := len(a.g) - 1
	clear(a.g[y])
	for _, row := range a.g {
		row[y] = dd.Num{}
	}
}

// addRow adds to the sums a row of weight 1, whose last entry is its y.
func (a *activeSet) addRow(row []float64) {
	for j := range row {
		for i := range row {
			a.g[j][i] = a.g[j][i].Add(dd.Product(row[i], row[j]))
		}
	}
}

// side returns the bound at which coefficient j is held, if any.
func (a *activeSet) side(j int) side {
	switch {
	case a.isFree[j]:
		return between
	case a.gamma[j].Hi == a.lower[j]:
		return atLower
	case a.gamma[j].Hi == a.upper[j]:
		return atUpper
	}
	return between // it never left its start at 0
}

// minimise moves γ to the minimum within the bounds. The sums give the bounds on the rounding errors.
func (a *activeSet) minimise(sums *gram.Sums) error {
	tried := make([]bool, len(a.gamma)) // since the loss last fell, so that rounding cannot make a cycle
	var least dd.Num
	for round := 0; ; round++ {
		if err := a.watch.Err(); err != nil {
			return err
		}
		gradient, perturbation := a.gradient(sums)
		loss := dd.Dot(gradient, a.gamma)
		if round == 0 || loss.Sub(least).Hi < 0 {
			least = loss
			clear(tried)
		}
		j, ok := a.steepest(gradient, tried, sums, perturbation)
		if !ok {
			return nil
		}
		tried[j] = true
		if !a.release(j, sums.Axes[j].Err) {
			continue
		}
		if err := a.descend(); err != nil {
			return err
		}
	}
}

// gradient returns G·γ, in a.work, and Σ eᵢ|γᵢ|. Entry j of the gradient is off by at most eⱼ times that sum.
func (a *activeSet) gradient(sums *gram.Sums) (gradient []dd.Num, perturbation float64) {
	clear(a.work)
	for j, c := range a.gamma {
		if c.Hi != 0 {
			kernel.AddMul(a.work, c, a.g[j])
			perturbation += math.Abs(c.Hi) * sums.Error(j)
		}
	}
	return a.work, perturbation
}

// steepest returns the held column, not yet tried, along which the loss falls fastest.
// ok is false if none has both room to move downhill and a slope that is clear of its error.
func (a *activeSet) steepest(
	gradient []dd.Num, tried []bool, sums *gram.Sums, perturbation float64,
) (best int, ok bool) {
	largest := 0.0
	for j, g := range gradient[:len(gradient)-1] {
		if a.isFree[j] || tried[j] || !a.canDescend(j, g.Hi) {
			continue
		}
		if slope := math.Abs(g.Hi); slope > largest && slope > sums.Error(j)*perturbation {
			best, largest = j, slope
		}
	}
	return best, largest > 0
}

// canDescend reports whether the bounds leave coefficient j room to move against the given slope.
func (a *activeSet) canDescend(j int, slope float64) bool {
	if slope < 0 {
		return a.gamma[j].Hi < a.upper[j]
	}
	return a.gamma[j].Hi > a.lower[j]
}

// release frees column j, and adds it to the factors. It returns false instead if what the free columns leave of it
// is within the typical error of its sum of squares, whose worst case is sumError.
func (a *activeSet) release(j int, sumError float64) bool {
	l := slices.Clone(a.g[j])
	for _, p := range a.free {
		kernel.AddMul(l, p.l[j].Mul(p.d).Neg(), p.l)
	}
	d := l[j]
	if !(d.Hi > sumError/pessimism) {
		return false
	}
	inverse := dd.Of(1).Div(d)
	for i := range l {
		l[i] = l[i].Mul(inverse)
	}
	for _, p := range a.free {
		l[p.column] = dd.Num{}
	}
	l[j] = dd.Of(1)
	a.free = append(a.free, pivot{column: j, d: d, l: l})
	a.isFree[j] = true
	return true
}

// hold takes the kth free column out of the factors.
// That adds d·l·lᵀ to what the later ones factor, which is an update of rank one.
func (a *activeSet) hold(k int) {
	w, weight := a.free[k].l, a.free[k].d
	a.isFree[a.free[k].column] = false
	a.free = slices.Delete(a.free, k, k+1)
	for i := k; i < len(a.free); i++ {
		p := &a.free[i]
		entry := w[p.column]
		d := p.d.AddMul(weight.Mul(entry), entry)
		kernel.AddMul(w, entry.Neg(), p.l)
		w[p.column] = dd.Num{}
		kernel.AddMul(p.l, weight.Mul(entry).Div(d), w)
		weight = weight.Mul(p.d).Div(d)
		p.d = d
	}
}

// descend moves to the minimum over the free coefficients. It holds each that reaches a bound on the way.
func (a *activeSet) descend() error {
	for {
		if err := a.watch.Err(); err != nil {
			return err
		}
		target := a.freeMinimum()
		k, share := a.firstBlocked(target)
		for _, p := range a.free {
			j := p.column
			a.gamma[j] = a.gamma[j].AddMul(share, target[j].Sub(a.gamma[j]))
		}
		if k < 0 {
			return nil
		}
		j := a.free[k].column
		a.gamma[j] = dd.Of(clamp(target[j].Hi, a.lower[j], a.upper[j]))
		a.hold(k)
	}
}

// freeMinimum returns, in a.work, the minimum over the free coefficients without their bounds, by back substitution.
func (a *activeSet) freeMinimum() []dd.Num {
	target := append(a.work[:0], a.gamma...)
	for _, p := range slices.Backward(a.free) {
		var sum dd.Num
		for i, c := range target {
			if c.Hi != 0 && i != p.column && p.l[i].Hi != 0 {
				sum = sum.AddMul(c, p.l[i])
			}
		}
		target[p.column] = sum.Neg()
	}
	return target
}

// firstBlocked returns the place in a.free of the first coefficient to reach a bound on the way to the target, and the
// share of the way at which it does. If none does, it returns −1 and a share of 1.
func (a *activeSet) firstBlocked(target []dd.Num) (first int, share dd.Num) {
	first, share = -1, dd.Of(1)
	for k, p := range a.free {
		j := p.column
		bound := clamp(target[j].Hi, a.lower[j], a.upper[j])
		if bound == target[j].Hi {
			continue
		}
		reached := a.gamma[j].Neg().Plus(bound).Div(target[j].Sub(a.gamma[j]))
		if first < 0 || reached.Hi < share.Hi {
			first, share = k, reached
		}
	}
	return first, share
}
