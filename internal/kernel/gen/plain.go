package main

import (
	"math"
	"slices"
)

// The routines in this file work in plain float64.

// transpose describes the routine of kernel.Transpose, for four columns and four rows at a time.
func (w *writer) transpose() {
	const sliceSize = 24 // the bytes in the header of a slice
	to := w.argument("columns", "*[]float64")
	rows := w.argument("rows", "*[]float64")
	n := w.argument("n", "int")
	first := w.argument("first", "int")

	v, t := w.vectors(4), w.vectors(4)
	from := w.word()
	columns := []word{w.word(), w.word(), w.word(), w.word()}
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
			w.store(column.at("", 0), w.join(v[0], t[k%2], t[2+k%2], k/2))
		}
		w.emit(locate, rows, mem{base: rows, bytes: 4 * sliceSize})
	})
}

// significands describes the routine of kernel.SumOfLogs.
func (w *writer) significands() {
	from := w.argument("x", "*float64")
	n := w.argument("n", "int")
	out := w.argument("out", "*factors")

	fraction := w.constant(w.uniform(), 1<<52-1)
	one := w.constant(w.uniform(), math.Float64bits(1))
	product, smallest, exponents := w.vectors(2), w.vectors(2), w.vectors(2)
	x, t := w.vector(), w.vector()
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
	w.storeReducedPair(mul, out.field("factors_product"), product)
	w.storeReducedPair(addBits, out.field("factors_exponents"), exponents)
	w.storeReducedPair(leastNumber, out.field("factors_least"), smallest)
}

// inner describes the routine of kernel.Inner.
func (w *writer) inner() {
	a := w.argument("a", "*float64")
	b := w.argument("b", "*float64")
	n := w.argument("n", "int")
	out := w.argument("out", "*float64")

	s := w.vectors(4)
	x := w.wide(16)
	w.zero(s...)
	w.unrolledLoop(n, 16, func(g int) {
		w.load(x, a.at("", g))
		w.fma(slices.Concat(s...), x, b.at("", g))
	})
	w.add(s[0], s[0], s[2])
	w.add(s[1], s[1], s[3])
	w.storeReducedPair(add, out.field(""), s)
}

// addScaled describes the routine of kernel.AddScaled.
func (w *writer) addScaled() {
	y := w.argument("y", "*float64")
	x := w.argument("x", "*float64")
	n := w.argument("n", "int")
	m := w.floatArgument("m")

	v := w.wide(8)
	w.unrolledLoop(n, 8, func(g int) {
		w.load(v, y.at("", g))
		w.fma(v, m, x.at("", g))
		w.store(y.at("", g), v)
	})
}

// times describes the routine of kernel.Times.
func (w *writer) times() {
	dst := w.argument("dst", "*float64")
	a := w.argument("a", "*float64")
	b := w.argument("b", "*float64")
	n := w.argument("n", "int")

	v := w.wide(8)
	w.unrolledLoop(n, 8, func(g int) {
		w.load(v, a.at("", g))
		w.mul(v, v, b.at("", g))
		w.store(dst.at("", g), v)
	})
}

// inners describes the routine of kernel.Inners, for tiles of 3×4.
func (w *writer) inners() {
	out := w.argument("out", "*[3][Width]float64")
	count := w.argument("count", "int")
	left := w.argument("a", "*Strip")
	right := w.argument("b", "*Strip")
	n := w.argument("n", "int")

	s := w.vectors(12)
	a := w.vectors(3)
	b := w.vector()
	w.eachTile(count, left, 3, func(ahead mem) {
		w.zero(s...)
		w.unrolledLoop(n, 8, func(first int) {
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
		for i, rowOfOut := range []string{"", "8*const_Width", "16*const_Width"} {
			w.store(out.field(rowOfOut), w.totals(s[4*i:]))
		}
		w.emit(locate, out, out.field("32"))
		w.emit(locate, right, right.field(strip("Hi", 4)))
	})
}

// addProduct describes the routine of kernel.AddProduct, for one tile of 4×8.
func (w *writer) addProduct() {
	c := w.argument("c", "*float64")
	cStride := w.argument("cStride", "int")
	left := w.argument("a", "*float64")
	aStride := w.argument("aStride", "int")
	aStep := w.argument("aStep", "int")
	right := w.argument("b", "*[8]float64")
	depth := w.argument("depth", "int")

	s := []vec{w.wide(8), w.wide(8), w.wide(8), w.wide(8)}
	b := w.wide(8)
	a := w.uniform()
	place := w.word()
	strides := []word{0, aStride, w.word(), w.word()} // from the first row of a to each of the four

	// eachRow calls each for the sums of each row of the tile, with place pointing to that row of c.
	eachRow := func(each func(v vec)) {
		w.emit(locate, place, c.field(""))
		for _, v := range s {
			each(v)
			w.emit(advance, place, place, cStride)
		}
	}
	eachRow(func(v vec) { w.load(v, place.field("")) })
	w.emit(addWords, strides[2], aStride, aStride)
	w.emit(addWords, strides[3], strides[2], aStride)

	// term adds the outer product of the next column of a and the next row of b.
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
	eachRow(func(v vec) { w.store(place.field(""), v) })
}

// addOuter describes the routine of kernel.AddOuter. It goes down 16 columns at a time, and then down 4.
func (w *writer) addOuter() {
	c := w.argument("c", "*float64")
	stride := w.argument("stride", "int")
	column := w.argument("column", "*float64")
	step := w.argument("step", "int")
	rows := w.argument("rows", "int")
	from := w.argument("row", "*float64")
	n := w.argument("n", "int")
	scale := w.floatArgument("scale")

	place, entry, left := w.word(), w.word(), w.word()
	m := w.uniform()
	goDown := func(width int) {
		x, sum := w.wide(width), w.wide(width)
		w.emit(advance, place, from, row)
		w.load(x, place.field(""))
		w.mul(x, x, scale)
		w.emit(advance, place, c, row)
		w.emit(locate, entry, column.field(""))
		w.emit(locate, left, rows.field(""))
		top := w.newLabel()
		w.place(top)
		w.emit(loadScalar, m[0], entry.field(""))
		w.load(sum, place.field(""))
		w.do(fmaScalar, sum, x, m)
		w.store(place.field(""), sum)
		w.emit(advance, place, place, stride)
		w.emit(advance, entry, entry, step)
		w.emit(countDown, top, left)
	}
	w.loop(n, 16, func() { goDown(16) })
	w.resume(n, 4, func() { goDown(4) })
}
