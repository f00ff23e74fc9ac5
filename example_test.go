package lsq_test

import (
	"errors"
	"fmt"
	"log"
	"math"

	"github.com/lsq/lsq"
)

// Worked example 1 fits a line to three points, in the six steps of the course notes.
func Example() {
	x := []float64{2, 3, 4}
	y := []float64{4, 5, 7}

	fmt.Println("1. Choose the function: y = ax + b")

	fmt.Println("2. Give each point an error:")
	for i := range x {
		fmt.Printf("%g = %ga + b + ε%d\n", y[i], x[i], i+1)
	}

	fmt.Println("3. Write that as y = M·(a, b) + ε, where M is")
	m := lsq.NewDesign().Column("x", x).Intercept()
	fmt.Println(m)

	// The shortest ε is perpendicular to each column of M. So Mᵀε = 0, and MᵀM·(a, b) = Mᵀy.
	fmt.Println("4. Compute MᵀM and Mᵀy:")
	var normal lsq.NormalEquations
	if err := normal.AddDesign(m, y); err != nil {
		log.Fatal(err)
	}
	fmt.Println(&normal)

	fmt.Println("5. Solve by Cramer's rule:")
	det, replaced, err := lsq.Determinants(normal.System())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("a = %g/%g, b = %g/%g\n", replaced[0], det, replaced[1], det)
	c, err := lsq.SolveCramer(normal.System())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("a = %.4f, b = %.4f\n", c[0], c[1])

	fmt.Println("6. Put them back into the function:")
	fmt.Printf("y = %.4gx + %.4g\n", c[0], c[1])

	line, err := lsq.FitLine(x, y)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("All six in one call:", line)
	// Output:
	// 1. Choose the function: y = ax + b
	// 2. Give each point an error:
	// 4 = 2a + b + ε1
	// 5 = 3a + b + ε2
	// 7 = 4a + b + ε3
	// 3. Write that as y = M·(a, b) + ε, where M is
	// x  intercept
	// 2          1
	// 3          1
	// 4          1
	// (3 × 2)
	// 4. Compute MᵀM and Mᵀy:
	// 29 a + 9 b = 51
	//  9 a + 3 b = 16
	// (a: x, b: intercept)
	// 5. Solve by Cramer's rule:
	// a = 9/6, b = 5/6
	// a = 1.5000, b = 0.8333
	// 6. Put them back into the function:
	// y = 1.5x + 0.8333
	// All six in one call: y = 0.833333 + 1.5·x
}

// show prints the normal equations of a design, and returns its fit.
func show(m *lsq.Design, y []float64) *lsq.Result {
	var normal lsq.NormalEquations
	if err := normal.AddDesign(m, y); err != nil {
		log.Fatal(err)
	}
	mtm, mty := normal.System()
	fmt.Printf("MᵀM = %.5g, Mᵀy = %.5g\n", mtm, mty)
	fit, err := normal.Solve()
	if err != nil {
		log.Fatal(err)
	}
	return fit
}

// Worked example 2 fits y = ax + b to five points, and shows why the errors are squared.
func Example_worked2Line() {
	x := []float64{1, 2, 3, 4, 5}
	y := []float64{5, 4, 5, 9, 12}
	fit := show(lsq.NewDesign().Column("x", x).Intercept(), y)
	a, b := fit.Coef()[0], fit.Coef()[1]
	fmt.Printf("a = %g, b = %g, RSS = %g\n", a, b, fit.RSS())

	// Plain errors cancel, even for the poor line y = 7. Absolute values do
	// not, but they are hard to minimise. Squares lead to linear equations.
	var plain, squares float64
	for _, v := range y {
		plain, squares = plain+(v-7), squares+(v-7)*(v-7)
	}
	fmt.Printf("for y = 7 the errors sum to %g, and their squares to %g\n", plain, squares)
	// Output:
	// MᵀM = [[55 15] [15 5]], Mᵀy = [124 35]
	// a = 1.9, b = 1.3, RSS = 9.9
	// for y = 7 the errors sum to 0, and their squares to 46
}

