package glm

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
)

// The outcomes are separated if some combination of the columns can move rows towards the outcomes that they had,
// and none away. The likelihood then has no maximum. This file finds that out from Newton's steps, and names the cause.

// A movement describes how a step changes the rows' fitted values Mc.
type movement struct {
	absolute float64 // the largest change
	relative float64 // the largest change over 1 + |Mc|
	towards  float64 // the largest change towards the outcome that a row had
	away     float64 // the largest other change, beyond rounding
	moving   bool    // some row moves noticeably
	unsure   bool    // and some such row is not yet all but certain of its outcome
}

// add notes the change in one row's Mc. The side is the family's, for that row.
func (m *movement) add(from, to, offset, side float64) {
	const (
		noticeable = 1e-3
		certainEta = 8        // beyond which the other outcome has a chance of about e⁻⁸, or less
		rounding   = 8 * dd.U // of the two values, with a margin of 4
	)
	size := math.Abs(to - from)
	if size > m.absolute {
		m.absolute = size
	}
	if scale := 1 + math.Abs(from); size > m.relative*scale {
		m.relative = size / scale
	}
	if side*(to-from) > 0 {
		m.towards = max(m.towards, size)
	} else {
		m.away = max(m.away, size-rounding*math.Abs(from))
	}
	if size > noticeable {
		m.moving = true
		m.unsure = m.unsure || side*(to+offset) < certainEta
	}
}

func (m *movement) merge(other movement) {
	m.absolute = max(m.absolute, other.absolute)
	m.relative = max(m.relative, other.relative)
	m.towards = max(m.towards, other.towards)
	m.away = max(m.away, other.away)
	m.moving = m.moving || other.moving
	m.unsure = m.unsure || other.unsure
}

// provesSeparation reports whether the likelihood rises for ever along the step: no row moves, beyond rounding,
// except towards the outcome that it had. Newton's steps tend to such a direction if there is one.
func (m *movement) provesSeparation() bool {
	return m.towards > 0.1 && m.away <= 1e-14*min(m.towards, 100)
}

// stuckOnSeparation reports whether separation is why the search failed with err, though no step has proved it:
// the only rows that still move are ones that the fit is already sure of.
func (f *fitter) stuckOnSeparation(err error) bool {
	stuck := errors.Is(err, lsq.ErrSingular) || errors.Is(err, lsq.ErrNoConvergence)
	callersLimit := f.driver.Control.MaxIterations
	cutShort := callersLimit > 0 && f.driver.Iterations > callersLimit
	move := f.likelihood.lastStep.move
	return stuck && !cutShort && !f.likelihood.penalised() && move.moving && !move.unsure
}

// separation returns the error for separated outcomes. It blames the levels of a
// factor if it can, and otherwise columns.
func (f *fitter) separation() error {
	const grows = "separates the outcomes, so the fit improves for ever as the coefficients grow"
	firth := ""
	if f.settings.offersFirth {
		firth = "pass glm.Firth() for a finite estimate, or "
	}
	levels, err := f.data.pureLevels()
	if err != nil {
		return err
	}
	if levels != "" {
		return fmt.Errorf("%w: %s, which %s; %smerge that level with another, or add data",
			ErrSeparated, levels, grows, firth)
	}
	columns, err := f.separatingColumns()
	if err != nil {
		return err
	}
	return fmt.Errorf("%w: %s %s; %sremove a column, merge levels, or add data", ErrSeparated, columns, grows, firth)
}

// separatingColumns names the columns of the last step, or those of them that separate the outcomes by themselves.
func (f *fitter) separatingColumns() (string, error) {
	first := infer.New(&f.problem.First, infer.Classical.Scaled(infer.UnitScale))
	if err := first.Prepare(f.problem.Limits().Watch); err != nil {
		return "", err
	}
	columns := f.likelihood.lastStep.columns(first.StdErr())
	var alone []int
	for _, k := range columns {
		separates, err := f.data.separatedBy(k+1, f.problem.First.Constants() == 1)
		if err != nil {
			return "", err
		}
		if separates {
			alone = append(alone, k)
		}
	}
	what := "the combination of"
	if len(alone) > 0 {
		what = "each of"
		columns = alone
	}
	if len(columns) == 1 {
		what = "column"
	}
	return what + " " + report.List(first.Names(), columns), nil
}

// columns returns the columns, from 0, that have a real part in the step.
// Each part is measured in a standard error of its coefficient, which removes the units.
func (s wholeStep) columns(stdErr []float64) (columns []int) {
	const negligible = 1e-4 // beside the largest part
	parts := s.to.Coef()
	for k, c := range s.from.Coef() {
		parts[k] -= c
	}
	largest := 0.0
	for k := range parts {
		parts[k] = math.Abs(parts[k]) / stdErr[k]
		if parts[k] > largest { // which a dropped column's NaN is not
			largest = parts[k]
		}
	}
	for k, part := range parts {
		if part > negligible*largest {
			columns = append(columns, k)
		}
	}
	return columns
}

// pureLevels describes the first few levels of factors whose rows all have the same extreme outcome,
// reference levels included. It returns "" if there are none.
func (o *observations) pureLevels() (string, error) {
	const mostNamed = 8
	var found []string
	terms := o.rows.Model().Terms
	for t := range terms {
		if terms[t].Kind != model.Factor {
			continue
		}
		sides, err := o.sidesOfLevels(t)
		if err != nil {
			return "", err
		}
		for _, level := range terms[t].Levels {
			name := report.Name(terms.Name(t) + "=" + level)
			switch {
			case sides[level] < 0:
				found = append(found, name+" has only outcomes of 0")
			case sides[level] > 0:
				found = append(found, name+" has only successes")
			}
		}
	}
	return strings.Join(found[:min(len(found), mostNamed)], ", and "), nil
}

// sidesOfLevels returns the side that all the rows of each level of factor t share, or 0 for a level whose rows differ.
func (o *observations) sidesOfLevels(t int) (map[string]float64, error) {
	sides := map[string]float64{}
	err := o.rows.InOrder(func(b *rows.Block) error {
		v := o.batch(b)
		for i, y := range v.y {
			label := o.rows.Label(b.Row(i), t)
			side := o.family.side(y, v.trials[i])
			if before, seen := sides[label]; seen && before != side {
				side = 0
			}
			sides[label] = side
		}
		return nil
	})
	return sides, err
}

// A span is the least and the most of some values.
type span struct{ least, most float64 }

func (s span) with(x float64) span { return span{min(s.least, x), max(s.most, x)} }

// separatedBy reports whether a threshold in column j alone parts the rows whose η can rise for ever
// from those whose η can fall. Without a constant, the threshold must be 0.
func (o *observations) separatedBy(j int, hasConstant bool) (bool, error) {
	empty := span{math.Inf(1), math.Inf(-1)}
	falling, rising := empty, empty // a row that can do neither is in both, so it must lie on the threshold
	err := o.rows.InOrder(func(b *rows.Block) error {
		v := o.batch(b)
		for i, y := range v.y {
			x := o.rows.At(b.Row(i), j)
			side := o.family.side(y, v.trials[i])
			if side <= 0 {
				falling = falling.with(x)
			}
			if side >= 0 {
				rising = rising.with(x)
			}
		}
		return nil
	})
	parted := func(below, above span) bool {
		inOrder := below.most <= above.least && dd.Finite(below.most-above.least)
		return inOrder && (hasConstant || below.most <= 0 && above.least >= 0)
	}
	varies := min(falling.least, rising.least) < max(falling.most, rising.most)
	return varies && (parted(falling, rising) || parted(rising, falling)), err
}
