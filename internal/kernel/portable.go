package kernel

import (
	"math"
	"unsafe"

	"github.com/lsq/lsq/internal/dd"
)

// The twins keep one accumulator for each lane of the assembly, and add the lanes in the same order.
// The compiler keeps no array in registers, so the hottest take one lane at a time, or give each lane a name.

type lanes [4]float64

// grouped is v by whole groups of four, which spares the loops their bounds checks.
func grouped(v []float64) []lanes {
	return unsafe.Slice((*lanes)(unsafe.Pointer(unsafe.SliceData(v))), len(v)/4)
}

func (v *lanes) total() float64 { return (v[0] + v[1]) + (v[2] + v[3]) }

// wideTotal adds up two registers of lanes.
func wideTotal(v *[granule]float64) float64 {
	return (&lanes{v[0] + v[4], v[1] + v[5], v[2] + v[6], v[3] + v[7]}).total()
}

// larger is max without its care for NaN, which Scan.Squares reports anyway.
func larger(a, b float64) float64 {
	if b > a {
		return b
	}
	return a
}

func shiftOne(dst *Strip, i int, x, scale, shift float64) dd.Num {
	z := dd.Of(float64(x * scale))
	if shift != 0 {
		z = dd.Sum(z.Hi, -shift)
		dst.Lo[i] = z.Lo
	}
	dst.Hi[i] = z.Hi
	return z
}

func shiftGo(dst *Strip, x []float64, scale, shift float64) Scan {
	var sums, squares [granule]float64
	var largest float64
	var low uint64
	hi, lo := dst.Hi[:len(x)], dst.Lo[:len(x)]
	if shift != 0 {
		for i, v := range x {
			z := dd.Sum(float64(v*scale), -shift)
			hi[i], lo[i], low = z.Hi, z.Lo, low|math.Float64bits(z.Lo)
		}
		x, scale = hi, 1
	}
	for lane := range uint(granule / 2) {
		var s0, s1, q0, q1 float64
		for i := 2 * lane; i+1 < uint(len(x)) && i < uint(len(x)); i += granule {
			a, b := float64(x[i]*scale), float64(x[i+1]*scale)
			hi[i], hi[i+1] = a, b
			s0, s1, q0, q1 = s0+a, s1+b, q0+float64(a*a), q1+float64(b*b)
			if a > largest || -a > largest || b > largest || -b > largest {
				largest = larger(larger(largest, math.Abs(a)), math.Abs(b))
			}
		}
		sums[2*lane], sums[2*lane+1], squares[2*lane], squares[2*lane+1] = s0, s1, q0, q1
	}
	return Scan{wideTotal(&sums), wideTotal(&squares), largest, low}
}

func multiplyGo(dst, a, b *Strip, n int) (float64, float64) {
	var sum, squares [granule]float64
	for i := range uint(len(dst.Hi[:n])) {
		y := dd.Num{Hi: b.Hi[i], Lo: b.Lo[i]}
		p := dd.Num{Hi: a.Hi[i], Lo: a.Lo[i]}.Mul(y)
		dst.Hi[i], dst.Lo[i] = p.Hi, p.Lo
		sum[i%granule] += p.Hi
		squares[i%granule] += float64(p.Hi * y.Hi)
	}
	return wideTotal(&sum), wideTotal(&squares)
}

func tilesGo(out *Products, a, b []Strip, n int, lows Lows) {
	for j := range b {
		for i := range a {
			out[i][j].Hi, out[i][j].Lo = productGo(&a[i], &b[j], n, lows)
		}
	}
}

// biased adds a·b to the biased sum s, and returns the new sum and what it lost.
func biased(s, a, b float64) (sum, lost float64) {
	sum = math.FMA(a, b, s)
	return sum, math.FMA(a, b, s-sum)
}

// A running sum is a biased one in Hi, with what that has lost in Lo.
type running dd.Num

