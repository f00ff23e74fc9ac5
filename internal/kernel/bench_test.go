package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lsq/lsq/internal/dd"
)

// BenchmarkKernels times each kernel and its twin, on one block.
// The program bench/neon follows the same calls, instruction by instruction.
func BenchmarkKernels(b *testing.B) {
	rng := rand.New(rand.NewPCG(5, 0))
	s := make([]Strip, 8)
	for i := range s {
		s[i] = randomStrip(rng, Rows)
	}
	positive := make([]float64, Rows)
	rows := make([][]float64, Rows)
	columns := make([][]float64, 4)
	for i := range Rows {
		positive[i] = 0.5 + rng.Float64()
		rows[i] = normals(rng, 4)
		columns[i%4] = normals(rng, Rows)
	}
	x, y, dst := normals(rng, Rows), normals(rng, Rows), normals(rng, Rows)
	numbers := slices.Repeat([]dd.Num{dd.Product(0.1, 0.7)}, 2*Rows)
	left := ByRows(normals(rng, 32*64), 64)
	right := ByRows(normals(rng, 64*8), 8)
	product := ByRows(normals(rng, 32*8), 8)
	out := new(struct {
		products Products
		pair     Pair
		moments  Moments
		inners   [3][Width]float64
		triples  [Rows / 4]TripleSums
	})
	tiles := func(height int, lows Lows) func() {
		return func() { Tiles(&out.products, s[:height], s[2:], 4, Rows, lows) }
	}
	for _, k := range []struct {
		name string
		call func()
	}{
		{"scale", func() { Shift(&s[7], x, 0.5, 0) }},
		{"shift", func() { Shift(&s[7], x, 0.5, 0.3) }},
		{"multiply", func() { Multiply(&s[7], &s[0], &s[1], Rows) }},
		{"flat", tiles(1, Neither)},
		{"flatLeft", tiles(1, Left)},
		{"flatBoth", tiles(1, Both)},
		{"square", tiles(2, Neither)},
		{"squareLeft", tiles(2, Left)},
		{"squareBoth", tiles(2, Both)},
		{"pair", func() { out.pair.Sum(x, y, 0.1, 0.2) }},
		{"moments", func() { out.moments.Sum(x, y, positive, 0.1, 0.2) }},
		{"subtract", func() { Subtract(&s[7], &s[0].Hi, numbers[Rows], Rows) }},
		{"dot", func() { Dot(&s[0].Hi, &s[1], Rows) }},
		{"addMul", func() { AddMul(numbers[:Rows], numbers[Rows], numbers[Rows:]) }},
		{"transpose", func() { Transpose(columns, 0, rows) }},
		{"significands", func() { SumOfLogs(positive) }},
		{"exp", func() { Exps(dst, x) }},
		{"log", func() { Logs(dst, positive) }},
		{"inner", func() { Inner(x, y) }},
		{"addScaled", func() { AddScaled(dst, 0.3, x) }},
		{"times", func() { Times(dst, x, y) }},
		{"inners", func() { Inners(&out.inners, s, s[3:], 4, Rows) }},
		{"addProduct", func() { AddProduct(product, left, right, 32, 8, 64) }},
		{"addOuter", func() { AddOuter(product.Data, 32, x, 1, 8, 0.3, y[:32]) }},
		{"addExactly", func() { AddExactly(out.triples[:], 0.3, x) }},
	} {
		for _, name := range []string{"vector", "portable"} {
			vector := name == "vector"
			if vector && !supported() {
				continue
			}
			b.Run(k.name+"/"+name, func(b *testing.B) {
				defer func() { Vector = supported() }()
				Vector = vector
				repeat(b.N, k.call)
			})
		}
	}
}

// repeat makes the timed calls. It is never inlined, as bench/neon finds them in a trace by its name.
//
//go:noinline
func repeat(times int, call func()) {
	for range times {
		call()
	}
}
