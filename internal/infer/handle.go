package infer

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/solve"
	"github.com/lsq/lsq/internal/wire"
)

// A Handle is what a public result holds. It refers to a fit, or to a [Quick], which becomes a fit when more
// than its coefficients and values are asked for.
type Handle struct {
	fit   *Fit
	quick *Quick
}

// A Quick is a fitted line or parabola in far less memory than a [Fit], since allocating is most of the cost of a
// short fit. Its pointers come first, so that the garbage collector reads no further.
type Quick struct {
	expanded     atomic.Pointer[Fit]
	samples      []float64 // see [Handle.KeepSamples]
	Form         model.Form
	SkipsMissing bool
	Weighted     bool
	Solution     solve.Quick
}

// Handle returns a handle that refers to q.
func (q *Quick) Handle() Handle { return Handle{quick: q} }

// KeepSamples gives the line of a new trend what it needs to judge its noise: each time less ShiftX, and then each y.
func (h *Handle) KeepSamples(samples []float64) { h.quick.samples = samples }

// Handle returns a handle that refers to f, which must have come from [New] or from another fit's method.
// It lies in f's own memory, to save an allocation.
func (f *Fit) Handle() *Handle { return &f.handle }

// Fit returns the fit that h refers to, or [None] if h is nil or zero. A [Quick] has no room to remember a pool
// of solvers, so the caller passes the pool that its fit will use.
func (h *Handle) Fit(pool *solve.Pool) *Fit { return h.Values(pool).judged() }

// Values is [Handle.Fit] for a caller that needs only fitted values. It spares a trend the judging of its noise.
func (h *Handle) Values(pool *solve.Pool) *Fit {
	switch {
	case h == nil:
		return None
	case h.quick == nil:
		return h.fit.OrNone()
	}
	q := h.quick
	f := q.expanded.Load()
	if f == nil {
		store := new(Store)
		x := store.emptySolution()
		x.SkipsMissing = q.SkipsMissing
		x.Weighted = q.Weighted
		x.Pool = pool
		q.Solution.Expand(x, q.Form)
		f = &store.fit
		if n := len(q.samples) / 2; n > 0 {
			f.record = &record{cells: cellsOf(q.Solution.Sums.ShiftX, q.samples[:n], q.samples[n:])}
		}
		q.expanded.Store(f)
	}
	return f
}

// Coef returns a copy of the coefficients. It is short enough to be inlined, so that the copy can stay on the
// caller's stack.
func (h *Handle) Coef() []float64 {
	var own []float64
	switch {
	case h == nil || *h == Handle{}:
		return nil
	case h.quick != nil:
		own = h.quick.Solution.Coef[:h.quick.Solution.Sums.Columns()]
	default:
		own = h.fit.solution.Coef[1:]
	}
	c := make([]float64, len(own))
	copy(c, own)
	return c
}

// CoefOf returns the coefficient of column j, counting from 1, or NaN if h is nil or zero.
func (h *Handle) CoefOf(j int) float64 {
	switch {
	case h == nil || *h == Handle{}:
		return math.NaN()
	case h.quick != nil:
		return h.quick.Solution.Coef[j-1]
	}
	return h.fit.solution.Coef[j]
}

// Load replaces h with a saved fit. If a form is given, the saved fit must have that form.
func (h *Handle) Load(data []byte, pool *solve.Pool, form ...model.Form) error {
	return wire.Replace(h, data, func() (Handle, error) {
		f, err := load(data, pool)
		if err != nil {
			return Handle{}, err
		}
		if saved := f.solution.Model.Form; form != nil && !slices.Contains(form, saved) {
			return Handle{}, fmt.Errorf("%w: the saved fit is of kind %q, not %q", check.ErrFormat, saved, form[0])
		}
		return Handle{fit: f}, nil
	})
}
