package wire_test

// These tests load the golden files in testdata, which hold each version of the saved format and never change.

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/lasso"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/orthogonal"
)

// savedFits is the struct that the golden files results-v*.json hold.
type savedFits struct {
	Line        lsq.Line
	Polynomial  *lsq.Polynomial
	Exponential *lsq.Exponential
	Power       *lsq.Power
	Result      *lsq.Result
	Trend       *lsq.Trend
	Unset       lsq.Result
}

func TestGoldenLinearFitsLoad(t *testing.T) {
	v := expect.JSON[fixture.LinearReference]("../infer/testdata/linear.json").Data
	d := lsq.NewDesign().Intercept().Column("a", v.A).Power("a", v.A, 2).Factor("g", v.G).
		Interaction("a", "g").Column("again", v.A)
	years := fixture.Affine(fixture.X, 1, 2020)
	fresh := savedFits{
		Line:        *expect.Must(lsq.FitLine(fixture.Affine(fixture.X, 1, 1.7e9), fixture.Y)),
		Polynomial:  expect.Must(lsq.FitPolynomial(years, fixture.Y, 3)),
		Exponential: expect.Must(lsq.FitExponential(years, fixture.Y)),
		Power:       expect.Must(lsq.FitPower(years, fixture.Y, lsq.ThroughOrigin())),
		Trend:       expect.Must(lsq.FitTrend(fixture.EveryStep(time.Nanosecond), fixture.Y, lsq.Independent())),
		Result:      expect.Must(lsq.Fit(d, v.Y, lsq.Weights(v.W), lsq.DropDependent())),
	}
	ask := func(s *savedFits) []float64 {
		return slices.Concat(
			fixture.Pair(s.Line.MeanInterval(1.7e9, 0.9)),
			fixture.Pair(s.Polynomial.PredictionInterval(2030, 0.9)),
			fixture.Pair(s.Exponential.MeanInterval(2030, 0.9)),
			fixture.Pair(s.Trend.MeanInterval(fixture.Noon, 0.9)),
			[]float64{s.Power.At(3), s.Result.AIC()},
			fixture.MustJoin(s.Result.MeanIntervals(d, 0.9)),
		)
	}
	expect.AllNear(t, "saved now", ask(fixture.Reloaded(&fresh)), ask(&fresh), 0)
	for _, name := range []string{"results-v1.json", "results-v2.json"} {
		var old savedFits
		expect.OK(json.Unmarshal(expect.Golden(name, expect.Must(json.MarshalIndent(fresh, "", " "))), &old))
		// The last bits of tails differ between builds.
		expect.AllNear(t, name, ask(fixture.Reloaded(&old)), ask(&fresh), 1e-13)
	}
}

func TestGoldenAbsorbedFitLoads(t *testing.T) {
	v := expect.JSON[struct {
		Data struct {
			fixture.Table
			Day []string
		}
	}]("../absorb/testdata/absorb.json").Data
	d := lsq.NewDesign().Column("x", v.X).Absorb("user", v.User).Factor("g", v.G).Factor("day", v.Day)
	fresh := expect.Must(lsq.Fit(d, v.Y))
	var saved lsq.Result
	expect.OK(json.Unmarshal(expect.Golden("absorbed-v2.json", expect.Must(json.Marshal(fresh))), &saved))
	got := append(fixture.SortedEffects(&saved), saved.StdErr()...)
	want := append(fixture.SortedEffects(fresh), fresh.StdErr()...)
	expect.AllNear(t, "a saved fit", got, want, 1e-13)
}

func TestGoldenRegressionsLoad(t *testing.T) {
	for _, name := range []string{"Poisson", "Huber"} {
		kind := fixture.Kinds[name]
		d := fixture.LineDesign(fixture.X)
		fresh := expect.Must(kind.Fit(d, fixture.Y))
		for _, version := range []string{"-v1.json", "-v2.json"} {
			data := expect.Golden(name+version, expect.Must(json.Marshal(fresh)))
			got := expect.Must(kind.Intervals(expect.Must(kind.Load(data)), d))
			expect.AllNear(t, name, got, expect.Must(kind.Intervals(fresh, d)), 1e-12)
			expect.Error(t, json.Unmarshal(data, new(lsq.Result)), lsq.ErrFormat)
			data[len(data)/2] ^= 1
			expect.Error(t, expect.Err(kind.Load(data)), lsq.ErrFormat)
		}
	}
}

