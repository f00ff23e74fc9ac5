package season

import (
	"fmt"
	"math"
	"time"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/rows"
)

// supportedCounts returns the most harmonics that the samples can support for each period, or an error if for some
// period that is none.
//
// A wave needs samples less than half of its length apart, in phase, all the way round. The period
// must also be seen twice, or its shape could not be told from the line and the noise.
func supportedCounts(s *rows.Sample, periods []time.Duration) ([]int, error) {
	const (
		mostFitted = 2.0 / 3 // the share of the samples that the columns may number
		shortBy    = 0.01    // the share of a period by which the samples may fall short of two
		rounding   = 1e-9    // so that a gap of exactly half a wave is too wide
	)
	count, span, phases, err := survey(s, periods)
	if err != nil {
		return nil, err
	}
	affordable := int((mostFitted*count - 2) / float64(2*len(periods)))
	var counts []int
	for k, period := range periods {
		gap := phases[k].widestGap()
		if span/float64(period)+max(gap, shortBy) < 2-rounding {
			return nil, fmt.Errorf("%w: the samples span %s, and a season of %s needs them to span it twice",
				check.ErrTooFewRows, Name(time.Duration(span)), Name(period))
		}
		supported := int(min((1-rounding)/(2*gap), mostHarmonics))
		if supported < 1 {
			return nil, fmt.Errorf("%w: the samples are too sparse for a season of %s: %.0f%% of it never has one, "+
				"and that must be under half", check.ErrTooFewRows, Name(period), 100*gap)
		}
		if affordable < 1 {
			return nil, fmt.Errorf("%w: %v samples are too sparse for a season of %s, beside the rest of the trend",
				check.ErrTooFewRows, count, Name(period))
		}
		counts = append(counts, min(supported, affordable))
	}
	return counts, nil
}

// survey returns the number of samples that take part, the nanoseconds from the earliest to the latest, and their
// phases in each period.
func survey(s *rows.Sample, periods []time.Duration) (count, span float64, phases []phaseSet, err error) {
	phases = make([]phaseSet, len(periods))
	var earliest, latest dd.Num
	err = s.InOrder(func(b *rows.Block) error {
		for i := range b.Rows {
			t := rows.Nanoseconds(s.Times()[b.Row(i)])
			if count == 0 || t.Sub(earliest).Hi < 0 {
				earliest = t
			}
			if count == 0 || t.Sub(latest).Hi > 0 {
				latest = t
			}
			count += s.Choice().TimesSeen(b.Row(i))
			for k, period := range periods {
				phases[k].add(model.PhaseOf(t, float64(period)).Offset / float64(period))
			}
		}
		return nil
	})
	if err == nil {
		err = s.Model().CheckCount(count, true)
	}
	return count, latest.Sub(earliest).Hi, phases, err
}

// A phaseSet keeps the first and the last phase in each of some equal parts of a period, which is enough to find any gap
// that matters. A phase is from 0 to 1.
type phaseSet [4 * mostHarmonics]struct {
	used        bool
	first, last float64
}

// add adds the phase of a number of turns.
func (p *phaseSet) add(turns float64) {
	phase := turns - math.Floor(turns)
	part := &p[min(int(phase*float64(len(p))), len(p)-1)]
	if !part.used {
		part.used = true
		part.first, part.last = phase, phase
	}
	part.first, part.last = min(part.first, phase), max(part.last, phase)
}

// widestGap returns the greatest share of the period that has no phase, unless that lies within one part.
func (p *phaseSet) widestGap() (widest float64) {
	previous := 0.0
	for _, part := range p {
		if part.used {
			previous = part.last - 1 // which ends as the last phase of all, a turn earlier
		}
	}
	for _, part := range p {
		if part.used {
			widest = max(widest, part.first-previous)
			previous = part.last
		}
	}
	return widest
}
