package kernel

import (
	"math"
	"unsafe"
)

// A Matrix is a view of some float64s, with its entry (i, j) at Data[i·Stride + j·Step]. It does not know its size.
type Matrix struct {
	Data         []float64
	Stride, Step int
}

// ByRows returns the matrix whose rows have the given length, and follow each other in data.
func ByRows(data []float64, length int) Matrix { return Matrix{Data: data, Stride: length, Step: 1} }

// ByStrips returns the matrix whose rows are the high parts of the strips, in the same memory.
func ByStrips(strips []Strip) Matrix {
	const stride = int(unsafe.Sizeof(Strip{}) / 8) // which is whole on every processor, as each field has 8 bytes
	return Matrix{Data: unsafe.Slice(&strips[0].Hi[0], (len(strips)-1)*stride+Rows), Stride: stride, Step: 1}
}

// From returns the part of m whose top left corner is (i, j).
func (m Matrix) From(i, j int) Matrix {
	return Matrix{Data: m.Data[min(i*m.Stride+j*m.Step, len(m.Data)):], Stride: m.Stride, Step: m.Step}
}

// Transposed returns the transpose of m, in the same memory.
func (m Matrix) Transposed() Matrix { return Matrix{Data: m.Data, Stride: m.Step, Step: m.Stride} }

// Row returns the first n entries of row i. The Step must be 1.
func (m Matrix) Row(i, n int) []float64 { return m.Data[i*m.Stride:][:n] }

// AddProduct works on tiles of c, and on panels of b that are as wide as a tile.
const (
	tileRows    = 4
	tileColumns = 8
	panelDepth  = 128
)

// AddProduct adds a·b to c in plain float64, where c is rows×columns, a is rows×depth and b is depth×columns.
// The Steps of b and c must be 1. Each entry takes its terms in order, so the result does not depend on how
// the work is divided.
func AddProduct(c, a, b Matrix, rows, columns, depth int) {
	tiledRows, tiledColumns := rows&^(tileRows-1), columns&^(tileColumns-1)
	if depth > 0 && tiledRows > 0 && tiledColumns > 0 {
		addTiledProduct(&c, &a, &b, tiledRows, tiledColumns, depth)
	}
	// The tiles leave some columns on the right, and some rows at the bottom.
	for i := range rows {
		from := 0
		if i < tiledRows {
			from = tiledColumns
		}
		if from == columns {
			continue
		}
		for k := range depth {
			AddScaled(c.Row(i, columns)[from:], a.Data[i*a.Stride+k*a.Step], b.Row(k, columns)[from:])
		}
	}
}

// addTiledProduct adds a·b to c, whose rows and columns are whole tiles.
func addTiledProduct(c, a, b *Matrix, rows, columns, depth int) {
	// The assembly checks no bounds.
	_ = c.Data[(rows-1)*c.Stride+columns-1]
	_ = a.Data[(rows-1)*a.Stride+(depth-1)*a.Step]

	// Each panel is copied, as rows of b that are far apart could evict each other from the cache.
	var buffer [panelDepth][tileColumns]float64
	for first := 0; first < depth; first += panelDepth {
		panel := buffer[:min(panelDepth, depth-first)]
		for j := 0; j < columns; j += tileColumns {
			for k := range panel {
				// Going through a variable lets the compiler copy without calling memmove.
				row := [tileColumns]float64(b.Data[(first+k)*b.Stride+j:])
				panel[k] = row
			}
			for i := 0; i < rows; i += tileRows {
				cAt, aAt := i*c.Stride+j, i*a.Stride+first*a.Step
				if Vector {
					addProductAsm(&c.Data[cAt], c.Stride, &a.Data[aAt], a.Stride, a.Step, &panel[0], len(panel))
					continue
				}
				for r := range tileRows {
					row := (*[tileColumns]float64)(c.Data[cAt+r*c.Stride:])
					addProductGo(row, a.Data[aAt+r*a.Stride:], a.Step, panel)
				}
			}
		}
	}
}

// addProductGo is the twin of addProductAsm, for one row of a tile.
func addProductGo(c *[tileColumns]float64, a []float64, step int, panel [][tileColumns]float64) {
	s0, s1, s2, s3, s4, s5, s6, s7 := c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7]
	for k := range panel {
		m := a[k*step]
		x := &panel[k]
		s0, s1, s2, s3 = math.FMA(m, x[0], s0), math.FMA(m, x[1], s1), math.FMA(m, x[2], s2), math.FMA(m, x[3], s3)
		s4, s5, s6, s7 = math.FMA(m, x[4], s4), math.FMA(m, x[5], s5), math.FMA(m, x[6], s6), math.FMA(m, x[7], s7)
	}
	*c = [tileColumns]float64{s0, s1, s2, s3, s4, s5, s6, s7}
}

// AddOuter adds column[i·step]·(scale·row[j]) to c[i·stride + j], for each i below rows and each j. That is one step of
// elimination. The length of row must be a multiple of 4, and neither row nor column may be among what changes.
func AddOuter(c []float64, stride int, column []float64, step, rows int, scale float64, row []float64) {
	if rows == 0 || len(row) == 0 {
		return
	}
	// The assembly checks no bounds.
	_ = c[(rows-1)*stride+len(row)-1]
	_ = column[(rows-1)*step]
	if Vector {
		addOuterAsm(&c[0], stride, &column[0], step, rows, &row[0], len(row), scale)
		return
	}
	for j, v := range grouped(row) {
		x0, x1, x2, x3 := scale*v[0], scale*v[1], scale*v[2], scale*v[3]
		for i := range rows {
			m, s := column[i*step], (*lanes)(c[i*stride+4*j:])
			s[0], s[1] = math.FMA(m, x0, s[0]), math.FMA(m, x1, s[1])
			s[2], s[3] = math.FMA(m, x2, s[2]), math.FMA(m, x3, s[3])
		}
	}
}
