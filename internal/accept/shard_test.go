package accept

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/exact"
	"github.com/lsq/lsq/internal/expect"
)

func shipped(n *lsq.NormalEquations) *lsq.NormalEquations {
	loaded := new(lsq.NormalEquations)
	expect.OK(loaded.UnmarshalBinary(expect.Must(n.MarshalBinary())))
	return loaded
}

// richShard has every kind of term.
func richShard() (*lsq.NormalEquations, *lsq.Design, []float64) {
	x, g := list(2000, 2001, 2002, 2003, 2005, 2008, 2009), []string{"a", "b", "a", "b", "a", "b", "b"}
	d, y := lineDesign(x).Power("x", x, 2).Factor("g", g).Interaction("x", "g"), list(1.5, 3.25, 2, 5.125, 4, 9, 14.75)
	return accumulate(d, y), d, y
}

func TestShardsAreLossless(t *testing.T) {
	rich, _, _ := richShard()
	pending := new(lsq.NormalEquations)
	expect.OK(pending.AddWeighted(list(1, 1e200), 3, 0.1))
	for _, n := range []*lsq.NormalEquations{new(lsq.NormalEquations), rich, pending} {
		if !bytes.Equal(expect.Must(shipped(n).MarshalBinary()), expect.Must(n.MarshalBinary())) || shipped(n).String() != n.String() {
			t.Errorf("saving changed:\n%v", n)
		}
	}
	expect.OK(pending.UnmarshalBinary(expect.Must(new(lsq.NormalEquations).MarshalBinary())))
	expect.OK(pending.Add(list(1), 1))
}

func TestGoldenShards(t *testing.T) {
	n, d, y := richShard()
	fresh := expect.Must(n.MarshalBinary())
	expect.OK(n.UnmarshalBinary(expect.Golden("open-v2.bin", nil)))
	if !bytes.Equal(expect.Must(n.MarshalBinary()), fresh) {
		t.Error("the shard that version 2 saved is not the one that these rows give")
	}
	twice := lsq.Counts(slices.Repeat([]int{2}, len(y)))
	for _, name := range []string{"shard-v1.bin", "shard-v2.bin", "open-v2.bin"} {
		var old lsq.NormalEquations
		expect.OK(old.UnmarshalBinary(expect.Golden(name, nil)))
		got := everything(expect.Must(shipped(&old).Solve()), d, y, nil, nil)
		for key, want := range everything(expect.Must(lsq.Fit(d, y)), d, y, nil, nil) {
			expect.AllNear(t, key, got[key], want, 1e-14)
		}
		expect.OK(old.AddDesign(d, y))
		expect.AllNear(t, name+" with more rows", expect.Must(old.Solve()).StdErr(), expect.Must(lsq.Fit(d, y, twice)).StdErr(), 1e-14)
	}
}

// Version 1 did not centre a product of numbers, and kept no squared sums of faded rows.
func TestOldShardsMergeWithNewOnes(t *testing.T) {
	x, z, y := grid(8, 1.7e9, 60), list(3, 1, 4, 1, 5, 9, 2, 6), list(2, 7, 1, 8, 2, 8, 1, 8)
	d := lineDesign(x).Power("x", x, 2).Column("z", z).Interaction("x", "z")
	var old lsq.NormalEquations
	expect.OK(old.UnmarshalBinary(expect.Golden("faded-v1.bin", nil))) // those rows, and then Forget(0.5)
	newer := accumulate(d, affine(y, 1, 3))
	expect.OK(newer.Merge(&old))
	expect.OK(old.AddDesign(d, affine(y, 1, 3)))
	for _, n := range []*lsq.NormalEquations{&old, newer} {
		expect.AllNear(t, "coefficient", expect.Must(shipped(n).Solve()).Coef(), expect.Must(lsq.Fit(d, affine(y, 1, 2))).Coef(), 1e-13)
	}
}

