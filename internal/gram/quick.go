package gram

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// The columns of a line, after Ones.
const (
	LineIntercept = 1
	LineX         = 2
	LineY         = 3
)

// QuickColumns is the most columns that a [Quick] has: 1, t and t².
const QuickColumns = 3

// Points are the caller's data for a [Quick].
type Points struct {
	X, Y   []float64
	W      []float64 // nil for weights of 1
	Origin float64   // from which X is counted
}

// A Quick is the sums for a line or a parabola in t = x − ShiftX, taken from the caller's slices without a [Panel] or
// any allocation. It is for ordinary data, which needs no scales, and whose shifts can be subtracted exactly.
type Quick struct {
	Bend             *Bend  // nil for a line
	W, T, TT         dd.Num // Σw, Σw·t and Σw·t²
	Y, TY, YY        dd.Num // Σw·y and so on, with y about its shift
	ShiftX, ShiftY   float64
	Count, LogWeight float64 // as in Sums
	Eps              float64 // each sum is off by at most this share of the lengths of its two columns
}

// A Bend is what a parabola has beyond the sums of a line. It is apart, as a larger line is slower to allocate.
type Bend struct {
	TTT, TTTT, TTY dd.Num
	Span           [2]float64 // the least and the most x
}

// Columns returns the number of columns: 2 for a line, and 3 for a parabola.
func (q *Quick) Columns() int {
	if q.Bend == nil {
		return 2
	}
	return 3
}

// QuickEquations are the normal equations of a [Quick].
type QuickEquations struct {
	Matrix [QuickColumns * QuickColumns]dd.Num // MᵀM, by rows, in as many of the first entries as it needs
	Right  [QuickColumns]dd.Num                // Mᵀy
}

// Write lays the sums out in e.
func (q *Quick) Write(e *QuickEquations) {
	m := &e.Matrix
	e.Right[0], e.Right[1] = q.Y, q.TY
	b := q.Bend
	if b == nil {
		m[0], m[1] = q.W, q.T
		m[2], m[3] = q.T, q.TT
		return
	}
	m[0], m[1], m[2] = q.W, q.T, q.TT
	m[3], m[4], m[5] = q.T, q.TT, b.TTT
	m[6], m[7], m[8] = q.TT, b.TTT, b.TTTT
	e.Right[2] = b.TTY
}

// A Quick has no scales, so its sums must lie in this range, in which a product of several of them stays in range too.
const (
	smallestQuickSum = 0x1p-140
	largestQuickSum  = 0x1p140
)

func inRange(sum float64) bool { return sum > smallestQuickSum && sum < largestQuickSum }

// Set sums the points into an empty q, for a parabola if it has a Bend. It reports false if the values are extreme or
// not finite, or if subtracting a shift proves inexact. Weights and a parabola are for at most a block of points.
func (q *Quick) Set(p *Points) bool {
	q.Count = float64(len(p.X))
	q.ShiftY = guessShift(p.Y)
	if q.Bend != nil {
		return q.setParabola(p)
	}
	q.ShiftX = guessShift(p.X)
	squares, ok := q.setLine(p)
	if !ok || !subtractsExactly(q.ShiftX, squares) {
		return false
	}
	if p.Origin != 0 && q.ShiftX != 0 { // the sum of the two shifts might not be exact
		return false
	}
	q.ShiftX += p.Origin
	return true
}

// setLine finds the sums of the columns 1, t and y, and reports whether they are in range and y's shift is exact.
// It also returns a bound on the square of every t.
func (q *Quick) setLine(p *Points) (squares float64, ok bool) {
	if p.W != nil {
		return q.setWeightedLine(p)
	}
	var pair kernel.Pair
	for from := 0; from < len(p.X); from += BlockRows {
		to := min(from+BlockRows, len(p.X))
		pair.Sum(p.X[from:to], p.Y[from:to], q.ShiftX, q.ShiftY)
		if !subtractsExactly(q.ShiftY, pair.Hi[sumBB]) {
			return 0, false
		}
		if pair.Hi[sumAA] > squares {
			squares = pair.Hi[sumAA]
		}
		if from == 0 { // most fits have no other block, and an Accumulate takes twice as long
			q.T = dd.Sum(pair.Hi[sumA], pair.Lo[sumA])
			q.Y = dd.Sum(pair.Hi[sumB], pair.Lo[sumB])
			q.TT = dd.Sum(pair.Hi[sumAA], pair.Lo[sumAA])
			q.TY = dd.Sum(pair.Hi[sumAB], pair.Lo[sumAB])
			q.YY = dd.Sum(pair.Hi[sumBB], pair.Lo[sumBB])
			continue
		}
		for k, sum := range [...]*dd.Num{&q.T, &q.Y, &q.TT, &q.TY, &q.YY} {
			Accumulate(sum, pair.Hi[k], pair.Lo[k])
		}
	}
	q.W.Hi = q.Count
	// As in addErrors, with one Accumulate for each block.
	blocks := len(p.X)/BlockRows + 1
	q.Eps = kernel.TileError(min(len(p.X), BlockRows)) + float64(accumulateError*float64(blocks))
	return squares, inRange(q.TT.Hi) && inRange(q.YY.Hi)
}

