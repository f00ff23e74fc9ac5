package absorb_test

// These tests show that an absorbed factor means what its columns would, and what it refuses.

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/robust"
)

func TestAnAbsorbedFactorFitsAsItsColumnsDo(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(24) {
		rng := expect.Rand(seed)
		p := fixture.NewPanel(rng)
		counts := expect.Fill(len(p.W), func(i int) int { return int(p.W[i]) })
		opts := fixture.Pick(rng, nil, []lsq.Option{lsq.Weights(p.W)}, []lsq.Option{lsq.Counts(counts)})
		absorbed := p.Design().Absorb("user", p.User)
		listed := p.Design().Intercept().Factor("user", p.User)
		want, err := lsq.Fit(listed, p.Y, opts...)
		if err != nil { // some cell is empty
			expect.Error(t, expect.Err(lsq.Fit(absorbed, p.Y, opts...)), lsq.ErrSingular)
			continue
		}
		got := fixture.Reloaded(expect.Must(lsq.Fit(absorbed, p.Y, opts...)))
		n := len(got.Coef())
		all := len(want.Coef())
		expect.AllNear(t, fmt.Sprint("seed ", seed), got.Coef(), want.Coef()[:n], 3e-16)

		effects := append([]float64{0}, want.Coef()[n+1:]...)
		wantValues := fixture.Affine(effects, 1, want.Coef()[n])
		expect.Within(t, fmt.Sprint("effects, seed ", seed), fixture.SortedEffects(got), wantValues, 1e-14)

		a := fixture.Everything(got, absorbed, p.Y, opts, nil)
		b := fixture.Everything(want, listed, p.Y, opts, nil)
		a["Predict"] = expect.Must(got.Predict(absorbed))
		b["Predict"] = expect.Must(want.Predict(listed))
		for what, values := range b {
			if len(values) != len(a[what]) { // one value for each column, so the levels' values are cut
				values = slices.Concat(expect.Fill(len(a[what])/n, func(k int) []float64 {
					return values[k*all:][:n]
				})...)
			}
			expect.Within(t, fmt.Sprint(what, ", seed ", seed), a[what], values, 1e-9)
		}
		for _, sandwich := range []lsq.Option{
			lsq.Clusters(fixture.Labels(rng, len(p.Y), 30)),
			lsq.UnequalSpread(),
			lsq.Autocorrelated(3),
		} {
			if want, err := lsq.Fit(listed, p.Y, append(opts, sandwich)...); err == nil {
				got := expect.Must(lsq.Fit(absorbed, p.Y, append(opts, sandwich)...))
				expect.Within(t, fmt.Sprint("a sandwich, seed ", seed), got.StdErr(), want.StdErr()[:n], 1e-9)
			}
		}

		pooled := expect.Must(lsq.Fit(p.Design().Intercept(), p.Y, opts...))
		gotValues := fixture.TestValues(expect.Must(got.Compare(pooled)))[:3]
		wantValues = fixture.TestValues(expect.Must(want.TestTerm("user")))[:3]
		expect.AllNear(t, "the test of the effects", gotValues, wantValues, 1e-9)
	}
}

func TestAFactorAloneGivesTheMeansOfItsLevels(t *testing.T) {
	d := lsq.NewDesign().Absorb("g", []string{"b", "a", "b", "", "c"})
	r := expect.Must(lsq.Fit(d, []float64{1, 5, 2, 9, math.NaN()}, lsq.SkipMissing()))
	want := map[string]float64{"a": 5, "b": 1.5}
	if !maps.Equal(fixture.Reloaded(r).Effects(), want) || r.DF() != 1 || len(r.Coef()) != 0 {
		t.Errorf("a factor alone gives %v", r.Effects())
	}
}

// shopping is a table in two disconnected parts: users 0 to 19 go to the first five shops, and 20 to 39 to the others.
type shopping struct {
	user, shop []string
	x, y, w    []float64
	age        []float64 // constant within a user, up to rounding
}

// design returns x, with the users absorbed.
func (s *shopping) design() *lsq.Design {
	return lsq.NewDesign().Column("x", s.x).Absorb("user", s.user)
}

const shoppingRows = 400

func newShopping() *shopping {
	const n = shoppingRows
	rng := expect.Rand(1)
	return &shopping{
		user: expect.Fill(n, func(i int) string { return fmt.Sprint("u", i%40) }),
		shop: expect.Fill(n, func(i int) string { return fmt.Sprint("s", i%40/20*5+rng.IntN(5)) }),
		x:    expect.Normal(rng, n, 1.7e9, 1),
		y:    expect.Normal(rng, n, 0, 1e-6),
		w:    expect.Normal(rng, n, 9, 1),
		age:  expect.Fill(n, func(i int) float64 { return (float64(i%40) + 0.1*float64(i%3)) - 0.1*float64(i%3) + 20 }),
	}
}

