package lsq

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/option"
)

// Diagnostics show which rows a fit depends on, and whether its errors behave
// as least squares assumes. The names in brackets are R's.
type Diagnostics struct {
	// One value for each row, and NaN for a row that the fit left out. Under
	// Counts, a value is that of one of the row's observations.
	Fitted       []float64
	Residuals    []float64 // y − Fitted
	Leverage     []float64 // how much a row's y moves its own fitted value, from 0 to 1 (hatvalues)
	Standardized []float64 // the residual over its standard error (rstandard)
	Studentized  []float64 // the same, with σ estimated without that row, unless Sigmas gave it (rstudent)
	Cook         []float64 // how far the fit would move without the row (cooks.distance)
	LeaveOneOut  []float64 // the residual from the fit that is made without the row

	PRESS        float64 // Σ w·LeaveOneOut²: the lower, the better the model predicts
	DurbinWatson float64 // of the weighted residuals, in order: near 2 if neighbours are independent

	// One value for each column.
	VIF []float64    // by how much the other columns inflate the coefficient's variance; NaN for the constant
	HC  [4][]float64 // standard errors that allow for unequal variances: HC0 to HC3 (sandwich::vcovHC)
}

// Diagnose takes the fit's own data again, as a result keeps none. Pass the
// same weights, and SkipMissing if the fit had it. Other data is [ErrShape].
func (r *Result) Diagnose(d *Design, y []float64, opts ...Option) (*Diagnostics, error) {
	s, err := r.observedRows(d, y, opts, "Diagnose")
	if err != nil {
		return nil, err
	}
	return r.diagnose(s)
}

// Diagnose is [Result.Diagnose] for the points that were fitted. For an
// exponential or a power, the diagnostics are on the log scale.
func (c *curve) Diagnose(x, y []float64, opts ...Option) (*Diagnostics, error) {
	if c.empty() {
		return nil, errNoFit
	}
	s := sample{model: c.model}
	err := s.opts.Parse(opts, fitOptions|option.ThroughOrigin, "Diagnose")
	if err == nil {
		err = s.takePoints(x, y)
	}
	if err != nil {
		return nil, err
	}
	return c.diagnose(&s)
}

// An examiner takes the rows in order. Its sums are in the units of the fit's.
type examiner struct {
	*Result
	out                   *Diagnostics
	count, previous       float64
	squares, press, jumps dd.Num
	meat                  [4][]dd.Num
	z, influence          []dd.Num
}

func (r *Result) diagnose(s *sample) (*Diagnostics, error) {
	d := new(Diagnostics)
	for _, list := range []*[]float64{&d.Fitted, &d.Residuals, &d.Leverage, &d.Standardized, &d.Studentized, &d.Cook, &d.LeaveOneOut} {
		*list = slices.Repeat([]float64{math.NaN()}, s.rows)
	}
	e := examiner{Result: r, out: d}
	for k := range e.meat {
		e.meat[k] = make([]dd.Num, r.y())
	}
	s.opts.Given, s.opts.Workers = s.opts.Given|option.Workers, 1
	if err := s.pass(pass{columns: r.y() + 1, visit: e.examineBlock}); err != nil {
		return nil, err
	}
	size := r.sums.Square(r.y()) + dot(r.gamma, r.gamma).Hi*r.sums.Weight()
	if e.count != r.sums.Count || s.opts.Has(option.Sigmas) != r.knownScale || !(math.Abs(e.squares.Sub(r.rss).Hi) <= 1e-9*r.rss.Hi+1e-22*size) {
		return nil, fmt.Errorf("%w: these rows and weights are not the ones that were fitted", ErrShape)
	}
	d.PRESS, d.DurbinWatson = dd.Ldexp(e.press.Hi, 2*r.unit()), e.jumps.Hi/r.rss.Hi
	if r.rss.Hi == 0 {
		d.DurbinWatson = math.NaN()
	}
	d.VIF, d.HC = r.inflation(), e.sandwiches()
	if r.constraints != nil { // a ridge fit is still linear in y, so its leverage holds
		invalid := [][]float64{d.Studentized, d.VIF, d.HC[0], d.HC[1], d.HC[2], d.HC[3]}
		if len(r.held()) > 0 {
			invalid, d.PRESS = append(invalid, d.Leverage, d.LeaveOneOut), math.NaN()
		}
		for _, list := range invalid {
			copy(list, slices.Repeat([]float64{math.NaN()}, len(list)))
		}
	}
	return d, nil
}

