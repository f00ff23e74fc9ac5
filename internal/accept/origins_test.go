package accept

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
)

// A factorial is a random design in which each term comes with the terms that it contains, and its exact columns.
type factorial struct {
	numbers [][]float64
	labels  [][]string
	terms   [][4]int // the powers of two numbers, and whether each of two factors is multiplied
	table   bool     // the first number comes through Rows
	ones    int      // the constant is the Intercept, the caller's own, or implied by a factor
}

func newFactorial(rng *rand.Rand, degenerate bool) *factorial {
	f, rows := &factorial{table: rng.IntN(3) == 0, ones: rng.IntN(3)}, 90
	for k := range 2 {
		origin, distinct := pick(rng, 0, 2000, 1.7e9, 1.7e12), 1000
		if degenerate {
			distinct = pick(rng, 2, 3, 1000)
		}
		f.numbers = append(f.numbers, expect.Fill(rows, func(int) float64 { return origin + 60*float64(rng.IntN(distinct)) }))
		f.labels = append(f.labels, expect.Fill(rows, func(i int) string { return string(rune('a' + i/(1+3*k)%(3-k))) }))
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

func nameOf(term [4]int) string {
	return strings.Join(slices.DeleteFunc([]string{[]string{"", "t", "t^2"}[term[0]], "z"[:term[1]], "g"[:term[2]], "h"[:term[3]]}, func(s string) bool { return s == "" }), ":")
}

func (f *factorial) design(from, to int) *lsq.Design {
	d, t := lsq.NewDesign(), f.numbers[0][from:to]
	if f.ones == 0 {
		d.Intercept()
	} else if f.ones == 1 {
		d.Column("one", slices.Repeat(list(1), to-from))
	}
	for _, term := range f.terms {
		switch name := nameOf(term); {
		case name == "t" && f.table:
			d.Rows(expect.Fill(len(t), func(i int) []float64 { return list(t[i]) }), "t")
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
		for i := range v {
			switch factor, level, isLevel := strings.Cut(part, "="); {
			case isLevel && f.labels[factor[0]-'g'][i] != level:
				v[i] = exact.Of(0)
			case part == "t" || part == "t^2" || part == "z":
				v[i] = exact.Mul(v[i], exact.Power(f.numbers[strings.Count(part, "z")][i:i+1], 0, 1+strings.Count(part, "^"))[0])
			}
		}
	}
	return v
}

// sequence puts each column after those that it contains, and otherwise keeps their order.
func sequence(names []string) (order []int) {
	contains := func(a, b string) bool {
		parts := strings.Split(strings.Replace(a, "t^2", "t:t^2", 1), ":")
		return a != b && !slices.ContainsFunc(strings.Split(b, ":"), func(part string) bool { return !slices.Contains(parts, part) })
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

func TestOriginsChangeNothing(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(80) {
		rng := expect.Rand(5e6 + seed)
		f, y := newFactorial(rng, seed%2 == 0), expect.Normal(rng, 90, 0, 1)
		d := f.design(0, 90)
		var stream lsq.NormalEquations
		for from, step := 0, pick(rng, 1, 7, 50); from < 90; from += step {
			expect.OK(stream.Merge(shipped(accumulate(f.design(from, min(from+step, 90)), y[from:min(from+step, 90)]))))
		}
		fit, err := lsq.Fit(d, y, lsq.DropDependent())
		streamed, streamErr := stream.Solve(lsq.DropDependent())
		if err != nil || streamErr != nil {
			t.Errorf("seed %d: %v, and streamed %v", seed, err, streamErr)
			continue
		}
		dropped, want := f.solve(fit.Names(), y)
		for k, r := range []*lsq.Result{fit, reloaded(streamed)} {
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
			expect.Near(t, name+": residuals", exact.Float(exact.Dot(exact.Column(residuals), exact.Column(residuals), nil)), r.RSS(), 1e-14)
		}
	}
}

func TestProductsOfTimestamps(t *testing.T) {
	z := expect.Fill(60, func(i int) float64 { return math.Sin(float64(i)) })
	design := func(origin float64) *lsq.Design {
		t := grid(60, origin, 60)
		return lsq.NewDesign().Intercept().Column("t", t).Power("t", t, 2).Column("z", z).Interaction("t", "z").Interaction("t^2", "z")
	}
	y := expect.Fill(60, func(i int) float64 { return z[i] * float64((i-30)*(i-30)) / 100 })
	r := expect.Must(lsq.Fit(design(1.7e9), y))
	expect.AllNear(t, "R² and t²:z", list(r.R2(), r.Coef()[5]), list(1, 1.0/360000), 1e-15)

	counts := expect.Fill(60, func(i int) float64 { return float64(1 + i*i%7) })
	for name, kind := range designFits {
		y := counts
		if name == "logistic" {
			y = expect.Fill(60, func(i int) float64 { return math.Floor(counts[i] / 3) })
		}
		near, far := expect.Must(kind.fit(design(0), y, lsq.DropDependent())), expect.Must(kind.fit(design(1.7e12), y, lsq.DropDependent()))
		expect.AllNear(t, name, list(far.Coef()[5], far.StdErr()[5]), list(near.Coef()[5], near.StdErr()[5]), 1e-9)
	}

	// Bare rows still stand for the columns of a product.
	r = expect.Must(lsq.Fit(lineDesign(list(10, 11, 10, 11)).Column("z", list(5, 5, 7, 7)).Interaction("x", "z"), list(51, 56, 71, 78)))
	expect.AllNear(t, "bare rows", expect.Must(r.Predict(lsq.NewDesign().Rows([][]float64{{1, 2, 3, 6}, {2, 0, 0, 10}}))), list(7, 12), 0)
}

func TestNestedFactorsOverTimestamps(t *testing.T) {
	town, region := strings.Split("aaaabbbbcccc", ""), strings.Split("NNNNSSSSSSSS", "")
	x := expect.Fill(12, func(i int) float64 { return 1.7e9 + 600*float64(i%4) })
	d := lsq.NewDesign().Intercept().Factor("region", region).Factor("town", town).Column("t", x).Power("t", x, 2).Interaction("t", "town").Interaction("t^2", "town")
	r := expect.Must(lsq.Fit(d, list(0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 4, 9), lsq.DropDependent()))
	square := 1.7e9 * 1.7e9 / 360000
	expect.AllNear(t, "coefficient", append(r.Coef(), r.RSS()), list(0, square, -square, 0, 0, 0, 0, -3.4e9/360000, 0, 1.0/360000, 0), 3e-16)
	expect.Contains(t, r.String()+"\n", "earlier columns: town=c\n")
}

func TestAFarOriginDropsNothing(t *testing.T) {
	y, z := expect.Normal(expect.Rand(1), 30, 0, 1), expect.Normal(expect.Rand(2), 30, 0, 1)
	for _, x := range [][]float64{grid(30, 1.7e9, 1), grid(30, 1.7e18, 1024)} {
		other := expect.Fill(30, func(i int) float64 { return x[i*7%30] })
		for name, d := range map[string]*lsq.Design{
			"a missing power":   lineDesign(x).Power("x", x, 2).Power("x", x, 4),
			"no constant":       lsq.NewDesign().Column("x", x).Power("x", x, 2).Power("x", x, 3),
			"a missing product": lineDesign(x).Power("x", x, 2).Column("z", z).Interaction("x^2", "z"),
			"two times":         lsq.NewDesign().Column("x", x).Column("other", other),
		} {
			for _, option := range []lsq.Option{lsq.DropDependent(), lsq.Ridge(1)} {
				if r, err := lsq.Fit(d, y, option); err != nil {
					expect.Error(t, err, lsq.ErrSingular, "subtract an origin")
				} else if r.Dropped() != nil {
					t.Errorf("%s at %g:\n%v", name, x[0], r)
				}
			}
		}
		twice := expect.Must(lsq.Fit(lsq.NewDesign().Intercept().Power("x", x, 3).Power("again", x, 3), y, lsq.DropDependent()))
		expect.Contains(t, twice.String(), "earlier columns: again^3")
	}
}

func TestRidgeSharesEqualColumns(t *testing.T) {
	rng := expect.Rand(1)
	x, z, y := grid(50, 1.7e18, 3.6e12), expect.Normal(rng, 50, 0, 1), expect.Normal(rng, 50, 0, 1)
	for _, columns := range [][][]float64{{x, x}, {x, z, x}, {x, z, affine(x, 2, 0), affine(x, 1, -1.7e18), z}} {
		d, vectors := lsq.NewDesign().Intercept(), []exact.Vector{exact.Power(x, 0, 0)}
		for _, column := range columns {
			d, vectors = d.Column("", column), append(vectors, exact.Column(column))
		}
		want := exact.Ridge(vectors, exact.Column(y), nil, append(list(0), slices.Repeat(list(1), len(columns))...))
		for _, r := range bothWays(d, y, lsq.Ridge(1)) {
			expect.AllNear(t, "coefficient", append(r.Coef(), r.RSS()), append(want.Coef.Floats(), exact.Float(want.RSS)), 3e-16)
		}
	}
}

func TestExtremeProductsStillLoad(t *testing.T) {
	for seed := range expect.Cases(200) {
		rng := expect.Rand(seed)
		unit, origin := math.Pow(10, 560*rng.Float64()-280), pick(rng, 0, 1, 1e9)
		x, y := affine(expect.Normal(rng, 12, origin, 1), unit, 0), expect.Normal(rng, 12, 0, 1)
		g := expect.Fill(12, func(i int) string { return "ab"[i/(1+seed%5)%2:][:1] })
		design := func(from, to int) *lsq.Design {
			return lineDesign(x[from:to]).Factor("g", g[from:to]).Levels("g", "a", "b").Interaction("x", "g")
		}
		n := new(lsq.NormalEquations)
		for i := range x {
			expect.OK(n.AddDesign(design(i, i+1), y[i:i+1]))
			n = shipped(n)
		}
		expect.AllNear(t, fmt.Sprint("seed ", seed), expect.Must(n.Solve()).Coef(), expect.Must(lsq.Fit(design(0, 12), y)).Coef(), 3e-16)
	}
}
