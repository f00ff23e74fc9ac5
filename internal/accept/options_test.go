package accept

// These tests keep true the manual's table of which option works with which fit.

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/lasso"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/orthogonal"
	"github.com/lsq/lsq/robust"
)

// tableRows is the number of rows in the data that every cell is tried on.
const tableRows = 72

// everyOption returns a valid option of each name, for a fit with so many parameters.
func everyOption(parameters int) map[string]lsq.Option {
	ones := slices.Repeat([]float64{1}, tableRows)
	twos := slices.Repeat([]int{2}, tableRows)
	return map[string]lsq.Option{
		"Weights":        lsq.Weights(ones),
		"Counts":         lsq.Counts(twos),
		"Sigmas":         lsq.Sigmas(ones),
		"SkipMissing":    lsq.SkipMissing(),
		"Workers":        lsq.Workers(2),
		"Context":        lsq.Context(context.Background()),
		"ThroughOrigin":  lsq.ThroughOrigin(),
		"DropDependent":  lsq.DropDependent(),
		"Ridge":          lsq.Ridge(1),
		"Bounds":         lsq.Bounds(nil, slices.Repeat([]float64{1e6}, parameters)),
		"Clusters":       lsq.Clusters(expect.Fill(tableRows, func(i int) string { return fmt.Sprint(i / 6) })),
		"Autocorrelated": lsq.Autocorrelated(2),
		"UnequalSpread":  lsq.UnequalSpread(),
		"Independent":    lsq.Independent(),
		"Seasons":        lsq.Seasons(12 * time.Hour),
		"MaxIterations":  lsq.MaxIterations(1000),
		"Callback":       lsq.Callback(func(lsq.Step) error { return nil }),

		"glm.Offset":        glm.Offset(ones),
		"glm.Exposure":      glm.Exposure(ones),
		"glm.Trials":        glm.Trials(twos),
		"glm.Overdispersed": glm.Overdispersed(),
		"glm.Firth":         glm.Firth(),
		"robust.Tuning":     robust.Tuning(3),

		"lasso.Penalty":  lasso.Penalty(1),
		"lasso.Mix":      lasso.Mix(0.5),
		"lasso.Folds":    lasso.Folds(expect.Fill(tableRows, func(i int) string { return fmt.Sprint(i % 3) })),
		"lasso.Sparsest": lasso.Sparsest(),

		"orthogonal.VarianceRatio": orthogonal.VarianceRatio(1),
		"orthogonal.Sigmas":        orthogonal.Sigmas(ones, ones),

		"nonlinear.HuberLoss":  nonlinear.HuberLoss(2),
		"nonlinear.CauchyLoss": nonlinear.CauchyLoss(2),
		"nonlinear.FixedAt":    nonlinear.FixedAt(0, 5),
		"nonlinear.Fixed":      nonlinear.Fixed(0),
		"nonlinear.Names":      nonlinear.Names("a", "b"),
		"nonlinear.Gradient":   nonlinear.Gradient(func(i int, _, g []float64) { g[0], g[1] = 1, float64(i) }),

		"mle.Profile":    mle.Profile(0.95),
		"mle.FixedAt":    mle.FixedAt(0, 5),
		"mle.Fixed":      mle.Fixed(0),
		"mle.Names":      mle.Names("a", "b"),
		"mle.Censored":   mle.Censored(make([]bool, tableRows)),
		"mle.Between":    mle.Between(expect.Fill(tableRows, func(i int) float64 { return tableY(i) + 1 })),
		"mle.Truncated":  mle.Truncated(-100, 100),
		"mle.KnownScale": mle.KnownScale(),
	}
}

// tableY returns a whole and positive y for a row, which rises and levels off.
func tableY(i int) float64 { return math.Round(3 + 20*float64(i)/float64(i+20) + float64(i*i%5)) }

// A tableCall is one of the calls that a column of the table stands for.
type tableCall struct {
	parameters int
	call       func(lsq.Option) error
}

// callOn returns the call of a fit with two arguments and so many parameters.
func callOn[X, Y, R any](fit func(X, Y, ...lsq.Option) (R, error), x X, y Y, parameters int) tableCall {
	return tableCall{parameters, func(o lsq.Option) error { return expect.Err(fit(x, y, o)) }}
}