func (r running) plus(a float64) running {
	sum := r.Hi + a
	return running{sum, r.Lo + (a + (r.Hi - sum))}
}

func (r running) plusProduct(a, b float64) running {
	sum, lost := biased(r.Hi, a, b)
	return running{sum, r.Lo + lost}
}

// totalOf adds up the lanes, each without its bias.
func totalOf(r *[4]running, bias float64) (hi, lo float64) {
	return (&lanes{r[0].Hi, r[1].Hi, r[2].Hi, r[3].Hi}).less(bias), (&lanes{r[0].Lo, r[1].Lo, r[2].Lo, r[3].Lo}).total()
}

// less is the total of the lanes, each without its bias.
func (v *lanes) less(bias float64) float64 {
	return (&lanes{v[0] - bias, v[1] - bias, v[2] - bias, v[3] - bias}).total()
}

func productGo(a, b *Strip, n int, lows Lows) (hi, lo float64) {
	bias := float64(a.Bias * b.Bias)
	var r [4]running
	end := min(uint(n), Rows-1)
	for lane := uint(0); lane < 3; lane += 2 {
		r0, r1 := running{Hi: bias}, running{Hi: bias}
		if lows == Neither {
			for i := lane; i < end; i += 4 {
				r0, r1 = r0.plusProduct(a.Hi[i], b.Hi[i]), r1.plusProduct(a.Hi[i+1], b.Hi[i+1])
			}
		}
		for i := lane; lows != Neither && i < end; i += 4 {
			x0, x1, y0, y1 := a.Hi[i], a.Hi[i+1], b.Hi[i], b.Hi[i+1]
			s0, e0 := biased(r0.Hi, x0, y0)
			s1, e1 := biased(r1.Hi, x1, y1)
			if e0, e1 = math.FMA(a.Lo[i], y0, e0), math.FMA(a.Lo[i+1], y1, e1); lows == Both {
				e0, e1 = math.FMA(x0, b.Lo[i], e0), math.FMA(x1, b.Lo[i+1], e1)
			}
			r0, r1 = running{s0, r0.Lo + e0}, running{s1, r1.Lo + e1}
		}
		r[lane], r[lane+1] = r0, r1
	}
	return totalOf(&r, bias)
}

// pairBias is 1.75 times the length of a column, which is some groups and a last one.
func pairBias(x []lanes, last *lanes, shift float64) float64 {
	var q0, q1, q2, q3 float64
	add := func(v *lanes) {
		a, b, c, d := v[0]-shift, v[1]-shift, v[2]-shift, v[3]-shift
		q0, q1, q2, q3 = q0+float64(a*a), q1+float64(b*b), q2+float64(c*c), q3+float64(d*d)
	}
	for i := range x {
		add(&x[i])
	}
	add(last)
	return 1.75 * math.Sqrt((q0+q1)+(q2+q3))
}

func pairGo(p *Pair, x, y []lanes, tail *[2]lanes, shiftX, shiftY float64) {
	one, sizeX, sizeY := p.bias[0], pairBias(x, &tail[0], shiftX), pairBias(y, &tail[1], shiftY)
	p.bias[1], p.bias[2] = sizeX, sizeY
	bias := [5]float64{sizeX * one, sizeY * one, sizeX * sizeX, sizeY * sizeX, sizeY * sizeY}
	var r [5][4]running
	y = y[:len(x)]
	for lane := range 4 {
		sx, sy, xx, xy, yy := running{Hi: bias[0]}, running{Hi: bias[1]}, running{Hi: bias[2]}, running{Hi: bias[3]}, running{Hi: bias[4]}
		for i := range x {
			a, b := x[i][lane]-shiftX, y[i][lane]-shiftY
			sx, sy, xx, xy, yy = sx.plus(a), sy.plus(b), xx.plusProduct(a, a), xy.plusProduct(b, a), yy.plusProduct(b, b)
		}
		a, b := tail[0][lane]-shiftX, tail[1][lane]-shiftY
		r[0][lane], r[1][lane], r[2][lane], r[3][lane], r[4][lane] = sx.plus(a), sy.plus(b), xx.plusProduct(a, a), xy.plusProduct(b, a), yy.plusProduct(b, b)
	}
	for k := range r {
		p.Hi[k], p.Lo[k] = totalOf(&r[k], bias[k])
	}
}

