package rows

import (
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
)

// findProbes gives each Func column as many probes as the sample's x allow. See [model.Probe].
func (s *Sample) findProbes() error {
	for t := range s.model.Terms {
		in, term := &s.inputs[t], &s.model.Terms[t]
		if term.Source != model.Computed || in.f == nil || term.Probes.Full() {
			continue
		}
		probes, err := s.addProbes(term.Probes, in)
		if err != nil {
			return err
		}
		probed := *s.model // as a design or a stream may share the model
		probed.Terms = slices.Clone(probed.Terms)
		probed.Terms[t].Probes = probes
		s.model = &probed
	}
	return nil
}

// addProbes returns the probes with more from the input, each at a new x where its value is finite.
// It tries rows that are far apart first, and then all of them in turn.
func (s *Sample) addProbes(probes *model.Probes, in *input) (*model.Probes, error) {
	for k := 0; k < model.MostProbes+s.rows && !probes.Full(); k++ {
		row := k - model.MostProbes
		if k < model.MostProbes {
			row = k * (s.rows - 1) / (model.MostProbes - 1)
		}
		if !probes.Wants(in.x[row]) {
			continue
		}
		if err := s.limits.Watch.Err(); err != nil {
			return nil, err
		}
		if value := in.at(row); dd.Finite(value) {
			probes = probes.With(model.Probe{X: in.x[row], Value: value})
		}
	}
	return probes, nil
}

// checkProbes requires an input that stands for term t to have the function that the term's probes came from.
func (in *input) checkProbes(terms model.Terms, t int, watch check.Watch) error {
	if terms[t].Probes == nil || in.f == nil {
		return nil
	}
	return terms[t].Probes.Check(terms.Name(t), in.f, watch)
}
