package main

// An elementwise holds the arguments of a routine that applies a function to each value.
type elementwise struct {
	from, to mem
	table    word // the function's constants, each in four lanes
}

// entry addresses the kth constant of the table.
func (e elementwise) entry(k int) mem { return mem{base: e.table, bytes: 32 * k, uniform: true} }

// eachValue describes an elementwise routine. It runs body on many lanes at a time, to hide the latency
// of its long chain of steps, and then on four. The body takes its registers from vector.
func (w *writer) eachValue(lanes int, body func(args elementwise, vector func() vec)) {
	dst := w.argument("dst", "*float64")
	x := w.argument("x", "*float64")
	n := w.argument("n", "int")
	table := w.argument("table", "*lanes")

	args := elementwise{from: x.at("", 0), to: dst.at("", 0), table: table}
	w.loop(n, lanes, func() { body(args, func() vec { return w.wide(lanes) }) })
	w.registers = 0 // the second loop starts afresh
	w.resume(n, 4, func() { body(args, w.vector) })
}

// horner evaluates the polynomial in x whose count coefficients begin at the table's entry first.
// It works in p and t, and returns the one that holds the value, and the other.
func (w *writer) horner(args elementwise, p, t, x vec, first, count int) (value, spare vec) {
	w.load(p, args.entry(first+count-2))
	w.fma(p, x, args.entry(first+count-1))
	for k := count - 3; k >= 0; k-- {
		w.load(t, args.entry(first+k))
		w.fma(t, p, x)
		p, t = t, p
	}
	return p, t
}

// exp describes the routine of kernel.Exps.
func (w *writer) exp() {
	// The entries of the kernel's expTable.
	const (
		lowest = iota
		highest
		log2E
		rounder
		minusLn2Hi
		minusLn2Lo
		half
		one
		series
	)
	const terms = 12
	w.eachValue(12, func(args elementwise, vector func() vec) {
		x, k, p, t := vector(), vector(), vector(), vector()
		limit := w.uniform()
		w.load(limit, args.entry(highest))
		w.do(least, x, limit, args.from)
		w.load(limit, args.entry(lowest))
		w.do(most, x, limit, x)

		// k is the whole number nearest to x/ln 2, and x becomes r = x − k·ln 2.
		w.load(k, args.entry(rounder))
		w.fma(k, x, args.entry(log2E))
		w.sub(k, k, args.entry(rounder))
		w.fma(x, k, args.entry(minusLn2Hi))
		w.fma(x, k, args.entry(minusLn2Lo))

		// x becomes 1 + r + r²·series.
		p, t = w.horner(args, p, t, x, series, terms)
		w.mul(t, x, x)
		w.fma(x, t, p)
		w.add(x, x, args.entry(one))

		// Multiply by 2ᵏ, in two halves.
		w.load(p, args.entry(rounder))
		w.fma(p, k, args.entry(half))
		w.sub(t, p, args.entry(rounder))
		w.sub(k, k, t)
		w.add(k, k, args.entry(rounder))
		for _, power := range []vec{p, k} {
			w.do(shiftUp, power, power)
			w.mul(x, x, power)
		}
		w.store(args.to, x)
	})
}

// log describes the routine of kernel.Logs. It stops at a group of values that
// are not all normal and positive, and returns the number that it has done.
func (w *writer) log() {
	// The entries of the kernel's logTable.
	const (
		exponentDown = iota
		exponentUp
		offset
		fractionMask
		rootHalf
		twoTo52
		twoTo52PlusBias
		one
		two
		half
		ln2Hi
		ln2Lo
		series
	)
	const terms = 10
	w.eachValue(8, func(args elementwise, vector func() vec) {
		f, e := vector(), vector()
		s, h, square := vector(), vector(), vector()
		p, t := vector(), vector()
		w.load(f, args.from)

		// One more or one less in the exponent field sets the sign bit, unless the value is normal and positive.
		w.do(addBits, s, f, args.entry(exponentDown))
		w.do(addBits, t, f, args.entry(exponentUp))
		w.do(or, t, t, s)
		for k := 1; k < len(t); k++ {
			w.do(or, t[:1], t, t[k:])
		}
		w.emit(jumpOnSign, w.exit, t[0])

		// Split the value as 2ᵉ·(1 + f).
		w.do(addBits, f, f, args.entry(offset))
		w.do(shiftDown, e, f)
		w.do(or, e, e, args.entry(twoTo52))
		w.sub(e, e, args.entry(twoTo52PlusBias))
		w.do(and, f, f, args.entry(fractionMask))
		w.do(addBits, f, f, args.entry(rootHalf))
		w.sub(f, f, args.entry(one))

		// s = f/(2 + f), and h = f²/2.
		w.add(s, f, args.entry(two))
		w.do(div, s, f, s)
		w.mul(h, f, args.entry(half))
		w.mul(h, h, f)
		w.mul(square, s, s)

		// The result is e·ln 2 + f − (h − s·(h + s²·series)).
		p, t = w.horner(args, p, t, square, series, terms)
		w.do(move, t, h)
		w.fma(t, p, square)
		w.mul(p, e, args.entry(ln2Lo))
		w.fma(p, s, t)
		w.sub(h, h, p)
		w.sub(f, f, h)
		w.fma(f, e, args.entry(ln2Hi))
		w.store(args.to, f)
	})
	w.result = "done"
	w.emit(storeWord, w.frame(w.result), row)
}
