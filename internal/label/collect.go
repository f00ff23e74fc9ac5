package label

import (
	"cmp"
	"runtime"

	"github.com/lsq/lsq/internal/parallel"
)

// Collect numbers the labels in the order in which they first occur, and returns the code of each. It fails only if it
// is cancelled. The index refers to the caller's text until [Index.CopyText] is called.
//
// Each goroutine indexes a part of the rows. The later parts are then merged into the first, in order.
func Collect(labels []string, limits parallel.Limits) (x *Index, codes []int32, err error) {
	parts := make([]*Index, countParts(len(labels), limits.Workers))
	size := len(labels)/len(parts) + 1
	codes = make([]int32, len(labels))
	err = parallel.Try(len(labels), size, len(parts), codes, func(codes []int32, from, to int) error {
		part := NewIndex(nil)
		parts[from/size] = part
		return part.lookUpWatched(codes[from:to], labels[from:to], true, limits.Watch)
	})
	if err != nil {
		return nil, nil, err
	}
	x = parts[0]
	for k := 1; k < len(parts); k++ {
		merged := make([]int32, len(parts[k].Labels)) // the code in x for each code in the part
		if err := x.lookUpWatched(merged, parts[k].Labels, true, limits.Watch); err != nil {
			return nil, nil, err
		}
		Recode(codes[k*size:min((k+1)*size, len(codes))], merged)
	}
	return x, codes, nil
}

// countParts returns the number of parts into which Collect cuts the rows, for at most that many workers (0 for any).
func countParts(rows, workers int) int {
	const (
		rowsPerPart = 1 << 15 // that repay another goroutine
		mostParts   = 8       // as the merge looks up each part's labels again, on one goroutine
	)
	return min(cmp.Or(workers, mostParts), runtime.GOMAXPROCS(0), mostParts, rows/rowsPerPart+1)
}

// Recode replaces each code by its entry in a table.
func Recode(codes, table []int32) {
	for i, code := range codes {
		codes[i] = table[code]
	}
}
