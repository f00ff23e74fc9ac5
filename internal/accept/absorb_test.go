package accept

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/robust"
)

func drawLabels(rng *rand.Rand, n, levels int) []string {
	return expect.Fill(n, func(int) string { return fmt.Sprintf("%03d", rng.IntN(levels)) })
}

func sortedEffects(r *lsq.Result) (values []float64) {
	effects := r.Effects()
	for _, level := range slices.Sorted(maps.Keys(effects)) {
		values = append(values, effects[level])
	}
	return values
}

// within is AllNear for a tolerance that is a share of the largest value.
func within(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	largest := 0.0
	for _, v := range want {
		if math.Abs(v) > largest && !math.IsInf(v, 0) {
			largest = math.Abs(v)
		}
	}
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return a == b || math.Abs(a-b) <= tolerance*largest || a != a && b != b }) {
		t.Errorf("%s = %.12g, want %.12g", what, got[:min(len(got), 8)], want[:min(len(want), 8)])
	}
}

func TestAbsorbAgainstFixest(t *testing.T) {
	ref := expect.JSON[struct {
		Data struct {
			records
			Town, Day []string
		}
		Cases map[string]map[string][]expect.Number
	}]("testdata/absorb.json")
	v := ref.Data
	d := lsq.NewDesign().Column("x", v.X).Absorb("user", v.User).Factor("g", v.G)
	for clusters, labels := range map[string][]string{"none": nil, "user": v.User, "town": v.Town, "day": v.Day} {
		for weighted, opts := range map[string][]lsq.Option{"FALSE": nil, "TRUE": {lsq.Weights(v.W)}} {
			if labels != nil {
				opts = append(opts, lsq.Clusters(labels))
			}
			r, name := reloaded(expect.Must(lsq.Fit(d, v.Y, opts...))), clusters+" "+weighted
			expect.Reference(t, name, map[string][]float64{"Coef": r.Coef(), "StdErr": r.StdErr(), "P": r.PValues(), "Effects": sortedEffects(r)}, ref.Cases[name], 1e-10)
		}
	}
	fresh := expect.Must(lsq.Fit(d.Clone().Factor("day", v.Day), v.Y))
	var saved lsq.Result
	expect.OK(json.Unmarshal(expect.Golden("absorbed-v2.json", expect.Must(json.Marshal(fresh))), &saved))
	expect.AllNear(t, "a saved fit", append(sortedEffects(&saved), saved.StdErr()...), append(sortedEffects(fresh), fresh.StdErr()...), 1e-13)
}

// The oracle gets a column for each level, after the others.
func TestAbsorbMeetsRuleOne(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(900) {
		rng := expect.Rand(5e6 + seed)
		p := newEdgeProblem(rng)
		if seed%2 == 0 {
			p = newProblem(rng, 13)
		}
		n, width := len(p.y), len(p.columns)
		if n > 400 {
			continue
		}
		p.constant = false
		d, y, opts := p.part(0, n)
		factors := [][]string{drawLabels(rng, n, 1+rng.IntN(min(6, n-width+1)))}
		if n > 40 && seed%3 == 0 {
			factors = append(factors, drawLabels(rng, n, 8))
			d.Factor("g", factors[1])
		}
		for k, labels := range slices.Backward(factors) {
			for _, level := range slices.Compact(slices.Sorted(slices.Values(labels)))[k:] {
				p.columns = append(p.columns, expect.Fill(n, func(i int) float64 { return map[bool]float64{true: 1}[labels[i] == level] }))
			}
		}
		got, err := lsq.Fit(d.Absorb("level", factors[0]), y, opts...)
		if len(p.columns) > n || !p.solve() {
			continue
		}
		name := fmt.Sprintf("seed %d (%d×%d, κ %.1e)", seed, n, width, p.kappa)
		if err != nil {
			if p.kappa <= 1e12 && p.storable() || !errors.Is(err, lsq.ErrSingular) && !errors.Is(err, lsq.ErrNotFinite) {
				t.Errorf("%s: %v", name, err)
			}
			continue
		}
		ruleOne(t, name, got, p.want)
		for k, effect := range sortedEffects(got) {
			if j := len(got.Coef()) + k; p.want.T.Sign() != 0 && p.want.Miss(j, effect) > 1e-15 {
				t.Errorf("%s: effect %d is %v, want %v", name, k, effect, exact.Float(p.want.Coef[j]))
			}
		}
		if p.want.T.Sign() == 0 || got.DF() == 0 {
			continue
		}
		if residual := exact.Float(exact.Quo(exact.Sqrt(p.want.RSS), p.want.T)); residual > 1e-18 && !p.sigmas {
			expect.AllNear(t, name+" standard error", got.StdErr(), p.want.StdErr()[:len(got.Coef())], 4e-16+1e-31/residual+1e-27*p.kappa*p.kappa)
		}
	}
}

