package robust

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dense"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/refit"
)

// An sSearch looks for the lowest minima of the S-scale on a sketch. As in the FAST-S of Salibián-Barrera
// and Yohai, it takes a few steps from each of many starts, and follows the best of those to their minima.
type sSearch struct {
	sketch     *sketch
	equation   scaleEquation
	limits     parallel.Limits
	candidates []candidate // that have had their first steps, and no more
	minima     []candidate // lowest first
	exact      bool        // a candidate passes through most rows, and so cannot be bettered

	// This is the memory of a step.
	residuals         []float64 // of the candidate that was last evaluated
	scores, curvature []float64
	weighted          []float64
	triangle          [][]float64
	hessian           dense.Symmetric
}

// A candidate is a fit to a sketch, with its S-scale.
type candidate struct {
	coef  []float64
	scale float64
}

func byScale(a, b candidate) int { return cmp.Compare(a.scale, b.scale) }

const (
	// damping is the share by which the diagonal of a sum of squares is raised, so that rounding leaves it definite.
	damping = 1e-13

	// slight is the weight of a row that is to count only for what the other rows leave undetermined.
	slight = 1e-9

	// roughPrecision is the tolerance of a scale that is only to rank the starts.
	roughPrecision = 0.1
)

// newSSearch returns a search on a sketch, for a problem whose y has the given rounding.
func newSSearch(k *sketch, rounding float64) *sSearch {
	const ownRounding = 1e-14 // of the sketch's residuals, in its units
	n, p := len(k.y), len(k.x)
	observations := 0.0
	for _, times := range k.times {
		observations += times
	}
	s := &sSearch{
		sketch: k,
		equation: scaleEquation{
			target: k.problem.df() / 2 * (observations / k.problem.observations),
			times:  k.times,
			zero:   max(zeroRoundings*rounding/k.yUnit, ownRounding),
		},
		limits:    parallel.Limits{Workers: 1, Watch: k.problem.linear.Limits().Watch},
		residuals: make([]float64, n),
		scores:    make([]float64, n),
		curvature: make([]float64, n),
		weighted:  make([]float64, n),
	}
	for j := range p {
		s.triangle = append(s.triangle, make([]float64, p-j))
	}
	return s
}

// run returns the lowest minimum, and after it any others that could be lower on all the rows.
func (s *sSearch) run() ([]candidate, error) {
	s.startFromHalves()
	s.startFromSubsets()
	s.followBest()
	s.startFromRejectedRows()
	s.followBest()
	if err := s.limits.Watch.Err(); err != nil {
		return nil, err
	}
	if s.sketch.whole {
		return s.minima[:1], nil
	}
	// With nearly half the rows bad, a sample's share of them moves the scale by tens of percent.
	const mostRivals, sampleError = 3, 1.5
	rivals := s.distinct(s.minima, mostRivals, 1)
	beaten := func(c candidate) bool { return c.scale > sampleError*s.minima[0].scale }
	return slices.DeleteFunc(rivals, beaten), nil
}

// stopped reports whether more starts would be of no use.
func (s *sSearch) stopped() bool { return s.exact || s.limits.Watch.Err() != nil }

// start takes the first steps from some coefficients, and keeps the result as a candidate.
func (s *sSearch) start(coef []float64) {
	const firstSteps = 2
	c := candidate{coef: coef, scale: 1}
	if len(s.candidates) > 0 {
		c.scale = s.candidates[len(s.candidates)-1].scale
	}
	s.evaluate(&c, roughPrecision)
	for range firstSteps {
		s.step(&c, false)
		s.evaluate(&c, roughPrecision)
	}
	s.candidates = append(s.candidates, c)
}

// followBest follows the best candidates to their minima, and forgets the rest.
func (s *sSearch) followBest() {
	const finalists, apart = 10, 0.1 // empirical
	slices.SortStableFunc(s.candidates, byScale)
	for _, c := range s.distinct(s.candidates, finalists, apart) {
		s.minima = append(s.minima, s.settleLevels(s.descend(c)))
	}
	s.candidates = nil
	slices.SortStableFunc(s.minima, byScale)
}

// distinct returns the first few of some candidates whose fitted values are so many scales apart, in root mean square.
func (s *sSearch) distinct(all []candidate, most int, apart float64) (some []candidate) {
	for _, c := range all {
		alike := func(earlier candidate) bool {
			sum := 0.0
			for j, v := range c.coef {
				sum += (v - earlier.coef[j]) * (v - earlier.coef[j])
			}
			return math.Sqrt(sum/float64(len(s.residuals))) < apart*earlier.scale
		}
		if len(some) < most && !slices.ContainsFunc(some, alike) {
			some = append(some, c)
		}
	}
	return some
}

