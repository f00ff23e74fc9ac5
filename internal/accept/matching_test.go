package accept

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/plot"
)

func TestDefaultNamesAreNames(t *testing.T) {
	rows, y := [][]float64{{1, 0}, {0, 1}, {1, 1}}, list(2, 30, 32)
	swapped := func() *lsq.Design { return lsq.NewDesign().Column("x2", list(0, 1, 1)).Column("x1", list(1, 0, 1)) }
	expect.AllNear(t, "bare", expect.Must(expect.Must(lsq.Fit(lsq.NewDesign().Rows(rows), y)).Predict(swapped())), y, 0)
	expect.AllNear(t, "with a constant", expect.Must(expect.Must(lsq.Fit(lsq.NewDesign().Intercept().Rows(rows), y)).Predict(swapped().Intercept())), y, 0)
	n := accumulate(lsq.NewDesign().Rows(rows), y)
	expect.OK(n.AddDesign(swapped(), y))
	expect.AllNear(t, "streamed", expect.Must(n.Solve()).Coef(), list(2, 30), 0)
	expect.Error(t, n.Merge(accumulate(swapped(), y)), lsq.ErrShape, `"x2"`)
}

func TestAnEmptyLabelIsMissing(t *testing.T) {
	g, y := []string{"a", "a", "", "b", "b", "a", "b", "b"}, list(1, 0, 1, 1, 0, 1, 0, 1)
	design := func(x []float64) *lsq.Design { return lineDesign(x).Factor("g", g) }
	x := list(1, 2, 3, 4, 5, 6, 7, nan)
	for name, kind := range designFits {
		y := y
		if name != "logistic" {
			y = list(1, 3, 9, 4, 8, 2, 5, 9)
		}
		expect.Error(t, expect.Err(kind.fit(design(replaced(x, 7, 8)), y, lsq.DropDependent())), lsq.ErrNotFinite, "empty label in row 2", "SkipMissing")
		r := expect.Must(kind.fit(design(x), y, lsq.SkipMissing(), lsq.DropDependent()))
		if r.DF() != 3 || !slices.Equal(r.Names(), []string{"intercept", "x", "g=b"}) {
			t.Errorf("%s:\n%v", name, r)
		}
		for i, v := range expect.Must(kind.values(expect.Must(kind.load(expect.Must(json.Marshal(r)))), design(x))) {
			if math.IsNaN(v) != (i == 2 || i == 7) {
				t.Errorf("%s predicts %v in row %d", name, v, i)
			}
		}
	}
	listed := expect.Must(lsq.Fit(lsq.NewDesign().Factor("g", g).Levels("g", "a", "b", ""), y, lsq.SkipMissing()))
	expect.AllNear(t, "a listed empty label", listed.Coef(), list(2.0/3, 0.5, 1), 0)
	expect.Near(t, "At", design(x).At(2, 2), nan, 0)

	d := expect.Must(expect.Must(lsq.Fit(design(x), y, lsq.SkipMissing())).Diagnose(design(x), y))
	expect.OK(errors.Join(plot.Residuals(io.Discard, d.Fitted, d.Residuals), plot.QQ(io.Discard, d.Studentized)))

	curve := expect.Must(nonlinear.Fit(line, x, y, list(0, 0), lsq.SkipMissing()))
	lo, _, err := nonlinear.MeanIntervals(curve, x[6:], 0.9)
	if err != nil || math.IsNaN(lo[0]) || !math.IsNaN(lo[1]) {
		t.Errorf("the nonlinear intervals begin at %v: %v", lo, err)
	}
	exposure := glm.Exposure(x)
	rates := expect.Must(glm.FitPoisson(lsq.NewDesign().Intercept(), y, exposure, lsq.SkipMissing()))
	expect.AllNear(t, "rate", expect.Must(rates.Predict(lsq.NewDesign().Intercept(), exposure))[6:], list(1, nan), 1e-14)
}

