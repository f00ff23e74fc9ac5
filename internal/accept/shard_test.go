package accept

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"testing"

	"github.com/lsq/lsq"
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

func TestGoldenShard(t *testing.T) {
	n, d, y := richShard()
	fresh := expect.Must(n.MarshalBinary())
	data := expect.Golden("shard-v1.bin", fresh)
	if !bytes.Equal(data, fresh) {
		t.Error("this architecture or version saves other bytes")
	}
	var old lsq.NormalEquations
	expect.OK(old.UnmarshalBinary(data))
	got := everything(expect.Must(old.Solve()), d, y, nil, nil)
	for name, want := range everything(expect.Must(lsq.Fit(d, y)), d, y, nil, nil) {
		expect.AllNear(t, name, got[name], want, 1e-14)
	}
	expect.OK(old.AddDesign(d, y))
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
	expect.Error(t, n.UnmarshalBinary(append([]byte("lsqN\x02"), data[5:]...)), lsq.ErrFormat, "upgrade")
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
	f.Fuzz(func(t *testing.T, body []byte) {
		var n lsq.NormalEquations
		if err := n.UnmarshalBinary(withChecksum(body)); err != nil {
			expect.Error(t, err, lsq.ErrFormat)
			return
		}
		if !bytes.Equal(expect.Must(n.MarshalBinary()), withChecksum(body)) {
			t.Error("the shard does not save as it loaded")
		}
		_, _, _, _ = n.String(), n.Merge(&n), n.AddDesign(d, y), n.Add(list(1, 2), 3)
		if r, err := n.Solve(lsq.DropDependent()); err == nil {
			finiteCoef(t, r.Coef())
			_, _ = r.String(), expect.Err(r.Predict(d))
		}
	})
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
	expect.Near(t, "half of each row twice", expect.Must(twice.Solve()).StdErr()[1], baseStdErr, 0)
	for _, factor := range list(0, -1, 1.5, nan) {
		expect.Error(t, n.Forget(factor), lsq.ErrDomain)
	}
}
