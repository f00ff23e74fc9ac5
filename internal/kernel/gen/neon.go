package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// neon is arm64. The forms in lower case are in Arm's syntax, as Go's assembler has no names for them.
var neon = machine{
	arch: "arm64", lanes: 2, registers: 32,
	forms: map[op]string{
		add: "fadd" + three, sub: "fsub" + three, mul: "fmul" + three, div: "fdiv" + three, sqrt: "fsqrt v%1.2d, v%2.2d",
		fma: "VFMLA" + doubles, fmaScalar: "fmla v%1.2d, v%2.2d, v%3.d[0]", productError: "fneg v%1.2d, v%4.2d;VFMLA" + doubles,
		least: "fmin" + three, most: "fmax" + three, leastNumber: "fminnm" + three, mostNumber: "fmaxnm" + three,
		and: "VAND" + bytes, or: "VORR" + bytes, xor: "VEOR" + bytes, move: "VMOV V%2.B16, V%1.B16",
		addBits: "VADD" + doubles, shiftUp: "VSHL $52, V%2.D2, V%1.D2", shiftDown: "VUSHR $52, V%2.D2, V%1.D2",
		addPairs: "faddp" + three, zipLow: "VZIP1" + doubles, zipHigh: "VZIP2" + doubles, swap: "VEXT $8, V%2.B16, V%2.B16, V%1.B16",

		load: "VLD1 (%2), [%1]", store: "VST1 [%1], (%2)", loadScalar: "FMOVD %2, F%1", storeScalar: "FMOVD F%2, %1",
		broadcast: "FMOVD %2, F%1;VDUP V%1.D[0], V%1.D2", constant: "MOVD $%2, R0;VDUP R0, V%1.D2",
		prefetchNear: "PRFM %1, PLDL1KEEP", prefetchFar: "PRFM %1, PLDL2KEEP",

		loadWord: "MOVD %2, %1", storeWord: "MOVD %2, %1", setWord: "MOVD $%2, %1", addWords: "ADD %3, %2, %1",
		locate: "MOVD $%2, %1", advance: "ADD %3<<3, %2, %1", exchange: "MOVD %1, R0;MOVD %2, %1;MOVD R0, %2",
		jumpAbove: "CMP %3, %2;BGT %1", jumpAtMost: "CMP %3, %2;BLE %1", countDown: "SUB $1, %2;CBNZ %2, %1",
		jumpOnSign: "VMOV V%2.D[0], R0;VMOV V%2.D[1], R15;ORR R15, R0;TBNZ $63, R0, %1",
		align:      "PCALIGN $32", leave: "RET",
	},
	name: func(w *writer, o operand) string {
		switch o := o.(type) {
		case word:
			return fmt.Sprint("R", o)
		case mem:
			if o.index == row {
				c := w.cursor(o)
				return fmt.Sprintf("%d(R%d)", o.bytes-c.bytes, c.word)
			} else if o.index != 0 {
				return fmt.Sprintf("(R%d)(R%d<<3)", o.base, o.index)
			}
			return fmt.Sprintf("%s(R%d)", o.offset(), o.base)
		}
		return fmt.Sprint(o)
	},
	assemble: func(instruction string) string {
		mnemonic, _, _ := strings.Cut(instruction, " ")
		code, found := encodings[mnemonic]
		if !found {
			return instruction
		}
		for k, register := range regexp.MustCompile(`v(\d+)`).FindAllStringSubmatch(instruction, -1) {
			number, _ := strconv.Atoi(register[1])
			code |= uint32(number) << []int{0, 5, 16}[k]
		}
		return fmt.Sprintf("WORD $%#x // %s", code, instruction)
	},
	// A list of registers costs the least to decode, but that form takes no offset.
	transfer: func(w *writer, o op, v vec, m mem) {
		at, longest := word(0), 4
		if m.uniform {
			longest = 2 // a table has four lanes of each value
		}
		for k, count := 0, 0; k < len(v); k += count {
			list := fmt.Sprintf("V%d.D2", v[k])
			for count = 1; count < longest && k+count < len(v) && v[k+count] == v[k]+reg(count); count++ {
				list += fmt.Sprintf(", V%d.D2", v[k+count])
			}
			if k == 0 || !m.uniform {
				at = w.pointTo(m.part(w, k))
			}
			w.emit(o, literal(list), at)
		}
	},
	join: func(_ *writer, _, a, b vec, half int) vec { return vec{a[half], b[half]} },
	turn: func(_ *writer, _, v vec) vec { return vec{v[1], v[0]} },
}

const (
	three, doubles, bytes = " v%1.2d, v%2.2d, v%3.2d", " V%3.D2, V%2.D2, V%1.D2", " V%3.B16, V%2.B16, V%1.B16"
)

// encodings lack their registers, which go at bits 0, 5 and 16.
var encodings = map[string]uint32{
	"fadd": 0x4e60d400, "fsub": 0x4ee0d400, "fmul": 0x6e60dc00, "fdiv": 0x6e60fc00, "fsqrt": 0x6ee1f800, "fneg": 0x6ee0f800, "fmla": 0x4fc01000,
	"fmin": 0x4ee0f400, "fmax": 0x4e60f400, "fminnm": 0x4ee0c400, "fmaxnm": 0x4e60c400, "faddp": 0x6e60d400,
}

// A cursor follows an array through a loop, as an address cannot have both an index and an offset.
type cursor struct {
	mem  // where it points now
	word word
}

func (w *writer) cursor(m mem) *cursor {
	for _, c := range w.cursors {
		if c.base == m.base && c.field == m.field {
			return c
		}
	}
	c := &cursor{m, []word{13, 14, 16, 17, 19, 20, 21, 22, 23, 24, 25, 26}[len(w.cursors)]}
	c.bytes, w.cursors = 0, append(w.cursors, c)
	return c
}

func (w *writer) seek(c *cursor, bytes int) {
	if bytes != c.bytes {
		w.emit(locate, c.word, mem{base: c.word, bytes: bytes - c.bytes})
		c.bytes = bytes
	}
}

// pointTo returns a word that holds the address.
func (w *writer) pointTo(m mem) word {
	switch {
	case m.index == row:
		c := w.cursor(m)
		w.seek(c, m.bytes)
		return c.word
	case m.field == "" && m.bytes == 0:
		return m.base
	}
	w.emit(locate, word(0), m)
	return 0
}
