package robust

import (
	"errors"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// A reduction fits a quantile of many rows by way of a few (Portnoy and Koenker, 1997).
//
// A fit to a subsample tells which rows lie safely above the true fit, and which safely below. While
// they stay there, the loss of each group is linear, and so is that of a single row: their sum.
// So only the rows in a band about the fit are kept apart. Any row that turns out to have crossed
// joins the band, and the fit is made again. The subsample's own fit is found in the same way.
//
// A stride stands for the fixed subsample of one row in so many, and a share is
// the part of those that lies in the band.
type reduction struct {
	problem *problem
	tau     float64
	columns []int // the working columns of least squares that are solved for

	current   *refit.Predictor // in those columns
	shortfall float64          // by how much the quantile of the current fit is below tau
	slack     int              // how many rows may be left on the wrong side
	inFloat64 bool             // the residuals are large enough beside y to be found in plain float64
}

// errReductionFailed means that a reduction has not found the minimum. No caller
// sees it, as all the rows are then fitted.
var errReductionFailed = errors.New("the band does not hold the minimum")

// leastStride is the stride of the largest subsample that is worth fitting whole.
const leastStride = 4

func newReduction(p *problem, tau float64, from *refit.Predictor) *reduction {
	return &reduction{problem: p, tau: tau, columns: p.leastSquares.Unknowns(), current: from}
}

// minimiseByReduction moves q.fit to the minimum, and returns its vertex, or nil if it cannot.
// It cannot for few rows, for a factor of many levels, or for columns that rounding to float64 would change.
func (q *quantileFit) minimiseByReduction() ([]int, error) {
	const firstRows, firstRowsPerColumn = 1 << 10, 100 // the size of the first subsample
	p := q.problem
	stride := p.count / max(firstRows, firstRowsPerColumn*p.rank())
	if stride < leastStride || !p.linear.WellConditioned() || p.linear.Rows.Sparse() {
		return nil, nil
	}
	r := newReduction(p, q.tau, p.leastSquares)
	basis, err := r.fitGrowingSubsamples(stride)
	if err != nil {
		return nil, p.linear.Cancelled()
	}

	// The band's columns were rounded, but the fit through its vertex is that of the rows themselves.
	fit := new(refit.Predictor)
	if p.solve(fit, onlyRows(basis)) != nil {
		return nil, p.linear.Cancelled()
	}
	q.reduced = r.current
	return basis, q.moveToVertex(fit, basis)
}

// onlyRows returns the working response that gives some rows, which are in order, a weight of 1, and the rest none.
func onlyRows(wanted []int) refit.Weighted {
	return func(b *rows.Block, z, w []float64) error {
		copy(z, b.Y)
		clear(w)
		first, _ := slices.BinarySearch(wanted, b.Row(0))
		end, _ := slices.BinarySearch(wanted, b.Row(b.Rows-1)+1)
		if first == end {
			return nil
		}
		for i := range w {
			if _, found := slices.BinarySearch(wanted[first:end], b.Row(i)); found {
				w[i] = 1
			}
		}
		return nil
	}
}

// neighbourByReduction returns the fit of a quantile near that of q.reduced. It is for an estimate of density
// from the rows between the two, so one in a thousand of those may be left on the wrong side.
func (q *quantileFit) neighbourByReduction(tau float64) (*refit.Predictor, error) {
	n, h := float64(q.problem.count), math.Abs(tau-q.tau)
	r := newReduction(q.problem, tau, q.reduced)
	r.shortfall = tau - q.tau
	r.slack = int(h * n / 1000)
	// The band allows for a density that differs between rows, and for noise in the fit and in the band's own place.
	share := 0.7*h + 5*math.Sqrt(h*(float64(len(r.columns))/n+1.0/sorterRows))
	_, err := r.refine(1, share)
	return r.current, err
}

// fitGrowingSubsamples fits the subsample of that stride, and then larger ones. It returns the vertex of all the rows.
func (r *reduction) fitGrowingSubsamples(stride int) (basis []int, err error) {
	const growth = 6 // by which each subsample outnumbers the last
	share := 1.0
	for stride > 1 {
		next := max(1, stride/growth)
		_, err := r.refine(stride, share)
		switch {
		case err == nil:
			share = r.uncertainShare(stride)
		case errors.Is(err, errReductionFailed) && next >= leastStride:
			share = 1 // perhaps the subsample lacks some rare level, so a larger one is fitted whole
		default:
			return nil, err
		}
		stride = next
	}
	return r.refine(1, share)
}

// uncertainShare returns the share of the rows that the fit to a subsample may have on the wrong side.
// Its quantile is off by about √(rank·τ(1 − τ)/rows), and few rows cross from beyond three times that, on either side.
func (r *reduction) uncertainShare(stride int) float64 {
	return 6 * math.Sqrt(float64(len(r.columns))*r.tau*(1-r.tau)*float64(stride)/float64(r.problem.count))
}

// refine moves to the fit of a subsample, and returns its vertex. The band begins with that share of the rows, and is
// doubled each time that it fails. A band of half of all the rows would save nothing.
func (r *reduction) refine(stride int, share float64) ([]int, error) {
	const mostTries = 12
	for range mostTries {
		if stride == 1 && share >= 0.5 {
			break
		}
		basis, err := r.refineInBand(stride, share)
		if !errors.Is(err, errReductionFailed) || share >= 1 {
			return basis, err
		}
		share = min(1, 2*share)
	}
	return nil, errReductionFailed
}

// refineInBand is one try of refine. It solves the band, adds the rows that have
// crossed, and repeats while those are few.
func (r *reduction) refineInBand(stride int, share float64) ([]int, error) {
	const mostRounds = 9
	count, width := r.problem.count, len(r.columns)
	allowed := max(r.slack, min(stride-1, 4*width)) // rows on the wrong side, as a subsample's fit need not be exact
	s, err := r.newSorter(stride, share)
	if err != nil {
		return nil, err
	}
	var crossed []int
	for round := range mostRounds {
		basis, next, err := r.solveBand(s, stride, crossed)
		if err != nil {
			return nil, err
		}
		more, err := r.crossers(s, next, stride, crossed)
		if err != nil {
			return nil, err
		}
		if len(more) <= allowed {
			r.current = next
			return basis, nil
		}
		if float64(len(more)) > share*float64(count/stride)/2 { // half as many as the band holds
			break
		}
		crossed = append(crossed, more...)
		slices.Sort(crossed)

		// A few rows cannot move the fit far, so a narrow band about it will do.
		narrow := float64(stride*(100*width+30*len(more))) / float64(count)
		if round == 0 && narrow < share/2 {
			r.current = next
			r.shortfall = 0
			if s, err = r.newSorter(stride, narrow); err != nil {
				return nil, err
			}
		}
	}
	return nil, errReductionFailed
}

// read returns the columns of a block, rounded to float64, and the residuals of the current fit.
func (r *reduction) read(b *rows.Block) (columns kernel.Matrix, residuals []float64, err error) {
	columns, err = r.current.Rounded(b, r.columns, nil)
	if err != nil {
		return columns, nil, err
	}
	return columns, r.residuals(b, r.current, columns), nil
}

// residuals returns those of a fit, in a block whose rounded columns have been read.
func (r *reduction) residuals(b *rows.Block, fit *refit.Predictor, columns kernel.Matrix) []float64 {
	if r.inFloat64 {
		return toResiduals(b, fit.Base(), fit.Combine(b, r.columns, columns))
	}
	return b.Residuals(&fit.Basis, fit.Gamma)
}
