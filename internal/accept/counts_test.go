package accept

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
)

func whole(x []float64) []int { return expect.Fill(len(x), func(i int) int { return int(x[i]) }) }

func allOf(r *glm.Result, d *lsq.Design, y []float64, opts ...lsq.Option) map[string][]float64 {
	r = reloaded(r)
	g := reloaded(expect.Must(r.Diagnose(d, y, opts...)))
	return map[string][]float64{"Coef": r.Coef(), "StdErr": r.StdErr(), "Profile": joined(r.ProfileIntervals()), "Fitted": g.Fitted, "Residuals": g.Residuals, "Deviance": g.Deviance,
		"Pearson": g.Pearson, "Leverage": g.Leverage, "Standardized": g.Standardized, "Studentized": g.Studentized, "Cook": g.Cook}
}

func TestCountsAndOutcomesAgainstR(t *testing.T) {
	ref, profile := expect.JSON[jobsReference]("testdata/jobs.json"), mle.Profile(0.95)
	v := ref.Data["Quine"]
	small := lsq.NewDesign().Intercept().Factor("age", v.G)
	d := small.Clone().Factor("group", v.User)
	counts, plain := expect.Must(glm.FitNegativeBinomial(d, v.Y, profile)), expect.Must(glm.FitPoisson(d, v.Y))
	got := allOf(counts, d, v.Y)
	got["Statistics"] = list(reloaded(counts).Size(), counts.Deviance(), counts.NullDeviance(), counts.LogLik(), counts.AIC(), counts.BIC())
	got["Compare"] = list(expect.Must(counts.Compare(expect.Must(glm.FitNegativeBinomial(small, v.Y)))).Statistic)
	expect.Reference(t, "negative binomial", got, ref.Cases["counts"], 1e-7) // as far as glm.nb goes
	expect.Reference(t, "Poisson", allOf(plain, d, v.Y), ref.Cases["Poisson"], 1e-10)
	expect.Contains(t, plain.String(), "overdispersed", "FitNegativeBinomial")
	expect.Near(t, "against Poisson", expect.Must(plain.Compare(counts)).Statistic, 2*(counts.LogLik()-plain.LogLik()), 1e-12)
	var saved glm.Result
	expect.OK(json.Unmarshal(expect.Golden("negative-v2.json", expect.Must(json.Marshal(counts))), &saved))
	expect.AllNear(t, "saved", append(joined(saved.ProfileIntervals()), saved.Size()), append(got["Profile"], counts.Size()), 1e-9)

	v = ref.Data["Menarche"]
	trials := glm.Trials(whole(v.Count))
	expect.Reference(t, "logistic", allOf(expect.Must(glm.FitLogistic(lineDesign(v.X), v.Y, trials, profile)), lineDesign(v.X), v.Y, trials), ref.Cases["logistic"], 1e-9)
	v = ref.Data["Trees"]
	amounts := expect.Must(glm.FitGamma(lineDesign(v.X), v.Y, lsq.Weights(v.W), profile))
	expect.Reference(t, "gamma", allOf(amounts, lineDesign(v.X), v.Y, lsq.Weights(v.W)), ref.Cases["gamma"], 1e-8)
	expect.Error(t, expect.Err(amounts.Diagnose(lineDesign(v.X), v.Y)), lsq.ErrShape, "not the ones")

	v = ref.Data["Endometrial"]
	d = lineDesign(v.X).Column("PI", v.W).Column("EH", v.Count)
	expect.Error(t, expect.Err(glm.FitLogistic(d, v.Y)), glm.ErrSeparated, "Firth")
	for name, fit := range map[string]func(*lsq.Design, []float64, ...lsq.Option) (*glm.Result, error){"binomial": glm.FitLogistic, "poisson": glm.FitPoisson} {
		firth, ridge := reloaded(expect.Must(fit(d, v.Y, glm.Firth()))), reloaded(expect.Must(fit(d, v.Y, lsq.Ridge(3))))
		expect.Reference(t, "Firth "+name, map[string][]float64{"Coef": firth.Coef(), "StdErr": firth.StdErr(), "Deviance": {firth.Deviance()}}, ref.Cases["Firth "+name], 1e-10)
		expect.Reference(t, "ridge "+name, map[string][]float64{"Coef": ridge.Coef()}, ref.Cases["ridge "+name], 1e-9)
		expect.AllNear(t, "the errors of a ridge fit", append(ridge.StdErr(), ridge.AIC()), same(5, nan), 0)
		expect.Contains(t, ridge.String()+firth.String(), "ridge penalty 3 ", "Firth's")
		expect.Error(t, expect.Err(firth.Compare(ridge)), lsq.ErrDomain, "penalty")
	}
	// Heinze and Schemper (2002) give 0.61 to 7.85.
	lo, hi := expect.Must(glm.FitLogistic(d, v.Y, glm.Firth(), profile)).ProfileIntervals()
	expect.AllNear(t, "the penalised profile", list(lo[1], hi[1]), list(0.61, 7.85), 1e-3)
}

