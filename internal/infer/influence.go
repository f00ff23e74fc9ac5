package infer

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
)

// This file is the pass over the rows that Diagnose makes. It finds what leaving each row out would do to the
// fit.

// hcTerms has one value for each of the sandwiches HC0, HC2 and HC3. HC1 is a multiple of HC0.
type hcTerms [3]float64

// An examiner takes the rows of one chunk in order, and writes their diagnostics. It also keeps the sums that
// the diagnostics of the whole fit need, in the units of the fit's sums.
type examiner struct {
	// Every chunk has the same values here.
	fit       *Fit
	leverages *leverageFinder
	sample    *rows.Sample
	out       *Diagnostics
	df        float64 // the residual degrees of freedom
	perRank   float64 // 1 over the number of coefficients
	triangle  int     // the size of a meat if the rows are sparse, and otherwise 0

	count       float64 // of the observations so far
	first, last float64 // the weighted residuals at the two ends of the chunk
	squares     dd.Num  // Σ w·r²
	press       dd.Num  // Σ w·(r/(1 − h))²
	jumps       dd.Num  // the sum of squared differences of neighbouring weighted residuals

	// The variances of HC0, HC2 and HC3, by coefficient. While sparse rows are
	// being summed, each is instead a meat: a triangle in the working columns.
	hc [3][]dd.Num
}

// examineAll fills in the lists of d that have a value for each row, and returns the sums over all the rows.
func (f *Fit) examineAll(s *rows.Sample, d *Diagnostics) (*examiner, error) {
	x := &f.solution
	leverages, err := f.newLeverageFinder(s)
	if err != nil {
		return nil, err
	}
	inverse := leverages.uncertainty.inverse
	if leverages.inFloat64 != nil {
		if err := leverages.inFloat64.FindInfluence(&inverse.Inverse, x); err != nil {
			return nil, err
		}
	}
	empty := examiner{
		fit:       f,
		leverages: leverages,
		sample:    s,
		out:       d,
		df:        f.Score().df(),
		perRank:   1 / float64(x.Rank()),
	}
	if leverages.sparse {
		empty.triangle = gram.Triangle(x.Y())
	}
	e, err := rows.Reduce(s, rows.Pass{Sums: max(1, empty.triangle)}, rows.Reduction[examiner]{
		Start: empty.fresh,
		Add:   (*examiner).examineBlock,
		Merge: (*examiner).merge,
	})
	if err != nil {
		return nil, err
	}
	if leverages.sparse {
		for k, meat := range e.hc {
			e.hc[k], err = inverse.SandwichDiagonal(x, meat, s.Limits().Watch)
			if err != nil {
				return nil, err
			}
		}
	}
	return &e, nil
}

// fresh returns a copy of e, which has seen no rows, with sums of its own.
func (e examiner) fresh() examiner {
	for k := range e.hc {
		e.hc[k] = make([]dd.Num, max(e.fit.solution.Y(), e.triangle))
	}
	return e
}

// merge adds the sums of the next chunk.
func (e *examiner) merge(o *examiner) {
	e.follow(o.first, o.last, o.count)
	e.squares = e.squares.Add(o.squares)
	e.press = e.press.Add(o.press)
	e.jumps = e.jumps.Add(o.jumps)
	for k := range e.hc {
		kernel.AddMul(e.hc[k], dd.Of(1), o.hc[k])
	}
}

// follow extends the Durbin-Watson sum by a run of count observations, whose weighted residuals begin with
// first and end with last.
func (e *examiner) follow(first, last, count float64) {
	if e.count == 0 {
		e.first = first
	} else {
		e.jumps = e.jumps.Plus((first - e.last) * (first - e.last))
	}
	e.count += count
	e.last = last
}

// An observation is what an examiner needs of one row.
type observation struct {
	residual dd.Num
	weight   dd.Num
	times    float64 // how often the row was seen
}

