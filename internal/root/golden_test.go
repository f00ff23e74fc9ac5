package root

import (
	"errors"
	"math"
	"testing"
)

func TestGoldenSectionFindsAKinkOnEitherSide(t *testing.T) {
	for _, kink := range []float64{-700.25, -1e-4, 0, 3e-3, 41} {
		least := math.Abs(kink)
		got, err := GoldenSection(0, 1e-3, func(x float64) (bool, error) {
			v := math.Abs(x - kink)
			better := v < least
			least = min(least, v)
			return better, nil
		})
		if err != nil || math.Abs(got-kink) > 2e-12 {
			t.Errorf("got %v and %v, want %v", got, err, kink)
		}
	}
}

func TestGoldenSectionStopsAtAnError(t *testing.T) {
	stop := errors.New("stop")
	for allowed := range 6 {
		calls := 0
		got, err := GoldenSection(5, 1, func(float64) (bool, error) {
			calls++
			if calls > allowed {
				return false, stop
			}
			return false, nil
		})
		if got != 5 || err != stop || calls != allowed+1 {
			t.Errorf("after %d of %d calls: %v and %v", calls, allowed, got, err)
		}
	}
}
