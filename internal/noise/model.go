package noise

import (
	"math"

	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/wire"
)

// A Model of noise is the sum of two parts. One is independent from sample to sample. The other has values a time h
// apart whose covariance is
//
//	Correlated·(exp(−h/Memory) − exp(−horizon/Memory))
//
// Times are in units of the span of the samples, and variances in units of the textbook's σ².
type Model struct {
	Memory     float64
	Correlated float64
	White      float64 // the variance of the independent part, in a sample of weight 1
}

// horizon is the time at which the noise is taken to have lost its memory altogether. Whatever is slower still is part
// of the trend's own level, of which a random walk would otherwise leave nothing known. With this value, the band of
// the line holds a walk's line if the walk began at the first sample. Slopes and forecasts do not depend on it.
const horizon = 3

// IsWalk reports whether the memory is so long that the correlated part is a random walk for all that the samples show.
func (m Model) IsWalk() bool { return m.Memory > horizon }

// lasting returns the covariance that the exponential still has at the horizon.
func (m Model) lasting() float64 {
	if m.Correlated == 0 {
		return 0
	}
	return m.Correlated * math.Exp(-horizon/m.Memory)
}

// Independent returns the variance that the covariance of the coefficients allows for independent noise. It is never
// below the textbook's, and so no standard error is.
func (m Model) Independent() float64 { return max(m.White, 1) }

// process returns the model's correlated part, with a variance of 1, over the stretches.
func (m Model) process(stretches []Stretch) process {
	if m.Correlated == 0 {
		return make(process, len(stretches))
	}
	return newProcess(nil, stretches, m.Memory)
}

// times sets product to C·a, where C is the covariance of the means of the correlated part, whose process is p.
func (m Model) times(p process, product, a []float64) {
	p.times(product, a)
	lasting := m.lasting() * kernel.Inner(a, kernel.Ones[:])
	for k := range product {
		product[k] = m.Correlated*product[k] - lasting
	}
}

// variance returns the variance of Σ a[k]·meanₖ, for the means of the correlated part, whose process is p.
func (m Model) variance(p process, a []float64) float64 {
	var room [MostCells + 1]float64
	product := room[:len(a)]
	m.times(p, product, a)
	return kernel.Inner(product, a)
}

// Between returns the covariance of some sums of the means of the correlated part, as a lower triangle by rows.
// Each sum is a list of multipliers, with one for each stretch.
func (m Model) Between(stretches []Stretch, sums [][]float64) (triangle []float64) {
	p := m.process(stretches)
	product := make([]float64, len(stretches))
	for j, a := range sums {
		m.times(p, product, a)
		for _, b := range sums[:j+1] {
			triangle = append(triangle, kernel.Inner(product, b))
		}
	}
	return triangle
}

// Within returns the variance of independent noise that would move a coefficient at least as much as the correlated
// part does by its changes within the stretches, which their means do not show.
//
// In a stretch of weight w whose mean has the variance v, such changes act like at most w·v if the memory is short,
// and w·(1 − v) if it is long. Each stretch counts by what it adds to the variance of the times.
func (m Model) Within(stretches []Stretch) float64 {
	var sum, total float64
	for k, s := range m.process(stretches) {
		weight, length := stretches[k].Weight, stretches[k].To-stretches[k].From
		sum += weight * length * length * weight * min(s.variance, 1-s.variance)
		total += weight * length * length
	}
	if total == 0 {
		return 0
	}
	return m.Correlated * sum / total
}

// A Link gives the covariance of the correlated noise at any time with the coefficients of a fit. It is a table at
// even steps over the span of the samples, so that it holds none of their times. Beyond them it fades with the memory.
type Link struct {
	Model
	table [linkSteps + 1][]float64 // by step, and then by coefficient; nil if there is no correlated part
}

// linkSteps is enough to follow a walk's covariance, which is a parabola, and to show a gap in the samples.
const linkSteps = 16

// Link returns the link of m with some coefficients. Each is a sum of the means, with a multiplier for each stretch.
func (m Model) Link(stretches []Stretch, coefficients [][]float64) Link {
	link := Link{Model: m}
	if m.Correlated == 0 {
		return link
	}
	p := m.process(stretches)
	correlations := make([]float64, len(stretches))
	for step := range link.table {
		t := float64(step) / linkSteps
		for k, s := range stretches {
			before, after := (s.From-t)/m.Memory, (t-s.To)/m.Memory
			if outside := max(before, after); outside >= 0 {
				correlations[k] = p[k].reach * math.Exp(-outside)
			} else {
				correlations[k] = (math.Expm1(before) + math.Expm1(after)) / (before + after)
			}
		}
		for _, a := range coefficients {
			link.table[step] = append(link.table[step], m.Correlated*kernel.Inner(correlations, a))
		}
	}
	return link
}

// Excess returns what the correlated noise at the time t adds to the variance of a fitted value, once that value is
// subtracted from it: its own variance, less twice their covariance. The value is Σ z[j]·cⱼ over the first few
// coefficients, and must move with the level of y.
func (l *Link) Excess(t float64, z []float64) float64 {
	if l.Correlated == 0 {
		return 0
	}
	if math.IsNaN(t) {
		return t
	}
	inside := max(0, min(t, 1))
	step := min(int(inside*linkSteps), linkSteps-1)
	share := inside*linkSteps - float64(step)
	covariance := (1-share)*kernel.Inner(z, l.table[step]) + share*kernel.Inner(z, l.table[step+1])
	covariance *= math.Exp(-math.Abs(t-inside) / l.Memory)
	return (l.Correlated - l.lasting()) - 2*(covariance-l.lasting())
}

// Code saves or loads a link with that many coefficients, as the codec directs.
func (l *Link) Code(c *wire.Codec, coefficients int) {
	c.Finite(&l.Memory)
	c.Finite(&l.Correlated)
	c.Finite(&l.White)
	c.Require(l.White >= 0 && (l.Correlated == 0 || l.Correlated > 0 && l.Memory > 0), "noise")
	if l.Correlated == 0 {
		return
	}
	for step := range l.table {
		c.Floats(&l.table[step], coefficients)
	}
}
