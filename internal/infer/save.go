package infer

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/solve"
	"github.com/lsq/lsq/internal/wire"
)

// magic begins the saved form of a fit.
const magic = "lsqR"

// Heading returns the part of a saved fit that people can read: its kind, names and coefficients.
func (f *Fit) Heading(kind string) wire.Heading {
	return wire.Heading{Kind: kind, Names: f.Names(), Coef: f.Coef()}
}

// code saves or loads the fit, as the codec directs. Version 1 of the format ends after the solution.
func (f *Fit) code(c *wire.Codec) {
	f.solution.Code(c)
	if !c.Since(2) || !c.OK() {
		return
	}
	sandwiched := f.covariance.meat != nil
	c.Bool(&sandwiched)
	if sandwiched {
		wire.Array(c, &f.covariance.meat, gram.Triangle(f.solution.Y()), c.Num)
		wire.Enum(c, &f.covariance.spread.kind, Persistent)
		c.Int(&f.covariance.spread.size, 0, math.MaxInt32)
	}
	if c.Since(3) {
		f.codeDF(c)
	}
	f.codeMemory(c)
	if f.solution.Model.IsCurved() && c.More() {
		span := &f.solution.Span
		c.Finite(&span[0])
		c.Finite(&span[1])
		c.Require(span[0] <= span[1], "span")
	}
}

// codeDF saves or loads the degrees of freedom of the coefficients and of the joint tests, and the unseen part and the
// concentration of a sandwich. A fit from an earlier version has none of them, also once it has been saved again.
func (f *Fit) codeDF(c *wire.Codec) {
	v, m := &f.covariance, f.solution.Model
	present := func(has bool) bool {
		c.Bool(&has)
		return has
	}
	if present(v.df != nil) {
		c.Floats(&v.df, m.Width())
	}
	if present(v.joint != nil) {
		wire.Array(c, &v.joint, len(m.Terms)+1, func(j *jointDF) {
			c.Finite(&j.df)
			c.Float(&j.mean, 1)
		})
	}
	for _, sums := range []*[]dd.Num{&v.unseen, &v.concentration} {
		if present(*sums != nil) {
			wire.Array(c, sums, gram.Triangle(f.solution.Y()), c.Num)
		}
	}
}

// MarshalJSON saves the fit, and None as null.
func (f *Fit) MarshalJSON() ([]byte, error) {
	if f == None {
		return []byte("null"), nil
	}
	return wire.Marshal(magic, f.Heading(f.solution.Model.Form.String()), f.codeWithBounds)
}

// load decodes a saved fit of any form, which must not be null. Its standard errors will use solvers from the
// pool.
func load(data []byte, pool *solve.Pool) (*Fit, error) {
	f := new(Fit)
	f.solution.Pool = pool
	heading := func() wire.Heading { return f.Heading(f.solution.Model.Form.String()) }
	if err := wire.Unmarshal(data, magic, f.codeWithBounds, heading); err != nil {
		return nil, err
	}
	return f, nil
}

// CodeNested saves or loads a fit that lies inside another result, as the codec directs. Loading sets *f, and
// leaves it as it was on failure.
func CodeNested(c *wire.Codec, f **Fit, pool *solve.Pool) { wire.Nested(c, nested{f, pool}) }

// A nested adapts a pointer to a fit to the JSON interfaces, for CodeNested.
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
