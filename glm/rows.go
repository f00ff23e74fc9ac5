package glm

import (
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/option"
)

// rows are the caller's data, apart from the design.
type rows struct {
	family
	opts    option.Set
	y       []float64
	weights []float64 // 0 for a row that is left out
	offsets []float64 // nil for none
}

func (r *rows) trials(i int) float64 {
	if r.opts.Trials == nil {
		return 1
	}
	return float64(r.opts.Trials[i])
}

func (r *rows) offset(i int) float64 {
	if r.offsets == nil {
		return 0
	}
	return r.offsets[i]
}

// check fills the weights and the offsets.
func (r *rows) check() error {
	kept, err := r.opts.Rows(r.y, nil)
	if err == nil && r.opts.Has(option.Trials) {
		err = check.Length("Trials", len(r.opts.Trials), len(r.y))
	}
	if err != nil {
		return err
	}
	r.weights = make([]float64, len(r.y))
	for k := range r.y {
		i := k
		if kept != nil && k == len(kept) {
			break
		} else if kept != nil {
			i = kept[k]
		}
		if n := r.trials(i); n < 0 {
			return check.Domain("the number of trials", i, n, "0 or more")
		} else if must := r.demands(r.y[i], n, !r.opts.Has(option.Overdispersed)); must != "" {
			return check.Domain("y", i, r.y[i], must)
		} else if n > 0 {
			r.weights[i] = r.opts.Weight(i)
		}
	}
	r.offsets, err = offsets(&r.opts, r.weights)
	return err
}

// offsets adds up the Offset and ln Exposure of the rows whose weights are not 0,
// and under SkipMissing gives a weight of 0 to those with a NaN. It returns nil if there are none.
func offsets(s *option.Set, weights []float64) (sums []float64, err error) {
	for _, part := range []struct {
		kind   option.Kind
		values []float64
	}{{option.Offset, s.Offset}, {option.Exposure, s.Exposure}} {
		if !s.Has(part.kind) {
			continue
		}
		if err := check.Length(part.kind.String(), len(part.values), len(weights)); err != nil {
			return nil, err
		}
		if sums == nil {
			sums = make([]float64, len(weights))
		}
		for i, v := range part.values {
			switch {
			case weights[i] == 0 || math.IsNaN(v) && s.Has(option.SkipMissing):
				weights[i] = 0
			case !dd.Finite(v):
				return nil, check.NotFinite("the "+part.kind.String(), i, v)
			case part.kind == option.Offset:
				sums[i] += v
			case v <= 0:
				return nil, check.Domain("the Exposure", i, v, "positive")
			default:
				sums[i] += math.Log(v)
			}
		}
	}
	return sums, nil
}
