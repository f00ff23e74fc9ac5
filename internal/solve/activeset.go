package solve

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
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
	isFree       []bool
	work         []dd.Num
}

// A pivot is a free column, with its entry of D and its column of L, which runs over all the columns.
type pivot struct {
	column int
	d      dd.Num
	l      []dd.Num
}

// newActiveSet copies the sums. Every coefficient is at 0, with both its bounds.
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

// search sets b.side. It starts each coefficient at 0, or at its bound if that is nearer.
func (s *Solver) search(e *model.Equations, b *box, constant int, ridge float64) error {
	x := &s.solution
	s.fixed = fixed{exempt: constant}
	start := &Constraints{Ridge: ridge}
	for j := range b.side {
		if c := max(b.lower[j], min(0, b.upper[j])); c != 0 {
			start.Held, s.fixed.values = append(start.Held, j), append(s.fixed.values, c)
		}
	}
	if !math.IsInf(b.lower[constant], 0) || !math.IsInf(b.upper[constant], 0) {
		constant = model.NoColumn // its bounds would move with the other coefficients
	}
	if err := s.begin(e, constant, start); err != nil {
		return err
	}

	a, err := newActiveSet(&x.Sums, s.settings.Limits.Watch)
	if err != nil {
		return err
	}
	for j := range b.side {
		if j == gram.Ones && x.HasConstant() || j != gram.Ones && j != x.Constant && !s.fixedAtZero(j) {
			a.lower[j], a.upper[j] = dd.Ldexp(b.lower[j], -x.Exp(j)), dd.Ldexp(b.upper[j], -x.Exp(j))
			a.gamma[j].Hi = max(a.lower[j], min(0, a.upper[j]))
		}
	}
	if err := a.minimise(&x.Sums); err != nil {
		return err
	}
	for j := 1; j < x.Y(); j++ {
		switch gamma := a.gamma[j].Hi; {
		case a.isFree[j] || j == x.Constant || s.fixedAtZero(j):
		case gamma == a.lower[j]:
			b.side[j] = -1
		case gamma == a.upper[j]:
			b.side[j] = +1
		}
	}
	return nil
}

func (a *activeSet) minimise(sums *gram.Sums) error {
	refused := make([]bool, len(a.gamma)) // since the loss last fell
	var loss dd.Num
	for first := true; ; first = false {
		if err := a.watch.Err(); err != nil {
			return err
		}
		gradient, perturbation := a.work, 0.0
		clear(gradient)
		for j, c := range a.gamma {
			if c.Hi != 0 {
				kernel.AddMul(gradient, c, a.g[j])
				perturbation += math.Abs(c.Hi) * sums.Error(j)
			}
		}
		if now := dd.Dot(gradient, a.gamma); first || now.Sub(loss).Hi < 0 {
			loss = now
			clear(refused)
		}
		best, steepest := -1, 0.0
		for j, g := range gradient[:len(gradient)-1] {
			room := g.Hi < 0 && a.gamma[j].Hi < a.upper[j] || g.Hi > 0 && a.gamma[j].Hi > a.lower[j]
			if slope := math.Abs(g.Hi); room && !a.isFree[j] && !refused[j] && slope > steepest && slope > sums.Error(j)*perturbation {
				best, steepest = j, slope
			}
		}
		if best < 0 {
			return nil
		}
		refused[best] = true
		if a.release(best, sums.Axes[best].Err) {
			if err := a.descend(); err != nil {
				return err
			}
		}
	}
}

// release frees column j, unless what the free ones leave of it is within the error of its sum.
func (a *activeSet) release(j int, limit float64) bool {
	l := slices.Clone(a.g[j])
	for _, p := range a.free {
		kernel.AddMul(l, p.l[j].Mul(p.d).Neg(), p.l)
	}
	d := l[j]
	if !(d.Hi > limit/100) {
		return false
	}
	for i, inverse := 0, dd.Of(1).Div(d); i < len(l); i++ {
		l[i] = l[i].Mul(inverse)
	}
	for _, p := range a.free {
		l[p.column] = dd.Num{}
	}
	l[j] = dd.Of(1)
	a.free, a.isFree[j] = append(a.free, pivot{j, d, l}), true
	return true
}

// hold takes out free column k. That adds d·l·lᵀ to what the later ones factor, an update of rank one.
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
		weight, p.d = weight.Mul(p.d).Div(d), d
	}
}

// descend moves to the minimum over the free coefficients, of which fewer may be left.
func (a *activeSet) descend() error {
	for {
		if err := a.watch.Err(); err != nil {
			return err
		}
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
		first, share, bound := -1, dd.Of(1), 0.0
		for k, p := range a.free {
			j := p.column
			if limit := max(a.lower[j], min(target[j].Hi, a.upper[j])); limit != target[j].Hi {
				if s := a.gamma[j].Neg().Plus(limit).Div(target[j].Sub(a.gamma[j])); first < 0 || s.Hi < share.Hi {
					first, share, bound = k, s, limit
				}
			}
		}
		for _, p := range a.free {
			a.gamma[p.column] = a.gamma[p.column].AddMul(share, target[p.column].Sub(a.gamma[p.column]))
		}
		if first < 0 {
			return nil
		}
		a.gamma[a.free[first].column] = dd.Of(bound)
		a.hold(first)
	}
}
