package nonlinear

import (
	"math"
	"math/rand/v2"
	"slices"
)

// rehearse descends on a sample of a large problem's rows, where the early steps
// cost little. If the point that it finds is about as good on all the rows as on
// the sample, the search moves there, and takes over the spans that were measured.
func (s *search) rehearse(how style) {
	const rows = 1 << 14
	stride := len(s.y) / rows
	if stride < 8 || s.some == nil || s.gradient != nil {
		return
	}
	random, sample := rand.New(rand.NewPCG(1, 2)), make([]int, rows)
	for k := range sample {
		sample[k] = k*stride + random.IntN(stride) // even steps could fall in with a period of the data
	}
	small := *s.problem
	small.values, small.y = s.some(sample), pick(s.y, sample)
	if s.roots != nil {
		small.roots = pick(s.roots, sample)
	}
	trial := small.newSearch()
	trial.moveTo(trial.at, s.at.b, nil)
	if trial.settle(how) != nil || slices.ContainsFunc(s.free, func(j int) bool { return trial.lengths[j] == 0 }) {
		return
	}
	growth := math.Sqrt(float64(len(s.y)) / rows)
	s.moveTo(s.trial, trial.at.b, nil)
	if !(s.trial.norm < min(s.at.norm, 1.1*growth*trial.at.norm)) {
		return
	}
	s.at, s.trial, s.rough = s.trial, s.at, trial.rough
	for j, length := range trial.lengths {
		s.lengths[j], s.spans[j] = growth*length, trial.spans[j]
	}
}
