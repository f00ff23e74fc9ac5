package lsqbeam

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"
	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/robust"
)

func TestMain(m *testing.M) { ptest.Main(m) }

func init() {
	register.Function2x0(generate)
	register.Function2x0(keep)
	register.Function1x0(keepWhole)
	register.Function2x0(pack)
	register.Function2x0(packOwnModel)
	register.Function2x0(packDesign)
	register.Function2x0(unpack)
	register.Function2x0(packAlone)
	register.Function2x0(unpackAlone)
	register.Emitter2[int, Row]()
	register.Emitter2[int, parcel]()
	register.Emitter2[int, *lsq.Line]()
	register.Iter1[parcel]()
	register.Iter1[*lsq.Line]()
}

// arrived holds what the pipelines give, as Prism runs them in this process.
var arrived sync.Map

func keep(key int, o Outcome) { arrived.Store(key, o) }
func keepWhole(o Outcome)     { arrived.Store("whole", o) }

// So many keys overflow the table in which a worker combines, and so force merges.
const keys, rounds = 20_000, 9

var model = Model{Intercept: true, Columns: []string{"time", "size"}, Factors: []string{"host"}, Weighted: true}

// rowOf gives each key's early rows other levels than its late ones. Keys 0 to 2 cannot be fitted.
func rowOf(key, round int) Row {
	rng := rand.New(rand.NewPCG(uint64(key), uint64(round)))
	hosts := []string{"c", "b", "a"}
	r := Row{
		Y:      rng.NormFloat64(),
		X:      []float64{1.7e9 + 60*rng.Float64(), rng.NormFloat64()},
		Labels: []string{hosts[round/3]},
		Weight: 1 + rng.Float64(),
	}
	switch {
	case key == 0:
		r.X[1] = 4
	case key == 1 && round == 5:
		r.Y = math.NaN()
	case key == 2 && round == 7:
		r.Labels = nil
	}
	return r
}

// generate emits the rows of every key from first on, a round at a time.
func generate(first int, emit func(int, Row)) {
	for round := range rounds {
		for key := first; key < keys; key++ {
			emit(key, rowOf(key, round))
		}
	}
}

// agrees requires the outcome that arrived under a name to match lsq.Fit
// on the rows of the keys from … to−1, to within a unit in the last place.
func agrees(t *testing.T, name any, from, to int) {
	t.Helper()
	var times, sizes, y, w []float64
	var hosts []string
	for i := from * rounds; i < to*rounds; i++ {
		r := rowOf(i/rounds, i%rounds)
		times = append(times, r.X[0])
		sizes = append(sizes, r.X[1])
		hosts = append(hosts, r.Labels[0])
		y = append(y, r.Y)
		w = append(w, r.Weight)
	}
	d := lsq.NewDesign().Intercept().Column("time", times).Column("size", sizes).Factor("host", hosts)
	want := must(lsq.Fit(d, y, lsq.Weights(w)))

	value, _ := arrived.Load(name)
	o, _ := value.(Outcome)
	if o.Err() != nil || o.Result == nil {
		t.Fatalf("%v gives no fit: %v", name, o.Err())
	}
	got := o.Result
	near := func(a, b float64) bool { return a == b || math.Nextafter(a, b) == b }
	same := slices.Equal(got.Names(), want.Names()) &&
		slices.EqualFunc(got.Coef(), want.Coef(), near) &&
		slices.EqualFunc(got.StdErr(), want.StdErr(), near)
	if !same {
		t.Fatalf("%v gives\n%v\nwant\n%v", name, got, want)
	}
}

func TestFitPerKeyMerges(t *testing.T) {
	p, s := beam.NewPipelineWithRoot()
	beam.ParDo0(s, keep, FitPerKey(s, model, beam.ParDo(s, generate, beam.Create(s, 0))))
	var count int64
	for _, counter := range ptest.RunAndValidate(t, p).Metrics().AllMetrics().Counters() {
		if counter.Name() == "merges" {
			count += counter.Result()
		}
	}
	t.Log(count, "merges")
	if count < keys {
		t.Errorf("%d keys had only %d merges", keys, count)
	}
	for key, want := range []error{lsq.ErrSingular, lsq.ErrNotFinite, lsq.ErrShape} {
		value, _ := arrived.Load(key)
		o := value.(Outcome)
		if !errors.Is(o.Err(), want) || errors.Is(o.Err(), lsq.ErrDomain) || o.Result != nil {
			t.Errorf("key %d gives %v, want %v", key, o, want)
		}
	}
	for key := 3; key < keys; key++ {
		agrees(t, key, key, key+1)
	}
}

func TestFitOfAWholeCollection(t *testing.T) {
	p, s := beam.NewPipelineWithRoot()
	rows := beam.Reshuffle(s, beam.DropKey(s, beam.ParDo(s, generate, beam.Create(s, keys-2000))))
	beam.ParDo0(s, keepWhole, beam.Reshuffle(s, Fit(s, model, rows)))
	ptest.RunAndValidate(t, p)
	agrees(t, "whole", keys-2000, keys)
}

