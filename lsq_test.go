package lsq

// These tests look inside the two algorithms and the quick line.
// Those of the public API sit beside their subjects, such as internal/solve, and in internal/accept.

import (
	"math"
	"math/big"
	"testing"
	"time"

	"github.com/lsq/lsq/internal/model"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/solve"
)

// A spy remembers how the last system was factored.
type spy struct {
	factoring
	matrix      []dd.Num
	sensitivity []float64
	cramerError float64
	byCramer    bool
}

func (s *spy) Factor(system *solve.System) (solve.Factors, error) {
	s.matrix = append([]dd.Num(nil), system.G...)
	factors, err := s.factoring.Factor(system)
	s.sensitivity, s.cramerError, s.byCramer = system.Sensitivity, system.CramerError, factors == &s.cramer
	return factors, err
}

func factored(columns ...[]float64) (*spy, error) {
	d, s := NewDesign(), new(spy)
	for _, x := range columns {
		d.Column("", x)
	}
	var n NormalEquations
	expect.OK(n.AddDesign(d, columns[0]))
	sums := expect.Must(n.sums().Snapshot())
	solver := solve.NewPool(func() solve.Factoring { return s }).Open()
	_, err := solver.Solve(expect.Must(sums.NormalEquations(model.Demands{})), sums, &solve.Settings{})
	return s, err
}

// related returns columns that differ from each other by about gap.
func related(seed, width int, gap float64) [][]float64 {
	rng := expect.Rand(seed)
	first := expect.Normal(rng, 20, 0, 1)
	return expect.Fill(width, func(int) []float64 {
		return expect.Fill(20, func(i int) float64 { return first[i] + gap*rng.NormFloat64() })
	})
}

func bigOf(v dd.Num) *big.Float { return exact.Add(exact.Of(v.Hi), exact.Of(v.Lo)) }

func TestTheChoiceOfAlgorithm(t *testing.T) {
	for name, c := range map[string]struct {
		columns [][]float64
		cramer  bool
	}{
		"1×1":                 {related(1, 1, 1), true},
		"2×2":                 {related(1, 2, 1e-3), true},
		"3×3":                 {related(1, 3, 0.1), true},
		"4×4":                 {related(1, 4, 1), false},
		"a small determinant": {related(1, 3, 1e-3), false},
	} {
		if s, err := factored(c.columns...); err != nil || s.byCramer != c.cramer || (s.cramerError > 0) != c.cramer {
			t.Errorf("%s: by Cramer's rule %v, with the error %v: %v", name, s.byCramer, s.cramerError, err)
		}
	}
	// The determinant is large here, but the columns differ only by the rounding of their values.
	far := expect.Fill(20, func(i int) float64 { return 0x1p52 + float64(i) })
	rounded := expect.Fill(20, func(i int) float64 { return far[i] + float64(i%2) })
	s, err := factored(far, rounded, expect.Fill(20, func(int) float64 { return 1 }))
	if expect.Error(t, err, ErrSingular, "combination"); s.byCramer {
		t.Error("Cramer's rule took dependent columns")
	}
}

func TestBothAlgorithmsBoundTheirErrors(t *testing.T) {
	worst := 0.0
	for seed := range expect.Cases(1500) {
		n := 2 + seed%3
		s := expect.Must(factored(related(seed, n, math.Pow(10, -float64(seed%5)/2))...))
		g := expect.Fill(n, func(i int) exact.Vector {
			return expect.Fill(n, func(j int) *big.Float { return bigOf(s.matrix[i*n+j]) })
		})
		inverse := exact.Invert(g)
		expect.AllNear(t, "sensitivity", s.sensitivity, expect.Fill(n, func(k int) float64 { return exact.Float(exact.Sqrt(inverse[k][k])) }), 1e-12)
		if s.byCramer { // det = cofactor(0, 0)/G⁻¹₀₀
			cofactor := g[1][1]
			if n == 3 {
				cofactor = exact.Sub(exact.Mul(g[1][1], g[2][2]), exact.Mul(g[1][2], g[1][2]))
			}
			det := exact.Quo(cofactor, inverse[0][0])
			worst = max(worst, math.Abs(exact.Float(exact.Quo(exact.Sub(bigOf(s.cramer.det), det), det)))/s.cramerError)
		}
	}
	if !(worst <= 1 && worst > 0.01) {
		t.Errorf("the worst determinant is off by %.2g of its bound", worst)
	}
}

func TestSmallFitsAllocateOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector empties pools at random")
	}
	columns := related(1, 5, 1)
	x, y := columns[0], expect.Fill(20, func(i int) float64 { return math.Exp(columns[1][i]) })
	d := NewDesign().Intercept().Column("a", x).Column("b", columns[2])
	weights, times := Weights(y), expect.Fill(20, func(i int) time.Time { return time.Unix(1.7e9+int64(i), 0) })
	window := expect.Must(NewWindow(100))
	var sums NormalEquations
	for i := range 200 {
		row := []float64{1, x[i%20]}
		expect.OK(window.Add(row, y[i%20]))
		expect.OK(sums.Add(row, y[i%20]))
	}
	for name, fit := range map[string]func(){
		"a line":          func() { expect.Must(FitLine(x, y)) },
		"a weighted line": func() { expect.Must(FitLine(x, y, weights)) },
		"a parabola":      func() { expect.Must(FitPolynomial(x, y, 2)) },
		"an exponential":  func() { expect.Must(FitExponential(x, y)) },
		"three columns":   func() { expect.Must(Fit(d, y)) },
		"a mean":          func() { expect.Must(NormalMLE(y)) },
		"a window":        func() { expect.Must(window.Solve()) },
		"a stream":        func() { expect.Must(sums.Solve()) },
	} {
		if n := testing.AllocsPerRun(100, fit); n > 1 {
			t.Errorf("%s takes %v allocations", name, n)
		}
	}
	if n := testing.AllocsPerRun(100, func() { expect.Must(FitTrend(times, y)).Slope(time.Hour) }); n > 2 {
		t.Errorf("a trend takes %v allocations, where it needs one more for its samples", n)
	}
}
