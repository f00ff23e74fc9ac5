package robust

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
)

// FitHuber minimises a loss that is r² for residuals within 1.345 scales, and
// grows only linearly beyond. The scale is the median absolute residual over
// 0.6745, and is found along with the fit. Weights are inverse variances. Without them, this is rlm of R's MASS.
func FitHuber(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	return fitM(d, y, opts, "robust.FitHuber", loss{name: "Huber", c: 1.345})
}

// FitBisquare is [FitHuber] with Tukey's loss, which ignores a row altogether
// beyond 4.685 scales. That loss can have several minima: this is the one that is reached from the fit of absolute errors.
func FitBisquare(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	return fitM(d, y, opts, "robust.FitBisquare", loss{name: "bisquare", c: 4.685, redescends: true})
}

type loss struct {
	name       string
	c          float64
	redescends bool
}

// at describes the loss at z = |r|/(c·scale). With ψ half its derivative, the weight is ψ/z and the slope is ψ′.
func (l *loss) at(z float64) (value, weight, slope float64) {
	if l.redescends {
		rest := max(0, 1-z*z)
		return (1 - rest*rest*rest) / 3, rest * rest, rest * (5*rest - 4)
	}
	// The bits are compared, as a branch would often be mispredicted.
	const one = 0x3ff << 52
	bits := math.Float64bits(z)
	psi := math.Float64frombits(min(bits, one))
	return psi * (2*z - psi), 1 / math.Float64frombits(max(bits, one)), math.Float64frombits(one &^ uint64(int64(one-bits)>>63))
}

// A reweighting repeats: find the scale, weigh the rows by their residuals, and fit.
type reweighting struct {
	*problem
	loss
	ranker
	residuals []float64 // times √w, for each of the caller's rows
	scale     float64
	limit     float64 // once the scale is 0, the rows within this count in full, and the rest not at all
	rounding  float64 // of a typical √w·y
	jumps     extrapolation
}

func fitM(d *lsq.Design, y []float64, opts []Option, call string, l loss) (_ *Result, err error) {
	p, err := newProblem((*rows.Design)(d), y, opts, common|option.Tuning, call)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	defer p.Options.Limits.Watch.Catch(&err)
	l.c = cmp.Or(p.Options.Tuning, l.c)
	m := &reweighting{problem: p, loss: l, residuals: p.perRow()}
	if err := m.run(); undetermined(err) {
		return nil, fmt.Errorf("%w: too many rows are discounted to determine every coefficient; try FitLAD", lsq.ErrSingular)
	} else if err != nil {
		return nil, err
	}
	return m.result()
}

const usualIterations = 20000

func (m *reweighting) run() error {
	const patience = 100
	if _, err := m.update(nil); err != nil {
		return err
	}
	m.rounding = dd.U * m.medianSize(m.residuals, m.count)
	if _, err := m.update(m.fit); err != nil {
		return err
	}
	if m.redescends {
		if err := m.startFromAbsoluteErrors(); err != nil {
			return err
		}
	}
	if done, err := m.hurry(); done || err != nil {
		return err
	}
	for change, least := math.Inf(1), math.Inf(1); ; {
		scale := m.residualScale()
		if m.rounding == 0 && m.iterations == 0 {
			m.rounding = dd.U2 * scale
		}
		if scale <= 2*m.rounding {
			return m.finishExact(max(scale, m.rounding))
		}
		// A scale that is on its way to 0 could take very long to get there.
		if m.iterations%patience == patience-1 && m.jumps.vanishing(scale) && m.collapses(scale) {
			return m.finishExact(m.rounding)
		}
		if m.iterations == 3*patience {
			if found, err := m.bracket(scale); found || err != nil {
				return err
			}
			scale = m.residualScale()
		}
		change = max(change, math.Abs(m.scale-scale)/scale)
		m.scale = scale
		if change < 1e-14 || change < 1e-11 && change >= least {
			return nil
		}
		least = min(least, change)
		var err error
		if change, err = m.reweigh(); err != nil {
			return err
		}
		if err := m.step(usualIterations, m.fit.Own(), m.total); err != nil {
			return err
		}
		if m.iterations >= 30 && change > 1e-11 {
			m.jumps.take(m.residuals, scale)
		}
	}
}