func (e *examiner) examineBlock(b *reader) error {
	if err := b.expand(); err != nil {
		return err
	}
	if b.anyNotFinite() {
		return b.notFinite()
	}
	b.weigh()
	residuals := b.panel.Residuals(&b.block, e.sums.Axes, e.gamma)
	for i := range b.block.Rows {
		weight, times := dd.Of(1).Ldexp(-e.sums.WeightExp), 1.0
		if w := b.block.Weights; b.opts.Has(option.Counts) {
			times = b.ws[i]
		} else if w != nil {
			weight = dd.Num{Hi: w.Hi[i], Lo: w.Lo[i]}.Ldexp(b.block.WeightExp - e.sums.WeightExp)
		}
		residual := dd.Num{Hi: residuals.Hi[i], Lo: residuals.Lo[i]}
		e.squares = e.squares.AddMul(weight.Times(times), residual.Mul(residual))
		if e.rss.Hi == 0 { // what is left is rounding
			residual = dd.Num{}
		}
		e.z = e.workingRow(e.z, &b.block, i)
		e.out.Fitted[b.row(i)] = e.fitted(e.z).Hi
		e.examine(b.row(i), residual, weight, times)
	}
	return nil
}

// examine takes the row in e.z, with its residual r and weight w. For h its
// leverage, leaving it out changes the coefficients by G⁻¹z·w·r/(1 − h), and
// lowers the RSS by w·r²/(1 − h). The rest follows from those two.
func (e *examiner) examine(row int, residual, weight dd.Num, times float64) {
	r, yExp := residual.Hi, e.sums.Axes[e.y()].Exp
	h := e.uncertainty().leverage(e.z, &e.influence).Mul(weight)
	spare := h.Neg().Plus(1).Hi // 1 − h
	if spare < 1e-20 {          // the row alone fixes some coefficient
		h, spare, r = dd.Of(1), math.NaN(), 0
	}
	d, w := e.out, weight.Hi
	weighted := math.Sqrt(w) * r
	scale, exp := e.noise()
	standard := dd.Ldexp(weighted/scale.Hi, -exp) / math.Sqrt(spare)
	d.Residuals[row], d.LeaveOneOut[row] = dd.Ldexp(r, yExp), dd.Ldexp(r/spare, yExp)
	d.Leverage[row], d.Standardized[row], d.Studentized[row] = h.Hi, standard, standard
	d.Cook[row] = standard * standard * h.Hi / (spare * float64(e.rank()))
	if !e.knownScale {
		// A gross outlier is nearly all of the RSS, so the rest is taken in double-double.
		rest := e.rss.Sub(weight.Mul(residual).Mul(residual).Div(h.Neg().Plus(1))).Hi
		if rest < 1e-26*e.rss.Hi || e.df() == 1 {
			rest = 0
		}
		d.Studentized[row] = weighted / math.Sqrt(spare*rest/(e.df()-1))
	}

	e.press = e.press.Plus(times * (weighted / spare) * (weighted / spare))
	if e.count > 0 {
		e.jumps = e.jumps.Plus((weighted - e.previous) * (weighted - e.previous))
	}
	e.count, e.previous = e.count+times, weighted

	e.toCaller(e.influence, false)
	for j, v := range e.influence {
		pull := v.Hi * w * r * dd.Pow2(-headroom/2)
		for k, factor := range [...]float64{1, 1, 1 / spare, 1 / (spare * spare)} {
			e.meat[k][j] = e.meat[k][j].Plus(times * pull * pull * factor)
		}
	}
}

// sandwiches returns HC0 to HC3: the lengths of the rows' pulls on each coefficient.
func (e *examiner) sandwiches() (hc [4][]float64) {
	exps := e.exps(nil)
	for k, meat := range e.meat {
		correction := 1.0
		if k == 1 {
			correction = e.sums.Count / e.df()
		}
		for j := 1; j < e.y(); j++ {
			se := dd.Ldexp(math.Sqrt(meat[j].Hi*correction), exps[j]+headroom/2)
			if slices.Contains(e.dropped, j) || e.df() == 0 {
				se = math.NaN()
			}
			hc[k] = append(hc[k], se)
		}
	}
	return hc
}

// inflation returns each column's entry of (MᵀM)⁻¹ times its own sum of squares, centred if there is a constant.
func (r *Result) inflation() (vif []float64) {
	plain := tally{model: r.model}
	plain.sums.Set(&r.sums)
	plain.keepPolynomials(nil)
	c, exps := r.toCallerBothWays(r.uncertainty().inverse), r.exps(nil)
	for j := 1; j < r.y(); j++ {
		v := math.NaN()
		if c := c[j*r.y()+j].Hi; c != 0 && (j != r.constant || r.implied()) {
			squares := plain.sums.Uncentred(j)
			if r.constants() != 0 {
				squares = plain.sums.Centred(j)
			}
			v = dd.Ldexp(c*squares, 2*(headroom+exps[j]+plain.sums.Axes[j].Exp-r.sums.Axes[r.y()].Exp))
		}
		vif = append(vif, v)
	}
	return vif
}
