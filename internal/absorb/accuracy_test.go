package absorb_test

// These tests compare fits that absorb a factor with R's fixest and with math/big.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestAnAbsorbedFitAgreesWithFixest(t *testing.T) {
	ref := expect.JSON[struct {
		Data struct {
			fixture.Table
			Town, Day []string
		}
		Cases map[string]map[string][]expect.Number
	}]("testdata/absorb.json")
	v := ref.Data
	d := lsq.NewDesign().Column("x", v.X).Absorb("user", v.User).Factor("g", v.G)
	for weighted, opts := range map[string][]lsq.Option{"FALSE": nil, "TRUE": {lsq.Weights(v.W)}} {
		r := fixture.Reloaded(expect.Must(lsq.Fit(d, v.Y, opts...)))
		got := map[string][]float64{
			"Coef":    r.Coef(),
			"StdErr":  r.StdErr(),
			"P":       r.PValues(),
			"Effects": fixture.SortedEffects(r),
		}
		expect.Reference(t, weighted, got, ref.Cases["none "+weighted], 1e-10)
	}
}

// indicator returns the column that is 1 where the label is that level, and 0 elsewhere.
func indicator(labels []string, level string) []float64 {
	column := make([]float64, len(labels))
	for i, label := range labels {
		if label == level {
			column[i] = 1
		}
	}
	return column
}

// The oracle gets a column for each level, after the others.
func TestAnAbsorbedFitMeetsRuleOne(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(900) {
		rng := expect.Rand(5e6 + seed)
		p := fixture.NewExtremeProblem(rng)
		if seed%2 == 0 {
			p = fixture.NewProblem(rng, 13)
		}
		n := len(p.Y)
		width := len(p.Columns)
		if n > 400 {
			continue
		}
		p.Constant = false
		d, y, opts := p.Part(0, n)
		factors := [][]string{fixture.Labels(rng, n, 1+rng.IntN(min(6, n-width+1)))}
		if n > 40 && seed%3 == 0 {
			factors = append(factors, fixture.Labels(rng, n, 8))
			d.Factor("g", factors[1])
		}
		for k, labels := range slices.Backward(factors) {
			for _, level := range slices.Compact(slices.Sorted(slices.Values(labels)))[k:] {
				p.Columns = append(p.Columns, indicator(labels, level))
			}
		}
		got, err := lsq.Fit(d.Absorb("level", factors[0]), y, opts...)
		if len(p.Columns) > n || !p.Solve() {
			continue
		}
		name := fmt.Sprintf("seed %d (%d×%d, κ %.1e)", seed, n, width, p.Kappa)
		if err != nil {
			mustSolve := p.Kappa <= 1e12 && p.Storable()
			refused := errors.Is(err, lsq.ErrSingular) || errors.Is(err, lsq.ErrNotFinite)
			if mustSolve || !refused {
				t.Errorf("%s: %v", name, err)
			}
			continue
		}
		fixture.CheckRuleOne(t, name, got, p.Want)
		for k, effect := range fixture.SortedEffects(got) {
			if j := len(got.Coef()) + k; p.Want.T.Sign() != 0 && p.Want.Miss(j, effect) > 1e-15 {
				t.Errorf("%s: effect %d is %v, want %v", name, k, effect, exact.Float(p.Want.Coef[j]))
			}
		}
		if p.Want.T.Sign() == 0 || got.DF() == 0 {
			continue
		}
		if residual := exact.Float(exact.Quo(exact.Sqrt(p.Want.RSS), p.Want.T)); residual > 1e-18 && !p.Sigmas {
			tolerance := 4e-16 + 1e-31/residual + 1e-27*p.Kappa*p.Kappa
			expect.AllNear(t, name+" standard error", got.StdErr(), p.Want.StdErr()[:len(got.Coef())], tolerance)
		}
	}
}

func TestAnAbsorbedFitTakesPowersOfTimestamps(t *testing.T) {
	for seed := range expect.Cases(40) {
		rng := expect.Rand(seed)
		n := fixture.Pick(rng, 30, 200, 3000)
		degree := 2 + rng.IntN(5)
		x := fixture.Grid(n, fixture.Pick(rng, 2000, 1.7e9, 1.7e12), fixture.Pick(rng, 1.0, 60))
		y := expect.Normal(rng, n, 0, 1)
		g := fixture.Labels(rng, n, fixture.Pick(rng, 1, 3, 10))
		d := lsq.NewDesign()
		for k := range degree {
			d.Power("x", x, k+1)
		}
		got := expect.Must(lsq.Fit(d.Clone().Absorb("g", g), y))
		want := expect.Must(lsq.Fit(d.Intercept().Factor("g", g), y))
		gotValues := append(got.Coef(), got.RSS())
		expect.AllNear(t, "coefficients", gotValues, append(want.Coef()[:degree], want.RSS()), 3e-16)
		expect.AllNear(t, "errors", got.StdErr(), want.StdErr()[:degree], 1e-13)
		if got.Digits() < 15 {
			t.Errorf("seed %d has %v digits", seed, got.Digits())
		}
	}
}

func TestAnAbsorbedFitHasTheSameBytesOnAnyGoroutines(t *testing.T) {
	rng := expect.Rand(3)
	const n = 150_000
	user := fixture.Labels(rng, n, 20_000)
	copy(user[n/2:], slices.Repeat([]string{strings.Repeat("large", 9)}, n/3))
	d := lsq.NewDesign().Column("x", expect.Normal(rng, n, 0, 1)).
		Factor("g", fixture.Labels(rng, n, 60)).Absorb("user", user)
	y := expect.Normal(rng, n, 0, 1)
	saved := func(workers int) []byte {
		r := expect.Must(lsq.Fit(d, y, lsq.Workers(workers), lsq.Clusters(slices.Clone(user))))
		return expect.Must(json.Marshal(r))
	}
	if !bytes.Equal(saved(1), saved(3)) {
		t.Error("the fit depends on the number of goroutines")
	}
}