func TestGoldenPenalisedFitsLoad(t *testing.T) {
	_, d, y := richShard()
	type fits struct {
		Net   *lasso.Result
		Ridge *lsq.Result
	}
	fresh := fits{
		Net:   expect.Must(lasso.Fit(d, y, lasso.Mix(0.5), lasso.Sparsest())),
		Ridge: expect.Must(lsq.Fit(d, y, lsq.Ridge(2))),
	}
	var saved fits
	expect.OK(json.Unmarshal(expect.Golden("penalised-v3.json", expect.Must(json.Marshal(fresh))), &saved))

	x := []float64{2004, 2010}
	unseen := fixture.LineDesign(x).Power("x", x, 2).Factor("g", []string{"a", "new"}).Interaction("x", "g")
	ask := func(f fits) []float64 {
		answers := slices.Concat(expect.Must(f.Net.Predict(unseen)), expect.Must(f.Ridge.Predict(unseen)))
		for _, step := range f.Net.Path() {
			answers = append(answers, step.Penalty, step.ValidationError, step.StdErr)
			answers = append(answers, step.Coef...)
		}
		return answers
	}
	expect.AllNear(t, "saved", ask(saved), ask(fresh), 1e-10) // the digits of a validation error
	expect.Contains(t, saved.Net.String(), fresh.Net.String())
}

func TestGoldenNegativeBinomialFitLoads(t *testing.T) {
	v := expect.JSON[fixture.Tables]("../../glm/testdata/counts.json").Data["Quine"]
	d := lsq.NewDesign().Intercept().Factor("age", v.G).Factor("group", v.User)
	fresh := expect.Must(glm.FitNegativeBinomial(d, v.Y, mle.Profile(0.95)))
	var saved glm.Result
	expect.OK(json.Unmarshal(expect.Golden("negative-v2.json", expect.Must(json.Marshal(fresh))), &saved))

	// Version 2 had z as its critical value. The rules for 146 rows and 6 parameters have that at a lower level.
	level := 1 - dist.TwoSided(1.959963984540054*math.Sqrt(140.0/146), 140)
	fresh = fixture.Reloaded(expect.Must(glm.FitNegativeBinomial(d, v.Y, mle.Profile(level))))
	ask := func(r *glm.Result, level float64) []float64 {
		return slices.Concat(fixture.Joined(r.ProfileIntervals()), fixture.Joined(r.CoefIntervals(level)),
			fixture.MustJoin(r.MeanIntervals(d, level)), []float64{r.Size()})
	}
	expect.AllNear(t, "saved", ask(fixture.Reloaded(&saved), 0.95), ask(fresh, level), 1e-9)
}

func TestGoldenDistributionLoads(t *testing.T) {
	fresh := expect.Must(mle.Fit(mle.Gamma, fixture.Lifetimes, mle.Profile(0.9)))
	var old mle.Distribution
	data := expect.Golden("gamma-v2.json", expect.Must(json.Marshal(fresh)))
	expect.OK(json.Unmarshal(data, &old))
	again := fixture.Reloaded(&old)

	// Version 2 had z as its critical value. The rules for 12 values and 2 parameters have that at lower levels.
	const z = 1.6448536269514722
	ratioLevel := 1 - dist.TwoSided(math.Sqrt(10*math.Expm1(z*z/12)), 10)
	waldLevel := 1 - dist.TwoSided(z*math.Sqrt(10.0/12), 10)
	fresh = expect.Must(mle.Fit(mle.Gamma, fixture.Lifetimes, mle.Profile(ratioLevel)))
	ask := func(d *mle.Distribution, level float64) []float64 {
		return slices.Concat(fixture.Joined(d.ProfileIntervals()), fixture.Joined(d.CoefIntervals(level)),
			[]float64{d.Quantile(0.9)})
	}
	expect.AllNear(t, "saved", ask(again, 0.9), ask(fresh, waldLevel), 1e-8)
	lo, hi := again.QuantileInterval(0.9, 0.9)
	expect.Near(t, "the middle of the delta method", math.Sqrt(lo*hi), fresh.Quantile(0.9), 1e-8)

	data[len(data)/2] ^= 1
	expect.Error(t, json.Unmarshal(data, &old), lsq.ErrFormat)
}

