package nonlinear

import (
	"fmt"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/solvers"
	"github.com/lsq/lsq/internal/wire"
)

// magic marks the saved form of a built-in curve.
const magic = "lsqC"

// MarshalJSON saves a curve that found its own start, as [lsq.Result.MarshalJSON] does.
// Any other fit holds the caller's function, and gives [lsq.ErrFormat].
func (r Result) MarshalJSON() ([]byte, error) {
	switch {
	case r.found.stop == 0:
		return []byte("null"), nil
	case r.model.curve.family == nil:
		return nil, fmt.Errorf("%w: this fit holds the caller's function, and cannot be saved; save its Estimates",
			lsq.ErrFormat)
	case r.matched != nil:
		return r.matched().MarshalJSON()
	}
	saved := savedFit{found: r.found, curve: r.model.curve}
	return wire.Marshal(magic, r.heading(), saved.code)
}

// UnmarshalJSON loads a saved curve, as [lsq.Result.UnmarshalJSON] does.
func (r *Result) UnmarshalJSON(data []byte) error {
	return wire.Replace(r, data, func() (Result, error) {
		var saved savedFit
		var loaded *Result
		heading := func() wire.Heading { // which is asked for once the body has been read
			loaded = saved.result()
			return loaded.heading()
		}
		if err := wire.Unmarshal(data, magic, saved.code, heading); err != nil {
			return Result{}, err
		}
		return *loaded, nil
	})
}

// MarshalBinary returns the JSON encoding of r, for encoding/gob.
func (r Result) MarshalBinary() ([]byte, error) { return r.MarshalJSON() }

// UnmarshalBinary loads a curve that [Result.MarshalBinary] saved.
func (r *Result) UnmarshalBinary(data []byte) error { return r.UnmarshalJSON(data) }

// heading returns the part of the saved form that a person can read.
func (r *Result) heading() wire.Heading {
	f := r.model.curve.family
	return wire.Heading{Kind: "nonlinear " + f.name, Names: f.names, Coef: r.Coef()}
}

// A savedFit is the body of the saved form.
type savedFit struct {
	found record
	curve curve
}

// result builds the result of a fit that has been read.
func (s *savedFit) result() *Result {
	found := s.found
	if u := found.uncertainty; u.fit != nil {
		found.uncertainty = u.withFit(u.fit, u.scale, found.errorDF())
	}
	return newResult(found, s.curve.model(), s.curve.family.names)
}

// code describes the saved form, for writing and for reading.
func (s *savedFit) code(c *wire.Codec) {
	found, u := &s.found, &s.found.uncertainty
	c.Require(c.Since(2), "version")

	kind := slices.Index(families, s.curve.family)
	c.Int(&kind, 0, len(families)-1)
	s.curve.family = families[kind]
	n := len(s.curve.family.names)

	stop := int(found.stop)
	c.Int(&stop, int(Converged), int(Cancelled))
	found.stop = Stop(stop)

	c.Count(&found.iterations)
	c.Finite(&s.curve.origin)
	wire.Array(c, &found.b, n, c.Finite)
	wire.List(c, &found.atBound, n, func(j *int) { c.Int(j, 0, n-1) })
	c.String(&u.note)
	found.score.Code(c)
	c.Statistics(&found.mean, &found.variation, &found.logWeight, &found.sigma, &u.scale)
	c.Bool(&found.robust)
	c.Bool(&found.skipsMissing)
	if c.Since(3) {
		c.Statistics(&found.missing)
		c.Bool(&found.weighted)
	}
	c.Finite(&found.span[0])
	c.Finite(&found.span[1])
	found.profile.Code(c, n)

	hasFit := u.fit != nil
	c.Bool(&hasFit)
	if hasFit {
		u.code(c, n)
	}
}

// code describes the saved form of the fit on J, and of what goes with it, for a curve of n parameters.
func (u *uncertainty) code(c *wire.Codec, n int) {
	if c.Reading() {
		u.fit = new(infer.Fit)
	}
	infer.CodeNested(c, &u.fit, solvers.Pool())
	wire.List(c, &u.moving, n, func(j *int) { c.Int(j, 0, n-1) })
	wire.List(c, &u.unknown, n, func(k *int) { c.Int(k, 0, len(u.moving)-1) })
	c.Floats(&u.lower, n)
	c.Floats(&u.upper, n)
	c.Floats(&u.steps, n)
	if c.Since(3) && c.More() {
		wire.List(c, &u.freeStep, n, c.Finite)
		wire.List(c, &u.bends, n, func(bend *float64) { c.Statistics(bend) })
		c.Require(u.freeStep == nil || len(u.freeStep) == len(u.moving), "step")
		c.Require(u.bends == nil || len(u.bends) == n, "bends")
	}
	c.Require(c.Reading() && u.fit.Solution().Model.Terms.Unnamed() && len(u.fit.Coef()) == len(u.moving), "columns")
}
