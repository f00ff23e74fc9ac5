package main

import (
	"math"
	"slices"
)

// The routines in this file keep what their roundings lose.

const (
	magnitudeBits = 1<<63 - 1
	block         = 8 * 256 // the bytes in a column of one, by which the loops fetch ahead
)

// product sets (p, e) to a·b exactly.
func (w *writer) product(p, e, a, b vec) {
	w.mul(p, a, b)
	w.do(productError, e, a, b, p)
}

// sum sets (s, a) to a + b exactly.
func (w *writer) sum(s, a, b, t, u vec) {
	w.add(s, a, b)
	w.sub(t, s, a)
	w.sub(u, s, t)
	w.sub(a, a, u)
	w.sub(t, b, t)
	w.add(a, a, t)
}

// ordered sets (s, b) to a + b, exactly if |a| ≥ |b|. It overwrites a.
func (w *writer) ordered(s, a, b vec) {
	w.add(s, a, b)
	w.sub(a, s, a)
	w.sub(b, b, a)
}

// biased adds a·b to s, and sets lost to what s lost.
func (w *writer) biased(s, lost, a, b vec) {
	w.do(move, lost, s)
	w.fma(s, a, b)
	w.sub(lost, lost, s)
	w.fma(lost, a, b)
}

func (w *writer) shift(shifted bool) {
	dst, from, n := w.argument("dst", "*Strip"), w.argument("x", "*float64"), w.argument("n", "int")
	scale, minus, out := w.number("scale"), w.number("shift"), w.argument("out", "*Scan")
	sum, squares, largest, low := w.vectors(2), w.vectors(2), w.vectors(2), w.vector()
	x, z, t, u, magnitude := w.vector(), w.vector(), w.vector(), w.vector(), w.constant(w.uniform(), magnitudeBits)
	ahead := w.word()
	w.emit(locate, ahead, from.field("8*const_Rows"))
	w.emit(storeWord, dst.field("Strip_ahead"), ahead)
	w.zero(sum[0], sum[1], squares[0], squares[1], largest[0], largest[1], low)
	w.sub(minus, low, minus)
	w.loop(n, 8, func() {
		w.emit(prefetchFar, from.at("", 0).plus(block))
		for g := range 2 {
			if shifted {
				w.mul(x, scale, from.at("", g))
				w.sum(z, x, minus, t, u)
				w.store(dst.at("Strip_Lo", g), x)
				w.do(or, low, low, x)
			} else {
				w.mul(z, scale, from.at("", g))
			}
			w.store(dst.at("Strip_Hi", g), z)
			w.add(sum[g], sum[g], z)
			w.mul(t, z, z)
			w.add(squares[g], squares[g], t)
			w.do(and, z, z, magnitude)
			w.do(mostNumber, largest[g], z, largest[g])
		}
	})
	w.reportBoth(add, out.field("Scan_Sum"), sum)
	w.reportBoth(add, out.field("Scan_Squares"), squares)
	w.reportBoth(mostNumber, out.field("Scan_Max"), largest)
	w.report(or, out.field("Scan_Low"), low, t)
}

// reportBoth is report for eight lanes.
func (w *writer) reportBoth(o op, to mem, v []vec) {
	w.do(o, v[0], v[0], v[1])
	w.report(o, to, v[0], v[1])
}

func (w *writer) multiply() {
	dst, left, right := w.argument("dst", "*Strip"), w.argument("a", "*Strip"), w.argument("b", "*Strip")
	n, out, ahead := w.argument("n", "int"), w.argument("out", "*Scan"), w.word()
	sum, squares, a, b, p, e := w.vectors(2), w.vectors(2), w.vector(), w.vector(), w.vector(), w.vector()
	w.emit(loadWord, ahead, right.field("Strip_ahead"))
	w.emit(storeWord, dst.field("Strip_ahead"), ahead)
	w.zero(sum[0], sum[1], squares[0], squares[1])
	w.loop(n, 8, func() {
		for g := range 2 {
			w.load(a, left.at("Strip_Hi", g))
			w.load(b, right.at("Strip_Hi", g))
			w.product(p, e, a, b)
			w.fma(e, a, right.at("Strip_Lo", g))
			w.fma(e, b, left.at("Strip_Lo", g))
			w.ordered(a, p, e)
			w.store(dst.at("Strip_Hi", g), a)
			w.store(dst.at("Strip_Lo", g), e)
			w.add(sum[g], sum[g], a)
			w.mul(a, a, b)
			w.add(squares[g], squares[g], a)
		}
	})
	w.reportBoth(add, out.field("Scan_Sum"), sum)
	w.reportBoth(add, out.field("Scan_Squares"), squares)
}

