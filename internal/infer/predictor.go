package infer

import (
	"cmp"
	"fmt"
	"math"
	"sync"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/rows"
)

// This file predicts one row at a time. It answers for a row that is in order, and hands any other to [Fit.Predict],
// so that the two give the same errors.

// A Regression is what a kind of fit tells a [Predictor]. The zero value stands for no fit.
// A kind that has nothing but coefficients sets Kind and Values, and has no intervals.
type Regression struct {
	Kind        string // for error messages, such as "robust"
	Values      *Fit   // has the coefficients
	Uncertainty *Fit   // has their covariance, and perhaps other coefficients; nil if the kind has none

	HasScatter  bool                // a new observation scatters as in least squares, and so has an interval
	InverseLink func(eta []float64) // replaces each fitted value with its mean; nil if that is the value itself
}

// A Predictor is a regression that has been checked against the terms of a design. Goroutines may share it.
type Predictor struct {
	regression Regression
	values     *evaluator
	spread     *evaluator // of the fit that has the covariance, which may be values itself, or nil
	bounded    bool       // spread is the free fit, as a bound acts
	inverted   sync.Once  // spares the first callers from each finding the covariance
}

// An evaluator holds what one fit needs for its value at a row.
type evaluator struct {
	fit    *Fit
	reader *rows.Reader
	gamma  []dd.Num
	bases  []dd.Num // see [rows.Reader.BaseValues]

	newLabels *model.NewLabels // nil unless a new label needs a correction
}

// NewPredictor checks a design of one row against a regression. The row may hold any values.
func NewPredictor(r Regression, d *rows.Design) (*Predictor, error) {
	if form := r.Values.solution.Model.Form; form.LogY() || form == model.TrendForm {
		return nil, fmt.Errorf("%w: a formula does not describe this %s fit; use the fit's own At",
			check.ErrDomain, form)
	}
	values, err := newEvaluator(r.Values, d)
	if err != nil {
		return nil, err
	}
	p := &Predictor{regression: r, values: values}
	if r.Uncertainty == nil {
		return p, nil
	}
	p.bounded = r.Uncertainty.free() != nil
	p.spread = values
	if spread := cmp.Or(r.Uncertainty.free(), r.Uncertainty); spread != r.Values {
		p.spread, err = newEvaluator(spread, d)
	}
	return p, err
}

// newEvaluator checks a design of one row against a fit.
func newEvaluator(f *Fit, d *rows.Design) (*evaluator, error) {
	x := &f.solution
	newLabels := x.NewLabels()
	reader, err := rows.NewReader(&x.Basis, d, newLabels != nil)
	if err != nil {
		return nil, err
	}
	if len(x.Dropped) > 0 { // each row is then held against the relations, which come with the inverse
		if err := f.Prepare(check.Watch{}); err != nil {
			return nil, err
		}
	}
	gamma := x.GammaForNewRows(nil, reader.Bare())
	return &evaluator{fit: f, reader: reader, gamma: gamma, bases: reader.BaseValues(gamma), newLabels: newLabels}, nil
}

// A Row predicts for whatever a design of one row holds at the time. It is for one goroutine at a time.
type Row struct {
	predictor      *Predictor
	design         *rows.Design
	values, spread *rows.Single // for the predictor's evaluators of those names

	levelLeverage dd.Num // of the latest working row that was completed
	work          []dd.Num
	ends          [2]float64 // for the inverse link, whose argument must be on the heap
}

// NewRow returns the Row for a design that was built as the predictor's own was.
func (p *Predictor) NewRow(d *rows.Design) *Row {
	r := &Row{predictor: p, design: d, values: p.values.reader.NewSingle(d)}
	r.spread = r.values
	if p.spread != nil && p.spread != p.values {
		r.spread = p.spread.reader.NewSingle(d)
	}
	return r
}

// Value returns the prediction.
func (r *Row) Value() (float64, error) {
	p := r.predictor
	v, err := r.fitted(p.values, r.values, false)
	if err != nil || p.regression.InverseLink == nil {
		return v, err
	}
	r.ends[0] = v
	p.regression.InverseLink(r.ends[:1])
	mean := r.ends[0]
	if math.IsInf(mean, 0) {
		return math.NaN(), check.NotFinite("the prediction", 0, mean)
	}
	return mean, nil
}

