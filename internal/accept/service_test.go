package accept

import (
	"bytes"
	"context"
	"encoding"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/robust"
)

// everyValue has a pointer to one of each public type that can be saved.
func everyValue() []any {
	x, y := list(1, 2, 3, 4, 5), list(1, 3, 2, 5, 4)
	d, window, stream := lineDesign(x), expect.Must(lsq.NewWindow(3)), expect.Must(lsq.NewTrendWindow(time.Hour))
	times := expect.Fill(5, func(i int) time.Time { return noon.Add(time.Duration(i) * time.Minute) })
	for i := range x {
		expect.OK(errors.Join(window.Add(list(1, x[i]), y[i]), stream.Add(times[i], y[i])))
	}
	fit, gamma := expect.Must(lsq.Fit(d, y)), expect.Must(mle.Fit(mle.Gamma, y))
	noTest, one, counts := fit.ChiSquare(), expect.Must(lsq.NormalMLE(list(1))), expect.Must(lsq.PoissonMLE([]int{1, 2}))
	return []any{fit, expect.Must(lsq.FitLine(x[:2], y[:2])), expect.Must(lsq.FitPolynomial(x, y, 2)), expect.Must(lsq.FitExponential(x, y)), expect.Must(lsq.FitPower(x, y)),
		expect.Must(lsq.FitTrend(times, y)), accumulate(d, y), window, stream, expect.Must(glm.FitPoisson(d, y)), expect.Must(robust.FitLAD(d, y)),
		expect.Must(nonlinear.FitExponential(x, y)), gamma, &gamma.Result, &gamma.Estimates, expect.Must(fit.Diagnose(d, y)), &noTest, &one, &counts, &lsq.Step{Iteration: 1, Coef: list(2)}}
}

func TestEveryValueTravels(t *testing.T) {
	for _, pointer := range everyValue() {
		for _, v := range []reflect.Value{reflect.ValueOf(pointer).Elem(), reflect.Zero(reflect.TypeOf(pointer).Elem())} {
			byKey := reflect.MakeMap(reflect.MapOf(reflect.TypeOf(""), v.Type()))
			byKey.SetMapIndex(reflect.ValueOf("key"), v)
			var buffer bytes.Buffer
			viaGob, viaJSON := reflect.New(byKey.Type()), reflect.New(byKey.Type())
			expect.OK(errors.Join(gob.NewEncoder(&buffer).EncodeValue(byKey), gob.NewDecoder(&buffer).DecodeValue(viaGob),
				json.Unmarshal(expect.Must(json.Marshal(byKey.Interface())), viaJSON.Interface())))
			for _, got := range []reflect.Value{viaGob.Elem(), viaJSON.Elem()} {
				if a, b := fmt.Sprint(got), fmt.Sprint(byKey); a != b || !bytes.Equal(expect.Must(json.Marshal(got.Interface())), expect.Must(json.Marshal(byKey.Interface()))) {
					t.Errorf("%v arrives as %s, and was %s", v.Type(), a, b)
				}
			}
		}
	}
	var test lsq.Test
	expect.OK(json.Unmarshal([]byte(`{"Statistic": "+Inf", "DF": 2, "P": null}`), &test))
	expect.AllNear(t, "a test", testValues(test), list(math.Inf(1), 2, 0, nan), 0)
	line := expect.Must(expect.Must(lsq.FitLine(baseX, baseY)).MarshalBinary())
	for _, into := range []json.Unmarshaler{new(lsq.Design), new(lsq.Estimates), new(lsq.Window), new(lsq.Trend), new(nonlinear.Result), new(glm.Result)} {
		if expect.Error(t, into.UnmarshalJSON(line), lsq.ErrFormat); reflect.TypeOf(into) != reflect.TypeFor[*lsq.Design]() {
			expect.Error(t, into.(encoding.BinaryUnmarshaler).UnmarshalBinary(line), lsq.ErrFormat)
		}
	}
	if gob.NewEncoder(new(bytes.Buffer)).Encode(struct{ D *lsq.Design }{lineDesign(baseX)}) == nil {
		t.Error("gob takes a design")
	}
}