// eachTile runs body count times, for a tile of that many left strips. It gives it the address to prefetch: theirs, in turn.
func (w *writer) eachTile(count, left word, height int, body func(ahead mem)) {
	var ahead []word
	for i := range height {
		ahead = append(ahead, w.word())
		w.emit(loadWord, ahead[i], left.field(strip("ahead", i)))
	}
	top := w.label(w.newLabel())
	for i := range height - 1 {
		w.emit(exchange, ahead[i], ahead[i+1])
	}
	body(ahead[0].at("", 0))
	w.emit(countDown, top, count)
}

// tiles is the routine for tiles of the given height, 2 or 1, and four entries.
func (w *writer) tiles(height int, leftLow, rightLow bool) {
	out, count := w.argument("out", "*Products"), w.argument("count", "int")
	left, right, n := w.argument("a", "*Strip"), w.argument("b", "*Strip"), w.argument("n", "int")
	s, c, a, aLow, b, bLow, t := w.vectors(4), w.vectors(4), w.vectors(height), w.vectors(height), w.vector(), w.vector(), w.vector()
	width := 4 / height
	// eachBias offers the bias of each entry.
	eachBias := func(use func(k int, bias vec)) {
		for i := range height {
			w.broadcast(a[i][:1], left.field(strip("Bias", i)))
		}
		for j := range width {
			w.broadcast(b[:1], right.field(strip("Bias", j)))
			for i := range height {
				w.mul(t[:1], a[i], b)
				use(i*width+j, t[:1])
			}
		}
	}
	w.eachTile(count, left, height, func(ahead mem) {
		eachBias(func(k int, bias vec) { w.do(move, s[k], bias) })
		w.zero(c...)
		w.loop(n, 8, func() {
			w.emit(prefetchFar, ahead)
			for g := range 2 {
				for i := range height {
					if w.load(a[i], left.at(strip("Hi", i), g)); leftLow {
						w.load(aLow[i], left.at(strip("Lo", i), g))
					}
				}
				for j := range width {
					if w.load(b, right.at(strip("Hi", j), g)); rightLow {
						w.load(bLow, right.at(strip("Lo", j), g))
					}
					for i := range height {
						k := i*width + j
						if w.biased(s[k], t, a[i], b); leftLow {
							w.fma(t, aLow[i], b)
						}
						if rightLow {
							w.fma(t, a[i], bLow)
						}
						w.add(c[k], c[k], t)
					}
				}
			}
		})
		eachBias(func(k int, bias vec) { w.sub(s[k], s[k], bias) })
		hi, lo := w.gather(s), w.gather(c)
		w.do(zipLow, t, hi, lo)
		w.do(zipHigh, b, hi, lo)
		w.store(out.field(""), w.join(w, hi, t, b, 0))
		w.store(out.field([]string{1: "32", 2: "16*const_Width"}[height]), w.join(w, lo, t, b, 1))
		w.emit(locate, out, mem{base: out, bytes: 16 * width})
		w.emit(locate, right, right.field(strip("Hi", width)))
	})
}

