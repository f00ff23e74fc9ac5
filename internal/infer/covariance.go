package infer

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/solve"
)

// A Covariance says how the covariance of a fit's coefficients follows from its solution. With G = MᵀWM, it is
//
//	classical:  σ²·G⁻¹, with σ estimated from the residuals unless the caller gave it
//	scaled:     the same, with a σ that an iterative fit has found in its own way
//	sandwich:   σ²·G⁻¹·meat·G⁻¹, where the meat is a sum of the outer products of scores
//
// It is a value, and never changes. The zero one is classical. [Fit.Sandwich] finds the sandwiches that need the rows.
type Covariance struct {
	scale  *Scale    // nil if σ comes from the solution, or the meat includes it
	meat   []dd.Num  // a lower triangle in the working columns, or nil
	spread spread    // how the meat was found, if from the residuals
	memory *memory   // what a trend has made of its noise, or nil
	df     []float64 // each coefficient's own degrees of freedom, or nil if all have the fit's

	// A sandwich of the residuals also has these, unless it was saved before version 3 of the format.
	joint  []jointDF // for the test of each term, and last for that of all the slopes
	unseen []dd.Num  // the part of G whose noise the residuals cannot see, stored as the meat is; nil if there is none

	// See [cluster.Accumulator.Concentration]. It is stored as the meat is, or is nil.
	concentration []dd.Num
}

// Classical is the covariance of least squares.
var Classical Covariance

// A Scale takes the place of the σ that least squares would estimate.
type Scale struct {
	Sigma   float64 // the standard deviation of a row of weight 1
	DF      float64 // to which that is known, or +Inf
	Unknown []int   // the coefficients, counting from 0, that have no standard error
}

// UnitScale makes the standard errors √G⁻¹ⱼⱼ.
var UnitScale = Scale{Sigma: 1, DF: 1}

// Scaled returns c with the scale s.
func (c Covariance) Scaled(s Scale) Covariance {
	c.scale = &s
	return c
}

// Reweighted returns the sandwich for x whose meat is the sums of the same columns under
// other weights. It moves those sums to the axes of x. If they are nil, the covariance is classical.
func Reweighted(x *solve.Solution, meat *model.Equations) Covariance {
	if meat == nil || tooFaded(x) {
		return Classical
	}
	meat.SetOrigins(x.Model.Origins)
	meat.MoveCentres(x.Model.Centres)
	meat.Sums.SetAxes(&x.Sums)
	triangle := make([]dd.Num, gram.Triangle(x.Y()))
	for k := range triangle {
		triangle[k] = meat.Sums.G[k].Ldexp(meat.Sums.WeightExp - x.Sums.WeightExp)
	}
	return Covariance{meat: triangle}
}

// tooFaded reports whether what a stream has left of its rows is less than one degree of freedom.
func tooFaded(x *solve.Solution) bool { return x.Faded && x.Sums.Count < float64(x.Rank()+1) }

// HasSandwich reports whether the covariance is a sandwich of the residuals, which needs no estimate of σ.
func (f *Fit) HasSandwich() bool { return f.covariance.spread.kind != Uniform }

// plain returns f without any sandwich of the residuals, so that zᵀ·inverse·z is a leverage.
func (f *Fit) plain() *Fit {
	if !f.HasSandwich() {
		return f
	}
	return f.with(Classical)
}
