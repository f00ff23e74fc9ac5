// Package tally keeps sums that outlive their rows: it merges them, lets them
// fade, and slides a window over them. A [Snapshot] hands them to the solver.
package tally

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/wire"
)

// A Tally is the root package's NormalEquations, which documents its methods.
type Tally struct {
	summed  model.Equations
	pending rows.Buffer // bare rows that wait for a full block
}

var (
	errNil         = fmt.Errorf("%w: the accumulator is nil", check.ErrShape)
	errMixedScales = fmt.Errorf("%w: some rows have Sigmas and some do not; give them for all or for none", check.ErrDomain)
)

// Add adds a bare row.
func (t *Tally) Add(row []float64, y, w float64) error {
	if t == nil || !(w > 0 && w <= math.MaxFloat64) || !t.pending.Add(row, y, w) {
		return t.addSlowly(row, y, w)
	}
	if t.pending.Rows == gram.BlockRows {
		t.flush()
	}
	return nil
}

// addSlowly takes the first row, or one that is bad or has weight 0.
func (t *Tally) addSlowly(row []float64, y, w float64) error {
	if t == nil {
		return errNil
	}
	e := &t.summed
	number := int(e.Sums.Count) + t.pending.Rows
	if keep, err := rows.Keeps(option.Weights, number, w); !keep {
		return err
	}
	if err := rows.CheckRow(e.Model, row, y, number); err != nil {
		return err
	}
	if e.KnownScale {
		return errMixedScales
	}
	if e.Model == nil {
		e.Model = model.Bare(len(row))
		e.Sums.Reset(e.Model.Y())
	}
	t.pending = rows.NewBuffer(len(row), gram.BlockRows)
	t.pending.Add(row, y, w)
	return nil
}

func (t *Tally) flush() {
	addRows(&t.summed, &t.pending)
	t.pending.Rows = 0
}

func addRows(e *model.Equations, b *rows.Buffer) {
	if b.Rows > 0 {
		e.KeepPolynomials(nil) // a bare row's powers are about 0
		b.AddTo(&e.Sums, 0, model.DesignForm)
	}
}

// AddDesign adds a batch.
func (t *Tally) AddDesign(d *rows.Design, y []float64, opts []option.Option) error {
	if t == nil {
		return errNil
	}
	batch := rows.Open(opts, option.Reading, "AddDesign")
	defer batch.Close()
	if err := batch.TakeBatch(t.summed.Model, d, y); err != nil {
		return err
	}
	e, err := batch.NormalEquations()
	if err != nil {
		return err
	}
	return merge(&t.summed, e)
}

// Merge adds the rows that other has seen.
func (t *Tally) Merge(other *Tally) error {
	if t == nil || other == nil {
		return errNil
	}
	return merge(&t.summed, other.copyTo(new(model.Equations)))
}

// Forget multiplies the weight of every row so far.
func (t *Tally) Forget(factor float64) error {
	switch {
	case t == nil:
		return errNil
	case !(factor > 0 && factor <= 1):
		return fmt.Errorf("%w: the factor is %v, and must be above 0 and at most 1", check.ErrDomain, factor)
	case t.summed.Model != nil && factor < 1:
		t.flush()
		t.summed.Sums.Fade(factor)
		t.summed.Faded = true
	}
	return nil
}

// copyTo makes e, which is empty, the sums of all the rows, the pending ones included.
func (t *Tally) copyTo(e *model.Equations) *model.Equations {
	if t != nil && t.summed.Model != nil {
		e.Set(&t.summed)
		addRows(e, &t.pending)
	}
	return e
}

// Snapshot returns the sums as they stand, for a solve with these options.
func (t *Tally) Snapshot(opts []option.Option) *Snapshot {
	s := newSnapshot(opts)
	codeForOnes(t.copyTo(&s.equations))
	return s
}

const magic = "lsqN"

// Save returns the binary form.
func (t *Tally) Save() ([]byte, error) {
	if t == nil {
		return nil, errNil
	}
	return wire.Encode(magic, t.copyTo(new(model.Equations)).Code), nil
}

// Load replaces t with a saved tally.
func (t *Tally) Load(data []byte) error {
	if t == nil {
		return errNil
	}
	var e model.Equations
	if err := wire.Decode(data, magic, func(c *wire.Codec) {
		e.Code(c)
		c.Require(e.Model == nil || e.Model.Form == model.DesignForm, "kind")
	}); err != nil {
		return err
	}
	*t = Tally{summed: e}
	return nil
}
