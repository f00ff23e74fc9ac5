package option

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
)

// CheckLength requires one weight, sigma or count for each row, if there are any.
func (s *Set) CheckLength(rows int) error {
	if !s.Has(Weighting) {
		return nil
	}
	return check.Length((s.Given & Weighting).String(), len(s.Weights)+len(s.Counts), rows)
}

// Keeps says whether a row with the weight, sigma or count v takes part in the fit.
func (s *Set) Keeps(row int, v float64) (bool, error) {
	switch {
	case math.IsNaN(v) && s.Has(SkipMissing):
		return false, nil
	case !dd.Finite(v) && s.Has(Sigmas):
		return false, check.NotFinite("the sigma", row, v)
	case !dd.Finite(v):
		return false, check.NotFinite("the weight", row, v)
	case v <= 0 && s.Has(Sigmas):
		return false, check.Domain("the sigma", row, v, "positive")
	case v < 0 && s.Has(Counts):
		return false, check.Domain("the count", row, v, "0 or more")
	case v < 0:
		return false, check.Domain("the weight", row, v, "0 or more")
	}
	return v > 0, nil
}

// Rows checks the lengths of the weights, and returns the rows that take part
// in a fit of y, or nil if all do. x, if it is not nil, is checked as y is.
func (s *Set) Rows(y, x []float64) (kept []int, err error) {
	if err := s.CheckLength(len(y)); err != nil {
		return nil, err
	}
	if len(y) > 0 && !s.Has(Weighting) && check.Finite("y", y) == nil && check.Finite("x", x) == nil {
		return nil, nil
	}
	count := 0
	for i := range y {
		keep, err := s.keepsRow(i, y, x)
		switch {
		case err != nil:
			return nil, err
		case keep && kept != nil:
			kept = append(kept, i)
		case !keep && kept == nil:
			kept = make([]int, i, len(y))
			for k := range kept {
				kept[k] = k
			}
		}
		if keep {
			count++
		}
	}
	if count == 0 {
		return nil, fmt.Errorf("%w: there is no data, or every row is missing or has weight 0", check.ErrTooFewRows)
	}
	return kept, nil
}

func (s *Set) keepsRow(i int, y, x []float64) (bool, error) {
	if s.Has(Weighting) {
		if keep, err := s.Keeps(i, s.Weight(i)); !keep {
			return false, err
		}
	}
	switch {
	case s.Has(SkipMissing) && (math.IsNaN(y[i]) || x != nil && math.IsNaN(x[i])):
		return false, nil
	case x != nil && !dd.Finite(x[i]):
		return false, check.NotFinite("x", i, x[i])
	case !dd.Finite(y[i]):
		return false, check.NotFinite("y", i, y[i])
	}
	return true, nil
}

// Weight returns the weight, sigma or count of row i, or 1 if there are none.
func (s *Set) Weight(i int) float64 {
	switch {
	case s.Has(Counts):
		return float64(s.Counts[i])
	case s.Has(Weighting):
		return s.Weights[i]
	}
	return 1
}

// Scatter reads the options of a prediction interval, and returns the standard deviation of each new row's own error.
func Scatter(opts []Option, rows int, knownScale bool, sigma float64) (func(row int) float64, error) {
	var set Set
	if err := set.Parse(opts, Weights|Sigmas, "a prediction interval"); err != nil {
		return nil, err
	}
	if set.Has(Sigmas) != knownScale {
		return nil, fmt.Errorf("%w: new rows need Sigmas if the fit had them, and only then", check.ErrDomain)
	}
	if err := set.CheckLength(rows); err != nil {
		return nil, err
	}
	for i, w := range set.Weights {
		if _, err := set.Keeps(i, w); err != nil {
			return nil, err
		}
	}
	return func(row int) float64 {
		switch {
		case knownScale:
			return set.Weights[row]
		case set.Has(Weights):
			return sigma / math.Sqrt(set.Weights[row])
		}
		return sigma
	}, nil
}
