package lasso

import (
	"log/slog"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/solvers"
	"github.com/lsq/lsq/internal/wire"
)

// magic marks a saved fit as one of this package.
const magic = "lsqE"

// MarshalJSON saves the fit and its path, as [lsq.Result.MarshalJSON] does.
func (r Result) MarshalJSON() ([]byte, error) {
	if r.fit == nil {
		return []byte("null"), nil
	}
	return wire.Marshal(magic, r.heading(), r.code)
}

// UnmarshalJSON loads a saved fit, as [lsq.Result.UnmarshalJSON] does.
func (r *Result) UnmarshalJSON(data []byte) error {
	return wire.Replace(r, data, func() (Result, error) {
		loaded := &Result{fit: new(infer.Fit)}
		err := wire.Unmarshal(data, magic, loaded.code, loaded.heading)
		return *loaded, err
	})
}

// MarshalBinary returns the JSON, for encoding/gob.
func (r Result) MarshalBinary() ([]byte, error) { return r.MarshalJSON() }

// UnmarshalBinary loads what [Result.MarshalBinary] returns.
func (r *Result) UnmarshalBinary(data []byte) error { return r.UnmarshalJSON(data) }

func (r *Result) heading() wire.Heading { return r.fit.Heading("lasso") }

// code describes the saved form, for writing and for reading.
func (r *Result) code(c *wire.Codec) {
	infer.CodeNested(c, &r.fit, solvers.Pool())
	if !c.OK() {
		return
	}
	coef := r.fit.Coef()
	c.Finite(&r.mix)
	c.Int(&r.folds, 0, math.MaxInt32)
	wire.Enum(c, &r.rule, given)
	wire.List(c, &r.path, math.MaxInt32, func(s *Step) {
		c.Finite(&s.Penalty)
		c.Statistics(&s.ValidationError, &s.StdErr)
		wire.Array(c, &s.Coef, len(coef), c.Finite)
		c.Require(s.Penalty >= 0, "penalty")
	})
	c.Int(&r.chosen, 0, len(r.path)-1)
	c.Require(c.OK() && r.mix >= 0 && r.mix <= 1 && slices.Equal(r.path[r.chosen].Coef, coef), "path")
}

// LogValue gives log/slog the first 20 coefficients that are not 0, the penalty and the validation error.
func (r *Result) LogValue() slog.Value {
	const most = 20
	if r == nil {
		return report.Nil
	}
	if r.fit == nil {
		return slog.StringValue(infer.NoFit)
	}
	var coef []slog.Attr
	names := r.Names()
	for k, c := range r.used().Coef {
		if c != 0 && len(coef) < most {
			coef = append(coef, report.Float(names[k], c))
		}
	}
	return slog.GroupValue(
		slog.Attr{Key: "coef", Value: slog.GroupValue(coef...)},
		slog.String("method", r.method()),
		slog.Int("n", r.N()),
		slog.Int("selected", len(r.Selected())),
		report.Float("penalty", r.Penalty()),
		report.Float("validation_error", r.ValidationError()),
	)
}