// examineBlock writes the diagnostics of each row of a block, and adds the rows to the sums.
func (e *examiner) examineBlock(b *rows.Block) error {
	x := &e.fit.solution
	if err := b.Expand(e.sample.WorkingModel(x.Model)); err != nil {
		return err
	}
	if err := b.CheckFinite(); err != nil {
		return err
	}
	weighting := e.sample.Choice().Weighting
	b.Weigh(weighting)
	leverages, z, err := e.leverages.quick(b)
	if err != nil {
		return err
	}
	residuals := b.ExactResiduals(&x.Basis, x.Gamma)
	factors := [3][]float64{b.Buffer(), b.Buffer(), b.Buffer()} // the hcTerms of each row

	yExp := x.YAxis().Exp
	o := observation{weight: dd.Of(1).Ldexp(-x.Sums.WeightExp), times: 1}
	squares := 0.0
	for i, h := range leverages {
		if err := b.Watch().Err(); err != nil {
			return err
		}
		if weighting != rows.Unweighted {
			o.weight, o.times = b.Observation(&x.Sums, i)
		}
		o.residual = dd.Num{Hi: residuals.Hi[i], Lo: residuals.Lo[i]}
		square := o.weight.Hi * o.residual.Hi * o.residual.Hi
		squares += o.times * square
		if x.RSS.Hi == 0 { // the fit is perfect, so the residual is only rounding error
			o.residual = dd.Num{}
		}
		h *= o.weight.Hi

		var terms hcTerms
		if r := dd.Ldexp(o.residual.Hi, yExp); float64Suffices(h, square, x.RSS.Hi, b.Y[i], r) {
			row := b.Row(i)
			e.out.Fitted[row] = (b.Y[i] - r) - dd.Ldexp(o.residual.Lo, yExp)
			terms = e.record(row, &o, h, 1-h, x.RSS.Hi-square/(1-h))
		} else if terms, err = e.examineExactly(b, i, o); err != nil {
			return err
		}
		factors[0][i], factors[1][i], factors[2][i] = terms[0], terms[1], terms[2]
		if e.leverages.sparse {
			e.addSparse(b.WorkingRow(&x.Basis, i), terms)
		}
	}
	e.squares = e.squares.Plus(squares)
	if z.Data == nil {
		return nil
	}
	return e.addDense(b, z, factors)
}

// float64Suffices reports whether a row's diagnostics can be computed in float64, because little cancels in 1
// − h, in the RSS without the row, or in y − r. The row's own part of the RSS is square.
func float64Suffices(h, square, rss, y, r float64) bool {
	const (
		mostLeverage = 0.75    // so 1 − h is over a quarter
		mostShare    = 1.0 / 8 // so leaving the row out takes away less than half of the RSS
		leastFitted  = 1e-12   // of r, which has double-double's digits to spare; this is empirical
	)
	return h > leastSafe && h < mostLeverage && square < rss*mostShare && math.Abs(y-r) > leastFitted*math.Abs(r)
}

// addSparse adds the outer product of a sparse working row z to each meat.
func (e *examiner) addSparse(z *gram.Vector, terms hcTerms) {
	for k, factor := range terms {
		z.AddOuter(e.hc[k], dd.Of(factor))
	}
}

// addDense adds factor·(G⁻¹z)² to each variance, for all the working rows z of a block, in float64.
func (e *examiner) addDense(b *rows.Block, z kernel.Matrix, factors [3][]float64) error {
	return e.leverages.inFloat64.EachInfluence(z, b.Rows, b.Room(solve.Float64ScratchRows), func(j int, influence []float64) {
		kernel.Times(influence, influence, influence)
		for k, factor := range factors {
			e.hc[k][j] = e.hc[k][j].Plus(kernel.Inner(influence, factor))
		}
	})
}

