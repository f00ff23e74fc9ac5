package infer

import (
	"github.com/lsq/lsq/internal/rows"
)

// A Spread says what a fit is to assume about the noise in its rows, and so which covariance it has.
type Spread struct {
	Kind       SpreadKind
	Lag        int  // how many rows apart the noise may be related, if the kind is Autocorrelated
	Likelihood bool // the fit is a GLM, whose clusters get no correction for the number of columns
}

// A spread is what a finished fit keeps of its Spread.
type spread struct {
	kind SpreadKind
	size int // the number of clusters, or the lag
}

// A SpreadKind is an assumption about the noise in the rows. Saved fits hold these numbers, so they must not
// change.
type SpreadKind uint8

const (
	Uniform        SpreadKind = iota // independent, with one variance for a weight of 1
	Unequal                          // independent, with any variances
	Clustered                        // related within the clusters of the sample's choice of rows
	Autocorrelated                   // related up to some rows apart
)

// Sandwich reads the rows of f again, and returns a new fit with the covariance G⁻¹·meat·G⁻¹, which allows
// for the given spread. If the spread is uniform, it returns f itself.
//
// The meat is Σ s·sᵀ. Each s is a row's score divided by 1 − h, or the sum of the scores in a cluster, or the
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
		return f.clusteredSandwich(s, how.Likelihood)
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
		sandwiched = fit.with(c.covariance(spread{kind: Unequal}, 1))
		return nil
	})
	return sandwiched, err
}

// clusteredSandwich returns f with the CR1 covariance. For g clusters its small-sample factor is g/(g − 1),
// times (n − 1)/(n − k) unless the fit maximises a likelihood.
func (f *Fit) clusteredSandwich(s *rows.Sample, likelihood bool) (*Fit, error) {
	x := &f.solution
	c := f.newScorer(s)
	nesting := newNesting(x)
	clusters, err := c.sumClusters(nesting)
	if err != nil {
		return nil, err
	}
	factor := float64(clusters) / float64(clusters-1)
	if !likelihood {
		n := x.Sums.Count
		factor *= (n - 1) / (n - float64(nesting.rank(x)))
	}
	return f.with(c.covariance(spread{Clustered, clusters}, factor)), nil
}

// autocorrelatedSandwich returns f with Newey and West's covariance, and the small-sample factor n/(n − k).
func (f *Fit) autocorrelatedSandwich(s *rows.Sample, lag int) (*Fit, error) {
	c := f.newScorer(s)
	if err := c.sumWindows(lag); err != nil {
		return nil, err
	}
	n, k := f.solution.Sums.Count, float64(f.solution.Rank())
	return f.with(c.covariance(spread{Autocorrelated, lag}, n/(n-k)/float64(lag+1))), nil
}
