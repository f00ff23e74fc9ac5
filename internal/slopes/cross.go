package slopes

import (
	"math"
	"math/big"

	"github.com/lsq/lsq/internal/dd"
)

// A key stands for an exact number. It is 0 only if that is 0. Otherwise it has the same sign, and is within a
// relative keyError of the number after the magnitudes of both are clamped to leastKey … greatestKey.
const (
	keyError    = 0x1p-35
	leastKey    = 0x1p-1020
	greatestKey = 0x1p1020
)

// leastProduct is a magnitude above which the rounding error of a product is itself a float64, which takes 2⁻⁹⁶⁹.
const leastProduct = 0x1p-960

// A direction is the vector from one point to another.
type direction struct {
	from, to Point
	dx, dy   dd.Num // which are exact, or else not finite
}

func newDirection(from, to Point) direction {
	return direction{from: from, to: to, dx: dd.Sum(to.X, -from.X), dy: dd.Sum(to.Y, -from.Y)}
}

// Heights above a horizontal line order points by y, and above a vertical one by x.
var (
	horizontal = newDirection(Point{}, Point{1, 0})
	vertical   = newDirection(Point{}, Point{0, -1})
)

// height returns the key of how far q lies above the line through p that has direction d, times d's dx.
func (d *direction) height(p, q Point) float64 {
	c, ok := d.cross(p, q)
	if ok {
		return c
	}
	return keyOf(d.exactCross(p, q))
}

// excess returns the key of how far the slope from p to q is above that of d, times d's dx. q must have the greater x.
func (d *direction) excess(p, q Point) float64 {
	c, ok := d.cross(p, q)
	key := c / (q.X - p.X)
	if ok && (c == 0 || isKey(key)) {
		return key
	}
	return keyOf(new(big.Float).SetPrec(64).Quo(d.exactCross(p, q), exactDifference(q.X, p.X)))
}

// isKey reports whether v is in the range of the keys other than 0.
func isKey(v float64) bool { return math.Abs(v) >= leastKey && math.Abs(v) <= greatestKey }

// keyOf returns the key of v.
func keyOf(v *big.Float) float64 {
	f, _ := v.Float64()
	return float64(v.Sign()) * max(leastKey, min(math.Abs(f), greatestKey))
}

// cross returns the key of the cross product d × (q − p), unless something overflows or underflows. It goes down a
// ladder of float64, double-double and an exact expansion, until the cancellation is known to be harmless.
func (d *direction) cross(p, q Point) (key float64, ok bool) {
	// Each product has three roundings, so the difference is within 3u·size. That is ¾·keyError at this limit.
	const mostCancelled = 0x1p-16
	left := float64((q.Y - p.Y) * d.dx.Hi)
	right := float64((q.X - p.X) * d.dy.Hi)
	size := math.Abs(left) + math.Abs(right)
	if !(size >= leastProduct && size <= greatestKey) {
		return 0, (q.Y == p.Y || d.dx.Hi == 0) && (q.X == p.X || d.dy.Hi == 0)
	}
	if c := left - right; math.Abs(c) >= mostCancelled*size {
		return c, true
	}
	c := d.preciseCross(p, q, size)
	return c, c == 0 || isKey(c)
}

// preciseCross returns d × (q − p) within keyError, or NaN. size is the sum of the magnitudes of its two products.
func (d *direction) preciseCross(p, q Point, size float64) float64 {
	// The products are within 6u²·size, which is under keyError/5 at this limit.
	const mostCancelled = 0x1p-66
	dx, dy := dd.Sum(q.X, -p.X), dd.Sum(q.Y, -p.Y)
	c := dy.Mul(d.dx).Sub(dx.Mul(d.dy)).Hi
	exactProducts := dx.Lo == 0 && dy.Lo == 0 && d.dx.Lo == 0 && d.dy.Lo == 0
	if exactProducts || math.Abs(c) >= mostCancelled*size {
		return c
	}
	var e expansion
	if !e.addProduct(dy, d.dx) || !e.addProduct(dx.Neg(), d.dy) {
		return math.NaN()
	}
	return e.value()
}

// An expansion is an exact sum of parts whose bits do not overlap, from the least to the greatest (Shewchuk, 1997).
type expansion struct {
	parts [16]float64 // enough for two products of double-doubles
	n     int
}

// addProduct adds a·b, and reports whether it could do so without underflow.
func (e *expansion) addProduct(a, b dd.Num) bool {
	for _, u := range [...]float64{a.Lo, a.Hi} {
		for _, v := range [...]float64{b.Lo, b.Hi} {
			if u == 0 || v == 0 {
				continue
			}
			product := dd.Product(u, v)
			if math.Abs(product.Hi) < leastProduct {
				return false
			}
			e.add(product.Lo)
			e.add(product.Hi)
		}
	}
	return true
}

// add adds v, and drops the parts that become 0.
func (e *expansion) add(v float64) {
	kept := 0
	for _, part := range e.parts[:e.n] {
		sum := dd.Sum(v, part)
		v = sum.Hi
		if sum.Lo != 0 {
			e.parts[kept] = sum.Lo
			kept++
		}
	}
	e.parts[kept] = v
	e.n = kept + 1
}

// value returns the sum, within a few roundings.
func (e *expansion) value() (sum float64) {
	for _, part := range e.parts[:e.n] {
		sum += part
	}
	return sum
}

// exact returns the two components of d, at any scale.
func (d direction) exact() (dx, dy *big.Float) {
	return exactDifference(d.to.X, d.from.X), exactDifference(d.to.Y, d.from.Y)
}

// exactCross returns d × (q − p), at any scale.
func (d *direction) exactCross(p, q Point) *big.Float {
	dx, dy := d.exact()
	return exactSum(exactProduct(exactDifference(q.Y, p.Y), dx), exactProduct(exactDifference(p.X, q.X), dy))
}

// exactBits is enough for a sum of products of differences of float64s, which span 2,100 bits each.
// A big.Float stores only the words that it needs.
const exactBits = 4400

func exactSum(a, b *big.Float) *big.Float     { return new(big.Float).SetPrec(exactBits).Add(a, b) }
func exactProduct(a, b *big.Float) *big.Float { return new(big.Float).SetPrec(exactBits).Mul(a, b) }
func exactDifference(a, b float64) *big.Float { return exactSum(big.NewFloat(a), big.NewFloat(-b)) }

// roundedQuotient returns the float64 that is nearest to 2ᵉ·a/b.
func roundedQuotient(a, b *big.Float, e int) float64 {
	// A quotient that is not half way between two float64s differs from that within so many bits.
	// So the first of the two roundings cannot change the second.
	bits := a.MinPrec() + b.MinPrec() + 64
	q := new(big.Float).SetPrec(bits).Quo(a, b)
	v, _ := q.SetMantExp(q, e).Float64()
	return v + 0
}