// Worked example 3 fits y = ax² + bx + c to the same points.
func Example_worked3Parabola() {
	x := []float64{1, 2, 3, 4, 5}
	y := []float64{5, 4, 5, 9, 12}
	c := show(lsq.NewDesign().Power("x", x, 2).Column("x", x).Intercept(), y).Coef()
	fmt.Printf("a = %.4f, b = %.4f, c = %g\n", c[0], c[1], c[2])
	fmt.Println("exactly 11/14 and −197/70:", c[0] == 11.0/14, c[1] == -197.0/70)
	// Output:
	// MᵀM = [[979 225 55] [225 55 15] [55 15 5]], Mᵀy = [510 124 35]
	// a = 0.7857, b = -2.8143, c = 6.8
	// exactly 11/14 and −197/70: true true
}

// Worked example 4 fits s = k·e^(at) to weekly COVID-19 cases, counted from
// week 6 of 2021. Logarithms make it a line: ln s = at + b, with k = e^b.
func Example_worked4Exponential() {
	t := []float64{0, 1, 2, 3, 4, 5}
	s := []float64{1734, 2029, 3101, 4184, 5655, 6565}
	logs := make([]float64, len(s))
	for i := range s {
		logs[i] = math.Log(s[i])
	}
	c := show(lsq.NewDesign().Column("t", t).Intercept(), logs).Coef()
	fmt.Printf("a = %.12f, b = %.12f\n", c[0], c[1])

	growth, err := lsq.FitExponential(t, s)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("k = %.9f\n", growth.Scale())
	fmt.Printf("the notes round b first, and get e^7.430 = %.0f\n", math.Exp(7.430))
	fmt.Println(growth)
	// Output:
	// MᵀM = [[55 15] [15 6]], Mᵀy = [127.22 48.882]
	// a = 0.286604067994, b = 7.430454929564
	// k = 1686.574671546
	// the notes round b first, and get e^7.430 = 1686
	// y = 1686.57·exp(0.286604·x), fitted on the log scale
}

// Worked example 5 fits y = ax + b to four points.
func Example_worked5Line() {
	x := []float64{1, 2, 3, 4}
	y := []float64{2, 4, 5, 7}
	c := show(lsq.NewDesign().Column("x", x).Intercept(), y).Coef()
	fmt.Printf("a = %g, b = %g\n", c[0], c[1])
	// Output:
	// MᵀM = [[30 10] [10 4]], Mᵀy = [53 18]
	// a = 1.6, b = 0.5
}

// Worked example 6 fits y = ax² + c. The notes have two slips: they take Σx⁴
// as 97 and Σy as 10, where those are 98 and 8.
func Example_worked6SlipInTheNotes() {
	x := []float64{0, 1, 2, 3}
	y := []float64{0.2, 0.8, 2.4, 4.6}
	fit := show(lsq.NewDesign().Power("x", x, 2).Intercept(), y)
	fmt.Printf("a = %.4f, c = %.4f, RSS = %.4f\n", fit.Coef()[0], fit.Coef()[1], fit.RSS())

	slipped, err := lsq.SolveCramer([][]float64{{97, 14}, {14, 4}}, []float64{51.8, 10})
	if err != nil {
		log.Fatal(err)
	}
	a, c, rss := slipped[0], slipped[1], 0.0
	for i := range x {
		rss += math.Pow(y[i]-(a*x[i]*x[i]+c), 2)
	}
	fmt.Printf("the notes' system gives a = %.4f, c = %.4f, RSS = %.4f\n", a, c, rss)
	// Output:
	// MᵀM = [[98 14] [14 4]], Mᵀy = [51.8 8]
	// a = 0.4857, c = 0.3000, RSS = 0.0400
	// the notes' system gives a = 0.3500, c = 1.2750, RSS = 1.9425
}

