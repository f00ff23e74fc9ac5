package dist

import (
	"math"
	"sync/atomic"
)

// A criticalSlot holds the bits of a result of Critical, and of its arguments. It is a sequence lock, so that reading
// waits for nobody, and storing allocates nothing.
type criticalSlot struct {
	version          atomic.Uint64 // rises before and after each store, and so is odd during one
	level, df, value atomic.Uint64
}

// load returns the value, and reports whether that is whole and is for these arguments.
func (s *criticalSlot) load(level, df uint64) (value uint64, ok bool) {
	version := s.version.Load()
	matches := s.level.Load() == level && s.df.Load() == df
	value = s.value.Load()
	return value, matches && version%2 == 0 && s.version.Load() == version
}

// store replaces what the slot holds, unless another goroutine is doing so.
func (s *criticalSlot) store(level, df, value uint64) {
	version := s.version.Load()
	if version%2 != 0 || !s.version.CompareAndSwap(version, version+1) {
		return
	}
	s.level.Store(level)
	s.df.Store(df)
	s.value.Store(value)
	s.version.Add(1)
}

const criticalCacheBits = 8

// criticalCache keeps recent results of Critical, as programs ask for the same few again and again.
// A pair of arguments has one slot, and replaces whatever was there.
var criticalCache [1 << criticalCacheBits]criticalSlot

// Critical returns the c for which P(|T| ≤ c) = level, for Student's t. With df = +Inf, T is normal.
func Critical(level, df float64) float64 {
	if !(df > 0) {
		return math.NaN()
	}
	const golden = 0x9e3779b97f4a7c15 // 2⁶⁴ over the golden ratio, for Fibonacci hashing
	levelBits, dfBits := math.Float64bits(level), math.Float64bits(df)
	hash := (levelBits ^ dfBits) * golden
	slot := &criticalCache[hash>>(64-criticalCacheBits)]
	if cached, ok := slot.load(levelBits, dfBits); ok {
		return math.Float64frombits(cached)
	}
	value := absT(df).quantile(level, lower, 1)
	slot.store(levelBits, dfBits, math.Float64bits(value))
	return value
}
