package glm

import (
	"fmt"
	"math"
	"strings"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
)

// recedes reports whether the likelihood rises for ever along a step: no row
// moves, beyond rounding, except towards the outcome that it had. That proves
// that there is no maximum. Newton's steps tend to such a direction if there is one.
func (p progress) recedes() bool { return p.with > 0.1 && p.against <= 1e-14*min(p.with, 100) }

// separation names the columns of the last step, or those that are enough by themselves.
func (n *newton) separation() error {
	firth := ""
	if n.offersFirth {
		firth = "pass glm.Firth() for a finite estimate, or "
	}
	if level := n.pureLevel(); level != "" {
		return fmt.Errorf("%w: %s, which separates the outcomes, so the fit improves for ever as the coefficients grow; %smerge that level with another, or add data", ErrSeparated, level, firth)
	}
	// Each part of the step is measured in the first fit's standard errors, which removes the units.
	first := infer.New(&n.First, infer.Classical).Scaled(infer.UnitScale)
	parts, largest := first.StdErr(), 0.0
	for k, se := range parts {
		parts[k] = math.Abs(n.stride[k]) / se
		if parts[k] > largest {
			largest = parts[k]
		}
	}
	var columns, alone []int
	for k, part := range parts {
		if part > 1e-4*largest {
			columns = append(columns, k)
			if n.separates(k + 1) {
				alone = append(alone, k)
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
	return fmt.Errorf("%w: %s %s separates the outcomes, so the fit improves for ever as the coefficients grow; %sremove a column, merge levels, or add data",
		ErrSeparated, what, report.List(first.Names(), columns), firth)
}

// pureLevel describes the levels of a factor whose rows all have the same extreme outcome, the reference level included.
func (n *newton) pureLevel() string {
	var found []string
	terms := n.Model().Terms
	for t := range terms {
		sides := map[string]float64{} // 0 once a level's rows differ
		n.InOrder(func(b *rows.Block) error {
			for i, v := 0, n.batch(b); terms[t].Kind == model.Factor && i < b.Rows; i++ {
				label, side := n.Label(b.Row(i), t), n.side(v.y[i], v.trials[i])
				if before, seen := sides[label]; seen && before != side {
					side = 0
				}
				sides[label] = side
			}
			return nil
		})
		for _, level := range terms[t].Levels {
			if sides[level] != 0 && len(found) < 8 {
				found = append(found, fmt.Sprintf("%s has %s", report.Name(terms.Name(t)+"="+level), map[float64]string{-1: "only outcomes of 0", +1: "only successes"}[sides[level]]))
			}
		}
	}
	return strings.Join(found, ", and ")
}

// separates reports whether a threshold in column j alone parts the rows that can rise from those that can fall.
func (n *newton) separates(j int) bool {
	none := [2]float64{math.Inf(1), math.Inf(-1)}
	falling, rising := none, none // the least and the most x of each kind of row
	n.InOrder(func(b *rows.Block) error {
		v := n.batch(b)
		for i := range b.Rows {
			x, side := n.At(b.Row(i), j), n.side(v.y[i], v.trials[i])
			if side <= 0 {
				falling = [2]float64{min(falling[0], x), max(falling[1], x)}
			}
			if side >= 0 {
				rising = [2]float64{min(rising[0], x), max(rising[1], x)}
			}
		}
		return nil
	})
	parts := func(below, above float64) bool {
		return below <= above && dd.Finite(below-above) && (n.First.Constants() == 1 || below <= 0 && above >= 0)
	}
	varies := min(falling[0], rising[0]) < max(falling[1], rising[1])
	return varies && (parts(falling[1], rising[0]) || parts(rising[1], falling[0]))
}
