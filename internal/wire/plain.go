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
	switch string(data) {
	case "null":
		*v = number(math.NaN())
	case `"+Inf"`:
		*v = number(math.Inf(1))
	case `"-Inf"`:
		*v = number(math.Inf(-1))
	default:
		return json.Unmarshal(data, (*float64)(v))
	}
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

// asNumbers returns v as a pointer to the type that withNumbers gives, for package json to read or fill.
// The conversion is safe because the two types have the same layout.
func asNumbers[T any](v *T) any {
	return reflect.NewAt(withNumbers(reflect.TypeFor[T]()), unsafe.Pointer(v)).Interface()
}

// MarshalPlain returns the JSON of a struct of exported fields, whose floats may be NaN or infinite.
func MarshalPlain[T any](v T) ([]byte, error) {
	return json.Marshal(asNumbers(&v))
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
		if err := decoder.Decode(asNumbers(&loaded)); err != nil {
			return loaded, fmt.Errorf("%w: %w; if your struct embeds a value of lsq's, give that field a name",
				check.ErrFormat, err)
		}
		return loaded, nil
	})
}
