package rows

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/lsq/lsq/internal/absorb"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/model"
)

// This file runs the steps of package absorb over a sample's rows. Its methods do nothing if no factor is absorbed.

// An absorption is a sample's state for its absorbed factor.
type absorption struct {
	groups   *label.Groups    // the rows by level, once they have been sorted
	factor   *absorb.Factor   // whose means the blocks lose, once those are known
	averager *absorb.Averager // which found them
	offsets  []dd.Num         // model.Equations.LevelOffsets, for the coefficients in hand
}

// RefuseAbsorbed returns an error if d has an absorbed factor, which the named call or option cannot take.
func (d *Design) RefuseAbsorbed(by string) error {
	if d == nil || !d.terms.Has(model.Absorbed) {
		return nil
	}
	return fmt.Errorf("%w: %s cannot take the absorbed factor %q; add it with Factor", check.ErrDomain, by, d.terms.Name(d.terms.Absorbed()))
}

// findAbsorbed gives the absorbed factor, if there is one, the labels of the rows that take part, in the order in which they first occur. It keeps each row's code.
func (s *Sample) findAbsorbed() error {
	t := s.model.Terms.Absorbed()
	if t < 0 {
		return nil
	}
	if err := checkGroupable(s.rows); err != nil {
		return err
	}
	found, codes, err := label.Collect(s.inputs[t].labels, s.limits)
	if err != nil {
		return err
	}
	term := &s.model.Terms[t]
	s.inputs = slices.Clone(s.inputs)
	if s.inputs[t].codes = codes; s.choice.TakesAll() && found.Code("") == label.Unknown {
		term.Codes, term.Levels = found.Own(), found.Labels
		return nil
	}
	used := make([]atomic.Bool, len(found.Labels))
	if err := s.Each(func(b *Block) error {
		for i := range b.Rows {
			if seen := &used[codes[b.Row(i)]]; !seen.Load() {
				seen.Store(true)
			}
		}
		return nil
	}); err != nil {
		return err
	}
	levels, table := make([]string, 0, len(used)), make([]int32, len(used))
	for k, l := range found.Labels {
		if table[k] = label.Unknown; l != "" && used[k].Load() {
			table[k], levels = int32(len(levels)), append(levels, l)
		}
	}
	if term.Codes = found; len(levels) < len(used) {
		term.Codes = label.NewIndex(levels)
		label.Recode(codes, table)
	}
	term.Levels = term.Codes.Own().Labels
	return nil
}

// absorbsLabels reports whether the absorbed factor has this very list of labels.
func (s *Sample) absorbsLabels(labels []string) bool {
	t := s.model.Terms.Absorbed()
	return t >= 0 && &s.inputs[t].labels[0] == &labels[0]
}

// byLevel returns the rows, sorted by the levels of the absorbed factor.
func (s *Sample) byLevel() (_ *label.Groups, err error) {
	a := &s.absorption
	if a.groups == nil {
		a.groups, err = label.Group(s.inputs[s.model.Terms.Absorbed()].codes, s.model.Effects, s.limits.Watch)
	}
	return a.groups, err
}

// averageLevels finds the mean of each of m's columns in each level. The blocks lose those from then on.
func (s *Sample) averageLevels(m *model.Model) error {
	if m.Effects == 0 {
		return nil
	}
	var dense []int
	for j := 1; j <= m.Y(); j++ {
		if s.layout == nil || j == m.Y() || s.layout.filled[j] {
			dense = append(dense, j)
		}
	}
	unscaled := make([]int, len(dense))
	if err := s.average(m, absorb.NewFactor(dense, unscaled, m.Effects)); err != nil {
		return err
	}
	if exps := s.absorption.averager.Exps(); !slices.Equal(exps, unscaled) { // some column is extreme
		return s.average(m, absorb.NewFactor(dense, exps, m.Effects))
	}
	return nil
}

// average makes the pass that fills in the factor.
func (s *Sample) average(m *model.Model, factor *absorb.Factor) error {
	groups, err := s.byLevel()
	if err != nil {
		return err
	}
	all := new(absorb.Averager)
	all.Reset(factor)
	s.absorption.factor = nil
	err = s.run(pass{
		model:  m,
		groups: groups,
		start:  func(b *Block) { b.averager.Reset(factor) },
		visit:  func(b *Block) error { return b.explain(b.averager.AddBlock(&b.Block, b.absorbed)) },
		commit: func(b *Block) { all.Merge(&b.averager) },
	})
	if err != nil {
		return cmp.Or(s.Each((*Block).CheckFinite), err) // which names the first bad row in the caller's order
	}
	s.absorption.factor = factor
	s.absorption.averager = all
	return nil
}

// loseMeans takes the levels' means from the columns that the block has just been given.
func (b *Block) loseMeans() {
	if a := &b.sample.absorption; a.factor != nil {
		a.factor.Within(&b.Block, b.absorbed, a.offsets, &b.arena, b.pass.exactPowers)
		b.expanded = nil // as the columns are no longer the model's own
	}
}

// eliminateLevels completes equations that were summed after averageLevels.
func (s *Sample) eliminateLevels(e *model.Equations) error {
	a := &s.absorption
	if a.factor == nil {
		return nil
	}
	e.Absorbed = a.factor
	return a.factor.Eliminate(&e.Sums, a.averager, s.limits)
}

// balanceLevels changes a pass for a gradient, so that it takes the rows level by level, and balances each.
func (s *Sample) balanceLevels(p *pass) (err error) {
	s.absorption.offsets = p.basis.LevelOffsets(p.gamma)
	p.exactPowers = true // as the means must come off in three parts
	p.start = func(b *Block) {
		b.startGradient()
		b.balance = b.pass.basis.Absorbed.NewBalance(&b.pass.basis.Sums, b.gradient)
	}
	p.visit = func(b *Block) error {
		weighted := b.gradient.AddBlock(&b.Block, &b.pass.basis.Sums, b.pass.gamma, &b.panel)
		b.balance.Add(&b.Block, weighted)
		return nil
	}
	p.commit = func(b *Block) {
		b.balance.Finish()
		b.commitGradient()
	}
	p.groups, err = s.byLevel()
	return err
}

// Levels returns the level of the absorbed factor in each row of a block that has its columns, or nil if there is none.
func (b *Block) Levels() []int32 { return b.absorbed }

// LevelConstant returns what the constant of its absorbed level does for row i, in the units of the basis: it supplies
// a mean y, and adds to the leverage of a weight of 1. Both are 0 if no factor is absorbed.
func (b *Block) LevelConstant(basis *model.Basis, i int) (y, leverage dd.Num) {
	if !basis.Absorbs() {
		return y, leverage
	}
	return basis.Absorbed.Constant(&basis.Sums, int(b.absorbed[i]))
}