func TestGoldenOrthogonalFitsLoad(t *testing.T) {
	type fits struct {
		Deming, York *orthogonal.Line
		Plane, Axes  *orthogonal.Plane
	}
	x, y := fixture.Affine(fixture.X, 1, 1.7e9), fixture.Y
	sigmas := fixture.Grid(len(x), 0.125, 0.0625)
	fresh := fits{
		Deming: expect.Must(orthogonal.FitLine(x, y, orthogonal.VarianceRatio(4))),
		York:   expect.Must(orthogonal.FitLine(x, y, orthogonal.Sigmas(sigmas, sigmas))),
		Plane:  expect.Must(orthogonal.FitPlane([][]float64{{5e6, 0, 1}, {5e6 + 3, 4, 0}, {5e6, 7, 2}, {5e6 - 9, 1, 5}})),
		Axes:   expect.Must(orthogonal.FitAxes([][]float64{{0, 0, 0}, {1, 2, 2}, {3, 6, 6}})),
	}
	ask := func(f fits) []float64 {
		_, spreads := f.Plane.Axes()
		axes, _ := f.Axes.Axes()
		return slices.Concat(
			f.Deming.Coef(), f.Deming.StdErr(), fixture.Pair(f.Deming.MeanInterval(1.7e9, 0.9)),
			f.York.Coef(), f.York.StdErr(), fixture.Pair(f.York.MeanInterval(1.7e9, 0.9)),
			[]float64{f.York.ChiSquare().Statistic, f.Plane.Distance([]float64{5e6, 1, 9})},
			f.Plane.Centre(), f.Plane.Normal(), spreads, axes[0], f.Axes.Normal(),
		)
	}
	var saved fits
	expect.OK(json.Unmarshal(expect.Golden("orthogonal-v3.json", expect.Must(json.MarshalIndent(fresh, "", " "))), &saved))
	expect.AllNear(t, "saved", ask(saved), ask(fresh), 1e-12)
	expect.Contains(t, saved.York.String(), fresh.York.String())

	for _, fit := range []interface {
		json.Marshaler
		json.Unmarshaler
	}{saved.York, saved.Plane} {
		data := expect.Must(fit.MarshalJSON())
		for i := range len(data) - 5 { // the last letter of base64 has spare bits
			damaged := slices.Clone(data)
			damaged[i] ^= 4
			expect.Error(t, fit.UnmarshalJSON(damaged), lsq.ErrFormat)
		}
	}
}

// richShard returns a stream that has every kind of term, with its design and its y.
func richShard() (*lsq.NormalEquations, *lsq.Design, []float64) {
	x := []float64{2000, 2001, 2002, 2003, 2005, 2008, 2009}
	g := []string{"a", "b", "a", "b", "a", "b", "b"}
	d := fixture.LineDesign(x).Power("x", x, 2).Factor("g", g).Interaction("x", "g")
	y := []float64{1.5, 3.25, 2, 5.125, 4, 9, 14.75}
	return fixture.Accumulate(d, y), d, y
}

