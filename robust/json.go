package robust

import (
	"log/slog"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/solvers"
	"github.com/lsq/lsq/internal/wire"
)

// magic marks a saved fit as one of this package.
const magic = "lsqM"

// MarshalJSON saves the fit, as [lsq.Result.MarshalJSON] does.
func (r Result) MarshalJSON() ([]byte, error) {
	if r.fit == nil {
		return []byte("null"), nil
	}
	return wire.Marshal(magic, r.heading(), r.code)
}

// UnmarshalJSON loads a saved fit, as [lsq.Result.UnmarshalJSON] does.
func (r *Result) UnmarshalJSON(data []byte) error {
	return wire.Replace(r, data, func() (Result, error) {
		loaded := &Result{fit: new(infer.Fit), covariance: covariance{fit: new(infer.Fit)}}
		if err := wire.Unmarshal(data, magic, loaded.code, loaded.heading); err != nil {
			return Result{}, err
		}
		c := &loaded.covariance
		c.fit = c.fit.Scaled(c.scale)
		return *newResult(*loaded), nil
	})
}

func (r *Result) heading() wire.Heading {
	return r.fit.Heading("robust")
}

// code describes the saved form, for writing and for reading.
func (r *Result) code(c *wire.Codec) {
	covariance := &r.covariance
	infer.CodeNested(c, &r.fit, solvers.Pool())
	infer.CodeNested(c, &covariance.fit, solvers.Pool())
	c.Require(c.OK() && sameColumns(r.fit, covariance.fit), "columns")
	c.String(&r.method)
	c.Int(&r.iterations, 0, math.MaxInt32)
	c.Statistics(&covariance.scale.Sigma, &r.sigma, &r.loss)
	wire.List(c, &r.weights, math.MaxInt32, func(w *float64) { c.Statistics(w) })
	if c.Since(2) {
		c.Statistics(&covariance.scale.DF)
		c.String(&covariance.note)
		coefficient := func(k *int) { c.Int(k, 0, len(r.fit.OrNone().Names())-1) }
		wire.List(c, &covariance.scale.Unknown, check.MaxColumns, coefficient)
	} else if c.OK() {
		covariance.scale.DF = float64(r.DF())
	}
}

// sameColumns reports whether two fits have the same columns, and have dropped the same ones.
func sameColumns(a, b *infer.Fit) bool {
	return slices.Equal(a.Names(), b.Names()) && slices.Equal(a.Dropped(), b.Dropped())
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
	if r.fit == nil {
		return slog.StringValue(infer.NoFit)
	}
	return infer.Estimates(r.Estimates).LogValue(
		slog.String("method", r.method),
		slog.Int("df", r.DF()),
		report.Float("sigma", r.sigma),
		report.Float("loss", r.loss),
	)
}
