package rows

import (
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
)

// A Choice says which of the caller's rows take part in a fit, and with what weight. The zero value takes them all, at
// a weight of 1. Every kind of fit goes by one: a [Sample] does so a block at a time, and others call [Choice.Judge].
type Choice struct {
	Weighting Weighting
	Weights   []float64 // or the sigmas
	Counts    []int

	SkipMissing bool // leave out a row that holds a NaN or an empty label, instead of failing
	OffersSkip  bool // the caller could have asked for that, so an error may advise it

	Clusters []string // the label of each row's cluster, or nil
	Lists    []List

	// Admit, unless it is nil, has the last word on each row that would take part.
	Admit func(row int) (bool, error)
}

// A Weighting says what kind of number each row comes with.
type Weighting uint8

const (
	Unweighted Weighting = iota
	ByWeights            // relative weights
	BySigmas             // known standard deviations
	ByCounts             // the times that the row was seen
)

// String names the option that gives such numbers.
func (w Weighting) String() string {
	return [...]string{"no weights", "Weights", "Sigmas", "Counts"}[w]
}

// A List is an option that has a value for each row, such as an offset.
type List struct {
	Name   string
	Len    int
	Values []float64 // in which a NaN makes its row missing; nil for a list of another type
}

// CheckLengths requires each of the lists to have one value for each of that many rows.
func (c *Choice) CheckLengths(rows int) error {
	if c.Weighting != Unweighted {
		if err := check.Length(c.Weighting.String(), len(c.Weights)+len(c.Counts), rows); err != nil {
			return err
		}
	}
	for _, list := range c.Lists {
		if err := check.Length(list.Name, list.Len, rows); err != nil {
			return err
		}
	}
	return nil
}

// TakesAll reports whether every row is sure to take part, or else to cause an error.
func (c *Choice) TakesAll() bool {
	return c.Weighting == Unweighted && !c.SkipMissing && c.Admit == nil
}

// Weight returns the weight, sigma or count of a row, or 1 if the rows have none.
func (c *Choice) Weight(row int) float64 {
	switch c.Weighting {
	case Unweighted:
		return 1
	case ByCounts:
		return float64(c.Counts[row])
	}
	return c.Weights[row]
}

// TimesSeen returns the number of observations that a row stands for.
func (c *Choice) TimesSeen(row int) float64 {
	if c.Weighting == ByCounts {
		return float64(c.Counts[row])
	}
	return 1
}

// A Verdict is what becomes of one row.
type Verdict uint8

const (
	Kept    Verdict = iota
	Ignored         // it has no weight, or Admit has turned it down
	Missing         // SkipMissing leaves it out
)

// Judge decides on a row whose weight, sigma or count is w. The caller says whether any of its own values for the row
// is missing. Without SkipMissing such a row is kept, and it is for the caller to name the value in an error.
func (c *Choice) Judge(row int, w float64, incomplete bool) (Verdict, error) {
	if c.SkipMissing && math.IsNaN(w) {
		return Missing, nil
	}
	if err := c.Weighting.Check(row, w); err != nil || w == 0 {
		return Ignored, err
	}
	if c.SkipMissing && (incomplete || c.lacksEntry(row)) {
		return Missing, nil
	}
	if c.Admit == nil {
		return Kept, nil
	}
	if admitted, err := c.Admit(row); err != nil || !admitted {
		return Ignored, err
	}
	return Kept, nil
}

// lacksEntry reports whether a row has no cluster, or a NaN in one of the lists.
func (c *Choice) lacksEntry(row int) bool {
	for _, list := range c.Lists {
		if list.Values != nil && math.IsNaN(list.Values[row]) {
			return true
		}
	}
	return c.Clusters != nil && c.Clusters[row] == ""
}

// Check requires v to be valid as the weight, sigma or count of a row.
// A weight or count of 0 is valid, and leaves the row out.
func (w Weighting) Check(row int, v float64) error {
	switch {
	case !dd.Finite(v) && w == BySigmas:
		return check.NotFinite("the sigma", row, v)
	case !dd.Finite(v):
		return check.NotFinite("the weight", row, v)
	case v <= 0 && w == BySigmas:
		return check.Domain("the sigma", row, v, "positive")
	case v < 0 && w == ByCounts:
		return check.Domain("the count", row, v, "0 or more")
	case v < 0:
		return check.Domain("the weight", row, v, "0 or more")
	}
	return nil
}
