package main

import (
	"fmt"
	"log"
	"regexp"
	"strings"
)

// A writer writes routines for one machine. It hands out registers in order, and does not take them back.
type writer struct {
	machine    *machine
	file       strings.Builder // the finished routines
	signatures []string        // their Go signatures

	// The rest describes the routine in hand.
	body       []string
	parameters []string
	result     string  // the name of its int result, if it has one
	registers  int     // vector registers taken so far
	words      int     // words taken so far
	labels     int     // labels made so far
	exit       literal // the label at the end of the latest loop
	cursors    []*cursor
}

// routine writes the function nameAsm, whose arguments and steps are those that describe takes.
func (w *writer) routine(name string, describe func()) {
	w.body = nil
	w.parameters = nil
	w.result = ""
	w.registers = 0
	w.words = int(lastRow)
	w.labels = 0
	describe()
	w.emit(leave)

	size := 8 * len(w.parameters)
	signature := name + "Asm(" + strings.Join(w.parameters, ", ") + ")"
	if w.result != "" {
		size += 8
		signature += " (" + w.result + " int)"
	}
	w.signatures = append(w.signatures, signature)
	fmt.Fprintf(&w.file, "\nTEXT ·%sAsm(SB), NOSPLIT, $0-%d\n%s\n", name, size, strings.Join(w.body, "\n"))
}

// line writes one instruction.
func (w *writer) line(instruction string) {
	w.body = append(w.body, "\t"+w.machine.assemble(instruction))
}

var placeholder = regexp.MustCompile(`%[1-4]`)

// emit writes the instructions of one step, on single registers.
func (w *writer) emit(o op, operands ...operand) {
	name := func(p string) string { return w.machine.name(w, operands[p[1]-'1']) }
	for form := range strings.SplitSeq(w.machine.forms[o], ";") {
		w.line(placeholder.ReplaceAllStringFunc(form, name))
	}
}

// frame returns the place in the frame that follows the arguments so far, under a name.
func (w *writer) frame(name string) literal {
	return literal(fmt.Sprintf("%s+%d(FP)", name, 8*len(w.parameters)))
}

// argument declares the next argument, a pointer or an int, and loads it into a new word.
func (w *writer) argument(name, kind string) word {
	p := w.word()
	w.emit(loadWord, p, w.frame(name))
	w.parameters = append(w.parameters, name+" "+kind)
	return p
}

// floatArgument declares the next argument, a float64, and loads it into every lane of a new register.
func (w *writer) floatArgument(name string) vec {
	v := w.uniform()
	w.emit(broadcast, v[0], w.frame(name))
	w.parameters = append(w.parameters, name+" float64")
	return v
}

// word takes a new general register.
func (w *writer) word() word {
	w.words++
	return word(w.words)
}

// A vec is the registers that hold some lanes. If all its lanes are equal, one register stands for any number of them.
type vec []reg

// wide takes new registers for some number of lanes.
func (w *writer) wide(lanes int) (v vec) {
	for range lanes / w.machine.lanes {
		v = append(v, reg(w.registers))
		w.registers++
	}
	if w.registers > w.machine.registers {
		log.Fatalf("%s has too few registers for routine %d", w.machine.arch, len(w.signatures))
	}
	return v
}

// uniform takes one new register, for a value that is the same in every lane.
func (w *writer) uniform() vec { return w.wide(w.machine.lanes) }

// vector takes new registers for four lanes.
func (w *writer) vector() vec { return w.wide(4) }

// vectors takes new registers for count vectors of four lanes.
func (w *writer) vectors(count int) (all []vec) {
	for range count {
		all = append(all, w.vector())
	}
	return all
}

// A source is what a step reads: a vec or a mem.
type source interface {
	// operands returns one operand for each of count registers.
	operands(w *writer, count int) []operand
}

func (v vec) operands(_ *writer, count int) (all []operand) {
	for k := range count {
		all = append(all, v[k%len(v)])
	}
	return all
}

// operands loads m into scratch registers, unless the machine can read it in place.
func (m mem) operands(w *writer, count int) (all []operand) {
	if w.machine.readsMemory {
		for k := range count {
			all = append(all, m.part(w, k))
		}
		return all
	}
	lanes := w.machine.lanes * count
	if m.uniform {
		lanes = w.machine.lanes
	}
	scratch := w.wide(lanes)
	w.registers -= len(scratch) // they are free again after this step
	w.load(scratch, m)
	return scratch.operands(w, count)
}

// part returns the address for the kth register of a vector at m.
func (m mem) part(w *writer, k int) mem {
	if m.uniform {
		return m
	}
	return m.plus(8 * w.machine.lanes * k)
}

// do takes a step in every lane of dst.
func (w *writer) do(o op, dst vec, sources ...source) {
	steps := make([][]operand, len(dst))
	for _, s := range append([]source{dst}, sources...) {
		for k, operand := range s.operands(w, len(dst)) {
			steps[k] = append(steps[k], operand)
		}
	}
	for _, operands := range steps {
		w.emit(o, operands...)
	}
}

