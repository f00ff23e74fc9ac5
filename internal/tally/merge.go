package tally

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
)

// join returns the model that e would have with the rows of o, which has some, or says why they cannot be added.
func join(e, o *model.Equations) (*model.Model, error) {
	switch err := check.Count(e.Sums.Count + o.Sums.Count); {
	case e.Model == nil || err != nil:
		return o.Model, err
	case e.KnownScale != o.KnownScale:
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
	if a, b := e.Model.Origins, o.Model.Origins; a != b {
		origins := sharedOrigins(e.Model, o.Model)
		e.SetOrigins(origins)
		o.SetOrigins(origins)
	}
	shareCentres(e, o)
	e.Sums.Merge(&o.Sums)
	e.Faded, e.SkipsMissing = e.Faded || o.Faded, e.SkipsMissing || o.SkipsMissing
	if e.Model.Terms.Unnamed() {
		e.Model = joint.Uncentred()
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

// relevel lays out the sums for other levels.
func (s *sums) relevel(to *model.Model) {
	if s.faded.Relevel(to); s.squared != nil {
		s.squared.Relevel(to)
	}
}

// close gives the sums the columns that a fit of the levels so far has.
func (s *sums) close() error {
	closed, err := s.faded.Model.Closed()
	if err == nil {
		s.relevel(closed)
	}
	return err
}

// codeForOnes takes its reference from a factor that kept all its levels, if one of the caller's columns has turned out to hold nothing but ones.
func (s *sums) codeForOnes() {
	e := &s.faded
	if from, to := e.Model.WholeFactor(); from == to {
		return
	}
	if j := e.FindConstant(); j != model.NoColumn && e.IsOnes(j) {
		m := &model.Model{Terms: e.Model.Terms, NeedsOnes: true}
		m.Expand() // cannot fail, with one column fewer
		s.relevel(m)
	}
}
