package lsq_test

// A predictor must give what a pass over a design gives, and other tests hold that against independent references.

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/lasso"
	"github.com/lsq/lsq/robust"
)

// everyFormula returns formulas that between them reach each way of making a working row.
func everyFormula() map[string]*lsq.Formula[sale] {
	line := func() *lsq.Formula[sale] { return newFormula().Intercept().Column("x", sale.X) }
	parabola := func() *lsq.Formula[sale] { return newFormula().Column("t", sale.When).Power("t", sale.When, 2) }
	tiny := func(s sale) float64 { return s.x * 1e-140 }
	ofTown := func(s sale) float64 { return 1.7e9 + math.Sqrt(float64(len(s.town)+strings.Count(s.town, "1"))) }
	byTown := parabola().Intercept().Factor("town", sale.Town)
	byUser := func() *lsq.Formula[sale] { return newFormula().Absorb("user", sale.User).Column("x", sale.X) }
	return map[string]*lsq.Formula[sale]{
		"constant":        newFormula().Power("x", sale.X, 0),
		"factors":         line().Factor("town", sale.Town).Factor("shop", sale.Shop).Reference("shop", "shop 3"),
		"no constant":     newFormula().Column("x", sale.X).Power("x", sale.X, 3),
		"whole factor":    newFormula().Factor("shop", sale.Shop).Column("x", sale.X).Interaction("shop", "x"),
		"own ones":        parabola().Column("one", sale.One).Factor("shop", sale.Shop),
		"far origin":      byTown.Interaction("t", "town").Interaction("t^2", "town"),
		"tiny units":      newFormula().Intercept().Column("x", tiny).Power("x", tiny, 2).Func("ln x", sale.X, math.Log),
		"two numbers":     line().Column("t", sale.When).Interaction("x", "t"),
		"two factors":     line().Factor("town", sale.Town).Factor("shop", sale.Shop).Interaction("town", "shop"),
		"bases":           line().Spline("t", sale.When, 4).Harmonics("cycle", sale.When, 7, 2).Interaction("t", "x"),
		"table":           line().Rows(sale.Features),
		"bare table":      newFormula().Rows(sale.Features),
		"dependent":       line().Factor("town", sale.Town).Factor("user", sale.User),
		"absorbed":        parabola().Absorb("user", sale.User).Factor("shop", sale.Shop).Column("x", sale.X),
		"absorbed, nests": byUser().Factor("town", sale.Town),
		"absorbed power":  byUser().Column("v", ofTown).Power("v", ofTown, 2),
	}
}

// newRows returns some of the fitted rows, and others that are far from them, or wrong in some way.
func newRows() []sale {
	rows := newSales()[:6]
	for _, change := range []func(*sale){
		func(s *sale) { s.x, s.when = 35, 1.7e9-500 },
		func(s *sale) { s.one = 3 },
		func(s *sale) { s.town = "town 2" },
		func(s *sale) { s.x, s.when = math.NaN(), math.NaN() },
		func(s *sale) { s.x, s.when = math.Inf(1), math.Inf(-1) },
		func(s *sale) { s.x, s.when = 1e308, 1e308 },
		func(s *sale) { s.town, s.shop, s.user = "", "", "" },
		func(s *sale) { s.town, s.shop, s.user = "new", "new", "new" },
		func(s *sale) { s.x, s.town = math.NaN(), "new" },
		func(s *sale) { s.features = []float64{1} },
	} {
		s := rows[1]
		change(&s)
		rows = append(rows, s)
	}
	return rows
}

// A batch is a fit with its own methods for designs. The last is nil if it has no prediction intervals.
type batch struct {
	fit                 lsq.Regression
	predict             func(*lsq.Design) ([]float64, error)
	means, observations func(*lsq.Design, float64) (lo, hi []float64, err error)
	newRow              []lsq.Option
}

func linearBatch(fit *lsq.Result, newRow ...lsq.Option) batch {
	observations := func(d *lsq.Design, level float64) (lo, hi []float64, err error) {
		return fit.PredictionIntervals(d, level, newRow...)
	}
	return batch{fit, fit.Predict, fit.MeanIntervals, observations, newRow}
}

func glmBatch(fit *glm.Result, opts ...lsq.Option) batch {
	return batch{
		fit:     fit,
		predict: func(d *lsq.Design) ([]float64, error) { return fit.Predict(d, opts...) },
		means: func(d *lsq.Design, level float64) (lo, hi []float64, err error) {
			return fit.MeanIntervals(d, level, opts...)
		},
	}
}

