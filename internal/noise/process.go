package noise

import "math"

// A Stretch is the time that the samples of one cell take up, as if they were spread evenly over it.
type Stretch struct {
	From, To float64
	Weight   float64 // of the samples
}

// A process is noise of variance 1 whose values a time h apart have the correlation exp(−h/memory), as it is seen
// through its means over some stretches. It has no other link to its past than its present value.
type process []span

// A span is what a process does over one stretch, whose length is x memories.
type span struct {
	variance float64 // of its mean over the stretch: 2(x − 1 + e⁻ˣ)/x²
	reach    float64 // the covariance of that mean with the value at either end: (1 − e⁻ˣ)/x
	across   float64 // the correlation of the values at the two ends: e⁻ˣ
	onward   float64 // the correlation of the value at the end with that at the start of the next stretch
}

// newProcess returns the process with that memory over the stretches, in old's memory if it fits.
func newProcess(old process, stretches []Stretch, memory float64) process {
	p := old[:0]
	for k, s := range stretches {
		next := newSpan((s.To - s.From) / memory)
		if k+1 < len(stretches) {
			next.onward = math.Exp(-max(0, stretches[k+1].From-s.To) / memory)
		}
		p = append(p, next)
	}
	return p
}

// newSpan returns the span of a stretch that is x memories long, apart from its link to the next.
func newSpan(x float64) span {
	const shortest = 0.01 // below this the closed forms cancel, and four terms of a series have ten digits
	var s span
	if x < shortest {
		s.variance = 1 - x/3*(1-x/4*(1-x/5))
		s.reach = 1 - x*s.variance/2
		s.across = 1 - x*s.reach
		return s
	}
	s.across = math.Exp(-x)
	s.reach = (1 - s.across) / x
	s.variance = 2 * (1 - s.reach) / x
	return s
}

// times sets product to C·a, where C is the covariance of the process's means. What the stretches on one side
// contribute passes through the value at that end, so one sweep each way is enough.
func (p process) times(product, a []float64) {
	earlier := 0.0
	for k, s := range p {
		product[k] = s.variance*a[k] + s.reach*earlier
		earlier = s.onward * (s.across*earlier + s.reach*a[k])
	}
	later := 0.0
	for k := len(p) - 1; k >= 0; k-- {
		s := p[k]
		later *= s.onward
		product[k] += s.reach * later
		later = s.across*later + s.reach*a[k]
	}
}

// A filter is Kalman's, for the means of a process plus independent noise. It turns a series of means into their
// innovations: each mean less its best prediction from those before. Innovations are uncorrelated.
type filter struct {
	process   process
	gains     []float64 // how far an innovation moves the predicted value at the start of the next stretch
	precision []float64 // the reciprocal of each innovation's variance
}

// tune prepares the filter for independent noise that has the variance white in a sample of weight 1.
func (f *filter) tune(p process, stretches []Stretch, white float64) {
	f.process = p
	f.gains, f.precision = f.gains[:0], f.precision[:0]
	known := 0.0 // the part of the variance at the start of the stretch that the earlier means explain
	for k, s := range p {
		precision := 1 / (s.variance + white/stretches[k].Weight - s.reach*s.reach*known)
		covariance := s.onward * s.reach * (1 - s.across*known) // of the innovation with the start of the next stretch
		carried := s.onward * s.across
		known = carried*carried*known + covariance*covariance*precision
		f.gains = append(f.gains, covariance*precision)
		f.precision = append(f.precision, precision)
	}
}

// innovate sets innovations to those of the means.
func (f *filter) innovate(innovations, means []float64) {
	predicted := 0.0
	for k, s := range f.process {
		innovations[k] = means[k] - s.reach*predicted
		predicted = s.onward*s.across*predicted + f.gains[k]*innovations[k]
	}
}