func TestEveryValuePrintsAndLogs(t *testing.T) {
	logged := func(v any) string {
		var b strings.Builder
		slog.New(slog.NewJSONHandler(&b, nil)).Info("", "v", v)
		_, text, _ := strings.Cut(b.String(), `"v":`)
		return text
	}
	for _, pointer := range append(everyValue(), lineDesign(baseX)) {
		value := reflect.ValueOf(pointer).Elem().Interface()
		for _, verb := range []string{"%v", "%+v", "%s"} {
			if text := fmt.Sprintf(verb, value); text != strings.TrimPrefix(fmt.Sprintf(verb, pointer), "&") || strings.Contains(text, "0x") || strings.Contains(text, "infer.") {
				t.Errorf("%T prints under %s as %s", value, verb, text)
			}
		}
		if text := logged(pointer); !strings.HasPrefix(text, "{") || strings.Contains(text, "ERROR") || len(text) > 400 && !isPlain(pointer) {
			t.Errorf("%T logs as %s", value, text)
		}
	}
	expect.Contains(t, fmt.Sprint(expect.Must(lsq.PoissonMLE([]int{3, 1, 4, 2, 0, 5, 3, 2}))), "rate 2.5 (std. error 0.559017), log-likelihood -14.6095 for 8 counts")
	expect.Contains(t, fmt.Sprint(expect.Must(lsq.NormalMLE(list(2, 4, 4, 4, 5, 5, 7, 9)))), "mean 5 (std. error 0.755929), variance 4 (unbiased 4.57143)")
	expect.Contains(t, logged(expect.Must(lsq.FitLine(baseX, baseY))), `"coef":{"intercept":1.4,"x":0.8}`, `"df":3`)
	expect.Contains(t, logged(expect.Must(lsq.FitTrend(everyStep(time.Hour), baseY))), `"slope":0.8,`, `"per":"hour"`)
	expect.Contains(t, fmt.Sprintf("%+v %#v %v", lsq.Step{Iteration: 2}, lsq.PoissonEstimate{N: 1}, lsq.Ridge(1)), "{Iteration:2 Coef:[] Loss:0}", "lsq.PoissonEstimate{N:1,", "Ridge")
}

func TestStreamsGoOnAfterARestart(t *testing.T) {
	for seed := range expect.Cases(30) {
		rng := expect.Rand(seed)
		size, width, span := pick(rng, 1, 40, 333), pick(rng, 1, 2, 20), pick(rng, 0, time.Minute, 5*time.Minute)
		windows, streams := [2]*lsq.Window{}, [2]*lsq.TrendStream{{}, {}}
		for k := range 2 {
			if windows[k] = expect.Must(lsq.NewWindow(size)); span > 0 {
				streams[k] = expect.Must(lsq.NewTrendWindow(span))
			}
		}
		for i := range 900 {
			row, y := expect.Normal(rng, width, 100, 1), rng.NormFloat64()
			when := noon.Add(time.Duration(i+pick(rng, 0, 0, 0, -20)+1e4*(rng.IntN(100)/99)) * time.Second) // some late, and some stray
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
				windows[1], streams[1] = reloaded(windows[1]), reloaded(streams[1])
			}
		}
	}
}

// These are the golden files, and each of their fields in turn takes wild values, behind a checksum that holds.
func TestSavedStreams(t *testing.T) {
	window, stream := expect.Must(lsq.NewWindow(70)), expect.Must(lsq.NewTrendWindow(70*time.Second))
	for i := range 130 {
		expect.OK(errors.Join(window.Add(list(float64(i)), float64(i*i)), stream.Add(noon.Add(time.Duration(i-i%9/8*5)*time.Second), float64(i*i))))
	}
	type saved interface {
		encoding.BinaryMarshaler
		encoding.BinaryUnmarshaler
	}
	for name, c := range map[string]struct {
		stream saved
		use    func()
	}{
		"window": {window, func() { window.Solve(); window.Add(list(1), 1) }},
		"trend":  {stream, func() { stream.Solve(); stream.Add(noon.Add(3*time.Minute), 1) }},
	} {
		data := expect.Must(c.stream.MarshalBinary())
		expect.OK(c.stream.UnmarshalBinary(expect.Golden(name+"-v2.bin", nil)))
		if !bytes.Equal(expect.Must(c.stream.MarshalBinary()), data) {
			t.Errorf("the %s that version 2 saved is not the one that these rows give", name)
		}
		for at := 5; at+12 <= len(data); at += 4 {
			for _, wild := range []string{"\x00\x00\x00\x00", "\x01\x00\x00\x00", "\x1f\x00\x00\x00", "\xff\xff\xef\x7f", "\xff\xff\xef\xff"} {
				body := slices.Clone(data[:len(data)-4])
				copy(body[at:], wild)
				if err := c.stream.UnmarshalBinary(withChecksum(body)); err != nil {
					expect.Error(t, err, lsq.ErrFormat)
					continue
				}
				for range 1 + 40*(at/40%8/7) {
					c.use()
				}
			}
		}
	}
}

