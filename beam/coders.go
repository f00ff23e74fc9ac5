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

// These are all the types whose fields Beam cannot see. One that cannot be saved, as a fit of the caller's own model cannot, fails the job.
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
	registerCoderOf(lsq.Design.MarshalJSON, (*lsq.Design).UnmarshalJSON) // which always fail
}

// stored is what a schema holds in the place of each.
type stored struct{ Data []byte }

func registerCoder[T encoding.BinaryMarshaler, P interface {
	*T
	encoding.BinaryUnmarshaler
}]() {
	registerCoderOf(T.MarshalBinary, func(v *T, data []byte) error { return P(v).UnmarshalBinary(data) })
}

// registerCoderOf does what beam.RegisterSchemaProvider does, but names the type with its package, as five are called Result.
func registerCoderOf[T any](save func(T) ([]byte, error), load func(*T, []byte) error) {
	t, storage := reflect.TypeFor[T](), reflect.TypeFor[stored]()
	schema.RegisterLogicalType(schema.ToLogicalType(t.PkgPath()+"."+t.Name(), t, storage))
	beam.RegisterType(t)
	coder.RegisterSchemaProviders(t,
		func(reflect.Type) (func(any, io.Writer) error, error) {
			encode, err := coder.RowEncoderForStruct(storage)
			return func(v any, w io.Writer) error {
				data, err := save(v.(T))
				if err != nil {
					return err
				}
				return encode(stored{data}, w)
			}, err
		},
		func(reflect.Type) (func(io.Reader) (any, error), error) {
			decode, err := coder.RowDecoderForStruct(storage)
			return func(r io.Reader) (any, error) {
				var v T
				s, err := decode(r)
				if err == nil {
					err = load(&v, s.(stored).Data)
				}
				return v, err
			}, err
		})
}
