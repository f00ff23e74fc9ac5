package robust

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/newton"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// A reweighting is the [newton.Objective] of an M-estimate, and holds its residuals and scale.
//
// Its exact steps are those of iteratively reweighted least squares: they take the weight ψ/z for the curvature.
// At a fixed scale such a step always goes downhill, so none is shortened, and every point is one solution.
type reweighting struct {
	problem *problem
	loss    loss

	// measure returns the scale that the residuals now show.
	measure func(m *reweighting) float64

	// rescale sets the scale after an exact step that has moved the residuals so far. It returns its relative change.
	rescale func(m *reweighting, moved float64) (change float64, err error)

	at        newton.Point // whose residuals these are
	residuals []float64    // times √w, for each of the caller's rows, and NaN for those that were not read
	count     float64      // of the observations in the others
	exact     bool         // they were not found in plain float64
	subsample bool         // they are of a subsample
	moves     int          // how often the point has changed since the search for this loss began

	scale    float64
	rounding float64 // of a typical √w·y
	limit    float64 // once the scale is 0, the rows within this count in full, and the rest not at all

	nearMinimum bool // the float64 steps may take the true curvature from the first

	pauseAt int           // the number of moves at which followResiduals returns errSlow
	jumps   extrapolation // the memory of the exact steps
	secant  secant        // the memory of the float64 steps
	ranker  *ranker
}

// Start implements [newton.Objective]. Reweighting can begin anywhere, so it goes on from where it stands,
// unless that is where a warm start has failed.
func (m *reweighting) Start() (*refit.Predictor, newton.Trial, error) {
	m.secant = secant{}
	if m.nearMinimum {
		m.secant.newtonSteps = 1
	}
	if m.subsample {
		m.at = newton.At(m.problem.leastSquares)
		m.moves = 0
	}
	start := m.at.Latest()
	trial, err := m.Try(nil, newton.At(start))
	return start, trial, err
}

// Try implements [newton.Objective]. The size of a move is the largest relative change in a residual or in the scale.
func (m *reweighting) Try(_, to newton.Point) (newton.Trial, error) {
	change, err := m.moveTo(to)
	if err != nil {
		return newton.Trial{}, err
	}
	scaleChange, err := m.rescale(m, change)
	return newton.Trial{Relative: max(change, scaleChange)}, err
}

// Solve implements [newton.Objective].
func (m *reweighting) Solve() (*refit.Predictor, error) {
	const leak = 1e-12
	next := new(refit.Predictor)
	err := m.problem.solve(next, m.response(0))
	if refit.Undetermined(err) && m.scale > 0 {
		// Every row that bears on some coefficient is ignored, so let them draw it towards their median.
		err = m.problem.solve(next, m.response(leak))
	}
	return next, err
}

// Loss implements [newton.Objective]. It is in the units of a residual sum of squares.
func (m *reweighting) Loss(newton.Point) (float64, error) {
	unit := m.loss.c * m.scale
	sum := 0.0
	for i, r := range m.residuals {
		if !math.IsNaN(r) {
			value, _, _ := m.loss.at(math.Abs(r) / unit)
			sum += m.problem.times(i) * value
		}
	}
	return sum * unit * unit, nil
}

// Slopes implements [newton.Objective]. The float64 steps reweight until the fit is nearly still, and only
// then take the true curvature, with which they converge far more quickly but may not go downhill.
func (m *reweighting) Slopes(b *rows.Block, base float64, fitted []float64) (score, curvature []float64) {
	perUnit := 1 / (m.loss.c * m.scale)
	reweights := m.secant.newtonSteps == 0
	score = toResiduals(b, base, fitted)
	curvature = b.Buffer()
	precisions := m.problem.precisions(b)
	for i, r := range score {
		z := math.Abs(r) * perUnit
		if precisions != nil {
			z *= math.Sqrt(precisions[i])
		}
		_, weight, bend := m.loss.at(z)
		score[i] = r * weight
		curvature[i] = bend
		if reweights {
			curvature[i] = weight
		}
	}
	if b.W != nil {
		kernel.Times(score, score, b.W)
		kernel.Times(curvature, curvature, b.W)
	}
	return score, curvature
}