// everyFit returns each kind of fit that takes the formula.
func everyFit(f *lsq.Formula[sale]) map[string]batch {
	sales := newSales()
	d, x, y := f.Design(sales), lsq.Values(sales, sale.X), lsq.Values(sales, sale.Y)
	counts := lsq.Values(sales, func(s sale) float64 { return math.Round(math.Exp(s.y/2 - 11)) })
	outcomes := lsq.Values(sales, func(s sale) float64 { return math.Mod(math.Round(s.y*100), 2) })
	clusters := expect.Fill(len(sales), func(i int) string { return fmt.Sprint(i * i % 23) })
	_, width := d.Dims()
	drop := lsq.DropDependent()

	fits := map[string]batch{}
	for name, option := range map[string]lsq.Option{
		"skipping": lsq.SkipMissing(),
		"ridge":    lsq.Ridge(2),
		"bounds":   lsq.Bounds(nil, slices.Repeat([]float64{0.5}, width)),
		"clusters": lsq.Clusters(clusters),
		"unequal":  lsq.UnequalSpread(),
	} {
		if fit, err := lsq.Fit(d, y, option); err == nil {
			fits[name] = linearBatch(fit)
			fits[name+", loaded"] = linearBatch(fixture.Reloaded(fit))
		}
	}
	fits["weights"] = linearBatch(expect.Must(lsq.Fit(d, y, drop, lsq.Weights(x))), lsq.Weights([]float64{3}))
	fits["sigmas"] = linearBatch(expect.Must(lsq.Fit(d, y, drop, lsq.Sigmas(x))), lsq.Sigmas([]float64{3}))

	var stream lsq.NormalEquations
	for _, part := range [][2]int{{0, 300}, {300, 301}, {301, len(sales)}} {
		if stream.AddDesign(f.Design(sales[part[0]:part[1]]), y[part[0]:part[1]]) != nil {
			return fits // only Fit takes an absorbed factor
		}
	}
	fits["stream"] = linearBatch(expect.Must(stream.Solve(drop)))
	if fit, err := glm.FitNegativeBinomial(d, counts, drop, glm.Exposure(x)); err == nil {
		fits["rate"] = glmBatch(fixture.Reloaded(fit), glm.Exposure([]float64{1}))
	}
	if fit, err := glm.FitLogistic(d, outcomes, drop, lsq.SkipMissing(), lsq.Clusters(clusters)); err == nil {
		fits["logistic"] = glmBatch(fit)
	}
	for name, fit := range map[string]*robust.Result{
		"Huber":    expect.Must(robust.FitHuber(d, y, drop)),
		"quantile": fixture.Reloaded(expect.Must(robust.FitQuantile(d, y, 0.7, drop))),
	} {
		fits[name] = batch{fit: fit, predict: fit.Predict, means: fit.MeanIntervals}
	}
	return fits
}

// agree requires a predictor's values and error to be those of a pass. An end of an interval is a difference, so the
// tolerance is a few roundings of the larger end.
func agree(t *testing.T, what string, got []float64, err error, want []float64, wantErr error) {
	t.Helper()
	for _, kind := range []error{nil, lsq.ErrShape, lsq.ErrDomain, lsq.ErrNotFinite, lsq.ErrSingular} {
		if errors.Is(err, kind) != errors.Is(wantErr, kind) {
			t.Errorf("%s: got the error %v, want %v", what, err, wantErr)
			return
		}
	}
	if err != nil {
		want = infer.NaNs(len(got))
	}
	expect.Within(t, what, got, want, float64(len(got)*len(got))*0x1p-52)
}

// compareRow requires all the answers of a predictor for one row to be those of the fit.
func compareRow[T any](t *testing.T, what string, f *lsq.Formula[T], p *lsq.Predictor[T], b batch, row T) {
	t.Helper()
	d := f.Design([]T{row})
	y, err := p.At(row)
	want, wantErr := b.predict(d)
	agree(t, what+": At", []float64{y}, err, want, wantErr)
	for _, level := range []float64{0.9, 1} {
		lo, hi, err := p.MeanInterval(row, level)
		los, his, wantErr := b.means(d, level)
		agree(t, what+": MeanInterval", []float64{lo, hi}, err, append(los, his...), wantErr)

		lo, hi, err = p.PredictionInterval(row, level, b.newRow...)
		if b.observations != nil {
			los, his, wantErr = b.observations(d, level)
			agree(t, what+": PredictionInterval", []float64{lo, hi}, err, append(los, his...), wantErr)
		} else if !errors.Is(wantErr, lsq.ErrShape) {
			expect.Error(t, err, lsq.ErrDomain, "no prediction interval")
		}
	}
}

// leastAllocations returns the fewest allocations in some calls of f, as a pool may lose its memory at any time.
func leastAllocations(f func()) float64 {
	least := math.Inf(1)
	for try := 0; try < 100 && least > 0; try++ {
		least = min(least, testing.AllocsPerRun(1, f))
	}
	return least
}

