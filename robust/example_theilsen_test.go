package robust_test

import (
	"fmt"
	"log"

	"github.com/lsq/lsq/robust"
)

// The last point is far out in x, where it would take a least-squares line with it.
func ExampleFitTheilSen() {
	x := []float64{1, 2, 3, 4, 5, 6, 7, 8, 9, 100}
	y := []float64{3.1, 4.9, 7.2, 9.0, 10.8, 13.1, 15.0, 17.2, 18.9, 21.0}
	line, err := robust.FitTheilSen(x, y)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(line)
	// Output:
	// y = 1.16667 + 1.96667·x
	// Theil-Sen, 10 points; 95% interval of the slope: 1.8 to 2.05
	// Mann-Kendall: χ² 16.2 on 1 degrees of freedom, p 5.699e-05
}
