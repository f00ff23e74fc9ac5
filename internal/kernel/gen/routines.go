package main

import (
	"fmt"
	"math"
)

const signBit = 1 << 63

func (w *writer) features() {
	w.text("cpuid", 20)
	for _, l := range []string{"MOVL leaf+0(FP), AX", "XORL CX, CX", "CPUID", "MOVL AX, eax+8(FP)", "MOVL BX, ebx+12(FP)", "MOVL CX, ecx+16(FP)", "RET"} {
		w.line(l)
	}
	w.text("xgetbv", 4)
	for _, l := range []string{"XORL CX, CX", "XGETBV", "MOVL AX, ret+0(FP)", "RET"} {
		w.line(l)
	}
}

func (w *writer) shift(name string, shifted bool) {
	const sum, squares, largest, low, scale, minus, sign, x, z, t, u y = 0, 2, 4, 6, 7, 8, 9, 10, 11, 12, 13
	w.text(name, 48, "dst+0 DI", "x+8 SI", "n+16 CX", "out+40 DX")
	w.line("LEAQ (8*const_Rows)(SI), R8")
	w.line("MOVQ R8, Strip_ahead(DI)")
	w.zero(sum, sum+1, squares, squares+1, largest, largest+1, low)
	w.constant(sign, signBit)
	w.broadcast(scale, "scale+24(FP)")
	w.broadcast(minus, "shift+32(FP)")
	w.op("VXORPD", minus, minus, sign)
	w.loop("rows", 8, func() {
		w.line("PREFETCHT1 (8*const_Rows)(SI)(AX*8)")
		for g := range y(2) {
			if shifted {
				w.mul(x, scale, at("0", "SI", int(g)))
				w.sum(z, x, minus, t, u)
				w.move(at("Strip_Lo", "DI", int(g)), x)
				w.op("VORPD", low, low, x)
			} else {
				w.mul(z, scale, at("0", "SI", int(g)))
			}
			w.move(at("Strip_Hi", "DI", int(g)), z)
			w.add(sum+g, sum+g, z)
			w.mul(t, z, z)
			w.add(squares+g, squares+g, t)
			w.op("VANDNPD", z, sign, z)
			w.op("VMAXPD", largest+g, z, largest+g)
		}
	})
	w.totals(sum, squares, t)
	w.op("VMAXPD", largest, largest, largest+1)
	w.report("VMAXPD", largest, t, "Scan_Max")
	w.report("VORPD", low, t, "Scan_Low")
	w.ret()
}

// totals reports two pairs of registers as Scan.Sum and Scan.Squares.
func (w *writer) totals(sum, squares, t y) {
	w.add(sum, sum, sum+1)
	w.add(squares, squares, squares+1)
	w.report("VADDPD", sum, t, "Scan_Sum")
	w.report("VADDPD", squares, t, "Scan_Squares")
}

func (w *writer) multiply() {
	const sum, squares, a, b, p, e, t y = 0, 2, 4, 5, 6, 7, 8
	w.text("multiplyAVX", 40, "dst+0 DI", "a+8 SI", "b+16 BX", "n+24 CX", "out+32 DX")
	w.line("MOVQ Strip_ahead(BX), R8")
	w.line("MOVQ R8, Strip_ahead(DI)")
	w.zero(sum, sum+1, squares, squares+1)
	w.loop("rows", 8, func() {
		for g := range 2 {
			w.move(a, at("Strip_Hi", "SI", g))
			w.move(b, at("Strip_Hi", "BX", g))
			w.product(p, e, a, b)
			w.fma(e, a, at("Strip_Lo", "BX", g))
			w.fma(e, b, at("Strip_Lo", "SI", g))
			w.ordered(p, e, t)
			w.move(at("Strip_Hi", "DI", g), p)
			w.move(at("Strip_Lo", "DI", g), e)
			w.add(sum+y(g), sum+y(g), p)
			w.mul(p, p, b)
			w.add(squares+y(g), squares+y(g), p)
		}
	})
	w.totals(sum, squares, t)
	w.ret()
}

