package rows_test

// These tests show how a Design reads the caller's data.

import (
	"math"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

// A matrix is an lsq.Matrix that has only the methods that it must.
type matrix [][]float64

func (m matrix) Dims() (r, c int) { return len(m), len(m[0]) }

func (m matrix) At(i, j int) float64 { return m[i][j] }

// A viewable is a matrix that also lends its rows.
type viewable struct{ matrix }

func (m viewable) RawRowView(i int) []float64 { return m.matrix[i] }

func TestEveryWayToGiveColumnsGivesOneFit(t *testing.T) {
	rows := expect.Fill(601, func(i int) []float64 { return []float64{float64(i), float64(i * i % 17)} })
	a := expect.Fill(601, func(i int) float64 { return rows[i][0] })
	b := expect.Fill(601, func(i int) float64 { return rows[i][1] })
	y := expect.Fill(601, func(i int) float64 { return 3 + 2*a[i] - b[i] })
	designs := []*lsq.Design{
		lsq.NewDesign().Intercept().Column("a", a).Func("b", a, func(v float64) float64 { return math.Mod(v*v, 17) }),
		lsq.NewDesign().Intercept().Rows(rows, "a", "b"),
		lsq.NewDesign().Intercept().Matrix(matrix(rows)),
		lsq.NewDesign().Intercept().Matrix(viewable{rows}, "a", "b"),
		lsq.NewDesign().Intercept().Matrix(lsq.NewDesign().Rows(rows)),
	}
	for _, d := range designs {
		r := expect.Must(lsq.Fit(d, y))
		expect.AllNear(t, "coefficient", r.Coef(), []float64{3, 2, -1}, 0)
		for _, other := range designs {
			expect.AllNear(t, "prediction", expect.Must(r.Predict(other)), y, 0)
		}
		if n, p := d.Dims(); n != 601 || p != 3 {
			t.Errorf("Dims = %d, %d", n, p)
		}
		got := []float64{d.At(5, 0), d.At(5, 1), d.At(5, 2), d.At(601, 0), d.At(0, -1)}
		expect.AllNear(t, "At", got, []float64{1, 5, 8, math.NaN(), math.NaN()}, 0)
		expect.Contains(t, d.String(), "intercept", "…", "(601 × 3)")
	}
	fixture.CheckNames(t, expect.Must(lsq.Fit(designs[2], y)), "intercept", "x1", "x2")

	r := expect.Must(lsq.Fit(designs[0], y))
	noFunc := lsq.NewDesign().Intercept().Column("a", a).Column("b", a)
	expect.Error(t, expect.Err(r.Predict(noFunc)), lsq.ErrShape, `"b" is a Func`)
	expect.Error(t, fixture.Accumulate(designs[0], y).Merge(fixture.Accumulate(noFunc, y)),
		lsq.ErrShape, `"b" is a Func`)

	got := expect.Must(r.Predict(lsq.NewDesign().Rows([][]float64{{1, 10}}, "b", "a").Intercept()))
	expect.AllNear(t, "in another order", got, []float64{22}, 0)
	_, err := r.Predict(lsq.NewDesign().Intercept().Column("a", a).Column("c", b))
	expect.Error(t, err, lsq.ErrShape, `"b"`)
	_, err = r.Predict(lsq.NewDesign().Intercept().Rows(rows, "a", "b").Column("c", b))
	expect.Error(t, err, lsq.ErrShape, `"c"`)
	expect.Error(t, expect.Err(r.Predict(lsq.NewDesign().Rows(rows))), lsq.ErrShape, "2 columns")
}

// A decoder is a matrix that has one buffer for all its rows, and no lock. A dense one keeps them in one array, as
// gonum does.
type decoder struct {
	matrix
	buffer []float64
	dense  bool
	calls  int // which the race detector watches
}

func (d *decoder) RawRowView(i int) []float64 {
	d.calls++
	if d.dense {
		return d.buffer[2*i : 2*i+2]
	}
	return append(d.buffer[:0], d.matrix[i]...)
}

func TestRowViewsMayShareABuffer(t *testing.T) {
	rows := expect.Fill(200_000, func(i int) []float64 { return []float64{float64(i % 101), float64(i % 17)} })
	y := expect.Fill(len(rows), func(i int) float64 { return 2*rows[i][0] - rows[i][1] })
	for _, dense := range []bool{false, true} {
		m := &decoder{matrix: rows, buffer: slices.Concat(rows...), dense: dense}
		expect.AllNear(t, "coefficient", expect.Must(lsq.Fit(lsq.NewDesign().Matrix(m), y)).Coef(), []float64{2, -1}, 0)
	}
}

func TestADesignFollowsItsData(t *testing.T) {
	g := []string{"a", "b", "a"}
	m := &decoder{matrix: matrix{{1, 2}, {3, 4}, {5, 7}}}
	d := lsq.NewDesign().Factor("g", g).Matrix(m)
	_, before := d.Dims()
	g[2] = "c"
	if _, after := d.Dims(); before != 4 || after != 5 || d.At(2, 2) != 1 {
		t.Errorf("%d columns, and then %d", before, after)
	}
	m.matrix = m.matrix[:2]
	expect.Error(t, expect.Err(lsq.Fit(d, []float64{1, 2, 3})), lsq.ErrShape, "is now 2×2")
}

func TestInputsAreNeitherChangedNorKept(t *testing.T) {
	x := slices.Clone(fixture.X)
	y := slices.Clone(fixture.Y)
	w := fixture.Affine(fixture.X, 0, 2)
	l := expect.Must(lsq.FitLine(x, y, lsq.Weights(w)))
	want := slices.Concat(fixture.X, fixture.Y, fixture.Affine(fixture.X, 0, 2))
	expect.AllNear(t, "input", slices.Concat(x, y, w), want, 0)
	clear(x)
	clear(y)
	clear(w)
	var readers sync.WaitGroup
	for range 4 {
		readers.Add(1)
		go func() {
			defer readers.Done()
			clear(l.Coef())
			clear(l.StdErr())
			got := []float64{l.Slope(), l.StdErr()[1]}
			expect.AllNear(t, "after overwriting", got, []float64{0.8, fixture.SlopeStdErr}, 0)
		}()
	}
	readers.Wait()
}

func TestTallDataNeedsNoMemory(t *testing.T) {
	rng := expect.Rand(2)
	x := expect.Normal(rng, 200_000, 5, 1)
	y := expect.Normal(rng, 200_000, 100, 1)
	labels := expect.Fill(len(x), func(i int) string { return strconv.Itoa(i % 3) })
	n := fixture.Allocated(func() {
		d := fixture.LineDesign(x).Power("x", x, 2).Func("sin", x, math.Sin).Factor("g", labels)
		expect.Must(lsq.Fit(d, y, lsq.Weights(y), lsq.SkipMissing())).StdErr()
	})
	if n > 800_000 {
		t.Errorf("allocated %d bytes", n)
	}
}

// panicAt returns v, but panics if v is at.
func panicAt(v, at float64) float64 {
	if v == at {
		panic("the caller's own")
	}
	return v
}

func TestPanicReachesTheCaller(t *testing.T) {
	x := expect.Fill(700_000, func(i int) float64 { return float64(i) })
	for _, at := range []float64{5, 100_000, 650_000} {
		func() {
			defer func() {
				if p := recover(); p != "the caller's own" {
					t.Errorf("recovered %v", p)
				}
				expect.Contains(t, string(debug.Stack()), "rows_test.panicAt")
			}()
			lsq.Fit(lsq.NewDesign().Func("f", x, func(v float64) float64 { return panicAt(v, at) }), x, lsq.Workers(4))
		}()
	}
}