// toResiduals replaces the fitted values of a block, each of which lacks the base, with the residuals.
func toResiduals(b *rows.Block, base float64, fitted []float64) []float64 {
	for i, y := range b.Y[:len(fitted)] {
		fitted[i] = (y - base) - fitted[i]
	}
	return fitted
}

// moveTo sets the residuals to those of a point, exactly.
// It returns the largest change in one, relative to the scale plus its own size.
func (m *reweighting) moveTo(to newton.Point) (change float64, err error) {
	subsample := m.problem.linear.Subsampled()
	if !to.Equal(m.at) {
		m.moves++
	} else if m.exact && m.subsample == subsample {
		return 0, nil
	}
	if subsample {
		for i := range m.residuals {
			m.residuals[i] = math.NaN()
		}
	}
	m.at = to
	m.exact = true
	m.subsample = subsample
	return m.store(to.Latest().Residuals)
}

// storeSums are what store finds in some of the rows.
type storeSums struct {
	change float64
	count  float64
}

// store sets the residuals to √w times what residualsOf returns, and returns the largest change, as moveTo does.
func (m *reweighting) store(residualsOf func(*rows.Block) ([]float64, error)) (change float64, err error) {
	total, err := rows.Reduce(m.problem.linear.Rows, rows.Pass{}, rows.Reduction[storeSums]{
		Add: func(part *storeSums, b *rows.Block) error {
			residuals, err := residualsOf(b)
			if err != nil {
				return err
			}
			change := part.change
			precisions := m.problem.precisions(b)
			for i, r := range residuals {
				if precisions != nil {
					r *= math.Sqrt(precisions[i])
				}
				old := &m.residuals[b.Row(i)]
				if moved, unit := math.Abs(r-*old), m.scale+math.Abs(r); moved > change*unit {
					change = moved / unit
				}
				*old = r
			}
			part.change = change
			part.count += m.problem.observationsIn(b)
			return nil
		},
		Merge: func(total, part *storeSums) {
			total.change = max(total.change, part.change)
			total.count += part.count
		},
	})
	m.count = total.count
	return total.change, err
}

// discount returns how much row i of a block counts, from 1 down to 0.
func (m *reweighting) discount(b *rows.Block, i int) float64 {
	size := math.Abs(m.residuals[b.Row(i)])
	if m.scale > 0 {
		_, weight, _ := m.loss.at(size / (m.loss.c * m.scale))
		return weight
	}
	ownRounding := dd.U * math.Sqrt(m.problem.precisionOf(b, i)) * math.Abs(b.Y[i])
	if size <= max(m.limit, onFitRoundings*ownRounding) {
		return 1
	}
	return 0
}

// response returns the least-squares problem of the next step, in which each weight is multiplied by the row's
// discount. If leak is not 0, a row that the loss ignores pulls as hard as one that is leak scales away.
//
// A gross outlier is brought nearer and given more weight, for the same pull, since a fit is accurate
// only relative to its largest √w·y.
func (m *reweighting) response(leak float64) refit.Weighted {
	const leastDiscount = 1e-10
	gross := m.scale / math.Sqrt(leastDiscount)
	return func(b *rows.Block, z, w []float64) (err error) {
		var fitted []float64 // found only if the block has a gross outlier
		for i, y := range b.Y {
			discount, r := m.discount(b, i), m.residuals[b.Row(i)]
			if discount == 0 && leak > 0 {
				discount = leak * m.scale / math.Abs(r)
			}
			if discount > 0 && discount < leastDiscount && math.Abs(r) > gross {
				if fitted == nil {
					if fitted, err = m.at.Fitted(b); err != nil {
						return err
					}
				}
				y = fitted[i] + r/math.Sqrt(m.problem.precisionOf(b, i))*discount/leastDiscount
				discount = leastDiscount
			}
			z[i] = y
			w[i] = weightOf(b, i) * discount
		}
		return nil
	}
}
