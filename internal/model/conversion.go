package model

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// A Conversion is the part of [Basis.ToCaller] that undoes the centres.
type Conversion struct {
	units  []int             // by column: its coefficient is held as that of column·2^−unit
	lowers [][]gram.Multiple // by column: what its working coefficient adds to the lower ones, in those units
	Routes []Route
}

// A Route says what becomes of a dropped column's coefficient, if expanding the centres gives it one.
type Route struct {
	Column int
	Null   []dd.Num // a combination of the caller's columns that is 0, and has 1 for that column
}

// Convert prepares the basis's Conversion, once the sums are normalised.
func (b *Basis) Convert() {
	b.Conversion = nil
	if b.Model.Origins == nil {
		return
	}
	axes := b.Sums.Axes
	c := &Conversion{units: make([]int, b.Y()), lowers: make([][]gram.Multiple, b.Y())}
	for j := range c.units {
		c.units[j] = axes[j].Exp
	}
	var all []gram.Multiple // memory that the lowers share
	for _, j := range b.Model.Origins.Order {
		first := len(all)
		all = b.Model.FromCaller(all, j)
		c.lowers[j] = all[first:]
		for _, t := range c.lowers[j] { // the caller's column is about as long as the longest of its terms
			c.units[j] = max(c.units[j], t.Exp+dd.Exponent(t.Coef.Hi)+axes[t.Column].Exp)
		}
		for k, t := range c.lowers[j] {
			c.lowers[j][k].Exp += c.units[t.Column] - axes[j].Exp
		}
	}
	b.Conversion = c
}

// AddRoutes gives the conversion its routes.
func (b *Basis) AddRoutes(routes []Route) {
	if len(routes) == 0 {
		return
	}
	if b.Conversion == nil {
		b.Conversion = new(Conversion)
	}
	b.Routes = routes
}

// WithoutRoutes returns a copy of b whose ToCaller leaves a dropped column its coefficient.
func (b *Basis) WithoutRoutes() Basis {
	plain := *b
	if b.Conversion != nil {
		plain.Conversion = &Conversion{units: b.units, lowers: b.lowers}
	}
	return plain
}

// ToCaller rewrites the combination Σ v[j]·zⱼ in the caller's columns, in place:
// v[j]·2^Exp(j) then multiplies column j.
func (b *Basis) ToCaller(v []dd.Num) { b.toCaller(v, false) }

// BoundsToCaller turns bounds on the errors of working coefficients into bounds for the caller's, in place.
// It applies the map of [Basis.ToCaller] with the magnitude of each entry, so that nothing cancels.
func (b *Basis) BoundsToCaller(v []dd.Num) { b.toCaller(v, true) }

// CoefToCaller rewrites a fit's γ in the caller's columns, in place. As γ fits y less its shift, it adds that shift to
// the constant before it applies [Basis.ToCaller].
func (b *Basis) CoefToCaller(v []dd.Num) {
	if b.HasConstant() {
		v[gram.Ones] = v[gram.Ones].Plus(b.YAxis().Shift)
	}
	b.ToCaller(v)
}

// toCaller undoes, in turn, each change that led to the working columns. With magnitudes, it only ever adds.
func (b *Basis) toCaller(v []dd.Num, magnitudes bool) {
	if !b.takesUpShifts() { // and so the columns have none
		return
	}
	b.undoShifts(v, magnitudes)
	if b.Model.Origins != nil {
		b.undoCentres(v, magnitudes)
	}
	b.placeConstant(v, magnitudes)
	if b.Conversion != nil {
		b.followRoutes(v, magnitudes)
	}
}

// absIf returns |x| if abs is set, and otherwise x.
func absIf(abs bool, x dd.Num) dd.Num {
	if abs && x.Hi < 0 {
		return x.Neg()
	}
	return x
}

// undoShifts gathers the shifts of the columns on the coefficient of z₀.
func (b *Basis) undoShifts(v []dd.Num, magnitudes bool) {
	axes := b.Sums.Axes
	for j := 1; j < len(v); j++ {
		if axes[j].Shift != 0 && v[j].Hi != 0 {
			v[gram.Ones] = v[gram.Ones].AddMul(v[j], absIf(magnitudes, dd.Of(-axes[j].Shift)))
		}
	}
}

