package main

import (
	"math"
	"runtime"
	"time"
)

// A contestant takes one turn, and returns the seconds that one call takes. A nil one sits out.
type contestant func() float64

const (
	// shortestStretch is the least time over which calls are timed. It takes in their share of garbage collection.
	shortestStretch = 10 * time.Millisecond
	// turnLength is the time after which a turn starts no new stretch.
	turnLength = 200 * time.Millisecond
)

// timed returns a contestant that repeats f in stretches, and reports the time for a call in its best stretch.
func timed(f func()) contestant {
	repeats := 1
	return func() float64 {
		best := math.Inf(1)
		runtime.GC()
		turn := time.Now()
		for time.Since(turn) < turnLength || math.IsInf(best, 1) {
			start := time.Now()
			for range repeats {
				f()
			}
			if elapsed := time.Since(start); elapsed < shortestStretch {
				repeats *= 2
			} else {
				best = min(best, elapsed.Seconds()/float64(repeats))
			}
		}
		return best
	}
}

// race has the contestants take turns, and returns each one's best time, or 0 if it sat out.
func race(contestants ...contestant) []float64 {
	best := make([]float64, len(contestants))
	for round := range *rounds {
		for k, c := range contestants {
			if c == nil {
				continue
			}
			if t := c(); round == 0 || t < best[k] {
				best[k] = t
			}
		}
	}
	return best
}

// bestTime returns the seconds that one call of f takes, in a race of its own.
func bestTime(f func()) float64 { return race(timed(f))[0] }
