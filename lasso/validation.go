package lasso

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
)

// A validation follows a path of falling penalties, for all the rows and for each fold.
// Its errors are in the units of the sums of all the rows, where they cannot overflow.
type validation struct {
	limits parallel.Limits
	basis  model.Basis // of all the rows
	all    *track
	folds  []*fold // none if the rows make only one

	// By place in the path.
	penalties []float64
	gammas    [][]dd.Num
	errors    []float64
	stdErrs   []float64
}

// newValidation prepares to fit the sums of some folds, which it changes and keeps.
func newValidation(folds []*model.Equations, s *settings) (*validation, error) {
	if len(folds) < 2 && !s.hasPenalty {
		return nil, fmt.Errorf("%w: cross-validation needs rows in at least 2 folds, and only 1 has any; "+
			"give more, or a Penalty", lsq.ErrTooFewRows)
	}
	v := &validation{limits: s.limits}
	others, err := v.merge(folds)
	if err != nil {
		return nil, err
	}
	v.basis.Constant = v.basis.FindConstant()
	follow := func(sums *gram.Sums) *track {
		return newTrack(newScaled(sums, v.basis.HasConstant()), s.mix, s.limits.Watch)
	}
	v.all = follow(&v.basis.Sums)
	if len(folds) == 1 {
		return v, nil
	}
	v.folds = make([]*fold, len(folds))
	return v, v.each(len(folds), func(k int) error {
		v.folds[k] = newFold(newScaled(&folds[k].Sums, true), follow(&others[k]), v.all.rows)
		return nil
	})
}

// merge sums all the folds into v.basis, and returns for each fold the sums of the others. Those are the folds after it
// and the folds before it. To subtract it from the total would cancel, where it dwarfs the others in some column.
func (v *validation) merge(folds []*model.Equations) (others []gram.Sums, err error) {
	// Two sweeps go over the folds from opposite ends. In each half of their way, they are in different halves.
	var running, scratch [2]gram.Sums
	n := len(folds)
	others = make([]gram.Sums, n)
	borders := [2][3]int{{0, n / 2, n}, {0, n - n/2, n}}
	for half := range 2 {
		err := v.each(len(running), func(sweep int) error {
			for step := borders[sweep][half]; step < borders[sweep][half+1]; step++ {
				if err := v.limits.Watch.Err(); err != nil {
					return err
				}
				k := step
				if sweep == 1 {
					k = n - 1 - step
				}
				others[k].MergeCopy(&running[sweep], &scratch[sweep])
				running[sweep].MergeCopy(&folds[k].Sums, &scratch[sweep])
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	all := &v.basis.Equations
	all.Model = folds[0].Model
	all.Sums = running[0]
	for _, e := range folds {
		all.Missing += e.Missing
		all.SkipsMissing = all.SkipsMissing || e.SkipsMissing
	}
	return others, all.Model.CheckCount(all.Sums.Count, false)
}

// each runs the jobs 0 … n−1, on several goroutines.
func (v *validation) each(n int, job func(k int) error) error {
	return parallel.Try(n, 1, v.limits.Workers, job, func(job func(int) error, from, to int) error {
		for k := from; k < to; k++ {
			if err := job(k); err != nil {
				return err
			}
		}
		return nil
	})
}

// followTo makes a path of one penalty.
func (v *validation) followTo(lambda float64) error {
	err := v.each(1+len(v.folds), func(k int) error {
		if k == 0 {
			return v.all.approach(lambda)
		}
		return v.folds[k-1].training.approach(lambda)
	})
	if err != nil {
		return err
	}
	return v.extend([]float64{lambda})
}

// extend adds some penalties to the path. It runs any other jobs at the same time.
func (v *validation) extend(penalties []float64, others ...func() error) error {
	jobs := []func() error{func() error { return v.fitAll(penalties) }}
	for _, f := range v.folds {
		jobs = append(jobs, func() error { return f.validate(penalties) })
	}
	jobs = append(jobs, others...)
	err := v.each(len(jobs), func(k int) error { return jobs[k]() })
	if err != nil {
		return err
	}
	for _, lambda := range penalties {
		mean, stdErr := v.pool(len(v.penalties))
		v.penalties = append(v.penalties, lambda)
		v.errors = append(v.errors, mean)
		v.stdErrs = append(v.stdErrs, stdErr)
	}
	return nil
}

// fitAll appends the exact γ of all the rows at each of some penalties.
func (v *validation) fitAll(penalties []float64) error {
	v.all.solver.RequireExact()
	for _, lambda := range penalties {
		gamma, err := v.all.solve(lambda)
		if err != nil {
			return err
		}
		v.gammas = append(v.gammas, slices.Clone(gamma))
	}
	return nil
}

// pool returns the mean squared error over all the held-out rows, at place k of the path. Its standard error comes from
// the spread of the folds' own errors, each with its share of the weight. Both are NaN if there are no folds.
func (v *validation) pool(k int) (mean, stdErr float64) {
	if v.folds == nil {
		return math.NaN(), math.NaN()
	}
	for _, f := range v.folds {
		mean += float64(f.share * f.errors[k])
	}
	variance := 0.0
	for _, f := range v.folds {
		gap := f.errors[k] - mean
		variance += float64(f.share * gap * gap)
	}
	return mean, math.Sqrt(variance / float64(len(v.folds)-1))
}

// best returns the place in the path of the least error, or of the first among equals.
func (v *validation) best() (best int) {
	for k, e := range v.errors {
		if e < v.errors[best] {
			best = k
		}
	}
	return best
}

// sparsest returns the first place in the path whose error is within one standard error of the least.
func (v *validation) sparsest() int {
	best := v.best()
	for k, e := range v.errors[:best] {
		if e <= v.errors[best]+v.stdErrs[best] {
			return k
		}
	}
	return best
}
