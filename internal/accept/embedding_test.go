package accept

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
)

type labelledLine struct {
	*lsq.Line
	ID string
}

func (l labelledLine) String() string { return l.ID }

type stoppedAt struct{ lsq.Step }

func (stoppedAt) Error() string { return "enough" }

func TestOurMethodsLeaveTheCallersAlone(t *testing.T) {
	if text := fmt.Sprint(labelledLine{expect.Must(lsq.FitLine(baseX, baseY)), "mine"}, stoppedAt{}); text != "mine enough" {
		t.Errorf("they print as %q", text)
	}
	type own struct {
		lsq.Step
		lsq.PoissonEstimate
		ID string
	}
	if loaded := reloaded(&own{lsq.Step{Iteration: 2}, lsq.PoissonEstimate{N: 3}, "mine"}); loaded.Iteration != 2 || loaded.N != 3 || loaded.ID != "mine" {
		t.Errorf("it is loaded as %#v", loaded)
	}
	for _, v := range append(everyValue(), lineDesign(baseX), &lsq.Forecast{}, &glm.Diagnostics{}) {
		_, formats := v.(fmt.Formatter)
		_, logs := v.(slog.LogValuer)
		if formats || logs && isPlain(v) {
			t.Errorf("%T has a Format, or is plain and has a LogValue", v)
		}
	}
}

// isPlain reports whether v points to a struct of exported fields, none of them embedded.
func isPlain(v any) bool {
	return !slices.ContainsFunc(reflect.VisibleFields(reflect.TypeOf(v).Elem()), func(f reflect.StructField) bool { return f.Anonymous || !f.IsExported() })
}

func TestAPlainStructRefusesFieldsThatItWouldLose(t *testing.T) {
	var own struct {
		lsq.NormalEstimate
		Sensor string
	}
	expect.Error(t, json.Unmarshal([]byte(`{"N": 2, "Mean": 1, "Sensor": "a"}`), &own), lsq.ErrFormat, `"Sensor"`, "name")
	for _, into := range []json.Unmarshaler{new(lsq.Test), new(lsq.Diagnostics), new(glm.Diagnostics), new(lsq.Design)} {
		expect.Error(t, into.UnmarshalJSON([]byte(`{"Sensor": "a"}`)), lsq.ErrFormat)
	}
}

func TestAFailedFitLogsAsNil(t *testing.T) {
	for _, v := range append(everyValue(), lineDesign(baseX)) {
		if _, byValue := v.(*lsq.Estimates); byValue { // no call returns a pointer to those
			continue
		}
		var b strings.Builder
		null := reflect.Zero(reflect.TypeOf(v)).Interface()
		slog.New(slog.NewJSONHandler(&b, nil)).Info("", "fit", null)
		slog.New(slog.NewTextHandler(&b, nil)).Info("", "fit", null)
		expect.Contains(t, b.String(), `"fit":null}`, "fit=<nil>\n")
	}
}

func TestAnEmptyValueEmptiesAUsedOne(t *testing.T) {
	for _, used := range everyValue() {
		empty := reflect.New(reflect.TypeOf(used).Elem()).Interface()
		expect.OK(json.Unmarshal(expect.Must(json.Marshal(empty)), used))
		if fmt.Sprint(used) != fmt.Sprint(empty) {
			t.Errorf("%T is still %v", used, used)
		}
	}
	for _, text := range []string{`{"D": {}}`, `{"D": null}`, `{"D": { }}`} {
		own := struct{ D lsq.Design }{*lineDesign(baseX)}
		expect.OK(json.Unmarshal([]byte(text), &own))
		expect.Error(t, own.D.Err(), lsq.ErrShape, "no columns")
		expect.Must(lsq.Fit(own.D.Intercept(), baseY))
	}
}

// The race detector judges this.
func TestSavingOnlyReads(t *testing.T) {
	d := lsq.NewDesign().Intercept().Spline("x", baseX, 2).Func("f", baseX, math.Exp)
	fit := expect.Must(lsq.Fit(d, baseY))
	want := expect.Must(fit.Predict(d))
	values := append(everyValue(), fit, accumulate(d, baseY))
	var wait sync.WaitGroup
	for range 2 {
		wait.Add(1)
		go func() {
			defer wait.Done()
			for _, v := range values {
				expect.Must(json.Marshal(v))
				expect.AllNear(t, "predictions", expect.Must(fit.Predict(d)), want, 0)
			}
		}()
	}
	wait.Wait()
}
