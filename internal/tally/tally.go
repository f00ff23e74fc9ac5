// Package tally keeps sums that outlive their rows: it merges them, lets them
// fade, and slides a window over them. A [Snapshot] hands them to the solver.
package tally

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/wire"
)

// A Tally is the root package's NormalEquations, which documents its methods.
type Tally struct {
	owner owner
	sums
	pending   rows.Pending
	takesBare bool // the pending rows are by column, and the model is closed
}

// sums are those of some rows. Where rows have faded by factors f, the coefficients have the
// covariance σ²·G⁻¹·G₂·G⁻¹, for G₂ the same sums with f² in place of f. So those are kept too.
type sums struct {
	faded   model.Equations
	squared *model.Equations // nil until a row fades
	beyond  map[int]float64  // see rows.Sample.BeyondKnots; these fade too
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
	if t == nil || !(w > 0 && w <= math.MaxFloat64) || !t.owner.current() || !t.takesBare || t.pending.Rows == t.pending.Room || !t.pending.Add(row, y, w) {
		return t.addSlowly(row, y, w)
	}
	t.owner.claim()
	return nil
}

// addSlowly takes a row that has no room yet, or is bad, or has weight 0.
func (t *Tally) addSlowly(row []float64, y, w float64) error {
	if err := t.usable(); err != nil {
		return err
	}
	e := &t.faded
	number := int(e.Sums.Count) + t.pending.Rows
	if err := rows.ByWeights.Check(number, w); err != nil || w == 0 {
		return err
	}
	m, err := t.model()
	if err == nil && m != nil {
		m, err = m.Closed()
	}
	if err != nil {
		return err
	}
	if err := rows.CheckRow(m, row, y, number); err != nil {
		return err
	}
	if e.KnownScale {
		return errMixedScales
	}

	if err := t.beginChange(); err != nil {
		return err
	}
	if m == nil {
		e.Model = model.Bare(len(row))
		e.Sums.Reset(e.Model.Y())
	} else if err := t.close(); err != nil {
		return err
	}
	if err := t.makeRoom(1, false); err != nil {
		return err
	}
	t.pending.Add(row, y, w)
	return nil
}

// room is how many rows may wait. A stream may be one of millions, so it has little until it has shown itself to be a busy one.
// Rows by term cost more to sum, and a pass over the sums of many levels must be shared among many.
func (t *Tally) room(byTerm bool) int {
	const busy = 1 << 14
	m := t.faded.Model
	room := min(max(16, 4*m.Width()), gram.BlockRows)
	if t.faded.Sums.Count >= busy {
		room = gram.BlockRows
	}
	if byTerm {
		room = max(room, 64, gram.Triangle(m.Y())/(4*len(m.Terms)))
	}
	return room
}

func (t *Tally) hasRoom(count int, byTerm bool) bool {
	return t.pending.ByTerm == byTerm && t.pending.Rows+count <= t.pending.Room
}

// makeRoom prepares for that many more pending rows, which are no more than there can be.
func (t *Tally) makeRoom(count int, byTerm bool) error {
	if t.hasRoom(count, byTerm) {
		return nil
	}
	if err := t.flush(); err != nil {
		return err
	}
	if p, room := &t.pending, t.room(byTerm); p.ByTerm != byTerm || room > p.Room {
		*p, t.takesBare = rows.NewPending(t.faded.Model, byTerm, room), !byTerm
	}
	return nil
}

func (t *Tally) flush() error {
	if t.pending.Rows == 0 {
		return nil
	}
	t.owner.claim()
	err := t.addRows(&t.pending)
	if err == nil {
		t.pending.Rows = 0
	}
	return err
}

// addRows leaves p as it is.
func (s *sums) addRows(p *rows.Pending) error {
	if p.Rows > 0 && p.ByTerm {
		batch := rows.Open(&rows.Choice{}, parallel.Limits{})
		defer batch.Close()
		if err := batch.TakePending(s.faded.Model, p); err != nil {
			return err
		}
		summed, err := sumBatch(batch)
		if err != nil {
			return err
		}
		return s.merge(&summed)
	}
	for _, e := range [...]*model.Equations{&s.faded, s.squared} {
		if b := p.Buffer; e != nil && b.Rows > 0 {
			e.SetOrigins(nil) // a bare row's powers and products are about 0
			b.AddTo(&e.Sums, model.DesignForm)
		}
	}
	return nil
}

// sumBatch returns the sums of a sample, which last until it is closed.
func sumBatch(batch *rows.Sample) (sums, error) {
	e, err := batch.NormalEquations(model.Demands{})
	if err != nil {
		return sums{}, err
	}
	beyond, err := batch.BeyondKnots()
	return sums{faded: *e, beyond: beyond}, err
}

// startFading gives the sums their squared twin.
func (s *sums) startFading() {
	if s.squared == nil {
		s.squared = new(model.Equations)
		s.squared.Set(&s.faded)
	}
}

