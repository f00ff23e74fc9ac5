package main

import (
	"fmt"
	"strings"
)

// avxWords holds the general register for each word.
var avxWords = strings.Fields("none AX CX DI SI BX DX R8 R9 R10 R11 R12 R13")

// avx is the back end for amd64 with AVX2 and FMA.
var avx = machine{
	arch:        "amd64",
	lanes:       4,
	registers:   16,
	readsMemory: true,
	forms: map[op]string{
		add:          "VADDPD %3, %2, %1",
		sub:          "VSUBPD %3, %2, %1",
		mul:          "VMULPD %3, %2, %1",
		div:          "VDIVPD %3, %2, %1",
		sqrt:         "VSQRTPD %2, %1",
		fma:          "VFMADD231PD %3, %2, %1",
		fmaScalar:    "VFMADD231PD %3, %2, %1",
		productError: "VMOVUPD %4, %1;VFMSUB231PD %3, %2, %1",
		least:        "VMINPD %3, %2, %1",
		most:         "VMAXPD %3, %2, %1",
		leastNumber:  "VMINPD %3, %2, %1",
		mostNumber:   "VMAXPD %3, %2, %1",
		and:          "VANDPD %3, %2, %1",
		or:           "VORPD %3, %2, %1",
		xor:          "VXORPD %3, %2, %1",
		move:         "VMOVUPD %2, %1",
		addBits:      "VPADDQ %3, %2, %1",
		shiftUp:      "VPSLLQ $52, %2, %1",
		shiftDown:    "VPSRLQ $52, %2, %1",
		addPairs:     "VHADDPD %3, %2, %1",
		zipLow:       "VUNPCKLPD %3, %2, %1",
		zipHigh:      "VUNPCKHPD %3, %2, %1",
		swap:         "VPERMILPD $5, %2, %1",

		load:         "VMOVUPD %2, %1",
		store:        "VMOVUPD %1, %2",
		loadScalar:   "VBROADCASTSD %2, %1",
		storeScalar:  "VMOVSD X%2, %1",
		broadcast:    "VBROADCASTSD %2, %1",
		constant:     "MOVQ $%2, CX;VMOVQ CX, X%1;VBROADCASTSD X%1, %1",
		prefetchNear: "PREFETCHT0 %1",
		prefetchFar:  "PREFETCHT1 %1",

		loadWord:   "MOVQ %2, %1",
		storeWord:  "MOVQ %2, %1",
		setWord:    "MOVQ $%2, %1",
		addWords:   "LEAQ (%2)(%3*1), %1",
		locate:     "LEAQ %2, %1",
		advance:    "LEAQ (%2)(%3*8), %1",
		exchange:   "XCHGQ %1, %2",
		jumpAbove:  "CMPQ %2, %3;JGT %1",
		jumpAtMost: "CMPQ %2, %3;JLE %1",
		jumpOnSign: "VTESTPD %2, %2;JNE %1",
		countDown:  "DECQ %2;JNZ %1",
		align:      "PCALIGN $32",
		leave:      "VZEROUPPER;RET",
	},
	name:       avxName,
	assemble:   strings.NewReplacer(" XY", " X").Replace, // in a form, X%1 is the low half of the register %1
	transfer:   avxTransfer,
	join:       avxJoin,
	swapHalves: avxSwapHalves,
}

func avxName(_ *writer, o operand) string {
	switch o := o.(type) {
	case reg:
		return fmt.Sprint("Y", o)
	case word:
		return avxWords[o]
	case mem:
		if o.index != 0 {
			return fmt.Sprintf("%s(%s)(%s*8)", o.offset(), avxWords[o.base], avxWords[o.index])
		}
		return fmt.Sprintf("%s(%s)", o.offset(), avxWords[o.base])
	}
	return fmt.Sprint(o)
}

func avxTransfer(w *writer, o op, v vec, m mem) {
	for k, r := range v {
		w.emit(o, r, m.part(w, k))
	}
}

func avxJoin(w *writer, spare, a, b vec, half int) vec {
	selector := 0x20 + 0x11*half // a hexadecimal digit for each half of the result: a's are 0 and 1, and b's 2 and 3
	w.line(fmt.Sprintf("VPERM2F128 $%#x, Y%d, Y%d, Y%d", selector, b[0], a[0], spare[0]))
	return spare
}

func avxSwapHalves(w *writer, spare, v vec) vec {
	w.line(fmt.Sprintf("VPERM2F128 $1, Y%d, Y%[1]d, Y%d", v[0], spare[0]))
	return spare
}
