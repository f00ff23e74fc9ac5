package kernel

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
)

// Lows says which operands of a product have low parts. The others' are not read.
type Lows int

const (
	Neither Lows = iota
	Left
	Both
)

// Products holds the dot products of two strips with many. The high and low parts of each may overlap.
type Products [2][Width]dd.Num

// Tiles sets out[i][j] to the dot product of a[i] with b[j] over n rows, for one or two strips a,
// and the first count strips b. It works in tiles of four products, flat (1×4) or square (2×2),
// so it may read three more strips b, and write their products.
//
// Let N be the product of the two columns' lengths. No partial sum exceeds N,
// so an accumulator s that starts at the bias σ = 1.75²·N stays in [2N, 4.1N].
// Then for s′ = fma(a, b, s) the difference s − s′ is exact (Sterbenz), and
// fma(a, b, s − s′) is what s′ lost, at most 4.1uN. A second accumulator sums
// those. At the end s − σ is exact, and so is its sum over the four lanes.
func Tiles(out *Products, a, b []Strip, count, n int, lows Lows) {
	_, _ = b[(count-1)|3], out[0][count-1] // the assembly checks no bounds
	tiles := (count*len(a) + 3) / 4
	flat := len(a) == 1
	n = Padded(n)
	switch {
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

// TileError bounds the error of [Tiles] on n rows, as a multiple of N, the product of the two columns' lengths.
//
// After i of a lane's k steps the second accumulator is at most 4.1uN·i, so
// its roundings total 4.1u²N·k(k + 1)/2 a lane. The other terms cover the
// rounding of each loss, the low parts, and the sum over the lanes.
func TileError(n int) float64 {
	k := float64((n + 3) / 4)
	return (float64(8.2*k*k) + float64(96*k) + 32) * dd.U2
}

// tilesGo is the twin of the six routines for flat and square tiles.
func tilesGo(out *Products, a, b []Strip, n int, lows Lows) {
	for j := range b {
		for i := range a {
			out[i][j].Hi, out[i][j].Lo = productGo(&a[i], &b[j], n, lows)
		}
	}
}

// productGo returns one dot product of a tile. It takes two lanes at a time.
func productGo(a, b *Strip, n int, lows Lows) (hi, lo float64) {
	bias := float64(a.Bias * b.Bias)
	var sums [4]biasedSum
	end := min(uint(n), Rows-1) // which shows the compiler that i+1 is in range
	for lane := uint(0); lane < 3; lane += 2 {
		r0, r1 := biasedSum{Hi: bias}, biasedSum{Hi: bias}
		if lows == Neither {
			for i := lane; i < end; i += 4 {
				r0, r1 = r0.plusProduct(a.Hi[i], b.Hi[i]), r1.plusProduct(a.Hi[i+1], b.Hi[i+1])
			}
		} else {
			// The products with low parts are as small as the rounding errors e, and join them.
			for i := lane; i < end; i += 4 {
				x0, x1 := a.Hi[i], a.Hi[i+1]
				y0, y1 := b.Hi[i], b.Hi[i+1]
				s0, e0 := addBiased(r0.Hi, x0, y0)
				s1, e1 := addBiased(r1.Hi, x1, y1)
				e0, e1 = math.FMA(a.Lo[i], y0, e0), math.FMA(a.Lo[i+1], y1, e1)
				if lows == Both {
					e0, e1 = math.FMA(x0, b.Lo[i], e0), math.FMA(x1, b.Lo[i+1], e1)
				}
				r0, r1 = biasedSum{s0, r0.Lo + e0}, biasedSum{s1, r1.Lo + e1}
			}
		}
		sums[lane], sums[lane+1] = r0, r1
	}
	return totalOf(&sums, bias)
}

// Inners sets out[i][j] to the dot product of a[i].Hi with b[j].Hi over n rows, in plain float64, for three strips a
// and the first count strips b. It works in tiles of 3×4, so it may read three more strips b, and write their products.
func Inners(out *[3][Width]float64, a, b []Strip, count, n int) {
	_, _, _ = a[2], b[(count-1)|3], out[0][count-1] // the assembly checks no bounds
	n = Padded(n)
	if Vector {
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

// InnersError bounds the error of [Inners] on n rows, as a multiple of the product of the lengths: a rounding
// for each step of a lane, two for the sum over the lanes, and one each for the low parts that are left out.
func InnersError(n int) float64 { return float64((n+3)/4+5) * dd.U }

// innersGo is the twin of innersAsm, for half a tile. It returns the lanes of its 3×2 products, by rows.
func innersGo(a *[3]Strip, b *[2]Strip, n int) (sums [6]lanes) {
	for lane := range uint(4) {
		var s0, s1, s2, s3, s4, s5 float64
		for i := lane; i < uint(len(a[0].Hi[:n])); i += 4 {
			a0, a1, a2 := a[0].Hi[i], a[1].Hi[i], a[2].Hi[i]
			b0, b1 := b[0].Hi[i], b[1].Hi[i]
			s0, s1 = math.FMA(a0, b0, s0), math.FMA(a0, b1, s1)
			s2, s3 = math.FMA(a1, b0, s2), math.FMA(a1, b1, s3)
			s4, s5 = math.FMA(a2, b0, s4), math.FMA(a2, b1, s5)
		}
		sums[0][lane], sums[1][lane] = s0, s1
		sums[2][lane], sums[3][lane] = s2, s3
		sums[4][lane], sums[5][lane] = s4, s5
	}
	return sums
}
