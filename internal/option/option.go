// Package option is the one option type of the module. Each call says which options it takes.
package option

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
)

// A Kind is a set of options.
type Kind uint64

const (
	Weights Kind = 1 << iota
	Sigmas
	Counts
	ThroughOrigin
	SkipMissing
	DropDependent
	Workers
	Title
	Labels
	LogX
	LogY
	Level
	Ridge
	Bounds
	MaxIterations
	Callback
	Names
	Fixed
	Gradient
	Loss
	Offset
	Exposure
	Trials
	Overdispersed
	Tuning
	Censored
	Between
	Truncated
	Profile
	Against
	Clusters
	UnequalSpread
	Autocorrelated
	Context
	FixedAt
	Firth
	Groups
	PredictionBand
	Limit

	Errors    = Clusters | UnequalSpread | Autocorrelated
	Weighting = Weights | Sigmas | Counts
	Reading   = Weighting | SkipMissing | Workers // whatever bears on a pass over the rows
	Solving   = DropDependent | Ridge | Bounds
	Iterating = MaxIterations | Callback
	switches  = ThroughOrigin | SkipMissing | DropDependent | LogX | LogY | Overdispersed | UnequalSpread | FixedAt | Firth | PredictionBand
)

var names = [...]string{"Weights", "Sigmas", "Counts", "ThroughOrigin", "SkipMissing", "DropDependent", "Workers",
	"Title", "Labels", "LogX", "LogY", "Level",
	"Ridge", "Bounds", "MaxIterations", "Callback", "Names", "Fixed", "Gradient", "HuberLoss or CauchyLoss",
	"Offset", "Exposure", "Trials", "Overdispersed", "Tuning",
	"Censored", "Between", "Truncated", "Profile", "Against", "Clusters", "UnequalSpread", "Autocorrelated", "Context",
	"FixedAt", "Firth", "Groups", "PredictionBand", "Limit"}

// String names the first option of k.
func (k Kind) String() string { return names[bits.TrailingZeros64(uint64(k))] }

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

// A Set holds the options of one call.
type Set struct {
	check.Watch
	Given    Kind
	repeated Kind
	allowed  Kind
	filled   bool
	Weights  []float64 // or the sigmas
	Counts   []int
	Workers  int
	Clusters []string
	Lag      int

	Title, XLabel, YLabel string
	Level                 float64
	Quantile              func(p float64) float64 // of Against
	Groups                []string
	Curves                map[string]Curve // of those
	Limit                 float64

	Ridge        float64
	Lower, Upper []float64

	MaxIterations int
	Callback      func(iteration int, coef []float64, loss float64) error

	Names    []string
	Fixed    []int
	FixedAt  map[int]float64
	Gradient any     // a func(x X, b, gradient []float64), for the X of the call
	Cauchy   bool    // and otherwise Huber
	Tuning   float64 // of a robust loss

	Offset, Exposure []float64
	Trials           []int

	Running []bool
	Ends    []float64  // the upper ones, of Between
	Window  [2]float64 // of Truncated
}

// A Curve is that of package plot.
type Curve interface{ At(x float64) float64 }

