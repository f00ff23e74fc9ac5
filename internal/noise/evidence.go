package noise

import (
	"math"
	"slices"
)

// Evidence is what a fit shows of its noise. Each list has an entry for each stretch.
type Evidence struct {
	Stretches []Stretch   // in order, with time scaled to run from 0 to 1
	Residuals []float64   // the mean residual, in units of the textbook's σ
	Fitted    [][]float64 // the means of the columns whose fit has taken noise out of those residuals
	Slope     []float64   // how far the mean of y moves the slope, in units of the slope's textbook standard error
	Count     float64     // of the samples
}

// Own returns the variance that a sample of weight 1 has to itself under a model, given the part of RSS/σ² that lies
// within the stretches. A sample varies at least as much as a typical stretch's mean, however still the bursts are.
func (e *Evidence) Own(m Model, within float64) float64 {
	pooled := (within + float64(len(e.Stretches))*min(m.White, 1)) / e.Count
	_, typical := e.typicalCell()
	return max(pooled, m.White*min(1, weightOf(e.Stretches)/e.Count/typical))
}

// Pace returns how many samples come in a span. That is their number, unless those in the middle half of the stretches
// come faster, as they do if a stray time or a gap near one end has lengthened the span.
func (e *Evidence) Pace() float64 {
	quarter := len(e.Stretches) / 4
	first, last := quarter, len(e.Stretches)-1-quarter
	length := e.Stretches[last].From - e.Stretches[first].From
	if length <= 0 {
		return e.Count
	}
	return e.Count * max(1, weightOf(e.Stretches[first:last])/weightOf(e.Stretches)/length)
}

// crowding returns the factor by which the variance of Σ a[k]·meanₖ grows if each mean is only as precise as a typical
// one. Once samples are seen to be related, a burst of them may be worth no more than that.
func (e *Evidence) crowding(a []float64) float64 {
	_, typical := e.typicalCell()
	var asTypical, asWeighed float64
	for k, s := range e.Stretches {
		square := a[k] * a[k]
		asTypical += square / typical
		asWeighed += square / s.Weight
	}
	return asTypical / asWeighed
}

// levelWeights returns how far each stretch's mean moves the mean of y, in units of its textbook standard error.
func (e *Evidence) levelWeights() []float64 {
	total := weightOf(e.Stretches)
	weights := make([]float64, len(e.Stretches))
	for k, s := range e.Stretches {
		weights[k] = s.Weight / math.Sqrt(total)
	}
	return weights
}

// weightOf returns the total weight of some stretches.
func weightOf(stretches []Stretch) (total float64) {
	for _, s := range stretches {
		total += s.Weight
	}
	return total
}

// typicalCell returns the median time from one stretch to the next, and the median weight of a stretch.
func (e *Evidence) typicalCell() (step, weight float64) {
	const shortestStep = 1e-9 // over which a walk still gains far more variance than the filter's rounding
	var steps, weights []float64
	for k, s := range e.Stretches[1:] {
		before := e.Stretches[k]
		steps = append(steps, ((s.From-before.From)+(s.To-before.To))/2)
		weights = append(weights, s.Weight)
	}
	slices.Sort(steps)
	slices.Sort(weights)
	return max(steps[len(steps)/2], shortestStep), weights[len(weights)/2]
}
