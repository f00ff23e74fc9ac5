package cluster

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lsq/lsq/internal/eigen"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// The methods in this file only multiply by H_g, and so cost little more than reading the unit a few times.
// They need no gain for Ω_gg: under CR2 it is |e_g|², less the part along unseen modes.

// scoreTolerance is the relative error that an iteration may leave in a score.
const scoreTolerance = 1e-12

// mostSolved is the most directions or columns for each of which a large unit has a solve of its own.
const mostSolved = 64

// adjustBySeries adjusts a unit of little leverage, by (1 − λ)^(−1/2) = 1 + λ/2 + 3λ²/8 + ….
func (a *Accumulator) adjustBySeries(trace float64) {
	u := &a.unit
	largest := trace + u.largestShare // which no eigenvalue exceeds
	a.byColumn = gram.Zeroed(a.byColumn, u.width())
	s, v := a.byColumn, u.residuals
	coefficient, power := 1.0, 1.0
	for k := 1.0; ; k++ {
		u.gather(s, v)
		kernel.AddScaled(a.outcome.Score, coefficient, s)
		coefficient *= (k - 0.5) / k
		power *= largest
		if coefficient*power < scoreTolerance {
			break
		}
		u.evaluate(v, u.solve(s, &a.solved))
	}
	a.sumInfluences(trace)
	odds := largest / (1 - largest)
	for j, own := range a.own {
		a.projected[j] = own * odds
	}
}

// adjustByGradients adjusts a unit that has too many rows and columns for all its modes to be found.
func (a *Accumulator) adjustByGradients(times float64) error {
	u := &a.unit
	a.byColumn = gram.Zeroed(a.byColumn, u.width())
	unseen, err := a.findUnseen()
	if err != nil {
		return err
	}
	a.sumInfluences(u.trace())
	for _, q := range unseen {
		u.gather(a.byColumn, q)
		values := a.byColumn[:len(u.active)]
		a.addUnseen(values)
		addSquares(a.own, -1, a.influence(values, nil))
		a.own[a.problem.count] -= kernel.Inner(values, u.solve(a.byColumn, &a.solved))
	}
	for j := range a.own {
		a.own[j] = max(0, a.own[j])
		if a.projected[j], err = a.findProjected(j, unseen); err != nil {
			return err
		}
	}
	deflate(u.residuals, unseen)
	if err := a.applyGain(a.outcome.Score, u.residuals, scoreTolerance); err != nil {
		return err
	}
	if !a.problem.small || a.problem.Width > mostSolved {
		a.incomplete = true
		return nil
	}
	return a.keepSpan(unseen, times)
}

// keepSpan keeps, in the place of the unit's modes, orthonormal vectors that span what the residuals see of its columns.
func (a *Accumulator) keepSpan(unseen [][]float64, times float64) error {
	const (
		tolerance = 1e-7  // which is about the error of the degrees of freedom
		leastLeft = 1e-16 // of a column's squared length, which is 1 over the whole fit
	)
	u := &a.unit
	k := len(u.active)
	a.modes.startUnit(u.levels, times)
	basis := slices.Clone(unseen)
	var rows []float64
	for j := range k {
		q := make([]float64, u.rows)
		for i := range q {
			q[i] = u.values[i*k+j]
		}
		deflate(q, basis)
		deflate(q, basis) // again, for what rounding has left
		left := squares(q)
		if left < leastLeft {
			continue
		}
		kernel.Scale(q, 1/math.Sqrt(left))
		basis = append(basis, q)

		image := make([]float64, u.width())
		if err := a.applyGain(image, q, tolerance); err != nil {
			return err
		}
		spare := 1 / (1 + squares(image)) // as it is for a mode
		kernel.Scale(image, math.Sqrt(spare))
		u.gather(a.byColumn, q)
		rows = append(rows, a.byColumn[:k]...)
		a.modes.add(a.byColumn[:k], image, 1, spare)
	}
	a.concentrate(kernel.ByRows(rows, k), len(basis)-len(unseen), times)
	return nil
}

// findProjected returns |a_g|² = e_gᵀ(I − H_g)⁻¹e_g − Ω_gg for direction j.
//
// If the directions are many, or the unit has little of this one, it takes e_g for a mode, and guesses its eigenvalue.
// That would be the unit's share of the variance for a mean, and is about twice that for a difference of two means.
func (a *Accumulator) findProjected(j int, unseen [][]float64) (float64, error) {
	const (
		leastShare = 0.01 // below which so many units have a part that a few degrees of freedom do not matter
		tolerance  = 1e-3 // whose square is about the error of the answer
	)
	p, u := a.problem, &a.unit
	share := a.own[j]
	if j == p.count {
		share /= float64(p.Width)
	}
	if j == p.count || p.count > mostSolved || share < leastShare {
		lambda := min(max(share, min(2*share, 0.5)), 1-leastSpare)
		return a.own[j] * lambda / (1 - lambda), nil
	}
	clear(a.byColumn)
	for slot, column := range u.active {
		a.byColumn[slot] = p.directions.Row(column, p.count)[j]
	}
	e := make([]float64, u.rows)
	u.evaluate(e, a.byColumn)
	deflate(e, unseen)
	x, err := a.solveSpare(e, tolerance*math.Sqrt(share), nil)
	if err != nil {
		return 0, err
	}
	return max(0, kernel.Inner(e, x)-share), nil
}

