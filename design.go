package lsq

import "github.com/lsq/lsq/internal/rows"

// A Design describes the matrix M in y = Mc + ε, column by column. It refers
// to the caller's data and copies none of it.
//
// Each method adds to the design and returns it. Columns keep the order in
// which they are added. A mistake is remembered, and reported by the fit.
// A finished design is safe for concurrent use.
type Design rows.Design

func (d *Design) data() *rows.Design { return (*rows.Design)(d) }

// NewDesign returns a design with no columns. No constant is implied: see [Design.Intercept].
func NewDesign() *Design { return (*Design)(rows.NewDesign()) }

// Clone returns a design with the same columns, to which more can be added without changing d.
func (d *Design) Clone() *Design { return (*Design)(d.data().Clone()) }

// Intercept adds the constant: a column of ones.
func (d *Design) Intercept() *Design { return (*Design)(d.data().Intercept()) }

// Column adds the values x as a column with the given name.
func (d *Design) Column(name string, x []float64) *Design { return d.Power(name, x, 1) }

// Power adds the column xᵏ, called name^k. The fit computes the power itself, without rounding it to float64.
//
// If a design has a constant, and each power or interaction comes with the lower terms that it contains, the
// fit centres x internally. So x may be years or timestamps with no loss of accuracy.
func (d *Design) Power(name string, x []float64, k int) *Design {
	return (*Design)(d.data().Power(name, x, k))
}

// Func adds the column f(x). The fit may call f more than once for a row, so f must depend on x alone.
//
// A fit remembers the values of f at up to three of its x. A design to predict with, or a stream's later
// batch, is refused with [ErrShape] if its function gives other values there.
func (d *Design) Func(name string, x []float64, f func(float64) float64) *Design {
	return (*Design)(d.data().Func(name, x, f))
}

// Factor adds a categorical variable, as dummy columns: one column of zeros and ones, called name=label, for
// each distinct label in sorted order. The first label is the reference level and gets no column, except in
// the first factor of a design that has no constant.
//
// Labels that occur only in rows that the fit leaves out are not levels. An empty label is a missing value,
// unless [Design.Levels] lists it.
func (d *Design) Factor(name string, labels []string) *Design {
	return (*Design)(d.data().Factor(name, labels))
}

// Absorb adds fixed effects: a factor with any number of levels, such as users or shops, whose own
// coefficients are of little interest. Each level gets its own constant, so the design needs no Intercept.
// The other coefficients are the same as [Design.Factor] would give.
//
// The factor adds no columns, and [Result.Effects] returns its constants. A column that is constant within
// each level is dependent on the factor.
//
// A design can absorb one factor, which cannot be part of an interaction. Only [Fit] accepts such a design,
// and not with [Ridge] or [Bounds].
func (d *Design) Absorb(name string, labels []string) *Design {
	return (*Design)(d.data().Absorb(name, labels))
}

// Levels sets the levels of the named factor, with the reference level first. Any other label is then an
// error, except in a prediction from a fit with [Ridge].
func (d *Design) Levels(name string, levels ...string) *Design {
	return (*Design)(d.data().Levels(name, levels))
}

// Reference makes label the reference level of the named factor. The other levels keep their order.
func (d *Design) Reference(name, label string) *Design {
	return (*Design)(d.data().Reference(name, label))
}

// Spline adds a smooth curve in x: a natural cubic spline of df columns, called name[1], name[2], …, as R's
// ns(x, df) does. The design also needs a constant.
//
// The knots are at quantiles of the x that is fitted, unless [Design.Knots] places them, and the fit keeps
// them for predictions. Beyond the first and the last knot, the curve is a straight line.
func (d *Design) Spline(name string, x []float64, df int) *Design {
	return (*Design)(d.data().Spline(name, x, df))
}

// Knots sets the knots of the named spline, in place of quantiles of x. A spline of df columns has df + 1
// knots, in rising order. The first and the last are its ends, beyond which it is a straight line.
//
// Use Knots in a stream, where the knots otherwise come from the first batch alone. Two streams can be merged
// only if their knots are the same.
func (d *Design) Knots(name string, knots ...float64) *Design {
	return (*Design)(d.data().Knots(name, knots))
}

// Harmonics adds a shape that repeats in x with the given period: the sine and the cosine of 2π·k·x/period, for
// k from 1 to count. The columns are called name[sin 1], name[cos 1], name[sin 2], …. The phase is exact however
// large x is. Harmonics that the data cannot tell apart, such as a day's first and a week's seventh, are dependent.
//
// For a metric over time, [FitTrend] with [Seasons] chooses the count itself.
func (d *Design) Harmonics(name string, x []float64, period float64, count int) *Design {
	return (*Design)(d.data().Harmonics(name, x, period, count))
}

// Interaction adds the products of two earlier terms, which it finds by name: "x", "x^2", a factor, a spline,
// harmonics, or an earlier interaction such as "x:g". A factor contributes each level but its reference. The two terms
// and their interaction together are R's a*b.
func (d *Design) Interaction(a, b string) *Design { return (*Design)(d.data().Interaction(a, b)) }

// Rows adds the columns of a table that is stored by rows. Give a name for
// each column, or none: they are then called x1, x2, ….
func (d *Design) Rows(rows [][]float64, names ...string) *Design {
	return (*Design)(d.data().Rows(rows, names))
}

// Matrix is what [Design.Matrix] reads. A Design is one, and so are gonum's matrices.
type Matrix interface {
	Dims() (r, c int)
	At(i, j int) float64
}

// Matrix adds the columns of m, named as for [Design.Rows]. If m also has
// RawRowView(i int) []float64, as gonum's Dense does, the fit reads that instead of At, one call at a time.
func (d *Design) Matrix(m Matrix, names ...string) *Design {
	if other, ok := m.(*Design); ok {
		m = other.data()
	}
	return (*Design)(d.data().Matrix(m, names))
}

// Err returns the first mistake that was made in building the design.
func (d *Design) Err() error { return d.data().Err() }

// Dims returns the numbers of rows and columns of M, or zeros if the design has a mistake.
func (d *Design) Dims() (r, c int) { return d.data().Dims() }

// At returns the entry of M in row i and column j, or NaN if there is none.
func (d *Design) At(i, j int) float64 { return d.data().At(i, j) }

// String returns M as a table, under the names of its columns. It leaves out the middle of a large matrix.
func (d Design) String() string { return d.data().String() }
