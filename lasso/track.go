package lasso

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/solve"
)

// A track fits one set of rows at one λ after another, each smaller than the last.
type track struct {
	rows   *scaled
	mix    float64
	gram   *solve.Gram
	solver *solve.Lasso
}

func newTrack(rows *scaled, mix float64, watch check.Watch) *track {
	g := rows.newGram()
	return &track{rows: rows, mix: mix, gram: g, solver: solve.NewLasso(g, rows.weights, rows.errors, watch)}
}

// solve returns γ at a penalty. It lasts until the next call.
//
// Dividing y by its length divides b by that, and the objective by its square. So only the absolute penalty changes.
func (t *track) solve(lambda float64) ([]dd.Num, error) {
	// Beyond this, an absolute penalty leaves every coefficient at 0, and a squared one only scales them all.
	// Larger ones would leave the range of double-double.
	const largest = 0x1p800

	y := t.rows.y()
	absolute := dd.Of(largest)
	if scaled := dd.Ldexp(lambda, -t.rows.sums.Axes[y].Exp); t.rows.length[y].Hi != 0 {
		absolute = dd.Product(min(scaled, largest), t.mix).Div(t.rows.length[y])
	}
	squared := dd.Sum(1, -t.mix).Times(lambda)
	if squared.Hi <= largest {
		return t.solver.Solve(absolute, squared)
	}
	gamma, err := t.solver.Solve(absolute, dd.Of(largest))
	if err != nil {
		return nil, err
	}
	for j := range y {
		gamma[j] = gamma[j].Mul(dd.Of(largest).Div(squared))
	}
	return gamma, nil
}

// approach solves at some larger penalties first. From those, few columns are freed only to be held again.
func (t *track) approach(lambda float64) error {
	const mostHalvings = 14 // by when nearly every column that is to enter has done so
	if t.mix == 0 || lambda == 0 {
		return nil
	}
	larger := t.rows.emptyingPenalty() / t.mix
	for range mostHalvings {
		larger /= 2
		if larger <= lambda || !dd.Finite(larger) {
			break
		}
		if _, err := t.solve(larger); err != nil {
			return err
		}
	}
	return nil
}

// meanSquare returns the mean squared residual of the track's own rows at γ, in the units of their sums.
func (t *track) meanSquare(gamma []dd.Num) float64 {
	length := t.rows.length[t.rows.y()].Hi
	return t.gram.Square(gamma) * length * length
}

// A fold is some rows that are held out, and the track of all the others.
//
// The mean square of its residuals is their variance plus the square of their mean. Both come from its sums.
type fold struct {
	training *track
	gram     *solve.Gram // the correlations of the held-out rows
	share    float64     // of the weight of all the rows

	// By column: the standard deviation and the mean of its term in the held-out rows, for a γ of 1.
	spread, mean []dd.Num

	errors []float64 // the mean squared residual at each λ so far
}

// newFold returns a fold whose residuals are in the units of y in the sums of all the rows.
func newFold(heldOut *scaled, training *track, all *scaled) *fold {
	y := all.y()
	f := &fold{
		training: training,
		gram:     heldOut.newGram(),
		share:    dd.Ldexp(heldOut.sums.Weight()/all.sums.Weight(), heldOut.sums.WeightExp-all.sums.WeightExp),
		spread:   make([]dd.Num, y+1),
		mean:     make([]dd.Num, y+1),
	}
	others := training.rows
	measure := func(j, exp int, unit dd.Num) {
		shift, mean := heldOut.centre(j, exp)
		otherShift, otherMean := others.centre(j, exp)
		f.mean[j] = dd.Sum(shift, -otherShift).Add(mean.Sub(otherMean)).Mul(unit)
		f.spread[j] = heldOut.length[j].Ldexp(heldOut.sums.Axes[j].Exp - exp).Mul(unit)
	}
	yExp := all.sums.Axes[y].Exp
	measure(y, yExp, dd.Of(1))
	yLength := others.length[y].Ldexp(others.sums.Axes[y].Exp - yExp)
	for j, length := range others.length[:y] {
		if length.Hi != 0 {
			measure(j, others.sums.Axes[j].Exp, yLength.Div(length))
		}
	}
	return f
}

// validate fits the other rows at some penalties, and appends the error of each fit to f.errors.
//
// It works in float64 unless the residuals are small beside the terms that they are made of. For a ratio ρ of their
// squares, the sum then loses a factor of ρ, and the errors in γ count for √ρ times as much.
func (f *fold) validate(penalties []float64) error {
	const plainSum, plainFit = 1e-5, 1e-8 // the least ratios at which each keeps about 11 digits

	n := len(f.spread)
	terms := slices.Collect(slices.Chunk(make([]dd.Num, len(penalties)*n), n))
	means := make([]float64, len(penalties))
	for k, lambda := range penalties {
		gamma, err := f.training.solve(lambda)
		if err != nil {
			return err
		}
		means[k] = f.heldOutTerms(terms[k], gamma)
	}
	for k, variance := range f.gram.PlainSquares(terms) {
		bias := float64(means[k] * means[k])
		size := dd.Dot(terms[k], terms[k]).Hi
		if variance+bias < plainFit*size && f.training.solver.RequireExact() {
			return f.validate(penalties[k:])
		}
		if variance+bias < plainSum*size {
			variance = max(0, f.gram.Square(terms[k]))
		}
		if math.IsNaN(variance + bias) { // a term has overflowed
			variance, bias = math.Inf(1), 0
		}
		f.errors = append(f.errors, variance+bias)
	}
	return nil
}

// heldOutTerms writes the standard deviation of each term of γ in the held-out rows, with its sign, to a list of zeros.
// It returns the mean of their sum.
func (f *fold) heldOutTerms(terms, gamma []dd.Num) float64 {
	var mean dd.Num
	for j, g := range gamma {
		if g.Hi != 0 {
			terms[j] = g.Mul(f.spread[j])
			mean = mean.AddMul(g, f.mean[j])
		}
	}
	return mean.Hi
}
