package nonlinear

import (
	"errors"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/iterate"
)

// A Stop is the reason why a fit ended.
type Stop int

const (
	Converged      Stop = iota + 1 // at a minimum: the only stop without an error
	IterationLimit                 // lsq.ErrNoConvergence
	Stalled                        // no step helps, and yet it is no minimum: lsq.ErrNoConvergence
	Flat                           // some parameter has no effect there: lsq.ErrSingular
	Confounded                     // the data cannot tell some parameters apart: lsq.ErrSingular
	NotFinite                      // the model is NaN or infinite at the start: lsq.ErrNotFinite
	WrongGradient                  // the caller's Gradient disagrees with the model: lsq.ErrDomain
	Cancelled                      // by the callback or the context, whose error the fit returns
)

var stopNames = [...]string{
	Converged:      "converged",
	IterationLimit: "reached the iteration limit",
	Stalled:        "stalled",
	Flat:           "the model is flat",
	Confounded:     "the parameters are confounded",
	NotFinite:      "the model is not finite at the start",
	WrongGradient:  "the gradient is wrong",
	Cancelled:      "cancelled",
}

// String describes the reason.
func (s Stop) String() string {
	if s < Converged || s > Cancelled {
		return "no fit"
	}
	return stopNames[s]
}

// interrupted returns the Stop for an error that cut a descent short: that of a limit, the callback or the context.
func interrupted(err error) Stop {
	if errors.Is(err, lsq.ErrNoConvergence) {
		return IterationLimit
	}
	return Cancelled
}

// An ending is where a fit, or one attempt at it, finished. Unless it converged, it comes with an error.
type ending struct {
	stop       Stop
	b          []float64 // nil if the fit was cancelled before it had evaluated any point
	norm       float64   // the square root of the loss
	length     float64   // of the residuals, whatever the loss
	iterations int       // of the whole fit

	uncertainty uncertainty // only of a fit that has converged
}

// cancelled returns the same point as the end of a fit that was cancelled.
func (e ending) cancelled() ending {
	return ending{stop: Cancelled, b: e.b, norm: e.norm, length: e.length, iterations: e.iterations}
}

// The limits on the iterations, unless the caller sets one.
const (
	fitIterations     = 10000
	attemptIterations = 2000
)

// progress counts the iterations that the caller sees, over all the attempts of a fit.
type progress struct {
	control    iterate.Control
	iterations int
}

// step counts an iteration that has reached b, or returns the reason why the whole fit must stop.
func (p *progress) step(b []float64, norm float64) error {
	if err := p.control.Step(p.iterations+1, fitIterations, b, norm*norm); err != nil {
		return err
	}
	p.iterations++
	return nil
}
