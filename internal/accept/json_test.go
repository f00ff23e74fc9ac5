package accept

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/nonlinear"
)

func reloaded[T any](v *T) (loaded *T) {
	expect.OK(json.Unmarshal(expect.Must(json.Marshal(v)), &loaded))
	return loaded
}

func TestResultsRoundTrip(t *testing.T) {
	v := expect.JSON[linearReference]("testdata/linear.json").Data
	sigmas := []lsq.Option{lsq.Sigmas(v.W)}
	for formula, d := range v.designs() {
		r := expect.Must(lsq.Fit(d, v.Y, sigmas[0], lsq.DropDependent()))
		got := everything(reloaded(r), d, v.Y, sigmas, sigmas)
		for name, want := range everything(r, d, v.Y, sigmas, sigmas) {
			expect.AllNear(t, formula+": "+name, got[name], want, 0)
		}
	}
	flat := reloaded(expect.Must(lsq.FitLine(list(0, 1), list(.1, .1))))
	expect.AllNear(t, "undefined statistics", list(flat.R2(), flat.StdErr()[0], flat.At(9)), list(nan, nan, .1), 0)

	labels := lsq.NewDesign().Factor("<g>", []string{"\xff\xfe", "", "\xff\xfe"}).Levels("<g>", "", "\xff\xfe")
	expect.AllNear(t, "labels that are not UTF-8", expect.Must(reloaded(expect.Must(lsq.Fit(labels, list(1, 5, 3)))).Predict(labels)), list(2, 5, 2), 0)
}

type savedFits struct {
	Line        lsq.Line
	Polynomial  *lsq.Polynomial
	Exponential *lsq.Exponential
	Power       *lsq.Power
	Result      *lsq.Result
	Trend       *lsq.Trend
	Unset       lsq.Result
}

func TestGoldenResults(t *testing.T) {
	v := expect.JSON[linearReference]("testdata/linear.json").Data
	d := lsq.NewDesign().Intercept().Column("a", v.A).Power("a", v.A, 2).Factor("g", v.G).Interaction("a", "g").Column("again", v.A)
	years := affine(baseX, 1, 2020)
	fresh := savedFits{
		Line:        *expect.Must(lsq.FitLine(affine(baseX, 1, 1.7e9), baseY)),
		Polynomial:  expect.Must(lsq.FitPolynomial(years, baseY, 3)),
		Exponential: expect.Must(lsq.FitExponential(years, baseY)),
		Power:       expect.Must(lsq.FitPower(years, baseY, lsq.ThroughOrigin())),
		Trend:       expect.Must(lsq.FitTrend(everyStep(time.Nanosecond), baseY)),
		Result:      expect.Must(lsq.Fit(d, v.Y, lsq.Weights(v.W), lsq.DropDependent())),
	}
	ask := func(s *savedFits) []float64 {
		return slices.Concat(list(s.Line.MeanInterval(1.7e9, 0.9)), list(s.Polynomial.PredictionInterval(2030, 0.9)),
			list(s.Exponential.MeanInterval(2030, 0.9)), list(s.Trend.MeanInterval(noon, 0.9)), list(s.Power.At(3), s.Result.AIC()), joinedOrPanic(s.Result.MeanIntervals(d, 0.9)))
	}
	expect.AllNear(t, "saved now", ask(reloaded(&fresh)), ask(&fresh), 0)
	for _, name := range []string{"results-v1.json", "results-v2.json"} {
		var old savedFits
		expect.OK(json.Unmarshal(expect.Golden(name, expect.Must(json.MarshalIndent(fresh, "", " "))), &old))
		expect.AllNear(t, name, ask(reloaded(&old)), ask(&fresh), 1e-13) // the last bits of tails differ between builds
	}
}

func TestDamagedJSON(t *testing.T) {
	l := expect.Must(lsq.FitLine(baseX, baseY))
	data, want := expect.Must(json.Marshal(l)), l.Result.String()
	for i := range data {
		damaged := slices.Clone(data)
		damaged[i] ^= 4
		// The last letter of base64 has spare bits, so one change may be harmless.
		if err := l.UnmarshalJSON(damaged); err != nil || i < len(data)-5 {
			expect.Error(t, err, lsq.ErrFormat)
		}
		expect.Error(t, l.UnmarshalJSON(data[:i]), lsq.ErrFormat)
	}
	if l.Result.String() != want {
		t.Error("damaged data changed the line")
	}
	expect.Error(t, json.Unmarshal([]byte(`{}`), l), lsq.ErrFormat)
	expect.Error(t, json.Unmarshal(bytes.Replace(data, []byte(`"version":3`), []byte(`"version":4`), 1), l), lsq.ErrFormat, "version 4", "upgrade")
	expect.Error(t, json.Unmarshal(data, new(lsq.Power)), lsq.ErrFormat, `"line"`)
}

func TestNothingSavesSilentlyAsEmpty(t *testing.T) {
	type checkpoint struct{ Sums lsq.NormalEquations }
	var loaded checkpoint
	expect.OK(json.Unmarshal(expect.Must(json.Marshal(checkpoint{*accumulate(lineDesign(baseX), baseY)})), &loaded))
	expect.AllNear(t, "coefficient", expect.Must(loaded.Sums.Solve()).Coef(), list(1.4, 0.8), 0)
	for _, v := range []json.Marshaler{lsq.Design{}, lineDesign(baseX), expect.Must(nonlinear.Fit(line, baseX, baseY, list(1, 1)))} {
		expect.Error(t, expect.Err(json.Marshal(v)), lsq.ErrFormat, "cannot be saved")
	}
}
