package lsq

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// A Result is a finished fit. It never changes, is safe for concurrent use,
// and keeps none of the caller's data. Slices that it returns are the caller's
// own, with one entry for each column of the design. A statistic that the fit
// does not define is NaN.
type Result struct {
	basis
	gamma         []dd.Num
	coef          []float64
	dropped       []int  // columns of the sums
	rss, tss      dd.Num // in the units of the sums
	relativeError float64
	knownScale    bool // Sigmas
	spread        *spread
}

// A store is the memory of a result with two columns, so that a line takes one allocation.
type store struct {
	spread spread
	axes   [4]gram.Axis
	sums   [10]dd.Num
	gamma  [3]dd.Num
	coef   [2]float64
}

func (s *store) lend(r *Result) {
	r.spread, r.sums.Axes, r.sums.G, r.gamma, r.coef = &s.spread, s.axes[:0], s.sums[:0], s.gamma[:0], s.coef[:0]
}

func newResult(columns int) *Result {
	switch columns {
	case 1, 2:
		s := new(stored[Result])
		s.store.lend(&s.value)
		return &s.value
	case 3: // still so quick that each allocation shows
		s := new(struct {
			value  Result
			spread spread
			axes   [5]gram.Axis
			sums   [15]dd.Num
			gamma  [4]dd.Num
			coef   [3]float64
		})
		r := &s.value
		r.spread, r.sums.Axes, r.sums.G, r.gamma, r.coef = &s.spread, s.axes[:0], s.sums[:0], s.gamma[:0], s.coef[:0]
		return r
	}
	return &Result{spread: new(spread), coef: make([]float64, 0, columns)}
}

// empty reports whether r is the zero value, which no fit returns.
func (r *Result) empty() bool { return r == nil || r.model == nil }

// Coef returns the coefficients.
func (r *Result) Coef() []float64 {
	if r.empty() {
		return nil
	}
	c := make([]float64, len(r.coef))
	copy(c, r.coef)
	return c
}

// Names returns the names of the columns.
func (r *Result) Names() []string {
	if r.empty() {
		return nil
	}
	return r.model.names()
}

// Dropped returns the numbers of the columns that [DropDependent] removed.
// Each has the coefficient 0 and a NaN standard error.
func (r *Result) Dropped() (columns []int) {
	if r.empty() {
		return nil
	}
	for _, j := range r.dropped {
		columns = append(columns, j-1)
	}
	return columns
}

// StdErr returns the standard errors of the coefficients. They are NaN when no
// rows are spare to estimate the scale from, unless [Sigmas] gave it.
func (r *Result) StdErr() []float64 {
	if r.empty() {
		return nil
	}
	return slices.Clone(r.uncertainty().stdErr)
}

// rank is the number of coefficients that were estimated.
func (r *Result) rank() int {
	n := len(r.model.columns) - len(r.dropped)
	if r.model.noConstant {
		n--
	}
	return n
}

// constants is 1 if the model has a constant, and otherwise 0.
func (r *Result) constants() int {
	if r.constant == 0 || r.implied() {
		return 0
	}
	return 1
}

// df is DF as a float64, which holds it where int has 32 bits.
func (r *Result) df() float64 { return r.sums.Count - float64(r.rank()) }

// DF returns the residual degrees of freedom: the observations, less the coefficients that were estimated.
func (r *Result) DF() int {
	if r.empty() {
		return 0
	}
	return int(max(0, min(r.df(), math.MaxInt)))
}

// unit is the exponent that turns a length in the units of the sums into the caller's.
func (r *Result) unit() int { return r.sums.Axes[r.y()].Exp + r.sums.WeightExp/2 }

// RSS returns the residual sum of squares, Σ wᵢrᵢ². Under [Sigmas] that is χ².
func (r *Result) RSS() float64 {
	if r.empty() {
		return math.NaN()
	}
	return dd.Ldexp(r.rss.Hi, 2*r.unit())
}

// meanSquare is RSS/DF, in the units of the sums.
func (r *Result) meanSquare() dd.Num {
	if r.df() <= 0 || r.constraints != nil {
		return dd.Of(math.NaN())
	}
	return r.rss.Div(dd.Of(r.df()))
}

// Sigma returns the residual standard deviation, √(RSS/DF).
func (r *Result) Sigma() float64 {
	if r.empty() {
		return math.NaN()
	}
	return dd.Ldexp(r.meanSquare().Sqrt().Hi, r.unit())
}

// R2 returns R², the share of the variation in y that the fit explains. The
// variation is taken about the mean if a column is constant, and otherwise
// about 0 ("uncentred"). R² is NaN if there is no variation.
func (r *Result) R2() float64 {
	if r.empty() {
		return math.NaN()
	}
	return r.tss.Sub(r.rss).Div(r.tss).Hi
}

// Digits returns a lower bound on the decimal digits that the arithmetic got
// right: −log₁₀ of the largest error in any term cⱼ·Mⱼ, relative to the
// largest term or to y. It is at most 15.95, as a float64 holds no more. It
// says nothing about the noise in the data: for that, see [Result.StdErr].
func (r *Result) Digits() float64 {
	if r.empty() || !(r.relativeError < 1) {
		return 0
	}
	return max(0, -math.Log10(r.relativeError+1.001*dd.U))
}