// A parcel is a caller's struct, with results in every kind of place.
type parcel struct {
	Name      string
	Fit, None *lsq.Result
	Line      lsq.Line
	Trends    []*lsq.Trend
	ByName    map[string]glm.Result
	Robust    *robust.Result
	Curve     *nonlinear.Result
	Gamma     *mle.Distribution
	Inner     struct{ Estimates lsq.Estimates }
	Window    *lsq.Window
	Test      lsq.Test
	Design    *lsq.Design
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var x, y = []float64{1, 2, 3, 4, 5}, []float64{1, 3, 2, 5, 4}

func newParcel() parcel {
	d := lsq.NewDesign().Intercept().Column("x", x)
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	p := parcel{
		Name:   "all",
		Fit:    must(lsq.Fit(d, y)),
		Line:   *must(lsq.FitLine(x, y)),
		Trends: []*lsq.Trend{must(lsq.FitTrend([]time.Time{noon, noon.Add(time.Hour)}, y[:2]))},
		ByName: map[string]glm.Result{"counts": *must(glm.FitPoisson(d, y))},
		Robust: must(robust.FitHuber(d, y)),
		Curve:  must(nonlinear.FitPower(x, y)),
		Gamma:  must(mle.Fit(mle.Gamma, y)),
		Window: must(lsq.NewWindow(7)),
	}
	p.Inner.Estimates = p.Gamma.Estimates
	p.Test = p.Fit.FTest()
	return p
}

func pack(key int, emit func(int, parcel))         { emit(key, newParcel()) }
func packAlone(key int, emit func(int, *lsq.Line)) { emit(key, must(lsq.FitLine(x, y))) }

func packOwnModel(key int, emit func(int, parcel)) {
	proportional := func(x float64, b []float64) float64 { return b[0] * x }
	emit(key, parcel{Curve: must(nonlinear.Fit(proportional, x, y, []float64{1}))})
}

func packDesign(key int, emit func(int, parcel)) {
	emit(key, parcel{Design: lsq.NewDesign().Column("x", x)})
}

func unpack(_ int, next func(*parcel) bool) {
	for p := (parcel{}); next(&p); {
		arrived.Store("parcel", fmt.Sprint(p))
	}
}

func unpackAlone(_ int, next func(**lsq.Line) bool) {
	for l := (*lsq.Line)(nil); next(&l); {
		arrived.Store("line", l.String())
	}
}

func TestResultsSurviveAShuffle(t *testing.T) {
	p, s := beam.NewPipelineWithRoot()
	beam.ParDo0(s, unpack, beam.GroupByKey(s, beam.ParDo(s, pack, beam.Create(s, 1))))
	beam.ParDo0(s, unpackAlone, beam.GroupByKey(s, beam.ParDo(s, packAlone, beam.Create(s, 1))))
	ptest.RunAndValidate(t, p)
	for name, want := range map[string]string{"parcel": fmt.Sprint(newParcel()), "line": "y = 0.6 + 0.8·x"} {
		if got, _ := arrived.Load(name); got != want {
			t.Errorf("the %s arrives as %v, want %v", name, got, want)
		}
	}
}

func TestWhatCannotBeSavedFailsTheJob(t *testing.T) {
	for _, packer := range []func(int, func(int, parcel)){packOwnModel, packDesign} {
		p, s := beam.NewPipelineWithRoot()
		beam.ParDo0(s, unpack, beam.GroupByKey(s, beam.ParDo(s, packer, beam.Create(s, 1))))
		if err := ptest.Run(p); err == nil || !strings.Contains(err.Error(), "cannot be saved") {
			t.Errorf("got the error %v", err)
		}
	}
}

func TestAnEmptyCollectionHasAnOutcome(t *testing.T) {
	arrived.Delete("whole")
	p, s := beam.NewPipelineWithRoot()
	beam.ParDo0(s, keepWhole, Fit(s, model, beam.DropKey(s, beam.ParDo(s, generate, beam.Create(s, keys)))))
	ptest.RunAndValidate(t, p)
	if o, ok := arrived.Load("whole"); !ok || !errors.Is(o.(Outcome).Err(), lsq.ErrTooFewRows) {
		t.Errorf("it gives %v", o)
	}
}

// combined returns the shard of some rows, without a pipeline.
func combined(m Model, rows ...Row) (*combiner, *shard) {
	c := &combiner{Model: m}
	must(0, c.Setup())
	s := new(shard)
	for _, r := range rows {
		s = c.AddInput(s, r)
	}
	return c, s
}

func TestMessagesSpeakOfTheModel(t *testing.T) {
	m := Model{Intercept: true, Columns: []string{"x"}, Factors: []string{"g"}, Weighted: true}
	good := Row{Y: 1, X: []float64{1}, Labels: []string{"a"}, Weight: 1}
	for _, test := range []struct {
		row  Row
		want string
	}{
		{
			Row{Y: 1, X: []float64{math.NaN()}, Labels: good.Labels, Weight: 1},
			`column "x" is NaN in a row; correct or remove that row, or set the Model's SkipMissing`,
		},
		{
			Row{Y: 1, X: good.X, Labels: []string{""}, Weight: 1},
			`an empty label in a row; fill it in, or set the Model's SkipMissing`,
		},
		{
			Row{Y: 1, X: good.X, Labels: good.Labels, Weight: -1},
			"the weight is -1 in a row",
		},
		{
			good,
			`"x" does not vary; remove it, or set the Model's DropDependent`,
		},
	} {
		c, s := combined(m, good, good, test.row, good)
		if err := c.ExtractOutput(s).Err(); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}

func TestAFailedKeyDropsItsSums(t *testing.T) {
	rows := make([]Row, lsq.MaxColumns+100)
	for i := range rows {
		rows[i] = Row{Y: 1, Labels: []string{fmt.Sprint(i)}}
	}
	c, failed := combined(Model{Factors: []string{"g"}}, rows...)
	_, sound := combined(c.Model, rows[:100]...)
	for _, s := range []*shard{failed, c.MergeAccumulators(context.Background(), sound, failed)} {
		size := len(must(s.Sums.MarshalBinary()))
		err := c.ExtractOutput(s).Err()
		if size > 100 || !errors.Is(err, lsq.ErrTooLarge) {
			t.Errorf("it saves %d bytes, and gives %v", size, err)
		}
	}
}
