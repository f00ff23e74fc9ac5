package glm

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/report"
)

// recedes reports whether the likelihood rises for ever along a direction of Mc:
// no row moves, beyond rounding, except towards the outcome that it had. That
// proves that there is no maximum. Newton's steps tend to such a direction if there is one.
func (n *newton) recedes(direction []float64) bool {
	var with, against float64
	for i, v := range direction {
		if n.side(n.y[i], n.trials(i))*v > 0 {
			with = max(with, math.Abs(v))
		} else if against = max(against, math.Abs(v)-8*dd.U*math.Abs(n.linear[i])); against > 1e-3 {
			return false
		}
	}
	return with > 0.1 && against <= 1e-14*min(with, 100)
}

// separation names the columns of the last step, or those that are enough by themselves.
func (n *newton) separation() error {
	// Each part of the step is measured in the first fit's standard errors, which removes the units.
	parts, largest := n.first.StdErr(), 0.0
	for j, se := range parts {
		if parts[j] = math.Abs(n.stride[j]) / se; parts[j] > largest {
			largest = parts[j]
		}
	}
	var columns, alone []int
	for j, part := range parts {
		if part > 1e-4*largest {
			if columns = append(columns, j); n.separates(j) {
				alone = append(alone, j)
			}
		}
	}
	what := "the combination of"
	if len(alone) > 0 {
		what, columns = "each of", alone
	}
	if len(columns) == 1 {
		what = "column"
	}
	return fmt.Errorf("%w: %s %s separates the outcomes, so the fit improves for ever as the coefficients grow; remove a column, merge levels, or add data",
		ErrSeparated, what, report.List(n.first.Names(), columns))
}

// separates reports whether a threshold in column j alone parts the rows that can rise from those that can fall.
func (n *newton) separates(j int) bool {
	if _, width := n.design.Dims(); width != len(n.coef) { // rows that were left out had levels of their own
		return false
	}
	for _, sign := range []float64{+1, -1} {
		below, above, varies := math.Inf(-1), math.Inf(1), false
		first := math.NaN()
		for i, w := range n.weights {
			if w == 0 {
				continue
			}
			x, side := sign*n.design.At(i, j), n.side(n.y[i], n.trials(i))
			if math.IsNaN(first) {
				first = x
			}
			if varies = varies || x != first; side <= 0 {
				below = max(below, x)
			}
			if side >= 0 {
				above = min(above, x)
			}
		}
		if varies && below <= above && dd.Finite(below-above) && (n.hasConstant() || below <= 0 && above >= 0) {
			return true
		}
	}
	return false
}
