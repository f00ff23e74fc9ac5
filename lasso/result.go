package lasso

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// A Result is a finished fit. It never changes, is safe for concurrent use, and keeps none of the caller's data.
// The numbers of a nil or zero Result are NaN.
//
// It has no standard errors or p-values. The penalty biases the coefficients, and the same rows chose the columns,
// so the usual ones would be wrong.
type Result struct {
	fit    *infer.Fit // has the coefficients
	mix    float64
	folds  int
	rule   rule
	path   []Step
	chosen int // the place in the path of the penalty that is used
}

// A Step is the fit at one penalty of a path.
type Step struct {
	Penalty         float64   // λ
	Coef            []float64 // of the fit to all the rows, in the caller's units
	ValidationError float64   // the mean squared error over all the held-out rows
	StdErr          float64   // of the ValidationError, from its spread among the folds
}

// A rule says how the penalty was chosen. The saved form has these numbers.
type rule uint8

const (
	leastError rule = iota
	withinStdErr
	given
)

// String describes the rule, for a summary.
func (r rule) String() string {
	return [...]string{
		"which has the least validation error",
		"the largest within one standard error of the least validation error",
		"as given",
	}[r]
}

// newResult chooses a penalty from a finished path, and puts everything in the caller's units.
func newResult(v *validation, s *settings) (*Result, error) {
	r := &Result{mix: s.mix, folds: len(v.folds), chosen: v.best()}
	switch {
	case s.hasPenalty:
		r.rule = given
	case s.sparsest:
		r.rule = withinStdErr
		r.chosen = v.sparsest()
	}

	x := solve.Solution{Basis: v.basis, Gamma: make([]dd.Num, v.basis.Y()), Coef: make([]float64, v.basis.Y())}
	if !x.HasConstant() { // only a constant can take up the shifts
		x.Basis = *x.Unshifted()
	}
	squareExp := 2 * x.YAxis().Exp
	r.path = make([]Step, len(v.penalties))
	for k, lambda := range v.penalties {
		v.all.rows.working(x.Gamma, v.gammas[k])
		x.FollowGamma()
		if j := slices.IndexFunc(x.Coef, func(c float64) bool { return !dd.Finite(c) }); j >= 0 {
			return nil, fmt.Errorf("%w: the coefficient of %q overflows; rescale the data",
				lsq.ErrNotFinite, x.Model.Name(j))
		}
		r.path[k] = Step{
			Penalty:         lambda,
			Coef:            slices.Clone(x.OwnCoef()),
			ValidationError: dd.Ldexp(v.errors[k], squareExp),
			StdErr:          dd.Ldexp(v.stdErrs[k], squareExp),
		}
		if k == r.chosen {
			r.fit = infer.New(&x, infer.Classical)
		}
	}
	return r, nil
}

// none stands in for a nil or zero Result.
var none = &Result{fit: infer.None}

func (r *Result) orNone() *Result {
	if r == nil || r.fit == nil {
		return none
	}
	return r
}

// used returns the step of the path whose penalty is used.
func (r *Result) used() Step {
	if r.orNone() == none {
		return Step{Penalty: math.NaN(), ValidationError: math.NaN()}
	}
	return r.path[r.chosen]
}

// Coef returns a coefficient for each column, in the caller's units. One that is out is exactly 0.
func (r *Result) Coef() []float64 { return r.orNone().fit.Coef() }

// Names returns the names of the coefficients.
func (r *Result) Names() []string { return r.orNone().fit.Names() }

// Selected returns the numbers of the columns whose coefficients are not 0, apart from the constant.
func (r *Result) Selected() []int {
	var selected []int
	x := r.orNone().fit.Solution()
	for j, c := range x.Coef {
		if c != 0 && j != x.Constant {
			selected = append(selected, j-1) // the solution counts its columns from 1
		}
	}
	return selected
}

// Penalty returns the λ that is used.
func (r *Result) Penalty() float64 { return r.used().Penalty }

// ValidationError returns the mean squared error over all the held-out rows, at the λ that is used.
// It is NaN if the rows make only one fold, which is allowed with a [Penalty].
func (r *Result) ValidationError() float64 { return r.used().ValidationError }

// Path returns the fit at each λ that was tried, from the largest to the smallest.
// There are 100, and more if the best λ may lie beyond those. There is one with a [Penalty], or if y is constant.
func (r *Result) Path() []Step {
	path := slices.Clone(r.orNone().path)
	for k := range path {
		path[k].Coef = slices.Clone(path[k].Coef)
	}
	return path
}

// N returns the number of observations that took part. A row with [lsq.Counts] is that many.
func (r *Result) N() int { return r.orNone().fit.N() }

// Predict is [lsq.Result.Predict] for this fit, except that a label which the fit never saw has no effect.
func (r *Result) Predict(d *lsq.Design) ([]float64, error) {
	return r.orNone().fit.Predict((*rows.Design)(d), check.Watch{})
}

// Residuals is [lsq.Result.Residuals] for this fit. It takes the options of [Fit].
func (r *Result) Residuals(d *lsq.Design, y []float64, opts ...Option) ([]float64, error) {
	s, err := readOptions(opts, fitOptions|option.Reading, "Residuals")
	if err != nil {
		return nil, err
	}
	return r.orNone().fit.Residuals((*rows.Design)(d), y, &s.rows, s.limits)
}

// ForPredictor makes the result an [lsq.Regression], from which an [lsq.Formula] can predict one row at a time.
func (r *Result) ForPredictor() infer.Regression {
	if r.orNone() == none {
		return infer.Regression{}
	}
	return infer.Regression{Kind: "penalised", Values: r.fit}
}

// method names the penalty.
func (r *Result) method() string {
	switch r.mix {
	case 0:
		return "ridge"
	case 1:
		return "lasso"
	}
	return "elastic net with mix " + report.Number(r.mix)
}

// String returns a table of the coefficients that are in the fit, with the penalty and its validation error.
func (r Result) String() string {
	if r.orNone() == none {
		return infer.NoFit
	}
	names, used := r.Names(), r.used()
	constant := r.fit.Solution().Constant - 1 // or −1 if there is none
	table := [][]string{{"", "estimate"}}
	var out []int
	for k, c := range used.Coef {
		if c == 0 && k != constant {
			out = append(out, k)
		} else {
			table = append(table, []string{report.Name(names[k]), report.Number(c)})
		}
	}
	lines := []string{
		outLine(names, out),
		fmt.Sprintf("%s of %d observations: penalty %s, %v", r.method(), r.N(), report.Number(used.Penalty), r.rule),
		r.validationLine(),
		infer.MissingLine(r.fit.Solution().Missing),
		"no standard errors or p-values: the penalty biases the coefficients, and the same rows chose the model",
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	return report.Table(table, 2) + strings.Join(lines, "\n")
}

// outLine returns the line of a summary that names the first few columns that are out, or "" if there are none.
func outLine(names []string, out []int) string {
	const most = 20
	switch {
	case len(out) == 0:
		return ""
	case len(out) > most:
		return fmt.Sprintf("exactly 0: %s, and %d more", report.List(names, out[:most]), len(out)-most)
	}
	return "exactly 0: " + report.List(names, out)
}

// validationLine returns the line of a summary that gives the validation error.
func (r *Result) validationLine() string {
	if r.folds == 0 {
		return "no validation error: the rows make only one fold"
	}
	used := r.used()
	return fmt.Sprintf("validation error %s over %d folds, with standard error %s",
		report.Number(used.ValidationError), r.folds, report.Short(used.StdErr))
}