// callsByColumn returns the calls of each column of the table.
func callsByColumn() map[string][]tableCall {
	x := expect.Fill(tableRows, func(i int) float64 { return float64(i + 1) })
	y := expect.Fill(tableRows, tableY)
	outcomes := expect.Fill(tableRows, func(i int) float64 { return float64(i % 3 % 2) })
	numbers := expect.Fill(tableRows, func(i int) int { return i })
	times := expect.Fill(tableRows, func(i int) time.Time { return time.Unix(3600*int64(i), 0) })
	d := lsq.NewDesign().Intercept().Column("x", x)
	start := []float64{5, 1}

	window := expect.Must(lsq.NewWindow(tableRows))
	stream := expect.Must(lsq.NewTrendWindow(100 * time.Hour))
	for i := range y {
		expect.OK(window.Add([]float64{1, x[i]}, y[i]))
		expect.OK(stream.Add(times[i], y[i]))
	}
	shards := []*lsq.NormalEquations{fixture.Accumulate(d, y), fixture.Accumulate(d, outcomes)}
	sums := func(o lsq.Option) error {
		var n lsq.NormalEquations
		if n.AddDesign(d, y, o) == nil {
			return expect.Err(n.Solve())
		}
		expect.OK(n.AddDesign(d, y))
		return expect.Err(n.Solve(o))
	}
	line := func(i int, b []float64) float64 { return b[0] + b[1]*float64(i) }
	residuals := func(b, r []float64) {
		for i := range r {
			r[i] = line(i, b) - y[i]
		}
	}
	logDensity := func(i int, b []float64) float64 { return -math.Pow(y[i]-line(i, b), 2) / 8 }
	errorsInBoth := func(o lsq.Option) error {
		if name := o.String(); name == "VarianceRatio" || name == "orthogonal.Sigmas" {
			return expect.Err(orthogonal.FitLine(x, y, o))
		}
		return expect.Err(orthogonal.FitLine(x, y, o, orthogonal.VarianceRatio(1)))
	}
	points := expect.Fill(tableRows, func(i int) []float64 { return []float64{x[i], y[i]} })

	return map[string][]tableCall{
		"Orthogonal": {{2, errorsInBoth}},
		"Plane": {
			{2, func(o lsq.Option) error { return expect.Err(orthogonal.FitPlane(points, o)) }},
			{2, func(o lsq.Option) error { return expect.Err(orthogonal.FitAxes(points, o)) }},
		},
		"Linear": {callOn(lsq.Fit, d, y, 2)},
		"Curve": {
			callOn(lsq.FitLine, x, y, 2),
			callOn(lsq.FitExponential, x, y, 2),
			callOn(lsq.FitPower, x, y, 2),
			{3, func(o lsq.Option) error { return expect.Err(lsq.FitPolynomial(x, y, 2, o)) }},
		},
		"Trend":        {callOn(lsq.FitTrend, times, y, 2)},
		"Sums":         {{2, sums}},
		"Window":       {{2, func(o lsq.Option) error { return expect.Err(window.Solve(o)) }}},
		"Trend stream": {{2, func(o lsq.Option) error { return expect.Err(stream.Solve(o)) }}},
		"Logistic":     {callOn(glm.FitLogistic, d, outcomes, 2)},
		"Poisson":      {callOn(glm.FitPoisson, d, y, 2)},
		"Other GLM":    {callOn(glm.FitNegativeBinomial, d, y, 2), callOn(glm.FitGamma, d, y, 2)},
		"M":            {callOn(robust.FitHuber, d, y, 2), callOn(robust.FitBisquare, d, y, 2)},
		"MM":           {callOn(robust.FitMM, d, y, 2)},
		"Quantile": {
			callOn(robust.FitLAD, d, y, 2),
			{2, func(o lsq.Option) error { return expect.Err(robust.FitQuantile(d, y, 0.7, o)) }},
		},
		"Theil-Sen": {callOn(robust.FitTheilSen, x, y, 2)},

		"Lasso":        {callOn(lasso.Fit, d, y, 2)},
		"Lasso shards": {{2, func(o lsq.Option) error { return expect.Err(lasso.FitShards(shards, o)) }}},

		"Model": {{2, func(o lsq.Option) error { return expect.Err(nonlinear.Fit(line, numbers, y, start, o)) }}},
		"Residuals": {
			{2, func(o lsq.Option) error { return expect.Err(nonlinear.FitResiduals(residuals, tableRows, start, o)) }},
		},
		"Built-in": {
			callOn(nonlinear.FitExponential, x, y, 2),
			callOn(nonlinear.FitExponentialOffset, x, y, 3),
			callOn(nonlinear.FitPower, x, y, 2),
			callOn(nonlinear.FitLogistic, x, y, 3),
			callOn(nonlinear.FitGaussian, x, y, 3),
			callOn(nonlinear.FitGaussianOffset, x, y, 4),
			callOn(nonlinear.FitMichaelisMenten, x, y, 2),
			callOn(nonlinear.FitDoseResponse, x, y, 4),
		},
		"Distribution": {callOn(mle.Fit, mle.Normal, y, 2)},
		"Likelihood":   {{2, func(o lsq.Option) error { return expect.Err(mle.Maximize(logDensity, numbers, start, o)) }}},
	}
}

