// Bench times lsq against its peers, and prints the tables of docs/performance.md.
//
//	go run . [-python path] [-conda path] [section ...]
//
// The contestants of a row take turns on the same data. Each one's time is that
// of its best stretch, as other load on the machine only ever adds to a time.
package main

import (
	"flag"
	"fmt"
	"log"
	"runtime"
	"slices"
)

var (
	pythonPath = flag.String("python", "python3",
		"a Python with scipy, statsmodels and scikit-learn; its columns are empty without one")
	condaPath = flag.String("conda", "Rscript", "an Rscript that has conda-forge's r-fixest, r-robslopes and r-deming")
	only      = flag.String("only", "", "time only the calls of the sweep, or the lassos, whose names have this text")
	rounds    = flag.Int("rounds", 11, "turns that each contestant takes")
)

// sections holds the groups of tables, in the order in which they run. With no arguments, all of them do.
var sections = []struct {
	name string
	run  func()
}{
	{"streams", streams},
	{"fits", fits},
	{"wide", wide},
	{"textbook", textbook},
	{"inference", inference},
	{"curves", curves},
	{"short", short},
	{"predictor", predictor},
	{"splines", splines},
	{"paths", paths},
	{"factors", factors},
	{"scale", scale},
	{"windows", windows},
	{"trends", trends},
	{"nonlinear", nonlinearFits},
	{"regressions", regressions},
	{"mm", mmEstimates},
	{"regressioncliffs", regressionCliffs},
	{"lasso", lassos},
	{"jobs", jobs},
	{"theilsen", theilSen},
	{"orthogonal", orthogonalFits},
	{"mle", likelihoods},
	{"mlecliffs", likelihoodCliffs},
	{"sweep", sweep},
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

// must returns v, or stops the run if there is an error.
func must[T any](v T, err error) T {
	check(err)
	return v
}

// check stops the run if there is an error.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
