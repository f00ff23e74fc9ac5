package infer_test

import (
	"math"
	"strconv"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/robust"
)

func TestSeveralTermsAgreeWithR(t *testing.T) {
	v := expect.JSON[struct {
		X, Z, W, Y                []float64
		G, Cluster                []string
		Plain, Slopes, XG, XW, ZW []float64 // F, its denominator's degrees of freedom, and p
	}]("testdata/joint.json")
	design := func() *lsq.Design {
		return lsq.NewDesign().Intercept().Column("x", v.X).Column("z", v.Z).Column("w", v.W).Factor("g", v.G)
	}
	agrees := func(what string, test lsq.Test, want []float64) {
		got := []float64{test.Statistic, float64(test.ErrorDF), test.P}
		expect.AllNear(t, what, got, []float64{want[0], math.Round(want[1]), want[2]}, 1e-9)
	}
	plain := expect.Must(lsq.Fit(design(), v.Y))
	agrees("anova", expect.Must(plain.TestTerm("x", "g")), v.Plain)
	agrees("repeated", expect.Must(plain.TestTerm("g", "x", "g")), v.Plain)
	expect.Error(t, expect.Err(plain.TestTerm()), lsq.ErrShape, "at least one")
	expect.Error(t, expect.Err(plain.TestTerm("x", "q")), lsq.ErrShape, `"q"`)

	twice := expect.Must(lsq.Fit(design().Column("again", v.X), v.Y, lsq.DropDependent()))
	agrees("dropped", expect.Must(twice.TestTerm("x", "again", "g")), v.Plain)
	if test := expect.Must(twice.TestTerm("x", "g")); test.DF != 2 {
		t.Errorf("x has a stand-in, and yet the test is %v", test)
	}

	cubic := func(origin float64) *lsq.Polynomial {
		seconds := expect.Fill(len(v.X), func(i int) float64 { return origin + math.Round(1000*v.X[i]) })
		return expect.Must(lsq.FitPolynomial(seconds, v.Y, 3))
	}
	far := expect.Must(cubic(1.7e9).TestTerm("x", "x^2", "x^3"))
	expect.Near(t, "far origin", far.Statistic, cubic(0).FTest().Statistic, 1e-9)

	clustered := expect.Must(lsq.Fit(design(), v.Y, lsq.Clusters(v.Cluster)))
	agrees("HTZ", expect.Must(clustered.TestTerm("g", "w", "z", "x")), v.Slopes)
	for _, c := range []struct {
		names []string
		want  []float64
	}{{[]string{"x", "g"}, v.XG}, {[]string{"x", "w"}, v.XW}, {[]string{"z", "w"}, v.ZW}} {
		test := expect.Must(clustered.TestTerm(c.names...))
		t.Log(c.names, test, c.want)
		if df := float64(test.ErrorDF); df > math.Round(c.want[1]) || df < c.want[1]*0.7 || test.P < c.want[2] {
			t.Errorf("%v: got %v, and HTZ has %v", c.names, test, c.want)
		}
	}

	// For two columns, Wald's statistic is (t₁² − 2ρ·t₁·t₂ + t₂²)/(1 − ρ²).
	counts := expect.Fill(len(v.Y), func(i int) float64 { return math.Round(math.Abs(v.Y[i])) })
	poisson, huber := expect.Must(glm.FitPoisson(design(), counts)), expect.Must(robust.FitHuber(design(), v.Y))
	wald := func(e lsq.Estimates) float64 {
		z, rho := e.TValues(), e.Covariance()[1][3]/e.StdErr()[1]/e.StdErr()[3]
		return (z[1]*z[1] - 2*rho*z[1]*z[3] + z[3]*z[3]) / (1 - rho*rho)
	}
	expect.Near(t, "Poisson", expect.Must(poisson.TestTerm("x", "w")).Statistic, wald(poisson.Estimates), 1e-12)
	expect.Near(t, "Huber", expect.Must(huber.TestTerm("x", "w")).Statistic, wald(huber.Estimates)/2, 1e-12)
}

func TestSeveralTermsKeepTheirLevelUnderClusters(t *testing.T) {
	for _, clusters := range []int{10, 30} {
		rng, trials := expect.Rand(clusters), expect.Trials(400)
		sets := [][]string{{"treated", "x"}, {"x", "near"}, {"treated", "x", "g"}}
		rejected := make([]int, len(sets))
		for range trials {
			var treated, x, near, z, y []float64
			var g, labels []string
			for c := range clusters {
				level, effect, slope, gap := rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()/2, 0.02
				if c < 3 { // only these clusters tell x from near
					gap = 0.3
				}
				for range 3 + 4*(c%4) {
					v := level + rng.NormFloat64()
					treated = append(treated, float64(min(c%3, 1)))
					x = append(x, v)
					near = append(near, v+gap*rng.NormFloat64())
					z = append(z, rng.NormFloat64())
					g = append(g, strconv.Itoa(len(g)%3))
					y = append(y, effect+slope*v+z[len(y)]+rng.NormFloat64())
					labels = append(labels, strconv.Itoa(c))
				}
			}
			d := lsq.NewDesign().Intercept().Column("treated", treated).Column("x", x).Column("near", near)
			fit := expect.Must(lsq.Fit(d.Column("z", z).Factor("g", g), y, lsq.Clusters(labels)))
			for k, names := range sets {
				if test, err := fit.TestTerm(names...); err == nil && test.P < 0.05 {
					rejected[k]++
				}
			}
		}
		t.Log(clusters, "clusters: rejected", rejected, "of", trials)
		for k, count := range rejected {
			if count > 3+trials*7/100 {
				t.Errorf("%d clusters, %v: %d of %d true nulls were rejected", clusters, sets[k], count, trials)
			}
		}
	}
}
