package rows

import (
	"fmt"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/model"
)

// Harmonics adds a sine and a cosine for each multiple, up to count, of the frequency that has this period.
func (d *Design) Harmonics(name string, x []float64, period float64, count int) *Design {
	if err := model.CheckPeriod(name, period); err != nil {
		return d.fail(err)
	}
	if count < 1 || count > model.MaxHarmonics {
		return d.fail(fmt.Errorf("%w: %q has %d harmonics, and must have from 1 to %d",
			check.ErrDomain, name, count, model.MaxHarmonics))
	}
	for multiple := 1; multiple <= count; multiple++ {
		for _, term := range model.HarmonicTerms(name, period, multiple) {
			d.add(term, input{x: x, harmonic: term.Harmonic}, len(x))
		}
	}
	return d
}

// readHarmonics fills the values of the harmonic term t, and of those after it that have the same phases.
// It returns how many terms that is.
func (b *Block) readHarmonics(t int) (count int) {
	inputs := b.sample.inputs[t:]
	first := &inputs[0]
	b.phases = slices.Grow(b.phases[:0], b.Rows)[:b.Rows]
	for i := range b.phases {
		b.phases[i] = model.PhaseOf(first.argument(b.Row(i)), first.harmonic.Period)
	}

	var sines, cosines []float64
	filled := 0 // the multiple that those hold
	for ; count < len(inputs) && samePhases(first, &inputs[count]); count++ {
		h := inputs[count].harmonic
		if h.Multiple != filled {
			sines, cosines = b.Buffer(), b.Buffer()
			h.Fill(sines, cosines, b.phases)
			filled = h.Multiple
		}
		b.values[t+count] = sines
		if h.Cosine {
			b.values[t+count] = cosines
		}
	}
	return count
}

// samePhases reports whether b is a harmonic of the same period and the same x as a, which is one and has rows.
// All the harmonics of a trend have its times.
func samePhases(a, b *input) bool {
	return b.harmonic != nil && b.harmonic.Period == a.harmonic.Period && (a.times != nil || &a.x[0] == &b.x[0])
}
