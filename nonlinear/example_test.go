package nonlinear_test

import (
	"fmt"
	"log"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
)

func ExampleFit() {
	t := []float64{0, 1, 2, 3, 4, 5, 6, 7}
	y := []float64{5.0, 0.6, -2.9, -1.1, 1.4, 1.0, -0.6, -0.7}
	ringing := func(t float64, b []float64) float64 { return b[0] * math.Exp(-b[1]*t) * math.Cos(b[2]*t) }
	fit, err := nonlinear.Fit(ringing, t, y, []float64{4, 0.1, 1.3}, nonlinear.Names("height", "damping", "frequency"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s = %.3f, %v\n", fit.Names(), fit.Coef(), fit.Stop())
	// Output:
	// [height damping frequency] = [5.021 0.258 1.410], converged
}

// An exponential fit means two things. Choose the original scale when the
// errors are about the same size for small and large y, and the log scale when
// they are proportional to y. Each is the best by its own measure.
func ExampleFitExponential() {
	week := []float64{0, 1, 2, 3, 4, 5}
	cases := []float64{1734, 2029, 3101, 4184, 5655, 6565}

	plain, err := nonlinear.FitExponential(week, cases)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("original scale: k = %.6f, a = %.10f, RSS %.2f\n", plain.Coef()[0], plain.Coef()[1], plain.RSS())

	logs, err := lsq.FitExponential(week, cases)
	if err != nil {
		log.Fatal(err)
	}
	rss := 0.0
	for i, t := range week {
		rss += math.Pow(cases[i]-logs.At(t), 2)
	}
	fmt.Printf("log scale:      k = %.6f, a = %.10f, RSS %.2f\n", logs.Scale(), logs.Rate(), rss)
	// Output:
	// original scale: k = 1803.227006, a = 0.2670698901, RSS 388898.09
	// log scale:      k = 1686.574672, a = 0.2866040680, RSS 475829.58
}

func show(fit *nonlinear.Result, err error) {
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s = %.6g\n", fit.Names(), fit.Coef())
}

// Tea cools to the room's 20 degrees, and halves its excess each ten minutes.
func ExampleFitExponentialOffset() {
	show(nonlinear.FitExponentialOffset([]float64{0, 10, 20, 30, 40}, []float64{84, 52, 36, 28, 24}))
	// Output: [scale rate offset] = [64 -0.0693147 20]
}

func ExampleFitPower() {
	show(nonlinear.FitPower([]float64{0, 1, 4, 9}, []float64{0, 3, 24, 81}))
	// Output: [scale exponent] = [3 1.5]
}

func ExampleFitLogistic() {
	show(nonlinear.FitLogistic([]float64{2018, 2019, 2020, 2021, 2022}, []float64{10, 25, 50, 75, 90}))
	// Output: [limit rate midpoint] = [100 1.09861 2020]
}

func ExampleFitGaussian() {
	show(nonlinear.FitGaussian([]float64{8, 9, 10, 11, 12}, []float64{1, 8, 16, 8, 1}))
	// Output: [height centre width] = [16 10 0.849322]
}

func ExampleFitMichaelisMenten() {
	show(nonlinear.FitMichaelisMenten([]float64{1, 2, 4, 10}, []float64{4, 6, 8, 10}))
	// Output: [limit half] = [12 2]
}

// An absorption line: a dip of 16 in a continuum of 100.
func ExampleFitGaussianOffset() {
	show(nonlinear.FitGaussianOffset([]float64{0, 8, 9, 10, 11, 12}, []float64{100, 99, 92, 84, 92, 99}))
	// Output: [height centre width offset] = [-16 10 0.849322 100]
}

// Which dose halves the survival of cells, and which leaves a quarter? With no dose it is 100%, by definition.
func ExampleFitDoseResponse() {
	dose := []float64{0, 0.01, 0.03, 0.1, 0.3, 1, 3, 10}
	survival := []float64{101, 97, 95, 78, 47, 19, 8, 5}
	const top, half = 1, 2
	fit, err := nonlinear.FitDoseResponse(dose, survival, nonlinear.FixedAt(top, 100), mle.Profile(0.95))
	if err != nil {
		log.Fatal(err)
	}
	lo, hi := fit.ProfileIntervals()
	fmt.Printf("IC50 %.3f (%.3f to %.3f)\n", fit.Coef()[half], lo[half], hi[half])
	x, _, _, err := fit.Inverse(25, 0.95)
	fmt.Printf("25%% survive at %.4f %v\n", x, err)
	// Output:
	// IC50 0.257 (0.238 to 0.278)
	// 25% survive at 0.7016 <nil>
}

// Which circle passes through these points?
func ExampleFitResiduals() {
	x, y := []float64{6, 1, -2, 5}, []float64{2, 7, 6, -1}
	show(nonlinear.FitResiduals(func(b, r []float64) {
		for i := range r {
			r[i] = math.Hypot(x[i]-b[0], y[i]-b[1]) - b[2]
		}
	}, len(x), []float64{0, 0, 1}, nonlinear.Names("x", "y", "radius")))
	// Output: [x y radius] = [1 2 5]
}

func ExamplePredict() {
	type gas struct{ temperature, volume float64 }
	pressure := func(g gas, b []float64) float64 { return b[0] * g.temperature / (g.volume - b[1]) }
	fit, err := nonlinear.Fit(pressure, []gas{{300, 3}, {300, 7}, {400, 5}}, []float64{1200, 400, 800}, []float64{1, 0})
	if err != nil {
		log.Fatal(err)
	}
	p, err := nonlinear.Predict(fit, []gas{{500, 11}})
	fmt.Printf("%.6g %v\n", p, err)
	// Output: [400] <nil>
}
