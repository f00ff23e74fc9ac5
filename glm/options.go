package glm

import (
	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/iterate"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// An Option is the module's one option type.
type Option = lsq.Option

// Offset adds a known term to each row's Mc.
func Offset(offset []float64) Option {
	return option.Own(option.Offset, func(s *responseSettings) {
		s.offsets.offset = offset
		s.offsets.hasOffset = true
	}).PerRow(len(offset), offset)
}

// Exposure gives the time, area or population behind each count, so that
// exp(Mc) is a rate. It is the offset ln(exposure), for a Poisson, negative binomial or gamma fit.
func Exposure(exposure []float64) Option {
	return option.Own(option.Exposure, func(s *responseSettings) {
		s.offsets.exposure = exposure
		s.offsets.hasExposure = true
	}).PerRow(len(exposure), exposure)
}

// Trials says that y[i] of a logistic fit counts the successes in n[i] trials.
func Trials(n []int) Option {
	return option.Own(option.Trials, func(s *responseSettings) {
		s.trials = n
		s.hasTrials = true
	}).PerRow(len(n), nil)
}

// Overdispersed scales the covariance of a Poisson or logistic fit by
// [Result.Dispersion], for counts that vary more than the family allows. This is
// R's quasipoisson or quasibinomial. y need not be whole, and there is no AIC.
func Overdispersed() Option {
	return option.Own(option.Overdispersed, func(s *responseSettings) { s.quasi = true })
}

// Firth adds half of ln det(information) to the log-likelihood of a logistic or Poisson fit.
// The estimate is then finite even where the outcomes are separated, and is less biased.
// Ask for a profile, as Wald's intervals are then poor.
func Firth() Option { return option.New(option.Firth, nil) }

// An optionSet is a set of kinds of option.
type optionSet = option.Kind

// These are the options that only some families take.
const (
	takesExposure      = option.Exposure // which needs the log link
	takesTrials        = option.Trials
	takesOverdispersed = option.Overdispersed
	takesFirth         = option.Firth // which needs family.firth
)

// everyFitTakes is the options that suit any family.
const everyFitTakes = option.Weights | option.Counts | option.SkipMissing | option.DropDependent | option.Workers |
	option.Iterating | option.Offset | option.Errors | option.Ridge | option.Profile

// settings are the options of one fit, read and checked.
type settings struct {
	response responseSettings
	problem  refit.Settings
	control  iterate.Control
	spread   infer.Spread

	ridge        float64
	firth        bool
	offersFirth  bool    // the family takes Firth, so an error may advise it
	profileLevel float64 // or 0 for no profile
}

// responseSettings say how y is to be read.
type responseSettings struct {
	offsets   offsets
	trials    []int
	hasTrials bool
	quasi     bool // the fit is Overdispersed
}

// readFitOptions reads the options of the named call, which takes some besides those of every fit.
func readFitOptions(opts []Option, takes optionSet, call string) (*settings, error) {
	var set option.Set
	var response responseSettings
	if err := option.ParseOwn(&set, &response, opts, everyFitTakes|takes, call); err != nil {
		return nil, err
	}
	return &settings{
		response:     response,
		problem:      refit.Settings{Rows: set.Rows, Solving: set.Solving, Limits: set.Limits},
		control:      set.Iteration,
		spread:       set.Spread,
		ridge:        set.Solving.Ridge,
		firth:        set.Has(option.Firth),
		offersFirth:  takes&takesFirth != 0,
		profileLevel: set.Level,
	}, nil
}

// predictionSettings are the options of one prediction.
type predictionSettings struct {
	offsets offsets
	rows    rows.Choice // which knows the lengths of the offsets
	watch   check.Watch
}

// readPredictionOptions reads the options of a prediction, for a family whose fit takes the given ones.
func readPredictionOptions(opts []Option, fitTakes optionSet) (*predictionSettings, error) {
	var set option.Set
	var response responseSettings
	if err := option.ParseOwn(&set, &response, opts, option.Offset|fitTakes&takesExposure, "a prediction"); err != nil {
		return nil, err
	}
	return &predictionSettings{offsets: response.offsets, rows: set.Rows, watch: set.Limits.Watch}, nil
}
