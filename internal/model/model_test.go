package model_test

import (
	"slices"
	"testing"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/expect"
	. "github.com/lsq/lsq/internal/model"
)

func number(name string, power int) Term { return Term{Kind: Number, Name: name, Power: power} }

func factor(name string, levels ...string) Term {
	t := Term{Kind: Factor, Name: name}
	t.SetLevels(levels)
	return t
}

func product(a, b int) Term { return Term{Kind: Product, Of: [2]int{a, b}} }

func modelOf(terms ...Term) *Model {
	m := &Model{Terms: terms}
	expect.OK(m.Expand())
	return m
}

// The names and their order are those of R's model.matrix, in this library's spelling.
func TestColumns(t *testing.T) {
	g, h := factor("g", "a", "b", "c"), factor("h", "u", "v")
	for _, c := range []struct {
		model *Model
		names []string
	}{
		{modelOf(Term{}, number("x", 2), g, product(1, 2)), []string{"intercept", "x^2", "g=b", "g=c", "x^2:g=b", "x^2:g=c"}},
		{modelOf(g, h, product(0, 1)), []string{"g=a", "g=b", "g=c", "h=v", "g=b:h=v", "g=c:h=v"}},
		{Bare(2), []string{"x1", "x2"}},
		{Curve(PowerForm, 1, false), []string{"intercept", "ln x"}},
	} {
		if got := c.model.Names(); !slices.Equal(got, c.names) || c.model.Y() != len(c.names)+1 {
			t.Errorf("got %q, want %q", got, c.names)
		}
	}
}

func TestMatchGoesByName(t *testing.T) {
	m := modelOf(Term{}, number("a", 1), number("b", 1))
	if places := expect.Must(m.Match(Terms{number("b", 1), {}, number("a", 1)})); !slices.Equal(places, []int{1, 2, 0}) {
		t.Errorf("got the places %v", places)
	}
	expect.Error(t, expect.Err(m.Match(Terms{{}, number("a", 1), number("b", 2)})), check.ErrShape, `lacks the fit's "b"`)
	expect.Error(t, expect.Err(m.Match(append(m.Terms, number("c", 1)))), check.ErrShape, `has "c"`)
}

func TestJoinKeepsTheNames(t *testing.T) {
	named := modelOf(Term{}, number("a", 1))
	if expect.Must(Bare(2).Join(named)) != named || expect.Must(named.Join(Bare(2))) != named {
		t.Error("the names were lost")
	}
	expect.Error(t, expect.Err(modelOf(factor("g", "a", "b")).Join(modelOf(factor("g", "a", "c")))), check.ErrShape, "Levels")
}

func TestCentresAreShortNumbers(t *testing.T) {
	expect.AllNear(t, "centre", []float64{RoundCentre(2005.3, 32), RoundCentre(2005.3, 4), RoundCentre(1e20, 1)}, []float64{2005, 2005.25, 1e20}, 0)
}
