package solve

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// This file explains a dependence that the factoring has found: which columns take part in it, and whether the cause
// is the data or an origin that lies far from them.

// participants returns the working columns, other than the hidden ones, whose terms matter in a combination of the
// first unknowns. It also returns the length of the longest term.
func (s *System) participants(combination []float64) (columns []int, longest float64) {
	const significant = 1e-7 // the share of the longest term that counts as taking part; empirical
	term := func(k int) float64 { return math.Abs(combination[k]) * math.Sqrt(s.Centred(k)) }
	for k := range combination {
		longest = max(longest, term(k))
	}
	for k := range combination {
		if !s.IsConstant(k) && term(k) > significant*longest {
			columns = append(columns, s.unknowns[k])
		}
	}
	return columns, longest
}

// needsConstant reports whether a combination of the working columns has a constant part in the caller's columns.
// longest is the length of its longest term.
func (s *System) needsConstant(combination []float64, longest float64) bool {
	const significant = 1e-9 // the share of the parts that must be left after they cancel; empirical
	var offset, parts float64
	for k, c := range combination {
		part := -c * s.basis.Sums.Axes[s.unknowns[k]].Shift
		if s.IsConstant(k) {
			part = c
		}
		offset += part
		parts += math.Abs(part)
	}
	return s.basis.HasConstant() && math.Abs(offset) > significant*(parts+longest)
}

// dependenceError returns the error for the last unknown of a combination that is about 0.
// farOrigin says that the cause may be an origin far from the data.
func (s *Solver) dependenceError(combination []float64, farOrigin bool) error {
	return fmt.Errorf("%w: %s; %s", check.ErrSingular, s.system.describe(combination), s.advice(farOrigin))
}

// advice says what the caller can do about a dependent column.
func (s *Solver) advice(farOrigin bool) string {
	if farOrigin {
		return "that may be only because its values lie far from 0: " +
			"subtract an origin from them, or add the terms that it contains"
	}
	advice := "remove it"
	if s.solution.Model.Form != model.DesignForm {
		advice = "the curve needs more distinct values of x, with weights that count"
	}
	if s.settings.OffersDrop && !s.settings.Bounds.Given() {
		advice += ", or pass DropDependent()"
	}
	return advice
}

// describe says in words how the last unknown of a combination that is about 0 depends on the others.
func (s *System) describe(combination []float64) string {
	const mostNames = 8
	m := s.basis.Model
	dependent := s.unknowns[len(combination)-1]
	name := m.Name(dependent)
	levels := absorbedLevels(s.basis)

	columns, longest := s.participants(combination)
	var others []string
	for _, j := range columns {
		if j != dependent {
			others = append(others, fmt.Sprintf("%q", m.Name(j)))
		}
	}
	switch {
	case len(others) == 0 && levels != "":
		return fmt.Sprintf("column %q is constant within each of %s, which supply the constant", name, levels)
	case len(others) == 0 && s.basis.HasConstant():
		return fmt.Sprintf("column %q does not vary", name)
	case len(others) == 0:
		return fmt.Sprintf("column %q is all zeros", name)
	case len(others) > mostNames:
		const shown = mostNames - 1
		others = append(others[:shown], fmt.Sprintf("%d more", len(others)-shown))
	}
	if s.needsConstant(combination, longest) {
		others = append(others, "the constant")
	} else if levels != "" {
		others = append(others, levels)
	}
	return fmt.Sprintf("up to rounding, column %q is a combination of %s", name, joinWithAnd(others))
}

