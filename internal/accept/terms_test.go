package accept

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/robust"
)

func letters(text string) []string { return strings.Split(text, "") }

func TestATermThatAnotherContainsHasNoTest(t *testing.T) {
	d := lsq.NewDesign().Intercept().Factor("g", letters("aaaabbbb")).Factor("h", letters("ppqqrrss"))
	y, drop := list(3, 4, 6, 5, 9, 7, 12, 14), lsq.DropDependent()
	linear := expect.Must(lsq.Fit(d, y, drop))
	for _, r := range []questioned{linear, reloaded(linear), expect.Must(glm.FitPoisson(d, y, drop)), expect.Must(robust.FitHuber(d, y, drop))} {
		expect.Error(t, expect.Err(r.TestTerm("g")), lsq.ErrSingular, "other terms")
		if test := expect.Must(r.TestTerm("h")); test.DF != 2 {
			t.Errorf("%T tests h by %v", r, test)
		}
	}
	// Within g, the means of h differ by 2 and by 5, which explains 4 + 25 against an RSS of 5.
	expect.Near(t, "F", expect.Must(linear.TestTerm("h")).Statistic, (29.0/2)/(5.0/4), 1e-15)
}

// Whatever the order of the terms, and so whichever columns are dropped, each test is that of a fit without the term.
func TestConfoundedTermsAreTestedAsRefitsAre(t *testing.T) {
	for seed := range expect.Cases(60) {
		rng := expect.Rand(seed)
		const n = 80
		fine := expect.Fill(n, func(i int) int { return i % 8 })
		merged := func() []string { // of some of those levels, and perhaps one that cuts across them
			into, crossing := expect.Fill(8, func(k int) int { return k % (2 + rng.IntN(3)) }), rng.IntN(2) == 0
			return expect.Fill(n, func(i int) string {
				if crossing && i%7 == 0 && fine[i] < 3 {
					return "across"
				}
				return fmt.Sprint(into[fine[i]])
			})
		}
		labels := map[string][]string{"a": merged(), "b": merged(), "c": expect.Fill(n, func(i int) string { return fmt.Sprint(min(fine[i], 3+seed%5)) })}
		origin, unit := pick(rng, 0, 1.7e9), pick(rng, 1, 0x1p-80)
		x := expect.Normal(rng, n, 0, 1)
		numbers := map[string][]float64{"x": x, "level": expect.Fill(n, func(i int) float64 { return (origin + float64(fine[i]/2)) * unit })}
		numbers["sum"] = expect.Fill(n, func(i int) float64 { return 1.8*x[i] + float64(fine[i]%2) })
		names := strings.Fields("a b c x level sum")
		rng.Shuffle(len(names), func(i, k int) { names[i], names[k] = names[k], names[i] })
		without := func(left string) *lsq.Design {
			d := lsq.NewDesign().Intercept()
			for _, name := range names {
				if labels[name] != nil && name != left {
					d.Factor(name, labels[name])
				} else if name != left {
					d.Column(name, numbers[name])
				}
			}
			return d
		}
		y, drop := expect.Fill(n, func(i int) float64 { return float64(1 + rng.IntN(9) + fine[i]) }), lsq.DropDependent()
		whole, counts := expect.Must(lsq.Fit(without(""), y, drop)), expect.Must(glm.FitPoisson(without(""), y, drop))
		for _, name := range names {
			smaller := expect.Must(lsq.Fit(without(name), y, drop))
			got, err := whole.TestTerm(name)
			wald, waldErr := counts.TestTerm(name)
			if smaller.DF() == whole.DF() {
				expect.Error(t, err, lsq.ErrSingular)
				expect.Error(t, waldErr, lsq.ErrSingular)
				continue
			}
			want := expect.Must(whole.Compare(smaller))
			expect.AllNear(t, fmt.Sprint("seed ", seed, ", ", name), append(testValues(got), float64(wald.DF)), append(testValues(want), float64(want.DF)), 1e-9)
		}
	}
}
