// Package cluster finds how far a sandwich covariance can be trusted. It adjusts the scores of clusters for their
// leverage (Bell and McCaffrey's CR2), gives each coefficient and each joint test its degrees of freedom, and finds
// the directions in which the residuals can show no noise.
//
// # Notation
//
// The rows Z and the residuals r have been multiplied by the roots of their weights. H = Z(ZᵀZ)⁻¹Zᵀ is the hat matrix,
// and includes the levels of any absorbed factor. A unit is a group of rows whose scores are added before they are
// squared: a cluster, one row, or a run of lag + 1 rows. H_g is the block of H for unit g.
//
// An estimate is Σ eᵢ·yᵢ, where e is its influence, and is scaled so that |e| = 1. Its sandwich variance is
// Σ (t_gᵀr_g)², where t_g = f(H_g)·e_g. The gain f(λ) is (1 − λ)^(−1/2) for CR2, and 1/(1 − λ) for HC3. If the noise is
// independent and has variance 1, the terms t_gᵀr_g have the covariance
//
//	Ω_gg = |t_g|² − |a_g|²,  Ω_gh = −a_gᵀa_h,  where a_g is the projection of t_g on the columns of the whole fit.
//
// So the sandwich variance has the mean ΣΩ_gg, and Satterthwaite's degrees of freedom are (ΣΩ_gg)²/ΣΩ_gh².
//
// A mode is an eigenvector of H_g. The fit passes exactly through a mode whose eigenvalue is 1, so the residuals
// cannot see the noise along it. Such a mode is called unseen, and has the gain 0.
//
// # Methods
//
// An [Accumulator] takes the units in turn. It finds the modes of a small unit (modes.go). For a unit of little
// leverage it sums a series, and for a large one it uses conjugate gradients (iterate.go). Each way gives Ω_gg and
// |a_g|², which bound the degrees of freedom from below (tally.go). If the problem is small enough for the modes to be
// kept, the exact degrees of freedom replace that bound (exact.go, lag.go). Estimates that are asked for later have
// theirs from one matrix (concentration.go). Newey and West's variance is also allowed its bias (memory.go).
package cluster

