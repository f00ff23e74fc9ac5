package lasso_test

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/lasso"
)

// A problem is a constant and some columns, for the oracle in math/big.
type problem struct {
	x    [][]float64
	y, w []float64 // w may be nil
}

// randomProblem returns correlated columns, of which the first two matter.
func randomProblem(seed, rows, columns int) problem {
	rng := expect.Rand(seed)
	common := expect.Normal(rng, rows, 0, 1)
	p := problem{y: expect.Normal(rng, rows, 0, 1)}
	for j := range columns {
		x := expect.Fill(rows, func(i int) float64 { return common[i] + rng.NormFloat64()/2 })
		for i := range x {
			p.y[i] += float64(x[i] * float64(max(0, 2-j)))
		}
		p.x = append(p.x, x)
	}
	return p
}

func (p problem) design() *lsq.Design {
	d := lsq.NewDesign().Intercept()
	for _, x := range p.x {
		d.Column("", x)
	}
	return d
}

func (p problem) fit(opts ...lasso.Option) *lasso.Result {
	if p.w != nil {
		opts = append(opts, lsq.Weights(p.w))
	}
	return expect.Must(lasso.Fit(p.design(), p.y, opts...))
}

func (p problem) weights() []float64 {
	if p.w == nil {
		return slices.Repeat([]float64{1}, len(p.y))
	}
	return slices.Clone(p.w)
}

// prove solves on the support and signs of coef, and requires the optimality conditions to hold for that exact answer,
// and coef to have its first 12 digits.
func (p problem) prove(t *testing.T, coef []float64, lambda, mix float64) {
	t.Helper()
	w := exact.Column(p.weights())
	ones := exact.Column(slices.Repeat([]float64{1}, len(p.y)))
	n := exact.Dot(ones, ones, w)
	mean := func(a, b exact.Vector) *big.Float { return exact.Quo(exact.Dot(a, b, w), n) }
	centre := func(x []float64) exact.Vector {
		m := mean(exact.Column(x), ones)
		return expect.Fill(len(x), func(i int) *big.Float { return exact.Sub(exact.Of(x[i]), m) })
	}
	absolute := exact.Mul(exact.Of(lambda), exact.Of(mix))
	squared := exact.Sub(exact.Of(lambda), absolute)
	y := centre(p.y)
	z := expect.Fill(len(p.x), func(j int) exact.Vector { return centre(p.x[j]) })
	sd := expect.Fill(len(z), func(j int) *big.Float { return exact.Sqrt(mean(z[j], z[j])) })

	var support []int
	for j, c := range coef[1:] {
		if c != 0 {
			support = append(support, j)
		}
	}
	var matrix []exact.Vector
	var right, solution exact.Vector
	for k, j := range support {
		row := expect.Fill(len(support), func(l int) *big.Float { return mean(z[j], z[support[l]]) })
		row[k] = exact.Add(row[k], exact.Mul(squared, row[k]))
		matrix = append(matrix, row)
		kink := exact.Mul(exact.Mul(absolute, sd[j]), exact.Of(math.Copysign(1, coef[j+1])))
		right = append(right, exact.Sub(mean(z[j], y), kink))
	}
	if support != nil {
		solution = exact.Apply(exact.Invert(matrix), right)
	}
	want := make([]float64, len(coef))
	constant := mean(exact.Column(p.y), ones)
	for k, j := range support {
		want[j+1] = exact.Float(solution[k])
		constant = exact.Sub(constant, exact.Mul(solution[k], mean(exact.Column(p.x[j]), ones)))
		for i := range y {
			y[i] = exact.Sub(y[i], exact.Mul(solution[k], z[j][i]))
		}
	}
	want[0] = exact.Float(constant)
	expect.AllNear(t, "coefficients", coef, want, 1e-12)
	for j := range z {
		slope := new(big.Float).Abs(mean(z[j], y))
		varies := slices.Min(p.x[j]) < slices.Max(p.x[j])
		if coef[j+1] == 0 && varies && slope.Cmp(exact.Mul(absolute, sd[j])) > 0 {
			t.Errorf("at %v column %d is out, and should be in", lambda, j+1)
		}
	}
}

// provePath proves the penalty that a fit uses, and some others of its path.
func (p problem) provePath(t *testing.T, mix float64) {
	t.Helper()
	fit := p.fit(lasso.Mix(mix))
	p.prove(t, fit.Coef(), fit.Penalty(), mix)
	for k, step := range fit.Path() {
		if k%11 == 0 {
			p.prove(t, step.Coef, step.Penalty, mix)
		}
	}
}

// validate returns the validation error and its standard error, from a separate fit without each fold.
func (p problem) validate(folds []string, lambda, mix float64) (mean, stdErr float64) {
	var errors, weights []float64
	total := 0.0
	for _, fold := range slices.Compact(slices.Sorted(slices.Values(folds))) {
		others := problem{p.x, p.y, p.weights()}
		for i := range folds {
			if folds[i] == fold {
				others.w[i] = 0
			}
		}
		residuals := expect.Must(others.fit(lasso.Penalty(lambda), lasso.Mix(mix)).Residuals(p.design(), p.y))
		var squares, weight float64
		for i, w := range p.weights() {
			if folds[i] == fold {
				squares += w * residuals[i] * residuals[i]
				weight += w
			}
		}
		errors, weights = append(errors, squares/weight), append(weights, weight)
		mean += squares
		total += weight
	}
	mean /= total
	for k, e := range errors {
		stdErr += weights[k] * (e - mean) * (e - mean)
	}
	return mean, math.Sqrt(stdErr / total / float64(len(errors)-1))
}
