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

// Pending holds a stream's latest rows, until there are enough to repay a pass. Its fields are a
// model's columns, or else its terms, where those are more than constants and plain numbers.
type Pending struct {
	Buffer
	ByTerm    bool
	labels    [][]string // by term
	strangers int        // how many of those are no level yet
}

// NewPending has room for that many rows of m.
func NewPending(m *model.Model, byTerm bool, rows int) Pending {
	if !byTerm {
		return Pending{Buffer: NewBuffer(m.Width(), rows)}
	}
	p := Pending{Buffer: NewBuffer(len(m.Terms), rows), ByTerm: true, labels: make([][]string, len(m.Terms))}
	for t := range m.Terms {
		if m.Terms[t].Kind == model.Factor {
			p.labels[t] = make([]string, rows)
		}
	}
	return p
}

// Repeats reports whether d has the terms of m, in their order, and y has its rows. It also says whether pending rows would be by term.
func (d *Design) Repeats(m *model.Model, y []float64) (repeats, byTerm bool) {
	if d == nil || len(d.terms) != len(m.Terms) || len(y) != d.Len() || d.check() != nil {
		return false, false
	}
	for t := range d.terms {
		a, b := &d.terms[t], &m.Terms[t]
		if a.Kind != b.Kind || a.Name != b.Name || a.Power != b.Power || a.Source != b.Source || a.Of != b.Of ||
			!a.Spline.Admits(b.Spline) || b.Open && (a.Levels != nil || a.Reference != "" && a.Reference != b.Reference) {
			return false, false
		}
		byTerm = byTerm || a.Kind != model.Constant && (a.Power != 1 || b.Spline != nil)
	}
	return true, byTerm
}

// AddDesign stores the kept rows of a design that Repeats m, or for nil all of them. There must be room.
// It declines, and stores nothing, unless they are sure to be summed without an error.
func (p *Pending) AddDesign(m *model.Model, d *Design, y []float64, kept []int, choice *Choice, watch check.Watch) bool {
	if choice.CheckLengths(len(y)) != nil {
		return false
	}
	for t := range m.Terms {
		if d.inputs[t].checkProbes(m.Terms, t, watch) != nil {
			return false
		}
	}
	if p.Rows == 0 {
		p.strangers = 0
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
	var few [16]float64
	row := append(few[:0], make([]float64, len(d.terms))...)
	sound := w > 0 && w <= math.MaxFloat64
	for t := 0; sound && t < len(row); t++ {
		switch term, in := &m.Terms[t], &d.inputs[t]; {
		case term.Source == model.Computed && term.Probes.Wants(in.x[i]):
			return false
		case term.Kind == model.Number:
			row[t] = in.at(i)
			sound = math.Abs(row[t]) < largest && (term.Spline == nil || math.Abs(term.Spline.At(row[t])) < largest)
		case term.Kind == model.Factor:
			p.labels[t][p.Rows], sound = p.level(m, term, in.labels[i])
		default:
			row[t], sound = 1, in.x == nil || dd.Finite(in.x[i])
		}
	}
	return sound && p.Add(row, y, w)
}

// HasStrangers reports whether some of the rows may have a label that is no level yet.
func (p *Pending) HasStrangers() bool { return p.Rows > 0 && p.strangers > 0 }

// level returns a label as text that is not the caller's. A new one will do if it cannot make too many columns.
func (p *Pending) level(m *model.Model, term *model.Term, text string) (string, bool) {
	if code := term.Codes.Code(text); code != label.Unknown {
		return term.Levels[code], true
	}
	p.strangers++
	return strings.Clone(text), term.Open && text != "" && !m.Terms.Has(model.Product) && m.Width()+p.strangers <= check.MaxColumns
}

// TakePending is TakeBatch for rows that are held by term.
func (s *Sample) TakePending(m *model.Model, p *Pending) error {
	d := &Design{terms: slices.Clone(m.Terms), inputs: make([]input, len(m.Terms)), rows: p.Rows, sized: true}
	for t := range d.terms {
		switch term := &d.terms[t]; term.Kind {
		case model.Number:
			d.inputs[t].x = p.Field(t)
		case model.Factor:
			d.inputs[t].labels, term.Levels = p.labels[t][:p.Rows], nil
		}
	}
	if p.weighted {
		s.choice = Choice{Weighting: ByWeights, Weights: p.Field(p.Width + 1)}
	}
	return s.TakeBatch(m, d, p.Field(p.Width))
}
