package accept

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/robust"
)

func TestEverySummaryCountsMissingRows(t *testing.T) {
	const n = 3000
	rng, skip := expect.Rand(1), lsq.SkipMissing()
	x := expect.Fill(n, func(int) float64 { return 1 + rng.Float64() })
	y := expect.Fill(n, func(i int) float64 {
		if i%5 == 0 {
			return nan
		}
		return float64(1 + rng.IntN(9))
	})
	d, g := lineDesign(x), drawLabels(rng, n, 9)
	times := expect.Fill(n, func(i int) time.Time { return noon.Add(time.Duration(i)) })
	var oneByOne, merged lsq.NormalEquations
	for i := range x {
		expect.OK(oneByOne.AddDesign(lineDesign(x[i:i+1]).Factor("g", g[i:i+1]), y[i:i+1], skip))
		expect.OK(merged.Merge(shipped(accumulate(lineDesign(x[i:i+1]), y[i:i+1], skip))))
	}
	weights := expect.Fill(n, func(i int) float64 { return y[i] })
	for k, r := range []fmt.Stringer{
		reloaded(expect.Must(lsq.Fit(d, y, skip))),
		expect.Must(lsq.Fit(lsq.NewDesign().Column("x", x).Absorb("g", g), y, skip, lsq.Clusters(g))),
		expect.Must(lsq.FitLine(x, y, skip)).Result,
		expect.Must(lsq.FitPower(x, x, skip, lsq.Weights(weights))).Result,
		expect.Must(lsq.FitTrend(times, y, skip)).Result,
		expect.Must(oneByOne.Solve()),
		expect.Must(merged.Solve()),
		reloaded(expect.Must(glm.FitPoisson(d, y, skip))),
		expect.Must(glm.FitGamma(d, x, skip, glm.Exposure(y))),
		reloaded(expect.Must(robust.FitBisquare(d, y, skip))),
		expect.Must(robust.FitLAD(d, y, skip)),
		reloaded(expect.Must(nonlinear.FitPower(x, y, skip))),
		reloaded(expect.Must(mle.Fit(mle.Gamma, y, skip))),
		expect.Must(mle.Maximize(func(x float64, b []float64) float64 { return -math.Cosh(x - b[0]) }, x, list(1), skip, lsq.Weights(weights))),
	} {
		expect.Contains(t, fmt.Sprint(k, r), "left out: 600 rows with missing values")
	}
	counted := expect.Must(lsq.FitLine(baseX, list(nan, 3, nan, 5, 4), skip, lsq.Counts([]int{0, 1, 3, 1, 1})))
	expect.Contains(t, counted.Result.String(), "left out: 3 rows")
	if text := expect.Must(lsq.Fit(d, x, skip)).String(); strings.Contains(text, "left out") {
		t.Error(text)
	}
}

// A row that is left out or refused must cost a stream no memory that grows with the square of its levels.
func TestABadRowDoesNotCopyTheSums(t *testing.T) {
	const levels = 499
	labels := expect.Fill(levels, strconv.Itoa)
	for _, listed := range []bool{false, true} {
		var n lsq.NormalEquations
		add := func(x, y []float64, g []string, opts ...lsq.Option) error {
			d := lineDesign(x).Factor("g", g)
			if listed {
				d.Levels("g", labels...)
			}
			return n.AddDesign(d, y, opts...)
		}
		for i := range 2 * levels {
			expect.OK(add(list(float64(i*i)), list(1), labels[i%levels:][:1]))
		}
		const rounds = 20
		bytes := allocated(func() {
			for range rounds {
				expect.OK(add(list(1, 2), list(nan, 1), labels[:2], lsq.SkipMissing()))
				expect.OK(add(list(1), list(1), []string{""}, lsq.SkipMissing()))
				expect.OK(add(list(1), list(1), labels[:1], lsq.Weights(list(0))))
				expect.Error(t, add(list(inf), list(1), labels[:1]), lsq.ErrNotFinite)
				expect.Error(t, n.Add(list(1), 1), lsq.ErrShape)
			}
		})
		if sums := uint64(levels * levels * 8); bytes > rounds*sums/2 {
			t.Errorf("%d rounds allocated %d bytes, where the sums take %d", rounds, bytes, sums)
		}
		if df := expect.Must(n.Solve()).DF(); df != levels+rounds-1 {
			t.Errorf("%d degrees of freedom", df)
		}
	}
}

func TestForgetFadesTheLikelihoodOfWeights(t *testing.T) {
	// Two copies of the rows, each faded by half, are the rows once.
	weights := lsq.Weights(list(1, 20, 300, 4, 5))
	n := accumulate(lineDesign(baseX), baseY, weights)
	expect.OK(errors.Join(n.AddDesign(lineDesign(baseX), baseY, weights), n.Forget(0.5)))
	expect.Near(t, "log-likelihood", expect.Must(n.Solve()).LogLik(), expect.Must(lsq.FitLine(baseX, baseY, weights)).LogLik(), 1e-14)
}
