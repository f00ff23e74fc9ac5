package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// neon is the back end for arm64.
// The forms in lower case are in Arm's syntax, as Go's assembler has no names for them.
var neon = machine{
	arch:      "arm64",
	lanes:     2,
	registers: 32,
	forms: map[op]string{
		add:          "fadd" + armDoubles,
		sub:          "fsub" + armDoubles,
		mul:          "fmul" + armDoubles,
		div:          "fdiv" + armDoubles,
		sqrt:         "fsqrt v%1.2d, v%2.2d",
		fma:          "VFMLA" + goDoubles,
		fmaScalar:    "fmla v%1.2d, v%2.2d, v%3.d[0]",
		productError: "fneg v%1.2d, v%4.2d;VFMLA" + goDoubles,
		least:        "fmin" + armDoubles,
		most:         "fmax" + armDoubles,
		leastNumber:  "fminnm" + armDoubles,
		mostNumber:   "fmaxnm" + armDoubles,
		and:          "VAND" + goBytes,
		or:           "VORR" + goBytes,
		xor:          "VEOR" + goBytes,
		move:         "VMOV V%2.B16, V%1.B16",
		addBits:      "VADD" + goDoubles,
		shiftUp:      "VSHL $52, V%2.D2, V%1.D2",
		shiftDown:    "VUSHR $52, V%2.D2, V%1.D2",
		addPairs:     "faddp" + armDoubles,
		zipLow:       "VZIP1" + goDoubles,
		zipHigh:      "VZIP2" + goDoubles,
		swap:         "VEXT $8, V%2.B16, V%2.B16, V%1.B16",

		load:         "VLD1 (%2), [%1]",
		store:        "VST1 [%1], (%2)",
		loadScalar:   "FMOVD %2, F%1",
		storeScalar:  "FMOVD F%2, %1",
		broadcast:    "FMOVD %2, F%1;VDUP V%1.D[0], V%1.D2",
		constant:     "MOVD $%2, R0;VDUP R0, V%1.D2",
		prefetchNear: "PRFM %1, PLDL1KEEP",
		prefetchFar:  "PRFM %1, PLDL2KEEP",

		loadWord:   "MOVD %2, %1",
		storeWord:  "MOVD %2, %1",
		setWord:    "MOVD $%2, %1",
		addWords:   "ADD %3, %2, %1",
		locate:     "MOVD $%2, %1",
		advance:    "ADD %3<<3, %2, %1",
		exchange:   "MOVD %1, R0;MOVD %2, %1;MOVD R0, %2",
		jumpAbove:  "CMP %3, %2;BGT %1",
		jumpAtMost: "CMP %3, %2;BLE %1",
		countDown:  "SUB $1, %2;CBNZ %2, %1",
		jumpOnSign: "VMOV V%2.D[0], R0;VMOV V%2.D[1], R15;ORR R15, R0;TBNZ $63, R0, %1",
		align:      "PCALIGN $32",
		leave:      "RET",
	},
	name:     neonName,
	assemble: neonAssemble,
	transfer: neonTransfer,

	// Each half of a vector is a register of its own, so these need no instructions.
	join:       func(_ *writer, _, a, b vec, half int) vec { return vec{a[half], b[half]} },
	swapHalves: func(_ *writer, _, v vec) vec { return vec{v[1], v[0]} },
}

// The usual lists of three operands.
const (
	armDoubles = " v%1.2d, v%2.2d, v%3.2d"
	goDoubles  = " V%3.D2, V%2.D2, V%1.D2"
	goBytes    = " V%3.B16, V%2.B16, V%1.B16"
)

// encodings holds the machine code of the instructions that Go's assembler lacks, without their registers.
var encodings = map[string]uint32{
	"fadd":   0x4e60d400,
	"fsub":   0x4ee0d400,
	"fmul":   0x6e60dc00,
	"fdiv":   0x6e60fc00,
	"fsqrt":  0x6ee1f800,
	"fneg":   0x6ee0f800,
	"fmla":   0x4fc01000,
	"fmin":   0x4ee0f400,
	"fmax":   0x4e60f400,
	"fminnm": 0x4ee0c400,
	"fmaxnm": 0x4e60c400,
	"faddp":  0x6e60d400,
}

// registerShifts holds the bit at which each of an instruction's registers goes in its machine code.
var registerShifts = [...]int{0, 5, 16}

var armRegister = regexp.MustCompile(`v(\d+)`)

// neonAssemble encodes an instruction that is in Arm's syntax, and passes on one that is in Go's.
func neonAssemble(instruction string) string {
	mnemonic, _, _ := strings.Cut(instruction, " ")
	code, found := encodings[mnemonic]
	if !found {
		return instruction
	}
	for k, register := range armRegister.FindAllStringSubmatch(instruction, -1) {
		number, _ := strconv.Atoi(register[1])
		code |= uint32(number) << registerShifts[k]
	}
	return fmt.Sprintf("WORD $%#x // %s", code, instruction)
}

func neonName(w *writer, o operand) string {
	switch o := o.(type) {
	case word:
		return fmt.Sprint("R", o)
	case mem:
		switch o.index {
		case 0:
			return fmt.Sprintf("%s(R%d)", o.offset(), o.base)
		case row:
			c := w.cursor(o)
			return fmt.Sprintf("%d(R%d)", o.bytes-c.at.bytes, c.word)
		default:
			return fmt.Sprintf("(R%d)(R%d<<3)", o.base, o.index)
		}
	}
	return fmt.Sprint(o)
}

// neonTransfer moves each run of consecutive registers with one instruction.
// A list of registers costs the least to decode, but that form takes no offset.
func neonTransfer(w *writer, o op, v vec, m mem) {
	longestRun := 4
	if m.uniform {
		longestRun = 2 // a table has four lanes of each value
	}
	var address word
	for k := 0; k < len(v); {
		var run []string
		for i, r := range v[k:] {
			if i == longestRun || r != v[k]+reg(i) {
				break
			}
			run = append(run, fmt.Sprintf("V%d.D2", r))
		}
		if k == 0 || !m.uniform {
			address = w.pointTo(m.part(w, k))
		}
		w.emit(o, literal(strings.Join(run, ", ")), address)
		k += len(run)
	}
}

// A cursor is a word that follows an array through a loop, as an arm64 address cannot have both an index and an offset.
type cursor struct {
	word word
	at   mem // where it points now
}

// cursorWords holds the registers that are kept for cursors. R15 is scratch, and R18 belongs to the platform.
var cursorWords = []word{13, 14, 16, 17, 19, 20, 21, 22, 23, 24, 25, 26}

// cursor returns the current loop's cursor for the array in which m lies. A new one points to the loop's row.
func (w *writer) cursor(m mem) *cursor {
	for _, c := range w.cursors {
		if c.at.base == m.base && c.at.field == m.field {
			return c
		}
	}
	m.bytes = 0
	c := &cursor{word: cursorWords[len(w.cursors)], at: m}
	w.cursors = append(w.cursors, c)
	return c
}

// seek moves a cursor to some bytes past the loop's row.
func (w *writer) seek(c *cursor, bytes int) {
	if bytes != c.at.bytes {
		w.emit(locate, c.word, mem{base: c.word, bytes: bytes - c.at.bytes})
		c.at.bytes = bytes
	}
}

// pointTo returns a word that holds the address m.
func (w *writer) pointTo(m mem) word {
	switch {
	case m.index == row:
		c := w.cursor(m)
		w.seek(c, m.bytes)
		return c.word
	case m.field == "" && m.bytes == 0:
		return m.base
	}
	const scratch word = 0
	w.emit(locate, scratch, m)
	return scratch
}
