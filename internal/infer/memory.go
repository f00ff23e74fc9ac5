package infer

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/noise"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/wire"
)

// A trend keeps its least-squares coefficients, and its errors allow for noise with memory. Its covariance is a sandwich
// whose meat is Zᵀ·W·C·W·Z, for the covariance C of the model that package noise chooses.

// A Finding says what a trend has made of its noise. Saved fits hold these numbers.
type Finding uint8

const (
	// The errors are the textbook's.
	Assumed    Finding = iota // the caller said that the samples are independent
	Unrecorded                // most of the samples are known only by their sums

	unknowable // there are too few distinct times, and no errors

	// The errors allow for memory.
	looksIndependent
	looksLasting
	looksLikeWalk
)

// A memory is a finding, and for one that allows for memory, what the intervals of new samples need.
type memory struct {
	finding Finding
	lasts   float64 // the nanoseconds for which the noise seems to last

	link        noise.Link
	start, span float64 // of the samples, in the working column of time
	sigma       float64 // the textbook's, in the units of the sums
	own         float64 // the share of σ² that a sample has to itself, apart from the link's noise
	pace        float64 // how many samples are to come in each span
}

// modelled reports whether m, which may be nil, has a model of the noise.
func (m *memory) modelled() bool { return m != nil && m.finding >= looksIndependent }

// Independent returns the trend f with the textbook's errors, and a summary that says why it has those.
func (f *Fit) Independent(why Finding) *Fit { return f.with(Covariance{memory: &memory{finding: why}}) }

// judged returns f with its final covariance. That is f itself, unless it is a trend that has yet to judge its noise.
// Goroutines that race to do so find the same answer, and either may be kept.
func (f *Fit) judged() *Fit {
	if f.record == nil {
		return f
	}
	judged := f.record.judged.Load()
	if judged == nil {
		judged = f.with(f.judge())
		f.record.judged.Store(judged)
	}
	return judged
}

// judge returns the covariance of a trend that has a record.
func (f *Fit) judge() Covariance {
	x, u := &f.solution, f.uncertainty()
	sigma := dd.Ldexp(u.scale.Hi, u.exp)
	if !(sigma > 0) { // the fit is exact or has no errors, so there is no noise to judge
		return Classical
	}
	a := newAveraged(x, f.record.means(x), u.inverse.Matrix(), sigma)
	spare := len(a.Stretches) - len(a.Fitted)
	weighted := make([]float64, len(a.Stretches))
	kernel.Times(weighted, a.Residuals, a.sums[gram.Ones])
	between := kernel.Inner(weighted, a.Residuals) // the part of RSS/σ² that the means of the cells have
	if spare < 1 || !dd.Finite(between) {
		return Covariance{memory: &memory{finding: unknowable}}
	}

	cautious, simplest := noise.Judge(&a.Evidence)
	total := x.RSS.Hi / sigma / sigma
	m := &memory{
		link:  cautious.Link(a.Stretches, a.influences),
		start: a.start,
		span:  a.span,
		sigma: sigma,
		own:   a.Own(cautious, max(0, total-between)),
		pace:  a.Pace(),
	}
	m.describe(simplest, total/f.Score().df(), a.Count)
	m.lasts *= dd.Ldexp(a.span, x.Sums.Axes[gram.LineX].Exp)
	df := min(spare, f.Score().DF())
	return Covariance{meat: a.meat(&x.Sums, cautious, sigma), spread: spread{Persistent, max(1, df)}, memory: m}
}

// describe sets the finding, and the time that the noise lasts as a share of the span. It takes the simplest model that
// fits, and the variance and the number of the samples.
func (m *memory) describe(simplest noise.Model, variance, count float64) {
	switch excess := simplest.White / variance; {
	case simplest.IsWalk():
		m.finding = looksLikeWalk
	case simplest.Correlated > 0:
		m.finding, m.lasts = looksLasting, simplest.Memory
	case excess > noise.ClearExcess: // the cells are independent, and the samples within one are not
		m.finding, m.lasts = looksLasting, excess/2/count
	default:
		m.finding = looksIndependent
	}
}

