package lsq_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/lsq/lsq"
)

func ExampleResult() {
	line, err := lsq.FitLine([]float64{0, 1, 2, 3, 4}, []float64{1, 3, 2, 5, 4})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(&line.Result)
	lo, hi := line.PredictionInterval(5, 0.95)
	fmt.Printf("a new y at x = 5 lies in [%.3f, %.3f]\n", lo, hi)
	// Output:
	//            coefficient  std. error      t       p
	// intercept          1.4    0.848528   1.65  0.1975
	//         x          0.8     0.34641  2.309  0.1041
	// σ 1.09545 on 3 degrees of freedom
	// R² 0.64, adjusted 0.52
	// F 5.33333 on 1 and 3 degrees of freedom, p 0.1041
	// a new y at x = 5 lies in [0.348, 10.452]
}

// A higher degree always lowers the RSS. The leave-one-out error falls only while the degree helps to predict.
func ExampleDiagnostics() {
	x := []float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
	y := []float64{8.3, 4.1, 2.4, 0.2, 0.4, 0.3, 2.3, 4.2, 8.4, 12.3}
	best, least := 0, 0.0
	for degree := range 6 {
		p, err := lsq.FitPolynomial(x, y, degree)
		if err != nil {
			log.Fatal(err)
		}
		d, err := p.Diagnose(x, y)
		if err != nil {
			log.Fatal(err)
		}
		if degree == 0 || d.PRESS < least {
			best, least = degree, d.PRESS
		}
	}
	fmt.Println("the best degree is", best)
	// Output:
	// the best degree is 2
}

// Do the two groups have different slopes?
func ExampleResult_Compare() {
	dose := []float64{1, 2, 3, 1, 2, 3}
	group := []string{"a", "a", "a", "b", "b", "b"}
	y := []float64{1, 3, 2, 2, 7, 9}
	d := lsq.NewDesign().Intercept().Column("dose", dose).Factor("group", group)
	parallel, err := lsq.Fit(d, y)
	if err != nil {
		log.Fatal(err)
	}
	separate, err := lsq.Fit(d.Clone().Interaction("dose", "group"), y)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(separate.Names())
	fmt.Println(separate.Compare(parallel))
	// Output:
	// [intercept dose group=b dose:group=b]
	// F 6 on 1 and 2 degrees of freedom, p 0.134 <nil>
}

func ExampleResult_MarshalJSON() {
	line, err := lsq.FitLine([]float64{0, 1, 2, 3, 4}, []float64{1, 3, 2, 5, 4})
	if err != nil {
		log.Fatal(err)
	}
	saved, err := json.Marshal(line)
	if err != nil {
		log.Fatal(err)
	}
	var loaded lsq.Line
	if err := json.Unmarshal(saved, &loaded); err != nil {
		log.Fatal(err)
	}
	fmt.Println(loaded.At(5))
	// Output:
	// 5.4
}

func ExampleDesign() {
	x := []float64{1, 2, 3}
	fmt.Println(lsq.NewDesign().Intercept().Column("x", x).Power("x", x, 2).Factor("g", []string{"a", "b", "b"}).Interaction("x", "g"))
	// Output:
	// intercept  x  x^2  g=b  x:g=b
	//         1  1    1    0      0
	//         1  2    4    1      2
	//         1  3    9    1      3
	// (3 × 5)
}

