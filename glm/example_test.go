package glm_test

import (
	"fmt"
	"log"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/glm"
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
