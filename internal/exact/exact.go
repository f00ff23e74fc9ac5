// Package exact is the oracle of the tests: it solves least-squares problems in math/big, and shares no code with the
// library. It inverts the normal equations in 460 digits, so squaring the condition number costs nothing that a
// float64 could show.
package exact

import (
	"math"
	"math/big"
)

// Prec is the precision in bits: about 460 digits.
const Prec = 1536

// Of returns x in Prec bits.
func Of(x float64) *big.Float { return new(big.Float).SetPrec(Prec).SetFloat64(x) }

// Add returns a + b, as a new value.
func Add(a, b *big.Float) *big.Float { return Of(0).Add(a, b) }

// Sub returns a − b, as a new value.
func Sub(a, b *big.Float) *big.Float { return Of(0).Sub(a, b) }

// Mul returns a·b, as a new value.
func Mul(a, b *big.Float) *big.Float { return Of(0).Mul(a, b) }

// Quo returns a/b, as a new value.
func Quo(a, b *big.Float) *big.Float { return Of(0).Quo(a, b) }

// Sqrt returns √|a|, as a new value.
func Sqrt(a *big.Float) *big.Float { return Of(0).Sqrt(Of(0).Abs(a)) }

// Float returns the float64 nearest to x.
func Float(x *big.Float) float64 {
	f, _ := x.Float64()
	return f
}

// A Vector is a column.
type Vector []*big.Float

// Power returns the column (x − centre)ᵏ.
func Power(x []float64, centre float64, k int) Vector {
	v := make(Vector, len(x))
	for i := range x {
		v[i] = Of(1)
		for range k {
			v[i] = Mul(v[i], Sub(Of(x[i]), Of(centre)))
		}
	}
	return v
}

// Column returns x as a Vector.
func Column(x []float64) Vector { return Power(x, 0, 1) }

// Floats returns the float64 nearest to each value of v.
func (v Vector) Floats() []float64 {
	f := make([]float64, len(v))
	for i := range v {
		f[i] = Float(v[i])
	}
	return f
}

// Dot returns Σ w·a·b. Nil weights are all 1.
func Dot(a, b, w Vector) *big.Float {
	sum := Of(0)
	p := Of(0)
	for i := range a {
		p.Mul(a[i], b[i])
		if w != nil {
			p.Mul(p, w[i])
		}
		sum.Add(sum, p)
	}
	return sum
}

// Invert returns the inverse of the square matrix a, or nil if a pivot is 0.
// It is Gauss-Jordan elimination with partial pivoting.
func Invert(a []Vector) []Vector {
	n := len(a)
	rows := make([]Vector, n)
	for i := range rows {
		rows[i] = append(append(rows[i], a[i]...), Column(make([]float64, n))...)
		rows[i][n+i] = Of(1)
	}
	for k := range n {
		for i := k + 1; i < n; i++ {
			if Of(0).Abs(rows[i][k]).Cmp(Of(0).Abs(rows[k][k])) > 0 {
				rows[i], rows[k] = rows[k], rows[i]
			}
		}
		pivot := rows[k][k]
		if pivot.Sign() == 0 {
			return nil
		}
		for j := range rows[k] {
			rows[k][j] = Quo(rows[k][j], pivot)
		}
		for i := range rows {
			if i == k {
				continue
			}
			multiple := rows[i][k]
			for j := range rows[i] {
				rows[i][j] = Sub(rows[i][j], Mul(multiple, rows[k][j]))
			}
		}
	}
	for i := range rows {
		rows[i] = rows[i][n:]
	}
	return rows
}

// Apply returns a·x.
func Apply(a []Vector, x Vector) (y Vector) {
	for _, row := range a {
		y = append(y, Dot(row, x, nil))
	}
	return y
}

// A Fit is a least-squares solution.
type Fit struct {
	Coef    Vector
	RSS     *big.Float
	Gram    []Vector   // MᵀWM, with any penalty
	Inverse []Vector   // of Gram
	Lengths Vector     // of the columns
	T       *big.Float // the larger of ‖y‖ and the largest term
	Rows    int
}

// Solve minimises Σ w·(y − Mc)², and returns nil if M has dependent columns.
func Solve(columns []Vector, y, w Vector) *Fit { return Ridge(columns, y, w, nil) }

