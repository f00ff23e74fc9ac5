package lsq

import (
	"math"
	"strconv"
	"strings"

	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/solve"
	"github.com/lsq/lsq/internal/tally"
)

// NormalEquations sums MᵀM and Mᵀy, in about twice the precision of a float64,
// so that rows can be fitted without being kept. Its memory depends only on
// the number of columns. The zero value is empty and ready.
//
// The first rows fix the terms. A factor gains levels as they come. A call
// that returns an error changes nothing. Calls that add need the accumulator
// to themselves; the others only read it. To copy one, Merge it into an empty one:
// a plain copy gives an error once the original has changed.
type NormalEquations tally.Tally

func (n *NormalEquations) sums() *tally.Tally { return (*tally.Tally)(n) }

// Add adds one row of M, and its y. For a constant, put a 1 in every row.
func (n *NormalEquations) Add(row []float64, y float64) error { return n.sums().Add(row, y, 1) }

// AddWeighted adds a row with a weight, in the sense of [Weights].
func (n *NormalEquations) AddWeighted(row []float64, y, w float64) error {
	return n.sums().Add(row, y, w)
}

// AddDesign adds a batch of rows. It takes the options that bear on rows:
// [Weights], [Sigmas], [Counts], [SkipMissing] and [Workers].
//
// Each batch must be built as the first was, and may have other labels.
func (n *NormalEquations) AddDesign(d *Design, y []float64, opts ...Option) error {
	var options option.Set
	if err := options.Parse(opts, option.Reading, "AddDesign"); err != nil {
		return err
	}
	return n.sums().AddDesign(d.data(), y, &options.Rows, options.Limits)
}

// Merge adds the rows that other has seen, and leaves other as it is.
// The two must have the same terms, in the same order. The levels of a factor may differ.
func (n *NormalEquations) Merge(other *NormalEquations) error { return n.sums().Merge(other.sums()) }

// Forget multiplies the weight of every row so far by a factor above 0 and at most 1. Call it before each
// row, or batch, to follow a model that drifts without keeping any rows. For a half-life h and an elapsed
// time d, the factor is 2^(−d/h).
//
// A faded row counts as a fraction of an observation, in the degrees of freedom too. The standard errors
// assume that the rows are equally precise, whatever their age.
func (n *NormalEquations) Forget(factor float64) error { return n.sums().Forget(factor) }

// Solve returns the least-squares fit of the rows so far. It uses Cramer's rule up to 3×3, and Gaussian
// elimination for a larger system or a determinant that is too small for the rule to be accurate. It takes
// the options [DropDependent], [Ridge], [Bounds] and [Workers].
//
// Unlike [Fit], Solve cannot go back to the rows to refine its answer, so it loses digits once the condition
// number passes 5e5. [Result.Digits] says how many are left. If none would be, Solve returns [ErrSingular].
// If the sums cannot tell the residual sum of squares from 0, as happens below about 1e-27 of the variation
// in y, the standard errors and tests are NaN.
//
// A spline with no [Design.Knots] takes its knots from the first batch. If over a tenth of the rows lie
// outside those knots, the fit would be poor, and Solve returns [ErrDomain].
func (n *NormalEquations) Solve(opts ...Option) (*Result, error) {
	var options option.Set
	if err := options.Parse(opts, option.Solving|option.Workers, "Solve"); err != nil {
		return nil, err
	}
	sums, err := n.sums().Snapshot()
	if err != nil {
		return nil, err
	}
	defer sums.Close()
	if err := sums.CheckKnots(); err != nil {
		return nil, err
	}
	// Rows that have faded count for less than their precision would say, which calls for a sandwich.
	return newResult(leastSquares(sums, &options.Solving, func(solution *solve.Solution) *infer.Fit {
		return infer.New(solution, infer.Reweighted(solution, sums.Squared()))
	}))
}

// System returns MᵀM and Mᵀy, each entry rounded to float64, or nil if there are no rows.
func (n *NormalEquations) System() (mtm [][]float64, mty []float64) {
	_, mtm, mty = n.system()
	return mtm, mty
}

// system returns the model of the rows so far, with MᵀM and Mᵀy, or nils if there are no rows.
func (n *NormalEquations) system() (m *model.Model, mtm [][]float64, mty []float64) {
	sums, err := n.sums().Snapshot()
	if err != nil {
		return nil, nil, nil
	}
	defer sums.Close()
	equations, err := sums.NormalEquations(model.Demands{})
	if err != nil {
		return nil, nil, nil
	}
	mtm, mty = equations.CallerSystem()
	return equations.Model, mtm, mty
}

// String returns the equations as one would write them down, with the unknowns a, b, c, ….
func (n NormalEquations) String() string {
	m, mtm, mty := n.system()
	if mtm == nil {
		return "no equations"
	}
	unknown := func(k int) string {
		const letters = 26
		if len(mtm) > letters {
			return "c" + strconv.Itoa(k)
		}
		return string(rune('a' + k))
	}
	number := func(v float64) string { return strconv.FormatFloat(v, 'g', 10, 64) }
	var lines [][]string
	var legend []string
	for i, name := range m.Names() {
		cells := []string{number(mtm[i][0]) + " " + unknown(0)}
		for k := 1; k < len(mtm); k++ {
			sign := strings.TrimSpace(report.Sign(mtm[i][k]))
			cells = append(cells, sign, number(math.Abs(mtm[i][k]))+" "+unknown(k))
		}
		lines = append(lines, append(cells, "=", number(mty[i])))
		legend = append(legend, unknown(i)+": "+report.Name(name))
	}
	text := report.Table(lines, 1)
	if m.Terms.Unnamed() {
		return strings.TrimSuffix(text, "\n")
	}
	return text + "(" + strings.Join(legend, ", ") + ")"
}