// A panel is records with some of every kind of term.
type panel struct {
	x, z, y, w []float64
	user, g, h []string
	terms      int // a set
}

func newPanel(rng *rand.Rand) *panel {
	n := pick(rng, 900, 2500)
	p := &panel{x: expect.Normal(rng, n, pick(rng, 0.0, 50), 1), z: expect.Normal(rng, n, 0, 1), y: expect.Normal(rng, n, pick(rng, 0, 1e3), 1),
		w: expect.Fill(n, func(int) float64 { return float64(rng.IntN(9)) }), user: drawLabels(rng, n, pick(rng, 3, 40)), g: drawLabels(rng, n, pick(rng, 3, 8, 45)), h: drawLabels(rng, n, 2), terms: rng.IntN(16)}
	for i := range p.y {
		p.y[i] += p.x[i] + float64(p.user[i][2])
	}
	return p
}

func (p *panel) design() *lsq.Design {
	d := lsq.NewDesign().Column("x", p.x).Factor("g", p.g).Column("z", p.z)
	if p.terms&1 != 0 {
		d.Power("x", p.x, 2)
	}
	if p.terms&2 != 0 {
		d.Interaction("x", "g")
	}
	if p.terms&4 != 0 {
		d.Factor("h", p.h).Interaction("h", "g")
	}
	if p.terms == 3 {
		d.Interaction("x^2", "g")
	}
	return d
}

func TestAbsorbIsAFactor(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(24) {
		rng := expect.Rand(seed)
		p := newPanel(rng)
		opts := pick(rng, nil, []lsq.Option{lsq.Weights(p.w)}, []lsq.Option{lsq.Counts(expect.Fill(len(p.w), func(i int) int { return int(p.w[i]) }))})
		absorbed, listed := p.design().Absorb("user", p.user), p.design().Intercept().Factor("user", p.user)
		want, err := lsq.Fit(listed, p.y, opts...)
		if err != nil { // some cell is empty
			expect.Error(t, expect.Err(lsq.Fit(absorbed, p.y, opts...)), lsq.ErrSingular)
			continue
		}
		got := reloaded(expect.Must(lsq.Fit(absorbed, p.y, opts...)))
		n, all := len(got.Coef()), len(want.Coef())
		expect.AllNear(t, fmt.Sprint("seed ", seed), got.Coef(), want.Coef()[:n], 3e-16)
		effects := append(list(0), want.Coef()[n+1:]...)
		within(t, fmt.Sprint("effects, seed ", seed), sortedEffects(got), affine(effects, 1, want.Coef()[n]), 1e-14)
		a, b := everything(got, absorbed, p.y, opts, nil), everything(want, listed, p.y, opts, nil)
		a["Predict"], b["Predict"] = expect.Must(got.Predict(absorbed)), expect.Must(want.Predict(listed))
		for what, values := range b {
			if len(values) != len(a[what]) { // by column
				values = slices.Concat(expect.Fill(len(a[what])/n, func(k int) []float64 { return values[k*all:][:n] })...)
			}
			within(t, fmt.Sprint(what, ", seed ", seed), a[what], values, 1e-9)
		}
		for _, errors := range []lsq.Option{lsq.Clusters(drawLabels(rng, len(p.y), 30)), lsq.UnequalSpread(), lsq.Autocorrelated(3)} {
			if want, err := lsq.Fit(listed, p.y, append(opts, errors)...); err == nil {
				within(t, fmt.Sprint("other errors, seed ", seed), expect.Must(lsq.Fit(absorbed, p.y, append(opts, errors)...)).StdErr(), want.StdErr()[:n], 1e-9)
			}
		}
		pooled := expect.Must(lsq.Fit(p.design().Intercept(), p.y, opts...))
		expect.AllNear(t, "the test of the effects", testValues(expect.Must(got.Compare(pooled)))[:3], testValues(expect.Must(want.TestTerm("user")))[:3], 1e-9)
	}
}

