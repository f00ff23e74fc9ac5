package tally

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
)

// joinable says why o cannot be added to e, if it cannot.
func joinable(e, o *model.Equations) error {
	switch err := check.Count(e.Sums.Count + o.Sums.Count); {
	case o.Sums.Count == 0 || e.Model == nil || err != nil:
		return err
	case e.KnownScale != o.KnownScale:
		return errMixedScales
	}
	_, err := e.Model.Join(o.Model)
	return err
}

// merge adds o, which is joinable, to e. It may change o.
func merge(e, o *model.Equations) {
	if o.Sums.Count == 0 {
		return
	}
	if e.Model == nil {
		e.Set(o)
		return
	}
	named, _ := e.Model.Join(o.Model)
	renamed := named != e.Model
	if a, b := e.Model.Origins, o.Model.Origins; a != b {
		origins := sharedOrigins(e.Model, o.Model)
		e.SetOrigins(origins)
		o.SetOrigins(origins)
	}
	shareCentres(e, o)
	e.Sums.Absorb(&o.Sums)
	e.Faded, e.SkipsMissing = e.Faded || o.Faded, e.SkipsMissing || o.SkipsMissing
	if renamed {
		e.Model = named.About(e.Model.Origins, e.Model.Centres)
	}
}

// sharedOrigins centre what both sides can. A power is that of a variable only if both found it so.
func sharedOrigins(a, b *model.Model) *model.Origins {
	if a.Terms.Unnamed() || b.Terms.Unnamed() { // a bare row's powers and products are about 0
		return nil
	}
	variables := a.Terms.OwnVariables()
	for t := 0; a.Origins != nil && b.Origins != nil && t < len(variables); t++ {
		if v := a.Origins.Variables[t]; v == b.Origins.Variables[t] {
			variables[t] = v
		}
	}
	return a.FindOrigins(variables)
}

// shareCentres moves both sides to the same centres: e's, unless the joint mean has left them.
func shareCentres(e, o *model.Equations) {
	if e.Model.Origins == nil {
		return
	}
	shared := slices.Clone(e.Model.Centres)
	for j, centre := range shared {
		if !e.Model.Linear(j) {
			continue
		}
		myMean, mySD, myWeight := e.Moments(j)
		theirMean, theirSD, theirWeight := o.Moments(j)
		share := 1 / (1 + dd.Ldexp(myWeight/theirWeight, e.Sums.WeightExp-o.Sums.WeightExp)) // o's, of the weight
		if theirWeight == 0 {
			share = 0
		}
		mine, theirs := myMean.Hi, theirMean.Hi
		halfGap := (o.Model.Centres[j]/2 - centre/2) + (theirs/2 - mine/2)
		away := mine + float64(share*halfGap) + float64(share*halfGap)
		sd := max(math.Sqrt(1-share)*mySD, math.Sqrt(share)*theirSD, math.Sqrt(share*(1-share))*math.Abs(halfGap)*2)
		if share > 0.5 { // from the heavier side, whose last digits the step would lose
			centre, away = o.Model.Centres[j], theirs-float64((1-share)*halfGap)-float64((1-share)*halfGap)
		}
		if moved := model.RoundCentre(centre+away, sd); math.Abs(away) > sd/8 && dd.Finite(moved) {
			centre = moved
		}
		shared[j] = centre
	}
	e.MoveCentres(shared)
	o.MoveCentres(shared)
}

// spareLevel returns the reference level of a factor that kept them all, if one of
// the caller's columns has turned out to hold nothing but ones. Otherwise it is model.NoColumn.
func spareLevel(e *model.Equations) int {
	reference, _ := e.Model.WholeFactor()
	if j := e.FindConstant(); j == model.NoColumn || !e.IsOnes(j) {
		return model.NoColumn
	}
	return reference
}

// removeLevel codes the factor for those ones.
func removeLevel(e *model.Equations, reference int) {
	m := *e.Model
	m.NeedsOnes = true
	m.Expand() // cannot fail, with one column fewer
	if m.Origins != nil {
		m.Origins, m.Centres = m.Origins.Without(reference), slices.Delete(slices.Clone(m.Centres), reference, reference+1)
	}
	e.Model = &m
	e.Sums.Remove(reference)
}
