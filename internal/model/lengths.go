package model

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// Lengths sets least and most to bounds on the lengths of the caller's columns, in the units of ToCaller.
func (b *Basis) Lengths(least, most []float64) {
	for j := 1; j < b.Y(); j++ {
		least[j] = math.Sqrt(b.ColumnUncentred(j))
		most[j] = least[j]
	}
	var few [8]gram.Multiple
	terms := few[:0]
	for _, j := range b.Model.CentredColumns() {
		var between float64
		terms, between = b.asWorkingColumns(terms[:0], j)
		square, rounding := squaredLength(&b.Sums, terms)
		least[j] = math.Sqrt(max(0, square-rounding))
		most[j] = math.Sqrt(square+rounding) + between
	}
}

// asWorkingColumns writes the caller's column j, which is centred, as Σ aₖ·zₖ, with the shifts gathered on z₀.
// It appends the terms to an empty list, with each aₖ in Coef.Hi.
//
// With an absorbed factor a column's mean stands for its shift. The sum then lacks only the variation between the
// levels, which can lengthen the column and never shorten it. between is a bound on the length of that part.
func (b *Basis) asWorkingColumns(terms []gram.Multiple, j int) (_ []gram.Multiple, between float64) {
	axes := b.Sums.Axes
	terms = b.Model.fromCentred(terms, j)
	terms = append(terms, gram.Multiple{Column: j, Coef: dd.Of(1)})
	shifts := 0.0
	for k, t := range terms {
		a := dd.Ldexp(t.Coef.Hi, t.Exp+axes[t.Column].Exp-b.units[j])
		terms[k].Coef.Hi = a
		shift := axes[t.Column].Shift
		if mean, squares, ok := b.betweenLevels(t.Column); ok {
			shift = mean.Hi
			between += math.Abs(a) * math.Sqrt(squares.Hi)
		}
		shifts += a * shift
	}
	return append(terms, gram.Multiple{Column: gram.Ones, Coef: dd.Of(shifts)}), between
}

// squaredLength returns that of Σ aₖ·zₖ, as a quadratic form in the sums, and a bound on its rounding error.
func squaredLength(s *gram.Sums, terms []gram.Multiple) (square, rounding float64) {
	size := 0.0 // Σ |aₖ|·‖zₖ‖, whose square bounds every partial sum
	for _, p := range terms {
		size += math.Abs(p.Coef.Hi) * math.Sqrt(s.Square(p.Column))
		for _, q := range terms {
			square += p.Coef.Hi * q.Coef.Hi * s.At(p.Column, q.Column).Hi
		}
	}
	// There are three roundings in each product, and one in its sum.
	return square, float64(4*len(terms)*len(terms)) * dd.U * size * size
}