// A matrix of the same values is summed, and evaluated, as any other columns are.
func TestSparseTermsAreTheirMatrices(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(20) {
		rng := expect.Rand(100 + seed)
		p := newPanel(rng)
		p.x = expect.Fill(len(p.x), func(i int) float64 { return math.Round(64*p.x[i]) / 64 }) // so that its products are exact
		d, opts := p.design(), pick(rng, nil, []lsq.Option{lsq.Weights(p.w)})
		if seed%3 > 0 {
			d.Intercept()
		}
		matrix := lsq.NewDesign().Matrix(d)
		want, err := lsq.Fit(matrix, p.y, opts...)
		if err != nil {
			continue
		}
		b := everything(want, matrix, p.y, opts, nil)
		for way, got := range map[string]*lsq.Result{"fitted": reloaded(expect.Must(lsq.Fit(d, p.y, opts...))), "streamed": expect.Must(accumulate(d, p.y, opts...).Solve())} {
			for what, values := range everything(got, d, p.y, opts, nil) {
				within(t, fmt.Sprint(what, " ", way, ", seed ", seed), values, b[what], 1e-9)
			}
		}
		for _, more := range []lsq.Option{lsq.Clusters(p.user), lsq.UnequalSpread(), lsq.Autocorrelated(3), lsq.Ridge(0.5)} {
			if want, err := lsq.Fit(matrix, p.y, append(opts, more)...); err == nil {
				got := expect.Must(lsq.Fit(d, p.y, append(opts, more)...))
				expect.AllNear(t, fmt.Sprint("with an option, seed ", seed), got.Coef(), want.Coef(), 3e-16)
				within(t, fmt.Sprint("other errors, seed ", seed), got.StdErr(), want.StdErr(), 1e-9)
			}
		}
		if seed%4 == 0 {
			counts := expect.Fill(len(p.y), func(int) float64 { return 1 + poisson(rng, 3) })
			within(t, "Poisson", expect.Must(glm.FitPoisson(d, counts)).StdErr(), expect.Must(glm.FitPoisson(matrix, counts)).StdErr(), 1e-9)
			within(t, "Huber", expect.Must(robust.FitHuber(d, p.z)).Coef(), expect.Must(robust.FitHuber(matrix, p.z)).Coef(), 1e-9)
		}
	}
	rng := expect.Rand(1)
	d, y := lineDesign(expect.Normal(rng, 1000, 0, 1)).Factor("g", drawLabels(rng, 1000, 40)), expect.Normal(rng, 1000, 0, 1)
	expect.Near(t, "the least absolute errors", expect.Must(robust.FitLAD(d, y)).Loss(), expect.Must(robust.FitLAD(lsq.NewDesign().Matrix(d), y)).Loss(), 1e-14)
}

func TestSparseTermsAtAnyScale(t *testing.T) {
	p := newPanel(expect.Rand(1))
	p.g, p.terms = drawLabels(expect.Rand(2), len(p.y), 9), 3
	x := p.x
	for _, finish := range []func(*lsq.Design) *lsq.Design{(*lsq.Design).Intercept, func(d *lsq.Design) *lsq.Design { return d.Absorb("user", p.user) }} {
		p.x = x
		want := expect.Must(expect.Must(lsq.Fit(finish(p.design()), p.y)).Predict(finish(p.design())))
		for _, unit := range list(0x1p-480, 0x1p480) {
			p.x = affine(x, unit, 0)
			within(t, fmt.Sprint("a unit of ", unit), expect.Must(expect.Must(lsq.Fit(finish(p.design()), p.y)).Predict(finish(p.design()))), want, 1e-15)
		}
	}
}

