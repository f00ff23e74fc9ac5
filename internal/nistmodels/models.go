// Package nistmodels holds the formulae of NIST's nonlinear reference problems, for the tests and the benchmark.
package nistmodels

import "math"

// A Point has up to two predictors.
type Point struct{ X, Second float64 }

// Points returns a set's rows, from its columns. Nelson's model is for ln y.
func Points(name string, columns [][]float64, y []float64) (x []Point, response []float64) {
	for i, v := range y {
		if name == "Nelson" {
			v = math.Log(v)
		}
		x = append(x, Point{X: columns[0][i], Second: columns[len(columns)-1][i]})
		response = append(response, v)
	}
	return x, response
}

func square(v float64) float64 { return v * v }

// saturation is a rise to a plateau.
func saturation(p Point, b []float64) float64 { return b[0] * (1 - math.Exp(-b[1]*p.X)) }

// chwirut is a decay divided by a line.
func chwirut(p Point, b []float64) float64 { return math.Exp(-b[0]*p.X) / (b[1] + b[2]*p.X) }

// gauss is two peaks on a decaying baseline.
func gauss(p Point, b []float64) float64 {
	return b[0]*math.Exp(-b[1]*p.X) +
		b[2]*math.Exp(-square((p.X-b[3])/b[4])) +
		b[5]*math.Exp(-square((p.X-b[6])/b[7]))
}

// lanczos is a sum of three decays.
func lanczos(p Point, b []float64) float64 {
	return b[0]*math.Exp(-b[1]*p.X) + b[2]*math.Exp(-b[3]*p.X) + b[4]*math.Exp(-b[5]*p.X)
}

// cubics is a ratio of two cubics.
func cubics(p Point, b []float64) float64 {
	x := p.X
	return (b[0] + b[1]*x + b[2]*x*x + b[3]*x*x*x) / (1 + b[4]*x + b[5]*x*x + b[6]*x*x*x)
}

// enso is a yearly wave, and two waves of unknown periods.
func enso(p Point, b []float64) float64 {
	wave := func(period, a, b float64) float64 {
		sin, cos := math.Sincos(2 * math.Pi * p.X / period)
		return a*cos + b*sin
	}
	return b[0] + wave(12, b[1], b[2]) + wave(b[3], b[4], b[5]) + wave(b[6], b[7], b[8])
}

// Models has the formula of each problem, by the name that NIST gives it.
var Models = map[string]func(p Point, b []float64) float64{
	"BoxBOD":   saturation,
	"Misra1a":  saturation,
	"Chwirut1": chwirut,
	"Chwirut2": chwirut,
	"ENSO":     enso,
	"Hahn1":    cubics,
	"Thurber":  cubics,
	"Gauss1":   gauss,
	"Gauss2":   gauss,
	"Gauss3":   gauss,
	"Lanczos1": lanczos,
	"Lanczos2": lanczos,
	"Lanczos3": lanczos,

	"Bennett5": func(p Point, b []float64) float64 {
		return b[0] * math.Pow(b[1]+p.X, -1/b[2])
	},
	"DanWood": func(p Point, b []float64) float64 {
		return b[0] * math.Pow(p.X, b[1])
	},
	"Eckerle4": func(p Point, b []float64) float64 {
		return b[0] / b[1] * math.Exp(-square((p.X-b[2])/b[1])/2)
	},
	"Kirby2": func(p Point, b []float64) float64 {
		return (b[0] + b[1]*p.X + b[2]*p.X*p.X) / (1 + b[3]*p.X + b[4]*p.X*p.X)
	},
	"MGH09": func(p Point, b []float64) float64 {
		return b[0] * (p.X*p.X + p.X*b[1]) / (p.X*p.X + p.X*b[2] + b[3])
	},
	"MGH10": func(p Point, b []float64) float64 {
		return b[0] * math.Exp(b[1]/(p.X+b[2]))
	},
	"MGH17": func(p Point, b []float64) float64 {
		return b[0] + b[1]*math.Exp(-p.X*b[3]) + b[2]*math.Exp(-p.X*b[4])
	},
	"Misra1b": func(p Point, b []float64) float64 {
		return b[0] * (1 - math.Pow(1+b[1]*p.X/2, -2))
	},
	"Misra1c": func(p Point, b []float64) float64 {
		return b[0] * (1 - math.Pow(1+2*b[1]*p.X, -0.5))
	},
	"Misra1d": func(p Point, b []float64) float64 {
		return b[0] * b[1] * p.X / (1 + b[1]*p.X)
	},
	"Nelson": func(p Point, b []float64) float64 {
		return b[0] - b[1]*p.X*math.Exp(-b[2]*p.Second)
	},
	"Rat42": func(p Point, b []float64) float64 {
		return b[0] / (1 + math.Exp(b[1]-b[2]*p.X))
	},
	"Rat43": func(p Point, b []float64) float64 {
		return b[0] / math.Pow(1+math.Exp(b[1]-b[2]*p.X), 1/b[3])
	},
	"Roszman1": func(p Point, b []float64) float64 {
		return b[0] - b[1]*p.X - math.Atan(b[2]/(p.X-b[3]))/math.Pi
	},
}
