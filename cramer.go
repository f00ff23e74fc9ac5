package lsq

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/solve"
)

// SolveCramer solves the square system a·x = b, up to 3×3, by Cramer's rule:
//
//	xⱼ = det(a with column j replaced by b) / det(a)
//
// It works in extended precision and rounds once. If the determinants cancel too far for that, it gives the answer
// of [SolveGauss]. It returns [ErrSingular] if a is singular, or so nearly that rounding its entries could be all
// that hides it.
func SolveCramer(a [][]float64, b []float64) ([]float64, error) {
	if len(a) > maxCramer {
		return nil, fmt.Errorf("%w: Cramer's rule is for up to 3×3, and the system has %d rows; use SolveGauss",
			ErrShape, len(a))
	}
	var d determinants
	if !d.expand(a, b) {
		return SolveGauss(a, b)
	}
	// Rounding one column's entries moves det(a) by up to u times its terms. That may be the whole of it.
	if math.Abs(d.det.value.Hi) <= dd.U*d.det.terms {
		return nil, solve.ErrDependentEquations
	}
	if !d.clearOfSingular {
		return SolveGauss(a, b)
	}
	x := make([]float64, len(a))
	for j := range x {
		switch replaced := &d.replaced[j]; {
		case replaced.certain():
			x[j] = replaced.value.Div(d.det.value).Hi
		case !replaced.isZero(a, b):
			return SolveGauss(a, b)
		}
	}
	return x, nil
}

// A determinant is a value in double-double, with the sum of the magnitudes of the terms of its expansion.
type determinant struct {
	value dd.Num
	terms float64
}

// certainShare is the relative error at which a closed form is accepted. It is 1/2048 of an ulp or less, so nearly
// every answer rounds to the float64 nearest to the exact one.
const certainShare = 0x1p-64

const (
	// determinantError bounds the error of a determinant, as a share of its terms. A minor is off by 3u² of itself,
	// the first product costs 2u², and each of the other two costs 12u² with its sum.
	determinantError = 32 * dd.U2
	// mostCancellation is the greatest ratio of terms to value that leaves a determinant within certainShare.
	mostCancellation = certainShare / determinantError
)

// certain reports whether the determinant is not 0, and is known to well beyond the last digit of a float64.
func (d *determinant) certain() bool { return d.terms < mostCancellation*math.Abs(d.value.Hi) }

// isZero reports whether a determinant of the system a·x = b is exactly 0. If the entries are multiples of some step,
// as whole numbers and halves are, then it is a multiple of step³, and so is 0 if it is any smaller.
func (d *determinant) isZero(a [][]float64, b []float64) bool {
	const step = 0x1p-10
	if d.terms == 0 {
		return true
	}
	offGrid := func(v float64) bool { return v/step != math.Trunc(v/step) }
	for i, row := range a {
		if offGrid(b[i]) || slices.ContainsFunc(row, offGrid) {
			return false
		}
	}
	return max(math.Abs(d.value.Hi), determinantError*d.terms) < step*step*step/2
}

// determinants holds what Cramer's rule divides.
type determinants struct {
	det             determinant
	replaced        [maxCramer]determinant // with each column replaced by b
	clearOfSingular bool                   // det is certain, and far from both of solve.Square's tests of singularity
}

