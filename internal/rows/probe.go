package rows

import (
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
)

// findProbes gives each Func column as many probes as the sample's x allow, from rows that are far apart.
func (s *Sample) findProbes() {
	for t := range s.model.Terms {
		in, probes := &s.inputs[t], s.model.Terms[t].Probes
		if s.model.Terms[t].Source != model.Computed || in.f == nil || probes.Full() {
			continue
		}
		for k := range model.MostProbes {
			probes = s.addProbe(probes, in, k*(s.rows-1)/(model.MostProbes-1))
		}
		for row := 0; row < s.rows && !probes.Full(); row++ {
			probes = s.addProbe(probes, in, row)
		}
		probed := *s.model // as a design or a stream may share the model
		probed.Terms = slices.Clone(probed.Terms)
		probed.Terms[t].Probes = probes
		s.model = &probed
	}
}

// addProbe returns the probes with one from that row, if its x is new and its value is finite.
func (s *Sample) addProbe(probes *model.Probes, in *input, row int) *model.Probes {
	if !probes.Wants(in.x[row]) {
		return probes
	}
	s.Options.Poll()
	value := in.at(row)
	if !dd.Finite(value) {
		return probes
	}
	return probes.With(model.Probe{X: in.x[row], Value: value})
}

// checkProbes requires an input that stands for term t to have the function that the term's probes came from.
func (in *input) checkProbes(terms model.Terms, t int, watch check.Watch) error {
	if terms[t].Probes == nil || in.f == nil {
		return nil
	}
	return terms[t].Probes.Check(terms.Name(t), func(x float64) float64 {
		watch.Poll()
		return in.f(x)
	})
}
