package dist

import "github.com/lsq/lsq/internal/dd"

// LogFactorials sums ln(x!) over many counts x. Small counts, which are the usual ones, are only tallied, so that
// each distinct one costs a single ln Γ. The zero value is an empty sum.
type LogFactorials struct {
	tally [1024]float64 // how often each small count has been added
	top   int64         // the largest count in the tally
	large dd.Num        // Σ ln(x!) over the counts beyond the tally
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

// Sum returns Σ ln(x!) over the counts that were added.
func (f *LogFactorials) Sum() dd.Num {
	sum := f.large
	for x := int64(2); x <= f.top; x++ {
		if times := f.tally[x]; times != 0 {
			sum = sum.Add(LogGamma(dd.Int(x + 1)).Times(times))
		}
	}
	return sum
}
