package noise

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dense"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
)

// A likelihood scores models on some evidence, and holds the memory for that.
type likelihood struct {
	stretches   []Stretch
	series      [][]float64 // the fitted columns, and last the residuals
	innovations [][]float64 // of each series
	weighted    []float64
	filter      filter
	factors     dense.Symmetric
}

func newLikelihood(e *Evidence) *likelihood {
	l := &likelihood{
		stretches: e.Stretches,
		series:    append(slices.Clip(e.Fitted), e.Residuals),
		weighted:  make([]float64, len(e.Stretches)),
	}
	for range l.series {
		l.innovations = append(l.innovations, make([]float64, len(e.Stretches)))
	}
	return l
}

// restricted returns the restricted log-likelihood of noise that is a multiple of the process plus independent noise
// of the variance white, and the best such multiple. That likelihood is of the residuals alone, so it allows for the
// noise that the fit has taken out. With V the covariance of the n means, and X the q fitted columns, it is
//
//	−½·[(n − q)·ln RSS + ln det V + ln det XᵀV⁻¹X]
//
// where RSS is that of generalised least squares. It reports false if rounding leaves the RSS no larger than 0.
func (l *likelihood) restricted(p process, white float64) (logLik, scale float64, ok bool) {
	l.filter.tune(p, l.stretches, white)
	for j, means := range l.series {
		l.filter.innovate(l.innovations[j], means)
	}
	err := l.factors.Factor(len(l.series), parallel.Limits{Workers: 1}, func(j int, row []float64) {
		kernel.Times(l.weighted, l.innovations[j], l.filter.precision)
		for k := range row {
			row[k] = kernel.Inner(l.weighted, l.innovations[j+k])
		}
	})
	if err != nil {
		return 0, 0, false
	}

	// The last pivot is the RSS, so the determinant of all the series is RSS·det XᵀV⁻¹X.
	q := len(l.series) - 1
	root := l.factors.Root(q)[q]
	rss := 1 / (root * root)
	spare := float64(len(l.stretches) - q)
	logLik = -((spare-1)*math.Log(rss) + l.factors.LogDet() - kernel.SumOfLogs(l.filter.precision)) / 2
	return logLik, rss / spare, !math.IsNaN(logLik)
}
