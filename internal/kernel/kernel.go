// Package kernel holds the hot loops. Each has a version for AVX2 and one for NEON, which
// gen writes, and a twin in Go that gives the same bits.
//
// No call works on more than a block of rows or one row of a matrix, so none
// holds off the scheduler or the garbage collector for long.
package kernel

//go:generate go run ./gen

import (
	"math"
	"slices"
	"unsafe"

	"github.com/lsq/lsq/internal/dd"
)

const (
	Rows    = 256 // in a block. The error of Tiles grows with the square of it.
	Width   = 64  // strips that stay in the second-level cache while all the others pass by
	granule = 8   // rows that the loops take at a time
)

// Vector says whether the assembly runs. Only tests change it.
var Vector = supported()

// A Strip is one column of a block, each value in two parts. The rows from n
// up to Padded(n) hold zeros.
type Strip struct {
	Hi, Lo [Rows]float64
	Bias   float64     // for Tiles: 1.75 times the column's length
	ahead  uint64      // where the column's next block may be. The long loops fetch it while they compute.
	_      [70]float64 // spreads neighbouring strips over the sets of the cache
}

// Follow makes the loops on s fetch what those on o would.
func (s *Strip) Follow(o *Strip) { s.ahead = o.ahead }

// Expect makes them fetch these sums instead.
func (s *Strip) Expect(sums *dd.Num) { s.ahead = uint64(uintptr(unsafe.Pointer(sums))) }

// Ones is the constant column, and a little more.
var Ones = slices.Repeat([]float64{1}, Rows+4)

// Padded rounds a number of rows up to a whole granule.
func Padded(n int) int { return (n + granule - 1) &^ (granule - 1) }

// Scan describes the high parts that a kernel wrote, in plain float64.
type Scan struct {
	Sum, Squares float64 // Squares is not finite if some value is not
	Max          float64 // the largest magnitude
	Low          uint64  // not 0 if some low part is not 0
}

// Shift sets dst to x·scale − shift, exactly, for scale a power of two.
// Where shift is 0 it leaves dst.Lo alone, and Low is 0. x may be dst.Hi.
func Shift(dst *Strip, x []float64, scale, shift float64) (s Scan) {
	whole := len(x) &^ (granule - 1)
	switch _ = dst.Hi[:len(x)]; {
	case whole == 0:
	case !Vector:
		s = shiftGo(dst, x[:whole], scale, shift)
	case shift == 0:
		scaleAsm(dst, &x[0], whole, scale, 0, &s)
	default:
		shiftAsm(dst, &x[0], whole, scale, shift, &s)
	}
	for i := len(x); i%granule != 0; i++ {
		if dst.Hi[i] = 0; shift != 0 {
			dst.Lo[i] = 0
		}
	}
	for i := whole; i < len(x); i++ {
		z := shiftOne(dst, i, x[i], scale, shift)
		s.Sum += z.Hi
		s.Squares += float64(z.Hi * z.Hi)
		s.Max = larger(s.Max, math.Abs(z.Hi))
		s.Low |= math.Float64bits(z.Lo)
	}
	s.Low &^= 1 << 63
	return s
}

// Multiply sets the n rows of dst to a·b, within 6u². It returns Σa·b and Σa·b², in plain float64.
func Multiply(dst, a, b *Strip, n int) (sum, squares float64) {
	if !Vector {
		return multiplyGo(dst, a, b, Padded(n))
	}
	var s Scan
	multiplyAsm(dst, a, b, Padded(n), &s)
	return s.Sum, s.Squares
}

// Lows says which side of a product has low parts.
type Lows int

const (
	Neither Lows = iota
	Left
	Both
)

// Products holds the dot products of two strips with many. Their parts may overlap.
type Products [2][Width]dd.Num

// Tiles sets out[i][j] to the dot product of a[i] with b[j], for one or two strips a,
// and the first count strips b. It works in tiles of four, so it may read and write three more.
//
// Let N be the product of the two columns' lengths. No partial sum exceeds N,
// so an accumulator s that starts at the bias σ = 1.75²·N stays in [2N, 4.1N].
// Then for s′ = fma(a, b, s) the difference s − s′ is exact (Sterbenz), and
// fma(a, b, s − s′) is what s′ lost, at most 4.1uN. A second accumulator sums
// those. At the end s − σ is exact, and so is its sum over the four lanes.
func Tiles(out *Products, a, b []Strip, count, n int, lows Lows) {
	_, _ = b[(count-1)|3], out[0][count-1]
	tiles := (count*len(a) + 3) / 4
	switch n, flat := Padded(n), len(a) == 1; {
	case !Vector:
		tilesGo(out, a, b[:count], n, lows)
	case flat && lows == Neither:
		flatAsm(out, tiles, &a[0], &b[0], n)
	case flat && lows == Left:
		flatLeftAsm(out, tiles, &a[0], &b[0], n)
	case flat:
		flatBothAsm(out, tiles, &a[0], &b[0], n)
	case lows == Neither:
		squareAsm(out, tiles, &a[0], &b[0], n)
	case lows == Left:
		squareLeftAsm(out, tiles, &a[0], &b[0], n)
	default:
		squareBothAsm(out, tiles, &a[0], &b[0], n)
	}
}

