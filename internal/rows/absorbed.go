package rows

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"sync/atomic"

	"github.com/lsq/lsq/internal/absorb"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/model"
)

// This file holds what the package knows of an absorbed factor, and runs the steps of package absorb over a sample's
// rows. The methods that the other files call do nothing if no factor is absorbed.

// An absorption is a sample's state for its absorbed factor.
type absorption struct {
	groups   *label.Groups    // the rows by level, once they have been sorted
	factor   *absorb.Factor   // whose means the blocks lose, once those are known
	averager *absorb.Averager // which found them
	offsets  []dd.Num         // model.Equations.LevelOffsets, for the coefficients in hand
}

// A blockAbsorption is a block's state for the absorbed factor.
type blockAbsorption struct {
	levels   []int32         // of each row
	averager absorb.Averager // of the chunk, in the pass that finds the means
	balance  absorb.Balance  // of the chunk, in a pass for a gradient
}

// release lets go of the sample's memory.
func (a *blockAbsorption) release() {
	a.levels = nil
	a.balance = absorb.Balance{}
}

// Absorb adds a factor that has no columns.
func (d *Design) Absorb(name string, labels []string) *Design {
	if d != nil && d.terms.Has(model.Absorbed) {
		return d.fail(fmt.Errorf("%w: %q is absorbed already, and only one factor can be; "+
			"absorb the largest, and add the others with Factor", check.ErrDomain, d.terms.Name(d.terms.Absorbed())))
	}
	return d.add(model.Term{Kind: model.Absorbed, Name: name}, input{labels: labels}, len(labels))
}

// absorbs reports whether d has an absorbed factor of that name.
func (d *Design) absorbs(name string) bool {
	t := d.terms.Absorbed()
	return t >= 0 && d.terms[t].Name == name
}

// RefuseAbsorbed returns an error if d has an absorbed factor, which the named call or option cannot take.
func (d *Design) RefuseAbsorbed(by string) error {
	if d == nil || !d.terms.Has(model.Absorbed) {
		return nil
	}
	return fmt.Errorf("%w: %s cannot take the absorbed factor %q; add it with Factor",
		check.ErrDomain, by, d.terms.Name(d.terms.Absorbed()))
}

// findAbsorbed gives the absorbed factor its levels: the labels of the rows that take part, in the order in which they
// first occur. It keeps each row's code.
func (s *Sample) findAbsorbed() error {
	t := s.model.Terms.Absorbed()
	if t < 0 {
		return nil
	}
	if err := checkGroupable(s.rows); err != nil {
		return err
	}
	index, codes, err := label.Collect(s.inputs[t].labels, s.limits)
	if err != nil {
		return err
	}
	s.inputs = slices.Clone(s.inputs)
	s.inputs[t].codes = codes
	if !s.choice.TakesAll() || index.Code("") != label.Unknown {
		index, err = s.dropUnusedLevels(index, codes)
		if err != nil {
			return err
		}
	}
	term := &s.model.Terms[t]
	term.Codes = index.CopyText()
	term.Levels = index.Labels
	return nil
}

