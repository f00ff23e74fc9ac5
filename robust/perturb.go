package robust

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// Where many y are equal, many rows may lie on the fit. The linear program is then degenerate: the simplex method can
// take thousands of steps without moving, and a reduction cannot tell which of those rows count as above the fit.
//
// So each y is moved by a tiny amount of its own, which parts the ties (Charnes's perturbation). The pulls that prove
// the minimum of that program balance whatever y is, and a row on the fit may have any pull. So the fit to the true y
// through the same basis is the true minimum, unless it has some row on the other side.

// minimiseByPerturbation moves q.fit to the minimum, and reports whether it could. It does not try unless y has ties.
func (q *quantileFit) minimiseByPerturbation() (bool, error) {
	const (
		// The perturbation is this share of the spread of y, so that hardly ever is an untied row so near the fit.
		tiny = 1e-9
		// It is at least this share of y itself, which leaves it some hundreds of values after rounding.
		resolved = 1e-13
		// A residual below this share of the spread is the rounding of the data, and so is on neither side.
		rounding = 1e-13
	)
	p := q.problem
	median, spread, err := p.tiedSpread()
	if err != nil || spread == 0 {
		return false, err
	}
	size := max(tiny*spread, resolved*math.Abs(median))
	y := make([]float64, len(p.y))
	for i, v := range p.y {
		y[i] = v + float64(size*perturbation(i))
	}
	parted, err := openProblem(p.design, y, p.settings)
	if err != nil {
		return false, p.linear.Cancelled()
	}
	defer parted.close()
	parted.perturbation = size

	search := *q
	search.problem = parted
	search.fit = parted.leastSquares.Clone()
	basis, err := search.findVertex()
	q.iterations = search.iterations
	if err != nil {
		return false, err
	}
	slices.Sort(basis)
	fit := new(refit.Predictor)
	if p.solve(fit, onlyRows(basis)) != nil {
		return false, p.linear.Cancelled()
	}
	residuals := y
	if err := parted.linear.Residuals(residuals, search.fit, y); err != nil {
		return false, err
	}
	if crossed, err := p.countCrossed(fit, residuals, rounding*spread); crossed > 0 || err != nil {
		return false, err
	}
	q.reduced = search.reduced
	return true, q.moveToVertex(fit, basis)
}

// perturbation returns a number between −½ and ½ that depends on the row alone. It is unrelated to the [rows.Jitter]
// of any row, which chooses the subsamples.
func perturbation(row int) float64 { return rows.Jitter(-1-row) - 0.5 }

// finestScale returns the size of the residuals that decide a fit: a typical one, or the perturbation if that is less.
func (p *problem) finestScale(typical float64) float64 {
	if p.perturbation > 0 {
		return min(typical, p.perturbation)
	}
	return typical
}

// tiedSpread returns the median of a sample of y, and the typical distance of the other values from that, or the
// root mean square of the residuals of least squares if that is less. The spread is 0 unless many rows tie.
func (p *problem) tiedSpread() (median, spread float64, err error) {
	const sampleSize, leastRepeats = 512, 16 // empirical; ties among fewer rows cost few steps
	if p.count < sampleSize {
		return 0, 0, nil
	}
	var sample []float64
	err = p.linear.Rows.Visit(rows.Pass{Stride: p.count / sampleSize, InOrder: true}, func(b *rows.Block) error {
		sample = append(sample, b.Y...)
		return nil
	})
	if err != nil || len(sample) == 0 {
		return 0, 0, err
	}
	slices.Sort(sample)
	median = sample[len(sample)/2]
	distinct := slices.Compact(sample)
	if len(sample)-len(distinct) < leastRepeats {
		return 0, 0, nil
	}
	for k := range distinct {
		distinct[k] -= median
	}
	x := p.leastSquares
	rootMeanSquare := dd.Ldexp(math.Sqrt(x.RSS.Hi/x.Sums.Weight()), x.YAxis().Exp)
	typical := medianSize(distinct)
	return median, min(cmp.Or(typical, rootMeanSquare), rootMeanSquare), nil
}

// countCrossed counts the rows that miss a fit by more than the rounding, and not on the side of another residual.
// There is one of those for each of the caller's rows.
func (p *problem) countCrossed(fit *refit.Predictor, others []float64, rounding float64) (int, error) {
	return rows.Reduce(p.linear.Rows, rows.Pass{}, rows.Reduction[int]{
		Add: func(count *int, b *rows.Block) error {
			residuals, err := fit.Residuals(b)
			for i, r := range residuals {
				if other := others[b.Row(i)]; math.Abs(r) > rounding && other/r <= 0 {
					*count++
				}
			}
			return err
		},
		Merge: func(total, part *int) { *total += *part },
	})
}
