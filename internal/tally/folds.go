package tally

import (
	"fmt"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/model"
)

// Folds returns a copy of the sums of each tally that has rows. They share one model, which has a column for every
// level that any of them has seen, and takes its powers about 0.
func Folds(tallies []*Tally) ([]*model.Equations, error) {
	var folds []*model.Equations
	var all model.Equations // has the joint model, and no sums
	for k, t := range tallies {
		e, err := t.copyAsFold(&all)
		if err != nil {
			return nil, fmt.Errorf("fold %d: %w", k, err)
		}
		if e.Sums.Count > 0 {
			folds = append(folds, e)
		}
	}
	if folds == nil {
		return nil, fmt.Errorf("%w: no rows have been added", check.ErrTooFewRows)
	}
	joint := all.Model.Uncentred()
	whole, err := joint.WithEveryLevel()
	if err != nil {
		return nil, err
	}
	for _, e := range folds {
		e.SetOrigins(nil)
		e.Relevel(joint)
		e.Model = joint // which names the columns of bare rows
		e.Missing = 0
		if err := e.CodeEveryLevel(whole); err != nil {
			return nil, err
		}
	}
	folds[0].Missing = all.Missing
	return folds, nil
}

// copyAsFold returns a copy of the sums of t, and adds their model and their counts to all.
func (t *Tally) copyAsFold(all *model.Equations) (*model.Equations, error) {
	if err := t.usable(); err != nil {
		return nil, err
	}
	var s Snapshot
	e := &s.faded
	all.Missing += t.sums.faded.Missing
	if t.sums.faded.Model == nil {
		return e, nil
	}
	if err := t.copyTo(&s.sums); err != nil || e.Sums.Count == 0 {
		return e, err
	}
	joint, err := jointModel(all, e)
	if err != nil {
		return nil, err
	}
	all.Model = joint
	all.KnownScale = e.KnownScale
	all.Sums.Count += e.Sums.Count
	return e, s.CheckKnots()
}
