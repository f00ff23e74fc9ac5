package orthogonal_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/orthogonal"
)

// drawCloud returns n points about an origin, with the given spreads along oblique axes.
func drawCloud(rng *rand.Rand, n int, origin float64, spreads ...float64) [][]float64 {
	d := len(spreads)
	mirror := expect.Normal(rng, d, 0, 1)
	return expect.Fill(n, func(int) []float64 {
		p := expect.Fill(d, func(j int) float64 { return spreads[j] * rng.NormFloat64() })
		var along, square float64
		for j, v := range mirror {
			along += v * p[j]
			square += v * v
		}
		return expect.Fill(d, func(j int) float64 { return origin + p[j] - 2*along/square*mirror[j] })
	})
}

// exactAxes returns the axes and the spreads of weighted points, by Jacobi's method in math/big.
func exactAxes(points [][]float64, w []float64) (axes [][]float64, spreads []float64) {
	n, d := len(points), len(points[0])
	weight := total(n, func(i int) *big.Float { return number(w[i]) })
	mean := func(term func(p []float64) *big.Float) *big.Float {
		return div(total(n, func(i int) *big.Float { return mul(number(w[i]), term(points[i])) }), weight)
	}
	centre := expect.Fill(d, func(j int) *big.Float { return mean(func(p []float64) *big.Float { return number(p[j]) }) })
	c, vectors := make([][]*big.Float, d), make([][]*big.Float, d)
	for j := range d {
		c[j] = expect.Fill(d, func(k int) *big.Float {
			return mean(func(p []float64) *big.Float { return mul(sub(number(p[j]), centre[j]), sub(number(p[k]), centre[k])) })
		})
		vectors[j] = expect.Fill(d, func(int) *big.Float { return number(0) })
		vectors[j][j] = number(1)
	}
	for range 8 {
		for j := range d {
			for k := range j {
				rotate(c, vectors, j, k)
			}
		}
	}
	order := expect.Fill(d, func(j int) int { return j })
	slices.SortFunc(order, func(j, k int) int { return c[k][k].Cmp(c[j][j]) })
	for _, j := range order {
		axis := expect.Fill(d, func(k int) float64 { return rounded(vectors[j][k]) })
		sign := math.Copysign(1, slices.Max(axis)+slices.Min(axis))
		axes = append(axes, expect.Fill(d, func(k int) float64 { return sign * axis[k] }))
		spreads = append(spreads, rounded(sqrt(mul(c[j][j], number(float64(n)/float64(n-1))))))
	}
	return axes, spreads
}

// rotate clears the entry (j, k) of a symmetric matrix, and turns the vectors with it.
func rotate(c, vectors [][]*big.Float, j, k int) {
	if c[j][k].Sign() == 0 || c[j][k].MantExp(nil) < c[j][j].MantExp(nil)-500 {
		return
	}
	cot := div(sub(c[k][k], c[j][j]), mul(number(2), c[j][k]))
	length := sqrt(add(number(1), mul(cot, cot)))
	tan := div(number(1), add(cot, mul(number(math.Copysign(1, rounded(cot))), length)))
	cos := div(number(1), sqrt(add(number(1), mul(tan, tan))))
	turn := func(a, b *big.Float) (_, _ *big.Float) {
		return mul(cos, sub(a, mul(tan, b))), mul(cos, add(b, mul(tan, a)))
	}
	for i := range c {
		c[j][i], c[k][i] = turn(c[j][i], c[k][i])
		vectors[j][i], vectors[k][i] = turn(vectors[j][i], vectors[k][i])
	}
	for i := range c {
		c[i][j], c[i][k] = turn(c[i][j], c[i][k])
	}
}

func TestEveryAxisKeepsItsDigits(t *testing.T) {
	rng := expect.Rand(1)
	for _, spreads := range [][]float64{
		{3}, {5, 1}, {1, 1e-8}, {20, 3, 0.002}, {1e4, 1, 1e-4}, {1, 3e-8, 1e-8}, {1, 0.5, 1e-8},
		{1e200, 1e199, 1e195}, {1e-200, 1e-202, 1e-204}, {1, 0.2, 0.05, 1e-3, 1e-4, 1e-6, 3e-8, 1e-8},
	} {
		for _, n := range []int{12, 600} {
			points := drawCloud(rng, n, 5e5*spreads[0], spreads...)
			w := slices.Repeat([]float64{1}, n)
			var opts []lsq.Option
			if n == 12 {
				w = expect.Fill(n, func(int) float64 { return 1e-200 * (0.1 + rng.Float64()) })
				opts = append(opts, lsq.Weights(w))
			}
			gotAxes, got := fixture.Reloaded(expect.Must(orthogonal.FitPlane(points, opts...))).Axes()
			wantAxes, want := exactAxes(points, w)
			expect.AllNear(t, fmt.Sprint("spreads of ", n), got, want, 1e-12)
			expect.Within(t, fmt.Sprint("axes of ", spreads), slices.Concat(gotAxes...), slices.Concat(wantAxes...), 1e-12)
		}
	}
}