func TestAbsorbAtItsEdges(t *testing.T) {
	// Users 0 to 19 shop in the first five shops, and the rest in the other five.
	const n = 400
	rng := expect.Rand(1)
	user := expect.Fill(n, func(i int) string { return fmt.Sprint("u", i%40) })
	shop := expect.Fill(n, func(i int) string { return fmt.Sprint("s", i%40/20*5+rng.IntN(5)) })
	x, y, w := expect.Normal(rng, n, 1.7e9, 1), expect.Normal(rng, n, 0, 1e-6), expect.Normal(rng, n, 9, 1)
	age := expect.Fill(n, func(i int) float64 { return (float64(i%40) + 0.1*float64(i%3)) - 0.1*float64(i%3) + 20 }) // constant in a user, up to rounding
	base := func() *lsq.Design { return lsq.NewDesign().Column("x", x).Absorb("user", user) }
	parts := expect.Must(lsq.Fit(base().Factor("shop", shop).Column("age", age).Intercept(), y, lsq.Weights(w), lsq.DropDependent()))
	if parts.DF() != n-1-40-8 || !slices.Equal(parts.Dropped(), []int{9, 10, 11}) {
		t.Errorf("two parts leave %d degrees of freedom, and drop %v", parts.DF(), parts.Dropped())
	}
	expect.Contains(t, parts.String(), "absorbed: user, with 40 levels")
	at := func(user, shop string, age float64) error {
		return expect.Err(parts.Predict(lsq.NewDesign().Column("x", x[:1]).Absorb("user", []string{user}).Factor("shop", []string{shop}).Column("age", list(age)).Intercept()))
	}
	expect.OK(at("u30", "s9", 50))

	alone := expect.Must(lsq.Fit(lsq.NewDesign().Absorb("g", []string{"b", "a", "b", "", "c"}), list(1, 5, 2, 9, nan), lsq.SkipMissing()))
	if want := map[string]float64{"a": 5, "b": 1.5}; !maps.Equal(reloaded(alone).Effects(), want) || alone.DF() != 1 || len(alone.Coef()) != 0 {
		t.Errorf("a factor alone gives %v", alone.Effects())
	}
	whole := expect.Fill(n, func(i int) float64 { return float64(i * i % 101) })
	perfect := expect.Must(lsq.Fit(lsq.NewDesign().Column("x", whole).Absorb("shop", shop), expect.Fill(n, func(i int) float64 { return 3*whole[i] + float64(shop[i][1]-'0') })))
	expect.AllNear(t, "a perfect fit", append(sortedEffects(perfect), perfect.Coef()[0], perfect.RSS()), append(grid(10, 0, 1), 3, 0), 0)

	single := slices.Clone(user)
	single[7] = "once"
	hc3 := expect.Must(lsq.Fit(lsq.NewDesign().Column("x", x).Absorb("user", single), y, lsq.UnequalSpread()))
	expect.AllNear(t, "a level of one row", hc3.StdErr(), expect.Must(lsq.Fit(base(), y, lsq.UnequalSpread(), lsq.Weights(replaced(same(n, 1), 7, 0)))).StdErr(), 1e-12)

	_, _, noIntervals := expect.Must(lsq.Fit(base(), y, lsq.Clusters(user))).MeanIntervals(base(), 0.9)
	for _, c := range []struct {
		err, want error
		words     string
	}{
		{at("u0", "s9", 20), lsq.ErrSingular, "shop"},
		{at("u30", "s9", 51), lsq.ErrSingular, "age"},
		{at("new", "s0", 20), lsq.ErrDomain, `"new"`},
		{noIntervals, lsq.ErrDomain, "absorbed"},
		{expect.Err(parts.TestTerm("user")), lsq.ErrDomain, "Compare"},
		{expect.Err(lsq.Fit(base().Column("age", age), y)), lsq.ErrSingular, `"age" is constant within each`},
		{expect.Err(lsq.Fit(base().Intercept(), y)), lsq.ErrSingular, "supply the constant"},
		{expect.Err(lsq.Fit(base().Factor("shop", shop), y)), lsq.ErrSingular, "DropDependent"},
		{expect.Err(lsq.Fit(base(), replaced(replaced(y, 40, nan), 3, nan))), lsq.ErrNotFinite, "row 3"},
		{expect.Err(lsq.Fit(lsq.NewDesign().Absorb("user", append([]string{""}, user[1:]...)), y)), lsq.ErrNotFinite, "row 0"},
		{expect.Err(lsq.Fit(lsq.NewDesign().Column("x", x[:40]).Absorb("user", user[:40]), y[:40])), lsq.ErrTooFewRows, "41"},
		{expect.Err(lsq.Fit(base(), y, lsq.Weights(same(n, 0)))), lsq.ErrTooFewRows, "weight 0"},
		{base().Absorb("shop", shop).Err(), lsq.ErrDomain, "only one"},
		{base().Interaction("x", "user").Err(), lsq.ErrDomain, "Interaction cannot"},
		{base().Reference("user", "u1").Err(), lsq.ErrDomain, "Reference cannot"},
		{lsq.NewDesign().Matrix(base()).Err(), lsq.ErrDomain, "Matrix cannot"},
		{expect.Err(lsq.Fit(base(), y, lsq.Ridge(1))), lsq.ErrDomain, "Ridge cannot"},
		{new(lsq.NormalEquations).AddDesign(base(), y), lsq.ErrDomain, "absorbed"},
		{expect.Err(glm.FitGamma(base(), w)), lsq.ErrDomain, "absorbed"},
		{expect.Err(robust.FitLAD(base(), y)), lsq.ErrDomain, "absorbed"},
		{expect.Err(parts.Predict(lsq.NewDesign().Column("x", x).Factor("user", user))), lsq.ErrShape, "user"},
	} {
		expect.Error(t, c.err, c.want, c.words)
	}
}

