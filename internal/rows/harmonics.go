package rows

import (
	"fmt"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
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
			d.add(term, input{x: x, basis: harmonicColumn{term.Harmonic}}, len(x))
		}
	}
	return d
}

// A harmonicColumn is a [basisColumn]. The harmonics of one period share the phases of their x.
type harmonicColumn struct{ harmonic *model.Harmonic }

func (c harmonicColumn) at(x dd.Num) float64 { return c.harmonic.At(x) }

// precedes requires the same period and the same x. All the harmonics of a trend have its times.
func (c harmonicColumn) precedes(own, next *input) bool {
	other, ok := next.basis.(harmonicColumn)
	return ok && other.harmonic.Period == c.harmonic.Period && (own.times != nil || &own.x[0] == &next.x[0])
}

func (c harmonicColumn) fill(b *Block, inputs []input, values [][]float64) {
	b.phases = slices.Grow(b.phases[:0], b.Rows)[:b.Rows]
	for i := range b.phases {
		b.phases[i] = model.PhaseOf(inputs[0].argument(b.Row(i)), c.harmonic.Period)
	}
	var sines, cosines []float64
	filled := 0 // the multiple that those hold
	for k := range inputs {
		h := inputs[k].basis.(harmonicColumn).harmonic
		if h.Multiple != filled {
			sines, cosines = b.Buffer(), b.Buffer()
			h.Fill(sines, cosines, b.phases)
			filled = h.Multiple
		}
		values[k] = sines
		if h.Cosine {
			values[k] = cosines
		}
	}
}
