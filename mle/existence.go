package mle

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
)

var errNoEstimate = fmt.Errorf("%w: no estimate exists", lsq.ErrSingular)

// checkEstimateExists returns an error where the data alone shows that the likelihood has no isolated maximum.
func checkEstimateExists(m *model, s *sample, b bounds) error {
	if why := whyDegenerate(m, s, b); why != "" {
		return fmt.Errorf("%w: %s", errNoEstimate, why)
	}
	if !m.discrete && len(s.exact.x) > 0 {
		return nil
	}

	// The likelihood of ranges depends only on the CDF at their ends. With fewer ends
	// than free parameters, there is a whole ridge of distributions that fit equally well.
	free := b.free()
	if ends := countEnds(m, s, free); ends < free {
		return fmt.Errorf("%w: the values fall into only %d ranges, which cannot fix %d parameters of the %s family; "+
			"use finer ranges, or fix a parameter with FixedAt", errNoEstimate, ends+1, free, m.name)
	}
	return nil
}

// whyDegenerate says why the likelihood keeps rising as the distribution
// moves away or closes in on one value. It returns "" if the data does not show that.
func whyDegenerate(m *model, s *sample, b bounds) string {
	canNarrow := len(m.names) > 1 && !m.discrete
	allExact := s.exactWeight == s.totals.weight
	switch {
	case math.IsInf(s.leastUpper, 1):
		return "every value is censored; wait for one that is not, or quote a lower limit"
	case b.restrictive():
		return ""
	case math.IsInf(s.greatestLower, -1) && len(s.exact.x) == 0:
		return "no value has a lower end; add one that has"
	case m.support.lo > math.Inf(-1) && s.greatestLower <= 0 && (!m.discrete || allExact):
		return "every value is 0; add data"
	case !canNarrow || s.greatestLower > s.leastUpper:
		return ""
	case allExact:
		return "the values are all equal; add data, or give the range that each was rounded from with Between"
	case len(s.exact.x) > 0 && len(s.ranges) == 0:
		return "the only failure is at the last time; add data, or fix the shape with FixedAt, or fit Exponential"
	}
	return "one point lies in every range, so they say nothing of the spread; " +
		"use finer ones, or fix a parameter with FixedAt"
}

// countEnds returns the number of distinct ends that the sample's ranges have
// inside the window and the support. It stops counting at enough.
func countEnds(m *model, s *sample, enough int) int {
	var ends []float64
	note := func(end float64) {
		inside := end > max(s.window.lo, m.support.lo) && end < s.window.hi
		if inside && len(ends) < enough && !slices.Contains(ends, end) {
			ends = append(ends, end)
		}
	}
	for _, x := range s.exact.x { // a count x is the range from x − 1 to x
		if len(ends) == enough {
			break
		}
		note(x - 1)
		note(x)
	}
	for _, x := range s.censored.x {
		note(x)
	}
	for _, r := range s.ranges {
		note(r.lo)
		note(r.hi)
	}
	return len(ends)
}
