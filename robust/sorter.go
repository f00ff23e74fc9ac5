package robust

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/order"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// A sorter tells from a row's residual whether it lies below the band of a reduction, in it, or above it.
type sorter struct {
	lo, hi float64 // the ends of the band
	dither float64 // the most that is added to a residual, to part rows that tie
}

// sorterRows is the size of the subsample that places a band.
const sorterRows = 1 << 14

// key returns a row's residual with its dither.
func (s *sorter) key(row int, residual float64) float64 { return residual + s.dither*rows.Jitter(row) }

// side returns −1, 0 or +1, for a row below the band, in it, or above it.
func (s *sorter) side(row int, residual float64) (side int) {
	if key := s.key(row, residual); key < s.lo {
		side = -1
	} else if key > s.hi {
		side = +1
	}
	return side
}

// keepsAll reports whether every row is in the band.
func (s *sorter) keepsAll() bool { return math.IsInf(s.lo, -1) && math.IsInf(s.hi, 1) }

// newSorter returns the sorter whose band holds a share of the rows, about where the quantile should be.
func (r *reduction) newSorter(stride int, share float64) (*sorter, error) {
	s := &sorter{lo: math.Inf(-1), hi: math.Inf(1)}
	if share >= 1 {
		return s, nil
	}
	numbers, keys, err := r.sampleResiduals(max(stride, r.problem.count/sorterRows))
	if err != nil {
		return nil, err
	}
	s.dither, r.inFloat64 = r.chooseDither(keys)
	var below, ties float64
	for k, v := range keys {
		if math.Abs(v) < s.dither {
			ties++
		} else if v < 0 {
			below++
		}
		keys[k] = s.key(numbers[k], v)
	}

	// The current fit's place among the rows is that of its own quantile, as far as the rows that tie on it allow.
	n := float64(len(keys))
	current := max(below, min((r.tau-r.shortfall)*n, below+ties))
	middle := current + r.shortfall*n
	if place := middle - share*n/2; place > 0 {
		s.lo = order.Between(keys, place)
	}
	if place := middle + share*n/2; place < n-1 {
		s.hi = order.Between(keys, place)
	}
	return s, nil
}

// sampleResiduals returns the rows of a subsample, and their residuals from the current fit.
func (r *reduction) sampleResiduals(stride int) (numbers []int, residuals []float64, err error) {
	err = r.problem.linear.Rows.Visit(rows.Pass{Stride: stride, InOrder: true}, func(b *rows.Block) error {
		_, some, err := r.read(b)
		for i := range some {
			numbers = append(numbers, b.Row(i))
		}
		residuals = append(residuals, some...)
		return err
	})
	if err == nil && len(residuals) == 0 {
		err = errReductionFailed
	}
	return numbers, residuals, err
}

// chooseDither returns a dither that is tiny beside a typical residual,
// and reports whether it is still well above the rounding of residuals that are found in float64.
func (r *reduction) chooseDither(residuals []float64) (dither float64, aboveRounding bool) {
	const tiny, rounding = 1e-9, 1e-12
	x := r.problem.leastSquares
	rootMean := func(squares float64) float64 { return dd.Ldexp(math.Sqrt(squares/x.Sums.Weight()), x.YAxis().Exp) }
	typical := rootMean(x.RSS.Hi)
	if median := medianSize(residuals); median > 0 {
		typical = min(typical, median)
	}
	dither = tiny * r.problem.finestScale(typical)
	return dither, dither > rounding*rootMean(x.Sums.Square(x.Y()))
}

// crossers lists the rows outside the band that the next fit puts on the other side, apart from those that had crossed.
func (r *reduction) crossers(s *sorter, next *refit.Predictor, stride int, crossed []int) ([]int, error) {
	if s.keepsAll() {
		return nil, nil
	}
	rounding := 1e-4 * s.dither
	offCentre := s.lo > 0 || s.hi < 0 // so that a row's side need not be the sign of its residual
	return rows.Reduce(r.problem.linear.Rows, rows.Pass{Stride: stride}, rows.Reduction[[]int]{
		Add: func(found *[]int, b *rows.Block) error {
			columns, before, err := r.read(b)
			if err != nil {
				return err
			}
			for i, after := range r.residuals(b, next, columns) {
				sameSign := math.Signbit(after) == math.Signbit(before[i])
				if sameSign && math.Abs(before[i]) >= s.dither && !offCentre { // as most rows are
					continue
				}
				row := b.Row(i)
				if wrongSide := float64(s.side(row, before[i]))*after < -rounding; !wrongSide {
					continue
				}
				if _, inBand := slices.BinarySearch(crossed, row); !inBand {
					*found = append(*found, row)
				}
			}
			return nil
		},
		Merge: func(total, part *[]int) { *total = append(*total, *part...) },
	})
}
