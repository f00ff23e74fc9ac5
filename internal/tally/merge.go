package tally

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
)

// jointModel returns the model that e would have with the rows of o, which has some, or says why they cannot be added.
func jointModel(e, o *model.Equations) (*model.Model, error) {
	if err := check.Count(e.Sums.Count + o.Sums.Count); err != nil {
		return nil, err
	}
	if e.Model == nil {
		return o.Model, nil
	}
	if e.KnownScale != o.KnownScale {
		return nil, errMixedScales
	}
	return e.Model.Join(o.Model)
}

// merge adds o to e, in their joint model. It may change o.
func merge(e, o *model.Equations, joint *model.Model) {
	if e.Model == nil {
		e.Set(o)
		return
	}
	e.Relevel(joint)
	if joint.Terms.Has(model.Factor) {
		o.Relevel(joint)
	}
	if e.Model.Origins != o.Model.Origins {
		origins := sharedOrigins(e.Model, o.Model)
		e.SetOrigins(origins)
		o.SetOrigins(origins)
	}
	shareCentres(e, o)
	e.Sums.Merge(&o.Sums)
	e.Faded = e.Faded || o.Faded
	e.Weighted = e.Weighted || o.Weighted
	e.SkipsMissing = e.SkipsMissing || o.SkipsMissing
	if e.Model.Terms.Unnamed() {
		e.Model = joint.Uncentred()
	}
}

// sharedOrigins returns origins that centre what both models can. A power is that of a variable only if both found it
// so.
func sharedOrigins(a, b *model.Model) *model.Origins {
	if a.Terms.Unnamed() || b.Terms.Unnamed() { // a bare row's powers and products are about 0
		return nil
	}
	variables := a.Terms.OwnVariables()
	if a.Origins != nil && b.Origins != nil {
		for t, v := range a.Origins.Variables {
			if v == b.Origins.Variables[t] {
				variables[t] = v
			}
		}
	}
	return a.FindOrigins(variables)
}

// shareCentres moves two sets of equations that have the same origins to the same centres.
func shareCentres(e, o *model.Equations) {
	if e.Model.Origins == nil {
		return
	}
	shared := slices.Clone(e.Model.Centres)
	for j := range shared {
		if e.Model.Linear(j) {
			shared[j] = sharedCentre(e, o, j)
		}
	}
	e.MoveCentres(shared)
	o.MoveCentres(shared)
}

// sharedCentre returns the centre for linear column j of two sets of equations together.
// It is that of the heavier one, unless the joint mean has left it.
func sharedCentre(e, o *model.Equations, j int) float64 {
	// The joint mean may be this many standard deviations from the centre. Keeping the centre spares the sums a move,
	// and its rounding error. The value is empirical.
	const allowedOffset = 1.0 / 8

	myMean, mySD, myWeight := e.Moments(j)
	theirMean, theirSD, theirWeight := o.Moments(j)
	share := 0.0 // o's, of the weight
	if theirWeight != 0 {
		share = 1 / (1 + dd.Ldexp(myWeight/theirWeight, e.Sums.WeightExp-o.Sums.WeightExp))
	}

	// Each mean is about its own centre. The gap between them is taken in halves, so that it cannot overflow.
	mine, theirs := myMean.Hi, theirMean.Hi
	centre := e.Model.Centres[j]
	halfGap := (o.Model.Centres[j]/2 - centre/2) + (theirs/2 - mine/2)
	offset := mine + float64(share*halfGap) + float64(share*halfGap) // of the joint mean from the centre
	if share > 0.5 {
		// Start from the heavier side, whose last digits the step would lose.
		centre = o.Model.Centres[j]
		offset = theirs - float64((1-share)*halfGap) - float64((1-share)*halfGap)
	}

	// The joint variance is the sum of three squares, of which the largest will do.
	between := math.Sqrt(share*(1-share)) * math.Abs(halfGap) * 2
	sd := max(math.Sqrt(1-share)*mySD, math.Sqrt(share)*theirSD, between)
	if moved := model.RoundCentre(centre+offset, sd); math.Abs(offset) > allowedOffset*sd && dd.Finite(moved) {
		return moved
	}
	return centre
}
