package cluster

import (
	"math"

	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// Bartlett's weights play down noise that is related within the lag, and miss any beyond it, so Newey and West's
// variance is smaller still if the noise has a memory. The shortfall is judged as Andrews (1991) does, by taking the
// scores for a first-order autoregression. Their correlation is that of the residuals times that of the influences.

// A memory sums the squared differences between rows that are next to each other in time, and in one run.
type memory struct {
	rows, pairs    float64
	squares        float64   // of the residuals themselves
	residualSteps  float64   // Σ(rᵢ − rᵢ₋₁)²
	influenceSteps []float64 // Σ(eᵢ − eᵢ₋₁)², by direction
}

// addNeighbours adds the current run of rows to the memory.
func (a *Accumulator) addNeighbours() {
	u, m := &a.unit, &a.memory
	m.rows += float64(u.rows)
	m.squares += squares(u.residuals)

	span := a.problem.Lag + 1
	a.rowAt = gram.Zeroed(a.rowAt, span)
	for i, place := range u.places {
		a.rowAt[place%span] = i + 1
	}
	previous := -1 // the row just before, whose influences are in a.before
	for _, row := range a.rowAt {
		i := row - 1
		if i >= 0 {
			e := a.influence(u.row(i))
			if previous >= 0 {
				m.pairs++
				change := u.residuals[i] - u.residuals[previous]
				m.residualSteps += float64(change * change)
				kernel.AddScaled(a.before, -1, e)
				addSquares(m.influenceSteps, 1, a.before)
			}
			a.before = append(a.before[:0], e...)
		}
		previous = i
	}
}

func (m *memory) merge(o *memory) {
	m.rows += o.rows
	m.pairs += o.pairs
	m.squares += o.squares
	m.residualSteps += o.residualSteps
	kernel.AddScaled(m.influenceSteps, 1, o.influenceSteps)
}

// shortfall returns the factor, at most 1, by which the memory of the noise lowers the mean of the variance of target k,
// which has df degrees of freedom.
//
// Some shortfall is overlooked, as it is in any use of the estimator: up to a quarter in a large sample, where an
// interval at 95% then still covers 91%. A small sample has other errors, and so less to spare.
// So has a joint test, on which the same shortfall tells more.
func (m *memory) shortfall(p *Problem, k int, df float64) float64 {
	const (
		leastOverlooked, mostOverlooked = 0.05, 0.25
		halfwayDF                       = 30    // at which the share overlooked is halfway between those; empirical
		mostCorrelation                 = 0.999 // beyond which inflation cancels
	)
	span, steps := p.spans[k], m.influenceSteps
	if span[0] < p.count { // otherwise all the directions stand in for the target
		steps = steps[span[0]:span[1]]
	}
	total := 0.0
	for _, s := range steps {
		total += s
	}
	// These are Durbin and Watson's estimates. The fit lowers that of the noise by about what is added back.
	perPair := m.rows / (2 * m.pairs)
	ofInfluence := 1 - float64(perPair*total)/float64(len(steps))
	ofNoise := 1 - float64(perPair*m.residualSteps)/m.squares
	ofNoise += (2 + float64(4*ofNoise)) / m.rows
	// A sample whose variance comes out too small also shows too little memory, so one standard error is added.
	ofNoise += math.Sqrt(max(0, 1-float64(ofNoise*ofNoise)) / m.rows)
	correlation := min(ofNoise*ofInfluence, mostCorrelation)
	if !(correlation > 0 && df > 0) {
		return 1
	}
	seen := inflation(correlation, float64(p.Lag+1)) / inflation(correlation, float64(p.Rows))
	overlooked := leastOverlooked + (mostOverlooked-leastOverlooked)/(1+halfwayDF*halfwayDF/(df*df))
	overlooked /= float64(p.Targets[k].Size)
	return min(1, seen/(1-overlooked))
}

// inflation returns Σ(1 − |k|/n)·ρ^|k| over |k| < n. It is the factor by which a first-order autoregression raises the
// variance of a mean of n rows, and also what Bartlett's weights over n rows see of its long-run variance.
func inflation(rho, n float64) float64 {
	return (1 + rho - 2*rho*(1-math.Pow(rho, n))/(n*(1-rho))) / (1 - rho)
}