// tiles writes the routine for tiles of the given height, 2 or 1, and four entries.
func (w *writer) tiles(name string, height y, leftLow, rightLow bool) {
	const s, c, a, aLow, b, bLow, t y = 0, 4, 8, 10, 12, 13, 14
	width := 4 / height
	field := func(name string, strip y) string { return fmt.Sprintf("Strip_%s+%d*Strip__size", name, int(strip)) }
	// eachBias offers the bias of each entry in t.
	eachBias := func(use func(k y)) {
		for i := range height {
			w.broadcast(a+i, "("+field("Bias", i)+")(SI)")
		}
		for j := range width {
			w.broadcast(b, "("+field("Bias", j)+")(BX)")
			for i := range height {
				w.mul(t, a+i, b)
				use(i*width + j)
			}
		}
	}
	w.text(name, 40, "out+0 DI", "count+8 DX", "a+16 SI", "b+24 BX", "n+32 CX")
	w.line("MOVQ Strip_ahead(SI), R9")
	w.line("MOVQ (" + field("ahead", height-1) + ")(SI), R10")
	w.label("tile")
	w.line("XCHGQ R9, R10")
	eachBias(func(k y) { w.move(s+k, t) })
	w.zero(c, c+1, c+2, c+3)
	w.loop("rows", 8, func() {
		w.line("PREFETCHT1 (R9)(AX*8)")
		for g := range 2 {
			for i := range height {
				if w.move(a+i, at(field("Hi", i), "SI", g)); leftLow {
					w.move(aLow+i, at(field("Lo", i), "SI", g))
				}
			}
			for j := range width {
				if w.move(b, at(field("Hi", j), "BX", g)); rightLow {
					w.move(bLow, at(field("Lo", j), "BX", g))
				}
				for i := range height {
					k := i*width + j
					if w.biased(s+k, t, a+i, b); leftLow {
						w.fma(t, aLow+i, b)
					}
					if rightLow {
						w.fma(t, a+i, bLow)
					}
					w.add(c+k, c+k, t)
				}
			}
		}
	})
	eachBias(func(k y) { w.sub(s+k, s+k, t) })
	w.gather(s)
	w.gather(c)
	w.op("VUNPCKLPD", a, s, c)
	w.op("VUNPCKHPD", b, s, c)
	w.op("VPERM2F128 $0x20,", s, a, b)
	w.op("VPERM2F128 $0x31,", c, a, b)
	w.move(mem("(DI)"), s)
	w.move(map[y]mem{1: "32(DI)", 2: "(16*const_Width)(DI)"}[height], c)
	w.line(fmt.Sprintf("ADDQ $%d, DI", 16*int(width)))
	w.line(fmt.Sprintf("ADDQ $(%d*Strip__size), BX", int(width)))
	w.line("DECQ DX")
	w.line("JNZ tile")
	w.ret()
}

// gather puts the lane totals of v … v+3 side by side in v.
func (w *writer) gather(v y) {
	w.op("VHADDPD", v, v, v+1)
	w.op("VHADDPD", v+2, v+2, v+3)
	w.op("VPERM2F128 $0x20,", v+1, v, v+2)
	w.op("VPERM2F128 $0x31,", v+3, v, v+2)
	w.add(v, v+1, v+3)
}

func (w *writer) pair() {
	const s, c, x, z, shiftX, shiftY, one, t y = 0, 5, 10, 11, 12, 13, 14, 15
	// rows runs body on the whole groups of four, and then on the group in tail.
	rows := func(name string, body func()) {
		load := func(fromX, fromY mem) {
			w.move(x, fromX)
			w.move(z, fromY)
			w.sub(x, x, shiftX)
			w.sub(z, z, shiftY)
			body()
		}
		w.line("TESTQ CX, CX")
		w.line("JZ", name+"Tail")
		w.loop(name, 4, func() { load(at("0", "SI", 0), at("0", "BX", 0)) })
		w.label(name + "Tail")
		load("(DI)", "32(DI)")
	}
	// biases fills five registers from the three in Pair.bias.
	biases := func(dst y) {
		w.broadcast(x, "(Pair_bias+8)(DX)")
		w.broadcast(z, "(Pair_bias+16)(DX)")
		w.broadcast(t, "Pair_bias(DX)")
		for k, f := range [][2]y{{x, t}, {z, t}, {x, x}, {z, x}, {z, z}} {
			w.mul(dst+y(k), f[0], f[1])
		}
	}
	w.text("pairAVX", 56, "out+0 DX", "x+8 SI", "y+16 BX", "n+24 CX", "tail+32 DI")
	w.broadcast(shiftX, "shiftX+40(FP)")
	w.broadcast(shiftY, "shiftY+48(FP)")
	w.zero(s, s+1)
	rows("scan", func() {
		w.mul(x, x, x)
		w.mul(z, z, z)
		w.add(s, s, x)
		w.add(s+1, s+1, z)
	})
	w.constant(one, math.Float64bits(1.75))
	for k := range y(2) {
		w.fold("VADDPD", s+k, t)
		w.line("VSQRTPD", (s+k).low()+",", (s + k).low())
		w.mul(s+k, s+k, one)
		w.line("VMOVSD", (s+k).low()+",", fmt.Sprintf("(Pair_bias+%d)(DX)", 8+8*int(k)))
	}
	biases(s)
	w.zero(c, c+1, c+2, c+3, c+4)
	w.constant(one, math.Float64bits(1))
	rows("products", func() {
		w.line("PREFETCHT0 (16*const_Rows)(SI)(AX*8)")
		w.line("PREFETCHT0 (16*const_Rows)(BX)(AX*8)")
		for k, f := range [][2]y{{x, one}, {z, one}, {x, x}, {z, x}, {z, z}} {
			w.biased(s+y(k), t, f[0], f[1])
			w.add(c+y(k), c+y(k), t)
		}
	})
	w.gather(c)
	w.move(mem("Pair_Lo(DX)"), c)
	w.report("VADDPD", c+4, t, "(Pair_Lo+32)")
	biases(c)
	for k := range y(5) {
		w.sub(s+k, s+k, c+k)
	}
	w.gather(s)
	w.move(mem("Pair_Hi(DX)"), s)
	w.report("VADDPD", s+4, t, "(Pair_Hi+32)")
	w.ret()
}

