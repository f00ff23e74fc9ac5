package report

import (
	"fmt"
	"io"
	"log/slog"
	"math"
	"reflect"
	"strings"
)

// Float is slog.Float64, except that NaN and the infinities are text, which a JSON handler can write.
func Float(key string, v float64) slog.Attr {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return slog.String(key, Number(v))
	}
	return slog.Float64(key, v)
}

// Fields returns the group of a struct's fields that are single numbers, under their names in lower case.
func Fields[T any](v T) slog.Value {
	var group []slog.Attr
	for k, value := 0, reflect.ValueOf(v); k < value.NumField(); k++ {
		if key, field := strings.ToLower(value.Type().Field(k).Name), value.Field(k); field.CanFloat() {
			group = append(group, Float(key, field.Float()))
		} else if field.CanInt() {
			group = append(group, slog.Int64(key, field.Int()))
		}
	}
	return slog.GroupValue(group...)
}

// FormatFields implements [fmt.Formatter] for a struct of exported fields, which prints as it would without that method.
func FormatFields[T any](f fmt.State, verb rune, v T) {
	bare := reflect.StructOf(reflect.VisibleFields(reflect.TypeOf(v)))
	text := fmt.Sprintf(fmt.FormatString(f, verb), reflect.ValueOf(v).Convert(bare).Interface())
	io.WriteString(f, strings.Replace(text, bare.String(), reflect.TypeOf(v).String(), 1))
}
