package main

import (
	"math"
	"slices"
)

// The routines in this file sum products, and keep what their roundings lose.

// eachTile writes a loop that runs body for count tiles, which share the same left strips, height in number.
// The body is given an address to prefetch, which is that of each left strip in turn.
func (w *writer) eachTile(count, left word, height int, body func(ahead mem)) {
	var ahead []word
	for i := range height {
		ahead = append(ahead, w.word())
		w.emit(loadWord, ahead[i], left.field(strip("ahead", i)))
	}
	top := w.newLabel()
	w.place(top)
	for i := range height - 1 {
		w.emit(exchange, ahead[i], ahead[i+1])
	}
	body(ahead[0].at("", 0))
	w.emit(countDown, top, count)
}

// A tile is the shape of four dot products that are computed together.
type tile struct {
	height            int  // the number of left strips: 1 for a flat tile, or 2 for a square one
	leftLow, rightLow bool // whether each side has low parts
}

// tiles describes one of the routines of kernel.Tiles.
func (w *writer) tiles(shape tile) {
	out := w.argument("out", "*Products")
	count := w.argument("count", "int")
	left := w.argument("a", "*Strip")
	right := w.argument("b", "*Strip")
	n := w.argument("n", "int")

	height, width := shape.height, 4/shape.height
	sums, losses := w.vectors(4), w.vectors(4) // for each entry, the biased sum and what it has lost
	a, aLow := w.vectors(height), w.vectors(height)
	b, bLow := w.vector(), w.vector()
	t := w.vector()

	// eachBias computes the bias of each entry, and passes it to use.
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
	// addGroup adds the products of a group of four rows to each entry.
	addGroup := func(g int) {
		for i := range height {
			w.load(a[i], left.at(strip("Hi", i), g))
			if shape.leftLow {
				w.load(aLow[i], left.at(strip("Lo", i), g))
			}
		}
		for j := range width {
			w.load(b, right.at(strip("Hi", j), g))
			if shape.rightLow {
				w.load(bLow, right.at(strip("Lo", j), g))
			}
			for i := range height {
				k := i*width + j
				w.biased(sums[k], t, a[i], b)
				if shape.leftLow {
					w.fma(t, aLow[i], b)
				}
				if shape.rightLow {
					w.fma(t, a[i], bLow)
				}
				w.add(losses[k], losses[k], t)
			}
		}
	}
	// The last two entries follow the first two in a flat tile, and are in the next row of out in a square one.
	lastTwo := "32"
	if height == 2 {
		lastTwo = "16*const_Width"
	}

	w.eachTile(count, left, height, func(ahead mem) {
		eachBias(func(k int, bias vec) { w.do(move, sums[k], bias) })
		w.zero(losses...)
		w.loop(n, 8, func() {
			w.emit(prefetchFar, ahead)
			addGroup(0)
			addGroup(1)
		})
		eachBias(func(k int, bias vec) { w.sub(sums[k], sums[k], bias) })

		// Interleave the high and low totals, and store them as four double-double numbers.
		hi, lo := w.totals(sums), w.totals(losses)
		w.do(zipLow, t, hi, lo)
		w.do(zipHigh, b, hi, lo)
		w.store(out.field(""), w.join(hi, t, b, 0))
		w.store(out.field(lastTwo), w.join(lo, t, b, 1))

		w.emit(locate, out, mem{base: out, bytes: 16 * width})
		w.emit(locate, right, right.field(strip("Hi", width)))
	})
}

// pair describes the routine of kernel.Pair.Sum.
func (w *writer) pair() {
	out := w.argument("out", "*Pair")
	xs := w.argument("x", "*float64")
	ys := w.argument("y", "*float64")
	n := w.argument("n", "int")
	tail := w.argument("tail", "*[2]lanes")
	shiftX := w.floatArgument("shiftX")
	shiftY := w.floatArgument("shiftY")

	sums, losses := w.vectors(5), w.vectors(5)
	x, y := w.vector(), w.vector()
	one := w.uniform()
	t := w.vector()

	// rows runs body on the whole groups of four, and then on the group in tail, with x and y loaded and shifted.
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
				if prefetch {
					w.emit(prefetchNear, xs.at("", 0).plus(2*blockBytes))
					w.emit(prefetchNear, ys.at("", 0).plus(2*blockBytes))
				}
				for g := range groups {
					group(xs.at("", g), ys.at("", g))
				}
			})
		}
		group(tail.field(""), tail.field("32"))
	}
	// factors returns the two factors of each of the five sums.
	factors := func(one vec) [][2]vec { return [][2]vec{{x, one}, {y, one}, {x, x}, {y, x}, {y, y}} }
	// biases sets dst to the biases of the five sums, from those of the three columns.
	biases := func(dst []vec) {
		for k, v := range []vec{t, x, y} {
			w.broadcast(v, out.field("Pair_bias").plus(8*k))
		}
		for k, f := range factors(t) {
			w.mul(dst[k], f[0], f[1])
		}
	}

	// The first pass finds the biases of x and y, which are 1.75 times their lengths.
	w.zero(sums[0], sums[1])
	rows(false, func() {
		for k, v := range []vec{x, y} {
			w.mul(v, v, v)
			w.add(sums[k], sums[k], v)
		}
	})
	w.constant(one, math.Float64bits(1.75))
	for k, v := range sums[:2] {
		w.reduce(add, v, t)
		w.do(sqrt, v[:1], v)
		w.mul(v[:1], v, one)
		w.emit(storeScalar, out.field("Pair_bias").plus(8+8*k), v[0])
	}

	// The second pass finds the sums.
	biases(sums)
	w.zero(losses...)
	w.constant(one, math.Float64bits(1))
	rows(true, func() {
		for k, f := range factors(one) {
			w.biased(sums[k], t, f[0], f[1])
			w.add(losses[k], losses[k], t)
		}
	})

	storeTotals := func(to mem, v []vec) {
		w.store(to, w.totals(v))
		w.storeReduced(add, to.plus(32), v[4], t)
	}
	storeTotals(out.field("Pair_Lo"), losses)
	biases(losses) // whose registers are free now
	for k := range sums {
		w.sub(sums[k], sums[k], losses[k])
	}
	storeTotals(out.field("Pair_Hi"), sums)
}

