package robust

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/iterate"
	"github.com/lsq/lsq/internal/newton"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/root"
	"github.com/lsq/lsq/internal/rows"
)

// FitHuber minimises a loss that is r² for residuals within 1.345 scales, and
// grows only linearly beyond. The scale is the median absolute residual over
// 0.6745, and is found along with the fit. Weights are inverse variances.
// Without them, this is rlm of R's MASS, except on rounded values with many ties,
// such as ratings. The scale is then at least the step between the values,
// or up to half their range if they pile up at its ends.
func FitHuber(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	return fitMEstimate(d, y, huber, opts, "robust.FitHuber")
}

// FitBisquare is [FitHuber] with Tukey's loss, which ignores a row altogether
// beyond 4.685 scales. That loss can have several minima: this is the one that
// is reached from the fit of absolute errors.
func FitBisquare(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	return fitMEstimate(d, y, bisquare, opts, "robust.FitBisquare")
}

func fitMEstimate(d *lsq.Design, y []float64, l loss, opts []Option, call string) (*Result, error) {
	settings, err := readMEstimateOptions(opts, call)
	if err != nil {
		return nil, err
	}
	p, err := openProblem((*rows.Design)(d), y, settings.problem)
	if err != nil {
		return nil, err
	}
	defer p.close()
	l.c = cmp.Or(settings.tuning, l.c)
	e, err := newMEstimate(p, l, settings.control)
	if err != nil {
		return nil, err
	}
	err = e.search()
	if err == nil {
		err = e.allowForRounding()
	}
	if refit.Undetermined(err) {
		return nil, fmt.Errorf("%w: too many rows are discounted to determine every coefficient; try FitLAD",
			lsq.ErrSingular)
	}
	if err != nil {
		return nil, err
	}
	return e.result(settings.spread)
}

// An mEstimate is the search for an M-estimate: an objective, and the driver that minimises it.
type mEstimate struct {
	objective *reweighting
	driver    newton.Driver
	grid      grid    // of y
	noisyRows float64 // those that miss the fit by a few steps, if the grid has set the scale, and otherwise 0
}

// mostReweightings is the default limit on iterations. It is high because reweighting converges only linearly.
const mostReweightings = 20000

// patience is the number of steps between two looks at why a search is slow. It is empirical.
const patience = 100

// newMEstimate returns a search that stands at the fit of least squares.
func newMEstimate(p *problem, l loss, control iterate.Control) (*mEstimate, error) {
	m := &reweighting{
		problem:   p,
		loss:      l,
		measure:   (*reweighting).medianScale,
		rescale:   (*reweighting).followResiduals,
		at:        newton.At(p.leastSquares),
		residuals: p.perRow(),
		pauseAt:   patience - 1,
		ranker:    p.ranker(),
	}
	if _, err := m.store(func(b *rows.Block) ([]float64, error) { return b.Y, nil }); err != nil {
		return nil, err
	}
	m.rounding = dd.U * m.ranker.medianSize(m.residuals, m.count)

	return &mEstimate{objective: m, driver: newton.Driver{
		Problem:   p.linear,
		Objective: m,
		Scale:     m,
		Float64:   newton.Float64Rules{Tolerance: 1e-14, Subsample: !l.redescends},
		Exact:     newton.ExactRules{Relative: 1e-14, Noise: 1e-11, StallRate: 1},
		Control:   control,
		MostSteps: mostReweightings,
	}}, nil
}

// search finds a fit and a scale that agree. Usually the driver does that at the first call.
// If it is slow to, either the scale is on its way to 0, or the scale and the fit are chasing each other round.
func (e *mEstimate) search() error {
	const roundsBeforeBracket = 3
	m := e.objective
	if m.loss.highBreakdown {
		return e.searchFromSEstimate()
	}
	if m.loss.redescends {
		if err := m.startFromAbsoluteErrors(); err != nil {
			return err
		}
	}
	_, err := e.driver.Minimise()
	lastScale := math.Inf(1)
	for round := 1; errors.Is(err, errSlow); round++ {
		falling := m.scale < lastScale*(1-1e-9)
		lastScale = m.scale
		if falling {
			if collapsed, err := m.collapse(); collapsed || err != nil {
				return err
			}
		}
		if round == roundsBeforeBracket {
			if found, err := e.bracketScale(); found || err != nil {
				return err
			}
		}
		err = e.goOn()
	}
	if errors.Is(err, errZeroScale) {
		return m.finishWithZeroScale(max(m.scale, m.rounding))
	}
	return err
}

// allowForRounding fits again if y is tied, and the scale is less than its grid allows. Such a scale measures
// how near the fit passes to the commonest values, and not how y varies, so the grid's takes its place.
func (e *mEstimate) allowForRounding() error {
	m := e.objective
	p := m.problem
	g := findGrid(p.sampleY(m.residuals))
	e.grid = g
	least := g.leastScale * p.typicalRootWeight()
	if !g.tied || m.scale >= least {
		return nil
	}
	noisy, err := p.noisyRows(m.at.Latest(), g)
	if noisy < leastNoisyRows || err != nil {
		return err
	}
	e.noisyRows = noisy
	m.scale = least
	m.rescale = (*reweighting).keepScale
	return e.goOn()
}

