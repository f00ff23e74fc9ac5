package parallel

import (
	"errors"
	"slices"
	"testing"

	"github.com/lsq/lsq/internal/expect"
)

type recorder struct {
	from, failAt int
	order        *[]int
}

var errChunk = errors.New("a bad chunk")

func (r *recorder) Commit() { *r.order = append(*r.order, r.from) }
func (r *recorder) Close()  {}
func (r *recorder) Work(from, _ int) error {
	if r.from = from; from >= r.failAt {
		return errChunk
	}
	return nil
}

func TestChunksAreCommittedInOrder(t *testing.T) {
	var order []int
	err := Run(1000, 10, 0, func() Worker { return &recorder{failAt: 500, order: &order} })
	if expect.Error(t, err, errChunk); !slices.Equal(order, expect.Fill(50, func(k int) int { return 10 * k })) {
		t.Errorf("committed %v", order)
	}
}

func TestReduceMergesInOrderOnAnyNumberOfGoroutines(t *testing.T) {
	for _, goroutines := range []int{1, 0} {
		starts := func(from, _ int) ([]int, error) { return []int{from}, nil }
		got := expect.Must(Reduce(95, 10, goroutines, starts, func(total, part []int) []int { return append(total, part...) }))
		if !slices.Equal(got, expect.Fill(10, func(k int) int { return 10 * k })) {
			t.Errorf("the chunks were merged as %v", got)
		}
	}
}
