package infer

import (
	"math"

	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/solve"
	"github.com/lsq/lsq/internal/wire"
)

const magic = "lsqR"

// Heading returns the readable part of a saved fit of that kind.
func (f *Fit) Heading(kind string) wire.Heading {
	return wire.Heading{Kind: kind, Names: f.Names(), Coef: f.Coef()}
}

func (f *Fit) code(c *wire.Codec) {
	f.solution.Code(c)
	if !c.Since(2) || !c.OK() {
		return
	}
	sandwiched := f.covariance.meat != nil
	c.Bool(&sandwiched)
	if sandwiched {
		wire.Array(c, &f.covariance.meat, gram.Triangle(f.solution.Y()), c.Num)
		wire.Enum(c, &f.covariance.spread.kind, Autocorrelated)
		c.Int(&f.covariance.spread.size, 0, math.MaxInt32)
	}
	if span := &f.solution.Span; f.solution.Model.Bends() && c.More() {
		c.Finite(&span[0])
		c.Finite(&span[1])
		c.Require(span[0] <= span[1], "span")
	}
}

// MarshalJSON saves the fit, and None as null.
func (f *Fit) MarshalJSON() ([]byte, error) {
	if f == None {
		return []byte("null"), nil
	}
	return wire.Marshal(magic, f.Heading(f.solution.Model.Form.String()), f.code)
}

// load returns a saved fit of any form, which must not be null. Its standard errors will use solvers from the pool.
func load(data []byte, pool *solve.Pool) (*Fit, error) {
	f := new(Fit)
	f.solution.Pool = pool
	heading := func() wire.Heading { return f.Heading(f.solution.Model.Form.String()) }
	if err := wire.Unmarshal(data, magic, f.code, heading); err != nil {
		return nil, err
	}
	return f, nil
}

// CodeNested describes a fit that is saved inside another result. In reading it sets *f, which stays as it is if that fails.
func CodeNested(c *wire.Codec, f **Fit, pool *solve.Pool) { wire.Nested(c, nested{f, pool}) }

type nested struct {
	fit  **Fit
	pool *solve.Pool
}

func (n nested) MarshalJSON() ([]byte, error) { return (*n.fit).MarshalJSON() }

func (n nested) UnmarshalJSON(data []byte) error {
	f, err := load(data, n.pool)
	if err == nil {
		*n.fit = f
	}
	return err
}
