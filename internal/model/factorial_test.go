package model_test

// This test compares random designs of powers, products and factors, far from their origins, with math/big.

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

// A factorial is a random design in which each term comes with the terms that it contains, and its exact columns.
type factorial struct {
	numbers [][]float64
	labels  [][]string
	terms   [][4]int // the powers of two numbers, and whether each of two factors is multiplied
	table   bool     // the first number comes through Rows
	ones    int      // the constant is the Intercept (0), the caller's own (1), or implied by a factor (2)
}

// nameOf returns the name of a term of a factorial, such as "t^2:g".
func nameOf(term [4]int) string {
	var parts []string
	switch term[0] {
	case 1:
		parts = append(parts, "t")
	case 2:
		parts = append(parts, "t^2")
	}
	for k, name := range []string{"z", "g", "h"} {
		if term[k+1] == 1 {
			parts = append(parts, name)
		}
	}
	return strings.Join(parts, ":")
}

func (f *factorial) design(from, to int) *lsq.Design {
	d := lsq.NewDesign()
	t := f.numbers[0][from:to]
	if f.ones == 0 {
		d.Intercept()
	} else if f.ones == 1 {
		d.Column("one", fixture.Repeat(to-from, 1))
	}
	for _, term := range f.terms {
		switch name := nameOf(term); {
		case name == "t" && f.table:
			d.Rows(expect.Fill(len(t), func(i int) []float64 { return []float64{t[i]} }), "t")
		case name == "t" || name == "t^2":
			d.Power("t", t, term[0])
		case name == "z":
			d.Column(name, f.numbers[1][from:to])
		case name == "g" || name == "h":
			d.Factor(name, f.labels[term[3]][from:to]).Levels(name, []string{"a", "b", "c"}[:3-term[3]]...)
		default:
			cut := strings.LastIndex(name, ":")
			d.Interaction(name[:cut], name[cut+1:])
		}
	}
	return d
}

// column is the exact column of that name.
func (f *factorial) column(name string) exact.Vector {
	v := exact.Power(f.numbers[0], 0, 0)
	for _, part := range strings.Split(name, ":") {
		factor, level, isLevel := strings.Cut(part, "=")
		for i := range v {
			switch {
			case isLevel && f.labels[factor[0]-'g'][i] != level:
				v[i] = exact.Of(0)
			case part == "t":
				v[i] = exact.Mul(v[i], exact.Of(f.numbers[0][i]))
			case part == "t^2":
				v[i] = exact.Mul(v[i], exact.Power(f.numbers[0][i:i+1], 0, 2)[0])
			case part == "z":
				v[i] = exact.Mul(v[i], exact.Of(f.numbers[1][i]))
			}
		}
	}
	return v
}

// sequence puts each column after those that it contains, and otherwise keeps their order.
func sequence(names []string) (order []int) {
	contains := func(a, b string) bool {
		parts := strings.Split(strings.Replace(a, "t^2", "t:t^2", 1), ":")
		lacking := func(part string) bool { return !slices.Contains(parts, part) }
		return a != b && !slices.ContainsFunc(strings.Split(b, ":"), lacking)
	}
	for len(order) < len(names) {
		for j, name := range names {
			waits := func(other string) bool {
				return contains(name, other) && !slices.Contains(order, slices.Index(names, other))
			}
			if !slices.Contains(order, j) && !slices.ContainsFunc(names, waits) {
				order = append(order, j)
				break
			}
		}
	}
	return order
}

// solve drops each column that the earlier ones explain exactly, and fits the rest.
func (f *factorial) solve(names []string, y []float64) (dropped []int, want *exact.Fit) {
	var orthogonal []exact.Vector
	for _, j := range sequence(names) {
		left := f.column(names[j])
		for _, q := range orthogonal {
			share := exact.Quo(exact.Dot(left, q, nil), exact.Dot(q, q, nil))
			for i := range left {
				left[i] = exact.Sub(left[i], exact.Mul(share, q[i]))
			}
		}
		if exact.Float(exact.Dot(left, left, nil)) < 1e-200 {
			dropped = append(dropped, j)
		} else {
			orthogonal = append(orthogonal, left)
		}
	}
	slices.Sort(dropped)
	var kept []exact.Vector
	for j, name := range names {
		if !slices.Contains(dropped, j) {
			kept = append(kept, f.column(name))
		}
	}
	return dropped, exact.Solve(kept, exact.Column(y), nil)
}

