package lsq_test

import (
	"fmt"
	"log"
	"time"

	"github.com/lsq/lsq"
)

// Each shard can be filled on another machine.
func ExampleNormalEquations_Merge() {
	shard := func(x, y []float64) []byte {
		var n lsq.NormalEquations
		if err := n.AddDesign(lsq.NewDesign().Intercept().Column("x", x), y); err != nil {
			log.Fatal(err)
		}
		data, err := n.MarshalBinary()
		if err != nil {
			log.Fatal(err)
		}
		return data
	}
	var all lsq.NormalEquations
	for _, data := range [][]byte{shard([]float64{3, 4}, []float64{5, 4}), shard([]float64{0, 1, 2}, []float64{1, 3, 2})} {
		var part lsq.NormalEquations
		if err := part.UnmarshalBinary(data); err != nil {
			log.Fatal(err)
		}
		if err := all.Merge(&part); err != nil {
			log.Fatal(err)
		}
	}
	fit, err := all.Solve()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fit.Names(), fit.Coef(), fit.R2())
	// Output:
	// [intercept x] [1.4 0.8] 0.64
}

func ExampleNormalEquations_Forget() {
	var n lsq.NormalEquations
	for _, y := range []float64{8, 8, 1} {
		if err := n.Forget(0.5); err != nil {
			log.Fatal(err)
		}
		if err := n.Add([]float64{1}, y); err != nil {
			log.Fatal(err)
		}
	}
	fit, err := n.Solve()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fit.Coef()) // (8/4 + 8/2 + 1)/(1/4 + 1/2 + 1)
	// Output:
	// [4]
}

func ExampleWindow() {
	w, err := lsq.NewWindow(3)
	if err != nil {
		log.Fatal(err)
	}
	for x, y := range []float64{1, 3, 1e17, 7, 9, 11} {
		if err := w.Add([]float64{1, float64(x)}, y); err != nil {
			log.Fatal(err)
		}
	}
	fit, err := w.Solve()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fit.Coef()) // the spike has left, and left nothing
	// Output:
	// [1 2]
}

// When will the disk be full?
func ExampleFitTrend() {
	day := func(d int) time.Time { return time.Date(2026, time.March, d, 0, 0, 0, 0, time.UTC) }
	trend, err := lsq.FitTrend([]time.Time{day(1), day(3), day(5), day(7)}, []float64{61, 63, 67, 73})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(trend)
	if when, ok := trend.Reaches(100, day(7)); ok {
		fmt.Println("full on", when.Format(time.DateOnly))
	}
	if _, ok := trend.Reaches(0, day(7)); !ok {
		fmt.Println("never empty")
	}
	// Output:
	// y = 66 at 2026-03-04T00:00:00Z, changing by 2 per day
	// full on 2026-03-21
	// never empty
}

func ExampleTrendStream() {
	lastHour, err := lsq.NewTrendWindow(time.Hour)
	if err != nil {
		log.Fatal(err)
	}
	start := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	for _, sample := range []struct{ minute, y float64 }{{0, 500}, {70, 10}, {75, 11}, {120, 20}} {
		if err := lastHour.Add(start.Add(time.Duration(sample.minute)*time.Minute), sample.y); err != nil {
			log.Fatal(err)
		}
	}
	trend, err := lastHour.Solve()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(trend.Slope(time.Hour), "an hour")
	// Output:
	// 12 an hour
}
