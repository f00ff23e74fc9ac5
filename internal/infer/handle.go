package infer

import (
	"math"
	"sync/atomic"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/solve"
)

// A Handle is what a public result holds: a fit, or a line that becomes one when more than its coefficients are asked for.
type Handle struct {
	fit  *Fit
	line *Line
}

// A Line is a fit in little memory, since allocating is most of the cost of a short one.
type Line struct {
	expanded atomic.Pointer[Fit]
	solve.Line
	Form         model.Form
	SkipsMissing bool
}

// Handle returns one for l.
func (l *Line) Handle() Handle { return Handle{line: l} }

// Handle returns one for f, in f's own memory.
func (f *Fit) Handle() *Handle {
	f.handle.fit = f
	return &f.handle
}

// Fit returns the fit, or None if h is nil or zero.
func (h *Handle) Fit() *Fit {
	switch {
	case h == nil:
		return None
	case h.line == nil:
		return h.fit.OrNone()
	}
	f := h.line.expanded.Load()
	if f == nil {
		store := new(Store)
		x := store.Solution()
		x.Model, x.SkipsMissing, f = model.Curve(h.line.Form, 1, false), h.line.SkipsMissing, &store.Fit
		h.line.Expand(x)
		h.line.expanded.Store(f)
	}
	return f
}

// Coef returns a copy of the coefficients.
func (h *Handle) Coef() []float64 {
	if h != nil && h.line != nil {
		return []float64{h.line.Intercept, h.line.Gamma[1].Hi}
	}
	return h.Fit().Coef()
}

// CoefOf returns the coefficient of column j.
func (h *Handle) CoefOf(j int) float64 {
	if h != nil && h.line != nil {
		return [...]float64{gram.LineIntercept: h.line.Intercept, gram.LineX: h.line.Gamma[1].Hi}[j]
	}
	if f := h.Fit(); f != None {
		return f.solution.Coef[j]
	}
	return math.NaN()
}

// Load is Fit.Load.
func (h *Handle) Load(data []byte, form ...model.Form) error {
	if h == nil {
		return check.ErrNoFit
	}
	f := new(Fit)
	err := f.Load(data, form...)
	if f.OrNone() != None {
		*h = Handle{fit: f}
	}
	return err
}