// expand finds the determinants, and reports whether the system is square and has entries of moderate size.
func (d *determinants) expand(a [][]float64, b []float64) bool {
	if !isSquare(a, b) || !moderate(b) || slices.ContainsFunc(a, func(row []float64) bool { return !moderate(row) }) {
		return false
	}
	switch len(a) {
	case 1:
		d.det = determinant{dd.Of(a[0][0]), math.Abs(a[0][0])}
		d.replaced[0] = determinant{dd.Of(b[0]), math.Abs(b[0])}
		d.clearOfSingular = true
	case 2:
		d.det = determinant2(a[0][0], a[0][1], a[1][0], a[1][1])
		d.replaced[0] = determinant2(b[0], a[0][1], b[1], a[1][1])
		d.replaced[1] = determinant2(a[0][0], b[0], a[1][0], b[1])
		d.clearOfSingular = d.det.certain()
	case 3:
		p := triplet{a[0][0], a[1][0], a[2][0]}
		q := triplet{a[0][1], a[1][1], a[2][1]}
		r := triplet{a[0][2], a[1][2], a[2][2]}
		right := triplet{b[0], b[1], b[2]}

		// The determinant of the columns p, q and r is p·(q × r), and exchanging two columns changes its sign.
		var minors [3]dd.Num
		cross(&minors, &q, &r)
		d.det = dot(&p, &minors)
		d.replaced[0] = dot(&right, &minors)
		cross(&minors, &p, &right)
		d.replaced[1] = dot(&r, &minors)
		d.replaced[2] = dot(&q, &minors)
		d.replaced[2].value = d.replaced[2].value.Neg()
		d.clearOfSingular = clearOfSingular(&p, &q, &r, math.Abs(d.det.value.Hi))
	}
	return true
}

// moderate reports whether each value is 0 or within 2^±128. Then no determinant of such values overflows or
// underflows, even in its low part, and neither does a ratio of two.
func moderate(values []float64) bool {
	for _, v := range values {
		if size := math.Abs(v); !(size <= 0x1p128) || size < 0x1p-128 && v != 0 {
			return false
		}
	}
	return true
}

// determinant2 returns the determinant of the rows (a, b) and (c, d).
// Its products are exact, so it is within 3u² of itself.
func determinant2(a, b, c, d float64) determinant {
	ad, bc := dd.Product(a, d), dd.Product(b, c)
	return determinant{ad.Add(bc.Neg()), math.Abs(ad.Hi) + math.Abs(bc.Hi)}
}

// A triplet is a column of a 3×3 system.
type triplet [3]float64

// cross sets minors to the cross product q × r.
func cross(minors *[3]dd.Num, q, r *triplet) {
	minors[0] = determinant2(q[1], r[1], q[2], r[2]).value
	minors[1] = determinant2(q[2], r[2], q[0], r[0]).value
	minors[2] = determinant2(q[0], r[0], q[1], r[1]).value
}

// dot expands a determinant along the column p, given the minors of the other two.
func dot(p *triplet, minors *[3]dd.Num) determinant {
	return determinant{
		value: minors[0].Times(p[0]).AddMul(minors[1], dd.Of(p[1])).AddMul(minors[2], dd.Of(p[2])),
		terms: math.Abs(p[0]*minors[0].Hi) + math.Abs(p[1]*minors[1].Hi) + math.Abs(p[2]*minors[2].Hi),
	}
}

// clearOfSingular reports whether the matrix with the columns p, q and r, whose determinant has the magnitude det,
// passes two tests with a wide margin.
//   - Rounding the entries moves the determinant by up to 3u times the sum of the magnitudes of its six products.
//   - Once the rows are scaled to about 1, no cofactor exceeds 8, and scaling the columns only raises the determinant.
//     So no entry of the scaled inverse exceeds 8·Π(a row's size)/det, which must stay below 1e27.
func clearOfSingular(p, q, r *triplet, det float64) bool {
	const mostInverse = 1e25
	products, rowSizes := 0.0, 1.0
	j, k := 1, 2
	for i := range p {
		products += math.Abs(p[i] * (math.Abs(q[j]*r[k]) + math.Abs(q[k]*r[j])))
		rowSizes *= math.Abs(p[i]) + math.Abs(q[i]) + math.Abs(r[i])
		j, k = k, i
	}
	return products < mostCancellation*det && 8*rowSizes < mostInverse*det
}

// maxCramer is the size of the largest system that Cramer's rule is used for.
const maxCramer = 3

// cramer is the rule for normal equations, which are in double-double and have many right sides. It holds their
// cofactors, as expanding det(a with column j replaced by b) along that column gives Σᵢ bᵢ·cofactor(i, j).
type cramer struct {
	n        int
	cofactor [maxCramer * maxCramer]dd.Num
	det      dd.Num
}

