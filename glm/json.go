package glm

import (
	"log/slog"
	"maps"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/solvers"
	"github.com/lsq/lsq/internal/wire"
)

// magic marks a saved fit as one of this package.
const magic = "lsqG"

// MarshalJSON saves the fit, as [lsq.Result.MarshalJSON] does.
func (r Result) MarshalJSON() ([]byte, error) {
	if r.family == nil {
		return []byte("null"), nil
	}
	return wire.Marshal(magic, r.heading(), r.code)
}

// UnmarshalJSON loads a saved fit, as [lsq.Result.UnmarshalJSON] does.
func (r *Result) UnmarshalJSON(data []byte) error {
	return wire.Replace(r, data, func() (Result, error) {
		loaded := &Result{linear: new(infer.Fit), size: noSize}
		if err := wire.Unmarshal(data, magic, loaded.code, loaded.heading); err != nil {
			return Result{}, err
		}
		return *withEstimates(*loaded), nil
	})
}

func (r *Result) heading() wire.Heading {
	return r.linear.Heading(r.family.name)
}

// code describes the saved form, for writing and for reading.
func (r *Result) code(c *wire.Codec) {
	r.codeFamily(c)
	infer.CodeNested(c, &r.linear, solvers.Pool())
	c.Int(&r.iterations, 0, math.MaxInt32)
	c.Int(&r.digest, math.MinInt32, math.MaxInt32)
	if !c.Since(2) {
		r.digest = ^r.digest // which marks it as one of version 1
	}
	c.Bool(&r.hasOffset)
	c.Bool(&r.quasi)
	c.Float(&r.count, 1<<53)
	c.Statistics(&r.weight, &r.total, &r.deviance, &r.null, &r.pearson, &r.saturated)
	if !c.Since(2) || !c.More() {
		return
	}
	r.codeSize(c)
	c.Bool(&r.firth)
	r.profile.Code(c, len(r.linear.OrNone().Coef()))
	if c.Since(3) {
		r.small.Code(c)
	}
}

// codeFamily describes the saved form of the family, which is its code.
func (r *Result) codeFamily(c *wire.Codec) {
	code := 0
	if r.family != nil {
		code = r.family.code
	}
	c.Int(&code, 0, slices.Max(slices.Collect(maps.Keys(families))))
	if !c.Reading() {
		return
	}
	r.family = families[code]
	c.Require(r.family != nil, "family")
}

// codeSize describes the saved form of the size, from which a negative binomial fit gets its own family back.
func (r *Result) codeSize(c *wire.Codec) {
	c.Statistics(&r.size)
	if !c.Reading() {
		return
	}
	family, possible := withSize(r.family, r.size)
	r.family = family
	c.Require(possible, "size")
}

// MarshalBinary returns the JSON, for encoding/gob.
func (r Result) MarshalBinary() ([]byte, error) { return r.MarshalJSON() }

// UnmarshalBinary loads what [Result.MarshalBinary] returns.
func (r *Result) UnmarshalBinary(data []byte) error { return r.UnmarshalJSON(data) }

// LogValue gives log/slog the first 20 coefficients, their standard errors, and the main statistics.
func (r *Result) LogValue() slog.Value {
	if r == nil {
		return report.Nil
	}
	if r.family == nil {
		return slog.StringValue(infer.NoFit)
	}
	return infer.Estimates(r.Estimates).LogValue(
		slog.String("family", r.family.name),
		report.Float("rows", r.count),
		slog.Int("df", r.DF()),
		report.Float("deviance", r.deviance),
		report.Float("dispersion", r.Dispersion()),
		report.Float("aic", r.AIC()),
	)
}
