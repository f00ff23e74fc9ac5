// Kepler finds Kepler's third law in the orbits of six planets, and tests it on a seventh.
package main

import (
	"fmt"
	"log"

	"github.com/lsq/lsq"
)

func main() {
	// Mercury to Saturn, in astronomical units and years.
	distance := []float64{0.39, 0.72, 1, 1.52, 5.20, 9.59}
	period := []float64{0.24, 0.62, 1, 1.88, 11.86, 29.46}

	law, err := lsq.FitPower(distance, period)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(law)
	fmt.Printf("The exponent is %.4f ± %.4f. Kepler's is 3/2.\n", law.Exponent(), law.StdErr()[1])
	fmt.Printf("Uranus, at 19.2 AU, should take %.1f years. It takes 84.0.\n", law.At(19.2))
}
