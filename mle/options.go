package mle

import (
	"fmt"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/iterate"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
)

// An Option is the module's one option type.
type Option = lsq.Option

// Censored says that where running[i] is true, the value is only known to exceed x[i].
func Censored(running []bool) Option {
	store := func(s *option.Set) { s.Censoring.Running = running }
	return option.New(option.Censored, store).PerRow(len(running), nil)
}

// Between says that each value lies from x[i] to upper[i], both included. Equal ends are
// an exact value, and either may be infinite. With [lsq.Counts] these are a histogram's buckets.
func Between(upper []float64) Option {
	store := func(s *option.Set) { s.Censoring.Ends = upper }
	return option.New(option.Between, store).PerRow(len(upper), nil)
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
func Names(names ...string) Option { return option.NewNames(names) }

// Fixed keeps the parameters of [Maximize] with these numbers at their starting values.
func Fixed(parameters ...int) Option { return option.NewFixed(parameters) }

// FixedAt keeps the parameter with that number at a value, and so needs no start.
// Pass it once for each such parameter.
func FixedAt(parameter int, value float64) Option { return option.NewFixedAt(parameter, value) }

// KnownScale tells [Maximize] that no parameter is a scale or a shape, as in a binomial or Poisson likelihood, or that
// each row sums up many values. Its tests and intervals then have z and χ², however few the rows.
func KnownScale() Option { return option.New(option.KnownScale, func(*option.Set) {}) }

// The options that each entry point takes.
const (
	commonOptions = option.Weights | option.Counts | option.SkipMissing | option.Workers |
		option.Bounds | option.FixedAt | option.Iterating | option.Profile
	fitOptions      = commonOptions | option.Censored | option.Between | option.Truncated
	goodnessOptions = fitOptions &^ option.Weights
	maximizeOptions = commonOptions | option.Names | option.Fixed | option.KnownScale
)

// settings are the checked options of one call, as the parameters of the stages that they bear on.
type settings struct {
	choice       rows.Choice
	censoring    censoring
	limits       parallel.Limits
	parameters   iterate.Parameters
	iteration    iterate.Control
	profileLevel float64 // or 0 for no profile
	knownScale   bool
}

// parse checks the options of the named call, which takes those kinds and was given that many rows.
func parse(opts []Option, takes option.Kind, call string, length int) (settings, error) {
	var options option.Set
	if err := options.Parse(opts, takes, call); err != nil {
		return settings{}, err
	}
	if err := options.Rows.CheckLengths(length); err != nil {
		return settings{}, err
	}
	window := interval{lo: math.Inf(-1), hi: math.Inf(1)}
	if options.Has(option.Truncated) {
		window.lo, window.hi = options.Censoring.Window[0], options.Censoring.Window[1]
	}
	if !(window.lo < window.hi) {
		return settings{}, fmt.Errorf("%w: Truncated has the ends %v and %v, and the first must be the lower",
			lsq.ErrDomain, window.lo, window.hi)
	}
	if options.Has(option.Censored) && options.Has(option.Between) {
		return settings{}, fmt.Errorf(
			"%w: the options Censored and Between conflict; give a censored value the upper end +Inf", lsq.ErrDomain)
	}
	return settings{
		choice:       options.Rows,
		censoring:    censoring{running: options.Censoring.Running, upper: options.Censoring.Ends, window: window},
		limits:       options.Limits,
		parameters:   options.Parameters,
		iteration:    options.Iteration,
		profileLevel: options.Level,
		knownScale:   options.Has(option.KnownScale),
	}, nil
}
