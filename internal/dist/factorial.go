package dist

import "github.com/lsq/lsq/internal/dd"

// LogFactorials sums ln(x!). Small counts, which are the usual ones, are only tallied.
type LogFactorials struct {
	tally [1024]float64
	top   int64
	large dd.Num
}

// Add adds ln(x!), for x ≥ 0.
func (f *LogFactorials) Add(x int64) {
	if x < int64(len(f.tally)) {
		f.tally[x]++
		f.top = max(f.top, x)
	} else {
		f.large = f.large.Add(LogGamma(dd.Int(x).Plus(1)))
	}
}

// Sum returns the total.
func (f *LogFactorials) Sum() dd.Num {
	sum := f.large
	for x := int64(2); x <= f.top; x++ {
		if times := f.tally[x]; times != 0 {
			sum = sum.Add(LogGamma(dd.Int(x + 1)).Times(times))
		}
	}
	return sum
}
