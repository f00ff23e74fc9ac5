package nonlinear_test

// These are the problems of Moré, Garbow and Hillstrom, "Testing Unconstrained Optimization Software" (1981), with
// their starts and their published minima. Meyer, Kowalik-Osborne and Osborne 1 are among NIST's problems.

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/nonlinear"
)

// A residual returns residual i of a problem at the parameters b. As in the paper, i counts from 1.
type residual func(i int, b []float64) float64 // i counts from 1

// listed makes a residual from a function that returns them all.
func listed(f func(b []float64) []float64) residual {
	return func(i int, b []float64) float64 { return f(b)[i-1] }
}

var exp, sqrt = math.Exp, math.Sqrt

// sum returns f(1) + … + f(n).
func sum(n int, f func(j int) float64) (total float64) {
	for j := 1; j <= n; j++ {
		total += f(j)
	}
	return total
}

func watson(i int, b []float64) float64 {
	if i >= 30 {
		return []float64{b[0], b[1] - b[0]*b[0] - 1}[i-30]
	}
	t := float64(i) / 29
	value := sum(len(b), func(j int) float64 { return b[j-1] * math.Pow(t, float64(j-1)) })
	slope := sum(len(b), func(j int) float64 { return float64(j-1) * b[j-1] * math.Pow(t, float64(j-2)) })
	return slope - value*value - 1
}

// spaced returns f at n evenly spaced points strictly between 0 and 1.
func spaced(n int, f func(t float64) float64) []float64 {
	return expect.Fill(n, func(j int) float64 { return f(float64(j+1) / float64(n+1)) })
}

// padded is b[j−1], and 0 beyond the ends.
func padded(b []float64, j int) float64 {
	if j < 1 || j > len(b) {
		return 0
	}
	return b[j-1]
}

func chebyquad(i int, b []float64) float64 {
	mean := sum(len(b), func(j int) float64 {
		before := 1.0
		t := 2*b[j-1] - 1
		for range i - 1 {
			before, t = t, 2*(2*b[j-1]-1)*t-before
		}
		return t
	}) / float64(len(b))
	if i%2 == 0 {
		return mean + 1/float64(i*i-1)
	}
	return mean
}