func (w *writer) transpose() {
	const sliceSize, v, t = 24, y(0), y(4)
	w.text("transposeAVX", 32, "columns+0 DI", "rows+8 SI", "n+16 CX", "first+24 DX")
	for k := range 4 {
		w.line(fmt.Sprintf("MOVQ %d(DI), R%d", sliceSize*k, 8+k))
	}
	w.loop("rows", 4, func() {
		for i := range y(4) {
			w.line(fmt.Sprintf("MOVQ %d(SI), BX", sliceSize*int(i)))
			w.move(v+i, mem("(BX)(DX*8)"))
		}
		for i := range y(2) {
			w.op("VUNPCKLPD", t+2*i, v+2*i, v+2*i+1)
			w.op("VUNPCKHPD", t+2*i+1, v+2*i, v+2*i+1)
		}
		for k := range y(4) {
			w.op([]string{"VPERM2F128 $0x20,", "VPERM2F128 $0x31,"}[k/2], v, t+k%2, t+2+k%2)
			w.move(at("0", fmt.Sprint("R", 8+int(k)), 0), v)
		}
		w.line(fmt.Sprintf("ADDQ $%d, SI", 4*sliceSize))
	})
	w.ret()
}

func (w *writer) significands() {
	const product, exponents, least, fraction, one, x, t y = 0, 2, 3, 5, 6, 7, 8
	w.text("significandsAVX", 24, "x+0 SI", "n+8 CX", "out+16 DX")
	w.constant(fraction, 1<<52-1)
	w.constant(one, math.Float64bits(1))
	for _, v := range []y{product, product + 1, least, least + 1} {
		w.move(v, one)
	}
	w.zero(exponents)
	w.loop("rows", 8, func() {
		for g := range y(2) {
			w.move(x, at("0", "SI", int(g)))
			w.op("VMINPD", least+g, least+g, x)
			w.line("VPSRLQ $52,", x.String()+",", t.String())
			w.op("VPADDQ", exponents, exponents, t)
			w.op("VANDPD", x, x, fraction)
			w.op("VORPD", x, x, one)
			w.mul(product+g, product+g, x)
		}
	})
	w.mul(product, product, product+1)
	w.op("VMINPD", least, least, least+1)
	w.report("VMULPD", product, t, "factors_product")
	w.report("VPADDQ", exponents, t, "factors_exponents")
	w.report("VMINPD", least, t, "factors_least")
	w.ret()
}

func (w *writer) subtract() {
	const hi, lo, z, p, e, r, s, t, u y = 0, 1, 2, 3, 4, 5, 6, 7, 8
	w.text("subtractAVX", 40, "r+0 DI", "z+8 SI", "n+16 CX")
	w.broadcast(hi, "hi+24(FP)")
	w.broadcast(lo, "lo+32(FP)")
	w.loop("rows", 4, func() {
		w.line("PREFETCHT1 (8*const_Rows)(SI)(AX*8)")
		w.move(z, at("0", "SI", 0))
		w.product(p, e, hi, z)
		w.fma(e, lo, z)
		w.move(r, at("Strip_Hi", "DI", 0))
		w.sum(s, r, p, t, u)
		w.move(at("Strip_Hi", "DI", 0), s)
		w.add(r, r, e)
		w.add(r, r, at("Strip_Lo", "DI", 0))
		w.move(at("Strip_Lo", "DI", 0), r)
	})
	w.ret()
}