func TestAPerfectAbsorbedFitIsExact(t *testing.T) {
	shop := newShopping().shop
	x := expect.Fill(len(shop), func(i int) float64 { return float64(i * i % 101) })
	y := expect.Fill(len(shop), func(i int) float64 { return 3*x[i] + float64(shop[i][1]-'0') })
	r := expect.Must(lsq.Fit(lsq.NewDesign().Column("x", x).Absorb("shop", shop), y))
	got := append(fixture.SortedEffects(r), r.Coef()[0], r.RSS())
	expect.AllNear(t, "a perfect fit", got, append(fixture.Grid(10, 0, 1), 3, 0), 0)
}

func TestDisconnectedGroupsDropAColumnEach(t *testing.T) {
	s := newShopping()
	d := s.design().Factor("shop", s.shop).Column("age", s.age).Intercept()
	r := expect.Must(lsq.Fit(d, s.y, lsq.Weights(s.w), lsq.DropDependent()))
	if r.DF() != shoppingRows-1-40-8 || !slices.Equal(r.Dropped(), []int{9, 10, 11}) {
		t.Errorf("two parts leave %d degrees of freedom, and drop %v", r.DF(), r.Dropped())
	}
	expect.Contains(t, r.String(), "absorbed: user, with 40 levels")

	predict := func(user, shop string, age float64) error {
		row := lsq.NewDesign().Column("x", s.x[:1]).Absorb("user", []string{user})
		row.Factor("shop", []string{shop}).Column("age", []float64{age}).Intercept()
		return expect.Err(r.Predict(row))
	}
	expect.OK(predict("u30", "s9", 50))
	expect.Error(t, predict("u0", "s9", 20), lsq.ErrSingular, "shop")
	expect.Error(t, predict("u30", "s9", 51), lsq.ErrSingular, "age")
	expect.Error(t, predict("new", "s0", 20), lsq.ErrDomain, `"new"`)
	expect.Error(t, expect.Err(r.TestTerm("user")), lsq.ErrDomain, "Compare")
	_, err := r.Predict(lsq.NewDesign().Column("x", s.x).Factor("user", s.user))
	expect.Error(t, err, lsq.ErrShape, "user")
}

func TestALevelOfOneRowAddsNothingToHC3(t *testing.T) {
	s := newShopping()
	user := slices.Clone(s.user)
	user[7] = "once"
	got := expect.Must(lsq.Fit(lsq.NewDesign().Column("x", s.x).Absorb("user", user), s.y, lsq.UnequalSpread()))
	withoutThatRow := lsq.Weights(fixture.Replaced(fixture.Repeat(shoppingRows, 1), 7, 0))
	want := expect.Must(lsq.Fit(s.design(), s.y, lsq.UnequalSpread(), withoutThatRow))
	expect.AllNear(t, "a level of one row", got.StdErr(), want.StdErr(), 1e-12)
}

func TestAbsorbRefusesWhatItCannotDo(t *testing.T) {
	s := newShopping()
	fit := func(d *lsq.Design, y []float64, opts ...lsq.Option) error { return expect.Err(lsq.Fit(d, y, opts...)) }
	_, _, noIntervals := expect.Must(lsq.Fit(s.design(), s.y, lsq.Clusters(s.user))).MeanIntervals(s.design(), 0.9)
	emptyLabel := lsq.NewDesign().Absorb("user", append([]string{""}, s.user[1:]...))
	oneRowEach := lsq.NewDesign().Column("x", s.x[:40]).Absorb("user", s.user[:40])
	for _, c := range []struct {
		err, want error
		words     string
	}{
		{noIntervals, lsq.ErrDomain, "absorbed"},
		{fit(s.design().Column("age", s.age), s.y), lsq.ErrSingular, `"age" is constant within each`},
		{fit(s.design().Intercept(), s.y), lsq.ErrSingular, "supply the constant"},
		{fit(s.design().Factor("shop", s.shop), s.y), lsq.ErrSingular, "DropDependent"},
		{
			fit(s.design(), fixture.Replaced(fixture.Replaced(s.y, 40, math.NaN()), 3, math.NaN())),
			lsq.ErrNotFinite,
			"row 3",
		},
		{fit(emptyLabel, s.y), lsq.ErrNotFinite, "row 0"},
		{fit(oneRowEach, s.y[:40]), lsq.ErrTooFewRows, "41"},
		{fit(s.design(), s.y, lsq.Weights(fixture.Repeat(shoppingRows, 0))), lsq.ErrTooFewRows, "weight 0"},
		{s.design().Absorb("shop", s.shop).Err(), lsq.ErrDomain, "only one"},
		{s.design().Interaction("x", "user").Err(), lsq.ErrDomain, "Interaction cannot"},
		{s.design().Reference("user", "u1").Err(), lsq.ErrDomain, "Reference cannot"},
		{lsq.NewDesign().Matrix(s.design()).Err(), lsq.ErrDomain, "Matrix cannot"},
		{fit(s.design(), s.y, lsq.Ridge(1)), lsq.ErrDomain, "Ridge cannot"},
		{new(lsq.NormalEquations).AddDesign(s.design(), s.y), lsq.ErrDomain, "absorbed"},
		{expect.Err(glm.FitGamma(s.design(), s.w)), lsq.ErrDomain, "absorbed"},
		{expect.Err(robust.FitLAD(s.design(), s.y)), lsq.ErrDomain, "absorbed"},
	} {
		expect.Error(t, c.err, c.want, c.words)
	}
}
