package label

import "github.com/lsq/lsq/internal/check"

// Groups are rows sorted by their codes, which may be Unknown. A place is an index into Order.
type Groups struct {
	Codes []int32 // by row
	Order []int32 // the rows, sorted
	ends  []int32 // by group: the place after its last row
}

// groupOf numbers the groups from 0, which is that of Unknown.
func groupOf(code int32) int32 { return code - Unknown }

// Group sorts the rows, whose codes are below count. Rows with the same code keep their order.
// It fails only if it is cancelled.
func Group(codes []int32, count int, watch check.Watch) (*Groups, error) {
	// This is a counting sort. next holds each group's size, then its start, and once its rows are placed, its end.
	next := make([]int32, count+1)
	for _, code := range codes {
		next[groupOf(code)]++
	}
	var start int32
	for group, size := range next {
		next[group] = start
		start += size
	}
	order := make([]int32, len(codes))
	for i, code := range codes {
		if i%watchedRows == 0 {
			if err := watch.Err(); err != nil {
				return nil, err
			}
		}
		order[next[groupOf(code)]] = int32(i)
		next[groupOf(code)]++
	}
	return &Groups{Codes: codes, Order: order, ends: next}, nil
}

// end returns the place after the last row that has the code.
func (g *Groups) end(code int32) int { return int(g.ends[groupOf(code)]) }

// CodesAt fills codes with those of the sorted rows, from the given place on.
func (g *Groups) CodesAt(codes []int32, from int) {
	code := g.Codes[g.Order[from]]
	for i := range codes {
		for g.end(code) <= from+i {
			code++
		}
		codes[i] = code
	}
}

// Border returns the first place, from at on, at which a cut divides no group.
func (g *Groups) Border(at int) int {
	if at == 0 {
		return 0
	}
	return g.end(g.Codes[g.Order[at-1]])
}

// Len returns the number of groups, without that of Unknown.
func (g *Groups) Len() int { return len(g.ends) - 1 }