func TestSavedCurves(t *testing.T) {
	x := grid(12, 1, 1)
	y := expect.Fill(12, func(i int) float64 { return 9/(1+math.Exp(3-x[i]/2)) + math.Sin(float64(i*i))/9 })
	for k, fit := range []func(x, y []float64, opts ...lsq.Option) (*nonlinear.Result, error){nonlinear.FitExponential, nonlinear.FitExponentialOffset, nonlinear.FitPower,
		nonlinear.FitLogistic, nonlinear.FitGaussian, nonlinear.FitMichaelisMenten} {
		for _, opts := range [][]lsq.Option{nil, {nonlinear.HuberLoss(0.1)}, {lsq.MaxIterations(1)}} {
			origin := 1.7e9 * float64(1-min(k, 1))
			r, _ := fit(affine(x, 1, origin), y, opts...)
			all := func(r *nonlinear.Result) []float64 {
				return slices.Concat(r.Coef(), r.StdErr(), list(r.At(origin+3), r.Origin(), r.R2(), r.AIC()), list(r.MeanInterval(origin+3, 0.9)), list(r.PredictionInterval(origin+20, 0.9)))
			}
			if loaded := reloaded(r); loaded.String() != r.String() {
				t.Errorf("%v is loaded as %v", r, loaded)
			}
			expect.AllNear(t, "a loaded curve", all(reloaded(r)), all(r), 0)
		}
	}
}

// A fuse is a context that is cancelled once it has been looked at so often.
type fuse struct {
	context.Context
	left atomic.Int64
}