// merge adds o, which it may change. If it fails, s is as it was.
func (s *sums) merge(o *sums) error {
	missing := s.faded.Missing + o.faded.Missing
	if o.faded.Sums.Count > 0 {
		joint, err := join(&s.faded, &o.faded)
		if err != nil {
			return err
		}
		if s.squared != nil || o.squared != nil {
			s.startFading()
			o.startFading()
			merge(s.squared, o.squared, joint)
		}
		merge(&s.faded, &o.faded, joint)
	}
	s.faded.Missing = missing
	for t, count := range o.beyond {
		if s.beyond == nil {
			s.beyond = map[int]float64{}
		}
		s.beyond[t] += count
	}
	return nil
}

// Merge adds the rows that other has seen.
func (t *Tally) Merge(other *Tally) error {
	if err := cmp.Or(t.usable(), other.usable()); err != nil {
		return err
	}
	o := newSnapshot()
	defer o.Close()
	if err := other.copyTo(&o.sums); err != nil || o.faded.Model == nil && o.faded.Missing == 0 {
		return err
	}
	return t.add(&o.sums)
}

// Forget multiplies the weight of every row so far.
func (t *Tally) Forget(factor float64) error {
	switch err := t.usable(); {
	case err != nil:
		return err
	case !(factor > 0 && factor <= 1):
		return fmt.Errorf("%w: the factor is %v, and must be above 0 and at most 1", check.ErrDomain, factor)
	case t.faded.Model == nil || factor == 1:
		return nil
	}
	if err := t.flush(); err != nil {
		return err
	}
	t.owner.claim()
	t.faded.Faded = true
	t.startFading()
	t.faded.Sums.Fade(factor)
	t.squared.Sums.Fade(factor)
	t.squared.Sums.Fade(factor)
	for k := range t.beyond {
		t.beyond[k] *= factor
	}
	return nil
}

// copyTo makes s, which is empty, the sums of all the rows, the pending ones included.
func (t *Tally) copyTo(s *sums) error {
	s.faded.Set(&t.faded)
	s.beyond = maps.Clone(t.beyond)
	if t.squared != nil {
		s.squared = new(model.Equations)
		s.squared.Set(t.squared)
	}
	return s.addRows(&t.pending)
}

// Snapshot returns the sums as they stand, coded as a fit of all the rows would be.
func (t *Tally) Snapshot() (*Snapshot, error) {
	if err := t.usable(); err != nil {
		return nil, err
	}
	s := newSnapshot()
	if t.faded.Model == nil {
		return s, nil
	}
	err := t.copyTo(&s.sums)
	if err == nil {
		err = s.close()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.codeForOnes()
	return s, nil
}

// LogValue gives the observations so far, and the columns.
func (t *Tally) LogValue() slog.Value {
	if t == nil {
		return report.Nil
	}
	s, err := t.Snapshot()
	if err != nil {
		return slog.StringValue(err.Error())
	}
	defer s.Close()
	if s.faded.Model == nil {
		return slog.GroupValue(slog.Float64("rows", 0))
	}
	return slog.GroupValue(slog.Float64("rows", s.faded.Sums.Count), slog.Int("columns", s.faded.Model.Width()))
}

const magic = "lsqN"

// code describes the saved form. Version 1 had no squared sums, and the faded ones bound them from above.
func (s *sums) code(c *wire.Codec) {
	s.faded.Code(c)
	c.Require(s.faded.Model == nil || s.faded.Model.Form == model.DesignForm && s.faded.Model.Effects == 0, "kind")
	if c.Reading() && !c.Since(2) && s.faded.Model != nil {
		s.faded.OpenFactors()
	}
	if c.Since(3) && c.OK() && s.faded.Model != nil {
		s.codeBeyond(c)
	}
	if !s.faded.Faded || !c.OK() {
		return
	}
	s.startFading()
	if c.Since(2) {
		s.squared.Code(c)
		c.Require(c.Reading() && s.squared.Model != nil && s.faded.Model.SameTerms(s.squared.Model) && s.faded.KnownScale == s.squared.KnownScale, "faded sums")
	}
}

// codeBeyond describes the count for each spline.
func (s *sums) codeBeyond(c *wire.Codec) {
	if c.Reading() {
		s.beyond = map[int]float64{}
	}
	for t, term := range s.faded.Model.Terms {
		if term.Spline == nil || term.Spline.Index > 0 {
			continue
		}
		count := s.beyond[t]
		c.Float(&count, check.MaxCount)
		if c.Reading() {
			s.beyond[t] = count
		}
	}
}

// Save returns the binary form.
func (t *Tally) Save() ([]byte, error) {
	if err := t.usable(); err != nil {
		return nil, err
	}
	s := newSnapshot()
	defer s.Close()
	if err := t.copyTo(&s.sums); err != nil {
		return nil, err
	}
	return wire.Encode(magic, s.code), nil
}

// Load replaces t with a saved tally.
func (t *Tally) Load(data []byte) error {
	return load(t, data, magic, func(t *Tally, c *wire.Codec) { t.code(c); t.owner.claim() })
}

// load replaces a stream with a saved one, or leaves it as it is.
func load[T Tally | Window | Series](stream *T, data []byte, magic string, code func(*T, *wire.Codec)) error {
	if stream == nil {
		return errNil
	}
	var loaded T
	err := wire.Decode(data, magic, func(c *wire.Codec) { code(&loaded, c) })
	if err == nil {
		*stream = loaded
	}
	return err
}