// Worked example 7 finds Kepler's third law, T = d^(3/2), from six planets. In
// astronomical units and years the scale is 1, so log T = a·log d.
func Example_worked7Kepler() {
	logD := []float64{-0.41, -0.14, 0, 0.18, 0.72, 0.98} // as the notes round them
	logT := []float64{-0.62, -0.21, 0, 0.27, 1.07, 1.47}
	fmt.Printf("a = %.12f\n", show(lsq.NewDesign().Column("log d", logD), logT).Coef()[0])

	d := []float64{0.39, 0.72, 1, 1.52, 5.20, 9.59}
	t := []float64{0.24, 0.62, 1, 1.88, 11.86, 29.46}
	fixed, err := lsq.FitPower(d, t, lsq.ThroughOrigin())
	if err != nil {
		log.Fatal(err)
	}
	free, err := lsq.FitPower(d, t)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("from the raw data: T = %g·d^%.12f\n", fixed.Scale(), fixed.Exponent())
	fmt.Printf("with a free scale: T = %.12f·d^%.12f\n", free.Scale(), free.Exponent())
	// Output:
	// MᵀM = [[1.6989]], Mᵀy = [2.5432]
	// a = 1.496968626758
	// from the raw data: T = 1·d^1.499162127211
	// with a free scale: T = 0.999580956235·d^1.499304556834
}

// Worked example 8 estimates the rate of accidents per week. Setting the
// derivative of ln L = (Σx)·ln λ − nλ − Σ ln(x!) to 0 gives λ = x̄.
func ExamplePoissonMLE() {
	e, err := lsq.PoissonMLE([]int{3, 1, 4, 2, 0, 5, 3, 2})
	if err != nil {
		log.Fatal(err)
	}
	lo, hi := e.Interval(0.95)
	fmt.Printf("λ = %g, ln L = %.12f\n", e.Lambda, e.LogLik)
	fmt.Printf("95%% interval [%.12f, %.12f]\n", lo, hi)
	// Output:
	// λ = 2.5, ln L = -14.609544235223
	// 95% interval [1.527064948175, 3.861047237834]
}

// Worked example 9 estimates a normal distribution. The likelihood is greatest
// at x̄ and S² = Σ(x − x̄)²/n. Ŝ² divides by n − 1 instead.
func ExampleNormalMLE() {
	e, err := lsq.NormalMLE([]float64{2, 4, 4, 4, 5, 5, 7, 9})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("x̄ = %g, S² = %g, Ŝ² = %g/7, ln L = %.12f\n", e.Mean, e.Variance, 7*e.UnbiasedVariance, e.LogLik)
	lo, hi := e.MeanInterval(0.95)
	fmt.Printf("mean in [%.12f, %.12f]\n", lo, hi)
	lo, hi = e.VarianceInterval(0.95)
	fmt.Printf("variance in [%.12f, %.12f]\n", lo, hi)
	// Output:
	// x̄ = 5, S² = 4, Ŝ² = 32/7, ln L = -16.896685710117
	// mean in [3.212512081764, 6.787487918236]
	// variance in [1.998405737522, 18.936377067468]
}

// Worked example 10 shows that S² is biased, by averaging over all 216 throws
// of three dice. A die has the mean 3.5 and the variance σ² = 35/12. S² averages
// only σ²·(n − 1)/n = 35/18, and Ŝ² averages σ².
func ExampleNormalMLE_bias() {
	var mean, variance, unbiased float64
	for throw := range 216 {
		e, err := lsq.NormalMLE([]float64{float64(1 + throw%6), float64(1 + throw/6%6), float64(1 + throw/36)})
		if err != nil {
			log.Fatal(err)
		}
		mean += e.Mean / 216
		variance += e.Variance / 216
		unbiased += e.UnbiasedVariance / 216
	}
	fmt.Printf("E(x̄) = %.6g, E(S²) = 35/%.6g, E(Ŝ²) = 35/%.6g\n", mean, 35/variance, 35/unbiased)
	// Output:
	// E(x̄) = 3.5, E(S²) = 35/18, E(Ŝ²) = 35/12
}