func TestAWallAtMapCoordinates(t *testing.T) {
	var points [][]float64
	for i := range 50 {
		along := float64(i%7) / 8
		points = append(points, []float64{5e6 + 3*along, 4e5 + 4*along, float64(i % 5)})
	}
	points = append(points, []float64{math.NaN(), 0, 0})
	wall := expect.Must(orthogonal.FitPlane(points, lsq.SkipMissing()))
	expect.Within(t, "normal", wall.Normal(), []float64{0.8, -0.6, 0}, 1e-15)
	expect.Near(t, "distance", wall.Distance([]float64{5e6 - 4, 4e5 + 3, 9}), -5, 1e-15)
	expect.Near(t, "a short point", wall.Distance([]float64{1, 2}), math.NaN(), 0)
	expect.Contains(t, wall.String(), "50 points", "1 row")
}

func TestPointsOnALineFixOnlyTheLine(t *testing.T) {
	for _, origin := range []float64{0, 5e6} {
		for _, n := range []int{2, 3, 40, 5000} {
			for _, step := range []float64{1, 0.1} {
				points := expect.Fill(n, func(i int) []float64 {
					along := step * float64(i)
					return []float64{origin + 2*along, origin/7 - 3*along, 6 * along}
				})
				expect.Error(t, expect.Err(orthogonal.FitPlane(points)), lsq.ErrSingular)
				track := fixture.Reloaded(expect.Must(orthogonal.FitAxes(points)))
				axes, _ := track.Axes()
				expect.Within(t, "direction", axes[0], []float64{2.0 / 7, -3.0 / 7, 6.0 / 7}, 1e-15*(1+origin))
				expect.Near(t, "distance", track.Distance(points[0]), math.NaN(), 0)
			}
		}
	}
}

func TestARefusalNamesItsCauseAndGivesAdviceThatWorks(t *testing.T) {
	for words, points := range map[string][][]float64{
		"needs 3 of them, and the data has 1": {{1, 2, 3}},
		"needs 3 of them, and the data has 2": {{1, 2, 3}, {2, 2, 2}},
		"all the same":                        {{1, 2}, {1, 2}, {1, 2}},
		"equally thin":                        {{0, 0}, {0, 1}, {1, 0}, {1, 1}},
		"use FitAxes":                         {{0, 0, 0}, {1, 2, 2}, {2, 4, 4}},
	} {
		err := expect.Err(orthogonal.FitPlane(points))
		expect.Error(t, err, lsq.ErrSingular, words)
		if works := expect.Err(orthogonal.FitAxes(points)) == nil; works != strings.Contains(err.Error(), "FitAxes") {
			t.Errorf("FitAxes works: %v, and the error is %v", works, err)
		}
	}
}

func TestBadPlanesAreRefused(t *testing.T) {
	cube := expect.Fill(8, func(i int) []float64 { return []float64{float64(i & 1), float64(i >> 1 & 1), float64(i >> 2)} })
	for _, c := range []struct {
		points [][]float64
		want   error
	}{
		{nil, lsq.ErrTooFewRows},
		{[][]float64{{}, {}}, lsq.ErrShape},
		{[][]float64{{1, 2}, {3}, {4, 5}}, lsq.ErrShape},
		{[][]float64{{1, 2}, {3, math.Inf(1)}, {4, 5}}, lsq.ErrNotFinite},
		{[][]float64{{1, 2}, {1, 2}, {1, 2}}, lsq.ErrSingular},
		{cube, lsq.ErrSingular},
	} {
		expect.Error(t, expect.Err(orthogonal.FitPlane(c.points)), c.want)
		expect.Error(t, expect.Err(orthogonal.FitAxes(c.points)), c.want)
	}
	expect.Error(t, expect.Err(orthogonal.FitPlane(cube, lsq.Weights(make([]float64, 8)))), lsq.ErrTooFewRows)
	expect.Error(t, expect.Err(orthogonal.FitPlane(cube, lsq.Weights([]float64{1}))), lsq.ErrShape)
}
