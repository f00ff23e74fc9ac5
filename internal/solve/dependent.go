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

// significant is the share of the longest term in a combination that counts as taking part in it.
const significant = 1e-7

// describe returns the error for the last unknown of the combination v, which is about 0.
func (s *Solver) describe(v []float64, farOrigin bool) error {
	return s.system.describe(v, farOrigin, s.settings.OffersDrop && !s.settings.Bounds.Given())
}

// describe words the error for a dependence. It advises DropDependent only if mayDrop is set.
func (s *System) describe(v []float64, farOrigin, mayDrop bool) error {
	m, j := s.basis.Model, s.unknowns[len(v)-1]
	advice := "remove it"
	switch {
	case farOrigin:
		advice = "that may be only because its values lie far from 0: subtract an origin from them, or add the terms that it contains"
	case m.Form != model.DesignForm:
		advice = "the curve needs more distinct values of x, with weights that count"
	}
	if !farOrigin && mayDrop {
		advice += ", or pass DropDependent()"
	}
	name, constant := m.Name(j), s.basis.HasConstant()
	largest, offset, offsets := 0.0, 0.0, 0.0
	for k, c := range v {
		largest = max(largest, math.Abs(c)*math.Sqrt(s.Centred(k)))
		part := -c * s.basis.Sums.Axes[s.unknowns[k]].Shift
		if s.unknowns[k] == gram.Ones {
			part = c
		}
		offset, offsets = offset+part, offsets+math.Abs(part)
	}
	var others []string
	for k, c := range v[:len(v)-1] {
		if i := s.unknowns[k]; i != gram.Ones && math.Abs(c)*math.Sqrt(s.Centred(k)) > significant*largest {
			others = append(others, fmt.Sprintf("%q", m.Name(i)))
		}
	}
	absorbed := ""
	if s.basis.Absorbs() {
		absorbed = fmt.Sprintf("the levels of %q", m.Terms.Name(m.Terms.Absorbed()))
	}
	switch {
	case len(others) == 0 && absorbed != "":
		return fmt.Errorf("%w: column %q is constant within each of %s, which supply the constant; %s", check.ErrSingular, name, absorbed, advice)
	case len(others) == 0 && constant:
		return fmt.Errorf("%w: column %q does not vary; %s", check.ErrSingular, name, advice)
	case len(others) == 0:
		return fmt.Errorf("%w: column %q is all zeros; %s", check.ErrSingular, name, advice)
	case len(others) > 8:
		others = append(others[:7], fmt.Sprintf("%d more", len(others)-7))
	}
	if constant && math.Abs(offset) > 1e-9*(offsets+largest) {
		others = append(others, "the constant")
	} else if absorbed != "" {
		others = append(others, absorbed)
	}
	list := others[len(others)-1]
	if len(others) > 1 {
		list = strings.Join(others[:len(others)-1], ", ") + " and " + list
	}
	return fmt.Errorf("%w: up to rounding, column %q is a combination of %s; %s", check.ErrSingular, name, list, advice)
}

// blamesOrigin reports whether a dependence may come from a far origin that the model could not take up, and not from the data.
func (s *Solver) blamesOrigin(e *model.Equations, d Dependence) bool {
	x, system := &s.solution, &s.system
	earlier := slices.IndexFunc(system.Dependent, func(o Dependence) bool { return o.Unknown == d.Unknown })
	if !x.Faded && float64(d.Unknown-earlier+x.Model.Effects) >= x.Sums.Count { // the rows can hold no more columns
		return false
	}
	if !x.HasConstant() && !x.Absorbs() && s.failsAboutMeans(e, d) {
		return true
	}
	// Far from 0 a power or a product is nearly a sum of lower ones, so such a combination mixes degrees.
	longest := 0.0
	for k, c := range d.Combination {
		longest = max(longest, math.Abs(c)*math.Sqrt(system.Centred(k)))
	}
	least, most, magnification := math.MaxInt, 0, 0.0
	for k, c := range d.Combination {
		if j := system.unknowns[k]; j != gram.Ones && math.Abs(c)*math.Sqrt(system.Centred(k)) > significant*longest {
			degree := x.Model.Degree(j)
			least, most = min(least, degree), max(most, degree)
			if degree > 1 || x.Model.Centred(j) {
				magnification = max(magnification, s.magnification(e, j))
			}
		}
	}
	return least < most && most > 1 && magnification > 1e6 // half of the digits that the sums resolve
}

// magnification is about how much longer column j is, as it was summed, than it would be about the rows' own centres.
func (s *Solver) magnification(e *model.Equations, j int) float64 {
	m, ratio := e.Model, 1.0
	if !m.Centred(j) {
		return aboutZero(e, j)
	}
	// The columns of no level have one centre for all the rows, and those of some level may lie far from it.
	for _, l := range m.Origins.Lowerings[j] {
		furthest := 0.0
		for _, i := range m.Origins.Order {
			if m.Linear(i) && m.XOf(i) == m.XOf(l.Linear) && m.Origins.Lowerings[l.Linear][0].Column == gram.Ones {
				if _, sd, _ := e.Moments(i); sd > 0 {
					furthest = max(furthest, math.Abs(m.Centres[i]-m.Centres[l.Linear])/sd)
				}
			}
		}
		ratio *= math.Pow(1+furthest, float64(l.Power))
	}
	return ratio
}

// aboutZero is Π (1 + |mean|/sd)ᵏ over the powers xᵏ in column j. The column xᵏ has about a kth of the mean/sd of its x.
func aboutZero(e *model.Equations, j int) float64 {
	m, t := e.Model, e.Model.TermOf(j)
	switch {
	case t.Kind == model.Product:
		return aboutZero(e, m.Columns[j].Of[0]) * aboutZero(e, m.Columns[j].Of[1])
	case t.Kind != model.Number:
		return 1
	}
	column, centre, k := j, 0.0, float64(t.Power)
	if m.Centred(j) {
		column = m.Origins.Lowerings[j][0].Linear
		centre, k = m.Centres[column], 1
	}
	mean, sd, _ := e.Moments(column)
	if sd == 0 {
		return 1
	}
	return math.Pow(1+k*math.Abs(mean.Hi+centre)/sd, float64(t.Power))
}

// failsAboutMeans reports whether a combination that is about 0 beside its columns' means still varies, beyond their rounding.
func (s *Solver) failsAboutMeans(e *model.Equations, d Dependence) bool {
	x, unknowns := &s.solution, s.system.unknowns
	var sum, square dd.Num
	var stored, lengths float64
	inSums := func(k int) dd.Num { // coefficient k, for the columns as they came
		j := unknowns[k]
		return dd.Of(dd.Ldexp(d.Combination[k], e.Sums.Axes[j].Exp-x.Sums.Axes[j].Exp+(e.Sums.WeightExp-x.Sums.WeightExp)/2))
	}
	for k, c := range d.Combination {
		j := unknowns[k]
		sum = sum.AddMul(inSums(k), e.Sums.At(j, gram.Ones))
		for l := range d.Combination {
			square = square.AddMul(inSums(k).Mul(inSums(l)), e.Sums.At(j, unknowns[l]))
		}
		stored, lengths = stored+math.Abs(c)*storageError(&x.Basis, j), lengths+math.Abs(inSums(k).Hi)*math.Sqrt(e.Sums.Square(j))
	}
	left := square.Sub(sum.Mul(sum.Div(e.Sums.At(gram.Ones, gram.Ones)))).Hi
	return math.Sqrt(max(0, left)) > stored+1e-11*lengths // fifty times what the sums resolve
}