func ExampleFitLine() {
	seconds := []float64{1.7e9, 1.7e9 + 1, 1.7e9 + 2, 1.7e9 + 3, 1.7e9 + 4}
	line, err := lsq.FitLine(seconds, []float64{1, 3, 2, 5, 4})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(line)
	fmt.Println(line.Slope(), line.R2(), line.At(1.7e9+5))
	// Output:
	// y = 3 + 0.8·(x - 1700000002)
	// 0.8 0.64 5.4
}

func ExampleFitPolynomial() {
	p, err := lsq.FitPolynomial([]float64{1, 2, 3, 4, 5}, []float64{5, 4, 5, 9, 12}, 2)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p)
	fmt.Println(p.At(6))
	// Output:
	// y = 6.8 - 2.81429·x + 0.785714·x^2
	// 18.2
}

func ExampleFitExponential() {
	e, err := lsq.FitExponential([]float64{2020, 2021, 2022, 2023}, []float64{100, 200, 400, 800})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(e)
	fmt.Printf("doubles every %.3f years, and reaches %.0f in 2024\n", math.Ln2/e.Rate(), e.At(2024))
	// Output:
	// y = 400·exp(0.693147·(x - 2022)), fitted on the log scale
	// doubles every 1.000 years, and reaches 1600 in 2024
}

func ExampleFitPower() {
	p, err := lsq.FitPower([]float64{1, 4, 9, 16}, []float64{3, 24, 81, 192})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p)
	// Output:
	// y = 3·x^1.5, fitted on the log scale
}

func ExampleFit() {
	design := func(area []float64, town []string) *lsq.Design {
		return lsq.NewDesign().Intercept().Column("area", area).Factor("town", town)
	}
	area := []float64{50, 70, 90, 50, 70, 90}
	town := []string{"Ely", "Ely", "Ely", "York", "York", "York"}
	price := []float64{151, 188, 231, 179, 222, 259}
	fit, err := lsq.Fit(design(area, town), price)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fit.Names(), fit.Coef())
	fmt.Println(fit.Predict(design([]float64{80}, []string{"York"})))
	// Output:
	// [intercept area town=York] [50 2 30]
	// [240] <nil>
}

func ExampleDropDependent() {
	celsius := []float64{0.1, 0.2, 0.3, 0.4, 0.5}
	d := lsq.NewDesign().Intercept().Column("°C", celsius).Func("°F", celsius, func(c float64) float64 { return 1.8*c + 32 })
	y := []float64{1, 3, 2, 5, 4}

	_, err := lsq.Fit(d, y)
	fmt.Println(errors.Is(err, lsq.ErrSingular))
	fmt.Println(err)

	fit, err := lsq.Fit(d, y, lsq.DropDependent())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3g, without column %d\n", fit.Coef(), fit.Dropped()[0])
	// Output:
	// true
	// lsq: singular: up to rounding, column "°F" is a combination of "°C" and the constant; remove it, or pass DropDependent()
	// [0.6 8 0], without column 2
}

func ExampleNormalEquations() {
	var normal lsq.NormalEquations
	for x, y := range []float64{1, 3, 2, 5, 4} {
		if err := normal.Add([]float64{1, float64(x)}, y); err != nil {
			log.Fatal(err)
		}
	}
	fit, err := normal.Solve()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fit.Coef())
	// Output:
	// [1.4 0.8]
}

func ExampleSolveCramer() {
	fmt.Println(lsq.SolveCramer([][]float64{{2, 1}, {1, 3}}, []float64{4, 7}))
	// Output:
	// [1 2] <nil>
}

func ExampleSolveGauss() {
	a := [][]float64{{0, 1, 1, 1}, {1, 0, 1, 1}, {1, 1, 0, 1}, {1, 1, 1, 0}}
	fmt.Println(lsq.SolveGauss(a, []float64{6, 5, 4, 3}))
	// Output:
	// [0 1 2 3] <nil>
}
