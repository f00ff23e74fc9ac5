package infer

import (
	"fmt"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// An absorbed factor's levels have constants, and no columns. This file holds what inference must do about that.

// Effects returns the constant of each level of the absorbed factor, or nil.
func (f *Fit) Effects() map[string]float64 {
	x := &f.solution
	if !x.Absorbs() {
		return nil
	}
	effects := make(map[string]float64, x.Model.AbsorbedLevels)
	levels := x.Model.Terms[x.Model.Terms.Absorbed()].Levels
	for k, v := range x.Effects(x.Gamma) {
		effects[levels[k]] = v
	}
	return effects
}

// absorbedLine is the line of a summary that names the absorbed factor, if there is one.
func (f *Fit) absorbedLine() string {
	if !f.solution.Absorbs() {
		return ""
	}
	m := f.solution.Model
	return fmt.Sprintf("absorbed: %s, with %d levels", report.Name(m.Terms.Name(m.Terms.Absorbed())), m.AbsorbedLevels)
}

// checkTestable refuses a test of term t if that is the absorbed factor.
func (f *Fit) checkTestable(t int, name string) error {
	if f.solution.Model.Terms[t].Kind != model.Absorbed {
		return nil
	}
	return fmt.Errorf("%w: %q is absorbed, and has no coefficients to test; "+
		"Compare the fit with one that has an Intercept in its place", check.ErrDomain, name)
}

// checkFittedStdErr refuses standard errors for fitted values if a factor is absorbed and the covariance is a
// sandwich, because the sandwich leaves the levels' constants out.
func (f *Fit) checkFittedStdErr() error {
	if !f.solution.Absorbs() || !f.HasSandwich() {
		return nil
	}
	return fmt.Errorf("%w: those errors are of the coefficients alone, "+
		"and not of an absorbed factor's effects, so there are no intervals for rows", check.ErrDomain)
}

// levelLeverage returns the leverage that the constant of its absorbed level gives to row i of a block, for a
// weight of 1. It is 0 if no factor is absorbed.
func levelLeverage(x *solve.Solution, b *rows.Block, i int) dd.Num {
	_, leverage := b.LevelConstant(&x.Basis, i)
	return leverage
}

// setLevelLeverages stores the levelLeverage of each row of a block. It does nothing if no factor is absorbed.
func setLevelLeverages(leverages []float64, x *solve.Solution, b *rows.Block) {
	for i := range b.Levels() {
		leverages[i] = levelLeverage(x, b, i).Hi
	}
}

// isSingleton reports whether row i of a block, which has the given weight, is the whole of its absorbed
// level. The level's constant fits such a row exactly, so it has no bearing on any coefficient.
func isSingleton(x *solve.Solution, b *rows.Block, i int, weight dd.Num) bool {
	return levelLeverage(x, b, i).Mul(weight).Plus(-1).Hi > -negligibleSpare
}

// fittedInLevel returns the fitted value of row i of a block, whose working row is z. It includes the
// constant of the row's absorbed level, if there is one.
func (f *Fit) fittedInLevel(b *rows.Block, i int, z *gram.Vector) dd.Num {
	constant, _ := b.LevelConstant(&f.solution.Basis, i)
	return f.fitted(z, constant)
}
