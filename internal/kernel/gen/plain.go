package main

import "fmt"

// The routines in this file work in plain float64.

// entry addresses a constant in the table at DX.
func entry(k int) mem { return mem(fmt.Sprintf("%d(DX)", 32*k)) }

// horner sets p to the polynomial in x whose count coefficients begin at an entry of the table.
func (w *writer) horner(p, x y, first, count int) {
	w.move(p, entry(first+count-1))
	for k := count - 2; k >= 0; k-- {
		w.op("VFMADD213PD", p, x, entry(first+k))
	}
}

func (w *writer) exp() {
	const least, most, log2E, rounder, minusHi, minusLo, half, one, series = 0, 1, 2, 3, 4, 5, 6, 7, 8 // expTable
	const x, k, p, t, a, lo, hi, big y = 0, 1, 2, 3, 4, 5, 6, 7
	w.text("expAVX", 32, "dst+0 DI", "x+8 SI", "n+16 CX", "table+24 DX")
	w.move(lo, entry(least))
	w.move(hi, entry(most))
	w.move(big, entry(rounder))
	w.loop("values", 4, func() {
		w.op("VMINPD", x, hi, at("0", "SI", 0)) // which keeps a NaN in its second operand
		w.op("VMAXPD", x, lo, x)
		w.move(k, big)
		w.fma(k, x, entry(log2E))
		w.sub(k, k, big)
		w.fma(x, k, entry(minusHi))
		w.fma(x, k, entry(minusLo))
		w.horner(p, x, series, 12)
		w.mul(t, x, x)
		w.fma(x, t, p)
		w.add(x, x, entry(one))
		w.move(a, big)
		w.fma(a, k, entry(half))
		w.sub(t, a, big)
		w.sub(k, k, t)
		w.add(k, k, big)
		for _, power := range []y{a, k} {
			w.line("VPSLLQ $52,", power.String()+",", power.String())
			w.mul(x, x, power)
		}
		w.move(at("0", "DI", 0), x)
	})
	w.ret()
}

func (w *writer) log() {
	const least, most, offset, fraction, rootHalf, whole, bias, one, two, half, ln2Hi, ln2Lo, series = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12 // logTable
	const f, e, s, h, square, p, t y = 0, 1, 2, 3, 4, 5, 6
	w.text("logAVX", 40, "dst+0 DI", "x+8 SI", "n+16 CX", "table+24 DX")
	w.loop("values", 4, func() {
		w.move(f, at("0", "SI", 0))
		w.op("VCMPPD $0x19,", s, f, entry(least)) // not ≥
		w.op("VCMPPD $0x1e,", t, f, entry(most))  // >
		w.op("VORPD", t, t, s)
		w.line("VTESTPD", t.String()+",", t.String())
		w.line("JNE done")
		w.op("VPADDQ", f, f, entry(offset))
		w.line("VPSRLQ $52,", f.String()+",", e.String())
		w.op("VORPD", e, e, entry(whole))
		w.sub(e, e, entry(bias))
		w.op("VANDPD", f, f, entry(fraction))
		w.op("VPADDQ", f, f, entry(rootHalf))
		w.sub(f, f, entry(one))
		w.add(s, f, entry(two))
		w.op("VDIVPD", s, f, s)
		w.mul(h, f, entry(half))
		w.mul(h, h, f)
		w.mul(square, s, s)
		w.horner(p, square, series, 10)
		w.op("VFMADD213PD", p, square, h)
		w.mul(t, e, entry(ln2Lo))
		w.fma(t, s, p)
		w.sub(h, h, t)
		w.sub(f, f, h)
		w.fma(f, e, entry(ln2Hi))
		w.move(at("0", "DI", 0), f)
	})
	w.label("done")
	w.line("MOVQ AX, done+32(FP)")
	w.ret()
}

