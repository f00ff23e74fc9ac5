package infer

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// A sandwich is blind along a combination of columns whose scores cancel: that of a level which lies in one
// cluster, has one row, or has only equal y. It takes the noise there to be 0, and so whatever rests on that has no error.

// hideDegenerate makes NaN of each standard error in u that the sandwich does not know: where its scores cancel,
// so that it is next to nothing beside the classical one, and where the coefficient rests on such a combination.
func (f *Fit) hideDegenerate(u *uncertainty, watch check.Watch) error {
	const cancelled = 1e-22 // of the classical variance: the scores are rounded to float64
	x, classical := &f.solution, new(inverse)
	if err := classical.find(x, nil, watch); err != nil {
		return err
	}
	for j := 1; j < x.Y(); j++ {
		if u.Diagonal(j) < cancelled*classical.Diagonal(j)*x.RSS.Hi/x.Sums.Count {
			u.stdErr[j-1] = math.NaN()
		}
	}
	u.blind = f.findBlind()
	if u.blind != nil {
		u.hideBlind(f, classical)
	}
	return nil
}

// findBlind returns one mix of all such combinations, each of about unit length, or nil if there are none.
// It tries each working column, with and without its shift, and what the columns of each term leave of the constant.
func (f *Fit) findBlind() (mix []dd.Num) {
	x := &f.solution
	sums, found := &x.Sums, 0.0
	try := func(columns []int, d ...dd.Num) {
		var seen, square, sum dd.Num
		for k, j := range columns {
			sum = sum.AddMul(d[k], sums.At(j, gram.Ones))
			for l, i := range columns {
				seen, square = seen.AddMul(d[k].Mul(d[l]), f.covariance.meat[gram.Triangle(max(i, j))+min(i, j)]), square.AddMul(d[k].Mul(d[l]), sums.At(i, j))
			}
		}
		varying := square // without the mean, which at a far origin would hide the rest
		if len(columns) > 1 && columns[0] == gram.Ones {
			varying = square.Sub(sum.Mul(sum).Div(sums.At(gram.Ones, gram.Ones)))
		}
		if !(math.Abs(seen.Hi) < 1e-20*varying.Hi*x.RSS.Hi/sums.Count) {
			return
		}
		if mix == nil {
			mix = make([]dd.Num, x.Y())
		}
		found++
		share := (2 + math.Sin(found)) / math.Sqrt(square.Hi) // such that no two cancel
		for k, j := range columns {
			mix[j] = mix[j].AddMul(d[k], dd.Of(share))
		}
	}
	// rest tries the constant less the sum of some of the model's columns, or the sum alone if there is no constant.
	rest := func(constant float64, columns ...int) {
		d := []dd.Num{dd.Of(constant)}
		for _, j := range columns {
			d[0], d = d[0].Plus(-dd.Ldexp(sums.Axes[j].Shift, sums.Axes[j].Exp)), append(d, dd.Of(-dd.Ldexp(1, sums.Axes[j].Exp)))
		}
		if x.HasConstant() {
			try(append([]int{gram.Ones}, columns...), d...)
		} else {
			try(columns, d[1:]...)
		}
	}
	byTerm := make([][]int, len(x.Model.Terms))
	for _, j := range x.Unknowns() {
		if try([]int{j}, dd.Of(1)); j != gram.Ones {
			rest(0, j)
			byTerm[x.Model.Columns[j].Term] = append(byTerm[x.Model.Columns[j].Term], j)
		}
	}
	for _, columns := range byTerm {
		if columns != nil {
			rest(1, columns...)
		}
	}
	return mix
}

// hideBlind makes NaN of the errors of the coefficients that the mix moves.
func (u *uncertainty) hideBlind(f *Fit, plain *inverse) {
	moved := slices.Clone(u.blind)
	(&gram.Vector{Values: moved}).Scale(-model.Headroom)
	f.solution.ToCaller(moved)
	for j := 1; j < len(moved); j++ {
		if math.Abs(moved[j].Hi) > 1e-9*math.Sqrt(plain.Diagonal(j)) {
			u.stdErr[j-1] = math.NaN()
		}
	}
}

// restsOnBlind reports whether the mix moves the fitted value at the working row z.
func (u *uncertainty) restsOnBlind(z *gram.Vector) bool {
	if u.blind == nil {
		return false
	}
	terms := 0.0
	for j := 0; z.Support == nil && j < len(z.Values); j++ {
		terms += math.Abs(z.Values[j].Hi * u.blind[j].Hi)
	}
	for _, j := range z.Support {
		terms += math.Abs(z.Values[j].Hi * u.blind[j].Hi)
	}
	return math.Abs(z.Dot(u.blind).Hi) > 1e-12*terms
}
