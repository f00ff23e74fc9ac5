package rows

import (
	"cmp"
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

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
	guesses := map[int]float64{} // by term
	for _, j := range origins.Order {
		if !m.Linear(j) {
			break
		}
		t := m.XOf(j)
		if _, ok := guesses[t]; !ok {
			guesses[t], err = s.guessCentre(&s.inputs[t])
			if err != nil {
				return nil, err
			}
		}
		m.Centres[j] = guesses[t]
	}
	return m, nil
}

// negligibleMean is the share of x's largest deviation below which its mean is not worth a centre: about 0, x needs no
// low part. The value is empirical.
const negligibleMean = 1.0 / 16

// guessCentre returns a round number near the mean of an input, from about a block of evenly spaced rows.
func (s *Sample) guessCentre(in *input) (float64, error) {
	var count, mean, largest float64
	guides := gram.BlockRows
	if in.isTime() { // which is slow to read, and has no powers that would need a close centre
		guides = 16
	}
	stride := max(1, s.rows/guides) | 1 // odd, so as not to keep step with rows that alternate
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
	if math.Abs(mean) < negligibleMean*largest {
		return 0, nil
	}
	sd := largest / 4 // roughly
	return model.RoundCentre(mean, sd), nil
}

// findOrigins decides which columns are to be taken about centres. It returns nil if none is.
func (s *Sample) findOrigins() (*model.Origins, error) {
	m := s.model
	if m.Form == model.TrendForm && (s.choice.Weighting != Unweighted || s.rows > gram.BlockRows) {
		// A time has two parts, and a shift only one, which could not follow a row that outweighs the rest.
		// About a centre a time usually needs only one part, which also makes a long pass quicker.
		return m.TimeOrigins(), nil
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
	preferences := [...]struct{ name, memory bool }{
		{name: true, memory: true},
		{name: true},
		{memory: true},
		{},
	}
	for _, needs := range preferences {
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
