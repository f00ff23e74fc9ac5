package glm_test

import (
	"errors"
	"fmt"
	"log"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
	"github.com/lsq/lsq/mle"
)

// Are the weekly accidents becoming more frequent?
func ExampleFitPoisson() {
	week := []float64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
	accidents := []float64{1, 3, 2, 4, 2, 5, 7, 4, 8, 9}
	design := func(week ...float64) *lsq.Design { return lsq.NewDesign().Intercept().Column("week", week) }
	fit, err := glm.FitPoisson(design(week...), accidents)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fit)
	lo, hi, err := fit.MeanIntervals(design(11), 0.95)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("up %.0f%% a week, to a mean of %.1f to %.1f in week 11\n", 100*math.Expm1(fit.Coef()[1]), lo[0], hi[0])
	// Output:
	//            coefficient  std. error       z         p
	// intercept     0.360734    0.417696  0.8636    0.3878
	//      week     0.183346   0.0562773   3.258  0.001122
	// Poisson deviance 3.60167 on 8 degrees of freedom, null deviance 15.1088
	// dispersion 0.430626, which the errors assume to be 1
	// AIC 39.6324
	// up 20% a week, to a mean of 6.3 to 18.4 in week 11
}

func ExampleFitLogistic() {
	d := lsq.NewDesign().Intercept().Factor("group", []string{"control", "treated"})
	fit, err := glm.FitLogistic(d, []float64{10, 30}, glm.Trials([]int{50, 50}))
	if err != nil {
		log.Fatal(err)
	}
	chances, err := fit.Predict(d)
	fmt.Printf("odds ratio %.4g, chances %.4g %v\n", math.Exp(fit.Coef()[1]), chances, err)

	_, err = glm.FitLogistic(d, []float64{10, 50}, glm.Trials([]int{50, 50}))
	fmt.Printf("%.67v\n", err)
	// Output:
	// odds ratio 6, chances [0.2 0.6] <nil>
	// lsq: singular: no estimate exists: group=treated has only successes
}

func ExampleFitGamma() {
	d := lsq.NewDesign().Intercept().Factor("car", []string{"small", "small", "van", "van"})
	fit, err := glm.FitGamma(d, []float64{100, 300, 200, 1000})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("a van's claim is %.4g times as large\n", math.Exp(fit.Coef()[1]))
	// Output:
	// a van's claim is 3 times as large
}

// Did the new release crash less? Crashes come in bursts, so a Poisson fit is far too sure that it did.
func ExampleFitNegativeBinomial() {
	release := slices.Concat(slices.Repeat([]string{"old"}, 8), slices.Repeat([]string{"new"}, 8))
	crashes := []float64{0, 9, 2, 14, 1, 0, 23, 5, 1, 0, 4, 0, 2, 9, 0, 1}
	d := lsq.NewDesign().Intercept().Factor("release", release)
	plain, err := glm.FitPoisson(d, crashes)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Poisson: p = %.5f, but the dispersion is %.1f\n", plain.PValues()[1], plain.Dispersion())

	fit, err := glm.FitNegativeBinomial(d, crashes)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("negative binomial: p = %.3f, with a size of %.3f\n", fit.PValues()[1], fit.Size())
	found, err := fit.Diagnose(d, crashes)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("the row with most influence is", slices.Index(found.Cook, slices.Max(found.Cook)))
	// Output:
	// Poisson: p = 0.00003, but the dispersion is 7.2
	// negative binomial: p = 0.164, with a size of 0.594
	// the row with most influence is 13
}

// A side effect in 0 of 500 controls and 12 of 500 patients has no plain odds ratio.
func ExampleFirth() {
	d := lsq.NewDesign().Intercept().Factor("group", []string{"control", "treated"})
	cases, patients := []float64{0, 12}, glm.Trials([]int{500, 500})
	_, err := glm.FitLogistic(d, cases, patients)
	fmt.Println(errors.Is(err, glm.ErrSeparated))

	fit, err := glm.FitLogistic(d, cases, patients, glm.Firth(), mle.Profile(0.95))
	if err != nil {
		log.Fatal(err)
	}
	lo, hi := fit.ProfileIntervals()
	fmt.Printf("odds ratio %.1f (%.2f to %.0f)\n", math.Exp(fit.Coef()[1]), math.Exp(lo[1]), math.Exp(hi[1]))
	// Output:
	// true
	// odds ratio 25.6 (3.36 to 3285)
}
