package kernel

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
)

// The twins keep one accumulator for each lane of the assembly, and add the
// lanes in the same order.

type lanes [4]float64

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

func shiftGo(dst *Strip, x []float64, scale, shift float64) (s Scan) {
	var sum, squares [granule]float64
	for i, v := range x {
		z := dd.Of(float64(v * scale))
		if shift != 0 {
			z = dd.Sum(z.Hi, -shift)
			dst.Lo[i] = z.Lo
			s.Low |= math.Float64bits(z.Lo)
		}
		dst.Hi[i] = z.Hi
		sum[i%granule] += z.Hi
		squares[i%granule] += float64(z.Hi * z.Hi)
		s.Max = larger(s.Max, math.Abs(z.Hi))
	}
	s.Sum, s.Squares = wideTotal(&sum), wideTotal(&squares)
	return s
}

func multiplyGo(dst, a, b *Strip, n int) (float64, float64) {
	var sum, squares [granule]float64
	for i := range dst.Hi[:n] {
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

func productGo(a, b *Strip, n int, lows Lows) (hi, lo float64) {
	bias := float64(a.Bias * b.Bias)
	s, c := lanes{bias, bias, bias, bias}, lanes{}
	if lows == Neither {
		s, c = plainProduct(a.Hi[:n], b.Hi[:n], bias)
	} else {
		for i := range a.Hi[:n] {
			sum, lost := biased(s[i%4], a.Hi[i], b.Hi[i])
			lost = math.FMA(a.Lo[i], b.Hi[i], lost)
			if lows == Both {
				lost = math.FMA(a.Hi[i], b.Lo[i], lost)
			}
			s[i%4], c[i%4] = sum, c[i%4]+lost
		}
	}
	return s.less(bias), c.total()
}

// less is the total of the lanes, each without its bias.
func (v *lanes) less(bias float64) float64 {
	return (&lanes{v[0] - bias, v[1] - bias, v[2] - bias, v[3] - bias}).total()
}

// plainProduct takes two lanes at a time, so that they stay in registers.
func plainProduct(a, b []float64, bias float64) (s, c lanes) {
	b = b[:len(a)]
	for lane := 0; lane < 4; lane += 2 {
		s0, s1, c0, c1 := bias, bias, 0.0, 0.0
		for i := lane; i < len(a)-1; i += 4 {
			var e0, e1 float64
			s0, e0 = biased(s0, a[i], b[i])
			s1, e1 = biased(s1, a[i+1], b[i+1])
			c0, c1 = c0+e0, c1+e1
		}
		s[lane], s[lane+1], c[lane], c[lane+1] = s0, s1, c0, c1
	}
	return s, c
}

func pairGo(p *Pair, x, y []float64, tail *[2]lanes, shiftX, shiftY float64) {
	var a, b [Rows + 4]float64
	n := len(x) + 4
	copy(a[copy(a[:], x):], tail[0][:])
	copy(b[copy(b[:], y[:len(x)]):], tail[1][:])
	var squaresA, squaresB lanes
	for i := range a[:n] {
		a[i], b[i] = a[i]-shiftX, b[i]-shiftY
		squaresA[i%4] += float64(a[i] * a[i])
		squaresB[i%4] += float64(b[i] * b[i])
	}
	p.bias[1], p.bias[2] = 1.75*math.Sqrt(squaresA.total()), 1.75*math.Sqrt(squaresB.total())
	columns := [3][]float64{Ones[:n], a[:n], b[:n]}
	for k, f := range [5][2]int{{1, 0}, {2, 0}, {1, 1}, {2, 1}, {2, 2}} {
		bias := float64(p.bias[f[0]] * p.bias[f[1]])
		s, c := plainProduct(columns[f[0]], columns[f[1]], bias)
		p.Hi[k], p.Lo[k] = s.less(bias), c.total()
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
	var size lanes
	for i, v := range z[:n] {
		size[i%4] += math.Abs(float64(v * r.Hi[i]))
	}
	total := size.total()
	bias := [4]float64{float64(dotBias * total), float64(dotBiasLost * total), float64(dotBiasSmall * total), float64(dotBiasSmall * total)}
	var s [4]lanes
	var c lanes
	for k, b := range bias {
		s[k] = lanes{b, b, b, b}
	}
	for i, v := range z[:n] {
		l := i % 4
		p := dd.Product(v, r.Hi[i])
		first := dd.Ordered(s[0][l], p.Hi)
		second := dd.Ordered(s[1][l], first.Lo)
		third := dd.Ordered(s[2][l], p.Lo)
		fourth, lost := biased(s[3][l], v, r.Lo[i])
		s[0][l], s[1][l], s[2][l], s[3][l] = first.Hi, second.Hi, third.Hi, fourth
		c[l] += (second.Lo + third.Lo) + lost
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
