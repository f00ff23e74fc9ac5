package model

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// expansion appends the lower terms of centred column j, when each of its variables t becomes
// t + by(Linear). They are multiples of the columns that it contains, by the binomial theorem.
func (o *Origins) expansion(terms []gram.Multiple, j int, by func(linear int) dd.Num) []gram.Multiple {
	first := len(terms)
	terms = slices.Grow(terms, o.Lowerings[j][0].Power+1) // all that a power of one variable needs
	terms = append(terms, gram.Multiple{Column: j, Coef: dd.Of(1)})
	for _, variable := range o.Lowerings[j] {
		d := by(variable.Linear)
		if d.Hi == 0 {
			continue
		}
		exp := dd.Exponent(d.Hi) + 1 // which is kept apart, so that no power of d overflows
		mantissa := d.Ldexp(-exp)
		for _, term := range terms[first:] { // those so far, and not those that the loop appends
			// In (t + d)ⁿ, the coefficient of tᵏ⁻¹ is that of tᵏ times d·k/(n − k + 1).
			for k := variable.Power; k > 0; k-- {
				term.Column = o.divide(term.Column, variable.Linear)
				term.Coef = term.Coef.Times(float64(k)).Div(dd.Of(float64(variable.Power - k + 1))).Mul(mantissa)
				term.Exp += exp
				terms = append(terms, term)
			}
		}
	}
	return slices.Delete(terms, first, first+1) // column j itself
}

// divide returns the column that is left when column j is divided by the variable in that linear column.
func (o *Origins) divide(j, linear int) int {
	lowerings := o.Lowerings[j]
	return lowerings[slices.IndexFunc(lowerings, func(l Lowering) bool { return l.Linear == linear })].Column
}

// FromCaller appends what must be added to the caller's column j, in the caller's lower columns, to centre it.
func (m *Model) FromCaller(terms []gram.Multiple, j int) []gram.Multiple {
	return m.Origins.expansion(terms, j, func(linear int) dd.Num { return dd.Of(-m.Centres[linear]) })
}

// fromCentred appends what must be added to centred column j, in the centred lower ones, to give the caller's column.
func (m *Model) fromCentred(terms []gram.Multiple, j int) []gram.Multiple {
	return m.Origins.expansion(terms, j, func(linear int) dd.Num { return dd.Of(m.Centres[linear]) })
}

// MoveCentres changes the centres of the sums.
func (e *Equations) MoveCentres(centres []float64) {
	m := e.Model
	if slices.Equal(m.Centres, centres) {
		return
	}
	var few [8]gram.Multiple
	terms := few[:0]
	step := func(linear int) dd.Num { return dd.Sum(m.Centres[linear], -centres[linear]) }
	for _, j := range slices.Backward(m.Origins.Order) {
		terms = m.Origins.expansion(terms[:0], j, step)
		e.Sums.AddColumns(j, terms)
	}
	e.Model = m.About(m.Origins, centres)
}

// SetOrigins changes which columns of the sums are centred. A new centre is 0.
func (e *Equations) SetOrigins(o *Origins) {
	from := e.Model
	if from.Origins == o {
		return
	}
	to := from.Uncentred()
	if o != nil {
		to = from.About(o, make([]float64, from.Y()))
	}
	// A column stays as it is if it, and all that it contains, are centred in the same way.
	stays := make([]bool, from.Y())
	leavesChanged := func(l Lowering) bool { return to.Centred(l.Column) && !stays[l.Column] }
	for _, j := range to.CentredColumns() {
		same := from.Centred(j) && slices.Equal(from.Origins.Lowerings[j], o.Lowerings[j])
		stays[j] = same && !slices.ContainsFunc(o.Lowerings[j], leavesChanged)
		if stays[j] {
			to.Centres[j] = from.Centres[j]
		}
	}
	for _, j := range slices.Backward(from.CentredColumns()) {
		if !stays[j] {
			e.Sums.AddColumns(j, from.fromCentred(nil, j))
		}
	}
	for _, j := range to.CentredColumns() {
		if !stays[j] {
			terms := to.fromCentred(nil, j)
			for k := range terms {
				terms[k].Coef = terms[k].Coef.Neg()
			}
			e.Sums.AddColumns(j, terms)
		}
	}
	e.Model = to
}

// Moments returns the weighted mean and standard deviation of the variable in linear
// column j, about its centre, and the weight of its level's rows in the units of the sums.
func (e *Equations) Moments(j int) (mean dd.Num, sd, weight float64) {
	s := &e.Sums
	a := s.Axes[j]
	level := gram.Ones // the column that is 1 in the variable's rows
	if e.Model.Centred(j) {
		level = e.Model.Origins.Lowerings[j][0].Column
	}
	mean = dd.Sum(a.Shift, e.ColumnMean(j))
	if level == gram.Ones {
		return mean.Ldexp(a.Exp), dd.Ldexp(math.Sqrt(e.ColumnCentred(j)/s.Weight()), a.Exp), s.Weight()
	}
	share := dd.Ldexp(s.Axes[level].Shift+e.ColumnMean(level), s.Axes[level].Exp) // the level's, of the weight
	if !(share > 0) {
		return dd.Num{}, 0, 0
	}
	// Far from the centre the variance cancels, but then the mean is all that matters.
	m := mean.Hi / share
	variance := e.ColumnUncentred(j)/s.Weight()/share - float64(m*m)
	return dd.Of(m).Ldexp(a.Exp), dd.Ldexp(math.Sqrt(max(0, variance)), a.Exp), share * s.Weight()
}

// Recentred returns the model with each centre moved that the sums show to be far from the weighted mean of its x,
// or e.Model itself if none is.
func (e *Equations) Recentred() *Model {
	m := e.Model
	for _, j := range m.CentredColumns() {
		if !m.Linear(j) { // the linear columns come first
			break
		}
		mean, sd, weight := e.Moments(j)
		far := weight != 0 && math.Abs(mean.Hi) > m.allowedOffset(sd)
		centre := RoundCentre(mean.Plus(m.Centres[j]).Hi, sd)
		if !far || centre == m.Centres[j] || !dd.Finite(centre) {
			continue
		}
		if m == e.Model {
			m = m.About(m.Origins, slices.Clone(m.Centres))
		}
		m.Centres[j] = centre
	}
	return m
}

// allowedOffset returns how far a centre may be from the mean of a variable that has this standard deviation.
// An offset of 1/degree standard deviations changes the condition number by a small factor only.
func (m *Model) allowedOffset(sd float64) float64 {
	order := m.Origins.Order
	if degree := m.Degree(order[len(order)-1]); degree > 1 {
		return sd / float64(max(4, degree))
	}
	return 8 * sd // as for any single column
}

// RoundCentre returns a short binary number near the mean, which keeps small whole numbers exact.
func RoundCentre(mean, sd float64) float64 {
	const (
		gridBits     = 5  // the centre is a multiple of about sd/32
		fractionBits = 52 // of a float64
	)
	grid := dd.Exponent(sd) - gridBits
	if dd.Exponent(mean)-grid > fractionBits || !dd.Finite(sd) { // the mean is on the grid already, or there is none
		return mean
	}
	if centre := math.Ldexp(math.Round(math.Ldexp(mean, -grid)), grid); dd.Finite(centre) {
		return centre + 0 // adding 0 turns −0 into 0
	}
	return mean
}