func TestAPredictorGivesWhatAPassGivesWithoutAllocating(t *testing.T) {
	rows := newRows()
	level := 0.5
	formulas := map[string]int{} // by kind of fit
	for name, f := range everyFormula() {
		if testing.Short() && name != "far origin" && name != "absorbed power" { // the fits are slow without FMA
			continue
		}
		for kind, b := range everyFit(f) {
			formulas[kind]++
			p := expect.Must(f.Predictor(b.fit))
			for i, row := range rows {
				what := fmt.Sprintf("%s, %s, row %d", name, kind, i)
				compareRow(t, what, f, p, b, row)
				if _, _, err := p.MeanInterval(row, level); err != nil || row.x > 1e300 {
					continue
				}
				allocations := leastAllocations(func() {
					if i == 0 {
						level += 1e-6 // which no cache has seen
					}
					p.At(row)
					p.MeanInterval(row, level)
					if b.observations != nil {
						p.PredictionInterval(row, level, b.newRow...)
					}
				})
				if allocations > 0 {
					t.Errorf("%s: %v allocations", what, allocations)
				}
			}
		}
	}
	for _, kind := range []string{"ridge", "bounds", "clusters", "stream", "rate", "logistic"} {
		if formulas[kind] < 10 && !testing.Short() {
			t.Errorf("only %d formulas had a fit of the kind %q", formulas[kind], kind)
		}
	}
}

func TestAWidePredictorDoesNotAllocate(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	sales := expect.Fill(2000, func(i int) sale {
		features := expect.Fill(100, func(int) float64 { return 5 + random.NormFloat64() })
		return sale{features: features, shop: fmt.Sprint(i % 200), y: random.NormFloat64()}
	})
	f := newFormula().Intercept().Rows(sale.Features).Factor("shop", sale.Shop)
	fit := expect.Must(lsq.Fit(f.Design(sales), lsq.Values(sales, sale.Y)))
	p := expect.Must(f.Predictor(fit))
	for _, row := range sales[:3] {
		compareRow(t, "wide", f, p, linearBatch(fit), row)
		if n := leastAllocations(func() { p.PredictionInterval(row, 0.95) }); n > 0 {
			t.Errorf("%v allocations", n)
		}
	}
}

func TestAPredictorTakesFitsOfEarlierVersions(t *testing.T) {
	type point struct {
		a float64
		g string
	}
	a := func(p point) float64 { return p.a }
	f := lsq.NewFormula[point]().Intercept().Column("a", a).Power("a", a, 2).
		Factor("g", func(p point) string { return p.g }).Interaction("a", "g").Column("again", a)
	data := expect.JSON[fixture.LinearReference]("internal/infer/testdata/linear.json").Data
	for _, name := range []string{"results-v1.json", "results-v2.json"} {
		var saved struct{ Result *lsq.Result }
		expect.OK(json.Unmarshal(expect.Must(os.ReadFile("internal/wire/testdata/"+name)), &saved))
		p := expect.Must(f.Predictor(saved.Result))
		for i := range data.A {
			expect.Must(p.At(point{data.A[i], data.G[i]}))
			compareRow(t, name, f, p, linearBatch(saved.Result), point{data.A[i], data.G[i]})
		}
	}
}

func TestAPredictorTakesAStreamOfBareRows(t *testing.T) {
	var stream lsq.NormalEquations
	for _, s := range newSales() {
		expect.OK(stream.Add([]float64{1, s.x, s.when}, s.y))
	}
	fit := expect.Must(stream.Solve())
	for _, f := range []*lsq.Formula[sale]{
		newFormula().Intercept().Column("x", sale.X).Column("when", sale.When),
		newFormula().Rows(func(s sale) []float64 { return []float64{s.one, s.x, s.when} }),
	} {
		for _, row := range newRows() {
			compareRow(t, "bare rows", f, expect.Must(f.Predictor(fit)), linearBatch(fit), row)
		}
	}
}