// moments describes the routine of kernel.Moments.Sum.
// It takes three of the six sums in each of two passes, for want of registers.
func (w *writer) moments() {
	out := w.argument("out", "*Moments")
	xs := w.argument("x", "*float64")
	ys := w.argument("y", "*float64")
	ws := w.argument("w", "*float64")
	n := w.argument("n", "int")
	shiftX := w.floatArgument("shiftX")
	shiftY := w.floatArgument("shiftY")

	hi, lo := w.vectors(3), w.vectors(3)
	p, e, q, f := w.vector(), w.vector(), w.vector(), w.vector()
	a, s, t := w.vector(), w.vector(), w.vector()
	lightest := w.constant(w.vector(), math.Float64bits(1))

	// plus adds high + low to the pass's sum k, and overwrites a.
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
	// value sets a to a shifted value.
	value := func(from word, shift vec) {
		w.load(a, from.at("", 0))
		w.sub(a, a, shift)
	}
	// pass sums w·v and w·v² for the values v of one column, and the term that third leaves in (q, f).
	// It stores those three sums at their places in Moments.
	pass := func(from word, shift vec, places [3]int, third func()) {
		w.zero(hi...)
		w.zero(lo...)
		w.loop(n, 4, func() {
			w.load(q, ws.at("", 0))
			value(from, shift)
			w.product(p, e, q, a)
			times()
			plus(0, p, e)
			plus(1, q, f)
			third()
			plus(2, q, f)
		})
		for k, place := range places {
			// Add up the lanes, as (0 + 2) + (1 + 3).
			w.do(move, p, w.swapHalves(q, hi[k]))
			w.do(move, e, w.swapHalves(q, lo[k]))
			plus(k, p, e)
			w.do(swap, p, hi[k])
			w.do(swap, e, lo[k])
			plus(k, p, e)
			w.emit(storeScalar, out.field("Moments_Hi").plus(8*place), hi[k][0])
			w.emit(storeScalar, out.field("Moments_Lo").plus(8*place), lo[k][0])
		}
	}

	pass(xs, shiftX, [3]int{1, 3, 4}, func() { // the third term is w·x·y
		value(ys, shiftY)
		times()
	})
	pass(ys, shiftY, [3]int{2, 5, 0}, func() { // the third term is w
		w.load(q, ws.at("", 0))
		w.zero(f)
		w.do(leastNumber, lightest, q, lightest)
	})
	w.storeReduced(leastNumber, out.field("Moments_Lightest"), lightest, t)
}

// dot describes the routine of kernel.Dot.
func (w *writer) dot() {
	left := w.argument("z", "*[Rows]float64")
	right := w.argument("r", "*Strip")
	n := w.argument("n", "int")
	out := w.argument("out", "*[5]float64")

	sums := w.vectors(4) // the four biased sums
	rest := w.vector()   // what the last three of them lose
	z, r := w.vector(), w.vector()
	p, e := w.vector(), w.vector()
	t := w.vector()
	bias := []vec{w.uniform(), w.uniform(), w.uniform(), w.uniform()}

	// The first pass finds N = Σ|z·r| in eight lanes, in registers that it borrows from the second.
	size := slices.Concat(rest, z)
	factors := [2]vec{slices.Concat(r, p), slices.Concat(e, t)}
	magnitude := w.constant(bias[0], magnitudeBits)
	w.zero(size)
	w.unrolledLoop(n, 8, func(g int) {
		for k, from := range []mem{left.at("", g), right.at("Strip_Hi", g)} {
			w.load(factors[k], from)
			w.do(and, factors[k], factors[k], magnitude)
		}
		w.fma(size, factors[0], factors[1])
	})
	w.add(rest, rest, z)
	w.reduce(add, rest, t)

	// The multiples of N are the kernel's dotBias, dotBiasLost, and dotBiasSmall twice.
	for k, multiple := range []float64{4, 0x1p-43, 0x1p-51, 0x1p-51} {
		w.mul(bias[k], rest, w.constant(t[:1], math.Float64bits(multiple)))
		w.do(move, sums[k], bias[k])
	}

	// The second pass finds the sums.
	w.zero(rest)
	w.loop(n, 8, func() {
		for g := range 2 {
			w.load(z, left.at("", g))
			w.load(r, right.at("Strip_Hi", g))
			w.product(p, e, z, r)
			// Each term is replaced by what its sum loses, so the second p is the first sum's loss.
			for k, term := range []vec{p, p, e} {
				w.do(move, t, sums[k])
				w.add(sums[k], sums[k], term)
				w.sub(t, sums[k], t)
				w.sub(term, term, t)
			}
			w.load(r, right.at("Strip_Lo", g))
			w.biased(sums[3], t, z, r)
			w.add(p, p, e)
			w.add(p, p, t)
			w.add(rest, rest, p)
		}
	})
	for k := range sums {
		w.sub(sums[k], sums[k], bias[k])
	}
	w.store(out.field(""), w.totals(sums))
	w.storeReduced(add, out.field("32"), rest, t)
}
