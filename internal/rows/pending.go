package rows

import (
	"math"
	"slices"
	"strings"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/model"
)

// Pending holds a stream's latest rows, until there are enough to repay a pass. If the model has only constants and
// plain numbers, a field of the buffer is one of its columns. Otherwise the rows are held by term, as the caller gave
// them, and are expanded when they are summed.
type Pending struct {
	Buffer
	ByTerm    bool
	labels    [][]string // by term
	newLabels int        // how many of the labels are no level yet, at most
}

// NewPending returns room for that many rows of m, but none for weights: see [Pending.AllowWeight].
func NewPending(m *model.Model, byTerm bool, rows int) Pending {
	if !byTerm {
		return Pending{Buffer: newBuffer(m.Width(), m.Width()+1, rows)}
	}
	terms := len(m.Terms)
	p := Pending{Buffer: newBuffer(terms, terms+1, rows), ByTerm: true, labels: make([][]string, terms)}
	for t := range m.Terms {
		if m.Terms[t].Kind == model.Factor {
			p.labels[t] = make([]string, rows)
		}
	}
	return p
}

// AllowWeight makes room for a row of weight w, and must come before that row is added.
// A stream may be one of millions, so it has no field of weights until it needs one.
func (p *Pending) AllowWeight(w float64) {
	if w != 1 && len(p.values) == (p.Width+1)*p.stride {
		p.values = slices.Concat(p.values, slices.Repeat([]float64{1}, p.stride))
	}
}

// Repeats reports whether d has the terms of m, in their order, and y has its rows.
// It also says whether pending rows would be held by term.
func (d *Design) Repeats(m *model.Model, y []float64) (repeats, byTerm bool) {
	if d == nil || len(d.terms) != len(m.Terms) || len(y) != d.Len() || d.check() != nil {
		return false, false
	}
	for t := range d.terms {
		given, known := &d.terms[t], &m.Terms[t]
		if !repeatsTerm(given, known) {
			return false, false
		}
		plain := given.Kind == model.Constant || given.Power == 1 && known.Spline == nil
		byTerm = byTerm || !plain
	}
	return true, byTerm
}

// repeatsTerm reports whether a design's term is one that a stream knows, and says nothing new of its knots or levels.
func repeatsTerm(given, known *model.Term) bool {
	if !given.Alike(known) || !given.Spline.Admits(known.Spline) {
		return false
	}
	newReference := given.Reference != "" && given.Reference != known.Reference
	return !known.Open || given.Levels == nil && !newReference
}

// AddDesign stores the kept rows of a design that Repeats m, or for nil all of them. There must be room.
// It declines, and stores nothing, unless they are sure to be summed without an error.
func (p *Pending) AddDesign(
	m *model.Model, d *Design, y []float64, kept []int, choice *Choice, watch check.Watch,
) bool {
	if choice.CheckLengths(len(y)) != nil {
		return false
	}
	for t := range m.Terms {
		if d.inputs[t].checkProbes(m.Terms, t, watch) != nil {
			return false
		}
	}
	if p.Rows == 0 {
		p.newLabels = 0
	}
	count := len(y)
	if kept != nil {
		count = len(kept)
	}
	before := p.Buffer
	for k := range count {
		i := k
		if kept != nil {
			i = kept[k]
		}
		if !p.addRow(m, d, i, y[i], choice.Weight(i)) {
			p.Buffer = before
			return false
		}
	}
	return true
}

// addRow stores row i of the design, unless it could cause an error or has something to teach the model.
func (p *Pending) addRow(m *model.Model, d *Design, i int, y, w float64) bool {
	const largest = 1e150 // so that no centre or product overflows
	if !(w > 0 && w <= math.MaxFloat64) {
		return false
	}
	var few [16]float64
	row := append(few[:0], make([]float64, len(d.terms))...)
	for t := range row {
		term, in := &m.Terms[t], &d.inputs[t]
		if term.Source == model.Computed && term.Probes.Wants(in.x[i]) {
			return false
		}
		var ok bool
		switch term.Kind {
		case model.Number:
			row[t] = in.at(i)
			ok = math.Abs(row[t]) < largest && (term.Spline == nil || math.Abs(term.Spline.At(row[t])) < largest)
		case model.Factor:
			p.labels[t][p.Rows], ok = p.level(m, term, in.labels[i])
		default:
			row[t] = 1
			ok = in.x == nil || dd.Finite(in.x[i])
		}
		if !ok {
			return false
		}
	}
	p.AllowWeight(w)
	return p.Add(row, y, w)
}

// HasNewLabels reports whether some of the rows may have a label that is no level yet.
func (p *Pending) HasNewLabels() bool { return p.Rows > 0 && p.newLabels > 0 }

// level returns a label in memory that is not the caller's, and reports whether its row may wait.
// A label that is no level yet may, if it cannot make too many columns.
func (p *Pending) level(m *model.Model, term *model.Term, text string) (string, bool) {
	if code := term.Codes.Code(text); code != label.Unknown {
		return term.Levels[code], true
	}
	p.newLabels++
	mayBeLevel := term.Open && text != ""
	fits := !m.Terms.Has(model.Product) && m.Width()+p.newLabels <= check.MaxColumns
	return strings.Clone(text), mayBeLevel && fits
}

// TakePending reads rows that are held by term, as a batch of the stream whose model is m.
func (s *Sample) TakePending(m *model.Model, p *Pending) error {
	d := &Design{terms: slices.Clone(m.Terms), inputs: make([]input, len(m.Terms)), rows: p.Rows, sized: true}
	for t := range d.terms {
		switch term := &d.terms[t]; term.Kind {
		case model.Number:
			d.inputs[t].x = p.Field(t)
		case model.Factor:
			d.inputs[t].labels = p.labels[t][:p.Rows]
			term.Levels = nil
		}
	}
	if p.weighted {
		s.choice = Choice{Weighting: ByWeights, Weights: p.Field(p.Width + 1)}
	}
	return s.TakeBatch(m, d, p.Field(p.Width))
}
