package wire_test

// These tests show that damaged data, or data of another kind, is refused and does no harm.

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"encoding/gob"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/nonlinear"
)

func TestDamagedJSONIsRefused(t *testing.T) {
	l := expect.Must(lsq.FitLine(fixture.X, fixture.Y))
	data := expect.Must(json.Marshal(l))
	want := l.Result.String()
	for i := range data {
		damaged := slices.Clone(data)
		damaged[i] ^= 4
		// The last letter of base64 has spare bits, so one change may be harmless.
		if err := l.UnmarshalJSON(damaged); err != nil || i < len(data)-5 {
			expect.Error(t, err, lsq.ErrFormat)
		}
		expect.Error(t, l.UnmarshalJSON(data[:i]), lsq.ErrFormat)
	}
	if l.Result.String() != want {
		t.Error("damaged data changed the line")
	}
	expect.Error(t, json.Unmarshal([]byte(`{}`), l), lsq.ErrFormat)

	newer := bytes.Replace(data, []byte(`"version":3`), []byte(`"version":4`), 1)
	expect.Error(t, json.Unmarshal(newer, l), lsq.ErrFormat, "version 4", "upgrade")
	expect.Error(t, json.Unmarshal(data, new(lsq.Power)), lsq.ErrFormat, `"line"`)
}

func TestDataOfAnotherKindIsRefused(t *testing.T) {
	line := expect.Must(expect.Must(lsq.FitLine(fixture.X, fixture.Y)).MarshalBinary())
	for _, into := range []json.Unmarshaler{
		new(lsq.Design), new(lsq.Estimates), new(lsq.Window), new(lsq.Trend), new(nonlinear.Result), new(glm.Result),
	} {
		expect.Error(t, into.UnmarshalJSON(line), lsq.ErrFormat)
		if reflect.TypeOf(into) != reflect.TypeFor[*lsq.Design]() {
			expect.Error(t, into.(encoding.BinaryUnmarshaler).UnmarshalBinary(line), lsq.ErrFormat)
		}
	}
	if gob.NewEncoder(new(bytes.Buffer)).Encode(struct{ D *lsq.Design }{fixture.LineDesign(fixture.X)}) == nil {
		t.Error("gob takes a design")
	}
}

func TestAPlainStructRefusesFieldsThatItWouldLose(t *testing.T) {
	var own struct {
		lsq.NormalEstimate
		Sensor string
	}
	expect.Error(t, json.Unmarshal([]byte(`{"N": 2, "Mean": 1, "Sensor": "a"}`), &own),
		lsq.ErrFormat, `"Sensor"`, "name")
	for _, into := range []json.Unmarshaler{
		new(lsq.Test), new(lsq.Diagnostics), new(glm.Diagnostics), new(lsq.Design),
	} {
		expect.Error(t, into.UnmarshalJSON([]byte(`{"Sensor": "a"}`)), lsq.ErrFormat)
	}
}

func TestDamagedShardsAreRefused(t *testing.T) {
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

// useFrame loads the body of a shard. It must be refused, or else save as it loaded and give no wild fit.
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
			expect.Finite(t, r.Coef())
			_ = r.String()
		}
	}

	// These may fail, but must not panic.
	_ = n.String()
	_ = n.Merge(&n)
	_ = n.AddDesign(d, y)
	_ = n.Add([]float64{1, 2}, 3)
	if r, err := n.Solve(lsq.DropDependent()); err == nil {
		expect.Finite(t, r.Coef())
		_ = r.String()
		_ = expect.Err(r.Predict(d))
	}
}

// Each field of a shard in turn takes wild values, behind a checksum that holds.
func TestShardsWithWildValuesAreRefusedOrUsable(t *testing.T) {
	n, d, y := richShard()
	faded := fixture.Shipped(n)
	expect.OK(faded.Forget(0.5))
	for _, data := range [][]byte{
		expect.Must(faded.MarshalBinary()),
		expect.Must(fixture.Accumulate(fixture.LineDesign(fixture.X), fixture.Y).MarshalBinary()),
		expect.Golden("shard-v1.bin", nil),
	} {
		step := 1
		if len(data) >= 500 && !expect.Long() {
			step = 3
		}
		for at := 5; at+12 <= len(data); at += step {
			for _, wild := range []uint32{0, 1, 3} {
				body := slices.Clone(data[:len(data)-4])
				binary.LittleEndian.PutUint32(body[at:], wild)
				useFrame(t, body, d, y)
			}
			for _, wild := range []float64{1e300, -1e300, 1e-300, 1e6} {
				body := slices.Clone(data[:len(data)-4])
				binary.LittleEndian.PutUint64(body[at:], math.Float64bits(wild))
				useFrame(t, body, d, y)
			}
		}
	}
}

// FuzzShard loads any bytes as a shard. It supplies the right checksum, so that it reaches the checks of the fields.
func FuzzShard(f *testing.F) {
	n, d, y := richShard()
	for _, seed := range []*lsq.NormalEquations{
		n,
		new(lsq.NormalEquations),
		fixture.Accumulate(fixture.LineDesign(fixture.X), fixture.Y),
	} {
		data := expect.Must(seed.MarshalBinary())
		f.Add(data[:len(data)-4])
	}
	f.Fuzz(func(t *testing.T, body []byte) { useFrame(t, body, d, y) })
}
