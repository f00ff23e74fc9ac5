package dist

import (
	"math"
	"math/bits"
	"sync"

	"github.com/lsq/lsq/internal/dd"
)

// A fixedPoint is the number whole + fraction·2⁻⁶⁴. Sums of these are exact, however many terms they have.
type fixedPoint struct{ whole, fraction uint64 }

// logFactorials returns ln(x!) for the small counts x, which are the usual ones, each within 2⁻⁶⁴.
var logFactorials = sync.OnceValue(func() *[1024]fixedPoint {
	var table [1024]fixedPoint
	var sum dd.Num
	for x := 2; x < len(table); x++ {
		sum = sum.Add(dd.Of(float64(x)).Log())
		// Each part is taken off in turn. The fraction has more bits than one float64 holds.
		whole := math.Floor(sum.Hi)
		fraction := sum.Plus(-whole).Scaled(0x1p32)
		upper := math.Floor(fraction.Hi)
		lower := math.Round(fraction.Plus(-upper).Hi * 0x1p32)
		table[x] = fixedPoint{uint64(whole), uint64(upper)<<32 + uint64(lower)}
	}
	return &table
})

// SumLogFactorials returns Σ ln(x!) over counts x that are 0 or more.
func SumLogFactorials(counts []int) dd.Num {
	table := logFactorials()
	var small fixedPoint
	var large dd.Num
	for _, x := range counts {
		if x >= len(table) {
			large = large.Add(LogGamma(dd.Int(int64(x)).Plus(1)))
			continue
		}
		var carry uint64
		small.fraction, carry = bits.Add64(small.fraction, table[x].fraction, 0)
		small.whole += table[x].whole + carry
	}
	return large.Add(dd.Uint128(small.whole, small.fraction).Scaled(0x1p-64))
}
