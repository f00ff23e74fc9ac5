// Kepler finds Kepler's third law in the orbits of six planets, and tests it on a seventh.
// With -svg file, it also draws the fit.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/plot"
)

func main() {
	picture := flag.String("svg", "", "draw the fit in this file")
	flag.Parse()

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

	if *picture != "" {
		if err := draw(*picture, distance, period, law); err != nil {
			log.Fatal(err)
		}
	}
}

// draw saves a picture of the planets and the law, on logarithmic axes, as an SVG file.
func draw(path string, distance, period []float64, law *lsq.Power) error {
	title := fmt.Sprintf("Kepler's third law: T = %.4f·d^%.4f", law.Scale(), law.Exponent())
	var svg bytes.Buffer
	err := plot.Fit(&svg, distance, period, law,
		plot.LogX(),
		plot.LogY(),
		plot.Title(title),
		plot.Labels("distance d (AU)", "period T (years)"))
	if err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o644)
}
