package rows

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/label"
)

// Some passes take the rows a group at a time, such as a cluster. This file sorts them for that.

// checkGroupable requires that an int32 can number the rows.
func checkGroupable(rows int) error {
	if rows >= math.MaxInt32 {
		return fmt.Errorf("%w: %d rows have labels, and the limit is 2³¹ − 2", check.ErrTooLarge, rows)
	}
	return nil
}

// ByCluster returns the rows, sorted by the labels of the choice's Clusters.
func (s *Sample) ByCluster() (*label.Groups, error) {
	labels := s.choice.Clusters
	if s.absorbsLabels(labels) { // which is usual, and saves a sort
		return s.byLevel()
	}
	if err := checkGroupable(len(labels)); err != nil {
		return nil, err
	}
	index, codes, err := label.Collect(labels, s.limits)
	if err != nil {
		return nil, err
	}
	return label.Group(codes, len(index.Labels), s.limits.Watch)
}

// ByRun returns the rows, sorted into runs of that many places in time. If places is nil, the rows are in order.
func (s *Sample) ByRun(places []int32, length int) (*label.Groups, error) {
	if err := checkGroupable(s.rows); err != nil {
		return nil, err
	}
	codes := make([]int32, s.rows)
	for row := range codes {
		place := row
		if places != nil {
			place = int(places[row])
		}
		codes[row] = int32(place / length)
	}
	return label.Group(codes, (s.rows-1)/length+1, s.limits.Watch)
}
