package rows

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/model"
)

// Some designs need a look at their rows before their columns are known: factors for their levels, and splines for
// their knots.

// layOut gives s the model for these terms.
func (s *Sample) layOut(terms model.Terms) error {
	s.model = &model.Model{Terms: slices.Clone(terms)} // as a design's terms share their memory with its data
	if terms.NeedRows() {
		if err := s.findKnots(); err != nil {
			return err
		}
		if err := s.findLevels(); err != nil {
			return err
		}
	}
	return s.model.Expand()
}

// layOutDesign gives s the model for d's terms. It reuses d's own model if no row can change that.
func (s *Sample) layOutDesign(d *Design) (err error) {
	if d.terms.NeedRows() {
		return s.layOut(d.terms)
	}
	s.model, err = d.cachedModel()
	return err
}

// findLevels gives each factor the labels of the rows that take part, unless the caller has listed its levels.
// As the coding of the factors depends on it, it also looks for a column of ones among the caller's own.
func (s *Sample) findLevels() error {
	m := s.model
	survey := newSurvey(m.Terms, !s.isBatch && m.Terms.Has(model.Factor) && !m.Terms.SupplyConstant())
	if survey.needsPass() {
		labelsOnly := !survey.seeksOnes && s.choice.TakesAll()
		if err := s.run(pass{visit: survey.add, labelsOnly: labelsOnly}); err != nil {
			return err
		}
	}
	for t := range m.Terms {
		term := &m.Terms[t]
		if survey.allOnes[t].Load() {
			m.NeedsOnes = true
		}
		if survey.found[t] != nil {
			term.SetLevels(survey.levels(t))
			term.Open = s.isBatch
			term.Whole = term.Whole || s.isBatch
		}
		if term.Reference != "" && !term.Open {
			if err := term.PutFirst(term.Reference); err != nil {
				return err
			}
		}
	}
	return s.findAbsorbed()
}

// A survey gathers the labels of factors, and looks for columns of ones. The goroutines of a pass share one.
type survey struct {
	terms     model.Terms
	seeksOnes bool
	allOnes   []atomic.Bool  // by term: it is a number that has been 1 in every row so far
	found     []*label.Index // by term: the labels so far, or nil if none are sought
	mutex     sync.RWMutex   // guards the indexes in found
}

// newSurvey returns a survey of the factors whose levels are not listed, and with seeksOnes of the numbers too.
func newSurvey(terms model.Terms, seeksOnes bool) *survey {
	s := &survey{
		terms:     terms,
		seeksOnes: seeksOnes,
		allOnes:   make([]atomic.Bool, len(terms)),
		found:     make([]*label.Index, len(terms)),
	}
	for t, term := range terms {
		s.allOnes[t].Store(seeksOnes && term.Kind == model.Number)
		if term.Kind == model.Factor && term.Levels == nil {
			s.found[t] = label.NewIndex(nil)
		}
	}
	return s
}

// needsPass reports whether there is anything to look for.
func (s *survey) needsPass() bool {
	return s.seeksOnes || slices.ContainsFunc(s.found, func(index *label.Index) bool { return index != nil })
}

// add looks at a block.
func (s *survey) add(b *Block) error {
	for t := range s.terms {
		if s.allOnes[t].Load() && slices.ContainsFunc(b.values[t], func(v float64) bool { return v != 1 }) {
			s.allOnes[t].Store(false)
		}
		if s.found[t] == nil {
			continue
		}
		if err := s.addLabels(b, t); err != nil {
			return err
		}
	}
	return nil
}

// addLabels adds the block's new labels for term t. Most blocks have none, and so need only the lock for reading.
func (s *survey) addLabels(b *Block, t int) error {
	index := s.found[t]
	labels := b.labels(t)
	codes := b.integers()
	s.mutex.RLock()
	index.Find(codes, labels)
	s.mutex.RUnlock()
	if !slices.Contains(codes, label.Unknown) {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	index.Add(codes, labels)
	if len(index.Labels) > check.MaxColumns+1 { // one may be the empty label
		return tooManyLevels(s.terms.Name(t))
	}
	return nil
}

// levels returns the labels that were found for term t, sorted, and without the empty one.
func (s *survey) levels(t int) []string {
	labels := slices.DeleteFunc(s.found[t].CopyText().Labels, func(l string) bool { return l == "" })
	return slices.Sorted(slices.Values(labels))
}

// ResolveLabels looks each label up once, for a sample that will make many passes.
func (s *Sample) ResolveLabels() error {
	s.inputs = slices.Clone(s.inputs)
	for t := range s.inputs {
		if in := &s.inputs[t]; in.labels != nil && in.codes == nil {
			in.codes = make([]int32, len(in.labels))
			if err := s.model.Terms[t].Codes.FindAll(in.codes, in.labels, s.limits.Watch); err != nil {
				return err
			}
		}
	}
	return nil
}
