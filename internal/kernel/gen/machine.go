package main

import "fmt"

// A machine is a back end: the registers and instructions of one architecture.
type machine struct {
	arch        string
	lanes       int  // in one vector register
	registers   int  // the number of vector registers
	readsMemory bool // whether the last operand of an arithmetic step may be in memory

	// forms holds the instructions for each step, parted by ";", with %1, %2, … for its operands.
	forms map[op]string
	// name returns an operand as it appears in an instruction.
	name func(w *writer, o operand) string
	// assemble turns an instruction, with its operands filled in, into a line for Go's assembler.
	assemble func(instruction string) string
	// transfer loads or stores a whole vector.
	transfer func(w *writer, o op, v vec, m mem)
	// join returns the vector of one half of a and the same half of b. It may put the result in spare.
	join func(w *writer, spare, a, b vec, half int) vec
	// swapHalves returns v with its halves exchanged. It may put the result in spare.
	swapHalves func(w *writer, spare, v vec) vec
}

// An op is a step, which takes one instruction or a few. Its destination is its first operand, %1.
type op int

const (
	// These work on each lane.
	add op = iota
	sub
	mul
	div
	fma          // %1 += %2·%3, rounded once
	fmaScalar    // fma, for a %3 from loadScalar
	productError // %1 = %2·%3 − %4, rounded once
	sqrt
	least       // the minimum, which keeps a NaN in %3
	most        // the maximum, which keeps a NaN in %3
	leastNumber // the minimum, which ignores a NaN in %2
	mostNumber  // the maximum, which ignores a NaN in %2
	and
	or
	xor
	addBits   // adds the lanes as 64-bit integers
	shiftUp   // by 52 bits, into the exponent field
	shiftDown // by 52 bits, out of the exponent field
	move

	// These work on each pair of lanes.
	addPairs // %1 = the sum of %2's pair, and that of %3's
	zipLow   // %1 = the first lane of %2's pair, and that of %3's
	zipHigh  // %1 = the second lane of %2's pair, and that of %3's
	swap     // %1 = %2's pair, exchanged

	// These fill vector registers, or use memory.
	load
	store
	loadScalar   // one value, for fmaScalar
	storeScalar  // from the first lane
	broadcast    // one value from memory, into every lane
	constant     // the bits %2, into every lane
	prefetchNear // into the first-level cache
	prefetchFar  // into the second-level cache

	// These work on words, and on labels.
	loadWord
	storeWord
	setWord
	addWords
	locate  // %1 = the address of %2, which has no index
	advance // %1 = %2 + 8·%3
	exchange
	jumpAbove  // to %1, if %2 > %3
	jumpAtMost // to %1, if %2 ≤ %3
	jumpOnSign // to %1, if a lane of %2 has its sign bit set
	countDown  // takes 1 from %2, and jumps to %1 unless that leaves 0
	align
	leave
)

// An operand is a reg, a word, a mem or a literal.
type operand interface{ isOperand() }

func (reg) isOperand()     {}
func (word) isOperand()    {}
func (literal) isOperand() {}
func (mem) isOperand()     {}

type (
	reg     int    // a vector register
	word    int    // a general register, counted from 1
	literal string // a number, a label, or an argument in the frame
)

// Loops keep two words.
const (
	row     word = iota + 1 // the first row of the current step
	lastRow                 // the last row at which a whole step can begin
)

// A mem is the address base + 8·index + field + bytes. An index of 0 is none.
type mem struct {
	base, index word
	field       string // an expression in the names of go_asm.h
	bytes       int
	uniform     bool // it holds one value in every lane
}

// offset returns the constant part of the address.
func (m mem) offset() string {
	if m.field == "" {
		return fmt.Sprint(m.bytes)
	}
	return fmt.Sprintf("(%s%+d)", m.field, m.bytes)
}

// plus returns the address some bytes further on.
func (m mem) plus(bytes int) mem {
	m.bytes += bytes
	return m
}

// field addresses a part of what p points to. The name "" is its start.
func (p word) field(name string) mem { return mem{base: p, field: name} }

// at addresses the loop's row, plus 4·group, in the array at a field of what p points to.
func (p word) at(field string, group int) mem {
	return mem{base: p, index: row, field: field, bytes: 32 * group}
}

// strip names a field of the kth Strip in an array.
func strip(field string, k int) string { return fmt.Sprintf("Strip_%s+%d*Strip__size", field, k) }
