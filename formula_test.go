package lsq_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
)

// A sale is a row with something for each kind of term.
type sale struct {
	x, when, one, y  float64
	town, shop, user string // of 3, 12 and 20 levels
	features         []float64
}

func (s sale) X() float64          { return s.x }
func (s sale) When() float64       { return s.when }
func (s sale) One() float64        { return s.one }
func (s sale) Y() float64          { return s.y }
func (s sale) Town() string        { return s.town }
func (s sale) Shop() string        { return s.shop }
func (s sale) User() string        { return s.user }
func (s sale) Features() []float64 { return s.features }

// newSales returns the same made-up rows at each call.
func newSales() []sale {
	random := rand.New(rand.NewPCG(1, 2))
	sales := make([]sale, 400)
	for i := range sales {
		s := sale{
			x:        1 + 9*random.Float64(),
			when:     1.7e9 + 100*random.Float64(),
			one:      1,
			town:     fmt.Sprint("town ", i%20%3), // so that each user has one town
			shop:     fmt.Sprint("shop ", random.IntN(12)),
			user:     fmt.Sprint("user ", i%20),
			features: []float64{random.NormFloat64(), 50 + random.NormFloat64()},
		}
		s.y = 20 + s.x + s.features[0] + float64(i%20%3) + random.NormFloat64()
		sales[i] = s
	}
	return sales
}

func newFormula() *lsq.Formula[sale] { return lsq.NewFormula[sale]() }

func TestAFormulaBuildsTheDesignOfItsTerms(t *testing.T) {
	sales := newSales()
	x, when, y := lsq.Values(sales, sale.X), lsq.Values(sales, sale.When), lsq.Values(sales, sale.Y)
	var towns, shops, users []string
	var features [][]float64
	for _, s := range sales {
		towns = append(towns, s.town)
		shops = append(shops, s.shop)
		users = append(users, s.user)
		features = append(features, s.features)
	}
	levels, knots := []string{"town 2", "town 0", "town 1"}, []float64{1.7e9, 1.7e9 + 30, 1.7e9 + 100}
	design := lsq.NewDesign().Intercept().Column("x", x).Power("x", x, 2).Func("ln x", x, math.Log).
		Factor("town", towns).Levels("town", levels...).Factor("shop", shops).Reference("shop", "shop 5").
		Spline("when", when, 2).Knots("when", knots...).Harmonics("cycle", when, 7, 2).Interaction("x", "town").
		Rows(features, "a", "b").Absorb("user", users)
	formula := newFormula().Intercept().Column("x", sale.X).Power("x", sale.X, 2).Func("ln x", sale.X, math.Log).
		Factor("town", sale.Town).Levels("town", levels...).Factor("shop", sale.Shop).Reference("shop", "shop 5").
		Spline("when", sale.When, 2).Knots("when", knots...).Harmonics("cycle", sale.When, 7, 2).Interaction("x", "town").
		Rows(sale.Features, "a", "b").Absorb("user", sale.User)
	want := expect.Must(lsq.Fit(design, y, lsq.DropDependent()))
	clear(levels)
	clear(knots)
	got := expect.Must(lsq.Fit(formula.Design(sales), y, lsq.DropDependent()))
	if !slices.Equal(got.Names(), want.Names()) {
		t.Errorf("the names are %v, want %v", got.Names(), want.Names())
	}
	expect.AllNear(t, "the coefficients", got.Coef(), want.Coef(), 0)
	expect.AllNear(t, "no rows", expect.Must(got.Predict(formula.Design(nil))), nil, 0)
}

func TestAFormulaOfAConstantHasItsRows(t *testing.T) {
	if rows, _ := newFormula().Intercept().Design(newSales()[:7]).Dims(); rows != 7 {
		t.Errorf("%d rows, want 7", rows)
	}
}

func TestAFormulaCopiesARowsNumbers(t *testing.T) {
	var buffer [1]float64
	d := lsq.NewFormula[float64]().Rows(func(x float64) []float64 { return append(buffer[:0], x) }).Design([]float64{3, 4})
	expect.AllNear(t, "the column", []float64{d.At(0, 0), d.At(1, 0)}, []float64{3, 4}, 0)
}

func TestMistakesInAFormulaAreErrors(t *testing.T) {
	sales := newSales()
	fit := expect.Must(lsq.Fit(newFormula().Intercept().Design(sales), lsq.Values(sales, sale.Y)))
	for _, c := range []struct {
		formula *lsq.Formula[sale]
		want    error
		word    string
	}{
		{(*lsq.Formula[sale])(nil).Intercept().Column("x", nil).Clone(), lsq.ErrShape, "nil"},
		{new(lsq.Formula[sale]), lsq.ErrShape, "no columns"},
		{newFormula().Column("x", nil).Intercept(), lsq.ErrDomain, `"x" is nil`},
		{newFormula().Factor("g", nil), lsq.ErrDomain, `"g" is nil`},
		{newFormula().Rows(nil), lsq.ErrDomain, "Rows is nil"},
		{newFormula().Func("f", sale.X, nil), lsq.ErrDomain, `"f" is nil`},
		{newFormula().Power("x", sale.X, -1), lsq.ErrDomain, "degree"},
		{newFormula().Intercept().Interaction("a", "b"), lsq.ErrShape, "a:b"},
	} {
		expect.Error(t, c.formula.Err(), c.want, c.word)
		expect.Error(t, c.formula.Design(sales).Err(), c.want, c.word)
		expect.Error(t, expect.Err(c.formula.Predictor(fit)), c.want, c.word)
	}
	expect.Error(t, expect.Err(lsq.Fit(newFormula().Intercept().Design(sales), lsq.Values(sales, nil))), lsq.ErrShape)

	unnamed := newFormula().Rows(sale.Features).Interaction("x1", "x2")
	expect.OK(unnamed.Err())
	sales[9].features = nil
	expect.Error(t, unnamed.Design(sales).Err(), lsq.ErrShape, "row 9")
}
