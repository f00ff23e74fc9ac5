package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lsq/lsq/internal/dd"
)

// BenchmarkKernels times each kernel and its twin, on one block. bench/neon follows the same calls, instruction by instruction.
func BenchmarkKernels(b *testing.B) {
	rng := rand.New(rand.NewPCG(5, 0))
	s, positive, columns, rows := make([]Strip, 8), make([]float64, Rows), make([][]float64, 4), make([][]float64, Rows)
	for i := range s {
		s[i] = randomStrip(rng, Rows)
	}
	for i := range positive {
		positive[i], rows[i], columns[i%4] = 0.5+rng.Float64(), normals(rng, 4), normals(rng, Rows)
	}
	x, y, dst, numbers := normals(rng, Rows), normals(rng, Rows), normals(rng, Rows), slices.Repeat([]dd.Num{dd.Product(0.1, 0.7)}, 2*Rows)
	left, right, product := ByRows(normals(rng, 32*64), 64), ByRows(normals(rng, 64*8), 8), ByRows(normals(rng, 32*8), 8)
	out := new(struct {
		Products
		Pair
		Moments
		inners [3][Width]float64
	})
	tiles := func(height int, lows Lows) func() {
		return func() { Tiles(&out.Products, s[:height], s[2:], 4, Rows, lows) }
	}
	for _, k := range []struct {
		name string
		call func()
	}{
		{"scale", func() { Shift(&s[7], x, 0.5, 0) }},
		{"shift", func() { Shift(&s[7], x, 0.5, 0.3) }},
		{"multiply", func() { Multiply(&s[7], &s[0], &s[1], Rows) }},
		{"flat", tiles(1, Neither)}, {"flatLeft", tiles(1, Left)}, {"flatBoth", tiles(1, Both)},
		{"square", tiles(2, Neither)}, {"squareLeft", tiles(2, Left)}, {"squareBoth", tiles(2, Both)},
		{"pair", func() { out.Pair.Sum(x, y, 0.1, 0.2) }},
		{"moments", func() { out.Moments.Sum(x, y, positive, 0.1, 0.2) }},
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

//go:noinline
func repeat(times int, call func()) {
	for range times {
		call()
	}
}
