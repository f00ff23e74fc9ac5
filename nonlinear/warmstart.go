package nonlinear

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/rows"
)

// warmStart descends on a subsample of a large problem's rows, where the early steps cost little.
// If the point that it finds is about as good on all the rows as on the subsample, the
// search moves there, and takes over what was measured of the derivatives.
func (s *search) warmStart(how strategy) error {
	const (
		subsampleRows = 1 << 14
		leastStride   = 8   // below which the subsample saves too little
		aboutAsGood   = 1.1 // the ratio of root-mean-square residuals that is accepted
	)
	p := s.problem
	stride := len(p.data.y) / subsampleRows
	model, ok := p.model.(separable)
	if stride < leastStride || !ok || p.gradient != nil {
		return nil
	}
	subsample := rows.Subsample(subsampleRows, stride)
	small := *p
	small.model = model.onRows(subsample)
	small.data = p.data.onRows(subsample)

	warm, err := small.searchFrom(s.at.b)
	if err != nil {
		return err
	}
	settled, err := warm.settle(how, 0)
	noSlope := func(j int) bool { return warm.jacobian.lengths[j] == 0 }
	if err != nil || !settled || slices.ContainsFunc(p.box.free, noSlope) {
		return err
	}

	if err := p.moveTo(s.trial, warm.at.b, nil); err != nil {
		return err
	}
	growth := math.Sqrt(p.data.count() / small.data.count()) // of a length, from the subsample to all the rows
	if !(s.trial.norm < min(s.at.norm, aboutAsGood*growth*warm.at.norm)) {
		return nil
	}
	s.acceptTrial()
	s.jacobian.roughness = warm.jacobian.roughness
	copy(s.jacobian.spans, warm.jacobian.spans)
	for j, length := range warm.jacobian.lengths {
		s.jacobian.lengths[j] = growth * length
	}
	return nil
}
