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

// findPolynomials returns the runs x, x², … that the design has in full.
func (s *sample) findPolynomials() (found []polynomial) {
	m := s.model
	var taken map[int]bool
	// next finds a free column with the given power of the same x as column j.
	next := func(j, power int) int {
		for _, same := range []func(a, b *input) bool{sameMemory, sameX} {
			for k, c := range m.columns {
				in := &s.inputs[c.term]
				if m.terms[c.term].power == power && !taken[k] && in.f == nil && same(&s.inputs[m.columns[j].term], in) {
					return k
				}
			}
		}
		return -1
	}
	for j, c := range m.columns {
		if m.terms[c.term].power != 2 || taken[j] {
			continue
		}
		if taken == nil {
			taken = map[int]bool{}
		}
		var p polynomial
		for k := next(j, 1); k >= 0; k = next(j, len(p.powers)+1) {
			p.powers, taken[k] = append(p.powers, k+1), true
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
		x := s.inputs[s.model.columns[p.powers[0]-1].term].x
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
		t := p.powers[0]
		mean, spread := meanAndSpread(&s.total, t)
		a := s.total.Axes[t]
		centre := roundCentre(dd.Sum(p.centre, dd.Ldexp(a.Shift, a.Exp)).Plus(dd.Ldexp(s.total.Mean(t), a.Exp)).Hi, spread)
		if math.Abs(mean) > spread/float64(max(4, len(p.powers))) && centre != p.centre && dd.Finite(centre) {
			s.model, moved = s.model.withPolynomials(slices.Clone(s.model.polynomials)), true
			s.model.polynomials[k].centre = centre
		}
	}
	return moved
}

// meanAndSpread returns column j's weighted mean and standard deviation.
func meanAndSpread(s *gram.Sums, j int) (mean, spread float64) {
	a := s.Axes[j]
	return dd.Ldexp(a.Shift+s.Mean(j), a.Exp), dd.Ldexp(math.Sqrt(s.Centred(j)/s.Weight()), a.Exp)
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