func TestRareOutcomes(t *testing.T) {
	d := lineDesign(list(0, 1))
	// In a table of two by two, Firth's estimate adds a half to each cell.
	rare := expect.Must(glm.FitLogistic(d, list(0, 12), glm.Trials([]int{500, 500}), glm.Firth()))
	expect.AllNear(t, "0 of 500 against 12", rare.Coef(), list(math.Log(0.5/500.5), math.Log(12.5/488.5/0.5*500.5)), 1e-13)
	rows := expect.Must(glm.FitLogistic(lineDesign(list(0, 1, 1)), list(0, 1, 0), lsq.Counts([]int{500, 12, 488}), glm.Firth()))
	expect.AllNear(t, "by counts", append(rows.Coef(), rows.StdErr()...), append(rare.Coef(), rare.StdErr()...), 1e-12)
	none := expect.Must(glm.FitLogistic(d, list(0, 0), glm.Trials([]int{9, 9}), glm.Firth()))
	expect.AllNear(t, "no success at all", list(none.Coef()[0], none.NullDeviance()), list(math.Log(0.5/9.5), 0), 1e-12)
	lo, hi := expect.Must(glm.FitLogistic(d, list(1, 6), glm.Trials([]int{12, 13}), mle.Profile(0.95))).ProfileIntervals()
	expect.Contains(t, fmt.Sprintf("%.2f to %.2f", lo[1], hi[1]), "0.22 to 5.29")
	expect.Error(t, expect.Err(glm.FitLogistic(d, list(0, 0), lsq.Ridge(1))), glm.ErrSeparated, "alike")
	expect.Error(t, expect.Err(glm.FitLogistic(d, list(0, 1), lsq.Ridge(1), glm.Firth())), lsq.ErrDomain, "conflict")
	expect.Error(t, expect.Err(glm.FitGamma(d, list(1, 2), glm.Firth())), lsq.ErrDomain, "Firth")
}

func TestFirthsProfileFindsTheLowerValley(t *testing.T) {
	x, y := list(-0.6, 1.5, 1.8, 0, 0.4, 0.3, 1.8, -0.7), list(0, 1, 1, 0, 1, 1, 1, 0)
	loss := func(a, b float64) (deviance float64) {
		var s0, s1, s2 float64
		for i, v := range x {
			eta := a + b*v
			w := 0.25 / math.Pow(math.Cosh(eta/2), 2)
			deviance, s0, s1, s2 = deviance+2*(math.Log1p(math.Exp(eta))-y[i]*eta), s0+w, s1+w*v, s2+w*v*v
		}
		return deviance - math.Log(s0*s2-s1*s1)
	}
	r := expect.Must(glm.FitLogistic(lineDesign(x), y, glm.Firth(), mle.Profile(0.95)))
	lo, _ := r.ProfileIntervals()
	least := slices.Min(expect.Fill(4000, func(k int) float64 { return loss(lo[0], float64(k)/100) }))
	expect.Near(t, "the rise at the end", least-loss(r.Coef()[0], r.Coef()[1]), 3.841458820694124, 1e-5)
}

// Each penalised estimate must make its own gradient 0, however far the outcomes are separated.
func TestPenalisedFitsEndAtTheirMaxima(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(150) {
		rng := expect.Rand(seed)
		n, width, noise := pick(rng, 8, 20, 60, 700), 1+rng.IntN(4), pick(rng, 0, 0.2, 2)
		columns := expect.Fill(width, func(int) []float64 { return expect.Normal(rng, n, 0, 1) })
		y := expect.Fill(n, func(i int) float64 { return float64(max(0, math.Copysign(1, columns[0][i]+noise*rng.NormFloat64()))) })
		if slices.Min(y) == slices.Max(y) {
			continue
		}
		d, lambda := designOf(columns), pick(rng, 1e-6, 0.1, 30)
		for name, option := range map[string]lsq.Option{"Firth": glm.Firth(), "ridge": lsq.Ridge(lambda)} {
			r, err := glm.FitLogistic(d, y, option)
			if err != nil {
				t.Fatalf("seed %d, %s: %v", seed, name, err)
			}
			g := expect.Must(r.Diagnose(d, y))
			for j, column := range r.Names() {
				gradient := sum(n, func(i int) float64 {
					if name == "Firth" {
						return d.At(i-1, j) * (g.Residuals[i-1] + g.Leverage[i-1]*(0.5-g.Fitted[i-1]))
					}
					return d.At(i-1, j) * g.Residuals[i-1]
				})
				if name == "ridge" && column != "intercept" {
					gradient -= lambda * r.Coef()[j]
				}
				if math.Abs(gradient) > 1e-8 {
					t.Errorf("seed %d, %s: the gradient in %s is %g", seed, name, column, gradient)
				}
			}
		}
	}
}

