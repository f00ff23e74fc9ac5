package rows

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/model"
)

// Some passes take the rows a group at a time: a level of the absorbed factor, or a cluster.

// RefuseAbsorbed returns an error if d has an absorbed factor, which the named call or option cannot take.
func (d *Design) RefuseAbsorbed(by string) error {
	if d == nil || !d.terms.Has(model.Absorbed) {
		return nil
	}
	return fmt.Errorf("%w: %s cannot take the absorbed factor %q; add it with Factor", check.ErrDomain, by, d.terms.Name(d.terms.Absorbed()))
}

func checkGroupable(rows int) error {
	if rows >= math.MaxInt32 {
		return fmt.Errorf("%w: %d rows have labels, and the limit is 2³¹ − 2", check.ErrTooLarge, rows)
	}
	return nil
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
	found, codes := label.Collect(s.inputs[t].labels, s.Options.Workers, s.Options.Watch)
	term := &s.model.Terms[t]
	s.inputs = slices.Clone(s.inputs)
	if s.inputs[t].codes = codes; !s.chooses() && found.Code("") == label.Unknown {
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

// byLevel returns the rows by the levels of the absorbed factor, or nil if there is none.
func (s *Sample) byLevel() *label.Groups {
	if s.groups == nil && s.model.Effects > 0 {
		s.groups = label.Group(s.inputs[s.model.Terms.Absorbed()].codes, s.model.Effects, s.Options.Watch)
	}
	return s.groups
}

// ByCluster returns the rows by the labels of the option Clusters.
func (s *Sample) ByCluster() (*label.Groups, error) {
	labels := s.Options.Clusters
	if t := s.model.Terms.Absorbed(); t >= 0 && &s.inputs[t].labels[0] == &labels[0] {
		return s.byLevel(), nil
	}
	if err := checkGroupable(len(labels)); err != nil {
		return nil, err
	}
	index, codes := label.Collect(labels, s.Options.Workers, s.Options.Watch)
	return label.Group(codes, len(index.Labels), s.Options.Watch), nil
}

// average finds the mean of each of m's columns in each level of the absorbed factor.
func (s *Sample) average(m *model.Model) (a *gram.Absorbed, all *gram.Averager, err error) {
	var dense []int
	for j := 1; j <= m.Y(); j++ {
		if s.layout == nil || j == m.Y() || s.layout.filled[j] {
			dense = append(dense, j)
		}
	}
	s.absorbed, all = nil, new(gram.Averager)
	for exps := make([]int, len(dense)); a == nil; { // a second time if some column needs a scale
		found := gram.NewAbsorbed(dense, exps, m.Effects)
		all.Reset(found)
		if err := s.run(pass{groups: s.byLevel(),
			start: func(b *Block) { b.averager.Reset(found) },
			visit: func(b *Block) error {
				err := b.prepare(m)
				if err == nil && !b.averager.AddBlock(found, &b.Block) {
					return b.NotFinite()
				}
				return err
			},
			commit: func(b *Block) {
				b.averager.Finish(found)
				all.Absorb(&b.averager)
			},
		}); err != nil {
			return nil, nil, cmp.Or(s.Each((*Block).CheckFinite), err) // which names the first bad row
		}
		if exps = all.Exps(); slices.Equal(exps, found.Exps) || slices.ContainsFunc(found.Exps, func(exp int) bool { return exp != 0 }) {
			a = found
		}
	}
	return a, all, nil
}
