package plot

import (
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/mle"
)

// corners returns the places on the page of a path's points.
func corners(path string) (points []point) {
	for _, pair := range regexp.MustCompile(`[ML]([-\d.]+) ([-\d.]+)`).FindAllStringSubmatch(path, -1) {
		points = append(points, point{expect.Must(strconv.ParseFloat(pair[1], 64)), expect.Must(strconv.ParseFloat(pair[2], 64))})
	}
	return points
}

// areas returns that of each bar, as a share of them all.
func areas(svg string) (shares []float64) {
	total := 0.0
	for _, path := range regexp.MustCompile(`class="lsq-points".* d="(.*?)"`).FindAllStringSubmatch(svg, -1) {
		for bar := range slices.Chunk(corners(path[1]), 4) {
			area := (bar[2].x - bar[0].x) * (bar[0].y - bar[1].y)
			shares, total = append(shares, area), total+area
		}
	}
	return expect.Fill(len(shares), func(k int) float64 { return shares[k] / total })
}

func TestABucketsAreaIsItsShare(t *testing.T) {
	edges := []float64{0, 10, 25, 50, 100, math.Inf(1)}
	buckets := []Option{mle.Between(edges[1:]), lsq.Counts([]int{10, 20, 30, 25, 15})}
	d := expect.Must(mle.Fit(mle.Gamma, edges[:5], buckets...))
	svg, _ := drawn(t, func(w io.Writer) error { return Histogram(w, edges[:5], d, buckets...) })
	expect.AllNear(t, "areas", areas(svg), []float64{0.1, 0.2, 0.3, 0.25, 0.15}, 0.01)
	svg, _ = drawn(t, func(w io.Writer) error { return Histogram(w, edges[:5], d, append(buckets, LogX())...) })
	expect.AllNear(t, "areas, with the two open bars last", areas(svg), []float64{0.2, 0.3, 0.25, 0.1, 0.15}, 0.01)

	counts := []Option{mle.Between([]float64{0, 2, math.Inf(1)}), lsq.Counts([]int{30, 50, 20})}
	poisson := expect.Must(mle.Fit(mle.Poisson, []float64{0, 1, 3}, counts...))
	svg, _ = drawn(t, func(w io.Writer) error { return Histogram(w, []float64{0, 1, 3}, poisson, counts...) })
	expect.AllNear(t, "areas of counts", areas(svg), []float64{0.3, 0.5, 0.2}, 0.01)

	for want, upper := range map[string][]float64{"overlap": {3, 4}, "to make a bar": {1, 3}} {
		expect.Error(t, Histogram(io.Discard, []float64{1, 2}, d, mle.Between(upper)), lsq.ErrDomain, want)
	}
	expect.Error(t, Histogram(io.Discard, []float64{1}, d, mle.Between([]float64{math.Inf(1)})), lsq.ErrDomain, "open")
	expect.Error(t, Histogram(io.Discard, []float64{1, 0}, d, LogX()), lsq.ErrDomain, "row 1")
	expect.Error(t, Histogram(io.Discard, []float64{1, 2}, d, lsq.Counts([]int{1})), lsq.ErrShape)
}

func TestCountedValuesAreDrawnAsRepeatedOnes(t *testing.T) {
	repeated := []float64{1, 1, 2, 2, 2, 3, 3, 60}
	for _, family := range []mle.Family{mle.LogNormal, mle.NegativeBinomial} {
		for _, opts := range [][]Option{nil, {LogX()}} {
			d := expect.Must(mle.Fit(family, repeated))
			want, _ := drawn(t, func(w io.Writer) error { return Histogram(w, repeated, d, opts...) })
			got, _ := drawn(t, func(w io.Writer) error {
				return Histogram(w, []float64{3, 1, 99, 2, 60}, d, append(opts, lsq.Counts([]int{2, 2, 0, 3, 1}))...)
			})
			if shares := areas(got); got != want || math.Abs(shares[len(shares)-1]-1.0/8) > 0.002 {
				t.Errorf("%v, %v: the bars have the areas %v, and %v if repeated", family, opts, shares, areas(want))
			}
		}
	}
}

// Johnson's ranks for a failure, a censored value and then three failures are 1, 2.25, 3.5 and 4.75.
func TestCensoredValuesRaiseTheRanksAboveThem(t *testing.T) {
	values, running := []float64{30, 10, 20, 50, 40}, []bool{false, false, true, false, false}
	censored := mle.Censored(running)
	sorted, positions, err := plottingPositions(values, running)
	expect.OK(err)
	ranks := expect.Fill(4, func(i int) float64 { return positions[i]*5.25 + 0.375 })
	expect.AllNear(t, "values and ranks", append(sorted, ranks...), []float64{10, 30, 40, 50, 1, 2.25, 3.5, 4.75}, 1e-15)
	if svg, _ := drawn(t, func(w io.Writer) error { return QQ(w, values, censored) }); len(corners(path(svg, "points"))) != 4 {
		t.Error(svg)
	}
	expect.Error(t, QQ(io.Discard, values[1:], censored), lsq.ErrShape)
}

func TestZeroHasAPlaceOnALogarithmicAxis(t *testing.T) {
	x := []float64{0, 0.01, 1, 100}
	f := function(func(x float64) float64 { return x / (1 + x) })
	y := expect.Fill(4, func(i int) float64 { return f(x[i]) })
	controls := Groups([]string{"control", "dose", "dose", "dose"}, map[string]Curve{"control": f, "dose": f})
	drawn(t, func(w io.Writer) error { return Fit(w, x, y, nil, LogX(), controls) })
	svg, texts := drawn(t, func(w io.Writer) error { return Fit(w, x, y, f, LogX()) })
	points, curve := corners(path(svg, "points")), corners(path(svg, "curve"))
	expect.Near(t, "the step of two decades", points[2].x-points[1].x, points[3].x-points[2].x, 1e-3)
	if texts[0] != "0" || !(curve[0].x < points[0].x && points[0].x < curve[1].x && curve[1].x < points[1].x-20) || curve[0].y != points[0].y {
		t.Errorf("the labels are %q, the points are at %v, and the curve begins with %v", texts, points, curve[:3])
	}
}

func TestTheFittedStepsCoverOpenBuckets(t *testing.T) {
	from := []float64{0, 1, 3}
	buckets := []Option{mle.Between([]float64{0, 2, math.Inf(1)}), lsq.Counts([]int{30, 50, 20})}
	d := expect.Must(mle.Fit(mle.Poisson, from, buckets...))
	want := []float64{d.CDF(0), d.CDF(2) - d.CDF(0), d.Survival(2)}
	for _, opts := range [][]Option{buckets, append(buckets, LogX())} { // under LogX the first bucket is open too
		svg, _ := drawn(t, func(w io.Writer) error { return Histogram(w, from, d, opts...) })
		floor := corners(path(svg, "points"))[0].y
		var shares []float64
		for step := range slices.Chunk(corners(path(svg, "curve")), 2) {
			shares = append(shares, (step[1].x-step[0].x)*(floor-step[0].y))
		}
		total := fixture.Sum(len(shares), func(k int) float64 { return shares[k] })
		expect.AllNear(t, "the areas under the steps", fixture.Affine(shares, 1/total, 0), want, 0.01)
	}
}
