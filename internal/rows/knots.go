package rows

import (
	"fmt"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
)

// findKnots gives knots to each spline that has none, and has the columns of all of them read through their splines.
func (s *Sample) findKnots() error {
	terms := s.model.Terms
	for t := range terms {
		if spline := terms[t].Spline; spline != nil && spline.Index == 0 && spline.Knots == nil {
			if err := s.placeKnots(t); err != nil {
				return err
			}
		}
	}
	if slices.ContainsFunc(terms, func(t model.Term) bool { return t.Spline != nil }) {
		s.inputs = slices.Clone(s.inputs) // which are the design's own
		for t := range terms {
			s.inputs[t] = s.inputs[t].through(terms[t].Spline)
		}
	}
	return nil
}

// placeKnots puts the knots of the spline that begins at term t at quantiles of the rows that take part.
func (s *Sample) placeKnots(t int) error {
	var counts []float64
	x := make([]float64, 0, s.rows)
	err := s.InOrder(func(b *Block) error {
		if s.choice.Weighting != ByCounts && AllFinite(b.values[t]) {
			x = append(x, b.values[t]...)
			return nil
		}
		for i, v := range b.values[t] {
			if !dd.Finite(v) {
				continue
			}
			x = append(x, v)
			if s.choice.Weighting == ByCounts {
				counts = append(counts, s.choice.TimesSeen(b.Row(i)))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	terms := s.model.Terms
	df := terms[t].Spline.DF
	origin, knots, err := model.Knots(x, counts, df, s.limits.Watch)
	if err == model.ErrNoKnots {
		return fmt.Errorf("%w: the x of spline %q does not vary, or its range overflows; "+
			"pass more rows, or give it Knots", check.ErrSingular, terms.Group(t))
	}
	if err != nil {
		return err
	}
	for k := t; k < t+df; k++ {
		terms[k].Spline = terms[k].Spline.WithKnots(origin, knots)
	}
	return nil
}

// BeyondKnots counts the observations that lie outside the knots of each spline whose knots the caller did not choose.
// The key is the spline's first term. The map is nil if there are none.
func (s *Sample) BeyondKnots() (map[int]float64, error) {
	var counts map[int]float64
	for t := range s.model.Terms {
		spline := s.model.Terms[t].Spline
		x := s.inputs[t].x
		if spline == nil || spline.Index > 0 || spline.Given || !slices.ContainsFunc(x, spline.Beyond) {
			continue
		}
		if counts == nil {
			counts = map[int]float64{}
		}
		count := func(b *Block) error {
			for i := range b.Rows {
				if spline.Beyond(x[b.Row(i)]) {
					counts[t] += s.choice.TimesSeen(b.Row(i))
				}
			}
			return nil
		}
		if err := s.run(pass{visit: count, labelsOnly: s.choice.TakesAll(), chunk: s.rows}); err != nil {
			return nil, err
		}
	}
	return counts, nil
}