// Ridge minimises Σ w·(y − Mc)² + Σ penalty[j]·cⱼ², and returns nil if the minimum is not unique.
// The fit's RSS leaves out the penalty.
func Ridge(columns []Vector, y, w Vector, penalty []float64) *Fit {
	f := &Fit{T: Sqrt(Dot(y, y, w)), Rows: len(y)}
	var right Vector
	for i, a := range columns {
		f.Gram = append(f.Gram, make(Vector, len(columns)))
		for j, b := range columns[:i+1] {
			f.Gram[i][j] = Dot(a, b, w)
			f.Gram[j][i] = f.Gram[i][j]
		}
		right = append(right, Dot(a, y, w))
		f.Lengths = append(f.Lengths, Sqrt(f.Gram[i][i]))
		if penalty != nil {
			f.Gram[i][i] = Add(f.Gram[i][i], Of(penalty[i]))
		}
	}
	f.Inverse = Invert(f.Gram)
	if f.Inverse == nil {
		return nil
	}
	f.Coef = Apply(f.Inverse, right)
	r := append(Vector(nil), y...)
	for j, c := range f.Coef {
		for i := range r {
			r[i] = Sub(r[i], Mul(c, columns[j][i]))
		}
		if term := Mul(Of(0).Abs(c), f.Lengths[j]); term.Cmp(f.T) > 0 {
			f.T = term
		}
	}
	f.RSS = Dot(r, r, w)
	return f
}

// StdErr returns the standard errors, with the scale estimated from the residuals.
func (f *Fit) StdErr() (se []float64) {
	df := Of(float64(f.Rows - len(f.Coef)))
	for j := range f.Coef {
		variance := Quo(Mul(f.Inverse[j][j], f.RSS), df)
		se = append(se, Float(Sqrt(variance)))
	}
	return se
}

// Miss returns the error of c as coefficient j, in the measure of the accuracy contract: |c − Coef[j]|·‖Mⱼ‖/T.
func (f *Fit) Miss(j int, c float64) float64 {
	if f.T.Sign() == 0 {
		return math.Abs(c)
	}
	return math.Abs(Float(Quo(Mul(Sub(Of(c), f.Coef[j]), f.Lengths[j]), f.T)))
}

// WithinUlp reports whether c is one of the two float64 values around want.
func WithinUlp(c float64, want *big.Float) bool {
	below := Of(math.Nextafter(c, math.Inf(-1)))
	above := Of(math.Nextafter(c, math.Inf(1)))
	return below.Cmp(want) < 0 && want.Cmp(above) < 0
}

// Condition returns κ for columns of length 1. With centred set, column 0 is
// the constant, and is removed from the others first.
func (f *Fit) Condition(centred bool) float64 {
	first := 0
	if centred {
		first = 1
	}
	entry := func(i, j int) *big.Float {
		if centred {
			return Sub(f.Gram[i][j], Quo(Mul(f.Gram[i][0], f.Gram[0][j]), f.Gram[0][0]))
		}
		return f.Gram[i][j]
	}
	var gram, inverse [][]float64
	for i := first; i < len(f.Gram); i++ {
		var g, v []float64
		for j := first; j < len(f.Gram); j++ {
			scale := Sqrt(Mul(entry(i, i), entry(j, j)))
			if scale.Sign() == 0 {
				return math.Inf(1)
			}
			g = append(g, Float(Quo(entry(i, j), scale)))
			v = append(v, Float(Mul(f.Inverse[i][j], scale)))
		}
		gram = append(gram, g)
		inverse = append(inverse, v)
	}
	return math.Sqrt(largestEigenvalue(gram) * largestEigenvalue(inverse))
}

// largestEigenvalue estimates the largest eigenvalue of a symmetric matrix by power iteration.
// For an empty matrix it returns 1.
func largestEigenvalue(a [][]float64) float64 {
	if len(a) == 0 {
		return 1
	}
	v := make([]float64, len(a))
	for i := range v {
		v[i] = math.Sin(float64(i + 1))
	}
	length := 1.0
	for range 50 {
		next := make([]float64, len(a))
		before := length
		length = 0
		for i, row := range a {
			for j, x := range row {
				next[i] += x * v[j] / before
			}
			length = math.Hypot(length, next[i])
		}
		v = next
	}
	return length
}
