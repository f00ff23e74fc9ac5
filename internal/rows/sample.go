// Package rows reads the caller's data: which rows count, with what weight, a
// block at a time. A [Design] is the data as the caller gave it. A [Sample] is
// the rows of one call, and its passes hand out each [Block] as the model's columns.
package rows

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
)

// A Sample is the rows of one call. Open one, give it data by one of its Take
// methods, make any number of passes, and Close it.
type Sample struct {
	choice Choice
	limits parallel.Limits

	derive Derivation

	data
	response Response

	equations model.Equations // of the last Sum
	gradient  gram.Gradient   // of the last Gradient
	few       [2]input        // the inputs of a line
}

// data is what a sample refers to.
type data struct {
	model    *model.Model
	inputs   []input // one for each of the model's terms
	rows     int
	y        []float64 // nil in a prediction
	logs     bool      // x and y are those of a curve, which may be fitted to their logarithms
	thinning int
	missing  float64       // see Missing
	batch    bool          // more rows may follow
	layout   *layout       // nil if every column is dense
	demands  model.Demands // of the solver

	absorption absorption
}

var samples = sync.Pool{New: func() any { return new(Sample) }}

// Open begins a sample that will take the rows that the choice keeps.
func Open(choice *Choice, limits parallel.Limits) *Sample {
	s := samples.Get().(*Sample)
	s.choice = *choice
	s.limits = limits
	return s
}

// Close lets go of the caller's data, and keeps the memory for another call.
func (s *Sample) Close() {
	*s = Sample{equations: model.Equations{Sums: s.equations.Sums}, gradient: s.gradient}
	samples.Put(s)
}

// Choice returns the sample's choice of rows, which is only to be read.
func (s *Sample) Choice() *Choice { return &s.choice }

// Limits returns the limits on the sample's passes.
func (s *Sample) Limits() parallel.Limits { return s.limits }

// Len returns the number of the caller's rows, whether or not they take part.
func (s *Sample) Len() int { return s.rows }

// Missing returns the number of observations that SkipMissing left out of the latest pass.
func (s *Sample) Missing() float64 { return s.missing }

// Times returns those of a trend, or nil.
func (s *Sample) Times() []time.Time { return s.few[1].times }

// Model returns the sample's columns.
func (s *Sample) Model() *model.Model { return s.model }

// Take reads a design and its y, and lays out its columns.
func (s *Sample) Take(d *Design, y []float64) error {
	if err := s.takeDesign(d, y); err != nil {
		return err
	}
	if err := s.layOutDesign(d); err != nil {
		return err
	}
	s.plan(nil)
	return s.findProbes()
}

// TakeBatch is Take for some of a stream's rows. m is the model of the earlier ones, or nil.
func (s *Sample) TakeBatch(m *model.Model, d *Design, y []float64) error {
	if err := d.RefuseAbsorbed("a stream"); err != nil {
		return err
	}
	if s.batch = true; m == nil || d.Err() != nil || m.InOrder(d.terms) {
		return s.Take(d, y)
	}
	if err := s.takeDesign(d, y); err != nil {
		return err
	}
	places, err := s.match(m, d)
	if err == nil && m.Terms.HasOpen() { // the batch has its own levels
		terms := slices.Clone(m.Terms)
		for t := range terms {
			if term, given := &terms[t], &d.terms[places[t]]; term.Open {
				*term = model.Term{Kind: model.Factor, Name: term.Name, Levels: given.Levels, Codes: given.Codes, Reference: given.Reference}
			}
		}
		err = s.layOut(terms)
	}
	if err != nil {
		return err
	}
	s.plan(nil)
	return s.findProbes()
}

// TakeObserved reads a design and its y as the columns of a finished fit.
func (s *Sample) TakeObserved(m *model.Model, d *Design, y []float64) error {
	if err := s.takeDesign(d, y); err != nil {
		return err
	}
	return s.conformToFit(m, d)
}

// TakeNew is TakeObserved for rows that have no y.
func (s *Sample) TakeNew(m *model.Model, d *Design) error {
	if err := d.check(); err != nil {
		return err
	}
	s.rows = d.Len()
	return s.conformToFit(m, d)
}

// TakeCurve reads the points of a curve of that form and degree.
func (s *Sample) TakeCurve(form model.Form, degree int, throughOrigin bool, x, y []float64) error {
	if err := check.Degree(degree); err != nil {
		return err
	}
	if throughOrigin && degree == 0 {
		return fmt.Errorf("%w: degree 0 with ThroughOrigin leaves nothing to fit", check.ErrDomain)
	}
	return s.TakePoints(model.Curve(form, degree, throughOrigin), x, y)
}

