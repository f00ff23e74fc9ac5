//go:build !amd64 || purego

package kernel

import "github.com/lsq/lsq/internal/dd"

func supported() bool { return false }

// Nothing calls these, as Vector is false.

func scaleAVX(dst *Strip, x *float64, n int, scale, shift float64, out *Scan)         {}
func shiftAVX(dst *Strip, x *float64, n int, scale, shift float64, out *Scan)         {}
func multiplyAVX(dst, a, b *Strip, n int, out *Scan)                                  {}
func flatAVX(out *Products, count int, a, b *Strip, n int)                            {}
func flatLeftAVX(out *Products, count int, a, b *Strip, n int)                        {}
func flatBothAVX(out *Products, count int, a, b *Strip, n int)                        {}
func squareAVX(out *Products, count int, a, b *Strip, n int)                          {}
func squareLeftAVX(out *Products, count int, a, b *Strip, n int)                      {}
func squareBothAVX(out *Products, count int, a, b *Strip, n int)                      {}
func subtractAVX(r *Strip, z *[Rows]float64, n int, hi, lo float64)                   {}
func dotAVX(z *[Rows]float64, r *Strip, n int, out *[5]float64)                       {}
func addMulAVX(y, x *dd.Num, n int, hi, lo float64)                                   {}
func pairAVX(out *Pair, x, y *float64, n int, tail *[2]lanes, shiftX, shiftY float64) {}
func transposeAVX(columns, rows *[]float64, n, first int)                             {}
func significandsAVX(x *float64, n int, out *factors)                                 {}
func expAVX(dst, x *float64, n int, table *lanes)                                     {}
func logAVX(dst, x *float64, n int, table *lanes) (done int)                          { return 0 }
func innerAVX(a, b *float64, n int, out *float64)                                     {}
func addScaledAVX(y, x *float64, n int, m float64)                                    {}
func timesAVX(dst, a, b *float64, n int)                                              {}
func innersAVX(out *[3][Width]float64, count int, a, b *Strip, n int)                 {}
func addProductAVX(c *float64, cStride int, a *float64, aStride, aStep int, b *[8]float64, depth int) {
}
func momentsAVX(out *Moments, x, y, w *float64, n int, shiftX, shiftY float64) {}
