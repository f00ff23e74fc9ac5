package wire_test

// These tests show that what is saved now loads as it was.

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/nonlinear"
)

func TestResultsRoundTrip(t *testing.T) {
	v := expect.JSON[fixture.LinearReference]("../infer/testdata/linear.json").Data
	sigmas := []lsq.Option{lsq.Sigmas(v.W)}
	for formula, d := range v.Designs() {
		r := expect.Must(lsq.Fit(d, v.Y, sigmas[0], lsq.DropDependent()))
		got := fixture.Everything(fixture.Reloaded(r), d, v.Y, sigmas, sigmas)
		for name, want := range fixture.Everything(r, d, v.Y, sigmas, sigmas) {
			expect.AllNear(t, formula+": "+name, got[name], want, 0)
		}
	}

	flat := fixture.Reloaded(expect.Must(lsq.FitLine([]float64{0, 1}, []float64{.1, .1})))
	gotValues := []float64{flat.R2(), flat.StdErr()[0], flat.At(9)}
	expect.AllNear(t, "undefined statistics", gotValues, []float64{math.NaN(), math.NaN(), .1}, 0)

	labels := lsq.NewDesign().Factor("<g>", []string{"\xff\xfe", "", "\xff\xfe"}).Levels("<g>", "", "\xff\xfe")
	gotValues = expect.Must(fixture.Reloaded(expect.Must(lsq.Fit(labels, []float64{1, 5, 3}))).Predict(labels))
	expect.AllNear(t, "labels that are not UTF-8", gotValues, []float64{2, 5, 2}, 0)
}

func TestNonlinearCurvesRoundTrip(t *testing.T) {
	x := fixture.Grid(12, 1, 1)
	y := expect.Fill(12, func(i int) float64 { return 9/(1+math.Exp(3-x[i]/2)) + math.Sin(float64(i*i))/9 })
	for k, fit := range []fixture.CurveFit{
		nonlinear.FitExponential,
		nonlinear.FitExponentialOffset,
		nonlinear.FitPower,
		nonlinear.FitLogistic,
		nonlinear.FitGaussian,
		nonlinear.FitMichaelisMenten,
	} {
		for _, opts := range [][]lsq.Option{nil, {nonlinear.HuberLoss(0.1)}, {lsq.MaxIterations(1)}} {
			origin := 0.0
			if k == 0 {
				origin = 1.7e9
			}
			r, _ := fit(fixture.Affine(x, 1, origin), y, opts...)
			all := func(r *nonlinear.Result) []float64 {
				return slices.Concat(
					r.Coef(),
					r.StdErr(),
					[]float64{r.At(origin + 3), r.Origin(), r.R2(), r.AIC()},
					fixture.Pair(r.MeanInterval(origin+3, 0.9)),
					fixture.Pair(r.PredictionInterval(origin+20, 0.9)),
				)
			}
			if loaded := fixture.Reloaded(r); loaded.String() != r.String() {
				t.Errorf("%v is loaded as %v", r, loaded)
			}
			expect.AllNear(t, "a loaded curve", all(fixture.Reloaded(r)), all(r), 0)
		}
	}
}

func TestRareValuesSave(t *testing.T) {
	d := fixture.LineDesign(fixture.X).Factor("g", slices.Repeat([]string{"a"}, len(fixture.X))).Interaction("x", "g")
	got := fixture.Reloaded(expect.Must(fixture.Accumulate(d, fixture.Y).Solve())).Coef()
	want := expect.Must(lsq.FitLine(fixture.X, fixture.Y)).Coef()
	expect.AllNear(t, "an interaction with one level", got, want, 1e-15)

	slow := expect.Must(lsq.FitTrend([]time.Time{fixture.Noon, fixture.Noon.AddDate(1, 0, 0)}, []float64{0, 1}))
	far := expect.Must(slow.RisesTo(1e4, fixture.Noon, 0.95))
	if !far.When.IsZero() || expect.Err(json.Marshal(far)) != nil {
		t.Errorf("in 10,000 years: %v", far)
	}
}