// findUnseen returns the unseen modes of the unit. It takes from a fixed pseudo-random vector all that I − H_g does not
// map to 0, and what is left is a mode. A second round cleans that of the error of the first.
func (a *Accumulator) findUnseen() (modes [][]float64, err error) {
	const leastLeft = 1e-12 // of a squared length; a real mode leaves less once in some hundred thousand times

	random := rand.NewPCG(1, 2)
	image := make([]float64, a.unit.rows)
	for range a.unit.width() {
		q := make([]float64, len(image))
		for i := range q {
			q[i] = float64(int32(random.Uint64())) / (1 << 31)
		}
		for _, least := range [...]float64{leastLeft, 0.5} {
			a.timesSpare(image, q)
			seen, err := a.solveSpare(image, leastSpare, nil)
			if err != nil {
				return nil, err
			}
			kernel.AddScaled(q, -1, seen)
			deflate(q, modes)
			left := squares(q)
			if !(left > least) {
				return modes, nil
			}
			kernel.Scale(q, 1/math.Sqrt(left))
		}
		modes = append(modes, q)
	}
	return modes, nil
}

// deflate takes from v its part along each of some orthonormal vectors.
func deflate(v []float64, others [][]float64) {
	for _, q := range others {
		kernel.AddScaled(v, -kernel.Inner(v, q), q)
	}
}

// applyGain adds Zᵀf(H_g)v to dst, for as many of the unit's columns as dst has. It uses the residuals of conjugate
// gradients. Those are Lanczos's vectors, among which H_g is tridiagonal and small.
func (a *Accumulator) applyGain(dst, v []float64, tolerance float64) error {
	u := &a.unit
	k := len(dst)
	size := math.Sqrt(squares(v))
	var diagonal, off, rows []float64
	var lastSquare, lastStep float64
	_, err := a.solveSpare(v, tolerance*size, func(r []float64, square, step float64) {
		spare, residual := 1/step, size
		if diagonal != nil {
			ratio := square / lastSquare
			spare += ratio / lastStep
			off = append(off, math.Sqrt(ratio)/lastStep)
			residual = 0
		}
		diagonal = append(diagonal, 1-spare)
		u.gather(a.byColumn, r)
		kernel.Scale(a.byColumn, 1/math.Sqrt(square))
		rows = append(append(rows, a.byColumn[:k]...), residual)
		lastSquare, lastStep = square, step
	})
	if err != nil {
		return err
	}
	y := kernel.ByRows(rows, k+1)
	if err := eigen.DiagonaliseTridiagonal(diagonal, append(off, 0), y, a.problem.Watch); err != nil {
		return err
	}
	for i, lambda := range diagonal {
		if row := y.Row(i, k+1); 1-lambda >= leastSpare {
			kernel.AddScaled(dst, row[k]/math.Sqrt(1-lambda), row)
		}
	}
	return nil
}

// timesSpare sets dst to (I − H_g)·v.
func (a *Accumulator) timesSpare(dst, v []float64) {
	a.unit.gather(a.byColumn, v)
	a.unit.evaluate(dst, a.unit.solve(a.byColumn, &a.solved))
	for i, hv := range dst {
		dst[i] = v[i] - hv
	}
}

// solveSpare solves (I − H_g)·x = b by conjugate gradients, until the residual is no longer than limit.
// Unless visit is nil, it is shown each residual, with its squared length and the size of the step from it.
func (a *Accumulator) solveSpare(
	b []float64, limit float64, visit func(r []float64, square, step float64),
) (x []float64, err error) {
	const mostSteps = 500 // enough for any spectrum up to λ = 0.997, and for some outliers beyond

	x, image := make([]float64, len(b)), make([]float64, len(b))
	r, direction := slices.Clone(b), slices.Clone(b)
	square := squares(r)
	for range mostSteps {
		if err := a.problem.Watch.Err(); err != nil {
			return nil, err
		}
		if !(square > limit*limit) {
			break
		}
		a.timesSpare(image, direction)
		curvature := kernel.Inner(direction, image)
		if !(curvature > leastSpare*squares(direction)) { // only rounding error along unseen modes is left
			break
		}
		step := square / curvature
		if visit != nil {
			visit(r, square, step)
		}
		kernel.AddScaled(x, step, direction)
		kernel.AddScaled(r, -step, image)
		last := square
		square = squares(r)
		kernel.Scale(direction, square/last)
		kernel.AddScaled(direction, 1, r)
	}
	return x, nil
}
