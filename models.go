package lsq

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/option"
)

// A Line is y = Intercept() + Slope()·x, with the coefficients in that order.
// It embeds a [Result], so it has that field, and Coef, StdErr, R2 and the rest of its methods.
type Line struct{ curve }

// FitLine fits a straight line to the points (x[i], y[i]).
func FitLine(x, y []float64, opts ...Option) (*Line, error) {
	l := new(stored[Line])
	return l.done(fitCurve(&l.value.Result, &l.store, lineForm, 1, x, y, opts))
}

// Intercept returns the value at x = 0.
func (l *Line) Intercept() float64 { return l.coefficient(0) }

// Slope returns the change in y for each unit of x.
func (l *Line) Slope() float64 { return l.coefficient(1) }

// A Polynomial is y = Σ Coef()[k]·xᵏ. It embeds a [Result], and so has all of its methods.
//
// Far from x = 0 those terms cancel, so that even exactly rounded coefficients
// give poor values. At works about the centre of the data, and stays accurate.
type Polynomial struct{ curve }

// FitPolynomial fits a polynomial of the given degree to the points (x[i], y[i]).
func FitPolynomial(x, y []float64, degree int, opts ...Option) (*Polynomial, error) {
	p := new(stored[Polynomial])
	return p.done(fitCurve(&p.value.Result, &p.store, polynomialForm, degree, x, y, opts))
}

// An Exponential is y = Scale()·exp(Rate()·x). It embeds the [Result] of the
// line ln y = ln Scale + Rate·x, whose methods speak of that log scale.
type Exponential struct{ curve }

// FitExponential fits an exponential by least squares on ln y, which suits
// errors that are proportional to y. Each y must be positive. Weights and
// sigmas apply to ln y.
func FitExponential(x, y []float64, opts ...Option) (*Exponential, error) {
	e := new(stored[Exponential])
	return e.done(fitCurve(&e.value.Result, &e.store, exponentialForm, 1, x, y, opts))
}

// Scale returns the value at x = 0. With years or timestamps as x it can be
// beyond the range of float64, and so 0 or +Inf. At is accurate all the same.
func (e *Exponential) Scale() float64 { return e.At(0) }

// Rate returns the change in ln y for each unit of x.
func (e *Exponential) Rate() float64 { return e.coefficient(1) }

// A Power is y = Scale()·x^Exponent(). It embeds the [Result] of the line
// ln y = ln Scale + Exponent·ln x, whose methods speak of that log scale.
// That result's column is called "ln x".
type Power struct{ curve }

// FitPower fits a power law by least squares on ln x and ln y. Each x and y
// must be positive. Weights and sigmas apply to ln y.
func FitPower(x, y []float64, opts ...Option) (*Power, error) {
	p := new(stored[Power])
	return p.done(fitCurve(&p.value.Result, &p.store, powerForm, 1, x, y, opts))
}

// Scale returns the value at x = 1.
func (p *Power) Scale() float64 { return p.At(1) }

// Exponent returns the change in ln y for each unit of ln x.
func (p *Power) Exponent() float64 { return p.coefficient(1) }

// stored puts a fit and its memory in one allocation.
type stored[T Result | Line | Polynomial | Exponential | Power | Trend] struct {
	value T
	store store
}

func (s *stored[T]) done(err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	return &s.value, nil
}

var curveCalls = [...]string{lineForm: "FitLine", polynomialForm: "FitPolynomial", exponentialForm: "FitExponential", powerForm: "FitPower"}

func fitCurve(r *Result, memory *store, form form, degree int, x, y []float64, opts []Option) error {
	memory.lend(r)
	if len(opts) == 0 && degree == 1 && !form.logY() && quickLine(r, x, y) {
		r.model = lineModels[form]
		return nil
	}
	f := newFitter()
	defer f.release()
	if err := f.opts.Parse(opts, fitOptions|option.ThroughOrigin, curveCalls[form]); err != nil {
		return err
	}
	if err := checkDegree(degree); err != nil {
		return err
	}
	origin := f.opts.Has(option.ThroughOrigin)
	if origin && degree == 0 {
		return fmt.Errorf("%w: degree 0 with ThroughOrigin leaves nothing to fit", ErrDomain)
	}
	if degree == 1 && !origin {
		f.model = lineModels[form]
	} else {
		f.model = curveModel(form, degree, origin)
	}
	f.inputs = f.pair[:0]
	if err := f.takePoints(x, y); err != nil {
		return err
	}
	return f.fit(r)
}

// takePoints makes x and y the data of the sample's curve.
func (s *sample) takePoints(x, y []float64) error {
	s.inputs = append(slices.Grow(s.inputs, len(s.model.terms)), input{})
	for range s.model.terms[1:] {
		s.inputs = append(s.inputs, input{x: x, log: s.model.form == powerForm})
	}
	if len(s.inputs) == 1 {
		s.inputs[0].x = x // degree 0 has no use for x, but a row with a bad x is still bad
	}
	s.rows, s.logY = len(x), s.model.form.logY()
	return s.takeY(y)
}

func curveModel(form form, degree int, origin bool) *model {
	m := unnamedModel(degree + 1)
	m.form, m.noConstant, m.terms[0] = form, origin, term{kind: constantTerm}
	for k := 1; k <= degree; k++ {
		m.terms[k].name, m.terms[k].power = "x", k
	}
	switch form {
	case powerForm:
		m.terms[1].name = "ln x"
	case trendForm:
		m.terms[1].name = "Unix ns"
	}
	return m
}

// lineModels are the usual models of degree 1, which all such fits share.
var lineModels = func() (models [trendForm + 1]*model) {
	for form := lineForm; form <= trendForm; form++ {
		models[form] = curveModel(form, 1, false)
	}
	return models
}()

func (r *Result) coefficient(j int) float64 {
	if r.empty() {
		return math.NaN()
	}
	return r.coef[j]
}
