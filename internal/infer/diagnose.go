package infer

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// Diagnostics are the root package's.
type Diagnostics struct {
	Fitted, Residuals, Leverage, Standardized, Studentized, Cook, LeaveOneOut []float64
	PRESS, DurbinWatson                                                       float64
	VIF                                                                       []float64
	HC                                                                        [4][]float64
}

// An examiner takes the rows in order. Its sums are in the units of the fit's.
type examiner struct {
	fit                   *Fit
	x                     *solve.Solution
	u                     *uncertainty
	df                    float64
	sample                *rows.Sample
	out                   *Diagnostics
	count, previous       float64
	squares, press, jumps dd.Num
	meat                  [4][]dd.Num
	z, influence          []dd.Num
}

// Diagnose examines the fit's own rows, which take gives to a sample that has the options.
func (f *Fit) Diagnose(opts []option.Option, allowed option.Kind, take func(*rows.Sample, *model.Model) error) (*Diagnostics, error) {
	if f == None {
		return nil, check.ErrNoFit
	}
	x, s := &f.solution, f.open(opts, allowed, "Diagnose")
	defer s.Close()
	if err := take(s, x.Model); err != nil {
		return nil, err
	}
	d := new(Diagnostics)
	for _, list := range []*[]float64{&d.Fitted, &d.Residuals, &d.Leverage, &d.Standardized, &d.Studentized, &d.Cook, &d.LeaveOneOut} {
		*list = nans(s.Len())
	}
	e := examiner{fit: f, x: x, u: f.uncertainty(), df: f.Score().df(), sample: s, out: d}
	for k := range e.meat {
		e.meat[k] = make([]dd.Num, x.Y())
	}
	if err := s.InOrder(e.examineBlock); err != nil {
		return nil, err
	}
	size := x.Sums.Square(x.Y()) + dd.Dot(x.Gamma, x.Gamma).Hi*x.Sums.Weight()
	if e.count != x.Sums.Count || s.Options.Has(option.Sigmas) != x.KnownScale || !(math.Abs(e.squares.Sub(x.RSS).Hi) <= 1e-9*x.RSS.Hi+1e-22*size) {
		return nil, fmt.Errorf("%w: these rows and weights are not the ones that were fitted", check.ErrShape)
	}
	d.PRESS, d.DurbinWatson = dd.Ldexp(e.press.Hi, 2*x.Unit()), e.jumps.Hi/x.RSS.Hi
	if x.RSS.Hi == 0 {
		d.DurbinWatson = math.NaN()
	}
	d.VIF, d.HC = f.inflation(), e.sandwiches()
	if x.Ridge() > 0 || x.Unresolved { // a ridge fit is still linear in y, so its leverage holds
		for _, list := range [][]float64{d.Studentized, d.VIF, d.HC[0], d.HC[1], d.HC[2], d.HC[3]} {
			copy(list, nans(len(list)))
		}
	}
	return d, nil
}

func (e *examiner) examineBlock(b *rows.Block) error {
	if err := b.Expand(e.sample.Columns(e.x.Model)); err != nil {
		return err
	}
	if err := b.CheckFinite(); err != nil {
		return err
	}
	x, weighting := e.x, e.sample.Options.Given&option.Weighting
	b.Weigh(weighting)
	residuals := b.ExactResiduals(&x.Basis, x.Gamma)
	for i := range b.Rows {
		weight, times := dd.Of(1).Ldexp(-x.Sums.WeightExp), 1.0
		if w := b.Weights; weighting == option.Counts {
			times = b.W[i]
		} else if w != nil {
			weight = dd.Num{Hi: w.Hi[i], Lo: w.Lo[i]}.Ldexp(b.WeightExp - x.Sums.WeightExp)
		}
		residual := dd.Num{Hi: residuals.Hi[i], Lo: residuals.Lo[i]}
		e.squares = e.squares.AddMul(weight.Times(times), residual.Mul(residual))
		if x.RSS.Hi == 0 { // what is left is rounding
			residual = dd.Num{}
		}
		e.z = x.Row(e.z, &b.Block, i)
		e.out.Fitted[b.Row(i)] = e.fit.fitted(e.z).Hi
		e.examine(b.Row(i), residual, weight, times)
	}
	return nil
}

