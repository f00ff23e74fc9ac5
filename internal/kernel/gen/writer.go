package main

import (
	"fmt"
	"log"
	"regexp"
	"strings"
)

// A writer writes routines for one machine.
type writer struct {
	*machine
	file       strings.Builder
	signatures []string
	state
}

// A state is that of the routine in hand.
type state struct {
	body               []string
	parameters         []string
	result             string
	taken, words, jump int     // registers, words and labels so far
	exit               literal // the end of the latest loop
	cursors            []*cursor
}

func (w *writer) routine(name string, describe func()) {
	w.state = state{words: int(lastRow)}
	describe()
	w.emit(leave)
	size, signature := 8*len(w.parameters), name+"Asm("+strings.Join(w.parameters, ", ")+")"
	if w.result != "" {
		size, signature = size+8, signature+" ("+w.result+" int)"
	}
	w.signatures = append(w.signatures, signature)
	fmt.Fprintf(&w.file, "\nTEXT ·%sAsm(SB), NOSPLIT, $0-%d\n%s\n", name, size, strings.Join(w.body, "\n"))
}

func (w *writer) line(instruction string) { w.body = append(w.body, "\t"+w.assemble(instruction)) }

var placeholder = regexp.MustCompile(`%[1-4]`)

func (w *writer) emit(o op, operands ...operand) {
	for form := range strings.SplitSeq(w.forms[o], ";") {
		w.line(placeholder.ReplaceAllStringFunc(form, func(p string) string { return w.name(w, operands[p[1]-'1']) }))
	}
}

func (w *writer) frame(name string) literal {
	return literal(fmt.Sprintf("%s+%d(FP)", name, 8*len(w.parameters)))
}

// argument declares the next one, a pointer or an int, and loads it.
func (w *writer) argument(name, kind string) word {
	p := w.word()
	w.emit(loadWord, p, w.frame(name))
	w.parameters = append(w.parameters, name+" "+kind)
	return p
}

// number is argument for a float64.
func (w *writer) number(name string) vec {
	v := w.uniform()
	w.emit(broadcast, v[0], w.frame(name))
	w.parameters = append(w.parameters, name+" float64")
	return v
}

func (w *writer) word() word {
	w.words++
	return word(w.words)
}

// A vec is the registers that hold some lanes. If all its lanes are equal, one register stands for any number of them.
type vec []reg

func (w *writer) wide(lanes int) (v vec) {
	for range lanes / w.lanes {
		v, w.taken = append(v, reg(w.taken)), w.taken+1
	}
	if w.taken > w.registers {
		log.Fatalf("%s has too few registers for routine %d", w.arch, len(w.signatures))
	}
	return v
}

func (w *writer) uniform() vec { return w.wide(w.lanes) }
func (w *writer) vector() vec  { return w.wide(4) }

func (w *writer) vectors(count int) (all []vec) {
	for range count {
		all = append(all, w.vector())
	}
	return all
}

// A source is a vec or a mem.
type source interface {
	// operands returns it as that many operands.
	operands(w *writer, count int) []operand
}

func (v vec) operands(_ *writer, count int) (all []operand) {
	for k := range count {
		all = append(all, v[k%len(v)])
	}
	return all
}

func (m mem) operands(w *writer, count int) (all []operand) {
	if w.readsMemory {
		for k := range count {
			all = append(all, m.part(w, k))
		}
		return all
	}
	lanes := w.lanes * count
	if m.uniform {
		lanes = w.lanes
	}
	scratch := w.wide(lanes)
	w.taken -= len(scratch)
	w.load(scratch, m)
	return scratch.operands(w, count)
}

func (m mem) part(w *writer, k int) mem {
	if m.uniform {
		return m
	}
	return m.plus(8 * w.lanes * k)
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

func (w *writer) load(dst vec, from mem) { w.transfer(w, load, dst, from) }
func (w *writer) store(to mem, v vec)    { w.transfer(w, store, v, to) }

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

// constant fills dst with those bits, outside any loop, and returns it.
func (w *writer) constant(dst vec, bits uint64) vec {
	for _, r := range dst {
		w.emit(constant, r, literal(fmt.Sprintf("%#x", bits)))
	}
	return dst
}

func (w *writer) newLabel() literal {
	w.jump++
	return literal(fmt.Sprint("L", w.jump))
}

func (w *writer) label(name literal) literal {
	w.body = append(w.body, "\n"+string(name)+":")
	return name
}

// loop runs body at each whole step of n rows.
func (w *writer) loop(n word, step int, body func()) {
	w.emit(setWord, row, literal("0"))
	w.resume(n, step, body)
}

// resume is loop, from the row at which the last one ended.
func (w *writer) resume(n word, step int, body func()) {
	top := w.newLabel()
	w.exit = w.newLabel()
	w.emit(locate, lastRow, mem{base: n, bytes: -step})
	w.emit(jumpAbove, w.exit, row, lastRow)
	before := w.body
	w.body = nil
	body()
	for _, c := range w.cursors {
		w.seek(c, 8*step)
	}
	inside := w.body
	w.body = before
	for _, c := range w.cursors { // which are only known now
		w.emit(advance, c.word, c.base, row)
		if c.field != "" {
			w.emit(locate, c.word, c.word.field(c.field))
		}
	}
	w.emit(align)
	w.label(top)
	w.body, w.cursors = append(w.body, inside...), nil
	w.emit(locate, row, mem{base: row, bytes: step})
	w.emit(jumpAtMost, top, row, lastRow)
	w.label(w.exit)
}

// sweep is loop with four steps at a time while they last, to spread its cost. Body gets the group of four rows at which its step begins.
func (w *writer) sweep(n word, step int, body func(group int)) {
	w.loop(n, 4*step, func() {
		for k := range 4 {
			body(k * step / 4)
		}
	})
	w.resume(n, step, func() { body(0) })
}

// fold combines v's lanes as (0 o 1) o (2 o 3), into every lane.
func (w *writer) fold(o op, v, spare vec) {
	w.do(swap, spare, v)
	w.do(o, spare, v, spare)
	w.do(o, v, spare, w.turn(w, v, spare))
}

// report folds v, and stores it.
func (w *writer) report(o op, to mem, v, spare vec) {
	w.fold(o, v, spare)
	w.emit(storeScalar, to, v[0])
}

// gather returns the totals of four vectors, side by side. It overwrites them.
func (w *writer) gather(v []vec) vec {
	w.do(addPairs, v[0], v[0], v[1])
	w.do(addPairs, v[2], v[2], v[3])
	w.add(v[1], w.join(w, v[1], v[0], v[2], 0), w.join(w, v[3], v[0], v[2], 1))
	return v[1]
}
