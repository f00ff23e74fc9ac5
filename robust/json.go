package robust

import (
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/derived"
	"github.com/lsq/lsq/internal/wire"
)

const magic, version = "lsqM", 1

// MarshalJSON saves the fit, as [lsq.Result.MarshalJSON] does.
func (r Result) MarshalJSON() ([]byte, error) {
	if r.fit == nil {
		return []byte("null"), nil
	}
	return wire.Marshal(magic, version, r.heading(), r.code)
}

// UnmarshalJSON loads a saved fit, as [lsq.Result.UnmarshalJSON] does.
func (r *Result) UnmarshalJSON(data []byte) error {
	loaded := &Result{fit: new(lsq.Result), unscaled: new(lsq.Result)}
	ok, err := wire.Unmarshal(data, magic, version, loaded.code, loaded.heading)
	if ok {
		*r = *loaded.estimated()
	}
	return err
}

func (r *Result) heading() wire.Heading {
	return wire.Heading{Kind: "robust", Names: r.fit.Names(), Coef: r.fit.Coef()}
}

// code describes the saved form, for writing and for reading.
func (r *Result) code(c *wire.Codec) {
	wire.Nested(c, r.fit)
	wire.Nested(c, r.unscaled)
	c.Require(derived.SameColumns(r.fit, r.unscaled), "columns")
	c.String(&r.method)
	c.Int(&r.iterations, 0, math.MaxInt32)
	c.Statistics(&r.scale, &r.sigma, &r.loss)
	wire.List(c, &r.weights, math.MaxInt32, func(w *float64) { c.Statistics(w) })
}
