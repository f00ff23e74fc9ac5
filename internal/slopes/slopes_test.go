package slopes

import (
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/parallel"
)

// shapes has ways to draw point i.
var shapes = map[string]func(r *rand.Rand, i float64) Point{
	"normal":  func(r *rand.Rand, _ float64) Point { x := r.NormFloat64(); return Point{x, x + r.NormFloat64()} },
	"ratings": func(r *rand.Rand, _ float64) Point { return Point{whole(r, 5), whole(r, 5) - 2} },
	"tenths":  func(r *rand.Rand, _ float64) Point { x := whole(r, 100); return Point{x / 10, (x + whole(r, 30)) / 10} },
	"tied x":  func(r *rand.Rand, _ float64) Point { return Point{whole(r, 3), r.NormFloat64()} },
	"tied y": func(r *rand.Rand, _ float64) Point {
		x := r.NormFloat64()
		return Point{x, math.Round(3*x + r.NormFloat64())}
	},
	"exact line":   func(_ *rand.Rand, i float64) Point { return Point{3 * i, 7 - i} },
	"doubled":      func(r *rand.Rand, _ float64) Point { x := r.NormFloat64(); return Point{x, 2 * x} },
	"rounded line": func(r *rand.Rand, _ float64) Point { x := r.NormFloat64(); return Point{x, 0.3*x + 0.1} },
	"three lines":  func(r *rand.Rand, i float64) Point { return Point{i, (i + whole(r, 3)) / 10} },
	"nanoseconds":  func(r *rand.Rand, i float64) Point { return Point{1.7e18 + 1e3*i, i/7 + r.NormFloat64()} },
	"huge":         func(r *rand.Rand, _ float64) Point { return Point{signed(r) * 1.7e308, signed(r) * 1.7e308} },
	"subnormal":    func(r *rand.Rand, _ float64) Point { return Point{whole(r, 99), whole(r, 999) * 5e-324} },
	"every scale":  func(r *rand.Rand, _ float64) Point { return Point{anyScale(r), anyScale(r)} },
	"wide line":    func(r *rand.Rand, _ float64) Point { x := anyScale(r); return Point{x, x / 3} },
}

func whole(r *rand.Rand, n int) float64 { return float64(r.IntN(n)) }
func signed(r *rand.Rand) float64       { return 2*r.Float64() - 1 }
func anyScale(r *rand.Rand) float64     { return math.Ldexp(signed(r), r.IntN(2098)-1074) }

func draw(shape string, n int) []Point {
	r := expect.Rand(n)
	return expect.Fill(n, func(i int) Point { return shapes[shape](r, float64(i)) })
}

// A fraction is an exact slope, which is not reduced, as that would take most of the time.
type fraction struct{ rise, run *big.Float }

func wide() *big.Float { return new(big.Float).SetPrec(1 << 13) }

func minus(a, b float64) *big.Float { return wide().Sub(big.NewFloat(a), big.NewFloat(b)) }

func (f fraction) rat() *big.Rat {
	rise, _ := f.rise.Rat(nil)
	run, _ := f.run.Rat(nil)
	return rise.Quo(rise, run)
}

// allSlopes returns the slopes of all the pairs, sorted.
func allSlopes(points []Point) (all []fraction) {
	for _, p := range points {
		for _, q := range points {
			if p.X < q.X {
				all = append(all, fraction{minus(q.Y, p.Y), minus(q.X, p.X)})
			}
		}
	}
	left, right := wide(), wide()
	slices.SortFunc(all, func(a, b fraction) int { return left.Mul(a.rise, b.run).Cmp(right.Mul(b.rise, a.run)) })
	return all
}

func median(all []fraction) float64 {
	sum := new(big.Rat).Add(all[(len(all)-1)/2].rat(), all[len(all)/2].rat())
	v, _ := sum.Quo(sum, big.NewRat(2, 1)).Float64()
	return v
}

