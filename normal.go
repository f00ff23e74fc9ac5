package lsq

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/wire"
)

// NormalEquations sums MᵀM and Mᵀy, in about twice the precision of a float64,
// so that rows can be fitted without being kept. Its memory depends only on
// the number of columns. The zero value is empty and ready.
//
// The first rows fix the columns, with their names and factor levels. A call
// that returns an error changes nothing. Calls that add need the accumulator
// to themselves; the others only read it. To copy one, Merge it into an empty one.
type NormalEquations struct {
	tally
	pending rowBuffer
}

// Add adds one row of M, and its y. For a constant, put a 1 in every row.
func (n *NormalEquations) Add(row []float64, y float64) error { return n.AddWeighted(row, y, 1) }

// AddWeighted adds a row with a weight, in the sense of [Weights].
func (n *NormalEquations) AddWeighted(row []float64, y, w float64) error {
	if n == nil || !(w > 0 && w <= math.MaxFloat64) || !n.pending.add(row, y, w) {
		return n.addSlowly(row, y, w)
	}
	if n.pending.rows == gram.BlockRows {
		n.flush()
	}
	return nil
}

// addSlowly takes the first row, or one that is bad or has weight 0.
func (n *NormalEquations) addSlowly(row []float64, y, w float64) error {
	if n == nil {
		return errNilAccumulator
	}
	number := int(n.sums.Count) + n.pending.rows
	if keep, err := plainRows.opts.Keeps(number, w); !keep {
		return err
	}
	if err := checkRow(n.model, row, y, number); err != nil {
		return err
	}
	if n.knownScale {
		return errMixedScales
	}
	if n.model == nil {
		n.model = unnamedModel(len(row))
		n.sums.Reset(len(row) + 2)
	}
	n.pending = newRowBuffer(len(row), gram.BlockRows)
	n.pending.add(row, y, w)
	return nil
}

func (n *NormalEquations) flush() {
	n.addRows(&n.pending)
	n.pending.rows = 0
}

// Forget multiplies the weight of every row so far by a factor above 0 and at
// most 1. Call it before each row, or batch, to follow a model that drifts
// without keeping any rows. For a half-life h and an elapsed time d, the factor is 2^(−d/h).
//
// Each of those rows then counts as that part of an observation, in the degrees of freedom too.
func (n *NormalEquations) Forget(factor float64) error {
	switch {
	case n == nil:
		return errNilAccumulator
	case !(factor > 0 && factor <= 1):
		return fmt.Errorf("%w: the factor is %v, and must be above 0 and at most 1", ErrDomain, factor)
	case n.model != nil && factor < 1:
		n.flush()
		n.sums.Fade(factor)
		n.faded = true
	}
	return nil
}

var errNilAccumulator = fmt.Errorf("%w: the accumulator is nil", ErrShape)

// AddDesign adds a batch of rows. It takes the options that bear on rows:
// [Weights], [Sigmas], [Counts], [SkipMissing] and [Workers].
//
// Each batch must be built as the first was. A label that is not among the
// first batch's levels is an error: see [Design.Levels].
func (n *NormalEquations) AddDesign(d *Design, y []float64, opts ...Option) error {
	if n == nil {
		return errNilAccumulator
	}
	f := newFitter()
	defer f.release()
	if err := f.opts.Parse(opts, option.Reading, "AddDesign"); err != nil {
		return err
	}
	f.batch = true
	err := f.take(d, y)
	if err == nil && n.model == nil {
		err = f.layOutDesign(d)
	} else if err == nil {
		err = f.conform(n.model, d)
	}
	if err == nil {
		f.centrePolynomials()
		err = f.sum()
	}
	if err != nil {
		return err
	}
	return n.absorb(&tally{model: f.model, sums: f.total, knownScale: f.opts.Has(option.Sigmas)})
}

// Merge adds the rows that other has seen, and leaves other as it is.
// The two must have the same columns, in the same order.
func (n *NormalEquations) Merge(other *NormalEquations) error {
	if n == nil || other == nil {
		return errNilAccumulator
	}
	return n.absorb(other.snapshot())
}

// snapshot returns a copy that has the pending rows added.
func (n *NormalEquations) snapshot() *tally {
	t := new(tally)
	if n != nil && n.model != nil {
		t.set(&n.tally)
		t.addRows(&n.pending)
	}
	return t
}

