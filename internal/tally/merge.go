package tally

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
)

// merge adds o to e, and may change o. If it fails, e is as it was.
func merge(e, o *model.Equations) error {
	switch err := check.Count(e.Sums.Count + o.Sums.Count); {
	case o.Sums.Count == 0 || err != nil:
		return err
	case e.Model == nil:
		e.Set(o)
		return nil
	case e.KnownScale != o.KnownScale:
		return errMixedScales
	}
	named, err := e.Model.Join(o.Model)
	if err != nil {
		return err
	}
	renamed := named != e.Model
	e.KeepPolynomials(o.Model.Polynomials)
	o.KeepPolynomials(e.Model.Polynomials)
	shareCentres(e, o)
	e.Sums.Absorb(&o.Sums)
	e.Faded = e.Faded || o.Faded
	if renamed {
		e.Model = named.WithPolynomials(e.Model.Polynomials)
	}
	return nil
}

// shareCentres moves both sides' polynomials to one centre: e's, unless the joint mean has left it.
func shareCentres(e, o *model.Equations) {
	if len(e.Model.Polynomials) == 0 {
		return
	}
	shared := slices.Clone(e.Model.Polynomials)
	for k, p := range e.Model.Polynomials {
		q := o.Model.Polynomials[slices.IndexFunc(o.Model.Polynomials, p.SameColumns)]
		myMean, mySD, myWeight := p.Moments(&e.Sums)
		theirMean, theirSD, theirWeight := q.Moments(&o.Sums)
		share := 1 / (1 + dd.Ldexp(myWeight/theirWeight, e.Sums.WeightExp-o.Sums.WeightExp)) // o's, of the weight
		if theirWeight == 0 {
			share = 0
		}
		mine, theirs := myMean.Hi, theirMean.Hi
		halfGap := (q.Centre/2 - p.Centre/2) + (theirs/2 - mine/2)
		away := mine + share*halfGap + share*halfGap
		sd := math.Hypot(math.Hypot(math.Sqrt(1-share)*mySD, math.Sqrt(share)*theirSD), 2*math.Sqrt(share*(1-share))*halfGap)
		if math.Abs(away) > sd/8 {
			shared[k].Centre = model.RoundCentre(p.Centre+away, sd)
		}
		e.Sums.Recentre(p.Powers, p.Base, dd.Sum(p.Centre, -shared[k].Centre))
		o.Sums.Recentre(p.Powers, p.Base, dd.Sum(q.Centre, -shared[k].Centre))
	}
	e.Model = e.Model.WithPolynomials(shared)
}

// codeForOnes takes out the reference level of a factor that kept them all, if
// one of the caller's columns has turned out to hold nothing but ones.
func codeForOnes(e *model.Equations) {
	if e.Model == nil {
		return
	}
	reference, _ := e.Model.WholeFactor()
	if j := e.FindConstant(); reference == model.NoColumn || j == model.NoColumn || !e.IsOnes(j) {
		return
	}
	m := e.Model.WithPolynomials(nil)
	for _, p := range e.Model.Polynomials {
		p.Powers = slices.Clone(p.Powers)
		for k, j := range p.Powers {
			if j > reference {
				p.Powers[k]--
			}
		}
		if p.Base > reference {
			p.Base--
		}
		m.Polynomials = append(m.Polynomials, p)
	}
	m.NeedsOnes = true
	m.Expand() // cannot fail, with one column fewer
	e.Model = m
	e.Sums.Remove(reference)
}