// descend returns the minimum that a candidate leads to. It takes Newton's step where that goes downhill.
func (s *sSearch) descend(c candidate) candidate {
	const mostSteps, settled = 200, 1e-13
	s.evaluate(&c, fullPrecision)
	for range mostSteps {
		next := candidate{coef: slices.Clone(c.coef), scale: c.scale}
		if s.step(&next, true) {
			s.evaluate(&next, fullPrecision)
		}
		gain := 1 - next.scale/c.scale
		if gain <= 0 {
			copy(next.coef, c.coef)
			next.scale = c.scale
			s.findResiduals(c.coef)
			s.step(&next, false)
			s.evaluate(&next, fullPrecision)
			gain = 1 - next.scale/c.scale
		}
		c = next
		if !(gain > settled) {
			break
		}
	}
	return c
}

// findResiduals sets s.residuals to those of some coefficients.
func (s *sSearch) findResiduals(coef []float64) {
	copy(s.residuals, s.sketch.y)
	for j, x := range s.sketch.x {
		kernel.AddScaled(s.residuals, -coef[j], x)
	}
}

// evaluate finds the residuals of a candidate, and its scale, for which it must hold a guess.
func (s *sSearch) evaluate(c *candidate, tolerance float64) {
	s.findResiduals(c.coef)
	scale := s.equation.solve(s.residuals, c.scale, tolerance)
	s.exact = s.exact || scale == 0
	c.scale = max(scale, s.equation.zero)
}

// step moves the candidate that was last evaluated, by Newton's method or by reweighting. It reports whether it could.
func (s *sSearch) step(c *candidate, byNewton bool) bool {
	k := s.sketch
	perUnit := 1 / (sLoss.c * c.scale)
	for i, r := range s.residuals {
		z := math.Abs(r) * perUnit
		_, weight, curvature := sLoss.at(z)
		if weight == 0 { // a coefficient whose rows are all ignored is drawn towards their median
			weight = slight * k.bounded[i] / z
			curvature = weight
		}
		if !byNewton {
			curvature = weight
		}
		s.scores[i] = k.times[i] * weight * r
		s.curvature[i] = k.times[i] * curvature
	}
	return s.solve(c.coef)
}

// solve adds to some coefficients the step that s.scores and s.curvature give. It reports whether there is one.
func (s *sSearch) solve(coef []float64) bool {
	columns := s.sketch.x
	change := make([]float64, len(columns))
	for j, x := range columns {
		if s.limits.Watch.Err() != nil {
			return false
		}
		change[j] = kernel.Inner(x, s.scores)
		kernel.Times(s.weighted, x, s.curvature)
		for k, later := range columns[j:] {
			s.triangle[j][k] = kernel.Inner(s.weighted, later)
		}
		s.triangle[j][0] = cmp.Or(s.triangle[j][0]*(1+damping), 1)
	}
	if s.hessian.Factor(len(columns), s.limits, func(j int, row []float64) { copy(row, s.triangle[j]) }) != nil {
		return false
	}
	s.hessian.Solve(change)
	if !(kernel.Inner(change, change) < math.Inf(1)) {
		return false
	}
	kernel.AddScaled(coef, 1, change)
	return true
}

// response returns the least-squares problem, in the caller's rows, whose solution is a minimum of the sketch. It is
// one more reweighting. The rows that this ignores lie on the fit, with a slight weight, so that it has a solution.
func (s *sSearch) response(c candidate) refit.Weighted {
	k := s.sketch
	y := slices.Clone(k.problem.y)
	weights := make([]float64, len(y))
	s.findResiduals(c.coef)
	for i, r := range s.residuals {
		_, weight, _ := sLoss.at(math.Abs(r) / (sLoss.c * c.scale))
		if weight == 0 {
			fitted := 0.0
			for j, x := range k.x {
				fitted += c.coef[j] * x[i]
			}
			y[k.rows[i]] = k.yCentre + fitted*k.yUnit/k.roots[i]
			weight = slight * k.bounded[i]
		}
		weights[k.rows[i]] = weight * k.times[i] * k.roots[i] * k.roots[i]
	}
	return refit.Lists(y, weights)
}