func (f *fuse) Err() error {
	if f.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestContextCancelsEveryCall(t *testing.T) {
	p := newPanel(expect.Rand(1))
	positive := expect.Fill(len(p.y), func(i int) float64 { return math.Exp(p.z[i] + p.x[i]/9) })
	d, sums := p.design().Intercept().Spline("s", p.w, 2), accumulate(p.design(), p.y)
	fit, before := expect.Must(lsq.Fit(d, p.y)), sums.String()
	var burning *fuse
	watched := func(v float64) float64 {
		if burning.left.Load() < 0 {
			t.Error("the caller's code runs after the cancellation")
		}
		return v
	}
	for name, call := range map[string]func(ctx lsq.Option) error{
		"Fit": func(ctx lsq.Option) error { return expect.Err(lsq.Fit(d, p.y, ctx, lsq.Clusters(p.user))) },
		"a Func": func(ctx lsq.Option) error {
			return expect.Err(lsq.Fit(p.design().Func("f", p.w, watched).Absorb("user", p.user), p.y, ctx))
		},
		"FitLine":   func(ctx lsq.Option) error { return expect.Err(lsq.FitLine(p.x, p.y, ctx)) },
		"Diagnose":  func(ctx lsq.Option) error { return expect.Err(fit.Diagnose(d, p.y, ctx)) },
		"Residuals": func(ctx lsq.Option) error { return expect.Err(fit.Residuals(d, p.y, ctx)) },
		"intervals": func(ctx lsq.Option) error { _, _, err := fit.PredictionIntervals(d, 0.9, ctx); return err },
		"Solve":     func(ctx lsq.Option) error { return expect.Err(sums.Solve(ctx)) },
		"AddDesign": func(ctx lsq.Option) error {
			n := shipped(sums)
			err := n.AddDesign(p.design(), p.y, ctx)
			if err != nil && n.String() != before {
				t.Error("a cancelled batch changed the sums")
			}
			return err
		},
		"FitGamma": func(ctx lsq.Option) error { return expect.Err(glm.FitGamma(d, positive, ctx)) },
		"FitHuber": func(ctx lsq.Option) error { return expect.Err(robust.FitHuber(d, p.y, ctx)) },
		"FitLAD": func(ctx lsq.Option) error {
			return expect.Err(robust.FitLAD(lineDesign(grid(9000, 0, 1)), expect.Normal(expect.Rand(1), 9000, 0, 1), ctx))
		},
		"mle.Fit": func(ctx lsq.Option) error { return expect.Err(mle.Fit(mle.Weibull, positive, ctx, mle.Profile(0.9))) },
		"Maximize": func(ctx lsq.Option) error {
			return expect.Err(mle.Maximize(func(x float64, b []float64) float64 { return watched(-math.Cosh(x - b[0])) }, p.z, list(1), ctx))
		},
		"a curve": func(ctx lsq.Option) error { return expect.Err(nonlinear.FitExponential(p.z, positive, ctx)) },
		"a model": func(ctx lsq.Option) error {
			r, err := nonlinear.Fit(func(x float64, b []float64) float64 { return watched(growth(x, b)) }, p.z, positive, list(1, 0.1), ctx)
			if r != nil && err != nil && r.Stop() != nonlinear.Cancelled {
				t.Errorf("the fit says that it %v", r.Stop())
			}
			return err
		},
	} {
		burning = &fuse{Context: context.Background()}
		for range 2 { // the first may also work out a fit's errors
			burning.left.Store(math.MaxInt64)
			expect.OK(call(lsq.Context(burning)))
		}
		looks := math.MaxInt64 - burning.left.Load()
		for k := range int64(9) {
			burning.left.Store(k * (looks - 1) / 8)
			if err := call(lsq.Context(burning)); !errors.Is(err, context.Canceled) || looks < 3 {
				t.Errorf("%s, cancelled at %d eighths of %d looks, gives %v", name, k, looks, err)
			}
		}
	}
	var none context.Context
	expect.Error(t, expect.Err(lsq.Fit(d, p.y, lsq.Context(none))), lsq.ErrDomain, "nil")
}

// A caller that keeps accumulators by value puts one back only if the call worked.
func TestAFailedCallSparesTheStoredCopy(t *testing.T) {
	stopped, stop := context.WithCancel(context.Background())
	stop()
	for _, labelled := range []bool{false, true} {
		design := func(x []float64, g []string) *lsq.Design {
			if labelled {
				return lineDesign(x).Factor("g", g)
			}
			return lineDesign(x)
		}
		const n = 300
		var stored lsq.NormalEquations
		rng, strange := expect.Rand(1), accumulate(lsq.NewDesign().Column("other", baseX), baseY)
		x, y, g := expect.Normal(rng, n, 0, 1), expect.Normal(rng, n, 0, 1), expect.Fill(n, func(i int) string { return pick(rng, "a", "b", "c") })
		for i := 0; i < n; {
			end := min(n, i+pick(rng, 1, 1, 1, 5))
			d := design(x[i:end], g[i:end])
			expect.OK(stored.AddDesign(d, y[i:end]))
			for k, fail := range []func(*lsq.NormalEquations) error{
				func(c *lsq.NormalEquations) error { return c.AddDesign(d, same(end-i, nan)) },
				func(c *lsq.NormalEquations) error { return c.AddDesign(design(x[:7], g[:7]), same(7, nan)) },
				func(c *lsq.NormalEquations) error { return c.AddDesign(d, y[i:end], lsq.Context(stopped)) },
				func(c *lsq.NormalEquations) error { return c.Add(list(1, nan), 1) },
				func(c *lsq.NormalEquations) error { return c.Merge(strange) },
			} {
				if taken := stored; fail(&taken) == nil || expect.Err(stored.MarshalBinary()) != nil {
					t.Fatalf("call %d after row %d worked, or spoiled the stored copy", k, i)
				}
			}
			i = end
		}
		expect.AllNear(t, "the fit", expect.Must(stored.Solve()).Coef(), expect.Must(lsq.Fit(design(x, g), y)).Coef(), 1e-15)
	}
}

func TestRareValuesSave(t *testing.T) {
	d := lineDesign(baseX).Factor("g", slices.Repeat([]string{"a"}, len(baseX))).Interaction("x", "g")
	expect.AllNear(t, "an interaction with one level", reloaded(expect.Must(accumulate(d, baseY).Solve())).Coef(), expect.Must(lsq.FitLine(baseX, baseY)).Coef(), 1e-15)

	slow := expect.Must(lsq.FitTrend([]time.Time{noon, noon.AddDate(1, 0, 0)}, list(0, 1)))
	if far := expect.Must(slow.RisesTo(1e4, noon, 0.95)); !far.When.IsZero() || expect.Err(json.Marshal(far)) != nil {
		t.Errorf("in 10,000 years: %v", far)
	}
}

func TestACallbackStopsTheModel(t *testing.T) {
	stop, stopped := errors.New("enough"), false
	model := func(x float64, b []float64) float64 {
		if stopped {
			t.Fatal("the model runs after the callback's error")
		}
		return growth(x, b)
	}
	gradient := nonlinear.Gradient(func(x float64, b, g []float64) { g[0], g[1] = model(x, b)/b[0], x*model(x, b) })
	r, err := nonlinear.Fit(model, baseX, baseY, list(1, 0.1), gradient, nonlinear.HuberLoss(1), lsq.Callback(func(lsq.Step) error { stopped = true; return stop }))
	expect.Error(t, err, stop)
	expect.Near(t, "RSS", r.RSS(), sum(5, func(i int) float64 { return math.Pow(baseY[i-1]-growth(baseX[i-1], r.Coef()), 2) }), 1e-14)
}