func TestEveryValueRoundTripsThroughGobAndJSON(t *testing.T) {
	for _, pointer := range fixture.EveryValue() {
		for _, v := range []reflect.Value{
			reflect.ValueOf(pointer).Elem(),
			reflect.Zero(reflect.TypeOf(pointer).Elem()),
		} {
			byKey := reflect.MakeMap(reflect.MapOf(reflect.TypeOf(""), v.Type()))
			byKey.SetMapIndex(reflect.ValueOf("key"), v)
			var buffer bytes.Buffer
			viaGob := reflect.New(byKey.Type())
			viaJSON := reflect.New(byKey.Type())
			saved := expect.Must(json.Marshal(byKey.Interface()))
			expect.OK(gob.NewEncoder(&buffer).EncodeValue(byKey))
			expect.OK(gob.NewDecoder(&buffer).DecodeValue(viaGob))
			expect.OK(json.Unmarshal(saved, viaJSON.Interface()))
			for _, got := range []reflect.Value{viaGob.Elem(), viaJSON.Elem()} {
				savedAgain := expect.Must(json.Marshal(got.Interface()))
				if fmt.Sprint(got) != fmt.Sprint(byKey) || !bytes.Equal(savedAgain, saved) {
					t.Errorf("%v arrives as %v, and was %v", v.Type(), got, byKey)
				}
			}
		}
	}
}

func TestATestLoadsFromPlainJSON(t *testing.T) {
	var test lsq.Test
	expect.OK(json.Unmarshal([]byte(`{"Statistic": "+Inf", "DF": 2, "P": null}`), &test))
	expect.AllNear(t, "a test", fixture.TestValues(test), []float64{math.Inf(1), 2, 0, math.NaN()}, 0)
}

func TestShardsAreLossless(t *testing.T) {
	rich, _, _ := richShard()
	pending := new(lsq.NormalEquations)
	expect.OK(pending.AddWeighted([]float64{1, 1e200}, 3, 0.1))
	for _, n := range []*lsq.NormalEquations{new(lsq.NormalEquations), rich, pending} {
		if !bytes.Equal(expect.Must(fixture.Shipped(n).MarshalBinary()), expect.Must(n.MarshalBinary())) ||
			fixture.Shipped(n).String() != n.String() {
			t.Errorf("saving changed:\n%v", n)
		}
	}
	expect.OK(pending.UnmarshalBinary(expect.Must(new(lsq.NormalEquations).MarshalBinary())))
	expect.OK(pending.Add([]float64{1}, 1))
}

func TestExtremeProductsStillLoad(t *testing.T) {
	for seed := range expect.Cases(200) {
		rng := expect.Rand(seed)
		unit := math.Pow(10, 560*rng.Float64()-280)
		origin := fixture.Pick(rng, 0, 1, 1e9)
		x := fixture.Affine(expect.Normal(rng, 12, origin, 1), unit, 0)
		y := expect.Normal(rng, 12, 0, 1)
		g := expect.Fill(12, func(i int) string { return []string{"a", "b"}[i/(1+seed%5)%2] })
		design := func(from, to int) *lsq.Design {
			return fixture.LineDesign(x[from:to]).Factor("g", g[from:to]).Levels("g", "a", "b").Interaction("x", "g")
		}
		n := new(lsq.NormalEquations)
		for i := range x {
			expect.OK(n.AddDesign(design(i, i+1), y[i:i+1]))
			n = fixture.Shipped(n)
		}
		got := expect.Must(n.Solve()).Coef()
		want := expect.Must(lsq.Fit(design(0, 12), y)).Coef()
		expect.AllNear(t, fmt.Sprint("seed ", seed), got, want, 3e-16)
	}
}

