package main

import (
	"math"
	"slices"
)

// The routines in this file work in plain float64.

func (w *writer) transpose() {
	const sliceSize = 24
	to, rows, n, first := w.argument("columns", "*[]float64"), w.argument("rows", "*[]float64"), w.argument("n", "int"), w.argument("first", "int")
	v, t, from, columns := w.vectors(4), w.vectors(4), w.word(), []word{w.word(), w.word(), w.word(), w.word()}
	for k, column := range columns {
		w.emit(loadWord, column, mem{base: to, bytes: sliceSize * k})
	}
	w.loop(n, 4, func() {
		for i := range v {
			w.emit(loadWord, from, mem{base: rows, bytes: sliceSize * i})
			w.emit(advance, from, from, first)
			w.load(v[i], from.field(""))
		}
		for i := 0; i < 4; i += 2 {
			w.do(zipLow, t[i], v[i], v[i+1])
			w.do(zipHigh, t[i+1], v[i], v[i+1])
		}
		for k, column := range columns {
			w.store(column.at("", 0), w.join(w, v[0], t[k%2], t[2+k%2], k/2))
		}
		w.emit(locate, rows, mem{base: rows, bytes: 4 * sliceSize})
	})
}

func (w *writer) significands() {
	from, n, out := w.argument("x", "*float64"), w.argument("n", "int"), w.argument("out", "*factors")
	fraction, one := w.constant(w.uniform(), 1<<52-1), w.constant(w.uniform(), math.Float64bits(1))
	product, smallest, exponents, x, t := w.vectors(2), w.vectors(2), w.vectors(2), w.vector(), w.vector()
	for _, v := range append(product, smallest...) {
		w.do(move, v, one)
	}
	w.zero(exponents...)
	w.loop(n, 8, func() {
		for g := range 2 {
			w.load(x, from.at("", g))
			w.do(leastNumber, smallest[g], x, smallest[g])
			w.do(shiftDown, t, x)
			w.do(addBits, exponents[g], exponents[g], t)
			w.do(and, x, x, fraction)
			w.do(or, x, x, one)
			w.mul(product[g], product[g], x)
		}
	})
	w.reportBoth(mul, out.field("factors_product"), product)
	w.reportBoth(addBits, out.field("factors_exponents"), exponents)
	w.reportBoth(leastNumber, out.field("factors_least"), smallest)
}

// An elementwise routine is a function of each value, with a table of constants.
type elementwise struct {
	*writer
	from, to mem
	table    word
}

// each runs body on many lanes at a time, to hide the latency of its long chain of steps, and then on four.
func (w *writer) each(lanes int, body func(e elementwise, vector func() vec)) {
	dst, x, n := w.argument("dst", "*float64"), w.argument("x", "*float64"), w.argument("n", "int")
	e := elementwise{w, x.at("", 0), dst.at("", 0), w.argument("table", "*lanes")}
	w.loop(n, lanes, func() { body(e, func() vec { return w.wide(lanes) }) })
	w.taken = 0
	w.resume(n, 4, func() { body(e, w.vector) })
}

func (w elementwise) entry(k int) mem { return mem{base: w.table, bytes: 32 * k, uniform: true} }

// horner evaluates the polynomial in x whose count coefficients begin at an entry. It returns the one of p and t that has it, and the other.
func (w elementwise) horner(p, t, x vec, first, count int) (value, spare vec) {
	w.load(p, w.entry(first+count-2))
	w.fma(p, x, w.entry(first+count-1))
	for k := count - 3; k >= 0; k-- {
		w.load(t, w.entry(first+k))
		w.fma(t, p, x)
		p, t = t, p
	}
	return p, t
}

func (w *writer) exp() {
	const lowest, highest, log2E, rounder, minusHi, minusLo, half, one, series = 0, 1, 2, 3, 4, 5, 6, 7, 8 // expTable
	w.each(12, func(w elementwise, vector func() vec) {
		x, k, p, t, limit := vector(), vector(), vector(), vector(), w.uniform()
		w.load(limit, w.entry(highest))
		w.do(least, x, limit, w.from)
		w.load(limit, w.entry(lowest))
		w.do(most, x, limit, x)
		w.load(k, w.entry(rounder))
		w.fma(k, x, w.entry(log2E))
		w.sub(k, k, w.entry(rounder))
		w.fma(x, k, w.entry(minusHi))
		w.fma(x, k, w.entry(minusLo))
		p, t = w.horner(p, t, x, series, 12)
		w.mul(t, x, x)
		w.fma(x, t, p)
		w.add(x, x, w.entry(one))
		w.load(p, w.entry(rounder))
		w.fma(p, k, w.entry(half))
		w.sub(t, p, w.entry(rounder))
		w.sub(k, k, t)
		w.add(k, k, w.entry(rounder))
		for _, power := range []vec{p, k} {
			w.do(shiftUp, power, power)
			w.mul(x, x, power)
		}
		w.store(w.to, x)
	})
}

