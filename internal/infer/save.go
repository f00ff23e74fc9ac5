package infer

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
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

// UnmarshalJSON loads a fit of any form.
func (f *Fit) UnmarshalJSON(data []byte) error { return f.Load(data) }

// Load replaces f with a saved fit, which must have the given form, if there is one.
func (f *Fit) Load(data []byte, form ...model.Form) error {
	if f == nil {
		return check.ErrNoFit
	}
	loaded := Fit{lazy: new(atomic.Pointer[uncertainty])}
	heading := func() wire.Heading { return loaded.Heading(loaded.solution.Model.Form.String()) }
	if ok, err := wire.Unmarshal(data, magic, loaded.code, heading); !ok {
		return err
	}
	if saved := loaded.solution.Model.Form; form != nil && !slices.Contains(form, saved) {
		return fmt.Errorf("%w: the saved fit is of kind %q, not %q", check.ErrFormat, saved, form[0])
	}
	*f = loaded
	return nil
}
