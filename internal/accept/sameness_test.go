package accept

// These tests show that no kernel, build or number of goroutines changes a bit.

import (
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestAFitHasTheSameBitsForAnyWorkers(t *testing.T) {
	rng := expect.Rand(5)
	const rows = 70_001
	x := expect.Normal(rng, rows, 1e6, 1)
	w := expect.Fill(rows, func(int) float64 { return rng.Float64() })
	a := expect.Normal(rng, rows, 9, 1)
	b := expect.Fill(rows, func(i int) float64 { return a[i] + 1e-9*rng.NormFloat64() })
	d := lsq.NewDesign().Intercept().Column("x", x).Power("x", x, 2).Column("a", a).Column("b", b)
	y := expect.Normal(rng, rows, 0, 1)
	bits := func(opts ...lsq.Option) []float64 {
		r := expect.Must(lsq.Fit(d, y, append(opts, lsq.Weights(w))...))
		return append(append(r.Coef(), r.StdErr()...), r.RSS(), r.R2())
	}
	want := bits(lsq.Workers(1))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(7))
	expect.EachKernel(t, func(t *testing.T) {
		expect.AllNear(t, "default", bits(), want, 0)
		expect.AllNear(t, "three", bits(lsq.Workers(3)), want, 0)
	})
}

// shardDigests has a line for each of many streams. Nothing in their data is left for a compiler to fuse.
func shardDigests() (lines []string) {
	for seed := range 160 {
		rng := expect.Rand(seed)
		n := fixture.Pick(rng, 5, 37, 300, 1100)
		column := func() []float64 {
			origin := fixture.Pick(rng, 0, 0, 2000, 1.7e9)
			unit := fixture.Pick(rng, 1, 0.1, 3e-7, 7e20)
			return expect.Fill(n, func(int) float64 { return (origin + float64(rng.Float64())) * unit })
		}
		weights := func() []float64 {
			return expect.Fill(n, func(int) float64 { return math.Ldexp(1+float64(rng.Float64()), rng.IntN(9)) })
		}
		labels := func(levels int) []string {
			return expect.Fill(n, func(int) string { return fmt.Sprint(rng.IntN(levels)) })
		}
		x := column()
		y := column()
		d := lsq.NewDesign().Intercept()
		d.Column("x", x)
		switch seed % 8 {
		case 1:
			d.Power("x", x, 2).Power("x", x, 3)
		case 2:
			d.Factor("g", labels(3)).Interaction("x", "g")
		case 3:
			d.Factor("g", labels(20)).Column("z", column()).Interaction("x", "z")
		case 4:
			d.Spline("s", column(), 3)
		case 5:
			for j := range fixture.Pick(rng, 2, 9, 70) {
				d.Column(fmt.Sprint("c", j), column())
			}
		}
		opts := fixture.Pick(rng, nil, []lsq.Option{lsq.Weights(weights())}, []lsq.Option{lsq.Sigmas(weights())})
		var shard, other lsq.NormalEquations
		saved := []interface{ MarshalBinary() ([]byte, error) }{&shard}
		w := weights()
		switch seed % 8 {
		case 6:
			for i := range x {
				expect.OK(shard.AddWeighted([]float64{1, x[i], w[n-1-i]}, y[i], w[i]))
				expect.OK(other.Add([]float64{1, y[i], x[i]}, w[i]))
			}
		case 7:
			window := expect.Must(lsq.NewWindow(n / 2))
			trend := expect.Must(lsq.NewTrendWindow(time.Duration(n) * time.Second / 2))
			for i := range x {
				expect.OK(window.Add([]float64{1, x[i]}, y[i]))
				expect.OK(trend.Add(time.Unix(1.7e9+int64(i), rng.Int64N(1e9)), y[i]))
			}
			saved = append(saved, window, trend)
		default:
			expect.OK(shard.AddDesign(d, y, opts...))
			expect.OK(other.AddDesign(d, column(), opts...))
		}
		if rng.IntN(2) == 0 {
			expect.OK(shard.Forget(0.3 + float64(rng.Float64())/2))
		}
		expect.OK(shard.Merge(&other))
		for _, s := range saved {
			digest := sha256.Sum256(expect.Must(s.MarshalBinary()))
			lines = append(lines, fmt.Sprintf("seed %d, %T: %x", seed, s, digest))
		}
	}
	return lines
}

// LSQ_SHARDS names a file in which the first build leaves its digests, for the other builds and architectures to match.
func TestShardsHaveTheSameBytesEverywhere(t *testing.T) {
	path := os.Getenv("LSQ_SHARDS")
	if path == "" {
		path = t.TempDir() + "/digests"
	}
	expect.EachKernel(t, func(t *testing.T) {
		got := shardDigests()
		if first, _ := os.ReadFile(path); len(first) == 0 {
			expect.OK(os.WriteFile(path, []byte(strings.Join(got, "\n")), 0o644))
		}
		for k, want := range strings.Split(string(expect.Must(os.ReadFile(path))), "\n") {
			if got[k] != want {
				t.Errorf("%s, and elsewhere %s", got[k], want)
			}
		}
	})
}
