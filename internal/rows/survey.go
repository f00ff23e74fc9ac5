package rows

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/model"
)

// Some designs need a look at their rows before they can be summed: factors for their levels, and powers and products for their centres.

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

// layOutDesign is layOut, but reuses d's model where no row can change it.
func (s *Sample) layOutDesign(d *Design) (err error) {
	if d.terms.NeedRows() {
		return s.layOut(d.terms)
	}
	s.model, err = d.cachedModel()
	return err
}

// findLevels collects the labels of the rows that take part. As the coding
// depends on it, it also looks for a column of ones among the caller's own.
func (s *Sample) findLevels() error {
	m := s.model
	found, ones := make([]*label.Index, len(m.Terms)), make([]atomic.Bool, len(m.Terms))
	seeksOnes := !s.batch && m.Terms.Has(model.Factor) && !m.Terms.Has(model.Constant) && !m.Terms.Has(model.Absorbed)
	needed := seeksOnes
	for t, term := range m.Terms {
		if ones[t].Store(seeksOnes && term.Kind == model.Number); term.Kind == model.Factor && term.Levels == nil {
			found[t], needed = label.NewIndex(nil), true
		}
	}
	var mutex sync.RWMutex
	// note adds the block's new labels for term t. Most blocks have none, and so only read.
	note := func(b *Block, t int) error {
		labels, codes := b.labels(t), b.integers()
		mutex.RLock()
		found[t].Find(codes, labels)
		if mutex.RUnlock(); !slices.Contains(codes, label.Unknown) {
			return nil
		}
		mutex.Lock()
		defer mutex.Unlock()
		if found[t].Add(codes, labels); len(found[t].Labels) > check.MaxColumns+1 { // with the empty one
			return tooManyLevels(m.Terms.Name(t))
		}
		return nil
	}
	if needed {
		if err := s.run(pass{labelsOnly: !seeksOnes && s.choice.TakesAll(), visit: func(b *Block) (err error) {
			for t := 0; t < len(m.Terms) && err == nil; t++ {
				if ones[t].Load() && slices.ContainsFunc(b.values[t], func(v float64) bool { return v != 1 }) {
					ones[t].Store(false)
				}
				if found[t] != nil {
					err = note(b, t)
				}
			}
			return err
		}}); err != nil {
			return err
		}
	}
	for t := range m.Terms {
		term := &m.Terms[t]
		if m.NeedsOnes = m.NeedsOnes || ones[t].Load(); found[t] != nil {
			term.SetLevels(slices.Sorted(slices.Values(slices.DeleteFunc(found[t].Own().Labels, func(l string) bool { return l == "" }))))
			term.Open, term.Whole = s.batch, s.batch
		}
		if term.Reference != "" && !term.Open {
			if err := term.PutFirst(term.Reference); err != nil {
				return err
			}
		}
	}
	return s.findAbsorbed()
}

// Resolve looks each label up once, for a sample that will make many passes.
func (s *Sample) Resolve() error {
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

// findVariables pairs each power with the term that holds its x to the first power, if there is one.
func (s *Sample) findVariables() ([]int, error) {
	variables := s.model.Terms.OwnVariables()
	for t, term := range s.model.Terms {
		if term.Power <= 1 || variables[t] != t {
			continue
		}
		v, err := s.findVariable(t)
		if err != nil {
			return nil, err
		}
		variables[t] = v
	}
	return variables, nil
}

// findVariable returns the term that holds the x of power t, or t itself if there is none.
// Equal values may be chance, above all in a short batch, so a shared name and shared memory count first.
func (s *Sample) findVariable(t int) (int, error) {
	terms := s.model.Terms
	for _, needs := range [...]struct{ name, memory bool }{{true, true}, {true, false}, {false, true}, {false, false}} {
		for v := range terms {
			misnamed := needs.name && terms[v].Name != terms[t].Name
			elsewhere := needs.memory && !sameMemory(&s.inputs[t], &s.inputs[v])
			if terms[v].Power != 1 || misnamed || elsewhere {
				continue
			}
			if same, err := s.sameX(t, v); same || err != nil {
				return v, err
			}
		}
	}
	return t, nil
}

// sameX reports whether two number terms hold the same values. NaN equals NaN here.
func (s *Sample) sameX(t, v int) (bool, error) {
	a, b := &s.inputs[t], &s.inputs[v]
	if sameMemory(a, b) {
		return true, nil
	}
	for i := range s.rows {
		if err := s.limits.Watch.Err(); err != nil {
			return false, err
		}
		if cmp.Compare(a.at(i), b.at(i)) != 0 {
			return false, nil
		}
	}
	return true, nil
}

// unpaired returns a term whose x is not that of its variable in these origins, or −1. The origins may be nil.
func (s *Sample) unpaired(o *model.Origins) (int, error) {
	if o == nil {
		return -1, nil
	}
	for t, v := range o.Variables {
		if same, err := s.sameX(t, v); !same {
			return t, err
		}
	}
	return -1, nil
}

// findOrigins decides which columns are to be taken about centres. It returns nil if none is.
func (s *Sample) findOrigins() (*model.Origins, error) {
	m := s.model
	if m.Form == model.TrendForm && (s.choice.Weighting != Unweighted || s.rows > gram.BlockRows) {
		// A time has two parts, and a shift only one, which could not follow a row that outweighs the rest.
		// About a centre a time usually needs only one part, which also makes a long pass quicker.
		return model.LineOrigins, nil
	}
	if !m.Terms.Multiplies() {
		return m.Origins, nil
	}
	if m.Origins != nil {
		if t, err := s.unpaired(m.Origins); t < 0 || err != nil {
			return m.Origins, err
		}
	}
	variables, err := s.findVariables()
	if err != nil {
		return nil, err
	}
	return m.FindOrigins(variables), nil
}

// centred returns the model with its origins, and a guess at each centre from a few rows.
func (s *Sample) centred() (*model.Model, error) {
	m := s.model
	origins, err := s.findOrigins()
	if err != nil {
		return nil, err
	}
	if origins == nil {
		return m.Uncentred(), nil
	}
	m = m.About(origins, make([]float64, m.Y()))
	guesses := map[int]float64{}
	for _, j := range origins.Order {
		if !m.Linear(j) {
			break
		}
		t := m.XOf(j)
		if _, ok := guesses[t]; !ok {
			if guesses[t], err = s.guessCentre(&s.inputs[t]); err != nil {
				return nil, err
			}
		}
		m.Centres[j] = guesses[t]
	}
	return m, nil
}

func (s *Sample) guessCentre(in *input) (float64, error) {
	var count, mean, largest float64
	stride := max(1, s.rows/gram.BlockRows) | 1
	for i := stride / 2; i < s.rows; i += stride {
		if err := s.limits.Watch.Err(); err != nil {
			return 0, err
		}
		if x := in.at(i); dd.Finite(x) {
			count++
			mean += x/count - mean/count
		}
	}
	for i := stride / 2; i < s.rows; i += stride {
		if err := s.limits.Watch.Err(); err != nil {
			return 0, err
		}
		largest = max(largest, math.Abs(in.at(i)-mean))
	}
	if math.Abs(mean) < largest/16 { // about 0, x needs no low part
		return 0, nil
	}
	return model.RoundCentre(mean, largest/4), nil
}
