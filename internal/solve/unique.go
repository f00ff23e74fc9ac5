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

// checkUnique returns an error unless the solution is the only minimum within the box.
//
// No held coefficient may gain by moving inwards. One that would lose stays where it is in every minimum. The others
// are loose, as is a free coefficient that has come out on its bound: each could move inwards at no cost. The minimum
// is unique unless some move of the loose and the free coefficients changes no fitted value.
func (s *Solver) checkUnique(b *box) error {
	x := &s.solution
	directions, err := s.looseDirections(b)
	if err != nil {
		return err
	}
	anyLoose := slices.ContainsFunc(directions, func(d float64) bool { return d != 0 })
	if !anyLoose || x.Ridge() > 0 { // the free columns are independent, and a penalty has one minimum
		return nil
	}
	free := slices.Clone(s.system.unknowns)
	basis := &x.Basis
	if x.HasConstant() && s.directionFromBound(b, x.Constant) != 0 { // so it can no longer take up the shifts
		free[0] = x.Constant
		basis = x.Unshifted()
	}
	for _, j := range free {
		if j != gram.Ones {
			directions[j] = s.directionFromBound(b, j)
		}
	}
	j, err := s.findNullMove(basis, free, directions)
	if err != nil {
		return err
	}
	if j != model.NoColumn {
		return fmt.Errorf("%w: column %q is a combination of others, and the bounds do not decide between them; "+
			"remove it, or pass Ridge", check.ErrSingular, x.Model.Name(j))
	}
	return nil
}

// looseDirections returns, by column, the direction in which each held coefficient can move at no cost: +1, −1, or 0
// if it cannot. It is an error if such a move would lower the loss, as the search should then have freed the column.
func (s *Solver) looseDirections(b *box) ([]float64, error) {
	const searchMargin = 4 // for the search's own rounding
	x, sums := &s.solution, &s.solution.Sums
	perturbation := sums.Error(x.Y()) + 2*s.bound.forward/sums.Error(gram.Ones) // of ZᵀWr, for each unit of eⱼ
	for j, g := range x.Gamma {
		perturbation += sums.Error(j) * math.Abs(g.Hi)
	}
	directions := make([]float64, x.Y())
	for _, j := range x.Held() {
		if b.pinned(j) {
			continue
		}
		slope := sums.At(x.Y(), j) // zⱼᵀWr
		for i, g := range x.Gamma {
			slope = slope.AddMul(g.Neg(), sums.At(i, j))
		}
		inwards := -float64(b.side[j])
		gain := inwards * slope.Hi
		e := sums.Error(j) + math.Sqrt(eliminationError*float64(x.Y())*sums.Square(j))
		limit := searchMargin * e * perturbation
		if gain > limit {
			return nil, fmt.Errorf("%w: the columns are too nearly dependent to tell whether the bound on %q is active",
				check.ErrSingular, x.Model.Name(j))
		}
		if gain >= -limit {
			directions[j] = inwards
		}
	}
	return directions, nil
}

// directionFromBound returns +1 if free coefficient j is on its lower bound, −1 if it is on its upper bound, and
// otherwise 0. It allows for the coefficient's error, and for the rounding of y.
func (s *Solver) directionFromBound(b *box, j int) float64 {
	const rounding = 4 * dd.U // of y, as a share of T
	x, c := &s.solution, &s.caller
	length := cmp.Or(x.centredLength(j), c.most[j]) // the constant has no centred length
	margin := dd.Ldexp(c.bounds[j].Hi+rounding*c.centredT/length, x.Exp(j))
	switch coef := s.coefOf(j); {
	case coef-b.lower[j] <= margin:
		return +1
	case b.upper[j]-coef <= margin:
		return -1
	}
	return 0
}

// findNullMove looks for a move d that changes no fitted value, in which the free coefficients go either way and the
// loose ones in their own directions. It returns the held column that moves the most, or model.NoColumn for no move.
//
// Let aⱼ be the length of a loose column with the sign of its direction, and 0 for any other. Every such move has
// a·d > 0, as the free columns are independent. So there is one if the least of ‖Zd‖² + (a·d − 1)² is 0, which the
// active set can tell.
func (s *Solver) findNullMove(basis *model.Basis, free []int, directions []float64) (int, error) {
	y := basis.Y()
	row := make([]float64, y+1) // a, and then the 1 that stands for y
	for j, direction := range directions {
		row[j] = direction * cmp.Or(math.Sqrt(centred(basis, j)), 1)
	}
	row[y] = 1

	a := newActiveSet(gramWithRow(&basis.Sums, row), s.settings.Limits.Watch)
	a.useErrorsOf(&basis.Sums)
	for _, j := range free {
		a.allow(j, math.Inf(-1), math.Inf(1))
	}
	for j, direction := range directions {
		switch {
		case direction > 0:
			a.allow(j, 0, math.Inf(1))
		case direction < 0:
			a.allow(j, math.Inf(-1), 0)
		}
	}
	if _, err := a.minimise(); err != nil {
		return model.NoColumn, err
	}
	move := a.gamma[:y]

	leader := model.NoColumn // the held column whose term moves the most
	var furthest, leaderSquare float64
	for j, d := range move {
		if moved := d.Hi * row[j]; moved > furthest && slices.Contains(s.solution.Held(), j) {
			leader, furthest = j, moved
			leaderSquare = d.Hi * d.Hi * centred(basis, j)
		}
	}
	if changesFit(basis, move, leaderSquare) {
		return model.NoColumn, nil
	}
	return leader, nil
}

// changesFit reports whether ‖Z·move‖ is more than the sums' resolution and the rounding of the values account for.
// leaderSquare is the squared length of the largest held term in the move. The test is that for a dependent column, in
// the root package's factoring.go.
func changesFit(basis *model.Basis, move []dd.Num, leaderSquare float64) bool {
	const mostRounding = 1.0 / 64 // of leaderSquare: rounding may account for an eighth of the term's length at most
	sums := &basis.Sums
	var change dd.Num        // ‖Z·move‖²
	rounding := 0.0          // the length of the rounding of Z·move
	resolution := unresolved // for the terms of the loose columns, whose lengths add up to 1
	for j, d := range move {
		rounding += math.Abs(d.Hi) * storageError(basis, j)
		resolution += unresolved * d.Hi * d.Hi * sums.Square(j)
		if d.Hi == 0 {
			continue
		}
		for i, other := range move {
			change = change.AddMul(d.Mul(other), sums.At(i, j))
		}
	}
	return change.Hi > max(resolution, min(rounding*rounding, leaderSquare*mostRounding))
}

// gramWithRow returns the sums for a y of 0 in every row, with one more row of weight 1 whose last entry is its y.
func gramWithRow(sums *gram.Sums, extra []float64) *Gram {
	y := sums.Y()
	return NewGram(y+1, func(j int, row []dd.Num) {
		for i := range row {
			row[i] = dd.Product(extra[i], extra[j])
			if i != y && j != y {
				row[i] = row[i].Add(sums.At(i, j))
			}
		}
	})
}
