package glm

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/newton"
	"github.com/lsq/lsq/internal/rows"
)

// A response turns the likelihood at a point into a weighted least-squares problem. It is a [rows.Response]: it gives
// each row a working response z and a weight w. On the way it sums the deviance, and measures the move to the point.
type response struct {
	data     *observations
	family   *family
	kind     responseKind
	from, at newton.Point
	unit     float64 // a power of 2 that multiplies every weight

	// leverages is nil, except for Firth's step. It gives the leverage that each row would have with a weight of 1.
	leverages func(*rows.Block) ([]float64, error)

	parts rows.Parts[responseSums]
}

// A responseKind says what the least-squares problem is for. Each weight is also multiplied by the caller's.
type responseKind int

const (
	// newtonStep has z = Mc + score/curvature and w = curvature. Its solution is the end of Newton's step.
	newtonStep responseKind = iota

	// ownStart is newtonStep from an η near each row's own, in place of a point.
	ownStart

	// levelStart has w = 1, and a z that suits the mean of all the rows.
	levelStart

	// information has z = Mc and w = information. Its solution is the point itself, and its inverse is the covariance.
	information

	// scoring has z = Mc + score/information and w = information. Its weighted
	// residuals are the scores, for a sandwich.
	scoring
)

// responseSums are what a pass finds besides its equations.
type responseSums struct {
	deviance dd.Num // which is not finite if a working response overflows
	pearson  dd.Num // Pearson's χ², Σ score²/information
	move     movement
}

// Begin implements [rows.Response].
func (r *response) Begin() { r.parts.Reset() }

// Weighting implements [rows.Response].
func (r *response) Weighting() rows.Weighting { return rows.ByWeights }

// total returns the sums of the latest pass.
func (r *response) total() responseSums {
	return r.parts.Total(func(total, part *responseSums) {
		total.deviance = total.deviance.Add(part.deviance)
		total.pearson = total.pearson.Add(part.pearson)
		total.move.merge(part.move)
	})
}

// Respond implements [rows.Response].
func (r *response) Respond(b *rows.Block, z, w []float64) error {
	v := r.data.batch(b)
	if r.kind == levelStart {
		r.respondLevel(v, z, w)
		return nil
	}
	fitted, err := r.fitted(v)
	if err != nil {
		return err
	}
	r.data.findSlopes(r.family, v, fitted)

	sums := r.parts.Of(b)
	sums.deviance = sums.deviance.Plus(kernel.Inner(v.weight, r.family.deviances(v)))
	if r.leverages != nil {
		if err := r.addFirthSlopes(v); err != nil {
			return err
		}
	}
	pearson, finite := r.fill(v, fitted, z, w)
	sums.pearson = sums.pearson.Plus(pearson)
	if !finite {
		sums.deviance = dd.Of(math.Inf(1))
	}

	if !r.from.Equal(r.at) {
		before, err := r.from.Fitted(b)
		if err != nil {
			return err
		}
		for i, y := range v.y {
			sums.move.add(before[i], fitted[i], v.offset[i], r.family.side(y, v.trials[i]))
		}
	}
	return nil
}

// respondLevel fills z and w for a levelStart.
func (r *response) respondLevel(v *batch, z, w []float64) {
	all := &r.data.summary
	level := r.family.start(all.meanY, all.meanTrials) - all.meanOffset
	for i := range z {
		z[i] = level
		w[i] = v.weight[i] * r.unit
	}
}

// fitted returns the Mc at which the slopes of a batch are to be taken.
func (r *response) fitted(v *batch) ([]float64, error) {
	if r.kind != ownStart {
		return r.at.Fitted(v.block)
	}
	fitted := v.buffer()
	for i, y := range v.y {
		fitted[i] = r.family.start(y, v.trials[i]) - v.offset[i]
	}
	return fitted, nil
}

// fill sets z and w from the slopes of a batch, and returns the batch's part of Pearson's χ².
// It reports whether every z and w is finite, and replaces any that is not.
func (r *response) fill(v *batch, fitted, z, w []float64) (chiSquare float64, finite bool) {
	const (
		leastWeight = 1e-280 // which leaves room to multiply by the caller's weight
		leastShare  = 1e-14  // of the score, which keeps z within 1e14 of the other rows
	)
	pearson := v.buffer()
	weights, scores, curvatures := v.weight[:len(z)], v.score[:len(z)], v.curvature[:len(z)]
	finite = true
	for i, expected := range v.information {
		// A floor on the curvature moves no maximum, as w·(z − Mc) is still the score.
		score, curvature := scores[i], curvatures[i]
		if floor := leastShare*math.Abs(score) + leastWeight; curvature < floor {
			curvature = floor
		}
		step := score / curvature
		pearson[i] = score * step
		if expected != curvature {
			pearson[i] = score * (score / max(expected, leastWeight))
		}

		switch {
		case r.kind == information:
			curvature = max(expected, leastWeight)
			step = 0
		case r.kind == scoring && expected != curvatures[i]:
			curvature = max(expected, leastWeight)
			step = score / curvature
		}
		z[i] = fitted[i] + step
		w[i] = weights[i] * r.unit * curvature
		if !dd.Finite(z[i] + w[i]) {
			z[i], w[i] = 0, 1
			finite = false
		}
	}
	return kernel.Inner(weights, pearson), finite
}
