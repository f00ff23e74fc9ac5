package infer

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/wire"
)

// Estimates are coefficients with their standard errors and covariance. They never change.
type Estimates struct {
	names        []string
	coef, stdErr []float64
	covariance   [][]float64
	df           float64
	eachDF       []float64 // nil, or what takes the place of df for each coefficient
	positive     []bool    // nil, or which coefficients have their intervals made on the log scale
	share        []bool    // nil, or which have theirs made on the scale of the log odds
	lower, upper []float64 // nil, or the values that each coefficient can have
	down         []float64 // nil, or by what each is multiplied again for the lower end of its interval
	widening     float64   // by what the standard errors are multiplied in tests and intervals, or 0 for 1
	free         []float64 // nil, or the coefficients of the fit without its bounds
	skews        []Skew    // nil, or how each interval departs from Wald's
}

// NewEstimates returns estimates that keep the given lists, whose lengths must agree. df is the degrees of
// freedom of Student's t, or +Inf for the normal distribution.
func NewEstimates(names []string, coef, stdErr []float64, covariance [][]float64, df float64) Estimates {
	return Estimates{names: names, coef: coef, stdErr: stdErr, covariance: covariance, df: df}
}

// Positive returns e with some coefficients marked as always above 0. Their intervals are made on the log
// scale, and they have no test of being 0.
func (e Estimates) Positive(which []bool) Estimates {
	e.positive = which
	return e
}

// Within returns e with intervals that are cut off at these bounds, which it keeps. The truth
// lies within them, so an interval loses none of its coverage. A bound may be infinite.
func (e Estimates) Within(lower, upper []float64) Estimates {
	e.lower, e.upper = lower, upper
	return e
}

// WithFree returns e with the coefficients of the fit without its bounds, which may be nil. Each interval then spans
// one about the coefficient and one about the free coefficient, and each test agrees with that. It keeps the list.
func (e Estimates) WithFree(free []float64) Estimates {
	e.free = free
	return e
}

// span returns the lesser and the greater of coefficient j and of any free one, within the bounds.
func (e Estimates) span(j int) (least, most float64) {
	if e.free == nil {
		return e.coef[j], e.coef[j]
	}
	least, most = min(e.coef[j], e.free[j]), max(e.coef[j], e.free[j])
	if e.lower != nil {
		least, most = max(least, e.lower[j]), min(most, e.upper[j])
	}
	return least, most
}

// SmallSample returns e with the tests and intervals of a likelihood that has estimated a scale or a shape, among k
// parameters, from m values. The standard errors stay as they are. See [WaldWidening].
func (e Estimates) SmallSample(m, k float64) Estimates {
	e.df = m - k
	e.widening = WaldWidening(m, k)
	return e
}

// WaldWidening is √(m/(m − k)), by which the maximum of a normal likelihood understates σ, for k parameters and m values.
// With t on m − k degrees of freedom, it makes Wald's interval exact for a linear model, and good for others.
// It is NaN unless m exceeds k.
func WaldWidening(m, k float64) float64 {
	if !(m > k) {
		return math.NaN()
	}
	return math.Sqrt(m / (m - k))
}

// Shares returns e, which has bounds, with some coefficients marked as lying strictly between theirs, as a
// probability does. Their intervals are made on the scale of the log odds of that share of the way.
func (e Estimates) Shares(which []bool) Estimates {
	e.share = which
	return e
}

// ReachingDown returns e with the lower end of each interval moved that many times as many standard errors from its
// coefficient. It is for an error that the standard error leaves out, and that can only have raised the estimate.
func (e Estimates) ReachingDown(times []float64) Estimates {
	e.down = times
	return e
}

// interval returns the interval of coefficient j on its own scale, for a critical value, whatever its bounds.
func (e Estimates) interval(j int, critical float64) (lo, hi float64) {
	coef, se := e.coef[j], e.stdErr[j]*cmp.Or(e.widening, 1)
	switch {
	case e.share != nil && e.share[j]:
		return e.shareInterval(j, critical*se)
	case e.isPositive(j):
		var bend float64 // of the logarithm
		if e.skews != nil {
			bend = e.skews[j].Bend
		}
		return coef / math.Exp(stretch(critical, -bend)*(se/coef)), coef * math.Exp(stretch(critical, bend)*(se/coef))
	case e.skews != nil && e.skews[j] != Skew{}:
		return e.skews[j].end(coef, se, -critical), e.skews[j].end(coef, se, critical)
	}
	half := float64(critical * se)
	return coef - half, coef + half
}

