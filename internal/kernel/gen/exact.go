package main

// The routines in this file work row by row in double-double.

const (
	magnitudeBits = 1<<63 - 1 // all but the sign
	blockBytes    = 8 * 256   // the size of one column of a block, which is how far ahead the loops prefetch
)

// product sets (p, e) to a·b exactly, as dd.Product does.
func (w *writer) product(p, e, a, b vec) {
	w.mul(p, a, b)
	w.do(productError, e, a, b, p)
}

// sum sets (s, a) to a + b exactly, as dd.Sum does. It overwrites t and u.
func (w *writer) sum(s, a, b, t, u vec) {
	w.add(s, a, b)
	w.sub(t, s, a)
	w.sub(u, s, t)
	w.sub(a, a, u)
	w.sub(t, b, t)
	w.add(a, a, t)
}

// ordered sets (s, b) to a + b, exactly if |a| ≥ |b|, as dd.Ordered does. It overwrites a.
func (w *writer) ordered(s, a, b vec) {
	w.add(s, a, b)
	w.sub(a, s, a)
	w.sub(b, b, a)
}

// biased adds a·b to the biased sum s, and sets lost to the rounding error.
func (w *writer) biased(s, lost, a, b vec) {
	w.do(move, lost, s)
	w.fma(s, a, b)
	w.sub(lost, lost, s)
	w.fma(lost, a, b)
}

// shift describes the routine of kernel.Shift. Unless shifted, it only scales, and writes no low parts.
func (w *writer) shift(shifted bool) {
	dst := w.argument("dst", "*Strip")
	from := w.argument("x", "*float64")
	n := w.argument("n", "int")
	scale := w.floatArgument("scale")
	minus := w.floatArgument("shift")
	out := w.argument("out", "*Scan")

	sum, squares, largest := w.vectors(2), w.vectors(2), w.vectors(2)
	low := w.vector()
	x, z, t, u := w.vector(), w.vector(), w.vector(), w.vector()
	magnitude := w.constant(w.uniform(), magnitudeBits)
	ahead := w.word()
	w.emit(locate, ahead, from.field("8*const_Rows"))
	w.emit(storeWord, dst.field("Strip_ahead"), ahead)
	w.zero(sum[0], sum[1], squares[0], squares[1], largest[0], largest[1], low)
	w.sub(minus, low, minus) // 0 − shift
	w.loop(n, 8, func() {
		w.emit(prefetchFar, from.at("", 0).plus(blockBytes))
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
	w.storeReducedPair(add, out.field("Scan_Sum"), sum)
	w.storeReducedPair(add, out.field("Scan_Squares"), squares)
	w.storeReducedPair(mostNumber, out.field("Scan_Max"), largest)
	w.storeReduced(or, out.field("Scan_Low"), low, t)
}

// multiply describes the routine of kernel.Multiply.
func (w *writer) multiply() {
	dst := w.argument("dst", "*Strip")
	left := w.argument("a", "*Strip")
	right := w.argument("b", "*Strip")
	n := w.argument("n", "int")
	out := w.argument("out", "*Scan")

	ahead := w.word()
	sum, squares := w.vectors(2), w.vectors(2)
	a, b, p, e := w.vector(), w.vector(), w.vector(), w.vector()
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
	w.storeReducedPair(add, out.field("Scan_Sum"), sum)
	w.storeReducedPair(add, out.field("Scan_Squares"), squares)
}

// subtract describes the routine of kernel.Subtract. It adds (hi + lo)·z to r.
func (w *writer) subtract() {
	dst := w.argument("r", "*Strip")
	from := w.argument("z", "*[Rows]float64")
	n := w.argument("n", "int")
	hi := w.floatArgument("hi")
	lo := w.floatArgument("lo")

	z, p, e, r := w.wide(8), w.wide(8), w.wide(8), w.wide(8)
	s, t, u := w.wide(8), w.wide(8), w.wide(8)
	w.loop(n, 8, func() {
		w.emit(prefetchFar, from.at("", 0).plus(blockBytes))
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

// addMul describes the routine of kernel.AddMul.
func (w *writer) addMul() {
	ys := w.argument("y", "*dd.Num")
	xs := w.argument("x", "*dd.Num")
	n := w.argument("n", "int")
	mHi := w.floatArgument("hi")
	mLo := w.floatArgument("lo")

	hi, lo, p, e := w.vector(), w.vector(), w.vector(), w.vector()
	s, t, u := w.vector(), w.vector(), w.vector()
	// zip separates four double-double numbers into their high and low parts. Doing it again restores them.
	zip := func(first, second, a, b vec) {
		w.do(zipLow, first, a, b)
		w.do(zipHigh, second, a, b)
	}
	read := func(from word) {
		w.load(t, from.at("", 0))
		w.load(u, from.at("", 1))
		zip(hi, lo, t, u)
	}
	w.emit(addWords, n, n, n) // the loop counts float64s, and each number has two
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

// addExactly describes the routine of kernel.AddExactly.
func (w *writer) addExactly() {
	sums := w.argument("sums", "*TripleSums")
	from := w.argument("x", "*float64")
	n := w.argument("n", "int")
	m := w.floatArgument("m")

	p, e, s, lost := w.vector(), w.vector(), w.vector(), w.vector()
	lo, t, u := w.vector(), w.vector(), w.vector()
	magnitude := w.constant(w.uniform(), magnitudeBits)
	addMagnitude := func(field string, v vec) {
		w.do(and, t, v, magnitude)
		w.add(t, t, sums.field(field))
		w.store(sums.field(field), t)
	}
	w.loop(n, 4, func() {
		w.load(t, from.at("", 0))
		w.product(p, e, m, t)
		addMagnitude("TripleSums_Terms", p)

		w.load(lost, sums.field("TripleSums_Hi"))
		w.sum(s, lost, p, t, u)
		w.store(sums.field("TripleSums_Hi"), s)
		w.sum(p, lost, e, t, u)
		w.load(lo, sums.field("TripleSums_Lo"))
		w.sum(s, lo, p, t, u)
		w.store(sums.field("TripleSums_Lo"), s)
		w.add(lo, lo, lost)
		w.add(lo, lo, sums.field("TripleSums_Tail"))
		w.store(sums.field("TripleSums_Tail"), lo)
		addMagnitude("TripleSums_tails", lo)
		w.emit(locate, sums, sums.field("TripleSums__size"))
	})
}
