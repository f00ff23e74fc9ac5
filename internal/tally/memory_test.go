package tally_test

// These tests limit the memory that streams keep and allocate.

import (
	"math"
	"runtime"
	"strconv"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

// held returns the bytes that the value made by build keeps alive.
func held[T any](build func() T) int {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := heap()
	v := build()
	after := heap()
	runtime.KeepAlive(v)
	return after - before
}

func TestStreamsAndResultsHoldLittle(t *testing.T) {
	const keys = 2000
	for name, add := range map[string]func(n *lsq.NormalEquations, x float64) error{
		"rows": func(n *lsq.NormalEquations, x float64) error { return n.Add([]float64{1, x}, x) },
		"designs": func(n *lsq.NormalEquations, x float64) error {
			return n.AddDesign(fixture.LineDesign([]float64{x}), []float64{x})
		},
	} {
		bytes := held(func() []lsq.NormalEquations {
			all := make([]lsq.NormalEquations, keys)
			for i := range 100 * keys {
				expect.OK(add(&all[i%keys], float64(i)))
			}
			return all
		})
		if bytes/keys > 1500 {
			t.Errorf("an accumulator of %s holds %d bytes", name, bytes/keys)
		}
	}

	const size, width = 1500, 150
	bytes := held(func() *lsq.Window {
		w := expect.Must(lsq.NewWindow(size))
		rng := expect.Rand(1)
		for range 3 * size {
			expect.OK(w.Add(expect.Normal(rng, width, 0, 1), 1))
		}
		return w
	})
	if bytes > 2*8*size*width {
		t.Errorf("a window holds %d bytes", bytes)
	}

	bytes = held(func() *lsq.Result {
		return expect.Must(lsq.Fit(fixture.LineDesign(fixture.Grid(1e5, 0, 1)), fixture.Grid(1e5, 0, 2)))
	})
	if bytes > 1e5 {
		t.Errorf("a result holds %d bytes, and so the caller's data", bytes)
	}
}

// A row that is left out or refused must cost a stream no memory that grows with the square of its levels.
func TestABadRowDoesNotCopyTheSums(t *testing.T) {
	const levels = 499
	labels := expect.Fill(levels, strconv.Itoa)
	for _, listed := range []bool{false, true} {
		var n lsq.NormalEquations
		add := func(x, y []float64, g []string, opts ...lsq.Option) error {
			d := fixture.LineDesign(x).Factor("g", g)
			if listed {
				d.Levels("g", labels...)
			}
			return n.AddDesign(d, y, opts...)
		}
		for i := range 2 * levels {
			expect.OK(add([]float64{float64(i * i)}, []float64{1}, labels[i%levels:][:1]))
		}
		const rounds = 20
		bytes := fixture.Allocated(func() {
			for range rounds {
				expect.OK(add([]float64{1, 2}, []float64{math.NaN(), 1}, labels[:2], lsq.SkipMissing()))
				expect.OK(add([]float64{1}, []float64{1}, []string{""}, lsq.SkipMissing()))
				expect.OK(add([]float64{1}, []float64{1}, labels[:1], lsq.Weights([]float64{0})))
				expect.Error(t, add([]float64{math.Inf(1)}, []float64{1}, labels[:1]), lsq.ErrNotFinite)
				expect.Error(t, n.Add([]float64{1}, 1), lsq.ErrShape)
			}
		})
		if sums := uint64(levels * levels * 8); bytes > rounds*sums/2 {
			t.Errorf("%d rounds allocated %d bytes, where the sums take %d", rounds, bytes, sums)
		}
		if df := expect.Must(n.Solve()).DF(); df != levels+rounds-1 {
			t.Errorf("%d degrees of freedom", df)
		}
	}
}
