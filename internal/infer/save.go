package infer

import (
	"math"
	"sync/atomic"

	"github.com/lsq/lsq/internal/gram"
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
	sandwiched := f.meat != nil
	c.Bool(&sandwiched)
	if sandwiched {
		wire.Array(c, &f.meat, gram.Triangle(f.solution.Y()), c.Num)
		wire.Enum(c, &f.spread.kind, autocorrelated)
		c.Int(&f.spread.size, 0, math.MaxInt32)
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

// UnmarshalJSON replaces f with a saved fit of any form, which must not be null.
func (f *Fit) UnmarshalJSON(data []byte) error {
	*f = Fit{lazy: new(atomic.Pointer[uncertainty])}
	return wire.Unmarshal(data, magic, f.code, func() wire.Heading { return f.Heading(f.solution.Model.Form.String()) })
}
