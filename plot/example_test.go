package plot_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/plot"
)

var x, y = []float64{0, 1, 2, 3, 4}, []float64{1, 3, 2, 5, 4}

func ExampleFit() {
	line, err := lsq.FitLine(x, y)
	if err != nil {
		log.Fatal(err)
	}
	var svg bytes.Buffer // or a file, or an http.ResponseWriter
	err = plot.Fit(&svg, x, y, line, plot.Title(line.String()), plot.Labels("week", "cases"))
	fmt.Printf("%.4s %v\n", &svg, err)
	// Output: <svg <nil>
}

func diagnostics() *lsq.Diagnostics {
	line, err := lsq.FitLine(x, y)
	if err != nil {
		log.Fatal(err)
	}
	d, err := line.Diagnose(x, y)
	if err != nil {
		log.Fatal(err)
	}
	return d
}

func ExampleResiduals() {
	d := diagnostics()
	var svg bytes.Buffer
	err := plot.Residuals(&svg, d.Fitted, d.Residuals)
	fmt.Printf("%.4s %v\n", &svg, err)
	// Output: <svg <nil>
}

func ExampleQQ() {
	var svg bytes.Buffer
	err := plot.QQ(&svg, diagnostics().Standardized)
	fmt.Printf("%.4s %v\n", &svg, err)
	// Output: <svg <nil>
}
