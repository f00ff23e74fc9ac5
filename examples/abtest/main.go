// Abtest analyses a simulated experiment in which each user is seen many times. The treatment does nothing. Taking the
// visits as independent usually finds an effect all the same, and allowing for the users does not.
//
//	go run ./examples/abtest
package main

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"

	"github.com/lsq/lsq"
)

func main() {
	if err := report(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func report(w io.Writer) error {
	var users, arms []string
	var minutes []float64
	random := rand.New(rand.NewPCG(1, 2))
	for user := range 200 {
		habit := 10 + 3*random.NormFloat64()
		for range 1 + random.IntN(60) {
			users, arms = append(users, fmt.Sprint(user)), append(arms, []string{"old", "new"}[user%2])
			minutes = append(minutes, habit+random.NormFloat64())
		}
	}
	d := lsq.NewDesign().Intercept().Factor("page", arms).Reference("page", "old")
	for _, way := range []struct {
		name string
		opts []lsq.Option
	}{{"each visit on its own", nil}, {"allowing for users", []lsq.Option{lsq.Clusters(users)}}} {
		fit, err := lsq.Fit(d, minutes, way.opts...)
		if err != nil {
			return err
		}
		lo, hi := fit.CoefIntervals(0.95)
		verdict := "no evidence of an effect"
		if fit.PValues()[1] < 0.05 {
			verdict = "an effect"
		}
		if _, err := fmt.Fprintf(w, "%s: %s (%+.2f minutes, 95%%: %+.2f to %+.2f)\n", way.name, verdict, fit.Coef()[1], lo[1], hi[1]); err != nil {
			return err
		}
	}
	return nil
}
