// Bench times lsq against its peers, and prints the tables of docs/performance.md.
//
//	go run . [-python path] [-fixest path] [section ...]
//
// The contestants of a row take turns on the same data. Each one's time is that
// of its best stretch, as other load on the machine only ever adds to a time.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"time"
)

var (
	pythonPath = flag.String("python", "python3", "a Python with scipy, statsmodels and scikit-learn; its columns are empty without one")
	fixestPath = flag.String("fixest", "Rscript", "an Rscript that has fixest")
	rounds     = flag.Int("rounds", 11, "turns that each contestant takes")
)

var sections = []struct {
	name string
	run  func()
}{
	{"streams", streams},
	{"fits", fits},
	{"wide", wide},
	{"inference", inference},
	{"curves", curves},
	{"paths", paths},
	{"factors", factors},
	{"scale", scale},
	{"windows", windows},
	{"nonlinear", nonlinearFits},
	{"regressions", regressions},
	{"jobs", jobs},
	{"mle", likelihoods},
}

func main() {
	flag.Parse()
	python = startPython(*pythonPath)
	defer python.stop()
	fmt.Printf("%s, %s, %d goroutines\n", runtime.Version(), runtime.GOARCH, runtime.GOMAXPROCS(0))
	for _, s := range sections {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), s.name) {
			s.run()
		}
	}
}

// A contestant returns the seconds that one call takes. A nil one sits out.
type contestant func() float64

// timed repeats f for 10 ms or more, which takes in its share of garbage collection.
func timed(f func()) contestant {
	repeats := 1
	return func() float64 {
		best := math.Inf(1)
		runtime.GC()
		for turn := time.Now(); time.Since(turn) < 200*time.Millisecond || math.IsInf(best, 1); {
			start := time.Now()
			for range repeats {
				f()
			}
			if elapsed := time.Since(start); elapsed < 10*time.Millisecond {
				repeats *= 2
			} else {
				best = min(best, elapsed.Seconds()/float64(repeats))
			}
		}
		return best
	}
}

// race returns each contestant's best time, or 0 if it sat out.
func race(contestants ...contestant) []float64 {
	best := make([]float64, len(contestants))
	for round := range *rounds {
		for k, c := range contestants {
			if c == nil {
				continue
			}
			if t := c(); round == 0 || t < best[k] {
				best[k] = t
			}
		}
	}
	return best
}

func heading(columns ...string) {
	fmt.Println()
	row(columns...)
	fmt.Println(strings.Repeat("|---", len(columns)) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func duration(seconds float64) string {
	if seconds == 0 {
		return ""
	}
	for _, unit := range []string{"s", "ms", "µs"} {
		if seconds >= 0.9995 {
			return fmt.Sprintf("%.3g %s", seconds, unit)
		}
		seconds *= 1000
	}
	return fmt.Sprintf("%.3g ns", seconds)
}

func ratio(a, b float64) string {
	if a == 0 {
		return ""
	}
	return fmt.Sprintf("%.3g×", a/b)
}

var rng = rand.New(rand.NewPCG(1, 2))

func fill(n int, f func(i int) float64) []float64 {
	v := make([]float64, n)
	for i := range v {
		v[i] = f(i)
	}
	return v
}

func normal(n int) []float64 { return fill(n, func(int) float64 { return rng.NormFloat64() }) }

func normalColumns(rows, columns int) [][]float64 {
	x := make([][]float64, columns)
	for j := range x {
		x[j] = normal(rows)
	}
	return x
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