func TestDamagedShards(t *testing.T) {
	n, _, _ := richShard()
	data := expect.Must(n.MarshalBinary())
	for i := range data {
		damaged := slices.Clone(data)
		damaged[i] ^= 1 << (i % 8)
		expect.Error(t, n.UnmarshalBinary(damaged), lsq.ErrFormat)
		expect.Error(t, n.UnmarshalBinary(data[:i]), lsq.ErrFormat)
	}
	expect.Error(t, n.UnmarshalBinary(append(data, 0)), lsq.ErrFormat)
	expect.Error(t, n.UnmarshalBinary(append([]byte("lsqN\x04"), data[5:]...)), lsq.ErrFormat, "upgrade")
	if !bytes.Equal(expect.Must(n.MarshalBinary()), data) {
		t.Error("damaged data changed the accumulator")
	}
}

func withChecksum(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clone(body), crc32.ChecksumIEEE(body))
}

// FuzzShard supplies the right checksum, so that it reaches the checks behind that.
func FuzzShard(f *testing.F) {
	n, d, y := richShard()
	for _, seed := range []*lsq.NormalEquations{n, new(lsq.NormalEquations), accumulate(lineDesign(baseX), baseY)} {
		data := expect.Must(seed.MarshalBinary())
		f.Add(data[:len(data)-4])
	}
	f.Fuzz(func(t *testing.T, body []byte) { useFrame(t, body, d, y) })
}

// Each field in turn takes wild values, behind a checksum that holds.
func TestWildShards(t *testing.T) {
	n, d, y := richShard()
	faded := shipped(n)
	expect.OK(faded.Forget(0.5))
	for _, data := range [][]byte{expect.Must(faded.MarshalBinary()), expect.Must(accumulate(lineDesign(baseX), baseY).MarshalBinary()), expect.Golden("shard-v1.bin", nil)} {
		for at := 5; at+12 <= len(data); at += 1 + 2*min(1, len(data)/expect.Cases(5000)) {
			for _, wild := range []uint64{0, 1, 3, math.Float64bits(1e300), math.Float64bits(-1e300), math.Float64bits(1e-300), math.Float64bits(1e6)} {
				body := slices.Clone(data[:len(data)-4])
				if binary.LittleEndian.PutUint64(body[at:], wild); wild < 4 {
					copy(body[at+4:], data[at+4:])
				}
				useFrame(t, body, d, y)
			}
		}
	}
}

func useFrame(t *testing.T, body []byte, d *lsq.Design, y []float64) {
	var n lsq.NormalEquations
	if err := n.UnmarshalBinary(withChecksum(body)); err != nil {
		expect.Error(t, err, lsq.ErrFormat)
		return
	}
	if saved := expect.Must(n.MarshalBinary()); !bytes.Equal(saved, withChecksum(body)) && saved[4] == body[4] {
		t.Error("the shard does not save as it loaded")
	}
	for _, option := range []lsq.Option{lsq.Bounds(nil, nil), lsq.Ridge(1), lsq.Bounds(make([]float64, 5), nil)} {
		if r, err := n.Solve(option); err == nil {
			finiteCoef(t, r.Coef())
			_ = r.String()
		}
	}
	_, _, _, _ = n.String(), n.Merge(&n), n.AddDesign(d, y), n.Add(list(1, 2), 3)
	if r, err := n.Solve(lsq.DropDependent()); err == nil {
		finiteCoef(t, r.Coef())
		_, _ = r.String(), expect.Err(r.Predict(d))
	}
}

func finiteCoef(t *testing.T, coef []float64) {
	t.Helper()
	if slices.ContainsFunc(coef, func(c float64) bool { return math.IsNaN(c) || math.IsInf(c, 0) }) {
		t.Errorf("the coefficients are %v, with no error", coef)
	}
}

func TestWeightedRows(t *testing.T) {
	var n lsq.NormalEquations
	for i, w := range list(1, 1, 4, 0) {
		expect.OK(n.AddWeighted(list(1, float64(i)), float64(i*i), w))
	}
	expect.Error(t, n.AddWeighted(list(1, 1), 1, -1), lsq.ErrDomain, "weight")
	expect.Error(t, n.AddWeighted(list(1, 1), 1, nan), lsq.ErrNotFinite, "weight")
	r := expect.Must(n.Solve())
	expect.AllNear(t, "slope and DF", list(r.Coef()[1], float64(r.DF())), list(15.0/7, 1), 0)
}

