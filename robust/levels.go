package robust

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/kernel"
)

// Each small level of a factor gives the S-scale minima of its own, and no start is right about all of them at once.
// But a level's coefficient moves only its own rows, so this file finds the best place for each level on its own.

// A level is some rows of a sketch whose fitted values can move together, while no other does.
type level struct {
	rows      []int     // those whose y is nearest to the median come first
	direction []float64 // the change in the coefficients that raises each of their fitted values by √w
}

// isDummy reports whether a standard column takes just two values.
func isDummy(x []float64) bool {
	const rounding = 1e-9
	low, high := slices.Min(x), slices.Max(x)
	return !slices.ContainsFunc(x, func(v float64) bool { return min(v-low, high-v) > rounding })
}

// findLevels returns the levels of the terms that have dummy columns, given the term of each standard column.
func (k *sketch) findLevels(terms []int) (levels []level) {
	codes := make([][]int, slices.Max(append(terms, 0))+1) // for each term and row: its column from 1, or 0 for none
	for j, term := range terms {
		x := k.standard[j]
		if !isDummy(x) {
			continue
		}
		if codes[term] == nil {
			codes[term] = make([]int, len(x))
		}
		middle := (slices.Min(x) + slices.Max(x)) / 2
		for i, v := range x {
			if v > middle {
				codes[term][i] = j + 1
			}
		}
	}
	for _, ofTerm := range codes {
		groups := make([][]int, len(terms)+1)
		for i, code := range ofTerm {
			groups[code] = append(groups[code], i)
		}
		for _, rows := range groups {
			if l, ok := k.levelOf(rows); ok {
				levels = append(levels, l)
			}
		}
	}
	return levels
}

// levelOf returns the level that has some rows. It reports whether the columns can move those rows alone,
// which they can if the projection of that move onto them is as long as the move.
func (k *sketch) levelOf(rows []int) (level, bool) {
	const rounding = 1e-10
	if len(rows) == 0 {
		return level{}, false
	}
	direction, z := make([]float64, len(k.x)), make([]float64, len(k.x))
	square := 0.0
	for _, i := range rows {
		k.row(z, i)
		kernel.AddScaled(direction, k.bounded[i]*k.roots[i], z)
		square += k.bounded[i] * k.roots[i] * k.roots[i]
	}
	slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(math.Abs(k.y[a]), math.Abs(k.y[b])) })
	return level{rows: rows, direction: direction}, kernel.Inner(direction, direction) > (1-rounding)*square
}

// settleLevels returns a minimum that is no higher than c, and in which no level has a better place.
func (s *sSearch) settleLevels(c candidate) candidate {
	const mostRounds, settled = 10, 1e-10
	if len(s.sketch.levels) == 0 {
		return c
	}
	for range mostRounds {
		before := c.scale
		s.findResiduals(c.coef)
		for _, l := range s.sketch.levels {
			shift := s.bestShift(l, c.scale)
			kernel.AddScaled(c.coef, shift, l.direction)
			for _, i := range l.rows {
				s.residuals[i] -= shift * s.sketch.roots[i]
			}
		}
		c = s.descend(c)
		if c.scale > (1-settled)*before {
			break
		}
	}
	return c
}

// bestShift returns the move of a level that gives its rows the least loss. It tries places near some of the rows.
// Where they are equally good, as in a level of two rows that disagree, it takes the row whose y is the more usual.
func (s *sSearch) bestShift(l level, scale float64) float64 {
	const mostPlaces, steps, tie = 16, 3, 1e-9
	stay, _ := s.levelLoss(l, 0, scale)
	best, least := 0.0, stay+2*tie
	stride := (len(l.rows) + mostPlaces - 1) / mostPlaces
	for place := 0; place < len(l.rows); place += stride {
		i := l.rows[place]
		shift := s.residuals[i] / s.sketch.roots[i]
		for range steps {
			_, shift = s.levelLoss(l, shift, scale)
		}
		if loss, _ := s.levelLoss(l, shift, scale); loss < least-tie {
			best = shift
			least = loss
		}
	}
	return best
}

// levelLoss returns the loss of a level's rows after a shift, and the shift that one reweighting leads to.
//
// The loss of an S-estimate is so narrow that it often keeps one row of a small level, and does as well with
// an outlier as with any other. A trace of the wider loss breaks that tie, in favour of a row that has neighbours.
func (s *sSearch) levelLoss(l level, shift, scale float64) (loss, next float64) {
	const trace = 1e-6
	k := s.sketch
	var pull, total float64
	for _, i := range l.rows {
		r := s.residuals[i] - shift*k.roots[i]
		narrow, weight, _ := sLoss.at(math.Abs(r) / (sLoss.c * scale))
		wide, _, _ := mmLoss.at(math.Abs(r) / (mmLoss.c * scale))
		loss += k.times[i] * (narrow + trace*wide)
		pull += k.times[i] * weight * k.roots[i] * r
		total += k.times[i] * weight * k.roots[i] * k.roots[i]
	}
	return loss, shift + pull/cmp.Or(total, 1)
}
