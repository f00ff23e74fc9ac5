package dist

import (
	"math"
	"sync/atomic"
)

// A criticalValue is a result of Critical, with its arguments.
type criticalValue struct{ level, df, value float64 }

const criticalCacheBits = 8

// criticalCache keeps recent results of Critical, as programs ask for the same few again and again.
// A pair of arguments has one slot, and replaces whatever was there.
var criticalCache [1 << criticalCacheBits]atomic.Pointer[criticalValue]

// Critical returns the c for which P(|T| ≤ c) = level, for Student's t. With df = +Inf, T is normal.
func Critical(level, df float64) float64 {
	if !(df > 0) {
		return math.NaN()
	}
	const golden = 0x9e3779b97f4a7c15 // 2⁶⁴ over the golden ratio, for Fibonacci hashing
	hash := (math.Float64bits(level) ^ math.Float64bits(df)) * golden
	slot := &criticalCache[hash>>(64-criticalCacheBits)]
	if cached := slot.Load(); cached != nil && cached.level == level && cached.df == df {
		return cached.value
	}
	value := absT(df).quantile(level, lower, 1)
	slot.Store(&criticalValue{level, df, value})
	return value
}
