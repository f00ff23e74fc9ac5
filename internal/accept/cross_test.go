package accept

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/robust"
)

// A fitted is what the fits of a design have in common.
type fitted interface {
	json.Marshaler
	Names() []string
	Coef() []float64
	StdErr() []float64
	PValues() []float64
	Dropped() []int
	DF() int
	String() string
}

// A designFit is one kind of fit. It can load a saved one, and predict with intervals.
type designFit struct {
	fit     func(d *lsq.Design, y []float64, opts ...lsq.Option) (fitted, error)
	load    func(data []byte) (fitted, error)
	values  func(r fitted, d *lsq.Design) ([]float64, error)
	predict func(r fitted, d *lsq.Design) ([]float64, error)
}

func kindOf[T any, P interface {
	*T
	fitted
}](fit func(*lsq.Design, []float64, ...lsq.Option) (P, error)) designFit {
	return designFit{
		fit: func(d *lsq.Design, y []float64, opts ...lsq.Option) (fitted, error) { return fit(d, y, opts...) },
		load: func(data []byte) (fitted, error) {
			r := P(new(T))
			return r, json.Unmarshal(data, r)
		},
		values: func(r fitted, d *lsq.Design) ([]float64, error) {
			if g, ok := r.(*glm.Result); ok {
				return g.Predict(d)
			}
			return r.(interface {
				Predict(*lsq.Design) ([]float64, error)
			}).Predict(d)
		},
		predict: func(r fitted, d *lsq.Design) ([]float64, error) {
			if g, ok := r.(*glm.Result); ok {
				lo, hi, err := g.MeanIntervals(d, 0.9)
				return joined(lo, hi), err
			}
			lo, hi, err := r.(interface {
				MeanIntervals(*lsq.Design, float64) (lo, hi []float64, err error)
			}).MeanIntervals(d, 0.9)
			return joined(lo, hi), err
		},
	}
}

var designFits = map[string]designFit{
	"Fit": kindOf(lsq.Fit), "Poisson": kindOf(glm.FitPoisson), "logistic": kindOf(glm.FitLogistic), "gamma": kindOf(glm.FitGamma),
	"LAD": kindOf(robust.FitLAD), "Huber": kindOf(robust.FitHuber), "bisquare": kindOf(robust.FitBisquare),
	"stream": kindOf(func(d *lsq.Design, y []float64, opts ...lsq.Option) (*lsq.Result, error) {
		var n lsq.NormalEquations
		if err := n.AddDesign(d, y, opts[:len(opts)-1]...); err != nil {
			return nil, err
		}
		return shipped(&n).Solve(opts[len(opts)-1]) // DropDependent comes last
	}),
}

type record struct {
	x, y, w float64
	g       string
}

func field[T any](rows []record, f func(record) T) []T {
	return expect.Fill(len(rows), func(i int) T { return f(rows[i]) })
}

// Whatever is left out must leave the fit that was never given it, before and after saving.
func TestFeaturesCombine(t *testing.T) {
	for name, kind := range designFits {
		for features := range 64 {
			if testing.Short() && features%9 != 0 {
				continue
			}
			weighted, missing, dependent, factor, constant, square := features&1 > 0, features&2 > 0, features&4 > 0, features&8 > 0, features&16 > 0, features&32 > 0
			rng := expect.Rand(features)
			clean := expect.Fill(300, func(i int) record {
				r := record{x: 3 + rng.NormFloat64(), y: math.Exp(rng.NormFloat64() / 2), w: 1, g: []string{"b", "c", "d"}[i%3]}
				if weighted {
					r.w += rng.Float64()
				}
				if name == "Poisson" {
					r.y = math.Floor(3 * r.y)
				} else if name == "logistic" {
					r.y = min(1, math.Floor(r.y))
				}
				return r
			})
			messy, opts := slices.Clone(clean), []lsq.Option{}
			spoil := func(r record) { messy = slices.Insert(messy, rng.IntN(len(messy)), r) }
			if missing {
				spoil(record{nan, 1, 1, "a"})
				spoil(record{1e300, nan, 1, "e"})
				opts = append(opts, lsq.SkipMissing())
			}
			if weighted {
				spoil(record{-1e300, 1e300, 0, "a"})
				opts = append(opts, lsq.Weights(field(messy, func(r record) float64 { return r.w })))
			}
			design := func(rows []record, dependent bool) (*lsq.Design, []float64) {
				x, d := field(rows, func(r record) float64 { return r.x }), lsq.NewDesign()
				if d.Column("x", x); constant {
					d.Intercept()
				}
				if square {
					d.Power("x", x, 2)
				}
				if factor {
					d.Factor("g", field(rows, func(r record) string { return r.g })).Interaction("x", "g")
				}
				if dependent {
					d.Column("third", affine(x, 1.0/3, 0))
				}
				return d, field(rows, func(r record) float64 { return r.y })
			}
			t.Run(fmt.Sprintf("%s/%06b", name, features), func(t *testing.T) {
				d, y := design(clean, false)
				want := expect.Must(kind.fit(d, y, lsq.Weights(field(clean, func(r record) float64 { return r.w })), lsq.DropDependent()))
				d, y = design(messy, dependent)
				got := expect.Must(kind.fit(d, y, append(opts, lsq.DropDependent())...))
				n := len(want.Coef())
				if !slices.Equal(got.Names()[:n], want.Names()) || got.DF() != want.DF() || (len(got.Dropped()) == 1) != dependent {
					t.Fatalf("got\n%v\nwant\n%v", got, want)
				}
				expect.AllNear(t, "estimates", slices.Concat(got.Coef()[:n], got.StdErr()[:n], got.PValues()[:n]), slices.Concat(want.Coef(), want.StdErr(), want.PValues()), 1e-9)

				plain, _ := design(clean[4:6], false)
				d, _ = design(clean[4:6], dependent)
				intervals := expect.Must(kind.predict(got, d))
				expect.AllNear(t, "intervals", intervals, expect.Must(kind.predict(want, plain)), 1e-10)
				loaded := expect.Must(kind.load(expect.Must(json.Marshal(got))))
				if expect.AllNear(t, "loaded", expect.Must(kind.predict(loaded, d)), intervals, 0); loaded.String() != got.String() {
					t.Errorf("loaded\n%v\nsaved\n%v", loaded, got)
				}
			})
		}
	}
}

func TestGoldenRegressions(t *testing.T) {
	for _, name := range []string{"Poisson", "Huber"} {
		kind, d := designFits[name], lineDesign(baseX)
		fresh := expect.Must(kind.fit(d, baseY))
		for _, version := range []string{"-v1.json", "-v2.json"} {
			data := expect.Golden(name+version, expect.Must(json.Marshal(fresh)))
			expect.AllNear(t, name, expect.Must(kind.predict(expect.Must(kind.load(data)), d)), expect.Must(kind.predict(fresh, d)), 1e-12)
			expect.Error(t, json.Unmarshal(data, new(lsq.Result)), lsq.ErrFormat)
			data[len(data)/2] ^= 1
			expect.Error(t, expect.Err(kind.load(data)), lsq.ErrFormat)
		}
	}
}