// mgh has each problem, with the RSS of each minimum that its start may lead to.
var mgh = []struct {
	name   string
	rows   int
	start  []float64
	minima []float64
	f      residual
}{
	{"Rosenbrock", 2, []float64{-1.2, 1}, []float64{0}, listed(func(b []float64) []float64 {
		return []float64{10 * (b[1] - b[0]*b[0]), 1 - b[0]}
	})},
	{"Freudenstein-Roth", 2, []float64{0.5, -2}, []float64{0, 48.9842}, listed(func(b []float64) []float64 {
		return []float64{-13 + b[0] + ((5-b[1])*b[1]-2)*b[1], -29 + b[0] + ((b[1]+1)*b[1]-14)*b[1]}
	})},
	{"Powell badly scaled", 2, []float64{0, 1}, []float64{0}, listed(func(b []float64) []float64 {
		return []float64{1e4*b[0]*b[1] - 1, exp(-b[0]) + exp(-b[1]) - 1.0001}
	})},
	{"Brown badly scaled", 3, []float64{1, 1}, []float64{0}, listed(func(b []float64) []float64 {
		return []float64{b[0] - 1e6, b[1] - 2e-6, b[0]*b[1] - 2}
	})},
	{"Beale", 3, []float64{1, 1}, []float64{0}, func(i int, b []float64) float64 {
		return []float64{1.5, 2.25, 2.625}[i-1] - b[0]*(1-math.Pow(b[1], float64(i)))
	}},
	{"Jennrich-Sampson", 10, []float64{0.3, 0.4}, []float64{124.362}, func(i int, b []float64) float64 {
		return 2 + 2*float64(i) - exp(float64(i)*b[0]) - exp(float64(i)*b[1])
	}},
	{"helical valley", 3, []float64{-1, 0, 0}, []float64{0}, listed(func(b []float64) []float64 {
		turn := math.Atan(b[1]/b[0]) / (2 * math.Pi)
		if b[0] < 0 {
			turn += 0.5
		}
		return []float64{10 * (b[2] - 10*turn), 10 * (math.Hypot(b[0], b[1]) - 1), b[2]}
	})},
	{"Bard", 15, []float64{1, 1, 1}, []float64{8.21487e-3}, func(i int, b []float64) float64 {
		u := float64(i)
		v := float64(16 - i)
		y := []float64{.14, .18, .22, .25, .29, .32, .35, .39, .37, .58, .73, .96, 1.34, 2.10, 4.39}
		return y[i-1] - b[0] - u/(v*b[1]+min(u, v)*b[2])
	}},
	{"Gaussian", 15, []float64{0.4, 1, 0}, []float64{1.12793e-8}, func(i int, b []float64) float64 {
		y := []float64{.0009, .0044, .0175, .0540, .1295, .2420, .3521, .3989}
		return b[0]*exp(-b[1]*math.Pow(float64(8-i)/2-b[2], 2)/2) - y[min(i, 16-i)-1]
	}},
	{"Gulf", 99, []float64{5, 2.5, 0.15}, []float64{0}, func(i int, b []float64) float64 {
		t := float64(i) / 100
		return exp(-math.Pow(math.Abs(25+math.Pow(-50*math.Log(t), 2.0/3)-b[1]), b[2])/b[0]) - t
	}},
	{"Box 3D", 10, []float64{0, 10, 20}, []float64{0}, func(i int, b []float64) float64 {
		t := float64(i) / 10
		return exp(-t*b[0]) - exp(-t*b[1]) - b[2]*(exp(-t)-exp(-10*t))
	}},
	{"Powell singular", 4, []float64{3, -1, 0, 1}, []float64{0}, listed(func(b []float64) []float64 {
		return []float64{
			b[0] + 10*b[1],
			sqrt(5) * (b[2] - b[3]),
			math.Pow(b[1]-2*b[2], 2),
			sqrt(10) * math.Pow(b[0]-b[3], 2),
		}
	})},
	{"Wood", 6, []float64{-3, -1, -3, -1}, []float64{0}, listed(func(b []float64) []float64 {
		return []float64{
			10 * (b[1] - b[0]*b[0]),
			1 - b[0],
			sqrt(90) * (b[3] - b[2]*b[2]),
			1 - b[2],
			sqrt(10) * (b[1] + b[3] - 2),
			(b[1] - b[3]) / sqrt(10),
		}
	})},
	{"Brown-Dennis", 20, []float64{25, 5, -5, -1}, []float64{85822.2}, func(i int, b []float64) float64 {
		t := float64(i) / 5
		return math.Pow(b[0]+t*b[1]-exp(t), 2) + math.Pow(b[2]+b[3]*math.Sin(t)-math.Cos(t), 2)
	}},
	{"Biggs EXP6", 13, []float64{1, 2, 1, 1, 1, 1}, []float64{0}, func(i int, b []float64) float64 {
		t := float64(i) / 10
		return b[2]*exp(-t*b[0]) - b[3]*exp(-t*b[1]) + b[5]*exp(-t*b[4]) - (exp(-t) - 5*exp(-10*t) + 3*exp(-4*t))
	}},
	{"Watson 6", 31, fixture.Repeat(6, 0), []float64{2.28767e-3}, watson},
	{"Watson 9", 31, fixture.Repeat(9, 0), []float64{1.39976e-6}, watson},
	{"Watson 12", 31, fixture.Repeat(12, 0), []float64{4.72238e-10}, watson},
	{"penalty I", 11, fixture.Grid(10, 1, 1), []float64{7.08765e-5}, func(i int, b []float64) float64 {
		if i <= len(b) {
			return sqrt(1e-5) * (b[i-1] - 1)
		}
		return sum(len(b), func(j int) float64 { return b[j-1] * b[j-1] }) - 0.25
	}},
	{"penalty II", 8, fixture.Repeat(4, 0.5), []float64{9.37629e-6}, func(i int, b []float64) float64 {
		switch n := len(b); {
		case i == 1:
			return b[0] - 0.2
		case i <= n:
			return sqrt(1e-5) * (exp(b[i-1]/10) + exp(b[i-2]/10) - exp(float64(i)/10) - exp(float64(i-1)/10))
		case i < 2*n:
			return sqrt(1e-5) * (exp(b[i-n]/10) - exp(-0.1))
		default:
			return sum(n, func(j int) float64 { return float64(n-j+1) * b[j-1] * b[j-1] }) - 1
		}
	}},
	{
		"variably dimensioned",
		12,
		expect.Fill(10, func(j int) float64 { return 1 - float64(j+1)/10 }),
		[]float64{0},
		func(i int, b []float64) float64 {
			if i <= len(b) {
				return b[i-1] - 1
			}
			return math.Pow(sum(len(b), func(j int) float64 { return float64(j) * (b[j-1] - 1) }), float64(i-len(b)))
		},
	},
	{"trigonometric", 10, fixture.Repeat(10, 0.1), []float64{0, 2.79506e-5}, func(i int, b []float64) float64 {
		shared := sum(len(b), func(j int) float64 { return 1 - math.Cos(b[j-1]) })
		return shared + float64(i)*(1-math.Cos(b[i-1])) - math.Sin(b[i-1])
	}},
	{"Brown almost-linear", 10, fixture.Repeat(10, 0.5), []float64{0}, func(i int, b []float64) float64 {
		if i < len(b) {
			return b[i-1] + sum(len(b), func(j int) float64 { return b[j-1] }) - float64(len(b)+1)
		}
		product := 1.0
		for _, v := range b {
			product *= v
		}
		return product - 1
	}},
	{
		"discrete boundary value",
		10,
		spaced(10, func(t float64) float64 { return t * (t - 1) }),
		[]float64{0},
		func(i int, b []float64) float64 {
			h := 1 / float64(len(b)+1)
			return 2*b[i-1] - padded(b, i-1) - padded(b, i+1) + h*h*math.Pow(b[i-1]+float64(i)*h+1, 3)/2
		},
	},
	{"Broyden tridiagonal", 10, fixture.Repeat(10, -1), []float64{0}, func(i int, b []float64) float64 {
		return (3-2*b[i-1])*b[i-1] - padded(b, i-1) - 2*padded(b, i+1) + 1
	}},
	{"linear, full rank", 10, fixture.Repeat(5, 1), []float64{5}, func(i int, b []float64) float64 {
		return padded(b, i) - sum(len(b), func(j int) float64 { return b[j-1] })/5 - 1
	}},
	{"Chebyquad 7", 7, spaced(7, math.Abs), []float64{0}, chebyquad},
	{"Chebyquad 8", 8, spaced(8, math.Abs), []float64{3.51687e-3}, chebyquad},
	{"Chebyquad 10", 10, spaced(10, math.Abs), []float64{6.50395e-3, 4.77271e-3}, chebyquad},
}

