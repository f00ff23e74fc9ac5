package accept

// These tests show how the public types print and log, also from inside a caller's struct.

import (
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/fixture"
)

// isPlain reports whether v points to a struct of exported fields, none of them embedded.
func isPlain(v any) bool {
	return !slices.ContainsFunc(reflect.VisibleFields(reflect.TypeOf(v).Elem()), func(f reflect.StructField) bool {
		return f.Anonymous || !f.IsExported()
	})
}

func TestEveryValuePrintsAndLogs(t *testing.T) {
	logged := func(v any) string {
		var b strings.Builder
		slog.New(slog.NewJSONHandler(&b, nil)).Info("", "v", v)
		_, text, _ := strings.Cut(b.String(), `"v":`)
		return text
	}
	for _, pointer := range append(fixture.EveryValue(), fixture.LineDesign(fixture.X)) {
		value := reflect.ValueOf(pointer).Elem().Interface()
		for _, verb := range []string{"%v", "%+v", "%s"} {
			text := fmt.Sprintf(verb, value)
			showsInside := strings.Contains(text, "0x") || strings.Contains(text, "infer.")
			if text != strings.TrimPrefix(fmt.Sprintf(verb, pointer), "&") || showsInside {
				t.Errorf("%T prints under %s as %s", value, verb, text)
			}
		}
		text := logged(pointer)
		if !strings.HasPrefix(text, "{") || strings.Contains(text, "ERROR") || len(text) > 400 && !isPlain(pointer) {
			t.Errorf("%T logs as %s", value, text)
		}
	}
	expect.Contains(t, fmt.Sprint(expect.Must(lsq.PoissonMLE([]int{3, 1, 4, 2, 0, 5, 3, 2}))),
		"rate 2.5 (std. error 0.559017), log-likelihood -14.6095, n = 8")
	expect.Contains(t, fmt.Sprint(expect.Must(lsq.NormalMLE([]float64{2, 4, 4, 4, 5, 5, 7, 9}))),
		"mean 5 (std. error 0.755929), variance 4 (unbiased 4.57143)")
	expect.Contains(t, logged(expect.Must(lsq.FitLine(fixture.X, fixture.Y))),
		`"coef":{"intercept":1.4,"x":0.8}`, `"df":3`)
	expect.Contains(t, logged(expect.Must(lsq.FitTrend(fixture.EveryStep(time.Hour), fixture.Y))),
		`"slope":0.8,`, `"per":"hour"`)
	expect.Contains(t, fmt.Sprintf("%+v %#v %v", lsq.Step{Iteration: 2}, lsq.PoissonEstimate{N: 1}, lsq.Ridge(1)),
		"{Iteration:2 Coef:[] Loss:0}", "lsq.PoissonEstimate{N:1,", "Ridge")
}

func TestAFailedFitLogsAsNil(t *testing.T) {
	for _, v := range append(fixture.EveryValue(), fixture.LineDesign(fixture.X)) {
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

// A labelledLine is a caller's type that embeds a fit, and has its own String.
type labelledLine struct {
	*lsq.Line
	ID string
}

func (l labelledLine) String() string { return l.ID }

// A stoppedAt is a caller's error that embeds a Step.
type stoppedAt struct{ lsq.Step }

func (stoppedAt) Error() string { return "enough" }

func TestOurMethodsLeaveTheCallersAlone(t *testing.T) {
	text := fmt.Sprint(labelledLine{expect.Must(lsq.FitLine(fixture.X, fixture.Y)), "mine"}, stoppedAt{})
	if text != "mine enough" {
		t.Errorf("they print as %q", text)
	}
	type own struct {
		lsq.Step
		lsq.PoissonEstimate
		ID string
	}
	loaded := fixture.Reloaded(&own{lsq.Step{Iteration: 2}, lsq.PoissonEstimate{N: 3}, "mine"})
	if loaded.Iteration != 2 || loaded.N != 3 || loaded.ID != "mine" {
		t.Errorf("it is loaded as %#v", loaded)
	}
	for _, v := range append(fixture.EveryValue(), fixture.LineDesign(fixture.X), &lsq.Forecast{}, &glm.Diagnostics{}) {
		_, formats := v.(fmt.Formatter)
		_, logs := v.(slog.LogValuer)
		if formats || logs && isPlain(v) {
			t.Errorf("%T has a Format, or is plain and has a LogValue", v)
		}
	}
}
