package lsq

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// Before the main pass, some designs need a look at their rows: factors for
// their levels, and polynomials for their centres.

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
	m.needsOnes = !m.has(constantTerm) && slices.Contains(ones, true)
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

// centrePolynomials finds the model's polynomials, and puts each one's centre at the mean of its x.
func (s *sample) centrePolynomials() error {
	found := s.findPolynomials()
	if len(found) == 0 && len(s.model.polynomials) == 0 {
		return nil
	}
	s.model = s.model.withPolynomials(found)
	if len(found) == 0 {
		return nil
	}
	s.total.Reset(len(found) + 1)
	err := s.pass(pass{
		columns: len(found) + 1,
		visit: func(r *reader) error {
			r.block.Columns = r.block.Columns[:0]
			for _, p := range r.model.polynomials {
				r.block.Columns = append(r.block.Columns, gram.Column{Hi: r.values[r.model.columns[p.powers[0]-1].term]})
			}
			return r.addBlock()
		},
		start:  func(r *reader) { r.sums.Reset(len(r.model.polynomials) + 1) },
		commit: commitSums,
	})
	for k := 0; err == nil && s.total.Count > 0 && k < len(found); k++ {
		found[k].centre = roundCentre(meanAndSpread(&s.total, k+1))
	}
	return err
}

// meanAndSpread returns column j's weighted mean and standard deviation.
func meanAndSpread(s *gram.Sums, j int) (mean, spread float64) {
	a := s.Axes[j]
	return dd.Ldexp(a.Shift+s.Mean(j), a.Exp), dd.Ldexp(math.Sqrt(s.Centred(j)/s.Weight()), a.Exp)
}

// roundCentre returns a short binary number near the mean, which keeps small whole numbers exact.
func roundCentre(mean, spread float64) float64 {
	grid := dd.Exponent(spread) - 5
	if dd.Exponent(mean)-grid > 52 {
		return mean
	}
	if centre := math.Ldexp(math.Round(math.Ldexp(mean, -grid)), grid); dd.Finite(centre) {
		return centre + 0
	}
	return mean
}
