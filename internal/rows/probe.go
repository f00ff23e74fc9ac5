package rows

import (
	"math"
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
// It tries a row with a large value and the two ends first, and then all the rows in turn.
func (s *Sample) addProbes(probes *model.Probes, in *input) (*model.Probes, error) {
	large, err := s.rowOfLargeValue(in)
	if err != nil {
		return nil, err
	}
	first := [...]int{large, 0, s.rows - 1}
	for k := 0; k < len(first)+s.rows && !probes.Full(); k++ {
		row := k - len(first)
		if k < len(first) {
			row = first[k]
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

// rowOfLargeValue returns the row whose value is largest in size, among a few. Probes are compared on the scale of the
// largest of them, so they must not all be roots, as evenly spaced values of a seasonal term can be.
func (s *Sample) rowOfLargeValue(in *input) (best int, err error) {
	const tries = 8
	stride, largest := max(1, s.rows/tries), 0.0
	for from := 0; from+stride <= s.rows; from += stride {
		if err := s.limits.Watch.Err(); err != nil {
			return 0, err
		}
		row := Subsampled(from, stride)
		if size := math.Abs(in.at(row)); size > largest && dd.Finite(size) {
			best, largest = row, size
		}
	}
	return best, nil
}

// checkProbes requires an input that stands for term t to have the function that the term's probes came from.
func (in *input) checkProbes(terms model.Terms, t int, watch check.Watch) error {
	if terms[t].Probes == nil || in.f == nil {
		return nil
	}
	return terms[t].Probes.Check(terms.Name(t), in.f, watch)
}
