package kernel

import "math"

// biasPerLength is a column's bias over its length. Tiles explains the value.
const biasPerLength = 1.75

// A Pair holds Σa, Σb, Σa², Σa·b and Σb², each as Hi + Lo. They are all the sums
// that a straight line needs, and cost less than the tiles that would hold them.
type Pair struct {
	Hi, Lo [5]float64
	bias   [3]float64 // of the constant, a and b
}

// Sum fills p for a = x − shiftX and b = y − shiftY, each rounded, with the method and the error of [Tiles].
func (p *Pair) Sum(x, y []float64, shiftX, shiftY float64) {
	// The rows after the last whole group of four go into a group of their own.
	// Its spare lanes hold the shifts, and so add nothing.
	whole := len(x) &^ 3
	tail := [2]lanes{{shiftX, shiftX, shiftX, shiftX}, {shiftY, shiftY, shiftY, shiftY}}
	for i := whole; i < len(x); i++ {
		tail[0][i&3], tail[1][i&3] = x[i], y[i]
	}
	p.bias[0] = biasPerLength * math.Sqrt(float64(len(x)))
	y = y[:len(x)]
	if Vector {
		pairAsm(p, &x[0], &y[0], whole, &tail, shiftX, shiftY)
	} else {
		pairGo(p, grouped(x), grouped(y), &tail, shiftX, shiftY)
	}
}

// pairGo is the twin of pairAsm. One pass finds the biases, and a second the sums.
func pairGo(p *Pair, x, y []lanes, tail *[2]lanes, shiftX, shiftY float64) {
	biasOne := p.bias[0]
	biasA := pairBias(x, &tail[0], shiftX)
	biasB := pairBias(y, &tail[1], shiftY)
	p.bias[1], p.bias[2] = biasA, biasB
	bias := [5]float64{biasA * biasOne, biasB * biasOne, biasA * biasA, biasB * biasA, biasB * biasB}

	var sums [5][4]biasedSum
	y = y[:len(x)]
	for lane := range 4 {
		sumA := biasedSum{Hi: bias[0]}
		sumB := biasedSum{Hi: bias[1]}
		sumAA := biasedSum{Hi: bias[2]}
		sumAB := biasedSum{Hi: bias[3]}
		sumBB := biasedSum{Hi: bias[4]}
		for i := range x {
			a, b := x[i][lane]-shiftX, y[i][lane]-shiftY
			sumA = sumA.plus(a)
			sumB = sumB.plus(b)
			sumAA = sumAA.plusProduct(a, a)
			sumAB = sumAB.plusProduct(b, a)
			sumBB = sumBB.plusProduct(b, b)
		}
		a, b := tail[0][lane]-shiftX, tail[1][lane]-shiftY
		sums[0][lane] = sumA.plus(a)
		sums[1][lane] = sumB.plus(b)
		sums[2][lane] = sumAA.plusProduct(a, a)
		sums[3][lane] = sumAB.plusProduct(b, a)
		sums[4][lane] = sumBB.plusProduct(b, b)
	}
	for k := range sums {
		p.Hi[k], p.Lo[k] = totalOf(&sums[k], bias[k])
	}
}

// pairBias returns the bias of the column x − shift, whose rows are the groups in x and then the last one.
func pairBias(x []lanes, last *lanes, shift float64) float64 {
	var q0, q1, q2, q3 float64
	addSquares := func(v *lanes) {
		a, b, c, d := v[0]-shift, v[1]-shift, v[2]-shift, v[3]-shift
		q0, q1, q2, q3 = q0+float64(a*a), q1+float64(b*b), q2+float64(c*c), q3+float64(d*d)
	}
	for i := range x {
		addSquares(&x[i])
	}
	addSquares(last)
	return biasPerLength * math.Sqrt((q0+q1)+(q2+q3))
}