// joinWithAnd joins one or more names as "a, b and c".
func joinWithAnd(names []string) string {
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// blamesOrigin reports whether a dependence may come from a far origin that the model could not take up, and not from
// the data. e is the sums as they came.
func (s *Solver) blamesOrigin(e *model.Equations, d Dependence) bool {
	x := &s.solution
	droppedBefore := slices.IndexFunc(s.system.Dependent, func(o Dependence) bool { return o.Unknown == d.Unknown })
	if x.usesEveryRow(d.Unknown - droppedBefore) { // then any further column is dependent
		return false
	}
	if !x.takesUpMeans() && s.variesAboutMeans(e, d) {
		return true
	}
	return s.mixesFarPowers(e, d)
}

// mixesFarPowers reports whether a dependence is among columns of different degrees, one of which lies far from 0.
// Far from 0, a power or a product is nearly a sum of lower ones.
func (s *Solver) mixesFarPowers(e *model.Equations, d Dependence) bool {
	const far = 1e6 // a magnification that takes half of the digits that the sums resolve
	m := s.solution.Model
	columns, _ := s.system.participants(d.Combination)
	least, most := math.MaxInt, 0 // degrees
	largest := 0.0
	for _, j := range columns {
		degree := m.Degree(j)
		least, most = min(least, degree), max(most, degree)
		if degree > 1 || m.Centred(j) {
			largest = max(largest, magnification(e, j))
		}
	}
	return least < most && most > 1 && largest > far
}

// magnification returns about how much longer column j is, as it was summed, than it would be about the centres of its
// own rows.
func magnification(e *model.Equations, j int) float64 {
	if !e.Model.Centred(j) {
		return magnificationAboutZero(e, j)
	}
	ratio := 1.0
	for _, l := range e.Model.Origins.Lowerings[j] {
		ratio *= math.Pow(1+furthestCentre(e, l.Linear), float64(l.Power))
	}
	return ratio
}

// furthestCentre returns how far the centre of a linear column is from the furthest other centre of the same variable,
// in standard deviations. A column that belongs to no level of a factor has one centre for all the rows, and the rows
// of some level may lie far from it. For a column that belongs to a level, the result is 0.
func furthestCentre(e *model.Equations, linear int) float64 {
	m := e.Model
	if m.Origins.Lowerings[linear][0].Column != gram.Ones {
		return 0
	}
	furthest := 0.0
	for _, i := range m.Origins.Order {
		if !m.Linear(i) || m.XOf(i) != m.XOf(linear) {
			continue
		}
		if _, sd, _ := e.Moments(i); sd > 0 {
			furthest = max(furthest, math.Abs(m.Centres[i]-m.Centres[linear])/sd)
		}
	}
	return furthest
}

// magnificationAboutZero returns Π (1 + |mean|/sd)ᵏ over the powers xᵏ in column j.
func magnificationAboutZero(e *model.Equations, j int) float64 {
	m := e.Model
	term := m.TermOf(j)
	switch {
	case term.Kind == model.Product:
		return magnificationAboutZero(e, m.Columns[j].Of[0]) * magnificationAboutZero(e, m.Columns[j].Of[1])
	case term.Kind != model.Number:
		return 1
	}
	// The column xᵏ has about a kth of the mean/sd of its x. A centred power has x itself among the columns.
	column := j
	centre := 0.0
	k := float64(term.Power)
	if m.Centred(j) {
		column = m.Origins.Lowerings[j][0].Linear
		centre = m.Centres[column]
		k = 1
	}
	mean, sd, _ := e.Moments(column)
	if sd == 0 {
		return 1
	}
	return math.Pow(1+k*math.Abs(mean.Hi+centre)/sd, float64(term.Power))
}

// variesAboutMeans reports whether a combination that is about 0 beside its columns' means still varies, by more than
// the rounding of their values. e is the sums as they came, which are about shifts near those means.
func (s *Solver) variesAboutMeans(e *model.Equations, d Dependence) bool {
	const resolution = 1e-11 // of a column's length: fifty times what the sums resolve
	x := &s.solution
	columns := s.system.unknowns[:len(d.Combination)]
	coef := func(k int) dd.Num { // in the units of e
		j := columns[k]
		exp := e.Sums.Axes[j].Exp - x.Sums.Axes[j].Exp + (e.Sums.WeightExp-x.Sums.WeightExp)/2
		return dd.Of(dd.Ldexp(d.Combination[k], exp))
	}
	var sum, square dd.Num // of the combination, over the rows
	var rounding, lengths float64
	for k, j := range columns {
		c := coef(k)
		sum = sum.AddMul(c, e.Sums.At(j, gram.Ones))
		for l, i := range columns {
			square = square.AddMul(c.Mul(coef(l)), e.Sums.At(j, i))
		}
		rounding += math.Abs(d.Combination[k]) * storageError(&x.Basis, j)
		lengths += math.Abs(c.Hi) * math.Sqrt(e.Sums.Square(j))
	}
	aboutMean := square.Sub(sum.Mul(sum.Div(e.Sums.At(gram.Ones, gram.Ones)))).Hi
	return math.Sqrt(max(0, aboutMean)) > rounding+resolution*lengths
}
