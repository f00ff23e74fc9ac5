package glm

import (
	"log/slog"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/solvers"
	"github.com/lsq/lsq/internal/wire"
)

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
		loaded := &Result{linear: new(infer.Fit)}
		if err := wire.Unmarshal(data, magic, loaded.code, loaded.heading); err != nil {
			return Result{}, err
		}
		return *loaded.estimated(), nil
	})
}

func (r *Result) heading() wire.Heading {
	return r.linear.Heading(r.family.name())
}

// code describes the saved form, for writing and for reading.
func (r *Result) code(c *wire.Codec) {
	families := []family{poisson{}, logistic{}, gamma{}}
	kind := max(0, slices.Index(families, r.family)) // a negative binomial is Poisson with a size
	if c.Int(&kind, 0, len(families)-1); r.family == nil {
		r.family = families[kind]
	}
	infer.CodeNested(c, &r.linear, solvers.Pool())
	c.Int(&r.iterations, 0, math.MaxInt32)
	c.Int(&r.digest, math.MinInt32, math.MaxInt32)
	if !c.Since(2) {
		r.digest = ^r.digest
	}
	c.Bool(&r.hasOffset)
	c.Bool(&r.quasi)
	c.Float(&r.count, 1<<53)
	c.Statistics(&r.weight, &r.total, &r.deviance, &r.null, &r.pearson, &r.perfect)
	if !c.Since(2) || !c.More() {
		return
	}
	size := r.Size()
	c.Statistics(&size)
	if c.Require(math.IsNaN(size) || size > 0 && kind == 0, "size"); c.Reading() {
		if r.sized = size > 0; dd.Finite(size) {
			r.family = negativeBinomial{size: size}
		}
	}
	c.Bool(&r.firth)
	r.profile.Code(c, len(r.linear.OrNone().Coef()))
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
	if r.family == nil {
		return slog.StringValue(infer.NoFit)
	}
	return infer.Estimates(r.Estimates).LogValue(slog.String("family", r.family.name()), report.Float("rows", r.count), slog.Int("df", r.DF()),
		report.Float("deviance", r.deviance), report.Float("dispersion", r.Dispersion()), report.Float("aic", r.AIC()))
}
