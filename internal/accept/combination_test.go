package accept

// This test combines weights, missing rows, dependent columns and terms in every way, for each kind of fit.

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

// A features value is one combination of what a table and its design may have.
type features struct {
	weighted  bool // with weights, of which one is 0
	missing   bool // with rows for SkipMissing
	dependent bool // with a column for DropDependent
	factor    bool
	constant  bool
	square    bool
}

// A record is one row of a random table.
type record struct {
	x, y, w float64
	g       string
}

// oneOf returns choice k, counting round and round.
func oneOf[T any](k int, choices ...T) T { return choices[k%len(choices)] }

// cleanRows draws rows of which none is to be left out, with a y that suits the named kind of fit.
func (f features) cleanRows(rng *rand.Rand, kind string) []record {
	return expect.Fill(300, func(i int) record {
		r := record{x: 3 + rng.NormFloat64(), y: math.Exp(rng.NormFloat64() / 2), w: 1, g: oneOf(i, "b", "c", "d")}
		if f.weighted {
			r.w += rng.Float64()
		}
		switch kind {
		case "Poisson":
			r.y = math.Floor(3 * r.y)
		case "logistic":
			r.y = min(1, math.Floor(r.y))
		}
		return r
	})
}

// field returns one column of the rows.
func field[T any](rows []record, f func(record) T) []T {
	return expect.Fill(len(rows), func(i int) T { return f(rows[i]) })
}

// spoil returns the rows with wild ones among them, and the options that leave the wild ones out.
func (f features) spoil(rng *rand.Rand, clean []record) (messy []record, opts []lsq.Option) {
	messy = slices.Clone(clean)
	insert := func(r record) { messy = slices.Insert(messy, rng.IntN(len(messy)), r) }
	if f.missing {
		insert(record{x: math.NaN(), y: 1, w: 1, g: "a"})
		insert(record{x: 1e300, y: math.NaN(), w: 1, g: "e"})
		opts = append(opts, lsq.SkipMissing())
	}
	if f.weighted {
		insert(record{x: -1e300, y: 1e300, w: 0, g: "a"})
		opts = append(opts, lsq.Weights(field(messy, func(r record) float64 { return r.w })))
	}
	return messy, opts
}

// design returns the design of the rows and their y, with or without a last column that depends on x.
func (f features) design(rows []record, dependent bool) (*lsq.Design, []float64) {
	x := field(rows, func(r record) float64 { return r.x })
	d := lsq.NewDesign().Column("x", x)
	if f.constant {
		d.Intercept()
	}
	if f.square {
		d.Power("x", x, 2)
	}
	if f.factor {
		d.Factor("g", field(rows, func(r record) string { return r.g })).Interaction("x", "g")
	}
	if dependent {
		d.Column("third", fixture.Affine(x, 1.0/3, 0))
	}
	return d, field(rows, func(r record) float64 { return r.y })
}

// featuresOf returns the combination that six bits describe.
func featuresOf(bits int) features {
	return features{
		weighted:  bits&1 != 0,
		missing:   bits&2 != 0,
		dependent: bits&4 != 0,
		factor:    bits&8 != 0,
		constant:  bits&16 != 0,
		square:    bits&32 != 0,
	}
}

// checkSameFit requires the fit of the messy rows to be that of the clean ones, before and after saving.
func checkSameFit(t *testing.T, kind fixture.Kind, f features, clean, messy []record, opts []lsq.Option) {
	d, y := f.design(clean, false)
	weights := lsq.Weights(field(clean, func(r record) float64 { return r.w }))
	want := expect.Must(kind.Fit(d, y, weights, lsq.DropDependent()))
	d, y = f.design(messy, f.dependent)
	got := expect.Must(kind.Fit(d, y, append(opts, lsq.DropDependent())...))
	n := len(want.Coef())
	if !slices.Equal(got.Names()[:n], want.Names()) || got.DF() != want.DF() ||
		(len(got.Dropped()) == 1) != f.dependent {
		t.Fatalf("got\n%v\nwant\n%v", got, want)
	}
	gotValues := slices.Concat(got.Coef()[:n], got.StdErr()[:n], got.PValues()[:n])
	wantValues := slices.Concat(want.Coef(), want.StdErr(), want.PValues())
	expect.AllNear(t, "estimates", gotValues, wantValues, 1e-9)

	plain, _ := f.design(clean[4:6], false)
	d, _ = f.design(clean[4:6], f.dependent)
	intervals := expect.Must(kind.Intervals(got, d))
	expect.AllNear(t, "intervals", intervals, expect.Must(kind.Intervals(want, plain)), 1e-10)

	loaded := expect.Must(kind.Load(expect.Must(json.Marshal(got))))
	expect.AllNear(t, "loaded", expect.Must(kind.Intervals(loaded, d)), intervals, 0)
	if loaded.String() != got.String() {
		t.Errorf("loaded\n%v\nsaved\n%v", loaded, got)
	}
}

func TestFeaturesCombine(t *testing.T) {
	for name, kind := range fixture.Kinds {
		for bits := range 64 {
			if testing.Short() && bits%9 != 0 {
				continue
			}
			t.Run(fmt.Sprintf("%s/%06b", name, bits), func(t *testing.T) {
				f := featuresOf(bits)
				rng := expect.Rand(bits)
				clean := f.cleanRows(rng, name)
				messy, opts := f.spoil(rng, clean)
				checkSameFit(t, kind, f, clean, messy, opts)
			})
		}
	}
}
