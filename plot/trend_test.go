package plot

import (
	"io"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
)

var epoch = time.Date(2026, 3, 28, 9, 17, 0, 0, time.UTC)

func TestDatesAreRound(t *testing.T) {
	for span, want := range map[float64]string{
		0.5:        "09:17:00 09:17:00.1 09:17:00.2 09:17:00.3 09:17:00.4 09:17:00.5",
		3600:       "09:20 09:30 09:40 09:50 10:00 10:10",
		day:        "12:00 18:00 Mar 29 06:00",
		10 * day:   "Mar 30 Apr 1 Apr 3 Apr 5 Apr 7",
		year:       "May 2026 Jul 2026 Sep 2026 Nov 2026 Jan 2027 Mar 2027",
		100 * year: "2040 2060 2080 2100 2120",
	} {
		ticks, _ := (&axis{most: span, epoch: &epoch}).timeTicks(6)
		var labels []string
		for _, tick := range ticks {
			labels = append(labels, tick.label)
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("%v seconds have the ticks %s, want %s", span, got, want)
		}
	}
}

func TestDatesOverAChangeOfTheClocks(t *testing.T) {
	start := time.Date(2026, 3, 7, 23, 30, 0, 0, expect.Must(time.LoadLocation("America/New_York")))
	ticks, context := (&axis{most: 6 * 3600, epoch: &start}).timeTicks(4)
	if len(ticks) != 3 || ticks[1].label != "04:00" || context != " (from 2026-03-08, EST then EDT)" {
		t.Errorf("got the ticks %v and %q", ticks, context)
	}
}

func TestTrendShowsItsLimit(t *testing.T) {
	var times []time.Time
	for k := range 5 {
		times = append(times, epoch.AddDate(0, 0, 10*k))
	}
	y := []float64{11, 19, 30, 39, 51} // 10 + days, by least squares
	trend := expect.Must(lsq.FitTrend(times, y))
	for limit, want := range map[float64]string{110: "limit 110: 2026-07-06", 40: "limit 40: already past", -5: "limit -5: the trend stays above it"} {
		_, texts := drawn(t, func(w io.Writer) error { return Trend(w, times, y, trend, Limit(limit), PredictionBand()) })
		if !slices.Contains(texts, want) {
			t.Errorf("no %q in %q", want, texts)
		}
	}
	y = []float64{50, 52, 47, 51, 49}
	_, texts := drawn(t, func(w io.Writer) error { return Trend(w, times, y, expect.Must(lsq.FitTrend(times, y)), Limit(56)) })
	expect.Contains(t, strings.Join(texts, "|"), "stays below it, but may cross from 2026-")
	expect.Error(t, Trend(io.Discard, times, y, nil), lsq.ErrShape, "fit")
	expect.Error(t, Trend(io.Discard, times, y[1:], trend), lsq.ErrShape, "y")
	expect.Error(t, Trend(io.Discard, times, y, trend, LogX()), lsq.ErrDomain, "LogX")
}

// hourly returns the times and values of a metric over some days, with a little noise.
func hourly(days int, metric func(days float64) float64) (times []time.Time, y []float64) {
	random := rand.New(rand.NewPCG(1, 2))
	for hour := range 24 * days {
		times = append(times, epoch.Add(time.Duration(hour)*time.Hour))
		y = append(y, metric(float64(hour)/24)+0.1*random.NormFloat64())
	}
	return times, y
}

// places returns the coordinates of the points in a path.
func places(path string) (xs, ys []float64) {
	for _, match := range regexp.MustCompile(`[ML](\S+) ([-0-9.]+)`).FindAllStringSubmatch(path, -1) {
		xs = append(xs, expect.Must(strconv.ParseFloat(match[1], 64)))
		ys = append(ys, expect.Must(strconv.ParseFloat(match[2], 64)))
	}
	return xs, ys
}

func TestTrendLabelsItsRangeAndKeepsItsSamplesReadable(t *testing.T) {
	times, y := hourly(10, func(days float64) float64 { return days })
	trend := expect.Must(lsq.FitTrend(times, y))
	for _, limit := range []float64{12, 22, 35, 1e4} {
		svg, texts := drawn(t, func(w io.Writer) error { return Trend(w, times, y, trend, Limit(limit), Level(0.9)) })
		f := expect.Must(trend.RisesTo(limit, times[len(times)-1], 0.9))
		ends := regexp.MustCompile(`90% range: (.*) to (.*?)\|`).FindStringSubmatch(strings.Join(texts, "|"))
		expect.Contains(t, ends[1], f.Earliest.Format("2006"))
		expect.Contains(t, ends[2], f.Latest.Format("2006"))
		xs, ys := places(path(svg, "points"))
		if wide, high := slices.Max(xs)-slices.Min(xs), slices.Max(ys)-slices.Min(ys); wide < width/3 || high < height/6 {
			t.Errorf("with a limit of %v, the samples take %v by %v pixels", limit, wide, high)
		}
	}
}

func TestTrendOfAWalkHasTheBandOfTheMetric(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	level := 0.0
	times, y := hourly(20, func(float64) float64 {
		level += random.NormFloat64()
		return level
	})
	trend := expect.Must(lsq.FitTrend(times, y))
	svg, _ := drawn(t, func(w io.Writer) error { return Trend(w, times, y, trend, Limit(100), PredictionBand()) })
	expect.Contains(t, svg, "or later, perhaps never")
	expect.Contains(t, svg, "95% band of the metric")
	if strings.Contains(svg, "band of the trend") {
		t.Error("the wide confidence band is drawn")
	}
}

func TestTrendDrawsItsSeasons(t *testing.T) {
	for _, days := range []int{10, 90, 400} {
		times, y := hourly(days, func(days float64) float64 { return 50 + 20*math.Cos(2*math.Pi*days) })
		trend := expect.Must(lsq.FitTrend(times, y, lsq.Seasons(24*time.Hour)))
		svg, _ := drawn(t, func(w io.Writer) error { return Trend(w, times, y, trend) })
		_, samples := places(path(svg, "points"))
		_, curve := places(path(svg, "curve"))
		nearTop := slices.Min(samples) + 0.05*(slices.Max(samples)-slices.Min(samples))
		peaks := 0
		for k, y := range curve {
			if y < nearTop && (k == 0 || curve[k-1] >= nearTop) {
				peaks++
			}
		}
		want := days + 1
		if days == 400 { // an envelope stays at the top
			want = 1
		}
		if peaks < want-1 || peaks > want || peaks == 0 || len(svg) > 200e3 {
			t.Errorf("%d days have %d peaks, in %d bytes", days, peaks, len(svg))
		}
	}
}

func TestASeasonalTrendApproachesItsLimitFromTheSideOfItsLine(t *testing.T) {
	// The samples start in a peak that is above the limit, and end in a trough.
	times, y := hourly(10, func(days float64) float64 { return 50 + 20*math.Cos(2*math.Pi*days) })
	times, y = times[:len(times)-12], y[:len(y)-12]
	trend := expect.Must(lsq.FitTrend(times, y, lsq.Seasons(24*time.Hour)))
	svg, _ := drawn(t, func(w io.Writer) error { return Trend(w, times, y, trend, Limit(60)) })
	expect.Contains(t, svg, "limit 60: 2026-04-07 05:1") // four hours before the next peak
}