// shareInterval returns the interval of coefficient j on the scale of the log odds, for that half-width on its own.
func (e Estimates) shareInterval(j int, half float64) (lo, hi float64) {
	below, above := e.coef[j]-e.lower[j], e.upper[j]-e.coef[j]
	factor := math.Exp(half/below + half/above)
	return e.lower[j] + (below+above)/(1+above/below*factor), e.upper[j] - (below+above)/(1+below/above*factor)
}

// dfOf returns the degrees of freedom for the test and the interval of coefficient j.
func (e Estimates) dfOf(j int) float64 {
	if e.eachDF == nil {
		return e.df
	}
	return e.eachDF[j]
}

func (e Estimates) isPositive(j int) bool { return e.positive != nil && e.positive[j] }

// Names returns a copy of the names.
func (e Estimates) Names() []string { return slices.Clone(e.names) }

// Coef returns a copy of the coefficients.
func (e Estimates) Coef() []float64 { return append([]float64(nil), e.coef...) }

// StdErr returns a copy of the standard errors.
func (e Estimates) StdErr() []float64 { return slices.Clone(e.stdErr) }

// Covariance returns a copy of the covariance matrix.
func (e Estimates) Covariance() (c [][]float64) {
	for _, row := range e.covariance {
		c = append(c, slices.Clone(row))
	}
	return c
}

// TValues returns each coefficient over its standard error.
func (e Estimates) TValues() []float64 {
	t := e.Coef()
	for j, se := range e.stdErr {
		if e.free != nil {
			least, most := e.span(j)
			t[j] = max(least, min(0, most))
		}
		t[j] /= se * cmp.Or(e.widening, 1)
		if se == 0 && slices.ContainsFunc(e.stdErr, func(se float64) bool { return se > 0 }) {
			t[j] = math.NaN() // it was fixed, and not estimated
		}
		if e.isPositive(j) {
			t[j] = math.NaN()
		}
	}
	return t
}

// PValues returns the two-sided p-value for each coefficient being 0.
func (e Estimates) PValues() []float64 {
	p := e.TValues()
	for j, t := range p {
		p[j] = dist.TwoSided(t, e.dfOf(j))
	}
	return p
}

// CoefIntervals returns a confidence interval for each coefficient.
func (e Estimates) CoefIntervals(level float64) (lo, hi []float64) {
	lo, hi = e.Coef(), e.StdErr()
	critical := dist.Critical(level, e.df)
	for j := range e.coef {
		if e.eachDF != nil {
			critical = dist.Critical(level, e.eachDF[j])
		}
		lo[j], hi[j] = e.interval(j, critical)
		if e.down != nil {
			lo[j], _ = e.interval(j, critical*e.down[j])
		}
		if e.free != nil {
			least, most := e.span(j)
			lo[j], hi[j] = lo[j]+(least-e.coef[j]), hi[j]+(most-e.coef[j])
		}
		if e.lower != nil {
			lo[j], hi[j] = max(lo[j], e.lower[j]), min(hi[j], e.upper[j])
		}
	}
	return lo, hi
}

