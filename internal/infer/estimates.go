package infer

import (
	"log/slog"
	"math"
	"slices"
	"strings"

	"github.com/lsq/lsq/internal/report"
)

// Estimates are coefficients with their standard errors and covariance. They never change.
type Estimates struct {
	names        []string
	coef, stdErr []float64
	covariance   [][]float64
	df           float64
	eachDF       []float64 // nil, or what takes the place of df for each coefficient
	lower, upper []float64 // nil, or the values that each coefficient can have
	widening     float64   // by what the standard errors are multiplied in tests and intervals, or 0 for 1
	free         []float64 // nil, or the coefficients of the fit without its bounds
	shapes       []Shape   // nil, or how each interval departs from Wald's
	reach        reach     // the zero value, or what takes the place of the shape of a single, derived estimate
	note         string    // why a derived estimate has no standard error or interval

	later func() Estimates // nil, or what gives the estimates that have the true shapes
}

// NewEstimates returns estimates that keep the given lists, whose lengths must agree. df is the degrees of
// freedom of Student's t, or +Inf for the normal distribution.
func NewEstimates(names []string, coef, stdErr []float64, covariance [][]float64, df float64) Estimates {
	return Estimates{names: names, coef: coef, stdErr: stdErr, covariance: covariance, df: df}
}

// Names returns a copy of the names.
func (e Estimates) Names() []string { return slices.Clone(e.names) }

// Coef returns a copy of the coefficients.
func (e Estimates) Coef() []float64 { return append([]float64(nil), e.coef...) }

// StdErr returns a copy of the standard errors.
func (e Estimates) StdErr() []float64 { return slices.Clone(e.stdErr) }

// Covariance returns a copy of the covariance matrix.
func (e Estimates) Covariance() (c [][]float64) {
	for _, row := range e.covariance {
		c = append(c, slices.Clone(row))
	}
	return c
}

// Summary returns the table of the estimates, and under it the lines that are not empty.
func (e Estimates) Summary(lines ...string) string {
	rows := [][]string{{"", "coefficient", "std. error", "t", "p"}}
	if math.IsInf(e.df, 1) {
		rows[0][3] = "z"
	}
	if e.shapes != nil && !slices.ContainsFunc(e.shapes, func(s Shape) bool { return s.Domain != Positive }) {
		rows[0] = rows[0][:3]
	}
	t, p := e.TValues(), e.PValues()
	for j, name := range e.names {
		row := []string{report.Name(name), report.Number(e.coef[j]), report.Number(e.stdErr[j]), "-", "-"}
		if !e.isPositive(j) {
			row[3], row[4] = report.Short(t[j]), report.Short(p[j])
		}
		rows = append(rows, row[:len(rows[0])])
	}
	lines = slices.DeleteFunc(append(lines, e.note), func(line string) bool { return line == "" })
	return report.Table(rows, 2) + strings.Join(lines, "\n")
}

// NoFit is the summary of a nil or zero result.
const NoFit = "no fit"

// LogValue returns a group for log/slog: the first 20 coefficients and their standard errors, and then the
// given statistics.
func (e Estimates) LogValue(statistics ...slog.Attr) slog.Value {
	const most = 20
	if e.coef == nil && statistics == nil {
		return slog.StringValue(NoFit)
	}
	var coef, stdErr []slog.Attr
	for j, name := range e.names[:min(len(e.names), most)] {
		coef = append(coef, report.Float(name, e.coef[j]))
		stdErr = append(stdErr, report.Float(name, e.stdErr[j]))
	}
	group := []slog.Attr{
		{Key: "coef", Value: slog.GroupValue(coef...)},
		{Key: "stderr", Value: slog.GroupValue(stdErr...)},
	}
	if len(e.names) > most {
		group = append(group, slog.Int("omitted", len(e.names)-most))
	}
	return slog.GroupValue(append(group, statistics...)...)
}
