package gram

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// The columns of a line, after Ones.
const LineIntercept, LineX, LineY = 1, 2, 3

// A Line is the sums for a line, taken straight from the caller's slices. It is for ordinary
// data: its methods return false if the values are extreme or not finite, or if a guess at the shifts proves inexact.
type Line struct {
	W, X, Y, XX, XY, YY dd.Num
	ShiftX, ShiftY      float64
	Count, LogWeight    float64
	Eps                 float64 // each sum is off by at most this share of the lengths of its two columns
}

// Set takes the points, into an empty l.
func (l *Line) Set(x, y []float64) bool {
	l.ShiftX, l.ShiftY = guessShift(x), guessShift(y)
	var pair kernel.Pair
	for from := 0; from < len(x); from += BlockRows {
		to := min(from+BlockRows, len(x))
		pair.Sum(x[from:to], y[from:to], l.ShiftX, l.ShiftY)
		if !subtractsExactly(l.ShiftX, pair.Hi[2]) || !subtractsExactly(l.ShiftY, pair.Hi[4]) {
			return false
		}
		if from == 0 {
			l.X, l.Y, l.XX, l.XY, l.YY = dd.Sum(pair.Hi[0], pair.Lo[0]), dd.Sum(pair.Hi[1], pair.Lo[1]), dd.Sum(pair.Hi[2], pair.Lo[2]), dd.Sum(pair.Hi[3], pair.Lo[3]), dd.Sum(pair.Hi[4], pair.Lo[4])
			continue
		}
		for k, sum := range [...]*dd.Num{&l.X, &l.Y, &l.XX, &l.XY, &l.YY} {
			Accumulate(sum, pair.Hi[k], pair.Lo[k])
		}
	}
	l.Count, l.W.Hi = float64(len(x)), float64(len(x))
	// As in addErrors, with one Accumulate for each block.
	l.Eps = kernel.TileError(min(len(x), BlockRows)) + float64(4*dd.U2*float64(len(x)/BlockRows+1))
	return inRange(l.XX.Hi) && inRange(l.YY.Hi)
}

func inRange(sum float64) bool { return sum > 0x1p-140 && sum < 0x1p140 }

// SetWeighted is Set for at most a block of points with weights.
func (l *Line) SetWeighted(x, y, w []float64) bool {
	l.ShiftX, l.ShiftY = guessShift(x), guessShift(y)
	var sums kernel.Moments
	sums.Sum(x, y, w, l.ShiftX, l.ShiftY)
	for k, sum := range [...]*dd.Num{&l.W, &l.X, &l.Y, &l.XX, &l.XY, &l.YY} {
		*sum = dd.Sum(sums.Hi[k], sums.Lo[k])
	}
	if !(sums.Lightest > 0x1p-140 && inRange(l.W.Hi) && inRange(l.XX.Hi) && inRange(l.YY.Hi) &&
		subtractsExactly(l.ShiftX, l.XX.Hi/sums.Lightest) && subtractsExactly(l.ShiftY, l.YY.Hi/sums.Lightest)) {
		return false
	}
	l.Count, l.LogWeight, l.Eps = float64(len(x)), kernel.SumOfLogs(w), kernel.TileError(len(x))
	return true
}

// guessShift returns the middle value if the two ends are close to it, and otherwise 0.
func guessShift(x []float64) float64 {
	middle := x[len(x)/2]
	if near := math.Abs(middle) / 128; math.Abs(x[0]-middle) < near && math.Abs(x[len(x)-1]-middle) < near {
		return middle
	}
	return 0
}

// Expand makes s, which is new, the same sums.
func (l *Line) Expand(s *Sums) {
	s.Axes = append(s.Axes, Axis{Err: l.Eps * l.W.Hi}, Axis{Shift: 1}, Axis{Shift: l.ShiftX, Err: l.Eps * l.XX.Hi}, Axis{Shift: l.ShiftY, Err: l.Eps * l.YY.Hi})
	s.G = append(s.G, l.W, dd.Num{}, dd.Num{}, l.X, dd.Num{}, l.XX, l.Y, dd.Num{}, l.XY, l.YY)
	s.Count, s.LogWeight = l.Count, l.LogWeight
}
