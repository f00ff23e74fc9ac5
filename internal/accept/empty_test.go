package accept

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
	"github.com/lsq/lsq/mle"
	"github.com/lsq/lsq/nonlinear"
	"github.com/lsq/lsq/robust"
)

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

func TestNilAndZeroResultsBehaveAlike(t *testing.T) {
	arguments := map[reflect.Type]reflect.Value{}
	for _, v := range []reflect.Value{reflect.ValueOf(lineDesign(baseX)), reflect.ValueOf(baseY), reflect.ValueOf(0.5), reflect.ValueOf(time.Hour)} {
		arguments[v.Type()] = v
	}
	for _, zero := range []fmt.Stringer{new(lsq.Result), new(glm.Result), new(robust.Result), new(nonlinear.Result), new(mle.Result), new(mle.Distribution),
		new(lsq.Line), new(lsq.Polynomial), new(lsq.Exponential), new(lsq.Power), new(lsq.Trend)} {
		kind := reflect.TypeOf(zero)
		embedded, embedsResult := kind.Elem().FieldByName("Result")
		for _, r := range []reflect.Value{reflect.ValueOf(zero), reflect.Zero(kind)} {
			for k := range kind.NumMethod() {
				name, method := kind.Method(k).Name, r.Method(k)
				promoted := false
				if embedsResult {
					_, promoted = reflect.PointerTo(embedded.Type).MethodByName(name)
				}
				if slices.Contains([]string{"MarshalJSON", "UnmarshalJSON", "MarshalBinary", "LogValue", "Digits", "Origin"}, name) ||
					r.IsNil() && (promoted && name != "Diagnose" || name == "String") { // Go itself cannot reach a field of nil, or copy it
					continue
				}
				count := method.Type().NumIn()
				if method.Type().IsVariadic() {
					count--
				}
				for _, v := range method.Call(expect.Fill(count, func(i int) reflect.Value {
					if v, ok := arguments[method.Type().In(i)]; ok {
						return v
					}
					return reflect.Zero(method.Type().In(i))
				})) {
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
