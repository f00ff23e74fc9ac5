package option

import (
	"fmt"
	"math/bits"

	"github.com/lsq/lsq/internal/check"
)

// A Kind is a set of options, with one bit for each. A call lists those that it takes.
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
	VarianceRatio
	BothSigmas
	KnownScale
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
	Independent
	Seasons
	Penalty
	Mix
	Folds
	Sparsest

	Errors    = Clusters | UnequalSpread | Autocorrelated
	Weighting = Weights | Sigmas | Counts
	Reading   = Weighting | SkipMissing | Workers // whatever bears on a pass over the rows
	Solving   = DropDependent | Ridge | Bounds
	Iterating = MaxIterations | Callback

	// switches may be given more than once.
	switches = ThroughOrigin | SkipMissing | DropDependent | LogX | LogY | Overdispersed | UnequalSpread | FixedAt | Firth | PredictionBand |
		KnownScale | Independent | Sparsest
)

// names are the functions that make the options.
var names = map[Kind]string{
	Weights:        "Weights",
	Sigmas:         "Sigmas",
	Counts:         "Counts",
	ThroughOrigin:  "ThroughOrigin",
	SkipMissing:    "SkipMissing",
	DropDependent:  "DropDependent",
	Workers:        "Workers",
	Title:          "Title",
	Labels:         "Labels",
	LogX:           "LogX",
	LogY:           "LogY",
	Level:          "Level",
	Ridge:          "Ridge",
	Bounds:         "Bounds",
	MaxIterations:  "MaxIterations",
	Callback:       "Callback",
	Names:          "Names",
	Fixed:          "Fixed",
	Gradient:       "Gradient",
	Loss:           "HuberLoss or CauchyLoss",
	Offset:         "Offset",
	Exposure:       "Exposure",
	Trials:         "Trials",
	Overdispersed:  "Overdispersed",
	Tuning:         "Tuning",
	Censored:       "Censored",
	Between:        "Between",
	Truncated:      "Truncated",
	VarianceRatio:  "VarianceRatio",
	BothSigmas:     "orthogonal.Sigmas",
	KnownScale:     "KnownScale",
	Profile:        "Profile",
	Against:        "Against",
	Clusters:       "Clusters",
	UnequalSpread:  "UnequalSpread",
	Autocorrelated: "Autocorrelated",
	Context:        "Context",
	FixedAt:        "FixedAt",
	Firth:          "Firth",
	Groups:         "Groups",
	PredictionBand: "PredictionBand",
	Limit:          "Limit",
	Independent:    "Independent",
	Seasons:        "Seasons",
	Penalty:        "Penalty",
	Mix:            "Mix",
	Folds:          "Folds",
	Sparsest:       "Sparsest",
}

// String names the first option of k.
func (k Kind) String() string { return names[1<<bits.TrailingZeros64(uint64(k))] }

// conflicts are the options that cannot be given together: any of the first with any of the second.
var conflicts = [...]struct {
	first, second Kind
	advice        string
}{
	{Weights, Sigmas | Counts, giveOne},
	{Sigmas, Counts, giveOne},
	{VarianceRatio, BothSigmas, giveOne},
	{Ridge, Errors, giveOne},
	{Independent, Errors, giveOne},
	{Clusters, UnequalSpread | Autocorrelated, giveOne},
	{UnequalSpread, Autocorrelated, giveOne},
	{Counts, Autocorrelated, giveOne}, // as counted rows have no order
	{Profile, Errors, giveOne},
	{Ridge, Profile, giveOne},
	{Loss, Profile, giveOne},
	{Ridge, Firth, giveOne},
	{Overdispersed, Firth, giveOne},
	{Errors, Firth, giveOne},
	{Penalty, Sparsest, giveOne},
	{Bounds, DropDependent, ", as a dropped column can matter at a bound"},
}

const giveOne = "; give one of them"

// conflict returns the error for the first pair of options in k that conflict, or nil.
func (k Kind) conflict() error {
	for i := range conflicts {
		c := &conflicts[i]
		if first, second := k&c.first, k&c.second; first != 0 && second != 0 {
			return fmt.Errorf("%w: the options %v and %v conflict%s", check.ErrDomain, first, second, c.advice)
		}
	}
	return nil
}
