package kernel

import (
	"math"
	"slices"
	"unsafe"

	"github.com/lsq/lsq/internal/dd"
)

const (
	// Rows is the most rows in a block. The error of [Tiles] grows with the square of it.
	Rows = 256
	// Width is the number of strips that stay in the second-level cache while all the others pass by.
	Width = 64
	// granule is the number of rows that most loops take at a time.
	granule = 8
)

// Vector says whether the assembly runs, or the portable twins. Only tests change it.
var Vector = supported()

// Ones is a block's constant column, and a little more. It is only to be read.
var Ones = slices.Repeat([]float64{1}, Rows+4)

// Padded rounds a number of rows up to a multiple of 8, which the loops on strips take at a time.
func Padded(n int) int { return (n + granule - 1) &^ (granule - 1) }

// A Strip is one column of a block. The value in row i is Hi[i] + Lo[i].
// In a block of n rows, those from n up to Padded(n) hold zeros.
type Strip struct {
	Hi, Lo [Rows]float64
	Bias   float64     // for Tiles: 1.75 times the column's length
	ahead  uint64      // where the column's next block may be. The long loops prefetch it while they compute.
	_      [70]float64 // spreads neighbouring strips over the sets of the cache
}

// Follow makes the loops on s prefetch the memory that the loops on o would.
func (s *Strip) Follow(o *Strip) { s.ahead = o.ahead }

// Expect makes the loops on s prefetch some sums, in place of the column's next block.
func (s *Strip) Expect(sums *dd.Num) { s.ahead = uint64(uintptr(unsafe.Pointer(sums))) }

// A Scan holds summary statistics, in plain float64, of the high parts that a loop wrote.
type Scan struct {
	Sum     float64
	Squares float64 // the sum of the squares, which is not finite if some value is not
	Max     float64 // the largest magnitude
	Low     uint64  // not 0 if some low part is not 0
}

// Shift sets dst to x·scale − shift, exactly, for scale a power of two, and pads it with zeros.
// Where shift is 0 it leaves dst.Lo alone, and Low is 0. x may be dst.Hi.
func Shift(dst *Strip, x []float64, scale, shift float64) (s Scan) {
	_ = dst.Hi[:len(x)] // the assembly checks no bounds
	whole := len(x) &^ (granule - 1)
	switch {
	case whole == 0:
	case !Vector:
		s = shiftGo(dst, x[:whole], scale, shift)
	case shift == 0:
		scaleAsm(dst, &x[0], whole, scale, 0, &s)
	default:
		shiftAsm(dst, &x[0], whole, scale, shift, &s)
	}
	for i := len(x); i%granule != 0; i++ { // the padding
		dst.Hi[i] = 0
		if shift != 0 {
			dst.Lo[i] = 0
		}
	}
	for i := whole; i < len(x); i++ { // the rows after the last whole granule
		z := shiftOne(dst, i, x[i], scale, shift)
		s.Sum += z.Hi
		s.Squares += float64(z.Hi * z.Hi)
		s.Max = larger(s.Max, math.Abs(z.Hi))
		s.Low |= math.Float64bits(z.Lo)
	}
	s.Low &^= signBit // as −0 is 0
	return s
}

// shiftOne sets row i of dst to x·scale − shift, and returns it.
func shiftOne(dst *Strip, i int, x, scale, shift float64) dd.Num {
	z := dd.Of(float64(x * scale))
	if shift != 0 {
		z = dd.Sum(z.Hi, -shift)
		dst.Lo[i] = z.Lo
	}
	dst.Hi[i] = z.Hi
	return z
}

// shiftGo is the twin of shiftAsm and scaleAsm. It has eight lanes, and takes two at a time.
func shiftGo(dst *Strip, x []float64, scale, shift float64) Scan {
	var sums, squares [granule]float64
	var largest float64
	var low uint64
	hi, lo := dst.Hi[:len(x)], dst.Lo[:len(x)]
	if shift != 0 {
		for i, v := range x {
			z := dd.Sum(float64(v*scale), -shift)
			hi[i], lo[i] = z.Hi, z.Lo
			low |= math.Float64bits(z.Lo)
		}
		// The loop below then only has to scan the high parts.
		x = hi
		scale = 1
	}
	for pair := range uint(granule / 2) {
		var s0, s1, q0, q1 float64
		// The second test is redundant, and lets the compiler drop the bounds checks.
		for i := 2 * pair; i+1 < uint(len(x)) && i < uint(len(x)); i += granule {
			a, b := float64(x[i]*scale), float64(x[i+1]*scale)
			hi[i], hi[i+1] = a, b
			s0, s1 = s0+a, s1+b
			q0, q1 = q0+float64(a*a), q1+float64(b*b)
			if a > largest || -a > largest || b > largest || -b > largest {
				largest = larger(larger(largest, math.Abs(a)), math.Abs(b))
			}
		}
		sums[2*pair], sums[2*pair+1] = s0, s1
		squares[2*pair], squares[2*pair+1] = q0, q1
	}
	return Scan{Sum: wideTotal(&sums), Squares: wideTotal(&squares), Max: largest, Low: low}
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

// multiplyGo is the twin of multiplyAsm.
func multiplyGo(dst, a, b *Strip, n int) (float64, float64) {
	var sum, squares [granule]float64
	for i := range uint(len(dst.Hi[:n])) {
		y := dd.Num{Hi: b.Hi[i], Lo: b.Lo[i]}
		p := dd.Num{Hi: a.Hi[i], Lo: a.Lo[i]}.Mul(y)
		dst.Hi[i], dst.Lo[i] = p.Hi, p.Lo
		sum[i%granule] += p.Hi
		squares[i%granule] += float64(p.Hi * y.Hi)
	}
	return wideTotal(&sum), wideTotal(&squares)
}

// Transpose sets columns[k][i] to rows[i][first+k].
func Transpose(columns [][]float64, first int, rows [][]float64) {
	// The assembly checks no bounds.
	for _, column := range columns {
		_ = column[len(rows)-1]
	}
	for _, row := range rows {
		_ = row[first+len(columns)-1]
	}
	done := 0
	if Vector && len(columns) >= 4 && len(rows) >= 4 {
		done = len(rows) &^ 3
		for k := 0; k < len(columns); k += 4 {
			from := min(k, len(columns)-4) // the last four may overlap the four before
			transposeAsm(&columns[from], &rows[0], done, first+from)
		}
	}
	transposeGo(columns, first, rows, done)
}

// transposeGo is the twin of transposeAsm, for the rows from i on.
// It takes four rows at a time, to spread the cost of finding each column.
func transposeGo(columns [][]float64, first int, rows [][]float64, i int) {
	n := len(columns)
	for ; i+4 <= len(rows); i += 4 {
		a := rows[i][first:][:n]
		b := rows[i+1][first:][:n]
		c := rows[i+2][first:][:n]
		d := rows[i+3][first:][:n]
		for k, column := range columns {
			to := (*[4]float64)(column[i : i+4])
			to[0], to[1], to[2], to[3] = a[k], b[k], c[k], d[k]
		}
	}
	for ; i < len(rows); i++ {
		for k, column := range columns {
			column[i] = rows[i][first+k]
		}
	}
}
