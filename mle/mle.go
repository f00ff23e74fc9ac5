// Package mle estimates by maximum likelihood.
//
// [Fit] takes a sample from one of the common distributions. Its values may be censored, known only
// to lie in ranges such as a histogram's buckets, or truncated. [Maximize] takes any other likelihood.
//
// Standard errors come from the observed information, so they and their intervals suit large
// samples. For a small one, ask for a [Profile].
//
// Besides the options here, both take [lsq.Weights], which multiply the log-likelihoods, [lsq.Counts],
// [lsq.SkipMissing], [lsq.Bounds], [lsq.Workers], [lsq.MaxIterations] and [lsq.Callback].
package mle

import (
	"math"
	"math/bits"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/parallel"
)

// An Option is the module's one option type.
type Option = lsq.Option

// Censored says that where running[i] is true, the value is only known to exceed x[i].
func Censored(running []bool) Option {
	return option.New(option.Censored, func(s *option.Set) { s.Censoring.Running = running }).PerRow(len(running), nil)
}

// Between says that each value lies from x[i] to upper[i], both included. Equal ends are
// an exact value, and either may be infinite. With [lsq.Counts] these are a histogram's buckets.
func Between(upper []float64) Option {
	return option.New(option.Between, func(s *option.Set) { s.Censoring.Ends = upper }).PerRow(len(upper), nil)
}

// Truncated says that a value below lower or above upper could never have been seen. Either may be infinite.
// The fit still describes the whole distribution.
func Truncated(lower, upper float64) Option {
	return option.New(option.Truncated, func(s *option.Set) { s.Censoring.Window = [2]float64{lower, upper} })
}

// Profile also finds the profile-likelihood intervals at a level such as 0.95: see [Result.ProfileIntervals].
// The fits of packages glm and nonlinear take this option too.
func Profile(level float64) Option {
	return option.New(option.Profile, func(s *option.Set) { s.Level = level })
}

// Names names the parameters of [Maximize]. They are otherwise b0, b1, ….
func Names(names ...string) Option {
	return option.NewNames(names)
}

// Fixed keeps the parameters of [Maximize] with these numbers at their starting values.
func Fixed(parameters ...int) Option {
	return option.NewFixed(parameters)
}

// FixedAt keeps the parameter with that number at a value, and so needs no start. Pass it once for each such parameter.
func FixedAt(parameter int, value float64) Option { return option.NewFixedAt(parameter, value) }

const (
	rowOptions      = option.Weights | option.Counts | option.SkipMissing | option.Workers
	searchOptions   = option.Bounds | option.FixedAt | option.Iterating | option.Profile
	sampleOptions   = option.Censored | option.Between | option.Truncated
	usualIterations = 2000
)

func parse(opts []Option, allowed option.Kind, call string, length int) (*option.Set, error) {
	set := new(option.Set)
	if err := set.Parse(opts, allowed, call); err != nil {
		return nil, err
	}
	return set, set.Rows.CheckLengths(length)
}

// weightOf returns the weight of a row, which is 0 if it takes no part. Under SkipMissing it may be NaN.
func weightOf(set *option.Set, row int) (w float64, err error) {
	switch {
	case set.Has(option.Counts):
		w = float64(set.Rows.Counts[row])
	case !set.Has(option.Weights):
		return 1, nil
	default:
		w = set.Rows.Weights[row]
	}
	if math.IsNaN(w) && set.Has(option.SkipMissing) {
		return w, nil
	}
	return w, set.Rows.Weighting.Check(row, w)
}

// A census counts the rows that take part.
type census struct {
	count, weight float64
	missing       float64 // the observations that SkipMissing left out
	digest        uint64  // to tell whether two fits had the same rows
}

func (c *census) add(set *option.Set, w float64, values ...float64) {
	c.weight += w
	c.count += timesSeen(set, w)
	h := math.Float64bits(w)
	for _, v := range values {
		h = mix(h, v)
	}
	c.digest += h
}

// timesSeen returns the number of observations that a row of weight w stands for.
func timesSeen(set *option.Set, w float64) float64 {
	if set.Has(option.Counts) {
		return w
	}
	return 1
}

func mix(h uint64, v float64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	hi, lo := bits.Mul64(h^odd, math.Float64bits(v)^(odd>>1))
	return hi ^ lo
}

// counter returns the report of a climb, which counts its steps for the options. coef leads from its point to the caller's parameters.
func counter(set *option.Set, iterations *int, coef func(at []float64) []float64, constant float64) func([]float64, float64) error {
	return func(at []float64, logLik float64) error {
		if *iterations++; set.Iteration.Callback != nil {
			at = coef(at)
		}
		if err := set.Iteration.Step(*iterations, usualIterations, at, -2*(logLik+constant)); err != nil {
			return stopped{err}
		}
		return nil
	}
}

// stopped marks an error that the options raised, after which no other start is tried.
type stopped struct{ error }

func (s stopped) Unwrap() error { return s.error }

// total adds up the two values of part over blocks of n rows. The chunks depend on n alone, so the sum does not depend on the goroutines.
func total(n, leastChunk, goroutines int, part func(from, to int) (float64, float64)) (sum dd.Num, other float64) {
	add := func(from, to int) (sum dd.Num, other float64) {
		for ; from < to; from += kernel.Rows {
			a, b := part(from, min(from+kernel.Rows, to))
			sum, other = sum.Plus(a), other+b
		}
		return sum, other
	}
	chunk := max(leastChunk, n/parallel.MostChunks+kernel.Rows) &^ (kernel.Rows - 1)
	if n <= chunk {
		return add(0, n)
	}
	var sums [parallel.MostChunks]dd.Num
	var others [parallel.MostChunks]float64
	parallel.Each((n+chunk-1)/chunk, 1, goroutines, 0, func(_, first, last int) {
		for k := first; k < last; k++ {
			sums[k], others[k] = add(k*chunk, min(n, (k+1)*chunk))
		}
	})
	for k := range sums {
		sum, other = sum.Add(sums[k]), other+others[k]
	}
	return sum, other
}
