package model_test

// These tests show how a stream gains the levels of a factor as its rows arrive.

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestShardsWithOtherLevelsGiveTheWholeFit(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(48) {
		rng := expect.Rand(seed)
		p := fixture.NewPanel(rng)
		p.X = fixture.Affine(p.X, 1, float64(seed%3/2)*1.7e9)
		if seed%2 == 0 {
			slices.Sort(p.G) // so that most shards lack most levels
			slices.Reverse(p.G)
		}
		design := func(p *fixture.Panel) *lsq.Design {
			d := p.Design()
			if seed%4 > 0 {
				d.Intercept()
			}
			if seed%5 == 0 {
				d.Reference("g", "002")
			}
			return d
		}
		weights := func(p *fixture.Panel) []lsq.Option {
			if seed%7 < 4 {
				return nil
			}
			return []lsq.Option{lsq.Weights(p.W)}
		}
		want, err := lsq.Fit(design(p), p.Y, weights(p)...)
		if err != nil {
			continue
		}
		shards := make([]lsq.NormalEquations, 12)
		k := 0
		for from := 0; from < len(p.Y); {
			batch := p.Part(from, min(len(p.Y), from+fixture.Pick(rng, 1, 1, 1, 1, 3, 20, 150)))
			expect.OK(shards[k%len(shards)].AddDesign(design(batch), batch.Y, weights(batch)...))
			from += len(batch.Y)
			k += rng.IntN(2) * rng.IntN(2) // the next shard, after a quarter of the batches
		}
		var total lsq.NormalEquations
		for _, k := range rng.Perm(len(shards)) {
			expect.OK(total.Merge(fixture.Pick(rng, &shards[k], fixture.Shipped(&shards[k]))))
		}
		got := fixture.Reloaded(expect.Must(total.Solve()))
		fixture.CheckNames(t, got, want.Names()...)
		gotValues := append(got.Coef(), got.StdErr()...)
		expect.AllNear(t, fmt.Sprint("seed ", seed), gotValues, append(want.Coef(), want.StdErr()...), 1e-10)
		expect.Within(t, "prediction", expect.Must(got.Predict(design(p))), expect.Must(want.Predict(design(p))), 1e-13)
	}
}

func TestLevelsFixTheOrderAndRefuseOtherLabels(t *testing.T) {
	design := func(labels ...string) *lsq.Design { return lsq.NewDesign().Intercept().Factor("g", labels) }
	found := fixture.Accumulate(design("a", "b"), []float64{1, 2})
	listed := fixture.Accumulate(design("c").Levels("g", "c", "b", "a"), []float64{4})
	for _, pair := range [][2]*lsq.NormalEquations{{fixture.Shipped(found), listed}, {fixture.Shipped(listed), found}} {
		expect.OK(pair[0].Merge(pair[1]))
		fixture.CheckNames(t, expect.Must(pair[0].Solve()), "intercept", "g=b", "g=a")
		expect.Error(t, fixture.Shipped(pair[0]).AddDesign(design("d"), []float64{1}), lsq.ErrDomain, `"d"`)
	}
	expect.OK(found.AddDesign(design("z"), []float64{3})) // which waits for more rows
	before := found.String()
	expect.Error(t, found.Merge(listed), lsq.ErrDomain, `"z"`)
	expect.Error(t, found.AddDesign(design("a", ""), []float64{1, 2}), lsq.ErrNotFinite, "row 1")
	expect.Error(t, listed.Merge(fixture.Accumulate(design("a").Reference("g", "a"), []float64{1})),
		lsq.ErrShape, "reference")
	_, err := fixture.Accumulate(design("a").Reference("g", "b"), []float64{1}).Solve()
	expect.Error(t, err, lsq.ErrDomain, `"b"`)
	if found.String() != before {
		t.Errorf("a failure changed the sums to\n%v", found)
	}
	expect.OK(found.Forget(0.5))
	expect.OK(found.AddDesign(design("A"), []float64{7}))
	expect.OK(found.Add([]float64{1, 1, 0, 0}, 1))
	expect.AllNear(t, "with a bare row", expect.Must(found.Solve()).Coef(), []float64{7, -6, -5, -4}, 0)
	expect.Error(t, found.AddDesign(design("B"), []float64{7}), lsq.ErrDomain, `"B"`)
}

func TestLevelsHoldAcrossBatches(t *testing.T) {
	design := func(labels ...string) *lsq.Design { return lsq.NewDesign().Intercept().Factor("g", labels) }
	n := fixture.Accumulate(design("a", "b", "c").Levels("g", "a", "b", "c"), []float64{1, 2, 4})
	expect.OK(n.AddDesign(design("c"), []float64{6}))
	expect.Error(t, n.AddDesign(design("a", "d"), []float64{1, 2}), lsq.ErrDomain, `"d"`)
	expect.Error(t, n.Merge(fixture.Accumulate(design("a", "b", "d"), []float64{1, 2, 3})), lsq.ErrDomain, "Levels")
	expect.OK(n.Merge(fixture.Accumulate(design("b").Levels("g", "a", "b", "c"), []float64{4})))
	expect.AllNear(t, "coefficient", expect.Must(n.Solve()).Coef(), []float64{1, 2, 4}, 0)
}

func TestOnlyEveryBatchMakesAColumnOfOnes(t *testing.T) {
	g := []string{"a", "b"}
	design := func(x ...float64) *lsq.Design { return lsq.NewDesign().Factor("g", g).Column("x", x) }
	n := fixture.Accumulate(design(1, 1), []float64{3, 5})
	r := expect.Must(n.Solve())
	fixture.CheckNames(t, r, "g=b", "x")
	expect.AllNear(t, "so far", expect.Must(r.Predict(design(1, 1))), []float64{3, 5}, 0)
	expect.OK(n.AddDesign(design(2, 2), []float64{4, 6}))
	expect.OK(n.Merge(fixture.Accumulate(design(3, 3), []float64{5, 7})))
	expect.AllNear(t, "in the end", expect.Must(n.Solve()).Coef(), []float64{2, 4, 1}, 0)

	// Bare rows need not put each row in one level.
	expect.OK(n.Add([]float64{0, 0, 9}, 9))
	expect.AllNear(t, "with a row in no level", expect.Must(n.Solve()).Coef(), []float64{2, 4, 1}, 0)
}
