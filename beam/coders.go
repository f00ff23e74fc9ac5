package lsqbeam

import (
	"encoding"
	"io"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx/schema"
	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/robust"
)

// init registers a coder for each of lsq's types whose fields Beam cannot see.
// A value that cannot be saved, such as a fit of the caller's own model, fails the job.
func init() {
	registerCoder[lsq.NormalEquations]()
	registerCoder[lsq.Window]()
	registerCoder[lsq.TrendStream]()
	registerCoder[lsq.Result]()
	registerCoder[lsq.Line]()
	registerCoder[lsq.Polynomial]()
	registerCoder[lsq.Exponential]()
	registerCoder[lsq.Power]()
	registerCoder[lsq.Trend]()
	registerCoder[lsq.Estimates]()
	registerCoder[glm.Result]()
	registerCoder[robust.Result]()
	registerCoder[nonlinear.Result]()
	registerCoder[mle.Result]()
	registerCoder[mle.Distribution]()

	// These two methods always fail, so a Design fails the job, and does not arrive empty.
	registerCoderOf(lsq.Design.MarshalJSON, (*lsq.Design).UnmarshalJSON)
}

// stored is what a Beam schema holds in the place of one of lsq's values: its saved bytes.
type stored struct{ Data []byte }

// registerCoder has Beam ship a T in its binary form.
func registerCoder[T encoding.BinaryMarshaler, P interface {
	*T
	encoding.BinaryUnmarshaler
}]() {
	registerCoderOf(T.MarshalBinary, func(v *T, data []byte) error { return P(v).UnmarshalBinary(data) })
}

// registerCoderOf has Beam ship a T by save and load. It does what beam.RegisterSchemaProvider
// does, but names the type with its package, as five of the types are called Result.
func registerCoderOf[T any](save func(T) ([]byte, error), load func(*T, []byte) error) {
	t := reflect.TypeFor[T]()
	storage := reflect.TypeFor[stored]()
	newEncoder := func(reflect.Type) (func(any, io.Writer) error, error) {
		encode, err := coder.RowEncoderForStruct(storage)
		if err != nil {
			return nil, err
		}
		return func(v any, w io.Writer) error {
			data, err := save(v.(T))
			if err != nil {
				return err
			}
			return encode(stored{data}, w)
		}, nil
	}
	newDecoder := func(reflect.Type) (func(io.Reader) (any, error), error) {
		decode, err := coder.RowDecoderForStruct(storage)
		if err != nil {
			return nil, err
		}
		return func(r io.Reader) (any, error) {
			var v T
			s, err := decode(r)
			if err != nil {
				return v, err
			}
			err = load(&v, s.(stored).Data)
			return v, err
		}, nil
	}
	schema.RegisterLogicalType(schema.ToLogicalType(t.PkgPath()+"."+t.Name(), t, storage))
	beam.RegisterType(t)
	coder.RegisterSchemaProviders(t, newEncoder, newDecoder)
}
