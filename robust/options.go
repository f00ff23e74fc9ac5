package robust

import (
	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/iterate"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// An Option is the module's one option type.
type Option = lsq.Option

// Tuning sets the constant of [FitHuber], [FitBisquare] or [FitMM], in units of the scale.
// A smaller one discounts more rows.
func Tuning(c float64) Option {
	return option.Own(option.Tuning, func(s *settings) { s.tuning = c })
}

// settings are the options of one fit, read and checked.
type settings struct {
	problem refit.Settings
	control iterate.Control
	spread  infer.Spread
	tuning  float64 // or 0 for the loss's own constant
}

// fitOptions are those that every fit takes.
const fitOptions = option.Weights | option.Counts | option.SkipMissing | option.DropDependent | option.Workers |
	option.Iterating

// readQuantileOptions reads the options of a quantile fit, which call names.
func readQuantileOptions(opts []Option, call string) (*settings, error) {
	return readOptions(opts, fitOptions, call)
}

// readMEstimateOptions reads the options of an M-estimate, which call names.
func readMEstimateOptions(opts []Option, call string) (*settings, error) {
	return readOptions(opts, fitOptions|option.Tuning|option.Errors, call)
}

func readOptions(opts []Option, takes option.Kind, call string) (*settings, error) {
	var set option.Set
	s := new(settings)
	if err := option.ParseOwn(&set, s, opts, takes, call); err != nil {
		return nil, err
	}
	if set.Has(option.Tuning) {
		if err := option.CheckLossConstant(s.tuning); err != nil {
			return nil, err
		}
	}
	s.problem = refit.Settings{Rows: set.Rows, Solving: set.Solving, Limits: set.Limits}
	s.control = set.Iteration
	s.spread = set.Spread
	return s, nil
}

// readResidualsOptions reads the options of [Result.Residuals], which takes those of any linear fit.
func readResidualsOptions(opts []Option) (*rows.Choice, parallel.Limits, error) {
	var set option.Set
	err := set.Parse(opts, option.Reading|option.Solving|option.Errors, "Residuals")
	return &set.Rows, set.Limits, err
}
