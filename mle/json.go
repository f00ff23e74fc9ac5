package mle

import (
	"log/slog"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/wire"
)

// The first four bytes of each saved form.
const resultMagic, distributionMagic = "lsqL", "lsqD"

// MarshalJSON saves the fit, as [lsq.Result.MarshalJSON] does.
func (r Result) MarshalJSON() ([]byte, error) {
	if r.coef == nil {
		return []byte("null"), nil
	}
	return wire.Marshal(resultMagic, r.heading("likelihood"), r.code)
}

// UnmarshalJSON loads a saved fit, as [lsq.Result.UnmarshalJSON] does.
func (r *Result) UnmarshalJSON(data []byte) error {
	return wire.Replace(r, data, func() (Result, error) {
		loaded := new(Result)
		heading := func() wire.Heading { return loaded.heading("likelihood") }
		if err := wire.Unmarshal(data, resultMagic, loaded.code, heading); err != nil {
			return Result{}, err
		}
		loaded.publish()
		return *loaded, nil
	})
}

// heading returns the readable part of the JSON.
// It shows an infinite parameter as the largest float64, as JSON has no infinity.
func (r *Result) heading(kind string) wire.Heading {
	h := wire.Heading{Kind: kind, Names: r.names}
	for _, v := range r.coef {
		h.Coef = append(h.Coef, min(v, math.MaxFloat64))
	}
	return h
}

// code describes the saved form, for writing and for reading.
func (r *Result) code(c *wire.Codec) {
	c.Require(c.Since(2), "version")
	wire.List(c, &r.names, check.MaxColumns, c.String)
	n := len(r.names)
	c.Require(n > 0, "parameters")
	c.Floats(&r.coef, n)
	c.Floats(&r.stdErr, n)
	c.Floats(&r.covariance, n*n)
	wire.Array(c, &r.positive, n, c.Bool)
	wire.List(c, &r.held, n, func(j *int) { c.Int(j, 0, n-1) })
	c.Int(&r.rank, 0, n)
	c.Int(&r.iterations, 0, math.MaxInt32)
	wire.Word(c, &r.rows.digest)
	c.Statistics(&r.rows.count, &r.rows.weight, &r.logLik)
	r.profile.Code(c, n)
	if !c.Since(3) {
		r.legacy = true
		return
	}
	c.Statistics(&r.rows.missing)
	c.Bool(&r.kinked)
	c.Bool(&r.legacy)
	c.Bool(&r.undetermined)
	r.small.Code(c)
	bounded := r.within.lower != nil
	c.Bool(&bounded)
	if bounded {
		c.Floats(&r.within.lower, n)
		c.Floats(&r.within.upper, n)
		wire.List(c, &r.share, n, c.Bool)
		c.Require(len(r.share) == n || r.share == nil, "shares")
	}
	c.Bool(&r.aggregated)
	wire.List(c, &r.bends, n, c.Finite)
	c.Require(len(r.bends) == n || len(r.bends) == 0, "bends")
}

// MarshalJSON saves the distribution, as [lsq.Result.MarshalJSON] does.
func (d Distribution) MarshalJSON() ([]byte, error) {
	if d.theta == nil {
		return []byte("null"), nil
	}
	return wire.Marshal(distributionMagic, d.heading(d.family.String()), d.code)
}

// UnmarshalJSON loads a saved distribution, as [lsq.Result.UnmarshalJSON] does.
func (d *Distribution) UnmarshalJSON(data []byte) error {
	return wire.Replace(d, data, func() (Distribution, error) {
		loaded := new(Distribution)
		heading := func() wire.Heading { return loaded.heading(loaded.family.String()) }
		if err := wire.Unmarshal(data, distributionMagic, loaded.code, heading); err != nil {
			return Distribution{}, err
		}
		loaded.publish()
		return *loaded, nil
	})
}

// code describes the saved form of a distribution, for writing and for reading.
func (d *Distribution) code(c *wire.Codec) {
	d.Result.code(c)
	wire.Enum(c, &d.family, NegativeBinomial)
	m := d.family.model()
	c.Require(m != nil && slices.Equal(d.names, m.names) && slices.Equal(d.positive, m.positive), "family")
	if !c.OK() {
		return
	}
	n := len(d.names)
	f := &d.frame
	c.Finite(&f.centre)
	for j := range n {
		c.Finite(&f.origins[j])
		c.Finite(&f.units[j])
		c.Require(f.units[j] > 0, "units")
	}
	c.Require(m.support == wholeLine || f.centre > 0 && f.centre < m.support.hi, "centre")
	wire.Array(c, &d.theta, n, func(v *float64) { c.Float(v, maxTheta) })
	wire.Array(c, &d.thetaCovariance, n*n, c.Finite)
	c.Floats(&d.bounds.lower, n)
	c.Floats(&d.bounds.upper, n)
	if c.Since(3) {
		c.Float(&d.censored.below, 2) // a share can round to above 1
		c.Float(&d.censored.above, 2)
		c.Require(d.censored.below >= 0 && d.censored.above >= 0, "censored shares")
		if d.bends != nil {
			c.Statistics(&d.window.lo, &d.window.hi)
			c.Require(d.window.lo < d.window.hi, "window")
		}
	}
}

// MarshalBinary returns the JSON, for encoding/gob.
func (r Result) MarshalBinary() ([]byte, error) { return r.MarshalJSON() }

// UnmarshalBinary loads the JSON that MarshalBinary returns.
func (r *Result) UnmarshalBinary(data []byte) error { return r.UnmarshalJSON(data) }

// LogValue gives log/slog the first 20 parameters, their errors, and the main statistics.
func (r *Result) LogValue() slog.Value {
	if r == nil {
		return report.Nil
	}
	if r.coef == nil {
		return slog.StringValue(infer.NoFit)
	}
	return infer.Estimates(r.Estimates).LogValue(
		report.Float("rows", r.rows.count), report.Float("loglik", r.logLik), report.Float("aic", r.AIC()))
}

// MarshalBinary returns the JSON, for encoding/gob.
func (d Distribution) MarshalBinary() ([]byte, error) { return d.MarshalJSON() }

// UnmarshalBinary loads the JSON that MarshalBinary returns.
func (d *Distribution) UnmarshalBinary(data []byte) error { return d.UnmarshalJSON(data) }

// LogValue gives log/slog the family, and then the attributes of [Result.LogValue].
func (d *Distribution) LogValue() slog.Value {
	if d == nil {
		return report.Nil
	}
	if d.theta == nil {
		return slog.StringValue(infer.NoFit)
	}
	family := slog.String("family", d.family.String())
	return slog.GroupValue(append([]slog.Attr{family}, d.Result.LogValue().Group()...)...)
}