func (w *writer) pair() {
	out, xs, ys, n := w.argument("out", "*Pair"), w.argument("x", "*float64"), w.argument("y", "*float64"), w.argument("n", "int")
	tail, shiftX, shiftY := w.argument("tail", "*[2]lanes"), w.number("shiftX"), w.number("shiftY")
	s, c, x, y, one, t := w.vectors(5), w.vectors(5), w.vector(), w.vector(), w.uniform(), w.vector()
	// rows runs body on the whole groups of four, and then on the group in tail.
	rows := func(prefetch bool, body func()) {
		group := func(fromX, fromY mem) {
			w.load(x, fromX)
			w.load(y, fromY)
			w.sub(x, x, shiftX)
			w.sub(y, y, shiftY)
			body()
		}
		w.emit(setWord, row, literal("0"))
		for _, groups := range []int{2, 1} {
			w.resume(n, 4*groups, func() {
				for _, from := range []word{xs, ys} {
					if prefetch {
						w.emit(prefetchNear, from.at("", 0).plus(2*block))
					}
				}
				for g := range groups {
					group(xs.at("", g), ys.at("", g))
				}
			})
		}
		group(tail.field(""), tail.field("32"))
	}
	factors := func(one vec) [][2]vec { return [][2]vec{{x, one}, {y, one}, {x, x}, {y, x}, {y, y}} }
	biases := func(dst []vec) {
		for k, v := range []vec{t, x, y} {
			w.broadcast(v, out.field("Pair_bias").plus(8*k))
		}
		for k, f := range factors(t) {
			w.mul(dst[k], f[0], f[1])
		}
	}
	w.zero(s[0], s[1])
	rows(false, func() {
		for k, v := range []vec{x, y} {
			w.mul(v, v, v)
			w.add(s[k], s[k], v)
		}
	})
	w.constant(one, math.Float64bits(1.75))
	for k, v := range s[:2] {
		w.fold(add, v, t)
		w.do(sqrt, v[:1], v)
		w.mul(v[:1], v, one)
		w.emit(storeScalar, out.field("Pair_bias").plus(8+8*k), v[0])
	}
	biases(s)
	w.zero(c...)
	w.constant(one, math.Float64bits(1))
	rows(true, func() {
		for k, f := range factors(one) {
			w.biased(s[k], t, f[0], f[1])
			w.add(c[k], c[k], t)
		}
	})
	report := func(to mem, v []vec) {
		w.store(to, w.gather(v))
		w.report(add, to.plus(32), v[4], t)
	}
	report(out.field("Pair_Lo"), c)
	biases(c)
	for k := range s {
		w.sub(s[k], s[k], c[k])
	}
	report(out.field("Pair_Hi"), s)
}

// moments takes three of the six sums in each of two loops, for want of registers.
func (w *writer) moments() {
	out, xs, ys, ws := w.argument("out", "*Moments"), w.argument("x", "*float64"), w.argument("y", "*float64"), w.argument("w", "*float64")
	n, shiftX, shiftY := w.argument("n", "int"), w.number("shiftX"), w.number("shiftY")
	hi, lo, p, e, q, f := w.vectors(3), w.vectors(3), w.vector(), w.vector(), w.vector(), w.vector()
	a, s, t, lightest := w.vector(), w.vector(), w.vector(), w.constant(w.vector(), math.Float64bits(1))
	// plus adds to sum k, and overwrites a.
	plus := func(k int, high, low vec) {
		w.sum(s, hi[k], high, t, a)
		w.add(t, hi[k], low)
		w.add(lo[k], lo[k], t)
		w.do(move, hi[k], s)
	}
	// times sets (q, f) to (p, e)·a.
	times := func() {
		w.product(q, f, p, a)
		w.fma(f, e, a)
	}
	value := func(k int) {
		w.load(a, []word{xs, ys}[k].at("", 0))
		w.sub(a, a, []vec{shiftX, shiftY}[k])
	}
	for half, places := range [][3]int{{1, 3, 4}, {2, 5, 0}} {
		w.zero(hi...)
		w.zero(lo...)
		w.loop(n, 4, func() {
			w.load(q, ws.at("", 0))
			value(half)
			w.product(p, e, q, a)
			times()
			plus(0, p, e)
			plus(1, q, f)
			if half == 0 {
				value(1)
				times()
			} else {
				w.load(q, ws.at("", 0))
				w.zero(f)
				w.do(leastNumber, lightest, q, lightest)
			}
			plus(2, q, f)
		})
		for k, place := range places {
			w.do(move, p, w.turn(w, q, hi[k]))
			w.do(move, e, w.turn(w, q, lo[k]))
			plus(k, p, e)
			w.do(swap, p, hi[k])
			w.do(swap, e, lo[k])
			plus(k, p, e)
			w.emit(storeScalar, out.field("Moments_Hi").plus(8*place), hi[k][0])
			w.emit(storeScalar, out.field("Moments_Lo").plus(8*place), lo[k][0])
		}
	}
	w.report(leastNumber, out.field("Moments_Lightest"), lightest, t)
}

