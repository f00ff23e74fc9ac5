package rows

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// Some designs need a look at their rows before they can be summed: factors
// for their levels, and polynomials for their centres.

// layOut gives s the model for these terms.
func (s *Sample) layOut(terms model.Terms) error {
	s.model = &model.Model{Terms: slices.Clip(terms)}
	if terms.Has(model.Factor) {
		s.model.Terms = slices.Clone(terms)
		if err := s.findLevels(); err != nil {
			return err
		}
	}
	return s.model.Expand()
}

// layOutDesign is layOut, but reuses d's model where no row can change it.
func (s *Sample) layOutDesign(d *Design) (err error) {
	if d.terms.Has(model.Factor) {
		return s.layOut(d.terms)
	}
	s.model, err = d.view()
	return err
}

// findLevels collects the labels of the rows that take part. As the coding
// depends on it, it also looks for a column of ones among the caller's own.
func (s *Sample) findLevels() error {
	m := s.model
	seen := make([]map[string]bool, len(m.Terms))
	ones := make([]bool, len(m.Terms))
	for t, term := range m.Terms {
		if term.Kind == model.Factor && term.Levels == nil {
			seen[t] = map[string]bool{}
		}
		ones[t] = term.Kind == model.Number
	}
	err := s.InOrder(func(b *Block) error {
		for t := range m.Terms {
			ones[t] = ones[t] && !slices.ContainsFunc(b.values[t], func(v float64) bool { return v != 1 })
			for i := 0; seen[t] != nil && i < b.Rows; i++ {
				if label := s.inputs[t].labels[b.Row(i)]; !seen[t][label] {
					seen[t][strings.Clone(label)] = true
				}
			}
			if len(seen[t]) > check.MaxColumns {
				return tooManyLevels(m.Terms.Name(t))
			}
		}
		return nil
	})
	for t, labels := range seen {
		if labels != nil {
			m.Terms[t].SetLevels(slices.Sorted(maps.Keys(labels)))
		}
	}
	m.NeedsOnes = !s.batch && !m.Terms.Has(model.Constant) && slices.Contains(ones, true)
	return err
}

// unknownLevel is the code of a label that is not a level.
const unknownLevel = math.MaxUint16

// Resolve looks each label up once, for a sample that will make many passes.
func (s *Sample) Resolve() {
	s.inputs = slices.Clone(s.inputs)
	for t := range s.inputs {
		in := &s.inputs[t]
		in.codes = slices.Grow(in.codes, len(in.labels))
		for _, label := range in.labels {
			in.codes = append(in.codes, codeOf(&s.model.Terms[t], label))
		}
	}
}

func codeOf(t *model.Term, label string) uint16 {
	if level, ok := t.Codes[label]; ok {
		return uint16(level)
	}
	return unknownLevel
}

// findPolynomials returns the runs x, x², … that the design has in full. Without
// a base, x alone is no run: the sums shift it themselves.
func (s *Sample) findPolynomials() (found []model.Polynomial) {
	m := s.model
	var taken map[int]bool
	// next finds a free column that has the given base, and power of term like's x.
	next := func(like, base, power int) int {
		for _, same := range []func(a, b *input) bool{sameMemory, sameX} {
			for j := 1; j < m.Y(); j++ {
				if t, b := m.PowerIn(j); t >= 0 && b == base && m.Terms[t].Power == power && !taken[j] &&
					(t == like || s.inputs[t].f == nil && s.inputs[like].f == nil && same(&s.inputs[like], &s.inputs[t])) {
					return j
				}
			}
		}
		return model.NoColumn
	}
	for j := 1; j < m.Y(); j++ {
		t, base := m.PowerIn(j)
		if t < 0 || m.Terms[t].Power != 2-min(base, 1) || taken[j] {
			continue
		}
		if taken == nil {
			taken = map[int]bool{}
		}
		p := model.Polynomial{Base: base}
		for k := next(t, base, 1); k != model.NoColumn; k = next(t, base, len(p.Powers)+1) {
			p.Powers, taken[k] = append(p.Powers, k), true
		}
		if p.Powers != nil {
			found = append(found, p)
		}
	}
	return found
}

// centred returns the model with its polynomials, and a guess at each one's centre from a few rows.
func (s *Sample) centred() *model.Model {
	found := s.findPolynomials()
	if len(found) == 0 && len(s.model.Polynomials) == 0 {
		return s.model
	}
	for k, p := range found {
		var x []float64 // which a table or a function does not offer, so their first guess is 0
		if in := &s.inputs[s.model.XOf(p)]; in.f == nil {
			x = in.x
		}
		var count, mean, largest float64
		stride := max(1, len(x)/gram.BlockRows) | 1
		for i := stride / 2; i < len(x); i += stride {
			if dd.Finite(x[i]) {
				count++
				mean += x[i]/count - mean/count
			}
		}
		for i := stride / 2; i < len(x); i += stride {
			largest = max(largest, math.Abs(x[i]-mean))
		}
		if !(math.Abs(mean) < largest/16) { // about 0, x needs no low part
			found[k].Centre = model.RoundCentre(mean, largest/4)
		}
	}
	return s.model.WithPolynomials(found)
}
