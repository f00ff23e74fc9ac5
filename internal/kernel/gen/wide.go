package main

import "fmt"

// The routines in this file are for AVX-512. Each does the work of two of its namesake's tiles, with the same roundings.

// z is a register of twice the width, whose low half is that y.
func z(r y) string { return fmt.Sprintf("Z%d", int(r)) }

// innersWide puts two strips side by side in each register.
func (w *writer) innersWide() {
	const a, b, s y = 8, 11, 16
	hi := func(strip y, group int) string {
		return at(fmt.Sprintf("Strip_Hi+%d*Strip__size", int(strip)), "BX", group).String()
	}
	w.innerTiles("innersWideAVX", 8, func() {
		for k := range y(12) {
			w.line("VPXORQ", z(s+k)+",", z(s+k)+",", z(s+k))
		}
	}, func(g int) {
		for i := range y(3) {
			w.line("VBROADCASTF64X4", at(fmt.Sprintf("Strip_Hi+%d*Strip__size", int(i)), "SI", g).String()+",", z(a+i))
		}
		for j := range y(4) {
			w.move(b+j, mem(hi(j, g)))
			w.line("VINSERTF64X4 $1,", hi(j+4, g)+",", z(b+j)+",", z(b+j))
			for i := range y(3) {
				w.line("VFMADD231PD", z(b+j)+",", z(a+i)+",", z(s+4*i+j))
			}
		}
	}, func(i y) {
		for half := range 2 {
			for j := range y(4) {
				w.line(fmt.Sprintf("VEXTRACTF64X4 $%d,", half), z(s+4*i+j)+",", j.String())
			}
			w.gather(0)
			w.move(mem(fmt.Sprintf("(%d*const_Width+%d)(DI)", 8*int(i), 32*half)), y(0))
		}
	})
}

// addProductWide writes the routine for a tile of 8×8.
func (w *writer) addProductWide() {
	const s, b y = 0, 8
	w.productTiles("addProductWideAVX", 8, func(i y, load bool) {
		if load {
			w.line("VMOVUPD (R11),", z(s+i))
		} else {
			w.line("VMOVUPD", z(s+i)+", (R11)")
		}
	}, func() { w.line("VMOVUPD (BX),", z(b)) }, func(i y, entry string) {
		w.line("VFMADD231PD.BCST", entry+",", z(b)+",", z(s+i))
	})
}
