package nonlinear

import (
	"fmt"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/parallel"
)

// An evaluator is a model together with the x of its rows.
//
// Each one looks at the context before every call of the caller's code, so that
// code never runs after a cancellation has been seen. It has no other error to return.
type evaluator interface {
	// evaluate sets out to the model's value in each row, before weighting.
	evaluate(b, out []float64) error
}

// A separable evaluator can compute some of its rows without the rest.
type separable interface {
	onRows(rows []int) evaluator
}

// pointwise evaluates a function of the caller's at each x. The function gets a copy of b, so it cannot disturb the fit.
type pointwise[X any] struct {
	model  func(x X, b []float64) float64
	x      []X
	limits parallel.Limits
	copied []float64 // the copy of b, where one goroutine takes all the rows
}

func (m *pointwise[X]) evaluate(b, out []float64) error {
	if m.limits.Workers <= 1 {
		m.copied = append(m.copied[:0], b...)
		return m.evaluateRange(m.copied, out, 0, len(m.x))
	}
	return shareRows(len(m.x), m.limits, func(from, to int) error {
		return m.evaluateRange(slices.Clone(b), out, from, to)
	})
}

func (m *pointwise[X]) evaluateRange(b, out []float64, from, to int) error {
	model, watch := m.model, m.limits.Watch
	out = out[from:to]
	for i, x := range m.x[from:to] {
		if err := watch.Err(); err != nil {
			return err
		}
		out[i] = model(x, b)
	}
	return nil
}

func (m *pointwise[X]) onRows(rows []int) evaluator {
	return &pointwise[X]{model: m.model, x: pick(m.x, rows), limits: parallel.Limits{Watch: m.limits.Watch}}
}

// shareRows runs the caller's code over n rows, on one goroutine unless the limits allow more.
func shareRows(n int, limits parallel.Limits, work func(from, to int) error) error {
	const chunksEach = 4 // so that a goroutine with cheap rows can take over some of another's
	workers := max(1, limits.Workers)
	return parallel.Try(n, n/(chunksEach*workers)+1, workers, work,
		func(work func(from, to int) error, from, to int) error { return work(from, to) })
}

// A residualVector evaluates the function of FitResiduals, which computes all the rows at once.
type residualVector struct {
	fill  func(b, r []float64)
	kept  []int // the rows that take part
	watch check.Watch

	all, copied []float64 // the function's arguments
}

func (m *residualVector) evaluate(b, out []float64) error {
	if err := m.watch.Err(); err != nil {
		return err
	}
	clear(m.all)
	m.copied = append(m.copied[:0], b...)
	m.fill(m.copied, m.all)
	for i, row := range m.kept {
		out[i] = m.all[row]
	}
	return nil
}

// A curveValues evaluates a built-in curve, which is safe on any number of goroutines.
type curveValues struct {
	curve  curve
	x      []float64
	limits parallel.Limits
}

// curveBlockRows stay in the cache between the passes that a shape makes, and repay a goroutine.
const curveBlockRows = 1 << 12

func (m *curveValues) evaluate(b, out []float64) error {
	type job struct {
		model  *curveValues
		b, out []float64
	}
	return parallel.Try(len(m.x), curveBlockRows, m.limits.Workers, job{m, b, out}, func(j job, from, to int) error {
		for ; from < to; from += curveBlockRows {
			if err := j.model.limits.Watch.Err(); err != nil {
				return err
			}
			end := min(to, from+curveBlockRows)
			j.model.curve.values(j.b, j.model.x[from:end], j.out[from:end])
		}
		return nil
	})
}

// A gradientFunc sets columns[j] to the caller's own ∂model/∂b[j] in each row, before weighting.
type gradientFunc func(b []float64, columns [][]float64) error

// gradientAt returns the function of the option Gradient, applied to each x. That option must have been given.
func gradientAt[X any](set *settings, x []X) (gradientFunc, error) {
	gradient, _ := set.gradient.(func(X, []float64, []float64))
	if gradient == nil {
		return nil, fmt.Errorf("%w: the Gradient must be a %T, and not nil", lsq.ErrDomain, gradient)
	}
	limits := set.limits
	return func(b []float64, columns [][]float64) error {
		return shareRows(len(x), limits, func(from, to int) error {
			copied := slices.Clone(b)
			row := make([]float64, len(b))
			for i := from; i < to; i++ {
				if err := limits.Watch.Err(); err != nil {
					return err
				}
				clear(row)
				gradient(x[i], copied, row)
				for j, v := range row {
					columns[j][i] = v
				}
			}
			return nil
		})
	}, nil
}