func TestCompareNeedsTheSameData(t *testing.T) {
	x, constant := grid(5, 0, 1), lsq.NewDesign().Intercept()
	for name, other := range map[string][]float64{"a wider y": affine(baseY, 100, 1.7e9-297), "another level": affine(baseY, 1, 1.7e9+1e-3)} {
		y := affine(baseY, 1, 1.7e9)
		if _, err := expect.Must(lsq.Fit(lineDesign(x), y)).Compare(expect.Must(lsq.Fit(constant, other))); !errors.Is(err, lsq.ErrShape) {
			t.Errorf("%s: %v", name, err)
		}
		level := func(_ float64, b []float64) float64 { return b[0] }
		if _, err := expect.Must(nonlinear.Fit(line, x, y, list(1.7e9, 1))).Compare(expect.Must(nonlinear.Fit(level, x, other, list(1.7e9)))); !errors.Is(err, lsq.ErrShape) {
			t.Errorf("%s, nonlinear: %v", name, err)
		}
	}
	far := affine(baseY, 1, 1.7e9)
	expect.Must(expect.Must(lsq.Fit(lineDesign(x), far)).Compare(expect.Must(lsq.Fit(lsq.NewDesign().Column("x", x), far))))
	shuffled := expect.Must(lsq.Fit(lineDesign(x), list(5, 1, 3, 4, 2)))
	expect.Error(t, expect.Err(expect.Must(lsq.Fit(lineDesign(x).Column("z", list(1, 0, 0, 1, 1)), baseY)).Compare(shuffled)), lsq.ErrShape, "different")
	counted := expect.Must(glm.FitPoisson(constant, baseY, lsq.Counts([]int{1, 2, 3, 2, 1})))
	expect.Error(t, expect.Err(counted.Compare(expect.Must(glm.FitPoisson(lineDesign(x), baseY, lsq.Weights(list(1, 2, 3, 2, 1)))))), lsq.ErrShape, "different")
}

// A decoder has one buffer for all its rows, and no lock. A dense one keeps them in one array, as gonum does.
type decoder struct {
	matrix
	buffer []float64
	dense  bool
	calls  int
}

func (d *decoder) RawRowView(i int) []float64 {
	if d.calls++; d.dense {
		return d.buffer[2*i : 2*i+2]
	}
	return append(d.buffer[:0], d.matrix[i]...)
}

func TestRowViewsMayShareABuffer(t *testing.T) {
	rows := expect.Fill(200_000, func(i int) []float64 { return list(float64(i%101), float64(i%17)) })
	y := expect.Fill(len(rows), func(i int) float64 { return 2*rows[i][0] - rows[i][1] })
	for _, dense := range []bool{false, true} {
		m := &decoder{matrix: rows, buffer: slices.Concat(rows...), dense: dense}
		expect.AllNear(t, "coefficient", expect.Must(lsq.Fit(lsq.NewDesign().Matrix(m), y)).Coef(), list(2, -1), 0)
	}
}

func TestADesignFollowsItsData(t *testing.T) {
	g, m := []string{"a", "b", "a"}, &decoder{matrix: matrix{{1, 2}, {3, 4}, {5, 7}}}
	d := lsq.NewDesign().Factor("g", g).Matrix(m)
	_, before := d.Dims()
	g[2] = "c"
	if _, after := d.Dims(); before != 4 || after != 5 || d.At(2, 2) != 1 {
		t.Errorf("%d columns, and then %d", before, after)
	}
	m.matrix = m.matrix[:2]
	expect.Error(t, expect.Err(lsq.Fit(d, list(1, 2, 3))), lsq.ErrShape, "is now 2×2")
}

func TestACopiedStreamIsRightOrRefuses(t *testing.T) {
	var a lsq.NormalEquations
	var series lsq.TrendStream
	w := *expect.Must(lsq.NewWindow(9))
	add := func(i int) error {
		return errors.Join(a.Add(list(1, baseX[i]), baseY[i]), w.Add(list(1, baseX[i]), baseY[i]), series.Add(noon.Add(time.Duration(i)), baseY[i]))
	}
	for i := range baseX {
		expect.OK(add(i))
	}
	b, v, other := a, w, series
	expect.AllNear(t, "the copies", list(expect.Must(b.Solve()).Coef()[1], expect.Must(v.Solve()).Coef()[1], expect.Must(other.Solve()).Slope(1)), list(0.8, 0.8, 0.8), 0)
	expect.OK(add(0))
	for _, err := range []error{expect.Err(b.Solve()), b.Add(list(1, 1), 1), b.Forget(0.5), a.Merge(&b), expect.Err(json.Marshal(b)),
		expect.Err(v.Solve()), v.Add(list(1, 1), 1), expect.Err(other.Solve()), other.Add(noon, 1)} {
		expect.Error(t, err, lsq.ErrShape, "a copy")
	}
	moved := a
	expect.OK(moved.Add(list(1, 1), 1))
	expect.Near(t, "the DF of a value that has moved", float64(expect.Must(moved.Solve()).DF()), 5, 0)
}