// Solve returns the least-squares fit of the rows so far, by Cramer's rule up
// to 3×3 and by elimination beyond, or where the determinant is too small for
// the rule to be accurate. It takes [DropDependent], [Ridge] and [Bounds].
//
// Unlike [Fit], it cannot go back to the rows to refine its answer, so it
// loses digits once the condition number passes 5e5. [Result.Digits] says how
// many are left. An RSS below about 1e-27 of the variation in y is reported as 0.
func (n *NormalEquations) Solve(opts ...Option) (*Result, error) {
	t := n.snapshot()
	t.codeForOnes()
	r := newResult(t.width())
	if err := t.solve(opts, r, func(f *fitter) {
		t.keepPolynomials(f.model.polynomials)
		f.total.Set(&t.sums)
	}); err != nil {
		return nil, err
	}
	return r, nil
}

const shardMagic = "lsqN"

// MarshalBinary saves the accumulator without loss, in a form that has a
// version and a checksum, and is the same on every architecture.
func (n *NormalEquations) MarshalBinary() ([]byte, error) {
	if n == nil {
		return nil, errNilAccumulator
	}
	return wire.Encode(shardMagic, formatVersion, func(c *wire.Codec) { codeTally(c, n.snapshot()) }), nil
}

// UnmarshalBinary replaces the accumulator with a saved one. Data that is
// damaged, cut short or from a newer version is [ErrFormat].
func (n *NormalEquations) UnmarshalBinary(data []byte) error {
	if n == nil {
		return errNilAccumulator
	}
	var t tally
	if err := wire.Decode(data, shardMagic, formatVersion, func(c *wire.Codec) {
		codeTally(c, &t)
		c.Require(t.model == nil || t.model.form == designForm, "kind")
	}); err != nil {
		return err
	}
	*n = NormalEquations{tally: t}
	return nil
}

// System returns MᵀM and Mᵀy, each entry rounded to float64, or nil if there are no rows.
func (n *NormalEquations) System() (mtm [][]float64, mty []float64) {
	_, mtm, mty = n.system()
	return mtm, mty
}

func (n *NormalEquations) system() (m *model, mtm [][]float64, mty []float64) {
	t := n.snapshot()
	if t.model == nil {
		return nil, nil, nil
	}
	t.codeForOnes()
	m = t.model
	t.keepPolynomials(nil)
	s, y := &t.sums, len(t.sums.Axes)-1
	var shifted gram.Sums
	shifted.Set(s)
	for j := 1; j <= y; j++ {
		s.SetShift(j, 0)
	}
	entry := func(i, j int) float64 {
		v := s.At(i, j).Hi
		if (shifted.Axes[i].Shift != 0 || shifted.Axes[j].Shift != 0 || m.centres(i) || m.centres(j)) &&
			math.Abs(v) < 64*dd.U2*math.Sqrt(s.Square(i))*math.Sqrt(s.Square(j)) {
			return 0 // all that is left is the rounding of moving the origin
		}
		return dd.Ldexp(v, s.Axes[i].Exp+s.Axes[j].Exp+s.WeightExp) + 0
	}
	for i := 1; i < y; i++ {
		row := make([]float64, y-1)
		for j := range row {
			row[j] = entry(i, j+1)
		}
		mtm, mty = append(mtm, row), append(mty, entry(i, y))
	}
	return m, mtm, mty
}

// String returns the equations as one would write them down, with the unknowns a, b, c, ….
func (n *NormalEquations) String() string {
	m, mtm, mty := n.system()
	if mtm == nil {
		return "no equations"
	}
	unknown := func(j int) string {
		if len(mtm) > 26 {
			return "c" + strconv.Itoa(j)
		}
		return string(rune('a' + j))
	}
	number := func(v float64) string { return strconv.FormatFloat(v, 'g', 10, 64) }
	var rows [][]string
	var legend []string
	for i, equation := range mtm {
		cells := []string{number(equation[0]) + " " + unknown(0)}
		for j := 1; j < len(equation); j++ {
			cells = append(cells, strings.TrimSpace(signOf(equation[j])), number(math.Abs(equation[j]))+" "+unknown(j))
		}
		rows = append(rows, append(cells, "=", number(mty[i])))
		legend = append(legend, unknown(i)+": "+report.Name(m.name(i)))
	}
	text := report.Table(rows, 1)
	if unnamed(m.terms) {
		return strings.TrimSuffix(text, "\n")
	}
	return text + "(" + strings.Join(legend, ", ") + ")"
}