// setWeightedLine is [Quick.setLine] for points that have weights.
func (q *Quick) setWeightedLine(p *Points) (squares float64, ok bool) {
	var sums kernel.Moments
	sums.Sum(p.X, p.Y, p.W, q.ShiftX, q.ShiftY)
	for k, sum := range [...]*dd.Num{&q.W, &q.T, &q.Y, &q.TT, &q.TY, &q.YY} {
		*sum = dd.Sum(sums.Hi[k], sums.Lo[k])
	}
	ordinary := sums.Lightest > smallestQuickSum &&
		inRange(q.W.Hi) && inRange(q.TT.Hi) && inRange(q.YY.Hi)
	// A weighted sum of squares over the least weight bounds the plain one.
	if !ordinary || !subtractsExactly(q.ShiftY, q.YY.Hi/sums.Lightest) {
		return 0, false
	}
	q.LogWeight = kernel.SumOfLogs(p.W)
	q.Eps = kernel.TileError(len(p.X))
	return q.TT.Hi / sums.Lightest, true
}

// setParabola finds the sums of a line, and then those of the column t².
//
// That column is exact in two parts. The kernels take the high one, and the low one is summed in float64. The low parts
// are at most u of the column, so with n + 2 roundings they cost (n + 2)u² of the two lengths, or twice that in Σw·t⁴.
// That sum also lacks the u² of the low parts' own squares, and adding the two parts costs 2u².
func (q *Quick) setParabola(p *Points) bool {
	q.Bend.Span = [2]float64{slices.Min(p.X), slices.Max(p.X)}
	q.ShiftX = exactCentre(q.Bend.Span)
	if _, ok := q.setLine(p); !ok {
		return false
	}
	var room [BlockRows]float64
	high := room[:len(p.X)]
	var lowT, lowHigh, lowY float64 // the sums of the low parts with t, with the high parts, and with y
	for i, x := range p.X {
		t := x - q.ShiftX
		square := dd.Product(t, t)
		high[i] = square.Hi
		low := square.Lo
		if p.W != nil {
			low *= p.W[i]
		}
		lowT += float64(low * t)
		lowHigh += float64(low * square.Hi)
		lowY += float64(low * (p.Y[i] - q.ShiftY))
	}
	withT, withItself := products(high, p.X, p.W, q.ShiftX)
	withY, _ := products(high, p.Y, p.W, q.ShiftY)
	q.Bend.TTT = withT.Plus(lowT)
	q.Bend.TTTT = withItself.Plus(2 * lowHigh)
	q.Bend.TTY = withY.Plus(lowY)
	q.Eps += float64((2*q.Count + 8) * dd.U2)
	return inRange(q.Bend.TTTT.Hi)
}

// products returns Σw·a·(b − shift) and Σw·a², for at most a block of rows. Nil weights are all 1.
func products(a, b, w []float64, shift float64) (ab, aa dd.Num) {
	if w == nil {
		var pair kernel.Pair
		pair.Sum(a, b, 0, shift)
		return dd.Sum(pair.Hi[sumAB], pair.Lo[sumAB]), dd.Sum(pair.Hi[sumAA], pair.Lo[sumAA])
	}
	var sums kernel.Moments // which has Σw, and then the sums of a kernel.Pair
	sums.Sum(a, b, w, 0, shift)
	return dd.Sum(sums.Hi[1+sumAB], sums.Lo[1+sumAB]), dd.Sum(sums.Hi[1+sumAA], sums.Lo[1+sumAA])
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

// exactCentre returns the middle of a span if all of the span is within a factor of 2 of that, so that subtracting it
// is exact, by Sterbenz's lemma. Otherwise the span is near enough to 0 to need no centre, and it returns 0.
func exactCentre(span [2]float64) float64 {
	middle := (span[0] + span[1]) / 2
	if 0 < middle && middle <= 2*span[0] || 2*span[1] <= middle && middle < 0 {
		return middle
	}
	return 0
}

// Expand writes q out as general sums, into an s that is new. A line's ShiftX becomes the shift of its axis.
// A parabola's is left for the model to hold, as the centre of its powers.
func (q *Quick) Expand(s *Sums) {
	var e QuickEquations
	q.Write(&e)
	n := q.Columns()
	y := n + 1
	s.Reset(y)
	for k := range n {
		j := ColumnOfPower(k)
		s.Axes[j].Err = q.Eps * e.Matrix[k*n+k].Hi
		for l := range k + 1 {
			s.Put(j, ColumnOfPower(l), e.Matrix[k*n+l])
		}
		s.Put(y, j, e.Right[k])
	}
	s.Put(y, y, q.YY)
	s.Axes[y] = Axis{Shift: q.ShiftY, Err: q.Eps * q.YY.Hi}
	s.Axes[LineIntercept].Shift = 1 // which stores the intercept's ones as zeros
	if q.Bend == nil {
		s.Axes[LineX].Shift = q.ShiftX
	}
	s.Count = q.Count
	s.LogWeight = q.LogWeight
}

// ColumnOfPower returns the working column that holds tᵏ in a curve. The hidden ones stand in for the intercept.
func ColumnOfPower(k int) int {
	if k == 0 {
		return Ones
	}
	return LineIntercept + k
}
