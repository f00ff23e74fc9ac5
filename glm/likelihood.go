package glm

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/newton"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// A likelihood is the [newton.Objective] of a fit. Its loss is the deviance,
// plus λ·Σc² under Ridge, or less ln det(information) under Firth.
type likelihood struct {
	problem *refit.Problem
	data    *observations
	family  *family // at first that of the data; a search for a size changes it
	ridge   float64 // λ
	firth   bool

	// mayBeUnbounded is true until a maximum is known to exist.
	mayBeUnbounded bool

	latest   evaluation // whose equations the problem holds
	lastStep wholeStep  // which shows the cause if there is no maximum
	response response   // memory for the pass
}

// An evaluation is what one pass over the rows finds at a point.
type evaluation struct {
	family *family
	kind   responseKind
	at     newton.Point

	sums responseSums
	loss float64 // +Inf if it overflows
}

// A wholeStep is one of Newton's steps, before any shortening.
type wholeStep struct {
	from, to newton.Point
	move     movement
}

func newLikelihood(problem *refit.Problem, data *observations, ridge float64, firth bool) *likelihood {
	l := &likelihood{problem: problem, data: data, family: data.family, ridge: ridge, firth: firth}
	l.mayBeUnbounded = !l.penalised()
	l.claimProblem()
	return l
}

// claimProblem sets the problem up for this likelihood.
func (l *likelihood) claimProblem() {
	l.problem.SetRidge(dd.Ldexp(l.ridge, -l.data.summary.weightExp())) // as the weights of each step are scaled

	// Firth's penalty needs every digit of the determinant.
	l.problem.Float64Sums = !l.firth
}

// penalised reports whether a penalty keeps the coefficients finite.
func (l *likelihood) penalised() bool { return l.ridge > 0 || l.firth }

// lastKind returns the kind of the fit's last equations, whose solution is the estimate, and whose inverse is its
// covariance. That is one more of Newton's steps if those have the information for their weights, or if Ridge leaves
// no covariance to find.
func lastKind(f *family, ridge float64, firth bool) responseKind {
	if ridge > 0 || f.canonical && !firth {
		return newtonStep
	}
	return information
}

// rules tells the driver how near to the maximum it must come, for the present family and any held coefficient.
func (l *likelihood) rules() (newton.Float64Rules, newton.ExactRules) {
	float := newton.Float64Rules{
		Tolerance:   1e-14,
		Subsample:   true,
		Approximate: l.firth, // whose penalty needs the leverages
		Ridge:       dd.Ldexp(l.ridge, -l.slopesExp()),
	}
	// Each of Newton's steps about squares the error, so one below 1e-9 leaves none. A step that moves no η
	// by more than 1 always lowers the loss, if no row's curvature then grows by more than a factor of e.
	exact := newton.ExactRules{Relative: 1e-9, Noise: 1e-7, StallRate: 0.5, Safe: 1}

	switch {
	case l.problem.Held != nil || lastKind(l.family, l.ridge, l.firth) == newtonStep:
		// The search may stop sooner if one more step will follow, or if only the loss matters.
		// The information is still that at its last point, and so has 11 or 12 digits.
		float.Tolerance = 1e-11
		exact.Absolute = 1e-6
	case l.firth:
		// These steps leave out part of the penalty's curvature, so the error is about the size of the last one.
		exact = newton.ExactRules{Relative: 1e-13, Noise: 1e-10, StallRate: 1}
	}
	if l.firth {
		exact.Safe = 1e-6 // so the steps are judged for as long as the loss can tell
		exact.Extrapolate = true
	}
	return float, exact
}

// Start implements [newton.Objective]. It takes one step from an η near each row's own.
//
// A row that is far out in the columns can get an enormous mean that way, from which Newton's method comes down by only
// 1 in η each step. So after a long step it also tries one η for all the rows, and takes that if it is vastly better.
func (l *likelihood) Start() (*refit.Predictor, newton.Trial, error) {
	const longStep, vastly = 10, 1e10
	l.problem.Restart()
	first, trial, err := l.startFrom(ownStart)
	if err != nil || !(trial.Absolute > longStep) {
		return first, trial, err
	}
	own := l.latest.sums.deviance.Hi
	first, trial, err = l.startFrom(levelStart)
	if err != nil {
		return nil, trial, err
	}
	if level := l.latest.sums.deviance.Hi; own <= vastly*level || !dd.Finite(level) {
		return l.startFrom(ownStart)
	}
	return first, trial, nil
}