// startFromAbsoluteErrors moves the fit near to that of absolute errors. A loss that ignores outliers keeps to the
// minimum that it starts near, and a cluster of them can draw least squares so far that they no longer stand out.
//
// It reweights by Huber's loss with a small constant, which is the absolute error with its corner rounded.
// So it costs a few ordinary steps on any design, and only one where least squares was near already.
func (m *reweighting) startFromAbsoluteErrors() error {
	const corner, nearEnough = 0.1, 0.05 // in scales
	own := m.loss
	defer func() { m.loss = own }()
	m.loss = loss{c: corner}
	for range usualIterations {
		m.scale = m.startingScale()
		if m.scale <= 2*m.rounding {
			break
		}
		if change, err := m.reweigh(); change < nearEnough || err != nil {
			return err
		}
	}
	return nil
}

// startingScale is the scale of a fit of absolute errors. That passes through a row for each coefficient, so those rows are left out.
func (m *reweighting) startingScale() float64 {
	return m.medianSize(m.residuals, m.count+m.fit.Rank()) / normalMedian
}

// residualScale returns the scale that the residuals now show: median |r| / 0.6745.
func (m *reweighting) residualScale() float64 {
	if m.redescends && m.iterations == 0 {
		return m.startingScale()
	}
	return m.medianSize(m.residuals, m.count) / normalMedian
}

// update sets the residuals to those of a fit, or for nil to y. It returns the largest change, relative to the scale or the residual.
func (m *reweighting) update(fit *refit.Predictor) (float64, error) {
	var changes [parallel.MostChunks]float64
	err := m.Each(func(b *rows.Block) (err error) {
		residuals, change := b.Y, changes[b.Chunk()]
		if fit != nil {
			if residuals, err = fit.Residuals(b); err != nil {
				return err
			}
		}
		for i, r := range residuals {
			if b.W != nil {
				r *= math.Sqrt(b.W[i])
			}
			old := &m.residuals[b.Row(i)]
			if moved, unit := math.Abs(r-*old), m.scale+math.Abs(r); moved > change*unit {
				change = moved / unit
			}
			*old = r
		}
		changes[b.Chunk()] = change
		return nil
	})
	return slices.Max(changes[:]), err
}

// discount is how much a row counts, from 1 down to 0.
func (m *reweighting) discount(b *rows.Block, i int) float64 {
	size := math.Abs(m.residuals[b.Row(i)])
	if m.scale > 0 {
		_, weight, _ := m.at(size / (m.c * m.scale))
		return weight
	}
	if size <= max(m.limit, 1000*dd.U*math.Sqrt(weightOf(b, i))*math.Abs(b.Y[i])) { // or within its own rounding
		return 1
	}
	return 0
}

// total returns the loss in the units of an RSS.
func (m *reweighting) total() (sum float64) {
	unit := m.c * m.scale
	for _, r := range m.residuals {
		if value, _, _ := m.at(math.Abs(r) / unit); r == r {
			sum += value
		}
	}
	return sum * unit * unit
}

// reweigh takes the next step, and returns its change.
func (m *reweighting) reweigh() (float64, error) {
	err := m.solve(m.fit, m.response(0))
	if undetermined(err) && m.scale > 0 {
		// Every row that bears on some coefficient is ignored, so let them draw it towards their median.
		err = m.solve(m.fit, m.response(1e-12))
	}
	if err != nil {
		return 0, err
	}
	return m.update(m.fit)
}

// response has an ignored row pull as hard as one that is leak scales away. A gross outlier is first
// brought nearer and given more weight, for the same pull: a fit is accurate only relative to its largest √w·y.
func (m *reweighting) response(leak float64) refit.Weighted {
	const least = 1e-10
	return func(b *rows.Block, z, w []float64) (err error) {
		var fitted []float64
		for i, y := range b.Y {
			discount, r := m.discount(b, i), m.residuals[b.Row(i)]
			if discount == 0 && leak > 0 {
				discount = leak * m.scale / math.Abs(r)
			}
			if discount > 0 && discount < least && math.Abs(r) > m.scale/math.Sqrt(least) {
				if fitted == nil {
					if fitted, err = m.fit.Fitted(b); err != nil {
						return err
					}
				}
				y, discount = fitted[i]+r/math.Sqrt(weightOf(b, i))*discount/least, least
			}
			z[i], w[i] = y, weightOf(b, i)*discount
		}
		return nil
	}
}

// When most rows lie exactly on a fit, the scale goes to 0.

// collapses moves to the fit of the nearer half of the rows, if it passes through them.
func (m *reweighting) collapses(scale float64) bool {
	fit, residuals, before := m.fit, m.residuals, m.scale
	m.fit, m.residuals, m.scale, m.limit = new(refit.Predictor), slices.Clone(residuals), 0, scale
	if m.refitKept() == nil && m.medianSize(m.residuals, m.count) <= 2*m.rounding {
		return true
	}
	m.fit, m.residuals, m.scale = fit, residuals, before
	return false
}

