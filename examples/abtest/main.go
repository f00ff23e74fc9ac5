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

// simulate returns the user, the page and the minutes spent, for each visit.
// Each user always sees the same page, and has a habit that has nothing to do with it.
func simulate() (users, pages []string, minutes []float64) {
	random := rand.New(rand.NewPCG(1, 2))
	for user := range 200 {
		page := "old"
		if user%2 == 1 {
			page = "new"
		}
		habit := 10 + 3*random.NormFloat64()
		visits := 1 + random.IntN(60)
		for range visits {
			users = append(users, fmt.Sprint(user))
			pages = append(pages, page)
			minutes = append(minutes, habit+random.NormFloat64())
		}
	}
	return users, pages, minutes
}

// report fits the experiment twice: with classical standard errors, and with standard errors clustered by user.
func report(w io.Writer) error {
	users, pages, minutes := simulate()
	d := lsq.NewDesign().Intercept().Factor("page", pages).Reference("page", "old")

	plain, err := lsq.Fit(d, minutes)
	if err != nil {
		return err
	}
	clustered, err := lsq.Fit(d, minutes, lsq.Clusters(users))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "each visit on its own: %s\nallowing for users: %s\n", verdict(plain), verdict(clustered))
	return err
}

// verdict says whether a fit finds an effect of the new page, and gives its size with a confidence interval.
func verdict(fit *lsq.Result) string {
	const newPage = 1 // its coefficient follows the constant
	finding := "no evidence of an effect"
	if fit.PValues()[newPage] < 0.05 {
		finding = "an effect"
	}
	lo, hi := fit.CoefIntervals(0.95)
	effect := fit.Coef()[newPage]
	return fmt.Sprintf("%s (%+.2f minutes, 95%%: %+.2f to %+.2f)", finding, effect, lo[newPage], hi[newPage])
}
