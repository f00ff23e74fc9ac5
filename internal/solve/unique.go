package solve

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// checkHeld requires the solution to be the only minimum within the box.
//
// No held coefficient may gain by moving inwards. One that would lose stays where it is in every minimum.
// The others are loose, as is a free coefficient that has come out on its bound: each could move inwards at no cost.
func (s *Solver) checkHeld(b *box) error {
	x, sums := &s.solution, &s.solution.Sums
	perturbation := sums.Error(x.Y()) + 2*s.bound.forward/sums.Error(gram.Ones) // of ZᵀWr, for each unit of eⱼ
	for j, g := range x.Gamma {
		perturbation += sums.Error(j) * math.Abs(g.Hi)
	}
	ways := make([]float64, x.Y()) // in which the loose coefficients can move: +1, −1, or 0 for any other
	loose := false
	for _, j := range x.Held() {
		if b.lower[j] == b.upper[j] {
			continue
		}
		slope := sums.At(x.Y(), j)
		for i, g := range x.Gamma {
			slope = slope.AddMul(g.Neg(), sums.At(i, j))
		}
		inwards := -float64(b.side[j])
		gain := inwards * slope.Hi
		limit := 4 * (sums.Error(j) + math.Sqrt(eliminationError*float64(x.Y())*sums.Square(j))) * perturbation // 4 for the search's own rounding
		if gain > limit {
			return fmt.Errorf("%w: the columns are too nearly dependent to tell whether the bound on %q is active", check.ErrSingular, x.Model.Name(j))
		}
		if gain >= -limit {
			ways[j], loose = inwards, true
		}
	}
	if !loose || x.Ridge() > 0 { // the free columns are independent, and a penalty has one minimum
		return nil
	}
	free, basis := slices.Clone(s.system.unknowns), &x.Basis
	if x.HasConstant() && s.wayFromBound(b, x.Constant) != 0 { // so it can no longer take up the shifts
		free[0], basis = x.Constant, x.Unshifted()
	}
	for _, j := range free {
		if j != gram.Ones {
			ways[j] = s.wayFromBound(b, j)
		}
	}
	j, err := s.trades(basis, free, ways)
	if err != nil {
		return err
	}
	if j != model.NoColumn {
		return fmt.Errorf("%w: column %q is a combination of others, and the bounds do not decide between them; remove it, or pass Ridge",
			check.ErrSingular, x.Model.Name(j))
	}
	return nil
}

// wayFromBound returns +1 or −1 if free coefficient j is on its lower or its upper bound, up to the rounding of y, and otherwise 0.
func (s *Solver) wayFromBound(b *box, j int) float64 {
	x, c := &s.solution, &s.caller
	length := cmp.Or(math.Sqrt(centred(&x.Basis, j)), c.most[j]) // the second is for the constant
	margin := dd.Ldexp(c.errors[j].Hi+4*dd.U*c.centredT/length, x.Exp(j))
	switch coef := s.coefOf(j); {
	case coef-b.lower[j] <= margin:
		return +1
	case b.upper[j]-coef <= margin:
		return -1
	}
	return 0
}

// trades looks for a move d that changes no fitted value, in which the free coefficients go either way and the loose ones
// their own ways. It returns the held column that moves the most, or model.NoColumn if there is no such move.
//
// Let aⱼ be the length of a loose column with the sign of its way, and 0 for any other. Every move has a·d > 0, as
// the free columns are independent. So there is one if the least of ‖Zd‖² + (a·d − 1)² is 0, which the active set can tell.
func (s *Solver) trades(basis *model.Basis, free []int, ways []float64) (int, error) {
	sums, y := &basis.Sums, basis.Y()
	row := make([]float64, y+1) // a, and then the 1 that stands for y
	for j, way := range ways {
		row[j] = way * cmp.Or(math.Sqrt(centred(basis, j)), 1)
	}
	row[y] = 1
	a, err := newActiveSet(sums, s.settings.Limits.Watch)
	if err != nil {
		return model.NoColumn, err
	}
	for j := range row {
		for i := range row {
			if i == y || j == y {
				a.g[j][i] = dd.Num{}
			}
			a.g[j][i] = a.g[j][i].Add(dd.Product(row[i], row[j]))
		}
	}
	for _, j := range free {
		a.lower[j], a.upper[j] = math.Inf(-1), math.Inf(1)
	}
	for j, way := range ways {
		if way != 0 {
			a.lower[j], a.upper[j] = min(0, way*math.Inf(1)), max(0, way*math.Inf(1))
		}
	}
	if err := a.minimise(sums); err != nil {
		return model.NoColumn, err
	}

	// The move is judged as a dependent column is, in the root package's gauss.go.
	var change dd.Num
	var stored, length, furthest float64
	resolution := unresolved // for the terms of the loose columns, whose lengths add up to 1
	most := model.NoColumn
	for j, d := range a.gamma[:y] {
		for i := 0; i < y && d.Hi != 0; i++ {
			change = change.AddMul(d.Mul(a.gamma[i]), sums.At(i, j))
		}
		stored += math.Abs(d.Hi) * storageError(basis, j)
		resolution += unresolved * d.Hi * d.Hi * sums.Square(j)
		if moved := d.Hi * row[j]; moved > furthest && slices.Contains(s.solution.Held(), j) {
			most, furthest, length = j, moved, d.Hi*d.Hi*centred(basis, j)
		}
	}
	if change.Hi > max(resolution, min(stored*stored, length/64)) {
		return model.NoColumn, nil
	}
	return most, nil
}
