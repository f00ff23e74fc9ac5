package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"unsafe"

	"github.com/lsq/lsq/internal/check"
)

// A number is a float64 that JSON can hold: NaN is null, and the infinities are the strings "+Inf" and "-Inf".
type number float64

func (v number) MarshalJSON() ([]byte, error) {
	switch x := float64(v); {
	case math.IsNaN(x):
		return []byte("null"), nil
	case math.IsInf(x, 0):
		return json.Marshal(strconv.FormatFloat(x, 'g', -1, 64))
	default:
		return json.Marshal(x)
	}
}

func (v *number) UnmarshalJSON(data []byte) error {
	special, ok := map[string]float64{"null": math.NaN(), `"+Inf"`: math.Inf(1), `"-Inf"`: math.Inf(-1)}[string(data)]
	if !ok {
		return json.Unmarshal(data, (*float64)(v))
	}
	*v = number(special)
	return nil
}

// withNumbers returns the type that has t's layout and fields, no methods, and a number for each float64.
func withNumbers(t reflect.Type) reflect.Type {
	switch t.Kind() {
	case reflect.Float64:
		return reflect.TypeFor[number]()
	case reflect.Slice:
		return reflect.SliceOf(withNumbers(t.Elem()))
	case reflect.Array:
		return reflect.ArrayOf(t.Len(), withNumbers(t.Elem()))
	case reflect.Struct:
		var fields []reflect.StructField
		for k := range t.NumField() {
			field := t.Field(k)
			field.Type = withNumbers(field.Type)
			fields = append(fields, field)
		}
		return reflect.StructOf(fields)
	}
	return t
}

// MarshalPlain is json.Marshal for a struct of exported fields, whose floats may be NaN or infinite.
func MarshalPlain[T any](v T) ([]byte, error) {
	return json.Marshal(reflect.NewAt(withNumbers(reflect.TypeFor[T]()), unsafe.Pointer(&v)).Interface())
}

// UnmarshalPlain reads what MarshalPlain wrote. It refuses a field that T does not have: a caller's struct that
// embeds a T inherits its UnmarshalJSON, and would otherwise lose its own fields without a word.
func UnmarshalPlain[T any](data []byte, v *T) error {
	return Replace(v, data, func() (loaded T, err error) {
		if !json.Valid(data) { // a Decoder stops after the first value
			return loaded, fmt.Errorf("%w: the data is not JSON", check.ErrFormat)
		}
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		fields := reflect.NewAt(withNumbers(reflect.TypeFor[T]()), unsafe.Pointer(&loaded))
		if err := decoder.Decode(fields.Interface()); err != nil {
			return loaded, fmt.Errorf("%w: %w; if your struct embeds a value of lsq's, give that field a name",
				check.ErrFormat, err)
		}
		return loaded, nil
	})
}

// Quote returns the JSON of a binary form: a string, in base64.
func Quote(data []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return json.Marshal(data)
}

// Unquote loads from that. As is usual in JSON, null changes nothing.
func Unquote(text []byte, load func([]byte) error) error {
	var data []byte
	if err := json.Unmarshal(text, &data); err != nil {
		return fmt.Errorf("%w: %w", check.ErrFormat, err)
	} else if data == nil {
		return nil
	}
	return load(data)
}