// With known errors, χ² says whether the line and the errors agree.
func ExampleSigmas() {
	line, err := lsq.FitLine([]float64{0, 1, 2, 3}, []float64{0.1, 0.9, 1.9, 3.1}, lsq.Sigmas([]float64{0.1, 0.1, 0.1, 0.1}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("slope %.3f ± %.3f\n", line.Slope(), line.StdErr()[1])
	fmt.Println(line.ChiSquare())
	// Output:
	// slope 1.000 ± 0.045
	// χ² 4 on 2 degrees of freedom, p 0.1353
}

// A penalty shares the slope between two columns that least squares cannot tell apart.
func ExampleRidge() {
	x := []float64{-1, 0, 1}
	fit, err := lsq.Fit(lsq.NewDesign().Intercept().Column("a", x).Column("b", x), []float64{0, 5, 10}, lsq.Ridge(1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fit.Coef())
	// Output:
	// [5 2 2]
}

// The amounts in a mixture cannot be negative.
func ExampleBounds() {
	spectra := lsq.NewDesign().Column("salt", []float64{1, 1, 0}).Column("sugar", []float64{0, 1, 1})
	fit, err := lsq.Fit(spectra, []float64{5, 3, 0}, lsq.Bounds([]float64{0, 0}, nil))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fit.Coef(), "with column", fit.AtBound()[0], "held at its bound")
	// Output:
	// [4 0] with column 1 held at its bound
}

func ExampleNewEstimates() {
	e, err := lsq.NewEstimates([]string{"rate"}, []float64{3}, []float64{1}, [][]float64{{1}}, 2)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(e)
	// Output:
	//       coefficient  std. error  t        p
	// rate            3           1  3  0.09547
}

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

// When will the disk be full? The range is for the disk itself, and allows for noise that has memory.
func ExampleFitTrend() {
	used := []float64{61, 63.5, 64, 66.5, 69, 70, 71, 73.5, 76, 78, 79, 80.5}
	var days []time.Time
	for d := range used {
		days = append(days, time.Date(2026, time.March, 1+d, 0, 0, 0, 0, time.UTC))
	}
	trend, err := lsq.FitTrend(days, used)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(trend)
	full, err := trend.RisesTo(100, days[len(days)-1], 0.95)
	if err != nil {
		log.Fatal(err)
	}
	switch {
	case full.Past:
		fmt.Println("already full")
	case full.When.IsZero():
		fmt.Println("never full")
	case full.Latest.IsZero():
		fmt.Println("not before", full.Earliest.Format("Jan 2"), "and perhaps never")
	default:
		fmt.Println("full on", full.When.Format("Jan 2"), "or from", full.Earliest.Format("Jan 2"), "to", full.Latest.Format("Jan 2"))
	}
	// Output:
	// y = 71.8986 at 2026-03-07T00:00:00Z, changing by 1.7972 per day
	// full on Mar 22 or from Mar 18 to Mar 29
}

// A load that grows by 1 a day, and swings by 20 each day, first reaches a limit in a peak.
func ExampleSeasons() {
	const day = 24 * time.Hour
	start := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	var times []time.Time
	var load []float64
	for hour := range 7 * 24 {
		days := float64(hour) / 24
		times = append(times, start.Add(time.Duration(hour)*time.Hour))
		load = append(load, 50+days-20*math.Cos(2*math.Pi*days))
	}
	trend, err := lsq.FitTrend(times, load, lsq.Seasons(day))
	if err != nil {
		log.Fatal(err)
	}
	peak, err := trend.RisesTo(90, start.Add(7*day), 0.95)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f a day, and 90 on %s\n", trend.Slope(day), peak.When.Format("Jan 2 at 15:04"))
	// Output: 1.00 a day, and 90 on Mar 21 at 11:10
}

// The shape 3 + 2·sin(2πx/12) − cos(4πx/12), where x counts months.
func ExampleDesign_Harmonics() {
	var month, y []float64
	for m := range 24 {
		angle := 2 * math.Pi * float64(m) / 12
		month, y = append(month, float64(m)), append(y, 3+2*math.Sin(angle)-math.Cos(2*angle))
	}
	fit, err := lsq.Fit(lsq.NewDesign().Intercept().Harmonics("year", month, 12, 2), y)
	if err != nil {
		log.Fatal(err)
	}
	for j, c := range fit.Coef() {
		if math.Abs(c) > 1e-9 {
			fmt.Printf("%s: %.3f\n", fit.Names()[j], c)
		}
	}
	// Output:
	// intercept: 3.000
	// year[sin 1]: 2.000
	// year[cos 2]: -1.000
}

// Calibration: fit the standards, and read an unknown off the line. The data is R's Formaldehyde, from Bennett and Franklin (1954).
func ExampleLine_Inverse() {
	millilitres := []float64{0.1, 0.3, 0.5, 0.6, 0.7, 0.9}
	density := []float64{0.086, 0.269, 0.446, 0.538, 0.626, 0.782}
	line, err := lsq.FitLine(millilitres, density)
	if err != nil {
		log.Fatal(err)
	}
	x, lo, hi, err := line.Inverse(0.4, 0.95)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f ml (%.4f to %.4f)\n", x, lo, hi)
	// Output: 0.4507 ml (0.4208 to 0.4803)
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

// A natural spline holds every straight line, and goes on as one beyond its knots.
func ExampleDesign_Spline() {
	design := func(x ...float64) *lsq.Design { return lsq.NewDesign().Intercept().Spline("x", x, 3) }
	fit, err := lsq.Fit(design(0, 1, 2, 3, 4, 5), []float64{1, 3, 5, 7, 9, 11})
	if err != nil {
		log.Fatal(err)
	}
	values, err := fit.Predict(design(2.5, 10))
	fmt.Printf("%v %.3f %v\n", fit.Names(), values, err)
	// Output:
	// [intercept x[1] x[2] x[3]] [6.000 21.000] <nil>
}

// The groups' means are 2, 5 and 9, and each value is 1 from its own.
func ExampleDesign_Absorb() {
	// Dearer shops sell more, but within each shop a higher price sells less.
	shop := []string{"Ely", "Ely", "Ely", "York", "York", "York"}
	price, sold := []float64{1, 2, 3, 4, 5, 6}, []float64{18, 16, 14, 29, 25, 24}
	fit, err := lsq.Fit(lsq.NewDesign().Column("price", price).Absorb("shop", shop), sold)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fit.Coef(), fit.Effects())
	// Output: [-2.25] map[Ely:20.5 York:37.25]
}

func ExampleContext() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_, err := lsq.FitLine([]float64{0, 1, 2}, []float64{1, 3, 2}, lsq.Context(ctx))
	fmt.Println(err, errors.Is(err, context.Canceled))
	// Output: lsq: stopped: context canceled true
}

func ExampleResult_Combine() {
	fit, err := lsq.Fit(lsq.NewDesign().Intercept().Factor("g", []string{"a", "a", "b", "b", "c", "c"}), []float64{1, 3, 4, 6, 8, 10})
	if err != nil {
		log.Fatal(err)
	}
	test, err := fit.TestTerm("g")
	fmt.Printf("any difference: F %.2f %v\n", test.Statistic, err)
	difference, err := fit.Combine([]float64{0, -1, 1})
	fmt.Printf("c against b: %.2f ± %.2f %v\n", difference.Coef(), difference.StdErr(), err)
	// Output:
	// any difference: F 12.33 <nil>
	// c against b: [4.00] ± [1.41] <nil>
}

// The half-life of a decay, with an interval that follows its skew.
func ExampleResult_Derive() {
	decay, err := lsq.FitExponential([]float64{0, 1, 2, 3, 4}, []float64{100, 74, 66, 45, 39})
	if err != nil {
		log.Fatal(err)
	}
	halfLife, err := decay.Derive(func(c []float64) float64 { return -math.Ln2 / c[1] })
	if err != nil {
		log.Fatal(err)
	}
	lo, hi := halfLife.CoefIntervals(0.95)
	fmt.Printf("%.2f, from %.2f to %.2f, with %d points\n", halfLife.Coef()[0], lo[0], hi[0], decay.N())
	// Output: 2.91, from 2.26 to 4.08, with 5 points
}

// Do x and z together add anything to the intercept and the group?
func ExampleResult_TestTerm() {
	d := lsq.NewDesign().Intercept().
		Factor("g", []string{"a", "a", "a", "a", "b", "b", "b", "b"}).
		Column("x", []float64{1, 2, 3, 4, 1, 2, 3, 4}).
		Column("z", []float64{0, 1, 1, 0, 1, 0, 0, 1})
	fit, err := lsq.Fit(d, []float64{1, 3, 5, 4, 4, 4, 6, 8})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fit.TestTerm("x", "z"))
	// Output: F 37.5 on 2 and 4 degrees of freedom, p 0.002564 <nil>
}

// Shards merge if their splines have the same knots.
func ExampleDesign_Knots() {
	design := func(hour ...float64) *lsq.Design {
		return lsq.NewDesign().Intercept().Spline("hour", hour, 2).Knots("hour", 0, 12, 24)
	}
	var morning, evening lsq.NormalEquations
	err := errors.Join(
		morning.AddDesign(design(0, 4, 8), []float64{10, 16, 20}),
		evening.AddDesign(design(16, 20, 24), []float64{20, 16, 10}),
		morning.Merge(&evening))
	if err != nil {
		log.Fatal(err)
	}
	fit, err := morning.Solve()
	if err != nil {
		log.Fatal(err)
	}
	noon, err := fit.Predict(design(12))
	fmt.Printf("%.2f %v\n", noon, err)
	// Output: [21.87] <nil>
}
