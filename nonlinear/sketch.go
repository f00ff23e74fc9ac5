package nonlinear

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/refit"
)

// A sketch is the data in order of x, averaged down to a few hundred points, on which many guesses can be tried.
type sketch struct{ x, y, w []float64 }

func newSketch(x, y, roots []float64) *sketch {
	const mostPoints, mostSorted = 256, 1 << 15
	var order []int
	for i := 0; i < len(x); i += len(x)/mostSorted | 1 {
		order = append(order, i)
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(x[i], x[j]) })
	heaviest := 1.0
	if roots != nil {
		heaviest = slices.Max(roots)
	}
	s := new(sketch)
	for group := range slices.Chunk(order, (len(order)+mostPoints-1)/mostPoints) {
		var meanX, meanY, total float64
		for _, i := range group {
			w := 1.0
			if roots != nil {
				w = max(math.Pow(roots[i]/heaviest, 2), 1e-200)
			}
			total += w
			meanX, meanY = meanX+(x[i]-meanX)*(w/total), meanY+(y[i]-meanY)*(w/total)
		}
		s.x, s.y, s.w = append(s.x, meanX), append(s.y, meanY), append(s.w, total)
	}
	return s
}

func (s *sketch) most() float64  { return s.x[len(s.x)-1] }
func (s *sketch) width() float64 { return s.most() - s.x[0] }

func (s *sketch) leastAbove0() float64 {
	return s.x[max(0, slices.IndexFunc(s.x, func(x float64) bool { return x > 0 }))]
}

// peak is the x of the largest |y|.
func (s *sketch) peak() float64 {
	return s.x[slices.Index(s.y, slices.MaxFunc(s.y, func(a, b float64) int { return cmp.Compare(math.Abs(a), math.Abs(b)) }))]
}

// places are spread among the points, and one lies beyond each end.
func (s *sketch) places() []float64 {
	places := []float64{s.x[0] - s.width()/4, s.most() + s.width()/4}
	for k := range 21 {
		places = append(places, s.x[k*(len(s.x)-1)/20])
	}
	return places
}

func geometric(from, to float64, n int) (values []float64) {
	for k := range n {
		part := float64(k) / float64(n-1)
		values = append(values, math.Pow(from, 1-part)*math.Pow(to, part))
	}
	return values
}

func signed(values []float64) []float64 {
	for _, v := range values {
		values = append(values, -v)
	}
	return values
}

// start tries each guess at the shape, with the height and offset that suit it by linear least squares.
func (s *sketch) start(f *family, options *option.Set) (best []float64, origin float64, err error) {
	if s.width() == 0 {
		return nil, 0, fmt.Errorf("%w: x does not vary", lsq.ErrSingular)
	}
	solver, vector, least := refit.OpenColumns(options), vectors(3, len(s.x)), math.Inf(1)
	defer solver.Close()
	shape, roots, y, b := vector(), vector(), vector(), make([]float64, 0, len(f.names))
	for i, w := range s.w {
		roots[i] = math.Sqrt(w)
		y[i] = roots[i] * s.y[i]
	}
	columns := [][]float64{shape}
	if f.offset {
		columns = append(columns, roots)
	}
	for _, guess := range f.guesses(s) {
		b, end := append(append(b[:0], 1), guess...), s.most() // an exponential's origin is its high end
		if guess[0] < 0 {
			end = s.x[0]
		}
		if f.ratios {
			end = max(end, s.leastAbove0())
		}
		highest := 0.0
		for i, x := range s.x {
			v := f.shape(x, end, b)
			shape[i], highest = roots[i]*v, max(highest, v)
		}
		fit, err := solver.Fit(columns, y, 0)
		if err != nil || highest < 1e-3 {
			continue
		}
		if miss, c := dd.Ldexp(math.Sqrt(fit.RSS.Hi), fit.Unit()), fit.Own(); miss < least || best == nil {
			best, origin, least = append(append(append(best[:0], c[0]), guess...), c[1:]...), end, miss
		}
	}
	if best == nil {
		return nil, 0, fmt.Errorf("%w: no curve of this kind can be evaluated on these x; rescale them", lsq.ErrNotFinite)
	}
	return best, origin, nil
}
