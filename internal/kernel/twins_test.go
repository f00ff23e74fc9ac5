package kernel

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/lsq/lsq/internal/dd"
)

// guard fills the memory after a kernel's rows, where the kernel must not write.
const guard = 12345.678

// margin is the number of guard words after a slice.
const margin = 40

// randomStrip returns n rows of mixed sizes, zeros up to the granule, and guard words beyond.
func randomStrip(rng *rand.Rand, n int) (s Strip) {
	squares := 0.0
	for i := range s.Hi {
		switch {
		case i < n:
			v := dd.Product(rng.NormFloat64(), math.Exp(3*rng.NormFloat64()))
			s.Hi[i], s.Lo[i] = v.Hi, v.Lo
			squares += v.Hi * v.Hi
		case i >= Padded(n):
			s.Hi[i], s.Lo[i] = guard, guard
		}
	}
	s.Bias = 1.75 * math.Sqrt(squares)
	return s
}

// normals returns n standard normal values, with guard words beyond its length.
func normals(rng *rand.Rand, n int) []float64 {
	v := slices.Repeat([]float64{guard}, n+margin)[:n]
	for i := range v {
		v[i] = rng.NormFloat64()
	}
	return v
}

// outputs holds what runStripKernels computes.
type outputs struct {
	Strips  [4]Strip
	Scans   [3]Scan
	Tiles   [3][2]Products
	Pair    Pair
	Moments Moments
	Dot     [5]float64
	Logs    float64
	Numbers []dd.Num
	Columns [][]float64
	Triples [Rows/4 + 1]TripleSums
}

// runStripKernels runs Transpose, SumOfLogs and each double-double kernel on n random rows, which depend only on n.
func runStripKernels(n int) (o outputs) {
	rng := rand.New(rand.NewPCG(1, uint64(n)))
	var in [6]Strip
	for i := range in {
		in[i] = randomStrip(rng, n)
	}

	copy(o.Strips[:], in[:])
	o.Scans[0] = Shift(&o.Strips[0], in[4].Hi[:n], 0.25, 0)
	o.Scans[1] = Shift(&o.Strips[1], in[4].Hi[:n], 4, 0.7)
	o.Scans[2].Sum, o.Scans[2].Squares = Multiply(&o.Strips[2], &in[0], &in[1], n)
	Subtract(&o.Strips[3], &in[0].Hi, dd.Product(0.1, 0.7), n)
	for i := range o.Strips {
		o.Strips[i].ahead = 0 // which only the assembly sets
	}

	for lows := range o.Tiles {
		Tiles(&o.Tiles[lows][0], in[:2], in[2:], 4, n, Lows(lows))
		Tiles(&o.Tiles[lows][1], in[:1], in[2:], 4, n, Lows(lows))
	}
	o.Pair.Sum(in[2].Hi[:n], in[3].Hi[:n], 0.3, -7)
	o.Dot = Dot(&in[0].Hi, &in[1], n)

	x := make([]dd.Num, n+4)
	for i := range x {
		x[i] = dd.Product(rng.NormFloat64(), 0.3)
		o.Numbers = append(o.Numbers, dd.Product(rng.NormFloat64(), 0.9))
	}
	AddMul(o.Numbers[:n], dd.Product(0.1, 0.3), x)

	positive := make([]float64, n)
	for i := range positive {
		positive[i] = math.Abs(in[5].Hi[i])
	}
	o.Logs = SumOfLogs(positive)
	o.Moments.Sum(in[2].Hi[:n], in[3].Hi[:n], positive, 0.3, -7)

	for i := range in {
		AddExactly(o.Triples[:(n+3)/4], rng.NormFloat64(), in[i].Hi[:])
	}

	var rows [][]float64
	for i := range n {
		rows = append(rows, in[i%6].Hi[i/6:][:12])
	}
	for range 1 + n%11 {
		o.Columns = append(o.Columns, make([]float64, n+4))
	}
	Transpose(o.Columns, 1, rows)
	return o
}

func TestTwinsAgree(t *testing.T) {
	if !Vector {
		t.Skip("no assembly in this build")
	}
	defer func() { Vector = true }()
	for n := 1; n <= Rows; n++ {
		Vector = true
		vector := runStripKernels(n)
		Vector = false
		if !reflect.DeepEqual(vector, runStripKernels(n)) {
			t.Fatalf("the twins differ on %d rows", n)
		}
		for _, s := range vector.Strips {
			if k := Padded(n); k < Rows && (s.Hi[k] != guard || s.Lo[k] != guard) {
				t.Fatalf("a guard word was overwritten after %d rows", n)
			}
		}
	}
}

// runPlainKernels runs each float64 kernel on n random rows, which depend only on n, and returns all their results.
func runPlainKernels(t *testing.T, n int) []float64 {
	rng := rand.New(rand.NewPCG(3, uint64(n)))
	a, b, c := normals(rng, n), normals(rng, n), normals(rng, n)
	inner := Inner(a, b)
	AddScaled(c, 0.3, a)
	Times(b, b, c)

	// Exp and log get arguments from their whole range, and one special value.
	for i := range a {
		a[i] *= 400
	}
	specials := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0}
	a[rng.IntN(n)] = specials[n%len(specials)]
	Exps(a, a)
	Logs(c, a)
	logs := normals(rng, n)
	for i := range logs {
		logs[i] = math.Exp(200 * logs[i])
	}
	specials = []float64{
		-1, 0x1p-1022, 0x1p-1023, math.MaxFloat64, math.Inf(-1),
		math.Copysign(0, -1), -0x1p-1030, math.Inf(1), -math.NaN(),
	}
	logs[rng.IntN(n)] = specials[n%len(specials)]
	Logs(logs, logs)

	var strips [12]Strip
	for i := range strips {
		strips[i] = randomStrip(rng, n)
	}
	var inners [3][Width]float64
	Inners(&inners, strips[1:], strips[:], 1+n%12, n)

	rows, columns := 1+n%13, 1+n%29
	product := normals(rng, rows*columns)
	left := ByRows(normals(rng, n*rows), rows).Transposed()
	right := ByRows(normals(rng, n*columns), columns)
	AddProduct(ByRows(product, columns), left, right, rows, columns, n)

	width := 4 * (1 + n%11)
	outer := normals(rng, rows*width)
	AddOuter(outer, width, normals(rng, 3*rows), 3, rows, -0.3, normals(rng, width))

	for _, v := range [][]float64{a, b, c, logs, product, outer} {
		if slices.ContainsFunc(v[len(v):][:margin], func(v float64) bool { return v != guard }) {
			t.Fatalf("a guard word was overwritten after %d rows", n)
		}
	}
	return slices.Concat([]float64{inner}, a, b, c, logs, inners[0][:], inners[1][:], inners[2][:], product, outer)
}

func TestPlainTwinsAgree(t *testing.T) {
	if !Vector {
		t.Skip("no assembly in this build")
	}
	defer func() { Vector = true }()
	for n := 1; n <= Rows; n++ {
		Vector = true
		vector := runPlainKernels(t, n)
		Vector = false
		if slices.Compare(vector, runPlainKernels(t, n)) != 0 {
			t.Fatalf("the twins differ on %d rows", n)
		}
	}
}
