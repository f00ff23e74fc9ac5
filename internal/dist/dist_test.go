package dist

import (
	"encoding/csv"
	"math"
	"os"
	"strconv"
	"testing"
)

// near requires 13 correct digits.
func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-13*math.Abs(want)) {
		t.Errorf("%s = %.17g, want %.17g", what, got, want)
	}
}

// Each row of the reference file has the kind of area, two degrees of freedom, a point and its area.
func TestTailsAndQuantilesMatchTheReference(t *testing.T) {
	file, err := os.Open("testdata/reference.csv")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil || len(rows) < 200 {
		t.Fatalf("%d rows: %v", len(rows), err)
	}
	for _, row := range rows {
		var v [4]float64
		for i := range v {
			v[i], err = strconv.ParseFloat(row[i+1], 64)
			if err != nil {
				t.Fatal(err)
			}
		}
		df, df2, x, p := v[0], v[1], v[2], v[3]
		name := row[0] + "(" + row[1] + ") at " + row[3]
		switch row[0] {
		case "t":
			near(t, name+" tail", TwoSided(-x, df), p)
			near(t, name+" quantile", Beyond(p, df), x)
		case "above":
			near(t, name+" tail", ChiSquareTail(x, df), p)
			near(t, name+" quantile", ChiSquareAbove(p, df), x)
		case "below":
			near(t, name+" quantile", ChiSquareBelow(p, df), x)
		case "f":
			near(t, name+" tail", FTail(x, df, df2), p)
		}
	}
}

func TestClosedForms(t *testing.T) {
	for _, level := range []float64{1e-300, 1e-9, 0.3, 0.5, 0.95} {
		near(t, "Cauchy", Critical(level, 1), math.Tan(level*math.Pi/2))
		near(t, "t with 2", Critical(level, 2), level*math.Sqrt(2/(1-level*level)))
		near(t, "χ² with 2", ChiSquareBelow(level, 2), -2*math.Log1p(-level))
	}
	// For a huge df, χ² is df + z·√(2df) + ⅔(z² − 1), to far below an ulp.
	const z = 1.959963984540054
	for _, df := range []float64{2e15, 4e19, 1e25} {
		near(t, "upper χ²", ChiSquareAbove(0.025, df), df+z*math.Sqrt(2*df)+2*(z*z-1)/3)
		near(t, "lower χ²", ChiSquareBelow(0.025, df), df-z*math.Sqrt(2*df)+2*(z*z-1)/3)
	}
	near(t, "t with 9e15", Critical(0.95, 9e15), z)
}

func TestExtremeAndInvalidArguments(t *testing.T) {
	inf := math.Inf(1)
	invalid := []float64{
		TwoSided(1, 0),
		TwoSided(math.NaN(), 3),
		Critical(1, 3),
		Critical(0, 3),
		FTail(1, 0, 1),
	}
	for _, v := range invalid {
		if !math.IsNaN(v) {
			t.Errorf("got %v, want NaN", v)
		}
	}
	farOut := []float64{
		TwoSided(inf, 3),
		TwoSided(1e300, inf),
		TwoSided(1e308, 5),
		ChiSquareTail(1e308, 3),
		FTail(1e308, 9, 9),
	}
	for _, v := range farOut {
		if v != 0 {
			t.Errorf("got %v, want 0", v)
		}
	}
	nearZero := []float64{
		TwoSided(0, 3),
		TwoSided(5e-324, inf),
		TwoSided(1e-300, 4),
		ChiSquareTail(5e-324, 3),
		FTail(5e-324, 2, 9),
	}
	for _, v := range nearZero {
		if v != 1 {
			t.Errorf("got %v, want 1", v)
		}
	}
}

func TestQuickTailsAgreeWithTheExactOnes(t *testing.T) {
	taken := 0
	for df := 1.0; df <= quickDF+1; df++ {
		for x := 1e-3; x < 1e6; x *= 1.19 {
			if p, ok := quickTwoSided(x, df); ok {
				taken++
				near(t, "a quick tail", p, absT(df).upperTail(x))
			}
		}
	}
	if taken < 80*quickDF {
		t.Errorf("only %d were quick", taken)
	}
}
