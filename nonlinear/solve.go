package nonlinear

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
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

// String describes the reason.
func (s Stop) String() string {
	if s < Converged || s > Cancelled {
		return "no fit"
	}
	return [...]string{"converged", "reached the iteration limit", "stalled", "the model is flat", "the parameters are confounded",
		"the model is not finite at the start", "the gradient is wrong", "cancelled"}[s-1]
}

// usualIterations is the limit for one fit, and attemptIterations that for one descent of it.
const usualIterations, attemptIterations = 10000, 2000

// The styles are tried in turn, each from the start, until one ends at a minimum.
var styles = []style{{boldness: 0.1}, {boldness: 0.1, relative: true}, {boldness: 100}, {boldness: 0.1, tamed: true}}

// An ending is where an attempt finished, and why.
type ending struct {
	b      []float64
	norm   float64 // of the loss
	length float64 // and of the residuals
	stop   Stop
	err    error
}

// solve is the whole fit, for a problem that has its rows, its parameters and its model.
func (p *problem) solve(start []float64) (*Result, error) {
	s := p.newSearch()
	s.moveTo(s.at, start, nil)
	if !dd.Finite(s.at.norm) {
		return s.failure(ending{b: start, length: s.length(), stop: NotFinite, err: s.notFinite()})
	}
	var best ending
	s.noteStep()
	sizes := slices.Clone(start) // what is large for each parameter: its start, or if that is 0, the most that it has been
	for k, how := range styles {
		if k > 0 {
			s = p.newSearch()
			s.moveTo(s.at, start, nil)
		} else {
			s.rehearse(how)
		}
		if how.tamed && !s.tame() {
			continue
		}
		limit, final := p.iterations+attemptIterations, error(nil)
		s.report = func(at *point) error {
			for j, b := range at.b {
				if start[j] == 0 {
					sizes[j] = max(sizes[j], math.Abs(b))
				}
			}
			s.noteStep()
			final = p.opts.Iteration.Step(p.iterations+1, usualIterations, at.b, at.norm*at.norm)
			if final != nil {
				return final
			}
			p.iterations++
			if p.iterations >= limit && p.opts.Iteration.MaxIterations == 0 {
				return p.advise(fmt.Errorf("%w: still moving after %d iterations", lsq.ErrNoConvergence, attemptIterations), "try another start, or allow more with MaxIterations", unsuited)
			}
			return nil
		}
		v, end := s.attempt(how, sizes)
		if final == nil {
			if final = s.checkGradient(); final != nil {
				end.stop, end.err = WrongGradient, final
			}
		}
		// A minimum will not do if an earlier attempt got lower, by more than a hundredth of σ².
		if end.err == nil && (k == 0 || end.norm <= best.norm*(1+0.005/float64(len(p.y)))) {
			return s.success(v)
		}
		if end.err != nil && (k == 0 || end.norm < best.norm) {
			best = end
		}
		if final != nil {
			best.stop, best.err = end.stop, end.err
			break
		}
	}
	return s.failure(best)
}

// note keeps the best point so far, in case the context is cancelled.
func (p *problem) note(b []float64, norm, length float64) {
	if best := p.best; best != nil && (best.b == nil || norm < best.norm) {
		best.b, best.norm, best.length = append(best.b[:0], b...), norm, length
	}
}

func (s *search) noteStep() {
	if s.best != nil {
		s.note(s.at.b, s.at.norm, s.length())
	}
}

// watched runs a fit. If the context cancels that once it has begun, the result is the best point so far.
func (p *problem) watched(fit func() (*Result, error)) (r *Result, err error) {
	if p.opts.Limits.Watch.Context == nil {
		return fit()
	}
	p.best = &ending{stop: Cancelled}
	defer func() {
		if p.best.err != nil && p.best.b != nil {
			r, err = p.failure(*p.best)
		} else if p.best.err != nil {
			err = p.best.err
		}
	}()
	defer p.opts.Limits.Watch.Catch(&p.best.err)
	return fit()
}

// attempt descends, polishes and judges, and goes on if the judging finds a lower point.
func (s *search) attempt(how style, sizes []float64) (v *survey, end ending) {
	for range 4 {
		end.err = s.descend(how)
		if end.err == nil && s.rough > 0 {
			// Noise that was seen on the way, as near a pole, must not excuse a poor end. If it is real, it will be seen again.
			s.jacobian = newJacobian(s.problem)
			end.err = s.descend(how)
		}
		if end.err == nil {
			v, end.err = s.polish()
		}
		end.b, end.norm, end.length = append(end.b[:0], s.at.b...), s.at.norm, s.length()
		if end.err != nil {
			end.stop = interrupted(end.err)
			break
		}
		end.stop, end.err = s.judge(v, sizes)
		if end.norm == s.at.norm && (end.err != nil || v.coarse || !v.solved || s.rough > 0) {
			if kinks := s.findKinks(sizes, 1); kinks != nil {
				if v, ended := s.settleKinks(kinks, sizes, &end); ended {
					return v, end
				}
				continue
			}
		}
		if end.norm == s.at.norm {
			break
		}
	}
	return v, end
}

// interrupted is the reason for an error from counting an iteration.
func interrupted(err error) Stop {
	if errors.Is(err, lsq.ErrNoConvergence) {
		return IterationLimit
	}
	return Cancelled
}

// tame moves a start whose model is far worse than 0, as a steep exponential's is, and reports whether it did.
// Such a model is all in one or two rows, so that its derivatives say nothing of the rest.
// Of the moves that bring one parameter towards 0, it takes the least that does about as well as 0.
func (s *search) tame() bool {
	enough := 2 * norm(s.y)
	for share := 0.5; s.at.norm > 50*enough && share > 1e-9; share /= 2 {
		for _, j := range s.free {
			clear(s.damped)
			s.damped[j] = (share - 1) * s.at.b[j]
			if s.moveTo(s.trial, s.at.b, s.damped); s.trial.norm <= enough {
				s.at, s.trial = s.trial, s.at
				return true
			}
		}
	}
	return false
}

func (s *search) notFinite() error {
	i := slices.IndexFunc(s.at.r, func(r float64) bool { return !dd.Finite(r) })
	if i < 0 {
		return fmt.Errorf("%w: the residuals overflow at the start; choose another", lsq.ErrNotFinite)
	}
	return fmt.Errorf("%w: at the start, the model is %v in row %d; choose another start", lsq.ErrNotFinite, s.at.f[i], s.row(i))
}

// checkGradient compares the caller's derivatives, if there are any, with differences.
func (s *search) checkGradient() error {
	if s.gradient == nil {
		return nil
	}
	plain := *s.problem
	plain.gradient = nil
	d := newJacobian(&plain)
	d.rough = s.rough
	copy(d.lengths, s.lengths)
	copy(d.spans, s.spans)
	d.update(s.at, central)
	s.update(s.at, central)
	copy(s.spans, d.spans) // for the result's bands
	for _, j := range s.free {
		for i, v := range s.columns[j] {
			d.one[i] = v - d.columns[j][i]
		}
		if miss := norm(d.one) / math.Max(d.lengths[j], s.lengths[j]); miss > 1e-5+100*d.errors[j] && d.lengths[j] > 0 {
			return fmt.Errorf("%w: the Gradient in %q is off by %.2g of the model's own slope; correct it, or leave it out", lsq.ErrDomain, s.names[j], miss)
		}
	}
	return nil
}