// TileError bounds the error of Tiles on n rows, as a multiple of N.
//
// After i of a lane's k steps the second accumulator is at most 4.1uN·i, so
// its roundings total 4.1u²N·k(k + 1)/2 a lane. The other terms cover the
// rounding of each loss, the low parts, and the sum over the lanes.
func TileError(n int) float64 {
	k := float64((n + 3) / 4)
	return (float64(8.2*k*k) + float64(96*k) + 32) * dd.U2
}

// A Pair holds Σa, Σb, Σa², Σa·b and Σb², each as Hi + Lo: the tiles of a line, without their waste.
type Pair struct {
	Hi, Lo [5]float64
	bias   [3]float64 // of the constant, a and b
}

// Sum fills p for a = x − shiftX and b = y − shiftY, each rounded, with the method and the error of Tiles.
func (p *Pair) Sum(x, y []float64, shiftX, shiftY float64) {
	whole := len(x) &^ 3
	tail := [2]lanes{{shiftX, shiftX, shiftX, shiftX}, {shiftY, shiftY, shiftY, shiftY}}
	for i := whole; i < len(x); i++ {
		tail[0][i&3], tail[1][i&3] = x[i], y[i]
	}
	p.bias[0] = 1.75 * math.Sqrt(float64(len(x)))
	if y = y[:len(x)]; Vector {
		pairAsm(p, &x[0], &y[0], whole, &tail, shiftX, shiftY)
	} else {
		pairGo(p, grouped(x), grouped(y), &tail, shiftX, shiftY)
	}
}

// Transpose sets columns[k][i] to rows[i][first+k].
func Transpose(columns [][]float64, first int, rows [][]float64) {
	for _, c := range columns {
		_ = c[len(rows)-1]
	}
	for _, row := range rows {
		_ = row[first+len(columns)-1]
	}
	done := 0
	if Vector && len(columns) >= 4 && len(rows) >= 4 {
		done = len(rows) &^ 3
		for k := 0; k < len(columns); k += 4 {
			k := min(k, len(columns)-4) // the last four may overlap the four before
			transposeAsm(&columns[k], &rows[0], done, first+k)
		}
	}
	transposeGo(columns, first, rows, done)
}

// factors describes the product of some values.
type factors struct {
	product   float64 // of their significands
	exponents int64   // the sum of their exponent fields
	least     float64 // of them and 1
}

// SumOfLogs returns Σ ln x for a block of positive values. It takes one
// logarithm, as the product of so few significands cannot overflow.
func SumOfLogs(x []float64) float64 {
	whole := len(x) &^ (granule - 1)
	f := factors{product: 1}
	if Vector && whole > 0 {
		significandsAsm(&x[0], whole, &f)
	} else {
		f = significandsGo(x[:whole])
	}
	if f.least < 0x1p-1022 { // a subnormal number has no exponent field
		f, whole = factors{product: 1}, 0
	}
	f.exponents -= 1023 * int64(whole)
	for _, v := range x[whole:] {
		fraction, e := math.Frexp(v)
		f.product, f.exponents = f.product*2*fraction, f.exponents+int64(e-1)
	}
	return Log(f.product) + float64(float64(f.exponents)*math.Ln2)
}

// Subtract takes c·z from the n rows of r. It leaves r's parts overlapping.
func Subtract(r *Strip, z *[Rows]float64, c dd.Num, n int) {
	if Vector {
		subtractAsm(r, z, Padded(n), -c.Hi, -c.Lo)
	} else {
		subtractGo(r, z, Padded(n), c.Neg())
	}
}

// Dot returns five numbers whose sum is Σz·r, within 2²⁰u³·Σ|z·r| and usually
// within 100u³ of that. The parts of r must not overlap.
//
// With N = Σ|z·r|, the rounded products are summed over a bias 4N. What that
// sum loses, the products' own errors, and the products with r.Lo are each
// summed over a bias of their own size. What those three lose is the fifth number.
func Dot(z *[Rows]float64, r *Strip, n int) (parts [5]float64) {
	if Vector {
		dotAsm(z, r, Padded(n), &parts)
		return parts
	}
	return dotGo(z, r, Padded(n))
}

// AddMul sets y[i] to y[i].AddMul(m, x[i]).
func AddMul(y []dd.Num, m dd.Num, x []dd.Num) {
	x = x[:len(y)]
	done := 0
	if Vector && len(y) >= 4 {
		done = len(y) &^ 3
		addMulAsm(&y[0], &x[0], done, m.Hi, m.Lo)
	}
	for i := done; i < len(y); i++ {
		y[i] = y[i].AddMul(m, x[i])
	}
}
