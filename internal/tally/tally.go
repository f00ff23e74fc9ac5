// Package tally keeps sums that outlive their rows: it merges them, lets them
// fade, and slides a window over them. A [Snapshot] hands them to the solver.
package tally

import (
	"cmp"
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
	owner owner
	sums
	pending rows.Buffer // bare rows that wait for a full block
}

// sums are those of some rows. Where rows have faded by factors f, the coefficients have the
// covariance σ²·G⁻¹·G₂·G⁻¹, for G₂ the same sums with f² in place of f. So those are kept too.
type sums struct {
	faded   model.Equations
	squared *model.Equations // nil until a row fades
}

var (
	errNil         = fmt.Errorf("%w: the accumulator is nil", check.ErrShape)
	errMixedScales = fmt.Errorf("%w: some rows have Sigmas and some do not; give them for all or for none", check.ErrDomain)
)

func (t *Tally) usable() error {
	if t == nil {
		return errNil
	}
	return t.owner.check()
}

// Add adds a bare row.
func (t *Tally) Add(row []float64, y, w float64) error {
	if t == nil || !(w > 0 && w <= math.MaxFloat64) || !t.owner.current() || !t.pending.Add(row, y, w) {
		return t.addSlowly(row, y, w)
	}
	t.owner.claim()
	if t.pending.Rows == gram.BlockRows {
		t.flush()
	}
	return nil
}

// addSlowly takes the first row, or one that is bad or has weight 0.
func (t *Tally) addSlowly(row []float64, y, w float64) error {
	if err := t.usable(); err != nil {
		return err
	}
	e := &t.faded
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
	t.owner.claim()
	t.pending = rows.NewBuffer(len(row), gram.BlockRows)
	t.pending.Add(row, y, w)
	return nil
}

func (t *Tally) flush() {
	t.addRows(&t.pending)
	t.pending.Rows = 0
}

func (s *sums) addRows(b *rows.Buffer) {
	for _, e := range [...]*model.Equations{&s.faded, s.squared} {
		if e != nil && b.Rows > 0 {
			e.SetOrigins(nil) // a bare row's powers and products are about 0
			b.AddTo(&e.Sums, 0, model.DesignForm)
		}
	}
}

// startFading gives the sums their squared twin.
func (s *sums) startFading() {
	if s.squared == nil {
		s.squared = new(model.Equations)
		s.squared.Set(&s.faded)
	}
}

// absorb adds o, which it may change. If it fails, t is as it was.
func (t *Tally) absorb(o *sums) error {
	if err := joinable(&t.faded, &o.faded); err != nil || o.faded.Sums.Count == 0 {
		return err
	}
	t.owner.claim()
	if t.squared != nil || o.squared != nil {
		t.startFading()
		o.startFading()
		merge(t.squared, o.squared)
	}
	merge(&t.faded, &o.faded)
	return nil
}

// AddDesign adds a batch.
func (t *Tally) AddDesign(d *rows.Design, y []float64, opts []option.Option) error {
	if err := t.usable(); err != nil {
		return err
	}
	batch := rows.Open(opts, option.Reading, "AddDesign")
	defer batch.Close()
	if err := batch.TakeBatch(t.faded.Model, d, y); err != nil {
		return err
	}
	e, err := batch.NormalEquations()
	if err != nil {
		return err
	}
	return t.absorb(&sums{faded: *e})
}

// Merge adds the rows that other has seen.
func (t *Tally) Merge(other *Tally) error {
	if err := cmp.Or(t.usable(), other.usable()); err != nil {
		return err
	}
	return t.absorb(other.copyTo(new(sums)))
}

// Forget multiplies the weight of every row so far.
func (t *Tally) Forget(factor float64) error {
	switch err := t.usable(); {
	case err != nil:
		return err
	case !(factor > 0 && factor <= 1):
		return fmt.Errorf("%w: the factor is %v, and must be above 0 and at most 1", check.ErrDomain, factor)
	case t.faded.Model != nil && factor < 1:
		t.owner.claim()
		t.flush()
		t.faded.Faded = true
		t.startFading()
		t.faded.Sums.Fade(factor)
		t.squared.Sums.Fade(factor)
		t.squared.Sums.Fade(factor)
	}
	return nil
}

// copyTo makes s, which is empty, the sums of all the rows, the pending ones included.
func (t *Tally) copyTo(s *sums) *sums {
	if t.faded.Model == nil {
		return s
	}
	s.faded.Set(&t.faded)
	if t.squared != nil {
		s.squared = new(model.Equations)
		s.squared.Set(t.squared)
	}
	s.addRows(&t.pending)
	return s
}

// Snapshot returns the sums as they stand, for a solve with these options.
func (t *Tally) Snapshot(opts []option.Option) *Snapshot {
	if err := t.usable(); err != nil {
		return &Snapshot{err: err}
	}
	s := newSnapshot(opts, option.Solving)
	if t.copyTo(&s.sums).faded.Model == nil {
		return s
	}
	if reference := spareLevel(&s.faded); reference != model.NoColumn {
		removeLevel(&s.faded, reference)
		if s.squared != nil {
			removeLevel(s.squared, reference)
		}
	}
	return s
}

const magic = "lsqN"

// code describes the saved form. Version 1 had no squared sums, and the faded ones bound them from above.
func (s *sums) code(c *wire.Codec) {
	s.faded.Code(c)
	c.Require(s.faded.Model == nil || s.faded.Model.Form == model.DesignForm && s.faded.Model.Effects == 0, "kind")
	if !s.faded.Faded || !c.OK() {
		return
	}
	s.startFading()
	if c.Since(2) {
		s.squared.Code(c)
		c.Require(c.Reading() && s.squared.Model != nil && s.faded.Model.SameTerms(s.squared.Model) && s.faded.KnownScale == s.squared.KnownScale, "faded sums")
	}
}

// Save returns the binary form.
func (t *Tally) Save() ([]byte, error) {
	if err := t.usable(); err != nil {
		return nil, err
	}
	return wire.Encode(magic, t.copyTo(new(sums)).code), nil
}

// Load replaces t with a saved tally.
func (t *Tally) Load(data []byte) error {
	if t == nil {
		return errNil
	}
	var s sums
	if err := wire.Decode(data, magic, s.code); err != nil {
		return err
	}
	*t = Tally{sums: s}
	t.owner.claim()
	return nil
}