func TestAgainstAllThePairs(t *testing.T) {
	sizes := []int{2, 3, 4, 9, 30, 101, 120}
	if expect.Long() {
		sizes = append(sizes, 300)
	}
	for shape := range shapes {
		for _, n := range sizes {
			checkAllPairs(t, shape, draw(shape, n))
		}
	}
	checkAllPairs(t, "tenths", draw("tenths", fewItems+8))
}

func checkAllPairs(t *testing.T, shape string, points []Point) {
	var limits parallel.Limits
	all := allSlopes(points)
	set := expect.Must(New(slices.Clone(points), limits))
	if set.Pairs() != int64(len(all)) {
		t.Fatalf("%s, %d points: %d pairs, want %d", shape, len(points), set.Pairs(), len(all))
	}
	if len(all) == 0 {
		return
	}
	ranks := expect.Fill(13, func(k int) int64 { return int64(k * (len(all) - 1) / 12) })
	for k, p := range expect.Must(set.pairsAt(ranks, limits)) {
		from, to := set.Point(int(p.from)), set.Point(int(p.to))
		if got := (fraction{minus(to.Y, from.Y), minus(to.X, from.X)}); got.rat().Cmp(all[ranks[k]].rat()) != 0 {
			t.Errorf("%s, %d points: the slope of rank %d is wrong", shape, len(points), ranks[k])
		}
	}
	var score int64
	for _, f := range all {
		score += int64(f.rise.Sign())
	}
	if got := expect.Must(set.Concordance(limits)).Score; got != score {
		t.Errorf("%s, %d points: the score is %d, want %d", shape, len(points), got, score)
	}
	slope := expect.Must(set.Median(limits))
	if want := median(all); slope != want {
		t.Errorf("%s, %d points: the median is %v, want %v", shape, len(points), slope, want)
	}
	if math.IsInf(slope, 0) {
		return
	}
	heights := expect.Fill(len(points), func(i int) fraction {
		product := wide().Mul(big.NewFloat(slope), big.NewFloat(points[i].X))
		return fraction{wide().Sub(big.NewFloat(points[i].Y), product), big.NewFloat(1)}
	})
	slices.SortFunc(heights, func(a, b fraction) int { return a.rise.Cmp(b.rise) })
	if got, want := expect.Must(set.Intercept(slope, limits)).Hi, median(heights); got != want {
		t.Errorf("%s, %d points: the intercept is %v, want %v", shape, len(points), got, want)
	}
}

// Where the differences are exact, float64 division rounds each slope once, and so can check several rounds of search.
func TestManyPoints(t *testing.T) {
	const n = 2100
	for _, spread := range []float64{4, 300, 1 << 40} {
		r := expect.Rand(1)
		points := expect.Fill(n, func(int) Point {
			x := math.Floor(r.Float64() * spread)
			return Point{x, x + math.Floor(r.Float64()*spread)}
		})
		var all []float64
		for _, p := range points {
			for _, q := range points {
				if p.X < q.X {
					all = append(all, (q.Y-p.Y)/(q.X-p.X))
				}
			}
		}
		slices.Sort(all)
		ranks := expect.Fill(9, func(k int) int64 { return int64(k * (len(all) - 1) / 8) })
		want := expect.Fill(9, func(k int) float64 { return all[ranks[k]] })
		for workers := range 2 {
			limits := parallel.Limits{Workers: workers}
			r.Shuffle(n, func(i, j int) { points[i], points[j] = points[j], points[i] })
			got := expect.Must(expect.Must(New(slices.Clone(points), limits)).At(ranks, limits))
			if !slices.Equal(got, want) {
				t.Errorf("spread %g: the slopes are %v, want %v", spread, got, want)
			}
		}
	}
}

func BenchmarkLine(b *testing.B) {
	var limits parallel.Limits
	for _, shape := range slices.Sorted(maps.Keys(shapes)) {
		b.Run(shape, func(b *testing.B) {
			points := draw(shape, 1e6)
			for b.Loop() {
				set := expect.Must(New(slices.Clone(points), limits))
				expect.Must(set.Intercept(expect.Must(set.Median(limits)), limits))
			}
		})
	}
}