// Saving borrows pooled memory, which must keep nothing of the last accumulator.
func TestAnEmptyShardSavesAsEmptyAfterAFadedOne(t *testing.T) {
	var faded, empty lsq.NormalEquations
	expect.OK(faded.Add([]float64{1}, 2))
	expect.OK(faded.Forget(0.5))
	for range 5 {
		fixture.Shipped(&faded)
		expect.Error(t, expect.Err(fixture.Shipped(&empty).Solve()), lsq.ErrTooFewRows, "no rows")
	}
}

func TestStreamsGoOnAfterARestart(t *testing.T) {
	for seed := range expect.Cases(30) {
		rng := expect.Rand(seed)
		size := fixture.Pick(rng, 1, 40, 333)
		width := fixture.Pick(rng, 1, 2, 20)
		span := fixture.Pick(rng, 0, time.Minute, 5*time.Minute)
		windows := [2]*lsq.Window{}
		streams := [2]*lsq.TrendStream{{}, {}}
		for k := range 2 {
			windows[k] = expect.Must(lsq.NewWindow(size))
			if span > 0 {
				streams[k] = expect.Must(lsq.NewTrendWindow(span))
			}
		}
		for i := range 900 {
			row := expect.Normal(rng, width, 100, 1)
			y := rng.NormFloat64()
			second := i + fixture.Pick(rng, 0, 0, 0, -20) // some are late
			if rng.IntN(100) == 99 {                      // and a few stray
				second += 1e4
			}
			when := fixture.Noon.Add(time.Duration(second) * time.Second)
			var states [2]string
			for k := range 2 {
				states[k] = fmt.Sprint(windows[k].Add(row, y), streams[k].Add(when, y))
				if i%37 == 0 {
					fit, err := windows[k].Solve()
					trend, other := streams[k].Solve()
					states[k] += fmt.Sprint(string(expect.Must(json.Marshal([]any{fit, trend}))), err, other)
				}
			}
			if states[0] != states[1] {
				t.Fatalf("seed %d: the restarted streams differ at row %d", seed, i)
			}
			if rng.IntN(40) == 0 {
				windows[1] = fixture.Reloaded(windows[1])
				streams[1] = fixture.Reloaded(streams[1])
			}
		}
	}
}

func TestNothingSavesSilentlyAsEmpty(t *testing.T) {
	type checkpoint struct{ Sums lsq.NormalEquations }
	var loaded checkpoint
	saved := checkpoint{*fixture.Accumulate(fixture.LineDesign(fixture.X), fixture.Y)}
	expect.OK(json.Unmarshal(expect.Must(json.Marshal(saved)), &loaded))
	expect.AllNear(t, "coefficient", expect.Must(loaded.Sums.Solve()).Coef(), []float64{1.4, 0.8}, 0)
	for _, v := range []json.Marshaler{
		lsq.Design{},
		fixture.LineDesign(fixture.X),
		expect.Must(nonlinear.Fit(fixture.Line, fixture.X, fixture.Y, []float64{1, 1})),
	} {
		expect.Error(t, expect.Err(json.Marshal(v)), lsq.ErrFormat, "cannot be saved")
	}
}

// Saving and predicting run at the same time, so the race detector would see a write.
func TestSavingOnlyReads(t *testing.T) {
	d := lsq.NewDesign().Intercept().Spline("x", fixture.X, 2).Func("f", fixture.X, math.Exp)
	fit := expect.Must(lsq.Fit(d, fixture.Y))
	want := expect.Must(fit.Predict(d))
	values := append(fixture.EveryValue(), fit, fixture.Accumulate(d, fixture.Y))
	var wait sync.WaitGroup
	for range 2 {
		wait.Add(1)
		go func() {
			defer wait.Done()
			for _, v := range values {
				expect.Must(json.Marshal(v))
				expect.AllNear(t, "predictions", expect.Must(fit.Predict(d)), want, 0)
			}
		}()
	}
	wait.Wait()
}
