package lsq

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// Some designs need a look at their rows before they can be summed: factors
// for their levels, and polynomials for their centres.

// layOut gives s the model for these terms.
func (s *sample) layOut(terms []term) error {
	s.model = &model{terms: slices.Clip(terms)}
	if s.model.has(factorTerm) {
		s.model.terms = slices.Clone(terms)
		if err := s.findLevels(); err != nil {
			return err
		}
	}
	return s.model.expand()
}

// layOutDesign is layOut, but reuses d's model where no row can change it.
func (s *sample) layOutDesign(d *Design) (err error) {
	if (&model{terms: d.terms}).has(factorTerm) {
		return s.layOut(d.terms)
	}
	s.model, err = d.viewed()
	return err
}

// findLevels collects the labels of the rows that take part. As the coding
// depends on it, it also looks for a column of ones among the caller's own.
func (s *sample) findLevels() error {
	m := s.model
	seen := make([]map[string]bool, len(m.terms))
	ones := make([]bool, len(m.terms))
	for t, term := range m.terms {
		if term.kind == factorTerm && term.levels == nil {
			seen[t] = map[string]bool{}
		}
		ones[t] = term.kind == numberTerm
	}
	r := s.open()
	defer r.Close()
	for from := 0; from < s.rows; from += gram.BlockRows {
		if err := r.gather(from, min(from+gram.BlockRows, s.rows)); err != nil {
			return err
		}
		for t := range m.terms {
			ones[t] = ones[t] && !slices.ContainsFunc(r.values[t], func(v float64) bool { return v != 1 })
			for i := 0; seen[t] != nil && i < r.block.Rows; i++ {
				if label := s.inputs[t].labels[r.row(i)]; !seen[t][label] {
					seen[t][strings.Clone(label)] = true
				}
			}
			if len(seen[t]) > MaxColumns {
				return tooManyLevels(m.termName(t))
			}
		}
	}
	for t, labels := range seen {
		if labels != nil {
			m.terms[t].setLevels(slices.Sorted(maps.Keys(labels)))
		}
	}
	m.needsOnes = !s.batch && !m.has(constantTerm) && slices.Contains(ones, true)
	return nil
}

// findPolynomials returns the runs x, x², … that the design has in full. Without
// a base, x alone is no run: the sums shift it themselves.
func (s *sample) findPolynomials() (found []polynomial) {
	m := s.model
	var taken map[int]bool
	// next finds a free column that has the given base, and power of term like's x.
	next := func(like, base, power int) int {
		for _, same := range []func(a, b *input) bool{sameMemory, sameX} {
			for j := 1; j <= len(m.columns); j++ {
				if t, b := m.powerIn(j); t >= 0 && b == base && m.terms[t].power == power && !taken[j] &&
					(t == like || s.inputs[t].f == nil && s.inputs[like].f == nil && same(&s.inputs[like], &s.inputs[t])) {
					return j
				}
			}
		}
		return 0
	}
	for j := 1; j <= len(m.columns); j++ {
		t, base := m.powerIn(j)
		if t < 0 || m.terms[t].power != 2-min(base, 1) || taken[j] {
			continue
		}
		if taken == nil {
			taken = map[int]bool{}
		}
		p := polynomial{base: base}
		for k := next(t, base, 1); k > 0; k = next(t, base, len(p.powers)+1) {
			p.powers, taken[k] = append(p.powers, k), true
		}
		if p.powers != nil {
			found = append(found, p)
		}
	}
	return found
}

// centrePolynomials finds the model's polynomials, and guesses each one's centre from a few rows.
func (s *sample) centrePolynomials() {
	found := s.findPolynomials()
	if len(found) == 0 && len(s.model.polynomials) == 0 {
		return
	}
	for k, p := range found {
		var x []float64 // which a table or a function does not offer, so their first guess is 0
		if in := &s.inputs[s.model.xOf(p)]; in.f == nil {
			x = in.x
		}
		var count, mean, largest float64
		stride := max(1, len(x)/256) | 1
		for i := stride / 2; i < len(x); i += stride {
			if dd.Finite(x[i]) {
				count++
				mean += x[i]/count - mean/count
			}
		}
		for i := stride / 2; i < len(x); i += stride {
			largest = max(largest, math.Abs(x[i]-mean))
		}
		if !(math.Abs(mean) < largest/16) { // about 0, x needs no low part
			found[k].centre = roundCentre(mean, largest/4)
		}
	}
	s.model = s.model.withPolynomials(found)
}

// recentre moves each centre that the sums show to be far from the weighted
// mean of its x, and reports whether any moved. An offset of 1/degree standard
// deviations changes the condition number by a small factor only.
func (s *sample) recentre() (moved bool) {
	for k, p := range s.model.polynomials {
		mean, spread, weight := p.moments(&s.total)
		if weight == 0 {
			continue
		}
		centre := roundCentre(mean.Plus(p.centre).Hi, spread)
		allowed := spread / float64(max(4, len(p.powers)))
		if len(p.powers) == 1 {
			allowed = 8 * spread // as for any single column
		}
		if math.Abs(mean.Hi) > allowed && centre != p.centre && dd.Finite(centre) {
			s.model, moved = s.model.withPolynomials(slices.Clone(s.model.polynomials)), true
			s.model.polynomials[k].centre = centre
		}
	}
	return moved
}

// moments returns the weighted mean and standard deviation of x − centre over the
// rows of p's base, and those rows' weight, in the units of the sums.
func (p polynomial) moments(s *gram.Sums) (mean dd.Num, spread, weight float64) {
	t, a := p.powers[0], s.Axes[p.powers[0]]
	mean = dd.Sum(a.Shift, s.Mean(t))
	if p.base == 0 {
		return mean.Ldexp(a.Exp), dd.Ldexp(math.Sqrt(s.Centred(t)/s.Weight()), a.Exp), s.Weight()
	}
	b := s.Axes[p.base]
	share := dd.Ldexp(b.Shift+s.Mean(p.base), b.Exp)
	if !(share > 0) {
		return dd.Num{}, 0, 0
	}
	// Far from the centre the variance cancels, but then the mean is all that matters.
	m := mean.Hi / share
	variance := s.Uncentred(t)/s.Weight()/share - float64(m*m)
	return dd.Of(m).Ldexp(a.Exp), dd.Ldexp(math.Sqrt(max(0, variance)), a.Exp), share * s.Weight()
}

// roundCentre returns a short binary number near the mean, which keeps small whole numbers exact.
func roundCentre(mean, spread float64) float64 {
	grid := dd.Exponent(spread) - 5
	if dd.Exponent(mean)-grid > 52 || !dd.Finite(spread) {
		return mean
	}
	if centre := math.Ldexp(math.Round(math.Ldexp(mean, -grid)), grid); dd.Finite(centre) {
		return centre + 0
	}
	return mean
}
