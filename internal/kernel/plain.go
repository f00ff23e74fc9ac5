package kernel

import (
	"math"
	"unsafe"
)

// The loops in this file work in plain float64.

// longest is the most values that one call of the assembly takes.
const longest = 1 << 14

// Inner returns Σ a·b.
func Inner(a, b []float64) (sum float64) {
	b = b[:len(a)]
	for len(a) >= 16 {
		whole, part := min(len(a), longest)&^15, 0.0
		if Vector {
			innerAVX(&a[0], &b[0], whole, &part)
		} else {
			part = innerGo(a[:whole], b)
		}
		sum, a, b = sum+part, a[whole:], b[whole:]
	}
	for i, v := range a {
		sum += float64(v * b[i])
	}
	return sum
}

func innerGo(a, b []float64) float64 {
	var sums [16]float64
	for i, v := range a {
		sums[i&15] = math.FMA(v, b[i], sums[i&15])
	}
	for i := range granule {
		sums[i] += sums[i+granule]
	}
	return wideTotal((*[granule]float64)(sums[:]))
}

// AddScaled adds m·x to y.
func AddScaled(y []float64, m float64, x []float64) {
	x = x[:len(y)]
	for Vector && len(y) >= granule {
		whole := min(len(y), longest) &^ (granule - 1)
		addScaledAVX(&y[0], &x[0], whole, m)
		y, x = y[whole:], x[whole:]
	}
	for i, v := range x {
		y[i] = math.FMA(m, v, y[i])
	}
}

// Times sets dst[i] to a[i]·b[i].
func Times(dst, a, b []float64) {
	a, b = a[:len(dst)], b[:len(dst)]
	for Vector && len(dst) >= granule {
		whole := min(len(dst), longest) &^ (granule - 1)
		timesAVX(&dst[0], &a[0], &b[0], whole)
		dst, a, b = dst[whole:], a[whole:], b[whole:]
	}
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

// Inners is Tiles for the high parts alone, and for three strips a.
func Inners(out *[3][Width]float64, a, b []Strip, count, n int) {
	_, _, _ = a[2], b[(count-1)|3], out[0][count-1]
	if n = Padded(n); Vector {
		innersAVX(out, (count+3)/4, &a[0], &b[0], n)
		return
	}
	for i := range out {
		for j := 0; j < (count+3)&^3; j += 2 {
			out[i][j], out[i][j+1] = twoInnersGo(a[i].Hi[:n], &b[j].Hi, &b[j+1].Hi)
		}
	}
}

func twoInnersGo(a []float64, b, c *[Rows]float64) (float64, float64) {
	var s0, s1, s2, s3, t0, t1, t2, t3 float64
	for k := 0; k < len(a)-3 && k < Rows-3; k += 4 {
		s0, s1, s2, s3 = math.FMA(a[k], b[k], s0), math.FMA(a[k+1], b[k+1], s1), math.FMA(a[k+2], b[k+2], s2), math.FMA(a[k+3], b[k+3], s3)
		t0, t1, t2, t3 = math.FMA(a[k], c[k], t0), math.FMA(a[k+1], c[k+1], t1), math.FMA(a[k+2], c[k+2], t2), math.FMA(a[k+3], c[k+3], t3)
	}
	return (s0 + s1) + (s2 + s3), (t0 + t1) + (t2 + t3)
}

// InnersError bounds the error of Inners on n rows, as a multiple of the product of the lengths: a rounding
// for each step of a lane, two for the sum over the lanes, and one each for the low parts that are left out.
func InnersError(n int) float64 { return float64((n+3)/4+5) * 0x1p-53 }

// A Matrix has its entry (i, j) at Data[i·Stride + j·Step].
type Matrix struct {
	Data         []float64
	Stride, Step int
}

// ByRows is the matrix whose rows of that length follow each other.
func ByRows(data []float64, length int) Matrix { return Matrix{data, length, 1} }

// ByStrips is the matrix whose rows are the high parts of the strips, in the same memory.
func ByStrips(strips []Strip) Matrix {
	const stride = int(unsafe.Sizeof(Strip{}) / 8) // which is whole on every processor, as each field has 8 bytes
	return Matrix{unsafe.Slice(&strips[0].Hi[0], (len(strips)-1)*stride+Rows), stride, 1}
}

// From returns the part of m whose corner is (i, j).
func (m Matrix) From(i, j int) Matrix {
	return Matrix{m.Data[min(i*m.Stride+j*m.Step, len(m.Data)):], m.Stride, m.Step}
}

// Transposed returns the transpose of m, in the same memory.
func (m Matrix) Transposed() Matrix { return Matrix{m.Data, m.Step, m.Stride} }

// Row returns the first n entries of row i, for a Step of 1.
func (m Matrix) Row(i, n int) []float64 { return m.Data[i*m.Stride:][:n] }

// AddProduct adds a·b to the rows×columns matrix c, for a of that depth. The Steps of b and c must be 1.
// Each entry takes its terms in order, so the result does not depend on how the work is divided.
func AddProduct(c, a, b Matrix, rows, columns, depth int) {
	const deepest = 128
	tall, wide := rows&^3, columns&^7
	if !Vector || depth == 0 || wide == 0 {
		tall = 0
	}
	if tall > 0 {
		_, _ = c.Data[(tall-1)*c.Stride+wide-1], a.Data[(tall-1)*a.Stride+(depth-1)*a.Step]
		var panel [deepest][8]float64 // rows of b that are far apart could evict each other
		for first := 0; first < depth; first += deepest {
			some := panel[:min(deepest, depth-first)]
			for j := 0; j < wide; j += 8 {
				for k := range some {
					row := [8]float64(b.Data[(first+k)*b.Stride+j:])
					some[k] = row
				}
				for i := 0; i < tall; i += 4 {
					addProductAVX(&c.Data[i*c.Stride+j], c.Stride, &a.Data[i*a.Stride+first*a.Step], a.Stride, a.Step, &some[0], len(some))
				}
			}
		}
	}
	for i := range rows {
		from := 0
		if i < tall {
			from = wide
		}
		for k := 0; k < depth && from < columns; k++ {
			AddScaled(c.Row(i, columns)[from:], a.Data[i*a.Stride+k*a.Step], b.Row(k, columns)[from:])
		}
	}
}
