package nonlinear

import (
	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/iterate"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
)

// An Option is the module's one option type.
type Option = lsq.Option

// Names names the parameters. They are otherwise b0, b1, ….
func Names(names ...string) Option {
	return option.NewNames(names)
}

// Fixed keeps the parameters with these numbers at their starting values. Their standard errors are 0.
func Fixed(parameters ...int) Option {
	return option.NewFixed(parameters)
}

// FixedAt keeps the parameter with that number at a value, such as a known top. It needs no
// start, so the curves that find their own take it. Pass it once for each such parameter.
func FixedAt(parameter int, value float64) Option {
	return option.NewFixedAt(parameter, value)
}

// Gradient supplies the model's derivatives: f sets gradient[j] to ∂model/∂b[j].
// The fit compares them with differences once, at its end, and gives [lsq.ErrDomain] if they are wrong.
func Gradient[X any](f func(x X, b, gradient []float64)) Option {
	return option.Own(option.Gradient, func(s *settings) { s.gradient = f })
}

// HuberLoss replaces r² with 2c·|r| − c² where |r| > c, which limits the pull of an
// outlier. The residuals r are weighted, so under [lsq.Sigmas] c counts standard deviations.
// Under [lsq.Counts] the loss is that of each observation.
func HuberLoss(c float64) Option {
	return option.Own(option.Loss, func(s *settings) { s.loss = loss{constant: c} })
}

// CauchyLoss replaces r² with c²·ln(1 + r²/c²), under which a far outlier has
// almost no pull. It needs a better start than [HuberLoss] does.
func CauchyLoss(c float64) Option {
	return option.Own(option.Loss, func(s *settings) { s.loss = loss{constant: c, cauchy: true} })
}

// The options that each entry point takes.
const (
	commonOptions = option.Weighting | option.Iterating | option.Loss | option.Bounds |
		option.Fixed | option.FixedAt | option.Profile
	curveOptions    = commonOptions | option.SkipMissing | option.Workers
	residualOptions = commonOptions | option.Names | option.Gradient
	fitOptions      = curveOptions | residualOptions
)

// settings are the options of one fit, once they have been checked. The entry point hands each stage its own part.
type settings struct {
	rows         rows.Choice
	limits       parallel.Limits
	iteration    iterate.Control
	parameters   iterate.Parameters
	loss         loss
	gradient     any     // the function that was passed to Gradient, or nil
	profileLevel float64 // 0 if no profile is wanted
}

// readOptions returns the settings of the named call, which takes those kinds of option, or the first mistake in them.
func readOptions(opts []Option, takes option.Kind, call string) (*settings, error) {
	var set option.Set
	s := new(settings)
	if err := option.ParseOwn(&set, s, opts, takes, call); err != nil {
		return nil, err
	}
	if set.Has(option.Loss) {
		if err := option.CheckLossConstant(s.loss.constant); err != nil {
			return nil, err
		}
	}
	s.rows = set.Rows
	s.limits = set.Limits
	s.iteration = set.Iteration
	s.parameters = set.Parameters
	s.profileLevel = set.Level
	return s, nil
}

// readPredictionOptions returns what the options of a prediction interval say of the new rows, and their context.
func readPredictionOptions(opts []Option) (rows.Choice, check.Watch, error) {
	var set option.Set
	err := set.ParsePrediction(opts)
	return set.Rows, set.Limits.Watch, err
}

// readUnknown reads the options of [Result.Inverse], which describe the y to be read off the curve.
func readUnknown(opts []Option) (infer.Unknown, error) { return option.ParseUnknown(opts) }
