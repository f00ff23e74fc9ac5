package rows

import (
	"fmt"
	"slices"
	"time"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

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

// TakeEveryLevel is [Sample.Take] with a column for every level of each factor, and so with no reference.
func (s *Sample) TakeEveryLevel(d *Design, y []float64) error {
	if err := s.takeDesign(d, y); err != nil {
		return err
	}
	if err := s.layOut(d.terms.WithEveryLevel()); err != nil {
		return err
	}
	s.plan(nil)
	return s.findProbes()
}

// TakeBatch reads some of a stream's rows. m is the model of the earlier ones, or nil.
func (s *Sample) TakeBatch(m *model.Model, d *Design, y []float64) error {
	if err := d.RefuseAbsorbed("a stream"); err != nil {
		return err
	}
	s.isBatch = true
	if m == nil || d.Err() != nil || m.InOrder(d.terms) {
		return s.Take(d, y)
	}
	if err := s.takeDesign(d, y); err != nil {
		return err
	}
	places, err := s.match(m, d)
	if err != nil {
		return err
	}
	if m.Terms.HasOpen() {
		if err := s.layOut(withOwnLevels(m.Terms, d, places)); err != nil {
			return err
		}
	}
	s.plan(nil)
	return s.findProbes()
}

// withOwnLevels returns a stream's terms, with each open factor as the batch d has it, since a batch finds its own
// levels. Term t of the stream is term places[t] of d.
func withOwnLevels(stream model.Terms, d *Design, places []int) model.Terms {
	terms := slices.Clone(stream)
	for t := range terms {
		if !terms[t].Open {
			continue
		}
		given := &d.terms[places[t]]
		terms[t] = model.Term{
			Kind:      model.Factor,
			Name:      terms[t].Name,
			Levels:    given.Levels,
			Codes:     given.Codes,
			Reference: given.Reference,
		}
	}
	return terms
}

// TakeObserved reads a design and its y as the columns of a finished fit.
func (s *Sample) TakeObserved(m *model.Model, d *Design, y []float64) error {
	if err := s.takeDesign(d, y); err != nil {
		return err
	}
	return s.conformToFit(m, d)
}

// TakeNew reads rows that have no y as the columns of a finished fit, for a prediction.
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
	s.inputs = append(slices.Grow(s.lineInputs[:0], len(m.Terms)), input{})
	for range m.Terms[1:] {
		s.inputs = append(s.inputs, input{x: x})
	}
	if len(s.inputs) == 1 {
		s.inputs[0].x = x // degree 0 has no use for x, but a row with a bad x is still bad
	}
	s.model = m
	s.rows = len(x)
	s.isCurve = true
	return s.takeY(y)
}

// TakeValues reads a y that has no x, for the model of its mean.
func (s *Sample) TakeValues(y []float64) error {
	s.model = model.Mean
	s.inputs = s.lineInputs[:1]
	s.rows = len(y)
	return s.takeY(y)
}

// TakeTable reads rows that have no y, as the columns of a bare model. The sums of y are then 0.
func (s *Sample) TakeTable(rows [][]float64) error {
	if len(rows) == 0 {
		return errNoData
	}
	t := &table{width: len(rows[0]), rows: rows}
	if t.width == 0 {
		return fmt.Errorf("%w: row 0 has no values", check.ErrShape)
	}
	if err := check.Columns(t.width); err != nil {
		return err
	}
	s.model = model.Bare(t.width)
	s.rows = len(rows)
	s.inputs = make([]input, t.width)
	for k := range s.inputs {
		s.inputs[k] = input{table: t, field: k}
	}
	return s.choice.CheckLengths(s.rows)
}

var errNoData = fmt.Errorf("%w: there is no data", check.ErrTooFewRows)

// TakeTimes reads the samples of a trend that has these harmonics for its seasons, or none.
func (s *Sample) TakeTimes(seasons model.Terms, t []time.Time, y []float64) error {
	s.lineInputs[1].times = t
	s.model = model.Trend(seasons)
	s.inputs = s.lineInputs[:]
	for _, term := range seasons {
		s.inputs = append(s.inputs, input{times: t, basis: harmonicColumn{term.Harmonic}})
	}
	s.rows = len(t)
	return s.takeY(y)
}

// TakeColumns reads the columns of a bare model, which are as long as y. It can be called again and again.
func (s *Sample) TakeColumns(m *model.Model, columns [][]float64, y []float64) {
	s.model = m
	s.rows = len(y)
	s.y = y
	s.derive = nil
	s.inputs = slices.Grow(s.inputs[:0], len(columns))
	for _, x := range columns {
		s.inputs = append(s.inputs, input{x: x})
	}
}

// A Derivation computes the columns and y of the rows that begin at from.
// It may be called on several goroutines at once.
type Derivation func(from int, columns [][]float64, y []float64)

// TakeDerived reads rows of a bare model that are computed a block at a time, and never stored.
func (s *Sample) TakeDerived(m *model.Model, rows int, derive Derivation) {
	s.model = m
	s.rows = rows
	s.y = nil
	s.derive = derive
	s.inputs = gram.Zeroed(s.inputs, m.Width())
}

// takeDesign checks a design and its y, and takes their data. It does not choose a model.
func (s *Sample) takeDesign(d *Design, y []float64) error {
	if err := d.check(); err != nil {
		return err
	}
	s.inputs = d.inputs
	s.rows = d.rows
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
		return errNoData
	}
	return nil
}
