package accept

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
)

func (p *panel) part(from, to int) *panel {
	return &panel{p.x[from:to], p.z[from:to], p.y[from:to], p.w[from:to], p.user[from:to], p.g[from:to], p.h[from:to], p.terms}
}

func TestShardsWithOtherLevelsGiveTheWholeFit(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(48) {
		rng := expect.Rand(seed)
		p := newPanel(rng)
		if p.x = affine(p.x, 1, float64(seed%3/2)*1.7e9); seed%2 == 0 {
			slices.Sort(p.g) // so that most shards lack most levels
			slices.Reverse(p.g)
		}
		design := func(p *panel) *lsq.Design {
			d := p.design()
			if seed%4 > 0 {
				d.Intercept()
			}
			if seed%5 == 0 {
				d.Reference("g", "002")
			}
			return d
		}
		weights := func(p *panel) []lsq.Option { return []lsq.Option{lsq.Weights(p.w)}[:seed%7/4] }
		want, err := lsq.Fit(design(p), p.y, weights(p)...)
		if err != nil {
			continue
		}
		shards := make([]lsq.NormalEquations, 12)
		for from, k := 0, 0; from < len(p.y); k += rng.IntN(2) * rng.IntN(2) {
			batch := p.part(from, min(len(p.y), from+pick(rng, 1, 1, 1, 1, 3, 20, 150)))
			expect.OK(shards[k%len(shards)].AddDesign(design(batch), batch.y, weights(batch)...))
			from += len(batch.y)
		}
		var total lsq.NormalEquations
		for _, k := range rng.Perm(len(shards)) {
			expect.OK(total.Merge(pick(rng, &shards[k], shipped(&shards[k]))))
		}
		got := reloaded(expect.Must(total.Solve()))
		wantNames(t, got, want.Names()...)
		expect.AllNear(t, fmt.Sprint("seed ", seed), append(got.Coef(), got.StdErr()...), append(want.Coef(), want.StdErr()...), 1e-10)
		within(t, "prediction", expect.Must(got.Predict(design(p))), expect.Must(want.Predict(design(p))), 1e-13)
	}
}

func TestLevelsFixTheOrderAndRefuseStrangers(t *testing.T) {
	design := func(labels ...string) *lsq.Design { return lsq.NewDesign().Intercept().Factor("g", labels) }
	found, listed := accumulate(design("a", "b"), list(1, 2)), accumulate(design("c").Levels("g", "c", "b", "a"), list(4))
	for _, pair := range [][2]*lsq.NormalEquations{{shipped(found), listed}, {shipped(listed), found}} {
		expect.OK(pair[0].Merge(pair[1]))
		wantNames(t, expect.Must(pair[0].Solve()), "intercept", "g=b", "g=a")
		expect.Error(t, shipped(pair[0]).AddDesign(design("d"), list(1)), lsq.ErrDomain, `"d"`)
	}
	expect.OK(found.AddDesign(design("z"), list(3))) // which waits for more rows
	before := found.String()
	expect.Error(t, found.Merge(listed), lsq.ErrDomain, `"z"`)
	expect.Error(t, found.AddDesign(design("a", ""), list(1, 2)), lsq.ErrNotFinite, "row 1")
	expect.Error(t, listed.Merge(accumulate(design("a").Reference("g", "a"), list(1))), lsq.ErrShape, "reference")
	expect.Error(t, expect.Err(accumulate(design("a").Reference("g", "b"), list(1)).Solve()), lsq.ErrDomain, `"b"`)
	if found.String() != before {
		t.Errorf("a failure changed the sums to\n%v", found)
	}
	expect.OK(found.Forget(0.5))
	expect.OK(found.AddDesign(design("A"), list(7)))
	expect.OK(found.Add(list(1, 1, 0, 0), 1))
	expect.AllNear(t, "with a bare row", expect.Must(found.Solve()).Coef(), list(7, -6, -5, -4), 0)
	expect.Error(t, found.AddDesign(design("B"), list(7)), lsq.ErrDomain, `"B"`)
}

func TestOldShardsGainLevels(t *testing.T) {
	// Its factor is in an interaction, and so keeps its reference.
	_, _, y := richShard()
	x, g := list(2000, 2001, 2002, 2003, 2005, 2008, 2009, 2004, 2006, 2007), []string{"a", "b", "a", "b", "a", "b", "b", "A", "A", "A"}
	design := func(from int) *lsq.Design {
		return lineDesign(x[from:]).Power("x", x[from:], 2).Factor("g", g[from:]).Interaction("x", "g")
	}
	var old lsq.NormalEquations
	expect.OK(old.UnmarshalBinary(expect.Golden("shard-v1.bin", nil)))
	expect.OK(old.AddDesign(design(7), list(3, 1, 4)))
	expect.AllNear(t, "coefficient", expect.Must(shipped(&old).Solve()).Coef(), expect.Must(lsq.Fit(design(0).Reference("g", "a"), append(y, 3, 1, 4))).Coef(), 1e-13)

	expect.OK(old.UnmarshalBinary(expect.Golden("levels-v1.bin", nil))) // the labels b, c, b, with the y 1, 5, 2
	expect.OK(old.Merge(accumulate(lsq.NewDesign().Intercept().Factor("g", []string{"a"}), list(10))))
	expect.AllNear(t, "with a new reference", expect.Must(old.Solve()).Coef(), list(10, -8.5, -5), 0)
}

// held returns the bytes that what make returns keeps alive.
func held[T any](make func() T) int {
	var before, after runtime.MemStats
	for _, stats := range []*runtime.MemStats{&before, &after} {
		var v T
		if stats == &after {
			v = make()
		}
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(stats)
		runtime.KeepAlive(v)
	}
	return int(after.HeapAlloc) - int(before.HeapAlloc)
}

func TestStreamsAndResultsHoldLittle(t *testing.T) {
	const keys = 2000
	for name, add := range map[string]func(n *lsq.NormalEquations, x float64) error{
		"rows":    func(n *lsq.NormalEquations, x float64) error { return n.Add(list(1, x), x) },
		"designs": func(n *lsq.NormalEquations, x float64) error { return n.AddDesign(lineDesign(list(x)), list(x)) },
	} {
		if size := held(func() []lsq.NormalEquations {
			all := make([]lsq.NormalEquations, keys)
			for i := range 100 * keys {
				expect.OK(add(&all[i%keys], float64(i)))
			}
			return all
		}) / keys; size > 1500 {
			t.Errorf("an accumulator of %s holds %d bytes", name, size)
		}
	}
	const size, width = 1500, 150
	if bytes := held(func() *lsq.Window {
		w, rng := expect.Must(lsq.NewWindow(size)), expect.Rand(1)
		for range 3 * size {
			expect.OK(w.Add(expect.Normal(rng, width, 0, 1), 1))
		}
		return w
	}); bytes > 2*8*size*width {
		t.Errorf("a window holds %d bytes", bytes)
	}
	if bytes := held(func() *lsq.Result { return expect.Must(lsq.Fit(lineDesign(grid(1e5, 0, 1)), grid(1e5, 0, 2))) }); bytes > 1e5 {
		t.Errorf("a result holds %d bytes, and so the caller's data", bytes)
	}
}