// fitted reads the row into s, and returns one fit's value there, or NaN for a row that the fit skips as missing.
// If complete is set, it leaves the whole working row in s.
func (r *Row) fitted(e *evaluator, s *rows.Single, complete bool) (float64, error) {
	x := &e.fit.solution
	if !s.Read() {
		if x.SkipsMissing && s.Missing() {
			return math.NaN(), nil
		}
		return r.byPass(e.fit)
	}
	base := e.bases[s.Level]
	if e.newLabels != nil {
		base = base.Add(s.NewLabelCorrection(e.newLabels))
	}
	v := fittedAt(&x.Basis, e.gamma, &s.Z, base).Hi + 0 // adding 0 turns −0 into 0
	hasDropped := len(x.Dropped) > 0
	if complete || hasDropped {
		r.levelLeverage = s.Complete()
	}
	if !dd.Finite(v) || hasDropped && e.fit.uncertainty().inverse.Breaks(&s.Z, &r.work) != model.NoColumn {
		return r.byPass(e.fit)
	}
	return v, nil
}

// byPass returns what a pass over the design makes of its row, which is nearly always an error that names the fault.
func (r *Row) byPass(f *Fit) (float64, error) {
	values, err := f.Predict(r.design, check.Watch{})
	if err != nil {
		return math.NaN(), err
	}
	return values[0], nil
}

// MeanInterval returns the interval for the prediction.
func (r *Row) MeanInterval(level float64) (lo, hi float64, err error) {
	if p := r.predictor; p.spread == nil {
		return noInterval(fmt.Errorf("%w: a %s fit has no standard errors, and so no intervals",
			check.ErrDomain, p.regression.Kind))
	}
	return r.interval(level, 0)
}

// PredictionInterval returns the interval for a new observation, whose weight or sigma the choice may hold.
func (r *Row) PredictionInterval(level float64, choice *rows.Choice) (lo, hi float64, err error) {
	regression := &r.predictor.regression
	if !regression.HasScatter {
		return noInterval(fmt.Errorf("%w: a %s fit has no prediction interval for a new observation",
			check.ErrDomain, regression.Kind))
	}
	scatter, err := regression.Uncertainty.scatterOfOne(choice)
	if err != nil {
		return noInterval(err)
	}
	return r.interval(level, scatter)
}

// interval returns the interval for an observation that has that standard deviation about its mean, which may be 0.
func (r *Row) interval(level, scatter float64) (lo, hi float64, err error) {
	p := r.predictor
	f := p.spread.fit
	if err := f.checkFittedStdErr(); err != nil {
		return noInterval(err)
	}
	value, centre, err := r.centres()
	if err == nil {
		err = check.Level(level)
	}
	if err != nil || math.IsNaN(centre) {
		return noInterval(err)
	}

	p.inverted.Do(func() { f.uncertainty() })
	stdErr := f.widenedStdErr(&r.spread.Z, r.levelLeverage, level, &r.work)
	los, his := r.ends[:1], r.ends[1:]
	los[0], his[0] = centre, math.Hypot(stdErr, scatter)
	widen(los, his, dist.Critical(level, f.ErrorDF()))
	if p.bounded {
		Extend(los, his, []float64{value})
	}
	if link := p.regression.InverseLink; link != nil {
		link(r.ends[:])
	}
	return los[0], his[0], nil
}

// centres returns the fitted value, and the centre of its interval: the same, or the free fit's value if a bound acts.
// It leaves the whole working row in r.spread.
func (r *Row) centres() (value, centre float64, err error) {
	p := r.predictor
	value, err = r.fitted(p.values, r.values, p.spread == p.values)
	if err != nil || p.spread == p.values {
		return value, value, err
	}
	centre, err = r.fitted(p.spread, r.spread, true)
	if !p.bounded {
		centre = value
	}
	return value, centre, err
}

// noInterval returns NaN for both ends, and err, which may be nil.
func noInterval(err error) (lo, hi float64, _ error) { return math.NaN(), math.NaN(), err }
