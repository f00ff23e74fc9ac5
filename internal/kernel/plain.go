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
			innerAsm(&a[0], &b[0], whole, &part)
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
	left := grouped(a)
	right := grouped(b)[:len(left)]
	for g := range uint(4) {
		var s0, s1, s2, s3 float64
		for i := g; i < uint(len(left)); i += 4 {
			x, y := &left[i], &right[i]
			s0, s1, s2, s3 = math.FMA(x[0], y[0], s0), math.FMA(x[1], y[1], s1), math.FMA(x[2], y[2], s2), math.FMA(x[3], y[3], s3)
		}
		*(*lanes)(sums[4*g:]) = lanes{s0, s1, s2, s3}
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
		addScaledAsm(&y[0], &x[0], whole, m)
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
		timesAsm(&dst[0], &a[0], &b[0], whole)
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
		innersAsm(out, (count+3)/4, &a[0], &b[0], n)
		return
	}
	for j := 0; j < (count+3)&^3; j += 2 {
		sums := innersGo((*[3]Strip)(a), (*[2]Strip)(b[j:]), n)
		for k := range sums {
			out[k/2][j+k%2] = sums[k].total()
		}
	}
}

// innersGo returns the lanes of a tile of 3×2.
func innersGo(a *[3]Strip, b *[2]Strip, n int) (sums [6]lanes) {
	for lane := range uint(4) {
		var s0, s1, s2, s3, s4, s5 float64
		for i := lane; i < uint(len(a[0].Hi[:n])); i += 4 {
			x, y, z, u, v := a[0].Hi[i], a[1].Hi[i], a[2].Hi[i], b[0].Hi[i], b[1].Hi[i]
			s0, s1, s2, s3, s4, s5 = math.FMA(x, u, s0), math.FMA(x, v, s1), math.FMA(y, u, s2), math.FMA(y, v, s3), math.FMA(z, u, s4), math.FMA(z, v, s5)
		}
		sums[0][lane], sums[1][lane], sums[2][lane], sums[3][lane], sums[4][lane], sums[5][lane] = s0, s1, s2, s3, s4, s5
	}
	return sums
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
	if depth == 0 || wide == 0 {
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
					if Vector {
						addProductAsm(&c.Data[i*c.Stride+j], c.Stride, &a.Data[i*a.Stride+first*a.Step], a.Stride, a.Step, &some[0], len(some))
						continue
					}
					for r := range 4 {
						addProductGo((*[8]float64)(c.Data[(i+r)*c.Stride+j:]), a.Data[(i+r)*a.Stride+first*a.Step:], a.Step, some)
					}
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

// addProductGo takes one row of a tile.
func addProductGo(c *[8]float64, a []float64, step int, b [][8]float64) {
	s0, s1, s2, s3, s4, s5, s6, s7 := c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7]
	for k := range b {
		m, x := a[k*step], &b[k]
		s0, s1, s2, s3 = math.FMA(m, x[0], s0), math.FMA(m, x[1], s1), math.FMA(m, x[2], s2), math.FMA(m, x[3], s3)
		s4, s5, s6, s7 = math.FMA(m, x[4], s4), math.FMA(m, x[5], s5), math.FMA(m, x[6], s6), math.FMA(m, x[7], s7)
	}
	*c = [8]float64{s0, s1, s2, s3, s4, s5, s6, s7}
}
