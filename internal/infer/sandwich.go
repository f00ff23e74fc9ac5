package infer

import (
	"fmt"
	"slices"
	"time"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/cluster"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/rows"
)

// A Spread says what a fit is to assume about the noise in its rows, and so which covariance it has.
type Spread struct {
	Kind SpreadKind
	Lag  int // how many rows apart the noise may be related, if the kind is Autocorrelated
}

// A spread is what a finished fit keeps of its Spread.
type spread struct {
	kind SpreadKind
	size int // the number of clusters, the lag, or for Persistent the degrees of freedom
}

// usualDF returns the degrees of freedom of what has none of its own, in a fit whose residuals have the given number.
func (s spread) usualDF(residual float64) float64 {
	switch s.kind {
	case Clustered:
		return float64(s.size - 1)
	case Persistent:
		return float64(s.size)
	}
	return residual
}

// A SpreadKind is an assumption about the noise in the rows. Saved fits hold these numbers, so they must not
// change.
type SpreadKind uint8

const (
	Uniform        SpreadKind = iota // independent, with one variance for a weight of 1
	Unequal                          // independent, with any variances
	Clustered                        // related within the clusters of the sample's choice of rows
	Autocorrelated                   // related up to some rows apart
	Persistent                       // related over time, as a trend has judged from its own residuals
)

// Sandwich reads the rows of f again, and returns a new fit with the covariance G⁻¹·meat·G⁻¹, which allows
// for the given spread, and with the degrees of freedom of that. If the spread is uniform, it returns f itself.
//
// The meat is Σ s·sᵀ. Each s is a row's score divided by 1 − h, or the adjusted score of a cluster, or the
// sum of the scores in a moving window, which gives Bartlett's weights. Rounding s to float64 costs only κ·u,
// as long as the sum of the outer products keeps every digit.
func (f *Fit) Sandwich(s *rows.Sample, how Spread) (*Fit, error) {
	if f.bounds != nil {
		return f.boundedSandwich(s, how)
	}
	switch how.Kind {
	case Unequal:
		return f.unequalSandwich(s)
	case Clustered:
		return f.clusteredSandwich(s)
	case Autocorrelated:
		return f.autocorrelatedSandwich(s, how.Lag)
	}
	return f, nil
}

// unequalSandwich returns f with the HC3 covariance, in which each score is divided by 1 − h.
func (f *Fit) unequalSandwich(s *rows.Sample) (sandwiched *Fit, err error) {
	err = f.WithEnoughPrecision(s, func(fit *Fit) (err error) {
		c := fit.newScorer(s)
		c.leaveOneOut, err = fit.newLeverageFinder(s)
		if err != nil {
			return err
		}
		err = c.each(rows.Pass{}, func(m *meat, _ *rows.Block, _ int, times float64) { m.add(m.score, times) })
		if err != nil {
			return err
		}
		covariance := c.covariance(spread{kind: Unequal}, 1)
		pass := unitPass{estimator: cluster.HC3, units: fit.solution.Sums.Count}
		if err := pass.run(fit, s, &covariance); err != nil {
			return err
		}
		sandwiched = fit.with(covariance)
		return nil
	})
	return sandwiched, err
}

// clusteredSandwich returns f with the CR2 covariance.
func (f *Fit) clusteredSandwich(s *rows.Sample) (*Fit, error) {
	groups, err := s.ByCluster()
	if err != nil {
		return nil, err
	}
	covariance := Covariance{spread: spread{Clustered, groups.Len()}}
	pass := unitPass{estimator: cluster.CR2, groups: groups, units: float64(groups.Len())}
	if err := pass.run(f, s, &covariance); err != nil {
		return nil, err
	}
	return f.with(covariance), nil
}

// checkClusters refuses too few clusters, or an empty label in the row blank, which counts from 1.
func checkClusters(clusters, blank int) error {
	switch {
	case blank > 0:
		return fmt.Errorf("%w: the label of Clusters is empty in row %d; fill it in, or pass SkipMissing()",
			check.ErrNotFinite, blank-1)
	case clusters < 2:
		return fmt.Errorf("%w: Clusters needs at least two, and all the rows are in one", check.ErrTooFewRows)
	}
	return nil
}

// autocorrelatedSandwich returns f with Newey and West's covariance, and the small-sample factor n/(n − k).
func (f *Fit) autocorrelatedSandwich(s *rows.Sample, lag int) (*Fit, error) {
	n, k := f.solution.Sums.Count, float64(f.solution.Rank())
	if float64(lag) >= n {
		return nil, fmt.Errorf("%w: the lag is %d, and must be less than the number of rows", check.ErrDomain, lag)
	}
	places := placesInTime(s)
	runs, err := s.ByRun(places, lag+1)
	if err != nil {
		return nil, err
	}
	c := f.newScorer(s)
	if err := c.sumWindows(lag, places); err != nil {
		return nil, err
	}
	factor := n / (n - k)
	if !dd.Finite(factor) { // no rows are spare
		factor = 0
	}
	covariance := c.covariance(spread{Autocorrelated, lag}, factor/float64(lag+1))
	pass := unitPass{
		estimator: cluster.NeweyWest,
		groups:    runs,
		units:     float64(runs.Len()),
		lag:       lag,
		factor:    factor,
		places:    places,
	}
	if err := pass.run(f, s, &covariance); err != nil {
		return nil, err
	}
	return f.with(covariance), nil
}

// placesInTime returns the place of each sample of a trend in the order of their times. It returns nil if the rows
// are in order, as those of any other fit are. A row that is left out keeps its place.
func placesInTime(s *rows.Sample) []int32 {
	times := s.Times()
	compare := func(a, b time.Time) int { return a.Round(0).Compare(b.Round(0)) } // Round(0) leaves only the wall clock
	if slices.IsSortedFunc(times, compare) {
		return nil
	}
	order := make([]int, len(times))
	for row := range order {
		order[row] = row
	}
	slices.SortStableFunc(order, func(a, b int) int { return compare(times[a], times[b]) })
	places := make([]int32, len(times))
	for place, row := range order {
		places[row] = int32(place)
	}
	return places
}

// placeOf returns the place in time of a row, given the list from placesInTime.
func placeOf(places []int32, row int) int {
	if places == nil {
		return row
	}
	return int(places[row])
}
