package nonlinear

import (
	"fmt"
	"log/slog"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/solvers"
	"github.com/lsq/lsq/internal/wire"
)

const magic = "lsqC"

// MarshalJSON saves a curve that found its own start, as [lsq.Result.MarshalJSON] does. Any other fit holds the caller's function, and gives [lsq.ErrFormat].
func (r Result) MarshalJSON() ([]byte, error) {
	switch {
	case r.stop == 0:
		return []byte("null"), nil
	case r.family == nil:
		return nil, fmt.Errorf("%w: this fit holds the caller's function, and cannot be saved; save its Estimates", lsq.ErrFormat)
	}
	return wire.Marshal(magic, r.heading(), r.code)
}

// UnmarshalJSON loads a saved curve, as [lsq.Result.UnmarshalJSON] does.
func (r *Result) UnmarshalJSON(data []byte) error {
	return wire.Replace(r, data, func() (Result, error) {
		loaded := new(Result)
		heading := func() wire.Heading { return loaded.restore().heading() }
		if err := wire.Unmarshal(data, magic, loaded.code, heading); err != nil {
			return Result{}, err
		}
		return *loaded, nil
	})
}

func (r *Result) heading() wire.Heading {
	return wire.Heading{Kind: "nonlinear " + r.family.name, Names: r.family.names, Coef: r.Coef()}
}

// code describes the saved form, for writing and for reading.
func (r *Result) code(c *wire.Codec) {
	kind, stop := slices.Index(families, r.family), int(r.stop)
	c.Require(c.Since(2), "version")
	c.Int(&kind, 0, len(families)-1)
	c.Int(&stop, int(Converged), int(Cancelled))
	r.family, r.stop = families[kind], Stop(stop)
	n := len(r.family.names)
	parameter := func(j *int) { c.Int(j, 0, n-1) }
	c.Count(&r.iterations)
	c.Finite(&r.anchor)
	wire.Array(c, &r.b, n, c.Finite)
	wire.List(c, &r.atBound, n, parameter)
	c.String(&r.note)
	r.score.Code(c)
	c.Statistics(&r.mean, &r.variation, &r.logWeight, &r.sigma, &r.scale)
	c.Bool(&r.robust)
	c.Bool(&r.skipsMissing)
	if c.Since(3) {
		c.Statistics(&r.missing)
	}
	c.Finite(&r.span[0])
	c.Finite(&r.span[1])
	r.profile.Code(c, n)
	hasErrors := r.errors != nil
	if c.Bool(&hasErrors); !hasErrors {
		return
	}
	if c.Reading() {
		r.errors = new(infer.Fit)
	}
	infer.CodeNested(c, &r.errors, solvers.Pool())
	wire.List(c, &r.moving, n, parameter)
	wire.List(c, &r.unknown, n, func(k *int) { c.Int(k, 0, len(r.moving)-1) })
	for _, list := range []*[]float64{&r.lower, &r.upper, &r.steps} {
		c.Floats(list, n)
	}
	c.Require(c.Reading() && r.errors.Solution().Model.Terms.Unnamed() && len(r.errors.Coef()) == len(r.moving), "columns")
}

// restore completes a result that has been read, and returns it.
func (r *Result) restore() *Result {
	if r.errors != nil {
		r.scaleErrors(r.errors, r.scale)
	}
	r.estimate(r.family.names)
	r.family.present(r, r.anchor)
	return r
}

// MarshalBinary returns the JSON, for encoding/gob.
func (r Result) MarshalBinary() ([]byte, error) { return r.MarshalJSON() }

// UnmarshalBinary loads that.
func (r *Result) UnmarshalBinary(data []byte) error { return r.UnmarshalJSON(data) }

// LogValue gives log/slog the first 20 parameters, their errors, and the main statistics.
func (r *Result) LogValue() slog.Value {
	if r == nil {
		return report.Nil
	}
	if r.stop == 0 {
		return slog.StringValue(infer.NoFit)
	}
	statistics := []slog.Attr{report.Float("rows", r.score.Count), slog.Int("df", r.DF()), report.Float("sigma", r.sigma), report.Float("r2", r.R2()), slog.String("stop", r.stop.String())}
	if r.origin != 0 {
		statistics = append(statistics, report.Float("origin", r.origin))
	}
	return infer.Estimates(r.Estimates).LogValue(statistics...)
}
