package plot

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/mle"
)

type function func(float64) float64

func (f function) At(x float64) float64 { return f(x) }

// drawn returns the picture and its texts, and requires it to be well-formed, with no NaN or Inf.
func drawn(t *testing.T, draw func(w io.Writer) error) (svg string, texts []string) {
	t.Helper()
	var b bytes.Buffer
	expect.OK(draw(&b))
	var picture struct {
		Texts  []string `xml:"g>text"`
		Inside []string `xml:"svg>text"`
	}
	expect.OK(xml.Unmarshal(b.Bytes(), &picture))
	if svg = b.String(); strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") {
		t.Errorf("the picture has a number that is not finite:\n%s", svg)
	}
	return svg, append(picture.Texts, picture.Inside...)
}

func path(svg, class string) string {
	return regexp.MustCompile(`class="lsq-` + class + `".* d="(.*?)"`).FindStringSubmatch(svg)[1]
}

func TestFit(t *testing.T) {
	x, y := []float64{0, 1, 2, 3, 4}, []float64{1, 3, 2, 5, 4}
	const label = `</text><script>"a" & b`
	svg, texts := drawn(t, func(w io.Writer) error {
		return Fit(w, x, y, expect.Must(lsq.FitLine(x, y)), Title(label), Labels("t\x00", label))
	})
	if want := []string{"t\uFFFD", label}; texts[0] != label || !slices.Equal(texts[len(texts)-2:], want) {
		t.Errorf("the labels read %q", texts)
	}
	if strings.Count(path(svg, "points"), "M") != 5 || path(svg, "band") == "" {
		t.Errorf("the points or the band are missing:\n%s", svg)
	}
	svg, _ = drawn(t, func(w io.Writer) error {
		return Fit(w, x, y, function(func(x float64) float64 { return math.Sqrt((x - 1) * (x - 3)) }), LogY())
	})
	if strings.Count(path(svg, "curve"), "M") != 2 || strings.Contains(svg, `class="lsq-band"`) {
		t.Errorf("want a curve in two pieces, and no band:\n%s", svg)
	}
}

func TestBarsBandsAndGroups(t *testing.T) {
	x, y, sigmas := []float64{0, 1, 2, 3, 4, 5}, []float64{1, 3, 2, 5, 4, 7}, []float64{1, 1, 2, 1, 1, 3}
	line := expect.Must(lsq.FitLine(x, y, lsq.Sigmas(sigmas)))
	svg, _ := drawn(t, func(w io.Writer) error { return Fit(w, x, y, line, lsq.Sigmas(sigmas), PredictionBand()) })
	if strings.Count(path(svg, "points"), "V") != 6 || strings.Count(svg, `class="lsq-band"`) != 2 {
		t.Errorf("want six bars and two bands:\n%s", svg)
	}
	expect.Error(t, Fit(io.Discard, x, y, line, PredictionBand()), lsq.ErrDomain, "Sigmas")
	labels := []string{"b", "<a>", "b", "<a>", "b", "<a>"}
	svg, texts := drawn(t, func(w io.Writer) error { return Fit(w, x, y, nil, Groups(labels, map[string]Curve{"b": line})) })
	if !slices.Equal(texts[:2], []string{"<a>", "b"}) || strings.Count(svg, palette[1]) != 2 || strings.Count(svg, palette[2]) != 4 {
		t.Errorf("want a key and points for both groups, and a curve and a band for the second:\n%s", svg)
	}
	expect.Error(t, Fit(io.Discard, x, y, nil, Groups(labels, map[string]Curve{"c": line})), lsq.ErrShape, `"c"`)
	expect.Error(t, Fit(io.Discard, x, y, line, Groups(labels[1:], nil)), lsq.ErrShape, "Groups")
	expect.Error(t, Fit(io.Discard, x, y, line, Groups(strings.Split("abcdefghijk", ""), nil)), lsq.ErrTooLarge, "groups")
}

func TestANarrowPeakIsDrawn(t *testing.T) {
	peak := function(func(x float64) float64 { return 100 * math.Exp(-(x-1506)*(x-1506)/8) })
	x := expect.Fill(3000, func(i int) float64 { return float64(i) })
	c := newChart(new(settings), labels{})
	expect.OK(c.setPoints(x, expect.Fill(len(x), func(i int) float64 { return peak(x[i]) }), false))
	points := expect.Must(c.evaluate(peak, c.x, check.Watch{}))
	if !slices.Contains(points, point{1506, 100}) || len(points) > curveSteps+3 {
		t.Errorf("the curve has %d points, or misses the top", len(points))
	}
}