func (w *writer) dot() {
	const s, bias, c, z, r, p, e, t y = 0, 4, 8, 9, 10, 11, 12, 13
	w.text("dotAVX", 32, "z+0 SI", "r+8 BX", "n+16 CX", "out+24 DX")
	w.zero(c)
	w.constant(t, signBit)
	w.loop("size", 4, func() {
		w.move(z, at("0", "SI", 0))
		w.mul(z, z, at("Strip_Hi", "BX", 0))
		w.op("VANDNPD", z, t, z)
		w.add(c, c, z)
	})
	w.fold("VADDPD", c, t)
	for k, multiple := range []float64{4, 0x1p-43, 0x1p-51, 0x1p-51} { // dotBias and its kin
		w.constant(t, math.Float64bits(multiple))
		w.mul(bias+y(k), c, t)
		w.move(s+y(k), bias+y(k))
	}
	w.zero(c)
	w.loop("rows", 4, func() {
		w.move(z, at("0", "SI", 0))
		w.move(r, at("Strip_Hi", "BX", 0))
		w.product(p, e, z, r)
		w.ordered(s, p, t)
		w.ordered(s+1, p, t)
		w.ordered(s+2, e, t)
		w.biased(s+3, t, z, at("Strip_Lo", "BX", 0))
		w.add(p, p, e)
		w.add(p, p, t)
		w.add(c, c, p)
	})
	for k := range y(4) {
		w.sub(s+k, s+k, bias+k)
		w.report("VADDPD", s+k, t, fmt.Sprint(8*int(k)))
	}
	w.report("VADDPD", c, t, "32")
	w.ret()
}

func (w *writer) addMul() {
	const mHi, mLo, xHi, xLo, yHi, yLo, p, e, s, t, u y = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
	// Unpacking parts four numbers into high and low halves, and undoes itself.
	unpack := func(first, second, a, b y) {
		w.op("VUNPCKLPD", first, a, b)
		w.op("VUNPCKHPD", second, a, b)
	}
	load := func(hi, lo y, base string) {
		w.move(t, at("0", base, 0))
		w.move(u, at("0", base, 1))
		unpack(hi, lo, t, u)
	}
	w.text("addMulAVX", 40, "y+0 DI", "x+8 SI", "n+16 CX")
	w.line("ADDQ CX, CX") // AX counts halves
	w.broadcast(mHi, "hi+24(FP)")
	w.broadcast(mLo, "lo+32(FP)")
	w.loop("numbers", 8, func() {
		load(xHi, xLo, "SI")
		load(yHi, yLo, "DI")
		w.product(p, e, mHi, xHi)
		w.fma(e, mHi, xLo)
		w.fma(e, mLo, xHi)
		w.sum(s, yHi, p, t, u)
		w.add(e, e, yLo)
		w.add(e, e, yHi)
		w.ordered(s, e, t)
		unpack(t, u, s, e)
		w.move(at("0", "DI", 0), t)
		w.move(at("0", "DI", 1), u)
	})
	w.ret()
}

// moments takes three of the six sums in each of two loops, for want of registers.
func (w *writer) moments() {
	const hi, lo, p, e, q, f, a, s, t, u, v y = 0, 3, 6, 7, 8, 9, 10, 11, 12, 13, 14
	const least y = 15
	plus := func(k, high, low y) {
		w.sum(s, hi+k, high, t, u)
		w.add(t, hi+k, low)
		w.add(lo+k, lo+k, t)
		w.move(hi+k, s)
	}
	load := func(dst y, base, shift string) {
		w.broadcast(t, shift)
		w.move(dst, at("0", base, 0))
		w.sub(dst, dst, t)
	}
	w.text("momentsAVX", 56, "out+0 DX", "x+8 SI", "y+16 BX", "w+24 DI", "n+32 CX")
	w.constant(least, math.Float64bits(1))
	for half, places := range [][3]int{{1, 3, 4}, {2, 5, 0}} {
		w.zero(hi, hi+1, hi+2, lo, lo+1, lo+2)
		w.loop(fmt.Sprint("rows", half), 4, func() {
			w.move(v, at("0", "DI", 0))
			load(a, []string{"SI", "BX"}[half], []string{"shiftX+40(FP)", "shiftY+48(FP)"}[half])
			w.product(p, e, v, a)
			plus(0, p, e)
			w.product(q, f, p, a)
			w.fma(f, e, a)
			plus(1, q, f)
			if half == 0 {
				load(a, "BX", "shiftY+48(FP)")
				w.product(q, f, p, a)
				w.fma(f, e, a)
				plus(2, q, f)
			} else {
				w.zero(f)
				plus(2, v, f)
				w.op("VMINPD", least, v, least)
			}
		})
		for k := range y(3) {
			w.op("VPERM2F128 $1,", p, hi+k, hi+k)
			w.op("VPERM2F128 $1,", e, lo+k, lo+k)
			plus(k, p, e)
			w.line("VPERMILPD $5,", (hi+k).String()+",", p.String())
			w.line("VPERMILPD $5,", (lo+k).String()+",", e.String())
			plus(k, p, e)
			w.line("VMOVSD", (hi+k).low()+",", fmt.Sprintf("(Moments_Hi+%d)(DX)", 8*places[k]))
			w.line("VMOVSD", (lo+k).low()+",", fmt.Sprintf("(Moments_Lo+%d)(DX)", 8*places[k]))
		}
	}
	w.report("VMINPD", least, t, "Moments_Lightest")
	w.ret()
}