// finishExact ends a fit that passes through most of the rows. Its scale is 0, so the others count for nothing.
func (m *reweighting) finishExact(rounding float64) error {
	m.scale, m.limit = 0, 1000*rounding
	return m.refitKept()
}

// refitKept fits the rows that count in full. If they leave a coefficient free, the
// others settle it by absolute errors, as they do when the scale goes to 0.
func (m *reweighting) refitKept() error {
	if _, err := m.reweigh(); !undetermined(err) {
		return err
	}
	lad, weights := *m.problem, make([]float64, len(m.y)) // which shares the fit
	lad.iterating, lad.iterations = new(option.Set), 0
	m.Each(func(b *rows.Block) error {
		for i := range b.Rows {
			weights[b.Row(i)] = math.Sqrt(weightOf(b, i)) * max(m.discount(b, i), 1e-6)
		}
		return nil
	})
	if err := lad.solve(lad.fit, refit.Lists(m.y, weights)); err != nil {
		return err
	}
	if _, err := lad.minimise(0.5, 2, weights); err != nil {
		return err
	}
	_, err := m.update(m.fit)
	return err
}

func (m *reweighting) result() (*Result, error) {
	r := m.newResult(m.name + " loss with the constant " + report.Number(m.c))
	r.sigma, r.loss = m.scale, 0
	switch {
	case r.df == 0:
		r.note = "no standard errors: no rows are spare"
	case m.scale > 0 && m.lumped():
		r.note = "no standard errors: most rows have the same y, so the scale says nothing of the rest"
	case m.scale > 0:
		m.findErrors(r)
	case slices.ContainsFunc(m.residuals, func(v float64) bool { return math.Abs(v) > m.limit }):
		r.note = "no standard errors: most rows lie exactly on the fit, so the scale is 0, and says nothing of the rest"
	default:
		r.scale = 0 // a perfect fit
	}
	m.Each(func(b *rows.Block) error {
		for i := range b.Rows {
			m.residuals[b.Row(i)] = m.discount(b, i)
		}
		return nil
	})
	r.weights = m.residuals
	return r.estimated(), nil
}

// lumped reports whether most rows share one y, and the scale is too small to reach any other.
// It then measures how the fit leans across that lump, and not how y varies.
func (m *reweighting) lumped() bool {
	var lump float64
	lead, count, gap := 0, 0, math.Inf(1)
	for i, y := range m.y { // Boyer and Moore's vote
		switch {
		case math.IsNaN(m.residuals[i]):
		case lead == 0:
			lump, lead = y, 1
		case y == lump:
			lead++
		default:
			lead--
		}
	}
	for i, y := range m.y {
		if y == lump && !math.IsNaN(m.residuals[i]) {
			count++
		} else if d := math.Abs(y - lump); d < gap && !math.IsNaN(m.residuals[i]) {
			gap = d
		}
	}
	return 2*count >= m.count && m.scale < gap*m.typicalRoot()
}

func (m *reweighting) findErrors(r *Result) {
	var parts [parallel.MostChunks]infer.Psi
	var curved refit.Predictor
	unit := m.c * m.scale
	err := m.solve(&curved, refit.Weighted(func(b *rows.Block, z, w []float64) error {
		for i := range z {
			_, _, slope := m.at(math.Abs(m.residuals[b.Row(i)]) / unit)
			z[i], w[i] = 0, weightOf(b, i)*max(slope, infer.LeastSlope)
		}
		return nil
	}))
	m.Each(func(b *rows.Block) error {
		psi := parts[b.Chunk()]
		for i := range b.Rows {
			z := math.Abs(m.residuals[b.Row(i)]) / unit
			value, weight, slope := m.at(z)
			psi.Add(value, min(z, 1e300)*weight, slope)
		}
		parts[b.Chunk()] = psi
		return nil
	})
	var psi infer.Psi
	for k := range parts {
		psi.Merge(&parts[k])
	}
	solution := &curved.Solution
	if err != nil {
		solution = nil
	}
	r.loss = psi.Loss * unit * unit
	errors, scale, _ := psi.Fit(&m.First, solution, unit, r.df, m.Options.Limits.Watch)
	m.Options.Limits.Watch.Poll()
	r.errors, r.scale, r.unknown = errors, scale.Sigma, scale.Unknown
	if r.unknown != nil {
		r.note = "no standard errors for " + report.List(r.fit.Names(), r.unknown) + ": every row that bears on that is discounted"
	}
}