func TestAPredictorRefusesAnotherFit(t *testing.T) {
	sales := newSales()
	f := newFormula().Intercept().Func("f", sale.X, math.Log).Column("t", sale.When).Power("t", sale.When, 2)
	fit := expect.Must(lsq.Fit(f.Design(sales), lsq.Values(sales, sale.Y)))
	for _, empty := range []lsq.Regression{
		nil, (*lsq.Result)(nil), new(lsq.Result), (*glm.Result)(nil), new(glm.Result), (*robust.Result)(nil),
		(*lsq.Line)(nil), new(lsq.Line), (*lsq.Polynomial)(nil),
		(*lsq.Exponential)(nil), (*lsq.Power)(nil), (*lsq.Trend)(nil),
	} {
		expect.Error(t, expect.Err(f.Predictor(empty)), lsq.ErrShape, "empty")
	}
	for _, empty := range []*lsq.Predictor[sale]{nil, {}} {
		expect.Error(t, expect.Err(empty.At(sales[0])), lsq.ErrShape, "empty")
	}
	expect.Error(t, expect.Err(f.Clone().Column("z", sale.X).Predictor(fit)), lsq.ErrShape, `"z"`)
	reordered := newFormula().Power("t", sale.When, 2).Intercept().Column("t", sale.When)
	expect.Error(t, expect.Err(reordered.Predictor(fit)), lsq.ErrShape, `"f"`)
	expect.Error(t, expect.Err(reordered.Clone().Func("f", sale.X, math.Sqrt).Predictor(fit)), lsq.ErrShape, "Func")
	reordered.Func("f", sale.X, math.Log)
	compareRow(t, "reordered", f, expect.Must(reordered.Predictor(fit)), linearBatch(fit), sales[0])

	unpaired := newFormula().Intercept().Func("f", sale.X, math.Log).Column("t", sale.When).Power("t", sale.X, 2)
	expect.Error(t, expect.Err(expect.Must(unpaired.Predictor(fit)).At(sales[0])), lsq.ErrShape, "same x")
}

func TestAPredictorOfACurveIsRightOrRefuses(t *testing.T) {
	x, y := []float64{1, 2, 3, 5}, []float64{2, 3, 7, 9}
	itself := func(x float64) float64 { return x }
	formula := func(name string) *lsq.Formula[float64] {
		return lsq.NewFormula[float64]().Intercept().Column(name, itself)
	}
	line := expect.Must(lsq.FitLine(x, y))
	expect.Near(t, "line", expect.Must(expect.Must(formula("x").Predictor(line)).At(4)), line.At(4), 1e-15)

	times := expect.Fill(len(x), func(i int) time.Time { return time.Unix(int64(x[i]), 0) })
	for _, fit := range []*lsq.Result{
		&expect.Must(lsq.FitExponential(x, y)).Result,
		&expect.Must(lsq.FitPower(x, y)).Result,
		&expect.Must(lsq.FitTrend(times, y)).Result,
	} {
		expect.Error(t, expect.Err(formula(fit.Names()[1]).Predictor(fit)), lsq.ErrDomain, "own At")
	}
}

func TestGoroutinesShareAPredictorWhileItsFormulaGrows(t *testing.T) {
	sales := newSales()
	f := everyFormula()["factors"]
	fit := expect.Must(lsq.Fit(f.Design(sales), lsq.Values(sales, sale.Y), lsq.UnequalSpread()))
	p, same := expect.Must(f.Predictor(fit)), f.Clone()
	var group sync.WaitGroup
	for part := range slices.Chunk(sales, 100) {
		group.Add(1)
		go func() {
			defer group.Done()
			for _, row := range part {
				compareRow(t, "shared", same, p, linearBatch(fit), row)
			}
		}()
	}
	f.Column("more", sale.When).Levels("town", "other")
	group.Wait()
}

func TestAKindOfFitMayHaveOnlyCoefficients(t *testing.T) {
	sales := newSales()
	f := everyFormula()["whole factor"]
	d := f.Design(sales)
	fit := expect.Must(lasso.Fit(d, lsq.Values(sales, sale.Y), lasso.Mix(0)))
	p := expect.Must(f.Predictor(fit))
	slope := fit.Coef()[slices.Index(fit.Names(), "x")]
	expect.Near(t, "a new label", expect.Must(p.At(sale{x: 2, shop: "new"})), 2*slope, 1e-15)
	expect.Error(t, expect.Err(p.At(sale{x: 2})), lsq.ErrNotFinite)
	_, _, err := p.MeanInterval(sales[0], 0.95)
	expect.Error(t, err, lsq.ErrDomain, "no standard errors")
}

func ExampleFormula() {
	type parcel struct {
		weight, cost float64
		service      string
	}
	parcels := []parcel{{1, 5, "post"}, {3, 9, "post"}, {2, 11, "courier"}, {5, 17, "courier"}}
	cost := lsq.NewFormula[parcel]().Intercept().
		Column("weight", func(p parcel) float64 { return p.weight }).
		Factor("service", func(p parcel) string { return p.service })

	fit, err := lsq.Fit(cost.Design(parcels), lsq.Values(parcels, func(p parcel) float64 { return p.cost }))
	if err != nil {
		panic(err)
	}
	predictor, err := cost.Predictor(fit)
	if err != nil {
		panic(err)
	}
	fmt.Println(predictor.At(parcel{weight: 4, service: "post"}))
	// Output: 11 <nil>
}