func significandsGo(x []float64) factors {
	f, p := factors{least: 1}, [granule]float64{1, 1, 1, 1, 1, 1, 1, 1}
	for i, v := range x {
		bits := math.Float64bits(v)
		f.exponents += int64(bits >> 52)
		p[i%granule] *= math.Float64frombits(bits&(1<<52-1) | 1023<<52)
		if v < f.least {
			f.least = v
		}
	}
	f.product = ((p[0] * p[4]) * (p[1] * p[5])) * ((p[2] * p[6]) * (p[3] * p[7]))
	return f
}

func subtractGo(r *Strip, z *[Rows]float64, n int, minus dd.Num) {
	for i, v := range z[:n] {
		p := dd.Product(minus.Hi, v)
		s := dd.Sum(r.Hi[i], p.Hi)
		r.Hi[i] = s.Hi
		r.Lo[i] += s.Lo + math.FMA(minus.Lo, v, p.Lo)
	}
}

// The biases of Dot, as multiples of N. The first sum loses up to 5uN in each
// of a lane's 64 steps, and the other two sums are at most uN.
const (
	dotBias      = 4
	dotBiasLost  = 1024 * dd.U
	dotBiasSmall = 4 * dd.U
)

func dotGo(z *[Rows]float64, r *Strip, n int) [5]float64 {
	var size [granule]float64
	for i, v := range z[:n] {
		size[i%granule] = math.FMA(math.Abs(v), math.Abs(r.Hi[i]), size[i%granule])
	}
	total := wideTotal(&size)
	bias := [4]float64{float64(dotBias * total), float64(dotBiasLost * total), float64(dotBiasSmall * total), float64(dotBiasSmall * total)}
	var s [4]lanes
	var c lanes
	left := grouped(z[:n])
	hi, lo := grouped(r.Hi[:])[:len(left)], grouped(r.Lo[:])[:len(left)]
	for l := range 4 {
		first, second, third, fourth, rest := dd.Of(bias[0]), dd.Of(bias[1]), dd.Of(bias[2]), bias[3], 0.0
		for i := range left {
			var lost float64
			p := dd.Product(left[i][l], hi[i][l])
			first = dd.Ordered(first.Hi, p.Hi)
			second, third = dd.Ordered(second.Hi, first.Lo), dd.Ordered(third.Hi, p.Lo)
			fourth, lost = biased(fourth, left[i][l], lo[i][l])
			rest += (second.Lo + third.Lo) + lost
		}
		s[0][l], s[1][l], s[2][l], s[3][l], c[l] = first.Hi, second.Hi, third.Hi, fourth, rest
	}
	return [5]float64{s[0].less(bias[0]), s[1].less(bias[1]), s[2].less(bias[2]), s[3].less(bias[3]), c.total()}
}

// transposeGo begins at row i. It takes four rows at a time, to spread the cost of finding each column.
func transposeGo(columns [][]float64, first int, rows [][]float64, i int) {
	n := len(columns)
	for ; i+4 <= len(rows); i += 4 {
		a, b, c, d := rows[i][first:][:n], rows[i+1][first:][:n], rows[i+2][first:][:n], rows[i+3][first:][:n]
		for k, column := range columns {
			to := (*[4]float64)(column[i : i+4])
			to[0], to[1], to[2], to[3] = a[k], b[k], c[k], d[k]
		}
	}
	for ; i < len(rows); i++ {
		for k, column := range columns {
			column[i] = rows[i][first+k]
		}
	}
}