// dropUnusedLevels returns the index without the empty label, and without those of which no row takes part.
// It changes the rows' codes to match.
func (s *Sample) dropUnusedLevels(index *label.Index, codes []int32) (*label.Index, error) {
	used := make([]atomic.Bool, len(index.Labels))
	err := s.Each(func(b *Block) error {
		for i := range b.Rows {
			if seen := &used[codes[b.Row(i)]]; !seen.Load() {
				seen.Store(true)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	levels := make([]string, 0, len(used))
	newCodes := make([]int32, len(used))
	for k, l := range index.Labels {
		newCodes[k] = label.Unknown
		if l != "" && used[k].Load() {
			newCodes[k] = int32(len(levels))
			levels = append(levels, l)
		}
	}
	if len(levels) == len(used) {
		return index, nil
	}
	label.Recode(codes, newCodes)
	return label.NewIndex(levels), nil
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
		a.groups, err = label.Group(s.inputs[s.model.Terms.Absorbed()].codes, s.model.AbsorbedLevels, s.limits.Watch)
	}
	return a.groups, err
}

// averageLevels finds the mean of each of m's columns in each level. The blocks lose those from then on.
func (s *Sample) averageLevels(m *model.Model) error {
	if m.AbsorbedLevels == 0 {
		return nil
	}
	var dense []int
	for j := 1; j <= m.Y(); j++ {
		if s.layout == nil || j == m.Y() || s.layout.isDense[j] {
			dense = append(dense, j)
		}
	}
	unscaled := make([]int, len(dense))
	if err := s.average(m, absorb.NewFactor(dense, unscaled, m.AbsorbedLevels)); err != nil {
		return err
	}
	if exps := s.absorption.averager.Exps(); !slices.Equal(exps, unscaled) { // some column is extreme
		return s.average(m, absorb.NewFactor(dense, exps, m.AbsorbedLevels))
	}
	return nil
}

// losesLevelMeans reports whether the sums are taken within the levels of an absorbed factor.
// A sparse column then has no use for a shift.
func (s *Sample) losesLevelMeans() bool { return s.model.AbsorbedLevels > 0 }

// followLevels makes the blocks lose the means that a finished fit found, and lays out its columns as they were then.
// It reports whether the fit has an absorbed factor, and leaves the layout alone if not.
func (s *Sample) followLevels(basis *model.Basis, offsets []dd.Num) bool {
	s.absorption.factor = basis.Absorbed
	s.absorption.offsets = offsets
	if !basis.Absorbs() {
		return false
	}
	s.plan(basis.Absorbed.IsDense)
	return true
}

// extraValues returns how many values a sparse row gains by losing its level's means.
func (a *absorption) extraValues() int {
	if a.factor == nil {
		return 0
	}
	return a.factor.SharesOfRow()
}

// noteLevels keeps the levels that were just read for term t, if that is the absorbed factor.
func (b *Block) noteLevels(m *model.Model, t int) {
	if m.Terms[t].Kind == model.Absorbed {
		b.absorption.levels = b.levels[t]
	}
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
		start:  func(b *Block) { b.absorption.averager.Reset(factor) },
		visit: func(b *Block) error {
			return b.explain(b.absorption.averager.AddBlock(&b.Block, b.absorption.levels))
		},
		commit: func(b *Block) { all.Merge(&b.absorption.averager) },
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
		a.factor.Within(&b.Block, b.absorption.levels, a.offsets, &b.arena, b.pass.exactPowers)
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
	if !p.basis.Absorbs() {
		return nil
	}
	s.absorption.offsets = p.basis.LevelOffsets(p.gamma)
	p.exactPowers = true // as the means must come off in three parts
	p.start = func(b *Block) {
		b.startGradient()
		b.absorption.balance = b.pass.basis.Absorbed.NewBalance(&b.pass.basis.Sums, b.gradient)
	}
	p.visit = func(b *Block) error {
		weighted := b.gradient.AddBlock(&b.Block, &b.pass.basis.Sums, b.pass.gamma, &b.panel)
		b.absorption.balance.Add(&b.Block, weighted)
		return nil
	}
	p.commit = func(b *Block) {
		b.absorption.balance.Finish()
		b.commitGradient()
	}
	p.groups, err = s.byLevel()
	return err
}

// Levels returns the absorbed factor's level in each row of an expanded block, or nil if no factor is absorbed.
func (b *Block) Levels() []int32 { return b.absorption.levels }

// LevelConstant returns what the constant of its absorbed level does for row i, in the units of the basis: it supplies
// a mean y, and adds to the leverage of a weight of 1. Both are 0 if no factor is absorbed.
func (b *Block) LevelConstant(basis *model.Basis, i int) (y, leverage dd.Num) {
	if !basis.Absorbs() {
		return y, leverage
	}
	return basis.Absorbed.Constant(&basis.Sums, int(b.absorption.levels[i]))
}

// subtractLevelConstants takes from each row's value the mean y of its absorbed level.
func (b *Block) subtractLevelConstants(basis *model.Basis, values *kernel.Strip) {
	if !basis.Absorbs() {
		return
	}
	for i := range b.Rows {
		y, _ := b.LevelConstant(basis, i)
		v := dd.Num{Hi: values.Hi[i], Lo: values.Lo[i]}.Sub(y)
		values.Hi[i], values.Lo[i] = v.Hi, v.Lo
	}
}

// bigMeans are the weighted mean residuals of the absorbed levels, in math/big. The zero value has no levels.
type bigMeans struct {
	codes []int32      // the level of each of the caller's rows
	means []*big.Float // by level
}

// exactLevelMeans makes a pass for Σw·r / Σw in each level, where r is the residual that row finds.
func (s *Sample) exactLevelMeans(row *bigRow) (bigMeans, error) {
	m := row.basis.Model
	if m.AbsorbedLevels == 0 {
		return bigMeans{}, nil
	}
	codes := s.inputs[m.Terms.Absorbed()].codes
	sums := make([]*big.Float, m.AbsorbedLevels)
	weights := make([]*big.Float, m.AbsorbedLevels)
	for level := range sums {
		sums[level] = row.number()
		weights[level] = row.number()
	}
	product := row.number()
	err := s.eachBigRow(row, func(number int) {
		level := codes[number]
		sums[level].Add(sums[level], product.Mul(row.weight, row.residual))
		weights[level].Add(weights[level], row.weight)
	})
	if err != nil {
		return bigMeans{}, err
	}
	for level, sum := range sums {
		if weights[level].Sign() != 0 { // or else the level has no row, and 0/0 would panic
			sum.Quo(sum, weights[level])
		}
	}
	return bigMeans{codes: codes, means: sums}, nil
}

// subtract takes the mean of its level from the residual of the row with that number.
func (m bigMeans) subtract(residual *big.Float, number int) {
	if m.means != nil {
		residual.Sub(residual, m.means[m.codes[number]])
	}
}
