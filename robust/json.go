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
		loaded := &Result{fit: new(infer.Fit), errors: new(infer.Fit)}
		if err := wire.Unmarshal(data, magic, loaded.code, loaded.heading); err != nil {
			return Result{}, err
		}
		return *loaded.estimated(), nil
	})
}

func (r *Result) heading() wire.Heading {
	return r.fit.Heading("robust")
}

// code describes the saved form, for writing and for reading.
func (r *Result) code(c *wire.Codec) {
	infer.CodeNested(c, &r.fit, solvers.Pool())
	infer.CodeNested(c, &r.errors, solvers.Pool())
	c.Require(c.OK() && slices.Equal(r.fit.Names(), r.errors.Names()) && slices.Equal(r.fit.Dropped(), r.errors.Dropped()), "columns")
	c.String(&r.method)
	c.Int(&r.iterations, 0, math.MaxInt32)
	c.Statistics(&r.scale, &r.sigma, &r.loss)
	wire.List(c, &r.weights, math.MaxInt32, func(w *float64) { c.Statistics(w) })
	if c.Since(2) {
		c.Statistics(&r.df)
		c.String(&r.note)
		wire.List(c, &r.unknown, check.MaxColumns, func(k *int) { c.Int(k, 0, len(r.fit.OrNone().Names())-1) })
	} else if c.OK() {
		r.df = float64(r.DF())
	}
}

// MarshalBinary returns the JSON, for encoding/gob.
func (r Result) MarshalBinary() ([]byte, error) { return r.MarshalJSON() }

// UnmarshalBinary loads that.
func (r *Result) UnmarshalBinary(data []byte) error { return r.UnmarshalJSON(data) }

// LogValue gives log/slog the first 20 coefficients, their errors, and the main statistics.
func (r *Result) LogValue() slog.Value {
	if r == nil {
		return report.Nil
	}
	if r.fit == nil {
		return slog.StringValue(infer.NoFit)
	}
	return infer.Estimates(r.Estimates).LogValue(slog.String("method", r.method), slog.Int("df", r.DF()), report.Float("sigma", r.sigma), report.Float("loss", r.loss))
}
