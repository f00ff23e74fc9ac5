package orthogonal_test

import (
	"fmt"
	"log"

	"github.com/lsq/lsq/orthogonal"
)

// Two instruments measure the same samples, and are equally precise.
func ExampleFitLine() {
	x := []float64{1.0, 2.1, 2.9, 4.2, 5.1, 5.8, 7.1, 8.0}
	y := []float64{1.2, 1.9, 3.1, 4.1, 5.3, 5.9, 7.3, 8.1}
	line, err := orthogonal.FitLine(x, y, orthogonal.VarianceRatio(1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", line.Slope())
	// Output: 1.02
}

// Each point has error bars in x and in y.
func ExampleSigmas() {
	x, sigmaX := []float64{1, 2, 3, 4, 5}, []float64{0.1, 0.1, 0.1, 0.2, 0.2}
	y, sigmaY := []float64{2.1, 3.8, 6.3, 7.9, 10.2}, []float64{0.2, 0.2, 0.2, 0.2, 0.3}
	line, err := orthogonal.FitLine(x, y, orthogonal.Sigmas(sigmaX, sigmaY))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f ± %.1f\n", line.Slope(), line.StdErr()[1])
	// Output: 2.0 ± 0.1
}

// A floor is surveyed at map coordinates.
func ExampleFitPlane() {
	floor, err := orthogonal.FitPlane([][]float64{
		{5000000, 400000, 10}, {5000008, 400000, 10.08}, {5000008, 400006, 10.08}, {5000000, 400006, 10},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", floor.Distance([]float64{5000004, 400003, 11.04}))
	// Output: 1.000
}

// Points along a straight track fix a line, and no plane.
func ExampleFitAxes() {
	track, err := orthogonal.FitAxes([][]float64{{0, 0, 0}, {1, 2, 2}, {2, 4, 4}})
	if err != nil {
		log.Fatal(err)
	}
	axes, spreads := track.Axes()
	fmt.Printf("%.0f %.3f %.0f\n", track.Centre(), axes[0], spreads[0])
	// Output: [1 2 2] [0.333 0.667 0.667] 3
}