func (w *writer) inner() {
	const s, x y = 0, 4
	w.text("innerAVX", 32, "a+0 SI", "b+8 BX", "n+16 CX", "out+24 DX")
	w.zero(s, s+1, s+2, s+3)
	w.loop("values", 16, func() {
		for g := range 4 {
			w.move(x, at("0", "SI", g))
			w.fma(s+y(g), x, at("0", "BX", g))
		}
	})
	w.add(s, s, s+2)
	w.add(s+1, s+1, s+3)
	w.add(s, s, s+1)
	w.report("VADDPD", s, x, "0")
	w.ret()
}

func (w *writer) addScaled() {
	const m, v y = 0, 1
	w.text("addScaledAVX", 32, "y+0 DI", "x+8 SI", "n+16 CX")
	w.broadcast(m, "m+24(FP)")
	w.loop("values", 8, func() {
		for g := range 2 {
			w.move(v, at("0", "DI", g))
			w.fma(v, m, at("0", "SI", g))
			w.move(at("0", "DI", g), v)
		}
	})
	w.ret()
}

func (w *writer) times() {
	const v y = 0
	w.text("timesAVX", 32, "dst+0 DI", "a+8 SI", "b+16 BX", "n+24 CX")
	w.loop("values", 8, func() {
		for g := range 2 {
			w.move(v, at("0", "SI", g))
			w.mul(v, v, at("0", "BX", g))
			w.move(at("0", "DI", g), v)
		}
	})
	w.ret()
}

func (w *writer) inners() {
	const s, a, b y = 0, 12, 15
	hi := func(strip y) string { return fmt.Sprintf("Strip_Hi+%d*Strip__size", int(strip)) }
	w.text("innersAVX", 40, "out+0 DI", "count+8 DX", "a+16 SI", "b+24 BX", "n+32 CX")
	for i := range 3 {
		w.line(fmt.Sprintf("MOVQ (Strip_ahead+%d*Strip__size)(SI), R%d", i, 9+i))
	}
	w.label("tile")
	w.line("XCHGQ R9, R10")
	w.line("XCHGQ R10, R11")
	for k := range y(12) {
		w.zero(s + k)
	}
	w.loop("rows", 8, func() {
		w.line("PREFETCHT1 (R9)(AX*8)")
		for g := range 2 {
			for i := range y(3) {
				w.move(a+i, at(hi(i), "SI", g))
			}
			for j := range y(4) {
				w.move(b, at(hi(j), "BX", g))
				for i := range y(3) {
					w.fma(s+4*i+j, a+i, b)
				}
			}
		}
	})
	for i := range y(3) {
		w.gather(s + 4*i)
		w.move(mem(fmt.Sprintf("(%d*const_Width)(DI)", 8*int(i))), s+4*i)
	}
	w.line("ADDQ $32, DI")
	w.line("ADDQ $(4*Strip__size), BX")
	w.line("DECQ DX")
	w.line("JNZ tile")
	w.ret()
}

// addProduct writes the routine for a tile of 4×8.
func (w *writer) addProduct() {
	const s, b, a y = 0, 8, 10
	w.text("addProductAVX", 56, "c+0 DI", "cStride+8 DX", "a+16 SI", "aStride+24 R8", "aStep+32 R9", "b+40 BX", "depth+48 CX")
	w.line("LEAQ (R8)(R8*2), R10")
	tile := func(each func(v y, place mem)) {
		w.line("MOVQ DI, R11")
		for i := range y(4) {
			each(s+2*i, "(R11)")
			each(s+2*i+1, "32(R11)")
			w.line("LEAQ (R11)(DX*8), R11")
		}
	}
	tile(func(v y, place mem) { w.move(v, place) })
	w.line("LEAQ (R8)(R8*1), R12")
	w.loop("terms", 1, func() {
		w.move(b, mem("(BX)"))
		w.move(b+1, mem("32(BX)"))
		for i, place := range []string{"(SI)", "(SI)(R8*8)", "(SI)(R12*8)", "(SI)(R10*8)"} {
			w.broadcast(a, place)
			w.fma(s+2*y(i), a, b)
			w.fma(s+2*y(i)+1, a, b+1)
		}
		w.line("ADDQ $64, BX")
		w.line("LEAQ (SI)(R9*8), SI")
	})
	tile(func(v y, place mem) { w.move(place, v) })
	w.ret()
}
