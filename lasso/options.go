package lasso

import (
	"fmt"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
)

// An Option is the module's one option type.
type Option = lsq.Option

// Penalty gives λ, which is 0 or more, instead of having it chosen.
// The fit is still cross-validated at that λ, which is then the only one in its path.
func Penalty(lambda float64) Option {
	return option.Own(option.Penalty, func(s *settings) { s.penalty = lambda })
}

// Mix sets α. The default, 1, is the lasso. 0 is ridge, and between is the elastic net.
func Mix(alpha float64) Option { return option.Own(option.Mix, func(s *settings) { s.mix = alpha }) }

// Folds gives the fold of each row, so that rows which belong together, such as those of one user or one month, are
// held out together. An empty label is a missing value.
//
// By default there are 10 folds. Each gets one row out of every ten, by a fixed hash of the rows' numbers.
// A row with [lsq.Counts] is held out whole.
func Folds(labels []string) Option {
	return option.Own(option.Folds, func(s *settings) { s.folds = labels }).PerRow(len(labels), nil)
}

// Sparsest chooses the largest λ whose validation error is within one standard error of the least.
func Sparsest() Option { return option.New(option.Sparsest, nil) }

// The options that each call takes.
const (
	shardOptions = option.Penalty | option.Mix | option.Sparsest | option.Workers
	fitOptions   = shardOptions | option.Folds | option.Weights | option.Counts | option.SkipMissing
)

// settings are the options of one call, read and checked.
type settings struct {
	rows       rows.Choice
	limits     parallel.Limits
	folds      []string
	mix        float64
	penalty    float64
	hasPenalty bool
	sparsest   bool
}

// readOptions reads the options of the named call, which takes those kinds.
func readOptions(opts []Option, takes option.Kind, call string) (*settings, error) {
	var set option.Set
	s := &settings{mix: 1}
	if err := option.ParseOwn(&set, s, opts, takes, call); err != nil {
		return nil, err
	}
	if !(s.penalty >= 0 && dd.Finite(s.penalty)) {
		return nil, fmt.Errorf("%w: the Penalty is %v, and must be finite and 0 or more", lsq.ErrDomain, s.penalty)
	}
	if !(s.mix >= 0 && s.mix <= 1) {
		return nil, fmt.Errorf("%w: the Mix is %v, and must be from 0 to 1", lsq.ErrDomain, s.mix)
	}
	s.rows = set.Rows
	if s.folds != nil {
		s.rows.Clusters = s.folds // a fold is a cluster of rows
	}
	s.limits = set.Limits
	s.hasPenalty = set.Has(option.Penalty)
	s.sparsest = set.Has(option.Sparsest)
	return s, nil
}