// meat returns the meat of the trend that has these sums, under a model of its noise. G is the sum of the products of the
// cells' means and of those within the cells, and the model says how much noise each of the two meets.
func (a *averaged) meat(sums *gram.Sums, m noise.Model, sigma float64) []dd.Num {
	between, within := m.Between(a.Stretches, a.sums), m.Within(a.Stretches)
	meat := make([]dd.Num, 0, len(between))
	for j := range a.sums {
		for l := range j + 1 {
			ofMeans := between[len(meat)] - within*kernel.Inner(a.sums[j], a.means[l])
			meat = append(meat, sums.At(j, l).Times(m.Independent()+within).Plus(ofMeans).Times(sigma).Times(sigma))
		}
	}
	return meat
}

// excess returns what the lasting noise in a new sample adds to the variance of the fitted value at a working row, in
// units of σ². The row may stop short of the harmonics.
func (m *memory) excess(z []float64) float64 { return m.link.Excess((z[gram.LineX]-m.start)/m.span, z) }

// newSampleSD returns the standard deviation of a new observation about the fitted value at the working row z. That
// value has the given standard error, and an independent observation would have the given scatter.
func (f *Fit) newSampleSD(z *gram.Vector, stdErr, scatter float64, work *[]dd.Num) float64 {
	m := f.covariance.memory
	if !m.modelled() {
		return math.Hypot(stdErr, scatter)
	}
	unit := dd.Ldexp(m.sigma, f.solution.YAxis().Exp)
	stdErr, scatter = stdErr/unit, scatter/unit
	variance := stdErr*stdErr + m.excess(highParts(z.Values)) + m.own*scatter*scatter
	textbook := f.uncertainty().classical.Leverage(z, work).Hi + scatter*scatter
	return unit * math.Sqrt(max(variance, textbook))
}

// line returns the line of a summary that says which errors a trend has, and what kind of noise it found.
func (m *memory) line() string {
	const (
		textbook = "the errors take the samples to be independent"
		allows   = "the errors allow for memory in the noise, which "
	)
	switch m.finding {
	case Assumed:
		return textbook
	case Unrecorded:
		return textbook + ", as most of them come from a stream that was saved with only their sums"
	case unknowable:
		return "no standard errors or tests: there are too few distinct times to judge the memory of the noise; " +
			"pass Independent() if it has none"
	case looksIndependent:
		return allows + "looks independent"
	case looksLikeWalk:
		return allows + "looks like a random walk"
	}
	return allows + "seems to last about " + roughly(m.lasts)
}

// roughly returns some nanoseconds as a whole number of the longest unit that they hold twice.
func roughly(nanoseconds float64) string {
	chosen := timeUnits[0]
	for _, unit := range timeUnits {
		if 2*float64(unit.length) <= nanoseconds {
			chosen = unit
		}
	}
	return report.Exact(max(2, math.Round(nanoseconds/float64(chosen.length)))) + " " + chosen.name + "s"
}

// codeMemory saves or loads what a trend has made of its noise, as the codec directs.
func (f *Fit) codeMemory(c *wire.Codec) {
	v := &f.covariance
	present := v.memory != nil
	if c.Since(3) && f.solution.Model.Form == model.TrendForm {
		c.Bool(&present)
	}
	if present && c.Reading() {
		v.memory = new(memory)
	}
	m := v.memory
	if m != nil {
		wire.Enum(c, &m.finding, looksLikeWalk)
	}
	c.Require(m.modelled() == (v.spread.kind == Persistent), "noise")
	if m.modelled() {
		c.Statistics(&m.lasts, &m.start, &m.span, &m.sigma, &m.own, &m.pace)
		m.link.Code(c, f.solution.Y())
	}
}