func TestGoldenShardsLoad(t *testing.T) {
	n, d, y := richShard()
	fresh := expect.Must(n.MarshalBinary())
	expect.OK(n.UnmarshalBinary(expect.Golden("open-v2.bin", nil)))
	if !bytes.Equal(expect.Must(n.MarshalBinary()), fresh) {
		t.Error("the shard that version 2 saved is not the one that these rows give")
	}
	twice := lsq.Counts(slices.Repeat([]int{2}, len(y)))
	for _, name := range []string{"shard-v1.bin", "shard-v2.bin", "open-v2.bin"} {
		var old lsq.NormalEquations
		expect.OK(old.UnmarshalBinary(expect.Golden(name, nil)))
		got := fixture.Everything(expect.Must(fixture.Shipped(&old).Solve()), d, y, nil, nil)
		for key, want := range fixture.Everything(expect.Must(lsq.Fit(d, y)), d, y, nil, nil) {
			expect.AllNear(t, key, got[key], want, 1e-14)
		}
		expect.OK(old.AddDesign(d, y))
		gotValues := expect.Must(old.Solve()).StdErr()
		expect.AllNear(t, name+" with more rows", gotValues, expect.Must(lsq.Fit(d, y, twice)).StdErr(), 1e-14)
	}
}

// Version 1 did not centre a product of numbers, and kept no squared sums of faded rows.
func TestOldShardsMergeWithNewOnes(t *testing.T) {
	x := fixture.Grid(8, 1.7e9, 60)
	z := []float64{3, 1, 4, 1, 5, 9, 2, 6}
	y := []float64{2, 7, 1, 8, 2, 8, 1, 8}
	d := fixture.LineDesign(x).Power("x", x, 2).Column("z", z).Interaction("x", "z")
	var old lsq.NormalEquations
	expect.OK(old.UnmarshalBinary(expect.Golden("faded-v1.bin", nil))) // those rows, and then Forget(0.5)
	newer := fixture.Accumulate(d, fixture.Affine(y, 1, 3))
	expect.OK(newer.Merge(&old))
	expect.OK(old.AddDesign(d, fixture.Affine(y, 1, 3)))
	for _, n := range []*lsq.NormalEquations{&old, newer} {
		got := expect.Must(fixture.Shipped(n).Solve()).Coef()
		want := expect.Must(lsq.Fit(d, fixture.Affine(y, 1, 2))).Coef()
		expect.AllNear(t, "coefficient", got, want, 1e-13)
	}
}

func TestOldShardsGainLevels(t *testing.T) {
	// The factor of shard-v1.bin is in an interaction, and so keeps its reference.
	_, _, y := richShard()
	x := []float64{2000, 2001, 2002, 2003, 2005, 2008, 2009, 2004, 2006, 2007}
	g := []string{"a", "b", "a", "b", "a", "b", "b", "A", "A", "A"}
	design := func(from int) *lsq.Design {
		return fixture.LineDesign(x[from:]).Power("x", x[from:], 2).Factor("g", g[from:]).Interaction("x", "g")
	}
	var old lsq.NormalEquations
	expect.OK(old.UnmarshalBinary(expect.Golden("shard-v1.bin", nil)))
	expect.OK(old.AddDesign(design(7), []float64{3, 1, 4}))
	got := expect.Must(fixture.Shipped(&old).Solve()).Coef()
	want := expect.Must(lsq.Fit(design(0).Reference("g", "a"), append(y, 3, 1, 4))).Coef()
	expect.AllNear(t, "coefficient", got, want, 1e-13)

	expect.OK(old.UnmarshalBinary(expect.Golden("levels-v1.bin", nil))) // the labels b, c, b, with the y 1, 5, 2
	expect.OK(old.Merge(fixture.Accumulate(lsq.NewDesign().Intercept().Factor("g", []string{"a"}), []float64{10})))
	expect.AllNear(t, "with a new reference", expect.Must(old.Solve()).Coef(), []float64{10, -8.5, -5}, 0)
}

// withChecksum returns the body of a saved stream, followed by its right checksum.
func withChecksum(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clone(body), crc32.ChecksumIEEE(body))
}

