package lasso_test

import (
	"fmt"
	"log"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/lasso"
)

func ExampleFit() {
	area := []float64{50, 62, 71, 80, 88, 95, 104, 118, 125, 140, 152, 160}
	door := []float64{20, 18, 7, 33, 30, 12, 9, 25, 35, 14, 28, 11}
	price := []float64{170, 165, 240, 250, 245, 300, 290, 375, 350, 440, 470, 465}
	d := lsq.NewDesign().Intercept().Column("area", area).Column("door", door)
	fit, err := lasso.Fit(d, price, lasso.Sparsest())
	if err != nil {
		log.Fatal(err)
	}
	for _, k := range fit.Selected() {
		fmt.Println(fit.Names()[k])
	}
	// Output: area
}

func ExampleFitShards() {
	months := make([]*lsq.NormalEquations, 3)
	for k, sales := range [][]float64{{10, 21, 29}, {12, 19, 31}, {9, 20, 32}} {
		months[k] = new(lsq.NormalEquations)
		d := lsq.NewDesign().Intercept().Factor("shop", []string{"east", "north", "west"})
		if err := months[k].AddDesign(d, sales); err != nil {
			log.Fatal(err)
		}
	}
	fit, err := lasso.FitShards(months, lasso.Penalty(1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fit.Names(), fit.Selected())
	// Output: [intercept shop=east shop=north shop=west] [1 3]
}
