package robust

import (
	"fmt"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/iterate"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
)

// FitLAD minimises the sum of the absolute errors, Σ wᵢ·|rᵢ|, and so fits the median of y.
// It is [FitQuantile] at 0.5, whose loss is half that sum.
func FitLAD(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	return fitQuantile(d, y, quantileLoss{name: "absolute errors", tau: 0.5, multiple: 2}, opts, "robust.FitLAD")
}

// FitQuantile fits the quantile tau of y, between 0 and 1, as R's quantreg::rq does:
//
//	minimise Σ wᵢ·rᵢ·(tau if rᵢ > 0, and tau − 1 if not)
//
// The answer is an exact minimum, and passes through as many rows as it has
// coefficients. Where several fits tie, it is one of those. The standard errors let
// the density of y differ between rows, as those of summary.rq(se = "nid") do.
// If y is coarsely rounded, they come from y spread evenly over each rounding step.
func FitQuantile(d *lsq.Design, y []float64, tau float64, opts ...Option) (*Result, error) {
	if !(tau > 0 && tau < 1) {
		return nil, fmt.Errorf("%w: the quantile is %v, and must be between 0 and 1", lsq.ErrDomain, tau)
	}
	l := quantileLoss{name: "quantile " + report.Number(tau), tau: tau, multiple: 1}
	return fitQuantile(d, y, l, opts, "robust.FitQuantile")
}

// A quantileLoss is the loss of a quantile fit, as the caller sees it.
type quantileLoss struct {
	name     string
	tau      float64
	multiple float64 // of the loss in the documentation of FitQuantile
}

func fitQuantile(d *lsq.Design, y []float64, l quantileLoss, opts []Option, call string) (*Result, error) {
	settings, err := readQuantileOptions(opts, call)
	if err != nil {
		return nil, err
	}
	p, err := openProblem((*rows.Design)(d), y, settings.problem)
	if err != nil {
		return nil, err
	}
	defer p.close()
	q := &quantileFit{
		problem:  p,
		tau:      l.tau,
		fit:      p.leastSquares.Clone(),
		control:  settings.control,
		multiple: l.multiple,
	}
	if err := q.minimise(); err != nil {
		return nil, err
	}
	return q.result(l.name)
}

// A quantileFit is the search for one quantile of a problem.
type quantileFit struct {
	problem *problem
	tau     float64

	fit     *refit.Predictor // where the search stands
	reduced *refit.Predictor // the same fit in the working columns of least squares, if a reduction found it
	onFit   float64          // a residual within this is rounding

	control    iterate.Control
	multiple   float64 // of the loss, for the caller
	iterations int
}

// minimise moves q.fit to the minimum.
func (q *quantileFit) minimise() error {
	if done, err := q.minimiseByPerturbation(); done || err != nil {
		return err
	}
	_, err := q.findVertex()
	return err
}

// findVertex moves q.fit to the minimum: by way of a few of the rows if it can, and otherwise by all of them.
// It returns the rows that the fit passes through.
func (q *quantileFit) findVertex() (basis []int, err error) {
	if basis, err := q.minimiseByReduction(); basis != nil || err != nil {
		return basis, err
	}
	return q.minimiseWhole()
}

// minimiseWhole solves the linear program of all the rows, and returns its vertex.
func (q *quantileFit) minimiseWhole() (basis []int, err error) {
	weights := make([]float64, len(q.problem.y))
	if err := q.problem.fill(weights, weightOf); err != nil {
		return nil, err
	}
	return q.solveProgram(weights)
}

// moveToVertex moves q.fit to a fit that passes through the rows of a basis, and counts that as a step.
func (q *quantileFit) moveToVertex(fit *refit.Predictor, basis []int) error {
	q.fit = fit
	q.onFit = roundingThrough(q.problem.y, basis)
	return q.count(fit.OwnCoef(), func() (float64, error) {
		m, err := q.measure(nil)
		return m.loss.Hi, err
	})
}

// count counts a step, shows it to the callback, and enforces the limit on iterations. Only a callback needs the loss.
func (q *quantileFit) count(coef []float64, loss func() (float64, error)) error {
	const mostSteps = 10000
	q.iterations++
	if err := q.problem.linear.Cancelled(); err != nil {
		return err
	}
	var value float64
	if q.control.Callback != nil {
		var err error
		if value, err = loss(); err != nil {
			return err
		}
	}
	return q.control.Step(q.iterations, mostSteps, coef, q.multiple*value)
}

// residualRounding bounds the residual of a row that lies on a fit, relative to y. Residuals are found in
// double-double, so this leaves eight digits for the condition of the fit.
const residualRounding = 1e-24

// roundingThrough returns the size below which a residual is rounding, for the fit through the rows of a basis.
func roundingThrough(y []float64, basis []int) (size float64) {
	for _, i := range basis {
		size = max(size, residualRounding*math.Abs(y[i]))
	}
	return size
}

// A measure is what the residuals of a quantile fit come to.
type measure struct {
	loss dd.Num
	ties float64 // the observations that lie on the fit
}

// measure returns the loss and the ties of q.fit. Unless weighted is nil, it also sets each row's entry there to w·r.
func (q *quantileFit) measure(weighted []float64) (measure, error) {
	p := q.problem
	return rows.Reduce(p.linear.Rows, rows.Pass{}, rows.Reduction[measure]{
		Add: func(part *measure, b *rows.Block) error {
			residuals, err := q.fit.Residuals(b)
			if err != nil {
				return err
			}
			m := *part
			for i, r := range residuals {
				times := p.times(b.Row(i))
				if size := math.Abs(r); size <= residualRounding*math.Abs(b.Y[i]) || size <= q.onFit {
					r = 0
					m.ties += times
				}
				residuals[i] = p.precisionOf(b, i) * r
				slope := 0.5 + math.Copysign(1, r)*(q.tau-0.5) // τ above the fit, and 1 − τ below
				m.loss = m.loss.Plus(times * math.Abs(residuals[i]) * slope)
			}
			*part = m
			if weighted != nil {
				b.Scatter(weighted, residuals)
			}
			return nil
		},
		Merge: func(total, part *measure) {
			total.loss = total.loss.Add(part.loss)
			total.ties += part.ties
		},
	})
}

// scaleOf returns the scale of a quantile fit's residuals, or NaN if they are too few to have one.
func (p *problem) scaleOf(residuals []float64) float64 {
	if p.df() <= 1 {
		return math.NaN()
	}
	return p.ranker().medianSize(residuals, p.observations) / normalMedian
}

// result returns the finished fit, whose loss has that name.
func (q *quantileFit) result(method string) (*Result, error) {
	p := q.problem
	residuals := p.perRow()
	m, err := q.measure(residuals)
	if err != nil {
		return nil, err
	}
	sigma := p.scaleOf(residuals)
	covariance, err := q.covariance(residuals, sigma, m.ties)
	if err != nil {
		return nil, err
	}
	return newResult(Result{
		fit:        finished(q.fit),
		covariance: covariance,
		method:     method,
		iterations: q.iterations,
		loss:       q.multiple * m.loss.Hi,
		sigma:      sigma,
	}), nil
}