func TestAbsorbOnAnyGoroutines(t *testing.T) {
	rng := expect.Rand(3)
	const n = 150_000
	user := drawLabels(rng, n, 20_000)
	copy(user[n/2:], slices.Repeat([]string{strings.Repeat("large", 9)}, n/3))
	d, y := lsq.NewDesign().Column("x", expect.Normal(rng, n, 0, 1)).Factor("g", drawLabels(rng, n, 60)).Absorb("user", user), expect.Normal(rng, n, 0, 1)
	saved := func(workers int) []byte {
		return expect.Must(json.Marshal(expect.Must(lsq.Fit(d, y, lsq.Workers(workers), lsq.Clusters(slices.Clone(user))))))
	}
	if !bytes.Equal(saved(1), saved(3)) {
		t.Error("the fit depends on the number of goroutines")
	}
}

func TestAbsorbTakesPowersOfTimestamps(t *testing.T) {
	for seed := range expect.Cases(40) {
		rng := expect.Rand(seed)
		n, degree := pick(rng, 30, 200, 3000), 2+rng.IntN(5)
		x, y, g := grid(n, pick(rng, 2000, 1.7e9, 1.7e12), pick(rng, 1.0, 60)), expect.Normal(rng, n, 0, 1), drawLabels(rng, n, pick(rng, 1, 3, 10))
		d := lsq.NewDesign()
		for k := range degree {
			d.Power("x", x, k+1)
		}
		got, want := expect.Must(lsq.Fit(d.Clone().Absorb("g", g), y)), expect.Must(lsq.Fit(d.Intercept().Factor("g", g), y))
		expect.AllNear(t, "coefficients", append(got.Coef(), got.RSS()), append(want.Coef()[:degree], want.RSS()), 3e-16)
		expect.AllNear(t, "errors", got.StdErr(), want.StdErr()[:degree], 1e-13)
		if got.Digits() < 15 {
			t.Errorf("seed %d has %v digits", seed, got.Digits())
		}
	}
}
