package infer

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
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

// An examiner takes the rows of one chunk in order. Its sums are in the units of the fit's.
type examiner struct {
	fit *Fit
	*reader
	kept                  int // the size of a triangle, for sparse rows
	df, perRank           float64
	sample                *rows.Sample
	out                   *Diagnostics
	count, first, last    float64 // the rows, and the weighted residuals at the ends
	squares, press, jumps dd.Num
	meat                  [3][]dd.Num // of HC0, HC2 and HC3: by coefficient, or for sparse rows a triangle in the working columns
}

// Diagnose examines the fit's own rows, which take gives to a sample that has the caller's choice and limits.
func (f *Fit) Diagnose(choice *rows.Choice, limits parallel.Limits, take func(*rows.Sample, *model.Model) error) (_ *Diagnostics, err error) {
	if f == None {
		return nil, check.ErrNoFit
	}
	s := f.open(*choice, limits)
	defer s.Close()
	if err := take(s, f.solution.Model); err != nil {
		return nil, err
	}
	var d *Diagnostics
	err = f.plain().Precisely(s, func(fit *Fit) (err error) {
		d, err = fit.diagnose(s, &f.solution)
		return err
	})
	return d, err
}

// diagnose examines the rows of the sample, which must be those that gave the original solution.
func (f *Fit) diagnose(s *rows.Sample, original *solve.Solution) (*Diagnostics, error) {
	x := &f.solution
	d := new(Diagnostics)
	for _, list := range []*[]float64{&d.Fitted, &d.Residuals, &d.Leverage, &d.Standardized, &d.Studentized, &d.Cook, &d.LeaveOneOut} {
		if x.Sums.Count == float64(s.Len()) && s.Choice().Weighting != rows.ByCounts { // every row will be filled
			*list = make([]float64, s.Len())
		} else {
			*list = nans(s.Len())
		}
	}
	s.Follow(&x.Basis, x.Offsets)
	e, err := f.examineAll(s, d)
	if err != nil {
		return nil, err
	}
	squares := e.squares.Ldexp(2 * (x.Unit() - original.Unit()))
	if e.count != original.Sums.Count || (s.Choice().Weighting == rows.BySigmas) != original.KnownScale || !isRSS(squares, original) {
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

// examineAll fills in the lists of d that have a value for each row, and returns the sums over all the rows.
func (f *Fit) examineAll(s *rows.Sample, d *Diagnostics) (*examiner, error) {
	x := &f.solution
	reader, err := f.newReader(s)
	if err != nil {
		return nil, err
	}
	if reader.rough != nil {
		if err := reader.rough.FindInfluence(&reader.u.Inverse, x); err != nil {
			return nil, err
		}
	}
	empty := examiner{fit: f, reader: reader, df: f.Score().df(), perRank: 1 / float64(x.Rank()), sample: s, out: d}
	if reader.sparse {
		empty.kept = gram.Triangle(x.Y())
	}
	e, err := rows.Reduce(s, rows.Pass{Sums: max(1, empty.kept)}, rows.Reduction[examiner]{
		Start: empty.fresh,
		Add:   (*examiner).examineBlock,
		Merge: (*examiner).merge,
	})
	if err != nil || !reader.sparse {
		return &e, err
	}
	for k := range e.meat {
		if e.meat[k], err = e.u.SandwichDiagonal(x, e.meat[k], s.Limits().Watch); err != nil {
			return nil, err
		}
	}
	return &e, nil
}

// isRSS reports whether a sum of squared residuals is the solution's, up to the rounding of its terms.
func isRSS(squares dd.Num, x *solve.Solution) bool {
	size := x.Sums.Square(x.Y()) + dd.Dot(x.Gamma, x.Gamma).Hi*x.Sums.Weight()
	return math.Abs(squares.Sub(x.RSS).Hi) <= 1e-9*x.RSS.Hi+1e-22*size
}

// fresh returns a copy of e, which has seen no rows, with sums of its own.
func (e examiner) fresh() examiner {
	for k := range e.meat {
		e.meat[k] = make([]dd.Num, max(e.x.Y(), e.kept))
	}
	return e
}

// merge adds the sums of the next chunk.
func (e *examiner) merge(o *examiner) {
	e.follow(o.first, o.last, o.count)
	e.squares, e.press, e.jumps = e.squares.Add(o.squares), e.press.Add(o.press), e.jumps.Add(o.jumps)
	for k := range e.meat {
		kernel.AddMul(e.meat[k], dd.Of(1), o.meat[k])
	}
}

// follow notes that many more observations, whose weighted residuals begin and end with these.
func (e *examiner) follow(first, last, count float64) {
	if e.count == 0 {
		e.first = first
	} else {
		e.jumps = e.jumps.Plus((first - e.last) * (first - e.last))
	}
	e.count, e.last = e.count+count, last
}

// A visit is one row of a block: its residual r, its weight w, and how often it was seen.
type visit struct {
	residual, weight dd.Num
	times            float64
}

func (e *examiner) examineBlock(b *rows.Block) error {
	if err := b.Expand(e.sample.Columns(e.x.Model)); err != nil {
		return err
	}
	if err := b.CheckFinite(); err != nil {
		return err
	}
	x, weighting, yExp := e.x, e.sample.Choice().Weighting, e.x.YAxis().Exp
	b.Weigh(weighting)
	leverages, z, err := e.leverages(b)
	if err != nil {
		return err
	}
	residuals, factors := b.ExactResiduals(&x.Basis, x.Gamma), [3][]float64{b.Buffer(), b.Buffer(), b.Buffer()}
	v, squares := visit{weight: dd.Of(1).Ldexp(-x.Sums.WeightExp), times: 1}, 0.0
	for i, h := range leverages {
		if weighting != rows.Unweighted {
			v.weight, v.times = b.Observation(&x.Sums, i)
		}
		v.residual = dd.Num{Hi: residuals.Hi[i], Lo: residuals.Lo[i]}
		row, share := b.Row(i), v.weight.Hi*v.residual.Hi*v.residual.Hi
		if squares += v.times * share; x.RSS.Hi == 0 { // what is left is rounding
			v.residual = dd.Num{}
		}
		// Plain float64 will do where nothing cancels: in 1 − h, in the RSS without the row, or in y − r.
		if err := b.Watch().Err(); err != nil {
			return err
		}
		h *= v.weight.Hi
		var pulls [3]float64
		if r := dd.Ldexp(v.residual.Hi, yExp); h > 1e-200 && h < 0.75 && share < x.RSS.Hi/8 && math.Abs(b.Y[i]-r) > 1e-12*math.Abs(r) {
			e.out.Fitted[row] = (b.Y[i] - r) - dd.Ldexp(v.residual.Lo, yExp)
			pulls = e.examine(row, &v, h, 1-h, x.RSS.Hi-share/(1-h))
		} else {
			var err error
			if pulls, err = e.examineExactly(b, i, v); err != nil {
				return err
			}
		}
		factors[0][i], factors[1][i], factors[2][i] = pulls[0], pulls[1], pulls[2]
		if e.sparse {
			z := b.WorkingRow(&x.Basis, i)
			for k, pull := range pulls {
				z.AddOuter(e.meat[k], dd.Of(pull))
			}
		}
	}
	e.squares = e.squares.Plus(squares)
	if z.Data != nil {
		return e.rough.EachInfluence(z, b.Rows, b.Room(solve.RoughRows), func(j int, influence []float64) {
			kernel.Times(influence, influence, influence)
			for k, factor := range factors {
				e.meat[k][j] = e.meat[k][j].Plus(kernel.Inner(influence, factor))
			}
		})
	}
	return nil
}

// examineExactly takes row i of a block in double-double. It returns the factors of examine, or zeros if it has dealt with them.
func (e *examiner) examineExactly(b *rows.Block, i int, v visit) (factors [3]float64, err error) {
	x, row := e.x, b.Row(i)
	z := b.WorkingRow(&x.Basis, i)
	level, own := b.LevelConstant(&x.Basis, i)
	e.out.Fitted[row] = e.fit.fitted(z, level).Hi
	h := e.u.Leverage(z, &b.Scratch).Add(own).Mul(v.weight)
	spare := h.Neg().Plus(1)
	isAlone := alone(own, v.weight)
	if e.fit.InFloat64() && !isAlone && cancels(spare.Hi, v.weight.Hi*v.residual.Hi*v.residual.Hi/x.RSS.Hi) {
		return factors, ErrNeedsPrecision
	}
	if spare.Hi < 1e-20 { // the row alone fixes some coefficient
		h, spare, v.residual = dd.Of(1), dd.Of(math.NaN()), dd.Num{}
	}
	rest := x.RSS.Sub(v.weight.Mul(v.residual).Mul(v.residual).Div(spare)).Hi
	if rest < 1e-26*x.RSS.Hi {
		rest = 0
	}
	factors = e.examine(row, &v, h.Hi, spare.Hi, rest)
	switch {
	case isAlone:
		return [3]float64{}, nil
	case e.sparse:
		return factors, nil
	case !z.Crowded():
		e.u.Influence(z, &b.Scratch)
	}
	x.ToCaller(b.Scratch)
	for j, influence := range b.Scratch {
		held := influence.Hi * dd.Pow2(-model.Headroom/2)
		for k, factor := range factors {
			e.meat[k][j] = e.meat[k][j].Plus(held * factor * held)
		}
	}
	return [3]float64{}, nil
}

// cancels reports whether more than a digit is lost in 1 − h, which is spare, or in the RSS without a row that has this share of it.
func cancels(spare, share float64) bool { return spare < LeastSpare || 1-share/spare < LeastSpare }

// examine takes a row whose leverage is h, for spare = 1 − h. Leaving it out changes the coefficients by G⁻¹z·w·r/(1 − h), and
// lowers the RSS by w·r²/(1 − h), which leaves the rest. All else follows from those two. It returns the factors of (G⁻¹z)² in the meat.
func (e *examiner) examine(row int, v *visit, h, spare, rest float64) [3]float64 {
	x, d, r, yExp, perSpare := e.x, e.out, v.residual.Hi, e.x.YAxis().Exp, 1/spare
	weighted := math.Sqrt(v.weight.Hi) * r
	stretched := weighted * math.Sqrt(perSpare)
	standard := dd.Ldexp(stretched/e.u.scale.Hi, -e.u.exp)
	d.Residuals[row], d.LeaveOneOut[row] = dd.Ldexp(r, yExp), dd.Ldexp(r*perSpare, yExp)
	d.Leverage[row], d.Standardized[row], d.Studentized[row] = h, standard, standard
	d.Cook[row] = standard * standard * h * perSpare * e.perRank
	if e.df == 1 {
		rest = 0
	}
	if !x.KnownScale {
		d.Studentized[row] = stretched * math.Sqrt((e.df-1)/rest)
	}
	e.press = e.press.Plus(v.times * (weighted * perSpare) * (weighted * perSpare))
	e.follow(weighted, weighted, v.times)
	pull := v.times * v.weight.Hi * weighted * weighted
	return [3]float64{pull, pull * perSpare, pull * perSpare * perSpare}
}

// sandwiches returns HC0 to HC3: the lengths of the rows' pulls on each coefficient.
func (e *examiner) sandwiches() (hc [4][]float64) {
	for k, meat := range [...][]dd.Num{e.meat[0], e.meat[0], e.meat[1], e.meat[2]} {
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
	plain.Set(x.Whole())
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
