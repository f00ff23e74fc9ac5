package robust

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/report"
)

// FitHuber minimises a loss that is r² for residuals within 1.345 scales, and
// grows only linearly beyond. The scale is the median absolute residual over
// 0.6745, and is found along with the fit. Weights are inverse variances. This is rlm of R's MASS.
func FitHuber(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	return fitM(d, y, opts, "robust.FitHuber", loss{"Huber", 1.345, func(z float64) (value, weight, slope float64) {
		if z <= 1 {
			return z * z, 1, 1
		}
		return 2*z - 1, 1 / z, 0
	}})
}

// FitBisquare is [FitHuber] with Tukey's loss, which ignores a row altogether
// beyond 4.685 scales. That loss can have several minima: this is the one that is reached from least squares.
func FitBisquare(d *lsq.Design, y []float64, opts ...Option) (*Result, error) {
	return fitM(d, y, opts, "robust.FitBisquare", loss{"bisquare", 4.685, func(z float64) (value, weight, slope float64) {
		rest := max(0, 1-z*z)
		return (1 - rest*rest*rest) / 3, rest * rest, rest * (5*rest - 4)
	}})
}

// A loss is a function of z = |r|/(c·scale). With ψ half its derivative, the weight is ψ/z and the slope is ψ′.
type loss struct {
	name string
	c    float64
	at   func(z float64) (value, weight, slope float64)
}

// A reweighting repeats: find the scale, weigh the rows by their residuals, and fit.
type reweighting struct {
	*problem
	loss
	roots    []float64 // of the caller's weights
	discount []float64
	before   []float64 // the residuals of the last step
	scale    float64
}

func fitM(d *lsq.Design, y []float64, opts []Option, call string, l loss) (*Result, error) {
	p, err := newProblem(d, y, opts, common|option.Tuning, call)
	defer p.Close()
	if err != nil {
		return nil, err
	}
	l.c = cmp.Or(p.Options.Tuning, l.c)
	m := &reweighting{problem: p, loss: l, roots: make([]float64, len(y)), discount: slices.Repeat([]float64{math.NaN()}, len(y))}
	for _, i := range p.rows {
		m.roots[i] = math.Sqrt(p.weights[i])
	}
	if err := m.run(); undetermined(err) {
		return nil, fmt.Errorf("%w: too many rows are discounted to determine every coefficient; try FitHuber or FitLAD", lsq.ErrSingular)
	} else if err != nil {
		return nil, err
	}
	return m.result()
}

func (m *reweighting) size(i int) float64 { return m.roots[i] * math.Abs(m.residuals[i]) }

func (m *reweighting) run() error {
	const patience, usualIterations = 100, 5000
	rounding := dd.U * median(m.gather(func(i int) float64 { return m.roots[i] * math.Abs(m.y[i]) }))
	for change, least, fall := math.Inf(1), math.Inf(1), 0.0; ; {
		scale := median(m.gather(m.size)) / 0.6745
		if m.iterations > patience { // the scale and the fit may be chasing each other round
			scale = (scale + m.scale) / 2
		}
		if rounding == 0 && m.iterations == 0 {
			rounding = dd.U2 * scale
		}
		if scale <= 2*rounding {
			return m.finishExact(max(scale, rounding))
		}
		// If the scale's falls are set to add up to all of it (Aitken), it is on its way to 0, which could take very long.
		before := fall
		fall = m.scale - scale
		if m.iterations%patience == patience-1 && fall > 1e-9*scale && fall > 0.9*scale*(before-fall)/fall && m.collapses(scale, rounding) {
			return m.finishExact(rounding)
		}
		change = max(change, math.Abs(fall)/scale)
		m.scale = scale
		total := m.weigh()
		if change < 1e-14 || change < 1e-11 && change >= least {
			return nil
		}
		least = min(least, change)
		m.before = append(m.before[:0], m.residuals...)
		if err := m.reweigh(0); undetermined(err) {
			// Every row that bears on some coefficient is ignored, so let them draw it towards their median.
			if err := m.reweigh(1e-12); err != nil {
				return err
			}
		} else if err != nil {
			return err
		}
		change = 0
		for _, i := range m.rows {
			change = max(change, m.roots[i]*math.Abs(m.residuals[i]-m.before[i])/(scale+m.size(i)))
		}
		if err := m.step(usualIterations, m.fit.Own(), func() float64 { return total }); err != nil {
			return err
		}
	}
}

// weigh sets the discounts, and returns the loss in the units of an RSS.
func (m *reweighting) weigh() (total float64) {
	unit := m.c * m.scale
	for _, i := range m.rows {
		value, weight, _ := m.at(m.size(i) / unit)
		m.discount[i], total = weight, total+value
	}
	return total * unit * unit
}

func undetermined(err error) bool {
	return errors.Is(err, lsq.ErrSingular) || errors.Is(err, lsq.ErrTooFewRows)
}

// reweigh takes the next step, in which an ignored row pulls as hard as one that
// is leak scales away. A gross outlier is first brought nearer and given
// more weight, for the same pull: a fit is accurate only relative to its largest √w·y.
func (m *reweighting) reweigh(leak float64) error {
	const least = 1e-10
	var negated []float64 // the fitted values
	copy(m.z, m.y)
	for _, i := range m.rows {
		discount := m.discount[i]
		if discount == 0 && leak > 0 {
			discount = leak * m.scale / m.size(i)
		}
		if discount > 0 && discount < least && m.size(i) > m.scale/math.Sqrt(least) {
			if negated == nil {
				negated = make([]float64, len(m.y))
				if err := m.Residuals(negated, m.fit, negated); err != nil {
					return err
				}
			}
			m.z[i], discount = m.residuals[i]*discount/least-negated[i], least
		}
		m.w[i] = m.weights[i] * discount
	}
	return m.refit(m.z, m.w)
}

func (m *reweighting) result() (*Result, error) {
	r, err := m.newResult(m.roots)
	if err != nil {
		return nil, err
	}
	r.weights, r.sigma, r.method = m.discount, m.scale, m.name+" loss with the constant "+report.Number(m.c)
	unit := m.c * m.scale
	r.scale = unit * infer.HuberScale(len(m.rows), m.fit.Rank(), func(k int) (psi, slope float64) {
		z := m.size(m.rows[k]) / unit
		value, weight, slope := m.at(z)
		r.loss += value
		return min(z, 1e300) * weight, slope
	})
	r.loss *= unit * unit
	if m.scale == 0 {
		r.loss, r.scale = 0, 0
	}
	if r.DF() == 0 {
		r.scale = math.NaN()
	}
	return r.estimated(), nil
}