// examineExactly writes the diagnostics of row i of a block, working in double-double. It returns the row's
// terms that the caller has still to add to the sandwiches, which are zeros unless the rows are sparse.
func (e *examiner) examineExactly(b *rows.Block, i int, o observation) (hcTerms, error) {
	const negligibleRSS = 1e-26 // a smaller share of the RSS is taken to be rounding error; this is empirical

	x := &e.fit.solution
	inverse := e.leverages.uncertainty.inverse
	row := b.Row(i)
	z := b.WorkingRow(&x.Basis, i)
	e.out.Fitted[row] = e.fit.fittedInLevel(b, i, z).Hi

	h := inverse.Leverage(z, &b.Scratch).Add(levelLeverage(x, b, i)).Mul(o.weight)
	spare := h.Neg().Plus(1)
	singleton := isSingleton(x, b, i, o.weight)
	share := o.weight.Hi * o.residual.Hi * o.residual.Hi / x.RSS.Hi
	if e.fit.InFloat64() && !singleton && cancels(spare.Hi, share) {
		return hcTerms{}, ErrNeedsPrecision
	}
	if spare.Hi < negligibleSpare { // the row alone fixes some coefficient
		h = dd.Of(1)
		spare = dd.Of(math.NaN())
		o.residual = dd.Num{}
	}
	rest := x.RSS.Sub(o.weight.Mul(o.residual).Mul(o.residual).Div(spare)).Hi
	if rest < negligibleRSS*x.RSS.Hi {
		rest = 0
	}
	terms := e.record(row, &o, h.Hi, spare.Hi, rest)
	if singleton {
		return hcTerms{}, nil
	}
	if e.leverages.sparse {
		return terms, nil
	}

	if !z.IsDense() { // for a crowded row, Leverage has already left G⁻¹z in the scratch
		inverse.Influence(z, &b.Scratch)
	}
	x.ToCaller(b.Scratch)
	for j, influence := range b.Scratch {
		scaled := influence.Hi * dd.Pow2(-model.Headroom/2) // which keeps the square in range
		for k, factor := range terms {
			e.hc[k][j] = e.hc[k][j].Plus(scaled * factor * scaled)
		}
	}
	return hcTerms{}, nil
}

// cancels reports whether more than a digit is lost in spare = 1 − h, or in the RSS without a row that has
// the given share of the RSS.
func cancels(spare, share float64) bool { return spare < LeastSpare || 1-share/spare < LeastSpare }

// record writes the diagnostics of a row that has the leverage h, for spare = 1 − h. It returns the multiples
// of (G⁻¹z)² that the row adds to the variances of the sandwiches.
//
// Leaving the row out changes the coefficients by G⁻¹z·w·r/(1 − h), and lowers the RSS by w·r²/(1 − h), to
// the value rest. Every diagnostic follows from those two facts.
func (e *examiner) record(row int, o *observation, h, spare, rest float64) hcTerms {
	x, u := &e.fit.solution, e.leverages.uncertainty
	yExp := x.YAxis().Exp
	r := o.residual.Hi
	perSpare := 1 / spare
	weighted := math.Sqrt(o.weight.Hi) * r
	adjusted := weighted * math.Sqrt(perSpare) // has the variance σ²
	standardized := dd.Ldexp(adjusted/u.scale.Hi, -u.exp)

	studentized := standardized
	if !x.KnownScale {
		if e.df == 1 { // without the row, the fit is perfect
			rest = 0
		}
		studentized = adjusted * math.Sqrt((e.df-1)/rest)
	}

	d := e.out
	d.Residuals[row] = dd.Ldexp(r, yExp)
	d.LeaveOneOut[row] = dd.Ldexp(r*perSpare, yExp)
	d.Leverage[row] = h
	d.Standardized[row] = standardized
	d.Studentized[row] = studentized
	d.Cook[row] = standardized * standardized * h * perSpare * e.perRank

	e.press = e.press.Plus(o.times * (weighted * perSpare) * (weighted * perSpare))
	e.follow(weighted, weighted, o.times)
	hc0 := o.times * o.weight.Hi * weighted * weighted
	return hcTerms{hc0, hc0 * perSpare, hc0 * perSpare * perSpare}
}

// sandwichStdErrs returns the standard errors HC0 to HC3, once all the rows have been examined.
func (e *examiner) sandwichStdErrs() [4][]float64 {
	x := &e.fit.solution
	stdErrs := func(variances []dd.Num, correction float64) (list []float64) {
		for j := 1; j < x.Y(); j++ {
			se := dd.Ldexp(math.Sqrt(variances[j].Hi*correction), x.Exp(j)+model.Headroom/2)
			if slices.Contains(x.Dropped, j) || slices.Contains(x.Held(), j) || e.df == 0 {
				se = math.NaN()
			}
			list = append(list, se)
		}
		return list
	}
	return [4][]float64{
		stdErrs(e.hc[0], 1),
		stdErrs(e.hc[0], x.Sums.Count/e.df),
		stdErrs(e.hc[1], 1),
		stdErrs(e.hc[2], 1),
	}
}