func fitResiduals(f residual, rows int, start []float64) (*nonlinear.Result, error) {
	return nonlinear.FitResiduals(func(b, r []float64) {
		for i := range r {
			r[i] = f(i+1, b)
		}
	}, rows, start)
}

func TestMoreGarbowHillstromProblemsReachTheirMinima(t *testing.T) {
	for _, p := range mgh {
		r, err := fitResiduals(p.f, p.rows, p.start)
		reached := func(least float64) bool { return math.Abs(r.RSS()-least) < 1e-5*least+1e-24 }
		if err != nil || !slices.ContainsFunc(p.minima, reached) {
			t.Errorf("%s: RSS %g at %g, want %g: %v", p.name, r.RSS(), r.Coef(), p.minima, err)
		}
	}
	// The problem of rank 1 has a whole plane of minima, with RSS = m(m − 1)/(4m + 2).
	r, err := fitResiduals(func(i int, b []float64) float64 {
		return float64(i)*sum(len(b), func(j int) float64 { return float64(j) * b[j-1] }) - 1
	}, 10, fixture.Repeat(5, 1))
	expect.Near(t, "RSS of rank 1", r.RSS(), 90.0/42, 1e-12)
	if !errors.Is(err, lsq.ErrSingular) {
		t.Errorf("rank 1: %v", err)
	}
}
