package robust_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/robust"
)

// A countedTable has a number, a factor and a y in each row, and the times that the row was seen.
type countedTable struct {
	x, y   []float64
	group  []string
	counts []int
}

// newCountedTable returns rows with outliers, whose y is rounded to a step unless that is 0. Those never seen have NaN.
func newCountedTable(seed, rows, mostTimes int, step float64) (c countedTable) {
	rng := expect.Rand(seed)
	for i := range rows {
		x, noise, times := rng.Float64(), rng.NormFloat64(), rng.IntN(mostTimes+1)
		if i%11 == 0 {
			noise *= 10
		}
		y := 3 + 2*x + float64(i%3) + noise
		if step > 0 {
			y = step * math.Round(y/step)
		}
		if times == 0 {
			y = math.NaN()
		}
		c.x = append(c.x, x)
		c.y = append(c.y, y)
		c.group = append(c.group, fmt.Sprint(i%3))
		c.counts = append(c.counts, times)
	}
	return c
}

func (c countedTable) design() *lsq.Design {
	table := expect.Fill(len(c.x), func(i int) []float64 { return c.x[i : i+1] })
	return lsq.NewDesign().Intercept().Rows(table, "x").Factor("group", c.group)
}

func repeatEach[T any](values []T, counts []int) (all []T) {
	for i, times := range counts {
		all = append(all, slices.Repeat(values[i:i+1], times)...)
	}
	return all
}

func (c countedTable) repeated() countedTable {
	return countedTable{x: repeatEach(c.x, c.counts), y: repeatEach(c.y, c.counts), group: repeatEach(c.group, c.counts)}
}

var countedFits = map[string]func(*lsq.Design, []float64, ...lsq.Option) (*robust.Result, error){
	"Huber":    robust.FitHuber,
	"bisquare": robust.FitBisquare,
	"LAD":      robust.FitLAD,
	"quantile": func(d *lsq.Design, y []float64, opts ...lsq.Option) (*robust.Result, error) {
		return robust.FitQuantile(d, y, 0.7137, opts...)
	},
}

// statisticsOf lists all that a result says, with its intervals at the rows of d.
func statisticsOf(fit *robust.Result, d *lsq.Design) []float64 {
	lo, hi := fit.CoefIntervals(0.95)
	meanLo, _, err := fit.MeanIntervals(d, 0.95)
	expect.OK(err)
	test, _ := fit.TestTerm("group")
	others := []float64{fit.Sigma(), fit.Loss(), float64(fit.DF()), test.Statistic, test.P}
	return slices.Concat(fit.Coef(), fit.StdErr(), lo, hi, others, meanLo[:3])
}

func reloaded(fit *robust.Result) *robust.Result {
	loaded := new(robust.Result)
	expect.OK(json.Unmarshal(expect.Must(json.Marshal(fit)), loaded))
	return loaded
}

func TestCountsAreRepeatedRows(t *testing.T) {
	for seed := range 12 {
		c := newCountedTable(seed, []int{60, 400}[seed%2], 3, []float64{0, 0, 1, 5}[seed/2%4])
		all := c.repeated()
		for name, fit := range countedFits {
			what := fmt.Sprint(name, " ", seed)
			got := reloaded(expect.Must(fit(c.design(), c.y, lsq.Counts(c.counts))))
			want := expect.Must(fit(all.design(), all.y))
			expect.Near(t, what, got.Loss(), want.Loss(), 1e-9)
			if name == "LAD" { // whose minimum need not be unique
				continue
			}
			expect.AllNear(t, what, statisticsOf(got, c.design()), statisticsOf(want, c.design()), 1e-7)
		}
	}
}

func TestCountsAreRepeatedRowsUnderASandwich(t *testing.T) {
	c := newCountedTable(1, 120, 3, 0)
	all := c.repeated()
	shop := expect.Fill(len(c.y), func(i int) string { return fmt.Sprint(i / 8) })
	for _, spread := range [][2]lsq.Option{
		{lsq.Clusters(shop), lsq.Clusters(repeatEach(shop, c.counts))},
		{lsq.UnequalSpread(), lsq.UnequalSpread()},
	} {
		got := expect.Must(robust.FitHuber(c.design(), c.y, lsq.Counts(c.counts), spread[0]))
		want := expect.Must(robust.FitHuber(all.design(), all.y, spread[1]))
		expect.AllNear(t, spread[0].String(), statisticsOf(got, c.design()), statisticsOf(want, c.design()), 1e-7)
	}
}

// Multiplying every count by k leaves the estimate as it is, and divides an M-estimate's standard errors by about √k.
func TestCountsOfBillions(t *testing.T) {
	const factor = 7e8
	for _, step := range []float64{0, 1} {
		c := newCountedTable(3, 2000, 3, step)
		even := expect.Fill(len(c.counts), func(i int) int { return 2 * c.counts[i] })
		many := expect.Fill(len(c.counts), func(i int) int { return factor * c.counts[i] })
		for name, fit := range countedFits {
			got := expect.Must(fit(c.design(), c.y, lsq.Counts(many)))
			want := expect.Must(fit(c.design(), c.y, lsq.Counts(even)))
			expect.Near(t, name, got.Loss(), want.Loss()*factor/2, 1e-9)
			if got.Weights() != nil {
				expect.AllNear(t, name, got.Coef(), want.Coef(), 1e-9)
				expect.Near(t, name, got.StdErr()[1], want.StdErr()[1]/math.Sqrt(factor/2), 0.01)
			} else if stdErr := got.StdErr()[0]; step > 0 && !(stdErr > 0 && stdErr < step) {
				t.Errorf("%s of rounded values has the standard error %v", name, stdErr)
			}
		}
	}
}
