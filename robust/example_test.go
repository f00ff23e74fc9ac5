package robust_test

import (
	"fmt"
	"log"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/robust"
)

// The points lie near y = 1 + 2x, but for one slip of the decimal point.
var (
	x      = []float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
	y      = []float64{1.1, 2.9, 5.0, 7.2, 8.9, 11.0, 13.1, 148, 17.0, 19.1}
	design = lsq.NewDesign().Intercept().Column("x", x)
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// One outlier bends the least-squares line, and not the others.
func Example() {
	fmt.Printf("least squares: slope %.1f\n", must(lsq.Fit(design, y)).Coef()[1])
	fmt.Printf("LAD:           slope %.1f\n", must(robust.FitLAD(design, y)).Coef()[1])
	fmt.Printf("Huber:         slope %.1f\n", must(robust.FitHuber(design, y)).Coef()[1])
	fmt.Printf("bisquare:      slope %.1f\n", must(robust.FitBisquare(design, y)).Coef()[1])
	// Output:
	// least squares: slope 6.0
	// LAD:           slope 2.0
	// Huber:         slope 2.0
	// bisquare:      slope 2.0
}

// A slip in x puts a row far out, where it draws the other fits to itself.
func ExampleFitMM() {
	x := []float64{0, 1, 2, 3, 4, 5, 6, 70, 8, 9}
	y := []float64{1.1, 2.9, 5.0, 7.2, 8.9, 11.0, 13.1, 14.8, 17.0, 19.1}
	d := lsq.NewDesign().Intercept().Column("x", x)
	fmt.Printf("Huber: slope %.1f\n", must(robust.FitHuber(d, y)).Coef()[1])
	fit := must(robust.FitMM(d, y))
	fmt.Printf("MM:    slope %.1f, and row 7 has the weight %g\n", fit.Coef()[1], fit.Weights()[7])
	// Output:
	// Huber: slope 0.1
	// MM:    slope 2.0, and row 7 has the weight 0
}

func ExampleFitLAD() {
	fit := must(robust.FitLAD(lsq.NewDesign().Intercept(), []float64{3, 1, 100, 4, 2}))
	fmt.Println("the median is", fit.Coef()[0], "and the absolute errors sum to", fit.Loss())
	// Output: the median is 3 and the absolute errors sum to 101
}

func ExampleFitQuantile() {
	servers := lsq.NewDesign().Factor("server", []string{"a", "a", "a", "a", "a", "b", "b", "b", "b", "b"})
	latency := []float64{10, 12, 11, 15, 90, 20, 21, 22, 24, 23}
	fit := must(robust.FitQuantile(servers, latency, 0.75))
	fmt.Println(fit.Names(), fit.Coef())
	// Output: [server=a server=b] [15 23]
}

func ExampleFitHuber() {
	for row, w := range must(robust.FitHuber(design, y)).Weights() {
		if w < 0.1 {
			fmt.Println("row", row, "is discounted")
		}
	}
	// Output: row 7 is discounted
}

func ExampleFitBisquare() {
	fmt.Println("row 7 has the weight", must(robust.FitBisquare(design, y)).Weights()[7])
	// Output: row 7 has the weight 0
}
