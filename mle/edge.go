package mle

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/root"
)

// nearbyEdge reports whether the search presses parameter j against a bound, or against the end of
// the values that the likelihood allows. If so, it returns the last value that is allowed, and the first that is not.
func (s *search) nearbyEdge(j int) (inside, outside float64, found bool) {
	from := s.at[j]
	near := s.width(j, s.leastDrop()) / 100
	below := min(from-near, math.Nextafter(from, math.Inf(-1)))
	above := max(from+near, math.Nextafter(from, math.Inf(1)))
	side := func(to float64) float64 {
		if math.IsInf(s.drop(j, to), 1) {
			return 2 // so that the allowed side is the nearer to 0
		}
		return -1
	}
	for _, to := range [...]float64{below, above} {
		if side(to) > 0 {
			inside = root.Bisect(side, from, to)
			return inside, math.Nextafter(inside, to), true
		}
	}
	return 0, 0, false
}

// rowValues returns the log density of each of the caller's rows at a point. It is 0 for a row that takes no part.
type rowValues func(at []float64) []float64

// checkEdges returns an error if the search has been stopped by the range of float64, and not by the model.
// Overflow and underflow make a log density NaN or infinite just as the end of its support does, but the
// point at which they do so is no estimate.
func (s *search) checkEdges(values rowValues) error {
	for _, j := range s.free {
		inside, outside, found := s.nearbyEdge(j)
		if !found || outside != s.objective.clamp(j, outside) { // a bound is always a true edge
			continue
		}
		if row, spurious := s.spuriousEdge(j, inside, outside, values); spurious {
			return fmt.Errorf(
				"%w: the likelihood still rises where the log density of row %d overflows or underflows, "+
					"at %s = %.6g; either no maximum exists, "+
					"or the log density must be written so that it stays finite",
				lsq.ErrNoConvergence, row, s.objective.names[j], inside)
		}
	}
	return nil
}

// spuriousEdge reports whether the edge between two neighbouring values of parameter j comes from the range of
// float64, and names a row that ends there. At a true edge, the rows that end jump from ordinary values, which
// still vary with the parameters, to −Inf or to a NaN that the caller has asked for.
func (s *search) spuriousEdge(j int, inside, outside float64, values rowValues) (row int, spurious bool) {
	const hugeParameter = 1e150 // its square is about to overflow
	before, after := values(s.pointWith(j, inside)), values(s.pointWith(j, outside))
	var ending []int
	for i, v := range after {
		if dd.Finite(v) {
			continue
		}
		if math.Abs(inside) > hugeParameter || isLogOfExtreme(before[i]) || math.IsInf(v, 1) || isInvalidResult(v) {
			return i, true
		}
		ending = append(ending, i)
	}
	if ending == nil { // each row is finite, and their sum has overflowed
		return 0, true
	}
	return ending[0], !s.anyVaries(ending, values)
}

// pointWith returns a copy of the search's point, in which parameter j has that value.
func (s *search) pointWith(j int, value float64) []float64 {
	at := slices.Clone(s.at)
	at[j] = value
	return at
}

// isLogOfExtreme reports whether v is the logarithm of a number at one end
// of the range of float64. The largest is exp(709.8), and the least is exp(−744.4).
func isLogOfExtreme(v float64) bool { return math.Abs(v) > 700 && math.Abs(v) < 750 }

// isInvalidResult reports whether v is the NaN of an invalid operation, such as 0·Inf, Inf − Inf or 0/0. Processors
// give that one an empty payload. math.NaN, and math.Log of a negative number, return a NaN whose payload is 1.
func isInvalidResult(v float64) bool {
	const payload = 1<<51 - 1
	return math.IsNaN(v) && math.Float64bits(v)&payload == 0
}

// anyVaries reports whether the log density of any of the rows changes with a small change in a free parameter.
// One that does not has been rounded to a constant: its probability is within rounding of 1, or is the last number
// before 0 that its arithmetic can give.
func (s *search) anyVaries(rows []int, values rowValues) bool {
	here := values(s.at)
	for _, j := range s.free {
		for _, sign := range [...]float64{-1, +1} {
			// That drop is at least 1e8 times the rounding error of a typical row, for each row.
			to := s.reach(j, sign, 1000*s.leastDrop())
			if !dd.Finite(to) {
				continue
			}
			there := values(s.pointWith(j, to))
			for _, i := range rows {
				change := math.Abs(there[i] - here[i])
				if dd.Finite(change) && change > 1e4*dd.U*(1+math.Abs(here[i])) {
					return true
				}
			}
		}
	}
	return false
}