func TestForgetting(t *testing.T) {
	rng := expect.Rand(1)
	const rows = 900
	x, y := expect.Fill(rows, func(i int) float64 { return 1.7e9 + float64(i) }), expect.Normal(rng, rows, 0, 1)
	y[3] = 1e100
	var n lsq.NormalEquations
	for i := range x {
		expect.OK(n.Forget(0.5))
		expect.OK(n.Add(list(1, x[i]), y[i]))
	}
	p := &problem{constant: true, columns: [][]float64{x}, y: y, weights: expect.Fill(rows, func(i int) float64 { return math.Ldexp(1, i+1-rows) })}
	p.solve()
	ruleTwo(t, "halved each row", expect.Must(shipped(&n).Solve()), p)

	for range 5000 { // a long silence, and then new rows
		expect.OK(n.Forget(1e-300))
	}
	ruleTwo(t, "after a silence", expect.Must(shipped(&n).Solve()), p)
	expect.OK(n.AddDesign(lineDesign(baseX), baseY))
	r := expect.Must(n.Solve())
	expect.AllNear(t, "the new rows alone", append(r.Coef(), r.StdErr()[1]), list(1.4, 0.8, baseStdErr), 0)

	twice := accumulate(lineDesign(baseX), baseY, lsq.Counts([]int{2, 2, 2, 2, 2}))
	expect.OK(twice.Forget(0.5))
	want := expect.Must(lsq.FitLine(baseX, baseY, lsq.Counts([]int{2, 2, 2, 2, 2}))) // as fading every row alike changes nothing
	expect.AllNear(t, "half of each row twice", reloaded(expect.Must(twice.Solve())).StdErr(), want.StdErr(), 3e-16)
	expect.OK(twice.Forget(0.5))
	r = expect.Must(twice.Solve())
	expect.AllNear(t, "with half a degree of freedom", append(r.StdErr(), r.FTest().P), list(nan, nan, nan), 0)
	expect.Contains(t, r.String()+r.FTest().String(), "less than one degree of freedom", "no test")
	for _, factor := range list(0, -1, 1.5, nan) {
		expect.Error(t, n.Forget(factor), lsq.ErrDomain)
	}
}

func TestFadedErrorsAreTheSandwich(t *testing.T) {
	const rows = 400
	x, y := grid(rows, 1.7e9, 1), expect.Normal(expect.Rand(1), rows, 0, 1)
	w := exact.Column(expect.Fill(rows, func(i int) float64 { return math.Pow(0.99, float64(rows-1-i)) }))
	squared := expect.Fill(rows, func(i int) *big.Float { return exact.Mul(w[i], w[i]) })
	for degree := 1; degree <= 2; degree++ {
		var n lsq.NormalEquations
		for i := range x {
			d := lineDesign(x[i : i+1])
			if degree == 2 {
				d.Power("x", x[i:i+1], 2)
			}
			expect.OK(errors.Join(n.Forget(0.99), n.AddDesign(d, y[i:i+1])))
		}
		fit, meat := exact.Solve(powers(x, 0, 0, degree), exact.Column(y), w), exact.Solve(powers(x, 0, 0, degree), exact.Column(y), squared).Gram
		df := fit.Gram[0][0]
		for j, row := range fit.Inverse {
			df = exact.Sub(df, exact.Dot(row, meat[j], nil))
		}
		r := reloaded(expect.Must(shipped(&n).Solve()))
		for j, row := range fit.Inverse {
			expect.Near(t, "standard error", r.StdErr()[j], exact.Float(exact.Sqrt(exact.Quo(exact.Mul(fit.RSS, exact.Dot(row, exact.Apply(meat, row), nil)), df))), 1e-12)
		}
		if degree == 1 {
			expect.Near(t, "the F test of a line", r.FTest().P, r.PValues()[1], 1e-12)
		}
	}
}

// Saving borrows pooled memory, which must keep nothing of the last accumulator.
func TestEmptyShardAfterAFadedOne(t *testing.T) {
	var faded, empty lsq.NormalEquations
	expect.OK(faded.Add(list(1), 2))
	expect.OK(faded.Forget(0.5))
	for range 5 {
		shipped(&faded)
		expect.Error(t, expect.Err(shipped(&empty).Solve()), lsq.ErrTooFewRows, "no rows")
	}
}
