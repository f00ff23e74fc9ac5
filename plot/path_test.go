package plot_test

import (
	"bytes"
	"encoding/xml"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/lasso"
	"github.com/lsq/lsq/plot"
)

func TestPathMarksTheChoiceInBothCharts(t *testing.T) {
	rng := expect.Rand(1)
	x := expect.Normal(rng, 40, 0, 1)
	y := expect.Fill(40, func(i int) float64 { return x[i] + rng.NormFloat64() })
	d := lsq.NewDesign().Intercept().Column("a<b", x).Column("noise", expect.Normal(rng, 40, 0, 1))
	for _, opt := range []lasso.Option{lasso.Mix(1), lasso.Mix(0), lasso.Penalty(0.1), lasso.Penalty(0)} {
		var svg bytes.Buffer
		expect.OK(plot.Path(&svg, expect.Must(lasso.Fit(d, y, opt)), plot.Title("A path")))
		expect.OK(xml.Unmarshal(svg.Bytes(), new(struct{})))
		text := svg.String()
		expect.Contains(t, text, "A path", "a&lt;b", "validation error", "λ = ")
		if strings.Count(text, `stroke-dasharray="5 4"`) != 2 || strings.Contains(text, "NaN") {
			t.Errorf("a mark is missing, or a number is NaN:\n%s", text)
		}
	}
	expect.Error(t, plot.Path(new(bytes.Buffer), nil), lsq.ErrShape)
}
