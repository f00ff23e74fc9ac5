package plot

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/lasso"
)

// Path draws two charts against the penalty λ of a fit, with the λ that it uses marked in both. The upper one has the
// coefficients, apart from the constant. The lower one has the validation error, with one standard error each way.
//
// The first 10 coefficients to enter the path have colours and names, and at most 300 are drawn.
// It takes [Title], and [Labels] for the upper chart.
func Path(w io.Writer, fit *lasso.Result, opts ...Option) error {
	set, err := parse(opts, option.Title|option.Labels, "Path")
	if err != nil {
		return err
	}
	steps := fit.Path()
	if steps == nil {
		return check.ErrNoFit
	}
	set.logX = steps[len(steps)-1].Penalty > 0
	upper := coefficientChart(fit, steps, set)
	lower, err := validationChart(steps, set.logX, upper.labels.x)
	if err != nil {
		return err
	}
	chosen := fit.Penalty()
	upper.marker, lower.marker = &chosen, &chosen
	lower.keys = []key{
		{kind: limitKey, text: "λ = " + report.Short(chosen)},
		{kind: bandKey, text: "one standard error", opacity: bandOpacity},
	}
	return writeStacked(w, upper, lower)
}

// coefficientChart returns the chart of a path's coefficients.
func coefficientChart(fit *lasso.Result, steps []lasso.Step, set *settings) *chart {
	const mostLines = 300 // which keeps the file small

	c := newChart(set, labels{"penalty λ", "coefficient"})
	c.y.include(0)
	for _, step := range steps {
		c.x.include(step.Penalty)
	}
	names := fit.Names()
	columns := inOrderOfEntry(steps, fit.ForPredictor().Values.Solution().Constant-1)
	for k, column := range columns[:min(len(columns), mostLines)] {
		l := line{thin: true, fixed: true}
		if k+1 < len(palette) {
			l = line{group: k + 1, fixed: true}
			c.groups.legend = append(c.groups.legend, names[column])
		}
		for _, step := range steps {
			l.points = append(l.points, point{step.Penalty, step.Coef[column]})
			c.y.include(step.Coef[column])
		}
		if len(steps) == 1 && l.group != noGroup { // a line of one point would not show
			c.xs, c.ys = append(c.xs, l.points[0].x), append(c.ys, l.points[0].y)
			c.groups.labels = append(c.groups.labels, names[column])
		}
		c.lines = append(c.lines, l)
	}
	slices.Reverse(c.lines) // so that those with names are on top
	return c
}

// inOrderOfEntry returns the columns, other than the constant, that enter a path. Of those that enter together,
// the largest come first.
func inOrderOfEntry(steps []lasso.Step, constant int) (columns []int) {
	entered := map[int]bool{constant: true}
	for _, step := range steps {
		before := len(columns)
		for column, c := range step.Coef {
			if c != 0 && !entered[column] {
				entered[column] = true
				columns = append(columns, column)
			}
		}
		slices.SortStableFunc(columns[before:], func(i, j int) int {
			return cmp.Compare(math.Abs(step.Coef[j]), math.Abs(step.Coef[i]))
		})
	}
	return columns
}

// validationChart returns the chart of a path's validation errors.
func validationChart(steps []lasso.Step, logX bool, xLabel string) (*chart, error) {
	c := newChart(&settings{logX: logX}, labels{xLabel, "validation error"})
	var l line
	for _, step := range steps {
		x, y := step.Penalty, step.ValidationError
		if !dd.Finite(y + step.StdErr) {
			return nil, fmt.Errorf("%w: the validation error is %v, as the rows make only one fold or y is too large",
				lsq.ErrNotFinite, y)
		}
		c.x.include(x)
		c.y.include(y)
		l.points = append(l.points, point{x, y})
		l.mean.lower = append(l.mean.lower, point{x, y - step.StdErr})
		l.mean.upper = append(l.mean.upper, point{x, y + step.StdErr})
	}
	if only := steps[0]; len(steps) == 1 {
		c.xs, c.ys, c.sigmas = []float64{only.Penalty}, []float64{only.ValidationError}, []float64{only.StdErr}
	}
	c.lines = []line{l}
	return c, nil
}

// writeStacked writes one picture that has two charts of the same x, one above the other.
func writeStacked(w io.Writer, upper, lower *chart) error {
	if w == nil {
		return errNilWriter
	}
	canvases := []*canvas{upper.newCanvas(), lower.newCanvas()}
	left := max(canvases[0].left, canvases[1].left)
	var out bytes.Buffer
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`role="img">`+"\n", width, 2*height)
	title := cmp.Or(upper.title, upper.labels.y+" and "+lower.labels.y+" against "+upper.labels.x)
	fmt.Fprintf(&out, "<title>%s</title>\n", escaped(title))
	fmt.Fprintf(&out, `<rect class="lsq-paper" width="%d" height="%d" rx="6" fill="#fff"/>`+"\n", width, 2*height)
	for k, v := range canvases {
		v.left = left
		v.draw()
		fmt.Fprintf(&out, "<g transform=\"translate(0 %d)\">\n%s</g>\n", k*height, v.out.Bytes())
	}
	out.WriteString("</svg>\n")
	_, err := out.WriteTo(w)
	return err
}
