// Serve fits a model of house prices to a CSV file and saves it, or loads that model and answers requests over HTTP.
//
//	go run ./examples/serve -fit examples/serve/houses.csv -model houses.json
//	go run ./examples/serve -model houses.json
//	curl 'localhost:8080/price?area=95&age=30&town=Brill'
//
// The first line of the file names the columns area, age, town and price, in any order. Towns that differ in
// more than case are different towns, so look for misspelt ones in the summary. The sales in houses.csv are made up.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"net"
	"os"

	"github.com/lsq/lsq"
)

// A house is one line of the file, or one request, which has no price.
type house struct {
	area  float64 // in square metres
	age   float64 // in years
	town  string
	price float64
}

// formula explains the logarithm of a price, as the noise in prices grows with them. Fitting and serving share it.
var formula = lsq.NewFormula[house]().Intercept().
	Column("ln area", func(h house) float64 { return math.Log(h.area) }).
	Column("age", func(h house) float64 { return h.age }).
	Factor("town", func(h house) string { return h.town })

func logPrice(h house) float64 { return math.Log(h.price) }

func main() {
	sales := flag.String("fit", "", "fit the sales in this CSV `file`, save the model, and stop")
	model := flag.String("model", "houses.json", "the `file` of the saved model")
	address := flag.String("addr", "localhost:8080", "the `address` to listen on")
	flag.Parse()
	log.SetFlags(0)
	log.SetPrefix("serve: ")

	var err error
	switch {
	case flag.NArg() > 0:
		err = fmt.Errorf("%q is no flag; to fit a file, use -fit", flag.Arg(0))
	case *sales != "":
		err = fitAndSave(*sales, *model, os.Stdout)
	default:
		err = serve(*model, *address)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// fitAndSave fits the sales in a CSV file, saves the fit, and prints its summary.
func fitAndSave(salesPath, modelPath string, summary io.Writer) error {
	file, err := os.Open(salesPath)
	if err != nil {
		return err
	}
	defer file.Close()
	houses, err := readHouses(file)
	if err != nil {
		return fmt.Errorf("%s: %w", salesPath, err)
	}
	fit, err := lsq.Fit(formula.Design(houses), lsq.Values(houses, logPrice))
	if err != nil {
		return err
	}
	saved, err := json.Marshal(fit)
	if err != nil {
		return err
	}
	if err := os.WriteFile(modelPath, saved, 0o644); err != nil {
		return err
	}
	_, err = fmt.Fprintln(summary, fit)
	return err
}

// load returns the predictor for a saved fit.
func load(modelPath string) (*lsq.Predictor[house], error) {
	saved, err := os.ReadFile(modelPath)
	if err != nil {
		return nil, fmt.Errorf("%w; make a model with -fit", err)
	}
	var fit lsq.Result
	if err := json.Unmarshal(saved, &fit); err != nil {
		return nil, fmt.Errorf("%s: %w", modelPath, err)
	}
	return formula.Predictor(&fit)
}

// serve answers requests from a saved fit, until it fails.
func serve(modelPath, address string) error {
	predictor, err := load(modelPath)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	log.Printf("listening on http://%s/price", listener.Addr())
	return newServer(predictor).Serve(listener)
}