// undoCentres expands each centred column into the caller's column and the lower ones that it contains.
func (b *Basis) undoCentres(v []dd.Num, magnitudes bool) {
	for _, j := range b.Model.Origins.Order {
		for _, t := range b.lowers[j] {
			v[t.Column] = v[t.Column].Add(v[j].Mul(absIf(magnitudes, t.Coef)).Ldexp(t.Exp))
		}
		v[j] = v[j].Ldexp(b.units[j] - b.Sums.Axes[j].Exp)
	}
}

// placeConstant moves the coefficient of z₀ to the columns that z₀ stands for: the constant, or all a factor's levels.
func (b *Basis) placeConstant(v []dd.Num, magnitudes bool) {
	axes := b.Sums.Axes
	constant := v[gram.Ones]
	v[gram.Ones] = dd.Num{}
	switch {
	case b.HasImpliedConstant():
		from, to := b.Model.WholeFactor()
		for j := from; j < to; j++ {
			v[j] = v[j].Add(constant.Ldexp(axes[j].Exp))
		}
	case b.HasConstant():
		if value := axes[b.Constant].Shift; value != 1 {
			constant = constant.Div(absIf(magnitudes, dd.Of(value)))
		}
		v[b.Constant] = v[b.Constant].Add(constant)
	}
}

// followRoutes moves the coefficient of each dropped column to the columns that it depends on.
func (c *Conversion) followRoutes(v []dd.Num, magnitudes bool) {
	for _, r := range c.Routes {
		moved := v[r.Column]
		for j, n := range r.Null {
			v[j] = v[j].AddMul(moved, absIf(magnitudes, n.Neg()))
		}
		v[r.Column] = dd.Num{}
	}
}

// Exp returns the power of two that turns entry j of ToCaller into a coefficient.
func (b *Basis) Exp(j int) int {
	if b.Model.Centred(j) {
		return b.YAxis().Exp - b.units[j]
	}
	return b.YAxis().Exp - b.Sums.Axes[j].Exp
}

// Headroom is the exponent by which standard errors are held down while they change
// basis. Far from a polynomial's centre they grow as its coefficients do.
const Headroom = 400

// CovarianceToCaller returns B·C·Bᵀ·4^−Headroom in old's memory, for C by rows and B the map of ToCaller.
func (b *Basis) CovarianceToCaller(old, covariance []dd.Num) []dd.Num {
	n := b.Y()
	c := gram.Zeroed(old, len(covariance))
	for k, v := range covariance {
		c[k] = v.Ldexp(-2 * Headroom)
	}
	for range 2 { // map the rows, and transpose
		for i := range n {
			b.ToCaller(c[i*n : i*n+n])
		}
		for i := range n {
			for j := range i {
				c[i*n+j], c[j*n+i] = c[j*n+i], c[i*n+j]
			}
		}
	}
	return c
}

// VariancesToCaller returns the diagonal of [Basis.CovarianceToCaller], in old's memory.
// It uses work as scratch memory, and returns that too, as it may have grown.
func (b *Basis) VariancesToCaller(old, work, covariance []dd.Num) (variances, room []dd.Num) {
	n := b.Y()
	variances = gram.Zeroed(old, n)
	if b.Conversion != nil || b.HasImpliedConstant() {
		work = b.CovarianceToCaller(work, covariance)
		for j := range variances {
			variances[j] = work[j*n+j]
		}
		return variances, work
	}
	// Only the constant's coefficient changes.
	work = gram.Zeroed(work, 2*n)
	row, column := work[:n], work[n:]
	for j := range variances {
		variances[j] = covariance[j*n+j].Ldexp(-2 * Headroom)
		if b.HasConstant() && (j == gram.Ones || b.Sums.Axes[j].Shift != 0) {
			for k := range row {
				row[k] = covariance[j*n+k].Ldexp(-2 * Headroom)
			}
			b.ToCaller(row)
			column[j] = row[b.Constant]
		}
	}
	if b.HasConstant() {
		b.ToCaller(column)
		variances[gram.Ones] = dd.Num{}
		variances[b.Constant] = column[b.Constant]
	}
	return variances, work
}
