package main

import "fmt"

// A machine is a back end.
type machine struct {
	arch             string
	lanes, registers int
	readsMemory      bool          // the last operand of an arithmetic step may be in memory
	forms            map[op]string // the instructions for each step, parted by ";", with %1, %2, … for its operands

	name     func(w *writer, o operand) string
	assemble func(instruction string) string
	// transfer loads or stores a whole vector.
	transfer func(w *writer, o op, v vec, m mem)
	// join returns the vector of one half of a and the same half of b. It may put that in spare.
	join func(w *writer, spare, a, b vec, half int) vec
	// turn returns v with its halves exchanged, in the same way.
	turn func(w *writer, spare, v vec) vec
}

// An op is a step. Its destination is its first operand.
type op int

const (
	add op = iota
	sub
	mul
	div
	fma          // %1 += %2·%3
	fmaScalar    // the same, for a %3 from loadScalar
	productError // %1 = %2·%3 − %4, rounded once
	sqrt
	least       // keeps a NaN in %3
	most        // the same
	leastNumber // ignores a NaN in %2
	mostNumber  // the same
	and
	or
	xor
	addBits
	shiftUp   // by 52 bits
	shiftDown // the same
	move

	// These work on each pair of lanes.
	addPairs // the sum of %2's pair, and that of %3's
	zipLow   // the first lane of each
	zipHigh  // the second
	swap

	load
	store
	loadScalar
	storeScalar // from the first lane
	broadcast
	constant
	prefetchNear
	prefetchFar

	// These work on words, and on labels.
	loadWord
	storeWord
	setWord
	addWords
	locate  // %1 = the address of %2, which has no index
	advance // %1 = %2 + 8·%3
	exchange
	jumpAbove  // to %1, if %2 > %3
	jumpAtMost // if %2 ≤ %3
	jumpOnSign // if a lane of %2 has its sign bit set
	countDown  // %2, and jump unless that makes it 0
	align
	leave
)

// An operand is a reg, a word, a mem or a literal.
type operand interface{ isOperand() }

type (
	reg     int    // a vector register
	word    int    // a general register, counted from 1
	literal string // a number, a label, or an argument in the frame
)

// Loops keep two words.
const (
	row word = iota + 1
	lastRow
)

// A mem is the address base + 8·index + field + bytes.
type mem struct {
	base, index word
	field       string // an expression in the names of go_asm.h
	bytes       int
	uniform     bool // it holds one value in every lane
}

func (reg) isOperand()     {}
func (word) isOperand()    {}
func (literal) isOperand() {}
func (mem) isOperand()     {}

func (m mem) offset() string {
	if m.field == "" {
		return fmt.Sprint(m.bytes)
	}
	return fmt.Sprintf("(%s%+d)", m.field, m.bytes)
}

func (m mem) plus(bytes int) mem {
	m.bytes += bytes
	return m
}

// field addresses a part of what p points to.
func (p word) field(name string) mem { return mem{base: p, field: name} }

// at addresses the loop's row, plus 4·group, in the array at that field.
func (p word) at(field string, group int) mem {
	return mem{base: p, index: row, field: field, bytes: 32 * group}
}

// strip names a field of the kth Strip.
func strip(field string, k int) string { return fmt.Sprintf("Strip_%s+%d*Strip__size", field, k) }
