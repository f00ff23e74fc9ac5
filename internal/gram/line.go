package gram

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// The columns of a line, after Ones.
const (
	LineIntercept = 1
	LineX         = 2
	LineY         = 3
)

// A Line is the sums for a straight line, taken from the caller's slices without a [Panel] or any allocation.
// It is for ordinary data: its methods return false if the values are extreme or not finite, or if subtracting
// a guessed shift proves inexact.
type Line struct {
	W, X, Y, XX, XY, YY dd.Num // Σw, Σw·x, and so on, with x and y about their shifts
	ShiftX, ShiftY      float64
	Count, LogWeight    float64 // as in Sums
	Eps                 float64 // each sum is off by at most this share of the lengths of its two columns
}

// A line has no scales, so its sums must lie in this range, in which a product of several of them stays in range too.
const (
	smallestLineSum = 0x1p-140
	largestLineSum  = 0x1p140
)

func inRange(sum float64) bool { return sum > smallestLineSum && sum < largestLineSum }

// Set sums the points into an empty l, and reports whether they are ordinary enough for it.
func (l *Line) Set(x, y []float64) bool {
	l.ShiftX, l.ShiftY = guessShift(x), guessShift(y)
	var pair kernel.Pair
	for from := 0; from < len(x); from += BlockRows {
		to := min(from+BlockRows, len(x))
		pair.Sum(x[from:to], y[from:to], l.ShiftX, l.ShiftY)
		if !subtractsExactly(l.ShiftX, pair.Hi[sumAA]) || !subtractsExactly(l.ShiftY, pair.Hi[sumBB]) {
			return false
		}
		for k, sum := range [...]*dd.Num{&l.X, &l.Y, &l.XX, &l.XY, &l.YY} {
			Accumulate(sum, pair.Hi[k], pair.Lo[k])
		}
	}
	l.Count = float64(len(x))
	l.W.Hi = l.Count
	// As in addErrors, with one Accumulate for each block.
	blocks := len(x)/BlockRows + 1
	l.Eps = kernel.TileError(min(len(x), BlockRows)) + float64(accumulateError*float64(blocks))
	return inRange(l.XX.Hi) && inRange(l.YY.Hi)
}

// SetWeighted sums at most a block of weighted points into an empty l, and reports whether they are ordinary enough.
func (l *Line) SetWeighted(x, y, w []float64) bool {
	l.ShiftX, l.ShiftY = guessShift(x), guessShift(y)
	var sums kernel.Moments
	sums.Sum(x, y, w, l.ShiftX, l.ShiftY)
	for k, sum := range [...]*dd.Num{&l.W, &l.X, &l.Y, &l.XX, &l.XY, &l.YY} {
		*sum = dd.Sum(sums.Hi[k], sums.Lo[k])
	}
	ordinary := sums.Lightest > smallestLineSum && inRange(l.W.Hi) && inRange(l.XX.Hi) && inRange(l.YY.Hi)
	if !ordinary {
		return false
	}
	// A weighted sum of squares over the least weight bounds the plain one.
	if !subtractsExactly(l.ShiftX, l.XX.Hi/sums.Lightest) || !subtractsExactly(l.ShiftY, l.YY.Hi/sums.Lightest) {
		return false
	}
	l.Count = float64(len(x))
	l.LogWeight = kernel.SumOfLogs(w)
	l.Eps = kernel.TileError(len(x))
	return true
}

// guessShift returns the middle value if the two ends are close to it, and otherwise 0.
func guessShift(x []float64) float64 {
	const closeness = 128 // the ends must be within 1/closeness of the middle value; empirical
	middle := x[len(x)/2]
	near := math.Abs(middle) / closeness
	if math.Abs(x[0]-middle) < near && math.Abs(x[len(x)-1]-middle) < near {
		return middle
	}
	return 0
}

// Expand writes the line out as general sums, into an s that is new.
func (l *Line) Expand(s *Sums) {
	s.Axes = append(s.Axes,
		Axis{Err: l.Eps * l.W.Hi},
		Axis{Shift: 1}, // which stores the intercept's ones as zeros
		Axis{Shift: l.ShiftX, Err: l.Eps * l.XX.Hi},
		Axis{Shift: l.ShiftY, Err: l.Eps * l.YY.Hi},
	)
	var zero dd.Num
	s.G = append(s.G,
		l.W,
		zero, zero,
		l.X, zero, l.XX,
		l.Y, zero, l.XY, l.YY,
	)
	s.Count = l.Count
	s.LogWeight = l.LogWeight
}