// Each golden file loads as the window that its rows give. Then each of its fields in turn takes wild values, behind a
// checksum that holds.
func TestGoldenWindowsLoadAndSurviveWildValues(t *testing.T) {
	window := expect.Must(lsq.NewWindow(70))
	stream := expect.Must(lsq.NewTrendWindow(70 * time.Second))
	for i := range 130 {
		when := fixture.Noon.Add(time.Duration(i-i%9/8*5) * time.Second) // every ninth sample is late
		expect.OK(window.Add([]float64{float64(i)}, float64(i*i)))
		expect.OK(stream.Add(when, float64(i*i)))
	}
	type saved interface {
		encoding.BinaryMarshaler
		encoding.BinaryUnmarshaler
	}
	for name, c := range map[string]struct {
		stream saved
		answer func() []float64
		use    func()
	}{
		"window": {window, func() []float64 { return expect.Must(window.Solve()).StdErr() }, func() {
			window.Solve()
			window.Add([]float64{1}, 1)
		}},
		"trend": {stream, func() []float64 { return expect.Must(stream.Solve()).StdErr() }, func() {
			if trend, err := stream.Solve(); err == nil && expect.Long() {
				trend.RisesTo(1e5, fixture.Noon, 0.95)
				stream.Solve(lsq.Seasons(10 * time.Second))
			}
			stream.Add(fixture.Noon.Add(3*time.Minute), 1)
		}},
	} {
		data := expect.Must(c.stream.MarshalBinary())
		want := c.answer()
		expect.OK(c.stream.UnmarshalBinary(expect.Golden(name+"-v2.bin", nil)))
		expect.AllNear(t, name, c.answer(), want, 0)

		// The cells of a trend, which come last, count their times from its first sample. Version 2 has lost that.
		const cells = 24 + 70*48 + 8
		same := len(data)
		if name == "trend" {
			same -= cells
		}
		if !bytes.HasPrefix(expect.Must(c.stream.MarshalBinary()), data[:same]) {
			t.Errorf("the %s that version 2 saved is not the one that these rows give", name)
		}
		for at := 5; at+12 <= len(data); at += 4 {
			for _, wild := range []string{
				"\x00\x00\x00\x00", "\x01\x00\x00\x00", "\x1f\x00\x00\x00", "\xff\xff\xef\x7f", "\xff\xff\xef\xff",
			} {
				body := slices.Clone(data[:len(data)-4])
				copy(body[at:], wild)
				if err := c.stream.UnmarshalBinary(withChecksum(body)); err != nil {
					expect.Error(t, err, lsq.ErrFormat)
					continue
				}
				uses := 1
				if at/40%8 == 7 { // now and then, enough rows to push out the old ones
					uses = 41
				}
				for range uses {
					c.use()
				}
			}
		}
	}
}

// Version 2 saved only the sums of a stream that has no span, from which its noise cannot be judged.
func TestAGoldenTrendStreamGoesOnAndSaysWhichErrorsItHas(t *testing.T) {
	var stream lsq.TrendStream
	expect.OK(stream.UnmarshalBinary(expect.Golden("stream-v2.bin", nil))) // which has the first 200 samples
	times := expect.Fill(500, func(i int) time.Time { return time.Unix(1.7e9+int64(i), 0) })
	y := expect.Fill(500, func(i int) float64 { return float64(i + i*i%7) })
	added := 200
	for _, c := range []struct {
		n     int
		words string
	}{{200, "to be independent"}, {300, "to be independent"}, {500, "allow for memory"}} {
		for ; added < c.n; added++ {
			expect.OK(stream.Add(times[added], y[added]))
		}
		got := fixture.Reloaded(expect.Must(fixture.Reloaded(&stream).Solve()))
		want := expect.Must(lsq.FitTrend(times[:c.n], y[:c.n], lsq.Independent()))
		expect.Contains(t, got.Result.String(), c.words)
		expect.AllNear(t, "coefficients", got.Coef(), want.Coef(), 1e-15)
		if c.n < 500 {
			expect.AllNear(t, "errors", got.StdErr(), want.StdErr(), 1e-14)
		} else if ratio := got.StdErr()[1] / want.StdErr()[1]; !(ratio >= 1 && ratio < 1.5) {
			t.Errorf("noise with no memory has %v times the textbook's error", ratio)
		}
	}
}