// NewFixedAt returns the option FixedAt.
func NewFixedAt(parameter int, value float64) Option {
	return New(FixedAt, func(s *Set) {
		if before, twice := s.FixedAt[parameter]; twice && before != value {
			s.repeated |= FixedAt
		} else if s.FixedAt == nil {
			s.FixedAt = map[int]float64{}
		}
		s.FixedAt[parameter] = value
	})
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

// Has reports whether any option of k was given.
func (s *Set) Has(k Kind) bool { return s.Given&k != 0 }

// Reset empties s. That takes no time for a call that had no options.
func (s *Set) Reset() {
	if s.filled || s.Given != 0 || s.Context != nil {
		*s = Set{}
	}
}

// Takes reports whether the call would accept the option, so that an error may advise it.
func (s *Set) Takes(k Kind) bool { return s.allowed&k != 0 }

// Parse fills the empty set s from the options that were passed to the named call.
func (s *Set) Parse(opts []Option, allowed Kind, call string) error {
	allowed |= Context // which every call takes
	s.allowed = allowed
	if len(opts) == 0 {
		return nil
	}
	s.filled = true
	for i, o := range opts {
		if o == nil {
			return fmt.Errorf("%w: option %d of %s is nil", check.ErrDomain, i, call)
		}
		o(s)
	}
	if s.allowed&Bounds != 0 && s.Lower == nil && s.Upper == nil { // no bounds at all
		s.Given &^= Bounds
	}
	w := s.Given & Weighting
	if s.Has(Errors) && w&(w-1) == 0 {
		if w = s.Given & (Errors | Ridge); s.Has(Autocorrelated) {
			w |= s.Given & Counts // which have no order
		}
	}
	for _, rivals := range [...]Kind{Profile | Errors, Profile | Ridge, Profile | Loss, Firth | Ridge, Firth | Overdispersed, Firth | Errors} {
		if w&(w-1) == 0 {
			w = s.Given & rivals
		}
	}
	switch {
	case s.Has(Profile&allowed) && check.Level(s.Level) != nil:
		return check.Level(s.Level)
	case s.Has(^allowed):
		return fmt.Errorf("%w: the option %v does not apply to %s", check.ErrDomain, s.Given&^allowed, call)
	case s.repeated != 0:
		return fmt.Errorf("%w: the option %v is given twice", check.ErrDomain, s.repeated)
	case w&(w-1) != 0:
		return fmt.Errorf("%w: the options %v and %v conflict; give one of them", check.ErrDomain, w, w&(w-1))
	case s.Has(Workers) && s.Workers < 1:
		return fmt.Errorf("%w: Workers is %d, and must be at least 1", check.ErrDomain, s.Workers)
	case s.Lag < 0:
		return fmt.Errorf("%w: the lag is %d, and must be 0 or more", check.ErrDomain, s.Lag)
	case s.Has(MaxIterations) && s.MaxIterations < 1:
		return fmt.Errorf("%w: MaxIterations is %d, and must be at least 1", check.ErrDomain, s.MaxIterations)
	case s.Has(Callback) && s.Callback == nil:
		return fmt.Errorf("%w: the Callback is nil", check.ErrDomain)
	case s.Has(Ridge) && !(s.Ridge >= 0 && dd.Finite(s.Ridge)):
		return fmt.Errorf("%w: Ridge is %v, and must be finite and 0 or more", check.ErrDomain, s.Ridge)
	case s.Has(Loss|Tuning) && !(s.Tuning > 0 && dd.Finite(s.Tuning)):
		return fmt.Errorf("%w: the constant of the loss is %v, and must be finite and positive", check.ErrDomain, s.Tuning)
	case s.Has(Bounds) && s.Has(DropDependent):
		return fmt.Errorf("%w: the options Bounds and DropDependent conflict, as a dropped column can matter at a bound", check.ErrDomain)
	case s.Has(Context) && s.Context == nil:
		return fmt.Errorf("%w: the Context is nil", check.ErrDomain)
	}
	return s.Watch.Err()
}

// NeedsRank reports whether a fit needs as many rows as it has coefficients.
func (s *Set) NeedsRank() bool { return !s.Has(DropDependent|Bounds) && s.Ridge == 0 }

// Box returns the bounds on that many coefficients, with infinities where there are none.
func (s *Set) Box(n int) (lower, upper []float64, err error) {
	if s.Lower != nil && len(s.Lower) != n || s.Upper != nil && len(s.Upper) != n {
		return nil, nil, fmt.Errorf("%w: Bounds has %d lower and %d upper values for %d coefficients", check.ErrShape, len(s.Lower), len(s.Upper), n)
	}
	both := make([]float64, 2*n)
	lower, upper = both[:n:n], both[n:]
	for j := range n {
		lower[j], upper[j] = math.Inf(-1), math.Inf(1)
	}
	copy(lower, s.Lower)
	copy(upper, s.Upper)
	var fixed []int
	if s.FixedAt != nil {
		fixed = slices.Sorted(maps.Keys(s.FixedAt))
	}
	for _, j := range fixed {
		switch v := s.FixedAt[j]; {
		case j < 0 || j >= n:
			return nil, nil, fmt.Errorf("%w: FixedAt names parameter %d, and there are %d", check.ErrShape, j, n)
		case !(lower[j] <= v && v <= upper[j] && dd.Finite(v)):
			return nil, nil, fmt.Errorf("%w: parameter %d is fixed at %v, which must be finite and within its bounds", check.ErrDomain, j, v)
		default:
			lower[j], upper[j] = v, v
		}
	}
	for j := range lower {
		if !(lower[j] <= upper[j]) || math.IsInf(lower[j], 1) || math.IsInf(upper[j], -1) {
			return nil, nil, fmt.Errorf("%w: coefficient %d has the bounds %v and %v, and no value lies between them", check.ErrDomain, j, lower[j], upper[j])
		}
	}
	return lower, upper, nil
}

// Step reports an iteration to the Callback, counting from 1, and enforces the
// limit on iterations, which is usually unless MaxIterations gave one.
func (s *Set) Step(iteration, usually int, coef []float64, loss float64) error {
	if s.Poll(); iteration > cmp.Or(s.MaxIterations, usually) {
		return fmt.Errorf("%w: the limit of %d iterations is reached; raise it with MaxIterations", check.ErrNoConvergence, iteration-1)
	}
	if s.Callback != nil {
		if err := s.Callback(iteration, slices.Clone(coef), loss); err != nil {
			return fmt.Errorf("lsq: the callback stopped the fit: %w", err)
		}
	}
	return nil
}

// Start returns the start of a search with the values of FixedAt in it, once those have been checked.
func (s *Set) Start(start []float64) []float64 {
	if s.FixedAt != nil {
		start = slices.Clone(start)
	}
	for j, v := range s.FixedAt {
		start[j] = v
	}
	return start
}

// Parameters checks the start of a search, and returns the names and the bounds. Those of a fixed parameter are equal.
func (s *Set) Parameters(start []float64) (names []string, lower, upper []float64, err error) {
	switch n := len(start); {
	case n == 0:
		return nil, nil, nil, fmt.Errorf("%w: the start has no parameters", check.ErrShape)
	case n > check.MaxColumns:
		return nil, nil, nil, fmt.Errorf("%w: %d parameters, and the limit is %d", check.ErrTooLarge, n, check.MaxColumns)
	case s.Has(Names) && len(s.Names) != n:
		return nil, nil, nil, fmt.Errorf("%w: %d names for %d parameters", check.ErrShape, len(s.Names), n)
	}
	if lower, upper, err = s.Box(len(start)); err != nil {
		return nil, nil, nil, err
	}
	names = append(make([]string, 0, len(start)), s.Names...)
	start = s.Start(start)
	for j, b := range start {
		if len(names) == j {
			names = append(names, "b"+strconv.Itoa(j))
		}
		if !dd.Finite(b) {
			return nil, nil, nil, fmt.Errorf("%w: the start of %q is %v", check.ErrNotFinite, names[j], b)
		}
		if b < lower[j] || b > upper[j] {
			return nil, nil, nil, fmt.Errorf("%w: the start of %q is %v, outside its bounds %v and %v", check.ErrDomain, names[j], b, lower[j], upper[j])
		}
	}
	for _, j := range s.Fixed {
		if j < 0 || j >= len(start) {
			return nil, nil, nil, fmt.Errorf("%w: Fixed names parameter %d, and there are %d", check.ErrShape, j, len(start))
		}
		lower[j], upper[j] = start[j], start[j]
	}
	return names, lower, upper, nil
}
