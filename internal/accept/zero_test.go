package accept

// These tests are of nil and zero values of the public types.

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
	"github.com/lsq/lsq/lasso"
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/orthogonal"
	"github.com/lsq/lsq/robust"
)

// alwaysAnswer lists the methods that have an answer even where there is no fit.
var alwaysAnswer = []string{"MarshalJSON", "UnmarshalJSON", "MarshalBinary", "LogValue", "Digits", "Origin"}

// callableOnNil reports whether Go can call the named method on a nil pointer of that type. It cannot copy the value
// for String, or reach an embedded Result for one of its methods. Each curve has its own Diagnose.
func callableOnNil(kind reflect.Type, name string) bool {
	promoted := false
	if embedded, ok := kind.Elem().FieldByName("Result"); ok {
		_, promoted = reflect.PointerTo(embedded.Type).MethodByName(name)
	}
	return name != "String" && (!promoted || name == "Diagnose")
}

// argumentsFor returns arguments for a method, without its options. They are valid ones, or else zero values.
func argumentsFor(method reflect.Type) []reflect.Value {
	count := method.NumIn()
	if method.IsVariadic() {
		count--
	}
	return expect.Fill(count, func(i int) reflect.Value {
		for _, v := range []any{fixture.LineDesign(fixture.X), fixture.Y, 0.5, time.Hour} {
			if reflect.TypeOf(v) == method.In(i) {
				return reflect.ValueOf(v)
			}
		}
		return reflect.Zero(method.In(i))
	})
}

// saysNothing reports whether a method's value is one that claims nothing.
func saysNothing(v reflect.Value) bool {
	switch value := v.Interface().(type) {
	case float64:
		return math.IsNaN(value)
	case lsq.Test:
		return math.IsNaN(value.P)
	case string:
		return value == "no fit"
	case error:
		return true
	}
	return v.IsZero() && v.Kind() != reflect.Interface // a nil error would be a claim
}

// Each exported method of a nil or zero result returns NaN, nothing or an error, and does not panic.
func TestNilAndZeroResultsBehaveAlike(t *testing.T) {
	for _, zero := range []fmt.Stringer{
		new(lsq.Result), new(glm.Result), new(robust.Result), new(nonlinear.Result), new(mle.Result),
		new(mle.Distribution), new(lsq.Line), new(lsq.Polynomial), new(lsq.Exponential), new(lsq.Power), new(lsq.Trend),
		new(lasso.Result),
		new(robust.Line),
		new(orthogonal.Line), new(orthogonal.Plane),
	} {
		kind := reflect.TypeOf(zero)
		for _, r := range []reflect.Value{reflect.ValueOf(zero), reflect.Zero(kind)} {
			for k := range kind.NumMethod() {
				name := kind.Method(k).Name
				if slices.Contains(alwaysAnswer, name) || r.IsNil() && !callableOnNil(kind, name) {
					continue
				}
				for _, v := range r.Method(k).Call(argumentsFor(r.Method(k).Type())) {
					if !saysNothing(v) {
						t.Errorf("%v.%s gives %v, and nil is %v", kind, name, v, r.IsNil())
					}
				}
			}
		}
		if text := fmt.Sprint(reflect.ValueOf(zero).Elem()); text != "no fit" {
			t.Errorf("a zero %v prints as %s", kind.Elem(), text)
		}
		if loader, ok := reflect.Zero(kind).Interface().(json.Unmarshaler); ok {
			expect.Error(t, loader.UnmarshalJSON([]byte("{}")), lsq.ErrShape)
		}
	}
}

func TestAnEmptyValueEmptiesAUsedOne(t *testing.T) {
	for _, used := range fixture.EveryValue() {
		empty := reflect.New(reflect.TypeOf(used).Elem()).Interface()
		expect.OK(json.Unmarshal(expect.Must(json.Marshal(empty)), used))
		if fmt.Sprint(used) != fmt.Sprint(empty) {
			t.Errorf("%T is still %v", used, used)
		}
	}
	for _, text := range []string{`{"D": {}}`, `{"D": null}`, `{"D": { }}`} {
		own := struct{ D lsq.Design }{*fixture.LineDesign(fixture.X)}
		expect.OK(json.Unmarshal([]byte(text), &own))
		expect.Error(t, own.D.Err(), lsq.ErrShape, "no columns")
		expect.Must(lsq.Fit(own.D.Intercept(), fixture.Y))
	}
}