// examine takes the row in e.z, with its residual r and weight w. For h its
// leverage, leaving it out changes the coefficients by G⁻¹z·w·r/(1 − h), and
// lowers the RSS by w·r²/(1 − h). The rest follows from those two.
func (e *examiner) examine(row int, residual, weight dd.Num, times float64) {
	x, r, yExp := e.x, residual.Hi, e.x.YAxis().Exp
	h := e.u.Leverage(e.z, &e.influence).Mul(weight)
	spare := h.Neg().Plus(1).Hi // 1 − h
	if spare < 1e-20 {          // the row alone fixes some coefficient
		h, spare, r = dd.Of(1), math.NaN(), 0
	}
	d, w := e.out, weight.Hi
	weighted := math.Sqrt(w) * r
	standard := dd.Ldexp(weighted/e.u.scale.Hi, -e.u.exp) / math.Sqrt(spare)
	d.Residuals[row], d.LeaveOneOut[row] = dd.Ldexp(r, yExp), dd.Ldexp(r/spare, yExp)
	d.Leverage[row], d.Standardized[row], d.Studentized[row] = h.Hi, standard, standard
	d.Cook[row] = standard * standard * h.Hi / (spare * float64(x.Rank()))
	if !x.KnownScale {
		// A gross outlier is nearly all of the RSS, so the rest is taken in double-double.
		rest := x.RSS.Sub(weight.Mul(residual).Mul(residual).Div(h.Neg().Plus(1))).Hi
		if rest < 1e-26*x.RSS.Hi || e.df == 1 {
			rest = 0
		}
		d.Studentized[row] = weighted / math.Sqrt(spare*rest/(e.df-1))
	}

	e.press = e.press.Plus(times * (weighted / spare) * (weighted / spare))
	if e.count > 0 {
		e.jumps = e.jumps.Plus((weighted - e.previous) * (weighted - e.previous))
	}
	e.count, e.previous = e.count+times, weighted

	x.ToCaller(e.influence)
	for j, v := range e.influence {
		pull := v.Hi * w * r * dd.Pow2(-model.Headroom/2)
		for k, factor := range [...]float64{1, 1, 1 / spare, 1 / (spare * spare)} {
			e.meat[k][j] = e.meat[k][j].Plus(times * pull * pull * factor)
		}
	}
}

// sandwiches returns HC0 to HC3: the lengths of the rows' pulls on each coefficient.
func (e *examiner) sandwiches() (hc [4][]float64) {
	for k, meat := range e.meat {
		correction := 1.0
		if k == 1 {
			correction = e.x.Sums.Count / e.df
		}
		for j := 1; j < e.x.Y(); j++ {
			se := dd.Ldexp(math.Sqrt(meat[j].Hi*correction), e.x.Exp(j)+model.Headroom/2)
			if slices.Contains(e.x.Dropped, j) || slices.Contains(e.x.Held(), j) || e.df == 0 {
				se = math.NaN()
			}
			hc[k] = append(hc[k], se)
		}
	}
	return hc
}

// inflation returns each column's entry of (MᵀM)⁻¹ times its own sum of squares, centred if there is a constant.
func (f *Fit) inflation() (vif []float64) {
	x := &f.solution
	var plain model.Equations
	plain.Set(&x.Equations)
	plain.SetOrigins(nil)
	for j := 1; j < x.Y(); j++ {
		v := math.NaN()
		if c := f.uncertainty().Diagonal(j); c != 0 && (j != x.Constant || x.Implied()) {
			squares := plain.Sums.Uncentred(j)
			if x.Constants() != 0 {
				squares = plain.Sums.Centred(j)
			}
			v = dd.Ldexp(c*squares, 2*(model.Headroom+x.Exp(j)+plain.Sums.Axes[j].Exp-x.YAxis().Exp))
		}
		vif = append(vif, v)
	}
	return vif
}
