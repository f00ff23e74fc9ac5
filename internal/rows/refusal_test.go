package rows_test

// These tests show that a linear fit refuses bad input, and says where it is.

import (
	"math"
	"strconv"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

func TestLinearFitsRefuseBadInput(t *testing.T) {
	d := fixture.LineDesign(fixture.X)
	ones := fixture.Affine(fixture.X, 0, 1)
	fit := func(d *lsq.Design, opts ...lsq.Option) error { return expect.Err(lsq.Fit(d, fixture.Y, opts...)) }
	var nilDesign *lsq.Design
	var nilMatrix *matrix
	for _, c := range []struct {
		err, want error
		words     string
	}{
		{fit(nil), lsq.ErrShape, "nil"},
		{fit(nilDesign.Intercept().Rows(nil).Levels("g")), lsq.ErrShape, "nil"},
		{fit(new(lsq.Design)), lsq.ErrShape, "no columns"},
		{fit(fixture.LineDesign(fixture.X[:4])), lsq.ErrShape, "y has 5 values for 4 rows"},
		{
			fit(fixture.LineDesign(fixture.X).Column("z", fixture.X[:4]).Power("w", fixture.X, -1)),
			lsq.ErrShape,
			`"z" has 4 rows`,
		},
		{fit(lsq.NewDesign().Rows([][]float64{{1, 2}, {3, 4}, {5}, {6, 7}, nil})), lsq.ErrShape, "row 2"},
		{fit(lsq.NewDesign().Rows([][]float64{{1, 2}}, "a")), lsq.ErrShape, "1 names"},
		{fit(lsq.NewDesign().Rows(nil)), lsq.ErrTooFewRows, "empty"},
		{fit(lsq.NewDesign().Matrix(nil)), lsq.ErrShape, "nil"},
		{fit(lsq.NewDesign().Matrix(nilMatrix)), lsq.ErrShape, "nil"},
		{fit(lsq.NewDesign().Func("f", fixture.X, nil)), lsq.ErrDomain, "nil"},
		{fit(lsq.NewDesign().Func("log", fixture.X, math.Log)), lsq.ErrNotFinite, `"log" is -Inf in row 0`},
		{fit(lsq.NewDesign().Power("x", fixture.X, -1)), lsq.ErrDomain, "-1"},
		{fit(fixture.LineDesign(fixture.X).Levels("x", "a")), lsq.ErrShape, "no such factor"},
		{fit(d, nil), lsq.ErrDomain, "nil"},
		{fit(d, lsq.Weights(nil)), lsq.ErrShape, "Weights has 0 values"},
		{fit(d, lsq.Weights(fixture.Replaced(ones, 4, -1))), lsq.ErrDomain, "row 4"},
		{fit(d, lsq.Sigmas(fixture.X)), lsq.ErrDomain, "row 0"},
		{fit(d, lsq.Counts([]int{1, -1, 1, 1, 1})), lsq.ErrDomain, "row 1"},
		{fit(d, lsq.Weights(ones), lsq.Sigmas(ones)), lsq.ErrDomain, "Weights and Sigmas conflict"},
		{fit(d, lsq.Weights(ones), lsq.Weights(ones)), lsq.ErrDomain, "twice"},
		{fit(d, lsq.ThroughOrigin()), lsq.ErrDomain, "does not apply"},
		{fit(d, lsq.Workers(0)), lsq.ErrDomain, "at least 1"},
		{expect.Err(lsq.FitLine(fixture.X, fixture.Y[:3])), lsq.ErrShape, "3 values"},
		{expect.Err(lsq.FitPolynomial(fixture.X, fixture.Y, -1)), lsq.ErrDomain, "degree"},
		{expect.Err(lsq.FitPolynomial(fixture.X, fixture.Y, math.MaxInt)), lsq.ErrTooLarge, "degree"},
		{expect.Err(lsq.FitPolynomial(fixture.X, fixture.Y, 0, lsq.ThroughOrigin())), lsq.ErrDomain, "nothing to fit"},
		{
			expect.Err(lsq.FitPolynomial(fixture.Replaced(fixture.X, 1, math.NaN()), fixture.Y, 0)),
			lsq.ErrNotFinite,
			"row 1",
		},
		{expect.Err(new(lsq.Result).Predict(d)), lsq.ErrShape, "empty"},
	} {
		expect.Error(t, c.err, c.want, c.words)
	}
	var zero lsq.Line
	got := []float64{zero.Slope(), zero.At(1), zero.R2(), zero.RSS(), zero.Sigma()}
	wantValues := []float64{math.NaN(), math.NaN(), math.NaN(), math.NaN(), math.NaN()}
	expect.AllNear(t, "the zero value", got, wantValues, 0)
}

func TestAValueThatIsNotFiniteIsReportedWithItsRow(t *testing.T) {
	ones := fixture.Affine(fixture.X, 0, 1)
	for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		_, err := lsq.FitLine(fixture.X, fixture.Replaced(fixture.Y, 2, bad))
		expect.Error(t, err, lsq.ErrNotFinite, "y is", "row 2")
		_, err = lsq.FitExponential(fixture.X, fixture.Replaced(fixture.Y, 2, bad))
		expect.Error(t, err, lsq.ErrNotFinite, "y is", "row 2")
		_, err = lsq.FitPolynomial(fixture.Replaced(fixture.X, 3, bad), fixture.Y, 2)
		expect.Error(t, err, lsq.ErrNotFinite, `"x"`, "row 3")
		_, err = lsq.FitLine(fixture.X, fixture.Y, lsq.Weights(fixture.Replaced(ones, 1, bad)))
		expect.Error(t, err, lsq.ErrNotFinite, "weight", "row 1")
		_, err = lsq.FitLine(fixture.X, fixture.Y, lsq.Sigmas(fixture.Replaced(ones, 1, bad)))
		expect.Error(t, err, lsq.ErrNotFinite, "sigma", "row 1")

		flat := expect.Must(lsq.FitLine(fixture.X, ones))
		expect.Error(t, expect.Err(flat.Predict(fixture.LineDesign([]float64{1, bad}))), lsq.ErrNotFinite, "row 1")
	}

	long := expect.Normal(expect.Rand(1), 600_000, 0, 1)
	_, err := lsq.FitLine(fixture.Replaced(long, 590_000, math.NaN()), fixture.Replaced(long, 280_001, math.Inf(1)))
	expect.Error(t, err, lsq.ErrNotFinite, "row 280001")
}

func TestLimitsComeBeforeAllocation(t *testing.T) {
	labels := expect.Fill(1_000_000, strconv.Itoa)
	y := make([]float64, 1_000_000)
	n := fixture.Allocated(func() {
		expect.Error(t, expect.Err(lsq.Fit(lsq.NewDesign().Factor("id", labels), y)), lsq.ErrTooLarge, `"id"`)
		expect.Error(t, expect.Err(lsq.Fit(lsq.NewDesign().Rows([][]float64{y}), y[:1])), lsq.ErrTooLarge)
		expect.Error(t, new(lsq.NormalEquations).Add(y, 1), lsq.ErrTooLarge)
	})
	if n > 2e6 {
		t.Errorf("allocated %d bytes", n)
	}
}