func TestALegendKeepsLongLabels(t *testing.T) {
	labels := []string{"Treatment with drug A, high dose", "Treatment with drug A, low dose"}
	_, texts := drawn(t, func(w io.Writer) error {
		return Fit(w, []float64{1, 2}, []float64{1, 2}, function(math.Sqrt), Groups(labels, nil))
	})
	expect.Contains(t, strings.Join(texts, "|"), labels...)
}

func TestAContextStopsTheCurve(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	calls := 0
	err := Fit(io.Discard, []float64{1, 2}, []float64{1, 2}, function(func(x float64) float64 { cancel(); calls++; return x }), lsq.Context(ctx))
	if !errors.Is(err, context.Canceled) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestCrowdedPictureStaysSmall(t *testing.T) {
	const n = 400_000
	rng := expect.Rand(1)
	uniform := func(int) float64 { return rng.Float64() }
	x, y, labels, curves := expect.Fill(n, uniform), expect.Fill(n, uniform), make([]string, n), map[string]Curve{}
	line := expect.Must(lsq.FitLine(x, y))
	for i := range labels {
		labels[i] = string(rune('a' + i%10))
		curves[labels[i]] = line
	}
	sigmas := lsq.Sigmas(expect.Fill(n, func(int) float64 { return 1e-3 }))
	if svg, _ := drawn(t, func(w io.Writer) error { return Fit(w, x, y, line, sigmas, Groups(labels, curves), PredictionBand()) }); len(svg) >= 1e6 {
		t.Errorf("the picture has %d bytes", len(svg))
	}
}

func TestLongTitleWraps(t *testing.T) {
	title := strings.TrimSpace(strings.Repeat("Absorbance of the standards ", 6))
	_, texts := drawn(t, func(w io.Writer) error { return Residuals(w, []float64{1, 2}, []float64{1, -1}, Title(title)) })
	if strings.Join(texts[:3], " ") != title || len(texts[0]) > 85 {
		t.Errorf("the title is set as %q", texts[:3])
	}
}

func TestTicksAreRound(t *testing.T) {
	for _, c := range []struct {
		axis
		want string
	}{
		{axis{log: false, least: -0.04, most: 0.73}, "0 0.1 0.2 0.3 0.4 0.5 0.6 0.7"},
		{axis{log: false, least: -37, most: 110}, "-20 0 20 40 60 80 100"},
		{axis{log: false, least: 1.7e9 - 1, most: 1.7e9 + 1.2}, "1699999999 1699999999.5 1700000000 1700000000.5 1700000001"},
		{axis{log: false, least: 0, most: 3.1e-20}, "0 5e-21 1e-20 1.5e-20 2e-20 2.5e-20 3e-20"},
		{axis{log: true, least: 0.3, most: 11}, "0.5 1 2 5 10"},
		{axis{log: true, least: 1e-31, most: 2e30}, "1e-30 1e-20 1e-10 1e+00 1e+10 1e+20 1e+30"},
	} {
		var labels []string
		for _, tick := range c.ticks(8) {
			labels = append(labels, tick.label)
		}
		if got := strings.Join(labels, " "); got != c.want {
			t.Errorf("%v has the ticks %s, want %s", c.axis, got, c.want)
		}
	}
}

func TestAnyRange(t *testing.T) {
	values := []float64{0, 5e-324, 1e-310, 1e-300, 1, 1 + 0x1p-52, 1.7e18, 1.7e18 + 256, 1e300, math.MaxFloat64, -1, -math.MaxFloat64}
	for _, a := range values {
		for _, b := range values {
			v := []float64{a, b}
			drawn(t, func(w io.Writer) error { return Residuals(w, v, v) })
			drawn(t, func(w io.Writer) error { return QQ(w, v) })
			if a > 0 && b > 0 {
				svg, _ := drawn(t, func(w io.Writer) error { return Fit(w, v, v, function(math.Sqrt), LogX(), LogY()) })
				if path(svg, "points") == "" {
					t.Errorf("no point is drawn for %g", v)
				}
			}
		}
	}
}

func TestManyPointsKeepTheirOutliers(t *testing.T) {
	rng := expect.Rand(1)
	uniform := func() []float64 { return expect.Fill(expect.Cases(1e6), func(int) float64 { return rng.Float64() }) }
	x, y := uniform(), uniform()
	if svg, _ := drawn(t, func(w io.Writer) error { return Residuals(w, x, y) }); len(svg) >= 1e6 {
		t.Errorf("the file has %d bytes", len(svg))
	}
	y[777] = 50 // which belongs 4% of the range below the top of the frame, at 18 + 350·0.04/1.08
	svg, _ := drawn(t, func(w io.Writer) error { return Residuals(w, x, y) })
	expect.Contains(t, path(svg, "points"), " 31.0h0")
}

type brokenWriter struct{}

var errBroken = errors.New("broken")

func (brokenWriter) Write([]byte) (int, error) { return 0, errBroken }

func TestBadInput(t *testing.T) {
	v, gap, f := []float64{0, 1}, []float64{1, math.NaN()}, function(math.Sin)
	expect.Error(t, Fit(io.Discard, v, v[:1], f), lsq.ErrShape)
	expect.Error(t, Fit(io.Discard, v, v, nil), lsq.ErrShape)
	expect.Error(t, Fit(io.Discard, []float64{-1, 1}, []float64{1, 1}, f, LogX()), lsq.ErrDomain, "row 0")
	expect.Error(t, Fit(io.Discard, []float64{0, 0}, []float64{1, 1}, f, LogX()), lsq.ErrDomain, "every x is 0")
	expect.Error(t, Fit(io.Discard, v, v, f, Level(95)), lsq.ErrDomain, "level")
	expect.Error(t, Fit(io.Discard, v, gap, f), lsq.ErrNotFinite, "row 1")
	expect.Error(t, Residuals(io.Discard, v, []float64{1, math.Inf(1)}), lsq.ErrNotFinite, "row 1")
	expect.Error(t, QQ(io.Discard, []float64{1, math.Inf(1)}), lsq.ErrNotFinite, "row 1")
	expect.Error(t, Fit(io.Discard, v, v, function(func(float64) float64 { return math.NaN() })), lsq.ErrShape, "float64")
	expect.Error(t, QQ(io.Discard, nil), lsq.ErrTooFewRows)
	expect.Error(t, QQ(io.Discard, v, LogY()), lsq.ErrDomain, "does not apply")
	expect.Error(t, QQ(nil, v), lsq.ErrShape)
	expect.Error(t, QQ(brokenWriter{}, v), errBroken)
	drawn(t, func(w io.Writer) error { return Residuals(w, gap, gap) }) // as a fit that skipped a row leaves them
	drawn(t, func(w io.Writer) error { return QQ(w, gap) })
	drawn(t, func(w io.Writer) error { return Fit(w, v, gap, f, lsq.SkipMissing()) })
}

func TestDistributions(t *testing.T) {
	x := []float64{1, 1, 2, 2, 2, 3, 3, 6}
	for _, family := range []mle.Family{mle.Gamma, mle.Poisson} {
		d := expect.Must(mle.Fit(family, x))
		svg, _ := drawn(t, func(w io.Writer) error { return Histogram(w, x, d) })
		// Each bar has four corners. Counts from 1 to 6 get a bar each, and a step of two points for its chance.
		if corners, curve := strings.Count(path(svg, "points"), "L")+1, strings.Count(path(svg, "curve"), "L")+1; family == mle.Poisson && (corners != 24 || curve != 12) || family == mle.Gamma && (corners != 20 || curve != curveSteps+1) {
			t.Errorf("%v: %d corners, and %d points on the curve", family, corners, curve)
		}
		svg, _ = drawn(t, func(w io.Writer) error { return QQ(w, x, Against(d)) })
		expect.Contains(t, svg, "fitted quantile")
	}
	expect.Error(t, Histogram(io.Discard, x, nil), lsq.ErrShape)
	expect.Error(t, QQ(io.Discard, x, Against((*mle.Distribution)(nil))), lsq.ErrShape)
	expect.Error(t, Histogram(io.Discard, nil, expect.Must(mle.Fit(mle.Normal, x))), lsq.ErrTooFewRows)
}