// goOn takes more exact steps from where a slow search stands, within what is left of its limit.
func (e *mEstimate) goOn() error {
	m := e.objective
	m.pauseAt = m.moves + patience
	e.driver.MostSteps = mostReweightings - e.driver.Iterations
	_, err := e.driver.ResumeExactly(m.at)
	return err
}

// startFromAbsoluteErrors moves the fit near to that of absolute errors. A loss that ignores outliers keeps to the
// minimum that it starts near, and a cluster of them can draw least squares so far that they no longer stand out.
//
// It reweights by Huber's loss with a small constant, which is the absolute error with its corner rounded.
// So it costs a few ordinary steps on any design, and only one where least squares was near already.
func (m *reweighting) startFromAbsoluteErrors() error {
	const corner, nearEnough = 0.1, 0.05 // in scales
	ownLoss, ownRule := m.loss, m.rescale
	m.loss = loss{c: corner}
	m.rescale = (*reweighting).followAbsoluteErrors
	driver := newton.Driver{
		Problem:   m.problem.linear,
		Objective: m,
		Exact:     newton.ExactRules{Relative: nearEnough},
		MostSteps: mostReweightings,
	}
	_, err := driver.ResumeExactly(m.at)
	m.loss = ownLoss
	m.rescale = ownRule
	m.moves = 0
	if errors.Is(err, errZeroScale) || errors.Is(err, lsq.ErrNoConvergence) { // it is still a start
		return nil
	}
	return err
}

// bracketScale is for a scale and a fit that never settle together. At a fixed scale the reweighting only goes
// downhill, and ends at a fit whose residuals show a scale of their own. It searches
// for the scale at which those two agree, and reports whether it has found one.
func (e *mEstimate) bracketScale() (found bool, err error) {
	m := e.objective
	m.rescale = (*reweighting).keepScale
	defer func() { m.rescale = (*reweighting).followResiduals }()

	first := m.scale
	var excess float64 // of the residuals' scale over the fixed one, as a share
	fitAt := func(logFactor float64) error {
		m.scale = first * math.Exp(logFactor)
		err := e.goOn()
		excess = m.residualScale()/m.scale - 1
		return err
	}
	if err := fitAt(0); err != nil {
		return false, err
	}
	way := math.Copysign(1, excess)
	search := root.Search{Miss: -way * excess, Stride: 0.01 * way, Bound: 5 * way, Far: math.Inf(1), Tolerance: 1e-13}
	_, _, err = search.FindOrFail(func(logFactor float64) (float64, error) {
		err := fitAt(logFactor)
		return -way * excess, err
	})
	return math.Abs(excess) < 1e-11, err
}

// When most rows lie exactly on a fit, the scale goes to 0, and the other rows count for nothing.

// onFitRoundings is how many roundings of y a residual may be, for its row to lie on a fit whose scale is 0.
const onFitRoundings = 1000

// collapse tries the fit of the rows within one scale, since a scale that is on its way to 0 could take very long
// to get there. If that passes through most of the rows, it ends the search there and reports so.
func (m *reweighting) collapse() (bool, error) {
	trial := *m
	trial.residuals = slices.Clone(m.residuals)
	trial.limit = m.scale
	trial.scale = 0
	if trial.fitKeptRows() != nil || !m.vanishes(trial.ranker.medianSize(trial.residuals, trial.count)) {
		return false, m.problem.linear.Cancelled()
	}
	*m = trial
	return true, m.finishWithZeroScale(m.rounding)
}

// finishWithZeroScale ends a fit that passes through most of the rows, to within their rounding.
func (m *reweighting) finishWithZeroScale(rounding float64) error {
	m.scale = 0
	m.limit = onFitRoundings * rounding
	return m.fitKeptRows()
}

// fitKeptRows moves to the fit of the rows that count in full at a scale of 0. If they leave a coefficient free,
// the other rows settle it by absolute errors, as they do in the limit as the scale goes to 0.
func (m *reweighting) fitKeptRows() error {
	fit, err := m.Solve()
	if refit.Undetermined(err) {
		fit, err = m.fitKeptRowsByAbsoluteErrors()
	}
	if err != nil {
		return err
	}
	_, err = m.moveTo(newton.At(fit))
	return err
}

// fitKeptRowsByAbsoluteErrors returns the fit of absolute errors in which the discounted rows have a slight weight.
func (m *reweighting) fitKeptRowsByAbsoluteErrors() (*refit.Predictor, error) {
	const leastDiscount = 1e-6
	p := m.problem
	weights := make([]float64, len(p.y))
	err := p.fill(weights, func(b *rows.Block, i int) float64 {
		return p.times(b.Row(i)) * math.Sqrt(p.precisionOf(b, i)) * max(m.discount(b, i), leastDiscount)
	})
	if err != nil {
		return nil, err
	}
	median := &quantileFit{problem: p, tau: 0.5, fit: new(refit.Predictor)}
	if err := p.solve(median.fit, refit.Lists(p.y, weights)); err != nil {
		return nil, err
	}
	_, err = median.solveProgram(weights)
	return median.fit, err
}
