package model

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/label"
)

// NewLabels says what a penalised fit predicts for a label that it has not seen. Such a label has 0 in every column of
// the full design (see [Penalty]). To have 0 in the model's own columns is to be the reference level, so the value of
// those columns must lose the reference's coefficients b. It never changes.
type NewLabels struct {
	penalty *Penalty
	slopes  []dd.Num // Weight·Σ Value·c, by square. The b of any column is the sum of these times its own Values.

	whole      int    // the factor that has a column for its first level too, or −1
	firstLevel dd.Num // the coefficient of that column
}

// NewLabels returns the treatment of new labels by a fit, whose coefficient for each column is given by coef.
func (p *Penalty) NewLabels(coef func(j int) dd.Num) *NewLabels {
	n := &NewLabels{penalty: p, slopes: make([]dd.Num, len(p.squares)), whole: -1}
	for k, square := range p.squares {
		var sum dd.Num
		for _, e := range square.Entries {
			sum = sum.AddMul(e.Value, coef(e.Column))
		}
		n.slopes[k] = sum.Mul(square.Weight)
	}
	if from, to := p.model.WholeFactor(); from < to {
		n.whole = p.model.Columns[from].Term
		n.firstLevel = coef(from)
	}
	return n
}

// Correction returns what a row's fitted value gains, beyond that of the model's own columns with 0 for each new label.
// The functions give the row's level, which may be label.Unknown, and its number, by term.
func (n *NewLabels) Correction(level func(t int) int, number func(t int) float64) (sum dd.Num) {
	if n.whole >= 0 && level(n.whole) == label.Unknown {
		sum = n.firstLevel
	}
	for i := range n.penalty.terms {
		term := &n.penalty.terms[i]
		var levels cell // with the reference for a new label
		hasNew := false
		for k, t := range term.factors {
			if l := level(t); l == label.Unknown {
				hasNew = true
			} else {
				levels[k] = int32(l)
			}
		}
		if !hasNew {
			continue
		}
		effect := n.fullCoef(term, levels)
		for _, t := range term.numbers {
			for range n.penalty.model.Terms[t].Power {
				effect = effect.Times(number(t))
			}
		}
		sum = sum.Sub(effect)
	}
	return sum
}

// fullCoef returns the coefficient b that the full design has for some levels of a term.
func (n *NewLabels) fullCoef(term *fullTerm, levels cell) (b dd.Num) {
	for _, part := range term.parts {
		if k, ok := n.penalty.places[margin{pair: part.pair, levels: levels.pick(part.kept)}]; ok {
			b = b.AddMul(part.share, n.slopes[k])
		}
	}
	return b
}