func (w *writer) subtract() {
	dst, from, n := w.argument("r", "*Strip"), w.argument("z", "*[Rows]float64"), w.argument("n", "int")
	hi, lo := w.number("hi"), w.number("lo")
	z, p, e, r, s, t, u := w.wide(8), w.wide(8), w.wide(8), w.wide(8), w.wide(8), w.wide(8), w.wide(8)
	w.loop(n, 8, func() {
		w.emit(prefetchFar, from.at("", 0).plus(block))
		w.load(z, from.at("", 0))
		w.product(p, e, hi, z)
		w.fma(e, lo, z)
		w.load(r, dst.at("Strip_Hi", 0))
		w.sum(s, r, p, t, u)
		w.store(dst.at("Strip_Hi", 0), s)
		w.add(r, r, e)
		w.load(t, dst.at("Strip_Lo", 0))
		w.add(r, r, t)
		w.store(dst.at("Strip_Lo", 0), r)
	})
}

func (w *writer) dot() {
	left, right, n, out := w.argument("z", "*[Rows]float64"), w.argument("r", "*Strip"), w.argument("n", "int"), w.argument("out", "*[5]float64")
	s, c, z, r, p, e, t := w.vectors(4), w.vector(), w.vector(), w.vector(), w.vector(), w.vector(), w.vector()
	bias := []vec{w.uniform(), w.uniform(), w.uniform(), w.uniform()}
	size, factors, magnitude := slices.Concat(c, z), [2]vec{slices.Concat(r, p), slices.Concat(e, t)}, w.constant(bias[0], magnitudeBits)
	w.zero(size)
	w.sweep(n, 8, func(g int) {
		for k, from := range []mem{left.at("", g), right.at("Strip_Hi", g)} {
			w.load(factors[k], from)
			w.do(and, factors[k], factors[k], magnitude)
		}
		w.fma(size, factors[0], factors[1])
	})
	w.add(c, c, z)
	w.fold(add, c, t)
	for k, multiple := range []float64{4, 0x1p-43, 0x1p-51, 0x1p-51} { // dotBias and its kin
		w.mul(bias[k], c, w.constant(t[:1], math.Float64bits(multiple)))
		w.do(move, s[k], bias[k])
	}
	w.zero(c)
	w.loop(n, 8, func() {
		for g := range 2 {
			w.load(z, left.at("", g))
			w.load(r, right.at("Strip_Hi", g))
			w.product(p, e, z, r)
			for k, term := range []vec{p, p, e} {
				w.do(move, t, s[k])
				w.add(s[k], s[k], term)
				w.sub(t, s[k], t)
				w.sub(term, term, t)
			}
			w.load(r, right.at("Strip_Lo", g))
			w.biased(s[3], t, z, r)
			w.add(p, p, e)
			w.add(p, p, t)
			w.add(c, c, p)
		}
	})
	for k := range s {
		w.sub(s[k], s[k], bias[k])
	}
	w.store(out.field(""), w.gather(s))
	w.report(add, out.field("32"), c, t)
}

func (w *writer) addMul() {
	ys, xs, n := w.argument("y", "*dd.Num"), w.argument("x", "*dd.Num"), w.argument("n", "int")
	mHi, mLo := w.number("hi"), w.number("lo")
	hi, lo, p, e, s, t, u := w.vector(), w.vector(), w.vector(), w.vector(), w.vector(), w.vector(), w.vector()
	// Zipping parts four numbers into their high and low halves, and undoes itself.
	zip := func(first, second, a, b vec) {
		w.do(zipLow, first, a, b)
		w.do(zipHigh, second, a, b)
	}
	read := func(from word) {
		w.load(t, from.at("", 0))
		w.load(u, from.at("", 1))
		zip(hi, lo, t, u)
	}
	w.emit(addWords, n, n, n) // the rows are halves
	w.loop(n, 8, func() {
		read(xs)
		w.product(p, e, mHi, hi)
		w.fma(e, mHi, lo)
		w.fma(e, mLo, hi)
		read(ys)
		w.sum(s, hi, p, t, u)
		w.add(e, e, lo)
		w.add(e, e, hi)
		w.ordered(p, s, e)
		zip(t, u, p, e)
		w.store(ys.at("", 0), t)
		w.store(ys.at("", 1), u)
	})
}