func (w *writer) add(dst, a vec, b source) { w.do(add, dst, a, b) }
func (w *writer) sub(dst, a vec, b source) { w.do(sub, dst, a, b) }
func (w *writer) mul(dst, a vec, b source) { w.do(mul, dst, a, b) }
func (w *writer) fma(dst, a vec, b source) { w.do(fma, dst, a, b) }

func (w *writer) load(dst vec, from mem) { w.machine.transfer(w, load, dst, from) }
func (w *writer) store(to mem, v vec)    { w.machine.transfer(w, store, v, to) }

// join returns the vector of one half of a and the same half of b. It may put the result in spare.
func (w *writer) join(spare, a, b vec, half int) vec { return w.machine.join(w, spare, a, b, half) }

// swapHalves returns v with its halves exchanged. It may put the result in spare.
func (w *writer) swapHalves(spare, v vec) vec { return w.machine.swapHalves(w, spare, v) }

// broadcast loads one value into every lane of dst.
func (w *writer) broadcast(dst vec, from mem) {
	for _, r := range dst {
		w.emit(broadcast, r, from)
	}
}

func (w *writer) zero(all ...vec) {
	for _, v := range all {
		w.do(xor, v, v, v)
	}
}

// constant fills every lane of dst with the bits, and returns dst.
// It must stand outside any loop, as on amd64 it overwrites lastRow.
func (w *writer) constant(dst vec, bits uint64) vec {
	for _, r := range dst {
		w.emit(constant, r, literal(fmt.Sprintf("%#x", bits)))
	}
	return dst
}

// newLabel returns a label that is not yet placed.
func (w *writer) newLabel() literal {
	w.labels++
	return literal(fmt.Sprint("L", w.labels))
}

// place puts a label before the next instruction.
func (w *writer) place(label literal) { w.body = append(w.body, "\n"+string(label)+":") }

// loop writes a loop from row 0, which runs body for each whole step that fits in n rows.
func (w *writer) loop(n word, step int, body func()) {
	w.emit(setWord, row, literal("0"))
	w.resume(n, step, body)
}

// resume writes a loop from the row at which the last one ended, which runs body for each whole step that still fits.
func (w *writer) resume(n word, step int, body func()) {
	top := w.newLabel()
	w.exit = w.newLabel()
	w.emit(locate, lastRow, mem{base: n, bytes: -step})
	w.emit(jumpAbove, w.exit, row, lastRow)

	// The cursors are set before the loop, but only the body shows which there are. So it is written aside first.
	before := w.body
	w.body = nil
	body()
	for _, c := range w.cursors {
		w.seek(c, 8*step)
	}
	inside := w.body
	w.body = before
	for _, c := range w.cursors {
		w.emit(advance, c.word, c.at.base, row)
		if c.at.field != "" {
			w.emit(locate, c.word, c.word.field(c.at.field))
		}
	}
	w.cursors = nil

	w.emit(align)
	w.place(top)
	w.body = append(w.body, inside...)
	w.emit(locate, row, mem{base: row, bytes: step})
	w.emit(jumpAtMost, top, row, lastRow)
	w.place(w.exit)
}

// unrolledLoop writes a loop that takes four steps at a time while they last, to spread its cost, and then one at
// a time. Its body is given the group of four rows, counted from the loop's row, at which its step begins.
func (w *writer) unrolledLoop(n word, step int, body func(group int)) {
	w.loop(n, 4*step, func() {
		for k := range 4 {
			body(k * step / 4)
		}
	})
	w.resume(n, step, func() { body(0) })
}

// reduce combines v's four lanes as (0 o 1) o (2 o 3), into every lane of v.
func (w *writer) reduce(o op, v, spare vec) {
	w.do(swap, spare, v)
	w.do(o, spare, v, spare)
	w.do(o, v, spare, w.swapHalves(v, spare))
}

// storeReduced combines v's four lanes, and stores the result. It overwrites v.
func (w *writer) storeReduced(o op, to mem, v, spare vec) {
	w.reduce(o, v, spare)
	w.emit(storeScalar, to, v[0])
}

// storeReducedPair combines the eight lanes of v[0] and v[1], and stores the result. It overwrites them.
func (w *writer) storeReducedPair(o op, to mem, v []vec) {
	w.do(o, v[0], v[0], v[1])
	w.storeReduced(o, to, v[0], v[1])
}

// totals returns a vector whose lanes are the totals of the first four vectors in v. It overwrites them.
func (w *writer) totals(v []vec) vec {
	w.do(addPairs, v[0], v[0], v[1])
	w.do(addPairs, v[2], v[2], v[3])
	low := w.join(v[1], v[0], v[2], 0)
	high := w.join(v[3], v[0], v[2], 1)
	w.add(v[1], low, high)
	return v[1]
}
