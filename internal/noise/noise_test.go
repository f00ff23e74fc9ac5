package noise

import (
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/expect"
)

// stretches has a point, a gap, and stretches that touch.
var stretches = []Stretch{{0, 0.1, 3}, {0.1, 0.15, 1}, {0.3, 0.3, 1}, {0.31, 0.5, 7}, {0.8, 0.801, 2}, {0.9, 1, 4}}

// meanCorrelation integrates exp(−|s − t|/memory) over two stretches, by the midpoint rule.
func meanCorrelation(a, b Stretch, memory float64) (sum float64) {
	const n = 300
	for i := range n {
		for k := range n {
			s, t := a.From+(a.To-a.From)*(float64(i)+0.5)/n, b.From+(b.To-b.From)*(float64(k)+0.5)/n
			sum += math.Exp(-math.Abs(s-t) / memory)
		}
	}
	return sum / n / n
}

// units returns the n×n identity.
func units(n int) [][]float64 {
	return expect.Fill(n, func(j int) []float64 { return slices.Insert(make([]float64, n-1), j, 1) })
}

func TestTheCovarianceOfMeansIsTheIntegralOfTheModel(t *testing.T) {
	for _, memory := range []float64{0.2, 30} {
		m := Model{Memory: memory, Correlated: 2}
		var want []float64
		for j, a := range stretches {
			for _, b := range stretches[:j+1] {
				want = append(want, 2*(meanCorrelation(a, b, memory)-math.Exp(-horizon/memory)))
			}
		}
		expect.AllNear(t, "between", m.Between(stretches, units(len(stretches))), want, 1e-5)

		// The noise at a time, less the mean over one stretch, has the variance of that mean plus the excess.
		link := m.Link(stretches, units(len(stretches))[3:4])
		for _, at := range []float64{-0.4, 0, 0.375, 0.75, 1, 2.5} {
			own := meanCorrelation(stretches[3], stretches[3], memory)
			difference := 2 * (1 + own - 2*meanCorrelation(Stretch{From: at, To: at}, stretches[3], memory))
			expect.Near(t, "excess", want[9]+link.Excess(at, []float64{1}), difference, 1e-4)
		}
	}
}

// The filter must give what elimination gives on the whole covariance matrix.
func TestTheFilterGivesTheRestrictedLikelihood(t *testing.T) {
	const memory, white = 0.4, 0.3
	n := len(stretches)
	ones, y := slices.Repeat([]float64{1}, n), []float64{1, 0.5, -2, -1, 0.25, 3}
	rows := expect.Fill(n, func(j int) []float64 {
		row := expect.Fill(n, func(k int) float64 { return meanCorrelation(stretches[j], stretches[k], memory) })
		row[j] += white / stretches[j].Weight
		return append(row, ones[j], y[j])
	})
	var logDet, xx, xy, yy float64
	for j, row := range rows {
		for _, later := range rows[j+1:] {
			multiple := later[j] / row[j]
			for k := range later {
				later[k] -= multiple * row[k]
			}
		}
		logDet += math.Log(row[j])
		xx += row[n] * row[n] / row[j]
		xy += row[n] * row[n+1] / row[j]
		yy += row[n+1] * row[n+1] / row[j]
	}
	rss := yy - xy*xy/xx

	l := newLikelihood(&Evidence{Stretches: stretches, Residuals: y, Fitted: [][]float64{ones}})
	logLik, scale, _ := l.restricted(newProcess(nil, stretches, memory), white)
	want := []float64{-(5*math.Log(rss) + logDet + math.Log(xx)) / 2, rss / 5}
	expect.AllNear(t, "likelihood and scale", []float64{logLik, scale}, want, 1e-5)
}

func TestCellsAverageTheirSamplesInAnyOrder(t *testing.T) {
	for seed := range expect.Cases(40) {
		rng := expect.Rand(seed)
		n := 1 + rng.IntN(2000)
		x := expect.Fill(n, func(i int) float64 { return float64(i%3)*1e12 + math.Floor(rng.NormFloat64()*1e9) })
		y, w := expect.Normal(rng, n, 1e6, 1), expect.Fill(n, func(int) float64 { return 0.5 + rng.Float64() })

		// Half of the samples are merged in, with their weights in another unit.
		cells, other := NewCells(dd.Num{}, n), NewCells(dd.Num{}, n)
		cells.Add(x[:n/2], y, w, 0)
		other.Add(x[n/2:], y[n/2:], expect.Fill(n-n/2, func(i int) float64 { return w[n/2+i] / 16 }), 4)
		cells.Merge(&other)

		var groups map[float64][]int
		for width := 1.0; groups == nil || len(groups) > MostCells; width *= 2 {
			groups = map[float64][]int{}
			for i, v := range x {
				groups[math.Floor(v/width)] = append(groups[math.Floor(v/width)], i)
			}
		}
		if cells.Len() != len(groups) || cells.Earliest() != slices.Min(x) {
			t.Fatalf("seed %d: %d cells from %v, where there are %d", seed, cells.Len(), cells.Earliest(), len(groups))
		}
		averages := cells.Averages(0)
		for _, members := range groups {
			var weight, time, square, mean float64
			first := x[members[0]]
			for _, i := range members {
				weight += w[i]
				time += w[i] * (x[i] - first)
				square += w[i] * (x[i] - first) * (x[i] - first)
				mean += w[i] * y[i]
			}
			a := averages[cells.Place(first)]
			got := []float64{a.Weight, a.Time + 1e10, a.Variance + 1e16, a.Y.Hi}
			time /= weight
			want := []float64{weight, first + time + 1e10, square/weight - time*time + 1e16, mean / weight}
			expect.AllNear(t, "a cell", got, want, 1e-12)
		}
	}
}
