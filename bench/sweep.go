package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lsq/lsq"
)

// sweep times every public call on several sizes and kinds of data, as a ratio to a plain fit of as many rows and four
// columns. A cliff shows as a cell that is far above its neighbours. A call that gives an error is marked with a star.
func sweep() {
	var samples []*sample
	var plain []float64
	titles := []string{"Call ÷ plain"}
	for _, kind := range []kind{ordinary, tied, missing, constant} {
		for _, n := range []int{10, 1000, 100_000} {
			samples = append(samples, newSample(kind, n))
			titles = append(titles, fmt.Sprint(kind, " ", n))
			usual := newSample(ordinary, n)
			plain = append(plain, bestTime(func() { must(lsq.Fit(usual.design, usual.y)) }))
		}
	}
	heading(titles...)
	for _, c := range calls() {
		if !strings.Contains(c.name, *only) {
			continue
		}
		cells := []string{c.name}
		for k, s := range samples {
			cells = append(cells, c.cell(s, plain[k]))
		}
		row(cells...)
	}
}

// A call is one row of the sweep. Its prepare function does what is not to be timed, and returns what is, or nil if
// that cannot be done with the sample.
type call struct {
	name    string
	prepare func(s *sample) func() error
}

// cell returns the call's best time on a sample, as a multiple of the plain fit's.
func (c call) cell(s *sample, plain float64) string {
	const (
		budget   = 2 * time.Millisecond // after which a call is not repeated
		patience = time.Second          // after which one that takes a Context is cancelled
	)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	s.context = lsq.Context(ctx)
	run := c.prepare(s)
	if run == nil {
		return ""
	}
	best, mark := math.Inf(1), ""
	for begun := time.Now(); time.Since(begun) < budget; {
		start := time.Now()
		if run() != nil {
			mark = "*"
		}
		best = min(best, time.Since(start).Seconds())
	}
	if best/plain < 10 {
		return fmt.Sprintf("%.1f%s", best/plain, mark)
	}
	return fmt.Sprintf("%.0f%s", best/plain, mark)
}

// A kind says what is awkward about a sample.
type kind string

const (
	ordinary kind = "usual"
	tied     kind = "ties"     // every column and y has only a few values
	missing  kind = "NaN"      // the last y is missing, which most calls must refuse
	constant kind = "constant" // x and y never vary, which most calls must refuse
)

// A sample has all the forms of data that the calls take.
type sample struct {
	n       int
	context lsq.Option // only for fits that iterate, as it keeps the others off their quick paths

	x       []float64 // positive, and one of the columns
	columns [][]float64
	rows    [][]float64 // the same values as the columns
	design  *lsq.Design // a constant and the three columns
	times   []time.Time

	y, binary, counted []float64 // y is positive, and saturates in x
	weights            []float64
	shares             []float64 // between 0 and 1
	ceiling            float64   // is above every y and every count
	counts             []int
	groups, clusters   []string // of a few levels, and of a few rows each
	running            []bool
}

func newSample(k kind, n int) *sample {
	value := func(v float64) float64 {
		switch k {
		case tied:
			return math.Ceil(v / 2)
		case constant:
			return 1
		}
		return v
	}
	s := &sample{n: n}
	for range 3 {
		s.columns = append(s.columns, fill(n, func(int) float64 { return value(0.1 + 9.9*rng.Float64()) }))
	}
	s.x = s.columns[0]
	s.design = lsq.NewDesign().Intercept().Column("a", s.x).Column("b", s.columns[1]).Column("c", s.columns[2])
	s.y = fill(n, func(i int) float64 { return value(8 * s.x[i] / (2 + s.x[i]) * math.Exp(0.2*rng.NormFloat64())) })
	s.binary = fill(n, func(i int) float64 { return drawBinary(s.x[i]/10 - 0.5) })
	s.counted = fill(n, func(i int) float64 { return drawNegativeBinomial(s.x[i] / 5) })
	s.weights = fill(n, func(int) float64 { return 0.5 + rng.Float64() })
	s.shares = fill(n, func(i int) float64 { return s.y[i] / (4 + s.y[i]) })
	s.ceiling = max(50, slices.Max(s.y)+1, slices.Max(s.counted)+1)
	for i := range n {
		minute := i * max(1, 5000/n) // so that the samples span some days
		switch k {
		case tied:
			minute -= minute % 200
		case constant:
			minute = 0
		}
		s.times = append(s.times, time.Unix(1.7e9+60*int64(minute), 0))
		s.rows = append(s.rows, []float64{s.x[i], s.columns[1][i], s.columns[2][i]})
		s.counts = append(s.counts, 1+i%7)
		s.groups = append(s.groups, fmt.Sprint(i%min(8, n/5)))
		s.clusters = append(s.clusters, fmt.Sprint(i/3))
		s.running = append(s.running, i%4 == 0)
	}
	if k == missing {
		for _, response := range [][]float64{s.y, s.binary, s.counted, s.shares} {
			response[n-1] = math.NaN()
		}
	}
	return s
}