// startFrom solves the equations of one kind of start, and tries their solution.
func (l *likelihood) startFrom(kind responseKind) (*refit.Predictor, newton.Trial, error) {
	l.lastStep = wholeStep{}
	if err := l.evaluate(kind, nil, nil); err != nil {
		return nil, newton.Trial{}, err
	}
	first, err := l.Solve()
	if err != nil {
		return nil, newton.Trial{}, err
	}
	trial, err := l.Try(nil, newton.At(first))
	return first, trial, err
}

// Slopes implements [newton.Objective]. It leaves out Firth's penalty.
func (l *likelihood) Slopes(b *rows.Block, base float64, fitted []float64) (score, curvature []float64) {
	kernel.AddScaled(fitted, base, kernel.Ones)
	v := l.data.batch(b)
	l.data.findSlopes(l.family, v, fitted)
	if b.W != nil {
		w := b.Scaled(b.W, -l.slopesExp())
		kernel.Times(v.score, v.score, w)
		kernel.Times(v.curvature, v.curvature, w)
	}
	return v.score, v.curvature
}

// slopesExp returns the exponent by which Slopes scales the weights down. Weights that are all 1 need no scaling.
func (l *likelihood) slopesExp() int {
	if l.data.rows.Choice().Weighting != rows.Unweighted {
		return l.data.summary.weightExp()
	}
	return 0
}

// Try implements [newton.Objective]. One pass over the rows judges the move, and sums the equations of the next step.
func (l *likelihood) Try(from, to newton.Point) (newton.Trial, error) {
	if err := l.evaluate(newtonStep, from, to); err != nil {
		return newton.Trial{}, err
	}
	move := l.latest.sums.move
	if to.IsSolution() && !to.Equal(from) {
		l.lastStep = wholeStep{from, to, move}
	}
	return newton.Trial{
		Loss:      l.latest.loss,
		Absolute:  move.absolute,
		Relative:  move.relative,
		Unbounded: l.mayBeUnbounded && move.provesSeparation(),
	}, nil
}

// Solve implements [newton.Objective].
func (l *likelihood) Solve() (*refit.Predictor, error) {
	next := new(refit.Predictor)
	return next, l.problem.Solve(next)
}

// Loss implements [newton.Objective]. It makes a pass over the rows only if the point was not the last to be tried.
func (l *likelihood) Loss(at newton.Point) (float64, error) {
	if l.firth { // whose penalty needs the equations
		err := l.ensureEvaluated(newtonStep, at)
		return l.latest.loss, err
	}
	if l.evaluated(newtonStep, at) {
		return l.latest.loss, nil
	}
	sums, err := l.data.sum(l.family, at.Fitted, func(v *batch) terms { return terms{l.family.deviances(v)} })
	return sums[0] + l.ridgePenalty(at), err
}

// evaluated reports whether the latest evaluation is of that kind, at that point, and for the present family.
func (l *likelihood) evaluated(kind responseKind, at newton.Point) bool {
	return l.latest.family == l.family && l.latest.kind == kind && l.latest.at.Equal(at)
}

// ensureEvaluated makes the latest evaluation one of that kind at that point, unless it is so already.
func (l *likelihood) ensureEvaluated(kind responseKind, at newton.Point) error {
	if l.evaluated(kind, at) {
		return nil
	}
	return l.evaluate(kind, at, at)
}

// newResponse returns a kind of working response at a point, whose weights are scaled to keep the sums in range.
func (l *likelihood) newResponse(kind responseKind, from, at newton.Point) response {
	unit := dd.Pow2(-l.data.summary.weightExp())
	return response{data: l.data, family: l.family, kind: kind, from: from, at: at, unit: unit}
}

// evaluate sums the equations of a kind of working response at a point, and describes the move there from another.
func (l *likelihood) evaluate(kind responseKind, from, at newton.Point) error {
	parts := l.response.parts
	l.response = l.newResponse(kind, from, at)
	l.response.parts = parts
	if err := l.problem.Sum(&l.response); err != nil {
		return err
	}
	sums := l.response.total()
	penalty := l.ridgePenalty(at)
	if l.firth && kind == newtonStep && dd.Finite(sums.deviance.Hi) {
		var err error
		if penalty, err = l.addFirth(); err != nil {
			return err
		}
	}
	loss := sums.deviance.Hi + penalty
	if math.IsNaN(loss) {
		loss = math.Inf(1)
	}
	l.latest = evaluation{family: l.family, kind: kind, at: at, sums: sums, loss: loss}
	return nil
}