import (
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// An Estimator is a kind of sandwich.
type Estimator int

const (
	CR2       Estimator = iota // the units are clusters
	HC3                        // each row is a unit
	NeweyWest                  // the units are runs of lag + 1 rows, which stand for the overlapping windows
)

// leastSpare is the 1 − λ below which a mode is unseen. It is well above the rounding error of λ.
const leastSpare = 1e-9

// MostUnseen is the largest share of an estimate's variance that may lie along unseen modes. The share is 0, but for
// rounding, in a sound estimate. The limit is small because a cluster's noise may far exceed that of independent rows.
const MostUnseen = 1e-4

// A Shape is the size of a problem, which decides how it is best solved.
type Shape struct {
	Estimator Estimator
	Rows      int     // including any that are left out
	Units     float64 // or a little more than there are
	Width     int     // the columns that have coefficients
	Levels    int     // of an absorbed factor
}

// The limits on the exact degrees of freedom. They are empirical, and keep the work to about a second.
const (
	mostClusters   = 4096 // beyond which the bound is as good
	mostSingleRows = 512  // the same for HC3, where the bound is closer
	fewClusters    = 64   // up to which a narrow fit is exact however many rows it has
	fewColumns     = 16   // of such a fit
	mostKept       = 4e6  // float64s
	mostWork       = 3e9  // multiplications
)

// Small reports whether the problem is small enough for exact degrees of freedom. Its rows must then be whitened.
func (s Shape) Small() bool {
	rows, width := float64(s.Rows), float64(s.Width)
	all := width + float64(s.Levels)
	switch {
	case s.Units > mostClusters, s.Estimator == HC3 && s.Units > mostSingleRows:
		return false
	case s.Estimator == NeweyWest:
		return rows*all <= mostKept && lagWork(rows, width, all) <= mostWork
	}
	if s.Units <= fewClusters && s.Width <= fewColumns { // what is kept is then no larger than the rows
		return true
	}
	each := rows / s.Units
	work := rows*width*width + s.Units*modeWork(each, min(each, width))
	return min(rows, s.Units*all)*width <= mostKept && work <= 2*mostWork
}

// A Target is one estimate, or several that are tested together.
type Target struct {
	Size int // the number of estimates

	// Directions has a vector for each estimate, whose product with a row is that row's influence. The influences are
	// orthonormal. If it is nil, all the columns together stand in for the target.
	Directions [][]float64
}

// MostPooled is the largest size of a target for which a problem that is not small has any use for the directions.
const MostPooled = 32

// A Problem is what the accumulators of one fit share. Once [Problem.Prepare] has been called, only its series changes.
type Problem struct {
	Shape
	Inverse []float64 // (ZᵀZ)⁻¹ by rows, if the rows are sparse; nil if they are whitened, so that it is the identity
	Targets []Target  // in the order in which they are to have exact degrees of freedom, while the work allows
	Lag     int
	Factor  float64 // by which Newey and West's variance is multiplied
	Watch   check.Watch

	small      bool
	series     series        // only of a small problem, for NeweyWest
	directions kernel.Matrix // those that are followed through every unit, as its columns
	count      int           // of those directions
	spans      [][2]int      // by target: its columns of directions, or column count alone for all of Z
}

// Prepare gathers the directions of the targets into one matrix.
func (p *Problem) Prepare() {
	p.small = p.Small()
	if p.small && p.Estimator == NeweyWest {
		p.series = newSeries(p.Shape)
	}
	pooled := func(t Target) bool {
		return t.Directions == nil || t.Size > MostPooled || t.Size > 1 && t.Size == p.Width
	}
	var all [][]float64
	p.spans = make([][2]int, len(p.Targets))
	for k, t := range p.Targets {
		if !pooled(t) {
			p.spans[k] = [2]int{len(all), len(all) + t.Size}
			all = append(all, t.Directions...)
		}
	}
	p.count = len(all)
	for k, t := range p.Targets {
		if pooled(t) {
			p.spans[k] = [2]int{p.count, p.count + 1}
		}
	}
	stride := Padded(p.count)
	p.directions = kernel.ByRows(make([]float64, p.Width*stride), stride)
	for k, direction := range all {
		for j, v := range direction {
			p.directions.Data[j*stride+k] = v
		}
	}
}

// Padded rounds a number of columns up to a whole number of the tiles of [kernel.AddProduct].
func Padded(columns int) int { return (columns + 7) &^ 7 }

// A Row is one row of a unit.
type Row struct {
	Values   []float64 // before they are multiplied by Root
	Columns  []int     // of the values, if the rows are sparse
	Residual float64   // before it is multiplied by Root
	Root     float64   // of the weight
	Level    int32     // of the absorbed factor
	Loading  float64   // the root of the row's share of its level's weight, or 0 if no factor is absorbed
	Place    int       // in time, for NeweyWest
}

// An Outcome is what a unit adds to a sandwich. It lasts until the next row is added.
type Outcome struct {
	Columns []int       // to which the values below belong
	Score   []float64   // Zᵀ·f(H_g)·r, for CR2
	Unseen  [][]float64 // Zᵀq for each unseen mode q
}

// An Accumulator takes the units of one chunk of the rows.
type Accumulator struct {
	problem *Problem
	tallies []tally // by target

	concentration []float64 // see [Accumulator.Concentration]
	memory        memory    // for NeweyWest

	// What a small problem keeps.
	modes      keptModes
	incomplete bool // some unit was too large to be kept

	*scratch
}

// A scratch is the memory for the current unit.
type scratch struct {
	unit    unit
	outcome Outcome

	// For each direction, and last for all the columns together: Ω_gg, and |a_g|².
	own, projected []float64

	influences, hat, rows, eigenvalues, offDiagonal []float64
	byColumn, solved, byRow, before                 []float64

	rowAt []int // by place in a run: its row, counting from 1, or 0
}

// NewAccumulator returns an accumulator that has had no units.
func (p *Problem) NewAccumulator() *Accumulator {
	a := &Accumulator{problem: p, tallies: make([]tally, len(p.Targets)), scratch: new(scratch)}
	a.own = make([]float64, p.count+1)
	a.projected = make([]float64, p.count+1)
	a.memory.influenceSteps = make([]float64, p.count)
	a.unit.start(p)
	return a
}

// Release lets go of the memory for units, after the last of them.
func (a *Accumulator) Release() { a.scratch = nil }

// Add adds a row to the current unit.
func (a *Accumulator) Add(row *Row) {
	a.unit.add(row)
	if a.problem.series != nil {
		a.problem.series.add(row)
	}
}

// End finishes the current unit, which stands for that many separate copies of itself. It fails only if it is
// cancelled.
func (a *Accumulator) End(times float64) (*Outcome, error) {
	a.beginOutcome()
	if err := a.adjust(times); err != nil {
		return nil, err
	}
	a.endUnit(times)
	return &a.outcome, nil
}

// beginOutcome prepares the current unit to be adjusted, after its last row.
func (a *Accumulator) beginOutcome() {
	u := &a.unit
	u.finish()
	a.outcome.Columns = u.active
	a.outcome.Score = gram.Zeroed(a.outcome.Score, len(u.active))
	a.outcome.Unseen = nil
	clear(a.own)
	clear(a.projected)
}

// endUnit adds the current unit to the tallies, once it is adjusted, and empties it.
func (a *Accumulator) endUnit(times float64) {
	for k, span := range a.problem.spans {
		own, projected := 0.0, 0.0
		for j := span[0]; j < span[1]; j++ {
			own += a.own[j]
			projected += a.projected[j]
		}
		a.tallies[k].add(own, projected, times)
	}
	a.unit.reset()
}

// adjust fills in the outcome, own and projected for the current unit, by the method that suits it.
func (a *Accumulator) adjust(times float64) error {
	const (
		smallLeverage = 0.05 // at which the series takes 8 terms, and the bound on |a_g|² is still close
		workForRow    = 5000 // about what conjugate gradients cost; empirical
	)
	p, u := a.problem, &a.unit
	switch p.Estimator {
	case NeweyWest:
		a.leaveUnadjusted()
		a.addNeighbours()
		return nil
	case HC3:
		return a.adjustByModes(times)
	}
	rows := float64(u.rows)
	affordable := workForRow * rows
	if p.small {
		affordable = max(affordable, mostWork/p.Units)
	} else if trace := u.trace(); trace+u.largestShare <= smallLeverage {
		a.adjustBySeries(trace)
		return nil
	}
	if modeWork(rows, min(rows, float64(u.width()))) <= affordable {
		return a.adjustByModes(times)
	}
	return a.adjustByGradients(times)
}

// Merge adds the units of another accumulator, which come later. It may take over their memory.
func (a *Accumulator) Merge(o *Accumulator) {
	for k := range a.tallies {
		a.tallies[k].merge(o.tallies[k])
	}
	if a.concentration == nil {
		a.concentration = o.concentration
	} else if o.concentration != nil {
		kernel.AddScaled(a.concentration, 1, o.concentration)
	}
	a.memory.merge(&o.memory)
	a.modes.merge(&o.modes)
	a.incomplete = a.incomplete || o.incomplete
}

// Moments describe the sandwich variance of a target, when the noise is independent and equal.
type Moments struct {
	// DF is Satterthwaite's degrees of freedom, or for several estimates those of the Wishart distribution that has the
	// same total variance (Pustejovsky and Tipton's HTZ). It is NaN if the residuals see nothing of the target.
	DF float64

	// Mean is the expected sandwich variance, as a share of the true variance. For NeweyWest it allows for the
	// memory that the residuals show.
	Mean float64
}

// Moments returns the moments of each target, after the last unit. It fails only if it is cancelled.
func (a *Accumulator) Moments() ([]Moments, error) {
	p := a.problem
	all := make([]Moments, len(p.Targets))
	for k, t := range p.Targets {
		pooled := t.Size
		if p.spans[k][0] == p.count {
			pooled = p.Width
		}
		all[k] = a.tallies[k].moments(t.Size, pooled)
	}
	if err := a.refine(all); err != nil {
		return nil, err
	}
	if p.Estimator == NeweyWest {
		for k := range all {
			all[k].Mean *= a.memory.shortfall(p, k, all[k].DF)
		}
	}
	return all, nil
}

// refine replaces the bounds in the moments with exact values, if enough was kept.
func (a *Accumulator) refine(all []Moments) error {
	switch p := a.problem; {
	case !p.small || a.incomplete:
		return nil
	case p.Estimator == NeweyWest:
		return p.series.refine(p, all)
	default:
		return a.modes.refine(p, all)
	}
}

// squares returns |x|².
func squares(x []float64) float64 { return kernel.Inner(x, x) }
