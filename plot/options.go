package plot

import (
	"maps"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
)

// An Option is the module's one option type.
type Option = lsq.Option

// Title sets the heading.
func Title(title string) Option {
	return option.Own(option.Title, func(s *settings) { s.title = title })
}

// Labels names the axes.
func Labels(x, y string) Option {
	return option.Own(option.Labels, func(s *settings) { s.labels = &labels{x, y} })
}

// LogX makes the x axis of [Fit] or [Histogram] logarithmic.
// Fit draws an x of 0, such as a control's dose, beyond a break in the axis.
func LogX() Option { return option.Own(option.LogX, func(s *settings) { s.logX = true }) }

// LogY makes the y axis of [Fit] or [Trend] logarithmic.
func LogY() Option { return option.Own(option.LogY, func(s *settings) { s.logY = true }) }

// Level sets the confidence level of the bands in [Fit] and [Trend]. The default is 0.95.
func Level(level float64) Option {
	return option.Own(option.Level, func(s *settings) { s.level = level })
}

// PredictionBand adds a wider band, for a new observation, from the curve's PredictionInterval. If the
// fit had [lsq.Sigmas], pass those too: the new observation then has their median.
func PredictionBand() Option {
	return option.Own(option.PredictionBand, func(s *settings) { s.predictionBand = true })
}

// Groups gives each point of [Fit] the colour of its label, with a legend. There may be up to 10. Each group that
// is in curves gets its own curve, over the range of its points, and Fit's own curve may then be nil.
func Groups(labels []string, curves map[string]Curve) Option {
	return option.Own(option.Groups, func(s *settings) {
		s.grouped = true
		s.groups = labels
		s.curves = maps.Clone(curves)
	})
}

// Limit makes [Trend] draw a limit, and go on to the time at which the trend reaches it, with the range of that time.
// The samples keep a third of the width, so a forecast that is far off is given only in the key.
func Limit(y float64) Option { return option.Own(option.Limit, func(s *settings) { s.limit = &y }) }

// Against makes [QQ] draw the values against the quantiles of d, and not those of the normal distribution.
func Against(d Distribution) Option {
	return option.Own(option.Against, func(s *settings) { s.against = &d })
}

// The options that each kind of plot takes.
const (
	commonOptions    = option.Title | option.Labels | option.SkipMissing
	curveOptions     = commonOptions | option.LogY | option.Level | option.Sigmas | option.PredictionBand
	fitOptions       = curveOptions | option.LogX | option.Groups
	trendOptions     = curveOptions | option.Limit
	qqOptions        = commonOptions | option.Against | option.Censored
	histogramOptions = commonOptions | option.LogX | option.Counts | option.Between
)

// settings are the checked options of one call. A pointer is nil if its option was not given.
type settings struct {
	title          string
	labels         *labels
	logX, logY     bool
	level          float64
	predictionBand bool
	limit          *float64
	against        *Distribution

	grouped bool
	groups  []string // the label of each point
	curves  map[string]Curve

	// These come from the options of other packages.
	choice  rows.Choice // with any sigmas or counts
	running []bool      // of Censored, or nil
	upper   []float64   // of Between, or nil
	watch   check.Watch
}

// labels are the names of the axes.
type labels struct{ x, y string }

// parse checks the options of the named function, which takes those kinds.
func parse(opts []Option, takes option.Kind, function string) (*settings, error) {
	s := &settings{level: 0.95}
	var options option.Set
	if err := option.ParseOwn(&options, s, opts, takes, "plot."+function); err != nil {
		return nil, err
	}
	s.choice = options.Rows
	s.running = options.Censoring.Running
	s.upper = options.Censoring.Ends
	s.watch = options.Limits.Watch
	return s, check.Level(s.level)
}
