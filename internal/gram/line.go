package gram

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// The columns of the sums that SetLine makes. Column 1 is the model's own constant.
const LineX, LineY = 2, 3

// SetLine makes s the sums for a line through the points, straight from the
// caller's slices. It is for ordinary data: it returns false if the values are
// extreme or not finite, or if its guess at the shifts proves inexact.
func (s *Sums) SetLine(x, y []float64) bool {
	s.Reset(4)
	shiftX, shiftY := guessShift(x), guessShift(y)
	var pair kernel.Pair
	for from := 0; from < len(x); from += BlockRows {
		to := min(from+BlockRows, len(x))
		pair.Sum(x[from:to], y[from:to], shiftX, shiftY)
		if !subtractsExactly(shiftX, pair.Hi[2]) || !subtractsExactly(shiftY, pair.Hi[4]) {
			return false
		}
		s.addPair(&pair, LineX, LineY)
	}
	s.Count = float64(len(x))
	s.G[0] = dd.Of(s.Count)
	eps := kernel.TileError(min(len(x), BlockRows)) + float64(4*dd.U2*float64(len(x)/BlockRows+1))
	xx, yy := s.Square(LineX), s.Square(LineY)
	s.Axes[0].Err, s.Axes[1].Shift = eps*s.Count, 1
	s.Axes[LineX], s.Axes[LineY] = Axis{Shift: shiftX, Err: eps * xx}, Axis{Shift: shiftY, Err: eps * yy}
	return xx > 0x1p-140 && xx < 0x1p140 && yy > 0x1p-140 && yy < 0x1p140
}

// guessShift returns the middle value if the two ends are close to it, and otherwise 0.
func guessShift(x []float64) float64 {
	middle := x[len(x)/2]
	if near := math.Abs(middle) / 128; math.Abs(x[0]-middle) < near && math.Abs(x[len(x)-1]-middle) < near {
		return middle
	}
	return 0
}

// subtractsExactly reports, from Σ(x − shift)², that every x is within a factor of 2 of the shift (Sterbenz).
func subtractsExactly(shift, squares float64) bool { return shift == 0 || squares < shift*shift/5 }
