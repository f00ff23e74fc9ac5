// Package lasso fits linear models under a penalty, and chooses the penalty by cross-validation.
//
// A fit minimises
//
//	RSS/2n + λ·(α·Σ|bⱼ| + (1 − α)/2·Σbⱼ²)
//
// where b are the coefficients of the columns once they are scaled to variance 1, with divisor n. y is not scaled.
// α = 1 is the lasso, which sets some coefficients to exactly 0. α = 0 is ridge, and between is the elastic net.
// With weights, n is their sum, and every mean is weighted.
//
// The constant is free of the penalty. It is the design's Intercept, or else a column that never varies. A design that
// has neither is fitted through the origin, as [lsq.Fit] would fit it. Any other column that never varies gets 0.
//
// Every level of a factor has a column, in interactions too, and a label that was not seen has 0 in all of them. Where
// the minimum is not unique, as with equal columns, the fit is the one with the shortest b.
//
// Besides the options here, [Fit] takes [lsq.Weights], [lsq.Counts], [lsq.SkipMissing], [lsq.Workers] and [lsq.Context].
package lasso

import (
	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/tally"
)

// Fit chooses λ by 10-fold cross-validation, and returns the fit to all the rows at that λ. It reads the rows in one
// pass, which sums each fold. The columns are scaled anew for each fold's fit.
//
// It refuses a design with an absorbed factor, whose levels have no columns to penalise.
func Fit(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	s, err := readOptions(opts, fitOptions, "lasso.Fit")
	if err != nil {
		return nil, err
	}
	design := (*rows.Design)(d)
	if err := design.RefuseAbsorbed("lasso.Fit, which penalises a column for each level,"); err != nil {
		return nil, err
	}
	sample := rows.Open(&s.rows, s.limits)
	defer sample.Close()
	if err := sample.TakeEveryLevel(design, y); err != nil {
		return nil, err
	}
	folds, err := sample.SumFolds()
	if err != nil {
		return nil, err
	}
	return fitFolds(folds, s)
}

// FitShards is [Fit] for rows that have been summed already. Each accumulator is a fold, and is left as it is. They
// must have the same terms, as for [lsq.NormalEquations.Merge], and may have different levels. An empty one is ignored.
//
// It takes [Penalty], [Mix], [Sparsest], [lsq.Workers] and [lsq.Context].
func FitShards(folds []*lsq.NormalEquations, opts ...Option) (*Result, error) {
	s, err := readOptions(opts, shardOptions, "lasso.FitShards")
	if err != nil {
		return nil, err
	}
	tallies := make([]*tally.Tally, len(folds))
	for k, fold := range folds {
		tallies[k] = (*tally.Tally)(fold)
	}
	sums, err := tally.Folds(tallies)
	if err != nil {
		return nil, err
	}
	return fitFolds(sums, s)
}

// fitFolds follows the path of penalties for the sums of some folds, which it changes, and makes the choice.
func fitFolds(folds []*model.Equations, s *settings) (*Result, error) {
	v, err := newValidation(folds, s)
	if err != nil {
		return nil, err
	}
	if s.hasPenalty {
		err = v.followTo(s.penalty)
	} else {
		err = v.followGrid()
	}
	if err != nil {
		return nil, err
	}
	return newResult(v, s)
}