// TakePoints reads the points of a curve whose model is known.
func (s *Sample) TakePoints(m *model.Model, x, y []float64) error {
	s.inputs = append(slices.Grow(s.few[:0], len(m.Terms)), input{})
	for range m.Terms[1:] {
		s.inputs = append(s.inputs, input{x: x})
	}
	if len(s.inputs) == 1 {
		s.inputs[0].x = x // degree 0 has no use for x, but a row with a bad x is still bad
	}
	s.model, s.rows, s.logs = m, len(x), true
	return s.takeY(y)
}

// TakeValues reads a y that has no x, for the model of its mean.
func (s *Sample) TakeValues(y []float64) error {
	s.model, s.inputs, s.rows = model.Mean, s.few[:1], len(y)
	return s.takeY(y)
}

// TakeTimes reads the samples of a trend.
func (s *Sample) TakeTimes(t []time.Time, y []float64) error {
	s.few[1].times = t
	s.model, s.inputs, s.rows = model.Curve(model.TrendForm, 1, false), s.few[:], len(t)
	return s.takeY(y)
}

// TakeColumns reads the columns of a bare model, which are as long as y. It can be called again and again.
func (s *Sample) TakeColumns(m *model.Model, columns [][]float64, y []float64) {
	s.model, s.inputs, s.rows, s.y, s.derive = m, slices.Grow(s.inputs[:0], len(columns)), len(y), y, nil
	for _, x := range columns {
		s.inputs = append(s.inputs, input{x: x})
	}
}

// A Derivation computes the columns and y of the rows that begin at from. It may be called on several goroutines at once.
type Derivation func(from int, columns [][]float64, y []float64)

// TakeDerived is TakeColumns for rows that are computed a block at a time, and never stored.
func (s *Sample) TakeDerived(m *model.Model, rows int, derive Derivation) {
	s.model, s.inputs, s.rows, s.y, s.derive = m, gram.Zeroed(s.inputs, m.Width()), rows, nil, derive
}

func (s *Sample) takeDesign(d *Design, y []float64) error {
	if err := d.check(); err != nil {
		return err
	}
	s.inputs, s.rows = d.inputs, d.rows
	if !d.sized {
		s.rows = len(y)
	}
	return s.takeY(y)
}

// takeY checks that y and the choice's lists have one value for each row.
func (s *Sample) takeY(y []float64) error {
	s.y = y
	if err := check.Length("y", len(y), s.rows); err != nil {
		return err
	}
	if err := s.choice.CheckLengths(s.rows); err != nil {
		return err
	}
	if s.rows == 0 {
		return fmt.Errorf("%w: there is no data", check.ErrTooFewRows)
	}
	return nil
}

// conform makes s read a new design as the columns of m, with m's factor levels.
func (s *Sample) conform(m *model.Model, d *Design) error {
	if m.InOrder(d.terms) {
		s.inputs = d.inputs
		if err := s.layOutDesign(d); err != nil {
			return err
		}
		if got, want := s.model.Width(), m.Width(); got != want {
			return fmt.Errorf("%w: the design has %d columns, and the fit has %d", check.ErrShape, got, want)
		}
		return nil
	}
	_, err := s.match(m, d)
	return err
}

// match is conform for terms that are matched by name. It returns their places in d.
func (s *Sample) match(m *model.Model, d *Design) ([]int, error) {
	places, err := m.Match(d.terms)
	if err != nil {
		return nil, err
	}
	s.model, s.inputs = m, make([]input, len(places))
	for t, k := range places {
		if k < 0 {
			continue
		}
		s.inputs[t] = d.inputs[k].through(m.Terms[t].Spline)
		if err := s.inputs[t].checkProbes(m.Terms, t, s.limits.Watch); err != nil {
			return nil, err
		}
	}
	return places, nil
}

// conformToFit also requires the powers that the fit summed together to be of one x again.
func (s *Sample) conformToFit(m *model.Model, d *Design) error {
	if err := s.conform(m, d); err != nil {
		return err
	}
	t, err := s.unpaired(s.model.Origins)
	if err != nil {
		return err
	}
	if t >= 0 {
		return fmt.Errorf("%w: %q and %q had the same x in the fit; give them the same values here too",
			check.ErrShape, m.Terms.Name(m.Origins.Variables[t]), m.Terms.Name(t))
	}
	return nil
}

// Columns returns the model by which Block.Expand gives the working columns of the fit's model m.
func (s *Sample) Columns(m *model.Model) *model.Model {
	if m.Origins != nil {
		return m
	}
	return s.model
}