func (w *writer) log() {
	const down, up, offset, fraction, rootHalf, whole, bias, one, two, half, ln2Hi, ln2Lo, series = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12 // logTable
	w.each(8, func(w elementwise, vector func() vec) {
		f, e, s, h, square, p, t := vector(), vector(), vector(), vector(), vector(), vector(), vector()
		w.load(f, w.from)
		// One more or one less in the exponent field sets the sign bit, unless the value is normal and positive.
		w.do(addBits, s, f, w.entry(down))
		w.do(addBits, t, f, w.entry(up))
		w.do(or, t, t, s)
		for k := 1; k < len(t); k++ {
			w.do(or, t[:1], t, t[k:])
		}
		w.emit(jumpOnSign, w.exit, t[0])
		w.do(addBits, f, f, w.entry(offset))
		w.do(shiftDown, e, f)
		w.do(or, e, e, w.entry(whole))
		w.sub(e, e, w.entry(bias))
		w.do(and, f, f, w.entry(fraction))
		w.do(addBits, f, f, w.entry(rootHalf))
		w.sub(f, f, w.entry(one))
		w.add(s, f, w.entry(two))
		w.do(div, s, f, s)
		w.mul(h, f, w.entry(half))
		w.mul(h, h, f)
		w.mul(square, s, s)
		p, t = w.horner(p, t, square, series, 10)
		w.do(move, t, h)
		w.fma(t, p, square)
		w.mul(p, e, w.entry(ln2Lo))
		w.fma(p, s, t)
		w.sub(h, h, p)
		w.sub(f, f, h)
		w.fma(f, e, w.entry(ln2Hi))
		w.store(w.to, f)
	})
	w.result = "done"
	w.emit(storeWord, w.frame(w.result), row)
}

func (w *writer) inner() {
	a, b, n, out := w.argument("a", "*float64"), w.argument("b", "*float64"), w.argument("n", "int"), w.argument("out", "*float64")
	s, x := w.vectors(4), w.wide(16)
	w.zero(s...)
	w.sweep(n, 16, func(g int) {
		w.load(x, a.at("", g))
		w.fma(slices.Concat(s...), x, b.at("", g))
	})
	w.add(s[0], s[0], s[2])
	w.add(s[1], s[1], s[3])
	w.reportBoth(add, out.field(""), s)
}

func (w *writer) addScaled() {
	y, x, n, m, v := w.argument("y", "*float64"), w.argument("x", "*float64"), w.argument("n", "int"), w.number("m"), w.wide(8)
	w.sweep(n, 8, func(g int) {
		w.load(v, y.at("", g))
		w.fma(v, m, x.at("", g))
		w.store(y.at("", g), v)
	})
}

func (w *writer) times() {
	dst, a, b, n, v := w.argument("dst", "*float64"), w.argument("a", "*float64"), w.argument("b", "*float64"), w.argument("n", "int"), w.wide(8)
	w.sweep(n, 8, func(g int) {
		w.load(v, a.at("", g))
		w.mul(v, v, b.at("", g))
		w.store(dst.at("", g), v)
	})
}

// inners is the routine for tiles of 3×4.
func (w *writer) inners() {
	out, count := w.argument("out", "*[3][Width]float64"), w.argument("count", "int")
	left, right, n := w.argument("a", "*Strip"), w.argument("b", "*Strip"), w.argument("n", "int")
	s, a, b := w.vectors(12), w.vectors(3), w.vector()
	w.eachTile(count, left, 3, func(ahead mem) {
		w.zero(s...)
		w.sweep(n, 8, func(first int) {
			w.emit(prefetchFar, ahead.plus(32*first))
			for g := first; g < first+2; g++ {
				for i := range a {
					w.load(a[i], left.at(strip("Hi", i), g))
				}
				for j := range 4 {
					w.load(b, right.at(strip("Hi", j), g))
					for i := range a {
						w.fma(s[4*i+j], a[i], b)
					}
				}
			}
		})
		for i := range a {
			w.store(out.field([]string{"", "8*const_Width", "16*const_Width"}[i]), w.gather(s[4*i:]))
		}
		w.emit(locate, out, out.field("32"))
		w.emit(locate, right, right.field(strip("Hi", 4)))
	})
}

// addProduct is the routine for a tile of 4×8.
func (w *writer) addProduct() {
	c, cStride, left := w.argument("c", "*float64"), w.argument("cStride", "int"), w.argument("a", "*float64")
	aStride, aStep, right, depth := w.argument("aStride", "int"), w.argument("aStep", "int"), w.argument("b", "*[8]float64"), w.argument("depth", "int")
	s, b, a, place, strides := []vec{w.wide(8), w.wide(8), w.wide(8), w.wide(8)}, w.wide(8), w.uniform(), w.word(), []word{0, aStride, w.word(), w.word()}
	tile := func(each func(v vec)) {
		w.emit(locate, place, c.field(""))
		for _, v := range s {
			each(v)
			w.emit(advance, place, place, cStride)
		}
	}
	tile(func(v vec) { w.load(v, place.field("")) })
	w.emit(addWords, strides[2], aStride, aStride)
	w.emit(addWords, strides[3], strides[2], aStride)
	term := func() {
		w.load(b, right.field(""))
		for i, stride := range strides {
			w.emit(loadScalar, a[0], mem{base: left, index: stride})
			w.do(fmaScalar, s[i], b, a)
		}
		w.emit(locate, right, right.field("64"))
		w.emit(advance, left, left, aStep)
	}
	w.loop(depth, 4, func() {
		for range 4 {
			term()
		}
	})
	w.resume(depth, 1, term)
	tile(func(v vec) { w.store(place.field(""), v) })
}