// Summary returns the table of the estimates, and under it the lines that are not empty.
func (e Estimates) Summary(lines ...string) string {
	rows := [][]string{{"", "coefficient", "std. error", "t", "p"}}
	if math.IsInf(e.df, 1) {
		rows[0][3] = "z"
	}
	if e.positive != nil && !slices.Contains(e.positive, false) {
		rows[0] = rows[0][:3]
	}
	t, p := e.TValues(), e.PValues()
	for j, name := range e.names {
		row := []string{report.Name(name), report.Number(e.coef[j]), report.Number(e.stdErr[j]), "-", "-"}
		if !e.isPositive(j) {
			row[3], row[4] = report.Short(t[j]), report.Short(p[j])
		}
		rows = append(rows, row[:len(rows[0])])
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	return report.Table(rows, 2) + strings.Join(lines, "\n")
}

// NoFit is the summary of a nil or zero result.
const NoFit = "no fit"

// LogValue returns a group for log/slog: the first 20 coefficients and their standard errors, and then the
// given statistics.
func (e Estimates) LogValue(statistics ...slog.Attr) slog.Value {
	const most = 20
	if e.coef == nil && statistics == nil {
		return slog.StringValue(NoFit)
	}
	var coef, stdErr []slog.Attr
	for j, name := range e.names[:min(len(e.names), most)] {
		coef = append(coef, report.Float(name, e.coef[j]))
		stdErr = append(stdErr, report.Float(name, e.stdErr[j]))
	}
	group := []slog.Attr{
		{Key: "coef", Value: slog.GroupValue(coef...)},
		{Key: "stderr", Value: slog.GroupValue(stdErr...)},
	}
	if len(e.names) > most {
		group = append(group, slog.Int("omitted", len(e.names)-most))
	}
	return slog.GroupValue(append(group, statistics...)...)
}

// savedEstimates is the JSON form of Estimates.
type savedEstimates struct {
	Version    int         `json:"version"`
	Names      []string    `json:"names"`
	Coef       []float64   `json:"coef"`
	StdErr     []float64   `json:"stderr"`
	Covariance [][]float64 `json:"covariance"`
	DF         float64     `json:"df"`
	EachDF     []float64   `json:"df_each,omitempty"`
	Positive   []bool      `json:"positive,omitempty"`
	Share      []bool      `json:"share,omitempty"`
	Lower      []float64   `json:"lower,omitempty"`
	Upper      []float64   `json:"upper,omitempty"`
	Down       []float64   `json:"down,omitempty"`
	Widening   float64     `json:"widening,omitempty"`
	Free       []float64   `json:"free,omitempty"`
	Skews      []Skew      `json:"skews,omitempty"`
}

// Save returns the JSON encoding of e.
func (e Estimates) Save() ([]byte, error) {
	return wire.MarshalPlain(savedEstimates{
		Version:    wire.Version,
		Names:      e.names,
		Coef:       e.coef,
		StdErr:     e.stdErr,
		Covariance: e.covariance,
		DF:         e.df,
		EachDF:     e.eachDF,
		Positive:   e.positive,
		Share:      e.share,
		Lower:      e.lower,
		Upper:      e.upper,
		Down:       e.down,
		Widening:   e.widening,
		Free:       e.free,
		Skews:      e.skews,
	})
}

// Load replaces e with saved estimates.
func (e *Estimates) Load(data []byte) error {
	return wire.Replace(e, data, func() (Estimates, error) {
		var s savedEstimates
		if err := wire.UnmarshalPlain(data, &s); err != nil {
			return Estimates{}, err
		}
		if s.Version < 2 || s.Version > wire.Version || !s.lengthsAgree() {
			return Estimates{}, fmt.Errorf("%w: the data is damaged, or is not that of Estimates up to version %d",
				check.ErrFormat, wire.Version)
		}
		return Estimates{
			names:      s.Names,
			coef:       s.Coef,
			stdErr:     s.StdErr,
			covariance: s.Covariance,
			df:         s.DF,
			eachDF:     s.EachDF,
			positive:   s.Positive,
			share:      s.Share,
			lower:      s.Lower,
			upper:      s.Upper,
			down:       s.Down,
			widening:   s.Widening,
			free:       s.Free,
			skews:      s.Skews,
		}, nil
	})
}

// lengthsAgree reports whether every list has one entry for each coefficient.
func (s *savedEstimates) lengthsAgree() bool {
	n := len(s.Coef)
	ragged := slices.ContainsFunc(s.Covariance, func(row []float64) bool { return len(row) != n })
	return len(s.Names) == n && len(s.StdErr) == n && len(s.Covariance) == n && !ragged &&
		(s.EachDF == nil || len(s.EachDF) == n) && (s.Positive == nil || len(s.Positive) == n) &&
		(s.Share == nil || len(s.Share) == n && s.Lower != nil) && (s.Down == nil || len(s.Down) == n) &&
		(s.Free == nil || len(s.Free) == n) && (s.Skews == nil || len(s.Skews) == n) &&
		(s.Lower == nil || len(s.Lower) == n && len(s.Upper) == n)
}