// overdispersed draws from a mix of Poisson counts whose means are gamma, of a whole shape.
func overdispersed(rng *rand.Rand, mean float64, size int) float64 {
	return poisson(rng, mean*sum(size, func(int) float64 { return rng.ExpFloat64() })/float64(size))
}

// With a constant alone, package mle finds the same fit in another way.
func TestNegativeBinomialFromHeavyTailsToPoisson(t *testing.T) {
	t.Parallel()
	for seed := range expect.Cases(120) {
		rng := expect.Rand(seed)
		n, mean, size, unit := pick(rng, 10, 100, 2000), pick(rng, 0.3, 4, 60), pick(rng, 1, 5, 300), pick(rng, 1.0, 1, 1, 1e7)
		y := expect.Fill(n, func(int) float64 { return unit * overdispersed(rng, mean, size) })
		want, err := mle.Fit(mle.NegativeBinomial, y)
		if err != nil {
			continue
		}
		got := expect.Must(glm.FitNegativeBinomial(lsq.NewDesign().Intercept(), y))
		expect.AllNear(t, fmt.Sprint("seed ", seed), list(got.Size(), math.Exp(got.Coef()[0]), got.LogLik()), append(want.Coef(), want.LogLik()), 1e-8)
	}
	x, y := grid(6, 0, 1), list(3, 4, 4, 5, 6, 7)
	limit, plain := reloaded(expect.Must(glm.FitNegativeBinomial(lineDesign(x), y))), expect.Must(glm.FitPoisson(lineDesign(x), y))
	expect.AllNear(t, "the limit", append(limit.StdErr(), limit.Size(), limit.Coef()[1], limit.AIC()), append(plain.StdErr(), math.Inf(1), plain.Coef()[1], plain.AIC()+2), 1e-10)
	if expect.Contains(t, limit.String(), "size is infinite"); strings.Contains(plain.String(), "overdispersed") {
		t.Error("even counts are called overdispersed")
	}
}

func TestCountIntervalsCover(t *testing.T) {
	t.Parallel()
	x, missed, trials := grid(120, -1, 1.0/60), map[string]int{}, expect.Cases(300)
	for seed := range trials {
		rng := expect.Rand(seed)
		note := func(name string, want float64) func(lo, hi []float64) {
			return func(lo, hi []float64) {
				if !(lo[1] <= want && want <= hi[1]) {
					missed[name]++
				}
			}
		}
		y := expect.Fill(len(x), func(i int) float64 { return overdispersed(rng, math.Exp(2+x[i]/2), 2) })
		note("negative binomial", 0.5)(expect.Must(glm.FitNegativeBinomial(lineDesign(x), y)).CoefIntervals(0.95))
		events := expect.Fill(2, func(k int) float64 {
			return sum(40, func(int) float64 { return math.Floor(rng.Float64() + 1/(1+math.Exp(4-2.5*float64(k)))) })
		})
		note("Firth", 2.5)(expect.Must(glm.FitLogistic(lineDesign(list(0, 1)), events, glm.Trials([]int{40, 40}), glm.Firth(), mle.Profile(0.95))).ProfileIntervals())
		y = expect.Fill(8, func(i int) float64 {
			return math.Exp(x[15*i]) * (rng.ExpFloat64() + rng.ExpFloat64() + rng.ExpFloat64())
		})
		note("gamma", 0.25)(expect.Must(glm.FitGamma(lineDesign(grid(8, 0, 1)), y, mle.Profile(0.95))).ProfileIntervals())
		y = expect.Fill(len(x), func(i int) float64 { return peak(x[i], list(-2, 0.1, 0.2)) + 5 + rng.NormFloat64()/2 })
		note("a dip", 0.1)(expect.Must(nonlinear.FitGaussianOffset(x, y)).CoefIntervals(0.95))
		if strings.Contains(expect.Must(glm.FitPoisson(lineDesign(x), expect.Fill(len(x), func(int) float64 { return poisson(rng, 0.5) }))).String(), "overdispersed") {
			missed["false alarms, times 4"] += 4
		}
	}
	t.Log(missed, "of", trials)
	for name, count := range missed {
		if count > trials/10+4 {
			t.Errorf("%s: %d of %d intervals miss", name, count, trials)
		}
	}
}