// newFactorial draws a design of 90 rows. A degenerate one has few distinct numbers, or nested factors.
func newFactorial(rng *rand.Rand, degenerate bool) *factorial {
	f := &factorial{table: rng.IntN(3) == 0, ones: rng.IntN(3)}
	rows := 90
	for k := range 2 {
		origin := fixture.Pick(rng, 0, 2000, 1.7e9, 1.7e12)
		distinct := 1000
		if degenerate {
			distinct = fixture.Pick(rng, 2, 3, 1000)
		}
		f.numbers = append(f.numbers, expect.Fill(rows, func(int) float64 {
			return origin + 60*float64(rng.IntN(distinct))
		}))
		f.labels = append(f.labels, expect.Fill(rows, func(i int) string {
			return string(rune('a' + i/(1+3*k)%(3-k)))
		}))
	}
	if degenerate && rng.IntN(2) == 0 { // one factor nested in the other
		f.labels[1] = expect.Fill(rows, func(i int) string { return min(f.labels[0][i], "b") })
	}
	var tops [][4]int
	for range 2 {
		tops = append(tops, [4]int{rng.IntN(3), rng.IntN(5) / 2 % 2, rng.IntN(2), rng.IntN(3) / 2})
	}
	tops = append(tops, [4]int{1, 0, 0, 0}, [4]int{0, 0, f.ones / 2, 0})
	for k := 1; k < 24; k++ {
		term := [4]int{k % 3, k / 3 % 2, k / 6 % 2, k / 12}
		if slices.ContainsFunc(tops, func(top [4]int) bool {
			return term[0] <= top[0] && term[1] <= top[1] && term[2] <= top[2] && term[3] <= top[3]
		}) {
			f.terms = append(f.terms, term)
		}
	}
	rng.Shuffle(len(f.terms), func(i, j int) { f.terms[i], f.terms[j] = f.terms[j], f.terms[i] })
	parts := func(t [4]int) int { // a factor that implies the constant comes first, as the constant does
		if f.ones == 2 && t == [4]int{2: 1} {
			return 0
		}
		return min(t[0], 1) + t[1] + t[2] + t[3]
	}
	slices.SortStableFunc(f.terms, func(a, b [4]int) int { return parts(a) - parts(b) })
	return f
}

func TestOriginsChangeNothing(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(80) {
		rng := expect.Rand(5e6 + seed)
		f := newFactorial(rng, seed%2 == 0)
		y := expect.Normal(rng, 90, 0, 1)
		d := f.design(0, 90)
		var stream lsq.NormalEquations
		step := fixture.Pick(rng, 1, 7, 50)
		for from := 0; from < 90; from += step {
			to := min(from+step, 90)
			expect.OK(stream.Merge(fixture.Shipped(fixture.Accumulate(f.design(from, to), y[from:to]))))
		}
		fit, err := lsq.Fit(d, y, lsq.DropDependent())
		streamed, streamErr := stream.Solve(lsq.DropDependent())
		if err != nil || streamErr != nil {
			t.Errorf("seed %d: %v, and streamed %v", seed, err, streamErr)
			continue
		}
		dropped, want := f.solve(fit.Names(), y)
		for k, r := range []*lsq.Result{fit, fixture.Reloaded(streamed)} {
			name := fmt.Sprint("seed ", seed, []string{"", ", streamed"}[k])
			if !slices.Equal(r.Dropped(), dropped) {
				t.Errorf("%s: dropped %v of %q, want %v", name, r.Dropped(), r.Names(), dropped)
				continue
			}
			kept := 0
			for j, c := range r.Coef() {
				if slices.Contains(dropped, j) {
					expect.Near(t, name+": a dropped coefficient", c, 0, 0)
					continue
				}
				if !exact.WithinUlp(c, want.Coef[kept]) && want.Miss(kept, c) > 1e-18 {
					t.Errorf("%s: coefficient %d is %v, want %v", name, j, c, exact.Float(want.Coef[kept]))
				}
				kept++
			}
			expect.Near(t, name+": RSS", r.RSS(), exact.Float(want.RSS), 3e-16)
			expect.AllNear(t, name+": standard error", slices.DeleteFunc(r.StdErr(), math.IsNaN), want.StdErr(), 1e-14)

			residuals := expect.Must(r.Residuals(d, y))
			got := exact.Float(exact.Dot(exact.Column(residuals), exact.Column(residuals), nil))
			expect.Near(t, name+": residuals", got, r.RSS(), 1e-14)
		}
	}
}
