package mle

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/rows"
)

// This file has the summary statistics from which each family makes its first guess.

// typical returns values that stand for the observations in a first guess. Exact and
// censored values stand for themselves. A range has its middle, or else its upper end.
func (s *sample) typical(m *model) batch {
	if s.censored.x == nil && s.ranges == nil {
		return s.exact
	}
	var all batch
	for _, b := range []batch{s.exact.subsample(), s.censored.subsample()} {
		for i, x := range b.x {
			all.add(x, b.weight(i), true)
		}
	}
	for _, r := range s.ranges {
		lo, hi := max(r.lo, m.support.lo), min(r.hi, m.support.hi)
		if middle := lo/2 + hi/2; dd.Finite(middle) {
			all.add(middle, r.weight, true)
		} else if dd.Finite(hi) {
			all.add(hi, r.weight, true)
		}
	}
	if m.discrete { // whose ranges may begin at −1
		for i, x := range all.x {
			all.x[i] = max(x, 0)
		}
	}
	return all
}

// subsample returns the fixed subsample of a few thousand values, with weights that stand for the rest.
func (b batch) subsample() batch {
	const enough = 4096
	stride := len(b.x)/enough | 1
	if stride == 1 {
		return b
	}
	var some batch
	for from := 0; from < len(b.x); from += stride {
		if i := rows.Subsampled(from, stride); i < len(b.x) {
			some.add(b.x[i], b.weight(i)*float64(stride), true)
		}
	}
	return some
}

// moments returns the mean and the standard deviation, which are the estimates of a
// normal distribution. If the values have no spread, it returns a positive stand-in for that.
func moments(b batch) (mean, sd float64) {
	if b.w == nil {
		// NormalMLE is the quicker, but its variance can leave the range of float64.
		if e, err := lsq.NormalMLE(b.x); err == nil && e.Variance > 1e-290 && e.Variance < 1e290 {
			return e.Mean, math.Sqrt(e.Variance)
		}
		b.w = slices.Repeat([]float64{1}, len(b.x))
	}
	fit, err := lsq.Fit(lsq.NewDesign().Intercept(), b.x, lsq.Weights(b.w))
	if err != nil {
		return 0, 1
	}
	mean = fit.Coef()[0]
	sd = fit.StdErr()[0] * math.Sqrt(float64(fit.DF()))
	if !(sd > 0) {
		sd = cmp.Or(math.Abs(mean)/4, 1)
	}
	return mean, sd
}

// logMoments returns the geometric mean, and the standard deviation of ln x.
func (s *sample) logMoments(b batch) (centre, sd float64) {
	if len(b.x) == 0 {
		return 1, 1
	}
	mean, sd := moments(s.logsOf(b, b.x[0]))
	if math.Abs(mean) > 700 { // exp(mean) alone could overflow
		return kernel.Exp(kernel.Log(b.x[0]) + mean), sd
	}
	return b.x[0] * kernel.Exp(mean), sd
}

// quartiles returns the median and the interquartile range. If that range is 0, it returns the standard deviation.
func quartiles(b batch) (median, spread float64) {
	b = b.subsample()
	type weighted struct{ x, w float64 }
	values := make([]weighted, len(b.x))
	total := 0.0
	for i, x := range b.x {
		values[i] = weighted{x, b.weight(i)}
		total += b.weight(i)
	}
	slices.SortFunc(values, func(a, b weighted) int { return cmp.Compare(a.x, b.x) })
	var q [3]float64
	k, passed := 0, 0.0
	for _, v := range values {
		passed += v.w
		for ; k < len(q) && passed >= total*float64(k+1)/4; k++ {
			q[k] = v.x
		}
	}
	spread = q[2] - q[0]
	if !(spread > 0 && dd.Finite(spread)) {
		_, spread = moments(b)
	}
	return q[1], spread
}
