package plot_test

import (
	"bytes"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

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

// Two groups, each with its own line and a band for new observations.
func ExampleGroups() {
	other := []float64{4, 4, 6, 9, 8}
	curves := map[string]plot.Curve{}
	for label, y := range map[string][]float64{"north": y, "south": other} {
		line, err := lsq.FitLine(x, y)
		if err != nil {
			log.Fatal(err)
		}
		curves[label] = line
	}
	labels := slices.Concat(slices.Repeat([]string{"north"}, 5), slices.Repeat([]string{"south"}, 5))
	var svg bytes.Buffer
	err := plot.Fit(&svg, slices.Concat(x, x), slices.Concat(y, other), nil, plot.Groups(labels, curves), plot.PredictionBand())
	fmt.Printf("%.4s %v\n", &svg, err)
	// Output: <svg <nil>
}

// A disk's use by date, drawn on to the day when it is full.
func ExampleTrend() {
	day := func(d int) time.Time { return time.Date(2026, time.March, d, 0, 0, 0, 0, time.UTC) }
	days, used := []time.Time{day(1), day(3), day(5), day(7)}, []float64{61, 63, 67, 73}
	trend, err := lsq.FitTrend(days, used)
	if err != nil {
		log.Fatal(err)
	}
	var svg bytes.Buffer
	err = plot.Trend(&svg, days, used, trend, plot.Limit(100), plot.Labels("date", "% used"))
	fmt.Println(strings.Contains(svg.String(), "limit 100: 2026-03-21"), err)
	// Output: true <nil>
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
