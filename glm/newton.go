package glm

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/derived"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/option"
)

// newton climbs the likelihood. A step is the least-squares fit of the working
// response z = Mc + score/curvature, with the sigmas 1/√(weight·curvature).
type newton struct {
	*rows
	design    *lsq.Design
	passed    []Option
	z, sigmas []float64 // NaN in a row that is left out

	coef     []float64
	linear   []float64 // Mc
	deviance float64
	move     []float64 // the last full step, in Mc
	stride   []float64 // and in c

	first      *lsq.Result
	iterations int
}

const (
	usualIterations = 200
	chunkRows       = 1 << 14
)

func newNewton(r *rows, d *lsq.Design) *newton {
	n := len(r.y)
	return &newton{rows: r, design: d, passed: derived.Passed(&r.opts, option.SkipMissing|option.DropDependent|option.Workers),
		z: make([]float64, n), sigmas: make([]float64, n), linear: make([]float64, n)}
}

func (n *newton) run() error {
	if err := n.begin(); err != nil {
		return err
	}
	for previous := math.Inf(1); ; {
		n.iterations++
		if err := n.opts.Step(n.iterations, usualIterations, n.coef, n.deviance); err != nil {
			return n.explain(err)
		}
		size, err := n.propose()
		if err != nil {
			return n.explain(err)
		}
		// The error is about squared by each step, so only rounding is left after a tiny one.
		if size < 1e-9 || size < 1e-7 && size > previous/2 {
			n.advance(1)
			return nil
		}
		if n.recedes(n.move) {
			return n.separation()
		}
		if previous = size; !n.climb(size) {
			return n.explain(fmt.Errorf("%w: no step lowers the deviance", lsq.ErrNoConvergence))
		}
	}
}

// begin takes the first step, from each row's own η. That need not be downhill
// from c = 0, so it is only shortened to keep the deviance finite.
func (n *newton) begin() error {
	if slices.Contains(n.weights, 0) && !n.opts.Has(option.SkipMissing) {
		// The rows that take part must be whole. Then SkipMissing leaves out just the others.
		if _, err := lsq.Fit(n.design, n.y, append(n.passed, lsq.Weights(n.weights))...); err != nil {
			return err
		}
		n.passed = slices.Clip(append(n.passed, lsq.SkipMissing()))
	}
	n.work(func(i int) float64 { return n.start(n.y[i], n.trials(i)) - n.offset(i) }, false)
	if _, err := n.propose(); err != nil {
		return err
	}
	for i, v := range n.move {
		if math.IsNaN(v) { // the design has a NaN there
			n.weights[i], n.move[i] = 0, 0
		}
	}
	for share := 1.0; share > 1e-9; share /= 2 {
		if dd.Finite(n.try(share)) {
			n.advance(share)
			return nil
		}
	}
	return fmt.Errorf("%w: the deviance overflows at the start; rescale y or the offset", lsq.ErrNotFinite)
}

// work sets z and the sigmas for the given Mc, and returns the deviance there.
// With expected set, it takes the information in place of the curvature.
func (n *newton) work(linear func(i int) float64, expected bool) (deviance float64) {
	parts := make([]dd.Num, (len(n.y)+chunkRows-1)/chunkRows)
	gram.Each(len(parts), 1, n.opts.Workers, func(from, to int) {
		for k := from; k < to; k++ {
			var sum dd.Num
			for i := k * chunkRows; i < min(len(n.y), (k+1)*chunkRows); i++ {
				w := n.weights[i]
				if w == 0 {
					n.z[i], n.sigmas[i] = math.NaN(), math.NaN()
					continue
				}
				v := linear(i)
				l := n.at(n.y[i], n.trials(i), v+n.offset(i))
				if expected {
					l.curvature = l.information
				}
				// The floor keeps z within reach of the other rows. It moves no maximum, as curvature·(z − Mc) is still the score.
				curvature := max(l.curvature, 1e-14*math.Abs(l.score), 1e-280)
				n.z[i], n.sigmas[i] = v+l.score/curvature, 1/(math.Sqrt(w)*math.Sqrt(curvature))
				sum = sum.Plus(w * l.deviance)
			}
			parts[k] = sum
		}
	})
	var total dd.Num
	for _, part := range parts {
		total = total.Add(part)
	}
	return total.Hi
}

func (n *newton) solve() (*lsq.Result, error) {
	fit, err := lsq.Fit(n.design, n.z, append(n.passed, lsq.Sigmas(n.sigmas))...)
	if err == nil && n.first == nil {
		n.first, n.coef = fit, make([]float64, len(fit.Coef()))
	} else if err == nil && !derived.SameColumns(fit, n.first) {
		err = fmt.Errorf("%w: the columns became dependent during the fit", lsq.ErrSingular)
	}
	return fit, err
}

// propose finds the next step, and returns its size: the largest change in any row's Mc, relative to 1 + |Mc|.
func (n *newton) propose() (size float64, err error) {
	fit, err := n.solve()
	if err != nil {
		return 0, err
	}
	move, err := fit.Residuals(n.design, n.linear, append(n.passed, lsq.Sigmas(n.sigmas))...)
	if err != nil {
		return 0, err
	}
	for i, v := range move {
		if move[i] = -v; n.weights[i] == 0 {
			move[i] = 0
		} else if s := math.Abs(v) / (1 + math.Abs(n.linear[i])); s > size {
			size = s
		}
	}
	n.move, n.stride = move, fit.Coef()
	for j, c := range n.coef {
		n.stride[j] -= c
	}
	return size, nil
}

// try prepares the next step for a share of this one, and returns the deviance there.
func (n *newton) try(share float64) float64 {
	n.deviance = n.work(func(i int) float64 { return n.linear[i] + float64(share*n.move[i]) }, false)
	return n.deviance
}

func (n *newton) advance(share float64) {
	for i, v := range n.move {
		n.linear[i] += float64(share * v)
	}
	for j, v := range n.stride {
		n.coef[j] += share * v
	}
}

// climb halves the step until it lowers the deviance. A short Newton step
// always does, although by less than the deviance may be able to show.
func (n *newton) climb(size float64) bool {
	before := n.deviance
	for share := 1.0; share > 1e-30; share /= 2 {
		if after := n.try(share); after <= before || size < 1e-4 && after <= before*(1+1e-6)+1e-6 {
			n.advance(share)
			return true
		}
	}
	return false
}

// explain turns a failure of the search into separation, if that is its cause:
// the only rows that still move are ones that the fit is already sure of.
func (n *newton) explain(err error) error {
	if !errors.Is(err, lsq.ErrSingular) && !errors.Is(err, lsq.ErrNoConvergence) || n.opts.Has(option.MaxIterations) && n.iterations > n.opts.MaxIterations {
		return err
	}
	moving := false
	for i, v := range n.move {
		if math.Abs(v) > 1e-3 {
			if moving = true; n.side(n.y[i], n.trials(i))*(n.linear[i]+n.offset(i)) < 8 {
				return err
			}
		}
	}
	if !moving {
		return err
	}
	return n.separation()
}
