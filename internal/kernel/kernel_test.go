package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/lsq/lsq/internal/dd"
)

const guard = 12345.678

// randomStrip has n rows of mixed sizes, zeros up to the granule, and guard words beyond.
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
}

func runAll(n int) (o outputs) {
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
	for lows := range o.Tiles {
		Tiles(&o.Tiles[lows][0], in[:2], in[2:], 4, n, Lows(lows))
		Tiles(&o.Tiles[lows][1], in[:1], in[2:], 4, n, Lows(lows))
	}
	o.Pair.Sum(in[2].Hi[:n], in[3].Hi[:n], 0.3, -7)
	for i := range o.Strips {
		o.Strips[i].ahead = 0
	}
	o.Dot = Dot(&in[0].Hi, &in[1], n)
	x := make([]dd.Num, n+4)
	for i := range x {
		x[i] = dd.Product(rng.NormFloat64(), 0.3)
		o.Numbers = append(o.Numbers, dd.Product(rng.NormFloat64(), 0.9))
	}
	positive := make([]float64, n)
	for i := range positive {
		positive[i] = math.Abs(in[5].Hi[i])
	}
	o.Logs = SumOfLogs(positive)
	o.Moments.Sum(in[2].Hi[:n], in[3].Hi[:n], positive, 0.3, -7)
	var rows [][]float64
	for i := range n {
		rows = append(rows, in[i%6].Hi[i/6:][:12])
	}
	for range 1 + n%11 {
		o.Columns = append(o.Columns, make([]float64, n+4))
	}
	Transpose(o.Columns, 1, rows)
	AddMul(o.Numbers[:n], dd.Product(0.1, 0.3), x)
	return o
}

func TestTwinsAgree(t *testing.T) {
	if !Vector {
		t.Skip("no assembly in this build")
	}
	defer func() { Vector = true }()
	for n := 1; n <= Rows; n++ {
		Vector = true
		vector := runAll(n)
		Vector = false
		if !reflect.DeepEqual(vector, runAll(n)) {
			t.Fatalf("the twins differ on %d rows", n)
		}
		for _, s := range vector.Strips {
			if k := Padded(n); k < Rows && (s.Hi[k] != guard || s.Lo[k] != guard) {
				t.Fatalf("a guard word was overwritten after %d rows", n)
			}
		}
	}
}

func exactSum(parts ...float64) *big.Float {
	sum := new(big.Float).SetPrec(2000)
	for _, p := range parts {
		sum.Add(sum, big.NewFloat(p))
	}
	return sum
}

// miss is |Σparts − Σa·b|.
func miss(a, b *Strip, n int, parts ...float64) float64 {
	sum := exactSum(parts...)
	for i := range n {
		p := exactSum(a.Hi[i], a.Lo[i])
		sum.Sub(sum, p.Mul(p, exactSum(b.Hi[i], b.Lo[i])))
	}
	f, _ := sum.Float64()
	return math.Abs(f)
}

func TestErrorBounds(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	for n := 1; n <= Rows; n += 5 {
		s := []Strip{randomStrip(rng, n), randomStrip(rng, n), {}, {}}
		var out Products
		Tiles(&out, s[:2], s, 2, n, Both)
		for k := range 4 {
			a, b := &s[k/2], &s[k%2]
			if got, limit := miss(a, b, n, out[k/2][k%2].Hi, out[k/2][k%2].Lo), TileError(n)*a.Bias*b.Bias/(1.75*1.75); got > limit {
				t.Errorf("Tiles on %d rows is off by %g, above its bound %g", n, got, limit)
			}
		}
		s[0].Lo = [Rows]float64{}
		parts := Dot(&s[0].Hi, &s[1], n)
		if got, limit := miss(&s[0], &s[1], n, parts[:]...), 1000*dd.U2*dd.U*s[0].Bias*s[1].Bias; got > limit {
			t.Errorf("Dot on %d rows is off by %g, above %g", n, got, limit)
		}
	}
}

func TestSumOfLogs(t *testing.T) {
	for _, v := range []float64{1, 1.9, 1e300, 0x1p-1070} {
		x := make([]float64, Rows-3)
		for i := range x {
			x[i] = v
		}
		if got, want := SumOfLogs(x), (Rows-3)*math.Log2(v)*math.Ln2; math.Abs(got-want) > 1e-14*math.Abs(want) {
			t.Errorf("SumOfLogs of %g = %g, want %g", v, got, want)
		}
	}
}