// factor takes the n×n matrix a, by rows, and reports whether its determinant is not 0.
func (c *cramer) factor(a []dd.Num, n int) bool {
	c.n = n
	switch n {
	case 1:
		c.cofactor[0] = dd.Of(1)
	case 2:
		c.cofactor[0], c.cofactor[1] = a[3], a[2].Neg()
		c.cofactor[2], c.cofactor[3] = a[1].Neg(), a[0]
	case 3:
		// Taking the other rows and columns in cyclic order supplies the signs.
		next := [...]int{1, 2, 0, 1}
		for i := range 3 {
			p, q := a[3*next[i]:], a[3*next[i+1]:]
			for j := range 3 {
				k, l := next[j], next[j+1]
				c.cofactor[3*i+j] = p[k].Mul(q[l]).Sub(p[l].Mul(q[k]))
			}
		}
	}
	c.det = a[0].Mul(c.cofactor[0])
	for j := 1; j < n; j++ {
		c.det = c.det.AddMul(a[j], c.cofactor[j])
	}
	return c.det.Hi != 0
}

// Solve replaces b with a⁻¹b.
func (c *cramer) Solve(b []dd.Num) { c.solveColumn(b, 1) }

// SolveMany replaces the n×m matrix b, stored by rows, with a⁻¹b. It is too quick to need cancelling.
func (c *cramer) SolveMany(b []dd.Num, m int, _ check.Watch) error {
	for k := range m {
		c.solveColumn(b[k:], m)
	}
	return nil
}

// solveColumn applies the rule to the vector b[0], b[stride], b[2·stride].
func (c *cramer) solveColumn(b []dd.Num, stride int) {
	var replaced [maxCramer]dd.Num // the determinant, with each column replaced by b
	for j := range c.n {
		replaced[j] = b[0].Mul(c.cofactor[j])
		for i := 1; i < c.n; i++ {
			replaced[j] = replaced[j].AddMul(b[i*stride], c.cofactor[i*c.n+j])
		}
	}
	for j := range c.n {
		b[j*stride] = replaced[j].Div(c.det)
	}
}

// LogDet returns the logarithm of the determinant.
func (c *cramer) LogDet() float64 { return math.Log(c.det.Hi) }

// Determinants returns the determinants that Cramer's rule uses for the system a·x = b, up to 3×3: det(a),
// and for each j the determinant of a with column j replaced by b. Each is computed exactly, and then rounded
// once.
func Determinants(a [][]float64, b []float64) (det float64, replaced []float64, err error) {
	if len(a) > maxCramer {
		return 0, nil, fmt.Errorf("%w: Cramer's rule is for up to 3×3, and the system has %d rows", ErrShape, len(a))
	}
	if err := solve.CheckSquare(a, b); err != nil {
		return 0, nil, err
	}
	det, err = roundedDeterminant(a)
	if err != nil {
		return 0, nil, err
	}
	replaced = make([]float64, len(a))
	for j := range replaced {
		m := make([][]float64, len(a))
		for i, row := range a {
			m[i] = slices.Clone(row)
			m[i][j] = b[i]
		}
		replaced[j], err = roundedDeterminant(m)
		if err != nil {
			return 0, nil, err
		}
	}
	return det, replaced, nil
}

// roundedDeterminant returns the float64 nearest to det(a), or an error if that overflows or underflows.
func roundedDeterminant(a [][]float64) (float64, error) {
	exact := exactDeterminant(a)
	det, _ := exact.Float64()
	if !dd.Finite(det) || det == 0 && exact.Sign() != 0 {
		return 0, fmt.Errorf("%w: a determinant is beyond the range of float64; rescale the system", ErrNotFinite)
	}
	return det, nil
}

// exactDeterminant expands det(a) along its first column, in rational arithmetic.
func exactDeterminant(a [][]float64) *big.Rat {
	if len(a) == 0 {
		return big.NewRat(1, 1)
	}
	sum := new(big.Rat)
	for i := range a {
		var minor [][]float64
		for k, row := range a {
			if k != i {
				minor = append(minor, row[1:])
			}
		}
		term := new(big.Rat).SetFloat64(a[i][0])
		term.Mul(term, exactDeterminant(minor))
		if i%2 == 0 {
			sum.Add(sum, term)
		} else {
			sum.Sub(sum, term)
		}
	}
	return sum
}
