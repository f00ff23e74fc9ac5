package model

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// A Basis ties the caller's columns to the working columns z, in which a fit is
// solved and evaluated. z₀ is the hidden ones. Each other zⱼ is column j of the
// model, about its centres if it has any, and then scaled and shifted by its
// axis. The working coefficients are called γ.
type Basis struct {
	Equations // normalised

	// Constant is the column that z₀ stands for, or NoColumn. Its shift is its value, so
	// its own z is all zeros, and a fit solves for z₀ in its place.
	Constant int

	*Conversion // nil if undoing the shifts is all that ToCaller does
}

// A Conversion is the part of ToCaller that undoes the centres.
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

// Convert prepares the conversion, once the sums are normalised.
func (b *Basis) Convert() {
	b.Conversion = nil
	if b.Model.Origins == nil {
		return
	}
	axes, c := b.Sums.Axes, &Conversion{units: make([]int, b.Y()), lowers: make([][]gram.Multiple, b.Y())}
	for j := range c.units {
		c.units[j] = axes[j].Exp
	}
	var all []gram.Multiple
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

// Unshifted returns a copy of b, which must have no origins, whose working columns are only scaled.
func (b *Basis) Unshifted() *Basis {
	plain := new(Basis)
	plain.Set(&b.Equations)
	for j := 1; j <= plain.Y(); j++ {
		plain.Sums.SetShift(j, 0)
	}
	return plain
}

// Y is the column that holds y.
func (b *Basis) Y() int { return b.Sums.Y() }

// YAxis says how y is stored.
func (b *Basis) YAxis() gram.Axis { return b.Sums.Axes[b.Y()] }

// Unit is the exponent that turns a length in the units of the sums into the caller's.
func (b *Basis) Unit() int { return b.YAxis().Exp + b.Sums.WeightExp/2 }

// HasConstant reports whether z₀ takes part in the fit, and so can take up the shifts.
func (b *Basis) HasConstant() bool { return b.Constant != NoColumn }

// Implied reports whether z₀ stands for a factor's level that is not constant itself.
func (b *Basis) Implied() bool {
	return b.HasConstant() && b.Model.TermOf(b.Constant).Kind == Factor && b.Sums.Square(b.Constant) != 0
}

// ConstantColumn reports whether z₀ stands for a column that never varies.
func (b *Basis) ConstantColumn() bool { return b.HasConstant() && !b.Implied() }

// Constants is 1 if the statistics take the model to have a constant, and otherwise 0. As in R, an implied one does not count.
func (b *Basis) Constants() int {
	if b.ConstantColumn() || b.Absorbs() {
		return 1
	}
	return 0
}

// ToCaller rewrites the combination Σ v[j]·zⱼ in the caller's columns, in place:
// v[j]·2^Exp(j) then multiplies column j.
func (b *Basis) ToCaller(v []dd.Num) { b.toCaller(v, false) }

// ErrorsToCaller is ToCaller for bounds on errors, so nothing cancels.
func (b *Basis) ErrorsToCaller(v []dd.Num) { b.toCaller(v, true) }

// CoefToCaller is ToCaller for a fit's γ, which are those of y less its shift.
func (b *Basis) CoefToCaller(v []dd.Num) {
	if b.HasConstant() {
		v[gram.Ones] = v[gram.Ones].Plus(b.YAxis().Shift)
	}
	b.ToCaller(v)
}

func (b *Basis) toCaller(v []dd.Num, magnitudes bool) {
	if !b.HasConstant() && !b.Absorbs() {
		return
	}
	signed := func(x dd.Num) dd.Num {
		if magnitudes && x.Hi < 0 {
			return x.Neg()
		}
		return x
	}
	axes, constant := b.Sums.Axes, &v[gram.Ones]
	for j := 1; j < len(v); j++ {
		if axes[j].Shift != 0 && v[j].Hi != 0 {
			*constant = constant.AddMul(v[j], signed(dd.Of(-axes[j].Shift)))
		}
	}
	for _, j := range b.Model.CentredColumns() {
		for _, t := range b.lowers[j] {
			v[t.Column] = v[t.Column].Add(v[j].Mul(signed(t.Coef)).Ldexp(t.Exp))
		}
		v[j] = v[j].Ldexp(b.units[j] - axes[j].Exp)
	}
	if b.Implied() {
		for j, to := b.Model.WholeFactor(); j < to; j++ {
			v[j] = v[j].Add(constant.Ldexp(axes[j].Exp))
		}
	} else if b.HasConstant() {
		if value := axes[b.Constant].Shift; value != 1 {
			*constant = constant.Div(signed(dd.Of(value)))
		}
		v[b.Constant] = v[b.Constant].Add(*constant)
	}
	*constant = dd.Num{}
	for i := 0; b.Conversion != nil && i < len(b.Routes); i++ {
		r := b.Routes[i]
		moved := v[r.Column]
		for j, n := range r.Null {
			v[j] = v[j].AddMul(moved, signed(n.Neg()))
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
	n, c := b.Y(), gram.Zeroed(old, len(covariance))
	for k, v := range covariance {
		c[k] = v.Ldexp(-2 * Headroom)
	}
	for range 2 {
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

// VariancesToCaller returns the diagonal of that in old's memory, and the room that it took, in that of work.
func (b *Basis) VariancesToCaller(old, work, covariance []dd.Num) (variances, room []dd.Num) {
	n, variances := b.Y(), gram.Zeroed(old, b.Y())
	if b.Conversion != nil || b.Implied() {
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
		variances[gram.Ones], variances[b.Constant] = dd.Num{}, column[b.Constant]
	}
	return variances, work
}

// Lengths sets least and most to bounds on the lengths of the caller's columns, in the units of ToCaller.
func (b *Basis) Lengths(least, most []float64) {
	s := &b.Sums
	for j := 1; j < b.Y(); j++ {
		least[j] = math.Sqrt(b.ColumnUncentred(j))
		most[j] = least[j]
	}
	var few [8]gram.Multiple
	terms := few[:0]
	for _, j := range b.Model.CentredColumns() {
		// The caller's column is Σ aₖ·zₖ, with the shifts gathered on z₀. Its squared length is a quadratic form in the sums.
		terms = append(b.Model.fromCentred(terms[:0], j), gram.Multiple{Column: j, Coef: dd.Of(1)}, gram.Multiple{Column: gram.Ones})
		// With an absorbed factor a column's mean stands for its shift. The form then lacks
		// only the variation between the levels, which can lengthen the column and never shorten it.
		shifts, between := &terms[len(terms)-1].Coef.Hi, 0.0
		for k, t := range terms[:len(terms)-1] {
			terms[k].Coef.Hi = dd.Ldexp(t.Coef.Hi, t.Exp+s.Axes[t.Column].Exp-b.units[j])
			shift := s.Axes[t.Column].Shift
			if b.Absorbs() && t.Column != gram.Ones {
				mean, squares := b.Absorbed.Between(s, t.Column)
				shift = mean.Hi
				between += math.Abs(terms[k].Coef.Hi) * math.Sqrt(squares.Hi)
			}
			*shifts += terms[k].Coef.Hi * shift
		}
		square, sum := 0.0, 0.0
		for _, p := range terms {
			sum += math.Abs(p.Coef.Hi) * math.Sqrt(s.Square(p.Column))
			for _, q := range terms {
				square += p.Coef.Hi * q.Coef.Hi * s.At(p.Column, q.Column).Hi
			}
		}
		rounding := float64(4*len(terms)*len(terms)) * dd.U * sum * sum // three roundings in each product, and one in its sum
		least[j], most[j] = math.Sqrt(max(0, square-rounding)), math.Sqrt(square+rounding)+between
	}
}

// Row sets v to row i of a block, in the working columns.
func (b *Basis) Row(v *gram.Vector, block *gram.Block, i int) {
	b.Sums.Row(v, block, i)
	axes, z := b.Sums.Axes, v.Values
	if !b.ConstantColumn() || z[b.Constant].Hi == 0 {
		return
	}
	v.Support = nil
	// The caller's constant column has moved. That adds a multiple of the
	// working row of the point where every other column is 0.
	moved := z[b.Constant].Div(dd.Of(axes[b.Constant].Shift))
	z[gram.Ones], z[b.Constant] = z[gram.Ones].Add(moved), dd.Num{}
	for j := 1; j < b.Y(); j++ {
		if j != b.Constant {
			z[j] = z[j].AddMul(moved, dd.Of(-axes[j].Shift))
		}
	}
	for _, j := range b.Model.CentredColumns() {
		for _, t := range b.lowers[j] {
			if t.Column == gram.Ones {
				z[j] = z[j].Add(moved.Mul(t.Coef).Ldexp(t.Exp))
			}
		}
	}
}

// WorkingRow returns the z for which Σ zⱼ·γⱼ, in the units of y and with its shift, is Σ weights[j]·cⱼ. The weights are for the model's own columns.
func (b *Basis) WorkingRow(weights []float64) []dd.Num {
	z, unit := make([]dd.Num, b.Y()), make([]dd.Num, b.Y())
	for k := range z {
		clear(unit)
		if k != b.Constant || !b.HasConstant() || b.Implied() {
			unit[k] = dd.Of(1)
		}
		b.ToCaller(unit)
		for j, w := range weights {
			if w != 0 && unit[j+1].Hi != 0 {
				z[k] = z[k].Add(unit[j+1].Times(w).Ldexp(b.Exp(j+1) - b.YAxis().Exp))
			}
		}
	}
	return z
}

// CurveRow appends a curve's working row at x.
func (b *Basis) CurveRow(z []dd.Num, x dd.Num) []dd.Num {
	axes, unit := b.Sums.Axes, b.Sums.Axes[gram.LineX].Exp
	z = append(z, dd.Of(1), dd.Num{})
	t, power := x.Ldexp(-unit).Plus(dd.Ldexp(-b.CurveCentre(), -unit)), dd.Of(1)
	for j := gram.LineX; j < b.Y(); j++ {
		power = power.Mul(t)
		z = append(z, power.Ldexp(b.Model.TermOf(j).Power*unit-axes[j].Exp).Plus(-axes[j].Shift))
	}
	return z
}

// CurveCentre is the point about which a curve's powers are taken.
func (b *Basis) CurveCentre() float64 {
	if b.Model.Origins == nil {
		return 0
	}
	return b.Model.Centres[gram.LineX]
}

// CurveMoments returns the weighted mean and standard deviation of a curve's x.
func (b *Basis) CurveMoments() (mean dd.Num, sd float64) {
	offset, sd, _ := b.Moments(gram.LineX)
	return offset.Plus(b.CurveCentre()), sd
}
