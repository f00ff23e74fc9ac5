package newton

import (
	"context"
	"math"
	"testing"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// squares is the objective of least squares, whose float64 steps can be made to fail.
type squares struct {
	problem  *refit.Problem
	starts   int
	solves   int
	inSlopes func(curvature []float64) // may spoil the curvature
}

func (s *squares) Start() (*refit.Predictor, Trial, error) {
	s.starts++
	s.problem.Restart()
	first, err := s.Solve()
	return first, Trial{}, err
}

func (s *squares) Slopes(b *rows.Block, base float64, fitted []float64) (score, curvature []float64) {
	curvature = b.Buffer()
	for i, y := range b.Y {
		fitted[i] = y - base - fitted[i]
		curvature[i] = 1
	}
	if s.inSlopes != nil {
		s.inSlopes(curvature)
	}
	return fitted, curvature
}

func (s *squares) Solve() (*refit.Predictor, error) {
	s.solves++
	if err := s.problem.Sum(nil); err != nil {
		return nil, err
	}
	next := new(refit.Predictor)
	return next, s.problem.Solve(next)
}

func (s *squares) Try(_, _ Point) (Trial, error) { return Trial{}, nil } // one exact step is always enough
func (s *squares) Loss(Point) (float64, error)   { return 0, nil }

// newSquares returns a driver for a noisy line of so many rows, and the coefficients that one exact solve gives.
func newSquares(t *testing.T, ctx context.Context, n int, ridge float64) (*Driver, *squares, []float64) {
	rng := expect.Rand(n)
	x := expect.Normal(rng, n, 40, 8)
	y := expect.Fill(n, func(i int) float64 { return 3 + x[i]/2 + rng.NormFloat64() })
	problem := refit.Open(refit.Settings{Limits: parallel.Limits{Workers: 1, Watch: check.Watch{Context: ctx}}})
	t.Cleanup(problem.Close)
	problem.SetRidge(ridge)
	expect.OK(problem.Take(rows.NewDesign().Intercept().Power("x", x, 1), y))
	want := expect.Must((&squares{problem: problem}).Solve()).OwnCoef()
	s := &squares{problem: problem}
	return &Driver{
		Problem:   problem,
		Objective: s,
		Float64:   Float64Rules{Tolerance: 1e-14, Subsample: true, Ridge: ridge},
		Exact:     ExactRules{Relative: 1e-9},
		MostSteps: 50,
	}, s, want
}

func TestFloat64StepsFinishFromAWarmStart(t *testing.T) {
	for _, ridge := range []float64{0, 1e6} {
		d, s, want := newSquares(t, t.Context(), 60000, ridge)
		expect.AllNear(t, "coefficient", expect.Must(d.Minimise()).Coef(), want, 1e-13)
		if s.solves != 1 {
			t.Errorf("ridge %v: %d exact solves, and only the subsample needs one", ridge, s.solves)
		}
	}
}

func TestExactStepsFinishWhereFloat64Fails(t *testing.T) {
	d, s, want := newSquares(t, t.Context(), 60000, 0)
	s.inSlopes = func(curvature []float64) { curvature[0] = math.NaN() }
	expect.AllNear(t, "coefficient", expect.Must(d.Minimise()).Coef(), want, 1e-15)
	if s.starts != 3 {
		t.Errorf("%d starts, and each of the three stages should begin afresh", s.starts)
	}
}

func TestNoStageFollowsACancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	d, s, _ := newSquares(t, ctx, 60000, 0)
	s.inSlopes = func([]float64) { cancel() }
	expect.Error(t, expect.Err(d.Minimise()), context.Canceled)
	if s.starts != 1 {
		t.Errorf("%d starts, though the first stage was cancelled", s.starts)
	}
}

func TestFloat64StepsHoldACoefficientAsExactOnesDo(t *testing.T) {
	d, _, _ := newSquares(t, t.Context(), 1000, 0)
	top := expect.Must(d.Minimise())
	for column := 1; column <= 2; column++ {
		d.Problem.Held = &refit.Held{Column: column, Value: 0.75}
		exact := expect.Must(d.ResumeExactly(top)).Coef()
		expect.Near(t, "held coefficient", exact[column-1], 0.75, 1e-15)
		expect.AllNear(t, "coefficient", expect.Must(d.Resume(top)).Coef(), exact, 1e-13)
	}
}
