// Package option is the one option type of the module, so that lsq.Weights serves every kind of fit.
//
// Options stop at the entry point. A public call parses them into a [Set], returns any mistake at once, and hands each
// stage its own part of the set: a choice of rows, a solver's settings, and so on. So this package imports those stages,
// and none of them imports it. Options that only one package knows of go into a struct of that package: see [Own].
package option

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/iterate"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// An Option records itself in a Set.
type Option func(*Set)

// String names the option.
func (o Option) String() string {
	var s Set
	if o != nil {
		o(&s)
	}
	if s.Given == 0 {
		return "no option"
	}
	return s.Given.String()
}

// A Set holds the options of one call, as the parameters of the stages that they bear on.
type Set struct {
	Given Kind

	Rows       rows.Choice
	Limits     parallel.Limits
	Solving    solve.Settings
	Spread     infer.Spread
	Iteration  iterate.Control
	Parameters iterate.Parameters
	Censoring  Censoring
	Seasons    []time.Duration // the periods of a trend's seasons
	Level      float64         // of a profile's intervals, or of a chart's bands

	repeated Kind
	own      any // a pointer to the settings of the package that is parsing
}

// Censoring says how the values of a distribution were observed. Package mle makes these options, and plot takes them too.
type Censoring struct {
	Running []bool     // of Censored
	Ends    []float64  // the upper ones, of Between
	Window  [2]float64 // of Truncated
}

// New returns an option of kind k. Its values, if it has any, are stored by store.
func New(k Kind, store func(*Set)) Option {
	return func(s *Set) {
		s.repeated |= s.Given & k &^ switches
		s.Given |= k
		if store != nil {
			store(s)
		}
	}
}

// Own returns an option whose values are stored in one package's own settings, of type T, by [ParseOwn].
// Any other package that is given it stores nothing, and refuses it by its kind.
func Own[T any](k Kind, store func(*T)) Option {
	return New(k, func(s *Set) {
		if own, ok := s.own.(*T); ok {
			store(own)
		}
	})
}

// PerRow returns o, with a note that its list has that length and must have a value for each row.
// The values are nil unless a NaN among them is to make its row missing.
func (o Option) PerRow(length int, values []float64) Option {
	list := rows.List{Name: o.String(), Len: length, Values: values}
	return func(s *Set) {
		o(s)
		s.Rows.Lists = append(s.Rows.Lists, list)
	}
}

// Has reports whether any option of k was given.
func (s *Set) Has(k Kind) bool { return s.Given&k != 0 }

// Only reports whether all the options that were given are among k.
func (s *Set) Only(k Kind) bool { return !s.Has(^k) }

// scratch lends the sets in which options store their values. A set that is passed
// to a function value must be on the heap, and an allocation would show in a short fit.
var scratch = sync.Pool{New: func() any { return new(Set) }}

// Parse fills the empty set s from the options that were passed to the named call, which takes those kinds and a Context.
func (s *Set) Parse(opts []Option, takes Kind, call string) error {
	if len(opts) > 0 {
		if err := s.store(opts, call); err != nil {
			return err
		}
		if err := s.check(takes|Context, call); err != nil {
			return err
		}
	}
	s.Rows.OffersSkip = takes&SkipMissing != 0
	s.Solving.OffersDrop = takes&DropDependent != 0
	return nil
}

// ParseOwn is [Set.Parse] for a package that has options of its own, which are stored in own.
func ParseOwn[T any](s *Set, own *T, opts []Option, takes Kind, call string) error {
	s.own = own
	return s.Parse(opts, takes, call)
}

// ParsePrediction is [Set.Parse] for a prediction interval, whose options describe the new rows.
func (s *Set) ParsePrediction(opts []Option) error {
	return s.Parse(opts, Weights|Sigmas, "a prediction interval")
}

// ParseUnknown returns what the options of Inverse say of its y. Only here do Counts go with Weights or Sigmas:
// y is then the mean of that many replicates, each of which has the weight or sigma.
func ParseUnknown(opts []Option) (infer.Unknown, error) {
	const call = "Inverse"
	var s Set
	if err := s.store(opts, call); err != nil {
		return infer.Unknown{}, err
	}
	counts := []int{1}
	if s.Has(Counts) {
		counts = s.Rows.Counts
		s.Given &^= Counts // so that it conflicts with nothing
	}
	if err := s.check(Weights|Sigmas|Context, call); err != nil {
		return infer.Unknown{}, err
	}
	switch {
	case s.Has(Weights):
		return infer.NewUnknown(rows.ByWeights, s.Rows.Weights, counts)
	case s.Has(Sigmas):
		return infer.NewUnknown(rows.BySigmas, s.Rows.Weights, counts)
	}
	return infer.NewUnknown(rows.Unweighted, []float64{1}, counts)
}

// store has each option record itself, and then passes on what several stages share.
func (s *Set) store(opts []Option, call string) error {
	if i := slices.IndexFunc(opts, func(o Option) bool { return o == nil }); i >= 0 {
		return fmt.Errorf("%w: option %d of %s is nil", check.ErrDomain, i, call)
	}
	room := scratch.Get().(*Set)
	room.own = s.own
	for _, o := range opts {
		o(room)
	}
	*s = *room
	*room = Set{}
	scratch.Put(room)

	s.Solving.Limits = s.Limits
	s.Iteration.Watch = s.Limits.Watch
	s.Parameters.Bounds = s.Solving.Bounds
	return nil
}

// check returns the first mistake in the options, or else the error of a context that is already done.
func (s *Set) check(takes Kind, call string) error {
	if takes&Bounds != 0 && !s.Solving.Bounds.Given() { // nil on both sides is no bound at all
		s.Given &^= Bounds
	}
	if s.Has(Profile & takes) {
		if err := check.Level(s.Level); err != nil {
			return err
		}
	}
	if !s.Only(takes) {
		return fmt.Errorf("%w: the option %v does not apply to %s", check.ErrDomain, s.Given&^takes, call)
	}
	if s.repeated != 0 {
		return fmt.Errorf("%w: the option %v is given twice", check.ErrDomain, s.repeated)
	}
	if err := s.Given.conflict(); err != nil {
		return err
	}
	if err := s.checkValues(); err != nil {
		return err
	}
	return s.Limits.Watch.Err()
}

// checkValues checks each option that has a number or a function.
func (s *Set) checkValues() error {
	switch ridge := s.Solving.Ridge; {
	case s.Has(Workers) && s.Limits.Workers < 1:
		return fmt.Errorf("%w: Workers is %d, and must be at least 1", check.ErrDomain, s.Limits.Workers)
	case s.Spread.Lag < 0:
		return fmt.Errorf("%w: the lag is %d, and must be 0 or more", check.ErrDomain, s.Spread.Lag)
	case s.Has(MaxIterations) && s.Iteration.MaxIterations < 1:
		return fmt.Errorf("%w: MaxIterations is %d, and must be at least 1", check.ErrDomain, s.Iteration.MaxIterations)
	case s.Has(Callback) && s.Iteration.Callback == nil:
		return fmt.Errorf("%w: the Callback is nil", check.ErrDomain)
	case !(ridge >= 0 && dd.Finite(ridge)):
		return fmt.Errorf("%w: Ridge is %v, and must be finite and 0 or more", check.ErrDomain, ridge)
	case s.Has(Context) && s.Limits.Watch.Context == nil:
		return fmt.Errorf("%w: the Context is nil", check.ErrDomain)
	}
	return nil
}
