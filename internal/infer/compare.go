package infer

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/solve"
)

// Compare tests the larger of two nested least-squares fits against the smaller. Either may be the receiver.
func (f *Fit) Compare(o *Fit) (Test, error) {
	if !f.testable() || !o.testable() {
		return NoTest, fmt.Errorf("%w: the test does not hold for a fit with a penalty or an active bound, "+
			"or with no RSS to go by", check.ErrDomain)
	}
	if f.HasSandwich() || o.HasSandwich() {
		return NoTest, ErrSandwich
	}
	sameData := f != None && o != None && sameResponse(&f.solution, &o.solution)
	return Compare(f.Score(), o.Score(), sameData)
}

// ErrSandwich refuses to compare fits that have a sandwich covariance, which the comparison would ignore.
var ErrSandwich = fmt.Errorf("%w: that test takes the rows to be independent and equally precise; use TestTerm",
	check.ErrDomain)

// sameResponse reports whether two solutions appear to have the same y and weights. A fit keeps no rows, so
// it compares the sums: the weights, and the mean and variance of y. It also compares the covariance of y
// with each named column that the fits share, which tells y from the same values in another order.
func sameResponse(a, b *solve.Solution) bool {
	pair := sumsPair{&a.Whole().Sums, &b.Whole().Sums}
	if !pair.sameWeights() || !pair.sameColumn(a.Y(), b.Y()) {
		return false
	}
	names := b.Model.Names()
	for j := 1; j < a.Y(); j++ {
		k := slices.Index(names, a.Model.Name(j)) + 1
		shared := k != model.NoColumn && a.Model.TermOf(j).Name != "" && pair.sameColumn(j, k)
		if shared && !pair.sameCovariance(j, a.Y(), k, b.Y()) {
			return false
		}
	}
	return true
}

// Two sets of sums of the same data agree within these relative tolerances, which are empirical.
const (
	momentTolerance    = 1e-12
	logWeightTolerance = 1e-9 // Σ ln w is held in only a float64
)

// A sumsPair compares the moments of two sets of sums, which may have different shifts and scales. It works
// in the units of p.
type sumsPair struct{ p, q *gram.Sums }

// sameWeights reports whether the two sums have the same Σ w and Σ ln w.
func (s sumsPair) sameWeights() bool {
	p, q := s.p, s.q
	total := q.At(gram.Ones, gram.Ones).Ldexp(q.WeightExp - p.WeightExp)
	return within(p.At(gram.Ones, gram.Ones), total, momentTolerance*p.Weight()) &&
		math.Abs(p.LogWeight-q.LogWeight) <= logWeightTolerance*(p.Count+math.Abs(p.LogWeight))
}

// sameColumn reports whether column j of p has the mean and the variance of column k of q.
func (s sumsPair) sameColumn(j, k int) bool {
	p, q := s.p, s.q
	meanP := columnMean(p, j).Plus(p.Axes[j].Shift)
	meanQ := columnMean(q, k).Plus(q.Axes[k].Shift).Ldexp(q.Axes[k].Exp - p.Axes[j].Exp)
	return s.sameCovariance(j, j, k, k) && within(meanP, meanQ, momentTolerance*columnSD(p, j)+s.rounding(j, k))
}

// sameCovariance reports whether columns i and j of p have the covariance of columns k and l of q.
func (s sumsPair) sameCovariance(i, j, k, l int) bool {
	p, q := s.p, s.q
	exp := q.Axes[k].Exp + q.Axes[l].Exp - p.Axes[i].Exp - p.Axes[j].Exp
	limit := momentTolerance*columnSD(p, i)*columnSD(p, j) + 4*s.rounding(i, k)*s.rounding(j, l)
	return within(columnCovariance(p, i, j), columnCovariance(q, k, l).Ldexp(exp), limit)
}

// rounding returns the rounding error of column j of p plus that of column k of q, as a standard deviation.
func (s sumsPair) rounding(j, k int) float64 {
	p, q := s.p, s.q
	return p.Error(j)/math.Sqrt(p.Weight()) + dd.Ldexp(q.Error(k)/math.Sqrt(q.Weight()), q.Axes[k].Exp-p.Axes[j].Exp)
}

func within(a, b dd.Num, limit float64) bool { return math.Abs(a.Sub(b).Hi) <= limit }

func columnMean(s *gram.Sums, j int) dd.Num {
	return s.At(j, gram.Ones).Div(s.At(gram.Ones, gram.Ones))
}

func columnCovariance(s *gram.Sums, i, j int) dd.Num {
	return s.At(i, j).Div(s.At(gram.Ones, gram.Ones)).Sub(columnMean(s, i).Mul(columnMean(s, j)))
}

func columnSD(s *gram.Sums, j int) float64 { return math.Sqrt(math.Abs(columnCovariance(s, j, j).Hi)) }