// readOptionTable returns the cells of the table in the page on options whose heading begins so. The heading is first.
func readOptionTable(t *testing.T, heading string) (table [][]string) {
	page := string(expect.Must(os.ReadFile("../../docs/options.md")))
	from := strings.Index(page, heading)
	if from < 0 {
		t.Fatalf("no table begins with %q", heading)
	}
	text, _, _ := strings.Cut(page[from:], "\n\n")
	for _, line := range slices.Delete(strings.Split(text, "\n"), 1, 2) {
		table = append(table, strings.Split(strings.Trim(strings.ReplaceAll(line, "`", ""), "| "), " | "))
	}
	return table
}

func TestTheTableOfOptionsIsTrue(t *testing.T) {
	table, calls := readOptionTable(t, "| Option | Linear |"), callsByColumn()
	columns := table[0]
	if len(columns) != 1+len(calls) {
		t.Fatalf("the table has the columns %q, and should have %d", columns, 1+len(calls))
	}
	hasReason := map[string]bool{}
	for _, row := range readOptionTable(t, "| Gap | Reason |")[1:] {
		hasReason[row[0]] = len(row) == 2
	}
	for _, row := range table[1:] {
		for _, name := range strings.Split(row[0], ", ") {
			for k := 1; k < len(columns); k++ {
				if cell := row[k]; cell != "✓" && !hasReason[cell] {
					t.Errorf("%s, %s: the gap %q has no reason", name, columns[k], cell)
				}
				checkOptionCell(t, name, columns[k], calls[columns[k]], row[k] == "✓")
			}
		}
	}
}

// checkOptionCell requires each call of a column to take the named option, or else each to refuse it by name.
func checkOptionCell(t *testing.T, name, column string, calls []tableCall, works bool) {
	if len(calls) == 0 || everyOption(1)[name] == nil {
		t.Fatalf("the test does not know the option %s, or the column %s", name, column)
	}
	for k, c := range calls {
		option := everyOption(c.parameters)[name]
		err := c.call(option)
		unsuited := column == "Built-in" && (errors.Is(err, lsq.ErrSingular) || errors.Is(err, lsq.ErrNoConvergence))
		refused := errors.Is(err, lsq.ErrDomain) && strings.Contains(err.Error(), option.String())
		if works && err != nil && !unsuited || !works && !refused {
			t.Errorf("%s, call %d of %s: the table says that it works: %v; the error is %v", name, k, column, works, err)
		}
	}
}

func TestTheTableOfOptionsHasEveryOption(t *testing.T) {
	var listed []string
	for _, row := range readOptionTable(t, "| Option | Linear |")[1:] {
		listed = append(listed, strings.Split(row[0], ", ")...)
	}
	makesOption := regexp.MustCompile(`(?m)^func ([A-Z]\w*).*\) (lsq\.)?Option \{`)
	for _, prefix := range []string{"", "glm.", "robust.", "nonlinear.", "mle.", "orthogonal.", "lasso."} {
		for _, file := range expect.Must(filepath.Glob(filepath.Join("../..", strings.TrimSuffix(prefix, "."), "*.go"))) {
			for _, match := range makesOption.FindAllSubmatch(expect.Must(os.ReadFile(file)), -1) {
				if name := prefix + string(match[1]); !slices.Contains(listed, name) {
					t.Errorf("the table lacks %s", name)
				}
			}
		}
	}
}
