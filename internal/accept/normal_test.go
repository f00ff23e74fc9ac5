package accept

import (
	"reflect"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
)

func accumulate(d *lsq.Design, y []float64, opts ...lsq.Option) *lsq.NormalEquations {
	n := new(lsq.NormalEquations)
	expect.OK(n.AddDesign(d, y, opts...))
	return n
}

func TestSystem(t *testing.T) {
	x := list(-2, -1, 3, 1000, -1000)
	mtm, mty := accumulate(lineDesign(x).Power("x", x, 2), baseY, lsq.Weights(list(1, 1, 1, 2, 2))).System()
	expect.AllNear(t, "MᵀM", slices.Concat(mtm...), list(7, 0, 4e6+14, 0, 4e6+14, 18, 4e6+14, 18, 4e12+98), 0)
	expect.AllNear(t, "Mᵀy", mty, list(24, 2001, 18e6+25), 0)

	n := accumulate(lsq.NewDesign().Column("a", list(1000.1, 1000.1)).Column("b", list(-1, 1)), list(3, -4))
	expect.Contains(t, n.String(), "2000400.02 a + 0 b = -1000.1", "0 a + 2 b =      -7", "(a: a, b: b)")
}

func TestFailureLeavesTheAccumulator(t *testing.T) {
	n := accumulate(lineDesign(baseX), baseY)
	expect.OK(n.Add(list(1, 5), 6))
	before := expect.Must(n.Solve())
	long := make([]float64, 3000)
	expect.Error(t, n.Add(list(1), 1), lsq.ErrShape, "row 6")
	expect.Error(t, n.Add(list(1, nan), 1), lsq.ErrNotFinite, "column 1", "row 6")
	expect.Error(t, n.Add(list(1, 2), inf), lsq.ErrNotFinite, "y")
	expect.Error(t, n.AddDesign(lineDesign(long), replaced(long, 2999, nan)), lsq.ErrNotFinite, "row 2999")
	expect.Error(t, n.AddDesign(lsq.NewDesign().Intercept().Column("z", baseX), baseY), lsq.ErrShape, `"x"`)
	expect.Error(t, n.AddDesign(lineDesign(baseX), baseY, lsq.Sigmas(baseY)), lsq.ErrDomain, "Sigmas")
	expect.Error(t, n.AddDesign(lineDesign(baseX), baseY, lsq.DropDependent()), lsq.ErrDomain, "does not apply")
	expect.Error(t, expect.Err(n.Solve(lsq.Weights(baseY))), lsq.ErrDomain, "does not apply")
	expect.Error(t, n.Merge(nil), lsq.ErrShape)
	expect.Error(t, n.Merge(accumulate(lsq.NewDesign().Column("x", baseX).Intercept(), baseY)), lsq.ErrShape)
	expect.Error(t, n.Merge(accumulate(lsq.NewDesign().Column("x", baseX), baseY)), lsq.ErrShape)
	if !reflect.DeepEqual(expect.Must(n.Solve()), before) {
		t.Error("a call that failed changed the accumulator")
	}

	var empty lsq.NormalEquations
	expect.Error(t, empty.Add(list(1, 2, nan), 1), lsq.ErrNotFinite)
	expect.OK(empty.Add(list(1), 1)) // the failed row fixed no width
}

func TestMergingEmptySides(t *testing.T) {
	for _, unit := range list(1, 1e200) {
		var a, b lsq.NormalEquations
		base := accumulate(lineDesign(baseX), affine(baseY, unit, 0))
		want := expect.Must(base.Solve())
		expect.OK(a.Merge(&b))
		expect.OK(a.Merge(base))
		expect.OK(a.Merge(&b))
		if !reflect.DeepEqual(expect.Must(a.Solve()), want) {
			t.Error("an empty side changed the result")
		}
		expect.OK(a.Merge(&a))
		if twice := expect.Must(a.Solve()); twice.DF() != 8 || !slices.Equal(twice.Coef(), want.Coef()) || expect.Must(base.Solve()).DF() != 3 {
			t.Errorf("merged with itself: %v", twice)
		}
	}
}

func TestRowsAndDesignsMix(t *testing.T) {
	x := list(2000, 2001, 2003)
	n := accumulate(lineDesign(x).Power("x", x, 2), list(1, 2, 10))
	expect.OK(n.Add(list(1, 2004, 2004*2004), 17))
	r := expect.Must(n.Solve())
	expect.AllNear(t, "coefficient", r.Coef(), list(4e6+1, -4000, 1), 0)
	wantNames(t, r, "intercept", "x", "x^2")
}

func TestLevelsHoldAcrossBatches(t *testing.T) {
	design := func(labels ...string) *lsq.Design { return lsq.NewDesign().Intercept().Factor("g", labels) }
	n := accumulate(design("a", "b", "c").Levels("g", "a", "b", "c"), list(1, 2, 4))
	expect.OK(n.AddDesign(design("c"), list(6)))
	expect.Error(t, n.AddDesign(design("a", "d"), list(1, 2)), lsq.ErrDomain, `"d"`)
	expect.Error(t, n.Merge(accumulate(design("a", "b", "d"), list(1, 2, 3))), lsq.ErrDomain, "Levels")
	expect.OK(n.Merge(accumulate(design("b").Levels("g", "a", "b", "c"), list(4))))
	expect.AllNear(t, "coefficient", expect.Must(n.Solve()).Coef(), list(1, 2, 4), 0)
}

func TestOnlyEveryBatchMakesAColumnOfOnes(t *testing.T) {
	g := []string{"a", "b"}
	design := func(x ...float64) *lsq.Design { return lsq.NewDesign().Factor("g", g).Column("x", x) }
	n := accumulate(design(1, 1), list(3, 5))
	r := expect.Must(n.Solve())
	wantNames(t, r, "g=b", "x")
	expect.AllNear(t, "so far", expect.Must(r.Predict(design(1, 1))), list(3, 5), 0)
	expect.OK(n.AddDesign(design(2, 2), list(4, 6)))
	expect.OK(n.Merge(accumulate(design(3, 3), list(5, 7))))
	expect.AllNear(t, "in the end", expect.Must(n.Solve()).Coef(), list(2, 4, 1), 0)

	// Bare rows need not put each row in one level.
	expect.OK(n.Add(list(0, 0, 9), 9))
	expect.AllNear(t, "with a row in no level", expect.Must(n.Solve()).Coef(), list(2, 4, 1), 0)
}
